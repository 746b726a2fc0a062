//! The findings about commands that nothing orders.

use hornito_base::options::Kind;

use super::accesses::PageAccess;
use super::footprint::Mode;
use crate::finding::{Finding, Site};

/// `has_barrier` tells whether the queue passed a barrier between the two.
pub(super) fn conflict(later: &PageAccess, earlier: &PageAccess, has_barrier: bool) -> Finding {
    // Either of two queues may have run first. The order of their submissions is the same in every
    // run.
    if later.actor.command.submission < earlier.actor.command.submission {
        return conflict(earlier, later, has_barrier);
    }
    let cause = if later.actor.command.queue != earlier.actor.command.queue {
        "on another queue, and no semaphore or wait of the host orders the two"
    } else if has_barrier {
        "and no barrier in between has the stages, accesses and memory for that"
    } else {
        "with no barrier in between"
    };
    let message = format!(
        "{} {} bytes that {} {}, {cause}",
        later.actor.command.name,
        if later.mode.writes() {
            "writes"
        } else {
            "reads"
        },
        earlier.actor.command.name,
        if earlier.mode.writes() {
            "wrote"
        } else {
            "read"
        },
    );
    let mut finding = Finding::new(
        Kind::MissingBarrier,
        message,
        vec![site(later), site(earlier)],
    );
    for access in [later, earlier] {
        if let Some((scene, site)) = access.actor.scene.as_ref().zip(access.site) {
            finding.memory = scene.subject(site, access.mode.writes(), None).memory;
            finding.module = Some(scene.module.fingerprint());
            break;
        }
    }
    finding
}

fn site(access: &PageAccess) -> Site {
    let name = &access.actor.command.name;
    let verb = if access.mode.writes() {
        "written"
    } else if matches!(access.mode, Mode::Fetch(_)) {
        "read from among the descriptors"
    } else {
        "read"
    };
    match access.actor.scene.as_ref().zip(access.site) {
        Some((scene, site)) => scene.site(site, None, format!("{verb} in {name}")),
        None => Site {
            instruction: name.clone(),
            action: verb.into(),
            ..Site::default()
        },
    }
}

pub(super) fn unrecorded(name: &str) -> Finding {
    let message = format!(
        "some accesses of {name} were not checked for missing barriers: there was no room to record them"
    );
    Finding::of_command(Kind::Unchecked, name, "checked in part", message)
}
