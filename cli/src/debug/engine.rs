//! Runs a dispatch on a thread of its own, which stands still unless the debugger asks for
//! something: the next chunk of records, or a [skip](Errand) to another workgroup.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use hornito_runtime::check::{Finding, Kind};
use hornito_runtime::{Dispatch, Error, WorkerPool};
use hornito_tools::Reporter;

use super::backup::Backup;
use super::grid::Grid;
use super::pilot;
use super::recorder::Chunk;
use super::tripwire::Tripwire;

/// How often a skip looks for an interruption.
const POLL: Duration = Duration::from_millis(10);
/// How long an interrupted skip waits for its workgroup to end. Leaving one in the middle means
/// that all the earlier ones must run again.
const GRACE: Duration = Duration::from_millis(300);

pub(crate) enum Request {
    Record,
    Skip(Errand),
}

/// Asks the engine to come to the start of a workgroup without recording. Workgroups go by their
/// [numbers](Grid).
#[derive(Default)]
pub(crate) struct Errand {
    /// The engine goes to the start of these, back if need be. It then goes on to their end, unless
    /// a tripwire or a new finding stops it first.
    pub workgroups: Range<u64>,
    pub tripwires: Vec<Tripwire>,
    /// The workgroups in which the tripwires do not count.
    pub passed: BTreeSet<u64>,
    /// Whether to stop ahead of a workgroup whose ids suit a condition, without trying the rest of
    /// the condition first.
    pub guesses: bool,
}

impl Errand {
    /// One that only a new finding can stop.
    pub fn to(workgroup: u64) -> Self {
        Self {
            workgroups: workgroup..workgroup,
            ..Self::default()
        }
    }
}

/// Where a skip has ended.
pub(crate) struct Arrival {
    /// The workgroup that is about to start.
    pub next: u64,
    pub cause: Cause,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Cause {
    /// The errand is done, or has been interrupted between two workgroups.
    Plain,
    /// The workgroup's ids suit a breakpoint.
    Guess,
    /// Something has happened in the workgroups before `end`, which must now be recorded.
    Alarm { end: u64 },
}

pub(crate) enum Response {
    Chunk(Chunk),
    Arrived(Arrival),
    /// There is nothing more to record.
    Over,
}

/// What the debugger, the engine's thread and its watchers all see.
pub(crate) struct Shared<'a> {
    pub grid: Grid,
    /// Knows the suppressions.
    pub filter: &'a Reporter,
    /// Absent if every workgroup is to be recorded.
    pub backup: Option<Arc<Backup>>,
    /// The workgroup that is running, or that runs next.
    current: AtomicU64,
    /// The findings of the workgroups before this one are known.
    explored: AtomicU64,
    /// The workgroups before this one have shown no defect that makes results depend on how the
    /// shader is compiled.
    trusted: AtomicU64,
    pause: AtomicBool,
    /// The pool of the workgroups that are being skipped, until it is halted.
    pool: Mutex<Option<Arc<WorkerPool>>>,
}

impl Shared<'_> {
    pub fn current(&self) -> u64 {
        self.current.load(Relaxed)
    }

    pub fn finish_workgroup(&self) {
        let next = self.current.fetch_add(1, Relaxed) + 1;
        self.explored.fetch_max(next, Relaxed);
    }

    pub fn rewind(&self) {
        self.current.store(0, Relaxed);
    }

    /// Whether the current workgroup has run to its end before.
    pub fn is_explored(&self) -> bool {
        self.current() < self.explored.load(Relaxed)
    }

    pub fn trusted(&self) -> u64 {
        self.trusted.load(Relaxed)
    }

    /// Takes note of a finding in a workgroup. Gives whether fewer are now trusted.
    pub fn distrust(&self, finding: &Finding, workgroup: u64) -> bool {
        let has_one_outcome = finding.kind == Kind::OutOfBounds || finding.same_value;
        // An uninitialised variable holds what any earlier workgroup has left there.
        let first = match finding.kind {
            Kind::Uninitialized => 0,
            _ => workgroup,
        };
        !has_one_outcome && self.trusted.fetch_min(first, Relaxed) > first
    }

    /// Whether a skip is to end after the current workgroup.
    pub fn must_pause(&self) -> bool {
        self.pause.load(Relaxed)
    }

    pub fn set_pause(&self, must_pause: bool) {
        self.pause.store(must_pause, Relaxed);
    }

    /// Gives up the workgroup that is being skipped, if there is one.
    pub fn halt(&self) {
        if let Some(pool) = self.pool().take() {
            pool.halt();
        }
    }

    /// Lets [`Self::halt`] act on `pool` during `run`. Gives `None` if it has.
    pub fn unless_halted<T>(&self, pool: &Arc<WorkerPool>, run: impl FnOnce() -> T) -> Option<T> {
        *self.pool() = Some(pool.clone());
        let result = run();
        self.pool().take().map(|_| result)
    }

    fn pool(&self) -> MutexGuard<'_, Option<Arc<WorkerPool>>> {
        self.pool.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The engine's ends of the channels.
