//! The checker, as a driver uses it: give a dispatch an [`Inspection`], and hear of its
//! [`Finding`]s.

pub use hornito_base::options::{Checks, Kind};
pub use hornito_base::text::{counted, printable};
pub use hornito_checker::{
    Barrier, Clock, Command, Dependency, EventScope, Finding, Footprint, Hazards, Inspection,
    MOST_QUEUES, Outcome, Progress, ShadowedMemory, ShadowedRange, Stages, has_unwritten_memory,
};
pub use hornito_checker::{DeclaredUse, DeviceAccesses, HostAccess, HostAccesses, HostAction};
pub use hornito_memory::{DescriptorBytes, DescriptorFault, DescriptorHome, DescriptorsInMemory};
