//! The names and revisions of extensions, in modules like those of ash.

extensions! {
    ext {
        descriptor_heap = c"VK_EXT_descriptor_heap", revision 1;
        device_generated_commands = c"VK_EXT_device_generated_commands", revision 1;
        shader_float8 = c"VK_EXT_shader_float8", revision 1;
        shader_replicated_composites = c"VK_EXT_shader_replicated_composites", revision 1;
        zero_initialize_device_memory = c"VK_EXT_zero_initialize_device_memory", revision 1;
    }
    khr {
        compute_shader_derivatives = c"VK_KHR_compute_shader_derivatives", revision 1;
        copy_memory_indirect = c"VK_KHR_copy_memory_indirect", revision 1;
        device_address_commands = c"VK_KHR_device_address_commands", revision 1;
        maintenance10 = c"VK_KHR_maintenance10", revision 1;
        maintenance11 = c"VK_KHR_maintenance11", revision 1;
        maintenance7 = c"VK_KHR_maintenance7", revision 1;
        maintenance8 = c"VK_KHR_maintenance8", revision 1;
        maintenance9 = c"VK_KHR_maintenance9", revision 1;
        robustness2 = c"VK_KHR_robustness2", revision 1;
        shader_bfloat16 = c"VK_KHR_shader_bfloat16", revision 1;
        shader_relaxed_extended_instruction = c"VK_KHR_shader_relaxed_extended_instruction", revision 1;
        shader_untyped_pointers = c"VK_KHR_shader_untyped_pointers", revision 1;
        unified_image_layouts = c"VK_KHR_unified_image_layouts", revision 1;
    }
    nv {
        cooperative_matrix2 = c"VK_NV_cooperative_matrix2", revision 1;
    }
}
