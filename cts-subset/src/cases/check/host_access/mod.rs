//! The host's accesses to mapped memory, and memory as other GPUs have it.

mod coherence;
mod rig;
mod types;
mod waiting;

use self::rig::{Layout, Step, take};
use super::{checked, messages, pair};
use crate::harness::{Case, Gpu, Outcome, ensure};

/// Its device-local memory cannot be mapped, and its cached memory is not coherent.
const UNKIND_DEVICE: &str = "vulkan-minimum";

/// The cases whose defect is a read, or a write to a large range.
const SHOWN_BY_TOUCHED_PAGES: &[&str] = &[
    "read_before_the_wait",
    "status_ignored",
    "sleep_in_place_of_a_wait",
    "earlier_fence",
    "mapped_after_the_submission",
    "read_of_a_large_buffer",
    "large_input_changed_at_its_second_use",
    "only_this_check",
    "exit_without_a_wait",
    "device_destroyed_without_a_wait",
    "flushed_in_part",
    "not_invalidated",
    "invalidated_before_the_work",
    "same_bytes_without_checks",
];

pub fn cases() -> Vec<Case> {
    let mark = |case: Case| {
        let name = case.name().trim_start_matches("check.host_access.");
        if SHOWN_BY_TOUCHED_PAGES.contains(&name) {
            case.not_on_windows("Windows does not show which pages the host has touched")
        } else {
            case
        }
    };
    [waiting::cases, coherence::cases, types::cases]
        .into_iter()
        .flat_map(|area| area())
        .map(mark)
        .collect()
}

/// A pair whose forms are two lists of steps for one layout.
struct Twins {
    name: &'static str,
    layout: Layout,
    defective: &'static [Step],
    corrected: &'static [Step],
}

impl Twins {
    fn case(&'static self) -> Case {
        pair(self.name, |gpu, is_bad| {
            let steps = if is_bad {
                self.defective
            } else {
                self.corrected
            };
            take(gpu, self.layout, steps)
        })
    }
}

/// A correct program that comes close to a defect.
struct Innocent {
    name: &'static str,
    layout: Layout,
    steps: &'static [Step],
}

impl Innocent {
    fn case(&'static self) -> Case {
        silent(self.name, |gpu| take(gpu, self.layout, self.steps))
    }
}

/// A checked case that must draw no finding.
fn silent(name: &str, body: impl Fn(&Gpu) -> Outcome + Send + 'static) -> Case {
    checked(&format!("host_access.no_alarm.{name}"), move |gpu| {
        let alarms = messages(gpu, || body(gpu))?;
        ensure!(alarms.is_empty(), "it draws:\n{}", alarms.join("\n"));
        Ok(())
    })
}
