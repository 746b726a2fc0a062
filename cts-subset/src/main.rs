//! Conformance cases for Vulkan compute drivers.
//!
//! The runner reaches a driver through the C ABI alone, and shares no code with Hornito. Expected
//! values come from the specifications or from a *model*: Rust code that computes the same result
//! on the host.
//!
//! - `cases` has one module for each area, such as `ops` or `subgroup`.
//! - `harness` opens the driver, gives each case a device, and judges how the case ended.
//!
//! `docs/testing.md` lists the options, and shows how to add a case.

mod cases;
mod harness;

fn main() -> std::process::ExitCode {
    harness::run(cases::all())
}
