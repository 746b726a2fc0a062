//! The extensions on offer. Those that the core has absorbed are listed too, since apps look for
//! them by name.

use std::ffi::{CStr, c_char};

use ash::vk;
use hornito_system::loader::{self, WindowSystem};
use hornito_system::sharing;
use hornito_tools::device::DeviceProfile;
use hornito_tools::settings::Settings;

use super::{Description, c_array};
use crate::abi::{List, Valid};
use crate::error::{Error, Result};
use crate::host;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Extension {
    pub(crate) name: &'static CStr,
    pub(crate) revision: u32,
}

macro_rules! extensions {
    ($($vendor:ident::{$($name:ident),* $(,)?})*) => {
        &[$($(Extension {
            name: hornito_registry::$vendor::$name::NAME,
            revision: hornito_registry::$vendor::$name::SPEC_VERSION,
        },)*)*]
    };
}

const INSTANCE: &[Extension] = extensions! {
    khr::{
        device_group_creation, external_fence_capabilities, external_memory_capabilities,
        external_semaphore_capabilities, get_physical_device_properties2,
    }
    ext::{debug_report, debug_utils}
};

const DEVICE: &[Extension] = extensions! {
    // Core in Vulkan 1.1.
    khr::{
        _16bit_storage, bind_memory2, dedicated_allocation, descriptor_update_template, device_group, external_fence,
        external_memory, external_semaphore, get_memory_requirements2, maintenance1, maintenance2, maintenance3,
        multiview, relaxed_block_layout, sampler_ycbcr_conversion, storage_buffer_storage_class, variable_pointers,
    }
    // Core in Vulkan 1.2.
    khr::{
        _8bit_storage, buffer_device_address, create_renderpass2, depth_stencil_resolve, driver_properties,
        image_format_list, imageless_framebuffer, sampler_mirror_clamp_to_edge, separate_depth_stencil_layouts,
        shader_atomic_int64, shader_float16_int8, shader_float_controls, shader_subgroup_extended_types, spirv_1_4,
        timeline_semaphore, uniform_buffer_standard_layout, vulkan_memory_model,
    }
    ext::{descriptor_indexing, host_query_reset, sampler_filter_minmax, scalar_block_layout, separate_stencil_usage}
    // Core in Vulkan 1.3.
    khr::{
        copy_commands2, dynamic_rendering, format_feature_flags2, maintenance4, shader_integer_dot_product,
        shader_non_semantic_info, shader_terminate_invocation, synchronization2, zero_initialize_workgroup_memory,
    }
    ext::{
        _4444_formats, extended_dynamic_state, extended_dynamic_state2, image_robustness, inline_uniform_block,
        pipeline_creation_cache_control, pipeline_creation_feedback, private_data, shader_demote_to_helper_invocation,
        subgroup_size_control, texel_buffer_alignment, tooling_info, ycbcr_2plane_444_formats,
    }
    // Core in Vulkan 1.4.
    khr::{
        dynamic_rendering_local_read, global_priority, index_type_uint8, line_rasterization, load_store_op_none,
        maintenance5, maintenance6, map_memory2, push_descriptor, shader_expect_assume, shader_float_controls2,
        shader_subgroup_rotate, vertex_attribute_divisor,
    }
    ext::{
        global_priority, global_priority_query, host_image_copy, index_type_uint8, line_rasterization,
        load_store_op_none, pipeline_protected_access, pipeline_robustness, vertex_attribute_divisor,
    }
    // Beyond Vulkan 1.4.
    khr::{
        cooperative_matrix, shader_clock, shader_maximal_reconvergence, shader_subgroup_uniform_control_flow,
        workgroup_memory_explicit_layout,
    }
    khr::{maintenance7, maintenance10, maintenance11, robustness2, unified_image_layouts}
    ext::{debug_marker, memory_budget, memory_priority, mutable_descriptor_type, pageable_device_local_memory}
    ext::{robustness2, shader_atomic_float, shader_atomic_float2, shader_image_atomic_int64}
    khr::{maintenance8, maintenance9, shader_relaxed_extended_instruction, shader_untyped_pointers}
    ext::{shader_replicated_composites, zero_initialize_device_memory}
    amd::{shader_image_load_store_lod}

    // Machine learning.
    khr::{shader_bfloat16}
    ext::{shader_float8}
    nv::{cooperative_matrix2}

    // Ray queries.
    khr::{
        acceleration_structure, deferred_host_operations, ray_query, ray_tracing_maintenance1, ray_tracing_position_fetch,
    }

    // Ways to bind descriptors.
    ext::{descriptor_buffer, descriptor_heap}

    // Ways to launch work.
    khr::{copy_memory_indirect, device_address_commands}
    ext::{conditional_rendering, device_generated_commands, nested_command_buffer, shader_object}

    // Subgroups, derivatives and HLSL.
    khr::{compute_shader_derivatives, shader_quad_control}
    ext::{shader_subgroup_ballot, shader_subgroup_vote}
    nv::{compute_shader_derivatives}
    google::{decorate_string, hlsl_functionality1, user_type}

    // Images and samplers.
    ext::{
        border_color_swizzle, custom_border_color, image_2d_view_of_3d, image_sliced_view_of_3d, image_view_min_lod,
        non_seamless_cube_map, ycbcr_image_arrays,
    }

    // Sharing, and timestamps.
    khr::{calibrated_timestamps}
    ext::{calibrated_timestamps, external_memory_host, queue_family_foreign}
};

