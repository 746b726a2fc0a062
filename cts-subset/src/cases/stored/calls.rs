//! The calls that make pipelines for descriptors in memory, and the commands for heaps.

use std::ffi::CStr;

use ash::Device;
use hornito_registry::vk;

use super::describe::range_of;
use crate::harness::{Buffer, Gpu, Outcome, PipelineOptions, Stop};

/// The commands for heaps, which ash does not load.
pub struct HeapCommands {
    pub write_samplers: vk::PFN_vkWriteSamplerDescriptorsEXT,
    pub write_resources: vk::PFN_vkWriteResourceDescriptorsEXT,
    pub bind_samplers: vk::PFN_vkCmdBindSamplerHeapEXT,
    pub bind_resources: vk::PFN_vkCmdBindResourceHeapEXT,
    pub push_data: vk::PFN_vkCmdPushDataEXT,
}

impl HeapCommands {
    pub fn load(gpu: &Gpu) -> Outcome<Self> {
        /// # Safety
        /// `F` is the type of the command `name`.
        unsafe fn load<F>(gpu: &Gpu, name: &CStr) -> Outcome<F> {
            // SAFETY: the device is live, and the caller has given the function's type.
            unsafe {
                let function = gpu
                    .instance
                    .get_device_proc_addr(gpu.device.handle(), name.as_ptr());
                let function = function.ok_or(Stop::Failed(format!("{name:?} is missing")))?;
                Ok(std::mem::transmute_copy(&function))
            }
        }
        // SAFETY: each field has the type of its command.
        unsafe {
            Ok(Self {
                write_samplers: load(gpu, c"vkWriteSamplerDescriptorsEXT")?,
                write_resources: load(gpu, c"vkWriteResourceDescriptorsEXT")?,
                bind_samplers: load(gpu, c"vkCmdBindSamplerHeapEXT")?,
                bind_resources: load(gpu, c"vkCmdBindResourceHeapEXT")?,
                push_data: load(gpu, c"vkCmdPushDataEXT")?,
            })
        }
    }
}

pub fn heap_info(heap: &Buffer) -> vk::BindHeapInfoEXT<'static> {
    vk::BindHeapInfoEXT {
        heap_range: range_of(heap),
        ..Default::default()
    }
}

/// A mapping for all resources at one binding of set 0.
pub fn mapping<'a>(
    binding: u32,
    source: vk::DescriptorMappingSourceEXT,
    source_data: vk::DescriptorMappingSourceDataEXT<'a>,
) -> vk::DescriptorSetAndBindingMappingEXT<'a> {
    vk::DescriptorSetAndBindingMappingEXT {
        first_binding: binding,
        binding_count: 1,
        resource_mask: vk::SpirvResourceTypeFlagsEXT::ALL,
        source,
        source_data,
        ..Default::default()
    }
}

pub fn mapping_list<'a>(
    mappings: &'a [vk::DescriptorSetAndBindingMappingEXT<'a>],
) -> vk::ShaderDescriptorSetAndBindingMappingInfoEXT<'a> {
    vk::ShaderDescriptorSetAndBindingMappingInfoEXT {
        mapping_count: mappings.len() as u32,
        p_mappings: mappings.as_ptr(),
        ..Default::default()
    }
}

pub fn buffer_pipeline(
    gpu: &Gpu,
    words: &[u32],
    layout: vk::PipelineLayout,
) -> Outcome<vk::Pipeline> {
    let flags = vk::PipelineCreateFlags::DESCRIPTOR_BUFFER_EXT;
    let options = PipelineOptions {
        flags,
        ..Default::default()
    };
    Ok(gpu.try_pipeline(
        &vk::ShaderModuleCreateInfo::default().code(words),
        layout,
        &options,
    )?)
}

pub fn heap_pipeline(
    gpu: &Gpu,
    words: &[u32],
    mappings: &[vk::DescriptorSetAndBindingMappingEXT<'_>],
) -> Outcome<vk::Pipeline> {
    let mut code = vk::ShaderModuleCreateInfo::default().code(words);
    let mut list = mapping_list(mappings);
    let mut flags = vk::PipelineCreateFlags2CreateInfoKHR::default()
        .flags(vk::PIPELINE_CREATE_2_DESCRIPTOR_HEAP_BIT_EXT);
    let stage = vk::PipelineShaderStageCreateInfo::default()
        .stage(vk::ShaderStageFlags::COMPUTE)
        .name(c"main")
        .push_next(&mut code)
        .push_next(&mut list);
    let info = vk::ComputePipelineCreateInfo::default()
        .stage(stage)
        .push_next(&mut flags);
    // SAFETY: the structures are complete, and the pipeline is new.
    unsafe {
        let made = gpu
            .device
            .create_compute_pipelines(vk::PipelineCache::null(), &[info], None);
        Ok(gpu.own(
            made.map_err(|(_, error)| error)?[0],
            Device::destroy_pipeline,
        ))
    }
}
