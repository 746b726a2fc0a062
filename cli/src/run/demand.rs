//! What a run must have done to pass, besides having no finding.
//!
//! Apps fall back to another driver or to their own CPU code without a word, and test runners
//! swallow errors. So a run passes only on the evidence that the driver has left in the session.

use std::collections::BTreeSet;

use clap::{Arg, ArgAction, ArgMatches};
use hornito_runtime::check::{counted, printable};
use hornito_system::loader::{drop_elevation, is_elevated};
use hornito_tools::session::{Count, Session};
use hornito_tools::settings::Settings;

use crate::flags::CHECKING;
use crate::loader;

const REQUIRE: &str = "require-dispatch";
const ALLOW: &str = "allow-no-dispatch";

pub(super) fn flags() -> [Arg; 2] {
    let switch = |name: &'static str| {
        Arg::new(name)
            .long(name)
            .action(ArgAction::SetTrue)
            .help_heading(CHECKING)
    };
    [
        switch(REQUIRE).help("Fail if the app never dispatches on Hornito, even without checks"),
        switch(ALLOW)
            .help("Let a checked run or a sweep pass although no dispatch was checked")
            .conflicts_with(REQUIRE),
    ]
}

/// The least that the app must do.
#[derive(Clone, Copy)]
pub(super) enum Demand {
    Nothing,
    Dispatch,
    CheckedDispatch,
}

impl Demand {
    pub fn new(arguments: &ArgMatches, settings: &Settings, is_sweep: bool) -> Self {
        if arguments.get_flag(ALLOW) {
            Self::Nothing
        } else if settings.checks.any() {
            Self::CheckedDispatch
        } else if settings.asks_for_checks || is_sweep || arguments.get_flag(REQUIRE) {
            Self::Dispatch
        } else {
            Self::Nothing
        }
    }
}

/// A message for each reason why a run that has ended does not pass.
pub(super) fn failures(demand: Demand, session: &Session, settings: &Settings) -> Vec<String> {
    // Every process of the app may have met the same problem.
    let notes = session.notes(Count::Failures);
    let mut failures = Vec::from_iter(
        notes
            .iter()
            .map(|note| printable(note))
            .collect::<BTreeSet<_>>(),
    );

    let lacks_notes = |event| (session.notes(event).len() as u64) < session.count(event);
    if !session.is_open()
        || [Count::Findings, Count::Sightings, Count::Failures]
            .into_iter()
            .any(lacks_notes)
    {
        failures.push(
            "results were lost: the directory in HORNITO_SESSION was removed, or its disk is full"
                .into(),
        );
    }

    let dispatches = session.count(Count::Dispatches);
    let shortfall = match demand {
        Demand::Dispatch if dispatches == 0 => never_dispatched(session),
        Demand::CheckedDispatch if dispatches == 0 => {
            format!("nothing was checked: {}", never_dispatched(session))
        }
        Demand::CheckedDispatch if session.count(Count::Checked) == 0 => format!(
            "nothing was checked: the app ran {}, and no pipeline's name, source file or \
             fingerprint answers to --check-pipelines {}",
            counted(dispatches, "dispatch", "dispatches"),
            printable(&settings.check_pipelines.join(","))
        ),
        _ => return failures,
    };
    // A refused setting is cause enough, and no flag would help.
    if failures.is_empty() {
        failures.push(format!(
            "{shortfall}\n  If that is as it should be, --{ALLOW} lets the run pass."
        ));
    }
    failures
}

/// Says how far the app got.
pub(super) fn never_dispatched(session: &Session) -> String {
    let why = if session.count(Count::Devices) > 0 {
        "it made a device, but ran no compute shader"
    } else if session.count(Count::Instances) > 0 {
        "it saw the device but did not use it; some apps skip CPU devices unless they are told not \
         to"
    } else if let Some(advice) = loader::advice_if_missing() {
        return format!("the app never dispatched on Hornito: {advice}");
    } else if is_elevated() {
        "it did not load the driver. The Vulkan loader ignores VK_DRIVER_FILES in an elevated \
         process: use a prompt that is not elevated, or register the driver's manifest under \
         HKLM\\SOFTWARE\\Khronos\\Vulkan\\Drivers"
    } else {
        "it did not load the driver. It may have used another API, or a runner may have cleared \
         its environment: let VK_* and HORNITO_* through, as `pass_env` does in tox"
    };
    format!("the app never dispatched on Hornito: {why}")
}

/// The Vulkan loader would not let an elevated app find the driver.
pub(super) fn leave_elevation() {
    if is_elevated() && drop_elevation() {
        crate::terminal::say(
            "the app runs at medium integrity, since the Vulkan loader ignores VK_DRIVER_FILES in \
             an elevated process",
        );
    }
}
