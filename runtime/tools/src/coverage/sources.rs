//! Decides which file a record of LCOV names: the shader's own source, or a copy of its text.
//!
//! A name in a module may be anything. It is only ever read through, and a copy gets a name of
//! harmless letters.

use std::path::{Path, PathBuf};
use std::{env, fs};

use hornito_base::limits::MODULE_BYTES;
use hornito_base::text::{decode, printable};
use rspirv::spirv::SourceLanguage;
use twox_hash::XxHash3_64;

use super::hits::Hits;
use super::lcov::without_end;
use super::texts::Text;

/// Every line of the copy of a file whose text is unknown.
const MISSING: &str = "// The module names this file, but does not hold its text.";
/// Outside the working directory, only these are taken for a shader on a module's word alone.
const SHADER_EXTENSIONS: [&str; 10] = [
    "comp", "glsl", "glslh", "h", "hlsl", "hlsli", "inc", "slang", "slangh", "wgsl",
];
/// The most letters of a name that its copy keeps.
const LONGEST_STEM: usize = 64;

/// A source file, and what has been reached of it.
#[derive(Clone, Debug, Default)]
pub struct SourceFile {
    /// What the module calls it. Several files may have one name.
    pub name: String,
    /// Its lines, as far as the last that has code.
    pub text: String,
    /// Its coverage.
    pub hits: Hits,
    /// Absolute for the source itself. For a copy it is a bare name, within a store's folder.
    pub(super) path: PathBuf,
    /// Tells its text from that of other versions of the file.
    pub(super) stamp: String,
    /// For a copy, the file that is to take its place.
    pub(super) original: Option<Original>,
}

/// A file on disk, as it was when it was found to be a shader's source.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Original {
    pub path: PathBuf,
    pub stamp: String,
}

/// What a module says of a source file.
pub(super) struct Named {
    pub name: String,
    pub is_nameless: bool,
    pub language: Option<SourceLanguage>,
    pub text: Option<Text>,
}

impl SourceFile {
    /// A copy. An app may yet remove or rewrite the original, as those do that generate shaders.
    pub(super) fn new(source: Named, hits: Hits) -> Self {
        let last_line = hits.last_line();
        let own = source.text.as_ref().map(|text| join(text, last_line));
        let mut copy = Self {
            name: printable(&source.name),
            stamp: stamp(own.as_ref().unwrap_or(&source.name)),
            text: own.unwrap_or_default(),
            hits,
            ..Self::default()
        };
        let filler = if source.text.is_some() { "" } else { MISSING };
        for _ in copy.text.lines().count()..last_line as usize {
            copy.text.extend([filler, "\n"]);
        }
        copy.find_original();
        if !copy.has_text()
            && let Some(original) = &copy.original
            && let Some(text) = original.text()
        {
            copy.stamp = original.stamp.clone();
            copy.text = text;
        }
        copy.path = name_of_copy(&source, &copy.stamp).into();
        copy
    }

    /// Looks for the file that a copy's name leads to from the working directory, unless one has
    /// been found before.
    pub(super) fn find_original(&mut self) {
        let Some(directory) = env::current_dir().ok().filter(|_| self.original.is_none()) else {
            return;
        };
        // A shader is often compiled in a project's root, and run from a folder below it. That is
        // only worth a guess if there is text to confirm it.
        let roots = if self.has_text() { usize::MAX } else { 1 };
        let original = |root: &Path| self.as_original(&root.join(&self.name), &directory);
        self.original = directory.ancestors().take(roots).find_map(original);
    }

    /// The original in place of a copy, if that is still as it was.
    pub(super) fn settle(mut self) -> Self {
        if let Some(original) = self.original.take()
            && let Some(text) = original.text()
        {
            self.path = original.path;
            self.stamp = original.stamp;
            self.text = text;
        }
        self
    }

    fn as_original(&self, path: &Path, working_directory: &Path) -> Option<Original> {
        let path = dunce::canonicalize(path).ok()?;
        let name = path.to_str()?;
        if name.contains(char::is_control) || name.trim() != name {
            return None;
        }
        let text = read(&path)?;
        let lines: Vec<_> = text.lines().map(str::trim_end).collect();
        let is_same = if self.has_text() {
            // Directives and a compiler's preamble make other lines differ, and do no harm.
            let own: Vec<_> = self.text.lines().map(str::trim_end).collect();
            let mut numbers = self.hits.lines.keys().map(|&number| number as usize - 1);
            numbers.all(|at| lines.get(at) == own.get(at))
        } else {
            let is_shader = |extension| SHADER_EXTENSIONS.iter().any(|it| extension == *it);
            let is_near = dunce::canonicalize(working_directory)
                .is_ok_and(|directory| directory.parent().is_some() && path.starts_with(directory));
            is_near || path.extension().is_some_and(is_shader)
        };
        (is_same && lines.len() >= self.hits.last_line() as usize).then(|| Original {
            stamp: stamp(&text),
            path,
        })
    }

    fn has_text(&self) -> bool {
        !self.text.starts_with(MISSING)
    }
}

impl Original {
    fn text(&self) -> Option<String> {
        read(&self.path).filter(|text| stamp(text) == self.stamp)
    }
}

/// The text of a regular file. Reading a pipe or a device might never end.
pub(super) fn read(path: &Path) -> Option<String> {
    let found = fs::metadata(path).ok()?;
    // A disassembly is some times larger than its module.
    let is_readable = found.is_file() && found.len() <= 8 * MODULE_BYTES;
    is_readable.then(|| fs::read(path).ok().map(|bytes| decode(&bytes)))?
}

/// Fills gaps with empty lines, but none that lies after the code.
fn join(text: &Text, last_with_code: u32) -> String {
    let mut joined = String::new();
    let mut next = 1;
    for (&number, line) in text.range(1..) {
        if number > next.max(last_with_code) {
            break;
        }
        joined.extend((next..number).map(|_| '\n'));
        joined.extend([line, "\n"]);
        next = number + 1;
    }
    joined
}

pub(super) fn hash(bytes: &[u8]) -> u64 {
    XxHash3_64::oneshot(bytes)
}

fn stamp(text: &str) -> String {
    format!("{:016x}", hash(text.as_bytes()))
}

/// `blur-0123456789abcdef.wgsl`: one text has one copy, and two texts of one name have two.
fn name_of_copy(source: &Named, stamp: &str) -> String {
    let last_part = source.name.rsplit(['/', '\\']).next().unwrap_or_default();
    let last_part = if source.is_nameless { "" } else { last_part };
    let is_extension = |text: &str| {
        (1..=8).contains(&text.len()) && text.bytes().all(|it| it.is_ascii_alphanumeric())
    };
    let usual = match source.language {
        Some(SourceLanguage::GLSL | SourceLanguage::ESSL) => "glsl",
        Some(SourceLanguage::HLSL) => "hlsl",
        Some(SourceLanguage::Slang) => "slang",
        Some(SourceLanguage::WGSL) => "wgsl",
        _ => "txt",
    };
    let (stem, extension) = (last_part.rsplit_once('.'))
        .filter(|(_, extension)| is_extension(extension))
        .unwrap_or((last_part, usual));
    let harmless = |letter: char| {
        if letter.is_ascii_alphanumeric() {
            letter
        } else {
            '_'
        }
    };
    let stem: String = stem.chars().take(LONGEST_STEM).map(harmless).collect();
    let stem = if stem.is_empty() { "shader" } else { &stem };
    without_end(&format!("{stem}-{stamp}.{extension}"))
}
