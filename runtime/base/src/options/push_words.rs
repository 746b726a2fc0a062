//! Sets of push constants.

use std::ops::Range;

use crate::limits::PUSH_CONSTANTS;

/// Some of the four-byte words of the push constants. One more word stands for all that lies beyond
/// the device's limit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PushWords(u128);

/// The number of that last word.
const BEYOND: u32 = PUSH_CONSTANTS / 4;

impl PushWords {
    /// The empty set.
    pub const NONE: Self = Self(0);
    /// Every word.
    pub const ALL: Self = Self((2 << BEYOND) - 1);

    /// The words that hold any of `bytes`.
    pub fn of_bytes(bytes: Range<u64>) -> Self {
        if bytes.is_empty() {
            return Self::NONE;
        }
        let word = |byte: u64| (byte / 4).min(BEYOND.into());
        Self((2 << word(bytes.end - 1)) - (1 << word(bytes.start)))
    }

    /// The words of either.
    pub fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// The words of both.
    pub fn intersection(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    /// The other words.
    pub fn complement(self) -> Self {
        Self(Self::ALL.0 & !self.0)
    }

    /// The bytes of each run of neighbouring words.
    pub fn byte_runs(self) -> impl Iterator<Item = Range<u32>> {
        let has = move |word: u32| (self.0 >> word) & 1 == 1;
        let starts = (0..=BEYOND).filter(move |&word| has(word) && (word == 0 || !has(word - 1)));
        starts.map(move |start| {
            let end = start + (self.0 >> start).trailing_ones();
            4 * start..if end > BEYOND { u32::MAX } else { 4 * end }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_hold_whole_words_and_the_last_has_no_end() {
        let words = PushWords::of_bytes(5..9).union(PushWords::of_bytes(252..1000));
        assert_eq!(
            words.byte_runs().collect::<Vec<_>>(),
            [4..12, 252..u32::MAX]
        );
        assert_eq!(
            words.complement().byte_runs().collect::<Vec<_>>(),
            [0..4, 12..252]
        );
    }
}
