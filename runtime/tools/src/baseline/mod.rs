//! Baselines: the findings that a project has accepted for now, so that only new ones fail a run.
//!
//! A baseline knows a finding by a [`Signature`], which has the code of its lines and not their
//! numbers. Equal lines have one signature, so the baseline also counts the places that have it.
//!
//! The command reads the user's file, and gives the driver its [`Terms`]. Each process holds back
//! the findings that the terms accept, and notes its [`Sightings`] in the session. The command adds
//! those up, since several processes may pass a count together that none passes alone.

mod file;
mod signature;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use hornito_base::json;
use hornito_checker::finding::Finding;
use hornito_checker::render::to_json;
use serde::{Deserialize, Serialize};

pub use self::file::Baseline;
use self::signature::{Signature, place};
use crate::session::{self, Count, Session};

/// What a run accepts.
#[derive(Debug, Serialize, Deserialize)]
pub struct Terms {
    /// What the user's file has.
    pub baseline: Baseline,
    /// The directory of that file. Signatures have paths from there.
    pub root: PathBuf,
    /// The run is to update the baseline, so it accepts any finding.
    pub accepts_all: bool,
}

impl Terms {
    /// The contents of the file that the driver reads.
    pub fn to_json(&self) -> Result<String, String> {
        serde_json::to_string(self).map_err(|error| error.to_string())
    }

    pub(crate) fn read(path: &Path) -> Result<Self, String> {
        let problem = |error: &dyn std::error::Error| {
            format!("cannot use the baseline of `hornito run` in {path:?}: {error}")
        };
        let bytes = fs::read(path).map_err(|error| problem(&error))?;
        serde_json::from_slice(&bytes).map_err(|error| problem(&error))
    }

    /// Whether a finding is accepted, after those in `sightings`. Adds it there and to the session,
    /// if the baseline has its like.
    pub(crate) fn accept(&self, finding: &Finding, sightings: &mut Sightings) -> bool {
        let signature = Signature::of(finding, &self.root);
        let allowed = self.allowance(&signature);
        if allowed == 0 {
            return false;
        }
        let note = Note {
            signature,
            sighting: Sighting {
                place: place(finding),
                message: finding.message.clone(),
                line: to_json(finding),
            },
        };
        session::note(Count::Sightings, &json::line(&note));
        sightings.add(note) < allowed
    }

    /// The report's line for each of `sightings` whose signature has more places in `all` than the
    /// baseline allows. Nothing tells which of those places is the new one.
    pub fn excess(&self, sightings: &Sightings, all: &Sightings) -> Vec<String> {
        let places = sightings.0.iter();
        let excess = places.filter(|(it, _)| all.places(it).len() > self.allowance(it));
        let lines = excess.flat_map(|(_, places)| places.iter().map(|it| it.line.clone()));
        lines.collect()
    }

    /// How many of `sightings` are accepted.
    pub fn accepted(&self, sightings: &Sightings) -> usize {
        let counts = sightings.0.iter().map(|(it, places)| (it, places.len()));
        let accepted = counts.filter(|&(it, count)| count <= self.allowance(it));
        accepted.map(|(_, count)| count).sum()
    }

    fn allowance(&self, signature: &Signature) -> usize {
        if self.accepts_all {
            usize::MAX
        } else {
            self.baseline.count(signature)
        }
    }
}

/// The places at which each signature has been seen, in the order of their coming.
#[derive(Clone, Debug, Default)]
pub struct Sightings(BTreeMap<Signature, Vec<Sighting>>);

/// The first finding at one place.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Sighting {
    place: String,
    message: String,
    /// The finding as the report has it.
    line: String,
}

#[derive(Serialize, Deserialize)]
struct Note {
    signature: Signature,
    sighting: Sighting,
}

impl Sightings {
    /// Those of all the processes of a session.
    pub fn of(session: &Session) -> Self {
        let mut sightings = Self::default();
        for text in session.notes(Count::Sightings) {
            if let Ok(note) = serde_json::from_str(&text) {
                sightings.add(note);
            }
        }
        sightings
    }

    /// Adds those of another run.
    pub fn merge(&mut self, other: &Self) {
        for (signature, places) in &other.0 {
            for sighting in places {
                self.add(Note {
                    signature: signature.clone(),
                    sighting: sighting.clone(),
                });
            }
        }
    }

    /// Gives the position of the note's place among those of its signature.
    fn add(
        &mut self,
        Note {
            signature,
            sighting,
        }: Note,
    ) -> usize {
        let places = self.0.entry(signature).or_default();
        let position = places.iter().position(|it| it.place == sighting.place);
        position.unwrap_or_else(|| {
            places.push(sighting);
            places.len() - 1
        })
    }

    fn places(&self, signature: &Signature) -> &[Sighting] {
        self.0.get(signature).map_or(&[], Vec::as_slice)
    }
}
