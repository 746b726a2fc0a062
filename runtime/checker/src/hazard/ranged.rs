//! Barriers for a buffer or an image. Clocks know nothing of addresses, so these barriers are kept
//! in lists.

use std::ops::Range;

use hornito_base::address::SLOT_SHIFT;
use rustc_hash::FxHashMap;

use super::accesses::Actor;
use super::clock::{Past, Stamp};
use super::footprint::{Bits, PAGE};
use super::stages::{Dependency, Stages};

pub(super) struct RangedBarrier {
    pub queue: usize,
    pub stamp: Stamp,
    pub addresses: Range<u64>,
    pub dependency: Dependency,
    /// What it waits for. `available` leaves out what the barrier itself makes available.
    pub past: Past,
}

impl RangedBarrier {
    fn flushes(&self, writer: &Actor) -> bool {
        let command = &writer.command;
        // What a transition writes is available without any access mask.
        let is_named =
            command.stage == Stages::TRANSITION || self.dependency.flushes.contains(command.stage);
        is_named
            && self
                .past
                .finished
                .has(command.queue, command.stage, writer.stamp)
    }

    /// A barrier is over once any stage that it blocks has been waited for.
    fn is_in(&self, past: &Past) -> bool {
        past.finished
            .has(self.queue, self.dependency.blocks, self.stamp)
    }
}

/// An access that follows a write.
pub(super) struct Follower<'a> {
    pub queue: usize,
    pub stage: Stages,
    pub writes: bool,
    /// For a write, what is certain when its stage starts. For a read, what barriers for all memory
    /// show to it.
    pub past: &'a Past,
}

/// The barriers of each allocation, in the order of their stamps.
#[derive(Default)]
pub(super) struct RangedBarriers(FxHashMap<u64, Vec<RangedBarrier>>);

impl RangedBarriers {
    pub fn push(&mut self, barrier: RangedBarrier) {
        self.0
            .entry(barrier.addresses.start >> SLOT_SHIFT)
            .or_default()
            .push(barrier);
    }

    pub fn count(&self) -> usize {
        self.0.values().map(Vec::len).sum()
    }

    pub(crate) fn forget_before(&mut self, stamp: Stamp) {
        self.0.retain(|_, barriers| {
            barriers.retain(|barrier| barrier.stamp >= stamp);
            !barriers.is_empty()
        });
    }

    /// Whether the barriers order `writer` before `follower`, for all the `bytes` of a page.
    ///
    /// `known` holds addresses for which that is certain, and is updated: the next page is usually
    /// among them.
    pub fn order(
        &self,
        writer: &Actor,
        follower: &Follower<'_>,
        page: u64,
        mut bytes: Bits,
        known: &mut Range<u64>,
    ) -> bool {
        let page_range = page * PAGE..(page + 1) * PAGE;
        if known.start <= page_range.start && page_range.end <= known.end {
            return true;
        }
        let all = self
            .0
            .get(&(page_range.start >> SLOT_SHIFT))
            .map_or(&[][..], Vec::as_slice);
        let since = &all[all.partition_point(|barrier| barrier.stamp <= writer.stamp)..];
        let mut flushers: Vec<&RangedBarrier> = Vec::new();
        for barrier in since
            .iter()
            .filter(|barrier| !overlap(&barrier.addresses, &page_range).is_empty())
        {
            let mut settle = |addresses: Range<u64>| {
                if let Some(bits) = Bits::of(page, &addresses) {
                    bytes = bytes.without(&bits);
                    *known = addresses;
                }
            };
            let is_own = barrier.queue == follower.queue;
            let flushes = barrier.flushes(writer);
            let blocks_write =
                follower.writes && is_own && barrier.dependency.blocks.contains(follower.stage);
            if flushes && (blocks_write || barrier.is_in(follower.past)) {
                settle(barrier.addresses.clone());
            } else if !follower.writes
                && is_own
                && barrier.dependency.shows.contains(follower.stage)
            {
                if flushes
                    || barrier.past.available.has(
                        writer.command.queue,
                        writer.command.stage,
                        writer.stamp,
                    )
                {
                    settle(barrier.addresses.clone());
                } else {
                    for flusher in flushers
                        .iter()
                        .filter(|flusher| flusher.is_in(&barrier.past))
                    {
                        settle(overlap(&flusher.addresses, &barrier.addresses));
                    }
                }
            }
            if bytes.is_empty() {
                return true;
            }
            flushers.extend(flushes.then_some(barrier));
        }
        false
    }
}

fn overlap(first: &Range<u64>, second: &Range<u64>) -> Range<u64> {
    first.start.max(second.start)..first.end.min(second.end)
}
