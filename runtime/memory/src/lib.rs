//! Allocations, descriptors, texels and sampling.

mod allocation;
pub mod image;
mod resources;

pub use self::allocation::{
    AddressSpace, Memory, MemoryRange, PREFETCH_DISTANCE, RawBytes, SparseBind, TAIL_PADDING,
    Tracker, Watcher,
};
pub use self::resources::{Descriptor, DescriptorFault, Resources};
