//! Hornito's Vulkan driver: handles, objects, command recording and queues. Shaders are the
//! runtime's business.
//!
//! From the top down:
//!
//! - [`entry_points`] lists every Vulkan command beside the safe Rust function that implements it.
//! - Most modules are one kind of Vulkan object, with its commands. Those take the [`device`],
//!   which owns queues, which run command buffers, which name the other objects.
//! - [`abi`] turns a safe function into a C one, and knows no kind of object.
//! - [`context`] and [`monitor`] are what a device's threads share; [`check`] and [`tools`] reach
//!   the runtime's checker and plugins, and [`ordering`] tells the checker what orders submissions.
//! - [`messengers`], [`stderr`], [`signals`] and [`host_memory`] deal with the host program.

// Entry points take the arguments that Vulkan gives them.
#![allow(clippy::too_many_arguments)]

mod abi;
mod buffer;
mod check;
mod command;
mod context;
mod debug_utils;
mod descriptor;
mod device;
mod entry_points;
mod error;
mod format;
mod graphics;
mod host_memory;
mod image;
mod instance;
mod memory;
mod messengers;
mod monitor;
mod ordering;
mod physical_device;
mod pipeline;
mod private_data;
mod profile;
mod query_pool;
mod queue;
mod registry;
mod signals;
mod stderr;
mod sync;
mod tools;
