//! The shaders' source files, with what the run showed of each line.
//!
//! Text comes from the modules alone. A module may name any file on this machine, and pages get
//! published, so no such file is shown.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::RangeInclusive;

use hornito_runtime::Module;
use hornito_runtime::check::printable;
use hornito_tools::coverage::Hits;
use hornito_tools::modules::source_files;

use super::syntax::{Lexer, Token};
use crate::profile::Work;

/// The lines of a file by their numbers.
type Text = BTreeMap<u32, String>;

/// The modules of a run, and their files.
///
/// Variants of a shader share a file. Modules that only share its name do not.
#[derive(Default)]
pub(super) struct Sources {
    /// By their fingerprints.
    modules: HashMap<String, Module>,
    pub files: Vec<SourceFile>,
    by_origin: HashMap<Origin, usize>,
    /// By the printable form of their name.
    by_name: HashMap<String, Vec<usize>>,
}

#[derive(PartialEq, Eq, Hash)]
struct Origin {
    module: String,
    /// `None` stands for the module's disassembly.
    name: Option<String>,
}

impl Origin {
    fn new(module: &str, name: Option<&str>) -> Self {
        Self {
            module: module.into(),
            name: name.map(Into::into),
        }
    }
}

#[derive(Default)]
pub(super) struct SourceFile {
    /// Its position in [`Sources::files`].
    pub id: usize,
    pub name: String,
    /// The fingerprints of the modules that have it.
    pub modules: BTreeSet<String>,
    /// The fingerprint of a module, if it is that one's disassembly. Its lines are then added as
    /// they are needed.
    pub disassembles: Option<String>,
    /// If not, `lines` has only those that a result names.
    pub has_text: bool,
    pub lines: BTreeMap<u32, Line>,
    /// The numbers of the findings that have a site in it.
    pub findings: BTreeSet<usize>,
    pub hits: Option<Hits>,
}

#[derive(Default)]
pub(super) struct Line {
    pub text: String,
    /// As the earlier lines leave it.
    lexer: Lexer,
    pub is_linked: bool,
    pub notes: Vec<Note>,
    pub work: Option<Work>,
}

/// A site of a finding, as it is shown below its line.
pub(super) struct Note {
    /// The finding's number.
    pub finding: usize,
    pub kind: String,
    pub text: String,
    pub other_sites: Vec<Link>,
}

/// A link to a line.
#[derive(Clone, PartialEq)]
pub(super) struct Link {
    /// A position in [`Sources::files`].
    pub file: usize,
    pub line: u32,
    pub label: String,
}

impl Sources {
    pub fn new(modules: Vec<Module>) -> Self {
        let mut sources = Self::default();
        let mut by_contents = HashMap::new();
        for module in modules {
            let fingerprint = module.fingerprint();
            for (name, text) in source_files(&module) {
                let origin = Origin::new(&fingerprint, Some(&name));
                let entry = by_contents.entry((name, text));
                let id = *entry.or_insert_with_key(|(name, text)| sources.add(name, text));
                sources.assign(origin, id);
            }
            sources.modules.insert(fingerprint, module);
        }
        sources
    }

    /// Gives the new file's position.
    pub fn add(&mut self, name: &str, text: &Text) -> usize {
        let id = self.files.len();
        let mut lexer = Lexer::default();
        let lines = text.iter().map(|(&number, text)| {
            let line = Line {
                text: text.clone(),
                lexer,
                ..Line::default()
            };
            lexer.tokens(text);
            (number, line)
        });
        self.files.push(SourceFile {
            id,
            name: name.into(),
            has_text: !text.is_empty(),
            lines: lines.collect(),
            ..SourceFile::default()
        });
        self.by_name.entry(printable(name)).or_default().push(id);
        id
    }

    fn assign(&mut self, origin: Origin, id: usize) -> usize {
        self.files[id].modules.insert(origin.module.clone());
        self.by_origin.insert(origin, id);
        id
    }

    pub fn module(&self, fingerprint: &str) -> Option<&Module> {
        self.modules.get(fingerprint)
    }

