//! Runs a shader's code for the batches of a dispatch, on one thread.
//!
//! Each chunk has a frame, and is a coroutine: it runs until it comes to a stop, and the next chunk
//! then does the same. When all have stopped, the runner picks a stop, does what that asks for, and
//! resumes the chunks that wait there. A meeting is only picked when no other stop is left, and then
//! the earliest one.

mod inputs;
mod memory;
mod rescue;
mod steps;

use std::mem::offset_of;
use std::sync::atomic::Ordering::Relaxed;

use hornito_base::Result;
use hornito_ir::{SiteId, Space, Value};
use hornito_memory::RawBytes;
use hornito_simd::Isa;

use self::memory::Memory;
pub use self::memory::Workspace;
use crate::allocate::{FINISHED, Location};
use crate::backend::NO_ESCAPE;
use crate::code::Code;
use crate::interface::{Counter, Counts, StopKind};

/// A bit for each lane of a batch.
pub type LaneSet = [u32; 32];

/// The interpreter of the same shader, after it has run the prologue of a dispatch.
///
/// # Safety
/// What [`Self::region`] gives must be as it says.
pub unsafe trait Interpreter {
    /// The register of a value: a long for a uniform one, and otherwise a bit, a word or a long
    /// for each lane.
    fn register(&mut self, value: Value) -> &mut [u32];

    /// Runs one instruction for `lanes`, from registers to registers.
    fn step(&mut self, instruction: Value, lanes: &LaneSet);

    /// The memory that a key names, which stays valid for the dispatch, with its padding. It is
    /// writable if the space is. Shared memory is that of the batch's first workgroup, and is
    /// followed by that of as many others as the batch has lanes for.
    fn region(&mut self, space: Space, key: u32) -> RawBytes;

    /// Whether the watcher has no use for a probe of an access, whose key is a constant.
    fn is_idle(&mut self, probe: Value) -> bool;

    /// Tells the watcher of entries into a block of the shader's outline.
    fn count(&mut self, block: u32, counts: Counts);

    /// Takes note that an invocation has reached a point of coverage.
    fn reach(&mut self, point: u32);

    /// Whether the dispatch must end early.
    fn must_stop(&self) -> bool;
}

/// Where a batch was when its dispatch had to end.
pub struct Interrupted {
    /// The end of a loop.
    pub site: SiteId,
    /// A lane that was in that loop.
    pub lane: usize,
}

/// Code that is set up for a dispatch.
pub struct Runner<'a> {
    code: &'a Code,
    isa: Isa,
    memory: Memory<'a>,
    /// Where the inputs that change with each batch lie, if the code reads them.
    first_workgroup: [Option<&'a Location>; 3],
    active: Option<&'a Location>,
    /// A bit for each chunk that has any lane to run.
    occupied: u128,
    /// What has yet to be added to the code's counts of the same names.
    starts: u64,
    turns: u64,
}

impl<'a> Runner<'a> {
    /// # Safety
    /// - The code's target is [that of](crate::Target::of) `isa`.
    /// - The code [suits](Code::suits) the dispatch, and `interpreter` is for the same shader and
    ///   seating. It is the one that later calls get, and it outlives the runner's use.
    pub unsafe fn new(
        code: &'a Code,
        isa: Isa,
        workspace: Workspace,
        interpreter: &mut dyn Interpreter,
    ) -> Result<Self> {
        let mut runner = Self {
            code,
            isa,
            memory: Memory::new(code, workspace)?,
            first_workgroup: [None; 3],
            active: None,
            occupied: 0,
            starts: 0,
            turns: 0,
        };
        runner.fill_inputs(interpreter);
        Ok(runner)
    }

    pub fn into_workspace(self) -> Workspace {
        self.memory.workspace
    }

