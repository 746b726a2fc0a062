//! Descriptor update templates.

use std::ffi::c_void;

use ash::vk;

use super::set::finish_update;
use super::update::{Infos, Place};
use super::{DescriptorSet, Write};
use crate::abi::{Allocator, New, Shared, Valid, field, object};
use crate::device::Device;
use crate::error::Result;
use crate::host_memory;

pub(crate) struct UpdateTemplate {
    entries: Vec<vk::DescriptorUpdateTemplateEntry>,
    /// Whether the template pushes descriptors for drawing.
    pub(crate) for_graphics: bool,
}

object!(UpdateTemplate, vk::DescriptorUpdateTemplate);

impl UpdateTemplate {
    pub(crate) fn writes<'a>(
        &'a self,
        data: &'a Valid<*const c_void>,
    ) -> impl Iterator<Item = Write<'a>> {
        self.entries.iter().map(|entry| {
            let start =
                data.cast::<u8>()
                    .wrapping_add(if data.is_null() { 0 } else { entry.offset });
            Write {
                place: Place {
                    binding: entry.dst_binding,
                    element: entry.dst_array_element,
                    count: entry.descriptor_count,
                },
                ty: entry.descriptor_type,
                // SAFETY: the data that comes with a template is laid out as its entries say.
                infos: unsafe { Infos::new(start, entry.stride) },
            }
        })
    }
}

pub(crate) fn create(
    _: &Device,
    info: &Valid<vk::DescriptorUpdateTemplateCreateInfo>,
    allocator: Allocator,
    template: New<UpdateTemplate>,
) -> Result {
    let entries = field!(info.p_descriptor_update_entries[descriptor_update_entry_count])?;
    let entries = host_memory::collect(entries.iter().map(|entry| Ok(**entry)))?;
    let for_graphics = info.template_type == vk::DescriptorUpdateTemplateType::PUSH_DESCRIPTORS_KHR
        && info.pipeline_bind_point != vk::PipelineBindPoint::COMPUTE;
    template.create(
        allocator,
        UpdateTemplate {
            entries,
            for_graphics,
        },
    )
}

pub(crate) fn update_set(
    _: &Device,
    set: &Shared<DescriptorSet>,
    template: &UpdateTemplate,
    data: Valid<*const c_void>,
) -> Result {
    finish_update(
        set,
        template
            .writes(&data)
            .try_for_each(|write| write.apply_to_set(set)),
    )
}
