//! Copies whose regions are read from device memory when they run.

use hornito_registry::vk;

use super::addresses::{Addresses, strided_extent, unstrided};
use super::region_copy::{Direction, RegionCopy};
use super::{Command, CommandBuffer};
use crate::abi::{Shared, Valid};
use crate::error::Result;
use crate::host;
use crate::objects::image::Image;
use crate::objects::memory::Span;

/// The words of a `VkCopyMemoryIndirectCommandKHR`.
pub(crate) const MEMORY_WORDS: usize = 6;
/// The words of a `VkCopyMemoryToImageIndirectCommandKHR`.
pub(crate) const IMAGE_WORDS: usize = 14;

pub(crate) struct IndirectCopy {
    pub(crate) name: &'static str,
    /// Holds `count` regions, which lie `stride` bytes apart.
    pub(crate) regions: Span,
    pub(crate) count: u32,
    pub(crate) stride: u64,
    /// Absent if the copy is to memory.
    pub(crate) target: Option<ImageTarget>,
}

pub(crate) struct ImageTarget {
    image: Shared<Image>,
    /// One for each region. The regions repeat them.
    parts: Vec<vk::ImageSubresourceLayers>,
}

/// One region of a copy to memory.
pub(crate) struct MemoryCopy {
    pub(crate) source: Span,
    pub(crate) target: Span,
}

fn long(low: u32, high: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

impl MemoryCopy {
    pub(crate) fn new(words: [u32; MEMORY_WORDS], addresses: &mut Addresses<'_>) -> Result<Self> {
        let [source, target, size] = [0, 2, 4].map(|at| long(words[at], words[at + 1]));
        Ok(Self {
            source: addresses.span(source, size)?,
            target: addresses.span(target, size)?,
        })
    }
}

impl ImageTarget {
    /// The copies that the region with this `number` asks for.
    pub(crate) fn copies(
        &self,
        number: usize,
        words: [u32; IMAGE_WORDS],
        addresses: &mut Addresses<'_>,
    ) -> Result<Vec<RegionCopy>> {
        let [
            low,
            high,
            row_length,
            image_height,
            ..,
            x,
            y,
            z,
            width,
            height,
            depth,
        ] = words;
        let [x, y, z] = [x, y, z].map(u32::cast_signed);
        let mut region = vk::BufferImageCopy2 {
            buffer_row_length: row_length,
            buffer_image_height: image_height,
            image_subresource: self.parts[number],
            image_offset: vk::Offset3D { x, y, z },
            image_extent: vk::Extent3D {
                width,
                height,
                depth,
            },
            ..Default::default()
        };
        if self.image.layout.info().extent[2] > 1 {
            self.take_slices_from_layers(&mut region);
        }
        let bytes = |size| addresses.span(long(low, high), size);
        RegionCopy::each(&self.image, &region, Direction::ToImage, bytes)
    }

    /// This command alone names the slices of a 3D image as if they were layers.
    fn take_slices_from_layers(&self, region: &mut vk::BufferImageCopy2) {
        let part = &mut region.image_subresource;
        let first = std::mem::take(&mut part.base_array_layer);
        let count = match std::mem::replace(&mut part.layer_count, 1) {
            vk::REMAINING_ARRAY_LAYERS => {
                let depth = self.image.layout.info().extent[2].checked_shr(part.mip_level);
                depth.unwrap_or(0).max(1).saturating_sub(first)
            }
            count => count,
        };
        region.image_offset.z = region.image_offset.z.saturating_add_unsigned(first);
        region.image_extent.depth = region.image_extent.depth.max(count);
    }
}

fn record(
    commands: &CommandBuffer,
    name: &'static str,
    range: vk::StridedDeviceAddressRangeKHR,
    count: u32,
    target: Option<ImageTarget>,
) -> Result {
    let (words, feature) = match target {
        Some(_) => (IMAGE_WORDS, "indirectMemoryToImageCopy"),
        None => (MEMORY_WORDS, "indirectMemoryCopy"),
    };
    if let Some(audit) = commands.audit() {
        audit.indirect_copy(name, feature);
    }
    let size = strided_extent(count, range.stride, (words * size_of::<u32>()) as u64);
    commands.push(Command::IndirectCopy(Box::new(IndirectCopy {
        name,
        regions: commands.addresses(name).start_of(unstrided(range), size)?,
        count,
        stride: range.stride,
        target,
    })))
}

pub(crate) fn to_memory(
    commands: &CommandBuffer,
    info: &Valid<vk::CopyMemoryIndirectInfoKHR>,
) -> Result {
    let name = "vkCmdCopyMemoryIndirectKHR";
    record(
        commands,
        name,
        info.copy_address_range,
        info.copy_count,
        None,
    )
}

pub(crate) fn to_image(
    commands: &CommandBuffer,
    info: &Valid<vk::CopyMemoryToImageIndirectInfoKHR>,
) -> Result {
    let image = info.dst_image().get()?.clone();
    let parts = host::memory::collect(info.p_image_subresources()?.iter().map(|it| Ok(**it)))?;
    for aspect in image.layout.info().format.aspects() {
        commands.name_ends(None, &image.span(aspect))?;
    }
    let name = "vkCmdCopyMemoryToImageIndirectKHR";
    let target = Some(ImageTarget { image, parts });
    record(
        commands,
        name,
        info.copy_address_range,
        info.copy_count,
        target,
    )
}
