//! Reads and writes LCOV's tracefiles, in the form that both lcov 1 and lcov 2 take.
//!
//! Hornito's records have the test name `hornito1_STAMP`. The 1 is their version, and the stamp
//! tells the source's text from that of its other versions. Other records are kept as they are.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use super::hits::{Function, Hits, Share};
use super::sources::{Original, SourceFile};

const TEST_NAME: &str = "TN:hornito1_";
/// A comment with what the module calls the file.
const NAME: &str = "#name:";
/// A comment with the stamp and the path of a copy's original.
const ORIGINAL: &str = "#original:";
pub(super) const END: &str = "end_of_record\n";
/// lcov 2 takes these for C, Java or Perl, and then works out where each function ends.
const CHECKED_EXTENSIONS: [&str; 14] = [
    "c", "h", "i", "C", "H", "I", "icc", "cpp", "cc", "cxx", "hh", "hpp", "hxx", "java",
];

/// The contents of a tracefile. Its files have no text.
#[derive(Default)]
pub(super) struct Tracefile {
    /// The records of other tools.
    foreign: String,
    files: BTreeMap<Key, SourceFile>,
    /// Whether any record was appended since the file was last written whole.
    pub has_additions: bool,
}

/// Records with one key are merged.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    path: PathBuf,
    original: Option<Original>,
}

/// A text that is not a tracefile.
#[derive(Debug)]
pub(super) struct NotLcov;

impl Tracefile {
    /// Copies are in `folder`. A last record that a killed process has left unfinished is dropped.
    pub fn parse(text: &str, folder: &Path) -> Result<Self, NotLcov> {
        let mut tracefile = Self::default();
        let mut record = Vec::new();
        for line in text.lines().map(str::trim_end).filter(|it| !it.is_empty()) {
            if line != END.trim_end() {
                record.push(line);
            } else if let Some(file) = parse_own(&record, folder) {
                tracefile.has_additions |= !file.name.is_empty();
                tracefile.add(file);
                record.clear();
            } else if record.iter().all(|line| is_entry(line)) {
                let lines = record.drain(..).flat_map(|line| [line, "\n"]);
                tracefile.foreign.extend(lines.chain([END]));
            } else {
                return Err(NotLcov);
            }
        }
        match record[..] {
            [] => Ok(tracefile),
            [only] if TEST_NAME.starts_with(only) => Ok(tracefile),
            [first, ..] if first.starts_with(TEST_NAME) => Ok(tracefile),
            _ => Err(NotLcov),
        }
    }

    /// Hits of another version of the same file are dropped, since its lines have moved.
    pub fn add(&mut self, file: SourceFile) {
        let key = Key {
            path: file.path.clone(),
            original: file.original.clone(),
        };
        match self.files.get_mut(&key) {
            Some(known) if known.stamp == file.stamp => known.hits.merge(&file.hits),
            _ => _ = self.files.insert(key, file),
        }
    }

    /// Leaves only the records of other tools.
    pub fn take_files(&mut self) -> Vec<SourceFile> {
        std::mem::take(&mut self.files).into_values().collect()
    }

    /// Adds `files`, with their originals in place of copies. Those that had taken that place
    /// before come first, so that they give way if they are of an older version.
    pub fn add_settled(&mut self, mut files: Vec<SourceFile>) {
        files.sort_by_key(|file| file.original.is_some());
        files.into_iter().for_each(|file| self.add(file.settle()));
    }

    /// With one record for each file. Each must be settled.
    pub fn print(&self, folder: &Path) -> String {
        let mut out = self.foreign.clone();
        for file in self.files.values() {
            print_record(&mut out, file, &consistent(file), folder);
            out.push_str(END);
        }
        out
    }
}

/// Records to append to a tracefile, which leave nothing out.
pub(super) fn print_additions(files: &[SourceFile], folder: &Path) -> String {
    let mut out = String::new();
    for file in files {
        print_record(&mut out, file, &file.hits, folder);
        if let Some(Original { path, stamp }) = &file.original {
            _ = writeln!(out, "{ORIGINAL}{stamp},{}", path.display());
        }
        out.extend([NAME, &without_end(&file.name), "\n", END]);
    }
    out
}

fn is_entry(line: &str) -> bool {
    let is_tag = |tag: &str| !tag.is_empty() && tag.bytes().all(|it| it.is_ascii_uppercase());
    line.starts_with('#') || line.split_once(':').is_some_and(|(tag, _)| is_tag(tag))
}

