//! Hooks: the probes through which an observer, such as the debugger, watches a shader.
//!
//! Blocks and steps are numbered as in the shader's *outline*, which lists its SPIR-V instructions
//! with their calls inlined.

use super::{Call, Effects, Kind, Memories, Probe, Scope, Space};

/// What an access does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AccessKind {
    /// Reads.
    Load,
    /// Writes.
    Store,
    /// Reads, and writes unless it is an atomic load.
    Atomic,
}

/// Operands are words, as [`Builder::words`](crate::Builder::words) makes them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Hook {
    /// `(x, y, z)`. Invocations of this workgroup start.
    Begin,
    /// A block of the outline starts.
    Block(u32),
    /// Ahead of a step of the outline.
    Step(u32),
    /// `(value...)`. The value of this id.
    Result(u32),
    /// Ahead of the declaration of this local variable.
    Declare(u32),
    /// `(key, offset, value..., old value...)`, with the size in bytes. Only an atomic has the old
    /// value.
    Access(AccessKind, Space, u8),
    /// `(key, offset)`. So many bytes of shared memory are about to be zeroed.
    Clear(u32),
    /// Ahead of a barrier.
    Barrier(Scope),
    /// Invocations return.
    End,
}

impl Hook {
    /// No load is reused across a step, so that every instruction is seen to make its own.
    pub fn effects(self) -> Effects {
        let all = Memories::EACH
            .into_iter()
            .fold(Memories::NONE, Memories::with);
        let clobbers = if let Self::Step(_) = self {
            all
        } else {
            Memories::NONE
        };
        Effects {
            essential: true,
            clobbers,
            ..Effects::default()
        }
    }
}

impl From<Hook> for Kind {
    fn from(hook: Hook) -> Self {
        Self::Call(Call::Probe(Probe::Observe(hook)))
    }
}
