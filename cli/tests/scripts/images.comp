#version 460
#extension GL_ARB_sparse_texture2 : require
// Samples with each setting of an image, a view or a sampler that a device need not have.
layout(local_size_x = 1) in;
layout(binding = 0) buffer Results { int results[]; };
layout(binding = 1) uniform sampler2D video;
layout(binding = 2) uniform sampler2D sparse;
layout(binding = 3) uniform sampler2D pyramid[2];
layout(binding = 4) uniform samplerCube cube;
layout(binding = 5) uniform sampler2D chroma;

void main() {
    vec4 texel = textureLod(video, vec2(0.5), 0);
    results[0] = int(round(255 * texel.r));
    results[1] = int(round(255 * texel.b));
    results[2] = int(sparseTexelsResidentARB(sparseTexelFetchARB(sparse, ivec2(0, 0), 0, texel)));
    results[3] = int(sparseTexelsResidentARB(sparseTexelFetchARB(sparse, ivec2(128, 0), 0, texel)));
    results[4] = int(textureLod(pyramid[0], vec2(0.5), 0).r);
    results[5] = int(round(textureGrad(pyramid[1], vec2(0.5), vec2(1, 0), vec2(0, 0.5)).r));
    results[6] = int(round(textureLod(cube, vec3(1, 0, 0.9999), 0).r));
    results[7] = int(round(255 * texelFetch(chroma, ivec2(0), 0).g));
}
