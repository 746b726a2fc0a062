//! Descriptor set layouts: where each binding lies in a set.

use std::sync::Weak;

use ash::vk::{self, DescriptorType as Type};
use hornito_runtime::heap::DESCRIPTOR_BYTES;

use super::Slot;
use super::slot::SamplerUse;
use crate::abi::{Allocator, New, Output, Valid, object};
use crate::description::Description;
use crate::description::limits::DESCRIPTORS;
use crate::error::Result;
use crate::host;
use crate::objects::audit::refusal_past;
use crate::objects::device::Device;

const REFUSED: vk::Result = vk::Result::ERROR_UNKNOWN;

/// How much room bindings take, or equally where the next one starts.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Extent {
    pub(crate) slots: usize,
    pub(crate) dynamic_offsets: usize,
    pub(crate) inline_bytes: usize,
    /// In a descriptor buffer.
    pub(crate) stored_bytes: u64,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct BindingLayout {
    pub(crate) number: u32,
    pub(crate) ty: Type,
    /// Descriptors, or bytes of an inline uniform block. Where it is variable, this is the most.
    pub(crate) count: u32,
    pub(crate) start: Extent,
    pub(crate) stages: vk::ShaderStageFlags,
    pub(crate) flags: vk::DescriptorBindingFlags,
}

impl BindingLayout {
    pub(crate) fn is_dynamic(&self) -> bool {
        matches!(
            self.ty,
            Type::UNIFORM_BUFFER_DYNAMIC | Type::STORAGE_BUFFER_DYNAMIC
        )
    }

    pub(crate) fn is_inline(&self) -> bool {
        self.ty == Type::INLINE_UNIFORM_BLOCK
    }

    fn is_variable(&self) -> bool {
        self.flags
            .contains(vk::DescriptorBindingFlags::VARIABLE_DESCRIPTOR_COUNT)
    }

    /// Its count in a set that is allocated with `variable_count`.
    pub(super) fn count_in_set(&self, variable_count: u32) -> u32 {
        if self.is_variable() {
            self.count.min(variable_count)
        } else {
            self.count
        }
    }

    /// An inline uniform block takes one slot, which points at its bytes.
    pub(crate) fn slots(&self) -> usize {
        if self.is_inline() {
            self.count.min(1) as usize
        } else {
            self.count as usize
        }
    }

    /// Its size in a descriptor buffer.
    pub(super) fn stored_bytes(&self) -> u64 {
        let count = u64::from(self.count);
        if self.is_inline() {
            count.next_multiple_of(DESCRIPTOR_BYTES.into())
        } else {
            count * u64::from(DESCRIPTOR_BYTES)
        }
    }

    fn end(&self) -> Extent {
        let count_if = |condition| if condition { self.count as usize } else { 0 };
        Extent {
            slots: self.start.slots + self.slots(),
            dynamic_offsets: self.start.dynamic_offsets + count_if(self.is_dynamic()),
            inline_bytes: self.start.inline_bytes + count_if(self.is_inline()),
            stored_bytes: self.start.stored_bytes + self.stored_bytes(),
        }
    }
}

#[derive(PartialEq)]
pub(crate) struct DescriptorSetLayout {
    /// In order of their numbers.
    pub(super) bindings: Vec<BindingLayout>,
    pub(crate) flags: vk::DescriptorSetLayoutCreateFlags,
    immutable_samplers: Vec<ImmutableSampler>,
}

#[derive(PartialEq)]
struct ImmutableSampler {
    slot: usize,
    sampler: SamplerUse,
}

object!(DescriptorSetLayout, vk::DescriptorSetLayout);

impl DescriptorSetLayout {
    fn new(
        description: &Description,
        info: &Valid<vk::DescriptorSetLayoutCreateInfo>,
    ) -> Result<Self> {
        let flags = info.next::<vk::DescriptorSetLayoutBindingFlagsCreateInfo>();
        let flags = flags
            .map(|flags| flags.p_binding_flags())
            .transpose()?
            .unwrap_or_default();
        let describe =
            |(index, binding): (usize, &Valid<vk::DescriptorSetLayoutBinding>)| BindingLayout {
                number: binding.binding,
                ty: binding.descriptor_type,
                count: binding.descriptor_count,
                start: Extent::default(),
                stages: binding.stage_flags,
                flags: flags.get(index).map(|flags| **flags).unwrap_or_default(),
            };
        let infos = info.p_bindings()?;
        let mut bindings = host::memory::collect(infos.iter().enumerate().map(describe).map(Ok))?;
        bindings.sort_unstable_by_key(|binding| binding.number);
        let mut end = Extent::default();
        for binding in &mut bindings {
            let limit = description.properties.max_inline_uniform_block_size;
            if binding.is_inline() && binding.count > limit {
                let what = format_args!("an inline uniform block of {} bytes", binding.count);
                return Err(refusal_past(
                    REFUSED,
                    what,
                    "maxInlineUniformBlockSize",
                    limit,
                ));
            }
            binding.start = end;
            end = binding.end();
        }
        // `maxPerSetDescriptors` is only what a device promises. Most take far larger sets.
        if end.slots > DESCRIPTORS as usize {
            let what = format_args!("a set of {} descriptors", end.slots);
            return Err(refusal_past(REFUSED, what, "Hornito's own", DESCRIPTORS));
        }
        let mut layout = Self {
            bindings,
            flags: info.flags,
            immutable_samplers: Vec::new(),
        };
        for binding in infos {
            let first = layout
                .binding(binding.binding)
                .map_or(0, |binding| binding.start.slots);
            for (slot, sampler) in (first..).zip(binding.p_immutable_samplers()) {
                let sampler = SamplerUse::new(sampler.get()?);
                host::memory::push(
                    &mut layout.immutable_samplers,
                    ImmutableSampler { slot, sampler },
                )?;
            }
        }
        Ok(layout)
    }

