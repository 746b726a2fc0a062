//! A copy between linear memory and one aspect of a region of an image.

use hornito_registry::vk;
use hornito_runtime::image::Blocks;

use super::image_transfer::check_block_sizes;
use super::region::ImagePart;
use super::{CommandBuffer, Transfer};
use crate::abi::Shared;
use crate::error::{Result, defect};
use crate::objects::image::Image;
use crate::objects::memory::Span;

#[derive(Clone, Copy)]
pub(super) enum Direction {
    ToImage,
    FromImage,
}

/// Both its sides are known to have all that it names.
pub(crate) struct RegionCopy {
    texels: ImagePart,
    bytes: Span,
    /// The texels along each axis that `bytes` is laid out for.
    shape: [u32; 3],
    /// The texel blocks to copy along each axis.
    count: [u32; 3],
    direction: Direction,
}

impl RegionCopy {
    /// One for each aspect of `region`. `bytes` finds the linear memory, given its size.
    pub(super) fn each(
        image: &Shared<Image>,
        region: &vk::BufferImageCopy2,
        direction: Direction,
        mut bytes: impl FnMut(u64) -> Result<Span>,
    ) -> Result<Vec<Self>> {
        let copy = |texels: ImagePart| {
            let [width, height, slices] = texels.extent(region.image_extent);
            let or_packed = |given: u32, packed: u32| if given == 0 { packed } else { given };
            let row_length = or_packed(region.buffer_row_length, width);
            let image_height = or_packed(region.buffer_image_height, height);
            if row_length < width || image_height < height {
                return Err(defect!(
                    OutOfBounds,
                    "{width} by {height} texels overrun the buffer's slices of {row_length} by \
                     {image_height}"
                ));
            }
            let shape = [row_length, image_height, slices];
            let format = texels.format;
            let count = format.blocks([width, height, slices]);
            texels.check(count)?;
            check_block_sizes(format.block_bytes(), texels.block_size())?;
            Ok(Self {
                bytes: bytes(Blocks::reach(format, shape, count))?,
                texels,
                shape,
                count,
                direction,
            })
        };
        let parts = ImagePart::each(image, region.image_subresource, region.image_offset)?;
        parts.into_iter().map(copy).collect()
    }

    pub(crate) fn run(&self) -> Result {
        let linear = Blocks::in_buffer(self.bytes.require()?, self.texels.format, self.shape);
        let image = self.texels.blocks()?;
        match self.direction {
            Direction::ToImage => image.copy_from(&linear, self.count),
            Direction::FromImage => linear.copy_from(&image, self.count),
        }
        Ok(())
    }

    pub(super) fn record(self, commands: &CommandBuffer, transfer: &'static Transfer) -> Result {
        let image = self.texels.span();
        match self.direction {
            Direction::ToImage => commands.name_ends(Some(&self.bytes), &image)?,
            Direction::FromImage => commands.name_ends(Some(&image), &self.bytes)?,
        }
        commands.record_transfer(transfer, move |_| self.run())
    }
}
