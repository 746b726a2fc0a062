//! Coverage as the page shows it: a row for each file.

use std::cmp::Reverse;

use hornito_tools::coverage::{Coverage, SourceFile as Covered, Totals};

use super::sources::{SourceFile, Sources};

pub(super) struct CoverageView {
    pub totals: Totals,
    /// The file with the most lines that never ran comes first.
    pub rows: Vec<Row>,
    /// How many of the files are disassembly.
    pub disassemblies: usize,
}

pub(super) struct Row {
    /// A position in [`Sources::files`].
    pub file: usize,
    pub name: String,
    pub totals: Totals,
}

impl CoverageView {
    /// Also gives each file of `sources` its hits.
    pub fn new(coverage: &Coverage, sources: &mut Sources) -> Self {
        let mut rows = Vec::new();
        let mut disassemblies = 0;
        for covered in &coverage.files {
            let file = counterpart(covered, sources);
            file.hits = Some(covered.hits.clone());
            disassemblies += usize::from(file.disassembles.is_some());
            rows.push(Row {
                file: file.id,
                name: file.short_name().into(),
                totals: covered.hits.totals(),
            });
        }
        rows.sort_by_key(|row| Reverse(row.totals.lines.all - row.totals.lines.hit));
        Self {
            totals: coverage.totals(),
            rows,
            disassemblies,
        }
    }
}

/// The file that `covered` is about, which has no hits yet.
///
/// The text of `covered` only tells files of one name apart. It is never shown, since it may have
/// been read from a path that a module names.
fn counterpart<'a>(covered: &Covered, sources: &'a mut Sources) -> &'a mut SourceFile {
    let fingerprint = covered.name.strip_suffix(".spvasm");
    if let Some(fingerprint) = fingerprint.filter(|it| sources.module(it).is_some()) {
        return sources.disassembly(fingerprint);
    }
    let lines: Vec<_> = covered.text.lines().map(str::trim_end).collect();
    let agrees = |file: &SourceFile, number: u32| {
        let theirs = lines.get((number as usize).wrapping_sub(1));
        let own = file.lines.get(&number).map(|it| it.text.trim_end());
        own.unwrap_or_default() == theirs.copied().unwrap_or_default()
    };
    let has_same_code = |file: &&SourceFile| {
        !file.has_text
            || covered
                .hits
                .lines
                .keys()
                .all(|&number| agrees(file, number))
    };
    let likeness = |file: &&SourceFile| {
        let differing = file.lines.keys().filter(|&&number| !agrees(file, number));
        (file.has_text, Reverse(differing.count()))
    };
    let free = sources.named(&covered.name).filter(|it| it.hits.is_none());
    let best = free.filter(has_same_code).max_by_key(likeness);
    let id = best.map(|file| file.id);
    let id = id.unwrap_or_else(|| sources.add(&covered.name, &Default::default()));
    &mut sources.files[id]
}
