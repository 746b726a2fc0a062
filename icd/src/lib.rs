//! Hornito's Vulkan driver: handles, objects, command recording and queues. Shaders are the runtime's business.
//!
//! [`entry_points`] lists every Vulkan command beside the safe Rust function that implements it, and [`abi`] turns
//! each such function into a C one. Every other module is one kind of Vulkan object, with its commands.

// Entry points take the arguments that Vulkan gives them.
#![allow(clippy::too_many_arguments)]

mod abi;
mod buffer;
mod check;
mod command;
mod debug_utils;
mod descriptor;
mod device;
mod entry_points;
mod error;
mod format;
mod graphics;
mod image;
mod instance;
mod memory;
mod physical_device;
mod pipeline;
mod private_data;
mod profile;
mod query_pool;
mod queue;
mod registry;
mod sparse;
mod stderr;
mod sync;
mod tools;
