//! One call from C: translate the arguments, run the command, catch a panic, and report a failure.

use std::panic::{AssertUnwindSafe, catch_unwind};

use ash::vk;
use hornito_runtime::FloatMode;

use super::args::Arg;
use super::{Allocator, Need, Needs, Optional};
use crate::error::{Error, Result};
use crate::host::messengers::Messengers;
use crate::host::stderr::init_logging;
use crate::host::tools::show_finding;

/// A command's name, as a type, so that its C function can know it.
pub(crate) trait Name {
    /// The name of the command's type in ash.
    const PFN: &str;
    /// The version of Vulkan that has the command, if any.
    const CORE: Needs = &[];
    /// The extensions that have it.
    const EXTENSIONS: Needs = &[];

    fn name() -> &'static str {
        &Self::PFN["PFN_".len()..]
    }
}

/// The dispatchable object that a command is called on.
pub(crate) trait Parent {
    /// Who hears of the command's failure.
    fn messengers(&self) -> &Messengers;

    /// The allocator for children that bring none of their own.
    fn allocator(&self) -> Allocator {
        Allocator::default()
    }

    /// Takes the failure of a command that has no result to return it in.
    fn defer_failure(&self, _code: vk::Result) {}

    /// Hears of a command that the app may not have enabled.
    fn note_optional(&self, _command: &Optional) {}

    /// Runs at the end of each command.
    fn finish_command(&self) {}
}

/// What the earlier arguments of a call say about the later ones.
#[derive(Default)]
pub(crate) struct Call {
    /// The first dispatchable object. Despite its type it lives only as long as this structure, so
    /// it never leaves [`super`].
    pub(super) parent: Option<&'static dyn Parent>,
    /// From the last `Count`.
    pub(super) count: usize,
    /// From the last `Capacity`.
    pub(super) capacity: *mut u32,
    /// From the last `BlobSize`.
    pub(super) blob_size: *mut usize,
    /// From the last `Template`.
    pub(super) template: vk::DescriptorUpdateTemplate,
}

impl Call {
    #[inline]
    fn run<N: Name, C: Returned>(body: impl FnOnce(&mut Self) -> Result<C>) -> C {
        // The caller's mode may round oddly or trap.
        let _mode = FloatMode::enter(true);
        let mut call = Self::default();
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            let outcome = body(&mut call);
            if !matches!(N::CORE, [[Need::Version(vk::API_VERSION_1_0)]]) {
                let command = Optional {
                    name: N::name(),
                    core: N::CORE,
                    extensions: N::EXTENSIONS,
                };
                call.parent.inspect(|parent| parent.note_optional(&command));
            }
            call.parent.inspect(|parent| parent.finish_command());
            outcome
        }));
        let error = match outcome {
            Ok(Ok(value)) => return value,
            Ok(Err(error)) => error,
            Err(panic) => Error::from_panic(panic),
        };
        let code = error.code;
        // Were the report itself to panic, there would be nobody left to tell.
        let _ = catch_unwind(AssertUnwindSafe(|| call.report(N::name(), error)));
        C::failure(code, call.parent)
    }

    #[cold]
    fn report(&self, command: &str, error: Error) {
        init_logging();
        let nobody = Messengers::default();
        let messengers = self.parent.map_or(&nobody, Parent::messengers);
        if !show_finding(messengers, command, &error) {
            messengers.report(error.about(command));
        }
    }
}

/// A type that a C entry point returns.
pub(crate) trait Returned {
    fn failure(code: vk::Result, parent: Option<&dyn Parent>) -> Self;
}

impl Returned for vk::Result {
    fn failure(code: vk::Result, _: Option<&dyn Parent>) -> Self {
        code
    }
}

impl Returned for () {
    fn failure(code: vk::Result, parent: Option<&dyn Parent>) {
        parent.inspect(|parent| parent.defer_failure(code));
    }
}

/// A type that a Rust entry point returns, where the C one returns `C`.
pub(crate) trait Outcome<C> {
    fn into_c(self) -> Result<C>;
}

macro_rules! outcomes {
    ($($rust:ty => $c:ty, |$value:pat_param| $body:expr;)*) => {$(
        impl Outcome<$c> for $rust {
            fn into_c(self) -> Result<$c> {
                let $value = self;
                $body
            }
        }
    )*};
}

outcomes! {
    () => (), |()| Ok(());
    () => vk::Result, |()| Ok(vk::Result::SUCCESS);
    Result => (), |result| result;
    Result => vk::Result, |result| result.map(|()| vk::Result::SUCCESS);
    vk::Result => vk::Result, |code| Ok(code);
    Result<vk::Result> => vk::Result, |result| result;
}

/// Values with no room for an error code: a failure gives zero.
macro_rules! values {
    ($($type:ty),*) => {$(
        outcomes! { $type => $type, |value| Ok(value); }
        impl Returned for $type {
            fn failure(_: vk::Result, _: Option<&dyn Parent>) -> Self {
                Self::default()
            }
        }
    )*};
}

