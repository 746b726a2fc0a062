//! Every feature, stated once as `+implemented` or `-missing`, after the structures that hold it.
//!
//! Vulkan 1.4 requires some features that only drawing could use. They are reported, and drawing is
//! refused.

use std::collections::BTreeMap;

use hornito_registry::vk;
use hornito_tools::device::{DeviceProfile, Facts};

use crate::abi::{Output, Valid};
use crate::error::{Error, Result};

/// Makes [`Features`], and its conversions from and to Vulkan's structures.
macro_rules! features {
    (@is +) => { true };
    (@is -) => { false };
    (@write $from:ident $to:ident { $($sign:tt $name:ident)* }) => {
        $($to.$name = $from.$name.into();)*
    };
    (@add $from:ident $to:ident { $($sign:tt $name:ident)* }) => {
        $($to.$name |= $from.$name != vk::FALSE;)*
    };
    (@declare $({ $($sign:tt $name:ident)* })*) => {
        /// A set of features, each under the name of its field in ash. The default is empty.
        #[derive(Clone, Debug, Default)]
        pub(crate) struct Features {
            $($(pub(crate) $name: bool,)*)*
        }

        impl Features {
            pub(super) const IMPLEMENTED: Self = Self { $($($name: features!(@is $sign),)*)* };

            /// The names of the features in this set that `other` lacks.
            fn beyond(&self, other: &Self) -> Vec<&'static str> {
                let mut names = Vec::new();
                $($(if self.$name && !other.$name {
                    names.push(stringify!($name));
                })*)*
                names
            }

            /// Calls `visit` with each feature and its name.
            fn visit(&mut self, mut visit: impl FnMut(&'static str, &mut bool)) {
                $($(visit(stringify!($name), &mut self.$name);)*)*
            }
        }
    };
    (PhysicalDeviceFeatures: $core:tt $($($structure:ident)|+: $members:tt)*) => {
        features!(@declare $core $($members)*);

        impl Features {
            /// The features of Vulkan 1.0.
            pub(crate) fn vulkan_1_0(&self) -> vk::PhysicalDeviceFeatures {
                let mut core = vk::PhysicalDeviceFeatures::default();
                features!(@write self core $core);
                core
            }

            /// Fills in the structures that are chained to `out`.
            pub(crate) fn describe_chain(&self, out: &mut Output<vk::PhysicalDeviceFeatures2>) {
                $($(out.edit_next::<vk::$structure>(|structure| {
                    features!(@write self structure $members);
                });)+)*
            }

            fn add_vulkan_1_0(&mut self, core: &vk::PhysicalDeviceFeatures) {
                features!(@add core self $core);
            }

            fn add_chain(&mut self, info: &Valid<vk::DeviceCreateInfo>) {
                $($(if let Some(structure) = info.next::<vk::$structure>() {
                    features!(@add structure self $members);
                })+)*
            }
        }
    };
}

