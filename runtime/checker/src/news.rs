//! Findings while a dispatch is still running, for an observer.

use hornito_ir::SiteId;
use rustc_hash::FxHashSet;

use super::describe::Scene;
use super::finding::Finding;
use super::inspection::HitKey;
use super::inspector::Inspector;

/// Remembers which of an inspector's hits have been told.
#[derive(Default)]
pub struct News(FxHashSet<HitKey>);

/// A finding, and where it first showed.
pub struct Sighting {
    pub finding: Finding,
    pub site: SiteId,
    pub workgroup: [u32; 3],
    pub invocation: usize,
}

impl News {
    /// What the inspector has found since the last call.
    pub fn take(&mut self, inspector: &Inspector<'_>) -> Vec<Sighting> {
        if inspector.results.hits.len() == self.0.len() {
            return Vec::new();
        }
        let scene = Scene::new(inspector.launch, inspector.context);
        let mut hits: Vec<_> = inspector
            .results
            .hits
            .iter()
            .filter(|(key, _)| self.0.insert(**key))
            .collect();
        hits.sort_by_key(|(key, _)| **key);
        let sightings = hits.into_iter().filter_map(|(&key, hit)| {
            let (finding, who) = (scene.finding(key, hit), hit.who?);
            Some(Sighting {
                finding,
                site: SiteId(key.0),
                workgroup: who.workgroup,
                invocation: who.index as usize,
            })
        });
        sightings.collect()
    }
}
