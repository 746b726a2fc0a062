#version 450
// A 3x3 convolution from one 8-bit storage image to another.
layout(local_size_x = 16, local_size_y = 16) in;
layout(binding = 0, rgba8) uniform readonly image2D source;
layout(binding = 1, rgba8) uniform writeonly image2D target;
const float weights[3] = float[](0.25, 0.5, 0.25);
void main() {
    ivec2 p = ivec2(gl_GlobalInvocationID.xy), size = imageSize(source);
    if (any(greaterThanEqual(p, size))) return;
    vec4 sum = vec4(0);
    for (int dy = -1; dy <= 1; dy++) for (int dx = -1; dx <= 1; dx++)
        sum += weights[dx + 1] * weights[dy + 1] * imageLoad(source, clamp(p + ivec2(dx, dy), ivec2(0), size - 1));
    imageStore(target, p, sum);
}
