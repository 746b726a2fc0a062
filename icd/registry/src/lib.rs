//! Vulkan's types: those of ash, which stops at Vulkan 1.3.281, and the newer ones that Hornito uses.
//!
//! Each module lists facts from Khronos's registry, `vk.xml`: names, numbers, and the order and
//! types of fields. The macros in `declare.rs` make types from them, named as ash would name them.
//! One thing differs. A new value of one of ash's types is a free constant with its name in C, since
//! only ash can add to those types.
//!
//! ```
//! use hornito_registry::{khr, vk};
//!
//! let mut bfloat16 = vk::PhysicalDeviceShaderBfloat16FeaturesKHR::default();
//! let features = vk::PhysicalDeviceFeatures2::default().push_next(&mut bfloat16);
//! assert!(!features.p_next.is_null());
//! assert_eq!(bfloat16.s_type.as_raw(), 1_000_141_000);
//! assert_eq!(khr::shader_bfloat16::NAME, c"VK_KHR_shader_bfloat16");
//! ```

// The types of commands have their names in C.
#![allow(non_camel_case_types)]

#[macro_use]
mod declare;

mod address_commands;
mod descriptor_heap;
mod extensions;
mod generated_commands;
mod maintenance;
mod shaders;
mod vulkan_1_4;

pub use ash::{amd, google};

pub use self::extensions::{ext, khr, nv};

/// All of `ash::vk`, and what it lacks.
pub mod vk {
    pub use ash::vk::*;

    pub use crate::address_commands::*;
    pub use crate::descriptor_heap::*;
    pub use crate::generated_commands::*;
    pub use crate::maintenance::*;
    pub use crate::shaders::*;
    pub use crate::vulkan_1_4::*;

    pub const API_VERSION_1_4: u32 = make_api_version(0, 1, 4, 0);

    /// The patch number of the registry that the facts come from.
    pub const REGISTRY_VERSION: u32 = 360;
}
