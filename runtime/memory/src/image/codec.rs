//! Converts between a texel's raw words and the 32-bit components that shaders see, a component at
//! a time.

use std::sync::LazyLock;

use hornito_simd::lanes::{
    Lanes, Scratch, Texels, WIDTH, ZERO, clamp, each, get, round, set, vectors,
};
use hornito_simd::{Simd, vectorised};

use super::format::{Field, Format, Numeric};

pub(super) const ALPHA: usize = 3;
/// The lowest bit of the exponent in `E5B9G9R9`.
const SHARED_EXPONENT_SHIFT: u32 = 27;

impl Field {
    /// Which of the raw words holds the field.
    pub(super) fn word(self) -> usize {
        usize::from(self.offset / 32)
    }

    /// The bits below the field in that word.
    pub(super) fn shift(self) -> u32 {
        u32::from(self.offset % 32)
    }

    /// How many bits of a word the field does not take.
    pub(super) fn spare(self) -> u32 {
        32u32.saturating_sub(self.width.into())
    }

    pub(super) fn unsigned_max(self) -> u32 {
        u32::MAX >> self.spare()
    }

    pub(super) fn signed_max(self) -> i32 {
        (self.unsigned_max() >> 1) as i32
    }
}

impl Format {
    pub(super) fn numeric_of(&self, component: usize) -> Numeric {
        if self.numeric() == Numeric::Srgb && component == ALPHA {
            Numeric::Unorm
        } else {
            self.numeric()
        }
    }
}

vectorised! {
    /// Replaces raw words by components. Absent ones read as 0, or as `one` for A. A 64-bit
    /// component gives the word at its offset.
    pub(super) fn decode(simd: S, format: &'a Format, one: u32, texels: &'a mut Texels) {
        // Most formats have one word, which saves copying the others.
        let (first, all);
        let words: &[Lanes] = if format.fields.iter().flatten().all(|field| field.word() == 0) {
            first = [texels[0]];
            &first
        } else {
            all = Scratch(*texels);
            &all.0
        };
        for (index, (field, component)) in format.fields.iter().zip(texels).enumerate() {
            match *field {
                Some(field) => {
                    let numeric = format.numeric_of(index);
                    decode_field(simd, numeric, field, &words[field.word()], component);
                }
                None => *component = [if index == ALPHA { one } else { 0 }; WIDTH],
            }
        }
    }
}

vectorised! {
    /// Makes the raw words of texels. Values out of range become the nearest that the format holds.
    /// A 64-bit component is taken from R (the low word) and G (the high word), and a second one
    /// from B and A.
    pub(super) fn encode(
        simd: S,
        format: &'a Format,
        texels: &'a [&'a Lanes; 4],
        words: &'a mut Texels,
    ) {
        *words = [ZERO; 4];
        if format.numeric() == Numeric::SharedExponent {
            words[0] = each(|lane| {
                let rgb = [0, 1, 2].map(|component| f32::from_bits(texels[component][lane]));
                shared_exponent(rgb) << SHARED_EXPONENT_SHIFT
            });
        }
        for (index, field) in format.fields.iter().enumerate() {
            match *field {
                Some(Field { width: 64, .. }) => {
                    words[2 * index] = *texels[2 * index];
                    words[2 * index + 1] = *texels[2 * index + 1];
                }
                Some(field) => {
                    let word = &mut words[field.word()];
                    let numeric = format.numeric_of(index);
                    let bits = encode_field(simd, numeric, field, texels[index], word);
                    *word = each(|lane| {
                        word[lane] | (bits[lane] & field.unsigned_max()) << field.shift()
                    });
                }
                None => {}
            }
        }
    }
}

#[inline(always)]
fn decode_field<S: Simd>(simd: S, numeric: Numeric, field: Field, word: &Lanes, out: &mut Lanes) {
    // A shift up and then down drops the bits on either side of the field.
    let up = field.spare() - field.shift();
    let down = field.spare();
    let width = u32::from(field.width);
    let unsigned = |lane: usize| word[lane] << up >> down;
    let signed = |lane: usize| (word[lane] << up) as i32 >> down;
    // Fields that are read as floats are narrow, and a signed conversion is the cheaper one.
    let whole = |lane: usize| unsigned(lane) as i32 as f32;
    match numeric {
        Numeric::Uint => *out = each(unsigned),
        Numeric::Sint => *out = each(|lane| signed(lane) as u32),
        Numeric::Sfloat if width == 32 => *out = *word,
        Numeric::Sfloat | Numeric::Ufloat => {
            // The unsigned floats have a half's exponent, and a shorter significand.
            let halves = each(|lane| unsigned(lane) << 15u32.saturating_sub(width));
            for first in vectors::<S>() {
                set(
                    simd,
                    out,
                    first,
                    simd.widen_halves(get(simd, &halves, first)),
                );
            }
        }
        Numeric::Unorm => {
            let normalize = normalizer(width);
            *out = each(|lane| normalize(whole(lane)).to_bits());
        }
        Numeric::Snorm => {
            let normalize = normalizer(width - 1);
            *out = each(|lane| normalize(signed(lane).max(-field.signed_max()) as f32).to_bits());
        }
        Numeric::Uscaled => *out = each(|lane| whole(lane).to_bits()),
        Numeric::Sscaled => *out = each(|lane| (signed(lane) as f32).to_bits()),
        Numeric::Srgb => {
            let table = &*SRGB_TO_LINEAR;
            *out = each(|lane| table[usize::from(unsigned(lane) as u8)].to_bits());
        }
        Numeric::SharedExponent => {
            *out = each(|lane| {
                (whole(lane) * significand_unit(word[lane] >> SHARED_EXPONENT_SHIFT)).to_bits()
            })
        }
    }
}

