//! Descriptor update templates.

use std::ffi::c_void;

use ash::vk;

use super::update::{Infos, Place};
use super::{DescriptorSet, Write};
use crate::abi::{Allocator, New, Shared, Valid, field, object};
use crate::device::Device;
use crate::error::{Result, invalid};

pub(crate) struct UpdateTemplate {
    entries: Vec<vk::DescriptorUpdateTemplateEntry>,
    /// Whether the template pushes descriptors for drawing.
    pub(crate) for_graphics: bool,
}

object!(UpdateTemplate, vk::DescriptorUpdateTemplate);

impl UpdateTemplate {
    pub(crate) fn writes<'a>(&'a self, data: &'a Valid<*const c_void>) -> impl Iterator<Item = Result<Write<'a>>> {
        self.entries.iter().map(|entry| {
            if data.is_null() {
                return Err(invalid!("pData is null"));
            }
            Ok(Write {
                place: Place {
                    binding: entry.dst_binding,
                    element: entry.dst_array_element,
                    count: entry.descriptor_count,
                },
                ty: entry.descriptor_type,
                // SAFETY: the data that comes with a template is laid out as its entries say.
                infos: unsafe { Infos::new(data.cast::<u8>().wrapping_add(entry.offset), entry.stride) },
            })
        })
    }
}

pub(crate) fn create(
    _: &Device,
    info: &Valid<vk::DescriptorUpdateTemplateCreateInfo>,
    allocator: Allocator,
    template: New<UpdateTemplate>,
) -> Result {
    let entries = field!(info.p_descriptor_update_entries[descriptor_update_entry_count]);
    let entries = entries.iter().map(|entry| **entry).collect();
    let for_graphics = info.template_type == vk::DescriptorUpdateTemplateType::PUSH_DESCRIPTORS_KHR
        && info.pipeline_bind_point != vk::PipelineBindPoint::COMPUTE;
    template.create(allocator, UpdateTemplate { entries, for_graphics })
}

pub(crate) fn update_set(
    _: &Device,
    set: &Shared<DescriptorSet>,
    template: &UpdateTemplate,
    data: Valid<*const c_void>,
) -> Result {
    template.writes(&data).try_for_each(|write| write?.apply_to_set(set)).map_err(|error| error.about(set))
}
