//! Live handles with arbitrary sizes, offsets, counts and enumerators. Any error will do, short of
//! an internal one.

use ash::vk;
use fastrand::Rng;

use super::objects::{errors_during, query_pool};
use super::{COMPUTE, Log, named};
use crate::cases::image::objects::{Image, LAYOUT, Shape};
use crate::harness::{Case, Gpu, Outcome, binding, ensure};

/// A number that is usually small, so that many calls get past the driver's first check.
fn number(random: &mut Rng) -> u32 {
    let edges = [
        16,
        64,
        1 << 14,
        1 << 16,
        i32::MAX as u32,
        1 << 31,
        u32::MAX - 1,
        u32::MAX,
    ];
    if random.u8(..5) == 0 {
        edges[random.usize(..edges.len())]
    } else {
        random.u32(..3)
    }
}

fn size(random: &mut Rng) -> u64 {
    let number = u64::from(number(random));
    [number, 4 * number, number << 32, !number][random.usize(..4)]
}

fn offset(random: &mut Rng) -> vk::Offset3D {
    let [x, y, z] = [(); 3].map(|()| number(random).cast_signed());
    vk::Offset3D { x, y, z }
}

fn extent(random: &mut Rng) -> vk::Extent3D {
    let [width, height, depth] = [(); 3].map(|()| number(random).max(random.u32(..2)));
    vk::Extent3D {
        width,
        height,
        depth,
    }
}

fn range(random: &mut Rng) -> vk::ImageSubresourceRange {
    let aspect_mask =
        vk::ImageAspectFlags::from_raw(if random.bool() { 7 } else { number(random) });
    let [base_mip_level, level_count, base_array_layer, layer_count] =
        [(); 4].map(|()| number(random));
    let aspect_mask = if random.bool() {
        vk::ImageAspectFlags::COLOR
    } else {
        aspect_mask
    };
    vk::ImageSubresourceRange {
        aspect_mask,
        base_mip_level,
        level_count,
        base_array_layer,
        layer_count,
    }
}

fn layers(random: &mut Rng) -> vk::ImageSubresourceLayers {
    let vk::ImageSubresourceRange {
        aspect_mask,
        base_mip_level: mip_level,
        base_array_layer,
        layer_count,
        ..
    } = range(random);
    vk::ImageSubresourceLayers {
        aspect_mask,
        mip_level,
        base_array_layer,
        layer_count,
    }
}

fn format(random: &mut Rng) -> vk::Format {
    vk::Format::from_raw(random.i32(0..190))
}

fn images(gpu: &Gpu) -> Outcome<Vec<vk::Image>> {
    use vk::{Format, ImageViewType as Kind};
    let shapes = [
        Shape {
            levels: 3,
            ..Shape::new(Format::R8G8B8A8_UNORM, Kind::TYPE_2D_ARRAY, [9, 5, 3])
        },
        Shape {
            levels: 2,
            ..Shape::new(Format::R32G32B32A32_SFLOAT, Kind::TYPE_3D, [4, 4, 4])
        },
        Shape {
            levels: 3,
            ..Shape::flat(Format::BC1_RGB_UNORM_BLOCK, 9, 9)
        },
        Shape {
            samples: vk::SampleCountFlags::TYPE_4,
            ..Shape::flat(Format::R8_UINT, 3, 3)
        },
        Shape::flat(Format::D32_SFLOAT, 4, 4),
    ];
    shapes
        .into_iter()
        .map(|shape| Ok(Image::new(gpu, shape, vk::ImageUsageFlags::SAMPLED)?.handle))
        .collect()
}

/// Runs `round` many times. The device must work afterwards.
unsafe fn survives(gpu: &Gpu, mut round: impl FnMut(&mut Rng) -> Outcome) -> Outcome {
    let mut random = Rng::with_seed(1);
    let mut outcome = Ok(());
    let messages = errors_during(gpu, |_| {
        outcome = (0..4000).try_for_each(|_| round(&mut random))
    })?;
    let internal = messages
        .iter()
        .find(|message| message.contains("internal error"));
    ensure!(internal.is_none(), "{internal:?}");
    outcome.and_then(|()| Log::new(gpu)?.check_runs(gpu))
}

