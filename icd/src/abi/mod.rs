//! The C boundary: what turns a safe Rust function into a Vulkan entry point.
//!
//! The driver rests on one assumption, made here: the app's pointers and handles are null or are what Vulkan says
//! they are. [`Valid`] carries that promise from an argument to everything that it points to.

mod allocator;
mod args;
mod call;
mod exports;
mod handle;
mod table;
mod valid;

pub(crate) use allocator::Allocator;
pub(crate) use args::{Capacity, Count, List, New, Out, OutArray, Unused};
pub(crate) use call::{Parent, thunk};
pub(crate) use handle::{Children, HandleOf, Kind, Owned, Shared, Tags, destroy, object};
pub(crate) use table::{EntryPoint, Name, entry_points, get_device_proc_addr, get_instance_proc_addr};
pub(crate) use valid::{Output, Valid, field};
