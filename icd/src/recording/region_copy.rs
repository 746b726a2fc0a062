//! A copy between linear memory and one aspect of a region of an image.

use hornito_registry::vk;
use hornito_runtime::image::{Blocks, Format};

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

/// How the texels of a copy lie in a buffer, or in the host's memory.
pub(super) struct LinearLayout {
    format: Format,
    /// The texels of a row, the rows of a slice, and the slices.
    pub shape: [u32; 3],
    /// The blocks that are copied along each axis.
    pub count: [u32; 3],
}

impl LinearLayout {
    /// Fails unless all of `region` lies within `texels`.
    pub fn new(texels: &ImagePart, region: &vk::BufferImageCopy2) -> Result<Self> {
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
        let format = texels.format;
        let count = format.blocks([width, height, slices]);
        texels.check(count)?;
        check_block_sizes(format.block_bytes(), texels.block_size())?;
        Ok(Self {
            format,
            shape: [row_length, image_height, slices],
            count,
        })
    }

    /// The bytes up to the end of the last block that is copied.
    pub fn size(&self) -> u64 {
        Blocks::reach(self.format, self.shape, self.count)
    }
}

/// Both its sides are known to have all that it names.
pub(crate) struct RegionCopy {
    texels: ImagePart,
    bytes: Span,
    layout: LinearLayout,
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
            let layout = LinearLayout::new(&texels, region)?;
            Ok(Self {
                bytes: bytes(layout.size())?,
                texels,
                layout,
                direction,
            })
        };
        let parts = ImagePart::each(image, region.image_subresource, region.image_offset)?;
        parts.into_iter().map(copy).collect()
    }

    pub(crate) fn run(&self) -> Result {
        let linear =
            Blocks::in_buffer(self.bytes.require()?, self.texels.format, self.layout.shape);
        let image = self.texels.blocks()?;
        match self.direction {
            Direction::ToImage => image.copy_from(&linear, self.layout.count),
            Direction::FromImage => linear.copy_from(&image, self.layout.count),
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
