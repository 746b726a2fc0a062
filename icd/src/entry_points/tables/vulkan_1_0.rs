//! The commands of Vulkan 1.0.

use super::*;

pub(super) static ROWS: &[Row] = rows! {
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
};
