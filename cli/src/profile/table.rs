//! A profile as text.

use hornito_runtime::check::{counted, printable};

use super::{Pipeline, Work, percent};
use crate::terminal::FRAME;

/// The most characters that are shown of a line's text.
const TEXT: usize = 60;

pub(super) fn render(pipelines: &[Pipeline], rows: usize, is_slowed: bool) -> String {
    let total = |part: fn(&Pipeline) -> u64| pipelines.iter().map(part).sum::<u64>();
    let (time, instructions) = (
        total(|it| it.nanoseconds),
        total(|it| it.work().instructions),
    );
    let mut text = format!(
        "profile: {} took {}",
        counted(total(|it| it.dispatches), "dispatch", "dispatches"),
        duration(time)
    );
    if pipelines.is_empty() {
        return text;
    }
    let by_pipeline = pipelines.iter().map(|it| {
        let times = [
            it.nanoseconds,
            it.nanoseconds / it.dispatches.max(1),
            it.compile_nanoseconds,
        ]
        .map(duration);
        let head = [format!("{:.1}%", percent(it.nanoseconds, time))]
            .into_iter()
            .chain(times);
        head.chain([
            it.dispatches.to_string(),
            amount(it.invocations, ""),
            it.label.clone(),
        ])
        .collect()
    });
    let headings = [
        "share",
        "time",
        "each",
        "compiling",
        "dispatches",
        "invocations",
        "pipeline",
    ];
    text += &table(&headings, by_pipeline.collect(), 1, rows);

    let mut lines: Vec<_> = pipelines
        .iter()
        .flat_map(|it| it.lines.iter().map(move |line| (it, line)))
        .collect();
    lines.sort_by_key(|(_, (_, line))| std::cmp::Reverse(line.work.instructions));
    let by_line = lines
        .into_iter()
        .map(|(pipeline, ((place, function), line))| {
            let Work {
                instructions: own,
                bytes,
                ..
            } = line.work;
            let shares = [percent(own, instructions), line.work.utilisation()]
                .map(|share| format!("{share:.1}%"));
            let place = if place.starts_with('%') {
                format!("{function}, block {place}")
            } else {
                short(place).into()
            };
            let cut = if line.text.chars().count() > TEXT {
                "..."
            } else {
                ""
            };
            let source = line.text.chars().take(TEXT).chain(cut.chars()).collect();
            let head = [shares[0].clone(), amount(own, ""), shares[1].clone()].into_iter();
            head.chain(bytes.map(|bytes| amount(bytes, "B")))
                .chain([pipeline.label.clone(), place, source])
                .collect()
        });
    if instructions > 0 {
        let headings = [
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
        text += &table(&headings, by_line.collect(), 3, rows);
        text += "\n\nCounting makes shaders several times slower. For true times, run again with `--profile-counts off`.";
    }
    if is_slowed {
        text += "\nChecks or plugins were on, and the times include their work.";
    }
    text
}

/// `file:line` without the file's directory.
fn short(place: &str) -> &str {
    place.rsplit(['/', '\\']).next().unwrap_or(place)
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
        let cell = |(column, (cell, &width)): (usize, (&String, &usize))| match column + words
            < headings.len()
        {
            true => format!("  {cell:>width$}"),
            false => format!("  {cell:<width$}"),
        };
        row.iter()
            .zip(&widths)
            .enumerate()
            .map(cell)
            .collect::<String>()
            .trim_end()
            .to_owned()
    };
    let mut text = format!("\n\n{FRAME}{}{FRAME:#}", line(&rows[0]));
    text.extend(rows[1..].iter().map(|row| format!("\n{}", line(row))));
    text.extend((more > 0).then(|| format!("\n  and {more} more; --profile-rows shows them")));
    text
}

fn duration(nanoseconds: u64) -> String {
    scaled(nanoseconds, &["ns", "µs", "ms", "s"])
}

fn amount(count: u64, unit: &str) -> String {
    let units = ["", "k", "M", "G", "T", "P"].map(|prefix| format!("{prefix}{unit}"));
    if count == 0 {
        "-".into()
    } else {
        scaled(count, &units)
    }
}

/// Three significant digits, in units that are each a thousand times the last.
fn scaled(count: u64, units: &[impl AsRef<str>]) -> String {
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
