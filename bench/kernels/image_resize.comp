#version 450
// Bilinear sampling, into a storage image whose format the shader does not declare.
layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0) uniform sampler2D source;
layout(binding = 1) uniform writeonly image2D target;
void main() {
    ivec2 p = ivec2(gl_GlobalInvocationID.xy);
    imageStore(target, p, textureLod(source, (vec2(p) + 0.5) / vec2(imageSize(target)), 0));
}
