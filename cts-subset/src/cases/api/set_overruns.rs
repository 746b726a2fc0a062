//! Updates that do not fit their descriptor set. Each row takes an `excess`, as in
//! [`super::overruns`].
// The rows of the table share the safety argument of the whole folder.
#![allow(clippy::undocumented_unsafe_blocks)]

use ash::vk;

use super::STORAGE;
use super::objects::errors_during;
use super::overruns::{both_ways, ensure_lost, ensure_one};
use crate::harness::{Case, Gpu, Outcome, binding, compile, ensure_same};

const INLINE: vk::DescriptorType = vk::DescriptorType::INLINE_UNIFORM_BLOCK;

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

/// An update that overruns its set must lose the device at the first dispatch that uses the set.
/// Until then, the set may be bound beside a pipeline that does not use it.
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

pub fn cases() -> Vec<Case> {
    let mut cases = Vec::new();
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
