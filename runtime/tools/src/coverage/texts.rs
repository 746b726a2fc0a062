//! The source text that a module holds, with its lines numbered as the compiler numbered them.

use std::collections::BTreeMap;

use hornito_base::text::decode;
use hornito_spirv::{Module, SourceText};
use rustc_hash::FxHashMap;

/// The lines of a file by their numbers. A `#line` directive may leave gaps.
pub(crate) type Text = BTreeMap<u32, String>;

/// What glslang puts before a text, for each of its options, where SPIR-V 1.0 has no other place.
const PREAMBLE: &str = "// OpModuleProcessed ";

/// The texts of a module, by the names of their files.
pub(crate) fn of(module: &Module) -> FxHashMap<String, Text> {
    let sources = module.source_texts();
    let mut texts = FxHashMap::<String, Text>::default();
    for SourceText { mut file, text } in sources {
        let text = decode(text.as_bytes());
        let mut number = 1u32;
        for line in text.lines().skip_while(|line| line.starts_with(PREAMBLE)) {
            if let Some(directive) = Directive::parse(line) {
                number = directive.next_line;
                file = directive.file.map_or(file, Into::into);
            } else {
                let text = texts.entry(file.clone()).or_default();
                text.insert(number, line.into());
                number = number.saturating_add(1);
            }
        }
    }
    texts
}

/// `#line 12`, or `#line 12 "name"`.
struct Directive<'a> {
    next_line: u32,
    file: Option<&'a str>,
}

impl<'a> Directive<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let rest = line.trim_start().strip_prefix('#')?.trim_start();
        let rest = rest.strip_prefix("line")?;
        Some(Self {
            next_line: rest.split_whitespace().next()?.parse().ok()?,
            file: rest.split('"').nth(1),
        })
    }
}

/// Whether a line has `word` before an opening bracket, outside comments and directives.
pub(super) fn opens(line: &str, word: &str) -> bool {
    let code = line.split("//").next().unwrap_or_default().trim_start();
    let is_name = |letter: char| letter.is_alphanumeric() || letter == '_';
    !code.starts_with('#')
        && code.match_indices(word).any(|(at, _)| {
            !code[..at].ends_with(is_name) && code[at + word.len()..].trim_start().starts_with('(')
        })
}
