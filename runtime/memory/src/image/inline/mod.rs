//! Image instructions spelt out as loads, stores and arithmetic, for views and samplers of a known
//! [`Style`].
//!
//! The optimiser and the code generator then treat them like any other code. Each gives the same
//! bits as the general operation of [`ImageView`], which serves all that is not spelt out here.
//!
//! Under an image's key, storage memory holds its texels from the first level on, and uniform
//! memory its [`Facts`].

mod codec;
mod sample;

use hornito_base::limits::{ALLOCATION_SIZE, IMAGE_EXTENT};
use hornito_ir::{
    Access, Builder, ImageCall, ImageOp, ImageOperand as Role, Kind, RESIDENT, Space, Ty, Value,
    Values, build,
};

use super::format::{Format, Numeric};
use super::sampler::Sampler;
use super::view::{ImageView, Level};
use super::view_info::Swizzle;
use crate::allocation::{RawBytes, TAIL_PADDING};

/// A level that no view has.
const NO_LEVEL: u32 = IMAGE_EXTENT.ilog2() + 1;
/// A level's record holds its width, height and number of slices, and the offset of its first
/// texel.
const RECORD_BYTES: u32 = 16;
const SRGB_TABLE: u32 = (NO_LEVEL + 1) * RECORD_BYTES;

/// What the IR reads about a view when it runs: a record for each level up to [`NO_LEVEL`], and
/// then any sRGB table.
#[derive(Clone, Debug)]
pub(super) struct Facts(Vec<u32>);

impl Facts {
    pub fn new(format: Format, levels: &[Level]) -> Self {
        let start = |level: &Level| level.blocks.memory.as_ptr().addr() as u32;
        let record = |level: &Level| {
            level
                .extent
                .into_iter()
                .chain([start(level).wrapping_sub(start(&levels[0]))])
        };
        let mut words: Vec<u32> = levels.iter().flat_map(record).collect();
        words.resize(SRGB_TABLE as usize / 4, 0);
        if format.numeric() == Numeric::Srgb {
            words.extend(super::codec::SRGB_TO_LINEAR.map(f32::to_bits));
        }
        words.extend([0; TAIL_PADDING / 4]);
        Self(words)
    }
}

impl ImageView {
    /// The view's facts for uniform memory, and otherwise its texels. They last as long as the view
    /// does.
    pub fn region(&self, space: Space) -> RawBytes {
        let Facts(facts) = &self.facts;
        let texels = &self.levels[0].blocks.memory;
        match space {
            // Nothing stores to uniform memory.
            Space::Uniform => RawBytes::padded(
                facts.as_ptr().cast_mut().cast(),
                (4 * facts.len() - TAIL_PADDING) as u32,
            ),
            _ => texels.raw(),
        }
    }
}

/// What the IR of [`spell_out`] takes for granted about a descriptor, such as its format and its
/// filters. Sizes are not part of it, so one shader serves images of any size.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Style {
    view: Option<ViewStyle>,
    sampler: Sampler,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct ViewStyle {
    format: Format,
    swizzle: [Swizzle; 4],
    one: u32,
    levels: u32,
    samples: u32,
    /// Whether it has no tiles, no least level and no Y'CbCr conversion.
    is_ordinary: bool,
    is_resident: bool,
}

impl Style {
    pub fn new(view: Option<&ImageView>, sampler: Sampler) -> Self {
        let view = view.map(|view| ViewStyle {
            format: view.format,
            swizzle: view.swizzle,
            one: view.one,
            levels: view.level_count(),
            samples: view.sample_count(),
            is_ordinary: view.levels[0].blocks.tiled.is_none()
                && view.min_lod == 0.0
                && view.converter.is_none(),
            is_resident: view.residency.is_none() && view.parts.is_empty(),
        });
        Self { view, sampler }
    }
}

