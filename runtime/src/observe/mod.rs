//! Observers: code that watches commands and shaders run. Plugins, the profiler, the debugger and
//! the simulator are all observers.
//!
//! A dispatch with an [`Observer`] runs a copy of its shader that has probes in it, so one without
//! pays nothing. A probe is an instruction that calls out of the engine, and a hook is a probe that
//! is meant for an observer. Lowering puts the hooks in, and describes them in an [`Outline`].
//! Each worker's relay turns what they see into [`Event`]s for that worker's [`Watcher`].

mod event;
mod outline;
mod relay;

use std::sync::Arc;
use std::time::Duration;

pub use hornito_base::options::Detail;
pub use hornito_compiler::lower::{Step, Wave};
use hornito_engine::Launch;
pub use hornito_engine::Stretch;
pub use hornito_ir::{AccessKind, Scope};
pub use hornito_spirv::scalar::{Notation, Scalar};

pub use self::event::{AccessEvent, Event, Invocations, MemoryName, Words};
pub use self::outline::Outline;
pub(crate) use self::relay::Relay;
pub use crate::shader::{Excerpt, Pace, Reach, Selection};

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
    /// So many `invocations`, in so many `subgroups`, have entered a block. See [`Step::block`].
    fn block(&mut self, _block: u32, _invocations: u64, _subgroups: u64) {}

    /// Something happens to some of a workgroup's invocations, which run it together.
    fn event(&mut self, _workgroup: [u32; 3], _invocations: Invocations<'_>, _event: Event<'_>) {}

    /// Whether to give the dispatch up, which then fails. It is asked after each [`Event::Step`].
    fn must_stop(&self) -> bool {
        false
    }
}