    /// In order of their numbers.
    pub(crate) fn bindings(&self) -> &[BindingLayout] {
        &self.bindings
    }

    pub(crate) fn binding(&self, number: u32) -> Option<&BindingLayout> {
        let index = self
            .bindings
            .binary_search_by_key(&number, |binding| binding.number)
            .ok()?;
        Some(&self.bindings[index])
    }

    /// The size of a set whose variable-sized binding, if it has one, has at most `variable_count`
    /// elements.
    pub(crate) fn extent(&self, variable_count: u32) -> Extent {
        self.bindings.last().map_or(Extent::default(), |&last| {
            let count = last.count_in_set(variable_count);
            BindingLayout { count, ..last }.end()
        })
    }

    /// Appends the slots of a set that nothing has been written to.
    pub(crate) fn append_slots(&self, variable_count: u32, slots: &mut Vec<Slot>) -> Result {
        let count = self.extent(variable_count).slots;
        host::memory::grow(slots, count)?;
        let start = slots.len();
        slots.resize(start + count, Slot::Unwritten);
        let present = self
            .immutable_samplers
            .iter()
            .filter(|immutable| immutable.slot < count);
        for ImmutableSampler { slot, sampler } in present {
            slots[start + slot] = Slot::Texels {
                view: Weak::new(),
                sampler: Some(sampler.clone()),
                immutable: true,
                tokens: Box::default(),
            };
        }
        Ok(())
    }
}

pub(crate) fn create(
    device: &Device,
    info: &Valid<vk::DescriptorSetLayoutCreateInfo>,
    allocator: Allocator,
    out: New<DescriptorSetLayout>,
) -> Result {
    let layout = DescriptorSetLayout::new(device.description(), info)?;
    if let Some(audit) = device.audit() {
        audit.set_layout(&layout);
    }
    out.create(allocator, layout)
}

pub(crate) fn get_support(
    device: &Device,
    info: &Valid<vk::DescriptorSetLayoutCreateInfo>,
    support: &mut Output<vk::DescriptorSetLayoutSupport>,
) {
    let description = device.description();
    let layout = DescriptorSetLayout::new(description, info).ok();
    support.edit(|support| support.supported = layout.is_some().into());
    let last = layout.and_then(|layout| layout.bindings.last().copied());
    let properties = &description.properties;
    let most = match last.filter(|last| last.is_variable()) {
        None => 0,
        Some(last) if last.is_inline() => properties.max_inline_uniform_block_size,
        Some(last) => DESCRIPTORS - last.start.slots as u32,
    };
    support.edit_next::<vk::DescriptorSetVariableDescriptorCountLayoutSupport>(|support| {
        support.max_variable_descriptor_count = most;
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A layout of (number, type, count), where the first in the list has a variable count.
    fn layout(bindings: &[(u32, Type, u32)]) -> Result<DescriptorSetLayout> {
        let binding =
            |&(binding, descriptor_type, descriptor_count)| vk::DescriptorSetLayoutBinding {
                binding,
                descriptor_type,
                descriptor_count,
                ..Default::default()
            };
        let bindings: Vec<_> = bindings.iter().map(binding).collect();
        let mut flags = vk::DescriptorSetLayoutBindingFlagsCreateInfo::default()
            .binding_flags(&[vk::DescriptorBindingFlags::VARIABLE_DESCRIPTOR_COUNT]);
        let info = vk::DescriptorSetLayoutCreateInfo::default()
            .bindings(&bindings)
            .push_next(&mut flags);
        // SAFETY: the structure points to the two above, which outlive it.
        DescriptorSetLayout::new(&Description::strict(), &unsafe { Valid::new(info) })
    }

    #[test]
    fn bindings_lie_in_order_of_their_numbers() {
        let layout = layout(&[
            (9, Type::STORAGE_BUFFER, 100),
            (4, Type::INLINE_UNIFORM_BLOCK, 32),
            (2, Type::STORAGE_BUFFER_DYNAMIC, 3),
            (3, Type::UNIFORM_BUFFER, 0),
        ])
        .unwrap();
        assert_eq!(
            layout.binding(9).unwrap().start,
            Extent {
                slots: 4,
                dynamic_offsets: 3,
                inline_bytes: 32,
                stored_bytes: 128,
            }
        );
        assert!(layout.binding(5).is_none());
        assert_eq!(
            [0, 10, u32::MAX].map(|count| layout.extent(count).slots),
            [4, 14, 104]
        );
    }

    #[test]
    fn a_layout_past_the_limit_is_refused() {
        assert!(layout(&[(0, Type::STORAGE_BUFFER, DESCRIPTORS)]).is_ok());
        assert!(
            layout(&[
                (1, Type::STORAGE_BUFFER, u32::MAX),
                (0, Type::STORAGE_BUFFER, 1)
            ])
            .is_err()
        );
    }
}
