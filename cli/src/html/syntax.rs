//! Splits a line of a shader into comments, keywords, numbers and the rest, for their colours.
//!
//! One rough set of rules serves GLSL, HLSL, Slang, WGSL and assembly. A slip costs only a colour.

const KEYWORDS: &[&str] = &[
    "break",
    "buffer",
    "case",
    "const",
    "continue",
    "continuing",
    "default",
    "do",
    "else",
    "false",
    "fn",
    "for",
    "groupshared",
    "if",
    "in",
    "inout",
    "layout",
    "let",
    "loop",
    "out",
    "override",
    "readonly",
    "return",
    "shared",
    "static",
    "struct",
    "switch",
    "true",
    "uniform",
    "var",
    "void",
    "while",
    "writeonly",
];

/// A part of a line.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Token {
    /// Its class in the style sheet, unless it is plain.
    pub class: Option<&'static str>,
    pub text: String,
}

const COMMENT: Option<&str> = Some("c");
const KEYWORD: Option<&str> = Some("k");
const NUMBER: Option<&str> = Some("n");

/// Takes the lines of a file in order.
#[derive(Clone, Copy, Default)]
pub(super) struct Lexer {
    is_in_comment: bool,
}

impl Lexer {
    /// The texts of the tokens add up to `line`.
    pub fn tokens(&mut self, line: &str) -> Vec<Token> {
        let mut tokens: Vec<Token> = Vec::new();
        let mut rest = line;
        while !rest.is_empty() {
            let starts_line = tokens.is_empty();
            let (class, length) = self.next(rest, starts_line);
            let text;
            (text, rest) = rest.split_at(length);
            match tokens.last_mut().filter(|last| last.class == class) {
                Some(last) => last.text += text,
                None => tokens.push(Token {
                    class,
                    text: text.into(),
                }),
            }
        }
        tokens
    }

    /// The class and the length of what `text` starts with.
    fn next(&mut self, text: &str, starts_line: bool) -> (Option<&'static str>, usize) {
        if self.is_in_comment {
            let end = text.find("*/");
            self.is_in_comment = end.is_none();
            return (COMMENT, end.map_or(text.len(), |end| end + 2));
        }
        if text.starts_with("/*") {
            self.is_in_comment = true;
            return (COMMENT, 2);
        }
        if text.starts_with("//") || (starts_line && text.starts_with(';')) {
            return (COMMENT, text.len());
        }
        let first = text.chars().next().expect("the text is not empty");
        let is_number = first.is_ascii_digit();
        let is_letter = |it: char| it.is_alphanumeric() || it == '_' || (is_number && it == '.');
        if !is_letter(first) && !"#@%".contains(first) {
            return (None, first.len_utf8());
        }
        let after = text[first.len_utf8()..].trim_start_matches(is_letter);
        let word = &text[..text.len() - after.len()];
        let is_opcode = word
            .strip_prefix("Op")
            .is_some_and(|it| it.starts_with(char::is_uppercase));
        let class = if is_number {
            NUMBER
        } else if KEYWORDS.contains(&word) || word.starts_with(['#', '@']) || is_opcode {
            KEYWORD
        } else {
            None
        };
        (class, word.len())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tokens_keep_every_character_and_a_comment_goes_on_to_the_next_line() {
        let mut lexer = Lexer::default();
        let mut marked = |line| {
            let mark = |token: Token| match token.class {
                Some(class) => format!("{class}[{}]", token.text),
                None => token.text,
            };
            String::from_iter(lexer.tokens(line).into_iter().map(mark))
        };
        assert_eq!(marked("if (é1 < 2.5) /* a"), "k[if] (é1 < n[2.5]) c[/* a]");
        assert_eq!(marked("if */ iffy; // for"), "c[if */] iffy; c[// for]");
        assert_eq!(marked("%3 = OpLoad %1"), "%3 = k[OpLoad] %1");
    }
}
