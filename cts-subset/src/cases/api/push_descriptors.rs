//! Descriptors that are pushed into a command buffer, with no set to hold them.

use std::ptr::dangling;

use ash::khr;
use ash::vk::{self, DescriptorType};

use super::descriptors::{ARRAY, EACH, Reader, template};
use super::{APPEND, COMPUTE, STORAGE, named};
use crate::cases::image::objects::sampler;
use crate::harness::{Case, Gpu, Outcome, barrier, binding, compile, ensure_same};

/// The extension's commands. Skips the case if the device lacks them.
fn push_commands(gpu: &Gpu) -> Outcome<khr::push_descriptor::Device> {
    gpu.require("VK_KHR_push_descriptor")?;
    Ok(khr::push_descriptor::Device::new(
        &gpu.instance,
        &gpu.device,
    ))
}

/// A set layout whose descriptors are pushed.
pub fn push_layout(
    gpu: &Gpu,
    bindings: &[vk::DescriptorSetLayoutBinding<'_>],
) -> Outcome<vk::DescriptorSetLayout> {
    let info = vk::DescriptorSetLayoutCreateInfo::default()
        .flags(vk::DescriptorSetLayoutCreateFlags::PUSH_DESCRIPTOR_KHR)
        .bindings(bindings);
    gpu.set_layout_from(&info)
}

unsafe fn push_with_template_then_in_part(gpu: &Gpu) -> Outcome {
    let push = push_commands(gpu)?;
    let bindings = [binding(3, STORAGE, 4)];
    let set_layout = push_layout(gpu, &bindings)?;
    let reader = Reader::new(gpu, &[set_layout], ARRAY, EACH)?;
    let layout = reader.pipeline.layout;
    let info = vk::DescriptorUpdateTemplateCreateInfo::default()
        .template_type(vk::DescriptorUpdateTemplateType::PUSH_DESCRIPTORS_KHR);
    let template = template(
        gpu,
        info.pipeline_bind_point(COMPUTE)
            .pipeline_layout(layout)
            .set(1),
    )?;
    let commands = reader.record(gpu, |commands| {
        let data = [0, 1, 2, 3, 4, 5, 6, 7].map(|n| reader.part(n));
        push.cmd_push_descriptor_set_with_template(
            commands,
            template,
            layout,
            1,
            data.as_ptr().cast(),
        );
        let write = vk::WriteDescriptorSet::default()
            .dst_binding(3)
            .dst_array_element(2)
            .descriptor_type(STORAGE);
        push.cmd_push_descriptor_set(
            commands,
            COMPUTE,
            layout,
            1,
            &[write.buffer_info(&data[..1])],
        );
    })?;
    reader.check(gpu, commands, [64, 192, 0, 448])
}

/// What Vulkan ignores may point anywhere: a push's set, the arrays and samplers of other types of
/// descriptor, and the whole description of an immutable sampler.
unsafe fn ignored_fields_are_never_read(gpu: &Gpu) -> Outcome {
    let push = push_commands(gpu)?;
    let samplers = [sampler(gpu, &Default::default())?];
    let bindings = [
        vk::DescriptorSetLayoutBinding {
            p_immutable_samplers: dangling(),
            ..binding(0, STORAGE, 1)
        },
        binding(1, DescriptorType::SAMPLER, 1).immutable_samplers(&samplers),
    ];
    let layout = push_layout(gpu, &bindings)?;
    let reader = Reader::new(
        gpu,
        &[layout],
        "layout(set = 1, binding = 0) buffer In { uint x; };",
        "x",
    )?;
    let wild = vk::WriteDescriptorSet {
        dst_set: vk::Handle::from_raw(8),
        descriptor_count: 1,
        p_image_info: dangling(),
        p_buffer_info: dangling(),
        p_texel_buffer_view: dangling(),
        ..Default::default()
    };
    let info = [reader.part(2)];
    let immutable = wild.dst_binding(1).descriptor_type(DescriptorType::SAMPLER);
    let writes = [
        wild.descriptor_type(STORAGE).buffer_info(&info),
        immutable,
        vk::WriteDescriptorSet {
            p_image_info: std::ptr::null(),
            ..immutable
        },
    ];
    let commands = reader.record(gpu, |commands| {
        push.cmd_push_descriptor_set(commands, COMPUTE, reader.pipeline.layout, 1, &writes)
    })?;
    reader.check(gpu, commands, [128; 4])
}

unsafe fn each_dispatch_keeps_its_pushed_descriptors(gpu: &Gpu) -> Outcome {
    let push = push_commands(gpu)?;
    let bindings = [binding(0, STORAGE, 1)];
    let layout = push_layout(gpu, &bindings)?;
    let pipeline = gpu.pipeline(&compile::glsl(APPEND)?, &[layout], &Default::default())?;
    let buffers = [gpu.buffer(&[0u32])?, gpu.buffer(&[0u32])?];
    gpu.execute(|commands| {
        pipeline.bind(&gpu.device, commands, &[]);
        for digit in 1..=4u32 {
            let write = vk::WriteDescriptorSet::default().descriptor_type(STORAGE);
            let info = [buffers[digit as usize % 2].whole()];
            push.cmd_push_descriptor_set(
                commands,
                COMPUTE,
                pipeline.layout,
                0,
                &[write.buffer_info(&info)],
            );
            pipeline.push(&gpu.device, commands, 0, &[digit]);
            gpu.device.cmd_dispatch(commands, 1, 1, 1);
            barrier(&gpu.device, commands);
        }
    })?;
    ensure_same(&buffers.map(|buffer| buffer.read::<u32>()[0]), &[24, 13])
}

pub fn cases() -> Vec<Case> {
    let mut cases = named!("api.descriptor":
        push_with_template_then_in_part,
        each_dispatch_keeps_its_pushed_descriptors,
    );
    // Layers and other drivers read some of these fields.
    let ignored = named!("api.descriptor": ignored_fields_are_never_read);
    cases.extend(
        ignored
            .into_iter()
            .map(|case| case.invalid_usage().isolated()),
    );
    cases
}