/// Divides by `2^bits - 1`.
#[inline(always)]
fn normalizer(bits: u32) -> impl Fn(f32) -> f32 {
    let [high, low] = reciprocal(bits);
    move |x| x * high + x * low
}

/// The reciprocal of `2^bits - 1` in two parts. A product with the first is exact and one with the
/// second is small, so their sum is as good as a division.
#[inline(always)]
pub(super) fn reciprocal(bits: u32) -> [f32; 2] {
    const LOW: [f32; 32] = {
        let mut table = [0.0; 32];
        let mut bits = 1;
        while bits < table.len() {
            table[bits] = power_of_two(-(bits as i32)) / ((1u32 << bits) - 1) as f32;
            bits += 1;
        }
        table
    };
    [power_of_two(-(bits as i32)), LOW[bits as usize]]
}

/// The bits of one component; those above the field's width are ignored. `word` holds the shared
/// exponent.
#[inline(always)]
fn encode_field<S: Simd>(
    simd: S,
    numeric: Numeric,
    field: Field,
    values: &Lanes,
    word: &Lanes,
) -> Lanes {
    let float = |lane: usize| f32::from_bits(values[lane]);
    let high = field.unsigned_max() as f32;
    let top = field.signed_max();
    match numeric {
        Numeric::Uint => each(|lane| values[lane].min(field.unsigned_max())),
        Numeric::Sint => each(|lane| (values[lane] as i32).max(!top).min(top) as u32),
        Numeric::Sfloat if field.width == 32 => *values,
        Numeric::Sfloat => {
            let mut halves = ZERO;
            for first in vectors::<S>() {
                set(
                    simd,
                    &mut halves,
                    first,
                    simd.narrow_to_halves(get(simd, values, first)),
                );
            }
            halves
        }
        Numeric::Ufloat => each(|lane| unsigned_float(float(lane), u32::from(field.width) - 5)),
        // The product of two 24-bit numbers does not fit an `f32`.
        Numeric::Unorm if field.width > 16 => {
            each(|lane| (f64::from(clamp(float(lane), 0.0, 1.0)) * f64::from(high)).round() as u32)
        }
        Numeric::Unorm => each(|lane| round(clamp(float(lane), 0.0, 1.0) * high) as u32),
        Numeric::Snorm => each(|lane| round(clamp(float(lane), -1.0, 1.0) * top as f32) as u32),
        Numeric::Uscaled => each(|lane| round(clamp(float(lane), 0.0, high)) as u32),
        Numeric::Sscaled => each(|lane| round(clamp(float(lane), !top as f32, top as f32)) as u32),
        Numeric::Srgb => {
            each(|lane| round(linear_to_srgb(clamp(float(lane), 0.0, 1.0)) * high) as u32)
        }
        Numeric::SharedExponent => {
            each(|lane| significand(float(lane), word[lane] >> SHARED_EXPONENT_SHIFT))
        }
    }
}

pub(super) static SRGB_TO_LINEAR: LazyLock<[f32; 256]> = LazyLock::new(|| {
    std::array::from_fn(|code| {
        let x = code as f64 / 255.0;
        (if x <= 0.04045 {
            x / 12.92
        } else {
            libm::pow((x + 0.055) / 1.055, 2.4)
        }) as f32
    })
});

fn linear_to_srgb(x: f32) -> f32 {
    if x <= 0.003_130_8 {
        x * 12.92
    } else {
        1.055 * libm::powf(x, 1.0 / 2.4) - 0.055
    }
}

/// The nearest float with no sign, a 5-bit exponent and `bits` bits of significand. Finite values
/// stay finite.
fn unsigned_float(x: f32, bits: u32) -> u32 {
    let infinity = 31 << bits;
    if x.is_nan() || x == f32::INFINITY {
        return infinity | u32::from(x.is_nan());
    }
    let x = clamp(x, 0.0, 65536.0);
    // Subnormals share the smallest normal's exponent, and a significand that rounds up carries
    // into it.
    let exponent = biased_exponent(x).max(1);
    let steps = round(x / power_of_two(exponent - 15 - bits as i32)) as u32;
    ((((exponent - 1) as u32) << bits) + steps).min(infinity - 1)
}

/// The largest value that `E5B9G9R9` holds.
const SHARED_MAX: f32 = 65408.0;

/// The smallest exponent under which the largest of `rgb` fits nine bits.
fn shared_exponent(rgb: [f32; 3]) -> u32 {
    let largest = rgb
        .into_iter()
        .fold(0.0, |largest, x| clamp(x, 0.0, SHARED_MAX).max(largest));
    let exponent = (biased_exponent(largest) + 1).max(0) as u32;
    exponent + significand(largest, exponent) / 512
}

fn significand(x: f32, exponent: u32) -> u32 {
    (clamp(x, 0.0, SHARED_MAX) / significand_unit(exponent) + 0.5) as u32
}

fn significand_unit(exponent: u32) -> f32 {
    power_of_two(exponent as i32 - 15 - 9)
}

/// The exponent of a float that is not negative, with the bias of 15 that the small formats use.
fn biased_exponent(x: f32) -> i32 {
    (x.to_bits() >> 23) as i32 - 127 + 15
}

const fn power_of_two(exponent: i32) -> f32 {
    f32::from_bits(((exponent + 127) as u32) << 23)
}