/// Builds what an instruction does, and gives its results; or `None` if it must stay a call.
/// `style` gives the style of the descriptor that a key names, where that is known.
pub fn spell_out(
    b: &mut Builder,
    call: ImageCall,
    args: &[Value],
    style: impl Fn(u32) -> Option<Style>,
) -> Option<Values> {
    let style_of = |b: &Builder, key| style(b.function.constant(key)? as u32);
    let mut inliner = Inliner {
        view: style_of(b, args[0])?.view?,
        b,
        call,
        args,
    };
    let sampler = inliner
        .operand(Role::Sampler, 0)
        .and_then(|key| style_of(inliner.b, key))
        .map(|style| style.sampler);
    let has_plain_texels = inliner.view.samples == 1 && inliner.operand(Role::Sample, 0).is_none();
    let readable = codec::can_decode(inliner.view.format);
    let writable = codec::can_encode(inliner.view.format);
    Some(match call.op {
        ImageOp::Extent => Values::from_slice(&inliner.level(inliner.operand(Role::Lod, 0)).extent),
        ImageOp::Counts => [inliner.view.levels, inliner.view.samples]
            .iter()
            .map(|&count| inliner.b.word(count))
            .collect(),
        _ if call.residency && inliner.view.is_resident => [inliner.b.word(RESIDENT); 4].into(),
        _ if !has_plain_texels || !inliner.view.is_ordinary => return None,
        _ if call.high_words || call.residency => return None,
        ImageOp::Read { .. } if readable => inliner.read().into(),
        ImageOp::Write if writable && inliner.operand(Role::Lod, 0).is_none() => inliner.write(),
        ImageOp::Sample(dimension) if readable => inliner.sample(&sampler?, dimension)?.into(),
        ImageOp::Gather(dimension, component) if readable => {
            inliner.gather(&sampler?, dimension, component)?.into()
        }
        _ => return None,
    })
}

/// The components of a texel.
type Texel = [Value; 4];
/// A column, a row and a slice. One that is absent is zero.
type Indices = [Option<Value>; 3];

/// A level's record. That of a level which does not exist is all zeros.
#[derive(Clone, Copy)]
struct LevelRecord {
    extent: [Value; 3],
    start: Value,
}

struct NamedTexel {
    level: LevelRecord,
    indices: Indices,
    is_inside: Value,
}

/// Spells out one instruction.
struct Inliner<'a> {
    b: &'a mut Builder,
    call: ImageCall,
    args: &'a [Value],
    view: ViewStyle,
}

