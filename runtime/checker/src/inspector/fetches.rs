//! Follows the reading of descriptors that lie in device memory.
//!
//! Those bytes go into the dispatch's footprint like any that it reads, so a missing barrier after
//! a write of them is found. Nothing within a dispatch can order a write of them, so one that the
//! dispatch itself makes is a race.

use std::ops::Range;

use hornito_base::options::Kind;
use hornito_ir::SiteId;
use hornito_memory::{DescriptorsInMemory, MemoryRange};
use rustc_hash::FxHashSet;

use super::Inspector;
use crate::hazard::Mode;
use crate::inspection::Fetch;

/// A worker's view of the descriptors in memory.
pub(super) struct Fetches<'a> {
    descriptors: &'a dyn DescriptorsInMemory,
    /// The addresses that hold descriptors, and that the shader may write.
    contested: Vec<Range<u64>>,
    noted: FxHashSet<Use>,
}

/// An instruction's use of a descriptor.
#[derive(PartialEq, Eq, Hash)]
struct Use {
    key: u32,
    site: SiteId,
}

impl<'a> Inspector<'a> {
    /// Gives `None` if nothing could come of following the descriptors' bytes.
    pub(super) fn plan_fetches(&self) -> Option<Fetches<'a>> {
        let descriptors = self.launch.resources.in_memory()?;
        let is_contested =
            |home: &&MemoryRange| self.checks.has(Kind::DataRace) && self.is_written(home);
        let homes = descriptors.homes();
        let contested = homes.iter().filter(is_contested);
        let contested: Vec<_> = contested.map(MemoryRange::addresses).collect();
        (self.inspection.wants_footprint || !contested.is_empty()).then(|| Fetches {
            descriptors,
            contested,
            noted: FxHashSet::default(),
        })
    }

    /// Whether a write in `range` could race with the reading of a descriptor.
    pub(super) fn may_hold_descriptors(&self, range: &MemoryRange) -> bool {
        let own = range.addresses();
        let mut contested = self.fetches.iter().flat_map(|it| &it.contested);
        contested.any(|home| home.start < own.end && own.start < home.end)
    }

    /// The instruction at `site` uses the descriptor `key`, first of all in `lane`.
    #[inline(always)]
    pub(super) fn note_fetch(&mut self, key: u32, site: SiteId, lane: usize) {
        if self.fetches.is_some() {
            self.record_fetch(key, site, lane);
        }
    }

    #[inline(never)]
    fn record_fetch(&mut self, key: u32, site: SiteId, lane: usize) {
        let Some((fetches, (binding, element))) =
            self.fetches.as_mut().zip(self.launch.binding(key))
        else {
            return;
        };
        if !fetches.noted.insert(Use { key, site }) {
            return;
        }
        for bytes in fetches.descriptors.bytes(binding, element) {
            if self.inspection.wants_footprint {
                let mode = Mode::Fetch(bytes.home);
                self.results
                    .footprint
                    .add(bytes.addresses.clone(), mode, Some(site));
            }
            if !fetches.contested.is_empty() {
                self.results.fetches.push(Fetch {
                    addresses: bytes.addresses,
                    key,
                    site,
                    who: self.roster.who(lane),
                });
            }
        }
    }
}
