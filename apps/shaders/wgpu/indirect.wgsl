// `main` collects the multiples of 7, and counts a workgroup of `divide` for each.
@group(0) @binding(0) var<storage, read_write> data: array<u32>;
@group(0) @binding(1) var<storage, read_write> found: array<u32>;
@group(0) @binding(2) var<storage, read_write> groups: array<atomic<u32>, 3>;

@compute @workgroup_size(32)
fn main(@builtin(global_invocation_id) g: vec3u) {
    if g.x < arrayLength(&data) && data[g.x] % 7u == 0u {
        found[atomicAdd(&groups[0], 1u)] = g.x;
    }
}

@compute @workgroup_size(1)
fn divide(@builtin(workgroup_id) group: vec3u, @builtin(num_workgroups) count: vec3u) {
    data[found[group.x]] = data[found[group.x]] / 7u + count.x;
}
