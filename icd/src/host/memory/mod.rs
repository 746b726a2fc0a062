//! Running out of the host's memory without an abort.
//!
//! Small allocations are made as usual, and a static [`reserve`] serves those that the system
//! refuses. Two rules keep the reserve from running out:
//!
//! - A command that keeps an allocation after it has returned calls [`check`].
//! - An array whose length the app controls grows through [`grow`], [`push`] or [`collect`].

mod reserve;

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::Ordering;

use crate::error::{Error, Result};

/// What the system must have to spare for a shortage to count as over.
const MARGIN: usize = 1 << 20;

/// Fails unless the system could give `bytes` at this moment, and then some.
#[cold]
pub(crate) fn probe(bytes: usize) -> Result {
    let layout = Layout::array::<u8>(bytes.saturating_add(MARGIN))
        .map_err(|_| Error::out_of_host_memory())?;
    // SAFETY: the size is not zero. The compiler would otherwise remove an allocation that is never
    // used.
    let block = std::hint::black_box(unsafe { System.alloc(layout) });
    if block.is_null() {
        return Err(Error::out_of_host_memory());
    }
    // SAFETY: the block was just allocated, with this layout.
    unsafe { System.dealloc(block, layout) };
    Ok(())
}

/// Fails from when the reserve is needed until the system could again give as much as the reserve
/// has lent.
#[inline]
pub(crate) fn check() -> Result {
    if reserve::WAS_NEEDED.load(Ordering::Relaxed) {
        probe(reserve::used())?;
        reserve::WAS_NEEDED.store(false, Ordering::Relaxed);
    }
    Ok(())
}

/// As [`check`], where a failure loses the device: it passes while half of the reserve is left.
#[inline]
pub(crate) fn check_last_resort() -> Result {
    if reserve::WAS_NEEDED.load(Ordering::Relaxed) && reserve::used() > reserve::SIZE / 2 {
        check()
    } else {
        Ok(())
    }
}

/// Comes before work that may allocate up to `bytes`, and has no way to fail for lack of them.
pub(crate) fn expect(bytes: usize) -> Result {
    if bytes > reserve::SIZE / 8 {
        probe(bytes)
    } else {
        check()
    }
}

/// Makes room for `count` more items.
#[inline]
pub(crate) fn grow<T>(array: &mut Vec<T>, count: usize) -> Result {
    array.try_reserve(count)?;
    check()
}

#[inline]
pub(crate) fn push<T>(array: &mut Vec<T>, item: T) -> Result {
    grow(array, 1).map(|()| array.push(item))
}

/// All the `items`, or the first error among them.
pub(crate) fn collect<T>(mut items: impl ExactSizeIterator<Item = Result<T>>) -> Result<Vec<T>> {
    let mut array = Vec::new();
    grow(&mut array, items.len())?;
    items.try_for_each(|item| item.map(|item| array.push(item)))?;
    Ok(array)
}
