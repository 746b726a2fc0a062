//! Gives a site without a source line a place in its module's disassembly.

use std::collections::HashMap;
use std::hash::BuildHasher;

use hornito_runtime::Module;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::sources::{Link, Sources, around};

/// The modules that have been disassembled, by their fingerprints.
#[derive(Default)]
pub(super) struct Disassemblies(HashMap<String, Disassembly>);

struct Disassembly {
    /// Line 1 is instruction 0.
    text: String,
    /// For the hash of an instruction's text in findings, its line. `None` if several have it.
    lines: FxHashMap<u64, Option<u32>>,
}

impl Disassemblies {
    /// Adds an instruction and its neighbours to `sources`. A finding has only its text, so this
    /// fails if that does not tell where it stands.
    pub fn link(
        &mut self,
        sources: &mut Sources,
        fingerprint: &str,
        instruction: &str,
    ) -> Option<Link> {
        let module = sources.module(fingerprint)?;
        let entry = self.0.entry(fingerprint.into());
        let disassembly = entry.or_insert_with(|| Disassembly::new(module));
        let own = (*disassembly
            .lines
            .get(&FxBuildHasher.hash_one(instruction))?)?;
        let file = sources.disassembly(fingerprint);
        let near = around(own);
        for (number, text) in (1..=*near.end()).zip(disassembly.text.lines()) {
            if near.contains(&number) {
                file.line(number).text = text.into();
            }
        }
        Some(file.link(own))
    }
}

impl Disassembly {
    fn new(module: &Module) -> Self {
        let mut lines = FxHashMap::default();
        for instruction in module.instructions(0..module.instruction_count()) {
            lines
                .entry(FxBuildHasher.hash_one(instruction.to_string()))
                .and_modify(|line| *line = None)
                .or_insert(Some(instruction.number + 1));
        }
        Self {
            text: module.disassembly(),
            lines,
        }
    }
}
