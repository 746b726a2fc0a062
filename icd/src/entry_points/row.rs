//! What a row of the table of commands holds, and how it is written.

use crate::abi::{Erased, Need, Needs};

pub(super) struct Row {
    pub(super) name: fn() -> &'static str,
    /// The version of Vulkan that has the command, if any.
    pub(super) core: Needs,
    /// The extensions that have it. Where the core has it too, their name for it has the first
    /// one's vendor's suffix.
    pub(super) extensions: Needs,
    /// Makes the C function.
    pub(super) function: fn() -> Erased,
}

/// Makes a list of [`Row`]s from sections of this form:
///
/// ```text
/// [version, (extension)] { PFN => function; }
/// ```
///
/// The version or the extension may be `-`. Extensions and versions combine as in `(a & b | c)`.
macro_rules! rows {
    (@need $version:ident) => { $crate::abi::Need::Version(hornito_registry::vk::$version) };
    (@need $vendor:ident $extension:ident) => {
        $crate::abi::Need::Extension(hornito_registry::$vendor::$extension::NAME)
    };
    (@needs -) => { &[] };
    (@needs $version:ident) => { rows!(@needs ($version)) };
    (@needs ($($($($word:ident)::+)&+)|+)) => { &[$(&[$(rows!(@need $($word)+)),+]),+] };
    ($([$core:tt, $extensions:tt] { $($pfn:ident => $function:expr;)* })*) => {
        &[$($({
            struct This;
            impl $crate::abi::Name for This {
                const PFN: &str = stringify!($pfn);
                const CORE: $crate::abi::Needs = rows!(@needs $core);
                const EXTENSIONS: $crate::abi::Needs = rows!(@needs $extensions);
            }
            row::Row {
                name: <This as $crate::abi::Name>::name,
                core: <This as $crate::abi::Name>::CORE,
                extensions: <This as $crate::abi::Name>::EXTENSIONS,
                function: || {
                    $crate::abi::thunk::<This, _, _, _>($function).erase(None::<hornito_registry::vk::$pfn>)
                },
            }
        },)*)*]
    };
}
pub(super) use rows;

impl Row {
    /// What it takes to use the command under `name`. `None` unless it answers to that name.
    pub(super) fn needs(&self, name: &str) -> Option<Needs> {
        match (
            name.strip_prefix((self.name)())?,
            self.core,
            self.extensions,
        ) {
            ("", [], extensions) => Some(extensions),
            ("", core, _) => Some(core),
            (suffix, [_], extensions @ [[Need::Extension(first), ..], ..]) => {
                (first.to_str().ok()?.split('_').nth(1)? == suffix).then_some(extensions)
            }
            _ => None,
        }
    }
}
