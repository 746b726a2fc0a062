//! Showing where the followed invocation is: in its source, among its instructions, and beside the
//! other lanes.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use hornito_runtime::check::Finding;
use hornito_runtime::observe::Step;

use super::prompt::{say, say_styled};
use super::session::{Next, Reply, Session};
use crate::terminal::{BAD, FRAME, GOOD, ranges};

/// The lines or instructions on each side of the current one, at a stop.
const CONTEXT: u32 = 2;

pub(crate) fn triple([x, y, z]: [u32; 3]) -> String {
    format!("({x},{y},{z})")
}

/// The lines that follow a finding's headline at a stop.
pub(crate) fn finding_details(finding: &Finding) -> Vec<String> {
    let mut details = finding.layout().details;
    // The last line counts the accesses, which only the end of the dispatch can do.
    details.pop();
    let lines = details.into_iter();
    lines
        .map(|line| format!("{} {}", line.margin, line.text))
        .collect()
}

fn say_line(is_current: bool, text: &str) {
    if is_current {
        say_styled(GOOD, &format!("->  {text}"))
    } else {
        say!("    {text}")
    }
}

impl Session<'_> {
    pub fn describe_dispatch(&self) -> String {
        let entry = self
            .outline
            .steps()
            .first()
            .map(|step| self.outline.function_name(step.function))
            .unwrap_or_default();
        let [count, size] = [self.dispatch.workgroup_count, self.outline.workgroup_size()]
            .map(|[x, y, z]| format!("{x}x{y}x{z}"));
        format!(
            "{entry}, {count} workgroups of {size}, subgroups of {}",
            self.outline.subgroup_size()
        )
    }

    /// Names an invocation of the current workgroup both ways, since findings give local ids.
    pub fn describe_invocation(&self, invocation: usize) -> String {
        let workgroup = self.history.workgroups[self.history.workgroup_at(self.moment)].id;
        let [global, local, workgroup] = [
            self.global_id(self.moment, invocation),
            self.local_id(invocation),
            workgroup,
        ]
        .map(triple);
        format!("invocation {global}, local {local} of workgroup {workgroup}")
    }

    /// `function at file:line`, or the instruction where there is no line.
    pub fn describe_step(&self, step: &Step) -> String {
        let place = match step.line().filter(|_| self.outline.has_source_lines()) {
            Some((file, line)) => format!("{file}:{line}"),
            None => format!("`{}`", self.outline.disassemble(step.instruction)),
        };
        format!("{} at {place}", self.outline.function_name(step.function))
    }

    pub fn show_stop(&self) {
        let who = self.describe_invocation(self.invocation);
        let next = self.future(self.invocation).next();
        let has_returned = self.has_returned();
        let step = self.selected_step().ok();
        let place = step.map(|step| match step.line() {
            Some((file, line)) => format!(
                "{} at {file}:{line}: ",
                self.outline.function_name(step.function)
            ),
            None => format!("{}: ", self.outline.function_name(step.function)),
        });
        let is_waiting = !has_returned && next.is_none_or(|(position, _)| position != self.moment);
        let state = if is_waiting {
            ", waiting while others run"
        } else {
            ""
        };
        say_styled(FRAME, &format!("{}{who}{state}", place.unwrap_or_default()));
        match (next, step) {
            (Some((_, Next::Return)), _) => say_line(true, "<finished>"),
            _ if has_returned => say_line(true, "<finished>"),
            (Some((_, Next::Barrier)), _) if self.frame == 0 => say_line(true, "<barrier>"),
            (_, Some(step)) => {
                let context = if self.shows_instructions { 0 } else { CONTEXT };
                let line = step.line().filter(|_| self.outline.has_source_lines());
                let has_text = line.is_some_and(|(file, line)| {
                    self.show_source(
                        file,
                        line.saturating_sub(context)..=line.saturating_add(context),
                        Some(line),
                    )
                });
                if self.shows_instructions || !has_text {
                    self.show_instructions(step, CONTEXT as usize);
                }
            }
            _ => {}
        }
    }

    /// Shows the lines of a file from the module, or else from the disk. Gives whether it has any
    /// of them.
    pub fn show_source(
        &self,
        file: &str,
        lines: RangeInclusive<u32>,
        current: Option<u32>,
    ) -> bool {
        let mut source = self.outline.source(file);
        if source.is_empty() && std::path::Path::new(file).is_file() {
            let text =
                String::from_utf8_lossy(&std::fs::read(file).unwrap_or_default()).into_owned();
            source = (1..)
                .zip(text.trim_start_matches('\u{feff}').lines().map(Into::into))
                .collect();
        }
        let shown = |(&line, text): (&u32, &String)| {
            say_line(
                Some(line) == current,
                format!("{line:>4}  {}", text.replace('\t', "    ")).trim_end(),
            );
        };
        source.range(lines).map(shown).count() > 0
    }

    /// Shows a step's instruction, with `context` of its function's on each side.
    pub fn show_instructions(&self, step: &Step, context: usize) {
        let listing = self.outline.instructions(step.function);
        let at = listing.binary_search(&step.instruction).unwrap_or(0);
        for &instruction in listing
            .iter()
            .take(at.saturating_add(context).saturating_add(1))
            .skip(at.saturating_sub(context))
        {
            say_line(
                instruction == step.instruction,
                &self.outline.disassemble(instruction),
            );
        }
    }

    pub fn show_finding(&self, index: usize) {
        let stop = &self.history.findings[index];
        say_styled(BAD, &format!("Finding {}: {}", index + 1, stop.headline()));
        for line in finding_details(&stop.finding) {
            say!("{line}");
        }
    }

    pub fn backtrace(&self) -> Reply {
        self.selected_step()?;
        let stack = self
            .step(self.invocation)
            .into_iter()
            .flat_map(|step| self.outline.call_stack(step));
        for (frame, step) in stack.enumerate() {
            say_line(
                frame == self.frame,
                &format!("#{frame} {}", self.describe_step(step)),
            );
        }
        Ok(None)
    }

    /// Whether an invocation runs the instruction at this moment.
    pub fn is_active(&self, invocation: usize) -> bool {
        self.history
            .get(self.moment)
            .and_then(|record| Next::of(record, invocation))
            .is_some()
    }

    /// Says where each lane of the subgroup is.
    pub fn show_lanes(&self) -> Reply {
        let subgroup = self.subgroup();
        let mut places: BTreeMap<String, Vec<usize>> = BTreeMap::new();
        for invocation in subgroup.clone() {
            let last = self
                .past(self.moment, invocation)
                .next()
                .map(|(_, next)| next);
            let state = match (
                self.future(invocation).next().map(|(_, next)| next),
                self.step(invocation),
            ) {
                _ if last == Some(Next::Return) => "finished".into(),
                (Some(Next::Return), _) => "finished".into(),
                (_, None) => "not started".into(),
                (_, Some(step)) if self.is_active(invocation) => {
                    format!("active in {}", self.describe_step(step))
                }
                (None, Some(step)) => format!("waiting after {}", self.describe_step(step)),
                (_, Some(step)) => format!("waiting in {}", self.describe_step(step)),
            };
            places
                .entry(state)
                .or_default()
                .push(invocation - subgroup.start);
        }
        let mask: String = subgroup
            .clone()
            .map(|invocation| if self.is_active(invocation) { '1' } else { '.' })
            .collect();
        let number = subgroup.start / self.outline.subgroup_size() as usize;
        say!(
            "Subgroup {number}, following lane {}. Active, from lane 0: {mask}",
            self.invocation - subgroup.start
        );
        places
            .into_iter()
            .for_each(|(state, lanes)| say!("  lanes {}: {state}", ranges(lanes)));
        Ok(None)
    }
}
