//! Control flow, one construct at a time. Each case is a GLSL function of an invocation's index and
//! input word, with the same function in Rust beside it.

use crate::harness::{Case, Kernel, compile, noise};

const SIZE: u32 = 48;
const GROUPS: u32 = 5;

struct Row {
    name: &'static str,
    /// GLSL that comes before the function.
    declarations: &'static str,
    /// The body of `uint f(uint i, uint x)`.
    body: &'static str,
    model: fn(u32, u32) -> u32,
}

const ROWS: &[Row] = &[
    Row {
        name: "control.if_else",
        declarations: "",
        body: "if (x % 3 == 0) return i; else if (x % 3 == 1) i += 7; else i *= 3; return i + 1;",
        model: |i, x| [i, i + 8, i * 3 + 1][x as usize % 3],
    },
    Row {
        name: "control.short_circuit",
        declarations: "uint calls = 0; bool odd(uint x) { calls++; return x % 2 == 1; }",
        body: "bool b = odd(x) && odd(x / 2) || odd(x / 4); return calls * 2 + uint(b);",
        model: |_, x| [4, 6, 4, 5, 5, 7, 5, 5][x as usize % 8],
    },
    Row {
        name: "control.switch.fallthrough",
        declarations: "",
        body: "uint r = 0; switch (x % 8) { case 5: r += 1; case 1: r += 2; break; case 2: case 7: r += 4; default: r += 8;
        case 0: r += 16; if (i % 2 == 0) break; r += 32; } return r;",
        model: |i, x| {
            let last = if x % 4 == 1 { 0 } else { i % 2 * 32 };
            [16, 2, 28, 24, 24, 3, 24, 28][x as usize % 8] + last
        },
    },
    Row {
        name: "control.switch.negative_and_sparse",
        declarations: "",
        body: "switch ((int(x % 5) - 2) * 100000) { case -200000: return 1; case 0: return 2; case 100000: return 3;
        } return 4;",
        model: |_, x| [1, 4, 2, 3, 4][x as usize % 5],
    },
    Row {
        name: "control.switch.continue_in_loop",
        declarations: "",
        body: "uint r = 0; for (uint k = 0; k < 6; k++) { switch (x >> 2 * k & 3) { case 0: continue; case 1: r += 10; break;
        case 2: r += 100; continue; } r++; } return r;",
        model: |_, x| (0..6).map(|k| [0, 11, 100, 1][x as usize >> (2 * k) & 3]).sum(),
    },
    Row {
        name: "control.loop.zero_trips",
        declarations: "",
        body: "uint r = 5; for (uint k = 3; k < x % 6; k++) r += k; return r;",
        model: |_, x| {
        5 + (3..x % 6).sum::<u32>()
    },
    },
    Row {
        name: "control.loop.do_while",
        declarations: "",
        body: "uint r = 0; do { r++; x /= 7; } while (x > i); return r;",
        model: |i, x| {
        (1..).find(|&r| u64::from(x) / 7u64.pow(r) <= i.into()).unwrap()
    },
    },
    Row {
        name: "control.loop.counter_after_divergent_exit",
        declarations: "",
        body: "uint k = 0, t = 0; for (;; k++) { t = k * k + 3; if (k == x % 11) break; } return t * 100 + k;",
        model: |_, x| ((x % 11).pow(2) + 3) * 100 + x % 11,
    },
    Row {
        name: "control.loop.load_after_divergent_exit",
        declarations: "",
        body: "uint t = 0; for (uint k = 0; k < 64; k++) { t = src[k]; if (k >= x % 9) break; } return t;",
        model: |_, x| noise(9)[x as usize % 9],
    },
    Row {
        name: "control.loop.nested_break_and_continue",
        declarations: "",
        body: "uint r = 0; for (uint a = 0; a < 5; a++) { if ((x >> a & 1) == 0) continue; for (uint b = 0; b < 5; b++) {
        if (b > a) break; if ((i + b) % 3 == 0) continue; r += a * 5 + b; } } return r;",
        model: |i, x| {
            let inner = |a: u32| {
                let kept = (0..=a).filter(|b| !(i + b).is_multiple_of(3));
                kept.map(|b| a * 5 + b).sum::<u32>()
            };
            (0..5).filter(|a| x >> a & 1 == 1).map(inner).sum()
        },
    },
    Row {
        name: "control.loop.return_from_depth",
        declarations: "",
        body: "for (uint a = 0; a < 4; a++) for (uint b = 0; b < 4; b++) if (a * 4 + b == x % 20) return a * 10 + b;
        return 99;",
        model: |_, x| if x % 20 < 16 { x % 20 / 4 * 10 + x % 4 } else { 99 },
    },
    Row {
        name: "control.loop.rotating_variables",
        declarations: "",
        body: "uint a = 1, b = 2, c = 3; for (uint k = 0; k < x % 7; k++) { uint t = a; a = b; b = c; c = t; }
        return a * 100 + b * 10 + c;",
        model: |_, x| [123, 231, 312][x as usize % 7 % 3],
    },
    Row {
        name: "control.loop.one_straggler",
        declarations: "",
        body: "uint r = 0; for (uint k = 0; k < (i == 77 ? 3000 : 2); k++) r += k; return r;",
        model: |i, _| (0..if i == 77 { 3000 } else { 2 }).sum(),
    },
    Row {
        name: "control.guarded_division",
        declarations: "",
        body: "int d = int(x % 3) - 1, n = d < 0 ? -0x7fffffff - 1 : int(i); if (d > 0) return uint(n / d); return 7;",
        model: |i, x| if x % 3 == 2 { i } else { 7 },
    },
    Row {
        name: "call.out_and_inout",
        declarations: "void split(uint x, out uint low, inout uint sum) { low = x % 16; if (low > 7) return; sum += low; x = 0; }",
        body: "uint low, sum = i; split(x, low, sum); split(low / 2, low, sum); return sum * 16 + low + x % 2 * 100000;",
        model: |i, x| {
            let low = x % 16;
            let sum = i + if low > 7 { 0 } else { low } + low / 2;
            sum * 16 + low / 2 + x % 2 * 100000
        },
    },
    Row {
        name: "call.arrays_and_structures",
        declarations: "struct S { uint a[3]; uvec2 v; }; S make(uint i) { return S(uint[](i, i + 1, i + 2), uvec2(5, 6)); }
        uint pick(S s, uint k) { s.a[k] += s.v[k % 2]; return s.a[k]; }",
        body: "S s = make(i); return pick(s, x % 3) * 1000 + s.a[x % 3];",
        model: |i, x| (i + x % 3 + 5 + x % 3 % 2) * 1000 + i + x % 3,
    },
    Row {
        name: "call.nested_in_loop_condition",
        declarations: "uint digits(uint x) { for (uint n = 1;; n++) { x /= 10; if (x == 0) return n; } }
        uint twice(uint x) { return digits(x) + digits(x >> 16); }",
        body: "uint k = 0; while (k < twice(x)) k += digits(i); return k;",
        model: |i, x| {
            let digits = |x: u32| x.to_string().len() as u32;
            (digits(x) + digits(x >> 16)).next_multiple_of(digits(i))
        },
    },
    Row {
        name: "storage.function.dynamic_array",
        declarations: "",
        body: "uint a[5][7]; for (uint k = 0; k < 35; k++) a[k / 7][k % 7] = k; a[x % 5][i % 7] = 99;
        return a[i % 5][x % 7];",
        model: |i, x| if x % 5 == i % 5 && x % 7 == i % 7 { 99 } else { i % 5 * 7 + x % 7 },
    },
    Row {
        name: "storage.function.large_array",
        declarations: "",
        body: "uint a[700]; for (uint k = 0; k < 700; k++) a[(k + i) % 700] = k; return a[x % 700];",
        model: |i, x| (x % 700 + 700 - i) % 700,
    },
    Row {
        name: "storage.function.mixed_widths",
        declarations: "struct S { uint8_t b; double d; bool t; uint16_t h; };",
        body: "S a[4]; for (uint k = 0; k < 4; k++) a[(k + x % 4) % 4] = S(uint8_t(k), double(i), k == 1, uint16_t(k * 300));
        S s = a[i % 4]; return s.b + uint(s.d) + (s.t ? 5000 : 0) + s.h;",
        model: |i, x| [0, 5301, 602, 903][i.wrapping_sub(x) as usize % 4] + i,
    },
    Row {
        name: "storage.function.arrays_of_repeated_calls",
        declarations: "uint pick(uint seed, uint at) { uint a[40]; for (uint k = 0; k < 40; k++) a[(k + seed) % 40] = k; return a[at]; }
        uint twice(uint seed, uint at) { uint a[40]; a[at] = pick(seed, at); a[at] += pick(seed + 1, at) << 8;
        return a[at]; }",
        body: "uint r = 0; if (i % 3 == 0) r = twice(x % 40, i % 40); return r << 16 | twice(i % 40, x % 40);",
        model: |i, x| {
            let twice = |seed: u32, at: u32| {
                (at % 40 + 80 - seed % 40) % 40 + (((at % 40 + 79 - seed % 40) % 40) << 8)
            };
            (if i % 3 == 0 { twice(x, i) << 16 } else { 0 }) | twice(i, x)
        },
    },
    Row {
        name: "storage.function.dynamic_matrix",
        declarations: "",
        body: "mat3 m = mat3(1, 2, 3, 4, 5, 6, 7, 8, 9); m[x % 3][i % 3] = 0; return uint(dot(m[i % 3], vec3(100, 10, 1)));",
        model: |i, x| {
            let (whole, zeroed) = [(123, 23), (456, 406), (789, 780)][i as usize % 3];
            if x % 3 == i % 3 { zeroed } else { whole }
        },
    },
    Row {
        name: "storage.private.initialized_array",
        declarations: "uint table[4] = uint[](10, 20, 30, 40); void bump(uint k) { table[k]++; }",
        body: "bump(x % 4); bump(i % 4); return table[x % 4];",
        model: |i, x| x % 4 * 10 + 11 + u32::from(x % 4 == i % 4),
    },
    Row {
        name: "storage.constant.lookup_table",
        declarations: "const uvec2 table[3] = uvec2[](uvec2(3, 1), uvec2(4, 1), uvec2(5, 9));",
        body: "return table[x % 3][i % 2];",
        model: |i, x| [[3, 1], [4, 1], [5, 9]][x as usize % 3][i as usize % 2],
    },
    Row {
        name: "storage.function.pointer_results",
        declarations: "",
        body: "float whole; int power; float part = modf(float(i) * 0.25, whole), scaled = frexp(float(i + 1), power);
        return uint(part * 4) + uint(whole) * 4 + uint(power) * 1000 + uint(ldexp(scaled, power)) * 100000;",
        model: |i, _| i + ((i + 1).ilog2() + 1) * 1000 + (i + 1) * 100000,
    },
];

pub fn cases() -> Vec<Case> {
    let case = |&Row {
                    name,
                    declarations,
                    body,
                    model,
                }: &'static Row,
                optimized: bool| {
        Case::new(
            format!("{name}.{}", if optimized { "ssa" } else { "plain" }),
            move |gpu| {
                let source = format!(
                    "{declarations}\nuint f(uint i, uint x) {{ {body} }}\nvoid main() {{ dst[gid] = f(gid, src[gid]); }}"
                );
                let mut kernel = Kernel::glsl(SIZE, &source)?.groups(GROUPS);
                if optimized {
                    kernel.words = compile::optimize(&kernel.words)?;
                }
                let src = noise((SIZE * GROUPS) as usize);
                kernel.check(gpu, &src, (0..).zip(&src).map(|(i, &x)| model(i, x)))
            },
        )
    };
    ROWS.iter()
        .flat_map(|row| [case(row, false), case(row, true)])
        .collect()
}
