//! The types of the parameters through which an entry point gives its results.
//!
//! | Rust | C |
//! |---|---|
//! | `Out<T>` | `T *`, for a value |
//! | `&mut Output<T>` | `T *`, for a structure with a chain |
//! | `New<Fence>` | the pointer to a new handle |
//! | `Count`, then `NewArray<vk::Fence>` | a length, then that many new handles |
//! | `Count`, then `OutValues<T>` | a length, then room for that many values |
//! | `OutArray<vk::Fence>` | new handles, whose number is in a structure |
//! | `Count`, then `&mut [MaybeUninit<u8>]` | a size, then room for that many bytes |
//! | `Capacity`, then `List<T>` | the `uint32_t *` and `T *` of an enumeration |
//! | `BlobSize`, then `Blob` | the `size_t *` and `void *` of a query for bytes |

use std::ffi::c_void;
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ptr::NonNull;

use ash::vk::{self, Handle};

use super::args::{Arg, arg, required};
use super::call::Call;
use super::{Allocator, Kind, Output, Owned};
use crate::error::Result;

arg!([T: 'static] &mut Output<T> => &'call mut Output<T>, |c: *mut T, _| {
    required(c)?.cast().as_mut()
});
arg!([] &mut [MaybeUninit<u8>] => &'call mut [MaybeUninit<u8>], |c: *mut c_void, call| {
    std::slice::from_raw_parts_mut(required(c)?.as_ptr().cast(), call.count)
});

/// Where a result goes.
pub(crate) struct Out<'a, T>(&'a mut MaybeUninit<T>);

arg!([T: 'static] Out<'_, T> => Out<'call, T>, |c: *mut T, _| Out(required(c)?.cast().as_mut()));

impl<T> Out<'_, T> {
    pub(crate) fn set(self, value: T) {
        self.0.write(value);
    }

    /// The value that the app has put there.
    ///
    /// # Safety
    /// The command takes a value there too, as it was called.
    pub(crate) unsafe fn given(&self) -> T
    where
        T: Copy,
    {
        // SAFETY: the app has initialised it, as the caller ensures.
        unsafe { self.0.assume_init_read() }
    }
}

/// Where the handle of a new object goes. It is null unless the object is made.
pub(crate) struct New<'a, T: Kind>(Out<'a, T::Handle>);

arg!([T: Kind] New<'_, T> => New<'call, T>, |c: *mut T::Handle, _| {
    let handle = required(c)?;
    handle.write(T::Handle::from_raw(0));
    New(Out(handle.cast().as_mut()))
});

impl<T: Kind> New<'_, T> {
    pub(crate) fn create(self, allocator: Allocator, object: T) -> Result {
        Owned::new(allocator, object).map(|owned| self.0.set(owned.into_handle()))
    }
}

/// Where the handles of several new objects go, if a structure has their number.
pub(crate) struct OutArray<'a, H>(NonNull<H>, PhantomData<&'a mut H>);

arg!([H: 'static] OutArray<'_, H> => OutArray<'call, H>, |c: *mut H, _| {
    OutArray(required(c)?, PhantomData)
});

impl<'a, H: Handle> OutArray<'a, H> {
    /// Makes all the handles null, and gives them.
    ///
    /// # Safety
    /// `count` is the length that Vulkan gives this array.
    pub(crate) unsafe fn nulled(self, count: usize) -> &'a mut [H] {
        // SAFETY: the array has `count` elements, and each is written before the slice is made.
        unsafe {
            (0..count).for_each(|index| self.0.add(index).write(H::from_raw(0)));
            std::slice::from_raw_parts_mut(self.0.as_ptr(), count)
        }
    }
}

/// Where the handles of several new objects go, if a `Count` has their number. They start as null.
pub(crate) struct NewArray<'a, H>(pub(crate) &'a mut [H]);

arg!([H: Handle + 'static] NewArray<'_, H> => NewArray<'call, H>, |c: *mut H, call| {
    NewArray(OutArray(required(c)?, PhantomData).nulled(call.count))
});

/// Where several results go, if a `Count` has their number.
pub(crate) struct OutValues<'a, T>(pub(crate) &'a mut [MaybeUninit<T>]);

arg!([T: 'static] OutValues<'_, T> => OutValues<'call, T>, |c: *mut T, call| {
    OutValues(std::slice::from_raw_parts_mut(required(c)?.as_ptr().cast(), call.count))
});

