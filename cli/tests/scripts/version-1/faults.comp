#version 450
layout(local_size_x = 4) in;
layout(binding = 0) buffer Values { uint values[]; };
shared uint tile[4];

void main() {
    uint lid = gl_LocalInvocationIndex;
    tile[lid] = lid;
    values[lid] = tile[3 - lid];
    values[lid + 4] = lid;
}
