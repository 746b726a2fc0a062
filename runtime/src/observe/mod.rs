//! Observers: code that watches commands and shaders run. Plugins, the profiler, the debugger and
//! the simulator are all observers.
//!
//! A dispatch with an [`Observer`] runs a copy of its shader that has probes in it, so one without
//! pays nothing. Lowering puts the probes in and describes them in an [`Outline`]. Each worker's
//! relay turns what they see into [`Event`]s for that worker's [`Watcher`].

mod event;
mod outline;
mod relay;

use std::sync::Arc;
use std::time::Duration;

pub use hornito_base::options::Detail;
pub use hornito_compiler::lower::{Step, Wave};
use hornito_engine::Launch;
pub use hornito_ir::{AccessKind, Scope};
pub use hornito_spirv::scalar::{Notation, Scalar};

pub use self::event::{AccessEvent, Event, Invocations, MemoryName, Words};
pub use self::outline::Outline;
pub(crate) use self::relay::Relay;

/// Something that a queue does.
#[derive(Clone, Copy)]
pub enum Command<'a> {
    /// A dispatch, whose shader is ready to run.
    Dispatch {
        /// What is dispatched.
        launch: &'a Launch<'a>,
        /// How long it took to get the shader ready. Only its first dispatch compiles it.
        preparation: Duration,
    },
    /// A copy, fill, clear, query or event.
    Transfer,
}

/// Watches the commands that it is attached to. See
/// [`Dispatch::observer`](crate::Dispatch::observer).
pub trait Observer: Sync {
    /// What it needs to see.
    fn detail(&self) -> Detail;

    /// Whether a dispatch may have several watchers at once. If not, its workgroups run in turn on
    /// one thread.
    fn is_parallel(&self) -> bool {
        true
    }

    /// Wraps a command. It must call `run` once.
    fn command(&self, _command: Command<'_>, run: &mut dyn FnMut()) {
        run();
    }

    /// The watcher for one thread's share of a dispatch. It is dropped before the command ends.
    fn watch<'a>(
        &'a self,
        launch: &'a Launch<'a>,
        outline: &'a Arc<Outline>,
    ) -> Box<dyn Watcher + 'a>;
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
        self.iter()
            .map(|observer| observer.detail())
            .max()
            .unwrap_or(Detail::Commands)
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

    fn watch<'a>(
        &'a self,
        launch: &'a Launch<'a>,
        outline: &'a Arc<Outline>,
    ) -> Box<dyn Watcher + 'a> {
        let keen = self
            .iter()
            .filter(|observer| observer.detail() > Detail::Commands);
        Box::new(
            keen.map(|observer| observer.watch(launch, outline))
                .collect::<Vec<_>>(),
        )
    }
}

impl Watcher for Vec<Box<dyn Watcher + '_>> {
    fn block(&mut self, block: u32, invocations: u32, subgroups: u32) {
        self.iter_mut()
            .for_each(|watcher| watcher.block(block, invocations, subgroups));
    }

    fn event(&mut self, workgroup: [u32; 3], invocations: Invocations<'_>, event: Event<'_>) {
        self.iter_mut()
            .for_each(|watcher| watcher.event(workgroup, invocations, event));
    }

    fn must_stop(&self) -> bool {
        self.iter().any(|watcher| watcher.must_stop())
    }
}
