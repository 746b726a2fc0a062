//! Conformance cases for Vulkan compute drivers. The runner knows a driver through the C ABI alone.

mod cases;
mod harness;

fn main() -> std::process::ExitCode {
    harness::run(cases::all())
}
