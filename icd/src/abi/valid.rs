//! Reading the app's structures, and filling in those that it asks for.

use std::borrow::Cow;
use std::ffi::{CStr, c_char};
use std::iter::successors;
use std::ops::{Deref, DerefMut};

use ash::vk::{self, TaggedStructure};

use super::handle::lookup;
use super::{HandleOf, Shared};
use crate::error::{Error, Result, refusal};

/// A value from the app, with the promise that its pointers and handles are as Vulkan requires.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Valid<T>(T);

/// Passes the promise of a [`Valid`] structure on to one of its fields. The promise does not cover
/// a field that Vulkan calls ignored in the case at hand, so such a field is never named here.
///
/// | Form | Gives |
/// |---|---|
/// | `field!(info.layout)` | `&Valid<_>` |
/// | `field!(info.p_bindings[binding_count])` | `Result<&[Valid<_>]>`, which fails if elements are missing |
/// | `field!(info.p_bindings[binding_count] if any)` | `&[Valid<_>]`, for a pointer that may be null |
/// | `field!(info.p_data[data_size] as bytes)` | `Result<&[u8]>` |
macro_rules! field {
    ($parent:ident . $field:ident) => {{
        let parent: &$crate::abi::Valid<_> = $parent;
        // SAFETY: a field of a valid structure is valid.
        unsafe { $crate::abi::Valid::from_ref(&parent.$field) }
    }};
    ($parent:ident . $pointer:ident [$count:ident]) => {
        $crate::abi::field!(@array $parent, $pointer, $count).ok_or_else(|| $crate::abi::missing(stringify!($pointer)))
    };
    ($parent:ident . $pointer:ident [$count:ident] if any) => {
        $crate::abi::field!(@array $parent, $pointer, $count).unwrap_or_default()
    };
    ($parent:ident . $pointer:ident [$size:ident] as bytes) => {{
        let parent: &$crate::abi::Valid<_> = $parent;
        // SAFETY: in a valid structure, data is as long as its size says.
        let bytes = unsafe { parent.bytes(parent.$pointer.cast(), parent.$size as usize) };
        bytes.ok_or_else(|| $crate::abi::missing(stringify!($pointer)))
    }};
    (@array $parent:ident, $pointer:ident, $count:ident) => {{
        let parent: &$crate::abi::Valid<_> = $parent;
        // SAFETY: in a valid structure, an array is as long as its count says.
        unsafe { parent.array(parent.$pointer, parent.$count as usize) }
    }};
}
pub(crate) use field;

/// The error for a pointer that must not be null. It is named as in C, where ash calls it `field`.
#[cold]
pub(crate) fn missing(field: &str) -> Error {
    let mut words = field.split('_');
    let first = words.next().unwrap_or_default().to_owned();
    refusal!(
        "{} is null",
        words.fold(first, |name, word| name
            + &word[..1].to_uppercase()
            + &word[1..])
    )
}

/// `None` if there should be values, and the pointer is null.
///
/// # Safety
/// `start` is null, or points to `count` values that outlive `'a`, or `count` is zero.
pub(super) unsafe fn slice<'a, T>(start: *const T, count: usize) -> Option<&'a [T]> {
    // SAFETY: the caller's promise.
    if count == 0 {
        Some(&[])
    } else {
        (!start.is_null()).then(|| unsafe { std::slice::from_raw_parts(start, count) })
    }
}

impl<T> Valid<T> {
    /// # Safety
    /// The pointers and handles in `value` are as Vulkan requires, for as long as the result lives.
    pub(crate) unsafe fn new(value: T) -> Self {
        Self(value)
    }

    /// # Safety
    /// As for [`Self::new`].
    pub(crate) unsafe fn from_ref(value: &T) -> &Self {
        // SAFETY: the wrapper is transparent.
        unsafe { &*std::ptr::from_ref(value).cast() }
    }

    /// # Safety
    /// `start` and `count` are an array of this structure.
    pub(crate) unsafe fn array<U>(&self, start: *const U, count: usize) -> Option<&[Valid<U>]> {
        // SAFETY: the caller's promise.
        unsafe { slice(start.cast(), count) }
    }

    /// # Safety
    /// `start` and `size` are the data of this structure.
    pub(crate) unsafe fn bytes(&self, start: *const u8, size: usize) -> Option<&[u8]> {
        // SAFETY: the caller's promise.
        unsafe { slice(start, size) }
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

/// # Safety
/// `head` points to a structure with a `pNext` chain that is valid while the result is used.
unsafe fn find<T: TaggedStructure, U: TaggedStructure>(
    head: *const T,
) -> impl Iterator<Item = *mut U> {
    // SAFETY: every structure of a chain begins as `BaseOutStructure` does.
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

impl<T> Valid<*const T> {
    /// The single value that this points to.
    pub(crate) fn pointee(&self) -> Option<&Valid<T>> {
        // SAFETY: a valid pointer is null or points to a valid value.
        unsafe { self.0.cast::<Valid<T>>().as_ref() }
    }
}

impl Valid<*const c_char> {
    /// The string that this points to; empty if it is null.
    pub(crate) fn text(&self) -> Cow<'_, str> {
        // SAFETY: a valid string ends with a zero byte.
        if self.0.is_null() {
            "".into()
        } else {
            unsafe { CStr::from_ptr(self.0) }.to_string_lossy()
        }
    }
}

/// A structure for the driver to fill in, with the chain that the app hung on it. Its `p_next` is
/// never assigned. The default has no chain, and lets an older command be written through its `2`
/// form.
#[derive(Default)]
#[repr(transparent)]
pub(crate) struct Output<T>(T);

impl<T: TaggedStructure> Output<T> {
    /// The structure of type `U` in the `pNext` chain.
    pub(crate) fn next<U: TaggedStructure>(&mut self) -> Option<&mut U> {
        // SAFETY: the chain is valid and writable, and `find` has checked the type.
        unsafe { find::<T, U>(&self.0).next().map(|found| &mut *found) }
    }
}

impl<T> Deref for Output<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> DerefMut for Output<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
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
        let error = field!(info.p_command_buffers[command_buffer_count])
            .err()
            .unwrap();
        assert_eq!(error.message.unwrap(), "pCommandBuffers is null");
        assert!(
            field!(info.p_wait_semaphores[wait_semaphore_count])
                .unwrap()
                .is_empty()
        );
    }
}
