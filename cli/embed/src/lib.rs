//! `cargo install` copies executables alone, so the command carries the driver's shared library.
//!
//! Cargo builds that library for a dependent crate, beside the `rlib` that it names to the
//! compiler, but stable Cargo has no way to ask for its path. A macro runs inside the compiler, and
//! can read it off the command line. The library is whole by then: one run of the compiler makes
//! both files, and Cargo starts on an executable only when every dependency has finished.

use std::env::consts::DLL_EXTENSION;
use std::path::Path;

use proc_macro::TokenStream;

/// `shared_library!(dependency)` is an `Option<&[u8]>` with the dependency's shared library. It is
/// `None` where nothing is linked, as under `cargo check`.
#[proc_macro]
pub fn shared_library(dependency: TokenStream) -> TokenStream {
    let prefix = format!("{dependency}=");
    let library = std::env::args_os().find_map(|argument| {
        let rlib = Path::new(argument.to_str()?.strip_prefix(&prefix)?);
        (rlib.extension()? == "rlib").then(|| rlib.with_extension(DLL_EXTENSION))
    });
    let expression = library.map_or("None".into(), |path| {
        format!("Some(include_bytes!({path:?}))")
    });
    expression.parse().expect("each form is an expression")
}