values!(vk::Bool32, vk::DeviceAddress, vk::PFN_vkVoidFunction);

/// A Rust function with parameters `Args` that can stand behind a C function returning `C`.
pub(crate) trait Command<Args, C>: Copy {
    /// The C function's type.
    type Pointer: Copy;
    /// The type of handle that the command is called on.
    const PARENT: vk::ObjectType;

    fn pointer<N: Name>(self) -> Self::Pointer;
}

/// Implements [`Command`] for functions of each number of parameters.
///
/// The first `Fn` bound lets the compiler infer the parameters' types. The second makes the
/// function accept arguments of any lifetime, so that it cannot keep them.
macro_rules! commands {
    () => {};
    ($A:ident $a:ident $($B:ident $b:ident)*) => {
        impl<F, R, C, $A: Arg, $($B: Arg),*> Command<($A, $($B),*), C> for F
        where
            F: Fn($A, $($B),*) -> R + Copy,
            F: for<'call> Fn($A::During<'call>, $($B::During<'call>),*) -> R,
            R: Outcome<C>,
            C: Returned,
        {
            type Pointer = unsafe extern "system" fn($A::C, $($B::C),*) -> C;
            const PARENT: vk::ObjectType = $A::HANDLE;

            fn pointer<N: Name>(self) -> Self::Pointer {
                /// # Safety
                /// The arguments are as Vulkan requires, and `F`'s parameters describe them truly:
                /// for example, a `Count` stands where C has the length of the next array.
                unsafe extern "system" fn entry<N: Name, F, R, C, $A: Arg, $($B: Arg),*>(
                    $a: $A::C,
                    $($b: $B::C),*
                ) -> C
                where
                    F: for<'call> Fn($A::During<'call>, $($B::During<'call>),*) -> R + Copy,
                    R: Outcome<C>,
                    C: Returned,
                {
                    const { assert!(size_of::<F>() == 0, "an entry point captures nothing") };
                    Call::run::<N, C>(|call| {
                        // SAFETY: `F` has no bytes and is `Copy`, and `pointer` was given one.
                        let command = unsafe { std::mem::zeroed::<F>() };
                        // All are translated before any may fail, so that new handles are null
                        // whatever happens.
                        // SAFETY: the arguments are valid until `entry` returns, and `command`
                        // cannot keep them. `call` sees them in order.
                        let ($a, $($b),*) = unsafe {
                            ($A::from_c($a, call), $($B::from_c($b, call)),*)
                        };
                        command($a?, $($b?),*).into_c()
                    })
                }
                entry::<N, F, R, C, $A, $($B),*>
            }
        }
        commands!($($B $b)*);
    };
}

commands!(A0 a0 A1 a1 A2 a2 A3 a3 A4 a4 A5 a5 A6 a6 A7 a7 A8 a8 A9 a9 A10 a10);

/// A C entry point of type `P`.
pub(crate) struct Thunk<P> {
    pointer: P,
    parent: vk::ObjectType,
}

/// The C entry point that runs `command`, and names it `N` in messages.
pub(crate) fn thunk<N: Name, Args, C, F: Command<Args, C>>(command: F) -> Thunk<F::Pointer> {
    Thunk {
        pointer: command.pointer::<N>(),
        parent: F::PARENT,
    }
}

/// A C entry point without its type.
pub(crate) struct Erased {
    pub(crate) function: vk::PFN_vkVoidFunction,
    /// The type of handle that it is called on.
    pub(crate) parent: vk::ObjectType,
}

impl<P: Copy> Thunk<P> {
    /// The argument is there for its type: a call with one of ash's `PFN_*` compiles only if the
    /// signatures agree.
    pub(crate) fn erase(self, _signature: Option<P>) -> Erased {
        Erased {
            // SAFETY: `thunk` alone makes this type, so `P` is a function pointer. The app casts it
            // back before a call.
            function: unsafe { std::mem::transmute_copy(&self.pointer) },
            parent: self.parent,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    pub(crate) struct Test;

    crate::abi::object!(Test, vk::DisplayKHR);

    impl Name for Test {
        const PFN: &str = "PFN_vkTest";
    }

    #[test]
    fn a_panic_becomes_an_error_code() {
        let entry = thunk::<Test, _, vk::Result, _>(|n: u32| assert_eq!(n, 0)).pointer;
        // SAFETY: the argument is a plain number.
        let codes = unsafe { [entry(0), entry(1)] };
        assert_eq!(codes, [vk::Result::SUCCESS, vk::Result::ERROR_UNKNOWN]);
    }

    #[test]
    fn a_null_handle_is_refused_before_the_command_runs() {
        let entry = thunk::<Test, _, vk::Result, _>(|_: &Test| ()).pointer;
        // SAFETY: a null handle is never dereferenced.
        let code = unsafe { entry(vk::DisplayKHR::null()) };
        assert_eq!(code, vk::Result::ERROR_UNKNOWN);
    }
}
