//! What the settings make of an app's run, for any driver that embeds the runtime.
//!
//! A driver runs its commands through this module, which picks the checks, starts captures, calls
//! plugins and shows findings. It also decides whether the process must fail. It knows nothing of
//! Vulkan, and reaches the app only through [`Host`].

mod dispatch;
mod findings;
mod memory;
mod shortfall;
mod summary;
mod verdict;

use hornito_runtime::check::Kind;
pub use hornito_system::stderr::Destination;

pub use self::dispatch::{Pipeline, Trace, is_chosen, run_transfer};
pub use self::findings::{report, report_if_new};
pub use self::memory::{Life, adopt, adopt_shared};
pub use self::shortfall::{shortfall_finding, shortfall_note};
pub use self::summary::summarize;
pub use self::verdict::{has_verdict, lasting_fault, reason_to_fail};
use crate::Tools;
use crate::coverage;
use crate::script::Recording;
use crate::session;
use crate::settings::Settings;

/// The program that has loaded the driver.
pub trait Host {
    /// Writes a message to standard error.
    fn show(&self, message: &str);

    /// Where standard error leads now, unless it is closed.
    fn destination(&self) -> Option<Destination>;

    /// Gives a finding to the app's callbacks.
    fn send_finding(&self, text: &str);

    /// Gives a line that a shader printed to the app's callbacks.
    fn send_printed(&self, line: &str);

    /// Called after each finding and each failure, when [`lasting_fault`] may have changed.
    fn note_fault(&self);
}

/// Opens all that the settings name. A driver calls this first, and refuses to work if it fails:
/// the user would otherwise take silence for a clean result.
pub fn start(host: &dyn Host) -> Result<(), String> {
    open_all().inspect_err(|problem| fail(host, problem))
}

fn open_all() -> Result<(), String> {
    let settings = Settings::get();
    settings.validate()?;
    session::join()?;
    // The command has already said this, if there is one.
    if let Some(warning) = settings.device.as_ref().and_then(|it| it.warning()) {
        log::warn!("{warning}");
    }
    findings::open_reporter()?;
    Recording::prepare(settings)?;
    Tools::get()?;
    coverage::start()?;
    Ok(())
}

/// Fails the run, even if the app carries on with another driver or with none.
pub fn fail(host: &dyn Host, problem: &str) {
    session::fail(problem);
    host.note_fault();
}

/// Whether findings of this kind are looked for.
pub fn is_on(kind: Kind) -> bool {
    Settings::get().checks.has(kind)
}

/// The plugins and the profiler, if there are any.
pub fn tools() -> Option<&'static Tools> {
    Tools::get().ok().flatten()
}

/// Shows the summary and writes out the profile, since the app may make no other device.
pub fn finish_device(host: &dyn Host) {
    summarize(host);
    if let Some(tools) = tools() {
        tools.flush();
    }
}
