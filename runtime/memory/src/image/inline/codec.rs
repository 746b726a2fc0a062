//! Between a texel's words and its components, for one format.

use hornito_ir::{Space, Value, Values, build};
use hornito_simd::lanes::SHIFTER;

use super::{Inliner, SRGB_TABLE, Texel};
use crate::image::codec::{ALPHA, reciprocal};
use crate::image::format::{Field, Format, Numeric};

pub(super) fn can_decode(format: Format) -> bool {
    let is_plain = !format.is_compressed() && format.numeric() != Numeric::SharedExponent;
    is_plain
        && matches!(format.block_bytes(), 1 | 2 | 4 | 8 | 12 | 16)
        && format.component_bits().all(|bits| bits <= 32)
}

pub(super) fn can_encode(format: Format) -> bool {
    can_decode(format)
        && match format.numeric() {
            Numeric::Uint | Numeric::Sint | Numeric::Sfloat => true,
            Numeric::Unorm | Numeric::Snorm => format.component_bits().all(|bits| bits <= 16),
            _ => false,
        }
}

impl Inliner<'_> {
    pub(super) fn decode(&mut self, words: &[Value]) -> Texel {
        let format = self.view.format;
        std::array::from_fn(|component| match format.fields[component] {
            Some(field) => {
                self.decode_field(format.numeric_of(component), field, words[field.word()])
            }
            None => self
                .b
                .word(if component == ALPHA { self.view.one } else { 0 }),
        })
    }

    /// Builds some values that only other numeric formats need. They are dropped as dead code.
    fn decode_field(&mut self, numeric: Numeric, field: Field, word: Value) -> Value {
        let b = &mut *self.b;
        let width = u32::from(field.width);
        let up = b.word(field.spare() - field.shift());
        let down = b.word(field.spare());
        let lowest = build!(b, UShr(word, { b.word(field.shift()) }));
        let mask = b.word(field.unsigned_max());
        let unsigned = build!(b, And(lowest, mask));
        let signed = build!(b, SShr(Shl(word, up), down));
        match numeric {
            Numeric::Uint => unsigned,
            Numeric::Sint => signed,
            Numeric::Sfloat if width == 32 => word,
            Numeric::Sfloat => build!(b, F16ToF32(lowest)),
            Numeric::Ufloat => build!(b, F16ToF32(Shl(unsigned, { b.word(15 - width) }))),
            // A field below the sign bit can be converted where it lies.
            Numeric::Unorm if field.spare() > field.shift() => {
                let in_place = build!(
                    b,
                    And(word, { b.word(field.unsigned_max() << field.shift()) })
                );
                self.normalize(in_place, width, field.shift())
            }
            Numeric::Unorm => self.normalize(unsigned, width, 0),
            Numeric::Snorm => {
                let symmetric = build!(b, SMax(signed, { b.word(-field.signed_max() as u32) }));
                self.normalize(symmetric, width - 1, 0)
            }
            Numeric::Uscaled => build!(b, SToF32(unsigned)),
            Numeric::Sscaled => build!(b, SToF32(signed)),
            Numeric::Srgb => {
                let entry = build!(b, IAdd(IMul(unsigned, 4), { b.word(SRGB_TABLE) }));
                self.load(Space::Uniform, 4, entry)
            }
            Numeric::SharedExponent => unreachable!("`can_decode` refuses it"),
        }
    }

    /// Divides an integer by `(2^bits - 1) << shift`.
    fn normalize(&mut self, integer: Value, bits: u32, shift: u32) -> Value {
        let [high, low] = reciprocal(bits).map(|part| self.float(part / (1u32 << shift) as f32));
        let x = build!(self.b, SToF32(integer));
        build!(self.b, FMulAdd(x, high, FMul(x, low)))
    }

    pub(super) fn encode(&mut self, texel: Texel) -> Values {
        let format = self.view.format;
        let mut words =
            Values::from_elem(self.b.word(0), format.block_bytes().div_ceil(4) as usize);
        for (field, value) in format.fields.into_iter().zip(texel) {
            let Some(field) = field else { continue };
            let bits = build!(
                self.b,
                And({ self.encode_field(field, value) }, {
                    self.b.word(field.unsigned_max())
                })
            );
            words[field.word()] = build!(
                self.b,
                Or(
                    { words[field.word()] },
                    Shl(bits, { self.b.word(field.shift()) })
                )
            );
        }
        words
    }

    /// Bits above the field's width hold anything.
    fn encode_field(&mut self, field: Field, value: Value) -> Value {
        let b = &mut *self.b;
        let top = field.signed_max() as u32;
        let (least, scale) = match self.view.format.numeric() {
            _ if field.width == 32 => return value,
            Numeric::Uint => return build!(b, UMin(value, { b.word(field.unsigned_max()) })),
            Numeric::Sint => {
                return build!(b, SMin(SMax(value, { b.word(!top) }), { b.word(top) }));
            }
            Numeric::Sfloat => return build!(b, F32ToF16(value)),
            Numeric::Snorm => (-1.0, top),
            _ => (0.0, field.unsigned_max()),
        };
        let one = self.float(1.0);
        let scaled = build!(
            self.b,
            FMul({ self.clamp(value, least, one) }, {
                self.float(scale as f32)
            })
        );
        build!(self.b, FAdd(scaled, { self.float(SHIFTER) }))
    }
}
