//! The driver drops no work: a command that does not fit is refused, and the checker reports it.
//!
//! Each row is given an `excess`. With 0 its command just fits and must be accepted. With 1 it is
//! one element too long.

// The rows of the tables share the safety argument of the whole folder.
#![allow(clippy::undocumented_unsafe_blocks)]

use ash::vk::{self, Format};
use ash::{Device, khr};

use super::objects::{errors_during, query_pool};
use super::{COMPUTE, Log, REFUSED, STORAGE};
use crate::cases::image::objects::{Image, LAYOUT, Shape};
use crate::harness::{
    Buffer, Case, Gpu, Outcome, Stop, binding, compile, ensure, ensure_eq, ensure_same,
};

const INLINE: vk::DescriptorType = vk::DescriptorType::INLINE_UNIFORM_BLOCK;

/// What the commands work on.
struct Things<'a> {
    gpu: &'a Gpu,
    log: Log,
    /// 64 bytes, and 256.
    small: Buffer,
    large: Buffer,
    /// 4 by 4 texels of 4 bytes, with 2 layers and 2 levels.
    image: Image<'a>,
    /// 8 by 8 texels, without and with several samples.
    wide: Image<'a>,
    multisampled: Image<'a>,
    /// Two timestamps.
    queries: vk::QueryPool,
    /// Its set 0 takes one pushed buffer.
    push_layout: vk::PipelineLayout,
    /// It has one dynamic buffer.
    dynamic_set: vk::DescriptorSet,
}

impl<'a> Things<'a> {
    unsafe fn new(gpu: &'a Gpu) -> Outcome<Self> {
        let image = |shape| Image::new(gpu, shape, vk::ImageUsageFlags::SAMPLED);
        let layered = Shape::new(
            Format::R8G8B8A8_UNORM,
            vk::ImageViewType::TYPE_2D_ARRAY,
            [4, 4, 2],
        );
        let wide = Shape::flat(Format::R8G8B8A8_UNORM, 8, 8);
        let pushed = [binding(0, STORAGE, 1)];
        let push_flag = vk::DescriptorSetLayoutCreateFlags::PUSH_DESCRIPTOR_KHR;
        let pushed = vk::DescriptorSetLayoutCreateInfo::default()
            .flags(push_flag)
            .bindings(&pushed);
        let timestamps = vk::QueryPoolCreateInfo::default()
            .query_type(vk::QueryType::TIMESTAMP)
            .query_count(2);
        Ok(Self {
            gpu,
            log: Log::new(gpu)?,
            small: gpu.buffer(&[0u8; 64])?,
            large: gpu.buffer(&[0u8; 256])?,
            image: image(Shape {
                levels: 2,
                ..layered
            })?,
            wide: image(wide)?,
            multisampled: image(Shape {
                samples: vk::SampleCountFlags::TYPE_4,
                ..wide
            })?,
            queries: query_pool(gpu, timestamps)?,
            push_layout: gpu.pipeline_layout(&[gpu.set_layout_from(&pushed)?])?,
            dynamic_set: gpu.set(gpu.set_layout(&[binding(
                0,
                vk::DescriptorType::STORAGE_BUFFER_DYNAMIC,
                1,
            )])?)?,
        })
    }

    fn first_layer(&self) -> vk::ImageSubresourceLayers {
        self.wide.shape.layers(0)
    }

    fn texels(&self, width: u32) -> vk::BufferImageCopy {
        vk::BufferImageCopy::default()
            .image_subresource(self.first_layer())
            .image_extent(extent(width))
    }

    unsafe fn blit(&self, commands: vk::CommandBuffer, source_width: u32, target_width: u32) {
        let corners = |width: u32| {
            [
                vk::Offset3D::default(),
                vk::Offset3D {
                    x: width as i32,
                    y: 4,
                    z: 1,
                },
            ]
        };
        let blit = vk::ImageBlit::default()
            .src_subresource(self.first_layer())
            .dst_subresource(self.first_layer());
        let regions = [blit
            .src_offsets(corners(source_width))
            .dst_offsets(corners(target_width))];
        let [source, target] = [self.wide.handle, self.image.handle];
        self.gpu.device.cmd_blit_image(
            commands,
            source,
            LAYOUT,
            target,
            LAYOUT,
            &regions,
            vk::Filter::NEAREST,
        );
    }
}

