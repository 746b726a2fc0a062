//! Missing barriers: commands that touch the same bytes with no dependency between them.
//!
//! Any barrier orders earlier reads, and it orders the writes to the memory that it names. Stages and access masks
//! are not looked at, which can hide a hazard and cannot invent one.

use std::cell::RefCell;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::describe::Scene;
use super::finding::{Finding, Kind, Site};
use super::shadow::masks;
use crate::MemoryRange;
use crate::ir::{SiteId, Touch};

/// The bytes that one set of bits covers.
const PAGE: u64 = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Mode {
    Read,
    Write,
    AtomicRead,
    AtomicWrite,
}

impl Mode {
    pub fn of(touch: Touch) -> Self {
        [Self::Read, Self::Write, Self::AtomicRead, Self::AtomicWrite]
            [usize::from(touch.writes) + 2 * usize::from(touch.atomic.is_some())]
    }

    fn writes(self) -> bool {
        matches!(self, Self::Write | Self::AtomicWrite)
    }

    fn conflicts(self, other: Self) -> bool {
        (self.writes() || other.writes()) && [self, other].iter().any(|it| matches!(it, Self::Read | Self::Write))
    }
}

type MarkKey = (u64, Mode, Option<SiteId>);

/// The bytes of a page that one instruction touched in one way.
struct Mark {
    key: MarkKey,
    bits: [u64; PAGE as usize / 64],
}

/// The bytes that a command touched.
#[derive(Default)]
pub struct Footprint {
    marks: Vec<Mark>,
    positions: FxHashMap<MarkKey, usize>,
    last: usize,
    pub(super) scene: Option<Scene>,
}

thread_local! {
    /// Where the transfers of this thread are being recorded.
    static RECORDING: RefCell<Option<Footprint>> = const { RefCell::new(None) };
}

pub(super) fn note_transfer(addresses: Range<u64>, writes: bool) {
    let mode = if writes { Mode::Write } else { Mode::Read };
    RECORDING.with_borrow_mut(|footprint| footprint.as_mut().map(|it| it.add(addresses, mode, None)));
}

impl Footprint {
    /// Runs `transfer`, and gives the watched memory that it reads and writes through any [`MemoryRange`].
    pub fn of<T>(transfer: impl FnOnce() -> T) -> (T, Self) {
        RECORDING.set(Some(Self::default()));
        (transfer(), RECORDING.take().unwrap_or_default())
    }

    #[inline(always)]
    pub(super) fn add(&mut self, addresses: Range<u64>, mode: Mode, site: Option<SiteId>) {
        for page in addresses.start / PAGE..addresses.end.div_ceil(PAGE) {
            let mark = self.mark((page, mode, site));
            masks(within(page, &addresses)).for_each(|(word, mask)| mark.bits[word] |= mask);
        }
    }

    pub(super) fn merge(&mut self, other: Self) {
        for Mark { key, bits } in other.marks {
            self.mark(key).bits.iter_mut().zip(bits).for_each(|(own, other)| *own |= other);
        }
    }

    #[inline(always)]
    fn mark(&mut self, key: MarkKey) -> &mut Mark {
        if self.marks.get(self.last).is_none_or(|last| last.key != key) {
            self.last = *self.positions.entry(key).or_insert_with(|| {
                self.marks.push(Mark { key, bits: [0; _] });
                self.marks.len() - 1
            });
        }
        &mut self.marks[self.last]
    }
}

/// The part of `addresses` that lies in a page, from the page's start.
#[inline(always)]
fn within(page: u64, addresses: &Range<u64>) -> Range<u64> {
    let clamp = |address: u64| address.saturating_sub(page * PAGE).min(PAGE);
    clamp(addresses.start)..clamp(addresses.end)
}

/// The accesses of the commands that no barrier has ordered yet.
#[derive(Default)]
pub struct Hazards {
    /// The name of each command, and its shader.
    commands: Vec<(String, Option<Scene>)>,
    /// The marks on each page, with their commands.
    pages: FxHashMap<u64, Vec<(usize, Mark)>>,
}

impl Hazards {
    /// Whether every access so far has been ordered.
    pub fn is_empty(&self) -> bool {
        self.pages.is_empty()
    }

    /// A barrier for all memory.
    pub fn clear(&mut self) {
        *self = Self::default();
    }

    /// A barrier for the memory in `ranges`.
    pub fn barrier(&mut self, ranges: &[MemoryRange]) {
        self.pages.retain(|&page, marks| {
            marks.retain_mut(|(_, mark)| {
                let ordered =
                    ranges.iter().map(|range| within(page, &(range.address()..range.address() + range.size())));
                ordered.flat_map(masks).for_each(|(word, mask)| mark.bits[word] &= !mask);
                mark.key.1.writes() && mark.bits != [0; _]
            });
            !marks.is_empty()
        });
    }

    /// Adds the next command, and gives its conflicts with the earlier ones.
    pub fn add(&mut self, name: String, footprint: Footprint) -> Vec<Finding> {
        let command = self.commands.len();
        self.commands.push((name, footprint.scene));
        let (mut findings, mut known) = (Vec::<Finding>::new(), FxHashMap::default());
        for mark in &footprint.marks {
            let earlier = self.pages.get(&mark.key.0).into_iter().flatten();
            for (other_command, other) in earlier.filter(|(_, other)| other.key.1.conflicts(mark.key.1)) {
                if mark.bits.iter().zip(other.bits).any(|(own, other)| own & other != 0) {
                    known.entry((mark.key.2, *other_command, other.key.2)).or_insert_with(|| {
                        findings.push(self.finding([(command, mark), (*other_command, other)]));
                    });
                }
            }
        }
        footprint.marks.into_iter().for_each(|mark| self.pages.entry(mark.key.0).or_default().push((command, mark)));
        findings
    }

    fn finding(&self, parties: [(usize, &Mark); 2]) -> Finding {
        let sites = parties.map(|(command, &Mark { key: (_, mode, site), .. })| {
            let (name, scene) = &self.commands[command];
            let verb = if mode.writes() { "written" } else { "read" };
            match scene.as_ref().zip(site) {
                Some((scene, site)) => scene.site(site, None, format!("{verb} in {name}")),
                None => Site { instruction: name.clone(), action: verb.into(), ..Site::default() },
            }
        });
        let [(later, mark), (earlier, other)] = parties;
        let message = format!(
            "{} {} bytes that {} {}, with no barrier for them in between",
            self.commands[later].0,
            if mark.key.1.writes() { "writes" } else { "reads" },
            self.commands[earlier].0,
            if other.key.1.writes() { "wrote" } else { "read" },
        );
        let mut finding = Finding::new(Kind::MissingBarrier, message, sites.into());
        let mut shaders =
            parties.iter().filter_map(|(command, mark)| self.commands[*command].1.as_ref().zip(mark.key.2));
        if let Some((scene, site)) = shaders.next() {
            (finding.memory, finding.module) = (scene.subject(site, None).1, Some(scene.module.fingerprint()));
        }
        finding
    }
}
