#version 450
// Transposition through a padded tile: rows in, columns out.
layout(local_size_x = 32, local_size_y = 8) in;
layout(binding = 0) readonly buffer In { float source[]; };
layout(binding = 1) writeonly buffer Out { float target[]; };
shared float tile[32][33];
void main() {
    uvec2 t = gl_LocalInvocationID.xy, corner = gl_WorkGroupID.xy * 32;
    uint n = gl_NumWorkGroups.x * 32;
    for (uint y = t.y; y < 32; y += 8) tile[y][t.x] = source[(corner.y + y) * n + corner.x + t.x];
    barrier();
    for (uint y = t.y; y < 32; y += 8) target[(corner.x + y) * n + corner.y + t.x] = tile[t.x][y];
}