    /// Runs the batch that starts with the workgroup `first`, once it has been [seated](Self::seat).
    pub fn run(
        &mut self,
        first: [u32; 3],
        interpreter: &mut dyn Interpreter,
    ) -> std::result::Result<(), Interrupted> {
        let code = self.code;
        for (location, id) in self.first_workgroup.into_iter().zip(first) {
            if let Some(location) = location {
                self.memory.set_scalar(0, location, id.into());
            }
        }
        // A bit for each chunk that has not finished.
        let mut alive = self.occupied;
        assert!(alive != 0, "a batch has lanes");
        self.starts += u64::from(alive.count_ones());
        let mut resumed = alive;
        let mut position = code.begin;
        loop {
            self.resume(resumed, position, interpreter);
            let Some((number, waiting)) = self.next_stop(&mut alive) else {
                return Ok(());
            };
            let stop = &code.stops[number];
            match &stop.kind {
                StopKind::Meeting => {}
                &StopKind::Turn(site) if interpreter.must_stop() => {
                    let chunk = waiting.trailing_zeros() as usize;
                    let looping = self.memory.scalar(chunk, &stop.pause.inputs[0]);
                    let lane = chunk * code.width + looping.trailing_zeros() as usize;
                    return Err(Interrupted { site, lane });
                }
                StopKind::Turn(_) => self.turns += u64::from(waiting.count_ones()),
                StopKind::Step(step) => self.step(step, &stop.pause, waiting, interpreter),
            }
            resumed = waiting;
            position = stop.pause.resume;
        }
    }

    /// Sets the lanes that the next batches run with. They are those of one or more whole workgroups,
    /// from the first on.
    pub fn seat(&mut self, lanes: &LaneSet) {
        self.occupied = 0;
        for chunk in 0..self.memory.chunks {
            let bits = steps::read_bits(lanes, chunk, self.code.width);
            self.occupied |= u128::from(bits != 0) << chunk;
            if let Some(location) = self.active {
                self.memory.set_scalar(chunk, location, bits);
            }
        }
    }

    /// Runs each of `chunks` from `position` to its next stop.
    #[inline(always)]
    fn resume(&mut self, chunks: u128, position: usize, interpreter: &mut dyn Interpreter) {
        // SAFETY: `new` has been promised the processor and the dispatch that the code is for. Each
        // of the chunks is at `position`, and each escape is answered as it asks.
        let mut escape = unsafe { self.memory.start(chunks, position) };
        while escape != NO_ESCAPE {
            self.answer(escape as usize, interpreter);
            let position = self.code.escapes[escape as usize].pause.resume;
            // SAFETY: as above. The code has just escaped, and goes on from there.
            escape = unsafe { self.memory.reenter(position) };
        }
    }

    /// The stop to go on from, and the chunks that wait there. Takes finished ones out of `alive`.
    #[inline(always)]
    fn next_stop(&self, alive: &mut u128) -> Option<(usize, u128)> {
        if self.code.stops.is_empty() {
            return None;
        }
        if let Some(stop) = self
            .memory
            .common_stop()
            .filter(|_| self.memory.linked == *alive)
        {
            return (stop != FINISHED).then_some((stop as usize, *alive));
        }
        let rank = |stop: u32| (self.code.stops[stop as usize].kind.is_meeting(), stop);
        let mut best = FINISHED;
        let mut waiting = 0;
        for chunk in each(*alive) {
            match self.memory.stop(chunk) {
                FINISHED => *alive &= !(1 << chunk),
                stop if stop == best => waiting |= 1 << chunk,
                stop if best == FINISHED || rank(stop) < rank(best) => {
                    best = stop;
                    waiting = 1 << chunk;
                }
                _ => {}
            }
        }
        (best != FINISHED).then_some((best as usize, waiting))
    }

    /// Gives what the code has counted, and starts again from zero.
    fn take_counts(&mut self, counter: Counter) -> Counts {
        let mut take = |field| {
            let location = Location::State(counter.offset + field);
            let count = self.memory.scalar(0, &location);
            self.memory.set_scalar(0, &location, 0);
            count
        };
        Counts {
            invocations: take(offset_of!(Counts, invocations)),
            subgroups: take(offset_of!(Counts, subgroups)),
        }
    }

    /// Passes on what has been counted: to the watcher, to coverage, and for [`Code::strays`].
    pub fn report(&mut self, interpreter: &mut dyn Interpreter) {
        for &counter in &self.code.counters {
            interpreter.count(counter.block, self.take_counts(counter));
        }
        for flag in &self.code.coverage_flags {
            if self.memory.scalar(0, &Location::State(flag.offset)) != 0 {
                interpreter.reach(flag.point);
            }
        }
        // Threads would contend for the counts, which only matter once there are rescues.
        if self.code.rescues.load(Relaxed) > 0 {
            self.code
                .starts
                .fetch_add(std::mem::take(&mut self.starts), Relaxed);
            self.code
                .turns
                .fetch_add(std::mem::take(&mut self.turns), Relaxed);
        }
    }
}

/// The positions of the bits that are set.
fn each(mut bits: u128) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let first = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        first
    })
}
