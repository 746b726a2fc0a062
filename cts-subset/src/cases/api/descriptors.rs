//! Descriptor layouts, pools and sets, and each way of writing and binding them.

use ash::vk::{self, DescriptorType};
use ash::{Device, khr};

use super::{COMPUTE, Log, STORAGE, named};
use crate::harness::{
    Buffer, Case, Gpu, GpuOptions, Outcome, Pipeline, binding, compile, ensure, ensure_eq,
    ensure_same,
};

/// A shader of four invocations that shows which descriptors it was given.
///
/// A case binds parts of `ramp` through the descriptors under test. Each invocation reads one word
/// through them and writes it to `out`, so the word tells which part was bound.
pub struct Reader {
    pub pipeline: Pipeline,
    out: Buffer,
    out_set: vk::DescriptorSet,
    /// Word `i` holds `i`.
    ramp: Buffer,
}

impl Reader {
    /// Each invocation evaluates the GLSL `value`. `out` is in set 0, and the case's `sets` follow
    /// it.
    pub fn new(
        gpu: &Gpu,
        sets: &[vk::DescriptorSetLayout],
        declarations: &str,
        value: &str,
    ) -> Outcome<Self> {
        let source = format!(
            "layout(local_size_x = 4) in; layout(binding = 0) buffer Out {{ uint dst[]; }};
            {declarations} void main() {{ dst[gid] = {value}; }}"
        );
        let out = gpu.buffer(&[99u32; 4])?;
        let (out_layout, out_set) = gpu.buffer_set(&[(STORAGE, out.whole())])?;
        let pipeline = gpu.pipeline(
            &compile::glsl(&source)?,
            &[&[out_layout], sets].concat(),
            &Default::default(),
        )?;
        Ok(Self {
            pipeline,
            out,
            out_set,
            ramp: gpu.buffer(&(0..1024u32).collect::<Vec<_>>())?,
        })
    }

    /// A range whose first word is `64 * n`.
    pub fn part(&self, n: u64) -> vk::DescriptorBufferInfo {
        self.ramp.range(256 * n, 256)
    }

    pub unsafe fn record(
        &self,
        gpu: &Gpu,
        bind: impl FnOnce(vk::CommandBuffer),
    ) -> Outcome<vk::CommandBuffer> {
        gpu.record(|commands| {
            self.pipeline.bind(&gpu.device, commands, &[self.out_set]);
            bind(commands);
            gpu.device.cmd_dispatch(commands, 1, 1, 1);
        })
    }

    /// Records a dispatch with `sets` bound from number 1, and with these dynamic offsets.
    unsafe fn binding(
        &self,
        gpu: &Gpu,
        sets: &[vk::DescriptorSet],
        offsets: &[u32],
    ) -> Outcome<vk::CommandBuffer> {
        self.record(gpu, |commands| {
            gpu.device.cmd_bind_descriptor_sets(
                commands,
                COMPUTE,
                self.pipeline.layout,
                1,
                sets,
                offsets,
            )
        })
    }

    pub fn check(&self, gpu: &Gpu, commands: vk::CommandBuffer, expected: [u32; 4]) -> Outcome {
        gpu.wait(gpu.submit(&[commands])?)?;
        ensure_same(&self.out.read(), &expected)
    }
}

pub const ARRAY: &str = "layout(set = 1, binding = 3) buffer In { uint x; } src[4];";
pub const EACH: &str = "uvec4(src[0].x, src[1].x, src[2].x, src[3].x)[gid]";

fn array_of_four(gpu: &Gpu) -> Outcome<(Reader, vk::DescriptorSetLayout)> {
    let layout = gpu.set_layout(&[binding(3, STORAGE, 4)])?;
    Ok((Reader::new(gpu, &[layout], ARRAY, EACH)?, layout))
}

unsafe fn dynamic_offsets_follow_binding_order(gpu: &Gpu) -> Outcome {
    let storage = DescriptorType::STORAGE_BUFFER_DYNAMIC;
    let uniform = DescriptorType::UNIFORM_BUFFER_DYNAMIC;
    let layouts = [
        gpu.set_layout(&[binding(9, uniform, 1), binding(2, storage, 2)])?,
        gpu.set_layout(&[binding(0, uniform, 1)])?,
    ];
    let declarations = "layout(set = 1, binding = 2) buffer A { uint x; } a[2];
        layout(set = 1, binding = 9) uniform B { uint b; }; layout(set = 2, binding = 0) uniform C { uint c; };";
    let reader = Reader::new(
        gpu,
        &layouts,
        declarations,
        "uvec4(a[0].x, a[1].x, b, c)[gid]",
    )?;
    let sets = [gpu.set(layouts[0])?, gpu.set(layouts[1])?];
    gpu.write_set(sets[0], 2, storage, &[reader.part(0), reader.part(1)]);
    gpu.write_set(sets[0], 9, uniform, &[reader.part(0)]);
    gpu.write_set(sets[1], 0, uniform, &[reader.part(0)]);
    reader.check(
        gpu,
        reader.binding(gpu, &sets, &[256, 512, 1024, 2048])?,
        [64, 192, 256, 512],
    )
}

