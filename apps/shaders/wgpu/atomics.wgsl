// A histogram in shared memory, and every other kind of atomic.
@group(0) @binding(0) var<storage, read_write> data: array<i32>;
@group(0) @binding(1) var<storage, read_write> histogram: array<atomic<u32>, 64>;
@group(0) @binding(2) var<storage, read_write> totals: array<atomic<i32>, 7>;
var<workgroup> bins: array<atomic<u32>, 64>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) g: vec3u, @builtin(local_invocation_index) l: u32) {
    let value = data[g.x];
    atomicStore(&bins[l], 0u);
    workgroupBarrier();
    atomicAdd(&bins[value & 63], 1u);
    workgroupBarrier();
    atomicAdd(&histogram[l], atomicLoad(&bins[l]));

    atomicMin(&totals[0], value);
    atomicMax(&totals[1], value);
    atomicXor(&totals[2], value);
    atomicOr(&totals[3], value & 0x0f0f);
    atomicAnd(&totals[4], value | 0x0ff0);
    atomicSub(&totals[5], value);
    loop {
        let old = atomicLoad(&totals[6]);
        if atomicCompareExchangeWeak(&totals[6], old, old * (value | 1)).exchanged {
            break;
        }
    }
}
