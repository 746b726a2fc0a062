//! What the editor shows for the places in a module: a file, the module's own copy of its text, or
//! its disassembly.
//!
//! A module calls a file whatever its compiler was told, which may be a relative path, a path of
//! another machine, a label or nothing. So if it holds the text, a file on disk is its source
//! exactly when it has that text. Only a module without text is matched by name alone.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use hornito_runtime::observe::{Outline, Step};
use hornito_tools::script::Input;
use serde::Deserialize;
use serde_json::{Value, json};

use super::conventions::Conventions;
use super::disassembly::Listing;
use super::wire::{Answer, Request};

/// A text whose `#line` directives go beyond this is not shown.
const MOST_LINES: u32 = 1 << 20;

/// Lines by their numbers, without the space at their ends.
type Lines = BTreeMap<u32, String>;

#[derive(Default)]
pub(super) struct Sources {
    /// Where to look for files.
    pub directories: Vec<PathBuf>,
    /// The files in which the editor has set breakpoints. They too may be a module's sources.
    opened: Vec<PathBuf>,
    /// The modules so far.
    pub modules: Vec<Module>,
    /// The index of the last dispatch's.
    current: Option<usize>,
    /// What the editor can ask for by reference, which is an index plus 1.
    documents: Vec<Document>,
}

pub(super) struct Module {
    /// That of its last dispatch.
    pub outline: Arc<Outline>,
    pub listing: Listing,
    pub files: Vec<File>,
}

/// A file that a module's lines name.
pub(super) struct File {
    pub name: String,
    /// Its lines that have code.
    pub code: Vec<u32>,
    /// Empty unless the module holds it.
    text: Rc<Lines>,
    /// The files on disk that are this one. The first is shown.
    paths: Vec<PathBuf>,
}

#[derive(PartialEq)]
pub(super) enum Document {
    /// Modules that were compiled from one text share it.
    Text { name: String, text: Rc<Lines> },
    /// Of the module with this index.
    Disassembly(usize),
}

/// A source as the editor names it.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Named {
    pub path: Option<String>,
    pub source_reference: usize,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct SourceArguments {
    source: Named,
    source_reference: usize,
}

impl Sources {
    /// Takes up the module of a new dispatch.
    pub fn enter(&mut self, outline: &Arc<Outline>) {
        let fingerprint = outline.fingerprint();
        let is_known = |module: &Module| module.outline.fingerprint() == fingerprint;
        self.current = self.modules.iter().position(is_known);
        if let Some(index) = self.current {
            self.modules[index].outline = outline.clone();
            return;
        }
        let listing = Listing::new(outline);
        let file = |(name, code): (String, _)| {
            let mut file = File::new(outline, name, code);
            file.paths = self.find(&file);
            file
        };
        let files = listing.code_lines(outline).into_iter().map(file).collect();
        self.current = Some(self.modules.len());
        self.modules.push(Module {
            outline: outline.clone(),
            listing,
            files,
        });
    }

    /// The index of the module of the last dispatch.
    pub fn current(&self) -> Option<usize> {
        self.current
    }

    /// Notes that the editor has a file open, and looks again for every module's files.
    pub fn open(&mut self, path: &Path) {
        self.opened.retain(|other| other != path);
        self.opened.push(path.into());
        for module in 0..self.modules.len() {
            for file in 0..self.modules[module].files.len() {
                self.modules[module].files[file].paths =
                    self.find(&self.modules[module].files[file]);
            }
        }
    }

    /// The files on disk that are a module's file. Those that the editor has open come first, and
    /// as it spells them, since it would open another spelling in another tab.
    fn find(&self, file: &File) -> Vec<PathBuf> {
        let parts = parts(&file.name);
        let tails = (0..parts.len()).map(|start| PathBuf::from_iter(&parts[start..]));
        let mut named = [PathBuf::from(&file.name)]
            .into_iter()
            .chain(tails)
            .flat_map(|tail| self.directories.iter().map(move |it| it.join(&tail)))
            .filter(|path| path.is_file())
            .map(|path| tidy(&path));
        let opened = self.opened.iter().cloned();
        if !file.text.is_empty() {
            let has_text = |path: &PathBuf| read(path) == *file.text;
            let mut paths: Vec<_> = opened.filter(has_text).collect();
            paths.sort_by_key(|path| std::cmp::Reverse(shared_parts(path, &file.name)));
            paths.extend(named.find(has_text));
            return paths;
        }
        // The more of the name a path has, the likelier it is the file.
        let likeness = |path: &PathBuf| shared_parts(path, &file.name);
        let candidates = Vec::from_iter(named.chain(opened.clone()));
        let best = candidates.into_iter().rev().max_by_key(likeness);
        let Some(best) = best.filter(|path| likeness(path) > 0) else {
            return Vec::new();
        };
        let spellings = opened.filter(|path| is_same_file(path, &best));
        spellings.chain([best.clone()]).collect()
    }

    pub fn document(&self, reference: usize) -> Option<&Document> {
        self.documents.get(reference.checked_sub(1)?)
    }

    fn refer_to(&mut self, document: Document) -> usize {
        let index = self.documents.iter().position(|known| *known == document);
        1 + index.unwrap_or_else(|| {
            self.documents.push(document);
            self.documents.len() - 1
        })
    }

    /// The source for a file of a module, unless its text is nowhere.
    pub fn source(&mut self, module: usize, name: &str, conventions: Conventions) -> Option<Value> {
        let file = self.modules[module]
            .files
            .iter()
            .find(|it| it.name == name)?;
        if let Some(path) = file.paths.first() {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            return Some(json!({"name": name, "path": conventions.write_path(path)}));
        }
        let document = (!file.text.is_empty()).then(|| file.document())?;
        Some(json!({
            "name": parts(name).last().unwrap_or(&name),
            "sourceReference": self.refer_to(document),
            "origin": "the module's own copy of its source",
        }))
    }

