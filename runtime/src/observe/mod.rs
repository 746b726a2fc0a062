//! Observers: code that watches commands and shaders run. Plugins, the profiler, the debugger and the simulator are
//! all observers.
//!
//! A dispatch with an [`Observer`] runs a copy of its shader that has probes in it, so one without pays nothing.
//! Lowering puts the probes in and describes them in an [`Outline`]. Each worker's relay turns what they see into
//! [`Event`]s for that worker's [`Watcher`].

mod event;
mod expression;
mod outline;
mod plugin;
mod profile;
mod relay;
mod scalar;
mod tools;
mod value;

use std::sync::Arc;
use std::time::{Duration, Instant};

pub use self::event::{Access, AccessKind, Event, Invocations, Region, Words};
pub use self::expression::{Frame, State};
pub(crate) use self::outline::Traffic;
pub use self::outline::{Outline, Step};
pub use self::profile::PROFILE_VERSION;
pub(crate) use self::relay::Relay;
pub use self::scalar::{Notation, Scalar};
pub use self::tools::Tools;
pub use self::value::Value;
use crate::error::Result;
pub use crate::ir::Scope;
pub use crate::lower::Wave;
use crate::{Dispatch, Executor, WorkerPool};

/// How much an observer sees. Each level includes the one before, and is slower.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Detail {
    /// Commands alone. Shaders run as they do unobserved.
    Commands,
    /// How many invocations run each block. Shaders are still optimised.
    Blocks,
    /// Every [`Event`]. Shaders run as they are written, one workgroup at a time on each thread.
    Events,
}

/// Something that a queue does.
#[derive(Clone, Copy)]
pub enum Command<'a> {
    /// A dispatch, whose shader is ready to run.
    Dispatch {
        /// What is dispatched.
        dispatch: &'a Dispatch<'a>,
        /// How long it took to get the shader ready. Only its first dispatch compiles it.
        preparation: Duration,
    },
    /// A copy, fill, clear, query or event.
    Transfer,
}

/// Watches the commands that it is attached to. See [`Dispatch::observer`].
pub trait Observer: Sync {
    /// What it needs to see.
    fn detail(&self) -> Detail;

    /// Whether a dispatch may have several watchers at once. If not, its workgroups run in turn on one thread.
    fn is_parallel(&self) -> bool {
        true
    }

    /// Wraps a command. It must call `run` once.
    fn command(&self, _command: Command<'_>, run: &mut dyn FnMut()) {
        run();
    }

    /// The watcher for one thread's share of a dispatch. It is dropped before the command ends.
    fn watch<'a>(&'a self, dispatch: &'a Dispatch<'a>, outline: &'a Arc<Outline>) -> Box<dyn Watcher + 'a>;
}

/// Sees what one thread runs of a dispatch, in the order in which it runs.
pub trait Watcher {
    /// So many `invocations`, in so many `subgroups`, enter a block. See [`Step::block`].
    fn block(&mut self, _block: u32, _invocations: u32, _subgroups: u32) {}

    /// Something happens to some of a workgroup's invocations, which run it together.
    fn event(&mut self, _workgroup: [u32; 3], _invocations: Invocations<'_>, _event: Event<'_>) {}

    /// Whether to give the dispatch up, which then fails. It is asked after each [`Event::Step`].
    fn must_stop(&self) -> bool {
        false
    }
}

/// Several observers as one. The first wraps the others' commands.
impl Observer for Vec<Box<dyn Observer + '_>> {
    fn detail(&self) -> Detail {
        self.iter().map(|observer| observer.detail()).max().unwrap_or(Detail::Commands)
    }

    fn is_parallel(&self) -> bool {
        self.iter().all(|observer| observer.is_parallel())
    }

    fn command(&self, command: Command<'_>, run: &mut dyn FnMut()) {
        fn nest(observers: &[Box<dyn Observer + '_>], command: Command<'_>, run: &mut dyn FnMut()) {
            match observers.split_first() {
                Some((outer, rest)) => outer.command(command, &mut || nest(rest, command, run)),
                None => run(),
            }
        }
        nest(self, command, run);
    }

    fn watch<'a>(&'a self, dispatch: &'a Dispatch<'a>, outline: &'a Arc<Outline>) -> Box<dyn Watcher + 'a> {
        let keen = self.iter().filter(|observer| observer.detail() > Detail::Commands);
        Box::new(keen.map(|observer| observer.watch(dispatch, outline)).collect::<Vec<_>>())
    }
}

impl Watcher for Vec<Box<dyn Watcher + '_>> {
    fn block(&mut self, block: u32, invocations: u32, subgroups: u32) {
        self.iter_mut().for_each(|watcher| watcher.block(block, invocations, subgroups));
    }

    fn event(&mut self, workgroup: [u32; 3], invocations: Invocations<'_>, event: Event<'_>) {
        self.iter_mut().for_each(|watcher| watcher.event(workgroup, invocations, event));
    }

    fn must_stop(&self) -> bool {
        self.iter().any(|watcher| watcher.must_stop())
    }
}

/// Runs a dispatch for its observer.
pub(crate) fn dispatch(executor: &mut Executor, dispatch: &Dispatch<'_>, observer: &dyn Observer) -> Result<()> {
    let start = Instant::now();
    let dispatch = &Dispatch { shader: dispatch.shader.observed(observer.detail()), ..*dispatch };
    let program = dispatch.shader.program(dispatch)?;
    let mut serial = (!observer.is_parallel()).then(|| Executor::new(WorkerPool::new(1)));
    let (executor, mut result) = (serial.as_mut().unwrap_or(executor), Ok(()));
    let command = Command::Dispatch { dispatch, preparation: start.elapsed() };
    observer.command(command, &mut || result = executor.run(program, dispatch));
    result
}
