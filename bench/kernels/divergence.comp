#version 450
// Neighbouring invocations take different cases in every iteration, and stop at different times.
layout(local_size_x = 128) in;
layout(binding = 0) buffer Data { uint values[]; };
void main() {
    uint v = values[gl_GlobalInvocationID.x];
    for (uint left = v >> 26; left > 0; left--) {
        switch (v & 3) {
        case 0: v = v * 1664525 + 1013904223; break;
        case 1: v = (v >> 3) ^ (v << 7) ^ left; break;
        case 2: v = v / 7 + (v << 20); break;
        default: v = ~v * 69069 + (v >> 11);
        }
    }
    values[gl_GlobalInvocationID.x] = v;
}
