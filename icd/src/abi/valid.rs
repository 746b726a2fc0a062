//! Reading the app's values, chains, handles and strings.

use std::borrow::Cow;
use std::ffi::{CStr, c_char};
use std::iter::successors;
use std::ops::Deref;

use ash::vk::{self, TaggedStructure};

use super::handle::lookup;
use super::{HandleOf, Shared};
use crate::error::Result;

/// A value from the app, with the promise that its pointers and handles are as Vulkan requires.
///
/// Safe code only ever borrows one, and cannot copy it. So the promise ends with the borrow.
/// Plain fields are read through `Deref`. A field that is a pointer or a handle has a method of its
/// name, in [`super::structures`].
#[repr(transparent)]
pub(crate) struct Valid<T>(T);

/// Gives `None` if there should be values, and the pointer is null.
///
/// # Safety
/// `start` is null, or points to `count` values that outlive `'a`, or `count` is zero.
pub(super) unsafe fn slice<'a, T>(start: *const T, count: usize) -> Option<&'a [T]> {
    if count == 0 {
        return Some(&[]);
    }
    // SAFETY: `start` is not null and `count` is not zero, so the values are there for `'a`.
    (!start.is_null()).then(|| unsafe { std::slice::from_raw_parts(start, count) })
}

/// The text of a C string; empty if the pointer is null.
///
/// # Safety
/// `start` is null, or points to a string that ends with a zero byte and outlives `'a`.
pub(super) unsafe fn text<'a>(start: *const c_char) -> Cow<'a, str> {
    if start.is_null() {
        return "".into();
    }
    // SAFETY: `start` is not null, so it points to such a string.
    unsafe { CStr::from_ptr(start) }.to_string_lossy()
}

/// The structures of type `U` that are chained to `head`.
///
/// # Safety
/// `head` points to a structure with a `pNext` chain that is valid while the result is used.
pub(super) unsafe fn find<T: TaggedStructure, U: TaggedStructure>(
    head: *const T,
) -> impl Iterator<Item = *mut U> {
    // SAFETY: the chain is valid, and each of its structures begins as `BaseOutStructure` does.
    unsafe {
        let next = |link: &*mut vk::BaseOutStructure<'static>| {
            Some((**link).p_next).filter(|next| !next.is_null())
        };
        let chain = successors(next(&head.cast_mut().cast()), next);
        chain
            .filter(|&link| (*link).s_type == U::STRUCTURE_TYPE)
            .map(|link| link.cast())
    }
}

impl<T> Valid<T> {
    /// # Safety
    /// The pointers and handles in `value` are as Vulkan requires, for as long as the result lives.
    pub(crate) unsafe fn new(value: T) -> Self {
        Self(value)
    }

    /// # Safety
    /// The pointers and handles in `value` are as Vulkan requires, for as long as it is borrowed.
    pub(super) unsafe fn from_ref(value: &T) -> &Self {
        // SAFETY: the wrapper is transparent.
        unsafe { &*std::ptr::from_ref(value).cast() }
    }
}

impl<T> Deref for Valid<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T: TaggedStructure> Valid<T> {
    /// The structure of type `U` in the `pNext` chain.
    pub(crate) fn next<U: TaggedStructure>(&self) -> Option<&Valid<U>> {
        self.all_next().next()
    }

    /// Each structure of type `U` in the `pNext` chain.
    pub(crate) fn all_next<'a, U: TaggedStructure + 'a>(
        &'a self,
    ) -> impl Iterator<Item = &'a Valid<U>> {
        // SAFETY: the chain is valid, and `find` has checked the type.
        unsafe { find::<T, U>(&self.0).map(|found| &*found.cast()) }
    }
}

impl<H: HandleOf> Valid<H> {
    /// The object behind a handle that must not be null.
    pub(crate) fn get(&self) -> Result<&Shared<H::Object>> {
        // SAFETY: a valid handle is null or live.
        unsafe { lookup(self.0) }
    }

    /// The object behind a handle that may be null.
    pub(crate) fn optional(&self) -> Option<&Shared<H::Object>> {
        if self.0.is_null() {
            None
        } else {
            self.get().ok()
        }
    }
}

impl Valid<*const c_char> {
    /// The string that this points to; empty if it is null.
    pub(crate) fn text(&self) -> Cow<'_, str> {
        // SAFETY: a valid string is null or ends with a zero byte.
        unsafe { text(self.0) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chain_is_searched_past_structures_of_other_types() {
        let mut wanted = vk::SemaphoreTypeCreateInfo::default().initial_value(7);
        let mut other = vk::ExportSemaphoreCreateInfo::default();
        let info = Valid(
            vk::SemaphoreCreateInfo::default()
                .push_next(&mut wanted)
                .push_next(&mut other),
        );
        assert_eq!(
            info.next::<vk::SemaphoreTypeCreateInfo>()
                .unwrap()
                .initial_value,
            7
        );
        assert!(info.next::<vk::FenceCreateInfo>().is_none());
    }

    #[test]
    fn a_null_array_must_be_empty() {
        let info = &Valid(vk::SubmitInfo {
            command_buffer_count: 3,
            ..Default::default()
        });
        let error = info.p_command_buffers().err().unwrap();
        assert_eq!(error.message.unwrap(), "pCommandBuffers is null");
        assert!(info.p_wait_semaphores().unwrap().is_empty());
    }
}
