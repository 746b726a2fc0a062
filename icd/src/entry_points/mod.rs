//! Every Vulkan command, beside the function that implements it.
//!
//! A row is all that a command needs: its C function, panic guard and aliases follow from it, and
//! it compiles only if the function's parameters match the command's (see [`crate::abi`] for the
//! types that they may have).

mod debug_report;
mod debug_utils;
mod exports;
mod graphics;
mod lookup;
mod row;

use hornito_registry::vk;

pub use self::exports::instance_proc_addr;
use self::graphics::{Surface, cannot_draw, cannot_present};
use self::row::{Row, rows};
use crate::abi::{self, Capacity, List, Unused, destroy_child};
use crate::host::messengers::Messenger;
use crate::objects::acceleration::{self, AccelerationStructure};
use crate::objects::descriptor::stored::{self, write::no_capture_replay};
use crate::objects::device::{self, Device};
use crate::objects::generated;
use crate::objects::image::{self, conversion, sampler, sparse, view};
use crate::objects::instance::{self, Instance};
use crate::objects::physical_device::{self, PhysicalDevice};
use crate::objects::render_pass::{self, RenderPass, framebuffer};
use crate::objects::sync::{self, event, fence, semaphore};
use crate::objects::timestamps;
use crate::objects::{buffer, descriptor, memory, pipeline, private_data, query_pool};
use crate::queues::{self, Queue, QueueSet, submit};
use crate::recording::stored_descriptors;
use crate::recording::{self, CommandBuffer, barrier, compute, image_transfer, query, transfer};
use crate::recording::{by_address, condition, indirect_copy};

/// A command whose outcome does not depend on its arguments. Each `_` is one of them, after the
/// first handle.
macro_rules! always {
    ($parent:ident $(, $argument:tt)* => $outcome:expr) => {
        |_: &$parent, $(_: Unused<$argument>),*| $outcome
    };
}

/// A command that has no effect on this device.
macro_rules! nothing {
    ($($arguments:tt)*) => { always!($($arguments)* => ()) };
}

/// A command that would draw.
macro_rules! drawing {
    ($($argument:tt),*) => { always!(CommandBuffer $(, $argument)* => cannot_draw()) };
}

