//! An allocator that notes the most memory that each thread has held.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

struct Meter;

#[global_allocator]
static METER: Meter = Meter;

thread_local! {
    /// It is negative in a thread that frees what another has allocated.
    static HELD: Cell<isize> = const { Cell::new(0) };
    static MOST_HELD: Cell<isize> = const { Cell::new(0) };
}

fn count(change: isize) {
    HELD.set(HELD.get() + change);
    MOST_HELD.set(MOST_HELD.get().max(HELD.get()));
}

// SAFETY: `System` makes and frees every block, and counting neither allocates nor unwinds.
unsafe impl GlobalAlloc for Meter {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as isize);
        // SAFETY: `GlobalAlloc::alloc` is only called with a layout whose size is not zero.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        count(-(layout.size() as isize));
        // SAFETY: `block` came from this allocator with `layout`, and so from `System`.
        unsafe { System.dealloc(block, layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        count(size as isize - layout.size() as isize);
        // SAFETY: as in `dealloc`, and `GlobalAlloc::realloc` is only called with a valid size.
        unsafe { System.realloc(block, layout, size) }
    }
}

/// Runs `work` on a thread whose stack is too small for any recursion on the depth of a module.
/// Gives its result, and the most bytes that it held.
pub fn measure<T: Send>(work: impl FnOnce() -> T + Send) -> (T, usize) {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK);
        thread
            .spawn_scoped(scope, || (work(), MOST_HELD.get() as usize))
            .unwrap()
            .join()
            .unwrap()
    })
}

/// The interpreter's frames are large until they are optimised.
const STACK: usize = if cfg!(debug_assertions) {
    2 << 20
} else {
    256 << 10
};
