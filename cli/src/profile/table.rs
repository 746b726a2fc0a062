//! A profile as text.

use hornito_runtime::check::{counted, printable};

use super::{Line, LineName, Pipeline, percent};
use crate::terminal::FRAME;

/// The most characters that are shown of a line's text.
const TEXT: usize = 60;

/// A table of pipelines and one of source lines, with at most `rows` in each. `is_slowed` says that
/// checks or plugins were on.
pub(super) fn render(pipelines: &[Pipeline], rows: usize, is_slowed: bool) -> String {
    let total = |part: fn(&Pipeline) -> u64| pipelines.iter().map(part).sum::<u64>();
    let time = total(|pipeline| pipeline.nanoseconds);
    let instructions = total(|pipeline| pipeline.work().instructions);
    let dispatches = counted(
        total(|pipeline| pipeline.dispatches),
        "dispatch",
        "dispatches",
    );
    let mut text = format!("profile: {dispatches} took {}", duration(time));
    if pipelines.is_empty() {
        return text;
    }
    let by_pipeline = pipelines
        .iter()
        .map(|pipeline| pipeline_row(pipeline, time));
    text += &table(&PIPELINE_HEADINGS, by_pipeline.collect(), 1, rows);

    if instructions > 0 {
        let mut lines = Vec::new();
        for pipeline in pipelines {
            lines.extend(
                pipeline
                    .lines
                    .iter()
                    .map(|(name, line)| (pipeline, name, line)),
            );
        }
        lines.sort_by_key(|(_, _, line)| std::cmp::Reverse(line.work.instructions));
        let by_line = lines
            .into_iter()
            .map(|(pipeline, name, line)| line_row(pipeline, name, line, instructions));
        text += &table(&LINE_HEADINGS, by_line.collect(), 3, rows);
        text += "\n\nCounting makes shaders several times slower. \
                 For true times, run again with `--profile-counts off`.";
    }
    if is_slowed {
        text += "\nChecks or plugins were on, and the times include their work.";
    }
    text
}

const PIPELINE_HEADINGS: [&str; 7] = [
    "share",
    "time",
    "each",
    "compiling",
    "dispatches",
    "invocations",
    "pipeline",
];

fn pipeline_row(pipeline: &Pipeline, total_time: u64) -> Vec<String> {
    vec![
        format!("{:.1}%", percent(pipeline.nanoseconds, total_time)),
        duration(pipeline.nanoseconds),
        duration(pipeline.mean_nanoseconds()),
        duration(pipeline.compile_nanoseconds),
        pipeline.dispatches.to_string(),
        amount(pipeline.invocations, ""),
        pipeline.label.clone(),
    ]
}

const LINE_HEADINGS: [&str; 10] = [
    "share",
    "instructions",
    "lanes",
    "read",
    "written",
    "shared read",
    "written",
    "pipeline",
    "line",
    "",
];

fn line_row(
    pipeline: &Pipeline,
    name: &LineName,
    line: &Line,
    all_instructions: u64,
) -> Vec<String> {
    let mut source: String = line.text.chars().take(TEXT).collect();
    if source.len() < line.text.len() {
        source += "...";
    }
    let work = line.work;
    vec![
        format!("{:.1}%", percent(work.instructions, all_instructions)),
        amount(work.instructions, ""),
        format!("{:.1}%", work.utilisation()),
        amount(work.device.read, "B"),
        amount(work.device.written, "B"),
        amount(work.shared.read, "B"),
        amount(work.shared.written, "B"),
        pipeline.label.clone(),
        name.short(),
        source,
    ]
}

/// Numbers are aligned right, and the last `words` columns left.
fn table(headings: &[&str], rows: Vec<Vec<String>>, words: usize, most: usize) -> String {
    let more = rows.len().saturating_sub(most);
    let body = rows
        .into_iter()
        .take(most)
        .map(|row| row.iter().map(|cell| printable(cell)).collect());
    let rows: Vec<Vec<String>> = [headings.iter().map(|&it| it.into()).collect()]
        .into_iter()
        .chain(body)
        .collect();
    let width = |column: usize| {
        rows.iter()
            .map(|row| row[column].chars().count())
            .max()
            .unwrap_or(0)
    };
    let widths: Vec<_> = (0..headings.len()).map(width).collect();
    let line = |row: &Vec<String>| {
        let mut line = String::new();
        for (column, (cell, &width)) in row.iter().zip(&widths).enumerate() {
            let is_number = column + words < headings.len();
            line += &if is_number {
                format!("  {cell:>width$}")
            } else {
                format!("  {cell:<width$}")
            };
        }
        line.trim_end().to_owned()
    };
    let mut text = format!("\n\n{FRAME}{}{FRAME:#}", line(&rows[0]));
    text.extend(rows[1..].iter().map(|row| format!("\n{}", line(row))));
    text.extend((more > 0).then(|| format!("\n  and {more} more; --profile-rows shows them")));
    text
}

pub(crate) fn duration(nanoseconds: u64) -> String {
    scaled(nanoseconds, &["ns", "µs", "ms", "s"])
}

pub(crate) fn amount(count: u64, unit: &str) -> String {
    let units = ["", "k", "M", "G", "T", "P"].map(|prefix| format!("{prefix}{unit}"));
    if count == 0 {
        "-".into()
    } else {
        scaled(count, &units)
    }
}

/// Three significant digits, in units that are each a thousand times the last.
fn scaled(count: u64, units: &[impl AsRef<str>]) -> String {
    // 999.5 and above round to the next unit.
    let power = ((count + count / 1999).max(1).ilog10() as usize / 3).min(units.len() - 1);
    let value = count as f64 / 1000f64.powi(power as i32);
    let decimals = if power == 0 {
        0
    } else {
        usize::from(value < 99.95) + usize::from(value < 9.995)
    };
    format!("{value:.decimals$} {}", units[power].as_ref())
        .trim_end()
        .into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_have_three_significant_digits() {
        let amounts =
            [0, 999, 1000, 9_996, 12_345, 999_499, 999_600].map(|count| amount(count, "B"));
        assert_eq!(
            amounts,
            [
                "-", "999 B", "1.00 kB", "10.0 kB", "12.3 kB", "999 kB", "1.00 MB"
            ]
        );
        assert_eq!(
            [1_500_000, 2_000_000_000_000].map(duration),
            ["1.50 ms", "2000 s"]
        );
    }
}
