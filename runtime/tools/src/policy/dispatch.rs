//! Running a command with all that the settings ask for: checks, a time limit, a capture, plugins
//! and the profiler.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use hornito_runtime::check::{Footprint, Inspection, has_unwritten_memory};
use hornito_runtime::{Dispatch, Error, Executor, Shader};

use super::findings::{report_if_new, reporter};
use super::{Host, fail, tools};
use crate::coverage;
use crate::script::{Recording, is_called};
use crate::session::{self, Count};
use crate::settings::Settings;

/// A shader, and the copies of it that have checks.
///
/// A copy is made at its first dispatch, since the settings choose pipelines by a name that the app
/// may give late. `None` means that the pipeline was not chosen.
pub struct Pipeline {
    shader: Shader,
    prints: bool,
    checked: OnceLock<Option<Shader>>,
    /// A faster copy, for dispatches that cannot meet unwritten memory.
    checked_assuming_written: OnceLock<Option<Shader>>,
}

/// What the check for missing barriers needs to know of a dispatch that has run.
pub struct Trace {
    /// The dispatch's name in findings.
    pub name: String,
    /// The bytes that it read and wrote.
    pub footprint: Footprint,
}

impl Pipeline {
    /// Takes a shader that has no checks.
    pub fn new(shader: Shader) -> Self {
        coverage::announce(&shader);
        Self {
            prints: shader.prints(),
            shader,
            checked: OnceLock::new(),
            checked_assuming_written: OnceLock::new(),
        }
    }

    /// The shader without checks.
    pub fn shader(&self) -> &Shader {
        &self.shader
    }

    /// Runs a dispatch of [`Self::shader`], and reports what it shows.
    ///
    /// The settings decide the dispatch's time limit, inspection and observer. `name` gives the
    /// app's name for the pipeline. There is a trace if `wants_trace` and checks are on. An
    /// [`Error::Timeout`] has been reported as a finding.
    pub fn dispatch(
        &self,
        host: &dyn Host,
        executor: &mut Executor,
        dispatch: Dispatch<'_>,
        name: &dyn Fn() -> Option<Box<str>>,
        wants_trace: bool,
    ) -> Result<Option<Trace>, Error> {
        let settings = Settings::get();
        let observer = tools().map(|tools| tools.observer(name()));
        session::count(Count::Dispatches);
        let dispatch = Dispatch {
            timeout: settings.timeout,
            inspection: None,
            observer: observer.as_ref().map(|observer| observer as _),
            ..dispatch
        };
        let needs_inspection = settings.checks.any()
            || settings.timeout.is_some()
            || settings.capture.is_some()
            || self.prints;
        if !needs_inspection {
            let result = executor.dispatch(&dispatch);
            coverage::record(&self.shader);
            return result.map(|()| None);
        }
        let trace = self.inspect(host, executor, dispatch, name().as_deref(), wants_trace)?;
        Ok(wants_trace.then_some(trace))
    }

    /// The copy with checks that suits the next dispatch, if the pipeline is to be checked.
    fn checked(&self, name: Option<&str>) -> Option<&Shader> {
        let settings = Settings::get();
        let is_all_written = !has_unwritten_memory();
        let copy = if is_all_written {
            &self.checked_assuming_written
        } else {
            &self.checked
        };
        let make = || {
            let is_chosen = is_chosen(&self.shader, name);
            let checks = settings.checks.assuming_written(is_all_written);
            (settings.checks.any() && is_chosen).then(|| self.shader.with_checks(checks))
        };
        copy.get_or_init(make).as_ref()
    }

    fn inspect(
        &self,
        host: &dyn Host,
        executor: &mut Executor,
        dispatch: Dispatch<'_>,
        name: Option<&str>,
        wants_footprint: bool,
    ) -> Result<Trace, Error> {
        static DISPATCHES: AtomicU64 = AtomicU64::new(1);
        let settings = Settings::get();
        let number = DISPATCHES.fetch_add(1, Ordering::Relaxed);
        let checked = self.checked(name);
        if checked.is_some() {
            reporter().count_dispatch();
        } else if settings.checks.any() {
            reporter().count_passed_over();
        }

        let inspection = Inspection::new(wants_footprint);
        let capture = Recording::start(settings, dispatch, name, number);
        let resources = capture
            .as_ref()
            .map_or(dispatch.resources, |capture| capture);
        let result = executor.dispatch(&Dispatch {
            shader: checked.unwrap_or(&self.shader),
            resources,
            inspection: Some(&inspection),
            ..dispatch
        });

        coverage::record(&self.shader);
        let outcome = inspection.finish();
        for line in outcome.printouts() {
            host.show(&format!("printf: {line}"));
            host.send_printed(&line);
        }
        let shown: Vec<_> = outcome
            .findings
            .into_iter()
            .map(|finding| finding.in_dispatch(name, number))
            .filter(|finding| report_if_new(host, finding))
            .collect();
        if let Some(capture) = capture
            && let Some(message) = capture.finish(&shown, result.as_ref().err())
        {
            host.show(&message);
        }

        if let Err(error) = result {
            // An app may answer a lost device by falling back to other code, and then succeed.
            if checked.is_some() && !matches!(error, Error::Timeout(_)) {
                fail(
                    host,
                    &format!("dispatch {number} could not be checked: {error}"),
                );
            }
            return Err(error);
        }
        let pipeline = name.map(|name| format!(" of {name:?}")).unwrap_or_default();
        Ok(Trace {
            name: format!("dispatch {number}{pipeline}"),
            footprint: outcome.footprint,
        })
    }
}

/// Whether the settings choose a pipeline for checking. `name` is the app's name for it.
pub fn is_chosen(shader: &Shader, name: Option<&str>) -> bool {
    let choices = &Settings::get().check_pipelines;
    choices.is_empty() || choices.iter().any(|it| is_called(shader, name, it))
}

/// Runs a command other than a dispatch, where plugins and the profiler can see it.
pub fn run_transfer<E>(action: impl Fn() -> Result<(), E>) -> Result<(), E> {
    let Some(tools) = tools() else {
        return action();
    };
    let mut result = Ok(());
    tools.transfer(&mut || result = action());
    result
}
