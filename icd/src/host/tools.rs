//! Connects the tools' [`policy`] to this process and to the app's messengers.

use std::sync::Once;

use ash::vk;
use hornito_runtime::check::Finding;
use hornito_tools::policy::{self, Destination, Host};
use hornito_tools::{Tools, coverage};

use super::messengers::{MessageType, Messengers, Severity};
use super::{exit, stderr};
use crate::error::{Error, Result};

/// The types that the validation layer gives to its messages.
const VALIDATION: MessageType =
    MessageType::from_raw(MessageType::GENERAL.as_raw() | MessageType::VALIDATION.as_raw());

impl Host for Messengers {
    fn show(&self, message: &str) {
        stderr::show(message);
    }

    fn destination(&self) -> Option<Destination> {
        hornito_system::stderr::destination()
    }

    fn send_finding(&self, text: &str) {
        self.send_text(Severity::ERROR, VALIDATION, text);
    }

    fn send_printed(&self, line: &str) {
        self.send_text(Severity::INFO, VALIDATION, line);
    }

    fn note_fault(&self) {
        exit::note_fault();
    }
}

/// Opens all that the settings name, and has plugins, the profiler and coverage finished at exit.
pub(crate) fn start(messengers: &Messengers) -> Result {
    static AT_EXIT: Once = Once::new();
    extern "C" fn at_exit() {
        _ = std::panic::catch_unwind(|| policy::tools().map(Tools::finish));
        _ = std::panic::catch_unwind(coverage::finish);
    }
    exit::prepare_verdict();
    policy::start(messengers)
        .map_err(|problem| Error::new(vk::Result::ERROR_INITIALIZATION_FAILED, problem))?;
    if policy::tools().is_some() || coverage::is_on() {
        // The plugins have been loaded, so the handler runs before their destructors.
        AT_EXIT.call_once(|| hornito_system::exit::at_exit(at_exit));
    }
    Ok(())
}

/// Fails the run, since a value in the file of the GPU to imitate is not valid.
pub(crate) fn refuse_device(messengers: &Messengers, problem: &str) -> Error {
    let problem = format!("HORNITO_DEVICE cannot be used: {problem}");
    policy::fail(messengers, &problem);
    Error::new(vk::Result::ERROR_INITIALIZATION_FAILED, problem)
}

/// Reports `error` as a finding about `command`, if it is of a kind that is looked for. Gives
/// whether the finding was shown.
pub(crate) fn show_finding(messengers: &Messengers, command: &str, error: &Error) -> bool {
    match (error.defect, &error.message) {
        (Some(kind), Some(message)) if policy::is_on(kind) => {
            let finding = Finding::of_command(kind, command, "refused", message.clone());
            policy::report_if_new(messengers, &finding)
        }
        _ => false,
    }
}
