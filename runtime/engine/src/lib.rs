//! Runs verified IR over a grid of workgroups, on the calling thread and a pool.
//!
//! A [`Program`] is a shader that is ready to run, and a [`Runner`] runs one for a [`Job`]. The
//! engine starts by interpreting, and compiles a shader that proves hot to machine code. A
//! [`Watcher`] follows a shader through its probes, and is all that the engine knows of checkers
//! and debuggers.
//!
//! No shader reaches memory outside what its launch binds, since every access is checked. Neither
//! the instruction set nor machine code changes a result that does not depend on the schedule, NaN
//! payloads apart.
//!
//! | Word | Meaning |
//! |---|---|
//! | batch | The workgroups that one thread runs together: one, or several small ones. |
//! | lane | One invocation's place in a batch. |
//! | granule | An aligned run of 32 lanes. It is *live* if any of them is running. |
//! | register | A value for every lane, or one *scalar* for all of them. |
//! | step | One instruction of the interpreter: a *kernel*, or vector loop, with its registers. |
//! | region | The memory of one descriptor, variable or allocation. A *key* names it. |
//! | strand | Lanes of a batch that run together, with their registers. |
//!
//! ```
//! use hornito_base::Result;
//! use hornito_base::options::Engine;
//! use hornito_engine::{Job, Launch, Program, Runner, WorkerPool};
//! use hornito_ir::Verified;
//! use hornito_simd::Isa;
//!
//! fn run_on_four_threads(shader: Verified, launch: Launch<'_>) -> Result<()> {
//!     let program = Program::new(shader, Isa::best(), Engine::default())?;
//!     let job = Job { launch, timeout: None, watcher: None, stretch: None };
//!     Runner::new(WorkerPool::new(4)).run(&program, &job)
//! }
//! ```

// What callers and watchers see of a dispatch.
mod job;
mod launch;
pub mod probe;
mod watcher;

// What a program is, and what it runs on.
mod mask;
mod program;
mod registers;

// Making a program out of kernels.
mod compile;
mod kernels;

// Running one: a batch on a thread, and a dispatch on all of them.
mod native;
mod scheduling;
mod strand;

#[cfg(test)]
mod tests;

pub use self::compile::Traits;
pub use self::job::{Job, Stretch};
pub use self::launch::Launch;
pub use self::native::MachineCode;
pub use self::program::Program;
pub use self::scheduling::{Runner, WorkerPool};
pub use self::watcher::{Interruption, LoopingInvocation, ProbeHandler, Watcher};
