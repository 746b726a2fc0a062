//! Runs programs: the batch interpreter, memory access, and scheduling over threads.
//!
//! A batch is one workgroup or several small ones, with a lane for each invocation. A register
//! holds a value for every lane, and a step is a vector loop over registers.

mod allocate;
mod batch;
mod describe;
mod emit;
mod environment;
mod fuse;
mod hot;
mod kernels;
mod listing;
mod mask;
mod pool;
mod program;
mod registers;
mod schedule;
mod select;
mod shape;
mod shuffle;
mod spinning;
#[cfg(test)]
mod tests;
mod worker;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use hornito_base::Result;

pub use self::listing::MachineCode;
pub use self::pool::WorkerPool;
pub use self::program::Program;
use self::schedule::Schedule;
pub use self::shape::Traits;
use self::worker::Worker;
use crate::Launch;
use crate::watcher::Watcher;

/// A dispatch that takes less than this, in nanoseconds, is over before a helper could pay for
/// itself.
const WORTH_SHARING: u64 = 20_000;

/// A launch, with its time limit and those who watch it.
pub struct Job<'a> {
    pub launch: Launch<'a>,
    pub timeout: Option<Duration>,
    /// Without one, the program's probes do nothing.
    pub watcher: Option<&'a dyn Watcher>,
}

/// Runs programs, one at a time, on the calling thread and a pool.
#[derive(Debug)]
pub struct Runner {
    pool: Arc<WorkerPool>,
    worker: Worker,
}

impl Runner {
    pub fn new(pool: Arc<WorkerPool>) -> Self {
        Self {
            pool,
            worker: Worker::default(),
        }
    }

    /// The job has at least one workgroup.
    pub fn run(&mut self, program: &Program, job: &Job<'_>) -> Result<()> {
        let schedule = Schedule::new(program, job, &self.pool);
        if schedule.batches == 1 || self.pool.threads() == 1 {
            self.worker.work(&schedule, |_| {});
            return schedule.result();
        }
        self.pool.share(&schedule, |invite| {
            let is_long = |each: u64, batches: u64| each.saturating_mul(batches) > WORTH_SHARING;
            let last_time = program.batch_time.load(Relaxed).into();
            if last_time == 0 || program.polls || is_long(last_time, schedule.batches) {
                invite();
            }
            let (start, mut done, mut each) = (Instant::now(), 0, last_time);
            self.worker.work(&schedule, |batches| {
                done += batches;
                each = start.elapsed().as_nanos() as u64 / done;
                if is_long(each, schedule.batches - done) {
                    invite();
                }
            });
            program
                .batch_time
                .store(each.min(u32::MAX.into()) as u32, Relaxed);
        });
        schedule.result()
    }
}
