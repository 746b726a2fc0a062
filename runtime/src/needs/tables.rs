//! What Vulkan asks for each version, capability and extension of SPIR-V.
//!
//! Each row lists alternatives. The facts are those of `spirvcapabilities` and `spirvextensions` in
//! Vulkan's registry. What has no row is something that no device of Hornito's offers.

use rspirv::spirv::Capability;

use super::Condition::{self, Extension, Feature, Property, SubgroupOperation, Version};

/// For SPIR-V 1.`minor`.
pub(super) fn of_version(minor: u32) -> &'static [Condition] {
    match minor {
        0 => &[Version(0)],
        1..=3 => &[Version(1)],
        4 => &[Version(2), Extension("VK_KHR_spirv_1_4")],
        5 => &[Version(2)],
        _ => &[Version(3)],
    }
}

#[rustfmt::skip]
pub(super) fn of_capability(capability: Capability) -> &'static [Condition] {
    use Capability::*;
    match capability {
        Matrix | Shader | InputAttachment | Sampled1D | Image1D | SampledBuffer | ImageBuffer | ImageQuery
        | DerivativeControl | StorageImageExtendedFormats => &[
            Version(0),
        ],
        Geometry => &[Feature("geometryShader")],
        Tessellation => &[Feature("tessellationShader")],
        Float64 => &[Feature("shaderFloat64")],
        Int64 => &[Feature("shaderInt64")],
        Int64Atomics => &[
            Feature("shaderBufferInt64Atomics"), Feature("shaderSharedInt64Atomics"),
            Feature("shaderImageInt64Atomics"),
        ],
        AtomicFloat16AddEXT => &[Feature("shaderBufferFloat16AtomicAdd"), Feature("shaderSharedFloat16AtomicAdd")],
        AtomicFloat32AddEXT => &[
            Feature("shaderBufferFloat32AtomicAdd"), Feature("shaderSharedFloat32AtomicAdd"),
            Feature("shaderImageFloat32AtomicAdd"),
        ],
        AtomicFloat64AddEXT => &[Feature("shaderBufferFloat64AtomicAdd"), Feature("shaderSharedFloat64AtomicAdd")],
        AtomicFloat16MinMaxEXT => &[
            Feature("shaderBufferFloat16AtomicMinMax"), Feature("shaderSharedFloat16AtomicMinMax"),
        ],
        AtomicFloat32MinMaxEXT => &[
            Feature("shaderBufferFloat32AtomicMinMax"), Feature("shaderSharedFloat32AtomicMinMax"),
            Feature("shaderImageFloat32AtomicMinMax"),
        ],
        AtomicFloat64MinMaxEXT => &[
            Feature("shaderBufferFloat64AtomicMinMax"), Feature("shaderSharedFloat64AtomicMinMax"),
        ],
        Int64ImageEXT => &[Feature("shaderImageInt64Atomics")],
        Int16 => &[Feature("shaderInt16")],
        TessellationPointSize | GeometryPointSize => &[Feature("shaderTessellationAndGeometryPointSize")],
        ImageGatherExtended => &[Feature("shaderImageGatherExtended")],
        StorageImageMultisample | ImageMSArray => &[Feature("shaderStorageImageMultisample")],
        UniformBufferArrayDynamicIndexing => &[Feature("shaderUniformBufferArrayDynamicIndexing")],
        SampledImageArrayDynamicIndexing => &[Feature("shaderSampledImageArrayDynamicIndexing")],
        StorageBufferArrayDynamicIndexing => &[Feature("shaderStorageBufferArrayDynamicIndexing")],
        StorageImageArrayDynamicIndexing => &[Feature("shaderStorageImageArrayDynamicIndexing")],
        ClipDistance => &[Feature("shaderClipDistance")],
        CullDistance => &[Feature("shaderCullDistance")],
        ImageCubeArray | SampledCubeArray => &[Feature("imageCubeArray")],
        SampleRateShading | InterpolationFunction => &[Feature("sampleRateShading")],
        SparseResidency => &[Feature("shaderResourceResidency")],
        MinLod => &[Feature("shaderResourceMinLod")],
        StorageImageReadWithoutFormat => &[
            Feature("shaderStorageImageReadWithoutFormat"), Version(3), Extension("VK_KHR_format_feature_flags2"),
        ],
        StorageImageWriteWithoutFormat => &[
            Feature("shaderStorageImageWriteWithoutFormat"), Version(3), Extension("VK_KHR_format_feature_flags2"),
        ],
        MultiViewport => &[Feature("multiViewport")],
        DrawParameters => &[Feature("shaderDrawParameters")],
        MultiView => &[Feature("multiview")],
        DeviceGroup => &[Version(1), Extension("VK_KHR_device_group")],
        VariablePointersStorageBuffer => &[Feature("variablePointersStorageBuffer")],
        VariablePointers => &[Feature("variablePointers")],
        ShaderClockKHR => &[Extension("VK_KHR_shader_clock")],
        RayQueryKHR => &[Feature("rayQuery")],
        RayTraversalPrimitiveCullingKHR => &[Feature("rayTraversalPrimitiveCulling"), Feature("rayQuery")],
        RayQueryPositionFetchKHR => &[Feature("rayTracingPositionFetch")],
        ImageReadWriteLodAMD => &[Extension("VK_AMD_shader_image_load_store_lod")],
        ShaderViewportIndex => &[Feature("shaderOutputViewportIndex")],
        ShaderLayer => &[Feature("shaderOutputLayer")],
        StorageBuffer16BitAccess => &[Feature("storageBuffer16BitAccess")],
        UniformAndStorageBuffer16BitAccess => &[Feature("uniformAndStorageBuffer16BitAccess")],
        StoragePushConstant16 => &[Feature("storagePushConstant16")],
        StorageInputOutput16 => &[Feature("storageInputOutput16")],
        GroupNonUniform => &[SubgroupOperation { name: "BASIC", bit: 0x1 }],
        GroupNonUniformVote => &[SubgroupOperation { name: "VOTE", bit: 0x2 }],
        GroupNonUniformArithmetic => &[SubgroupOperation { name: "ARITHMETIC", bit: 0x4 }],
        GroupNonUniformBallot => &[SubgroupOperation { name: "BALLOT", bit: 0x8 }],
        GroupNonUniformShuffle => &[SubgroupOperation { name: "SHUFFLE", bit: 0x10 }],
        GroupNonUniformShuffleRelative => &[SubgroupOperation { name: "SHUFFLE_RELATIVE", bit: 0x20 }],
        GroupNonUniformClustered => &[SubgroupOperation { name: "CLUSTERED", bit: 0x40 }],
        GroupNonUniformQuad => &[SubgroupOperation { name: "QUAD", bit: 0x80 }],
        SubgroupBallotKHR => &[Extension("VK_EXT_shader_subgroup_ballot")],
        SubgroupVoteKHR => &[Extension("VK_EXT_shader_subgroup_vote")],
        QuadControlKHR => &[Feature("shaderQuadControl")],
        ComputeDerivativeGroupQuadsKHR => &[Feature("computeDerivativeGroupQuads")],
        ComputeDerivativeGroupLinearKHR => &[Feature("computeDerivativeGroupLinear")],
        ShaderNonUniform => &[Version(2), Extension("VK_EXT_descriptor_indexing")],
        RuntimeDescriptorArray => &[Feature("runtimeDescriptorArray")],
        UniformTexelBufferArrayDynamicIndexing => &[Feature("shaderUniformTexelBufferArrayDynamicIndexing")],
        StorageTexelBufferArrayDynamicIndexing => &[Feature("shaderStorageTexelBufferArrayDynamicIndexing")],
        UniformBufferArrayNonUniformIndexing => &[Feature("shaderUniformBufferArrayNonUniformIndexing")],
        SampledImageArrayNonUniformIndexing => &[Feature("shaderSampledImageArrayNonUniformIndexing")],
        StorageBufferArrayNonUniformIndexing => &[Feature("shaderStorageBufferArrayNonUniformIndexing")],
        StorageImageArrayNonUniformIndexing => &[Feature("shaderStorageImageArrayNonUniformIndexing")],
        UniformTexelBufferArrayNonUniformIndexing => &[Feature("shaderUniformTexelBufferArrayNonUniformIndexing")],
        StorageTexelBufferArrayNonUniformIndexing => &[Feature("shaderStorageTexelBufferArrayNonUniformIndexing")],
        Float16 => &[Feature("shaderFloat16")],
        Int8 => &[Feature("shaderInt8")],
        StorageBuffer8BitAccess => &[Feature("storageBuffer8BitAccess")],
        UniformAndStorageBuffer8BitAccess => &[Feature("uniformAndStorageBuffer8BitAccess")],
        StoragePushConstant8 => &[Feature("storagePushConstant8")],
        VulkanMemoryModel => &[Feature("vulkanMemoryModel")],
        VulkanMemoryModelDeviceScope => &[Feature("vulkanMemoryModelDeviceScope")],
        DenormPreserve => &[
            Property("shaderDenormPreserveFloat16"), Property("shaderDenormPreserveFloat32"),
            Property("shaderDenormPreserveFloat64"),
        ],
        DenormFlushToZero => &[
            Property("shaderDenormFlushToZeroFloat16"), Property("shaderDenormFlushToZeroFloat32"),
            Property("shaderDenormFlushToZeroFloat64"),
        ],
        SignedZeroInfNanPreserve => &[
            Property("shaderSignedZeroInfNanPreserveFloat16"), Property("shaderSignedZeroInfNanPreserveFloat32"),
            Property("shaderSignedZeroInfNanPreserveFloat64"),
        ],
        RoundingModeRTE => &[
            Property("shaderRoundingModeRTEFloat16"), Property("shaderRoundingModeRTEFloat32"),
            Property("shaderRoundingModeRTEFloat64"),
        ],
        RoundingModeRTZ => &[
            Property("shaderRoundingModeRTZFloat16"), Property("shaderRoundingModeRTZFloat32"),
            Property("shaderRoundingModeRTZFloat64"),
        ],
        TransformFeedback => &[Feature("transformFeedback")],
        GeometryStreams => &[Feature("geometryStreams")],
        PhysicalStorageBufferAddresses => &[Feature("bufferDeviceAddress")],
        DemoteToHelperInvocation => &[Feature("shaderDemoteToHelperInvocation")],
        WorkgroupMemoryExplicitLayoutKHR => &[Feature("workgroupMemoryExplicitLayout")],
        WorkgroupMemoryExplicitLayout8BitAccessKHR => &[Feature("workgroupMemoryExplicitLayout8BitAccess")],
        WorkgroupMemoryExplicitLayout16BitAccessKHR => &[Feature("workgroupMemoryExplicitLayout16BitAccess")],
        DotProductInputAll | DotProductInput4x8Bit | DotProductInput4x8BitPacked | DotProduct => &[
            Feature("shaderIntegerDotProduct"),
        ],
        CooperativeMatrixKHR => &[Feature("cooperativeMatrix")],
        GroupNonUniformRotateKHR => &[Feature("shaderSubgroupRotate")],
        DescriptorHeapEXT => &[Feature("descriptorHeap")],
        ExpectAssumeKHR => &[Feature("shaderExpectAssume")],
        FloatControls2 => &[Feature("shaderFloatControls2")],
        ReplicatedCompositesEXT => &[Feature("shaderReplicatedComposites")],
        UntypedPointersKHR => &[Feature("shaderUntypedPointers")],
        _ => &[],
    }
}

