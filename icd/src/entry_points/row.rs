//! What a row of the table of commands holds, and how it is written.

use crate::abi::{Erased, Need, Needs};

pub(super) struct Row {
    pub(super) name: fn() -> &'static str,
    /// The version of Vulkan that has the command, if any.
    pub(super) core: Needs,
    /// The extensions that have it. Where the core has it too, each alternative's name for it
    /// has the suffix of its first extension's vendor.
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
    /// The ways to be allowed the command under `name`, of which there are none unless it answers to
    /// that name.
    pub(super) fn needs(&self, name: &str) -> impl Iterator<Item = &'static [Need]> {
        let suffix = name.strip_prefix((self.name)());
        let is_core = !self.core.is_empty();
        let is_named = move |needs: &&[Need]| match (suffix, needs.first()) {
            (Some(""), _) => true,
            (Some(suffix), Some(Need::Extension(first))) if is_core => {
                first.to_bytes().split(|&it| it == b'_').nth(1) == Some(suffix.as_bytes())
            }
            _ => false,
        };
        let alternatives = if is_core && suffix == Some("") {
            self.core
        } else {
            self.extensions
        };
        alternatives.iter().copied().filter(is_named)
    }
}
