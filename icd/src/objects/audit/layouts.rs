//! Descriptor set layouts and pipeline layouts.

use ash::vk::{self, DescriptorBindingFlags as Flags, DescriptorType as Type};
use hornito_runtime::needs::Condition::{Extension, Feature};

use super::{Audit, Review};
use crate::abi::{Shared, Valid};
use crate::description::Description;
use crate::objects::descriptor::{BindingLayout, DescriptorSetLayout};

const SAMPLERS: &[Type] = &[Type::SAMPLER, Type::COMBINED_IMAGE_SAMPLER];
const UNIFORM_BUFFERS: &[Type] = &[Type::UNIFORM_BUFFER, Type::UNIFORM_BUFFER_DYNAMIC];
const STORAGE_BUFFERS: &[Type] = &[Type::STORAGE_BUFFER, Type::STORAGE_BUFFER_DYNAMIC];
const SAMPLED_IMAGES: &[Type] = &[
    Type::COMBINED_IMAGE_SAMPLER,
    Type::SAMPLED_IMAGE,
    Type::UNIFORM_TEXEL_BUFFER,
];
const STORAGE_IMAGES: &[Type] = &[Type::STORAGE_IMAGE, Type::STORAGE_TEXEL_BUFFER];
const STRUCTURES: &[Type] = &[Type::ACCELERATION_STRUCTURE_KHR];
const INLINE_BLOCKS: &[Type] = &[Type::INLINE_UNIFORM_BLOCK];
const RESOURCES: &[Type] = &[
    Type::COMBINED_IMAGE_SAMPLER,
    Type::SAMPLED_IMAGE,
    Type::STORAGE_IMAGE,
    Type::UNIFORM_TEXEL_BUFFER,
    Type::STORAGE_TEXEL_BUFFER,
    Type::UNIFORM_BUFFER,
    Type::STORAGE_BUFFER,
    Type::UNIFORM_BUFFER_DYNAMIC,
    Type::STORAGE_BUFFER_DYNAMIC,
];

/// The start of a limit's name, which says whose descriptors it counts. Names with `PerStage` count
/// those of the compute stage, and the others those of all sets of a pipeline layout.
const STAGE: &str = "maxPerStageDescriptor";
const WHOLE_STAGE: &str = "maxPerStage";
const LAYOUT: &str = "maxDescriptorSet";

/// A limit on the descriptors of some types. Vulkan has each twice.
struct Quota {
    scope: &'static str,
    /// The end of the limit's name.
    name: &'static str,
    types: &'static [Type],
    /// For the sets that cannot be updated after they are bound.
    plain: u32,
    /// For all sets.
    update_after_bind: u32,
}

#[rustfmt::skip]
fn quotas(description: &Description) -> [Quota; 17] {
    let old = description.limits();
    let new = &description.properties;
    let quota = |scope, name, types, plain, update_after_bind| Quota { scope, name, types, plain, update_after_bind };
    [
        quota(STAGE, "Samplers", SAMPLERS,
            old.max_per_stage_descriptor_samplers, new.max_per_stage_descriptor_update_after_bind_samplers),
        quota(STAGE, "UniformBuffers", UNIFORM_BUFFERS,
            old.max_per_stage_descriptor_uniform_buffers, new.max_per_stage_descriptor_update_after_bind_uniform_buffers),
        quota(STAGE, "StorageBuffers", STORAGE_BUFFERS,
            old.max_per_stage_descriptor_storage_buffers, new.max_per_stage_descriptor_update_after_bind_storage_buffers),
        quota(STAGE, "SampledImages", SAMPLED_IMAGES,
            old.max_per_stage_descriptor_sampled_images, new.max_per_stage_descriptor_update_after_bind_sampled_images),
        quota(STAGE, "StorageImages", STORAGE_IMAGES,
            old.max_per_stage_descriptor_storage_images, new.max_per_stage_descriptor_update_after_bind_storage_images),
        quota(STAGE, "InlineUniformBlocks", INLINE_BLOCKS,
            new.max_per_stage_descriptor_inline_uniform_blocks, new.max_per_stage_descriptor_update_after_bind_inline_uniform_blocks),
        quota(STAGE, "AccelerationStructures", STRUCTURES,
            new.max_per_stage_descriptor_acceleration_structures, new.max_per_stage_descriptor_update_after_bind_acceleration_structures),
        quota(LAYOUT, "AccelerationStructures", STRUCTURES,
            new.max_descriptor_set_acceleration_structures, new.max_descriptor_set_update_after_bind_acceleration_structures),
        quota(WHOLE_STAGE, "Resources", RESOURCES,
            old.max_per_stage_resources, new.max_per_stage_update_after_bind_resources),
        quota(LAYOUT, "Samplers", SAMPLERS,
            old.max_descriptor_set_samplers, new.max_descriptor_set_update_after_bind_samplers),
        quota(LAYOUT, "UniformBuffers", UNIFORM_BUFFERS,
            old.max_descriptor_set_uniform_buffers, new.max_descriptor_set_update_after_bind_uniform_buffers),
        quota(LAYOUT, "UniformBuffersDynamic", &[Type::UNIFORM_BUFFER_DYNAMIC],
            old.max_descriptor_set_uniform_buffers_dynamic, new.max_descriptor_set_update_after_bind_uniform_buffers_dynamic),
        quota(LAYOUT, "StorageBuffers", STORAGE_BUFFERS,
            old.max_descriptor_set_storage_buffers, new.max_descriptor_set_update_after_bind_storage_buffers),
        quota(LAYOUT, "StorageBuffersDynamic", &[Type::STORAGE_BUFFER_DYNAMIC],
            old.max_descriptor_set_storage_buffers_dynamic, new.max_descriptor_set_update_after_bind_storage_buffers_dynamic),
        quota(LAYOUT, "SampledImages", SAMPLED_IMAGES,
            old.max_descriptor_set_sampled_images, new.max_descriptor_set_update_after_bind_sampled_images),
        quota(LAYOUT, "StorageImages", STORAGE_IMAGES,
            old.max_descriptor_set_storage_images, new.max_descriptor_set_update_after_bind_storage_images),
        quota(LAYOUT, "InlineUniformBlocks", INLINE_BLOCKS,
            new.max_descriptor_set_inline_uniform_blocks, new.max_descriptor_set_update_after_bind_inline_uniform_blocks),
    ]
}

