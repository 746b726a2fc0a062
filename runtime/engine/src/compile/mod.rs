//! Turns verified IR into a [`Program`](crate::Program).
//!
//! | Module | Job |
//! |---|---|
//! | `packing` | Decides how many workgroups run as one batch. |
//! | `fuse` | Finds the loops and the runs of instructions that could become machine code. |
//! | `allocate` | Gives each value a register. |
//! | `emit` | Lays out registers and memory, and emits the blocks. |
//! | `moves` | Emits the copies that give a block's parameters their values. |
//! | `select` | Picks the kernel for each instruction. |
//! | `describe` | Describes what `fuse` has found to the code generator. |

mod allocate;
mod describe;
mod emit;
mod fuse;
mod moves;
mod packing;
mod select;

pub use self::packing::Traits;
