//! The driver's side of the checker: which pipelines are checked, and where findings and printed lines go.

use std::io::Write;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock, Weak};

use hornito_runtime::check::{Finding, Footprint, Inspection, Kind, Reporter, has_unwritten_memory};
use hornito_runtime::script::Recording;
use hornito_runtime::session;
use hornito_runtime::settings::Settings;
use hornito_runtime::{Dispatch, Error as Failure, Executor, Memory};

use crate::abi::Shared;
use crate::debug_utils::Messengers;
use crate::error::{Error, Result};
use crate::pipeline::Pipeline;
use crate::stderr::Stderr;

/// One for the process, so that an app that makes many devices gets each finding once.
static REPORTER: OnceLock<Reporter> = OnceLock::new();

fn reporter() -> &'static Reporter {
    extern "C" fn at_exit() {
        _ = std::panic::catch_unwind(summarize);
    }
    REPORTER.get_or_init(|| {
        // SAFETY: the library is never unloaded. Many apps exit without destroying their device.
        unsafe { libc::atexit(at_exit) };
        Reporter::new(Settings::get())
    })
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

fn show(text: &str) {
    _ = Stderr.write_all(format!("hornito: {text}\n").as_bytes());
}

pub(crate) fn report(messengers: &Messengers, finding: &Finding) {
    report_if_new(messengers, finding);
}

/// Gives whether the finding is shown.
fn report_if_new(messengers: &Messengers, finding: &Finding) -> bool {
    let Some(text) = reporter().submit(finding) else { return false };
    show(&text);
    messengers.send_finding(&text);
    true
}

/// Shows the totals, if they have changed. In a session, the command shows those of all its processes instead.
pub(crate) fn summarize() {
    if let Some(text) = REPORTER.get().and_then(Reporter::summary).filter(|_| session::current().is_none()) {
        show(&text);
    }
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

/// Prepares the addresses of a sparse resource. What is bound there later may have been written anywhere.
pub(crate) fn adopt_sparse(memory: &Memory) {
    if Settings::get().checks.any() {
        memory.watch(false);
    }
}

/// Whether a dispatch must go through [`inspect`].
pub(crate) fn concerns(pipeline: &Pipeline) -> bool {
    let settings = Settings::get();
    settings.checks.any() || settings.timeout.is_some() || settings.capture.is_some() || pipeline.prints
}

/// Runs a dispatch, and reports what it shows. Gives a name for it, and its footprint if `wants_footprint`.
pub(crate) fn inspect(
    messengers: &Messengers,
    executor: &mut Executor,
    pipeline: &Shared<Pipeline>,
    dispatch: Dispatch<'_>,
    wants_footprint: bool,
) -> Result<(String, Footprint)> {
    static DISPATCHES: AtomicU64 = AtomicU64::new(1);
    let (settings, number, name) = (Settings::get(), DISPATCHES.fetch_add(1, Ordering::Relaxed), pipeline.debug_name());
    let is_written = !has_unwritten_memory();
    let checked = pipeline.checked[usize::from(is_written)].get_or_init(|| {
        let is_named =
            |it: &String| name.as_ref().is_some_and(|name| name.contains(it)) || pipeline.shader.answers_to(it);
        let is_chosen = settings.check_pipelines.is_empty() || settings.check_pipelines.iter().any(is_named);
        (settings.checks.any() && is_chosen)
            .then(|| pipeline.shader.with_checks(settings.checks.assuming_written(is_written)))
    });
    let checked = checked.as_ref().map(|shader| shader.as_ref().map_err(Clone::clone)).transpose()?;
    if checked.is_some() {
        reporter().count_dispatch();
    }
    let inspection = Inspection::new(wants_footprint);
    let shader = checked.unwrap_or(&pipeline.shader);
    let recording = Recording::start(settings, dispatch, name.as_deref(), number);
    let resources = recording.as_ref().map_or(dispatch.resources, |recording| recording);
    let result = executor.dispatch(&Dispatch { shader, resources, inspection: Some(&inspection), ..dispatch });
    let outcome = inspection.finish();
    for line in outcome.printouts() {
        show(&format!("printf: {line}"));
        messengers.send_printed(&line);
    }
    let findings = outcome.findings.into_iter().map(|finding| finding.in_dispatch(name.as_deref(), number));
    let shown: Vec<_> = findings.filter(|finding| report_if_new(messengers, finding)).collect();
    recording.and_then(|it| it.finish(&shown, result.as_ref().err())).inspect(|text| show(text));
    match result {
        Ok(()) => {
            let name = name.map(|name| format!(" of {name:?}")).unwrap_or_default();
            Ok((format!("dispatch {number}{name}"), outcome.footprint))
        }
        // Its finding has said all.
        Err(Failure::Timeout(_)) => Err(ash::vk::Result::ERROR_DEVICE_LOST.into()),
        Err(failure) => Err(Error::from(failure).about(pipeline)),
    }
}
