//! The driver's side of the checker: what it is told of memory and of lifetimes, and where findings
//! go.

mod exit;
mod imports;
mod summary;

use std::sync::{Arc, OnceLock, Weak};

use hornito_runtime::Memory;
use hornito_runtime::check::{Finding, Kind, ShadowedMemory};
use hornito_tools::Reporter;
use hornito_tools::settings::Settings;

pub(crate) use self::exit::watch_immediate_exits;
pub(crate) use self::summary::summarize;
use crate::messengers::Messengers;

/// One for the process, so that an app that makes many devices gets each finding once.
static REPORTER: OnceLock<Result<Reporter, String>> = OnceLock::new();

/// Opens the report and reads the suppressions, on the first call.
pub(crate) fn open_reporter() -> Result<&'static Reporter, &'static str> {
    REPORTER
        .get_or_init(|| Reporter::open(Settings::get()))
        .as_ref()
        .map_err(String::as_str)
}

pub(crate) fn reporter() -> &'static Reporter {
    open_reporter().expect("no instance is made without the reporter")
}

/// The reporter, if an instance has opened it.
fn opened_reporter() -> Option<&'static Reporter> {
    REPORTER.get()?.as_ref().ok()
}

pub(crate) fn is_on(kind: Kind) -> bool {
    Settings::get().checks.has(kind)
}

/// Lets the checker tell when its owner has been destroyed. It is empty while checks are off.
pub(crate) struct Life(Option<Arc<()>>);

impl Default for Life {
    fn default() -> Self {
        Self(Settings::get().checks.any().then(Arc::default))
    }
}

impl Life {
    pub(crate) fn token(&self) -> Option<Weak<()>> {
        self.0.as_ref().map(Arc::downgrade)
    }
}

pub(crate) fn report(messengers: &Messengers, finding: &Finding) {
    report_if_new(messengers, finding);
}

/// Gives whether the finding is shown.
pub(crate) fn report_if_new(messengers: &Messengers, finding: &Finding) -> bool {
    let text = reporter().submit(finding);
    watch_immediate_exits();
    let Some(text) = text else { return false };
    summary::show_finding(&text);
    messengers.send_finding(&text);
    true
}

/// Prepares an allocation that the app has asked for.
pub(crate) fn adopt(memory: &Arc<Memory>) {
    let settings = Settings::get();
    if let Some(seed) = settings.seed {
        memory.scramble(seed);
    }
    if settings.checks.any() {
        // A pipeline that is not checked could write anything.
        memory.watch(is_on(Kind::Uninitialized) && settings.check_pipelines.is_empty());
    }
}

/// Prepares the addresses of a sparse resource. What is bound there later may have been written
/// anywhere.
pub(crate) fn adopt_sparse(memory: &Memory) {
    if Settings::get().checks.any() {
        memory.watch(false);
    }
}