features! {
    PhysicalDeviceFeatures: {
        +robust_buffer_access +shader_float64 +shader_int64 +shader_int16
        +shader_uniform_buffer_array_dynamic_indexing +shader_sampled_image_array_dynamic_indexing
        +shader_storage_buffer_array_dynamic_indexing +shader_storage_image_array_dynamic_indexing
        +pipeline_statistics_query +inherited_queries
        // Images.
        +image_cube_array +sampler_anisotropy +shader_image_gather_extended +shader_resource_min_lod
        -texture_compression_etc2 -texture_compression_astc_ldr +texture_compression_bc
        +shader_storage_image_extended_formats +shader_storage_image_multisample
        +shader_storage_image_read_without_format +shader_storage_image_write_without_format
        // Sparse resources.
        +shader_resource_residency +sparse_binding +sparse_residency_buffer +sparse_residency_image2_d
        +sparse_residency_image3_d +sparse_residency2_samples +sparse_residency4_samples +sparse_residency8_samples
        -sparse_residency16_samples +sparse_residency_aliased
        // Drawing.
        +full_draw_index_uint32 +independent_blend -geometry_shader -tessellation_shader +sample_rate_shading
        -dual_src_blend -logic_op -multi_draw_indirect +draw_indirect_first_instance +depth_clamp +depth_bias_clamp
        -fill_mode_non_solid -depth_bounds -wide_lines +large_points -alpha_to_one -multi_viewport
        -occlusion_query_precise -vertex_pipeline_stores_and_atomics +fragment_stores_and_atomics
        -shader_tessellation_and_geometry_point_size -shader_clip_distance -shader_cull_distance
        -variable_multisample_rate
    }

    PhysicalDeviceVulkan11Features | PhysicalDevice16BitStorageFeatures: {
        +storage_buffer16_bit_access +uniform_and_storage_buffer16_bit_access +storage_push_constant16
        -storage_input_output16
    }
    PhysicalDeviceVulkan11Features | PhysicalDeviceMultiviewFeatures: {
        +multiview -multiview_geometry_shader -multiview_tessellation_shader
    }
    PhysicalDeviceVulkan11Features | PhysicalDeviceVariablePointersFeatures: {
        +variable_pointers_storage_buffer +variable_pointers
    }
    PhysicalDeviceVulkan11Features | PhysicalDeviceProtectedMemoryFeatures: { -protected_memory }
    PhysicalDeviceVulkan11Features | PhysicalDeviceSamplerYcbcrConversionFeatures: { +sampler_ycbcr_conversion }
    PhysicalDeviceVulkan11Features | PhysicalDeviceShaderDrawParametersFeatures: { -shader_draw_parameters }

    PhysicalDeviceVulkan12Features: {
        +descriptor_indexing +subgroup_broadcast_dynamic_id +sampler_mirror_clamp_to_edge +sampler_filter_minmax
        -draw_indirect_count -shader_output_viewport_index -shader_output_layer
    }
    PhysicalDeviceVulkan12Features | PhysicalDevice8BitStorageFeatures: {
        +storage_buffer8_bit_access +uniform_and_storage_buffer8_bit_access +storage_push_constant8
    }
    PhysicalDeviceVulkan12Features | PhysicalDeviceShaderAtomicInt64Features: {
        +shader_buffer_int64_atomics +shader_shared_int64_atomics
    }
    PhysicalDeviceVulkan12Features | PhysicalDeviceShaderFloat16Int8Features: { +shader_float16 +shader_int8 }
    PhysicalDeviceVulkan12Features | PhysicalDeviceDescriptorIndexingFeatures: {
        -shader_input_attachment_array_dynamic_indexing -shader_input_attachment_array_non_uniform_indexing
        +shader_uniform_texel_buffer_array_dynamic_indexing +shader_storage_texel_buffer_array_dynamic_indexing
        +shader_uniform_buffer_array_non_uniform_indexing +shader_storage_buffer_array_non_uniform_indexing
        +shader_sampled_image_array_non_uniform_indexing +shader_storage_image_array_non_uniform_indexing
        +shader_uniform_texel_buffer_array_non_uniform_indexing +shader_storage_texel_buffer_array_non_uniform_indexing
        +descriptor_binding_uniform_buffer_update_after_bind +descriptor_binding_storage_buffer_update_after_bind
        +descriptor_binding_sampled_image_update_after_bind +descriptor_binding_storage_image_update_after_bind
        +descriptor_binding_uniform_texel_buffer_update_after_bind
        +descriptor_binding_storage_texel_buffer_update_after_bind
        +descriptor_binding_update_unused_while_pending +descriptor_binding_partially_bound
        +descriptor_binding_variable_descriptor_count +runtime_descriptor_array
    }
    PhysicalDeviceVulkan12Features | PhysicalDeviceScalarBlockLayoutFeatures: { +scalar_block_layout }
    PhysicalDeviceVulkan12Features | PhysicalDeviceImagelessFramebufferFeatures: { +imageless_framebuffer }
    PhysicalDeviceVulkan12Features | PhysicalDeviceUniformBufferStandardLayoutFeatures: {
        +uniform_buffer_standard_layout
    }
    PhysicalDeviceVulkan12Features | PhysicalDeviceShaderSubgroupExtendedTypesFeatures: {
        +shader_subgroup_extended_types
    }
    PhysicalDeviceVulkan12Features | PhysicalDeviceSeparateDepthStencilLayoutsFeatures: {
        +separate_depth_stencil_layouts
    }
    PhysicalDeviceVulkan12Features | PhysicalDeviceHostQueryResetFeatures: { +host_query_reset }
    PhysicalDeviceVulkan12Features | PhysicalDeviceTimelineSemaphoreFeatures: { +timeline_semaphore }
    PhysicalDeviceVulkan12Features | PhysicalDeviceBufferDeviceAddressFeatures: {
        +buffer_device_address -buffer_device_address_capture_replay -buffer_device_address_multi_device
    }
    PhysicalDeviceVulkan12Features | PhysicalDeviceVulkanMemoryModelFeatures: {
        +vulkan_memory_model +vulkan_memory_model_device_scope +vulkan_memory_model_availability_visibility_chains
    }

    PhysicalDeviceVulkan13Features | PhysicalDeviceImageRobustnessFeatures: { +robust_image_access }
    PhysicalDeviceVulkan13Features | PhysicalDeviceInlineUniformBlockFeatures: {
        +inline_uniform_block +descriptor_binding_inline_uniform_block_update_after_bind
    }
    PhysicalDeviceVulkan13Features | PhysicalDevicePipelineCreationCacheControlFeatures: {
        +pipeline_creation_cache_control
    }
    PhysicalDeviceVulkan13Features | PhysicalDevicePrivateDataFeatures: { +private_data }
    PhysicalDeviceVulkan13Features | PhysicalDeviceShaderDemoteToHelperInvocationFeatures: {
        +shader_demote_to_helper_invocation
    }
    PhysicalDeviceVulkan13Features | PhysicalDeviceShaderTerminateInvocationFeatures: { +shader_terminate_invocation }
    PhysicalDeviceVulkan13Features | PhysicalDeviceSubgroupSizeControlFeatures: {
        +subgroup_size_control +compute_full_subgroups
    }
    PhysicalDeviceVulkan13Features | PhysicalDeviceSynchronization2Features: { +synchronization2 }
    PhysicalDeviceVulkan13Features | PhysicalDeviceTextureCompressionASTCHDRFeatures: { -texture_compression_astc_hdr }
    PhysicalDeviceVulkan13Features | PhysicalDeviceZeroInitializeWorkgroupMemoryFeatures: {
        +shader_zero_initialize_workgroup_memory
    }
    PhysicalDeviceVulkan13Features | PhysicalDeviceDynamicRenderingFeatures: { +dynamic_rendering }
    PhysicalDeviceVulkan13Features | PhysicalDeviceShaderIntegerDotProductFeatures: { +shader_integer_dot_product }
    PhysicalDeviceVulkan13Features | PhysicalDeviceMaintenance4Features: { +maintenance4 }

    PhysicalDeviceVulkan14Features: { +push_descriptor }
    PhysicalDeviceVulkan14Features | PhysicalDeviceDynamicRenderingLocalReadFeaturesKHR: {
        +dynamic_rendering_local_read
    }
    PhysicalDeviceVulkan14Features | PhysicalDeviceGlobalPriorityQueryFeaturesKHR: { +global_priority_query }
    PhysicalDeviceVulkan14Features | PhysicalDeviceHostImageCopyFeaturesEXT: { +host_image_copy }
    PhysicalDeviceVulkan14Features | PhysicalDeviceIndexTypeUint8FeaturesKHR: { +index_type_uint8 }
    PhysicalDeviceVulkan14Features | PhysicalDeviceLineRasterizationFeaturesKHR: {
        -rectangular_lines +bresenham_lines -smooth_lines
        -stippled_rectangular_lines -stippled_bresenham_lines -stippled_smooth_lines
    }
    PhysicalDeviceVulkan14Features | PhysicalDeviceMaintenance5FeaturesKHR: { +maintenance5 }
    PhysicalDeviceVulkan14Features | PhysicalDeviceMaintenance6FeaturesKHR: { +maintenance6 }
    PhysicalDeviceVulkan14Features | PhysicalDevicePipelineProtectedAccessFeaturesEXT: { +pipeline_protected_access }
    PhysicalDeviceVulkan14Features | PhysicalDevicePipelineRobustnessFeaturesEXT: { +pipeline_robustness }
    PhysicalDeviceVulkan14Features | PhysicalDeviceShaderExpectAssumeFeaturesKHR: { +shader_expect_assume }
    PhysicalDeviceVulkan14Features | PhysicalDeviceShaderFloatControls2FeaturesKHR: { +shader_float_controls2 }
    PhysicalDeviceVulkan14Features | PhysicalDeviceShaderSubgroupRotateFeaturesKHR: {
        +shader_subgroup_rotate +shader_subgroup_rotate_clustered
    }
    PhysicalDeviceVulkan14Features | PhysicalDeviceVertexAttributeDivisorFeaturesKHR: {
        +vertex_attribute_instance_rate_divisor -vertex_attribute_instance_rate_zero_divisor
    }

    PhysicalDevice4444FormatsFeaturesEXT: { +format_a4r4g4b4 +format_a4b4g4r4 }
    PhysicalDeviceBorderColorSwizzleFeaturesEXT: { +border_color_swizzle +border_color_swizzle_from_image }
    PhysicalDeviceCustomBorderColorFeaturesEXT: { +custom_border_colors +custom_border_color_without_format }
    PhysicalDeviceImage2DViewOf3DFeaturesEXT: { +image2_d_view_of3_d +sampler2_d_view_of3_d }
    PhysicalDeviceImageSlicedViewOf3DFeaturesEXT: { +image_sliced_view_of3_d }
    PhysicalDeviceImageViewMinLodFeaturesEXT: { +min_lod }
    PhysicalDeviceNonSeamlessCubeMapFeaturesEXT: { +non_seamless_cube_map }
    PhysicalDeviceYcbcr2Plane444FormatsFeaturesEXT: { +ycbcr2plane444_formats }
    PhysicalDeviceYcbcrImageArraysFeaturesEXT: { +ycbcr_image_arrays }
    PhysicalDeviceCooperativeMatrixFeaturesKHR: { +cooperative_matrix +cooperative_matrix_robust_buffer_access }
    PhysicalDeviceCooperativeMatrix2FeaturesNV: {
        +cooperative_matrix_workgroup_scope +cooperative_matrix_flexible_dimensions +cooperative_matrix_reductions
        +cooperative_matrix_conversions +cooperative_matrix_per_element_operations
        +cooperative_matrix_tensor_addressing +cooperative_matrix_block_loads
    }
    PhysicalDeviceShaderBfloat16FeaturesKHR: {
        +shader_b_float16_type +shader_b_float16_dot_product +shader_b_float16_cooperative_matrix
    }
    PhysicalDeviceShaderFloat8FeaturesEXT: { +shader_float8 +shader_float8_cooperative_matrix }
    PhysicalDeviceExtendedDynamicStateFeaturesEXT: { +extended_dynamic_state }
    PhysicalDeviceExtendedDynamicState2FeaturesEXT: {
        +extended_dynamic_state2 -extended_dynamic_state2_logic_op -extended_dynamic_state2_patch_control_points
    }
    PhysicalDeviceMaintenance7FeaturesKHR: { +maintenance7 }
    PhysicalDeviceMaintenance8FeaturesKHR: { +maintenance8 }
    PhysicalDeviceMaintenance9FeaturesKHR: { +maintenance9 }
    PhysicalDeviceMaintenance10FeaturesKHR: { +maintenance10 }
    PhysicalDeviceMaintenance11FeaturesKHR: { +maintenance11 }
    PhysicalDeviceMemoryPriorityFeaturesEXT: { +memory_priority }
    PhysicalDeviceDescriptorBufferFeaturesEXT: {
        +descriptor_buffer -descriptor_buffer_capture_replay +descriptor_buffer_image_layout_ignored
        +descriptor_buffer_push_descriptors
    }
    PhysicalDeviceDescriptorHeapFeaturesEXT: { +descriptor_heap -descriptor_heap_capture_replay }
    PhysicalDeviceMutableDescriptorTypeFeaturesEXT: { +mutable_descriptor_type }
    PhysicalDevicePageableDeviceLocalMemoryFeaturesEXT: { +pageable_device_local_memory }
    PhysicalDeviceAccelerationStructureFeaturesKHR: {
        +acceleration_structure -acceleration_structure_capture_replay +acceleration_structure_indirect_build
        +acceleration_structure_host_commands +descriptor_binding_acceleration_structure_update_after_bind
    }
    PhysicalDeviceRayQueryFeaturesKHR: { +ray_query }
    PhysicalDeviceRayTracingMaintenance1FeaturesKHR: {
        +ray_tracing_maintenance1 -ray_tracing_pipeline_trace_rays_indirect2
    }
    PhysicalDeviceRayTracingPositionFetchFeaturesKHR: { +ray_tracing_position_fetch }
    PhysicalDeviceRobustness2FeaturesEXT: { +robust_buffer_access2 +robust_image_access2 +null_descriptor }
    PhysicalDeviceShaderAtomicFloatFeaturesEXT: {
        +shader_buffer_float32_atomics +shader_buffer_float32_atomic_add
        +shader_buffer_float64_atomics +shader_buffer_float64_atomic_add
        +shader_shared_float32_atomics +shader_shared_float32_atomic_add
        +shader_shared_float64_atomics +shader_shared_float64_atomic_add
        +shader_image_float32_atomics +shader_image_float32_atomic_add
        +sparse_image_float32_atomics +sparse_image_float32_atomic_add
    }
    PhysicalDeviceShaderAtomicFloat2FeaturesEXT: {
        +shader_buffer_float16_atomics +shader_buffer_float16_atomic_add +shader_buffer_float16_atomic_min_max
        +shader_buffer_float32_atomic_min_max +shader_buffer_float64_atomic_min_max
        +shader_shared_float16_atomics +shader_shared_float16_atomic_add +shader_shared_float16_atomic_min_max
        +shader_shared_float32_atomic_min_max +shader_shared_float64_atomic_min_max
        +shader_image_float32_atomic_min_max +sparse_image_float32_atomic_min_max
    }
    PhysicalDeviceShaderClockFeaturesKHR: { +shader_subgroup_clock +shader_device_clock }
    PhysicalDeviceShaderImageAtomicInt64FeaturesEXT: { +shader_image_int64_atomics +sparse_image_int64_atomics }
    PhysicalDeviceShaderMaximalReconvergenceFeaturesKHR: { +shader_maximal_reconvergence }
    PhysicalDeviceShaderObjectFeaturesEXT: { +shader_object }
    PhysicalDeviceConditionalRenderingFeaturesEXT: { +conditional_rendering +inherited_conditional_rendering }
    PhysicalDeviceCopyMemoryIndirectFeaturesKHR: { +indirect_memory_copy +indirect_memory_to_image_copy }
    PhysicalDeviceDeviceAddressCommandsFeaturesKHR: { +device_address_commands }
    PhysicalDeviceDeviceGeneratedCommandsFeaturesEXT: {
        +device_generated_commands +dynamic_generated_pipeline_layout
    }
    PhysicalDeviceNestedCommandBufferFeaturesEXT: {
        +nested_command_buffer -nested_command_buffer_rendering +nested_command_buffer_simultaneous_use
    }
    PhysicalDeviceShaderQuadControlFeaturesKHR: { +shader_quad_control }
    PhysicalDeviceComputeShaderDerivativesFeaturesNV: {
        +compute_derivative_group_quads +compute_derivative_group_linear
    }
    PhysicalDeviceShaderRelaxedExtendedInstructionFeaturesKHR: { +shader_relaxed_extended_instruction }
    PhysicalDeviceShaderReplicatedCompositesFeaturesEXT: { +shader_replicated_composites }
    PhysicalDeviceShaderSubgroupUniformControlFlowFeaturesKHR: { +shader_subgroup_uniform_control_flow }
    PhysicalDeviceShaderUntypedPointersFeaturesKHR: { +shader_untyped_pointers }
    PhysicalDeviceTexelBufferAlignmentFeaturesEXT: { +texel_buffer_alignment }
    PhysicalDeviceUnifiedImageLayoutsFeaturesKHR: { +unified_image_layouts -unified_image_layouts_video }
    PhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR: {
        +workgroup_memory_explicit_layout +workgroup_memory_explicit_layout_scalar_block_layout
        +workgroup_memory_explicit_layout8_bit_access +workgroup_memory_explicit_layout16_bit_access
    }
    PhysicalDeviceZeroInitializeDeviceMemoryFeaturesEXT: { +zero_initialize_device_memory }
}

