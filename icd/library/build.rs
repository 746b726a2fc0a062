//! Keeps the library mapped after `dlclose`: thread-local destructors, and the threads of a device
//! that the host program never destroyed, still point into it. Also gives it the build id by
//! which the command recognises it.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "linux") {
        println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");
        println!("cargo::rustc-link-arg-cdylib=-Wl,--build-id");
    }
}
