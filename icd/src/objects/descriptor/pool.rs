//! Descriptor pools. Each set allocates for itself, so a pool never fragments. It runs out exactly
//! where its sizes say, as on the least generous of GPUs.

use ash::vk::{self, DescriptorType as Type};
use parking_lot::Mutex;

use super::{DescriptorSet, DescriptorSetLayout};
use crate::abi::{Allocator, Children, Count, New, OutArray, Unused, Valid, object};
use crate::error::{Error, Result};
use crate::objects::audit::refusal_past;
use crate::objects::device::Device;

/// The types that a pool has a size for.
const TYPES: [Type; 14] = [
    Type::SAMPLER,
    Type::COMBINED_IMAGE_SAMPLER,
    Type::SAMPLED_IMAGE,
    Type::STORAGE_IMAGE,
    Type::UNIFORM_TEXEL_BUFFER,
    Type::STORAGE_TEXEL_BUFFER,
    Type::UNIFORM_BUFFER,
    Type::STORAGE_BUFFER,
    Type::UNIFORM_BUFFER_DYNAMIC,
    Type::STORAGE_BUFFER_DYNAMIC,
    Type::INPUT_ATTACHMENT,
    Type::INLINE_UNIFORM_BLOCK,
    Type::MUTABLE_EXT,
    Type::ACCELERATION_STRUCTURE_KHR,
];
const INLINE_BLOCKS: usize = TYPES.len();
const SETS: usize = INLINE_BLOCKS + 1;

/// A number for each of [`TYPES`], then one of inline uniform blocks, and one of sets. The number
/// for the type of inline uniform blocks is of bytes.
#[derive(Clone, Copy, Default)]
struct Amounts([u64; SETS + 1]);

impl Amounts {
    fn add_descriptors(&mut self, ty: Type, count: u32) {
        if let Some(index) = TYPES.iter().position(|&other| other == ty) {
            self.0[index] += u64::from(count);
        }
    }

    fn add_set(&mut self, layout: &DescriptorSetLayout, variable_count: u32) {
        self.0[SETS] += 1;
        for binding in layout.bindings() {
            let count = binding.count_in_set(variable_count);
            self.add_descriptors(binding.ty, count);
            self.0[INLINE_BLOCKS] += u64::from(binding.is_inline() && count > 0);
        }
    }

    fn name(index: usize) -> String {
        match (TYPES.get(index), index) {
            (Some(&Type::INLINE_UNIFORM_BLOCK), _) => "bytes of inline uniform blocks".into(),
            (Some(ty), _) => format!("descriptors of type {ty:?}"),
            (None, INLINE_BLOCKS) => "inline uniform blocks".into(),
            (None, _) => "sets".into(),
        }
    }
}

pub(crate) struct DescriptorPool {
    sets: Children<DescriptorSet>,
    sizes: Amounts,
    used: Mutex<Amounts>,
}

object!(DescriptorPool, vk::DescriptorPool);

impl DescriptorPool {
    /// Fails unless the pool can hold `wanted` in all.
    fn check_room(&self, device: &Device, wanted: &Amounts) -> Result {
        let Some(index) = (0..=SETS).find(|&index| wanted.0[index] > self.sizes.0[index]) else {
            return Ok(());
        };
        let code = vk::Result::ERROR_OUT_OF_POOL_MEMORY;
        let size = self.sizes.0[index];
        let total = wanted.0[index];
        let enabled = &device.enabled;
        let maintenance1 = ash::khr::maintenance1::NAME;
        // Since Vulkan 1.1 an app may fill a pool until it fails, and then make another.
        if enabled.api_version >= vk::API_VERSION_1_1 || enabled.extensions.contains(&maintenance1)
        {
            log::info!(
                "a descriptor pool ran out: it holds {size} {}, not {total}",
                Amounts::name(index)
            );
            return Err(Error::from(code));
        }
        let what = format_args!("a total of {total} {}", Amounts::name(index));
        Err(refusal_past(code, what, "the size of the pool", size))
    }
}

pub(crate) fn create(
    _: &Device,
    info: &Valid<vk::DescriptorPoolCreateInfo>,
    allocator: Allocator,
    pool: New<DescriptorPool>,
) -> Result {
    let mut sizes = Amounts::default();
    for size in info.p_pool_sizes()? {
        sizes.add_descriptors(size.ty, size.descriptor_count);
    }
    let inline = info.next::<vk::DescriptorPoolInlineUniformBlockCreateInfo>();
    sizes.0[INLINE_BLOCKS] = inline.map_or(0, |it| it.max_inline_uniform_block_bindings.into());
    sizes.0[SETS] = info.max_sets.into();
    pool.create(
        allocator,
        DescriptorPool {
            sets: Children::new(allocator),
            sizes,
            used: Mutex::default(),
        },
    )
}

pub(crate) fn reset(_: &Device, pool: &DescriptorPool, _: Unused<vk::DescriptorPoolResetFlags>) {
    pool.sets.clear();
    *pool.used.lock() = Amounts::default();
}

pub(crate) fn allocate_sets(
    device: &Device,
    info: &Valid<vk::DescriptorSetAllocateInfo>,
    handles: OutArray<vk::DescriptorSet>,
) -> Result {
    // SAFETY: Vulkan gives the array `descriptorSetCount` elements.
    let handles = unsafe { handles.nulled(info.descriptor_set_count as usize) };
    let layouts = info.p_set_layouts()?;
    let pool = info.descriptor_pool().get()?;
    let counts = info.next::<vk::DescriptorSetVariableDescriptorCountAllocateInfo>();
    let counts = counts
        .map(|counts| counts.p_descriptor_counts())
        .transpose()?
        .unwrap_or_default();
    let variable_count = |index| counts.get(index).map_or(0, |count: &Valid<u32>| **count);

    let mut used = pool.used.lock();
    let mut wanted = *used;
    for (index, layout) in layouts.iter().enumerate() {
        wanted.add_set(layout.get()?, variable_count(index));
    }
    pool.check_room(device, &wanted)?;
    pool.sets.allocate(handles, |index| {
        DescriptorSet::new(
            layouts[index].get()?,
            variable_count(index),
            &device.context.address_space,
        )
    })?;
    *used = wanted;
    Ok(())
}

pub(crate) fn free_sets(
    _: &Device,
    pool: &DescriptorPool,
    _: Count,
    sets: &[Valid<vk::DescriptorSet>],
) {
    let mut freed = Amounts::default();
    pool.sets
        .free(sets, |set| freed.add_set(&set.layout, set.variable_count));
    for (used, freed) in pool.used.lock().0.iter_mut().zip(freed.0) {
        *used -= freed;
    }
}
