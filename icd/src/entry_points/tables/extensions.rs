//! The commands that only extensions have.

use super::*;

pub(super) static ROWS: &[Row] = rows! {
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
        PFN_vkCreateXlibSurfaceKHR => graphics::create_surface::<vk::XlibSurfaceCreateInfoKHR>;
        PFN_vkGetPhysicalDeviceXlibPresentationSupportKHR => always!(PhysicalDevice, _, _, _ => vk::FALSE);
    }
    [-, (khr::win32_surface)] {
        PFN_vkCreateWin32SurfaceKHR => graphics::create_surface::<vk::Win32SurfaceCreateInfoKHR>;
        PFN_vkGetPhysicalDeviceWin32PresentationSupportKHR => always!(PhysicalDevice, _ => vk::FALSE);
    }
};
