//! Vulkan's types, with those that its registry has gained since the version that ash was generated
//! from.

use std::ffi::c_void;

pub(crate) use ash::vk::*;

use super::extensions::Extension;

pub(crate) const DEFAULT_VERTEX_ATTRIBUTE_ZERO_ZERO_ZERO_ONE: u32 = 1;

/// Declares extensions at their first revision, each with its number and its structures, whose
/// fields are all 32 bits.
macro_rules! extensions {
    ($($name:literal = $number:literal {
        $($structure:ident = $offset:literal { $($field:ident),* })*
    })*) => {
        pub(super) const EXTENSIONS: &[Extension] = &[$(Extension { name: $name, revision: 1 }),*];
        $($(
            #[derive(Clone, Copy)]
            #[repr(C)]
            pub(crate) struct $structure {
                pub s_type: StructureType,
                pub p_next: *mut c_void,
                $(pub $field: u32,)*
            }

            // SAFETY: the structure is laid out as in C, and its type follows the registry's
            // formula.
            unsafe impl TaggedStructure for $structure {
                const STRUCTURE_TYPE: StructureType =
                    StructureType::from_raw(1_000_000_000 + 1000 * ($number - 1) + $offset);
            }

            impl Default for $structure {
                fn default() -> Self {
                    Self {
                        s_type: Self::STRUCTURE_TYPE,
                        p_next: std::ptr::null_mut(),
                        $($field: 0),*
                    }
                }
            }
        )*)*
    };
}

extensions! {
    c"VK_KHR_shader_untyped_pointers" = 388 {
        PhysicalDeviceShaderUntypedPointersFeaturesKHR = 0 { shader_untyped_pointers }
    }
    c"VK_KHR_shader_relaxed_extended_instruction" = 559 {
        PhysicalDeviceShaderRelaxedExtendedInstructionFeaturesKHR = 0 { shader_relaxed_extended_instruction }
    }
    c"VK_EXT_shader_replicated_composites" = 565 {
        PhysicalDeviceShaderReplicatedCompositesFeaturesEXT = 0 { shader_replicated_composites }
    }
    c"VK_KHR_maintenance8" = 575 {
        PhysicalDeviceMaintenance8FeaturesKHR = 0 { maintenance8 }
    }
    c"VK_KHR_maintenance9" = 585 {
        PhysicalDeviceMaintenance9FeaturesKHR = 0 { maintenance9 }
        PhysicalDeviceMaintenance9PropertiesKHR = 1 { image_2d_view_of_3d_sparse, default_vertex_attribute_value }
        QueueFamilyOwnershipTransferPropertiesKHR = 2 { optimal_image_transfer_to_queue_families }
    }
    c"VK_EXT_zero_initialize_device_memory" = 621 {
        PhysicalDeviceZeroInitializeDeviceMemoryFeaturesEXT = 0 { zero_initialize_device_memory }
    }
}
