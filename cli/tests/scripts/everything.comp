#version 460
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_nonuniform_qualifier : require
#extension GL_KHR_shader_subgroup_basic : require
// Reads one thing of each kind that a capture holds.
layout(local_size_x = 1) in;
layout(constant_id = 0) const float scale = 1;
layout(constant_id = 1) const bool counts = false;
layout(buffer_reference, buffer_reference_align = 4) buffer Cell { float value; };
layout(push_constant) uniform Push { Cell cell; uint part; };
layout(binding = 0) buffer Results { float results[]; };
layout(binding = 1) buffer Part { float value; } parts[];
layout(binding = 2) uniform sampler2D ramp;
layout(binding = 3, r32f) uniform image2D canvas;
layout(binding = 4) uniform samplerBuffer texels;
layout(set = 1, binding = 0) buffer Fresh { float fresh[]; };

void main() {
    results[0] = scale * (counts ? gl_WorkGroupID.y : 0);
    results[1] = gl_SubgroupSize;
    results[2] = cell.value;
    cell.value += 1;
    parts[0].value += 1;
    results[3] = parts[part].value;
    results[4] = textureLod(ramp, vec2(0.25, 0.5), 0).r;
    results[5] = imageLoad(canvas, ivec2(1, 0)).r;
    imageStore(canvas, ivec2(1, 0), vec4(-1));
    results[6] = texelFetch(texels, 1).g;
    results[7] = fresh[0];
    results[8] = fresh[1];
}
