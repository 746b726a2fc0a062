#version 450
// Fetches a cross of 16-bit float texels, then sharpens and tone-maps into 32-bit ones.
layout(local_size_x = 32, local_size_y = 4) in;
layout(binding = 0) uniform sampler2D source;
layout(binding = 1, rgba32f) uniform writeonly image2D target;
vec4 fetch(int dx, int dy) {
    ivec2 p = ivec2(gl_GlobalInvocationID.xy) + ivec2(dx, dy);
    return texelFetch(source, clamp(p, ivec2(0), textureSize(source, 0) - 1), 0);
}
void main() {
    vec4 sharp = max(5 * fetch(0, 0) - fetch(-1, 0) - fetch(1, 0) - fetch(0, -1) - fetch(0, 1), 0);
    imageStore(target, ivec2(gl_GlobalInvocationID.xy), sharp / (1 + sharp));
}