unsafe fn write_spills_into_later_bindings(gpu: &Gpu) -> Outcome {
    let layout = gpu.set_layout(&[
        binding(0, STORAGE, 2),
        binding(1, STORAGE, 0),
        binding(2, STORAGE, 2),
    ])?;
    let declarations = "layout(set = 1, binding = 0) buffer A { uint x; } a[2];
        layout(set = 1, binding = 2) buffer B { uint x; } b[2];";
    let reader = Reader::new(
        gpu,
        &[layout],
        declarations,
        "uvec4(a[0].x, a[1].x, b[0].x, b[1].x)[gid]",
    )?;
    let set = gpu.set(layout)?;
    gpu.write_set(set, 0, STORAGE, &[4, 3, 2, 1].map(|n| reader.part(n)));
    reader.check(gpu, reader.binding(gpu, &[set], &[])?, [256, 192, 128, 64])
}

unsafe fn copy_between_sets(gpu: &Gpu) -> Outcome {
    let (reader, layout) = array_of_four(gpu)?;
    let from = gpu.set(layout)?;
    let to = gpu.set(layout)?;
    gpu.write_set(from, 3, STORAGE, &[1, 2, 3, 4].map(|n| reader.part(n)));
    gpu.write_set(to, 3, STORAGE, &[reader.part(0); 4]);
    let copy = vk::CopyDescriptorSet::default()
        .src_set(from)
        .src_binding(3)
        .src_array_element(2)
        .descriptor_count(2);
    gpu.device
        .update_descriptor_sets(&[], &[copy.dst_set(to).dst_binding(3).dst_array_element(1)]);
    reader.check(gpu, reader.binding(gpu, &[to], &[])?, [0, 192, 256, 0])
}

/// A template that takes every other entry of an array of eight, from the second.
pub unsafe fn template(
    gpu: &Gpu,
    info: vk::DescriptorUpdateTemplateCreateInfo<'_>,
) -> Outcome<vk::DescriptorUpdateTemplate> {
    let size = size_of::<vk::DescriptorBufferInfo>();
    let entry = vk::DescriptorUpdateTemplateEntry::default()
        .dst_binding(3)
        .descriptor_count(4)
        .descriptor_type(STORAGE);
    let entries = [entry.offset(size).stride(2 * size)];
    let info = vk::DescriptorUpdateTemplateCreateInfo {
        descriptor_update_entry_count: 1,
        p_descriptor_update_entries: entries.as_ptr(),
        ..info
    };
    Ok(gpu.own(
        gpu.device.create_descriptor_update_template(&info, None)?,
        Device::destroy_descriptor_update_template,
    ))
}

unsafe fn update_with_template(gpu: &Gpu) -> Outcome {
    let (reader, layout) = array_of_four(gpu)?;
    let set = gpu.set(layout)?;
    let data = [0, 1, 2, 3, 4, 5, 6, 7].map(|n| reader.part(n));
    let template = template(
        gpu,
        vk::DescriptorUpdateTemplateCreateInfo::default().descriptor_set_layout(layout),
    )?;
    gpu.device
        .update_descriptor_set_with_template(set, template, data.as_ptr().cast());
    reader.check(gpu, reader.binding(gpu, &[set], &[])?, [64, 192, 320, 448])
}

unsafe fn inline_uniform_block(gpu: &Gpu) -> Outcome {
    let kind = DescriptorType::INLINE_UNIFORM_BLOCK;
    let layout = gpu.set_layout(&[binding(1, kind, 16)])?;
    let reader = Reader::new(
        gpu,
        &[layout],
        "layout(set = 1, binding = 1) uniform In { uvec4 v; };",
        "v[gid]",
    )?;
    let set = gpu.set(layout)?;
    for (offset, words) in [(0, &[1u32, 2, 3, 4][..]), (4, &[7, 8])] {
        let mut data =
            vk::WriteDescriptorSetInlineUniformBlock::default().data(bytemuck::cast_slice(words));
        let write = vk::WriteDescriptorSet::default()
            .dst_set(set)
            .dst_binding(1)
            .dst_array_element(offset)
            .descriptor_type(kind);
        gpu.device.update_descriptor_sets(
            &[write.descriptor_count(data.data_size).push_next(&mut data)],
            &[],
        );
    }
    reader.check(gpu, reader.binding(gpu, &[set], &[])?, [1, 7, 8, 4])
}

