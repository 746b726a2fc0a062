//! Showing values and memory.

use std::ops::Range;

use hornito_runtime::observe::{Notation, Scalar};
use hornito_tools::{Frame, State, Value};

use super::prompt::say;
use super::record::{Record, Target};
use super::session::{Next, Reply, Session};
use super::view::triple;
use crate::terminal::ranges;

/// The most writes that are listed.
const WRITES: usize = 32;

/// A value on a line of its own, where a float has room for its exact digits too.
pub(crate) fn show(value: &Value, notation: Notation) -> String {
    match (value.show(notation), value) {
        (text, Value::Scalar(scalar))
            if notation == Notation::Short && text != scalar.show(Notation::Exact) =>
        {
            format!("{text} (exactly {})", scalar.show(Notation::Exact))
        }
        (text, _) => text,
    }
}

impl Session<'_> {
    pub fn print(&mut self, text: &str, notation: Notation) -> Reply {
        say!(
            "  {text} = {}",
            show(&self.in_frame(|frame| frame.evaluate(text))?, notation)
        );
        Ok(None)
    }

    /// Prints an expression for several invocations at this moment. Neighbours that agree share a
    /// row.
    pub fn print_across(
        &mut self,
        text: &str,
        notation: Notation,
        invocations: Range<usize>,
        noun: &str,
    ) -> Reply {
        let rows = self.look(self.moment, |this, scene| {
            let step = this.selected_step()?;
            let row = |invocation| {
                let value =
                    Frame::new(&this.outline, step, &scene.seen_by(invocation)).evaluate(text);
                // An index may be undefined in some lanes alone.
                let value = value.or_else(|problem| {
                    if invocation == this.invocation {
                        Err(problem)
                    } else {
                        Ok(Value::Undefined)
                    }
                })?;
                Ok((value.show(notation), this.is_active(invocation)))
            };
            invocations.map(row).collect::<Result<Vec<_>, String>>()
        })?;
        let mut first = 0;
        for alike in rows.chunk_by(|a, b| a == b) {
            let (value, is_active) = &alike[0];
            let who = format!("{noun} {}", ranges(first..first + alike.len()));
            say!(
                "  {who:<16} {text} = {value}{}",
                if *is_active { "" } else { "  (inactive)" }
            );
            first += alike.len();
        }
        Ok(None)
    }

    pub fn show_variables(&mut self, are_local: bool) -> Reply {
        let variables = self.in_frame(|frame| Ok(frame.variables(are_local)))?;
        if variables.is_empty() {
            say!("No variable has a name here. Compile with debug information, or print a %id.");
        }
        variables
            .iter()
            .for_each(|(name, value)| say!("  {name} = {}", value.show(Notation::Short)));
        Ok(None)
    }

    /// Shows `count` numbers of the type of `like` from where an expression lies, whatever its own
    /// type is.
    pub fn examine(&mut self, text: &str, count: u32, like: Scalar, notation: Notation) -> Reply {
        let (region, start) = self.in_frame(|frame| frame.address(text))?;
        let size = u32::from(like.size());
        let each_row = if like.size() < 4 { 8 } else { 4 };
        say!("{}:", self.outline.describe(region));
        self.look(self.moment, |this, scene| {
            let state = scene.seen_by(this.invocation);
            let room = state.size(region).saturating_sub(start.into()) / u64::from(size);
            let offsets: Vec<u32> = (0..room.min(count.into()) as u32)
                .map(|index| start + index * size)
                .collect();
            for row in offsets.chunks(each_row) {
                let read = |&offset| {
                    state
                        .read(region, offset, like.size())
                        .map(|bits| like.with_bits(bits).show(notation))
                };
                let cells: String = row
                    .iter()
                    .map(|at| {
                        format!(
                            " {:>1$}",
                            read(at).unwrap_or("?".into()),
                            3 * size as usize + 2
                        )
                    })
                    .collect();
                say!("  {:#06x}:{cells}", row[0]);
            }
            if room < count.into() {
                say!("  It ends after {} bytes.", state.size(region));
            }
        });
        Ok(None)
    }

    /// Lists this workgroup's writes to where an expression lies, around this moment.
    pub fn show_writes(&mut self, text: &str) -> Reply {
        let (region, offset) = self.in_frame(|frame| frame.address(text))?;
        let target = Target::new(
            region,
            region.range(&self.dispatch.launch()).as_ref(),
            offset,
            1,
        );
        let target = target.ok_or_else(|| format!("Nothing can write `{text}`."))?;
        let span = self.workgroup().span.clone();
        let mut writes = Vec::new();
        for (position, record) in self.history.recorded(span) {
            let Record::Writes(size, all) = record else {
                continue;
            };
            let is_visible = |invocation| {
                invocation == self.invocation || !matches!(target, Target::Private { .. })
            };
            let writers = all
                .iter()
                .filter(|write| write.target.covers(*size, target))
                .map(|write| write.invocation as usize);
            writes.extend(
                writers
                    .filter(|&it| is_visible(it))
                    .map(|invocation| (position, invocation)),
            );
        }
        let now = writes.partition_point(|&(position, _)| position < self.moment);
        let shown = now.saturating_sub(WRITES / 2)..writes.len().min(now + WRITES / 2);
        for &(position, invocation) in &writes[shown.clone()] {
            let last = self
                .past(position, invocation)
                .next()
                .map_or(Next::Return, |(_, next)| next);
            let place = self
                .step_of(last)
                .map_or("its initialiser".into(), |step| self.describe_step(step));
            let when = if position < self.moment {
                "earlier"
            } else {
                "later"
            };
            say!(
                "  {when}: by invocation {} in {place}",
                triple(self.global_id(position, invocation))
            );
        }
        match writes.len() - shown.len() {
            _ if writes.is_empty() => say!("This workgroup has no write to it on record."),
            0 => {}
            more => say!("  and {more} more"),
        }
        Ok(None)
    }
}
