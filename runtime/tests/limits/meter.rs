//! An allocator that notes the most memory that each thread has held.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

struct Meter;

#[global_allocator]
static METER: Meter = Meter;

thread_local! {
    /// The bytes held now, and at most.
    static BYTES: Cell<(isize, isize)> = const { Cell::new((0, 0)) };
}

fn count(change: isize) {
    let (held, most) = BYTES.get();
    BYTES.set((held + change, most.max(held + change)));
}

// SAFETY: every call is passed on to the system's allocator as it is.
unsafe impl GlobalAlloc for Meter {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as isize);
        // SAFETY: passed on to the caller.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        count(-(layout.size() as isize));
        // SAFETY: passed on to the caller.
        unsafe { System.dealloc(block, layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        count(size as isize - layout.size() as isize);
        // SAFETY: passed on to the caller.
        unsafe { System.realloc(block, layout, size) }
    }
}

/// Runs `work` on a thread whose stack is too small for any recursion on the depth of a module.
/// Gives its result, and the most bytes that it held.
pub fn measure<T: Send>(work: impl FnOnce() -> T + Send) -> (T, usize) {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK);
        thread
            .spawn_scoped(scope, || (work(), BYTES.get().1 as usize))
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
