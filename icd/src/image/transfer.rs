//! Recording copies, blits, resolves and clears of images. The older commands are written through their `2` regions.

use ash::vk;
use hornito_runtime::image::{Aspect, Blocks};

use super::region::{Region, coordinates};
use super::{Image, aspects, range, sampler};
use crate::abi::{Count, Shared, Unused, Valid, field};
use crate::buffer::Buffer;
use crate::command::CommandBuffer;
use crate::error::Result;

type Layout = Unused<vk::ImageLayout>;

/// Copies the fields of an older command's region into its `2` form.
macro_rules! upgrade {
    ($region:ident as $newer:ident { $($field:ident)* }) => {
        &vk::$newer { $($field: $region.$field,)* ..Default::default() }
    };
}

/// Records a copy or a resolve, for each aspect of each region. Their regions, old and new, have the same fields.
macro_rules! each_pair {
    ($record:ident, $commands:ident, $source:expr, $target:expr, $regions:expr) => {{
        let images = [$source, $target];
        $regions.iter().try_for_each(|region| {
            let parts = [region.src_subresource, region.dst_subresource];
            for (source, target) in Region::pairs(images, parts, [region.src_offset, region.dst_offset])? {
                $record($commands, source, target, region.extent)?;
            }
            Ok(())
        })
    }};
    ($record:ident, $commands:ident, $info:ident) => {{
        let (source, target) = (field!($info.src_image).get()?, field!($info.dst_image).get()?);
        each_pair!($record, $commands, source, target, field!($info.p_regions[region_count])?)
    }};
}

fn copy_pair(commands: &CommandBuffer, source: Region, target: Region, extent: vk::Extent3D) -> Result {
    let count = source.format.blocks(source.extent(extent));
    source.check(commands, count);
    target.check(commands, count);
    commands.record(move |_| {
        if let Some((source, target)) = source.blocks().zip(target.blocks()) {
            target.copy_from(&source, count);
        }
    })
}

pub(crate) fn copy2(commands: &CommandBuffer, info: &Valid<vk::CopyImageInfo2>) -> Result {
    each_pair!(copy_pair, commands, info)
}

pub(crate) fn copy(
    commands: &CommandBuffer,
    source: &Shared<Image>,
    _: Layout,
    target: &Shared<Image>,
    _: Layout,
    _: Count,
    regions: &[Valid<vk::ImageCopy>],
) -> Result {
    each_pair!(copy_pair, commands, source, target, regions)
}

/// A copy between a buffer and an image.
struct BufferCopy<'a> {
    buffer: &'a Shared<Buffer>,
    image: &'a Shared<Image>,
    to_image: bool,
}

impl BufferCopy<'_> {
    fn record(&self, commands: &CommandBuffer, region: &vk::BufferImageCopy2) -> Result {
        for texels in Region::each(self.image, region.image_subresource, region.image_offset)? {
            let [width, height, slices] = texels.extent(region.image_extent);
            let shape = [region.buffer_row_length.max(width), region.buffer_image_height.max(height), slices];
            let (format, to_image) = (texels.format, self.to_image);
            let count = format.blocks([width, height, slices]);
            texels.check(commands, count);
            let bytes = commands.span(self.buffer, region.buffer_offset, Blocks::reach(format, shape, count));
            commands.record(move |_| {
                if let Some((bytes, image)) = bytes.resolve().zip(texels.blocks()) {
                    let buffer = Blocks::in_buffer(bytes, format, shape);
                    if to_image { image.copy_from(&buffer, count) } else { buffer.copy_from(&image, count) }
                }
            })?;
        }
        Ok(())
    }

    fn record_older(&self, commands: &CommandBuffer, regions: &[Valid<vk::BufferImageCopy>]) -> Result {
        regions.iter().try_for_each(|region| {
            let region = upgrade!(region as BufferImageCopy2 {
                buffer_offset buffer_row_length buffer_image_height image_subresource image_offset image_extent
            });
            self.record(commands, region)
        })
    }
}

pub(crate) fn copy_from_buffer2(commands: &CommandBuffer, info: &Valid<vk::CopyBufferToImageInfo2>) -> Result {
    let (buffer, image) = (field!(info.src_buffer).get()?, field!(info.dst_image).get()?);
    let copy = BufferCopy { buffer, image, to_image: true };
    field!(info.p_regions[region_count])?.iter().try_for_each(|region| copy.record(commands, region))
}

pub(crate) fn copy_to_buffer2(commands: &CommandBuffer, info: &Valid<vk::CopyImageToBufferInfo2>) -> Result {
    let (buffer, image) = (field!(info.dst_buffer).get()?, field!(info.src_image).get()?);
    let copy = BufferCopy { buffer, image, to_image: false };
    field!(info.p_regions[region_count])?.iter().try_for_each(|region| copy.record(commands, region))
}

