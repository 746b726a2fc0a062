//! The file that users keep. `docs/baselines.md` gives its format.

use std::collections::BTreeMap;

use hornito_base::options::Kind;
use hornito_base::text::{decode, quoted};
use serde::{Deserialize, Serialize};

use super::{Sightings, Signature};

const VERSION: u64 = 1;

/// The findings that a project has accepted.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Stored", into = "Stored")]
pub struct Baseline(BTreeMap<Signature, Allowance>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Allowance {
    /// How many places may have the signature.
    count: usize,
    /// For people. It starts as the finding's message, and updates leave it as it is.
    #[serde(default)]
    note: String,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Stored {
    version: u64,
    findings: Vec<Entry>,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    #[serde(flatten)]
    signature: Signature,
    #[serde(flatten)]
    allowance: Allowance,
}

impl From<Stored> for Baseline {
    fn from(stored: Stored) -> Self {
        let mut entries = BTreeMap::new();
        // A merge of two branches may leave an entry twice.
        for Entry {
            signature,
            allowance,
        } in stored.findings
        {
            let kept = entries.entry(signature).or_insert(allowance.clone());
            kept.count = kept.count.max(allowance.count);
        }
        Self(entries)
    }
}

impl From<Baseline> for Stored {
    fn from(baseline: Baseline) -> Self {
        let entry = |(signature, allowance)| Entry {
            signature,
            allowance,
        };
        Self {
            version: VERSION,
            findings: baseline.0.into_iter().map(entry).collect(),
        }
    }
}

impl Baseline {
    /// Reads the bytes of a file. An empty one has no findings.
    pub fn parse(bytes: &[u8]) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u64,
        }
        let text = decode(bytes);
        if text.trim().is_empty() {
            return Ok(Self::default());
        }
        if let Some(index) = text.lines().position(|line| line.starts_with("<<<<<<<")) {
            return Err(format!(
                "line {} has the mark of a merge conflict",
                index + 1
            ));
        }
        let foreign = |error| format!("it is not a baseline of Hornito's: {error}");
        let Versioned { version } = serde_json::from_str(&text).map_err(foreign)?;
        if version != VERSION {
            return Err(format!(
                "it has version {version}, and this Hornito reads {VERSION}"
            ));
        }
        let baseline: Self = serde_json::from_str(&text).map_err(foreign)?;
        match baseline.0.keys().find(|it| Kind::named(&it.kind).is_none()) {
            Some(unknown) => Err(format!(
                "{} is not a kind of finding",
                quoted(&unknown.kind)
            )),
            None => Ok(baseline),
        }
    }

    /// The contents of its file. They depend on the findings alone, and not on their order.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("it has only strings for keys") + "\n"
    }

    /// How many findings it has.
    pub fn total(&self) -> usize {
        let counts = self.0.values().map(|it| it.count);
        counts.fold(0, usize::saturating_add)
    }

    /// How many of its findings are not among `sightings`.
    pub fn unseen(&self, sightings: &Sightings) -> usize {
        let entries = self.0.iter();
        let counts = entries.map(|(it, own)| own.count.saturating_sub(sightings.places(it).len()));
        counts.fold(0, usize::saturating_add)
    }

    /// The report's line for each of `sightings` that it has no room for.
    pub fn lacks(&self, sightings: &Sightings) -> Vec<String> {
        let entries = sightings.0.iter();
        let further = entries.flat_map(|(it, places)| places.iter().skip(self.count(it)));
        further.map(|sighting| sighting.line.clone()).collect()
    }

    /// Makes room for all of `sightings`.
    pub fn add(&mut self, sightings: &Sightings) {
        for (signature, places) in &sightings.0 {
            let allowance = self.0.entry(signature.clone()).or_insert(Allowance {
                count: 0,
                note: places[0].message.clone(),
            });
            allowance.count = allowance.count.max(places.len());
        }
    }

    /// Drops the findings that are not among `sightings`.
    pub fn drop_unseen(&mut self, sightings: &Sightings) {
        self.0.retain(|signature, allowance| {
            allowance.count = allowance.count.min(sightings.places(signature).len());
            allowance.count > 0
        });
    }

    pub(super) fn count(&self, signature: &Signature) -> usize {
        self.0.get(signature).map_or(0, |it| it.count)
    }
}
