//! Hornito's intermediate representation (IR): one function of scalar operations in SSA form,
//! written for one invocation.
//!
//! [`verify`] checks these invariants, and every pass keeps them:
//!
//! - Blocks stand in structured order. Every edge leads forward, except the back edge of a loop.
//! - A loop is a run of blocks, from its header to its latch. The block before the header jumps to
//!   it, the latch jumps back to it, and no other edge enters the run. Loops nest.
//! - Block 0 is the prologue, and jumps to block 1.
//! - Constants, undefined values and inputs belong to no block. They are called *floating*.
//!
//! The engine runs a *batch* at a time: the invocations of one workgroup, or of a few neighbouring
//! ones. The prologue holds only what is the same for every batch of a dispatch. Running the
//! earliest block at which any invocation waits gives maximal reconvergence.
//!
//! The engine takes only a [`Verified`] function, and relies on that for its memory safety.
//!
//! ```
//! use hornito_ir::{Builder, Context, Input, Kind, Ty, build, verify};
//!
//! let mut b = Builder::new(Context { workgroup_size: [64, 1, 1], ..Context::default() });
//! let body = b.label();
//! b.jump(body, Vec::new());
//! b.enter(body);
//! let index = b.emit(Kind::Input(Input::LocalInvocationIndex), Ty::Word, &[]);
//! // The builder simplifies as it goes: no index reaches 64.
//! assert_eq!(build!(b, UMod(index, 64)), index);
//! b.exit();
//! assert!(verify(&b.function).is_ok());
//! ```
#![forbid(unsafe_code)]

mod analysis;
mod builder;
mod function;
mod instruction;
pub mod ops;
mod ty;
mod verify;

pub use self::analysis::*;
pub use self::builder::{Builder, Label};
pub use self::function::*;
pub use self::instruction::*;
pub use self::ops::{Op, formula, transcendental};
pub use self::ty::{Bool, Scalar, Ty};
pub use self::verify::{Fault, Specialized, Verified, verify};