    /// The source, line and column for an instruction of the current module that has this `line`.
    pub fn place(
        &mut self,
        line: Option<(&str, u32)>,
        instruction: u32,
        conventions: Conventions,
    ) -> Value {
        let Some(index) = self.current else {
            return json!({});
        };
        let in_source =
            line.and_then(|(file, line)| Some((self.source(index, file, conventions)?, line)));
        let (source, line) = in_source.unwrap_or_else(|| {
            let source = json!({
                "name": format!("{}.spvasm", self.modules[index].outline.fingerprint()),
                "sourceReference": self.refer_to(Document::Disassembly(index)),
                "origin": "disassembly",
            });
            (source, self.modules[index].listing.row_of(instruction) + 1)
        });
        json!({
            "source": source,
            "line": conventions.write_line(line),
            "column": conventions.first_column(),
        })
    }

    pub fn address_of(&self, step: &Step) -> Option<String> {
        let module = self.current?;
        let row = self.modules[module].listing.row_of(step.instruction);
        Some(super::disassembly::Address::new(module, row).to_string())
    }

    /// Answers a `source` request.
    pub fn content(&self, request: &Request) -> Answer {
        let arguments: SourceArguments = request.arguments()?;
        let reference = match arguments.source.source_reference {
            0 => arguments.source_reference,
            reference => reference,
        };
        let lines: Vec<_> = match self.document(reference) {
            Some(Document::Text { text, .. }) => {
                let last = text.keys().last().copied().unwrap_or(0);
                let line = |number| text.get(&number).cloned().unwrap_or_default();
                (1..=last).map(line).collect()
            }
            Some(&Document::Disassembly(index)) => {
                let module = &self.modules[index];
                module.listing.rows(&module.outline).collect()
            }
            None => {
                return Err(format!(
                    "There is no source with the reference {reference}."
                ));
            }
        };
        // An editor tells a language by a name's extension, and may allow no breakpoint without one.
        let is_nameless = matches!(
            self.document(reference),
            Some(Document::Text { name, .. }) if Path::new(name).extension().is_none()
        );
        Ok(json!({
            "content": lines.join("\n") + "\n",
            "mimeType": is_nameless.then_some("text/x-shader"),
        }))
    }
}

impl File {
    fn new(outline: &Outline, name: String, code: Vec<u32>) -> Self {
        let mut text = tidy_lines(outline.source(&name));
        if text.keys().last().is_some_and(|&last| last > MOST_LINES) {
            text.clear();
        }
        Self {
            name,
            code,
            text: text.into(),
            paths: Vec::new(),
        }
    }

    pub fn document(&self) -> Document {
        Document::Text {
            name: self.name.clone(),
            text: self.text.clone(),
        }
    }

    pub fn is_at(&self, path: &Path) -> bool {
        self.paths.iter().any(|own| own == path)
    }

    /// Whether a path has this file's name, but another text: it has been edited since it was
    /// compiled, or the app has filled in a template.
    pub fn differs_at(&self, path: &Path) -> bool {
        self.paths.is_empty() && shared_parts(path, &self.name) > 0
    }

    /// Whether the first line from `line` on that is not empty is the same in the file at `path`.
    pub fn agrees_with(&self, path: &Path, line: u32) -> bool {
        let own = self.text.range(line..).next();
        own.is_some() && read(path).range(line..).next() == own
    }
}

/// The directories and the file in a name, as any system writes them.
fn parts(name: &str) -> Vec<&str> {
    let parts = name.split(['/', '\\']);
    parts
        .filter(|part| !matches!(*part, "" | "." | ".."))
        .collect()
}

/// How many parts at the end of a path are those at the end of a name.
fn shared_parts(path: &Path, name: &str) -> usize {
    let path = path.to_string_lossy();
    let pairs = parts(&path)
        .into_iter()
        .rev()
        .zip(parts(name).into_iter().rev());
    pairs
        .take_while(|(a, b)| a == b || (cfg!(windows) && a.eq_ignore_ascii_case(b)))
        .count()
}

fn is_same_file(a: &Path, b: &Path) -> bool {
    a == b
        || a.canonicalize()
            .is_ok_and(|a| b.canonicalize().is_ok_and(|b| a == b))
}

/// The same file without `.` and `..`, where they can be left out.
fn tidy(path: &Path) -> PathBuf {
    let mut tidy = PathBuf::new();
    for component in path.components() {
        if component != std::path::Component::ParentDir || !tidy.pop() {
            tidy.push(component);
        }
    }
    if is_same_file(&tidy, path) {
        tidy
    } else {
        path.into()
    }
}

/// Leaves out what an editor may change unseen: a byte-order mark, space at the end of a line, and
/// empty lines.
fn tidy_lines(lines: impl IntoIterator<Item = (u32, String)>) -> Lines {
    let trim = |text: &str| text.trim_start_matches('\u{feff}').trim_end().to_owned();
    let lines = lines.into_iter().map(|(line, text)| (line, trim(&text)));
    lines.filter(|(_, text)| !text.is_empty()).collect()
}

/// The lines of a file, or none if it cannot be read.
fn read(path: &Path) -> Lines {
    let input = path.is_file().then(|| Input::read(path).ok()).flatten();
    let bytes = input.map(|input| input.bytes).unwrap_or_default();
    tidy_lines((1..).zip(String::from_utf8_lossy(&bytes).lines().map(Into::into)))
}
