//! Text on its way in from files, as editors and shells save them, and on its way out to a
//! terminal.

/// Decodes UTF-8, or whatever a byte-order mark announces. Every line of the result ends in `\n`
/// alone.
pub fn decode(bytes: &[u8]) -> String {
    encoding_rs::UTF_8
        .decode(bytes)
        .0
        .replace("\r\n", "\n")
        .replace('\r', "\n")
}

/// A word of a user's file for a message: in backquotes, harmless to a terminal, and cut if it is
/// long.
pub fn quoted(word: &str) -> String {
    const LONGEST: usize = 200;
    let cut = word
        .char_indices()
        .nth(LONGEST)
        .map_or(word.len(), |(at, _)| at);
    format!(
        "`{}{}`",
        printable(&word[..cut]),
        if cut < word.len() { "..." } else { "" }
    )
}

/// Escapes whatever could move a terminal's cursor or turn its text around.
pub fn printable(text: &str) -> String {
    let escape = |letter: char| match letter {
        '\t' => " ".into(),
        '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => letter.escape_default().collect(),
        _ if letter.is_control() => letter.escape_default().collect(),
        _ => letter.to_string(),
    };
    text.chars().map(escape).collect()
}

/// A number with its noun, such as "4,096 times".
pub fn counted(count: u64, one: &str, several: &str) -> String {
    let mut digits = count.to_string();
    for position in (1..digits.len()).rev().skip(2).step_by(3) {
        digits.insert(position, ',');
    }
    format!("{digits} {}", if count == 1 { one } else { several })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn large_counts_have_separators() {
        assert_eq!(
            [999, 4096, 1234567].map(|it| counted(it, "", "x")),
            ["999 x", "4,096 x", "1,234,567 x"]
        );
    }
}
