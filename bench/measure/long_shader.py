"""A shader of any length, made of arithmetic, branches, loops and calls, and what it computes."""

INVOCATIONS = 64
MASK = 0xFFFF_FFFF


def source(blocks: int) -> str:
    body = "".join(
        f"""
        a = scramble(a + {i}u) ^ b;
        if ((a & {1 << i % 7}u) != 0u) {{ b += a >> 3; }} else {{ b ^= data[{i % INVOCATIONS}]; }}
        for (uint k = 0u; k < (b & 3u); k++) {{ a = a * 5u + k; }}"""
        for i in range(blocks)
    )
    return f"""#version 450
    layout(local_size_x = {INVOCATIONS}) in;
    layout(binding = 0) buffer Data {{ uint data[]; }};
    uint scramble(uint v) {{ return (v ^ v >> 15) * 747796405u; }}
    void main() {{
        uint a = data[gl_LocalInvocationIndex], b = 1u;{body}
        data[{INVOCATIONS} + gl_LocalInvocationIndex] = a + b;
    }}"""


def result(blocks: int, data: list[int], invocation: int) -> int:
    a, b = data[invocation], 1
    for i in range(blocks):
        a = (a + i) & MASK
        a = ((a ^ a >> 15) * 747796405 & MASK) ^ b
        b = (b + (a >> 3)) & MASK if a & 1 << i % 7 else b ^ data[i % INVOCATIONS]
        for k in range(b & 3):
            a = (a * 5 + k) & MASK
    return (a + b) & MASK
