// Multiplies square matrices through tiles in shared memory.
override size: u32;
@group(0) @binding(0) var<storage, read_write> a: array<f32>;
@group(0) @binding(1) var<storage, read_write> b: array<f32>;
@group(0) @binding(2) var<storage, read_write> product: array<f32>;
var<workgroup> tile_a: array<array<f32, 8>, 8>;
var<workgroup> tile_b: array<array<f32, 8>, 8>;

@compute @workgroup_size(8, 8)
fn main(@builtin(global_invocation_id) g: vec3u, @builtin(local_invocation_id) l: vec3u) {
    var sum = 0.0;
    for (var base = 0u; base < size; base += 8u) {
        tile_a[l.y][l.x] = a[g.y * size + base + l.x];
        tile_b[l.y][l.x] = b[(base + l.y) * size + g.x];
        workgroupBarrier();
        for (var k = 0u; k < 8u; k++) {
            sum += tile_a[l.y][k] * tile_b[k][l.x];
        }
        workgroupBarrier();
    }
    product[g.y * size + g.x] = sum;
}
