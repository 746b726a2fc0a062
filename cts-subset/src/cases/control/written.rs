//! One construct at a time: a GLSL function of an invocation's index and input word, beside the
//! same in Rust.

use crate::harness::{Case, Kernel, compile, noise};

const SIZE: u32 = 48;
const GROUPS: u32 = 5;

/// The name, declarations, the body of `uint f(uint i, uint x)`, and its model.
type Row = (
    &'static str,
    &'static str,
    &'static str,
    fn(u32, u32) -> u32,
);

const ROWS: &[Row] = &[
    (
        "control.if_else",
        "",
        "if (x % 3 == 0) return i; else if (x % 3 == 1) i += 7; else i *= 3; return i + 1;",
        |i, x| [i, i + 8, i * 3 + 1][x as usize % 3],
    ),
    (
        "control.short_circuit",
        "uint calls = 0; bool odd(uint x) { calls++; return x % 2 == 1; }",
        "bool b = odd(x) && odd(x / 2) || odd(x / 4); return calls * 2 + uint(b);",
        |_, x| [4, 6, 4, 5, 5, 7, 5, 5][x as usize % 8],
    ),
    (
        "control.switch.fallthrough",
        "",
        "uint r = 0; switch (x % 8) { case 5: r += 1; case 1: r += 2; break; case 2: case 7: r += 4; default: r += 8;
        case 0: r += 16; if (i % 2 == 0) break; r += 32; } return r;",
        |i, x| [16, 2, 28, 24, 24, 3, 24, 28][x as usize % 8] + if x % 4 == 1 { 0 } else { i % 2 * 32 },
    ),
    (
        "control.switch.negative_and_sparse",
        "",
        "switch ((int(x % 5) - 2) * 100000) { case -200000: return 1; case 0: return 2; case 100000: return 3;
        } return 4;",
        |_, x| [1, 4, 2, 3, 4][x as usize % 5],
    ),
    (
        "control.switch.continue_in_loop",
        "",
        "uint r = 0; for (uint k = 0; k < 6; k++) { switch (x >> 2 * k & 3) { case 0: continue; case 1: r += 10; break;
        case 2: r += 100; continue; } r++; } return r;",
        |_, x| (0..6).map(|k| [0, 11, 100, 1][x as usize >> (2 * k) & 3]).sum(),
    ),
    ("control.loop.zero_trips", "", "uint r = 5; for (uint k = 3; k < x % 6; k++) r += k; return r;", |_, x| {
        5 + (3..x % 6).sum::<u32>()
    }),
    ("control.loop.do_while", "", "uint r = 0; do { r++; x /= 7; } while (x > i); return r;", |i, x| {
        (1..).find(|&r| u64::from(x) / 7u64.pow(r) <= i.into()).unwrap()
    }),
    (
        "control.loop.counter_after_divergent_exit",
        "",
        "uint k = 0, t = 0; for (;; k++) { t = k * k + 3; if (k == x % 11) break; } return t * 100 + k;",
        |_, x| ((x % 11).pow(2) + 3) * 100 + x % 11,
    ),
    (
        "control.loop.load_after_divergent_exit",
        "",
        "uint t = 0; for (uint k = 0; k < 64; k++) { t = src[k]; if (k >= x % 9) break; } return t;",
        |_, x| noise(9)[x as usize % 9],
    ),
    (
        "control.loop.nested_break_and_continue",
        "",
        "uint r = 0; for (uint a = 0; a < 5; a++) { if ((x >> a & 1) == 0) continue; for (uint b = 0; b < 5; b++) {
        if (b > a) break; if ((i + b) % 3 == 0) continue; r += a * 5 + b; } } return r;",
        |i, x| {
            let inner = |a: u32| (0..=a).filter(|b| !(i + b).is_multiple_of(3)).map(|b| a * 5 + b).sum::<u32>();
            (0..5).filter(|a| x >> a & 1 == 1).map(inner).sum()
        },
    ),
    (
        "control.loop.return_from_depth",
        "",
        "for (uint a = 0; a < 4; a++) for (uint b = 0; b < 4; b++) if (a * 4 + b == x % 20) return a * 10 + b;
        return 99;",
        |_, x| if x % 20 < 16 { x % 20 / 4 * 10 + x % 4 } else { 99 },
    ),
    (
        "control.loop.rotating_variables",
        "",
        "uint a = 1, b = 2, c = 3; for (uint k = 0; k < x % 7; k++) { uint t = a; a = b; b = c; c = t; }
        return a * 100 + b * 10 + c;",
        |_, x| [123, 231, 312][x as usize % 7 % 3],
    ),
    (
        "control.loop.one_straggler",
        "",
        "uint r = 0; for (uint k = 0; k < (i == 77 ? 3000 : 2); k++) r += k; return r;",
        |i, _| (0..if i == 77 { 3000 } else { 2 }).sum(),
    ),
    (
        "control.guarded_division",
        "",
        "int d = int(x % 3) - 1, n = d < 0 ? -0x7fffffff - 1 : int(i); if (d > 0) return uint(n / d); return 7;",
        |i, x| if x % 3 == 2 { i } else { 7 },
    ),
    (
        "call.out_and_inout",
        "void split(uint x, out uint low, inout uint sum) { low = x % 16; if (low > 7) return; sum += low; x = 0; }",
        "uint low, sum = i; split(x, low, sum); split(low / 2, low, sum); return sum * 16 + low + x % 2 * 100000;",
        |i, x| (i + if x % 16 > 7 { 0 } else { x % 16 } + x % 16 / 2) * 16 + x % 16 / 2 + x % 2 * 100000,
    ),
    (
        "call.arrays_and_structures",
        "struct S { uint a[3]; uvec2 v; }; S make(uint i) { return S(uint[](i, i + 1, i + 2), uvec2(5, 6)); }
        uint pick(S s, uint k) { s.a[k] += s.v[k % 2]; return s.a[k]; }",
        "S s = make(i); return pick(s, x % 3) * 1000 + s.a[x % 3];",
        |i, x| (i + x % 3 + 5 + x % 3 % 2) * 1000 + i + x % 3,
    ),
    (
        "call.nested_in_loop_condition",
        "uint digits(uint x) { for (uint n = 1;; n++) { x /= 10; if (x == 0) return n; } }
        uint twice(uint x) { return digits(x) + digits(x >> 16); }",
        "uint k = 0; while (k < twice(x)) k += digits(i); return k;",
        |i, x| {
            let digits = |x: u32| x.to_string().len() as u32;
            (digits(x) + digits(x >> 16)).next_multiple_of(digits(i))
        },
    ),
    (
        "storage.function.dynamic_array",
        "",
        "uint a[5][7]; for (uint k = 0; k < 35; k++) a[k / 7][k % 7] = k; a[x % 5][i % 7] = 99;
        return a[i % 5][x % 7];",
        |i, x| if x % 5 == i % 5 && x % 7 == i % 7 { 99 } else { i % 5 * 7 + x % 7 },
    ),
    (
        "storage.function.large_array",
        "",
        "uint a[700]; for (uint k = 0; k < 700; k++) a[(k + i) % 700] = k; return a[x % 700];",
        |i, x| (x % 700 + 700 - i) % 700,
    ),
    (
        "storage.function.mixed_widths",
        "struct S { uint8_t b; double d; bool t; uint16_t h; };",
        "S a[4]; for (uint k = 0; k < 4; k++) a[(k + x % 4) % 4] = S(uint8_t(k), double(i), k == 1, uint16_t(k * 300));
        S s = a[i % 4]; return s.b + uint(s.d) + (s.t ? 5000 : 0) + s.h;",
        |i, x| [0, 5301, 602, 903][i.wrapping_sub(x) as usize % 4] + i,
    ),
    (
        "storage.function.arrays_of_repeated_calls",
        "uint pick(uint seed, uint at) { uint a[40]; for (uint k = 0; k < 40; k++) a[(k + seed) % 40] = k; return a[at]; }
        uint twice(uint seed, uint at) { uint a[40]; a[at] = pick(seed, at); a[at] += pick(seed + 1, at) << 8;
        return a[at]; }",
        "uint r = 0; if (i % 3 == 0) r = twice(x % 40, i % 40); return r << 16 | twice(i % 40, x % 40);",
        |i, x| {
            let twice = |seed: u32, at: u32| (at % 40 + 80 - seed % 40) % 40 + (((at % 40 + 79 - seed % 40) % 40) << 8);
            (if i % 3 == 0 { twice(x, i) << 16 } else { 0 }) | twice(i, x)
        },
    ),
    (
        "storage.function.dynamic_matrix",
        "",
        "mat3 m = mat3(1, 2, 3, 4, 5, 6, 7, 8, 9); m[x % 3][i % 3] = 0; return uint(dot(m[i % 3], vec3(100, 10, 1)));",
        |i, x| [[123, 23], [456, 406], [789, 780]][i as usize % 3][usize::from(x % 3 == i % 3)],
    ),
    (
        "storage.private.initialized_array",
        "uint table[4] = uint[](10, 20, 30, 40); void bump(uint k) { table[k]++; }",
        "bump(x % 4); bump(i % 4); return table[x % 4];",
        |i, x| x % 4 * 10 + 11 + u32::from(x % 4 == i % 4),
    ),
    (
        "storage.constant.lookup_table",
        "const uvec2 table[3] = uvec2[](uvec2(3, 1), uvec2(4, 1), uvec2(5, 9));",
        "return table[x % 3][i % 2];",
        |i, x| [[3, 1], [4, 1], [5, 9]][x as usize % 3][i as usize % 2],
    ),
    (
        "storage.function.pointer_results",
        "",
        "float whole; int power; float part = modf(float(i) * 0.25, whole), scaled = frexp(float(i + 1), power);
        return uint(part * 4) + uint(whole) * 4 + uint(power) * 1000 + uint(ldexp(scaled, power)) * 100000;",
        |i, _| i + ((i + 1).ilog2() + 1) * 1000 + (i + 1) * 100000,
    ),
];

pub fn cases() -> Vec<Case> {
    let case = |&(name, declarations, body, model): &'static Row, optimized: bool| {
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
