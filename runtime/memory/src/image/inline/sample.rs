//! Filters and gathers, for one sampler. Cubes, depth comparisons, and anisotropic and min/max
//! filters stay calls.

use hornito_ir::{Dimension, ImageOperand as Role, Value, build};
use hornito_simd::lanes::ROUNDING_LIMIT;

use super::{Indices, Inliner, LevelRecord, Texel};
use crate::image::format::Numeric;
use crate::image::{AddressMode, Filter, Reduction, Sampler};

/// The two texels on either side of a point along one axis.
#[derive(Clone, Copy)]
struct SpanValues {
    indices: [Value; 2],
    /// The weight of the second.
    weight: Value,
}

/// What the texels of one lookup in one level have in common.
#[derive(Clone, Copy)]
struct LevelLookup<'a> {
    sampler: &'a Sampler,
    level: LevelRecord,
    axes: usize,
}

impl Inliner<'_> {
    pub(super) fn sample(&mut self, sampler: &Sampler, dimension: Dimension) -> Option<Texel> {
        let axes = self.axes(sampler, dimension)?;
        if sampler.is_anisotropic(self.view.format) && self.operand(Role::Lod, 0).is_none() {
            return None;
        }
        let texel = if self.view.levels == 1 && sampler.min_filter == sampler.mag_filter {
            self.filter(sampler, axes, None, sampler.mag_filter)
        } else {
            self.filter_levels(sampler, axes)?
        };
        Some(self.swizzle(texel))
    }

    pub(super) fn gather(
        &mut self,
        sampler: &Sampler,
        dimension: Dimension,
        component: u8,
    ) -> Option<Texel> {
        let axes = self.axes(sampler, dimension).filter(|&axes| axes == 2)?;
        let lookup = LevelLookup {
            sampler,
            level: self.level(None),
            axes,
        };
        let layer = self.layer();
        let [x, y] = [0, 1].map(|axis| self.locate(lookup, axis, Filter::Linear).indices);
        Some([(0, 1), (1, 1), (1, 0), (0, 0)].map(|(column, row)| {
            let texel = self.bordered(lookup, [Some(x[column]), Some(y[row]), layer]);
            self.component(texel, self.view.swizzle[usize::from(component % 4)])
        }))
    }

    /// The number of axes to filter along, if the lookup can be spelt out.
    fn axes(&self, sampler: &Sampler, dimension: Dimension) -> Option<usize> {
        let is_plain = self.operand(Role::Reference, 0).is_none()
            && sampler.reduction == Reduction::WeightedAverage;
        (is_plain && dimension != Dimension::Cube).then(|| dimension.axes())
    }

    fn layer(&mut self) -> Option<Value> {
        let layer = self.operand(Role::Layer, 0)?;
        let last = build!(self.b, SToF32(ISub({ self.level(None).extent[2] }, 1)));
        let layer = self.clamp(layer, 0.0, last);
        Some(self.round(layer))
    }

    /// Needs an explicit level of detail, and a constant one if that decides between two filters.
    fn filter_levels(&mut self, sampler: &Sampler, axes: usize) -> Option<Texel> {
        let biased = build!(
            self.b,
            FAdd({ self.operand(Role::Lod, 0)? }, {
                self.float(sampler.lod_bias)
            })
        );
        let [most, last] =
            [sampler.max_lod, (self.view.levels - 1) as f32].map(|bound| self.float(bound));
        let lod = self.clamp(biased, sampler.min_lod.max(0.0), most);
        let is_magnified = |lod: u64| f32::from_bits(lod as u32) <= 0.0;
        let has_one_filter = sampler.min_filter == sampler.mag_filter;
        let filter = if has_one_filter || is_magnified(self.b.function.constant(lod)?) {
            sampler.mag_filter
        } else {
            sampler.min_filter
        };
        let level = self.clamp(lod, 0.0, last);
        if sampler.mipmap_filter == Filter::Nearest {
            let negated = build!(self.b, Floor(FSub({ self.float(0.5) }, level)));
            let number = build!(self.b, ISub(0, { self.round(negated) }));
            return Some(self.filter(sampler, axes, Some(number), filter));
        }
        let whole = build!(self.b, Floor(level));
        let number = self.round(whole);
        let weight = build!(self.b, FSub(level, whole));
        let larger = self.filter(sampler, axes, Some(number), filter);
        if self.view.levels == 1 || self.b.function.constant(weight) == Some(0) {
            return Some(larger);
        }
        let next = build!(
            self.b,
            UMin(IAdd(number, 1), { self.b.word(self.view.levels - 1) })
        );
        let smaller = self.filter(sampler, axes, Some(next), filter);
        Some(self.mix(larger, smaller, weight))
    }

    fn filter(
        &mut self,
        sampler: &Sampler,
        axes: usize,
        level: Option<Value>,
        filter: Filter,
    ) -> Texel {
        let lookup = LevelLookup {
            sampler,
            level: self.level(level),
            axes,
        };
        let spans: Vec<SpanValues> = (0..axes)
            .map(|axis| self.locate(lookup, axis, filter))
            .collect();
        let mut indices = [None, None, self.layer()];
        for (index, span) in indices.iter_mut().zip(&spans) {
            *index = Some(span.indices[0]);
        }
        let filtered = if filter == Filter::Linear {
            &spans[..]
        } else {
            &[]
        };
        self.linear(lookup, filtered, indices)
    }

    /// Filters along the axes of `spans`, at `indices` along the later ones.
    fn linear(
        &mut self,
        lookup: LevelLookup<'_>,
        spans: &[SpanValues],
        mut indices: Indices,
    ) -> Texel {
        let Some((span, earlier)) = spans.split_last() else {
            return self.bordered(lookup, indices);
        };
        let [first, second] = span.indices.map(|index| {
            indices[earlier.len()] = Some(index);
            self.linear(lookup, earlier, indices)
        });
        self.mix(first, second, span.weight)
    }

    /// As [`Reduction::combine`]. Only a float can be infinite, so only there must a weight of zero
    /// be looked for.
    fn mix(&mut self, first: Texel, second: Texel, weight: Value) -> Texel {
        let format = self.view.format;
        let rest = build!(self.b, FSub({ self.float(1.0) }, weight));
        std::array::from_fn(|component| {
            let x = first[component];
            let y = second[component];
            let mixed = build!(self.b, FMulAdd(y, weight, FMul(x, rest)));
            match format.numeric() {
                _ if format.fields[component].is_none() => x,
                Numeric::Unorm | Numeric::Snorm | Numeric::Srgb => mixed,
                _ => build!(self.b, Select(FLess(0, weight), mixed, x)),
            }
        })
    }

    /// A single texel, after border replacement.
    fn bordered(&mut self, lookup: LevelLookup<'_>, indices: Indices) -> Texel {
        let LevelLookup {
            sampler,
            level,
            axes,
        } = lookup;
        let modes = &sampler.address_modes[..axes];
        let is_clamped = |mode| {
            matches!(
                mode,
                &AddressMode::ClampToEdge | &AddressMode::MirrorClampToEdge
            )
        };
        // The indices that may lie outside the level.
        let doubtful =
            [0, 1, 2].map(|axis| indices[axis].filter(|_| !modes.get(axis).is_none_or(is_clamped)));
        let is_inside = self.is_inside(level, doubtful);
        let mut texel = self.texel(level, indices, is_inside);
        for (component, (value, field)) in texel.iter_mut().zip(self.view.format.fields).enumerate()
        {
            let border = sampler
                .border
                .component(component, self.view.format, self.view.one);
            if field.is_some() && modes.contains(&AddressMode::ClampToBorder) && border != 0 {
                *value = build!(
                    self.b,
                    Select(is_inside, { *value }, { self.b.word(border) })
                );
            }
        }
        texel
    }

    /// For a nearest filter, only the span's first index has a meaning.
    fn locate(
        &mut self,
        LevelLookup { sampler, level, .. }: LevelLookup<'_>,
        axis: usize,
        filter: Filter,
    ) -> SpanValues {
        let size = level.extent[axis];
        let zero = self.b.word(0);
        let one = self.float(1.0);
        let [mut at, offset] =
            [Role::Coordinates, Role::Offset].map(|role| self.operand(role, axis).unwrap_or(zero));
        if !sampler.unnormalized {
            at = build!(self.b, FMul(at, SToF32(size)));
        }
        if filter == Filter::Linear {
            at = build!(self.b, FSub(at, { self.float(0.5) }));
        }
        let whole = self.floor(at);
        let first = build!(self.b, IAdd({ self.round(whole) }, offset));
        let indices = [first, build!(self.b, IAdd(first, 1))];
        let fraction = build!(self.b, FSub(at, whole));
        SpanValues {
            indices: indices.map(|index| self.wrap(sampler.address_modes[axis], index, size)),
            weight: self.clamp(fraction, 0.0, one),
        }
    }

    /// As [`floor`](hornito_simd::lanes::floor), but gives a float.
    fn floor(&mut self, x: Value) -> Value {
        let limit = self.float(ROUNDING_LIMIT);
        build!(self.b, Floor({ self.clamp(x, -ROUNDING_LIMIT, limit) }))
    }

    /// As [`AddressMode::wrap`].
    fn wrap(&mut self, mode: AddressMode, index: Value, size: Value) -> Value {
        let last = build!(self.b, ISub(size, 1));
        match mode {
            AddressMode::Repeat => self.modulo(index, size),
            AddressMode::MirroredRepeat => {
                let period = build!(self.b, IMul(size, 2));
                let centred = build!(self.b, ISub({ self.modulo(index, period) }, size));
                build!(self.b, ISub(last, Xor(centred, SShr(centred, 31))))
            }
            AddressMode::ClampToEdge => build!(self.b, SMin(SMax(index, 0), last)),
            AddressMode::ClampToBorder => index,
            AddressMode::MirrorClampToEdge => {
                build!(self.b, SMin(Xor(index, SShr(index, 31)), last))
            }
        }
    }

    fn modulo(&mut self, index: Value, period: Value) -> Value {
        let quotient = build!(self.b, FDiv(SToF32(index), SToF32(period)));
        let whole = self.floor(quotient);
        build!(self.b, ISub(index, IMul({ self.round(whole) }, period)))
    }
}
