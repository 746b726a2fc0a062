//! Replaces the functions of MinGW's C library that give wrong results.
//!
//! `mul_add` and `round` compile to calls of these, wherever the processor's own instructions cannot
//! be assumed. MinGW's `fma` rounds several times, and its `round` takes the last number below a
//! half up. The linker finds the symbols here first. They are defined in assembly, since the
//! driver's library would export a Rust function of that name.

extern "C" fn fma(a: f64, b: f64, c: f64) -> f64 {
    libm::fma(a, b, c)
}

extern "C" fn fmaf(a: f32, b: f32, c: f32) -> f32 {
    libm::fmaf(a, b, c)
}

extern "C" fn round(x: f64) -> f64 {
    libm::round(x)
}

std::arch::global_asm!(
    ".globl fma, fmaf, round",
    "fma: jmp {fma}",
    "fmaf: jmp {fmaf}",
    "round: jmp {round}",
    fma = sym fma,
    fmaf = sym fmaf,
    round = sym round,
);

/// Makes the linker take this module's object, whichever crate calls the functions.
#[used]
static ANCHOR: extern "C" fn(f64) -> f64 = round;
