//! `cargo install` copies executables alone, so the command carries the driver's shared library.
//!
//! Cargo builds that library for a dependent crate, beside the `rlib` that it names to the compiler, but stable
//! Cargo has no way to ask for its path. A macro runs inside the compiler, and can read it off the command line.

use std::env::consts::DLL_EXTENSION;
use std::hash::{DefaultHasher, Hasher};
use std::path::Path;

use proc_macro::TokenStream;

/// `shared_library!(dependency)` is an `Option<(u64, &[u8])>`: a hash of the dependency's shared library, and its
/// bytes. It is `None` where nothing is linked, as under `cargo check`.
#[proc_macro]
pub fn shared_library(dependency: TokenStream) -> TokenStream {
    let prefix = format!("{dependency}=");
    let library = std::env::args_os().find_map(|argument| {
        let rlib = Path::new(argument.to_str()?.strip_prefix(&prefix)?);
        (rlib.extension()? == "rlib").then(|| rlib.with_extension(DLL_EXTENSION))
    });
    let expression = match library.map(|path| (std::fs::read(&path), path)) {
        None => "None".into(),
        Some((Ok(bytes), path)) => {
            let mut hasher = DefaultHasher::new();
            hasher.write(&bytes);
            format!("Some(({}, include_bytes!({path:?})))", hasher.finish())
        }
        Some((Err(error), path)) => format!("compile_error!({:?})", format!("cannot read {}: {error}", path.display())),
    };
    expression.parse().expect("each form is an expression")
}
