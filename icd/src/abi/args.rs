//! The types that an entry point's parameters may have, and the C argument that each is made from.
//!
//! | Rust | C |
//! |---|---|
//! | `u32`, `vk::Format` and the other types in `plain!` | the same |
//! | `&Fence`, `&Shared<Fence>` | a handle that must not be null |
//! | `Option<&Shared<Fence>>` | a handle that may be null |
//! | `Option<Owned<Fence>>` | a handle to destroy |
//! | `&Tags` | a handle of any type, as a `uint64_t` |
//! | `&Valid<T>`, `Option<&Valid<T>>` | `const T *` |
//! | `Cow<str>` | `const char *` |
//! | `Count`, then `&[Valid<T>]` or `&[u8]` | a length, then arrays of that length |
//! | `Count`, then `Option<&[Valid<T>]>` | the same, for an array that may be null |
//! | `Template`, then `TemplateData` | a descriptor update template, then the data for it |
//! | `Allocator` | `const VkAllocationCallbacks *` |
//! | `Unused<T>` | any `T` that the command ignores |
//!
//! [`super::results`] has the types through which a command gives results.

use std::borrow::Cow;
use std::ffi::{c_char, c_void};
use std::marker::PhantomData;
use std::ptr::NonNull;

use hornito_registry::vk::{self, Handle};

use super::call::Call;
use super::handle::lookup;
use super::valid::{slice, text};
use super::{Allocator, Kind, Owned, Shared, Tags, Valid};
use crate::error::{Error, Result, refusal};

/// A type that a parameter of an entry point may have.
pub(crate) trait Arg {
    /// The argument's type in C.
    type C;
    /// This type, borrowing from the app for `'call`.
    type During<'call>;
    /// The type of handle, if the argument is one that must not be null or is destroyed.
    const HANDLE: vk::ObjectType = vk::ObjectType::UNKNOWN;

    /// # Safety
    /// - `c` is as Vulkan requires, and stays so for `'call`.
    /// - `call` has seen the arguments before this one, so it holds the length, capacity or
    ///   template that Vulkan pairs with `c`.
    unsafe fn from_c<'call>(c: Self::C, call: &mut Call) -> Result<Self::During<'call>>;
}

/// Implements [`Arg`], from the generics, the type, the type during a call and the translation.
macro_rules! arg {
    (
        [$($generics:tt)*] $rust:ty => $during:ty, $(handle $handle:ty,)?
        |$c:ident: $c_type:ty, $call:pat_param| $body:expr
    ) => {
        impl<$($generics)*> Arg for $rust {
            type C = $c_type;
            type During<'call> = $during;
            $(const HANDLE: vk::ObjectType = <$handle>::TYPE;)?

            #[allow(unused_unsafe)]
            #[inline]
            unsafe fn from_c<'call>($c: Self::C, $call: &mut Call) -> Result<Self::During<'call>> {
                // SAFETY: each body follows only `c`, which `from_c` requires to be valid for
                // `'call`, and only as far as `call` says that it reaches.
                unsafe { Ok($body) }
            }
        }
    };
}
pub(super) use arg;

/// Implements [`Arg`] for types that hold no pointer or handle.
macro_rules! plain {
    ($($type:ty),*) => { $(arg!([] $type => $type, |c: $type, _| c);)* };
}

plain!(
    // An address, which safe code cannot follow.
    *const c_void,
    i32,
    usize,
    u32,
    u64,
    vk::CommandBufferResetFlags,
    vk::CommandPoolResetFlags,
    vk::DebugReportFlagsEXT,
    vk::DebugReportObjectTypeEXT,
    vk::DebugUtilsMessageSeverityFlagsEXT,
    vk::DebugUtilsMessageTypeFlagsEXT,
    vk::ExternalMemoryHandleTypeFlags,
    vk::Filter,
    vk::Format,
    vk::ImageCreateFlags,
    vk::ImageTiling,
    vk::ImageType,
    vk::ImageUsageFlags,
    vk::PipelineBindPoint,
    vk::PipelineStageFlags,
    vk::QueryResultFlags,
    vk::SampleCountFlags,
    vk::QueryType,
    vk::ShaderStageFlags
);

#[cold]
fn null_pointer<T>() -> Error {
    let path = std::any::type_name::<T>();
    let name = path.rsplit("::").next().unwrap_or_default();
    let name = match name.trim_end_matches("<'_>") {
        "c_void" => "data",
        name => name,
    };
    refusal!("the pointer to the {name} is null")
}