#[rustfmt::skip]
pub(super) fn of_extension(name: &str) -> &'static [Condition] {
    match name {
        "SPV_KHR_variable_pointers" => &[Version(1), Extension("VK_KHR_variable_pointers")],
        "SPV_AMD_shader_image_load_store_lod" => &[Extension("VK_AMD_shader_image_load_store_lod")],
        "SPV_KHR_shader_draw_parameters" => &[Version(1)],
        "SPV_KHR_8bit_storage" => &[Version(2), Extension("VK_KHR_8bit_storage")],
        "SPV_KHR_16bit_storage" => &[Version(1), Extension("VK_KHR_16bit_storage")],
        "SPV_KHR_ray_query" => &[Extension("VK_KHR_ray_query")],
        "SPV_KHR_ray_tracing_position_fetch" => &[Extension("VK_KHR_ray_tracing_position_fetch")],
        "SPV_KHR_shader_clock" => &[Extension("VK_KHR_shader_clock")],
        "SPV_KHR_float_controls" => &[Version(2), Extension("VK_KHR_shader_float_controls")],
        "SPV_KHR_storage_buffer_storage_class" => &[Version(1), Extension("VK_KHR_storage_buffer_storage_class")],
        "SPV_EXT_shader_viewport_index_layer" => &[Version(2)],
        "SPV_EXT_descriptor_heap" => &[Extension("VK_EXT_descriptor_heap")],
        "SPV_EXT_descriptor_indexing" => &[Version(2), Extension("VK_EXT_descriptor_indexing")],
        "SPV_KHR_vulkan_memory_model" => &[Version(2), Extension("VK_KHR_vulkan_memory_model")],
        "SPV_KHR_physical_storage_buffer" => &[Version(2), Extension("VK_KHR_buffer_device_address")],
        "SPV_EXT_physical_storage_buffer" => &[Extension("VK_EXT_buffer_device_address")],
        "SPV_EXT_demote_to_helper_invocation" => &[Version(3), Extension("VK_EXT_shader_demote_to_helper_invocation")],
        "SPV_KHR_non_semantic_info" => &[Version(3), Extension("VK_KHR_shader_non_semantic_info")],
        "SPV_EXT_shader_image_int64" => &[Extension("VK_EXT_shader_image_atomic_int64")],
        "SPV_KHR_terminate_invocation" => &[Version(3), Extension("VK_KHR_shader_terminate_invocation")],
        "SPV_KHR_multiview" => &[Version(1), Extension("VK_KHR_multiview")],
        "SPV_KHR_workgroup_memory_explicit_layout" => &[Extension("VK_KHR_workgroup_memory_explicit_layout")],
        "SPV_EXT_shader_atomic_float_add" => &[Extension("VK_EXT_shader_atomic_float")],
        "SPV_KHR_subgroup_uniform_control_flow" => &[Extension("VK_KHR_shader_subgroup_uniform_control_flow")],
        "SPV_EXT_shader_atomic_float_min_max" | "SPV_EXT_shader_atomic_float16_add" => &[
            Extension("VK_EXT_shader_atomic_float2"),
        ],
        "SPV_KHR_integer_dot_product" => &[Version(3), Extension("VK_KHR_shader_integer_dot_product")],
        "SPV_KHR_device_group" => &[Version(1), Extension("VK_KHR_device_group")],
        "SPV_KHR_cooperative_matrix" => &[Extension("VK_KHR_cooperative_matrix")],
        "SPV_KHR_maximal_reconvergence" => &[Extension("VK_KHR_shader_maximal_reconvergence")],
        "SPV_KHR_subgroup_rotate" => &[Version(4), Extension("VK_KHR_shader_subgroup_rotate")],
        "SPV_KHR_expect_assume" => &[Version(4), Extension("VK_KHR_shader_expect_assume")],
        "SPV_KHR_float_controls2" => &[Version(4), Extension("VK_KHR_shader_float_controls2")],
        "SPV_KHR_shader_ballot" => &[Extension("VK_EXT_shader_subgroup_ballot")],
        "SPV_KHR_subgroup_vote" => &[Extension("VK_EXT_shader_subgroup_vote")],
        "SPV_KHR_quad_control" => &[Extension("VK_KHR_shader_quad_control")],
        "SPV_KHR_compute_shader_derivatives" => &[Extension("VK_KHR_compute_shader_derivatives")],
        "SPV_NV_compute_shader_derivatives" => &[Extension("VK_NV_compute_shader_derivatives")],
        "SPV_GOOGLE_decorate_string" => &[Extension("VK_GOOGLE_decorate_string")],
        "SPV_GOOGLE_hlsl_functionality1" => &[Extension("VK_GOOGLE_hlsl_functionality1")],
        "SPV_GOOGLE_user_type" => &[Extension("VK_GOOGLE_user_type")],
        "SPV_EXT_replicated_composites" => &[Extension("VK_EXT_shader_replicated_composites")],
        "SPV_KHR_relaxed_extended_instruction" => &[Extension("VK_KHR_shader_relaxed_extended_instruction")],
        "SPV_KHR_untyped_pointers" => &[Extension("VK_KHR_shader_untyped_pointers")],
        _ => &[],
    }
}
