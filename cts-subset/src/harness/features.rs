//! Creates the device that cases run on. Every feature and extension that a case may use is enabled
//! if the driver offers it.

use std::collections::HashSet;
use std::ffi::CStr;

use hornito_registry::{ext, khr, vk};
use rspirv::spirv::Capability;

use super::{GpuOptions, Outcome};

/// Extensions with no feature structure.
const PLAIN_EXTENSIONS: &[&CStr] = &[
    ext::shader_subgroup_ballot::NAME,
    ext::shader_subgroup_vote::NAME,
    ash::google::decorate_string::NAME,
    ash::google::hlsl_functionality1::NAME,
    ash::google::user_type::NAME,
    khr::deferred_host_operations::NAME,
    ext::calibrated_timestamps::NAME,
    ext::external_memory_host::NAME,
    khr::external_fence_fd::NAME,
    khr::external_memory_fd::NAME,
    khr::external_semaphore_fd::NAME,
    khr::push_descriptor::NAME,
    ext::memory_budget::NAME,
    khr::shader_non_semantic_info::NAME,
];

/// The feature that a module needs in order to declare `capability`, where it is optional in Vulkan
/// 1.3.
pub fn feature_for(capability: Capability) -> Option<&'static str> {
    Some(match capability {
        Capability::Int8 => "shader_int8",
        Capability::Int16 => "shader_int16",
        Capability::Int64 => "shader_int64",
        Capability::Float16 => "shader_float16",
        Capability::Float64 => "shader_float64",
        Capability::Int64Atomics => "shader_buffer_int64_atomics",
        Capability::StorageBuffer8BitAccess => "storage_buffer8_bit_access",
        Capability::UniformAndStorageBuffer8BitAccess => "uniform_and_storage_buffer8_bit_access",
        Capability::StoragePushConstant8 => "storage_push_constant8",
        Capability::StorageBuffer16BitAccess => "storage_buffer16_bit_access",
        Capability::UniformAndStorageBuffer16BitAccess => "uniform_and_storage_buffer16_bit_access",
        Capability::StoragePushConstant16 => "storage_push_constant16",
        Capability::VariablePointers => "variable_pointers",
        Capability::RuntimeDescriptorArray => "runtime_descriptor_array",
        Capability::StorageBufferArrayNonUniformIndexing => {
            "shader_storage_buffer_array_non_uniform_indexing"
        }
        Capability::WorkgroupMemoryExplicitLayoutKHR => "workgroup_memory_explicit_layout",
        Capability::GroupNonUniformRotateKHR => "shader_subgroup_rotate",
        _ => return None,
    })
}

