@group(0) @binding(0) var<storage, read_write> data: array<u32>;
@group(0) @binding(1) var<storage, read_write> results: array<array<u32, 6>>;

@compute @workgroup_size(128)
fn main(@builtin(global_invocation_id) g: vec3u, @builtin(subgroup_size) size: u32) {
    let value = data[g.x];
    var odd_maximum = 0u;
    if value % 2u == 1u {
        odd_maximum = subgroupMax(value);
    }
    let votes = dot(countOneBits(subgroupBallot(value % 2u == 1u)), vec4u(1u));
    results[g.x] = array(
        size, subgroupAdd(value), subgroupInclusiveAdd(value), subgroupShuffleXor(value, 1u),
        odd_maximum, votes,
    );
}
