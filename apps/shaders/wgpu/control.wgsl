// Counts Collatz steps, by way of an early return, a switch and a continuing block.
@group(0) @binding(0) var<storage, read_write> steps: array<u32>;

fn count(start: u32) -> u32 {
    var n = start;
    var taken = 0u;
    loop {
        if n == 1u {
            return taken;
        }
        switch n % 4u {
            case 0u, 2u: {
                n /= 2u;
                continue;
            }
            default: {}
        }
        n = 3u * n + 1u;
        continuing {
            taken++;
            break if taken == 100u;
        }
    }
    return 1000u;
}

@compute @workgroup_size(50)
fn main(@builtin(global_invocation_id) g: vec3u) {
    steps[g.x] = count(g.x + 1u);
}
