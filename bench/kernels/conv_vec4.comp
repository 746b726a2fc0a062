#version 450
// A 3x3 convolution on channels packed in fours, as in mobile inference. 16 channels in, 16 out.
layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0) readonly buffer In { vec4 source[]; };
layout(binding = 1) readonly buffer Weights { mat4 weights[]; };
layout(binding = 2) writeonly buffer Out { vec4 target[]; };
void main() {
    uvec3 p = gl_GlobalInvocationID;
    uint size = gl_NumWorkGroups.x * 8, padded = size + 2;
    vec4 sum = vec4(0);
    for (uint c = 0; c < 4; c++) for (uint y = 0; y < 3; y++) for (uint x = 0; x < 3; x++)
        sum += weights[((p.z * 4 + c) * 3 + y) * 3 + x] * source[(c * padded + p.y + y) * padded + p.x + x];
    target[(p.z * size + p.y) * size + p.x] = max(sum, 0);
}
