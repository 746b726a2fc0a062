//! Clears, blits and resolves: the transfers that convert texels. Plain copies are
//! [`Blocks::copy_from`].
//!
//! [`Blocks::copy_from`]: super::Blocks::copy_from

use hornito_ir::Dimension;
use hornito_simd::lanes::{Lanes, Texels, WIDTH, ZERO, each};

use super::blocks::Blocks;
use super::codec;
use super::format::Aspect;
use super::sample::{Lod, Lookup};
use super::sampler::{Filter, Reduction, Sampler};
use super::view::{ImageView, Position};

/// A box of texels in the first level of a view.
#[derive(Clone, Copy)]
struct TexelBox {
    first: [u32; 3],
    extent: [u32; 3],
}

impl TexelBox {
    fn between([one, other]: [[u32; 3]; 2]) -> Self {
        let first = [0, 1, 2].map(|axis| one[axis].min(other[axis]));
        let extent = [0, 1, 2].map(|axis| one[axis].abs_diff(other[axis]));
        Self { first, extent }
    }

    /// The first texel of each of its rows, within a level of the size `limit`.
    fn rows(self, limit: [u32; 3]) -> impl Iterator<Item = [u32; 3]> {
        let along = move |axis: usize| {
            self.first[axis]
                ..self.first[axis]
                    .saturating_add(self.extent[axis])
                    .min(limit[axis])
        };
        along(2).flat_map(move |slice| along(1).map(move |row| [self.first[0], row, slice]))
    }
}

impl ImageView {
    /// Sets every texel of the view to `color`, whose components are integers or the bits of
    /// floats, as the format's are. A 64-bit component is the first two.
    pub fn clear(&self, color: [u32; 4]) {
        if !self.format.is_compressed() {
            let mut words = [ZERO; 4];
            codec::encode(
                self.isa,
                &self.format,
                &color.map(|component| [component; WIDTH]).each_ref(),
                &mut words,
            );
            let mut texel = words.map(|word| word[0].to_le_bytes()).concat();
            texel.resize(self.format.block_bytes() as usize, 0);
            self.levels
                .iter()
                .for_each(|level| level.blocks.fill(&texel));
        }
    }

    /// Stretches the box between the corners `from` of `source` over the box between the corners
    /// `to` of this view. Along an axis where only one pair of corners descends, the texels are
    /// mirrored.
    pub fn blit(&self, to: [[u32; 3]; 2], source: &Self, from: [[u32; 3]; 2], filter: Filter) {
        let sampler = Sampler {
            mag_filter: filter,
            min_filter: filter,
            unnormalized: true,
            ..Sampler::default()
        };
        let [to_start, to_end, from_start, from_end] =
            [to[0], to[1], from[0], from[1]].map(|c| c.map(f64::from));
        let scale = [0, 1, 2]
            .map(|axis| (from_end[axis] - from_start[axis]) / (to_end[axis] - to_start[axis]));
        let TexelBox { first, extent } = TexelBox::between(to);
        self.write_box(first, extent, |target, mask, texels| {
            let [u, v, w] = [0, 1, 2].map(|axis| {
                let centre = |lane: usize| f64::from(target[axis][lane]) + 0.5 - to_start[axis];
                each(|lane| ((centre(lane) * scale[axis] + from_start[axis]) as f32).to_bits())
            });
            // Slices that are not stretched are hit at their centres, so they need no filter
            // between them.
            let (dimension, layer) = if scale[2].abs() == 1.0 {
                (
                    Dimension::Two,
                    Some(w.map(|w| f32::from_bits(w).floor().to_bits())),
                )
            } else {
                (Dimension::Three, None)
            };
            let coordinates = [&u, &v, &w];
            let lookup = Lookup {
                dimension,
                coordinates,
                layer: layer.as_ref(),
                offset: None,
                reference: None,
            };
            source.sample(&sampler, &lookup, Lod::Explicit(&ZERO), mask, texels);
        });
        let nearest = |target: [u32; 3]| {
            [0, 1, 2].map(|axis| {
                ((f64::from(target[axis]) + 0.5 - to_start[axis]) * scale[axis] + from_start[axis])
                    as u32
            })
        };
        self.note_conversion(
            TexelBox::between(to),
            source,
            TexelBox::between(from),
            nearest,
        );
    }

