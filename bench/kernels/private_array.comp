#version 450
// A private array that the data indexes: how often each invocation's most frequent digit occurs.
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { uint words[]; };
void main() {
    uint counts[16], word = words[gl_GlobalInvocationID.x], most = 0;
    for (int i = 0; i < 16; i++) counts[i] = 0;
    for (int i = 0; i < 8; i++) counts[bitfieldExtract(word, 4 * i, 4)]++;
    for (int i = 0; i < 16; i++) most = max(most, counts[i]);
    words[gl_GlobalInvocationID.x] = most;
}
