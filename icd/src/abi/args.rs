//! The types that an entry point's parameters may have, and the C argument that each is made from.
//!
//! | Rust | C |
//! |---|---|
//! | `&Fence`, `&Shared<Fence>` | a handle that must not be null |
//! | `Option<Owned<Fence>>` | a handle to destroy |
//! | `Valid<T>` | any `T`, such as a handle that may be null |
//! | `&Valid<T>` | `const T *` |
//! | `Count`, then `&[Valid<T>]` or `&[u8]` | a length, then arrays of that length |
//! | `NewArray<vk::Fence>`, `OutArray<vk::Fence>` | new handles: as many as that length, or as a structure says |
//! | `Out<T>`, `New<Fence>`, `&mut Output<T>` | `T *` for a value, a new handle, a structure with a chain |
//! | `Capacity`, then `List<T>` | the `uint32_t *` and `T *` of an enumeration |

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ptr::NonNull;

use ash::vk::{self, Handle};

use super::call::Call;
use super::handle::lookup;
use super::valid::slice;
use super::{Allocator, Kind, Output, Owned, Shared, Valid};
use crate::error::{Error, Result, refusal};

pub(crate) trait Arg: Sized {
    type C;
    /// The type of handle, if the argument is one.
    const HANDLE: vk::ObjectType = vk::ObjectType::UNKNOWN;

    /// # Safety
    /// `c` is as Vulkan requires until the command returns, and `call` has seen the arguments
    /// before it.
    unsafe fn from_c(c: Self::C, call: &mut Call) -> Result<Self>;
}

/// Implements [`Arg`]. The body may rely on the promise of [`Arg::from_c`].
macro_rules! arg {
    ([$($generics:tt)*] $rust:ty, $(handle $handle:ty,)? |$c:ident: $c_type:ty, $call:pat_param| $body:expr) => {
        impl<$($generics)*> Arg for $rust {
            type C = $c_type;
            $(const HANDLE: vk::ObjectType = <$handle>::TYPE;)?

            #[allow(unused_unsafe)]
            #[inline]
            unsafe fn from_c($c: Self::C, $call: &mut Call) -> Result<Self> {
                // SAFETY: the caller's promise.
                unsafe { Ok($body) }
            }
        }
    };
}

macro_rules! plain {
    ($($type:ty),*) => { $(arg!([] $type, |c: $type, _| c);)* };
}

plain!(
    u32,
    u64,
    vk::Format,
    vk::PipelineBindPoint,
    vk::PipelineStageFlags,
    vk::QueryResultFlags
);

#[cold]
fn null_pointer<T>() -> Error {
    let name = std::any::type_name::<T>()
        .rsplit("::")
        .next()
        .unwrap_or_default()
        .trim_end_matches("<'_>");
    refusal!(
        "the pointer to the {} is null",
        if name == "c_void" { "data" } else { name }
    )
}

fn required<T>(pointer: *const T) -> Result<NonNull<T>> {
    NonNull::new(pointer.cast_mut()).ok_or_else(null_pointer::<T>)
}

/// An argument that means nothing to this driver.
pub(crate) type Unused<T> = Valid<T>;

arg!([T] Valid<T>, |c: T, _| Valid::new(c));
arg!([T] &Valid<T>, |c: *const T, _| Valid::from_ref(required(c)?.as_ref()));
arg!([T] &mut Output<T>, |c: *mut T, _| required(c)?.cast().as_mut());

arg!([T: Kind] &T, handle T::Handle, |c: T::Handle, call| {
    let object: &T = lookup(c)?;
    call.parent = call.parent.or(object.as_parent());
    object
});
arg!([T: Kind] &Shared<T>, |c: T::Handle, _| lookup(c)?);
arg!([T: Kind] Option<Owned<T>>, handle T::Handle, |c: T::Handle, _| Owned::from_handle(c));

arg!([] Allocator, |c: *const vk::AllocationCallbacks<'static>, call| {
    let own = Allocator::from_callbacks(Valid::new(c));
    own.or(call.parent.map(|parent| parent.allocator())).unwrap_or_default()
});

