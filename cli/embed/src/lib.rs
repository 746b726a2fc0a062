//! Puts the driver's shared library inside the command, since `cargo install` copies executables
//! alone.
//!
//! Cargo builds that library beside the `rlib` that it names to the compiler. This macro runs
//! inside the compiler, and reads the `rlib`'s path off the command line. The library is whole by
//! then: one run of the compiler makes both files, and Cargo starts on an executable only when
//! every dependency has finished.
//!
//! Stable Cargo has no way to ask for the library's path:
//!
//! - An artifact dependency (`artifact = "cdylib"`) does just that, but needs `-Z bindeps`. It
//!   should replace this crate once it is stable.
//! - A build script with `links` runs before its library is linked, and knows only `OUT_DIR`. The
//!   way from there to the library depends on the layout of the build directory, which is Cargo's
//!   own affair.
//! - A build-dependency is built for the host with another profile, and so is a second build of
//!   the whole runtime. So is one that a build script starts with a Cargo of its own.

use std::path::{Path, PathBuf};

use proc_macro::TokenStream;

/// `shared_library!(dependency)` is a `&[u8]` with the dependency's shared library.
///
/// It is empty under `cargo check` and `cargo doc`, which link nothing and make no executable.
#[proc_macro]
pub fn shared_library(dependency: TokenStream) -> TokenStream {
    let path = extern_path(&dependency.to_string()).expect("the argument must name a dependency");
    let expression = if path.extension() == Some("rmeta".as_ref()) {
        "&[]".into()
    } else {
        format!("include_bytes!({:?})", shared_library_beside(&path))
    };
    expression.parse().expect("each form is an expression")
}

/// This macro is built for the host, so it cannot ask how the target names its libraries.
fn shared_library_beside(rlib: &Path) -> PathBuf {
    let stem = rlib.file_stem().unwrap_or_default().to_string_lossy();
    let name = stem.strip_prefix("lib").unwrap_or(&stem);
    let names = [
        format!("lib{name}.so"),
        format!("{name}.dll"),
        format!("lib{name}.dylib"),
    ];
    let mut paths = names.into_iter().map(|name| rlib.with_file_name(name));
    paths
        .find(|path| path.exists())
        .expect("the dependency must be a `cdylib` too")
}

/// The path in the compiler's argument `--extern NAME=PATH`.
fn extern_path(name: &str) -> Option<PathBuf> {
    let prefix = format!("{name}=");
    std::env::args_os()
        .find_map(|argument| Some(Path::new(argument.to_str()?.strip_prefix(&prefix)?).into()))
}
