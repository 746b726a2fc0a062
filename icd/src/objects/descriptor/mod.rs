//! Descriptors, their sets, and the updates of those.
//!
//! A set is a flat array of [`Slot`]s, binding after binding. So an update that runs past the end
//! of one binding continues in the next, as Vulkan wants. A new kind of descriptor needs changes in
//! [`source`] and [`slot`], and in [`stored`] for descriptor buffers and heaps.

pub(crate) mod layout;
pub(crate) mod pool;
mod set;
mod slot;
mod source;
pub(crate) mod stored;
pub(crate) mod template;
pub(crate) mod update;

pub(crate) use layout::{BindingLayout, DescriptorSetLayout};
pub(crate) use set::DescriptorSet;
pub(crate) use slot::{Slot, serves};
pub(crate) use source::Given;
pub(crate) use update::Write;
