#version 450
// The source of double.spv: glslangValidator -V -g0 double.comp -o double.spv
layout(local_size_x = 4) in;
layout(binding = 0) buffer Data { uint values[]; };
void main() { values[gl_GlobalInvocationID.x] *= 2; }
