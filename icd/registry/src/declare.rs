//! Makes Rust types, laid out as in C, from the registry's facts.

/// Makes a module for each vendor, with ash's extensions and these.
macro_rules! extensions {
    ($($vendor:ident { $($module:ident = $name:literal, revision $revision:literal;)* })*) => {$(
        pub mod $vendor {
            pub use ash::$vendor::*;

            $(pub mod $module {
                pub const NAME: &std::ffi::CStr = $name;
                pub const SPEC_VERSION: u32 = $revision;
            })*
        }
    )*};
}

/// Further values of an enumeration or a set of flags.
macro_rules! constants {
    ($($name:ident: $type:ident = $value:expr;)*) => {
        $(pub const $name: $type = $type::from_raw($value);)*
    };
}

/// Handles that are not dispatchable, each with its `VkObjectType`.
macro_rules! handles {
    ($($name:ident = $object_type:literal;)*) => {$(
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        #[repr(transparent)]
        pub struct $name(u64);

        impl $name {
            pub const fn null() -> Self {
                Self(0)
            }
        }

        impl Handle for $name {
            const TYPE: ObjectType = ObjectType::from_raw($object_type);

            fn as_raw(self) -> u64 {
                self.0
            }

            fn from_raw(raw: u64) -> Self {
                Self(raw)
            }
        }
    )*};
}

/// Not Rust enums, because an app may pass any number.
macro_rules! enumerations {
    ($($name:ident: $raw:ty { $($constant:ident = $value:expr),* $(,)? })*) => {$(
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        #[repr(transparent)]
        pub struct $name($raw);

        impl $name {
            $(pub const $constant: Self = Self($value);)*

            pub const fn from_raw(raw: $raw) -> Self {
                Self(raw)
            }

            pub const fn as_raw(self) -> $raw {
                self.0
            }
        }
    )*};
}

/// Sets of bits, with the methods and operators of ash's.
macro_rules! flags {
    ($($name:ident: $raw:ty { $($bit:ident = $value:expr),* $(,)? })*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(transparent)]
        pub struct $name($raw);

        ash::vk_bitflags_wrapped!($name, $raw);

        impl $name {
            $(pub const $bit: Self = Self($value);)*
        }
    )*};
}

/// The default of a structure or union is all zeros.
macro_rules! zero_by_default {
    ($name:ident $(<$lifetime:lifetime>)?) => {
        impl<$($lifetime)?> Default for $name<$($lifetime)?> {
            fn default() -> Self {
                // SAFETY: Vulkan's types are made of numbers and raw pointers, which may be zero.
                unsafe { std::mem::zeroed() }
            }
        }
    };
}

/// Structures with no `sType`.
macro_rules! structures {
    ($($name:ident $(<$lifetime:lifetime>)? { $($field:ident: $type:ty),* $(,)? })*) => {$(
        #[derive(Clone, Copy)]
        #[repr(C)]
        pub struct $name<$($lifetime)?> {
            $(pub $field: $type,)*
        }

        zero_by_default!($name $(<$lifetime>)?);
    )*};
}

macro_rules! unions {
    ($($name:ident $(<$lifetime:lifetime>)? { $($field:ident: $type:ty),* $(,)? })*) => {$(
        #[derive(Clone, Copy)]
        #[repr(C)]
        pub union $name<$($lifetime)?> {
            $(pub $field: $type,)*
        }

        zero_by_default!($name $(<$lifetime>)?);
    )*};
}

/// Structures that start with `sType` and `pNext`. Each has its `VkStructureType`, and then ash's
/// traits for the chains that it may join.
macro_rules! tagged_structures {
    ($($name:ident = $tag:literal $(, $extends:ident)* { $($field:ident: $type:ty),* $(,)? })*) => {$(
        #[derive(Clone, Copy)]
        #[repr(C)]
        pub struct $name<'a> {
            pub s_type: StructureType,
            pub p_next: *mut std::ffi::c_void,
            $(pub $field: $type,)*
            pub _marker: std::marker::PhantomData<&'a ()>,
        }

        // SAFETY: the structure is laid out as in C, and starts as `BaseOutStructure` does.
        unsafe impl TaggedStructure for $name<'_> {
            const STRUCTURE_TYPE: StructureType = StructureType::from_raw($tag);
        }

        $(
            // SAFETY: the registry lists that chain in the structure's `structextends`.
            unsafe impl $extends for $name<'_> {}
        )*

        impl Default for $name<'_> {
            fn default() -> Self {
                Self {
                    s_type: Self::STRUCTURE_TYPE,
                    // SAFETY: the fields are made of numbers and raw pointers, which may be zero.
                    ..unsafe { std::mem::zeroed() }
                }
            }
        }
    )*};
}

/// The types of pointers to commands.
macro_rules! commands {
    ($($name:ident($($parameter:ident: $type:ty),* $(,)?) $(-> $result:ty)?;)*) => {
        $(pub type $name = unsafe extern "system" fn($($parameter: $type),*) $(-> $result)?;)*
    };
}
