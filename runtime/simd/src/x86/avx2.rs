//! x86-64 with AVX2: eight lanes.

use std::arch::x86_64::*;

use crate::generic::entries;
use crate::vector::{Sealed, Simd};

#[derive(Clone, Copy)]
struct Avx2;

entries!(Avx2, "avx2,fma,f16c,bmi1,bmi2,lzcnt,popcnt");

/// Whether the processor has every feature that the entries above enable.
pub(crate) fn is_available() -> bool {
    use std::arch::is_x86_feature_detected as has;
    has!("avx2")
        && has!("fma")
        && has!("f16c")
        && has!("bmi1")
        && has!("bmi2")
        && has!("lzcnt")
        && has!("popcnt")
}

impl Sealed for Avx2 {}

impl Simd for Avx2 {
    type Vector = __m256i;
    const LANES: usize = 8;

    super::atomic_moves!(__m256i, ymm_reg, "avx2");

    super::intrinsics! {
        [splat(word: u32)] -> __m256i = _mm256_set1_epi32(word as i32);
        [add(a: __m256i, b: __m256i)] -> __m256i = _mm256_add_epi32(a, b);
        [sub(a: __m256i, b: __m256i)] -> __m256i = _mm256_sub_epi32(a, b);
        [mul(a: __m256i, b: __m256i)] -> __m256i = _mm256_mullo_epi32(a, b);
        [float_mul_add(a: __m256i, b: __m256i, c: __m256i)] -> __m256i = {
            let a = _mm256_castsi256_ps(a);
            let b = _mm256_castsi256_ps(b);
            let c = _mm256_castsi256_ps(c);
            _mm256_castps_si256(_mm256_fmadd_ps(a, b, c))
        };
        [and(a: __m256i, b: __m256i)] -> __m256i = _mm256_and_si256(a, b);
        [shl(a: __m256i, counts: __m256i)] -> __m256i = _mm256_sllv_epi32(a, counts);
        [shr(a: __m256i, counts: __m256i)] -> __m256i = _mm256_srlv_epi32(a, counts);
        [above(a: __m256i, b: __m256i)] -> u32 =
            Avx2.compress(_mm256_cmpeq_epi32(_mm256_min_epu32(a, b), a)) ^ Self::ALL;
        [test(a: __m256i, bits: u32)] -> u32 = {
            let found = Avx2.and(a, Avx2.splat(bits));
            Avx2.compress(_mm256_cmpeq_epi32(found, _mm256_setzero_si256())) ^ Self::ALL
        };
        [expand(mask: u32)] -> __m256i = {
            let bits = _mm256_setr_epi32(1, 2, 4, 8, 16, 32, 64, 128);
            _mm256_cmpeq_epi32(Avx2.and(Avx2.splat(mask), bits), bits)
        };
        [compress(a: __m256i)] -> u32 = _mm256_movemask_ps(_mm256_castsi256_ps(a)) as u32;
        [blend(mask: u32, yes: __m256i, no: __m256i)] -> __m256i =
            _mm256_blendv_epi8(no, yes, Avx2.expand(mask));
        [permute(table: __m256i, indices: __m256i)] -> __m256i =
            _mm256_permutevar8x32_epi32(table, indices);
        [transpose(rows: [__m256i; 4])] -> [__m256i; 4] = {
            let [a, b, c, d] = rows;
            let low_ab = _mm256_unpacklo_epi32(a, b);
            let low_cd = _mm256_unpacklo_epi32(c, d);
            let high_ab = _mm256_unpackhi_epi32(a, b);
            let high_cd = _mm256_unpackhi_epi32(c, d);
            [
                _mm256_unpacklo_epi64(low_ab, low_cd),
                _mm256_unpackhi_epi64(low_ab, low_cd),
                _mm256_unpacklo_epi64(high_ab, high_cd),
                _mm256_unpackhi_epi64(high_ab, high_cd),
            ]
        };
        [widen_halves(a: __m256i)] -> __m256i = {
            let low = Avx2.and(a, Avx2.splat(0xffff));
            let upper = _mm256_extracti128_si256::<1>(low);
            let packed = _mm_packus_epi32(_mm256_castsi256_si128(low), upper);
            _mm256_castps_si256(_mm256_cvtph_ps(packed))
        };
        [narrow_to_halves(a: __m256i)] -> __m256i = {
            let halves = _mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(_mm256_castsi256_ps(a));
            _mm256_cvtepu16_epi32(halves)
        };
        unsafe [store_masked(target: *mut u8, mask: u32, a: __m256i)] = match mask {
            // Some processors take dozens of cycles over a masked store.
            Self::ALL => Avx2.store(target, a),
            _ => _mm256_maskstore_epi32(target.cast(), Avx2.expand(mask), a),
        };
        unsafe [load_quads(base: *const u8, offsets: *const u32)] -> __m256i = {
            let high = base.add(*offsets.add(4) as usize);
            let low = base.add(*offsets as usize);
            _mm256_loadu2_m128i(high.cast(), low.cast())
        };
    }
}