/// A partly bound array of variable length, indexed differently by each invocation and written
/// after recording.
unsafe fn indexing_with_update_after_bind(gpu: &Gpu) -> Outcome {
    use vk::DescriptorBindingFlags as Flags;
    let features = [
        "partially_bound",
        "variable_descriptor_count",
        "storage_buffer_update_after_bind",
    ];
    features
        .into_iter()
        .try_for_each(|name| gpu.require(&format!("descriptor_binding_{name}")))?;
    let bindings = [binding(0, STORAGE, 1000)];
    let flags =
        [Flags::PARTIALLY_BOUND | Flags::VARIABLE_DESCRIPTOR_COUNT | Flags::UPDATE_AFTER_BIND];
    let mut flags = vk::DescriptorSetLayoutBindingFlagsCreateInfo::default().binding_flags(&flags);
    let info = vk::DescriptorSetLayoutCreateInfo::default()
        .flags(vk::DescriptorSetLayoutCreateFlags::UPDATE_AFTER_BIND_POOL);
    let layouts = [gpu.set_layout_from(&info.bindings(&bindings).push_next(&mut flags))?];
    let declarations = "layout(set = 1, binding = 0) buffer In { uint x[]; } src[];";
    let reader = Reader::new(
        gpu,
        &layouts,
        declarations,
        "src[nonuniformEXT(gid * 3 % 5)].x[gid]",
    )?;
    let mut count =
        vk::DescriptorSetVariableDescriptorCountAllocateInfo::default().descriptor_counts(&[20]);
    let pool = gpu.descriptor_pool(vk::DescriptorPoolCreateFlags::UPDATE_AFTER_BIND)?;
    let info = vk::DescriptorSetAllocateInfo::default()
        .descriptor_pool(pool)
        .set_layouts(&layouts)
        .push_next(&mut count);
    let sets = gpu.device.allocate_descriptor_sets(&info)?;
    let commands = reader.binding(gpu, &sets, &[])?;
    gpu.write_set(
        sets[0],
        0,
        STORAGE,
        &[0, 1, 2, 3, 4].map(|n| reader.part(n)),
    );
    reader.check(gpu, commands, [0, 193, 66, 259])
}

unsafe fn null_descriptor_reads_zero(gpu: &Gpu) -> Outcome {
    gpu.with_options(&GpuOptions::ROBUST, |gpu| {
        gpu.require("null_descriptor")?;
        let (reader, layout) = array_of_four(gpu)?;
        let set = gpu.set(layout)?;
        let null = vk::DescriptorBufferInfo::default().range(vk::WHOLE_SIZE);
        gpu.write_set(
            set,
            3,
            STORAGE,
            &[reader.part(1), null, reader.part(2), null],
        );
        reader.check(gpu, reader.binding(gpu, &[set], &[])?, [64, 0, 128, 0])
    })
}

unsafe fn pool_is_reused_after_free_and_reset(gpu: &Gpu) -> Outcome {
    let mut log = Log::new(gpu)?;
    let pool = gpu.descriptor_pool(vk::DescriptorPoolCreateFlags::FREE_DESCRIPTOR_SET)?;
    let layouts = [log.set_layout; 4];
    let info = vk::DescriptorSetAllocateInfo::default()
        .descriptor_pool(pool)
        .set_layouts(&layouts);
    for _ in 0..20 {
        gpu.device
            .free_descriptor_sets(pool, &gpu.device.allocate_descriptor_sets(&info)?)?;
        gpu.device.allocate_descriptor_sets(&info)?;
        gpu.device.reset_descriptor_pool(pool, Default::default())?;
    }
    log.set = gpu.device.allocate_descriptor_sets(&info)?[3];
    gpu.write_set(log.set, 0, STORAGE, &[log.buffer.whole()]);
    log.check_runs(gpu)
}

unsafe fn small_layout_is_supported(gpu: &Gpu) -> Outcome {
    let bindings = [binding(7, STORAGE, 4)];
    let mut support = vk::DescriptorSetLayoutSupport::default();
    gpu.device.get_descriptor_set_layout_support(
        &vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings),
        &mut support,
    );
    ensure_eq!(support.supported, vk::TRUE);
    Ok(())
}

