//! Keeps other cases waiting while one destroys a device or an instance.
//!
//! Vulkan allows that on any thread. But Debian 12's loader searches its list of all devices with no
//! lock, and crashes if another thread frees an entry meanwhile.

use std::cell::RefCell;
use std::sync::{PoisonError, RwLock, RwLockReadGuard};

static TURNS: RwLock<()> = RwLock::new(());

thread_local! {
    /// Present while this thread runs a case beside others.
    static SHARE: RefCell<Option<RwLockReadGuard<'static, ()>>> = const { RefCell::new(None) };
}

fn take_share() {
    SHARE.set(Some(TURNS.read().unwrap_or_else(PoisonError::into_inner)));
}

/// Runs a case, while others may run too.
pub(super) fn beside_others<T>(case: impl FnOnce() -> T) -> T {
    struct Leave;
    impl Drop for Leave {
        fn drop(&mut self) {
            SHARE.set(None);
        }
    }
    take_share();
    let _also_after_a_panic = Leave;
    case()
}

/// Runs `work` of this thread's case while no other case runs.
pub(super) fn alone<T>(work: impl FnOnce() -> T) -> T {
    // With no share, the thread is alone already, or has no case.
    if SHARE.take().is_none() {
        return work();
    }
    let turn = TURNS.write().unwrap_or_else(PoisonError::into_inner);
    let outcome = work();
    drop(turn);
    take_share();
    outcome
}
