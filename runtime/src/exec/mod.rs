//! Runs programs: the batch interpreter, memory access, and scheduling over threads.

use std::sync::Arc;
use std::time::Duration;

use crate::error::{Result, unsupported};
use crate::{AddressSpace, Resources, Shader};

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
}

/// Threads that help executors with large dispatches. They start when first needed and are joined on drop.
#[derive(Debug)]
pub struct WorkerPool {}

impl WorkerPool {
    /// A pool with which a dispatch runs on `threads` threads, the caller's included.
    pub fn new(_threads: usize) -> Arc<Self> {
        Arc::new(Self {})
    }
}

/// Runs dispatches, one at a time, on the calling thread and a pool.
#[derive(Debug)]
pub struct Executor {}

impl Executor {
    /// An executor that shares `pool` with any others.
    pub fn new(_pool: Arc<WorkerPool>) -> Self {
        Self {}
    }

    /// Runs every workgroup and returns when all have finished. Compiles the shader on its first dispatch.
    pub fn dispatch(&mut self, _dispatch: &Dispatch<'_>) -> Result<()> {
        Err(unsupported!("dispatching"))
    }
}
