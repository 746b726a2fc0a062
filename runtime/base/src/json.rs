//! Files with one JSON object a line.

use std::fmt::Write;

use serde::Serialize;

/// A record with its end of line. It is all printable ASCII, so a shader's text cannot disturb a
/// terminal through it.
pub fn line(record: &impl Serialize) -> String {
    let text = serde_json::to_string(record).expect("a record has only strings for keys");
    let mut line = String::with_capacity(text.len() + 1);
    for unit in text.encode_utf16() {
        match u8::try_from(unit).map(char::from) {
            Ok(it @ ' '..='~') => line.push(it),
            _ => _ = write!(line, "\\u{unit:04x}"),
        }
    }
    line + "\n"
}