/// Gives `None` for a record that is not as Hornito writes them.
fn parse_own(record: &[&str], folder: &Path) -> Option<SourceFile> {
    let [test, path, entries @ ..] = record else {
        return None;
    };
    let path = Path::new(path.strip_prefix("SF:")?);
    let is_copy = path.parent() == Some(folder);
    let mut file = SourceFile {
        stamp: test.strip_prefix(TEST_NAME)?.into(),
        path: match is_copy {
            true => path.file_name()?.into(),
            false => path.is_absolute().then(|| path.into())?,
        },
        ..SourceFile::default()
    };
    let mut functions = FxHashMap::default();
    let line_number = |text: &str| text.parse().ok().filter(|&number: &u32| number > 0);
    let is_hit = |count: &str| Some(count != "-" && count.parse::<u64>().ok()? > 0);
    for entry in entries {
        if let Some(name) = entry.strip_prefix(NAME) {
            file.name = name.into();
            continue;
        }
        if let Some(original) = entry.strip_prefix(ORIGINAL) {
            let (stamp, path) = original.split_once(',')?;
            file.original = Some(Original {
                path: path.into(),
                stamp: stamp.into(),
            });
            continue;
        }
        let (tag, rest) = entry.split_once(':')?;
        let mut fields = rest.split(',');
        let mut field = || fields.next();
        match tag {
            "DA" => {
                let line = file.hits.lines.entry(line_number(field()?)?).or_default();
                line.is_hit |= is_hit(field()?)?;
            }
            "BRDA" => {
                let line = file.hits.lines.entry(line_number(field()?)?).or_default();
                let number: usize = field()?.parse().ok()?;
                let way: usize = field()?.parse().ok()?;
                let ways = line.branches.get(number).map_or(0, |it| it.taken.len());
                if number > line.branches.len() || way > ways {
                    return None;
                }
                line.add_way(number, way, is_hit(field()?)?);
            }
            "FN" => {
                let line = line_number(field()?)?;
                let unique = field()?;
                let name = unique.split('@').next()?.into();
                functions.insert(unique, Function { line, name });
            }
            "FNDA" => {
                let is_hit = is_hit(field()?)?;
                let function = functions.get(field()?)?.clone();
                *file.hits.functions.entry(function).or_default() |= is_hit;
            }
            "FNF" | "FNH" | "BRF" | "BRH" | "LF" | "LH" => {}
            _ => return None,
        }
    }
    Some(file)
}

fn print_record(out: &mut String, file: &SourceFile, hits: &Hits, folder: &Path) {
    let path = folder.join(&file.path);
    _ = writeln!(out, "{TEST_NAME}{}\nSF:{}", file.stamp, path.display());
    let totals = hits.totals();
    let print_totals = |out: &mut String, tag: &str, Share { hit, all }| {
        _ = writeln!(out, "{tag}F:{all}\n{tag}H:{hit}");
    };

    let names = unique_names(hits);
    for (function, name) in hits.functions.keys().zip(&names) {
        _ = writeln!(out, "FN:{},{name}", function.line);
    }
    for (&is_hit, name) in hits.functions.values().zip(&names) {
        _ = writeln!(out, "FNDA:{},{name}", u8::from(is_hit));
    }
    print_totals(out, "FN", totals.functions);

    for (line, branches) in hits.lines.iter().map(|(at, line)| (at, &line.branches)) {
        for (number, branch) in branches.iter().enumerate() {
            let not_taken = if branch.is_evaluated() { '0' } else { '-' };
            for (way, &is_taken) in branch.taken.iter().enumerate() {
                let count = if is_taken { '1' } else { not_taken };
                _ = writeln!(out, "BRDA:{line},{number},{way},{count}");
            }
        }
    }
    print_totals(out, "BR", totals.branches);

    for (number, line) in &hits.lines {
        _ = writeln!(out, "DA:{number},{}", u8::from(line.is_hit));
    }
    print_totals(out, "L", totals.lines);
}

/// A name that a record can hold, for a function that a module calls `name`.
pub(super) fn function_name(name: &str) -> String {
    let is_harmless = |letter: char| letter.is_alphanumeric() || "_%.:".contains(letter);
    let harmless = |letter| if is_harmless(letter) { letter } else { '_' };
    let name: String = name.chars().map(harmless).collect();
    if name.is_empty() {
        "_".into()
    } else {
        without_end(&name)
    }
}

/// Some readers end a record at any line that has its last word somewhere.
pub(super) fn without_end(name: &str) -> String {
    name.replace(END.trim_end(), "end-of-record")
}

/// LCOV knows a function by its name alone, so overloads have their lines added: `blur@12`.
fn unique_names(hits: &Hits) -> Vec<String> {
    let mut uses = FxHashMap::<&str, u32>::default();
    for function in hits.functions.keys() {
        *uses.entry(&function.name).or_default() += 1;
    }
    let unique = |Function { line, name }: &Function| match uses[name.as_str()] {
        1 => name.clone(),
        _ => format!("{name}@{line}"),
    };
    hits.functions.keys().map(unique).collect()
}

/// Leaves out what is true, but what lcov 2 would refuse the whole file for. Lines always stay.
fn consistent(file: &SourceFile) -> Hits {
    let mut hits = file.hits.clone();
    // A line may have run only in a module where a macro has left it without its branch.
    for line in hits.lines.values_mut() {
        if line.is_hit && !line.branches.iter().any(|it| it.is_evaluated()) {
            line.branches.clear();
        }
    }
    let extension = file.path.extension().unwrap_or_default();
    if CHECKED_EXTENSIONS.iter().any(|it| extension == *it) {
        // A function is taken to go on until the next one, even over code that was inlined
        // elsewhere.
        let mut end = u32::MAX;
        for (function, &is_hit) in file.hits.functions.iter().rev() {
            let mut lines = hits.lines.range(function.line..end.max(function.line + 1));
            if lines.any(|(_, line)| line.is_hit) == is_hit {
                end = function.line;
            } else {
                hits.functions.remove(function);
            }
        }
    }
    hits
}