#[rustfmt::skip]
fn dynamic_totals(description: &Description) -> [Quota; 3] {
    let new = &description.properties;
    let quota = |name, types, plain, update_after_bind| Quota { scope: LAYOUT, name, types, plain, update_after_bind };
    [
        quota("TotalUniformBuffersDynamic", &[Type::UNIFORM_BUFFER_DYNAMIC],
            new.max_descriptor_set_total_uniform_buffers_dynamic, new.max_descriptor_set_update_after_bind_total_uniform_buffers_dynamic),
        quota("TotalStorageBuffersDynamic", &[Type::STORAGE_BUFFER_DYNAMIC],
            new.max_descriptor_set_total_storage_buffers_dynamic, new.max_descriptor_set_update_after_bind_total_storage_buffers_dynamic),
        quota("TotalBuffersDynamic", &[Type::UNIFORM_BUFFER_DYNAMIC, Type::STORAGE_BUFFER_DYNAMIC],
            new.max_descriptor_set_total_buffers_dynamic, new.max_descriptor_set_update_after_bind_total_buffers_dynamic),
    ]
}

impl Quota {
    fn count<'a>(&self, sets: impl Iterator<Item = &'a DescriptorSetLayout>) -> u64 {
        let counts = |binding: &&BindingLayout| {
            let is_seen = binding.stages.contains(vk::ShaderStageFlags::COMPUTE);
            self.types.contains(&binding.ty) && (is_seen || self.scope == LAYOUT)
        };
        let bindings = sets.flat_map(DescriptorSetLayout::bindings);
        bindings.filter(counts).map(|it| it.slots() as u64).sum()
    }

    /// `middle` is what stands between the two parts of the limit's name.
    fn judge(&self, review: &Review<'_>, count: u64, middle: &str, limit: u32) {
        if count > limit.into() {
            let name = [self.scope, middle, self.name].concat();
            let what = format_args!("a layout with {count} such descriptors");
            review.at_most(what, count, &name, limit.into());
        }
    }
}

fn update_after_bind_feature(ty: Type) -> Option<&'static str> {
    Some(match ty {
        Type::SAMPLER | Type::COMBINED_IMAGE_SAMPLER | Type::SAMPLED_IMAGE => {
            "descriptorBindingSampledImageUpdateAfterBind"
        }
        Type::STORAGE_IMAGE => "descriptorBindingStorageImageUpdateAfterBind",
        Type::UNIFORM_TEXEL_BUFFER => "descriptorBindingUniformTexelBufferUpdateAfterBind",
        Type::STORAGE_TEXEL_BUFFER => "descriptorBindingStorageTexelBufferUpdateAfterBind",
        Type::UNIFORM_BUFFER => "descriptorBindingUniformBufferUpdateAfterBind",
        Type::STORAGE_BUFFER => "descriptorBindingStorageBufferUpdateAfterBind",
        Type::ACCELERATION_STRUCTURE_KHR => "descriptorBindingAccelerationStructureUpdateAfterBind",
        Type::INLINE_UNIFORM_BLOCK => "descriptorBindingInlineUniformBlockUpdateAfterBind",
        _ => return None,
    })
}

