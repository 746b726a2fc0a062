// Each kind of statement reads past the buffer's end once. Such a line says so at its end.
struct Pair { a: u32, b: u32 };
@group(0) @binding(0) var<storage, read_write> n: array<u32>;
/* A comment with { and ; /* and another */
   fn inside() { é } */
fn helper(pair: Pair) -> u32 {
    return pair.a + min(n[100], 0); // reads
}

@compute @workgroup_size(1)
fn main() {
    var sum = helper(Pair(1, 2)); // } {
    for (var i = 0u; i < 2 + min(n[101], 0); i++) { // reads
        sum += 10;
    }
    for (var i = 0u; i < 2; i += 1 + min(n[102], 0)) { // reads
        sum += 100;
    }
    if sum == 0 {
        return;
    } else if sum > 0 && min(n[103], 0) == 1 { // reads
        sum = 0;
    } else if(min(n[104], 0) == 0 || sum == 0){ // reads
        sum += 1000;
    } else {
        sum = 0;
    }
    switch min(n[105], 0) { // reads
        case 1, 2: {}
        default {
            sum += min(n[106], 0); // reads
        }
    }
    loop {
        sum += 10000;
        continuing {
            break if min(n[107], 0) == 0; // reads
        }
    }
    while min(n[108], 0) == 1 {} // reads
    { ; n[0] = sum; }
} // No line break follows.