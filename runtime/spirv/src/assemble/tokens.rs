//! Splits assembly into words.

use super::Mistake;

#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'t> {
    /// A string keeps its quotes and escapes.
    pub text: &'t str,
    pub line: u32,
}

impl Token<'_> {
    pub fn mistake(self, message: String) -> Mistake {
        Mistake {
            line: self.line,
            message,
        }
    }

    pub(crate) fn is_not(self, expected: &str) -> Mistake {
        self.mistake(format!(
            "expected {expected}, found {}",
            hornito_base::text::quoted(self.text)
        ))
    }

    /// `OpenCL` and `OptNoneEXT` are operands.
    pub(crate) fn is_opcode(self) -> bool {
        self.text
            .strip_prefix("Op")
            .is_some_and(|name| name.starts_with(|it: char| it.is_ascii_uppercase()))
    }

    /// What a string says.
    pub fn string(self) -> Option<String> {
        let mut inner = self.text.strip_prefix('"')?.strip_suffix('"')?.chars();
        let unescape = || match inner.next()? {
            '\\' => inner.next(),
            letter => Some(letter),
        };
        Some(std::iter::from_fn(unescape).collect())
    }
}

pub(super) fn split(text: &str) -> Result<Vec<Token<'_>>, Mistake> {
    let is_mark = |it| matches!(it, '=' | '(' | ',' | ')');
    let mut tokens = Vec::new();
    let mut rest = text;
    let mut line = 1;
    while let Some(first) = rest.chars().next() {
        let length = match first {
            ';' => rest.find('\n').unwrap_or(rest.len()),
            '"' => string_length(rest).ok_or(Mistake {
                line,
                message: "this string has no closing quote".into(),
            })?,
            _ if first.is_whitespace() || is_mark(first) => first.len_utf8(),
            _ => rest
                .find(|it: char| it.is_whitespace() || is_mark(it) || it == ';')
                .unwrap_or(rest.len()),
        };
        let (text, after) = rest.split_at(length);
        if first != ';' && !first.is_whitespace() {
            tokens.push(Token { text, line });
        }
        line += text.bytes().filter(|&byte| byte == b'\n').count() as u32;
        rest = after;
    }
    Ok(tokens)
}

fn string_length(text: &str) -> Option<usize> {
    let mut bytes = text.bytes().enumerate().skip(1);
    loop {
        match bytes.next()? {
            (at, b'"') => return Some(at + 1),
            (_, b'\\') => _ = bytes.next(),
            _ => {}
        }
    }
}