/// The length of the arrays that follow.
#[derive(Default)]
pub(crate) struct Count<N = u32>(std::marker::PhantomData<N>);

arg!([N: TryInto<usize>] Count<N>, |c: N, call| {
    call.count = c.try_into().map_err(|_| refusal!("a size exceeds the address space"))?;
    Count(std::marker::PhantomData)
});
arg!([T] &[Valid<T>], |c: *const T, call| slice(c.cast(), call.count).ok_or_else(null_pointer::<T>)?);
arg!([] & [u8], |c: *const c_void, call| slice(
    c.cast(),
    call.count
)
.ok_or_else(null_pointer::<c_void>)?);
arg!([] &mut [MaybeUninit<u8>], |c: *mut c_void, call| {
    std::slice::from_raw_parts_mut(required(c)?.as_ptr().cast(), call.count)
});

/// Where a result goes.
pub(crate) struct Out<T>(NonNull<T>);

arg!([T] Out<T>, |c: *mut T, _| Out(required(c)?));

impl<T> Out<T> {
    pub(crate) fn set(self, value: T) {
        // SAFETY: `from_c` was promised a writable `T`.
        unsafe { self.0.write(value) };
    }
}

/// Where the handle of a new object goes. It is null unless the object is made.
pub(crate) struct New<T: Kind>(Out<T::Handle>);

arg!([T: Kind] New<T>, |c: *mut T::Handle, _| {
    Out(required(c)?).set(T::Handle::from_raw(0));
    New(Out(required(c)?))
});

impl<T: Kind> New<T> {
    pub(crate) fn create(self, allocator: Allocator, object: T) -> Result {
        Owned::new(allocator, object).map(|owned| self.0.set(owned.into_handle()))
    }
}

/// Where the handles of several new objects go, if a structure has their number.
pub(crate) struct OutArray<H>(NonNull<H>);

arg!([H] OutArray<H>, |c: *mut H, _| OutArray(required(c)?));

impl<H: Handle> OutArray<H> {
    /// The handles, all null.
    ///
    /// # Safety
    /// `count` is the length that Vulkan gives this array, and the result does not outlive the
    /// command.
    pub(crate) unsafe fn nulled<'a>(self, count: usize) -> &'a mut [H] {
        // SAFETY: the caller's promise; every element is written before the slice is made.
        unsafe {
            (0..count).for_each(|index| self.0.add(index).write(H::from_raw(0)));
            std::slice::from_raw_parts_mut(self.0.as_ptr(), count)
        }
    }
}

/// Where the handles of several new objects go, if a [`Count`] has their number. They start as
/// null.
pub(crate) struct NewArray<'a, H>(pub(crate) &'a mut [H]);

arg!([H: Handle] NewArray<'_, H>, |c: *mut H, call| NewArray(OutArray(required(c)?).nulled(call.count)));

/// The count of the [`List`] that follows.
pub(crate) struct Capacity;

arg!([] Capacity, |c: *mut u32, call| {
    call.capacity = c;
    Capacity
});

/// The array of an enumeration, which is null when the app asks only for the count.
pub(crate) struct List<T> {
    count: NonNull<u32>,
    items: *mut T,
}

arg!([T] List<T>, |c: *mut T, call| List { count: required(call.capacity)?, items: c });

impl<T> List<T> {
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
    ) -> vk::Result {
        // SAFETY: `each` passes writable elements, whose `sType` and `pNext` the app has set.
        self.each(items, |element, item| {
            fill(unsafe { &mut *element.cast() }, item)
        })
    }

    fn each<I>(self, items: impl IntoIterator<Item = I>, write: impl Fn(*mut T, I)) -> vk::Result {
        let mut items = items.into_iter();
        let written = if self.items.is_null() {
            items.by_ref().count()
        } else {
            // SAFETY: with an array, the count holds its length.
            let capacity = unsafe { self.count.read() } as usize;
            (0..capacity)
                .zip(&mut items)
                .map(|(index, item)| write(self.items.wrapping_add(index), item))
                .count()
        };
        Out(self.count).set(written as u32);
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
        (
            List {
                count: NonNull::from(&mut count),
                items,
            }
            .set([1, 2, 3]),
            count,
        )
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
