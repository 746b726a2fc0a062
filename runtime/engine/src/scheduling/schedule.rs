//! Divides a dispatch into batches, which threads claim in order.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use hornito_base::{Error, Result};

use crate::job::Job;
use crate::program::Program;
use crate::strand::{StopSignal, shuffle};

/// The most batches in one claim. Longer claims would save little, and balance the threads worse.
const LONGEST_CLAIM: u64 = 64;
/// The nanoseconds that a claim should last at least, to be worth its own cost.
const SHORTEST_CLAIM_TIME: u64 = 2000;

/// What all threads of a dispatch share.
pub(super) struct Schedule<'a> {
    pub program: &'a Program,
    pub job: &'a Job<'a>,
    pub signal: StopSignal,
    /// The workgroups in a full batch.
    pub batch_size: u32,
    pub batches: u64,
    /// The axis along which a batch's workgroups lie.
    axis: usize,
    /// The number of batches along each axis.
    grid: [u32; 3],
    threads: u64,
    /// The nanoseconds that a batch of the last shared dispatch has taken, or 0.
    pub batch_time: u64,
    /// The number of the first batch that has not been claimed.
    next: OwnLine,
    error: OnceLock<Error>,
}

/// Keeps a counter that all threads write away from the fields that they only read.
#[repr(align(128))]
struct OwnLine(AtomicU64);

pub(super) struct Batch {
    /// The id of its first workgroup.
    pub first: [u32; 3],
    pub workgroups: usize,
}

impl<'a> Schedule<'a> {
    /// The dispatch has at least one workgroup.
    pub fn new(
        program: &'a Program,
        job: &'a Job<'a>,
        threads: usize,
        is_halted: Arc<AtomicBool>,
    ) -> Self {
        let axis = program.shape.axis();
        let mut grid = job.launch.workgroup_count;
        let volume = |grid: [u32; 3]| grid.into_iter().map(u64::from).fold(1, u64::saturating_mul);
        // With few workgroups, narrower batches leave some for every thread.
        let parts = if threads > 1 { 2 * threads as u64 } else { 1 };
        let share = volume(grid)
            .div_ceil(parts)
            .min(program.shape.workgroups as u64);
        let batch_size = grid[axis].min(share as u32);
        grid[axis] = grid[axis].div_ceil(batch_size);
        let deadline = job
            .timeout
            .and_then(|timeout| Instant::now().checked_add(timeout));
        let signal = StopSignal::new(is_halted, deadline);
        let batches = volume(grid);
        let threads = threads as u64;
        Self {
            program,
            job,
            signal,
            batch_size,
            batches,
            axis,
            grid,
            threads,
            batch_time: program.batch_time.load(Relaxed).into(),
            next: OwnLine(job.stretch.map_or(0, |it| it.batches().start).into()),
            error: OnceLock::new(),
        }
    }

    /// The next batches. Long claims keep each thread in its own stretch of memory. They start short
    /// if their cost is not known yet, and end short, so that the threads finish together.
    pub fn claim(&self) -> Option<Claim<'_>> {
        let taken = self.next.0.load(Relaxed);
        let left = self.batches.checked_sub(taken).filter(|&left| left > 0)?;
        if self.job.stretch.is_some_and(|it| taken >= it.batches().end) {
            return None;
        }
        // A thread that holds batches which it has not started would keep those who wait for them
        // waiting, and would not notice that its stretch has been cut short.
        let length = if self.program.polls || self.job.stretch.is_some() {
            1
        } else {
            let fair = left / (2 * self.threads);
            let length = match SHORTEST_CLAIM_TIME.checked_div(self.batch_time) {
                Some(least) => fair.max(least.min(left)),
                None => fair.min(taken),
            };
            length.clamp(1, LONGEST_CLAIM)
        };
        let start = self.next.0.fetch_add(length, Relaxed);
        (start < self.batches).then(|| Claim {
            schedule: self,
            numbers: start..self.batches.min(start + length),
        })
    }

    /// How many batches no thread has claimed yet.
    pub fn unclaimed(&self) -> u64 {
        self.batches.saturating_sub(self.next.0.load(Relaxed))
    }

    /// Ends the dispatch. The first error is its result.
    pub fn fail(&self, error: Error) {
        _ = self.error.set(error);
        self.signal.fail();
    }

    pub fn result(self) -> Result<()> {
        self.error.into_inner().map_or(Ok(()), Err)
    }
}

/// Batches that one thread has taken, and that no other will.
pub(super) struct Claim<'a> {
    schedule: &'a Schedule<'a>,
    numbers: Range<u64>,
}

impl Claim<'_> {
    pub fn remaining(&self) -> u64 {
        self.numbers.end - self.numbers.start
    }
}

impl Iterator for Claim<'_> {
    type Item = Batch;

    #[inline(always)]
    fn next(&mut self) -> Option<Batch> {
        let number = self.numbers.next()?;
        let &Schedule {
            job,
            axis,
            grid,
            batch_size,
            ..
        } = self.schedule;
        // Workgroups that wait for earlier ones must start in order.
        let program = self.schedule.program;
        let seed = program.context.seed.filter(|_| !program.polls);
        let number = seed.map_or(number, |seed| {
            shuffle::permute(seed, self.schedule.batches, number)
        });
        let [width, height, _] = grid.map(u64::from);
        // Most batches lie in the first row or the first layer, and are spared a slow division.
        let split = |number: u64, size: u64| {
            if number < size {
                (0, number)
            } else {
                (number / size, number % size)
            }
        };
        let (row, x) = split(number, width);
        let (z, y) = split(row, height);
        // Indexing by the axis would keep these in memory, and stall the loads that follow.
        let along = |own: usize, at: u64| at as u32 * if own == axis { batch_size } else { 1 };
        let [x, y, z] = [along(0, x), along(1, y), along(2, z)];
        let position = match axis {
            0 => x,
            1 => y,
            _ => z,
        };
        let base = job.launch.base_workgroup;
        Some(Batch {
            first: [
                base[0].wrapping_add(x),
                base[1].wrapping_add(y),
                base[2].wrapping_add(z),
            ],
            workgroups: batch_size.min(job.launch.workgroup_count[axis] - position) as usize,
        })
    }
}
