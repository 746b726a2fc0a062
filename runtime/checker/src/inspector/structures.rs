//! Judges the acceleration structure that a ray query starts from, and all that it refers to.
//!
//! Vulkan wants each of those to be valid whether or not a ray comes near it. So the first query
//! that names a structure counts as reading all of them, and later ones cost a look-up.

use std::ops::Range;

use hornito_base::options::Kind;
use hornito_engine::probe::Event;
use hornito_ir::SiteId;
use hornito_memory::MemoryRange;
use hornito_rays::{self as rays, Content, Header, Reached};
use rustc_hash::FxHashMap;

use super::Inspector;
use crate::hazard::Mode;
use crate::inspection::{Defect, HitKey};
use crate::shadow::ShadowedMemory;

/// The first defect of the structure at each address that a dispatch has used.
pub(crate) type Verdicts = FxHashMap<u64, Option<rays::Defect>>;

/// The bytes that live buffers cover, by the address of their allocation.
#[derive(Default)]
struct LiveBuffers(FxHashMap<u64, Vec<Range<u64>>>);

impl LiveBuffers {
    fn hold_start_of(&mut self, bytes: &MemoryRange) -> bool {
        let (memory, Range { start, .. }) = bytes.place();
        let buffers = self
            .0
            .entry(memory.address())
            .or_insert_with(|| memory.buffers());
        let next = buffers.get(buffers.partition_point(|buffer| buffer.end <= start));
        next.is_some_and(|buffer| buffer.contains(&start))
    }
}

impl Inspector<'_> {
    /// The operands are the two words of each lane's address.
    pub(super) fn use_structure(&mut self, event: Event<'_>) {
        let address_of =
            |lane| u64::from(event.args[1].at(lane)) << 32 | u64::from(event.args[0].at(lane));
        let mut latest = 0;
        let mut verdict = None;
        for lane in event.active.lanes() {
            if address_of(lane) != latest {
                latest = address_of(lane);
                verdict = self.verdict(latest, event.site);
            }
            if let Some(defect) = &verdict {
                let key = HitKey::new(defect.kind, event.site);
                self.hit(key, lane, 1, Defect::Structure(defect.message.clone()));
            }
        }
    }

    fn verdict(&mut self, address: u64, site: SiteId) -> Option<rays::Defect> {
        // A null descriptor may be used, and every ray misses it.
        if address == 0 {
            return None;
        }
        let mut verdicts = self.inspection.structures();
        if let Some(known) = verdicts.get(&address) {
            return known.clone();
        }
        let mut buffers = LiveBuffers::default();
        let mut first = None;
        for reached in rays::reach(self.launch.address_space, address) {
            if let Some(memory) = reached
                .memory
                .as_ref()
                .filter(|_| self.inspection.wants_footprint)
            {
                let size = Header::of(memory).map_or(Header::SIZE, |header| header.size());
                let addresses = memory.slice(0, size).addresses();
                self.results
                    .footprint
                    .add(addresses, Mode::StructureRead, Some(site));
            }
            first = first.or_else(|| defect(&reached, &mut buffers));
        }
        // Addresses that name nothing are countless, so they are not kept.
        if rays::locate(self.launch.address_space, address).is_some() {
            verdicts.insert(address, first.clone());
        }
        first
    }
}

fn defect(reached: &Reached, buffers: &mut LiveBuffers) -> Option<rays::Defect> {
    let memory = reached
        .memory
        .as_ref()
        .filter(|it| buffers.hold_start_of(it));
    let is_top = |header: Header| header.content == Content::Instances;
    let (kind, problem) = match (
        memory.map(|it| Header::of(it).map(is_top)),
        reached.instance,
    ) {
        (None, _) => (Kind::OutOfBounds, "is in no live buffer"),
        (Some(None), _) => (
            Kind::Uninitialized,
            "was never built, or has been overwritten",
        ),
        (Some(Some(false)), None) => (Kind::UndefinedOperation, "is a bottom-level one"),
        (Some(Some(true)), Some(_)) => (Kind::UndefinedOperation, "is a top-level one"),
        _ => return None,
    };
    let message = match reached.instance {
        None => format!("the acceleration structure of a ray query {problem}"),
        Some(index) => {
            format!(
                "the acceleration structure of instance {index} in a ray query's scene {problem}"
            )
        }
    };
    Some(rays::Defect::new(kind, message))
}
