//! Making views of images and of buffers.

use std::ops::Range;

use hornito_base::{Result, unsupported};
use hornito_simd::Isa;
use hornito_simd::lanes::FLOAT_ONE;

use super::blocks::Blocks;
use super::format::{Aspect, Field, Format};
use super::inline::Facts;
use super::view::{ImageView, Level};
use super::ycbcr::{Conversion, Converter};
use super::{Image, ImageInfo};
use crate::allocation::MemoryRange;

/// Where a view takes a component from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Swizzle {
    /// The image's R component.
    R,
    /// The image's G component.
    G,
    /// The image's B component.
    B,
    /// The image's A component.
    A,
    /// The constant 0.
    Zero,
    /// The constant 1.
    One,
}

impl Swizzle {
    /// Leaves every component in its place.
    pub const IDENTITY: [Self; 4] = [Self::R, Self::G, Self::B, Self::A];
}

/// The part of an image that a view shows, and how. Ranges are cut to what the image has.
#[derive(Clone, Debug, PartialEq)]
pub struct ViewInfo {
    /// The image's format, or another with blocks of the same size.
    pub format: Format,
    /// The aspect.
    pub aspect: Aspect,
    /// The mip levels.
    pub levels: Range<u32>,
    /// The array layers, or the depth slices of a 3D image.
    pub slices: Range<u32>,
    /// The sources of R, G, B and A when the view is read.
    pub swizzle: [Swizzle; 4],
    /// The least of the image's levels that is used, which may lie between two.
    pub min_lod: f32,
    /// What sampling does after the swizzle.
    pub conversion: Conversion,
}

impl ViewInfo {
    /// All of the first aspect of an image, as it is stored. A multi-planar image shows its colour.
    pub fn whole(image: &ImageInfo) -> Self {
        let format = image.format;
        let first = format.aspects().next().filter(|_| !format.is_planar());
        Self {
            format,
            aspect: first.unwrap_or(Aspect::Color),
            levels: 0..image.levels,
            slices: 0..u32::MAX,
            swizzle: Swizzle::IDENTITY,
            min_lod: 0.0,
            conversion: Conversion::default(),
        }
    }
}

/// The levels of `image` that `info` names, with texels of `format`.
fn levels(image: &Image, info: &ViewInfo, format: Format) -> Result<Vec<Level>> {
    let level = |level| {
        let slices = [u32::MAX, u32::MAX, info.slices.len() as u32];
        let blocks = image
            .blocks(info.aspect, level, [0; 3])?
            .part([0, 0, info.slices.start], slices);
        let [width, height, _] = image.layout.level(info.aspect, level)?.extent;
        let extent = if format.block_extent() == [1, 1] {
            blocks.count
        } else {
            [width, height, blocks.count[2]]
        };
        (extent[2] > 0).then_some(Level { blocks, extent })
    };
    let levels: Vec<_> = info.levels.clone().map_while(level).collect();
    if levels.is_empty() {
        return Err(unsupported!(
            "a view with none of its image's levels or layers"
        ));
    }
    Ok(levels)
}

/// Whether a view of `format` can show texels that are `stored` in another.
fn can_show(format: Format, stored: Format) -> bool {
    let has_like_planes =
        !format.is_planar() && !stored.is_planar() || format.arrangement == stored.arrangement;
    has_like_planes
        && format.block_bytes() == stored.block_bytes()
        && [[1, 1], stored.block_extent()].contains(&format.block_extent())
}

impl ImageView {
    /// A view of `image`. If only the image's blocks hold several texels, the view has a texel for
    /// each block.
    pub fn new(image: &Image, info: &ViewInfo) -> Result<Self> {
        let lacks_aspect = || {
            unsupported!(
                "a view of an aspect that the format lacks ({:?})",
                info.aspect
            )
        };
        let stored = image.info().format.plane(info.aspect);
        let stored = stored.ok_or_else(lacks_aspect)?;
        if let Aspect::Plane(number) = info.aspect {
            let of_plane = ViewInfo {
                format: info.format.plane(info.aspect).unwrap_or(info.format),
                aspect: Aspect::Color,
                ..info.clone()
            };
            return Ok(Self {
                origin: Some(Box::new((image.clone(), info.clone()))),
                ..Self::new(&image.planes()[usize::from(number)], &of_plane)?
            });
        }
        let format = info.format.plane(info.aspect).ok_or_else(lacks_aspect)?;
        if !can_show(format, stored) {
            return Err(unsupported!(
                "a view whose format has other texel blocks than its image's"
            ));
        }
        let plain = Self::plain(format, levels(&image.planes()[0], info, format)?);
        let last = (plain.level_count() - 1) as f32;
        let view = Self {
            swizzle: info.swizzle,
            samples: image.info().samples,
            // Unlike `clamp`, these turn NaN into a bound.
            min_lod: (info.min_lod - info.levels.start as f32).max(0.0).min(last),
            residency: image.residency().cloned(),
            parts: Self::parts_of(image, info, format)?,
            converter: Converter::new(info, format).map(Box::new),
            ..plain
        };
        Ok(Self {
            origin: Some(Box::new((image.clone(), info.clone()))),
            ..view.with_high_words()
        })
    }

    /// Views of the luma and of the chroma, if `format` stores those apart.
    fn parts_of(image: &Image, info: &ViewInfo, format: Format) -> Result<Vec<Self>> {
        let part = |(number, part): (usize, Format)| {
            // The one plane of pairs holds both.
            let plane = image.planes().get(number).unwrap_or(image);
            let mut levels = levels(plane, info, part)?;
            if format.has_pairs() && number == 0 {
                levels[0].blocks = levels[0].blocks.halves();
                levels[0].extent[0] = image.info().extent[0];
            }
            Ok(Self {
                residency: plane.residency().cloned(),
                ..Self::plain(part, levels)
            })
        };
        format.parts().enumerate().map(part).collect()
    }

    /// A texel buffer over the whole texels in `memory`.
    pub fn of_buffer(memory: MemoryRange, format: Format) -> Result<Self> {
        if format.is_compressed() || format.is_ycbcr() || format.plane(Aspect::Color).is_none() {
            return Err(unsupported!(
                "a texel buffer with a compressed, Y'CbCr, depth or stencil format"
            ));
        }
        let extent = [
            (memory.size() / u64::from(format.block_bytes())) as u32,
            1,
            1,
        ];
        let level = Level {
            blocks: Blocks::in_buffer(memory, format, extent),
            extent,
        };
        Ok(Self::plain(format, vec![level]).with_high_words())
    }

    /// A view that shows texels as they are.
    fn plain(format: Format, levels: Vec<Level>) -> Self {
        Self {
            format,
            facts: Facts::new(format, &levels),
            levels,
            swizzle: Swizzle::IDENTITY,
            one: if format.is_integer() { 1 } else { FLOAT_ONE },
            isa: Isa::best(),
            samples: 1,
            min_lod: 0.0,
            residency: None,
            parts: Vec::new(),
            converter: None,
            high_words: None,
            origin: None,
        }
    }

    /// Adds [`Self::high_words`], if the components have 64 bits.
    fn with_high_words(mut self) -> Self {
        if self.format.component_bits().all(|bits| bits == 64) {
            let mut high = Self {
                one: 0,
                ..self.clone()
            };
            for field in high.format.fields.iter_mut().flatten() {
                *field = Field {
                    offset: field.offset + 32,
                    width: 32,
                };
            }
            self.high_words = Some(Box::new(high));
        }
        self
    }
}
