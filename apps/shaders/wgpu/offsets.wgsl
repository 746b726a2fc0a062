// Both bindings are windows that dynamic offsets move.
struct Line { slope: f32, intercept: f32 }
@group(0) @binding(0) var<uniform> line: Line;
@group(0) @binding(1) var<storage, read_write> window: array<f32>;

@compute @workgroup_size(128)
fn main(@builtin(local_invocation_index) i: u32) {
    if i < arrayLength(&window) {
        window[i] = window[i] * line.slope + line.intercept;
    }
}
