#version 450
layout(local_size_x = 8) in;
struct Pair { float weight; ivec2 at; };
layout(binding = 0) buffer Source { float src[]; };
layout(binding = 1) buffer Target { Pair pairs[2]; mat2 turn; float dst[]; } target;
layout(push_constant) uniform Push { float gain; } push;
shared float tile[8];

float scale(float x, Pair pair) {
    float y = x * pair.weight;
    return y + float(pair.at.y);
}

void main() {
    uint lid = gl_LocalInvocationID.x;
    tile[lid] = src[gl_GlobalInvocationID.x];
    barrier();
    Pair pair = Pair(push.gain, ivec2(lid, -1));
    float sum = 0.0;
    for (int i = 0; i < 3; i++) {
        sum += scale(tile[(lid + i) % 8], pair);
    }
    if (lid % 2 == 0) {
        int i = 40;
        sum += i;
    }
    target.dst[gl_GlobalInvocationID.x] = sum;
}
