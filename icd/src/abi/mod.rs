//! The C boundary: what turns a safe Rust function into a Vulkan entry point.
//!
//! The driver rests on one assumption, made here: the app's pointers and handles are null or are
//! what Vulkan says they are. [`Valid`] carries that promise from an argument to everything that it
//! points to.

mod allocator;
mod args;
mod call;
mod children;
mod handle;
mod valid;

pub(crate) use allocator::Allocator;
pub(crate) use args::{Capacity, Count, List, New, NewArray, Out, OutArray, Unused};
pub(crate) use call::{Name, Parent, thunk};
pub(crate) use children::Children;
pub(crate) use handle::{HandleOf, Kind, Owned, Shared, Tags, destroy, destroy_child, object};
pub(crate) use valid::{Output, Valid, field, missing};