impl Inliner<'_> {
    fn operand(&self, role: Role, component: usize) -> Option<Value> {
        self.call
            .position(role as usize + component)
            .map(|at| self.args[usize::from(at)])
    }

    fn load(&mut self, space: Space, size: u32, offset: Value) -> Value {
        let args = [self.args[0], offset, self.b.word(0)];
        let volatile = space == Space::Storage && self.call.is_volatile();
        self.b.emit(
            Kind::Load(Access {
                volatile,
                ..Access::new(space, size as u8)
            }),
            Ty::Word,
            &args,
        )
    }

    /// The record of a level, which by default is the first.
    fn level(&mut self, number: Option<Value>) -> LevelRecord {
        let zero = self.b.word(0);
        let number = build!(
            self.b,
            UMin({ number.unwrap_or(zero) }, { self.b.word(NO_LEVEL) })
        );
        let record = build!(self.b, IMul(number, { self.b.word(RECORD_BYTES) }));
        let [extent @ .., start] = [0, 4, 8, 12].map(|field| {
            let offset = build!(self.b, IAdd(record, { self.b.word(field) }));
            self.load(Space::Uniform, 4, offset)
        });
        LevelRecord {
            extent,
            start: if number == zero { zero } else { start },
        }
    }

    /// Whether the indices that are given lie in the level.
    fn is_inside(&mut self, level: LevelRecord, indices: Indices) -> Value {
        let given = indices
            .into_iter()
            .zip(level.extent)
            .filter_map(|(index, size)| Some((index?, size)));
        given.fold(self.b.boolean(true), |all, (index, size)| {
            build!(self.b, BoolAnd(all, ULess(index, size)))
        })
    }

    /// How many texels of its level come before a texel.
    fn number(&mut self, level: LevelRecord, indices: Indices) -> Value {
        let zero = self.b.word(0);
        let [width, height, _] = level.extent;
        let [x, y, slice] = indices.map(|index| index.unwrap_or(zero));
        build!(self.b, IAdd(IMul(IAdd(IMul(slice, height), y), width), x))
    }

    /// The offset and size of each word of the texel with this number.
    fn words(&mut self, level: LevelRecord, number: Value) -> Vec<(Value, u32)> {
        let bytes = self.view.format.block_bytes();
        let first = build!(
            self.b,
            IAdd(IMul(number, { self.b.word(bytes) }), { level.start })
        );
        (0..bytes)
            .step_by(4)
            .map(|at| {
                (
                    build!(self.b, IAdd(first, { self.b.word(at) })),
                    bytes.min(4),
                )
            })
            .collect()
    }

    /// The texel at `indices`, which is made of zero bits unless `is_inside`. The load does not
    /// depend on that, so that the pattern of its offsets goes on across an edge.
    fn texel(&mut self, level: LevelRecord, indices: Indices, is_inside: Value) -> Texel {
        let number = self.number(level, indices);
        let words = self.words(level, number);
        let word = |(offset, size)| {
            build!(
                self.b,
                Select(is_inside, { self.load(Space::Storage, size, offset) }, 0)
            )
        };
        let words: Values = words.into_iter().map(word).collect();
        self.decode(&words)
    }

    fn component(&mut self, texel: Texel, source: Swizzle) -> Value {
        match source {
            Swizzle::Zero => self.b.word(0),
            Swizzle::One => self.b.word(self.view.one),
            component => texel[component as usize],
        }
    }

    fn swizzle(&mut self, texel: Texel) -> Texel {
        self.view
            .swizzle
            .map(|source| self.component(texel, source))
    }

    /// The texel that integer operands name.
    fn named_texel(&mut self) -> NamedTexel {
        let level = self.level(self.operand(Role::Lod, 0));
        let indices = [0, 1, 2].map(|axis| self.operand(Role::Coordinates, axis));
        let is_inside = self.is_inside(level, indices);
        NamedTexel {
            level,
            indices,
            is_inside,
        }
    }

    fn read(&mut self) -> Texel {
        let NamedTexel {
            level,
            indices,
            is_inside,
        } = self.named_texel();
        let texel = self.texel(level, indices, is_inside);
        self.swizzle(texel)
    }

    fn write(&mut self) -> Values {
        let NamedTexel {
            level,
            indices,
            is_inside,
        } = self.named_texel();
        let zero = self.b.word(0);
        // The number of a texel that no allocation reaches, so that its store is dropped.
        let nowhere = (ALLOCATION_SIZE as u32).div_ceil(self.view.format.block_bytes());
        let number = build!(
            self.b,
            Select(is_inside, { self.number(level, indices) }, {
                self.b.word(nowhere)
            })
        );
        let words = self.encode(
            [0, 1, 2, 3].map(|component| self.operand(Role::Texel, component).unwrap_or(zero)),
        );
        for ((offset, size), word) in self.words(level, number).into_iter().zip(words) {
            let access = Access::new(Space::Storage, size as u8);
            self.b.emit(
                Kind::Store(access),
                Ty::Void,
                &[self.args[0], offset, zero, word],
            );
        }
        Values::new()
    }

    fn float(&mut self, value: f32) -> Value {
        self.b.word(value.to_bits())
    }

    /// As [`clamp`](hornito_simd::lanes::clamp).
    fn clamp(&mut self, x: Value, low: f32, high: Value) -> Value {
        // `FMax` turns NaN into `low`, which is right if zero is not above that.
        let x = if low < 0.0 {
            build!(self.b, Select(FEqual(x, x), x, 0))
        } else {
            x
        };
        build!(self.b, FMin(FMax(x, { self.float(low) }), high))
    }

    /// As [`round`](hornito_simd::lanes::round), of a float that is already in its range.
    fn round(&mut self, x: Value) -> Value {
        let shifter = self.float(hornito_simd::lanes::SHIFTER);
        build!(self.b, ISub(FAdd(x, shifter), shifter))
    }
}
