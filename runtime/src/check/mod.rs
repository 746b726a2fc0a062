//! The checker: finds a shader's defects while it runs, and reports them with their source lines.
//!
//! The passes named `check_*` put probes into a shader. Each worker's [`Inspector`] judges what they see against
//! shadow state, and leaves its hits in the dispatch's [`Inspection`]. Those become [`Finding`]s, which are data
//! until the [`Reporter`] filters, renders and stores them.

mod atomics;
mod barrier;
mod clock;
mod describe;
mod device;
mod event;
mod finding;
mod footprint;
mod hazard;
mod inspection;
mod inspector;
mod news;
mod print;
mod race;
mod render;
mod report;
mod roster;
mod shared;
mod suppression;
mod texels;
mod undefined;

pub(crate) use self::event::{Event, Operand};
pub use self::finding::Finding;
pub use self::footprint::Footprint;
pub use self::hazard::{Barrier, Clock, Command, Dependency, EventScope, Hazards, MOST_QUEUES, Progress, Stages};
pub use self::inspection::{Inspection, Outcome};
pub(crate) use self::inspector::Inspector;
pub(crate) use self::news::News;
pub use self::report::Reporter;
pub(crate) use self::roster::{Active, Layout};
pub use self::suppression::Suppressions;
pub use crate::memory::has_unwritten_memory;
pub use crate::options::{Checks, Kind};
pub use crate::resources::DescriptorFault;
pub use crate::text::{counted, printable};
