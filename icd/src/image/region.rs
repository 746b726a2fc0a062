//! The part of an image that a transfer command names.

use std::ops::Range;

use ash::vk;
use hornito_runtime::image::{Aspect, Blocks, Format, ImageView, Swizzle, ViewInfo};

use super::{Image, aspects, range};
use crate::abi::{Parent, Shared};
use crate::command::CommandBuffer;
use crate::error::Result;

/// One aspect of one mip level of an image, from a corner on. It does not keep the image's memory alive.
pub(super) struct Region {
    image: Shared<Image>,
    aspect: Aspect,
    pub format: Format,
    level: u32,
    /// A texel; the third coordinate counts slices, which are layers or depth.
    pub corner: [u32; 3],
    /// The texels from the corner to the far end of the level.
    room: [u32; 3],
    pub layers: u32,
}

impl Region {
    /// A region for each aspect of `part`.
    pub fn each(image: &Shared<Image>, part: vk::ImageSubresourceLayers, offset: vk::Offset3D) -> Result<Vec<Self>> {
        let (info, level) = (image.layout.info(), part.mip_level);
        let [x, y, z] = coordinates(offset);
        let corner = [x, y, z.saturating_add(part.base_array_layer)];
        let layers = part.layer_count.min(info.layers.saturating_sub(part.base_array_layer));
        let region = |aspect| {
            let extent = image.level(aspect, level)?.extent;
            let room = [0, 1, 2].map(|axis| extent[axis].saturating_sub(corner[axis]));
            let format = info.format.plane(aspect).unwrap_or(info.format);
            Ok(Self { image: image.clone(), aspect, format, level, corner, room, layers })
        };
        aspects(part.aspect_mask).map(region).collect::<Result<_>>().map_err(|error| error.about(image))
    }

    /// The regions of a transfer between images, as a source and a target for each aspect.
    pub fn pairs(
        [source, target]: [&Shared<Image>; 2],
        parts: [vk::ImageSubresourceLayers; 2],
        offsets: [vk::Offset3D; 2],
    ) -> Result<impl Iterator<Item = (Self, Self)>> {
        Ok(Self::each(source, parts[0], offsets[0])?.into_iter().zip(Self::each(target, parts[1], offsets[1])?))
    }

    /// The texels that a command with `extent` covers. Either its depth or the number of layers is 1.
    pub fn extent(&self, extent: vk::Extent3D) -> [u32; 3] {
        [extent.width, extent.height, extent.depth.max(self.layers)]
    }

    /// Warns if a command covers more `blocks` than there are. It will leave them out.
    pub fn check(&self, commands: &CommandBuffer, blocks: [u32; 3]) {
        let Self { image, level, corner, .. } = self;
        let room = self.format.blocks(self.room);
        if (0..3).any(|axis| blocks[axis] > room[axis]) {
            commands.messengers().warn(&format!(
                "{image}: a command names {blocks:?} texel blocks from {corner:?} in level {level}, but only {room:?} \
                 are there; it is cut short"
            ));
        }
    }

    pub fn blocks(&self) -> Option<Blocks> {
        self.image.resolve()?.blocks(self.aspect, self.level, self.corner)
    }

    /// A view of the whole level.
    pub fn view(&self) -> Option<ImageView> {
        self.image.view(self.aspect, range(self.level, 1), 0..u32::MAX)
    }
}

impl Image {
    /// A view in the image's own format, unless it would be empty or the memory is gone.
    pub(super) fn view(&self, aspect: Aspect, levels: Range<u32>, slices: Range<u32>) -> Option<ImageView> {
        let info = ViewInfo { format: self.layout.info().format, aspect, levels, slices, swizzle: Swizzle::IDENTITY };
        ImageView::new(&self.resolve()?, &info).ok()
    }
}

/// Negative coordinates become large ones, which lie outside every image.
pub(super) fn coordinates(offset: vk::Offset3D) -> [u32; 3] {
    [offset.x, offset.y, offset.z].map(i32::cast_unsigned)
}
