#version 450
// Sorts each run of 512 keys in shared memory: permuted accesses, with a barrier after each exchange.
layout(local_size_x = 256) in;
layout(binding = 0) buffer Data { uint keys[]; };
shared uint run[512];
void main() {
    uint t = gl_LocalInvocationID.x, first = gl_WorkGroupID.x * 512;
    run[t] = keys[first + t];
    run[t + 256] = keys[first + t + 256];
    for (uint size = 2; size <= 512; size *= 2) for (uint gap = size / 2; gap > 0; gap /= 2) {
        barrier();
        uint i = 2 * t - (t & (gap - 1)), a = run[i], b = run[i + gap];
        if ((a > b) == ((i & size) == 0)) { run[i] = b; run[i + gap] = a; }
    }
    barrier();
    keys[first + t] = run[t];
    keys[first + t + 256] = run[t + 256];
}
