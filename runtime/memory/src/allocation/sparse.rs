//! Sparse memory: a range of addresses whose blocks show blocks of other allocations.
//!
//! The processor's page tables do the work, so an access costs what any other does. A block that is
//! not bound has zeroed pages of its own, so every byte of the range can be read and written at all
//! times.

use std::sync::Arc;

use hornito_base::limits::SPARSE_BLOCK;
use hornito_base::{Error, Result};
use hornito_system::pages;

use super::{AddressSpace, Memory, MemoryRange, Pages};

impl Memory {
    /// Like [`Memory::new`], for an allocation that a [`SparseBind`] can take blocks from. Its
    /// pages are slower to touch for the first time, and are seldom huge.
    pub fn shareable(space: &Arc<AddressSpace>, len: u64) -> Result<Arc<Self>> {
        Self::allocate(space, len, Pages::Shareable)
    }

    /// Reserves `len` bytes, rounded up to whole blocks, none of which is bound.
    pub fn sparse(space: &Arc<AddressSpace>, len: u64) -> Result<Arc<Self>> {
        Self::allocate(
            space,
            len.checked_next_multiple_of(SPARSE_BLOCK).unwrap_or(len),
            Pages::Sparse,
        )
    }
}

/// A change to what some blocks of sparse memory show, which has been checked and is yet to be
/// made.
#[derive(Debug)]
pub struct SparseBind {
    target: MemoryRange,
    source: Option<MemoryRange>,
}

impl SparseBind {
    /// Plans for `target` to show `source`, or nothing. Both start on a block, and have the same
    /// size.
    pub fn new(target: MemoryRange, source: Option<MemoryRange>) -> Result<Self> {
        let refuse = |reason: String| Err(Error::Unbindable(reason));
        let sides = [
            ("resource", Some(&target), Pages::Sparse),
            ("memory", source.as_ref(), Pages::Shareable),
        ];
        for (name, range, kind) in sides {
            let Some(range) = range else { continue };
            if range.memory.kind != kind {
                return refuse(format!("the {name} was not made for sparse binding"));
            }
            if !(range.offset as u64).is_multiple_of(SPARSE_BLOCK) {
                return refuse(format!(
                    "offset {} of the {name} is not a multiple of {SPARSE_BLOCK}",
                    range.offset
                ));
            }
            if range.len != target.len {
                return refuse(format!(
                    "the {name} has {} bytes for a range of {}",
                    range.len, target.len
                ));
            }
        }
        Ok(Self { target, source })
    }

    /// The bytes of the sparse memory that it changes.
    pub fn target(&self) -> &MemoryRange {
        &self.target
    }

    /// Whether those get memory, rather than lose it.
    pub fn has_source(&self) -> bool {
        self.source.is_some()
    }

    /// Makes the change. The pages stay until they are unbound, even if their allocation is
    /// dropped.
    pub fn apply(&self) -> Result<()> {
        let start = self.target.as_ptr();
        let len = self.target.len;
        let outcome = match &self.source {
            _ if len == 0 => Ok(()),
            // SAFETY: the range starts on a page, and its last page is within its allocation's
            // mapping. Shaders and transfers reach it through raw pointers alone.
            None => unsafe { pages::unalias(start, len) },
            // SAFETY: the same holds for the target here, and `new` has checked that the source
            // starts on a page and has the same length.
            Some(source) => unsafe { pages::alias(start, source.as_ptr(), len) },
        };
        outcome.map_err(|error| {
            Error::Unbindable(format!(
                "{error}; each run of blocks counts in vm.max_map_count"
            ))
        })
    }
}
