//! Extensions that add types or instructions to shaders.

use crate::vk::*;

constants! {
    COMPONENT_TYPE_BFLOAT16_KHR: ComponentTypeKHR = 1_000_141_000;
    COMPONENT_TYPE_FLOAT8_E4M3_EXT: ComponentTypeKHR = 1_000_491_002;
    COMPONENT_TYPE_FLOAT8_E5M2_EXT: ComponentTypeKHR = 1_000_491_003;
}

tagged_structures! {
    PhysicalDeviceShaderUntypedPointersFeaturesKHR = 1_000_387_000, ExtendsPhysicalDeviceFeatures2, ExtendsDeviceCreateInfo {
        shader_untyped_pointers: Bool32,
    }
    PhysicalDeviceShaderRelaxedExtendedInstructionFeaturesKHR = 1_000_558_000, ExtendsPhysicalDeviceFeatures2, ExtendsDeviceCreateInfo {
        shader_relaxed_extended_instruction: Bool32,
    }
    PhysicalDeviceShaderReplicatedCompositesFeaturesEXT = 1_000_564_000, ExtendsPhysicalDeviceFeatures2, ExtendsDeviceCreateInfo {
        shader_replicated_composites: Bool32,
    }
    PhysicalDeviceShaderBfloat16FeaturesKHR = 1_000_141_000, ExtendsPhysicalDeviceFeatures2, ExtendsDeviceCreateInfo {
        shader_b_float16_type: Bool32,
        shader_b_float16_dot_product: Bool32,
        shader_b_float16_cooperative_matrix: Bool32,
    }
    PhysicalDeviceShaderFloat8FeaturesEXT = 1_000_567_000, ExtendsPhysicalDeviceFeatures2, ExtendsDeviceCreateInfo {
        shader_float8: Bool32,
        shader_float8_cooperative_matrix: Bool32,
    }
    CooperativeMatrixFlexibleDimensionsPropertiesNV = 1_000_593_001 {
        m_granularity: u32,
        n_granularity: u32,
        k_granularity: u32,
        a_type: ComponentTypeKHR,
        b_type: ComponentTypeKHR,
        c_type: ComponentTypeKHR,
        result_type: ComponentTypeKHR,
        saturating_accumulation: Bool32,
        scope: ScopeKHR,
        workgroup_invocations: u32,
    }
    PhysicalDeviceCooperativeMatrix2FeaturesNV = 1_000_593_000, ExtendsPhysicalDeviceFeatures2, ExtendsDeviceCreateInfo {
        cooperative_matrix_workgroup_scope: Bool32,
        cooperative_matrix_flexible_dimensions: Bool32,
        cooperative_matrix_reductions: Bool32,
        cooperative_matrix_conversions: Bool32,
        cooperative_matrix_per_element_operations: Bool32,
        cooperative_matrix_tensor_addressing: Bool32,
        cooperative_matrix_block_loads: Bool32,
    }
    PhysicalDeviceCooperativeMatrix2PropertiesNV = 1_000_593_002, ExtendsPhysicalDeviceProperties2 {
        cooperative_matrix_workgroup_scope_max_workgroup_size: u32,
        cooperative_matrix_flexible_dimensions_max_dimension: u32,
        cooperative_matrix_workgroup_scope_reserved_shared_memory: u32,
    }
    PhysicalDeviceComputeShaderDerivativesPropertiesKHR = 1_000_511_000, ExtendsPhysicalDeviceProperties2 {
        mesh_and_task_shader_derivatives: Bool32,
    }
}

commands! {
    PFN_vkGetPhysicalDeviceCooperativeMatrixFlexibleDimensionsPropertiesNV(
        physical_device: PhysicalDevice,
        p_property_count: *mut u32,
        p_properties: *mut CooperativeMatrixFlexibleDimensionsPropertiesNV<'_>,
    ) -> Result;
}
