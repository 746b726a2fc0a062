//! Recording copies, blits, resolves and clears of images. The older commands are written through
//! their `2` regions.

use ash::vk;
use hornito_runtime::image::{Aspect, Format};

use super::region::{ImagePart, aspects_of, coordinates, layers_of, levels_of, own_view};
use super::region_copy::{Direction, RegionCopy};
use super::{CommandBuffer, Transfer};
use crate::abi::{Count, Shared, Unused, Valid};
use crate::error::{Result, defect, refusal};
use crate::objects::buffer::{Buffer, bytes_of};
use crate::objects::image::{Image, sampler};

type Layout = Unused<vk::ImageLayout>;

/// Copies the fields of an older command's region into its `2` form.
macro_rules! upgrade {
    ($region:ident as $newer:ident { $($field:ident)* }) => {
        &vk::$newer { $($field: $region.$field,)* ..Default::default() }
    };
}

/// Records a copy or a resolve, for each aspect of each region. Their regions, old and new, have
/// the same fields.
macro_rules! each_pair {
    ($record:ident, $commands:ident, $source:expr, $target:expr, $regions:expr) => {{
        let images = [$source, $target];
        $regions.iter().try_for_each(|region| {
            let parts = [region.src_subresource, region.dst_subresource];
            for (source, target) in
                ImagePart::pairs(images, parts, [region.src_offset, region.dst_offset])?
            {
                $record($commands, source, target, region.extent)?;
            }
            Ok(())
        })
    }};
    ($record:ident, $commands:ident, $info:ident) => {{
        let source = $info.src_image().get()?;
        let target = $info.dst_image().get()?;
        each_pair!($record, $commands, source, target, $info.p_regions()?)
    }};
}

/// The blocks along each axis that a copy of `extent` moves. Fails unless all of it can be done.
pub(super) fn check_copy(
    source: &ImagePart,
    target: &ImagePart,
    extent: vk::Extent3D,
) -> Result<[u32; 3]> {
    let count = source.format.blocks(source.extent(extent));
    source.check(count)?;
    target.check(count)?;
    check_block_sizes(source.block_size(), target.block_size())?;
    Ok(count)
}

fn copy_pair(
    commands: &CommandBuffer,
    source: ImagePart,
    target: ImagePart,
    extent: vk::Extent3D,
) -> Result {
    let count = check_copy(&source, &target, extent)?;
    commands.name_ends(Some(&source.span()), &target.span())?;
    commands.record_transfer(&Transfer::COPY_IMAGE, move |_| {
        target.blocks()?.copy_from(&source.blocks()?, count);
        Ok(())
    })
}

pub(super) fn check_block_sizes(one: u32, other: u32) -> Result {
    if one != other {
        return Err(defect!(
            OutOfBounds,
            "one side of the copy has texel blocks of {one} bytes, the other of {other}"
        ));
    }
    Ok(())
}

/// Fails if texels cannot be converted to `format`, as those of a blit, a resolve or a clear are.
fn check_writable(format: Format) -> Result {
    if format.is_compressed() {
        Err(refusal!("only a copy can write to a compressed image"))
    } else if format.is_ycbcr() {
        Err(refusal!("only a copy can write to a Y'CbCr image"))
    } else {
        Ok(())
    }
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
        let (direction, transfer) = if self.to_image {
            (Direction::ToImage, &Transfer::COPY_TO_IMAGE)
        } else {
            (Direction::FromImage, &Transfer::COPY_TO_BUFFER)
        };
        let bytes = |size| bytes_of(self.buffer, region.buffer_offset, size);
        let mut copies = RegionCopy::each(self.image, region, direction, bytes)?.into_iter();
        copies.try_for_each(|copy| copy.record(commands, transfer))
    }

    fn record_older(
        &self,
        commands: &CommandBuffer,
        regions: &[Valid<vk::BufferImageCopy>],
    ) -> Result {
        regions.iter().try_for_each(|region| {
            let region = upgrade!(region as BufferImageCopy2 {
                buffer_offset buffer_row_length buffer_image_height
                image_subresource image_offset image_extent
            });
            self.record(commands, region)
        })
    }
}

pub(crate) fn copy_from_buffer2(
    commands: &CommandBuffer,
    info: &Valid<vk::CopyBufferToImageInfo2>,
) -> Result {
    let buffer = info.src_buffer().get()?;
    let image = info.dst_image().get()?;
    let copy = BufferCopy {
        buffer,
        image,
        to_image: true,
    };
    info.p_regions()?
        .iter()
        .try_for_each(|region| copy.record(commands, region))
}

