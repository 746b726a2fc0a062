//! Findings while a dispatch is still running, for an observer.

use hornito_ir::SiteId;
use rustc_hash::FxHashSet;

use super::Inspector;
use crate::finding::Finding;
use crate::inspection::{HitKey, describe};
use crate::scene::Scene;

/// Remembers which of an inspector's hits have been told.
#[derive(Default)]
pub struct News {
    told: FxHashSet<HitKey>,
}

/// A finding, and where it first showed.
pub struct Sighting {
    pub finding: Finding,
    pub site: SiteId,
    pub workgroup: [u32; 3],
    /// The local invocation index.
    pub invocation: usize,
}

impl News {
    /// What the inspector has found since the last call.
    pub fn take(&mut self, inspector: &Inspector<'_>) -> Vec<Sighting> {
        let hits = &inspector.results.hits;
        if hits.len() == self.told.len() {
            return Vec::new();
        }
        let scene = Scene::new(inspector.launch, inspector.context);
        // An inspector of the same dispatch that has finished has told its own.
        let finished = inspector.inspection.lock();
        let mut untold: Vec<_> = hits
            .iter()
            .filter(|(key, _)| self.told.insert(**key) && !finished.hits.contains_key(key))
            .collect();
        drop(finished);
        untold.sort_by_key(|(key, _)| key.rank());
        let sightings = untold.into_iter().filter_map(|(&key, hit)| {
            let who = hit.who?;
            Some(Sighting {
                finding: describe(&scene, key, hit),
                site: key.site,
                workgroup: who.workgroup,
                invocation: who.index as usize,
            })
        });
        sightings.collect()
    }
}