pub(crate) fn copy_from_buffer(
    commands: &CommandBuffer,
    buffer: &Shared<Buffer>,
    image: &Shared<Image>,
    _: Layout,
    _: Count,
    regions: &[Valid<vk::BufferImageCopy>],
) -> Result {
    BufferCopy { buffer, image, to_image: true }.record_older(commands, regions)
}

pub(crate) fn copy_to_buffer(
    commands: &CommandBuffer,
    image: &Shared<Image>,
    _: Layout,
    buffer: &Shared<Buffer>,
    _: Count,
    regions: &[Valid<vk::BufferImageCopy>],
) -> Result {
    BufferCopy { buffer, image, to_image: false }.record_older(commands, regions)
}

fn blit_region(
    commands: &CommandBuffer,
    images: [&Shared<Image>; 2],
    region: &vk::ImageBlit2,
    filter: vk::Filter,
) -> Result {
    let (parts, filter) = ([region.src_subresource, region.dst_subresource], sampler::filter(filter)?);
    // Array layers have a depth of 1, so their box runs from the first layer to past the last.
    let corners = |side: &Region, offsets: [vk::Offset3D; 2]| {
        offsets.map(coordinates).map(|[x, y, z]| [x, y, z.saturating_mul(side.layers).saturating_add(side.corner[2])])
    };
    for (source, target) in Region::pairs(images, parts, Default::default())? {
        let (from, to) = (corners(&source, region.src_offsets), corners(&target, region.dst_offsets));
        commands.record(move |_| {
            if let Some((source, target)) = source.view().zip(target.view()) {
                target.blit(to, &source, from, filter);
            }
        })?;
    }
    Ok(())
}

pub(crate) fn blit2(commands: &CommandBuffer, info: &Valid<vk::BlitImageInfo2>) -> Result {
    let images = [field!(info.src_image).get()?, field!(info.dst_image).get()?];
    field!(info.p_regions[region_count])?
        .iter()
        .try_for_each(|region| blit_region(commands, images, region, info.filter))
}

pub(crate) fn blit(
    commands: &CommandBuffer,
    source: &Shared<Image>,
    _: Layout,
    target: &Shared<Image>,
    _: Layout,
    _: Count,
    regions: &[Valid<vk::ImageBlit>],
    filter: Valid<vk::Filter>,
) -> Result {
    regions.iter().try_for_each(|region| {
        let region = upgrade!(region as ImageBlit2 { src_subresource src_offsets dst_subresource dst_offsets });
        blit_region(commands, [source, target], region, *filter)
    })
}

fn resolve_pair(commands: &CommandBuffer, source: Region, target: Region, extent: vk::Extent3D) -> Result {
    let extent = source.extent(extent);
    commands.record(move |_| {
        if let Some((samples, means)) = source.view().zip(target.view()) {
            means.resolve(target.corner, &samples, source.corner, extent);
        }
    })
}

pub(crate) fn resolve2(commands: &CommandBuffer, info: &Valid<vk::ResolveImageInfo2>) -> Result {
    each_pair!(resolve_pair, commands, info)
}

pub(crate) fn resolve(
    commands: &CommandBuffer,
    source: &Shared<Image>,
    _: Layout,
    target: &Shared<Image>,
    _: Layout,
    _: Count,
    regions: &[Valid<vk::ImageResolve>],
) -> Result {
    each_pair!(resolve_pair, commands, source, target, regions)
}

fn clear(
    commands: &CommandBuffer,
    image: &Shared<Image>,
    parts: &[Valid<vk::ImageSubresourceRange>],
    value: impl Fn(Aspect) -> [u32; 4],
) -> Result {
    for (part, aspect) in parts.iter().flat_map(|part| aspects(part.aspect_mask).map(|aspect| (**part, aspect))) {
        image.level(aspect, part.base_mip_level).map_err(|error| error.about(image))?;
        let (image, value, is_volume) = (image.clone(), value(aspect), image.layout.info().extent[2] > 1);
        commands.record(move |_| {
            let slices = if is_volume { 0..u32::MAX } else { range(part.base_array_layer, part.layer_count) };
            if let Some(view) = image.view(aspect, range(part.base_mip_level, part.level_count), slices) {
                view.clear(value);
            }
        })?;
    }
    Ok(())
}

pub(crate) fn clear_color(
    commands: &CommandBuffer,
    image: &Shared<Image>,
    _: Layout,
    color: &Valid<vk::ClearColorValue>,
    _: Count,
    parts: &[Valid<vk::ImageSubresourceRange>],
) -> Result {
    // SAFETY: every member of the union is four 32-bit values.
    clear(commands, image, parts, |_| unsafe { color.uint32 })
}

pub(crate) fn clear_depth_stencil(
    commands: &CommandBuffer,
    image: &Shared<Image>,
    _: Layout,
    value: &Valid<vk::ClearDepthStencilValue>,
    _: Count,
    parts: &[Valid<vk::ImageSubresourceRange>],
) -> Result {
    let stencil = value.stencil & u32::from(u8::MAX);
    clear(commands, image, parts, |aspect| [if aspect == Aspect::Depth { value.depth.to_bits() } else { stencil }; 4])
}
