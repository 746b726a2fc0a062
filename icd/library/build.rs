//! Keeps the library mapped after `dlclose`: thread-local destructors, and the threads of a device
//! that the host program never destroyed, still point into it. Also gives it the build id by
//! which the command recognises it.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let target = |key: &str| std::env::var(format!("CARGO_CFG_TARGET_{key}")).unwrap_or_default();
    // On Windows the library pins itself, and Microsoft's linker always gives it an id.
    if target("OS") == "linux" {
        println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");
    }
    if target("OS") == "linux" || target("ENV") == "gnu" {
        println!("cargo::rustc-link-arg-cdylib=-Wl,--build-id");
    }
}
