#version 450
layout(local_size_x = 12) in;
layout(binding = 0) buffer Cells { uint cells[]; };
layout(constant_id = 0) const bool TRIPLES = false;

uint triple(uint x) {
    return x * 3;
}

uint halve(uint x) {
    if (x > 1000)
        return 0;
    return x / 2;
}

void main() {
    uint id = gl_GlobalInvocationID.x;
    uint sum = cells[id];
    if (id >= 1200)
        return;
    for (uint i = 0; i < 3; i++) {
        if (i == 7)
            continue;
        if (TRIPLES) {
            sum += triple(id);
        }
    }
    if (id < 2000)
        sum += halve(id % 8);
    if (id == 1199)
        sum += 1;
    switch (id % 4) {
    case 0:
    case 1:
        sum += 2;
        break;
    case 9:
        sum += 3;
        break;
    }
    for (uint at = id; cells[at] == 77; at++)
        sum += cells[at + 1];
    cells[id] = sum & 7;
}