unsafe fn sampler_and_3d_image_can_be_made(gpu: &Gpu) -> Outcome {
    let device = &gpu.device;
    let format = vk::Format::R32_SFLOAT;
    let extent = vk::Extent3D {
        width: 4,
        height: 4,
        depth: 4,
    };
    let info = vk::ImageCreateInfo::default()
        .image_type(vk::ImageType::TYPE_3D)
        .format(format)
        .extent(extent)
        .mip_levels(1);
    let info = info
        .array_layers(1)
        .samples(vk::SampleCountFlags::TYPE_1)
        .usage(vk::ImageUsageFlags::STORAGE | vk::ImageUsageFlags::SAMPLED);
    let image = gpu.own(device.create_image(&info, None)?, Device::destroy_image);
    let requirements = device.get_image_memory_requirements(image);
    ensure!(
        requirements.size >= 256,
        "64 texels take {} bytes",
        requirements.size
    );
    device.bind_image_memory(image, gpu.memory(requirements, Default::default())?, 0)?;
    let range = vk::ImageSubresourceRange::default()
        .aspect_mask(vk::ImageAspectFlags::COLOR)
        .level_count(1)
        .layer_count(1);
    let view = vk::ImageViewCreateInfo::default()
        .image(image)
        .view_type(vk::ImageViewType::TYPE_3D)
        .format(format);
    gpu.own(
        device.create_image_view(&view.subresource_range(range), None)?,
        Device::destroy_image_view,
    );
    gpu.own(
        device.create_sampler(&Default::default(), None)?,
        Device::destroy_sampler,
    );
    Ok(())
}

unsafe fn mutable_descriptor_changes_type(gpu: &Gpu) -> Outcome {
    gpu.require("mutable_descriptor_type")?;
    let types = [STORAGE, DescriptorType::UNIFORM_BUFFER];
    let lists = [vk::MutableDescriptorTypeListEXT::default().descriptor_types(&types)];
    let mut mutable =
        vk::MutableDescriptorTypeCreateInfoEXT::default().mutable_descriptor_type_lists(&lists);
    let bindings = [binding(0, DescriptorType::MUTABLE_EXT, 1)];
    let layouts = [gpu.set_layout_from(
        &vk::DescriptorSetLayoutCreateInfo::default()
            .bindings(&bindings)
            .push_next(&mut mutable),
    )?];
    let sizes = [vk::DescriptorPoolSize {
        ty: DescriptorType::MUTABLE_EXT,
        descriptor_count: 1,
    }];
    let info = vk::DescriptorPoolCreateInfo::default()
        .max_sets(1)
        .pool_sizes(&sizes)
        .push_next(&mut mutable);
    let pool = gpu.own(
        gpu.device.create_descriptor_pool(&info, None)?,
        Device::destroy_descriptor_pool,
    );
    let sets = gpu.device.allocate_descriptor_sets(
        &vk::DescriptorSetAllocateInfo::default()
            .descriptor_pool(pool)
            .set_layouts(&layouts),
    )?;
    for (part, (ty, class)) in (1..).zip(types.into_iter().zip(["buffer", "uniform"])) {
        let declaration = format!("layout(set = 1, binding = 0) {class} In {{ uvec4 words; }};");
        let reader = Reader::new(gpu, &layouts, &declaration, "words[gid]")?;
        gpu.write_set(sets[0], 0, ty, &[reader.part(part.into())]);
        gpu.dispatch(reader.pipeline, &[reader.out_set, sets[0]], &[], [1; 3])?;
        ensure_same(
            &reader.out.read::<u32>(),
            &[0, 1, 2, 3].map(|index| 64 * part + index),
        )?;
    }
    Ok(())
}

unsafe fn bind_and_push_through_structures(gpu: &Gpu) -> Outcome {
    gpu.require("maintenance6")?;
    let log = Log::new(gpu)?;
    let commands2 = khr::maintenance6::Device::new(&gpu.instance, &gpu.device);
    let stage = vk::ShaderStageFlags::COMPUTE;
    let layout = log.pipeline.layout;
    let sets = [log.set];
    let digit = 7u32.to_ne_bytes();
    let bind = vk::BindDescriptorSetsInfoKHR::default()
        .stage_flags(stage)
        .layout(layout)
        .descriptor_sets(&sets);
    let push = vk::PushConstantsInfoKHR::default()
        .stage_flags(stage)
        .layout(layout)
        .values(&digit);
    gpu.execute(|commands| {
        gpu.device
            .cmd_bind_pipeline(commands, COMPUTE, log.pipeline.handle);
        (commands2.fp().cmd_bind_descriptor_sets2_khr)(commands, &bind);
        (commands2.fp().cmd_push_constants2_khr)(commands, &push);
        gpu.device.cmd_dispatch(commands, 1, 1, 1);
    })?;
    ensure_eq!(log.digits(), 7);
    Ok(())
}

pub fn cases() -> Vec<Case> {
    let mut cases = named!("api.descriptor":
        dynamic_offsets_follow_binding_order,
        write_spills_into_later_bindings,
        copy_between_sets,
        update_with_template,
        inline_uniform_block,
        indexing_with_update_after_bind,
        null_descriptor_reads_zero,
        pool_is_reused_after_free_and_reset,
        small_layout_is_supported,
        sampler_and_3d_image_can_be_made,
        mutable_descriptor_changes_type,
    );
    cases.push(
        Case::raw(
            "api.descriptor.bind_and_push_through_structures",
            bind_and_push_through_structures,
        )
        .newer_than_layer(),
    );
    cases
}
