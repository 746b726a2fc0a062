//! A dispatch that is watched: by the checker, a time limit or a capture, or because it prints.

use std::sync::atomic::{AtomicU64, Ordering};

use hornito_runtime::check::{Footprint, Inspection, has_unwritten_memory};
use hornito_runtime::{Dispatch, Error as Failure, Executor};
use hornito_tools::script::{Recording, is_called};
use hornito_tools::session;
use hornito_tools::settings::Settings;

use crate::abi::Shared;
use crate::check::{report_if_new, reporter, watch_immediate_exits};
use crate::error::{Error, Result};
use crate::messengers::Messengers;
use crate::pipeline::Pipeline;
use crate::stderr::show;

/// Whether a dispatch must go through [`inspect`].
pub(super) fn concerns(pipeline: &Pipeline) -> bool {
    let settings = Settings::get();
    settings.checks.any()
        || settings.timeout.is_some()
        || settings.capture.is_some()
        || pipeline.prints
}

/// Runs a dispatch, and reports what it shows. Gives a name for it, and its footprint if
/// `wants_footprint`.
pub(super) fn inspect(
    messengers: &Messengers,
    executor: &mut Executor,
    pipeline: &Shared<Pipeline>,
    dispatch: Dispatch<'_>,
    wants_footprint: bool,
) -> Result<(String, Footprint)> {
    static DISPATCHES: AtomicU64 = AtomicU64::new(1);
    let (settings, number, name) = (
        Settings::get(),
        DISPATCHES.fetch_add(1, Ordering::Relaxed),
        pipeline.debug_name(),
    );
    let is_written = !has_unwritten_memory();
    let checked = pipeline.checked[usize::from(is_written)].get_or_init(|| {
        let is_named = |choice: &String| is_called(&pipeline.shader, name.as_deref(), choice);
        let is_chosen =
            settings.check_pipelines.is_empty() || settings.check_pipelines.iter().any(is_named);
        (settings.checks.any() && is_chosen).then(|| {
            pipeline
                .shader
                .with_checks(settings.checks.assuming_written(is_written))
        })
    });
    if checked.is_some() {
        reporter().count_dispatch();
    } else if settings.checks.any() {
        reporter().count_passed_over();
    }
    let inspection = Inspection::new(wants_footprint);
    let shader = checked.as_ref().unwrap_or(&pipeline.shader);
    let recording = Recording::start(settings, dispatch, name.as_deref(), number);
    let resources = recording
        .as_ref()
        .map_or(dispatch.resources, |recording| recording);
    let result = executor.dispatch(&Dispatch {
        shader,
        resources,
        inspection: Some(&inspection),
        ..dispatch
    });
    let outcome = inspection.finish();
    for line in outcome.printouts() {
        show(format_args!("printf: {line}"));
        messengers.send_printed(&line);
    }
    let findings = outcome
        .findings
        .into_iter()
        .map(|finding| finding.in_dispatch(name.as_deref(), number));
    let shown: Vec<_> = findings
        .filter(|finding| report_if_new(messengers, finding))
        .collect();
    recording
        .and_then(|it| it.finish(&shown, result.as_ref().err()))
        .inspect(|text| show(text));
    match result {
        Ok(()) => {
            let name = name.map(|name| format!(" of {name:?}")).unwrap_or_default();
            Ok((format!("dispatch {number}{name}"), outcome.footprint))
        }
        // Its finding has said all.
        Err(Failure::Timeout(_)) => Err(ash::vk::Result::ERROR_DEVICE_LOST.into()),
        Err(failure) => {
            // An app may answer a lost device by falling back to other code.
            if checked.is_some() {
                session::fail(&format!(
                    "dispatch {number} could not be checked: {failure}"
                ));
                watch_immediate_exits();
            }
            Err(Error::from(failure).about(pipeline))
        }
    }
}
