//! Runs programs over a grid of workgroups, on the calling thread and a pool.

mod interpreter;
mod launch;
pub mod probe;
mod watcher;

pub use self::interpreter::{Job, MachineCode, Program, Runner, Traits, WorkerPool};
pub use self::launch::Launch;
pub use self::watcher::{Interruption, ProbeHandler, Watcher};