impl Features {
    pub(super) fn give_up_sparse_resources(&mut self) {
        self.shader_resource_residency = false;
        self.visit(|name, is_on| *is_on &= !name.starts_with("sparse_"));
    }

    /// Keeps the features that `gpu` has. Gives the names of its others.
    pub(super) fn take(&mut self, gpu: &DeviceProfile) -> Vec<String> {
        let Some(stated) = &gpu.features else {
            return Vec::new();
        };
        let mut left: BTreeMap<_, _> = stated
            .iter()
            .filter(|&(_, &has_it)| has_it)
            .map(|(name, _)| (Facts::key(name), name.clone()))
            .collect();
        self.visit(|name, is_on| *is_on = *is_on && left.remove(&Facts::key(name)).is_some());
        left.into_values().collect()
    }

    /// Whether the set has the feature that Vulkan calls `name`.
    pub(crate) fn has(&self, name: &str) -> bool {
        let wanted = || name.bytes().map(|letter| letter.to_ascii_lowercase());
        let mut has_it = false;
        self.clone().visit(|field, is_on| {
            has_it |= *is_on && field.bytes().filter(|&it| it != b'_').eq(wanted());
        });
        has_it
    }

    /// The features that a new device asks for, all of which must be in this set.
    pub(crate) fn enable(&self, info: &Valid<vk::DeviceCreateInfo>) -> Result<Self> {
        let mut requested = Self::default();
        if let Some(core) = info.p_enabled_features() {
            requested.add_vulkan_1_0(core);
        }
        if let Some(chained) = info.next::<vk::PhysicalDeviceFeatures2>() {
            requested.add_vulkan_1_0(&chained.features);
        }
        requested.add_chain(info);
        let missing = requested.beyond(self);
        if !missing.is_empty() {
            let message = format!("unsupported features: {}", missing.join(", "));
            return Err(Error::new(vk::Result::ERROR_FEATURE_NOT_PRESENT, message));
        }
        Ok(requested)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_names_the_unsupported_features_alone() {
        let core = vk::PhysicalDeviceFeatures::default()
            .shader_int64(true)
            .geometry_shader(true);
        let mut chained = vk::PhysicalDeviceVulkan11Features::default()
            .variable_pointers(true)
            .protected_memory(true);
        // SAFETY: the structure points to the two above, which outlive it.
        let info = unsafe {
            Valid::new(
                vk::DeviceCreateInfo::default()
                    .enabled_features(&core)
                    .push_next(&mut chained),
            )
        };
        let error = Features::IMPLEMENTED.enable(&info).unwrap_err();
        assert_eq!(error.code, vk::Result::ERROR_FEATURE_NOT_PRESENT);
        assert_eq!(
            error.message.unwrap(),
            "unsupported features: geometry_shader, protected_memory"
        );
    }
}
