//! Compares what an app asks for with its device's limits, and with what it has enabled.
//!
//! This is where findings of kind `limit` and `feature` come from. An audit only reports: the
//! command goes on as it would without. What the driver refuses is reported by its error instead.
//!
//! | Module | Judges |
//! |---|---|
//! | [`target`] | Whether a version, an extension, a feature or a property is to be had. |
//! | [`commands`] | Commands that need one of those, and the numbers in recorded commands. |
//! | [`resources`], [`images`], [`samplers`] | New memory, buffers, images, views and samplers. |
//! | [`render_passes`] | Render passes and framebuffers. |
//! | [`acceleration`] | Builds of acceleration structures. |
//! | [`sharing`] | Memory that is imported or exported. |
//! | [`layouts`], [`descriptors`] | Layouts, and the descriptors that are written and bound. |
//! | [`launches`] | Generated, nested and conditional commands, and indirect copies. |
//! | [`pipelines`], [`dispatches`] | Pipelines with their shaders, and each dispatch of them. |

mod acceleration;
mod commands;
mod descriptors;
mod dispatches;
mod images;
mod launches;
mod layouts;
mod pipelines;
mod render_passes;
mod resources;
mod samplers;
mod sharing;
mod target;

use std::fmt::Display;
use std::sync::Arc;

use hornito_runtime::check::{Finding, Kind};
use hornito_runtime::needs::{Condition, past_limit, unmet};
use hornito_tools::policy;

pub(crate) use self::dispatches::skips_indirect;
pub(crate) use self::pipelines::PipelineNotes;
pub(crate) use self::resources::Counted;
pub(crate) use self::samplers::SamplerCounts;
use crate::description::{Description, Enabled};
use crate::error::Error;
use crate::host::messengers::Messengers;

/// What one device's calls are compared with.
pub(crate) struct Audit {
    description: Arc<Description>,
    enabled: Enabled,
    /// For calls of the app. A queue's thread brings its own.
    messengers: Messengers,
    /// Each live allocation holds a clone.
    allocations: Counted,
    /// Each live sampler holds a clone.
    samplers: Counted,
    /// Each of those that has a custom border colour holds a clone.
    custom_borders: Counted,
}

impl Audit {
    /// `None` unless one of the two kinds is looked for.
    pub(crate) fn new(
        description: &Arc<Description>,
        enabled: &Enabled,
        messengers: &Messengers,
    ) -> Option<Arc<Self>> {
        let is_wanted = policy::is_on(Kind::Limit) || policy::is_on(Kind::Feature);
        is_wanted.then(|| {
            Arc::new(Self {
                description: description.clone(),
                enabled: enabled.clone(),
                messengers: messengers.clone(),
                allocations: Counted::default(),
                samplers: Counted::default(),
                custom_borders: Counted::default(),
            })
        })
    }

    fn review<'a>(&'a self, command: &'a str) -> Review<'a> {
        Review {
            audit: self,
            command,
        }
    }
}

/// The refusal of `what`, which is past the limit `name`. It is a finding when checked.
pub(crate) fn refusal_past(
    code: ash::vk::Result,
    what: impl Display,
    name: &str,
    limit: impl Display,
) -> Error {
    Error {
        defect: Some(Kind::Limit),
        ..Error::new(
            code,
            format!("{what} exceeds the limit of {limit} ({name})"),
        )
    }
}

fn report(messengers: &Messengers, finding: &Finding) {
    if policy::is_on(finding.kind) {
        policy::report(messengers, finding);
    }
}

/// The audit of one call.
struct Review<'a> {
    audit: &'a Audit,
    command: &'a str,
}

impl Review<'_> {
    fn report(&self, kind: Kind, message: String) {
        let finding = Finding::of_command(kind, self.command, "asked for here", message);
        report(&self.audit.messengers, &finding);
    }

    /// `what` has `value` in its words, and `name` is that of the `limit`.
    fn at_most<N: PartialOrd + Display>(&self, what: impl Display, value: N, name: &str, limit: N) {
        if value > limit {
            self.report(Kind::Limit, past_limit(what, name, limit));
        }
    }

    /// `what` is the kind of offset, and `name` is that of the `alignment`.
    fn aligned(&self, what: &str, offset: u64, name: &str, alignment: u64) {
        if offset.checked_rem(alignment).is_some_and(|rest| rest != 0) {
            let message =
                format!("{what} of {offset} is not a multiple of {name}, which is {alignment}");
            self.report(Kind::Limit, message);
        }
    }

    fn require(&self, what: impl Display, any_of: &[Condition]) {
        if let Some(needs) = unmet(self.audit, any_of) {
            self.report(Kind::Feature, format!("{what} {needs}"));
        }
    }

    /// If the call `does` it, `what` needs `feature`.
    fn feature(&self, does: bool, what: impl Display, feature: &'static str) {
        if does {
            self.require(what, &[Condition::Feature(feature)]);
        }
    }
}