    /// The files that have this name.
    pub fn named<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a SourceFile> + use<'a> {
        let ids = self.by_name.get(&printable(name)).into_iter().flatten();
        ids.map(|&id| &self.files[id])
    }

    /// The file that a module calls `name`. Modules that lack its text share one.
    pub fn file(&mut self, module: &str, name: &str) -> &mut SourceFile {
        let origin = Origin::new(module, Some(name));
        let id = self.by_origin.get(&origin).copied().unwrap_or_else(|| {
            let shared = self.named(name).find(|it| !it.has_text).map(|it| it.id);
            let id = shared.unwrap_or_else(|| self.add(name, &Text::new()));
            self.assign(origin, id)
        });
        &mut self.files[id]
    }

    /// The file for a module's disassembly.
    pub fn disassembly(&mut self, module: &str) -> &mut SourceFile {
        let origin = Origin::new(module, None);
        let id = self.by_origin.get(&origin).copied().unwrap_or_else(|| {
            let id = self.add(&format!("{module}.spvasm"), &Text::new());
            self.files[id].disassembles = Some(module.into());
            self.files[id].has_text = true;
            self.assign(origin, id)
        });
        &mut self.files[id]
    }

    /// The fingerprint of a module in which a line reads as `text`, and `likely` if that is one. A
    /// finding names one module, but a missing barrier lies between two.
    pub fn module_with(&self, likely: &str, name: &str, line: u32, text: &str) -> Option<String> {
        let has_it =
            |file: &&SourceFile| (file.lines.get(&line)).is_some_and(|it| it.text.trim() == text);
        let own = self.by_origin.get(&Origin::new(likely, Some(name)));
        if own.is_some_and(|&id| has_it(&&self.files[id])) {
            return Some(likely.into());
        }
        self.named(name).find(has_it)?.modules.first().cloned()
    }
}

impl SourceFile {
    /// A line, which is added if the text lacks it.
    pub fn line(&mut self, number: u32) -> &mut Line {
        self.lines.entry(number).or_default()
    }

    /// The link to a line, which is added if the text lacks it.
    pub fn link(&mut self, number: u32) -> Link {
        self.line(number).is_linked = true;
        Link {
            file: self.id,
            line: number,
            label: format!("{}:{number}", self.short_name()),
        }
    }

    /// Adds the lines with code that the text lacks.
    pub fn add_covered_lines(&mut self) {
        for &number in self.hits.iter().flat_map(|hits| hits.lines.keys()) {
            self.lines.entry(number).or_default();
        }
    }

    /// About how many lines it has with those.
    pub fn length(&self) -> usize {
        let covered = self.hits.as_ref().map_or(0, |hits| hits.lines.len());
        self.lines.len().max(covered)
    }

    /// Whether the run has shown anything of it.
    pub fn has_results(&self) -> bool {
        let has_result = |line: &Line| line.is_linked || line.work.is_some();
        self.hits.is_some() || self.lines.values().any(has_result)
    }

    /// The name without its directory.
    pub fn short_name(&self) -> &str {
        let last = self.name.rsplit(['/', '\\']).next();
        last.filter(|it| !it.is_empty()).unwrap_or(&self.name)
    }

    /// The rest of the name.
    pub fn directory(&self) -> &str {
        &self.name[..self.name.len() - self.short_name().len()]
    }
}

impl Line {
    pub fn tokens(&self) -> Vec<Token> {
        let mut lexer = self.lexer;
        lexer.tokens(&self.text)
    }
}

/// The lines that are shown with the line of a finding.
pub(super) fn around(line: u32) -> RangeInclusive<u32> {
    const CONTEXT: u32 = 2;
    line.saturating_sub(CONTEXT)..=line.saturating_add(CONTEXT)
}

/// Splits `file:line`.
pub(super) fn split_place(place: &str) -> Option<(&str, u32)> {
    let (file, line) = place.rsplit_once(':')?;
    Some((file, line.parse().ok()?))
}
