//! The library's allocator: the system's, with a reserve for the blocks that the system refuses.
//!
//! Rust aborts when an ordinary allocation fails. Served from the reserve, the command gets as far
//! as [`super::check`], fails there, and gives its blocks back as it unwinds. The reserve is
//! static, so nothing else in the process can take it, and its pages cost nothing until they are
//! used.

use std::alloc::{GlobalAlloc, Layout, System};
use std::mem::MaybeUninit;
use std::ptr::{NonNull, null_mut};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use linked_list_allocator::Heap;

pub(super) const SIZE: usize = 32 << 20;

static mut BYTES: MaybeUninit<[u8; SIZE]> = MaybeUninit::uninit();
/// The standard library's lock never allocates.
static HEAP: Mutex<Heap> = Mutex::new(Heap::empty());
/// Set by each block that the reserve gives out.
pub(super) static WAS_NEEDED: AtomicBool = AtomicBool::new(false);

fn start() -> *mut u8 {
    (&raw mut BYTES).cast()
}

fn holds(block: *mut u8) -> bool {
    block.addr().wrapping_sub(start().addr()) < SIZE
}

fn heap() -> MutexGuard<'static, Heap> {
    let mut heap = HEAP.lock().unwrap_or_else(PoisonError::into_inner);
    if heap.size() == 0 {
        // SAFETY: this happens once, and nothing else uses these bytes.
        unsafe { heap.init(start(), SIZE) };
    }
    heap
}

/// The bytes that are given out.
pub(super) fn used() -> usize {
    heap().used()
}

#[cold]
fn take(layout: Layout) -> *mut u8 {
    let block = heap()
        .allocate_first_fit(layout)
        .inspect(|_| WAS_NEEDED.store(true, Ordering::Relaxed));
    block.map_or(null_mut(), NonNull::as_ptr)
}

struct WithReserve;

#[global_allocator]
static ALLOCATOR: WithReserve = WithReserve;

// SAFETY: each block comes from `System` or from the heap, and its address tells to which it goes
// back.
unsafe impl GlobalAlloc for WithReserve {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: `GlobalAlloc` requires a size that is not zero.
        let block = unsafe { System.alloc(layout) };
        if block.is_null() { take(layout) } else { block }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: `GlobalAlloc` requires a size that is not zero. A block of the reserve has the
        // size that was asked for.
        unsafe {
            let mut block = System.alloc_zeroed(layout);
            if block.is_null() {
                block = take(layout);
                NonNull::new(block).inspect(|block| block.write_bytes(0, layout.size()));
            }
            block
        }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: `GlobalAlloc` requires a live block of this allocator, with its layout. `holds`
        // tells where the block came from.
        unsafe {
            if holds(block) {
                heap().deallocate(NonNull::new_unchecked(block), layout)
            } else {
                System.dealloc(block, layout)
            }
        }
    }

    unsafe fn realloc(&self, old: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: `GlobalAlloc` requires a live block of this allocator, with its layout, and a new
        // size that makes a valid layout. A reallocation that fails leaves the old block as it was.
        unsafe {
            let mut new = if holds(old) {
                null_mut()
            } else {
                System.realloc(old, layout, size)
            };
            if new.is_null() {
                new = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
                if !new.is_null() {
                    new.copy_from_nonoverlapping(old, size.min(layout.size()));
                    self.dealloc(old, layout);
                }
            }
            new
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_of_the_reserve_keeps_its_bytes_and_returns_to_the_system_when_it_grows() {
        let layout = Layout::new::<[u8; 100]>();
        let block = take(layout);
        assert!(holds(block) && used() >= 100);
        // SAFETY: the block is the global allocator's, and has this layout.
        let mut bytes = unsafe { Vec::from_raw_parts(block, 0, 100) };
        bytes.extend(0..100);
        bytes.extend(100..200);
        assert!(bytes.iter().copied().eq(0..200));
        assert_eq!((holds(bytes.as_mut_ptr()), used()), (false, 0));
    }
}
