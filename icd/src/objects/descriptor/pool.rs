//! Descriptor pools. Each set allocates for itself, so a pool never fragments and runs out only of
//! sets.

use ash::vk;

use super::DescriptorSet;
use crate::abi::{Allocator, Children, Count, New, OutArray, Unused, Valid, object};
use crate::error::Result;
use crate::objects::device::Device;

pub(crate) struct DescriptorPool {
    sets: Children<DescriptorSet>,
    max_sets: usize,
}

object!(DescriptorPool, vk::DescriptorPool);

pub(crate) fn create(
    _: &Device,
    info: &Valid<vk::DescriptorPoolCreateInfo>,
    allocator: Allocator,
    pool: New<DescriptorPool>,
) -> Result {
    pool.create(
        allocator,
        DescriptorPool {
            sets: Children::new(allocator),
            max_sets: info.max_sets as usize,
        },
    )
}

pub(crate) fn reset(_: &Device, pool: &DescriptorPool, _: Unused<vk::DescriptorPoolResetFlags>) {
    pool.sets.clear();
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
    if pool.sets.count() + layouts.len() > pool.max_sets {
        return Err(vk::Result::ERROR_OUT_OF_POOL_MEMORY.into());
    }
    let counts = info.next::<vk::DescriptorSetVariableDescriptorCountAllocateInfo>();
    let counts = counts
        .map(|counts| counts.p_descriptor_counts())
        .transpose()?
        .unwrap_or_default();
    pool.sets.allocate(handles, |index| {
        let variable_count = counts.get(index).map_or(0, |count| **count);
        DescriptorSet::new(
            layouts[index].get()?,
            variable_count,
            &device.context.address_space,
        )
    })
}

pub(crate) fn free_sets(
    _: &Device,
    pool: &DescriptorPool,
    _: Count,
    sets: &[Valid<vk::DescriptorSet>],
) {
    pool.sets.free(sets);
}
