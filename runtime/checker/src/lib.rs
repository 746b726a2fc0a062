//! The checker: finds a shader's defects while it runs, and reports them with their source lines.
//!
//! The passes named `check_*` put probes into a shader. Each worker's [`Inspector`] judges what
//! they see against shadow state, and leaves its hits in the dispatch's [`Inspection`]. Those
//! become [`Finding`]s, which are data until the [`Reporter`] filters, renders and stores them.

mod atomics;
mod barrier;
mod cells;
mod clock;
mod describe;
mod device;
pub mod finding;
mod footprint;
mod handler;
mod hazard;
mod inspection;
mod inspector;
mod news;
mod print;
mod race;
pub mod render;
mod roster;
mod shadow;
mod shared;
mod texels;
mod undefined;

pub use self::finding::Finding;
pub use self::footprint::Footprint;
pub use self::hazard::{
    Barrier, Clock, Command, Dependency, EventScope, Hazards, MOST_QUEUES, Progress, Stages,
};
pub use self::inspection::{Inspection, Outcome};
pub use self::inspector::Inspector;
pub use self::news::News;
pub use self::shadow::{ShadowedMemory, ShadowedRange, has_unwritten_memory};
