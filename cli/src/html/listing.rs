//! Chooses which source files the page lists, in what order, and how much of each.

use std::cmp::Reverse;

use hornito_tools::coverage::Line;

use super::sources::{SourceFile, Sources};

/// The lines of source in all listings. Files past that keep only the lines that are linked to.
const SOURCE_LINES: usize = 50_000;
/// The same for disassembly, which is far longer and tells less.
const DISASSEMBLY_LINES: usize = 5_000;
/// The lines of the listings that start unfolded.
const OPEN_LINES: usize = 1_500;
/// The listings that start unfolded even if they have no finding.
const OPEN_FILES: usize = 3;

pub(super) struct Listing {
    pub file: SourceFile,
    pub is_open: bool,
    pub is_abridged: bool,
    /// The instructions that its lines ran, and those of its busiest line.
    pub instructions: u64,
    pub peak: u64,
}

/// What coverage says of a line.
#[derive(Default)]
pub(super) struct Reach {
    /// Its class in the style sheet.
    pub class: &'static str,
    pub label: String,
}

/// Files with findings come first, and then those that did the most work.
pub(super) fn all(mut sources: Sources) -> Vec<Listing> {
    let files = std::mem::take(&mut sources.files).into_iter();
    let mut listings: Vec<_> = files
        .filter(SourceFile::has_results)
        .map(Listing::new)
        .collect();
    listings.sort_by(|a, b| a.file.name.cmp(&b.file.name));
    listings.sort_by_key(|it| (it.file.findings.is_empty(), Reverse(it.instructions)));
    let mut source_room = SOURCE_LINES;
    let mut disassembly_room = DISASSEMBLY_LINES;
    let mut open_room = OPEN_LINES;
    for (rank, listing) in listings.iter_mut().enumerate() {
        let file = &mut listing.file;
        let module = file.disassembles.as_ref().and_then(|it| sources.module(it));
        let fits = match module {
            Some(module) => take(&mut disassembly_room, module.instruction_count() as usize),
            None => take(&mut source_room, file.length()),
        };
        if fits {
            let disassembly = module.map(|it| it.disassembly()).unwrap_or_default();
            for (number, text) in (1..).zip(disassembly.lines()) {
                file.line(number).text = text.into();
            }
            file.add_covered_lines();
        } else {
            file.lines.retain(|_, line| line.is_linked);
        }
        listing.is_abridged = !fits;
        // Few people want to scroll past a disassembly.
        let is_wanted = (rank < OPEN_FILES || !file.findings.is_empty()) && module.is_none();
        listing.is_open = is_wanted && take(&mut open_room, file.lines.len());
    }
    listings
}

/// Takes `amount` from `room`, if that has enough.
fn take(room: &mut usize, amount: usize) -> bool {
    room.checked_sub(amount).map(|rest| *room = rest).is_some()
}

impl Listing {
    fn new(file: SourceFile) -> Self {
        let counts = || {
            file.lines
                .values()
                .filter_map(|line| Some(line.work?.instructions))
        };
        Self {
            instructions: counts().sum(),
            peak: counts().max().unwrap_or(0),
            is_open: false,
            is_abridged: false,
            file,
        }
    }

    /// Empty for a line without code.
    pub fn reach(&self, number: u32) -> Reach {
        let line = self.file.hits.as_ref().and_then(|it| it.lines.get(&number));
        line.map(Reach::of).unwrap_or_default()
    }
}

impl Reach {
    fn of(line: &Line) -> Self {
        let ways = || line.branches.iter().flat_map(|branch| &branch.taken);
        let all = ways().count();
        let taken = ways().filter(|&&is_taken| is_taken).count();
        let (class, label) = if !line.is_hit {
            ("missed", "never".into())
        } else if taken < all {
            ("partly", format!("{taken}/{all}"))
        } else {
            ("ran", "yes".into())
        };
        Self { class, label }
    }
}
