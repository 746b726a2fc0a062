#version 450
// Workgroups of one invocation, as a first attempt at a shader often has.
layout(local_size_x = 1) in;
layout(binding = 0) buffer Data { float values[]; };
void main() {
    float x = values[gl_WorkGroupID.x];
    values[gl_WorkGroupID.x] = x * x + 0.5 * x;
}