pub(crate) fn copy_to_buffer2(
    commands: &CommandBuffer,
    info: &Valid<vk::CopyImageToBufferInfo2>,
) -> Result {
    let buffer = info.dst_buffer().get()?;
    let image = info.src_image().get()?;
    let copy = BufferCopy {
        buffer,
        image,
        to_image: false,
    };
    info.p_regions()?
        .iter()
        .try_for_each(|region| copy.record(commands, region))
}

pub(crate) fn copy_from_buffer(
    commands: &CommandBuffer,
    buffer: &Shared<Buffer>,
    image: &Shared<Image>,
    _: Layout,
    _: Count,
    regions: &[Valid<vk::BufferImageCopy>],
) -> Result {
    BufferCopy {
        buffer,
        image,
        to_image: true,
    }
    .record_older(commands, regions)
}

pub(crate) fn copy_to_buffer(
    commands: &CommandBuffer,
    image: &Shared<Image>,
    _: Layout,
    buffer: &Shared<Buffer>,
    _: Count,
    regions: &[Valid<vk::BufferImageCopy>],
) -> Result {
    BufferCopy {
        buffer,
        image,
        to_image: false,
    }
    .record_older(commands, regions)
}

fn blit_region(
    commands: &CommandBuffer,
    images: [&Shared<Image>; 2],
    region: &vk::ImageBlit2,
    filter: vk::Filter,
) -> Result {
    if let Some(audit) = commands.audit() {
        audit.blit(images[0], images[1], filter);
    }
    let parts = [region.src_subresource, region.dst_subresource];
    let filter = sampler::filter(filter)?;
    // Array layers have a depth of 1, so their box runs from the first layer to past the last.
    let corners = |side: &ImagePart, offsets: [vk::Offset3D; 2]| {
        offsets.map(coordinates).map(|[x, y, z]| {
            [
                x,
                y,
                z.saturating_mul(side.layers).saturating_add(side.corner[2]),
            ]
        })
    };
    for (source, target) in ImagePart::pairs(images, parts, Default::default())? {
        let from = corners(&source, region.src_offsets);
        let to = corners(&target, region.dst_offsets);
        for (side, [one, other]) in [(&source, from), (&target, to)] {
            let extent = [0, 1, 2].map(|axis| one[axis].max(other[axis]) - side.corner[axis]);
            side.check(side.format.blocks(extent))?;
        }
        check_writable(target.format)?;
        commands.name_ends(Some(&source.span()), &target.span())?;
        commands.record_transfer(&Transfer::BLIT, move |_| {
            target.view()?.blit(to, &source.view()?, from, filter);
            Ok(())
        })?;
    }
    Ok(())
}

pub(crate) fn blit2(commands: &CommandBuffer, info: &Valid<vk::BlitImageInfo2>) -> Result {
    let images = [info.src_image().get()?, info.dst_image().get()?];
    info.p_regions()?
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
    filter: vk::Filter,
) -> Result {
    regions.iter().try_for_each(|region| {
        let region = upgrade!(region as ImageBlit2 {
            src_subresource src_offsets dst_subresource dst_offsets
        });
        blit_region(commands, [source, target], region, filter)
    })
}

fn resolve_pair(
    commands: &CommandBuffer,
    source: ImagePart,
    target: ImagePart,
    extent: vk::Extent3D,
) -> Result {
    let extent = source.extent(extent);
    source.check(extent)?;
    target.check(extent)?;
    check_writable(target.format)?;
    commands.name_ends(Some(&source.span()), &target.span())?;
    commands.record_transfer(&Transfer::RESOLVE, move |_| {
        target
            .view()?
            .resolve(target.corner, &source.view()?, source.corner, extent);
        Ok(())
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
    let info = image.layout.info();
    check_writable(info.format)?;
    for part in parts {
        let levels = levels_of(image, part.base_mip_level, part.level_count)?;
        let layers = layers_of(image, part.base_array_layer, part.layer_count)?;
        let slices = if info.extent[2] > 1 {
            0..u32::MAX
        } else {
            layers
        };
        for aspect in aspects_of(image, part.aspect_mask)? {
            image
                .level(aspect, levels.start)
                .map_err(|error| error.about(image))?;
            let image = image.clone();
            let levels = levels.clone();
            let slices = slices.clone();
            let value = value(aspect);
            let transfer = if aspect == Aspect::Color {
                &Transfer::CLEAR_COLOR
            } else {
                &Transfer::CLEAR_DEPTH
            };
            commands.name_ends(None, &image.span(aspect))?;
            commands.record_transfer(transfer, move |_| {
                own_view(&image, aspect, levels.clone(), slices.clone())
                    .map(|view| view.clear(value))
            })?;
        }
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
    clear(commands, image, parts, |aspect| {
        let is_depth = aspect == Aspect::Depth;
        let word = if is_depth {
            value.depth.to_bits()
        } else {
            stencil
        };
        [word; 4]
    })
}
