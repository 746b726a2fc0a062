//! Runs programs: the batch interpreter, memory access, and scheduling over threads.
//!
//! A batch is one workgroup or several small ones, with a lane for each invocation. A register holds a value for
//! every lane, and a step is a vector loop over registers.

mod allocate;
mod batch;
mod describe;
mod emit;
mod environment;
mod float_mode;
mod fuse;
mod hot;
mod kernels;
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

pub use self::float_mode::FloatMode;
pub use self::pool::WorkerPool;
pub(crate) use self::program::Program;
use self::schedule::Schedule;
pub(crate) use self::shape::Traits;
use self::worker::Worker;
use crate::check::Inspection;
use crate::error::Result;
use crate::observe::{self, Observer};
use crate::{AddressSpace, Resources, Shader};

/// A dispatch that takes less than this, in nanoseconds, is over before a helper could pay for itself.
const WORTH_SHARING: u64 = 20_000;

/// One run of a shader over a grid of workgroups.
#[derive(Clone, Copy)]
pub struct Dispatch<'a> {
    /// What to run.
    pub shader: &'a Shader,
    /// The id of the first workgroup.
    pub base_workgroup: [u32; 3],
    /// The number of workgroups along each axis.
    pub workgroup_count: [u32; 3],
    /// The push constants, from offset 0.
    pub push_constants: &'a [u8],
    /// The descriptors.
    pub resources: &'a dyn Resources,
    /// The allocations that device addresses may reach.
    pub address_space: &'a AddressSpace,
    /// How long the dispatch may take.
    pub timeout: Option<Duration>,
    /// Where findings and printed lines go. Without it, the shader's checks and printing do nothing.
    pub inspection: Option<&'a Inspection>,
    /// Watches the dispatch run.
    pub observer: Option<&'a dyn Observer>,
}

impl<'a> Dispatch<'a> {
    /// A dispatch from workgroup 0, with no push constants and no time limit.
    pub fn new(
        shader: &'a Shader,
        workgroup_count: [u32; 3],
        resources: &'a dyn Resources,
        address_space: &'a AddressSpace,
    ) -> Self {
        Self {
            shader,
            base_workgroup: [0; 3],
            workgroup_count,
            push_constants: &[],
            resources,
            address_space,
            timeout: None,
            inspection: None,
            observer: None,
        }
    }

    /// The descriptor that a key names.
    pub(crate) fn descriptor(&self, key: u32) -> crate::Descriptor {
        let named = crate::ir::descriptor_of(key).filter(|&(binding, _)| binding < self.shader.bindings().len());
        named.map(|(binding, element)| self.resources.descriptor(binding, element)).unwrap_or_default()
    }
}

/// Runs dispatches, one at a time, on the calling thread and a pool.
#[derive(Debug)]
pub struct Executor {
    pool: Arc<WorkerPool>,
    worker: Worker,
}

impl Executor {
    /// An executor that shares `pool` with any others.
    pub fn new(pool: Arc<WorkerPool>) -> Self {
        Self { pool, worker: Worker::default() }
    }

    /// Runs every workgroup and returns when all have finished. Compiles the shader on its first dispatch.
    pub fn dispatch(&mut self, dispatch: &Dispatch<'_>) -> Result<()> {
        if dispatch.workgroup_count.contains(&0) {
            return Ok(());
        }
        if let Some(observer) = dispatch.observer {
            return observe::dispatch(self, dispatch, observer);
        }
        self.run(dispatch.shader.program(dispatch)?, dispatch)
    }

    pub(crate) fn run(&mut self, program: &Program, dispatch: &Dispatch<'_>) -> Result<()> {
        let schedule = Schedule::new(program, dispatch, self.pool.threads());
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
            program.batch_time.store(each.min(u32::MAX.into()) as u32, Relaxed);
        });
        schedule.result()
    }
}
