//! The ways in which a shader comes by a structure.

use ash::vk::{self, DescriptorType as Type};

use super::scene::{Builder, Structure, triangle};
use super::tracing::{Ray, Tracing, ensure_rows, with_write};
use crate::harness::{Case, Gpu, GpuOptions, Outcome};

pub fn cases() -> Vec<Case> {
    vec![
        Case::new("rays.descriptor.written", |gpu| {
            let (tracing, scenes) = prepare(gpu, Default::default())?;
            ensure_rows(&tracing.run(gpu, tracing.set(gpu, &scenes)?)?, &EXPECTED)
        }),
        Case::raw("rays.descriptor.copied", copied),
        Case::raw("rays.descriptor.from_a_template", from_a_template),
        Case::raw("rays.descriptor.pushed", pushed),
        Case::new("rays.descriptor.null", |gpu| {
            gpu.with_options(&GpuOptions::ROBUST, null)
        }),
        Case::new("rays.descriptor.converted_from_an_address", converted),
    ]
}

/// Puts the `t` of the hit in `SCENE`, if there is one.
const DEPTH: &str = "void trace() {
    rayQueryEXT q;
    START_IN(q, SCENE);
    rayQueryProceedEXT(q);
    if (rayQueryGetIntersectionTypeEXT(q, true) != 0) put(rayQueryGetIntersectionTEXT(q, true));
}";
const EXPECTED: [[f32; 1]; 3] = [[1.0], [2.0], [1.0]];

fn two_scenes(gpu: &Gpu) -> Outcome<[Structure; 2]> {
    let builder = Builder::new(gpu)?;
    let scene = |z| builder.scene(&[builder.triangles(&[triangle(0.0, z)])?.opaque()]);
    Ok([scene(1.0)?, scene(2.0)?])
}

/// Three rays that take the two descriptors in turn.
fn prepare(
    gpu: &Gpu,
    flags: vk::DescriptorSetLayoutCreateFlags,
) -> Outcome<(Tracing, [vk::AccelerationStructureKHR; 2])> {
    let scenes = two_scenes(gpu)?.map(|scene| scene.handle);
    let source = DEPTH.replace(
        "SCENE",
        "scenes[nonuniformEXT(gl_GlobalInvocationID.x % 2)]",
    );
    Ok((
        Tracing::new(gpu, &source, &[Ray::at(0.0); 3], flags)?,
        scenes,
    ))
}

unsafe fn copied(gpu: &Gpu) -> Outcome {
    let (tracing, scenes) = prepare(gpu, Default::default())?;
    let set = tracing.set(gpu, &[])?;
    let copy = vk::CopyDescriptorSet::default()
        .src_set(tracing.set(gpu, &scenes)?)
        .src_binding(2)
        .dst_set(set)
        .dst_binding(2)
        .descriptor_count(2);
    // SAFETY: both sets are idle, and have the binding.
    unsafe { gpu.device.update_descriptor_sets(&[], &[copy]) };
    ensure_rows(&tracing.run(gpu, set)?, &EXPECTED)
}

unsafe fn from_a_template(gpu: &Gpu) -> Outcome {
    let (tracing, [first, second]) = prepare(gpu, Default::default())?;
    let set = tracing.set(gpu, &[])?;
    let data = [second, first, first, second];
    let entries = [vk::DescriptorUpdateTemplateEntry::default()
        .dst_binding(2)
        .descriptor_count(2)
        .descriptor_type(Type::ACCELERATION_STRUCTURE_KHR)
        .offset(8)
        .stride(16)];
    let info = vk::DescriptorUpdateTemplateCreateInfo::default()
        .descriptor_update_entries(&entries)
        .descriptor_set_layout(tracing.layout);
    // SAFETY: the template is new, the set is idle, and the data is laid out as the entry says.
    unsafe {
        let template = gpu.device.create_descriptor_update_template(&info, None)?;
        gpu.own(template, ash::Device::destroy_descriptor_update_template);
        gpu.device
            .update_descriptor_set_with_template(set, template, data.as_ptr().cast());
    }
    ensure_rows(&tracing.run(gpu, set)?, &EXPECTED)
}

unsafe fn pushed(gpu: &Gpu) -> Outcome {
    gpu.require("VK_KHR_push_descriptor")?;
    let (tracing, scenes) = prepare(gpu, vk::DescriptorSetLayoutCreateFlags::PUSH_DESCRIPTOR_KHR)?;
    let api = ash::khr::push_descriptor::Device::new(&gpu.instance, &gpu.device);
    let buffers = [tracing.rays.whole(), tracing.results.whole()];
    let [rays, results] = [0, 1].map(|number| {
        vk::WriteDescriptorSet::default()
            .dst_binding(number as u32)
            .descriptor_type(Type::STORAGE_BUFFER)
            .buffer_info(&buffers[number..=number])
    });
    // SAFETY: the buffer is being recorded, and the writes fill the pipeline's one set.
    gpu.execute(|commands| unsafe {
        with_write(&scenes, |scenes| {
            let (point, layout) = (vk::PipelineBindPoint::COMPUTE, tracing.pipeline.layout);
            api.cmd_push_descriptor_set(commands, point, layout, 0, &[rays, results, scenes]);
        });
        tracing.record(gpu, commands, &[]);
    })?;
    ensure_rows(&tracing.rows(), &EXPECTED)
}

fn null(gpu: &Gpu) -> Outcome {
    gpu.require("null_descriptor")?;
    let (tracing, [_, second]) = prepare(gpu, Default::default())?;
    let set = tracing.set(gpu, &[vk::AccelerationStructureKHR::null(), second])?;
    ensure_rows(&tracing.run(gpu, set)?, &[&[][..], &[2.0], &[]])
}

fn converted(gpu: &Gpu) -> Outcome {
    let scenes = two_scenes(gpu)?;
    let rays = [0, 1, 0].map(|scene| Ray {
        address: scenes[scene].address,
        ..Ray::at(0.0)
    });
    let source = DEPTH.replace("SCENE", "accelerationStructureEXT(ray.address)");
    let tracing = Tracing::new(gpu, &source, &rays, Default::default())?;
    ensure_rows(&tracing.run(gpu, tracing.set(gpu, &[])?)?, &EXPECTED)
}
