#version 460
#extension GL_EXT_ray_query : require
layout(local_size_x = 3) in;
layout(binding = 0) uniform accelerationStructureEXT scene;
layout(binding = 1) buffer Depths { float depths[]; };

void main() {
    uint x = gl_GlobalInvocationID.x;
    rayQueryEXT query;
    rayQueryInitializeEXT(query, scene, 0, 0xff, vec3(x + 0.25, 0.5, 0), 0, vec3(0, 0, 1), 100);
    while (rayQueryProceedEXT(query))
        rayQueryConfirmIntersectionEXT(query);
    bool has_hit = rayQueryGetIntersectionTypeEXT(query, true) != 0;
    depths[x] = has_hit ? rayQueryGetIntersectionTEXT(query, true) : -1;
}