/// These are listed on a system that has file descriptors.
const DESCRIPTORS: &[Extension] =
    extensions!(khr::{external_fence_fd, external_memory_fd, external_semaphore_fd});

// No queue can present. These are listed for apps that refuse a device without them.
const INSTANCE_PRESENTATION: &[Extension] = match loader::WINDOW_SYSTEM {
    WindowSystem::Xlib => extensions!(khr::{surface, xlib_surface}),
    WindowSystem::Win32 => extensions!(khr::{surface, win32_surface}),
};
pub(super) const DEVICE_PRESENTATION: &[Extension] =
    extensions!(khr::{swapchain, swapchain_mutable_format});

/// These only describe a GPU, so they are listed only for one that has them.
const DESCRIPTIVE: &[Extension] =
    extensions!(amd::{shader_core_properties, shader_core_properties2});

pub(crate) fn of_instance(settings: &Settings) -> Vec<Extension> {
    let presentation = if settings.strict {
        &[]
    } else {
        INSTANCE_PRESENTATION
    };
    [INSTANCE, presentation].concat()
}

pub(super) fn of_strict_device() -> Vec<Extension> {
    let descriptors = if sharing::HAS_DESCRIPTORS {
        DESCRIPTORS
    } else {
        &[]
    };
    [DEVICE, descriptors].concat()
}

/// Keeps the extensions that `gpu` lists. Gives the names of its others.
pub(super) fn take(description: &mut Description, gpu: &DeviceProfile) -> Vec<String> {
    let Some(mut left) = gpu.extensions.clone() else {
        return Vec::new();
    };
    let mut is_listed = |it: &Extension| left.remove(&*it.name.to_string_lossy());
    let offered = &mut description.extensions;
    offered.extend(DESCRIPTIVE);
    // Apps refuse a device that cannot present, and a profile of requirements seldom mentions that.
    let presents = |it: &Extension| DEVICE_PRESENTATION.iter().any(|own| own.name == it.name);
    offered.retain(|it| is_listed(it) || presents(it));
    // A profile does not tell an instance's extensions from a device's.
    for extension in INSTANCE.iter().chain(INSTANCE_PRESENTATION) {
        is_listed(extension);
    }
    left.into_iter().collect()
}

/// The names of the `requested` extensions, all of which must be among the `offered`.
pub(crate) fn enable(
    offered: &[Extension],
    requested: &[Valid<*const c_char>],
) -> Result<Vec<&'static CStr>> {
    host::memory::collect(requested.iter().map(|wanted| {
        let wanted = wanted.text();
        let mut names = offered.iter().map(|extension| extension.name);
        names
            .find(|name| name.to_bytes() == wanted.as_bytes())
            .ok_or_else(|| {
                let message = format!("the extension {wanted:?} is not supported");
                Error::new(vk::Result::ERROR_EXTENSION_NOT_PRESENT, message)
            })
    }))
}

/// Answers a query for the extensions of `layer`, which is empty for the driver's own.
pub(crate) fn enumerate(
    offered: &[Extension],
    layer: &str,
    list: List<vk::ExtensionProperties>,
) -> vk::Result {
    if !layer.is_empty() {
        return vk::Result::ERROR_LAYER_NOT_PRESENT;
    }
    list.set(offered.iter().map(|extension| vk::ExtensionProperties {
        extension_name: c_array(extension.name.to_bytes()),
        spec_version: extension.revision,
    }))
}
