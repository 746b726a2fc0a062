//! Hornito's Vulkan driver: the C interface, Vulkan's objects, command buffers and queues. Shaders
//! are the business of `hornito-runtime`.
//!
//! The driver promises that no panic reaches the app, that running out of memory is an error code,
//! and that every refusal comes with a message. It assumes that the app's pointers and handles are
//! null or are what Vulkan says they are.
//!
//! Each module is a layer, and imports only from those above it in this table.
//!
//! | Layer | What it has |
//! |---|---|
//! | `error` | Why a command failed. |
//! | `host` | The host program's memory, standard error, debug callbacks and exit. |
//! | `abi` | What turns a safe function into a C one. It knows no kind of object. |
//! | `description` | The device as one value, which queries copy from and checks compare with. |
//! | `objects` | One module for each kind of Vulkan object, with the commands that make and use it. |
//! | `recording` | Command buffers, and the `vkCmd*` commands. |
//! | `queues` | Submitting command buffers, and running them. |
//! | `entry_points` | The table of all commands, and the functions that the loader calls. |
//!
//! The loader finds every command through [`instance_proc_addr`], and so can any other program:
//!
//! ```
//! use ash::vk;
//!
//! let mut version = 0;
//! let name = c"vkEnumerateInstanceVersion";
//! // SAFETY: the name is a string, and the command is called with the type that Vulkan gives it.
//! unsafe {
//!     let command = hornito_icd::instance_proc_addr(vk::Instance::null(), name.as_ptr());
//!     let command: vk::PFN_vkEnumerateInstanceVersion = std::mem::transmute(command.unwrap());
//!     command(&mut version).result()?;
//! }
//! assert_eq!(vk::api_version_minor(version), 4);
//! # Ok::<(), vk::Result>(())
//! ```

// Entry points take the arguments that Vulkan gives them.
#![allow(clippy::too_many_arguments)]

mod abi;
mod description;
mod entry_points;
mod error;
mod host;
mod objects;
mod queues;
mod recording;

pub use self::description::{DeviceSummary, Gaps};
pub use self::entry_points::instance_proc_addr;