static ROWS: &[Row] = rows! {
    [API_VERSION_1_0, -] {
        PFN_vkGetInstanceProcAddr => lookup::for_instance;
        PFN_vkGetDeviceProcAddr => lookup::for_device;

        PFN_vkCreateInstance => instance::create;
        PFN_vkDestroyInstance => abi::destroy::<Instance>;
        PFN_vkEnumerateInstanceExtensionProperties => instance::enumerate_extensions;
        PFN_vkEnumerateInstanceLayerProperties => instance::enumerate_layers;
        PFN_vkEnumeratePhysicalDevices => instance::enumerate_physical_devices;

        PFN_vkEnumerateDeviceExtensionProperties => physical_device::enumerate_extensions;
        PFN_vkEnumerateDeviceLayerProperties => physical_device::enumerate_none;
        PFN_vkGetPhysicalDeviceFeatures => physical_device::get_features;
        PFN_vkGetPhysicalDeviceProperties => physical_device::get_properties;
        PFN_vkGetPhysicalDeviceQueueFamilyProperties => physical_device::get_queue_families;
        PFN_vkGetPhysicalDeviceMemoryProperties => physical_device::get_memory_properties;
        PFN_vkGetPhysicalDeviceFormatProperties => physical_device::get_format_properties;
        PFN_vkGetPhysicalDeviceImageFormatProperties => physical_device::get_image_format_properties;
        PFN_vkGetPhysicalDeviceSparseImageFormatProperties => sparse::get_format_properties;

        PFN_vkCreateDevice => device::create::<QueueSet>;
        PFN_vkDestroyDevice => abi::destroy::<Device>;
        PFN_vkGetDeviceQueue => device::get_queue;
        PFN_vkDeviceWaitIdle => device::wait_idle;
        PFN_vkQueueSubmit => submit::submit;
        PFN_vkQueueWaitIdle => queues::wait_idle;
        PFN_vkQueueBindSparse => submit::bind_sparse;

        PFN_vkAllocateMemory => memory::allocate;
        PFN_vkFreeMemory => destroy_child::<Device, memory::DeviceMemory>;
        PFN_vkMapMemory => memory::mapping::map;
        PFN_vkUnmapMemory => memory::mapping::unmap;
        PFN_vkFlushMappedMemoryRanges => memory::mapping::flush;
        PFN_vkInvalidateMappedMemoryRanges => memory::mapping::invalidate;
        PFN_vkGetDeviceMemoryCommitment => memory::get_commitment;

        PFN_vkCreateBuffer => buffer::create;
        PFN_vkDestroyBuffer => destroy_child::<Device, buffer::Buffer>;
        PFN_vkGetBufferMemoryRequirements => buffer::get_memory_requirements;
        PFN_vkBindBufferMemory => buffer::bind_memory;
        PFN_vkCmdCopyBuffer => transfer::copy_buffer;
        PFN_vkCmdFillBuffer => transfer::fill_buffer;
        PFN_vkCmdUpdateBuffer => transfer::update_buffer;

        PFN_vkGetImageSparseMemoryRequirements => sparse::get_requirements;
        PFN_vkCreateImage => image::create;
        PFN_vkDestroyImage => destroy_child::<Device, image::Image>;
        PFN_vkGetImageMemoryRequirements => image::binding::get_memory_requirements;
        PFN_vkBindImageMemory => image::binding::bind_memory;
        PFN_vkGetImageSubresourceLayout => image::get_subresource_layout;
        PFN_vkCreateImageView => view::create;
        PFN_vkDestroyImageView => destroy_child::<Device, view::ImageView>;
        PFN_vkCreateBufferView => view::create_for_buffer;
        PFN_vkDestroyBufferView => destroy_child::<Device, view::BufferView>;
        PFN_vkCreateSampler => sampler::create;
        PFN_vkDestroySampler => destroy_child::<Device, sampler::Sampler>;
        PFN_vkCmdCopyImage => image_transfer::copy;
        PFN_vkCmdCopyBufferToImage => image_transfer::copy_from_buffer;
        PFN_vkCmdCopyImageToBuffer => image_transfer::copy_to_buffer;
        PFN_vkCmdBlitImage => image_transfer::blit;
        PFN_vkCmdResolveImage => image_transfer::resolve;
        PFN_vkCmdClearColorImage => image_transfer::clear_color;
        PFN_vkCmdClearDepthStencilImage => image_transfer::clear_depth_stencil;

        PFN_vkCreateFence => fence::create;
        PFN_vkDestroyFence => destroy_child::<Device, fence::Fence>;
        PFN_vkResetFences => fence::reset;
        PFN_vkGetFenceStatus => fence::get_status;
        PFN_vkWaitForFences => fence::wait;
        PFN_vkCreateSemaphore => semaphore::create;
        PFN_vkDestroySemaphore => destroy_child::<Device, semaphore::Semaphore>;
        PFN_vkCreateEvent => event::create;
        PFN_vkDestroyEvent => destroy_child::<Device, event::Event>;
        PFN_vkGetEventStatus => event::get_status;
        PFN_vkSetEvent => event::set;
        PFN_vkResetEvent => event::reset;
        PFN_vkCmdSetEvent => barrier::set_event;
        PFN_vkCmdResetEvent => barrier::reset_event;
        PFN_vkCmdWaitEvents => barrier::wait_events;
        PFN_vkCmdPipelineBarrier => barrier::pipeline_barrier;

        PFN_vkCreateQueryPool => query_pool::create;
        PFN_vkDestroyQueryPool => destroy_child::<Device, query_pool::QueryPool>;
        PFN_vkGetQueryPoolResults => query_pool::get_results;
        PFN_vkCmdResetQueryPool => query::reset;
        PFN_vkCmdBeginQuery => query::begin;
        PFN_vkCmdEndQuery => query::end;
        PFN_vkCmdWriteTimestamp => query::write_timestamp;
        PFN_vkCmdCopyQueryPoolResults => query::copy_results;

        PFN_vkCreateShaderModule => pipeline::shader_module::create;
        PFN_vkDestroyShaderModule => destroy_child::<Device, pipeline::shader_module::ShaderModule>;
        PFN_vkCreatePipelineCache => pipeline::cache::create;
        PFN_vkDestroyPipelineCache => destroy_child::<Device, pipeline::cache::PipelineCache>;
        PFN_vkGetPipelineCacheData => pipeline::cache::get_data;
        PFN_vkMergePipelineCaches => nothing!(Device, _, _, _);
        PFN_vkCreatePipelineLayout => pipeline::layout::create;
        PFN_vkDestroyPipelineLayout => destroy_child::<Device, pipeline::layout::PipelineLayout>;
        PFN_vkCreateComputePipelines => pipeline::create_compute;
        PFN_vkDestroyPipeline => destroy_child::<Device, pipeline::Pipeline>;

        PFN_vkCreateDescriptorSetLayout => descriptor::layout::create;
        PFN_vkDestroyDescriptorSetLayout => destroy_child::<Device, descriptor::DescriptorSetLayout>;
        PFN_vkCreateDescriptorPool => descriptor::pool::create;
        PFN_vkDestroyDescriptorPool => destroy_child::<Device, descriptor::pool::DescriptorPool>;
        PFN_vkResetDescriptorPool => descriptor::pool::reset;
        PFN_vkAllocateDescriptorSets => descriptor::pool::allocate_sets;
        PFN_vkFreeDescriptorSets => descriptor::pool::free_sets;
        PFN_vkUpdateDescriptorSets => descriptor::update::update_sets;

        PFN_vkCreateCommandPool => recording::pool::create;
        PFN_vkDestroyCommandPool => destroy_child::<Device, recording::pool::CommandPool>;
        PFN_vkResetCommandPool => recording::pool::reset;
        PFN_vkAllocateCommandBuffers => recording::pool::allocate_buffers;
        PFN_vkFreeCommandBuffers => recording::pool::free_buffers;
        PFN_vkBeginCommandBuffer => recording::buffer::begin;
        PFN_vkEndCommandBuffer => recording::buffer::end;
        PFN_vkResetCommandBuffer => recording::buffer::reset;
        PFN_vkCmdExecuteCommands => recording::buffer::execute_commands;

        PFN_vkCmdBindPipeline => compute::bind_pipeline;
        PFN_vkCmdBindDescriptorSets => compute::bind_descriptor_sets;
        PFN_vkCmdPushConstants => compute::push_constants;
        PFN_vkCmdDispatch => compute::dispatch;
        PFN_vkCmdDispatchIndirect => compute::dispatch_indirect;

        PFN_vkCreateGraphicsPipelines => graphics::create_pipelines;
        PFN_vkCreateFramebuffer => framebuffer::create;
        PFN_vkDestroyFramebuffer => destroy_child::<Device, framebuffer::Framebuffer>;
        PFN_vkCreateRenderPass => render_pass::create::create;
        PFN_vkDestroyRenderPass => destroy_child::<Device, RenderPass>;
        PFN_vkGetRenderAreaGranularity => graphics::get_granularity;
        PFN_vkCmdSetViewport => nothing!(CommandBuffer, _, _, _);
        PFN_vkCmdSetScissor => nothing!(CommandBuffer, _, _, _);
        PFN_vkCmdSetLineWidth => nothing!(CommandBuffer, _);
        PFN_vkCmdSetDepthBias => nothing!(CommandBuffer, _, _, _);
        PFN_vkCmdSetBlendConstants => nothing!(CommandBuffer, _);
        PFN_vkCmdSetDepthBounds => nothing!(CommandBuffer, _, _);
        PFN_vkCmdSetStencilCompareMask => nothing!(CommandBuffer, _, _);
        PFN_vkCmdSetStencilWriteMask => nothing!(CommandBuffer, _, _);
        PFN_vkCmdSetStencilReference => nothing!(CommandBuffer, _, _);
        PFN_vkCmdBindIndexBuffer => nothing!(CommandBuffer, _, _, _);
        PFN_vkCmdBindVertexBuffers => nothing!(CommandBuffer, _, _, _, _);
        PFN_vkCmdBeginRenderPass => recording::render_pass::begin;
        PFN_vkCmdNextSubpass => recording::render_pass::next_subpass;
        PFN_vkCmdEndRenderPass => recording::render_pass::end;
        PFN_vkCmdClearAttachments => recording::render_pass::clear_attachments;
        PFN_vkCmdDraw => drawing!(_, _, _, _);
        PFN_vkCmdDrawIndexed => drawing!(_, _, _, _, _);
        PFN_vkCmdDrawIndirect => drawing!(_, _, _, _);
        PFN_vkCmdDrawIndexedIndirect => drawing!(_, _, _, _);
    }

    [API_VERSION_1_1, (khr::sampler_ycbcr_conversion)] {
        PFN_vkCreateSamplerYcbcrConversion => conversion::create;
        PFN_vkDestroySamplerYcbcrConversion => destroy_child::<Device, conversion::YcbcrConversion>;
    }
    [API_VERSION_1_1, -] {
        PFN_vkEnumerateInstanceVersion => instance::enumerate_version;
        PFN_vkGetDeviceQueue2 => device::get_queue2;
    }
    [API_VERSION_1_1, (khr::bind_memory2)] {
        PFN_vkBindBufferMemory2 => buffer::bind_memory2;
        PFN_vkBindImageMemory2 => image::binding::bind_memory2;
    }
    [API_VERSION_1_1, (khr::descriptor_update_template)] {
        PFN_vkCreateDescriptorUpdateTemplate => descriptor::template::create;
        PFN_vkDestroyDescriptorUpdateTemplate => destroy_child::<Device, descriptor::template::UpdateTemplate>;
        PFN_vkUpdateDescriptorSetWithTemplate => descriptor::template::update_set;
    }
    [API_VERSION_1_1, (khr::device_group)] {
        PFN_vkGetDeviceGroupPeerMemoryFeatures => device::get_peer_memory_features;
        PFN_vkCmdSetDeviceMask => nothing!(CommandBuffer, _);
        PFN_vkCmdDispatchBase => compute::dispatch_base;
    }
    [API_VERSION_1_1, (khr::device_group_creation)] {
        PFN_vkEnumeratePhysicalDeviceGroups => instance::enumerate_physical_device_groups;
    }
    [API_VERSION_1_1, (khr::external_fence_capabilities)] {
        PFN_vkGetPhysicalDeviceExternalFenceProperties => sync::external::get_fence_properties;
    }
    [API_VERSION_1_1, (khr::external_memory_capabilities)] {
        PFN_vkGetPhysicalDeviceExternalBufferProperties => physical_device::get_external_buffer_properties;
    }
    [API_VERSION_1_1, (khr::external_semaphore_capabilities)] {
        PFN_vkGetPhysicalDeviceExternalSemaphoreProperties => sync::external::get_semaphore_properties;
    }
    [API_VERSION_1_1, (khr::get_memory_requirements2)] {
        PFN_vkGetBufferMemoryRequirements2 => buffer::get_memory_requirements2;
        PFN_vkGetImageMemoryRequirements2 => image::binding::get_memory_requirements2;
        PFN_vkGetImageSparseMemoryRequirements2 => sparse::get_requirements2;
    }
    [API_VERSION_1_1, (khr::get_physical_device_properties2)] {
        PFN_vkGetPhysicalDeviceFeatures2 => physical_device::get_features2;
        PFN_vkGetPhysicalDeviceProperties2 => physical_device::get_properties2;
        PFN_vkGetPhysicalDeviceQueueFamilyProperties2 => physical_device::get_queue_families2;
        PFN_vkGetPhysicalDeviceMemoryProperties2 => physical_device::get_memory_properties2;
        PFN_vkGetPhysicalDeviceFormatProperties2 => physical_device::get_format_properties2;
        PFN_vkGetPhysicalDeviceImageFormatProperties2 => physical_device::get_image_format_properties2;
        PFN_vkGetPhysicalDeviceSparseImageFormatProperties2 => sparse::get_format_properties2;
    }
    [API_VERSION_1_1, (khr::maintenance1)] {
        PFN_vkTrimCommandPool => nothing!(Device, _, _);
    }
    [API_VERSION_1_1, (khr::maintenance3)] {
        PFN_vkGetDescriptorSetLayoutSupport => descriptor::layout::get_support;
    }

    [API_VERSION_1_2, -] {
        PFN_vkCmdDrawIndirectCount => drawing!(_, _, _, _, _, _);
        PFN_vkCmdDrawIndexedIndirectCount => drawing!(_, _, _, _, _, _);
    }
    [API_VERSION_1_2, (khr::buffer_device_address)] {
        PFN_vkGetBufferDeviceAddress => buffer::get_device_address;
        PFN_vkGetBufferOpaqueCaptureAddress => always!(Device, _ => 0_u64);
        PFN_vkGetDeviceMemoryOpaqueCaptureAddress => always!(Device, _ => 0_u64);
    }
    [API_VERSION_1_2, (khr::create_renderpass2)] {
        PFN_vkCreateRenderPass2 => render_pass::create::create2;
        PFN_vkCmdBeginRenderPass2 => recording::render_pass::begin;
        PFN_vkCmdNextSubpass2 => recording::render_pass::next_subpass2;
        PFN_vkCmdEndRenderPass2 => recording::render_pass::end2;
    }
    [API_VERSION_1_2, (ext::host_query_reset)] {
        PFN_vkResetQueryPool => query_pool::reset;
    }
    [API_VERSION_1_2, (khr::timeline_semaphore)] {
        PFN_vkGetSemaphoreCounterValue => semaphore::get_counter_value;
        PFN_vkSignalSemaphore => semaphore::signal;
        PFN_vkWaitSemaphores => semaphore::wait;
    }

    [API_VERSION_1_3, (khr::copy_commands2)] {
        PFN_vkCmdCopyBuffer2 => transfer::copy_buffer2;
        PFN_vkCmdCopyImage2 => image_transfer::copy2;
        PFN_vkCmdCopyBufferToImage2 => image_transfer::copy_from_buffer2;
        PFN_vkCmdCopyImageToBuffer2 => image_transfer::copy_to_buffer2;
        PFN_vkCmdBlitImage2 => image_transfer::blit2;
        PFN_vkCmdResolveImage2 => image_transfer::resolve2;
    }
    [API_VERSION_1_3, (khr::dynamic_rendering)] {
        PFN_vkCmdBeginRendering => recording::render_pass::dynamic::begin;
        PFN_vkCmdEndRendering => recording::render_pass::end;
    }
    [API_VERSION_1_3, (ext::extended_dynamic_state | ext::shader_object)] {
        PFN_vkCmdBindVertexBuffers2 => nothing!(CommandBuffer, _, _, _, _, _, _);
        PFN_vkCmdSetCullMode => nothing!(CommandBuffer, _);
        PFN_vkCmdSetDepthBoundsTestEnable => nothing!(CommandBuffer, _);
        PFN_vkCmdSetDepthCompareOp => nothing!(CommandBuffer, _);
        PFN_vkCmdSetDepthTestEnable => nothing!(CommandBuffer, _);
        PFN_vkCmdSetDepthWriteEnable => nothing!(CommandBuffer, _);
        PFN_vkCmdSetFrontFace => nothing!(CommandBuffer, _);
        PFN_vkCmdSetPrimitiveTopology => nothing!(CommandBuffer, _);
        PFN_vkCmdSetScissorWithCount => nothing!(CommandBuffer, _, _);
        PFN_vkCmdSetStencilOp => nothing!(CommandBuffer, _, _, _, _, _);
        PFN_vkCmdSetStencilTestEnable => nothing!(CommandBuffer, _);
        PFN_vkCmdSetViewportWithCount => nothing!(CommandBuffer, _, _);
    }
    [API_VERSION_1_3, (ext::extended_dynamic_state2 | ext::shader_object)] {
        PFN_vkCmdSetDepthBiasEnable => nothing!(CommandBuffer, _);
        PFN_vkCmdSetPrimitiveRestartEnable => nothing!(CommandBuffer, _);
        PFN_vkCmdSetRasterizerDiscardEnable => nothing!(CommandBuffer, _);
    }
    [API_VERSION_1_3, (khr::maintenance4)] {
        PFN_vkGetDeviceBufferMemoryRequirements => buffer::get_device_memory_requirements;
        PFN_vkGetDeviceImageMemoryRequirements => image::binding::get_device_memory_requirements;
        PFN_vkGetDeviceImageSparseMemoryRequirements => sparse::get_device_requirements;
    }
    [API_VERSION_1_3, (ext::private_data)] {
        PFN_vkCreatePrivateDataSlot => private_data::create;
        PFN_vkDestroyPrivateDataSlot => destroy_child::<Device, private_data::PrivateDataSlot>;
        PFN_vkGetPrivateData => private_data::get;
        PFN_vkSetPrivateData => private_data::set;
    }
    [API_VERSION_1_3, (khr::synchronization2)] {
        PFN_vkQueueSubmit2 => submit::submit2;
        PFN_vkCmdSetEvent2 => barrier::set_event2;
        PFN_vkCmdResetEvent2 => barrier::reset_event;
        PFN_vkCmdWaitEvents2 => barrier::wait_events2;
        PFN_vkCmdPipelineBarrier2 => barrier::pipeline_barrier2;
        PFN_vkCmdWriteTimestamp2 => query::write_timestamp;
    }
    [API_VERSION_1_3, (ext::tooling_info)] {
        PFN_vkGetPhysicalDeviceToolProperties => physical_device::enumerate_none;
    }

    [API_VERSION_1_4, (khr::dynamic_rendering_local_read)] {
        PFN_vkCmdSetRenderingAttachmentLocations => nothing!(CommandBuffer, _);
        PFN_vkCmdSetRenderingInputAttachmentIndices => nothing!(CommandBuffer, _);
    }
    [API_VERSION_1_4, (ext::host_image_copy)] {
        PFN_vkCopyMemoryToImage => recording::host_copy::copy_from_memory;
        PFN_vkCopyImageToMemory => recording::host_copy::copy_to_memory;
        PFN_vkCopyImageToImage => recording::host_copy::copy;
        PFN_vkTransitionImageLayout => recording::host_copy::transition;
    }
    [API_VERSION_1_4, (khr::line_rasterization | ext::line_rasterization)] {
        PFN_vkCmdSetLineStipple => nothing!(CommandBuffer, _, _);
    }
    [API_VERSION_1_4, (khr::maintenance5)] {
        PFN_vkCmdBindIndexBuffer2 => nothing!(CommandBuffer, _, _, _, _);
        PFN_vkGetDeviceImageSubresourceLayout => image::get_device_subresource_layout;
        PFN_vkGetRenderingAreaGranularity => graphics::get_granularity;
    }
    [API_VERSION_1_4, (khr::maintenance5 | ext::host_image_copy)] {
        PFN_vkGetImageSubresourceLayout2 => image::get_subresource_layout2;
    }
    [API_VERSION_1_4, (khr::maintenance6)] {
        PFN_vkCmdBindDescriptorSets2 => compute::bind_descriptor_sets2;
        PFN_vkCmdPushConstants2 => compute::push_constants2;
    }
    [API_VERSION_1_4, (khr::maintenance6 & khr::push_descriptor)] {
        PFN_vkCmdPushDescriptorSet2 => compute::push_descriptor_set2;
        PFN_vkCmdPushDescriptorSetWithTemplate2 => compute::push_descriptor_set_with_template2;
    }
    [API_VERSION_1_4, (khr::map_memory2)] {
        PFN_vkMapMemory2 => memory::mapping::map2;
        PFN_vkUnmapMemory2 => memory::mapping::unmap2;
    }
    [API_VERSION_1_4, (khr::push_descriptor)] {
        PFN_vkCmdPushDescriptorSet => compute::push_descriptor_set;
    }
    [API_VERSION_1_4, (khr::push_descriptor & API_VERSION_1_1 | khr::push_descriptor & khr::descriptor_update_template)] {
        PFN_vkCmdPushDescriptorSetWithTemplate => compute::push_descriptor_set_with_template;
    }

    [-, (khr::calibrated_timestamps)] {
        PFN_vkGetPhysicalDeviceCalibrateableTimeDomainsKHR => timestamps::enumerate_domains;
        PFN_vkGetCalibratedTimestampsKHR => timestamps::get_calibrated;
    }
    [-, (ext::calibrated_timestamps)] {
        PFN_vkGetPhysicalDeviceCalibrateableTimeDomainsEXT => timestamps::enumerate_domains;
        PFN_vkGetCalibratedTimestampsEXT => timestamps::get_calibrated;
    }
    [-, (khr::external_fence_fd)] {
        PFN_vkGetFenceFdKHR => sync::external::export_fence;
        PFN_vkImportFenceFdKHR => sync::external::import_fence;
    }
    [-, (khr::external_memory_fd)] {
        PFN_vkGetMemoryFdKHR => memory::external::export;
        PFN_vkGetMemoryFdPropertiesKHR => memory::external::get_descriptor_properties;
    }
    [-, (ext::external_memory_host)] {
        PFN_vkGetMemoryHostPointerPropertiesEXT => memory::external::get_pointer_properties;
    }
    [-, (khr::external_semaphore_fd)] {
        PFN_vkGetSemaphoreFdKHR => sync::external::export_semaphore;
        PFN_vkImportSemaphoreFdKHR => sync::external::import_semaphore;
    }
    [-, (ext::debug_marker)] {
        PFN_vkDebugMarkerSetObjectNameEXT => debug_report::set_object_name;
        PFN_vkDebugMarkerSetObjectTagEXT => nothing!(Device, _);
        PFN_vkCmdDebugMarkerBeginEXT => nothing!(CommandBuffer, _);
        PFN_vkCmdDebugMarkerEndEXT => nothing!(CommandBuffer);
        PFN_vkCmdDebugMarkerInsertEXT => nothing!(CommandBuffer, _);
    }
    [-, (ext::debug_report)] {
        PFN_vkCreateDebugReportCallbackEXT => debug_report::create_callback;
        PFN_vkDestroyDebugReportCallbackEXT => destroy_child::<Instance, debug_report::Callback>;
        PFN_vkDebugReportMessageEXT => debug_report::submit_message;
    }

    [-, (khr::cooperative_matrix)] {
        PFN_vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR => physical_device::get_matrix_products;
    }
    [-, (nv::cooperative_matrix2)] {
        PFN_vkGetPhysicalDeviceCooperativeMatrixFlexibleDimensionsPropertiesNV
            => physical_device::get_flexible_matrix_products;
    }
    [-, (khr::acceleration_structure)] {
        PFN_vkCreateAccelerationStructureKHR => acceleration::create;
        PFN_vkDestroyAccelerationStructureKHR => destroy_child::<Device, AccelerationStructure>;
        PFN_vkGetAccelerationStructureDeviceAddressKHR => acceleration::get_device_address;
        PFN_vkGetAccelerationStructureBuildSizesKHR => acceleration::build::get_sizes;
        PFN_vkGetDeviceAccelerationStructureCompatibilityKHR => acceleration::get_compatibility;
        PFN_vkCmdBuildAccelerationStructuresKHR => recording::acceleration::build;
        PFN_vkCmdBuildAccelerationStructuresIndirectKHR => recording::acceleration::build_indirect;
        PFN_vkCmdCopyAccelerationStructureKHR => recording::acceleration::copy;
        PFN_vkCmdCopyAccelerationStructureToMemoryKHR => recording::acceleration::serialize;
        PFN_vkCmdCopyMemoryToAccelerationStructureKHR => recording::acceleration::deserialize;
        PFN_vkCmdWriteAccelerationStructuresPropertiesKHR => recording::acceleration::write_properties;
        PFN_vkBuildAccelerationStructuresKHR => acceleration::host::build;
        PFN_vkCopyAccelerationStructureKHR => acceleration::host::copy;
        PFN_vkCopyAccelerationStructureToMemoryKHR => acceleration::host::serialize;
        PFN_vkCopyMemoryToAccelerationStructureKHR => acceleration::host::deserialize;
        PFN_vkWriteAccelerationStructuresPropertiesKHR => acceleration::host::write_properties;
    }
    [-, (khr::device_address_commands & khr::acceleration_structure)] {
        PFN_vkCreateAccelerationStructure2KHR => acceleration::create_at_address;
    }
    [-, (khr::deferred_host_operations)] {
        PFN_vkCreateDeferredOperationKHR => acceleration::host::create_operation;
        PFN_vkDestroyDeferredOperationKHR => destroy_child::<Device, acceleration::host::DeferredOperation>;
        PFN_vkDeferredOperationJoinKHR => always!(Device, _ => vk::Result::SUCCESS);
        PFN_vkGetDeferredOperationResultKHR => always!(Device, _ => vk::Result::SUCCESS);
        PFN_vkGetDeferredOperationMaxConcurrencyKHR => always!(Device, _ => 0u32);
    }
    [-, (ext::debug_utils)] {
        PFN_vkCreateDebugUtilsMessengerEXT => debug_utils::create_messenger;
        PFN_vkDestroyDebugUtilsMessengerEXT => destroy_child::<Instance, Messenger>;
        PFN_vkSubmitDebugUtilsMessageEXT => debug_utils::submit_message;
        PFN_vkSetDebugUtilsObjectNameEXT => debug_utils::set_object_name;
        PFN_vkSetDebugUtilsObjectTagEXT => nothing!(Device, _);
        PFN_vkQueueBeginDebugUtilsLabelEXT => nothing!(Queue, _);
        PFN_vkQueueEndDebugUtilsLabelEXT => nothing!(Queue);
        PFN_vkQueueInsertDebugUtilsLabelEXT => nothing!(Queue, _);
        PFN_vkCmdBeginDebugUtilsLabelEXT => nothing!(CommandBuffer, _);
        PFN_vkCmdEndDebugUtilsLabelEXT => nothing!(CommandBuffer);
        PFN_vkCmdInsertDebugUtilsLabelEXT => nothing!(CommandBuffer, _);
    }
    [-, (ext::extended_dynamic_state2 | ext::shader_object)] {
        PFN_vkCmdSetLogicOpEXT => nothing!(CommandBuffer, _);
        PFN_vkCmdSetPatchControlPointsEXT => nothing!(CommandBuffer, _);
    }
    [-, (ext::descriptor_buffer)] {
        PFN_vkGetDescriptorSetLayoutSizeEXT => stored::write::get_layout_size;
        PFN_vkGetDescriptorSetLayoutBindingOffsetEXT => stored::write::get_binding_offset;
        PFN_vkGetDescriptorEXT => stored::write::get_descriptor;
        PFN_vkCmdBindDescriptorBuffersEXT => stored_descriptors::bind_buffers;
        PFN_vkCmdSetDescriptorBufferOffsetsEXT => stored_descriptors::set_offsets;
        PFN_vkCmdBindDescriptorBufferEmbeddedSamplersEXT => stored_descriptors::bind_embedded_samplers;
        PFN_vkGetBufferOpaqueCaptureDescriptorDataEXT => always!(Device, _, _ => no_capture_replay());
        PFN_vkGetImageOpaqueCaptureDescriptorDataEXT => always!(Device, _, _ => no_capture_replay());
        PFN_vkGetImageViewOpaqueCaptureDescriptorDataEXT => always!(Device, _, _ => no_capture_replay());
        PFN_vkGetSamplerOpaqueCaptureDescriptorDataEXT => always!(Device, _, _ => no_capture_replay());
    }
    [-, (ext::descriptor_buffer & khr::acceleration_structure)] {
        PFN_vkGetAccelerationStructureOpaqueCaptureDescriptorDataEXT => always!(Device, _, _ => no_capture_replay());
    }
    [-, (ext::descriptor_buffer & khr::maintenance6 | ext::descriptor_buffer & API_VERSION_1_4)] {
        PFN_vkCmdSetDescriptorBufferOffsets2EXT => stored_descriptors::set_offsets2;
        PFN_vkCmdBindDescriptorBufferEmbeddedSamplers2EXT => stored_descriptors::bind_embedded_samplers2;
    }
    [-, (ext::descriptor_heap)] {
        PFN_vkGetPhysicalDeviceDescriptorSizeEXT => stored::write::get_size;
        PFN_vkWriteResourceDescriptorsEXT => stored::write::write_resources;
        PFN_vkWriteSamplerDescriptorsEXT => stored::write::write_samplers;
        PFN_vkCmdBindResourceHeapEXT => stored_descriptors::bind_resource_heap;
        PFN_vkCmdBindSamplerHeapEXT => stored_descriptors::bind_sampler_heap;
        PFN_vkCmdPushDataEXT => stored_descriptors::push_data;
        PFN_vkGetImageOpaqueCaptureDataEXT => always!(Device, _, _, _ => no_capture_replay());
    }
    [-, (ext::descriptor_heap & ext::custom_border_color)] {
        PFN_vkRegisterCustomBorderColorEXT => stored::border_colors::register;
        PFN_vkUnregisterCustomBorderColorEXT => stored::border_colors::unregister;
    }
    [-, (khr::maintenance10)] {
        PFN_vkCmdEndRendering2KHR => recording::render_pass::end2;
    }
    [-, (ext::pageable_device_local_memory)] {
        PFN_vkSetDeviceMemoryPriorityEXT => nothing!(Device, _, _);
    }
    [-, (ext::conditional_rendering)] {
        PFN_vkCmdBeginConditionalRenderingEXT => condition::begin;
        PFN_vkCmdEndConditionalRenderingEXT => condition::end;
    }
    [-, (khr::copy_memory_indirect)] {
        PFN_vkCmdCopyMemoryIndirectKHR => indirect_copy::to_memory;
        PFN_vkCmdCopyMemoryToImageIndirectKHR => indirect_copy::to_image;
    }
    [-, (khr::device_address_commands)] {
        PFN_vkCmdCopyMemoryKHR => by_address::copy;
        PFN_vkCmdCopyMemoryToImageKHR => by_address::copy_to_image;
        PFN_vkCmdCopyImageToMemoryKHR => by_address::copy_from_image;
        PFN_vkCmdUpdateMemoryKHR => by_address::update;
        PFN_vkCmdFillMemoryKHR => by_address::fill;
        PFN_vkCmdCopyQueryPoolResultsToMemoryKHR => by_address::copy_results;
        PFN_vkCmdDispatchIndirect2KHR => by_address::dispatch_indirect;
        PFN_vkCmdBindIndexBuffer3KHR => nothing!(CommandBuffer, _);
        PFN_vkCmdBindVertexBuffers3KHR => nothing!(CommandBuffer, _, _, _);
        PFN_vkCmdDrawIndirect2KHR => drawing!(_);
        PFN_vkCmdDrawIndexedIndirect2KHR => drawing!(_);
    }
    [-, (khr::device_address_commands & API_VERSION_1_2)] {
        PFN_vkCmdDrawIndirectCount2KHR => drawing!(_);
        PFN_vkCmdDrawIndexedIndirectCount2KHR => drawing!(_);
    }
    [-, (khr::device_address_commands & ext::conditional_rendering)] {
        PFN_vkCmdBeginConditionalRendering2EXT => by_address::begin_condition;
    }
    [-, (ext::device_generated_commands)] {
        PFN_vkCreateIndirectCommandsLayoutEXT => generated::layout::create;
        PFN_vkDestroyIndirectCommandsLayoutEXT => destroy_child::<Device, generated::CommandsLayout>;
        PFN_vkGetGeneratedCommandsMemoryRequirementsEXT => generated::layout::get_memory_requirements;
        PFN_vkCreateIndirectExecutionSetEXT => generated::execution_set::create;
        PFN_vkDestroyIndirectExecutionSetEXT => destroy_child::<Device, generated::ExecutionSet>;
        PFN_vkUpdateIndirectExecutionSetPipelineEXT => generated::execution_set::write_pipelines;
        PFN_vkUpdateIndirectExecutionSetShaderEXT => generated::execution_set::write_shaders;
        PFN_vkCmdPreprocessGeneratedCommandsEXT => recording::generated::preprocess;
        PFN_vkCmdExecuteGeneratedCommandsEXT => recording::generated::execute;
    }
    [-, (ext::shader_object)] {
        PFN_vkCreateShadersEXT => pipeline::shader_object::create;
        PFN_vkDestroyShaderEXT => destroy_child::<Device, pipeline::shader_object::ShaderObject>;
        PFN_vkGetShaderBinaryDataEXT => pipeline::shader_object::get_binary;
        PFN_vkCmdBindShadersEXT => compute::bind_shaders;
        PFN_vkCmdSetAlphaToCoverageEnableEXT => nothing!(CommandBuffer, _);
        PFN_vkCmdSetAlphaToOneEnableEXT => nothing!(CommandBuffer, _);
        PFN_vkCmdSetColorBlendAdvancedEXT => nothing!(CommandBuffer, _, _, _);
        PFN_vkCmdSetColorBlendEnableEXT => nothing!(CommandBuffer, _, _, _);
        PFN_vkCmdSetColorBlendEquationEXT => nothing!(CommandBuffer, _, _, _);
        PFN_vkCmdSetColorWriteMaskEXT => nothing!(CommandBuffer, _, _, _);
        PFN_vkCmdSetConservativeRasterizationModeEXT => nothing!(CommandBuffer, _);
        PFN_vkCmdSetCoverageModulationModeNV => nothing!(CommandBuffer, _);
        PFN_vkCmdSetCoverageModulationTableEnableNV => nothing!(CommandBuffer, _);
        PFN_vkCmdSetCoverageModulationTableNV => nothing!(CommandBuffer, _, _);
        PFN_vkCmdSetCoverageReductionModeNV => nothing!(CommandBuffer, _);
        PFN_vkCmdSetCoverageToColorEnableNV => nothing!(CommandBuffer, _);
        PFN_vkCmdSetCoverageToColorLocationNV => nothing!(CommandBuffer, _);
        PFN_vkCmdSetDepthClampEnableEXT => nothing!(CommandBuffer, _);
        PFN_vkCmdSetDepthClipEnableEXT => nothing!(CommandBuffer, _);
        PFN_vkCmdSetDepthClipNegativeOneToOneEXT => nothing!(CommandBuffer, _);
        PFN_vkCmdSetExtraPrimitiveOverestimationSizeEXT => nothing!(CommandBuffer, _);
        PFN_vkCmdSetLineRasterizationModeEXT => nothing!(CommandBuffer, _);
        PFN_vkCmdSetLineStippleEnableEXT => nothing!(CommandBuffer, _);
        PFN_vkCmdSetLogicOpEnableEXT => nothing!(CommandBuffer, _);
        PFN_vkCmdSetPolygonModeEXT => nothing!(CommandBuffer, _);
        PFN_vkCmdSetProvokingVertexModeEXT => nothing!(CommandBuffer, _);
        PFN_vkCmdSetRasterizationSamplesEXT => nothing!(CommandBuffer, _);
        PFN_vkCmdSetRasterizationStreamEXT => nothing!(CommandBuffer, _);
        PFN_vkCmdSetRepresentativeFragmentTestEnableNV => nothing!(CommandBuffer, _);
        PFN_vkCmdSetSampleLocationsEnableEXT => nothing!(CommandBuffer, _);
        PFN_vkCmdSetSampleMaskEXT => nothing!(CommandBuffer, _, _);
        PFN_vkCmdSetShadingRateImageEnableNV => nothing!(CommandBuffer, _);
        PFN_vkCmdSetTessellationDomainOriginEXT => nothing!(CommandBuffer, _);
        PFN_vkCmdSetVertexInputEXT => nothing!(CommandBuffer, _, _, _, _);
        PFN_vkCmdSetViewportSwizzleNV => nothing!(CommandBuffer, _, _, _);
        PFN_vkCmdSetViewportWScalingEnableNV => nothing!(CommandBuffer, _);
    }
    [-, (khr::surface)] {
        PFN_vkDestroySurfaceKHR => destroy_child::<Instance, Surface>;
        PFN_vkGetPhysicalDeviceSurfaceSupportKHR => graphics::get_surface_support;
        PFN_vkGetPhysicalDeviceSurfaceCapabilitiesKHR => always!(PhysicalDevice, _, _ => cannot_present());
        PFN_vkGetPhysicalDeviceSurfaceFormatsKHR => graphics::enumerate_for_surface;
        PFN_vkGetPhysicalDeviceSurfacePresentModesKHR => graphics::enumerate_for_surface;
    }
    [-, (khr::swapchain)] {
        PFN_vkCreateSwapchainKHR => always!(Device, _, _, _ => cannot_present());
        PFN_vkDestroySwapchainKHR => nothing!(Device, _, _);
        PFN_vkGetSwapchainImagesKHR => |_: &Device, _: Unused<_>, _: Capacity, list: List<_>| list.set([]);
        PFN_vkAcquireNextImageKHR => always!(Device, _, _, _, _, _ => cannot_present());
        PFN_vkQueuePresentKHR => always!(Queue, _ => cannot_present());
    }
    [-, (khr::swapchain & API_VERSION_1_1 | khr::device_group & khr::swapchain)] {
        PFN_vkAcquireNextImage2KHR => always!(Device, _, _ => cannot_present());
    }
    [-, (khr::swapchain & API_VERSION_1_1 | khr::device_group & khr::surface)] {
        PFN_vkGetDeviceGroupPresentCapabilitiesKHR => graphics::get_group_present_capabilities;
        PFN_vkGetDeviceGroupSurfacePresentModesKHR => always!(Device, _, _ => cannot_present());
        PFN_vkGetPhysicalDevicePresentRectanglesKHR => graphics::enumerate_for_surface;
    }
    [-, (khr::xlib_surface)] {
        PFN_vkCreateXlibSurfaceKHR => graphics::create_surface;
        PFN_vkGetPhysicalDeviceXlibPresentationSupportKHR => always!(PhysicalDevice, _, _, _ => vk::FALSE);
    }
};
