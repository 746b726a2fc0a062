//! How the templates write numbers. A template passes a value or a reference as it sees fit, so
//! these take either.

use std::borrow::Borrow;

use hornito_runtime::check::counted;

use crate::profile;

/// Such as `4,096`.
pub(super) fn number(count: impl Borrow<u64>) -> String {
    counted(*count.borrow(), "", "").trim_end().into()
}

/// Such as `2 lines`, for a noun whose plural ends in `s`.
pub(super) fn count(count: impl Borrow<usize>, noun: &str) -> String {
    counted(*count.borrow() as u64, noun, &format!("{noun}s"))
}

/// Such as `12.3 kB`.
pub(super) fn amount(count: impl Borrow<u64>, unit: &str) -> String {
    profile::amount(*count.borrow(), unit)
}

pub(super) fn duration(nanoseconds: impl Borrow<u64>) -> String {
    profile::duration(*nanoseconds.borrow())
}

/// A percentage that says 0 or 100 only if it is exactly that.
pub(super) fn share(part: impl Borrow<u64>, whole: impl Borrow<u64>) -> String {
    match (*part.borrow(), *whole.borrow()) {
        (_, 0) => "–".into(),
        (0, _) => "0%".into(),
        (part, whole) if part >= whole => "100%".into(),
        (part, whole) => match profile::percent(part, whole) {
            ..0.1 => "<0.1%".into(),
            percent => format!("{:.1}%", percent.min(99.9)),
        },
    }
}

/// The length of a bar, as a whole percentage.
pub(super) fn bar(part: impl Borrow<u64>, whole: impl Borrow<u64>) -> u32 {
    profile::percent(*part.borrow(), *whole.borrow()).round() as u32
}

/// A part of a message.
pub(super) struct Phrase<'a> {
    pub text: &'a str,
    /// Whether it stood in backquotes.
    pub is_code: bool,
}

/// Splits a message at its backquotes, unless one lacks its partner.
pub(super) fn phrases(message: &str) -> Vec<Phrase<'_>> {
    let is_paired = message.matches('`').count().is_multiple_of(2);
    let parts = message.split(|letter| is_paired && letter == '`');
    let kinds = [false, true].into_iter().cycle();
    parts
        .zip(kinds)
        .map(|(text, is_code)| Phrase { text, is_code })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_share_is_never_rounded_to_all_or_nothing() {
        assert_eq!(
            [0, 1, 50_000, 99_999, 100_000].map(|part| share(part, 100_000)),
            ["0%", "<0.1%", "50.0%", "99.9%", "100%"]
        );
    }
}
