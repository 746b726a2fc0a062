//! The commands that Vulkan 1.1 to 1.4 added, with the extensions that they came from.

use super::*;

pub(super) static ROWS: &[Row] = rows! {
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
};
