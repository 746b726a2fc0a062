//! The memory that shaders reach: allocations, their device addresses, images, and the descriptors
//! that bind them to a dispatch.
//!
//! - A [`Memory`] is one allocation, and a [`MemoryRange`] is some of its bytes.
//! - [`image`] lays texels out in a range, and converts, filters and copies them.
//! - [`Resources`] gives a dispatch the [`Descriptor`] of each binding.
//!
//! No operation reaches outside its range. Reads past the end give zero, and writes there are
//! dropped. Memory lives as long as any range of it does.
//!
//! Like a GPU's memory, an allocation has no lock. The program that uses Vulkan must order the
//! accesses of different threads to the same bytes. This crate never makes a reference to those
//! bytes, and checks every offset that it derives from them.
//!
//! ```
//! use std::sync::Arc;
//!
//! use hornito_memory::{AddressSpace, Memory};
//!
//! let space = Arc::new(AddressSpace::default());
//! let range = Memory::new(&space, 64)?.range(60, 4);
//! range.write(2, &[1, 2, 3, 4]);
//!
//! let mut bytes = [9; 6];
//! range.read(0, &mut bytes);
//! assert_eq!(bytes, [0, 0, 1, 2, 0, 0]);
//! # Ok::<(), hornito_base::Error>(())
//! ```

mod allocation;
pub mod image;
mod resources;

pub use self::allocation::{
    AddressSpace, AddressWatcher, ByteView, Memory, MemoryRange, PREFETCH_DISTANCE, RawBytes,
    SparseBind, TAIL_PADDING, Tracker,
};
pub use self::resources::{
    Descriptor, DescriptorBytes, DescriptorFault, DescriptorHome, DescriptorsInMemory, Resources,
};