pub(super) fn required<T>(pointer: *const T) -> Result<NonNull<T>> {
    NonNull::new(pointer.cast_mut()).ok_or_else(null_pointer::<T>)
}

/// An argument that means nothing to this driver.
#[derive(Default)]
pub(crate) struct Unused<T>(PhantomData<T>);

arg!([T] Unused<T> => Unused<T>, |_c: T, _| Unused(PhantomData));

arg!([T: 'static] &Valid<T> => &'call Valid<T>, |c: *const T, _| {
    Valid::from_ref(required(c)?.as_ref())
});
arg!([T: 'static] Option<&Valid<T>> => Option<&'call Valid<T>>, |c: *const T, _| {
    c.cast::<Valid<T>>().as_ref()
});
arg!([] Cow<'_, str> => Cow<'call, str>, |c: *const c_char, _| text(c));

arg!([T: Kind] &T => &'call T, handle T::Handle, |c: T::Handle, call| {
    let object: &T = lookup(c)?;
    call.parent = call.parent.or(object.as_parent());
    object
});
arg!([T: Kind] &Shared<T> => &'call Shared<T>, |c: T::Handle, _| lookup(c)?);
arg!([T: Kind] Option<&Shared<T>> => Option<&'call Shared<T>>, |c: T::Handle, _| {
    (!c.is_null()).then(|| lookup(c)).transpose()?
});
arg!([T: Kind] Option<Owned<T>> => Option<Owned<T>>, handle T::Handle, |c: T::Handle, _| {
    Owned::from_handle(c)
});
arg!([] &Tags => &'call Tags, |c: u64, _| Tags::of(c)?);

arg!([] Allocator => Allocator, |c: *const vk::AllocationCallbacks<'static>, call| {
    let own = Allocator::from_callbacks(c.as_ref().map(|callbacks| Valid::from_ref(callbacks)));
    own.or(call.parent.map(|parent| parent.allocator())).unwrap_or_default()
});

/// The length of the arrays that follow.
#[derive(Default)]
pub(crate) struct Count<N = u32>(PhantomData<N>);

arg!([N: TryInto<usize>] Count<N> => Count<N>, |c: N, call| {
    call.count = c.try_into().map_err(|_| refusal!("a size exceeds the address space"))?;
    Count(PhantomData)
});
arg!([T: 'static] &[Valid<T>] => &'call [Valid<T>], |c: *const T, call| {
    slice(c.cast(), call.count).ok_or_else(null_pointer::<T>)?
});
arg!([T: 'static] Option<&[Valid<T>]> => Option<&'call [Valid<T>]>, |c: *const T, call| {
    slice(c.cast(), call.count)
});
arg!([] &[u8] => &'call [u8], |c: *const c_void, call| {
    slice(c.cast(), call.count).ok_or_else(null_pointer::<c_void>)?
});

/// The descriptor update template of the [`TemplateData`] that follows.
#[derive(Default)]
pub(crate) struct Template(());

arg!([] Template => Template, |c: vk::DescriptorUpdateTemplate, call| {
    call.template = c;
    Template(())
});

/// The app's data for a descriptor update, with the template that says how it is laid out.
pub(crate) struct TemplateData<'a> {
    template: Valid<vk::DescriptorUpdateTemplate>,
    start: *const u8,
    app_data: PhantomData<&'a u8>,
}

arg!([] TemplateData<'_> => TemplateData<'call>, |c: *const c_void, call| {
    TemplateData::new(call.template, c)
});

impl TemplateData<'_> {
    /// # Safety
    /// For the result's lifetime, `template` is null or live, and `start` is null or points to data
    /// that is laid out as `template` says.
    pub(super) unsafe fn new(template: vk::DescriptorUpdateTemplate, start: *const c_void) -> Self {
        Self {
            // SAFETY: this function requires a handle that is null or live.
            template: unsafe { Valid::new(template) },
            start: start.cast(),
            app_data: PhantomData,
        }
    }

    pub(crate) fn template(&self) -> &Valid<vk::DescriptorUpdateTemplate> {
        &self.template
    }

    /// Null, or the start of data that is laid out as the template says.
    pub(crate) fn start(&self) -> *const u8 {
        self.start
    }
}
