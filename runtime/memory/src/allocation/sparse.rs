//! Sparse memory: a range of addresses whose blocks show blocks of other allocations.
//!
//! The processor's page tables do the work, so an access costs what any other does. A block that is
//! not bound has zeroed pages of its own, so every byte of the range can be read and written at all
//! times.

use std::io;
use std::sync::Arc;

use hornito_base::limits::SPARSE_BLOCK;
use hornito_base::{Error, Result};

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

/// Puts zeroed pages, which are `MAP_SHARED` or `MAP_PRIVATE`, in place of those that hold `len`
/// bytes at `start`.
///
/// # Safety
/// - The pages belong to a mapping that the caller keeps alive.
/// - No reference points into them.
pub(super) unsafe fn replace_pages(
    start: *mut u8,
    len: usize,
    sharing: libc::c_int,
) -> io::Result<()> {
    let flags = sharing | libc::MAP_ANONYMOUS | libc::MAP_FIXED | libc::MAP_NORESERVE;
    // SAFETY: `MAP_FIXED` replaces only the caller's own pages, and no reference sees them change.
    checked(unsafe {
        libc::mmap(
            start.cast(),
            len,
            libc::PROT_READ | libc::PROT_WRITE,
            flags,
            -1,
            0,
        )
    })
}

fn checked(mapping: *mut libc::c_void) -> io::Result<()> {
    if mapping == libc::MAP_FAILED {
        Err(io::Error::last_os_error())
    } else {
        Ok(())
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
        // SAFETY: the range starts on a page, and its last page is within its allocation's mapping.
        // Shaders and transfers reach it through raw pointers alone, and find either the old pages
        // or the new.
        let unbind = || unsafe { replace_pages(start, len, libc::MAP_PRIVATE) };
        let outcome = match &self.source {
            _ if len == 0 => Ok(()),
            None => unbind(),
            Some(source) => {
                let flags = libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED;
                // SAFETY: `new` has checked that both ranges start on a page and have one length.
                // The target is replaced as by `unbind`. With an old size of 0, the source's shared
                // pages stay where they are, and get a second address.
                let mapping = unsafe { libc::mremap(source.as_ptr().cast(), 0, len, flags, start) };
                // A call that fails may have removed the old pages already.
                checked(mapping).inspect_err(|_| _ = unbind())
            }
        };
        outcome.map_err(|error| {
            Error::Unbindable(format!(
                "{error}; each run of blocks counts in vm.max_map_count"
            ))
        })
    }
}
