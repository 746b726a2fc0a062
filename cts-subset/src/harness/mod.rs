//! Everything that cases share: opening a driver, making objects, compiling shaders and reporting.

mod case;
mod commands;
pub mod compile;
mod driver;
mod features;
mod gpu;
mod kernel;
mod objects;
mod process;
mod runner;
mod scalar;
pub mod system;
mod tools;
mod turns;

pub use case::{Case, Ending, Outcome, Stop, Variants, ensure_same, seeds};
pub(crate) use case::{ensure, ensure_eq};
pub use commands::{PATIENCE, barrier};
pub use gpu::{Gpu, GpuOptions};
pub use kernel::{Kernel, noise};
pub use objects::{Buffer, Pipeline, PipelineOptions, binding};
pub use runner::run;
pub use scalar::{Scalar, Value};
