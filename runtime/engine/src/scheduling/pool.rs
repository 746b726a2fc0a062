//! The threads that help with large dispatches.
//!
//! A general thread pool would make the caller wait for a sleeping helper to wake, if only to find
//! nothing left. Here the caller withdraws its job when it is done, and waits only for helpers that
//! have started on it.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock, PoisonError, mpsc};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use super::schedule::Schedule;
use super::worker::Worker;

/// How long a thread looks for what it waits for before it sleeps. Dispatches often come in quick
/// succession.
const SPIN: Duration = Duration::from_micros(200);

/// Threads that help runners with large dispatches. They start when first needed and are joined
/// on drop.
#[derive(Debug)]
pub struct WorkerPool {
    threads: usize,
    board: Arc<Board>,
    helpers: OnceLock<Vec<JoinHandle<()>>>,
    pub(super) is_halted: Arc<AtomicBool>,
}

/// Where callers post their jobs, and helpers look for them.
#[derive(Debug, Default)]
struct Board {
    state: Mutex<BoardState>,
    /// The length of `BoardState::jobs`, for spinning on.
    posted: AtomicUsize,
    has_work: Condvar,
    has_left: Condvar,
}

#[derive(Debug, Default)]
struct BoardState {
    jobs: Vec<JobPointer>,
    sleeping_helpers: usize,
    sleeping_callers: usize,
    is_closed: bool,
}

/// A dispatch that helpers may join.
struct SharedJob<'a> {
    pool: &'a WorkerPool,
    schedule: &'a Schedule<'a>,
    /// How many are working on it.
    helpers: AtomicUsize,
}

/// Valid while it is on the board, and after that for each helper that its job has counted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct JobPointer(*const SharedJob<'static>);

// SAFETY: a job is `Sync`.
unsafe impl Send for JobPointer where SharedJob<'static>: Sync {}

impl WorkerPool {
    /// A pool with which a dispatch runs on `threads` threads, the caller's included.
    pub fn new(threads: usize) -> Arc<Self> {
        Arc::new(Self {
            threads: threads.max(1),
            board: Arc::default(),
            helpers: OnceLock::new(),
            is_halted: Arc::default(),
        })
    }

    /// From now on, every dispatch of this pool's runners ends as if it had run out of time.
    pub fn halt(&self) {
        self.is_halted.store(true, Relaxed);
    }

    pub(super) fn threads(&self) -> usize {
        self.threads
    }

    /// Runs `work`, which may at any time call its argument to have the helpers work on `schedule`
    /// too. Returns once they have all left it.
    pub(super) fn share(&self, schedule: &Schedule<'_>, work: impl FnOnce(&mut dyn FnMut())) {
        let job = SharedJob {
            pool: self,
            schedule,
            helpers: 0.into(),
        };
        let mut posting = None;
        work(&mut || _ = posting.get_or_insert_with(|| Posting::new(&job)));
    }

    /// Starts the helpers. One that the system refuses only leaves more work for the others.
    ///
    /// Returns once all are running. A new thread allocates, and the C library aborts if it cannot:
    /// that must not be left for some later time, when memory may be short.
    fn start(&self) -> Vec<JoinHandle<()>> {
        let (starting, all_started) = mpsc::channel::<()>();
        let spawn = |number| {
            let board = self.board.clone();
            let starting = starting.clone();
            let serve = move || {
                drop(starting);
                board.serve();
            };
            std::thread::Builder::new()
                .name(format!("hornito-work-{number}"))
                .spawn(serve)
                .ok()
        };
        let helpers = (1..self.threads).map_while(spawn).collect();
        drop(starting);
        _ = all_started.recv();
        helpers
    }
}

impl Drop for WorkerPool {
    fn drop(&mut self) {
        self.board.lock().is_closed = true;
        self.board.has_work.notify_all();
        for helper in self.helpers.take().unwrap_or_default() {
            _ = helper.join();
        }
    }
}

/// A job on the board. Dropping it withdraws the job and waits for its helpers.
struct Posting<'a>(&'a SharedJob<'a>);

impl<'a> Posting<'a> {
    fn new(job: &'a SharedJob<'a>) -> Self {
        let posting = Self(job);
        let board = &job.pool.board;
        let mut state = board.lock();
        state.jobs.push(posting.pointer());
        board.posted.store(state.jobs.len(), Relaxed);
        let has_sleepers = state.sleeping_helpers > 0;
        drop(state);
        if has_sleepers {
            board.has_work.notify_all();
        }
        job.pool.helpers.get_or_init(|| job.pool.start());
        posting
    }

    fn pointer(&self) -> JobPointer {
        JobPointer(std::ptr::from_ref(self.0).cast())
    }
}

impl Drop for Posting<'_> {
    fn drop(&mut self) {
        let board = &self.0.pool.board;
        let is_alone = || self.0.helpers.load(Acquire) == 0;
        board.withdraw(&mut board.lock(), self.pointer());
        if !spin_until(is_alone) {
            let mut state = board.lock();
            state.sleeping_callers += 1;
            let woken = board.has_left.wait_while(state, |_| !is_alone());
            let mut state = woken.unwrap_or_else(PoisonError::into_inner);
            state.sleeping_callers -= 1;
        }
    }
}

impl Board {
    fn lock(&self) -> MutexGuard<'_, BoardState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn withdraw(&self, state: &mut BoardState, job: JobPointer) {
        state.jobs.retain(|&other| other != job);
        self.posted.store(state.jobs.len(), Relaxed);
    }

    /// A helper's whole life: it works on posted jobs until the pool is dropped.
    fn serve(&self) {
        let mut worker = Worker::default();
        loop {
            let has_seen_work = spin_until(|| self.posted.load(Relaxed) > 0);
            let mut state = self.lock();
            if state.jobs.is_empty() && !has_seen_work && !state.is_closed {
                state.sleeping_helpers += 1;
                state = self
                    .has_work
                    .wait(state)
                    .unwrap_or_else(PoisonError::into_inner);
                state.sleeping_helpers -= 1;
            }
            if state.is_closed {
                return;
            }
            let Some(&pointer) = state.jobs.first() else {
                continue;
            };
            // SAFETY: the job is on the board, and counts this helper before the lock is released.
            // Its owner then waits for the count to drop.
            let job = unsafe { &*pointer.0 };
            let SharedJob {
                schedule, helpers, ..
            } = job;
            helpers.fetch_add(1, Relaxed);
            drop(state);
            worker.work(schedule, |_| {});
            let mut state = self.lock();
            self.withdraw(&mut state, pointer);
            helpers.fetch_sub(1, Release);
            if state.sleeping_callers > 0 {
                self.has_left.notify_all();
            }
        }
    }
}

/// Waits briefly for `condition`, giving way to any thread that has work for the core.
fn spin_until(condition: impl Fn() -> bool) -> bool {
    let start = Instant::now();
    while start.elapsed() < SPIN {
        for _ in 0..64 {
            if condition() {
                return true;
            }
            std::hint::spin_loop();
        }
        std::thread::yield_now();
    }
    false
}
