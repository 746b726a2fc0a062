//! Reads a script a word at a time. The end of a line is white space like any other.

use std::borrow::Cow;

use hornito_base::text::quoted;
use hornito_spirv::scalar::integer;

use super::{Result, mistake};

/// Keywords, and what they stand for.
pub(super) type Table<T> = [(&'static str, T)];

pub(super) fn meaning<T: Copy>(table: &Table<T>, word: &str) -> Option<T> {
    let &(_, meaning) = table.iter().find(|(keyword, _)| *keyword == word)?;
    Some(meaning)
}

pub(super) fn keyword<T: PartialEq>(table: &Table<T>, meaning: T) -> &'static str {
    let row = table.iter().find(|(_, value)| *value == meaning);
    let (keyword, _) = row.expect("a table lists every value of its type");
    keyword
}

/// A table's keywords, as in `A, B or C`.
pub(super) fn alternatives<T>(table: &Table<T>) -> String {
    let words: Vec<_> = table.iter().map(|&(keyword, _)| keyword).collect();
    words
        .split_last()
        .map(|(last, others)| format!("{} or {last}", others.join(", ")))
        .unwrap_or_default()
}

/// What may follow a backslash in quotes, and what it stands for. The backslash is first, so that
/// it is escaped once.
const ESCAPES: [(char, char); 4] = [('\\', '\\'), ('"', '"'), ('n', '\n'), ('r', '\r')];

/// `text` as one word.
pub(super) fn quote(text: &str) -> String {
    if text.is_empty() || text.contains(|it| ends_word(it) || it == '"') {
        let escape =
            |text: String, (name, letter): (char, char)| text.replace(letter, &format!("\\{name}"));
        return format!("\"{}\"", ESCAPES.into_iter().fold(text.into(), escape));
    }
    text.into()
}

fn unescape(name: char) -> Result<char> {
    let escape = ESCAPES
        .into_iter()
        .find_map(|(escape, letter)| (escape == name).then_some(letter));
    escape.ok_or_else(|| {
        mistake!(
            "{} is no escape: write a backslash as `\\\\`",
            quoted(&format!("\\{name}"))
        )
    })
}

fn ends_word(letter: char) -> bool {
    letter.is_whitespace() || letter == '#'
}

/// A position in a script.
#[derive(Clone, Copy)]
pub(super) struct Words<'t> {
    rest: &'t str,
    line: u32,
}

impl<'t> Words<'t> {
    pub fn new(text: &'t str) -> Self {
        Self {
            rest: text,
            line: 1,
        }
    }

    /// The line of the last word that was read.
    pub fn line(&self) -> u32 {
        self.line
    }

    /// The next word, without its quotes. Comments are passed over.
    pub fn next(&mut self) -> Result<Option<Cow<'t, str>>> {
        let mut rest = self.rest.trim_start();
        while rest.starts_with('#') {
            rest = rest
                .split_once('\n')
                .map_or("", |(_, rest)| rest)
                .trim_start();
        }
        if rest.is_empty() {
            return Ok(None);
        }
        self.line += self.rest[..self.rest.len() - rest.len()]
            .matches('\n')
            .count() as u32;
        let Some(mut letters) = rest.strip_prefix('"').map(str::chars) else {
            let word;
            (word, self.rest) = rest.split_at(rest.find(ends_word).unwrap_or(rest.len()));
            return Ok(Some(word.into()));
        };
        let mut word = String::new();
        let mut next = || {
            letters
                .next()
                .filter(|&it| it != '\n')
                .ok_or_else(|| mistake!("a closing quote is missing"))
        };
        loop {
            word.push(match next()? {
                '"' => break,
                '\\' => unescape(next()?)?,
                letter => letter,
            });
        }
        self.rest = letters.as_str();
        Ok(Some(word.into()))
    }

    /// Reads a word that `parse` accepts. `what` is a phrase for it.
    pub fn parse<T>(
        &mut self,
        what: impl std::fmt::Display,
        parse: impl FnOnce(&str) -> Option<T>,
    ) -> Result<T> {
        let before = *self;
        let word = self
            .next()?
            .ok_or_else(|| mistake!("expected {what}, but the script ends here"))?;
        parse(&word).ok_or_else(|| {
            // It is the unfinished command that is at fault, and not the next one.
            if super::command(&word).is_some() {
                *self = before;
            }
            mistake!("expected {what}, found {}", quoted(&word))
        })
    }

    pub fn word(&mut self, what: &str) -> Result<String> {
        self.parse(what, |word| Some(word.into()))
    }

    pub fn number<T: TryFrom<i128>>(&mut self, what: &str) -> Result<T> {
        self.parse(what, |word| integer(word)?.try_into().ok())
    }

    pub fn numbers<const N: usize>(&mut self, what: [&str; N]) -> Result<[u32; N]> {
        let mut numbers = [0; N];
        for (number, what) in numbers.iter_mut().zip(what) {
            *number = self.number(what)?;
        }
        Ok(numbers)
    }

    pub fn choice<T: Copy>(&mut self, table: &Table<T>) -> Result<T> {
        self.parse(alternatives(table), |word| meaning(table, word))
    }

    /// Reads the next word if it is one of `keywords`.
    pub fn option(&mut self, keywords: &[&'static str]) -> Option<&'static str> {
        let mut ahead = *self;
        let word = ahead.next().ok()??;
        let keyword = keywords.iter().find(|&&keyword| keyword == word)?;
        *self = ahead;
        Some(keyword)
    }
}
