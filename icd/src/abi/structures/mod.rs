//! The pointers and handles in the app's structures that the driver follows.
//!
//! This is the one place that says which count belongs to which pointer. Each row of [`table`] gives a
//! [`Valid`] structure a method with the name of its field:
//!
//! | Row | The method gives |
//! |---|---|
//! | `layout: value T` | `&Valid<T>`, for a handle, a string or an inner structure |
//! | `p_info: pointer T` | `Result<&Valid<T>>`, which fails if the pointer is null |
//! | `p_info: optional_pointer T` | `Option<&Valid<T>>` |
//! | `p_items[count]: array T` | `Result<&[Valid<T>]>`, which fails if elements are missing |
//! | `p_items[count]: optional_array T` | `&[Valid<T>]`, which is empty if the pointer is null |
//! | `p_data[size]: bytes u8` | `Result<&[u8]>` |
//!
//! A field that Vulkan ignores in some cases may hold anything then, so it has no row. Its method
//! is written out in [`conditional`], and tests for those cases.

use super::Valid;
use super::valid::slice;
use crate::error::{Error, refusal};

/// The error for a pointer that must not be null. It is named as in C, where ash calls it `field`.
#[cold]
fn missing(field: &str) -> Error {
    let mut words = field.split('_');
    let mut name = words.next().unwrap_or_default().to_owned();
    for word in words {
        name += &word[..1].to_uppercase();
        name += &word[1..];
    }
    refusal!("{name} is null")
}

/// Makes the methods of the table's rows.
///
/// # Safety
/// For each row, Vulkan requires in every valid structure that the field is null or valid, and that
/// an array has as many elements as its count says.
macro_rules! unsafe_fields {
    ($($structure:ty { $($field:ident $([$count:ident])?: $form:ident $type:ty),* $(,)? })*) => {
        $(impl Valid<$structure> { $(unsafe_fields!(@$form $field $($count)?: $type);)* })*
    };
    (@value $field:ident: $type:ty) => {
        pub(crate) fn $field(&self) -> &Valid<$type> {
            // SAFETY: by its row, the field is valid.
            unsafe { Valid::from_ref(&self.$field) }
        }
    };
    (@pointer $field:ident: $type:ty) => {
        pub(crate) fn $field(&self) -> Result<&Valid<$type>> {
            // SAFETY: by its row, the pointer is null or valid.
            unsafe { array(self.$field, 1) }
                .and_then(<[_]>::first)
                .ok_or_else(|| missing(stringify!($field)))
        }
    };
    (@optional_pointer $field:ident: $type:ty) => {
        pub(crate) fn $field(&self) -> Option<&Valid<$type>> {
            // SAFETY: by its row, the pointer is null or valid.
            unsafe { array(self.$field, 1) }?.first()
        }
    };
    (@array $field:ident $count:ident: $type:ty) => {
        pub(crate) fn $field(&self) -> Result<&[Valid<$type>]> {
            // SAFETY: by its row, the array is null or as long as its count says.
            unsafe { array(self.$field, self.$count) }.ok_or_else(|| missing(stringify!($field)))
        }
    };
    (@optional_array $field:ident $count:ident: $type:ty) => {
        pub(crate) fn $field(&self) -> &[Valid<$type>] {
            // SAFETY: by its row, the array is null or as long as its count says.
            unsafe { array(self.$field, self.$count) }.unwrap_or_default()
        }
    };
    (@bytes $field:ident $size:ident: $type:ty) => {
        pub(crate) fn $field(&self) -> Result<&[$type]> {
            // SAFETY: by its row, the data is null or as long as its size says.
            unsafe { slice(self.$field.cast(), self.$size as usize) }
                .ok_or_else(|| missing(stringify!($field)))
        }
    };
}

/// # Safety
/// `start` is null, or points to `count` valid values that outlive `'a`, or `count` is zero.
unsafe fn array<'a, T>(start: *const T, count: u32) -> Option<&'a [Valid<T>]> {
    // SAFETY: `slice` requires the same, and `Valid` is transparent.
    unsafe { slice(start.cast(), count as usize) }
}

// These come after the macro, which one of them uses.
mod conditional;
mod table;
