//! Copies, clears, blits and resolves.

use ash::vk::{self, Format, ImageViewType as Kind};

use super::objects::{Image, LAYOUT, Shape};
use crate::harness::{Case, Gpu, Outcome, Stop, ensure_same, noise};

const TRANSFER: vk::ImageUsageFlags = vk::ImageUsageFlags::empty();

pub fn cases() -> Vec<Case> {
    vec![
        Case::raw("image.transfer.buffer_pitches", buffer_pitches),
        Case::raw("image.transfer.layers_to_depth", layers_to_depth),
        Case::raw("image.transfer.compressed_to_plain", compressed_to_plain),
        Case::raw("image.transfer.clear", clear),
        Case::raw("image.transfer.blit", blit),
        Case::raw("image.transfer.resolve", resolve),
    ]
}

fn offset([x, y, z]: [i32; 3]) -> vk::Offset3D {
    vk::Offset3D { x, y, z }
}

fn extent([width, height, depth]: [u32; 3]) -> vk::Extent3D {
    vk::Extent3D {
        width,
        height,
        depth,
    }
}

/// Blits and resolves need a queue that claims graphics.
unsafe fn require_graphics(gpu: &Gpu) -> Outcome {
    // SAFETY: the physical device is live.
    let family = unsafe {
        gpu.instance
            .get_physical_device_queue_family_properties(gpu.physical)
    }[0];
    if family.queue_flags.contains(vk::QueueFlags::GRAPHICS) {
        Ok(())
    } else {
        Err(Stop::Lacks("graphics".into()))
    }
}

/// Copies the bytes 1, 2 and so on into a zeroed image of 3 by 2 by 2, and returns its texels.
unsafe fn copy_bytes(gpu: &Gpu, region: vk::BufferImageCopy) -> Outcome<Vec<u8>> {
    let image = Image::holding(
        gpu,
        Shape::new(Format::R8_UINT, Kind::TYPE_3D, [3, 2, 2]),
        TRANSFER,
        &[0u8; 12],
    )?;
    let buffer = gpu.buffer(&Vec::from_iter(1..=64u8))?;
    let region = region.image_subresource(image.shape.layers(0));
    // SAFETY: the buffer and the image last until the case ends.
    gpu.execute(|commands| unsafe {
        gpu.device.cmd_copy_buffer_to_image(
            commands,
            buffer.handle,
            image.handle,
            LAYOUT,
            &[region],
        )
    })?;
    image.download(0)
}

unsafe fn buffer_pitches(gpu: &Gpu) -> Outcome {
    let region = vk::BufferImageCopy::default()
        .buffer_offset(4)
        .buffer_row_length(5)
        .buffer_image_height(3);
    // SAFETY: the region lies inside both.
    let texels = unsafe {
        copy_bytes(
            gpu,
            region
                .image_offset(offset([1, 0, 0]))
                .image_extent(extent([2; 3])),
        )
    }?;
    ensure_same(&texels, &[0, 5, 6, 0, 10, 11, 0, 20, 21, 0, 25, 26])
}

unsafe fn copy(
    gpu: &Gpu,
    source: &Image<'_>,
    target: &Image<'_>,
    region: vk::ImageCopy,
) -> Outcome {
    let region = region.dst_subresource(target.shape.layers(0));
    // SAFETY: the region lies inside both images, whose texel blocks have one size.
    gpu.execute(|commands| unsafe {
        gpu.device.cmd_copy_image(
            commands,
            source.handle,
            LAYOUT,
            target.handle,
            LAYOUT,
            &[region],
        )
    })
}

unsafe fn layers_to_depth(gpu: &Gpu) -> Outcome {
    let texels = noise(24);
    let source = Image::holding(
        gpu,
        Shape::new(Format::R32_UINT, Kind::TYPE_2D_ARRAY, [3, 2, 4]),
        TRANSFER,
        &texels,
    )?;
    let target = Image::holding(
        gpu,
        Shape::new(Format::R8G8B8A8_UNORM, Kind::TYPE_3D, [3, 2, 3]),
        TRANSFER,
        &[0u32; 18],
    )?;
    let region = vk::ImageCopy::default()
        .src_subresource(source.shape.layers(0).base_array_layer(2).layer_count(2));
    // SAFETY: two layers go to the last two slices.
    unsafe {
        copy(
            gpu,
            &source,
            &target,
            region
                .dst_offset(offset([0, 0, 1]))
                .extent(extent([3, 2, 2])),
        )
    }?;
    ensure_same(&target.download(0)?, &[&[0; 6], &texels[12..]].concat())
}

