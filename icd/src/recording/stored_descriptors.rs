//! Recording the binding of descriptor buffers and descriptor heaps.
//!
//! Only addresses are recorded. What lies there is read when a dispatch runs.

use hornito_registry::vk::{self, PipelineBindPoint};
use hornito_runtime::heap::Heap;
use hornito_runtime::limits::PUSH_CONSTANTS;

use super::CommandBuffer;
use super::command::Command;
use super::compute::{bind_point, push_set, record_push, set_numbers};
use crate::abi::{Count, Unused, Valid};
use crate::error::{Result, defect};
use crate::host;
use crate::objects::audit::refusal_past;
use crate::objects::descriptor::stored::{BoundHeap, Rebinding, StateKinds};
use crate::objects::pipeline::layout::PipelineLayout;

pub(crate) fn bind_buffers(
    commands: &CommandBuffer,
    _: Count,
    infos: &[Valid<vk::DescriptorBufferBindingInfoEXT>],
) -> Result {
    if let Some(audit) = commands.audit() {
        audit.descriptor_buffers(infos);
    }
    commands.edit(|state| {
        state.descriptor_buffers = host::memory::collect(infos.iter().map(|it| Ok(it.address)))?;
        state.displace(StateKinds::BUFFERS | StateKinds::HEAPS, StateKinds::empty())
    })
}

pub(crate) fn set_offsets(
    commands: &CommandBuffer,
    point: PipelineBindPoint,
    _: Unused<vk::PipelineLayout>,
    first: u32,
    _: Count,
    buffers: &[Valid<u32>],
    offsets: &[Valid<vk::DeviceSize>],
) -> Result {
    if point != PipelineBindPoint::COMPUTE {
        return Ok(());
    }
    let numbers = set_numbers(commands, first, buffers.len())?;
    if let Some(audit) = commands.audit() {
        audit.descriptor_buffer_offsets(offsets);
    }
    commands.edit(|state| {
        state.displace(StateKinds::SETS | StateKinds::HEAPS, StateKinds::BUFFERS)?;
        for (number, (buffer, offset)) in numbers.zip(buffers.iter().zip(offsets)) {
            let buffer = **buffer;
            let unbound = || {
                defect!(
                    Descriptor,
                    "no descriptor buffer is bound at index {buffer}"
                )
            };
            let start = state
                .descriptor_buffers
                .get(buffer as usize)
                .ok_or_else(unbound)?;
            let address = start.saturating_add(**offset);
            state
                .recording
                .push(Command::Rebind(Rebinding::Set { number, address }))?;
        }
        Ok(())
    })
}

pub(crate) fn set_offsets2(
    commands: &CommandBuffer,
    info: &Valid<vk::SetDescriptorBufferOffsetsInfoEXT>,
) -> Result {
    set_offsets(
        commands,
        bind_point(info.stage_flags),
        Unused::default(),
        info.first_set,
        Count::default(),
        info.p_buffer_indices()?,
        info.p_offsets()?,
    )
}

/// Embedded samplers are a pushed set that holds nothing but its layout's immutable samplers.
pub(crate) fn bind_embedded_samplers(
    commands: &CommandBuffer,
    point: PipelineBindPoint,
    layout: &PipelineLayout,
    number: u32,
) -> Result {
    if point != PipelineBindPoint::COMPUTE {
        return Ok(());
    }
    commands.edit(|state| state.displace(StateKinds::SETS, StateKinds::empty()))?;
    push_set(commands, layout, number, std::iter::empty())
}

pub(crate) fn bind_embedded_samplers2(
    commands: &CommandBuffer,
    info: &Valid<vk::BindDescriptorBufferEmbeddedSamplersInfoEXT>,
) -> Result {
    let point = bind_point(info.stage_flags);
    bind_embedded_samplers(commands, point, info.layout().get()?, info.set)
}

fn bind_heap(commands: &CommandBuffer, heap: Heap, info: &vk::BindHeapInfoEXT) -> Result {
    let vk::DeviceAddressRangeKHR { address, size } = info.heap_range;
    let properties = &commands.description.properties;
    let (name, limit) = match heap {
        Heap::Resource => ("maxResourceHeapSize", properties.max_resource_heap_size),
        Heap::Sampler => ("maxSamplerHeapSize", properties.max_sampler_heap_size),
    };
    if size > limit {
        let what = format_args!("a heap of {size} bytes");
        return Err(refusal_past(vk::Result::ERROR_UNKNOWN, what, name, limit));
    }
    if let Some(audit) = commands.audit() {
        audit.heap(heap, address);
    }
    let start = info.reserved_range_offset;
    let reserved = start..start.saturating_add(info.reserved_range_size);
    let bound = BoundHeap {
        address,
        size,
        reserved,
    };
    commands.edit(|state| {
        state.displace(!StateKinds::HEAPS, StateKinds::HEAPS)?;
        state
            .recording
            .push(Command::Rebind(Rebinding::Heap(heap, bound.into())))
    })
}

pub(crate) fn bind_resource_heap(
    commands: &CommandBuffer,
    info: &Valid<vk::BindHeapInfoEXT>,
) -> Result {
    bind_heap(commands, Heap::Resource, info)
}

pub(crate) fn bind_sampler_heap(
    commands: &CommandBuffer,
    info: &Valid<vk::BindHeapInfoEXT>,
) -> Result {
    bind_heap(commands, Heap::Sampler, info)
}

/// A secondary command buffer is told which heaps its primary one will have bound.
pub(super) fn inherit_heaps(
    commands: &CommandBuffer,
    heaps: &Valid<vk::CommandBufferInheritanceDescriptorHeapInfoEXT>,
) -> Result {
    let resources = heaps.p_resource_heap_bind_info();
    resources.map_or(Ok(()), |info| bind_resource_heap(commands, info))?;
    let samplers = heaps.p_sampler_heap_bind_info();
    samplers.map_or(Ok(()), |info| bind_sampler_heap(commands, info))
}

pub(crate) fn push_data(commands: &CommandBuffer, info: &Valid<vk::PushDataInfoEXT>) -> Result {
    let offset = info.offset as usize;
    let size = info.data.size;
    if offset.saturating_add(size) > PUSH_CONSTANTS as usize {
        let what = format_args!("a push of {size} bytes at offset {offset}");
        let code = vk::Result::ERROR_UNKNOWN;
        return Err(refusal_past(code, what, "maxPushDataSize", PUSH_CONSTANTS));
    }
    commands.edit(|state| {
        state.displace(!StateKinds::HEAPS, StateKinds::HEAPS)?;
        record_push(state, offset, info.data()?)
    })
}