pub(crate) struct Line {
    requests: Mutex<Receiver<Request>>,
    responses: Sender<Response>,
}

impl Line {
    /// Gives `None` once the debugger has left the dispatch.
    pub fn wait(&self) -> Option<Request> {
        let requests = self.requests.lock();
        requests.unwrap_or_else(PoisonError::into_inner).recv().ok()
    }

    pub fn send(&self, response: Response) {
        _ = self.responses.send(response);
    }
}

/// The debugger's ends of the channels. Dropping it gives the dispatch up.
pub(crate) struct PausedDispatch<'a> {
    shared: &'a Shared<'a>,
    requests: Sender<Request>,
    responses: Receiver<Response>,
}

impl PausedDispatch<'_> {
    pub fn grid(&self) -> Grid {
        self.shared.grid
    }

    /// The workgroup that is running, or that runs next.
    pub fn current(&self) -> u64 {
        self.shared.current()
    }

    /// Gives `None` once the dispatch is over.
    pub fn next_chunk(&self) -> Option<Chunk> {
        self.requests.send(Request::Record).ok()?;
        match self.responses.recv().ok()? {
            Response::Chunk(chunk) => Some(chunk),
            _ => None,
        }
    }

    pub fn can_skip(&self) -> bool {
        (self.shared.backup.as_ref()).is_some_and(|backup| backup.is_complete())
    }

    /// Asks `is_interrupted` now and then, and tells it whether the engine is only repeating
    /// workgroups. Gives `None` if the dispatch fails.
    pub fn skip(
        &self,
        errand: Errand,
        mut is_interrupted: impl FnMut(bool) -> bool,
    ) -> Option<Arrival> {
        let first = errand.workgroups.start;
        let mut furthest = 0;
        let mut deadline = None;
        self.shared.set_pause(false);
        self.requests.send(Request::Skip(errand)).ok()?;
        loop {
            match self.responses.recv_timeout(POLL) {
                Ok(Response::Arrived(arrival)) => return Some(arrival),
                Err(RecvTimeoutError::Timeout) => {}
                _ => return None,
            }
            let current = self.shared.current();
            furthest = current.max(furthest);
            if is_interrupted(self.shared.is_explored() && current < first.max(furthest)) {
                self.shared.set_pause(true);
                deadline = Some(Instant::now() + GRACE);
            } else if self.shared.must_pause() && deadline.is_some_and(|it| it < Instant::now()) {
                self.shared.halt();
            }
        }
    }
}

/// Gives `consumer` an engine for the dispatch. Returns what that gives, and how the dispatch
/// ended. Unless `may_skip`, every workgroup is recorded.
pub(crate) fn attend<T>(
    dispatch: &Dispatch<'_>,
    filter: &Reporter,
    may_skip: bool,
    consumer: impl FnOnce(PausedDispatch<'_>) -> T,
) -> (T, Result<(), Error>) {
    let grid = Grid::of(dispatch);
    let invocations = grid
        .total()
        .saturating_mul(dispatch.shader.invocations().into());
    // What a seed makes of undefined values depends on the very program that runs.
    let may_skip = may_skip && dispatch.shader.options().seed.is_none();
    let shared = &Shared {
        grid,
        filter,
        backup: may_skip.then(|| Backup::new(invocations).into()),
        current: 0.into(),
        explored: 0.into(),
        trusted: u64::MAX.into(),
        pause: false.into(),
        pool: Mutex::default(),
    };
    let (requests, requested) = mpsc::channel();
    let (responder, responses) = mpsc::channel();
    let line = Line {
        requests: requested.into(),
        responses: responder,
    };
    thread::scope(|scope| {
        let worker = scope.spawn(move || pilot::serve(dispatch, shared, &line));
        let outcome = consumer(PausedDispatch {
            shared,
            requests,
            responses,
        });
        let result = worker.join();
        (
            outcome,
            result.unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
        )
    })
}
