//! The part of an image that a transfer command names. A command is refused unless all of that part
//! is there.

use std::ops::Range;

use ash::vk;
use hornito_runtime::image::{Aspect, Blocks, Format, ImageView, ViewInfo};

use crate::abi::Shared;
use crate::error::{Result, defect};
use crate::objects::image::{Image, aspects, first_aspect, range};
use crate::objects::memory::Span;

/// One aspect of one mip level of an image, from a corner on. It does not keep the image's memory
/// alive.
pub(super) struct ImagePart {
    pub image: Shared<Image>,
    aspect: Aspect,
    pub format: Format,
    level: u32,
    /// A texel; the third coordinate counts slices, which are layers or depth.
    pub corner: [u32; 3],
    /// The texels from the corner to the far end of the level.
    room: [u32; 3],
    pub layers: u32,
}

impl ImagePart {
    /// A region for each aspect of `part`.
    pub fn each(
        image: &Shared<Image>,
        part: vk::ImageSubresourceLayers,
        offset: vk::Offset3D,
    ) -> Result<Vec<Self>> {
        let info = image.layout.info();
        let level = part.mip_level;
        let [x, y, z] = coordinates(offset);
        let corner = [x, y, z.saturating_add(part.base_array_layer)];
        let layers = layers_of(image, part.base_array_layer, part.layer_count)?.len() as u32;
        let region = |aspect| {
            let extent = image
                .level(aspect, level)
                .map_err(|error| error.about(image))?
                .extent;
            let room = [0, 1, 2].map(|axis| extent[axis].saturating_sub(corner[axis]));
            let format = info.format.plane(aspect).unwrap_or(info.format);
            Ok(Self {
                image: image.clone(),
                aspect,
                format,
                level,
                corner,
                room,
                layers,
            })
        };
        aspects_of(image, part.aspect_mask)?.map(region).collect()
    }

    /// The regions of a transfer between images, as a source and a target for each aspect.
    pub fn pairs(
        [source, target]: [&Shared<Image>; 2],
        parts: [vk::ImageSubresourceLayers; 2],
        offsets: [vk::Offset3D; 2],
    ) -> Result<impl Iterator<Item = (Self, Self)>> {
        let sources = Self::each(source, parts[0], offsets[0])?;
        let targets = Self::each(target, parts[1], offsets[1])?;
        if sources.len() != targets.len() {
            return Err(defect!(
                OutOfBounds,
                "{source} and {target} are given different numbers of aspects"
            ));
        }
        Ok(sources.into_iter().zip(targets))
    }

    /// The texels that a command with `extent` covers. Either its depth or the number of layers is
    /// 1.
    pub fn extent(&self, extent: vk::Extent3D) -> [u32; 3] {
        [extent.width, extent.height, extent.depth.max(self.layers)]
    }

    /// Fails if a command covers more `blocks` than there are.
    pub fn check(&self, blocks: [u32; 3]) -> Result {
        let Self {
            image,
            level,
            corner,
            ..
        } = self;
        let room = self.format.blocks(self.room);
        if (0..3).any(|axis| blocks[axis] > room[axis]) {
            return Err(defect!(
                OutOfBounds,
                "{blocks:?} texel blocks from {corner:?} overrun the {room:?} in level {level} \
                 of {image}"
            ));
        }
        Ok(())
    }

    /// The bytes of a texel block, with all its samples.
    pub fn block_size(&self) -> u32 {
        self.format.block_bytes() * self.image.layout.info().samples
    }

    /// The memory that it lies in.
    pub fn span(&self) -> Span {
        self.image.span(self.aspect)
    }

    pub fn blocks(&self) -> Result<Blocks> {
        let blocks = self
            .image
            .resolve()?
            .blocks(self.aspect, self.level, self.corner);
        Ok(blocks.expect("a region is made only of a level that its image has"))
    }

    /// A view of the whole level.
    pub fn view(&self) -> Result<ImageView> {
        own_view(&self.image, self.aspect, range(self.level, 1), 0..u32::MAX)
    }
}

/// A view in the image's own format.
pub(super) fn own_view(
    image: &Image,
    aspect: Aspect,
    levels: Range<u32>,
    slices: Range<u32>,
) -> Result<ImageView> {
    let info = ViewInfo {
        aspect,
        levels,
        slices,
        ..ViewInfo::whole(image.layout.info())
    };
    Ok(ImageView::new(&image.resolve()?, &info)?)
}

/// The aspects that a command names. Fails if there are none, or the image has no memory for them.
pub(super) fn aspects_of(
    image: &Shared<Image>,
    mask: vk::ImageAspectFlags,
) -> Result<impl Iterator<Item = Aspect>> {
    if !image.is_bound() {
        return Err(defect!(OutOfBounds, "{image} is not bound to memory"));
    }
    first_aspect(mask).map(|_| aspects(mask))
}

pub(super) fn layers_of(image: &Shared<Image>, first: u32, count: u32) -> Result<Range<u32>> {
    within(image, "layers", first, count, image.layout.info().layers)
}

pub(super) fn levels_of(image: &Shared<Image>, first: u32, count: u32) -> Result<Range<u32>> {
    within(image, "levels", first, count, image.layout.info().levels)
}

/// `count` of an image's `total` levels or layers, from `first` on. Both kinds have one value for
/// all that remain.
fn within(
    image: &Shared<Image>,
    things: &str,
    first: u32,
    count: u32,
    total: u32,
) -> Result<Range<u32>> {
    let named = if count == vk::REMAINING_ARRAY_LAYERS {
        first..total
    } else {
        range(first, count)
    };
    if named.is_empty() || named.end > total {
        return Err(defect!(
            OutOfBounds,
            "{things} {named:?} are not among the {total} of {image}"
        ));
    }
    Ok(named)
}

/// Negative coordinates become large ones, which lie outside every image.
pub(super) fn coordinates(offset: vk::Offset3D) -> [u32; 3] {
    [offset.x, offset.y, offset.z].map(i32::cast_unsigned)
}
