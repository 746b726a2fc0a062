//! A check that this system allows only in part.
//!
//! `all` stands for what the system can check, and each summary says what that leaves out. Whoever
//! picks the check by name counts on all of it, and gets an `unchecked` finding.

use hornito_runtime::check::{Finding, Kind};
use hornito_system::touch;

use crate::settings::Settings;

const HOST_ACCESS: &str = "on this system `host-access` sees only the host's writes to small \
                           buffers, and none of its reads";

fn falls_short(settings: &Settings) -> bool {
    !touch::CAN_SEE && settings.checks.has(Kind::HostAccess)
}

/// What to add to a summary of the findings: nothing, or a line break and an indented line.
pub fn shortfall_note(settings: &Settings) -> String {
    if falls_short(settings) && !settings.names_host_access {
        format!("\n  note: {HOST_ACCESS}")
    } else {
        String::new()
    }
}

/// The finding for a new device, if a check was picked that cannot be whole.
pub fn shortfall_finding(settings: &Settings) -> Option<Finding> {
    (falls_short(settings) && settings.names_host_access).then(|| {
        Finding::of_command(
            Kind::Unchecked,
            "vkCreateDevice",
            "makes the device",
            HOST_ACCESS.into(),
        )
    })
}
