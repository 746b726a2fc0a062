fn triple(x: u32) -> u32 {
    return x * 3u;
}

@group(0) @binding(0) var<storage, read_write> cell: u32;

@compute @workgroup_size(1)
fn main() {
    var sum = 0u;
    for (var i = 0u; i < 3u; i++) {
        sum += i / cell;
    }
    if (cell == 1u) {
        sum += 10u;
    } else if (cell == 2u) {
        sum += 20u;
    } else if (cell == 3u) {
        sum = triple(sum);
    }
    cell = sum;
}