unsafe fn in_commands(gpu: &Gpu) -> Outcome {
    let device = &gpu.device;
    let log = Log::new(gpu)?;
    let images = images(gpu)?;
    let buffer = gpu.buffer(&[0u32; 100])?.handle;
    let queries = query_pool(
        gpu,
        vk::QueryPoolCreateInfo::default()
            .query_type(vk::QueryType::TIMESTAMP)
            .query_count(2),
    )?;
    let (_, commands) = gpu.command_buffer(0, Default::default())?;
    survives(gpu, |random| {
        let [from, to] = [(); 2].map(|()| images[random.usize(..images.len())]);
        let src_subresource = layers(random);
        let dst_subresource = layers(random);
        let src_offset = offset(random);
        let dst_offset = offset(random);
        let extent = extent(random);
        let texels = vk::BufferImageCopy::default()
            .image_subresource(src_subresource)
            .image_offset(src_offset);
        let texels = [texels
            .image_extent(extent)
            .buffer_offset(size(random))
            .buffer_row_length(number(random))
            .buffer_image_height(number(random))];
        let recorded = gpu.record_into(commands, |commands| match random.u8(..12) {
            0 => device.cmd_copy_buffer(
                commands,
                buffer,
                buffer,
                &[vk::BufferCopy {
                    src_offset: size(random),
                    dst_offset: size(random),
                    size: size(random),
                }],
            ),
            1 => device.cmd_fill_buffer(commands, buffer, size(random), size(random), 1),
            2 => device.cmd_update_buffer(commands, buffer, size(random), &[1; 7]),
            3 => device.cmd_copy_buffer_to_image(commands, buffer, to, LAYOUT, &texels),
            4 => device.cmd_copy_image_to_buffer(commands, from, LAYOUT, buffer, &texels),
            5 => {
                let region = vk::ImageCopy {
                    src_subresource,
                    src_offset,
                    dst_subresource,
                    dst_offset,
                    extent,
                };
                device.cmd_copy_image(commands, from, LAYOUT, to, LAYOUT, &[region]);
            }
            6 => {
                let region = vk::ImageResolve {
                    src_subresource,
                    src_offset,
                    dst_subresource,
                    dst_offset,
                    extent,
                };
                device.cmd_resolve_image(commands, from, LAYOUT, to, LAYOUT, &[region]);
            }
            7 => {
                let src_offsets = [src_offset, offset(random)];
                let dst_offsets = [dst_offset, offset(random)];
                let region = vk::ImageBlit {
                    src_subresource,
                    src_offsets,
                    dst_subresource,
                    dst_offsets,
                };
                device.cmd_blit_image(
                    commands,
                    from,
                    LAYOUT,
                    to,
                    LAYOUT,
                    &[region],
                    vk::Filter::from_raw(random.i32(0..3)),
                );
            }
            8 => device.cmd_clear_color_image(
                commands,
                to,
                LAYOUT,
                &Default::default(),
                &[range(random)],
            ),
            9 => device.cmd_clear_depth_stencil_image(
                commands,
                to,
                LAYOUT,
                &Default::default(),
                &[range(random)],
            ),
            10 => {
                let flags =
                    vk::QueryResultFlags::from_raw(random.u32(..)) & !vk::QueryResultFlags::WAIT;
                device.cmd_write_timestamp(
                    commands,
                    vk::PipelineStageFlags::ALL_COMMANDS,
                    queries,
                    number(random),
                );
                device.cmd_copy_query_pool_results(
                    commands,
                    queries,
                    number(random),
                    number(random),
                    buffer,
                    size(random),
                    size(random),
                    flags,
                );
            }
            _ => {
                log.bind(gpu, commands, 1);
                device.cmd_bind_descriptor_sets(
                    commands,
                    COMPUTE,
                    log.pipeline.layout,
                    number(random),
                    &[log.set],
                    &[number(random)],
                );
                device.cmd_dispatch_base(
                    commands,
                    number(random),
                    number(random),
                    number(random),
                    2,
                    2,
                    1,
                );
            }
        });
        if recorded.is_ok() {
            gpu.wait(gpu.submit(&[commands])?)
        } else {
            Ok(())
        }
    })
}

