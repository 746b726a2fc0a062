//! Races between the reading of a descriptor in device memory and a write of its bytes.

use std::ops::Range;

use hornito_base::options::Kind;
use hornito_ir::SiteId;

use super::{Defect, Hit, HitKey, Results};
use crate::hazard::Writers;
use crate::scene::Who;

/// Bytes that were read to find the descriptor `key`, for its use at `site`.
pub(crate) struct Fetch {
    pub addresses: Range<u64>,
    pub key: u32,
    pub site: SiteId,
    pub who: Who,
}

impl Results {
    /// Adds a hit for each fetch of bytes that the dispatch wrote. Comes once all its workers have
    /// finished.
    pub(super) fn judge_fetches(&mut self) {
        if self.fetches.is_empty() {
            return;
        }
        let footprint = std::mem::take(&mut self.footprint);
        let writers = Writers::new(&footprint);
        for fetch in std::mem::take(&mut self.fetches) {
            if let writer @ Some(_) = writers.of(&fetch.addresses) {
                let hit = Hit {
                    defect: Defect::DescriptorRace { key: fetch.key },
                    who: Some(fetch.who),
                    count: 1,
                };
                self.add(
                    HitKey::new(Kind::DataRace, fetch.site).with_other(writer),
                    hit,
                );
            }
        }
        self.footprint = footprint;
    }
}
