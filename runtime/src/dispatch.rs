//! Dispatches: finds the program for a shader's run, and hands it to the engine.

use std::sync::Arc;
use std::time::{Duration, Instant};

use hornito_base::Result;
use hornito_checker::Inspection;
use hornito_engine::{Job, Launch, Program, Runner, Stretch, WorkerPool};
use hornito_memory::{AddressSpace, Resources};

use crate::observe::{Command, Excerpt, Observer};
use crate::shader::Shader;
use crate::watchers::Watchers;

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
    /// Where findings and printed lines go. Without it, the shader's checks and printing do
    /// nothing.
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

    /// What an observer is told of it.
    pub fn launch(&self) -> Launch<'a> {
        let &Self {
            shader,
            base_workgroup,
            workgroup_count,
            push_constants,
            resources,
            address_space,
            ..
        } = self;
        Launch {
            module: shader.module(),
            options: shader.options(),
            bindings: shader.bindings(),
            workgroup_size: shader.workgroup_size(),
            base_workgroup,
            workgroup_count,
            push_constants,
            resources,
            address_space,
        }
    }

    /// Runs `program`, which must be its shader's. A shader has its outline only once it has been
    /// compiled.
    fn run(&self, program: &Program, stretch: Option<&Stretch>, runner: &mut Runner) -> Result<()> {
        let watchers = Watchers {
            inspection: self.inspection,
            observer: self.observer,
            outline: self.shader.outline(),
        };
        runner.run(
            program,
            &Job {
                launch: self.launch(),
                timeout: self.timeout,
                watcher: Some(&watchers),
                stretch,
            },
        )
    }
}

/// Runs dispatches, one at a time, on the calling thread and a pool.
#[derive(Debug)]
pub struct Executor(Runner);

impl Executor {
    /// An executor that shares `pool` with any others.
    pub fn new(pool: Arc<WorkerPool>) -> Self {
        Self(Runner::new(pool))
    }

    /// Runs every workgroup and returns when all have finished. Compiles the shader on its first
    /// dispatch.
    pub fn dispatch(&mut self, dispatch: &Dispatch<'_>) -> Result<()> {
        if dispatch.workgroup_count.contains(&0) {
            return Ok(());
        }
        let dispatch = &Dispatch {
            shader: dispatch.shader.for_push_constants(dispatch.resources),
            ..*dispatch
        };
        match dispatch.observer {
            Some(observer) => self.observe(dispatch, observer),
            None => dispatch.run(
                dispatch.shader.program(&dispatch.launch())?,
                None,
                &mut self.0,
            ),
        }
    }

    /// Runs some workgroups for an observer of events, which sees all or else those of `excerpt`.
    /// Unless the shader has a seed, workgroups are numbered along x, then y, then z.
    ///
    /// Stretches that follow each other on one executor, with one inspection, are checked as one
    /// dispatch.
    pub fn dispatch_stretch(
        &mut self,
        dispatch: &Dispatch<'_>,
        stretch: &Stretch,
        excerpt: Option<&Excerpt>,
    ) -> Result<()> {
        let dispatch = Dispatch {
            shader: dispatch.shader_with_events(),
            ..*dispatch
        };
        let program = match excerpt {
            Some(excerpt) => excerpt.program(),
            None => dispatch.shader.program(&dispatch.launch())?,
        };
        dispatch.run(program, Some(stretch), &mut self.0)
    }

    /// Runs the copy of the shader that has the observer's hooks.
    fn observe(&mut self, dispatch: &Dispatch<'_>, observer: &dyn Observer) -> Result<()> {
        let start = Instant::now();
        let dispatch = Dispatch {
            shader: dispatch.shader.observed(observer.detail()),
            ..*dispatch
        };
        let program = dispatch.shader.program(&dispatch.launch())?;
        let mut serial = (!observer.is_parallel()).then(|| Runner::new(WorkerPool::new(1)));
        let runner = serial.as_mut().unwrap_or(&mut self.0);
        let mut result = Ok(());
        let command = Command::Dispatch {
            launch: &dispatch.launch(),
            preparation: start.elapsed(),
        };
        observer.command(command, &mut || {
            result = dispatch.run(program, None, runner)
        });
        result
    }
}