unsafe fn compressed_to_plain(gpu: &Gpu) -> Outcome {
    let blocks = Vec::from_iter(1..=6u64);
    let source = Image::holding(
        gpu,
        Shape::flat(Format::BC1_RGB_UNORM_BLOCK, 10, 7),
        TRANSFER,
        &blocks,
    )?;
    let target = Image::new(gpu, Shape::flat(Format::R32G32_UINT, 2, 2), TRANSFER)?;
    let region = vk::ImageCopy::default()
        .src_subresource(source.shape.layers(0))
        .src_offset(offset([4, 0, 0]));
    // SAFETY: the region ends at the source's edge, within its last blocks.
    unsafe { copy(gpu, &source, &target, region.extent(extent([6, 7, 1]))) }?;
    ensure_same(&target.download(0)?, &[2u64, 3, 5, 6])
}

unsafe fn clear_to(gpu: &Gpu, image: &Image<'_>, part: vk::ImageSubresourceRange) -> Outcome {
    let color = vk::ClearColorValue {
        float32: [1.0, 0.2, -1.0, 0.4],
    };
    // SAFETY: the case names part of the image.
    gpu.execute(|commands| unsafe {
        gpu.device
            .cmd_clear_color_image(commands, image.handle, LAYOUT, &color, &[part])
    })
}

/// What `clear_to` makes of a `B8G8R8A8_UNORM` texel.
const CLEARED: u32 = 0x66ff_3300;

unsafe fn clear(gpu: &Gpu) -> Outcome {
    let shape = Shape {
        levels: 2,
        ..Shape::new(Format::B8G8R8A8_UNORM, Kind::TYPE_2D_ARRAY, [5, 2, 3])
    };
    let image = Image::holding(gpu, shape, TRANSFER, &[7u32; 30])?;
    image.upload(1, &[7u32; 6])?;
    // SAFETY: the image has these.
    unsafe {
        clear_to(
            gpu,
            &image,
            shape.whole().base_mip_level(1).base_array_layer(1),
        )
    }?;
    ensure_same(&image.download(0)?, &[7u32; 30])?;
    ensure_same(
        &image.download(1)?,
        &[7, 7, CLEARED, CLEARED, CLEARED, CLEARED],
    )
}

unsafe fn blit(gpu: &Gpu) -> Outcome {
    let source = Image::holding(
        gpu,
        Shape::flat(Format::R8_UNORM, 2, 1),
        TRANSFER,
        &[0u8, 255],
    )?;
    let target = Image::new(gpu, Shape::flat(Format::R32_SFLOAT, 4, 1), TRANSFER)?;
    let region = [vk::ImageBlit {
        src_subresource: source.shape.layers(0),
        src_offsets: [[0; 3], [2, 1, 1]].map(offset),
        dst_subresource: target.shape.layers(0),
        dst_offsets: [[4, 0, 0], [0, 1, 1]].map(offset),
    }];
    // SAFETY: the boxes are the whole images.
    unsafe {
        require_graphics(gpu)?;
        let source = source.handle;
        let target = target.handle;
        gpu.execute(|commands| {
            gpu.device.cmd_blit_image(
                commands,
                source,
                LAYOUT,
                target,
                LAYOUT,
                &region,
                vk::Filter::LINEAR,
            )
        })?;
    }
    super::ensure_close(&target.download(0)?, &[1.0, 0.75, 0.25, 0.0], 0.01)
}

unsafe fn resolve(gpu: &Gpu) -> Outcome {
    let shape = Shape::flat(Format::B8G8R8A8_UNORM, 3, 1);
    let source = Image::new(
        gpu,
        Shape {
            samples: vk::SampleCountFlags::TYPE_4,
            ..shape
        },
        vk::ImageUsageFlags::SAMPLED,
    )?;
    let target = Image::holding(gpu, shape, TRANSFER, &[7u32; 3])?;
    let region = vk::ImageResolve::default()
        .src_subresource(shape.layers(0))
        .dst_subresource(shape.layers(0));
    let region = [region
        .dst_offset(offset([1, 0, 0]))
        .extent(extent([2, 1, 1]))];
    // SAFETY: the region lies inside both images.
    unsafe {
        require_graphics(gpu)?;
        clear_to(gpu, &source, shape.whole())?;
        gpu.execute(|commands| {
            gpu.device.cmd_resolve_image(
                commands,
                source.handle,
                LAYOUT,
                target.handle,
                LAYOUT,
                &region,
            )
        })?;
    }
    ensure_same(&target.download(0)?, &[7, CLEARED, CLEARED])
}