fn extent(width: u32) -> vk::Extent3D {
    vk::Extent3D {
        width,
        height: 4,
        depth: 1,
    }
}

fn words(count: u32) -> u64 {
    4 * u64::from(count)
}

type Command = unsafe fn(&Device, vk::CommandBuffer, &Things<'_>, u32);

/// Each with its kind of finding.
const COMMANDS: &[(&str, &str, Command)] = &[
    (
        "copy_source",
        "out-of-bounds",
        |device, it, things, excess| unsafe {
            let region = vk::BufferCopy::default().src_offset(words(excess)).size(64);
            device.cmd_copy_buffer(it, things.small.handle, things.large.handle, &[region]);
        },
    ),
    (
        "copy_target",
        "out-of-bounds",
        |device, it, things, excess| unsafe {
            let region = vk::BufferCopy::default().size(64 + u64::from(excess));
            device.cmd_copy_buffer(it, things.large.handle, things.small.handle, &[region]);
        },
    ),
    (
        "fill",
        "out-of-bounds",
        |device, it, things, excess| unsafe {
            device.cmd_fill_buffer(it, things.small.handle, 0, words(16 + excess), 1);
        },
    ),
    (
        "fill_to_the_end",
        "out-of-bounds",
        |device, it, things, excess| unsafe {
            device.cmd_fill_buffer(
                it,
                things.small.handle,
                words(15 + excess),
                vk::WHOLE_SIZE,
                1,
            );
        },
    ),
    (
        "update",
        "out-of-bounds",
        |device, it, things, excess| unsafe {
            device.cmd_update_buffer(it, things.small.handle, words(excess), &[1; 64]);
        },
    ),
    (
        "buffer_without_memory",
        "out-of-bounds",
        |device, it, things, excess| unsafe {
            let buffer = if excess == 0 {
                things.small.handle
            } else {
                things.gpu.unbound_buffer(64).unwrap()
            };
            device.cmd_fill_buffer(it, buffer, 0, vk::WHOLE_SIZE, 1);
        },
    ),
    (
        "indirect_counts",
        "out-of-bounds",
        |device, it, things, excess| unsafe {
            things.log.bind(things.gpu, it, 1);
            device.cmd_dispatch_indirect(it, things.small.handle, words(13 + excess));
        },
    ),
    (
        "query_results",
        "out-of-bounds",
        |device, it, things, excess| unsafe {
            let flags = vk::QueryResultFlags::WITH_AVAILABILITY;
            device.cmd_copy_query_pool_results(
                it,
                things.queries,
                0,
                2,
                things.small.handle,
                words(12 + excess),
                8,
                flags,
            );
        },
    ),
    (
        "push_constants",
        "out-of-bounds",
        |device, it, things, excess| unsafe {
            things
                .log
                .pipeline
                .push(device, it, 252 + 4 * excess, &[0u32]);
        },
    ),
    (
        "upload_past_the_edge",
        "out-of-bounds",
        |device, it, things, excess| unsafe {
            device.cmd_copy_buffer_to_image(
                it,
                things.large.handle,
                things.image.handle,
                LAYOUT,
                &[things.texels(4 + excess)],
            );
        },
    ),
    (
        "upload_of_short_rows",
        "out-of-bounds",
        |device, it, things, excess| unsafe {
            let region = things.texels(4).buffer_row_length(4 - excess);
            device.cmd_copy_buffer_to_image(
                it,
                things.large.handle,
                things.image.handle,
                LAYOUT,
                &[region],
            );
        },
    ),
    (
        "upload_of_layers",
        "out-of-bounds",
        |device, it, things, excess| unsafe {
            let region = things
                .texels(4)
                .image_subresource(things.first_layer().layer_count(2 + excess));
            device.cmd_copy_buffer_to_image(
                it,
                things.large.handle,
                things.image.handle,
                LAYOUT,
                &[region],
            );
        },
    ),
    (
        "download",
        "out-of-bounds",
        |device, it, things, excess| unsafe {
            let region = things.texels(4).buffer_offset(words(excess));
            device.cmd_copy_image_to_buffer(
                it,
                things.image.handle,
                LAYOUT,
                things.small.handle,
                &[region],
            );
        },
    ),
    (
        "image_copy",
        "out-of-bounds",
        |device, it, things, excess| unsafe {
            let region = vk::ImageCopy::default()
                .src_subresource(things.first_layer())
                .dst_subresource(things.first_layer());
            let region = region.extent(extent(4 + excess));
            device.cmd_copy_image(
                it,
                things.wide.handle,
                LAYOUT,
                things.image.handle,
                LAYOUT,
                &[region],
            );
        },
    ),
    (
        "blit_source",
        "out-of-bounds",
        |_, it, things, excess| unsafe { things.blit(it, 8 + excess, 4) },
    ),
    (
        "blit_target",
        "out-of-bounds",
        |_, it, things, excess| unsafe { things.blit(it, 8, 4 + excess) },
    ),
    (
        "resolve",
        "out-of-bounds",
        |device, it, things, excess| unsafe {
            let layer = things.first_layer();
            let region = vk::ImageResolve::default()
                .src_subresource(layer)
                .dst_subresource(layer)
                .extent(extent(4 + excess));
            device.cmd_resolve_image(
                it,
                things.multisampled.handle,
                LAYOUT,
                things.image.handle,
                LAYOUT,
                &[region],
            );
        },
    ),
    (
        "clear_of_levels",
        "out-of-bounds",
        |device, it, things, excess| unsafe {
            let range = things.image.shape.whole().level_count(2 + excess);
            device.cmd_clear_color_image(
                it,
                things.image.handle,
                LAYOUT,
                &Default::default(),
                &[range],
            );
        },
    ),
    (
        "clear_of_layers",
        "out-of-bounds",
        |device, it, things, excess| unsafe {
            let range = things.image.shape.whole().base_array_layer(1 + excess);
            device.cmd_clear_color_image(
                it,
                things.image.handle,
                LAYOUT,
                &Default::default(),
                &[range],
            );
        },
    ),
    (
        "pushed_descriptors",
        "descriptor",
        |device, it, things, excess| unsafe {
            let infos = vec![things.small.whole(); 1 + excess as usize];
            let write = vk::WriteDescriptorSet::default()
                .descriptor_type(STORAGE)
                .buffer_info(&infos);
            let push = khr::push_descriptor::Device::new(&things.gpu.instance, device);
            push.cmd_push_descriptor_set(it, COMPUTE, things.push_layout, 0, &[write]);
        },
    ),
    (
        "dynamic_offsets",
        "descriptor",
        |device, it, things, excess| unsafe {
            let offsets = &[0][excess as usize..];
            device.cmd_bind_descriptor_sets(
                it,
                COMPUTE,
                things.log.pipeline.layout,
                0,
                &[things.dynamic_set],
                offsets,
            );
        },
    ),
];

/// Updates a set with two buffers at binding 0, a uniform buffer at 1, an inline block of 8 bytes
/// at 2, and a buffer at 3.
type Update = unsafe fn(
    &Gpu,
    vk::DescriptorSetLayout,
    vk::DescriptorSet,
    &[vk::DescriptorBufferInfo; 3],
    u32,
);

const UPDATES: &[(&str, Update)] = &[
    ("write_past_the_set", |gpu, _, set, infos, excess| {
        gpu.write_set(set, 3, STORAGE, &infos[..1 + excess as usize])
    }),
    ("write_into_another_type", |gpu, _, set, infos, excess| {
        gpu.write_set(set, 0, STORAGE, &infos[..2 + excess as usize])
    }),
    (
        "write_to_a_missing_binding",
        |gpu, _, set, infos, excess| gpu.write_set(set, 3 + excess, STORAGE, &infos[..1]),
    ),
    ("inline_block", |gpu, _, set, _, excess| unsafe {
        let mut block = vk::WriteDescriptorSetInlineUniformBlock::default().data(&[0; 8]);
        let write = vk::WriteDescriptorSet::default()
            .dst_set(set)
            .dst_binding(2)
            .dst_array_element(4 * excess);
        gpu.device.update_descriptor_sets(
            &[write
                .descriptor_type(INLINE)
                .descriptor_count(8)
                .push_next(&mut block)],
            &[],
        );
    }),
    ("copy", |gpu, _, set, _, excess| unsafe {
        let copy = vk::CopyDescriptorSet::default()
            .src_set(set)
            .dst_set(set)
            .dst_binding(3);
        gpu.device
            .update_descriptor_sets(&[], &[copy.descriptor_count(1 + excess)]);
    }),
    ("template", |gpu, layout, set, infos, excess| unsafe {
        let entry = vk::DescriptorUpdateTemplateEntry::default()
            .dst_binding(3)
            .descriptor_type(STORAGE);
        let entries = [entry
            .descriptor_count(1 + excess)
            .stride(size_of_val(&infos[0]))];
        let info =
            vk::DescriptorUpdateTemplateCreateInfo::default().descriptor_update_entries(&entries);
        let template = gpu
            .device
            .create_descriptor_update_template(&info.descriptor_set_layout(layout), None)
            .unwrap();
        gpu.device
            .update_descriptor_set_with_template(set, template, infos.as_ptr().cast());
        gpu.device
            .destroy_descriptor_update_template(template, None);
    }),
];

/// Fails unless there is one message, which is a finding of the `kind` if one is given, and else a
/// plain error.
fn ensure_one(messages: &[String], kind: Option<&str>) -> Outcome {
    let start = kind.map_or("Hornito: vk".into(), |kind| format!("Hornito: {kind}: "));
    ensure!(
        messages.len() == 1 && messages[0].starts_with(&start),
        "the messages are {messages:?}"
    );
    Ok(())
}

fn ensure_lost(outcome: Outcome) -> Outcome {
    ensure!(
        matches!(&outcome, Err(Stop::Failed(why)) if why.contains("DEVICE_LOST")),
        "the wait gave {outcome:?}"
    );
    Ok(())
}

unsafe fn command_is_refused(gpu: &Gpu, command: Command, kind: Option<&str>) -> Outcome {
    let things = Things::new(gpu)?;
    gpu.execute(|commands| command(&gpu.device, commands, &things, 0))?;
    let (_, commands) = gpu.command_buffer(0, Default::default())?;
    gpu.device
        .begin_command_buffer(commands, &Default::default())?;
    ensure_one(
        &errors_during(gpu, |_| command(&gpu.device, commands, &things, 1))?,
        kind,
    )?;
    ensure_eq!(gpu.device.end_command_buffer(commands), Err(REFUSED));
    things.log.check_runs(gpu)
}

/// The set may still be bound beside a pipeline that does not use it.
unsafe fn update_fails_the_dispatch(gpu: &Gpu, update: Update, kind: Option<&str>) -> Outcome {
    let uniform = vk::DescriptorType::UNIFORM_BUFFER;
    let bindings = [
        binding(0, STORAGE, 2),
        binding(1, uniform, 1),
        binding(2, INLINE, 8),
        binding(3, STORAGE, 1),
    ];
    let layout = gpu.set_layout(&bindings)?;
    let set = gpu.set(layout)?;
    let buffer = gpu.buffer(&[0u32])?;
    let infos = [buffer.whole(); 3];
    gpu.write_set(set, 0, STORAGE, &infos[..2]);
    let pipeline = |source| gpu.pipeline(&compile::glsl(source)?, &[layout], &Default::default());
    let user =
        pipeline("layout(binding = 0) buffer Count { uint count; }; void main() { count++; }")?;
    update(gpu, layout, set, &infos, 0);
    gpu.dispatch(user, &[set], &[], [1; 3])?;

    ensure_one(
        &errors_during(gpu, |_| update(gpu, layout, set, &infos, 1))?,
        kind,
    )?;
    gpu.dispatch(pipeline("void main() {}")?, &[set], &[], [1; 3])?;
    ensure_lost(gpu.dispatch(user, &[set], &[], [1; 3]))?;
    ensure_same(&buffer.read(), &[1u32])
}

unsafe fn results_that_do_not_fit_are_refused(gpu: &Gpu) -> Outcome {
    let queries = Things::new(gpu)?.queries;
    let get = |flags| {
        gpu.device
            .get_query_pool_results(queries, 0, &mut [0u32; 2], flags)
    };
    ensure_eq!(
        get(vk::QueryResultFlags::empty()),
        Err(vk::Result::NOT_READY)
    );
    ensure_eq!(get(vk::QueryResultFlags::TYPE_64), Err(REFUSED));
    Ok(())
}

unsafe fn copy_from_freed_memory_loses_the_device(gpu: &Gpu) -> Outcome {
    let device = &gpu.device;
    let source = gpu.unbound_buffer(16)?;
    let target = gpu.buffer(&[0u32; 4])?;
    let memory =
        device.allocate_memory(&vk::MemoryAllocateInfo::default().allocation_size(64), None)?;
    device.bind_buffer_memory(source, memory, 0)?;
    let region = vk::BufferCopy::default().size(16);
    let commands =
        gpu.record(|commands| device.cmd_copy_buffer(commands, source, target.handle, &[region]))?;
    device.free_memory(memory, None);
    ensure_lost(gpu.wait(gpu.submit(&[commands])?))
}

unsafe fn fill_of_part_of_a_word_is_made_and_reported(gpu: &Gpu) -> Outcome {
    let buffer = gpu.buffer(&[0u8; 8])?;
    let mut outcome = Ok(());
    let fill = |commands| {
        gpu.device
            .cmd_fill_buffer(commands, buffer.handle, 0, 6, 0x0403_0201)
    };
    ensure_one(
        &errors_during(gpu, |_| outcome = gpu.execute(fill))?,
        Some("misaligned"),
    )?;
    outcome.and_then(|()| ensure_same(&buffer.read(), &[1u8, 2, 3, 4, 1, 2, 0, 0]))
}

/// A plain case and a checked one. `body` is told whether checks are on.
fn both_ways(
    name: &str,
    body: impl Fn(&Gpu, bool) -> Outcome + Copy + Send + 'static,
) -> [Case; 2] {
    [
        Case::new(format!("bad_input.overrun.{name}"), move |gpu| {
            body(gpu, false)
        }),
        Case::new(format!("check.overrun.{name}"), move |gpu| body(gpu, true))
            .with_setting("HORNITO_CHECK", "all"),
    ]
}

pub fn cases() -> Vec<Case> {
    let mut cases = super::named!("bad_input.overrun":
        results_that_do_not_fit_are_refused, copy_from_freed_memory_loses_the_device);
    let partial_fill = Case::raw(
        "check.overrun.fill_of_part_of_a_word",
        fill_of_part_of_a_word_is_made_and_reported,
    );
    cases.push(partial_fill.with_setting("HORNITO_CHECK", "all"));
    for &(name, kind, command) in COMMANDS {
        cases.extend(both_ways(name, move |gpu, is_checked| unsafe {
            command_is_refused(gpu, command, is_checked.then_some(kind))
        }));
    }
    for &(name, update) in UPDATES {
        cases.extend(both_ways(
            &format!("descriptor_{name}"),
            move |gpu, is_checked| unsafe {
                update_fails_the_dispatch(gpu, update, is_checked.then_some("descriptor"))
            },
        ));
    }
    cases
        .into_iter()
        .map(|case| case.invalid_usage().isolated())
        .collect()
}
