//! Converts between a texel's raw words and the 32-bit components that shaders see, a component at a time.

use std::sync::LazyLock;

use half::f16;
use half::slice::HalfFloatSliceExt;

use super::format::{Field, Format, Numeric};
use super::lanes::{Floats, Lanes, Texels, WIDTH, ZERO, clamp, each, round};

const ALPHA: usize = 3;

impl Field {
    fn word(self) -> usize {
        usize::from(self.offset / 32)
    }

    fn shift(self) -> u32 {
        u32::from(self.offset % 32)
    }

    /// How many bits of a word the field does not take.
    fn spare(self) -> u32 {
        32u32.saturating_sub(self.width.into())
    }

    fn unsigned_max(self) -> u32 {
        u32::MAX >> self.spare()
    }

    fn signed_max(self) -> i32 {
        (self.unsigned_max() >> 1) as i32
    }
}

impl Format {
    /// The components of raw texels. Absent ones read as 0, or as `one` for A. A 64-bit component gives the
    /// word at its offset.
    #[inline(always)]
    pub(super) fn decode(&self, words: &Texels, one: u32) -> Texels {
        let mut texels = [ZERO, ZERO, ZERO, [one; WIDTH]];
        for (index, field) in self.fields.into_iter().enumerate() {
            if let Some(field) = field {
                texels[index] = decode(self.numeric_of(index), field, &words[field.word()]);
            }
        }
        texels
    }

    /// The raw words of texels. Values out of range become the nearest that the format holds. A 64-bit
    /// component is taken from R (the low word) and G (the high word).
    #[inline(always)]
    pub(super) fn encode(&self, texels: [&Lanes; 4]) -> Texels {
        let mut words = [ZERO; 4];
        if self.numeric() == Numeric::SharedExponent {
            words[0] = each(|lane| shared_exponent([0, 1, 2].map(|c| f32::from_bits(texels[c][lane]))) << 27);
        }
        for (index, field) in self.fields.into_iter().enumerate() {
            match field {
                Some(Field { width: 64, .. }) => return [*texels[0], *texels[1], ZERO, ZERO],
                Some(field) => {
                    let word = &mut words[field.word()];
                    let bits = encode(self.numeric_of(index), field, texels[index], word);
                    *word = each(|lane| word[lane] | (bits[lane] & field.unsigned_max()) << field.shift());
                }
                None => {}
            }
        }
        words
    }

    fn numeric_of(&self, component: usize) -> Numeric {
        if self.numeric() == Numeric::Srgb && component == ALPHA { Numeric::Unorm } else { self.numeric() }
    }
}

#[inline(always)]
fn decode(numeric: Numeric, field: Field, word: &Lanes) -> Lanes {
    let (up, down) = (field.spare() - field.shift(), field.spare());
    let unsigned = |lane: usize| word[lane] << up >> down;
    let signed = |lane: usize| (word[lane] << up) as i32 >> down;
    // Fields that are read as floats are narrow, and a signed conversion is the cheaper one.
    let whole = |lane: usize| unsigned(lane) as i32 as f32;
    let floats = match numeric {
        Numeric::Uint => return each(unsigned),
        Numeric::Sint => return each(|lane| signed(lane) as u32),
        Numeric::Sfloat if field.width == 32 => return *word,
        Numeric::Sfloat => widen(each(|lane| f16::from_bits(unsigned(lane) as u16))),
        // These have a half's exponent, with no sign and a shorter significand.
        Numeric::Ufloat => widen(each(|lane| f16::from_bits((unsigned(lane) << (15 - field.width)) as u16))),
        Numeric::Unorm => each(|lane| whole(lane) / field.unsigned_max() as f32),
        Numeric::Snorm => each(|lane| (signed(lane).max(-field.signed_max())) as f32 / field.signed_max() as f32),
        Numeric::Uscaled => each(whole),
        Numeric::Sscaled => each(|lane| signed(lane) as f32),
        Numeric::Srgb => {
            let table = &*SRGB_TO_LINEAR;
            each(|lane| table[usize::from(unsigned(lane) as u8)])
        }
        Numeric::SharedExponent => each(|lane| whole(lane) * significand_unit(word[lane] >> 27)),
    };
    each(|lane| floats[lane].to_bits())
}

/// The bits of one component; those above the field's width are ignored. `word` holds the shared exponent.
#[inline(always)]
fn encode(numeric: Numeric, field: Field, values: &Lanes, word: &Lanes) -> Lanes {
    let float = |lane: usize| f32::from_bits(values[lane]);
    let (high, top) = (field.unsigned_max() as f32, field.signed_max());
    match numeric {
        Numeric::Uint => each(|lane| values[lane].min(field.unsigned_max())),
        Numeric::Sint => each(|lane| (values[lane] as i32).max(!top).min(top) as u32),
        Numeric::Sfloat if field.width == 32 => *values,
        Numeric::Sfloat => {
            let mut halves = [f16::ZERO; WIDTH];
            halves.convert_from_f32_slice(&each(float));
            each(|lane| halves[lane].to_bits().into())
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
        Numeric::Srgb => each(|lane| round(linear_to_srgb(clamp(float(lane), 0.0, 1.0)) * high) as u32),
        Numeric::SharedExponent => each(|lane| significand(float(lane), word[lane] >> 27)),
    }
}

#[inline(always)]
fn widen(halves: [f16; WIDTH]) -> Floats {
    let mut floats = [0.0; WIDTH];
    halves.convert_to_f32_slice(&mut floats);
    floats
}

static SRGB_TO_LINEAR: LazyLock<[f32; 256]> = LazyLock::new(|| {
    std::array::from_fn(|code| {
        let x = code as f64 / 255.0;
        (if x <= 0.04045 { x / 12.92 } else { libm::pow((x + 0.055) / 1.055, 2.4) }) as f32
    })
});

fn linear_to_srgb(x: f32) -> f32 {
    if x <= 0.003_130_8 { x * 12.92 } else { 1.055 * libm::powf(x, 1.0 / 2.4) - 0.055 }
}

/// The nearest float with no sign, a 5-bit exponent and `bits` bits of significand. Finite values stay finite.
fn unsigned_float(x: f32, bits: u32) -> u32 {
    let infinity = 31 << bits;
    if x.is_nan() || x == f32::INFINITY {
        return infinity | u32::from(x.is_nan());
    }
    let x = clamp(x, 0.0, 65536.0);
    // Subnormals share the smallest normal's exponent, and a significand that rounds up carries into it.
    let exponent = biased_exponent(x).max(1);
    let steps = round(x / power_of_two(exponent - 15 - bits as i32)) as u32;
    ((((exponent - 1) as u32) << bits) + steps).min(infinity - 1)
}

/// The largest value that `E5B9G9R9` holds.
const SHARED_MAX: f32 = 65408.0;

/// The smallest exponent under which the largest of `rgb` fits nine bits.
fn shared_exponent(rgb: [f32; 3]) -> u32 {
    let largest = rgb.into_iter().fold(0.0, |largest, x| clamp(x, 0.0, SHARED_MAX).max(largest));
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

fn power_of_two(exponent: i32) -> f32 {
    f32::from_bits(((exponent + 127) as u32) << 23)
}
