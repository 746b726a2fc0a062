//! What only descriptor buffers have.

use ash::{ext, khr};
use hornito_registry::vk::{self, DescriptorSetLayoutCreateFlags as Flags, DescriptorType as Type};

use super::both::{addressing, pair_of_texels};
use super::calls::buffer_pipeline;
use super::describe::Resource;
use super::table::{COMPUTE, Model, Table};
use crate::cases::image::objects::sampler;
use crate::harness::{Case, Gpu, Outcome, binding, compile, ensure_same};

pub fn cases() -> Vec<Case> {
    vec![Case::new(
        "descriptor_buffer.inline_embedded_and_pushed",
        mixed_sets,
    )]
}

const MIXED_SETS: &str = "
    layout(set = 0, binding = 0) uniform Inline { uvec3 words; };
    layout(set = 0, binding = 1) uniform utexture2D image;
    layout(set = 1, binding = 0) uniform sampler embedded;
    layout(set = 2, binding = 0) buffer Results { uint results[]; };
    void main() {
        results[0] = words.z;
        results[1] = textureLod(usampler2D(image, embedded), vec2(1.25, 0.5), 0).x;
    }";

fn mixed_sets(gpu: &Gpu) -> Outcome {
    let table = Table::new(
        gpu,
        Model::Buffer,
        &[(Type::INLINE_UNIFORM_BLOCK, 12), (Type::SAMPLED_IMAGE, 1)],
    )?;
    table.memory.write_at(table.offset(0, 0), &[1u32, 2, 3]);
    table.put(1, 0, Resource::Image(&pair_of_texels(gpu, [50, 51])?))?;
    let set_layout = |flags, binding| {
        let info = vk::DescriptorSetLayoutCreateInfo::default()
            .flags(Flags::DESCRIPTOR_BUFFER_EXT | flags);
        gpu.set_layout_from(&info.bindings(&[binding]))
    };
    let samplers = [sampler(gpu, &addressing(vk::SamplerAddressMode::REPEAT))?];
    let embedded = binding(0, Type::SAMPLER, 1).immutable_samplers(&samplers);
    let layout = gpu.pipeline_layout(&[
        table
            .set_layout()
            .expect("the table is a descriptor buffer"),
        set_layout(Flags::EMBEDDED_IMMUTABLE_SAMPLERS_EXT, embedded)?,
        set_layout(
            Flags::PUSH_DESCRIPTOR_KHR,
            binding(0, Type::STORAGE_BUFFER, 1),
        )?,
    ])?;
    let pipeline = buffer_pipeline(gpu, &compile::glsl(MIXED_SETS)?, layout)?;
    let results = gpu.buffer(&[0u32; 2])?;
    let infos = [results.whole()];
    let write = vk::WriteDescriptorSet::default()
        .descriptor_type(Type::STORAGE_BUFFER)
        .buffer_info(&infos);
    let buffers = ext::descriptor_buffer::Device::new(&gpu.instance, &gpu.device);
    let pushes = khr::push_descriptor::Device::new(&gpu.instance, &gpu.device);
    // SAFETY: the buffer is being recorded, and each set is bound as its layout says.
    gpu.execute(|commands| unsafe {
        table.bind(commands);
        buffers.cmd_bind_descriptor_buffer_embedded_samplers(commands, COMPUTE, layout, 1);
        pushes.cmd_push_descriptor_set(commands, COMPUTE, layout, 2, &[write]);
        gpu.device.cmd_bind_pipeline(commands, COMPUTE, pipeline);
        gpu.device.cmd_dispatch(commands, 1, 1, 1);
    })?;
    ensure_same(&results.read::<u32>(), &[3, 50])
}
