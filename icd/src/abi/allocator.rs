//! Host memory for handles, from the app's allocation callbacks where it gave any.

use std::alloc::Layout;
use std::ffi::c_void;
use std::ptr::NonNull;

use ash::vk;

use super::Valid;

/// The most specific allocator on offer: the command's, else its parent's, else Rust's.
#[derive(Clone, Copy, Default)]
pub(crate) struct Allocator(Option<Callbacks>);

#[derive(Clone, Copy)]
struct Callbacks {
    user_data: *mut c_void,
    allocate: unsafe extern "system" fn(
        *mut c_void,
        usize,
        usize,
        vk::SystemAllocationScope,
    ) -> *mut c_void,
    free: unsafe extern "system" fn(*mut c_void, *mut c_void),
}

// SAFETY: the callbacks are called only from within the app's own commands, on the thread that
// issued them.
unsafe impl Send for Allocator {}
// SAFETY: as for `Send`.
unsafe impl Sync for Allocator {}

impl Allocator {
    pub(super) fn from_callbacks(
        callbacks: Option<&Valid<vk::AllocationCallbacks>>,
    ) -> Option<Self> {
        let callbacks = callbacks?;

        Some(Self(Some(Callbacks {
            user_data: callbacks.p_user_data,
            allocate: callbacks.pfn_allocation?,
            free: callbacks.pfn_free?,
        })))
    }

    /// The allocator that frees this one's blocks in a command that brings `callbacks`, whose user
    /// data may differ.
    pub(super) fn renewed(self, callbacks: Option<&Valid<vk::AllocationCallbacks>>) -> Self {
        self.0.and(Self::from_callbacks(callbacks)).unwrap_or(self)
    }

    /// Uninitialised room for a `T`.
    pub(super) fn allocate<T>(self, scope: vk::SystemAllocationScope) -> Option<NonNull<T>> {
        const { assert!(size_of::<T>() > 0) };
        NonNull::new(match self.0 {
            // SAFETY: the app's callback takes any size and any power-of-two alignment.
            Some(app) => unsafe {
                (app.allocate)(app.user_data, size_of::<T>(), align_of::<T>(), scope).cast()
            },
            // SAFETY: the size is not zero.
            None => unsafe { std::alloc::alloc(Layout::new::<T>()).cast() },
        })
    }

    /// Gives room back, without dropping what is in it.
    ///
    /// # Safety
    /// `room` came from [`Self::allocate`] on this allocator, and is not used again.
    pub(super) unsafe fn free<T>(self, room: NonNull<T>) {
        // SAFETY: `room` came from the allocator that it goes back to, with the layout of `T`.
        unsafe {
            match self.0 {
                Some(app) => (app.free)(app.user_data, room.as_ptr().cast()),
                None => std::alloc::dealloc(room.as_ptr().cast(), Layout::new::<T>()),
            }
        }
    }
}
