//! Copies of images that the host does at once, with no command buffer. They name their texels as
//! recorded copies do.
//!
//! An image's texels lie in memory with no gaps, as a copy packs them. So the flag `MEMCPY` changes
//! nothing.

use std::ptr::NonNull;
use std::sync::Arc;

use ash::vk;
use hornito_runtime::Memory;
use hornito_runtime::check::{HostAction, Kind, ShadowedRange};
use hornito_runtime::image::Blocks;
use hornito_tools::policy;

use super::image_transfer::check_copy;
use super::region::ImagePart;
use super::region_copy::LinearLayout;
use crate::abi::{Count, Shared, Valid};
use crate::error::{Result, refusal};
use crate::objects::device::Device;
use crate::objects::image::Image;
use crate::objects::memory::Span;

/// Tells the host's side of memory that a copy has done `action` to `part` of `image`.
fn note_access(
    device: &Device,
    image: &Image,
    part: vk::ImageSubresourceLayers,
    action: HostAction,
) {
    if let Some(side) = &device.context.host_side {
        let spans = image.spans(&vk::ImageSubresourceRange {
            aspect_mask: part.aspect_mask,
            base_mip_level: part.mip_level,
            level_count: 1,
            base_array_layer: part.base_array_layer,
            layer_count: part.layer_count,
        });
        for bytes in spans.iter().filter_map(Span::resolve) {
            side.note_copy(bytes.addresses(), action);
        }
    }
}

/// One region of a copy between an image and the host's memory.
struct MemoryCopy<'a> {
    image: &'a Shared<Image>,
    /// Its offset is not used.
    region: vk::BufferImageCopy2<'static>,
    pointer: *mut u8,
    to_image: bool,
}

/// Makes a [`MemoryCopy`] from either kind of region. Their fields have the same names.
macro_rules! memory_copy {
    ($image:expr, $region:ident, $to_image:expr) => {
        MemoryCopy {
            image: $image,
            region: vk::BufferImageCopy2 {
                buffer_row_length: $region.memory_row_length,
                buffer_image_height: $region.memory_image_height,
                image_subresource: $region.image_subresource,
                image_offset: $region.image_offset,
                image_extent: $region.image_extent,
                ..Default::default()
            },
            pointer: $region.p_host_pointer as *mut u8,
            to_image: $to_image,
        }
    };
}

impl MemoryCopy<'_> {
    /// Each aspect that is copied, with the layout of its texels in the host's memory. Fails unless
    /// all of the copy can be done.
    fn parts(&self) -> Result<Vec<(ImagePart, LinearLayout)>> {
        if self.pointer.is_null() {
            return Err(refusal!("pHostPointer is null"));
        }
        let region = &self.region;
        let parts = ImagePart::each(self.image, region.image_subresource, region.image_offset)?;
        let lay_out = |part| LinearLayout::new(&part, region).map(|layout| (part, layout));
        parts.into_iter().map(lay_out).collect()
    }

    /// # Safety
    /// The pointer leads to all the bytes that the region describes.
    unsafe fn run(&self, device: &Device) -> Result {
        for (part, layout) in self.parts()? {
            let start = NonNull::new(self.pointer).expect("`parts` refuses a null pointer");
            // SAFETY: the app's memory holds the region until the command returns, and is
            // written only by a copy to it.
            let memory = unsafe { Memory::borrowed(&Arc::default(), start, layout.size()) }?;
            let host = Blocks::in_buffer(memory.range(0, u64::MAX), part.format, layout.shape);
            if self.to_image {
                part.blocks()?.copy_from(&host, layout.count);
            } else {
                host.copy_from(&part.blocks()?, layout.count);
            }
        }
        let action = if self.to_image {
            HostAction::Changed
        } else {
            HostAction::Touched
        };
        note_access(device, self.image, self.region.image_subresource, action);
        Ok(())
    }
}

/// Does all the `copies`, or none if one of them is refused.
///
/// # Safety
/// As for [`MemoryCopy::run`], for each copy.
unsafe fn run_all<'a>(
    device: &Device,
    mut copies: impl Iterator<Item = MemoryCopy<'a>> + Clone,
) -> Result {
    copies.clone().try_for_each(|copy| copy.parts().map(drop))?;
    // SAFETY: the duties are the same.
    copies.try_for_each(|copy| unsafe { copy.run(device) })
}

pub(crate) fn copy_from_memory(
    device: &Device,
    info: &Valid<vk::CopyMemoryToImageInfoEXT>,
) -> Result {
    let image = info.dst_image().get()?;
    let regions = info.p_regions()?.iter();
    // SAFETY: a valid region points to the bytes that it describes.
    unsafe { run_all(device, regions.map(|it| memory_copy!(image, it, true))) }
}

pub(crate) fn copy_to_memory(
    device: &Device,
    info: &Valid<vk::CopyImageToMemoryInfoEXT>,
) -> Result {
    let image = info.src_image().get()?;
    let regions = info.p_regions()?.iter();
    // SAFETY: a valid region points to the bytes that it describes.
    unsafe { run_all(device, regions.map(|it| memory_copy!(image, it, false))) }
}

pub(crate) fn copy(device: &Device, info: &Valid<vk::CopyImageToImageInfoEXT>) -> Result {
    let images = [info.src_image().get()?, info.dst_image().get()?];
    let pairs = |region: &vk::ImageCopy2| {
        let parts = [region.src_subresource, region.dst_subresource];
        ImagePart::pairs(images, parts, [region.src_offset, region.dst_offset])
    };
    let regions = info.p_regions()?;
    for region in regions {
        for (source, target) in pairs(region)? {
            check_copy(&source, &target, region.extent)?;
        }
    }
    for region in regions {
        for (source, target) in pairs(region)? {
            let count = check_copy(&source, &target, region.extent)?;
            target.blocks()?.copy_from(&source.blocks()?, count);
        }
        let [source, target] = images;
        note_access(device, source, region.src_subresource, HostAction::Touched);
        note_access(device, target, region.dst_subresource, HostAction::Changed);
    }
    Ok(())
}

/// Only the checker has a use for a transition: one from the undefined layout discards contents.
pub(crate) fn transition(
    _: &Device,
    _: Count,
    transitions: &[Valid<vk::HostImageLayoutTransitionInfoEXT>],
) -> Result {
    for transition in transitions {
        let image = transition.image().get()?;
        if transition.old_layout == vk::ImageLayout::UNDEFINED && policy::is_on(Kind::Uninitialized)
        {
            let spans = image.spans(&transition.subresource_range);
            let discarded = spans.iter().filter_map(Span::resolve);
            discarded.for_each(|bytes| bytes.note_discarded());
        }
    }
    Ok(())
}
