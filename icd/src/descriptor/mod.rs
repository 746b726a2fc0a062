//! Descriptors. A set is a flat array of [`Slot`]s, binding after binding, so that an update which
//! runs past the end of one binding continues in the next, as Vulkan wants. A new kind of
//! descriptor needs changes in `slot` alone.

pub(crate) mod layout;
pub(crate) mod pool;
mod set;
mod slot;
pub(crate) mod template;
pub(crate) mod update;

pub(crate) use layout::{BindingLayout, DescriptorSetLayout};
pub(crate) use set::DescriptorSet;
pub(crate) use slot::{Slot, serves};
pub(crate) use update::Write;
