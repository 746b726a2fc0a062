@group(0) @binding(0) var<storage, read_write> numbers: array<u32>;

var<workgroup> tile: array<u32, 64>;

@compute @workgroup_size(64)
fn main(@builtin(local_invocation_index) i: u32) {
    tile[i] = numbers[i];
    numbers[i] = tile[63 - i];
}