fn binding_features(review: &Review<'_>, binding: &BindingLayout) {
    for (ty, feature) in [
        (Type::INLINE_UNIFORM_BLOCK, "inlineUniformBlock"),
        (Type::ACCELERATION_STRUCTURE_KHR, "accelerationStructure"),
        (Type::MUTABLE_EXT, "mutableDescriptorType"),
    ] {
        review.feature(
            binding.ty == ty,
            format_args!("a binding of type {ty:?}"),
            feature,
        );
    }
    let flags = [
        (
            Flags::UPDATE_AFTER_BIND,
            update_after_bind_feature(binding.ty),
        ),
        (
            Flags::UPDATE_UNUSED_WHILE_PENDING,
            Some("descriptorBindingUpdateUnusedWhilePending"),
        ),
        (
            Flags::PARTIALLY_BOUND,
            Some("descriptorBindingPartiallyBound"),
        ),
        (
            Flags::VARIABLE_DESCRIPTOR_COUNT,
            Some("descriptorBindingVariableDescriptorCount"),
        ),
    ];
    for (flag, feature) in flags {
        if let Some(feature) = feature {
            let what = format_args!("a binding with the flag {flag:?}");
            review.feature(binding.flags.contains(flag), what, feature);
        }
    }
}

impl Audit {
    pub(crate) fn set_layout(&self, layout: &DescriptorSetLayout) {
        let review = self.review("vkCreateDescriptorSetLayout");
        for binding in layout.bindings() {
            binding_features(&review, binding);
        }
        let is_stored = layout
            .flags
            .contains(vk::DescriptorSetLayoutCreateFlags::DESCRIPTOR_BUFFER_EXT);
        review.feature(
            is_stored,
            "a layout for descriptor buffers",
            "descriptorBuffer",
        );
        let pushed = vk::DescriptorSetLayoutCreateFlags::PUSH_DESCRIPTOR_KHR;
        if !layout.flags.contains(pushed) {
            return;
        }
        let what = "a layout for pushed descriptors";
        review.feature(is_stored, what, "descriptorBufferPushDescriptors");
        let any_of = [
            Extension("VK_KHR_push_descriptor"),
            Feature("pushDescriptor"),
        ];
        review.require(what, &any_of);
        let description = &self.description;
        if description.has_extension(ash::khr::push_descriptor::NAME)
            || description.features.push_descriptor
        {
            let count = layout.extent(u32::MAX).slots;
            let limit = self.description.properties.max_push_descriptors as usize;
            let what = format_args!("a layout for {count} pushed descriptors");
            review.at_most(what, count, "maxPushDescriptors", limit);
        }
    }

    pub(crate) fn pipeline_layout(
        &self,
        command: &str,
        sets: &[Option<Shared<DescriptorSetLayout>>],
        push_constants: &[Valid<vk::PushConstantRange>],
    ) {
        let review = self.review(command);
        for range in push_constants {
            let end = u64::from(range.offset) + u64::from(range.size);
            let limit = self.description.limits().max_push_constants_size;
            let what = format_args!("a range of push constants that ends at {end} bytes");
            review.at_most(what, end, "maxPushConstantsSize", limit.into());
        }

        let all = || sets.iter().flatten().map(|set| &***set);
        let late = vk::DescriptorSetLayoutCreateFlags::UPDATE_AFTER_BIND_POOL;
        let plain = || all().filter(|set| !set.flags.contains(late));
        let has_late_sets = plain().count() < all().count();
        // With `maintenance7`, its totals take the place of the older limits on dynamic buffers.
        let has_totals = self.enabled.features.maintenance7;
        let older = quotas(&self.description)
            .into_iter()
            .filter(|quota| !(has_totals && quota.name.ends_with("Dynamic")));
        let totals = dynamic_totals(&self.description)
            .into_iter()
            .filter(|_| has_totals);
        for quota in older.chain(totals) {
            quota.judge(&review, quota.count(plain()), "", quota.plain);
            if has_late_sets {
                let limit = quota.update_after_bind.max(quota.plain);
                quota.judge(&review, quota.count(all()), "UpdateAfterBind", limit);
            }
        }

        // The extension for inline blocks, from before Vulkan 1.3, has no such limit.
        if self.enabled.api_version >= vk::API_VERSION_1_3 {
            let bytes: usize = all().map(|set| set.extent(u32::MAX).inline_bytes).sum();
            let limit = self.description.properties.max_inline_uniform_total_size as usize;
            let what = format_args!("a layout with {bytes} bytes of inline uniform blocks");
            review.at_most(what, bytes, "maxInlineUniformTotalSize", limit);
        }
    }
}