unsafe fn in_objects(gpu: &Gpu) -> Outcome {
    let device = &gpu.device;
    let images = images(gpu)?;
    let buffer = gpu.buffer(&[0u32; 100])?;
    let pool = gpu.descriptor_pool(Default::default())?;
    let memory = gpu.memory(
        device.get_buffer_memory_requirements(buffer.handle),
        Default::default(),
    )?;
    survives(gpu, |random| {
        let image = images[random.usize(..images.len())];
        match random.u8(..6) {
            0 => {
                let info = vk::ImageCreateInfo::default()
                    .format(format(random))
                    .extent(extent(random))
                    .mip_levels(number(random).max(1));
                let info = info
                    .array_layers(number(random).max(1))
                    .samples(vk::SampleCountFlags::from_raw(number(random)));
                if let Ok(image) = device.create_image(
                    &info.image_type(vk::ImageType::from_raw(random.i32(0..4))),
                    None,
                ) {
                    let vk::ImageSubresourceLayers {
                        aspect_mask,
                        mip_level,
                        base_array_layer: array_layer,
                        ..
                    } = layers(random);
                    _ = device.get_image_subresource_layout(
                        image,
                        vk::ImageSubresource {
                            aspect_mask,
                            mip_level,
                            array_layer,
                        },
                    );
                    _ = device.bind_image_memory(image, memory, size(random));
                    device.destroy_image(image, None);
                }
            }
            1 => {
                let info = vk::ImageViewCreateInfo::default()
                    .image(image)
                    .format(format(random))
                    .subresource_range(range(random));
                let view = device.create_image_view(
                    &info.view_type(vk::ImageViewType::from_raw(random.i32(0..8))),
                    None,
                );
                device.destroy_image_view(view.unwrap_or_default(), None);
            }
            2 => {
                let info = vk::BufferViewCreateInfo::default()
                    .buffer(buffer.handle)
                    .format(format(random));
                let view =
                    device.create_buffer_view(&info.offset(size(random)).range(size(random)), None);
                device.destroy_buffer_view(view.unwrap_or_default(), None);
            }
            3 => {
                let info = vk::BufferCreateInfo::default()
                    .size(size(random))
                    .flags(vk::BufferCreateFlags::from_raw(number(random)));
                let made = device.create_buffer(&info, None).unwrap_or_default();
                _ = device.bind_buffer_memory(made, memory, size(random));
                _ = device.map_memory(memory, size(random), size(random), Default::default());
                device.destroy_buffer(made, None);
            }
            4 => {
                let info = vk::QueryPoolCreateInfo::default()
                    .query_type(vk::QueryType::from_raw(random.i32(0..4)));
                let made = device
                    .create_query_pool(&info.query_count(number(random)), None)
                    .unwrap_or_default();
                device.reset_query_pool(made, number(random), number(random));
                _ = device.get_query_pool_results(
                    made,
                    number(random),
                    &mut [0u8; 2],
                    vk::QueryResultFlags::PARTIAL,
                );
                device.destroy_query_pool(made, None);
            }
            _ => {
                let kind = |random: &mut Rng| {
                    let other = vk::DescriptorType::from_raw(random.i32(6..12));
                    if random.u8(..4) == 0 {
                        vk::DescriptorType::INLINE_UNIFORM_BLOCK
                    } else {
                        other
                    }
                };
                let bindings =
                    [(); 3].map(|()| binding(number(random), kind(random), number(random)));
                let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
                let layouts = [device
                    .create_descriptor_set_layout(&info, None)
                    .unwrap_or_default()];
                let info = vk::DescriptorSetAllocateInfo::default()
                    .descriptor_pool(pool)
                    .set_layouts(&layouts);
                let set = device
                    .allocate_descriptor_sets(&info)
                    .map_or(Default::default(), |sets| sets[0]);
                let infos = [buffer.range(size(random), size(random)); 2];
                let write = vk::WriteDescriptorSet::default()
                    .dst_set(set)
                    .dst_binding(number(random))
                    .dst_array_element(number(random));
                let copy = vk::CopyDescriptorSet::default()
                    .src_set(set)
                    .src_binding(number(random))
                    .src_array_element(number(random));
                let copy = copy
                    .dst_set(set)
                    .dst_binding(number(random))
                    .dst_array_element(number(random))
                    .descriptor_count(number(random));
                device.update_descriptor_sets(
                    &[write.descriptor_type(kind(random)).buffer_info(&infos)],
                    &[],
                );
                device.update_descriptor_sets(&[], &[copy]);
                device.reset_descriptor_pool(pool, Default::default())?;
                device.destroy_descriptor_set_layout(layouts[0], None);
            }
        }
        Ok(())
    })
}

pub fn cases() -> Vec<Case> {
    named!("bad_input.wild_numbers": in_commands, in_objects)
        .into_iter()
        .map(|case| case.invalid_usage().isolated())
        .collect()
}
