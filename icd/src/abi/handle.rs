//! Handles, and the objects behind them.
//!
//! ```text
//! handle --> Boxed: loader's word | tags | allocator | object
//!                                    |                  |
//!                                    +--> Object: tags | value
//! ```
//!
//! The [`Boxed`] comes from the app's allocator, and is freed when the app destroys the handle. The
//! [`Object`] is reference-counted, and lives for as long as any command uses it.

use std::cell::UnsafeCell;
use std::fmt;
use std::ops::Deref;
use std::ptr::NonNull;
use std::sync::{Arc, Weak};

use ash::vk::{self, Handle};
use parking_lot::Mutex;

use super::{Allocator, Parent, Valid};
use crate::error::{Result, refusal};
use crate::host;

/// What the loader expects in the first word of a dispatchable object.
const LOADER_MAGIC: usize = 0x01CD_C0DE;

/// A kind of Vulkan object. [`object!`] implements it.
pub(crate) trait Kind: Send + Sync + Sized + 'static {
    type Handle: HandleOf<Object = Self>;

    fn as_parent(&self) -> Option<&dyn Parent> {
        None
    }

    /// The tags that its handle leads to, if they are those of an object that it holds for all its life.
    fn borrowed_tags(&self) -> Option<&Tags> {
        None
    }
}

/// The inverse of [`Kind`].
pub(crate) trait HandleOf: Handle + Copy + 'static {
    type Object: Kind<Handle = Self>;
}

/// Makes a type the object behind a handle type. `as Parent` is for the dispatchable ones.
macro_rules! object {
    ($object:ty, $handle:ty $(as $parent:ident)?) => {
        impl $crate::abi::Kind for $object {
            type Handle = $handle;
            $(fn as_parent(&self) -> Option<&dyn $parent> {
                Some(self)
            })?
        }
        impl $crate::abi::HandleOf for $handle {
            type Object = $object;
        }
    };
}
pub(crate) use object;

/// What an app may attach to an object of any kind.
#[derive(Default)]
pub(crate) struct Tags {
    pub(crate) name: Mutex<Option<Box<str>>>,

    pub(crate) private_data: Mutex<Vec<PrivateValue>>,
}

/// What an app has stored with an object, in one private data slot.
pub(crate) struct PrivateValue {
    /// Identifies the slot, and dies with it.
    pub(crate) slot: Weak<()>,
    pub(crate) value: u64,
}

impl Tags {
    /// # Safety
    /// `handle` is null or one of this driver's, and outlives `'a`.
    pub(super) unsafe fn of<'a>(handle: u64) -> Result<&'a Self> {
        // SAFETY: every handle points to a `Header`, whose tags live as long as it does.
        let tags = unsafe {
            (handle as *const Header)
                .as_ref()
                .map(|header| &*header.tags)
        };
        tags.ok_or_else(|| refusal!("the object's handle is null"))
    }
}

/// A Vulkan object: the driver's value, and what the app has attached to it.
pub(crate) struct Object<T> {
    tags: Tags,
    value: T,
}

/// A reference that keeps an object alive after the app has destroyed its handle.
pub(crate) type Shared<T> = Arc<Object<T>>;

impl<T> Object<T> {
    pub(crate) fn without_handle(value: T) -> Shared<T> {
        Arc::new(Self {
            tags: Tags::default(),
            value,
        })
    }

    pub(crate) fn tags(&self) -> &Tags {
        &self.tags
    }

    pub(crate) fn debug_name(&self) -> Option<Box<str>> {
        self.tags.name.lock().clone()
    }
}

impl<T> Deref for Object<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

/// The kind of object, and its debug name if it has one.
impl<T: Kind> fmt::Display for Object<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&kind_name::<T::Handle>())?;
        self.tags
            .name
            .lock()
            .as_ref()
            .map_or(Ok(()), |name| write!(f, " {name:?}"))
    }
}

fn kind_name<H: Handle>() -> String {
    format!("{:?}", H::TYPE).to_lowercase().replace('_', " ")
}

/// The part of a [`Boxed`] that is the same for every kind of object.
#[repr(C)]
struct Header {
    /// The loader overwrites this with its dispatch table.
    loader: UnsafeCell<usize>,
    tags: *const Tags,
}