/// The size of the [`Blob`] that follows.
pub(crate) struct BlobSize;

arg!([] BlobSize => BlobSize, |c: *mut usize, call| {
    call.blob_size = c;
    BlobSize
});

/// Room for bytes that the app asks for. It is null when the app asks only for their size.
pub(crate) struct Blob<'a> {
    size: NonNull<usize>,
    bytes: *mut u8,
    app_data: PhantomData<&'a mut u8>,
}

arg!([] Blob<'_> => Blob<'call>, |c: *mut c_void, call| {
    Blob { size: required(call.blob_size)?, bytes: c.cast(), app_data: PhantomData }
});

impl Blob<'_> {
    /// Gives all of `bytes`, or none of them and `INCOMPLETE`.
    pub(crate) fn set(self, bytes: &[u8]) -> vk::Result {
        // SAFETY: the size is writable. Where there is room, the size says how much.
        unsafe {
            if !self.bytes.is_null() {
                if self.size.read() < bytes.len() {
                    self.size.write(0);
                    return vk::Result::INCOMPLETE;
                }
                self.bytes
                    .copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
            }
            self.size.write(bytes.len());
        }
        vk::Result::SUCCESS
    }
}

/// The count of the [`List`] that follows.
pub(crate) struct Capacity;

arg!([] Capacity => Capacity, |c: *mut u32, call| {
    call.capacity = c;
    Capacity
});

/// The array of an enumeration, which is null when the app asks only for the count.
pub(crate) struct List<'a, T> {
    count: NonNull<u32>,
    items: *mut T,
    app_data: PhantomData<&'a mut T>,
}

arg!([T: 'static] List<'_, T> => List<'call, T>, |c: *mut T, call| {
    List { count: required(call.capacity)?, items: c, app_data: PhantomData }
});

impl<T> List<'_, T> {
    /// Gives as many of `items` as fit, and `INCOMPLETE` if some did not.
    pub(crate) fn set(self, items: impl IntoIterator<Item = T>) -> vk::Result {
        // SAFETY: `each` passes writable elements.
        self.each(items, |element, item| unsafe { element.write(item) })
    }

    /// As [`Self::set`], for structures with a chain.
    pub(crate) fn fill<I>(
        self,
        items: impl IntoIterator<Item = I>,
        fill: impl Fn(&mut Output<T>, I),
    ) -> vk::Result
    where
        T: vk::TaggedStructure,
    {
        self.each(items, |element, item| {
            // SAFETY: `each` passes writable elements, whose `sType` and `pNext` the app has set.
            fill(unsafe { &mut *element.cast() }, item)
        })
    }

    fn each<I>(self, items: impl IntoIterator<Item = I>, write: impl Fn(*mut T, I)) -> vk::Result {
        let mut items = items.into_iter();
        let mut count = 0;
        if self.items.is_null() {
            count = items.by_ref().count();
        } else {
            // SAFETY: with an array, the count holds its length.
            let capacity = unsafe { self.count.read() } as usize;
            for item in items.by_ref().take(capacity) {
                write(self.items.wrapping_add(count), item);
                count += 1;
            }
        }
        // SAFETY: the count is writable.
        unsafe { self.count.write(count as u32) };
        if items.next().is_some() {
            vk::Result::INCOMPLETE
        } else {
            vk::Result::SUCCESS
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn enumerate(mut count: u32, items: *mut u8) -> (vk::Result, u32) {
        let list = List {
            count: NonNull::from(&mut count),
            items,
            app_data: PhantomData,
        };
        (list.set([1, 2, 3]), count)
    }

    #[test]
    fn an_enumeration_follows_the_two_call_idiom() {
        let mut items = [0; 4];
        assert_eq!(
            enumerate(99, std::ptr::null_mut()),
            (vk::Result::SUCCESS, 3)
        );
        assert_eq!(
            enumerate(0, items.as_mut_ptr()),
            (vk::Result::INCOMPLETE, 0)
        );
        assert_eq!(
            (enumerate(2, items.as_mut_ptr()), items),
            ((vk::Result::INCOMPLETE, 2), [1, 2, 0, 0])
        );
        assert_eq!(
            (enumerate(4, items.as_mut_ptr()), items),
            ((vk::Result::SUCCESS, 3), [1, 2, 3, 0])
        );
    }
}
