//! x86-64 with AVX-512: sixteen lanes.

use std::arch::x86_64::*;

use crate::generic::entries;
use crate::vector::{Sealed, Simd};

#[derive(Clone, Copy)]
struct Avx512;

entries!(
    Avx512,
    "avx512f,avx512bw,avx512cd,avx512dq,avx512vl,avx2,fma,f16c,bmi1,bmi2,lzcnt,popcnt"
);

/// Whether the processor has every feature that the entries above enable.
pub(crate) fn is_available() -> bool {
    use std::arch::is_x86_feature_detected as has;
    let has_all = has!("avx512f")
        && has!("avx512bw")
        && has!("avx512cd")
        && has!("avx512dq")
        && has!("avx512vl");
    has_all && super::avx2::is_available()
}

impl Sealed for Avx512 {}

impl Simd for Avx512 {
    type Vector = __m512i;
    const LANES: usize = 16;

    super::atomic_moves!(__m512i, zmm_reg, "avx512f");

    super::intrinsics! {
        [splat(word: u32)] -> __m512i = _mm512_set1_epi32(word as i32);
        [add(a: __m512i, b: __m512i)] -> __m512i = _mm512_add_epi32(a, b);
        [sub(a: __m512i, b: __m512i)] -> __m512i = _mm512_sub_epi32(a, b);
        [mul(a: __m512i, b: __m512i)] -> __m512i = _mm512_mullo_epi32(a, b);
        [float_mul_add(a: __m512i, b: __m512i, c: __m512i)] -> __m512i = {
            let a = _mm512_castsi512_ps(a);
            let b = _mm512_castsi512_ps(b);
            let c = _mm512_castsi512_ps(c);
            _mm512_castps_si512(_mm512_fmadd_ps(a, b, c))
        };
        [and(a: __m512i, b: __m512i)] -> __m512i = _mm512_and_si512(a, b);
        [shl(a: __m512i, counts: __m512i)] -> __m512i = _mm512_sllv_epi32(a, counts);
        [shr(a: __m512i, counts: __m512i)] -> __m512i = _mm512_srlv_epi32(a, counts);
        [above(a: __m512i, b: __m512i)] -> u32 = _mm512_cmpgt_epu32_mask(a, b).into();
        [test(a: __m512i, bits: u32)] -> u32 = _mm512_test_epi32_mask(a, Avx512.splat(bits)).into();
        [expand(mask: u32)] -> __m512i = _mm512_movm_epi32(mask as u16);
        [compress(a: __m512i)] -> u32 = _mm512_movepi32_mask(a).into();
        [blend(mask: u32, yes: __m512i, no: __m512i)] -> __m512i =
            _mm512_mask_blend_epi32(mask as u16, no, yes);
        [permute(table: __m512i, indices: __m512i)] -> __m512i =
            _mm512_permutexvar_epi32(indices, table);
        [transpose(rows: [__m512i; 4])] -> [__m512i; 4] = {
            let [a, b, c, d] = rows;
            let low_ab = _mm512_unpacklo_epi32(a, b);
            let low_cd = _mm512_unpacklo_epi32(c, d);
            let high_ab = _mm512_unpackhi_epi32(a, b);
            let high_cd = _mm512_unpackhi_epi32(c, d);
            [
                _mm512_unpacklo_epi64(low_ab, low_cd),
                _mm512_unpackhi_epi64(low_ab, low_cd),
                _mm512_unpacklo_epi64(high_ab, high_cd),
                _mm512_unpackhi_epi64(high_ab, high_cd),
            ]
        };
        [widen_halves(a: __m512i)] -> __m512i =
            _mm512_castps_si512(_mm512_cvtph_ps(_mm512_cvtepi32_epi16(a)));
        [narrow_to_halves(a: __m512i)] -> __m512i = {
            let halves = _mm512_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(_mm512_castsi512_ps(a));
            _mm512_cvtepu16_epi32(halves)
        };
        unsafe [store_masked(target: *mut u8, mask: u32, a: __m512i)] =
            _mm512_mask_storeu_epi32(target.cast(), mask as u16, a);
        unsafe [load_quads(base: *const u8, offsets: *const u32)] -> __m512i = {
            let quad = |at: usize| {
                base.add(*offsets.add(at) as usize).cast::<__m128i>().read_unaligned()
            };
            let low = _mm512_inserti32x4::<1>(_mm512_castsi128_si512(quad(0)), quad(4));
            _mm512_inserti32x4::<3>(_mm512_inserti32x4::<2>(low, quad(8)), quad(12))
        };
    }
}
