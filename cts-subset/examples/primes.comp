// Counts primes by trial division. After a change, run: glslangValidator -V primes.comp -o primes.spv
#version 450

layout(local_size_x = 256) in;
layout(binding = 0) buffer Result { uint count; };

void main() {
    uint n = gl_GlobalInvocationID.x;
    if (n < 2) return;
    for (uint divisor = 2; divisor * divisor <= n; divisor++) {
        if (n % divisor == 0) return;
    }
    atomicAdd(count, 1);
}