/// What a handle points to.
#[repr(C)]
struct Boxed<T> {
    header: Header,
    allocator: Allocator,
    object: Shared<T>,
}

/// The object behind a handle. Fails if the handle is null.
///
/// # Safety
/// `handle` is null or a live handle that outlives `'a`.
pub(super) unsafe fn lookup<'a, H: HandleOf>(handle: H) -> Result<&'a Shared<H::Object>> {
    // SAFETY: a handle is the address of its `Boxed`.
    let boxed = unsafe { (handle.as_raw() as *const Boxed<H::Object>).as_ref() };
    boxed
        .map(|boxed| &boxed.object)
        .ok_or_else(|| refusal!("the handle of the {} is null", kind_name::<H>()))
}

/// A handle, which is destroyed on drop.
pub(crate) struct Owned<T: Kind>(NonNull<Boxed<T>>);

// SAFETY: the object is `Send + Sync`, and the driver never touches the loader's word after making
// it.
unsafe impl<T: Kind> Send for Owned<T> {}
// SAFETY: as for `Send`.
unsafe impl<T: Kind> Sync for Owned<T> {}

impl<T: Kind> Owned<T> {
    pub(crate) fn new(allocator: Allocator, value: T) -> Result<Self> {
        let scope = match T::Handle::TYPE {
            vk::ObjectType::INSTANCE | vk::ObjectType::PHYSICAL_DEVICE => {
                vk::SystemAllocationScope::INSTANCE
            }
            vk::ObjectType::DEVICE | vk::ObjectType::QUEUE => vk::SystemAllocationScope::DEVICE,
            _ => vk::SystemAllocationScope::OBJECT,
        };
        let room = allocator
            .allocate(scope)
            .ok_or(vk::Result::ERROR_OUT_OF_HOST_MEMORY)?;
        let object = Object::without_handle(value);
        let header = Header {
            loader: LOADER_MAGIC.into(),
            tags: object.borrowed_tags().unwrap_or(&object.tags),
        };
        // SAFETY: the room is fresh, and sized and aligned for this type.
        unsafe {
            room.write(Boxed {
                header,
                allocator,
                object,
            })
        };
        let owned = Self(room);
        host::memory::check().map(|()| owned)
    }

    /// # Safety
    /// `handle` is null or came from [`Self::into_handle`], and is not used again.
    pub(super) unsafe fn from_handle(handle: T::Handle) -> Option<Self> {
        NonNull::new(handle.as_raw() as *mut Boxed<T>).map(Self)
    }

    pub(crate) fn handle(&self) -> T::Handle {
        T::Handle::from_raw(self.0.as_ptr() as u64)
    }

    /// Hands the object over to the app.
    pub(crate) fn into_handle(self) -> T::Handle {
        std::mem::ManuallyDrop::new(self).handle()
    }
}

impl<T: Kind> Deref for Owned<T> {
    type Target = Shared<T>;

    fn deref(&self) -> &Shared<T> {
        // SAFETY: `new` initialised the allocation, and only `drop` frees it.
        unsafe { &self.0.as_ref().object }
    }
}

impl<T: Kind> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: this is the allocation's only owner, and the allocator is the one that made it.
        unsafe { self.0.read().allocator.free(self.0) };
    }
}

/// What every `vkDestroy*` command comes down to. The object's children are freed as they were
/// allocated.
pub(crate) fn destroy<T: Kind>(
    object: Option<Owned<T>>,
    callbacks: Option<&Valid<vk::AllocationCallbacks>>,
) {
    if let Some(object) = object {
        // SAFETY: this is the allocation's only owner.
        let allocator = unsafe { &mut (*object.0.as_ptr()).allocator };
        *allocator = allocator.renewed(callbacks);
    }
}

/// The same, for the commands that also name the parent.
pub(crate) fn destroy_child<P, T: Kind>(
    _: &P,
    child: Option<Owned<T>>,
    callbacks: Option<&Valid<vk::AllocationCallbacks>>,
) {
    destroy(child, callbacks);
}
