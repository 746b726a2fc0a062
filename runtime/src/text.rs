//! Text files as editors and shells save them.

/// Decodes UTF-8, or whatever a byte-order mark announces. Every line of the result ends in `\n` alone.
pub(crate) fn decode(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.replace("\r\n", "\n").replace('\r', "\n")
}

/// A word of a user's file for a message: in backquotes, harmless to a terminal, and cut if it is long.
pub(crate) fn quoted(word: &str) -> String {
    const LONGEST: usize = 200;
    let cut = word.char_indices().nth(LONGEST).map_or(word.len(), |(at, _)| at);
    format!("`{}{}`", crate::check::printable(&word[..cut]), if cut < word.len() { "..." } else { "" })
}