/// Returns the device, and the names of the extensions and features that are enabled. Features are
/// spelt as the fields of `ash`'s structures.
pub fn create_device(
    instance: &ash::Instance,
    physical: vk::PhysicalDevice,
    families: u32,
    options: &GpuOptions,
    validate: bool,
) -> Outcome<(ash::Device, HashSet<&'static str>)> {
    // SAFETY: `physical` belongs to the live `instance`.
    let offered = unsafe { instance.enumerate_device_extension_properties(physical) }?;
    let offers = |name: &CStr| {
        offered
            .iter()
            .any(|extension| extension.extension_name_as_c_str() == Ok(name))
    };
    let mut extensions: Vec<&'static CStr> = PLAIN_EXTENSIONS
        .iter()
        .copied()
        .filter(|name| offers(name))
        .collect();
    let mut enabled = HashSet::new();
    let mut info = vk::DeviceCreateInfo::default();

    /// Enables all that the driver offers of one feature structure, and adds the listed fields to
    /// `enabled` where they are true.
    macro_rules! enable {
        ($structure:ident $(of $extension:path, if $wanted:expr)?; $($field:ident)*) => {
            let mut features = vk::$structure::default();
            if true $(&& $wanted && offers($extension))? {
                $(extensions.push($extension);)?
                let mut query = vk::PhysicalDeviceFeatures2::default().push_next(&mut features);
                // SAFETY: the device knows the one structure in the chain.
                unsafe { instance.get_physical_device_features2(physical, &mut query) };
                $(enabled.extend((features.$field == vk::TRUE).then_some(stringify!($field)));)*
                info = info.push_next(&mut features);
            }
        };
    }
    enable!(PhysicalDeviceVulkan11Features;
        variable_pointers storage_buffer16_bit_access uniform_and_storage_buffer16_bit_access
        storage_push_constant16 sampler_ycbcr_conversion);
    enable!(PhysicalDeviceVulkan12Features;
        shader_int8 shader_float16 storage_buffer8_bit_access uniform_and_storage_buffer8_bit_access
        storage_push_constant8 scalar_block_layout shader_buffer_int64_atomics
        shader_shared_int64_atomics runtime_descriptor_array
        shader_storage_buffer_array_non_uniform_indexing descriptor_binding_partially_bound
        descriptor_binding_variable_descriptor_count
        descriptor_binding_storage_buffer_update_after_bind
        shader_storage_image_array_non_uniform_indexing);
    enable!(PhysicalDeviceVulkan13Features;);
    enable!(PhysicalDeviceShaderAtomicFloatFeaturesEXT of ext::shader_atomic_float::NAME, if true;
        shader_buffer_float32_atomic_add shader_shared_float32_atomic_add
        shader_image_float32_atomic_add shader_buffer_float64_atomic_add
        shader_shared_float64_atomic_add);
    enable!(PhysicalDeviceShaderAtomicFloat2FeaturesEXT
        of ext::shader_atomic_float2::NAME, if true;
        shader_buffer_float16_atomic_add shader_shared_float16_atomic_add
        shader_buffer_float16_atomic_min_max shader_shared_float16_atomic_min_max
        shader_buffer_float32_atomic_min_max shader_shared_float32_atomic_min_max
        shader_buffer_float64_atomic_min_max shader_shared_float64_atomic_min_max);
    enable!(PhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR
        of khr::workgroup_memory_explicit_layout::NAME, if true;
        workgroup_memory_explicit_layout);
    enable!(PhysicalDeviceShaderImageAtomicInt64FeaturesEXT
        of ext::shader_image_atomic_int64::NAME, if true;
        shader_image_int64_atomics);
    enable!(PhysicalDeviceCustomBorderColorFeaturesEXT of ext::custom_border_color::NAME, if true;
        custom_border_color_without_format);
    enable!(PhysicalDeviceBorderColorSwizzleFeaturesEXT of ext::border_color_swizzle::NAME, if true;
        border_color_swizzle_from_image);
    enable!(PhysicalDeviceImage2DViewOf3DFeaturesEXT of ext::image_2d_view_of_3d::NAME, if true;
        sampler2_d_view_of3_d);
    enable!(PhysicalDeviceImageSlicedViewOf3DFeaturesEXT
        of ext::image_sliced_view_of_3d::NAME, if !validate;
        image_sliced_view_of3_d);
    enable!(PhysicalDeviceImageViewMinLodFeaturesEXT of ext::image_view_min_lod::NAME, if true;
        min_lod);
    enable!(PhysicalDeviceNonSeamlessCubeMapFeaturesEXT of ext::non_seamless_cube_map::NAME, if true;
        non_seamless_cube_map);
    // Debian 12's glslang and layer know only the older form, which lavapipe runs but does not list.
    let older = ash::nv::compute_shader_derivatives::NAME;
    let derivatives = if offers(older) {
        older
    } else {
        khr::compute_shader_derivatives::NAME
    };
    enable!(PhysicalDeviceComputeShaderDerivativesFeaturesNV
        of derivatives, if true;
        compute_derivative_group_quads);
    enable!(PhysicalDeviceConditionalRenderingFeaturesEXT
        of ext::conditional_rendering::NAME, if true;
        inherited_conditional_rendering);
    enable!(PhysicalDeviceShaderQuadControlFeaturesKHR
        of khr::shader_quad_control::NAME, if !validate;
        shader_quad_control);
    enable!(PhysicalDeviceShaderObjectFeaturesEXT of ext::shader_object::NAME, if !validate;);
    enable!(PhysicalDeviceNestedCommandBufferFeaturesEXT
        of ext::nested_command_buffer::NAME, if !validate;
        nested_command_buffer_simultaneous_use);
    enable!(PhysicalDeviceDeviceGeneratedCommandsFeaturesEXT
        of ext::device_generated_commands::NAME, if !validate;);
    enable!(PhysicalDeviceCopyMemoryIndirectFeaturesKHR
        of khr::copy_memory_indirect::NAME, if !validate;);
    enable!(PhysicalDeviceDeviceAddressCommandsFeaturesKHR
        of khr::device_address_commands::NAME, if !validate;);
    enable!(PhysicalDeviceShaderClockFeaturesKHR of khr::shader_clock::NAME, if true;
        shader_device_clock);
    enable!(PhysicalDeviceAccelerationStructureFeaturesKHR
        of khr::acceleration_structure::NAME, if true;
        acceleration_structure acceleration_structure_indirect_build
        acceleration_structure_host_commands);
    enable!(PhysicalDeviceRayQueryFeaturesKHR of khr::ray_query::NAME, if true; ray_query);
    enable!(PhysicalDeviceRayTracingMaintenance1FeaturesKHR
        of khr::ray_tracing_maintenance1::NAME, if !validate;
        ray_tracing_maintenance1);
    enable!(PhysicalDeviceRayTracingPositionFetchFeaturesKHR
        of khr::ray_tracing_position_fetch::NAME, if !validate;
        ray_tracing_position_fetch);
    enable!(PhysicalDeviceRobustness2FeaturesEXT of ext::robustness2::NAME, if options.robust;
        robust_buffer_access2 robust_image_access2 null_descriptor);
    enable!(PhysicalDeviceShaderMaximalReconvergenceFeaturesKHR
        of khr::shader_maximal_reconvergence::NAME, if !validate;
        shader_maximal_reconvergence);
    enable!(PhysicalDeviceShaderSubgroupRotateFeaturesKHR
        of khr::shader_subgroup_rotate::NAME, if !validate;
        shader_subgroup_rotate);
    enable!(PhysicalDeviceCooperativeMatrixFeaturesKHR
        of khr::cooperative_matrix::NAME, if !validate;
        cooperative_matrix);
    enable!(PhysicalDeviceCooperativeMatrix2FeaturesNV
        of hornito_registry::nv::cooperative_matrix2::NAME, if !validate;
        cooperative_matrix_workgroup_scope cooperative_matrix_flexible_dimensions
        cooperative_matrix_reductions cooperative_matrix_conversions cooperative_matrix_block_loads
        cooperative_matrix_per_element_operations cooperative_matrix_tensor_addressing);
    enable!(PhysicalDeviceShaderBfloat16FeaturesKHR of khr::shader_bfloat16::NAME, if !validate;
        shader_b_float16_type shader_b_float16_dot_product);
    enable!(PhysicalDeviceShaderFloat8FeaturesEXT of ext::shader_float8::NAME, if !validate;
        shader_float8);
    enable!(PhysicalDeviceMaintenance6FeaturesKHR of khr::maintenance6::NAME, if !validate;
        maintenance6);
    enable!(PhysicalDeviceDescriptorBufferFeaturesEXT
        of ext::descriptor_buffer::NAME, if !validate;
        descriptor_buffer);
    enable!(PhysicalDeviceDescriptorHeapFeaturesEXT of ext::descriptor_heap::NAME, if !validate;
        descriptor_heap);
    enable!(PhysicalDeviceMaintenance10FeaturesKHR of khr::maintenance10::NAME, if !validate;
        maintenance10);
    enable!(PhysicalDeviceMaintenance11FeaturesKHR of khr::maintenance11::NAME, if !validate;
        maintenance11);
    enable!(PhysicalDeviceHostImageCopyFeaturesEXT of ext::host_image_copy::NAME, if !validate;
        host_image_copy);
    enable!(PhysicalDeviceMutableDescriptorTypeFeaturesEXT
        of ext::mutable_descriptor_type::NAME, if true;
        mutable_descriptor_type);
    enable!(PhysicalDeviceMaintenance5FeaturesKHR of khr::maintenance5::NAME, if !validate;
        maintenance5);
    enable!(PhysicalDeviceShaderExpectAssumeFeaturesKHR
        of khr::shader_expect_assume::NAME, if !validate;
        shader_expect_assume);
    enable!(PhysicalDeviceShaderUntypedPointersFeaturesKHR
        of khr::shader_untyped_pointers::NAME, if !validate;);
    enable!(PhysicalDeviceMaintenance8FeaturesKHR
        of khr::maintenance8::NAME, if options.maintenance8;);

    // SAFETY: `physical` belongs to the live `instance`.
    let core = unsafe { instance.get_physical_device_features(physical) }
        .robust_buffer_access(options.robust);
    let fields = [
        ("shader_int16", core.shader_int16),
        ("shader_int64", core.shader_int64),
        ("shader_float64", core.shader_float64),
        ("pipeline_statistics_query", core.pipeline_statistics_query),
        ("sparse_binding", core.sparse_binding),
        ("sparse_residency_buffer", core.sparse_residency_buffer),
        ("sparse_residency_image2_d", core.sparse_residency_image2_d),
        ("sparse_residency_image3_d", core.sparse_residency_image3_d),
        ("shader_resource_residency", core.shader_resource_residency),
        ("sampler_anisotropy", core.sampler_anisotropy),
        ("sparse_residency_aliased", core.sparse_residency_aliased),
    ];
    enabled.extend(
        fields
            .into_iter()
            .filter(|&(_, on)| on == vk::TRUE)
            .map(|(name, _)| name),
    );
    enabled.extend(extensions.iter().filter_map(|name| name.to_str().ok()));

    let queue = |family| {
        vk::DeviceQueueCreateInfo::default()
            .queue_family_index(family)
            .queue_priorities(&[1.0])
    };
    let queues: Vec<_> = (0..families).map(queue).collect();
    let names: Vec<_> = extensions.iter().map(|name| name.as_ptr()).collect();
    let info = match options.bare_version {
        Some(_) => vk::DeviceCreateInfo::default(),
        None => info.enabled_extension_names(&names).enabled_features(&core),
    };
    let info = info.queue_create_infos(&queues);
    // SAFETY: only what the device offers is asked for.
    Ok((
        unsafe { instance.create_device(physical, &info, None) }?,
        enabled,
    ))
}
