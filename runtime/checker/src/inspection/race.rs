//! Says what is missing between two racing accesses.

use hornito_ir::{Storage, Touch};

use crate::race::Gap;
use crate::scene::Who;

/// Two accesses that nothing orders.
#[derive(Clone, Copy)]
pub(crate) struct Race {
    pub touch: Touch,
    pub offset: u32,
    pub earlier: Touch,
    /// Who made the earlier access.
    pub other: Who,
    pub gap: Gap,
    /// Both store one value.
    pub same_value: bool,
}

impl Race {
    /// `subject` names the memory, and `is_near` says that both invocations are of one workgroup.
    pub(super) fn message(self, subject: &str, is_near: bool) -> String {
        let parties = if is_near {
            "two invocations"
        } else {
            "two workgroups"
        };
        let scope = if is_near {
            "at a scope that holds both"
        } else {
            "across the device"
        };
        let storage = self.touch.storage();
        let memory = match storage {
            Storage::Shared => "shared memory",
            Storage::Buffers => "buffers",
            Storage::Images => "images",
        };
        let cause = match self.gap {
            Gap::Order if is_near => ", with no barrier between".into(),
            Gap::Order => String::new(),
            Gap::Semantics(barrier) => {
                let mut named = Storage::ALL
                    .into_iter()
                    .filter(|&it| barrier.ordering.names(it));
                if storage != Storage::Shared
                    && named.next() == Some(Storage::Shared)
                    && named.next().is_none()
                {
                    ", with a barrier between that orders only shared memory".into()
                } else {
                    format!(", with a barrier between that does not order {memory}")
                }
            }
            Gap::AtomicScope => ", with an atomic whose scope is too narrow".into(),
            Gap::AtomicSize => ", with atomics of two sizes".into(),
            Gap::Reference => {
                return format!("{subject} is written and then read through two descriptors");
            }
            Gap::NonPrivate => {
                let access = if self.earlier.is_private {
                    "first"
                } else {
                    "second"
                };
                format!(", and the {access} access is private: it must be coherent or nonprivate")
            }
            Gap::Availability => {
                format!(", and the first write is not coherent or made available {scope}")
            }
            Gap::Visibility => format!(", and the read is not coherent or made visible {scope}"),
            Gap::Unknown => {
                return format!(
                    "{subject} was not checked for a race here: there was no room to record what orders it"
                );
            }
        };
        let agreement = if self.same_value {
            "; both write the same value"
        } else {
            ""
        };
        format!("{subject} is accessed by {parties}{cause}{agreement}")
    }
}
