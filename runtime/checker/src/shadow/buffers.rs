//! The buffers that lie in an allocation.

use std::ops::Range;
use std::sync::Weak;

/// A buffer's bytes, for as long as its token lives.
#[derive(Debug)]
struct Buffer {
    bytes: Range<u64>,
    token: Weak<()>,
}

impl Buffer {
    fn is_live(&self) -> bool {
        self.token.strong_count() > 0
    }
}

#[derive(Debug, Default)]
pub(super) struct Buffers {
    all: Vec<Buffer>,
    /// Whether `all` is in the order of the buffers' starts.
    is_sorted: bool,
    /// No buffer has more bytes.
    longest: u64,
}

impl Buffers {
    pub fn add(&mut self, bytes: Range<u64>, token: Weak<()>) {
        // Room for as many again keeps the sweeps rare, however few of the buffers have died.
        if self.all.len() == self.all.capacity() {
            self.all.retain(Buffer::is_live);
            self.all.reserve(self.all.len());
        }
        self.longest = self.longest.max(bytes.end - bytes.start);
        self.is_sorted &= self
            .all
            .last()
            .is_none_or(|last| last.bytes.start <= bytes.start);
        self.all.push(Buffer { bytes, token });
    }

    fn sort(&mut self) {
        if !std::mem::replace(&mut self.is_sorted, true) {
            self.all.sort_by_key(|buffer| buffer.bytes.start);
        }
    }

    /// The bytes that live buffers cover, in order, with those that overlap or adjoin merged.
    pub fn covered(&mut self) -> Vec<Range<u64>> {
        self.sort();
        let live = self.all.iter().filter(|buffer| buffer.is_live());
        let mut ranges: Vec<_> = live.map(|buffer| buffer.bytes.clone()).collect();
        ranges.dedup_by(|next, last| {
            let joins = next.start <= last.end;
            if joins {
                last.end = last.end.max(next.end);
            }
            joins
        });
        ranges
    }

    /// The most of `bytes`, from their start on, that one live buffer holds.
    pub fn held_of(&mut self, bytes: Range<u64>) -> u64 {
        self.sort();
        let earlier = &self.all[..self.all.partition_point(|it| it.bytes.start <= bytes.start)];
        let mut end = bytes.start;
        for buffer in earlier.iter().rev() {
            if end == bytes.end || buffer.bytes.start + self.longest <= end {
                break;
            }
            if buffer.is_live() {
                end = buffer.bytes.end.clamp(end, bytes.end);
            }
        }
        end - bytes.start
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;

    #[test]
    fn dead_buffers_are_forgotten_and_live_ones_are_merged() {
        let mut buffers = Buffers::default();
        let life = Arc::new(());
        for offset in [8, 0, 32] {
            buffers.add(offset..offset + 8, Arc::downgrade(&life));
        }
        (0..1000).for_each(|_| buffers.add(16..24, Weak::new()));
        assert_eq!(buffers.covered(), [0..16, 32..40]);
        assert!(buffers.all.len() <= 16);
    }

    #[test]
    fn bytes_are_held_as_far_as_the_furthest_live_buffer_around_their_start_goes() {
        let mut buffers = Buffers::default();
        let life = Arc::new(());
        for bytes in [40..50, 0..60, 60..70, 100..110] {
            buffers.add(bytes, Arc::downgrade(&life));
        }
        buffers.add(30..100, Weak::new());
        let held = [45..48, 45..200, 60..200, 70..80, 99..105].map(|it| buffers.held_of(it));
        assert_eq!(held, [3, 15, 10, 0, 0]);
    }
}
