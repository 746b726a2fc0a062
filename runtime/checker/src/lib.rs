//! The checker: finds a shader's defects while it runs, and the barriers that commands lack.
//!
//! The compiler puts probes into a copy of the shader. On each thread an [`Inspector`] judges what
//! they see, and leaves its hits in the dispatch's [`Inspection`]. Those become [`Finding`]s, which
//! name the source line. [`Hazards`] does the same for the commands of a device's queues.
//!
//! It promises that a verdict depends on what orders two accesses, and not on which ran first, and
//! that whatever lies past one of its limits is a finding too. It neither prints nor writes files.
//!
//! | Module | Job |
//! |---|---|
//! | `finding`, `render` | Findings as data, and as text and JSON. |
//! | `scene` | The line, invocation and variable that an instruction is about. |
//! | `shadow` | What is remembered of an allocation: its written bytes, and its buffers. |
//! | `hazard` | Missing barriers between commands, and the host's accesses that conflict with them. |
//! | `race` | Vulkan's memory model within one dispatch. |
//! | `progress` | Whom a loop waits for, and whether a dispatch can still end. |
//! | `proof` | That nothing can race on a buffer, so that it needs no records. |
//! | `inspection` | What a dispatch has shown, and its wording. |
//! | `inspector` | Takes each probe to the state that judges it. |
//!
//! Two transfers with no barrier between them:
//!
//! ```
//! use std::sync::Arc;
//!
//! use hornito_checker::{Command, Footprint, Hazards, ShadowedMemory, Stages};
//! use hornito_memory::Memory;
//!
//! let memory = Memory::new(&Arc::default(), 64)?;
//! memory.watch(false);
//! let mut hazards = Hazards::default();
//! let mut fill = || {
//!     let ((), footprint) = Footprint::of(|| memory.range(0, 64).fill(7));
//!     let name = "a fill".into();
//!     hazards.add(Command { name, queue: 0, submission: 1, stage: Stages::CLEAR }, footprint)
//! };
//! assert!(fill().is_empty());
//! assert!(fill()[0].message.ends_with("with no barrier in between"));
//! # Ok::<(), hornito_base::Error>(())
//! ```

mod expression;
pub mod finding;
mod hazard;
mod inspection;
mod inspector;
mod progress;
mod proof;
mod race;
pub mod render;
mod scene;
mod shadow;

pub use self::finding::Finding;
pub use self::hazard::host::{DeviceAccesses, HostAccess, HostAccesses, HostAction};
pub use self::hazard::{
    Barrier, Clock, Command, DeclaredUse, Dependency, EventScope, Footprint, Hazards, MOST_QUEUES,
    Progress, Stages,
};
pub use self::inspection::{Inspection, Outcome};
pub use self::inspector::{Inspector, News};
pub use self::shadow::{ShadowedMemory, ShadowedRange, has_unwritten_memory};