    /// Sets the `extent` texels from `to` on to the average of the samples of those of `source`
    /// from `from` on. Integers and depths take the first sample.
    pub fn resolve(&self, to: [u32; 3], source: &Self, from: [u32; 3], extent: [u32; 3]) {
        let is_color = source.format.plane(Aspect::Color).is_some();
        let samples = if source.format.is_integer() || !is_color {
            1
        } else {
            source.sample_count()
        };
        self.write_box(to, extent, |target, mask, mean| {
            let origin = [0, 1, 2].map(|axis| {
                target[axis].map(|x| x.wrapping_sub(to[axis]).wrapping_add(from[axis]))
            });
            let origin = origin.each_ref();
            let position = Position::from(&origin);
            source.read(&position, mask, mean);
            for sample in 1..samples {
                let mut texels = [ZERO; 4];
                source.read(
                    &Position {
                        sample: Some(&[sample; WIDTH]),
                        ..position
                    },
                    mask,
                    &mut texels,
                );
                for (mean, next) in mean.iter_mut().zip(&texels) {
                    Reduction::WeightedAverage.combine(
                        mean,
                        next,
                        &[1.0 / (sample + 1) as f32; WIDTH],
                    );
                }
            }
        });
        let origin = |target: [u32; 3]| {
            [0, 1, 2].map(|axis| (target[axis] - to[axis]).saturating_add(from[axis]))
        };
        self.note_conversion(
            TexelBox { first: to, extent },
            source,
            TexelBox {
                first: from,
                extent,
            },
            origin,
        );
    }

    /// Tells the trackers that the box `to` was made from the box `from` of `source`. `origin`
    /// gives the texel that each came from.
    fn note_conversion(
        &self,
        to: TexelBox,
        source: &Self,
        from: TexelBox,
        origin: impl Fn([u32; 3]) -> [u32; 3],
    ) {
        let mut is_followed = false;
        for start in from.rows(source.extent(0)) {
            for piece in source.row(start, from.extent[0]).pieces() {
                piece.note_transfer(0, piece.size() as usize, false);
                is_followed |= piece
                    .tracker()
                    .is_some_and(|tracker| tracker.follows(&piece));
            }
        }
        for [first, y, z] in to.rows(self.extent(0)) {
            let row = self.row([first, y, z], to.extent[0]);
            for piece in row.clone().pieces() {
                piece.note_transfer(0, piece.size() as usize, true);
            }
            if let Some(tracker) = row.memory.tracker().filter(|_| is_followed) {
                let columns = first..first.saturating_add(to.extent[0]).min(self.extent(0)[0]);
                for x in columns {
                    let target = self.row([x, y, z], 1);
                    let source = source.row(origin([x, y, z]), 1);
                    for (target, source) in target.pieces().zip(source.pieces()) {
                        tracker.derive(&target, &source);
                    }
                }
            }
        }
    }

    /// The blocks that hold `width` texels of a row of the first level, from `start` on.
    fn row(&self, start: [u32; 3], width: u32) -> Blocks {
        let blocks = &self.levels[0].blocks;
        // `blocks` rounds up, so the block that holds a texel is the last of those that reach past
        // it.
        let first = self
            .format
            .blocks(start.map(|texel| texel.saturating_add(1)))
            .map(|count| count - 1);
        let end = self.format.blocks([start[0].saturating_add(width), 1, 1])[0];
        blocks.part(first, [end.saturating_sub(first[0]), 1, 1])
    }

    /// Writes what `fill` makes of each run of coordinates in a box of the first level.
    fn write_box(
        &self,
        first: [u32; 3],
        extent: [u32; 3],
        fill: impl Fn(&[Lanes; 3], u32, &mut Texels),
    ) {
        let mut texels = [ZERO; 4];
        let [columns, rows, slices] = [0, 1, 2].map(|axis| {
            first[axis]
                ..first[axis]
                    .saturating_add(extent[axis])
                    .min(self.extent(0)[axis])
        });
        for (slice, row) in slices.flat_map(|slice| rows.clone().map(move |row| (slice, row))) {
            for column in columns.clone().step_by(WIDTH) {
                let target = [
                    each(|lane| column + lane as u32),
                    [row; WIDTH],
                    [slice; WIDTH],
                ];
                let mask = u32::MAX >> u32::BITS.saturating_sub(columns.end - column);
                fill(&target, mask, &mut texels);
                self.write(&(&target.each_ref()).into(), &texels.each_ref(), mask);
            }
        }
    }
}
