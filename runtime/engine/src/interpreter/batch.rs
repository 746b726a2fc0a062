//! The interpreter's control flow: always run the earliest block at which any lane waits.

use hornito_ir::SiteId;
use hornito_simd::{Simd, Task};

use super::environment::Environment;
use super::mask::Mask;
use super::program::{Edge, Exit, NativeLoop, Program};
use super::registers::{Register, RegisterFile, Registers};
use super::schedule::Watch;

/// Back edges between looks at the outside world.
const PATIENCE: u32 = 128;

/// Lanes that run together, with their registers. A batch is one strand, unless its lanes wait for
/// each other.
#[derive(Debug, Default)]
pub(super) struct Strand {
    pub file: RegisterFile,
    /// The lanes that wait at each block, with the earliest block last.
    pub waiting: Vec<(usize, Mask)>,
    /// The back edges taken in this batch. They outlast a stop, since a loop may stop at a barrier
    /// in every iteration.
    pub repeats: u32,
}

/// Why a strand stopped. Unless it has finished, it can be resumed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stop {
    Finished,
    /// The lanes that wait at the earliest block have long been in a loop that polls memory.
    Spinning,
    Barrier,
    /// The dispatch must end, while this loop was running.
    Interrupted(SiteId),
}

impl Strand {
    /// Runs the waiting lanes. Barriers only stop it if `is_split`.
    ///
    /// # Safety
    /// The register file must have been set up for the environment's program, and the waiting lanes
    /// must be lanes and blocks of that program.
    pub unsafe fn run(
        &mut self,
        environment: &mut Environment<'_>,
        watch: &Watch,
        is_split: bool,
    ) -> Stop {
        let (program, registers) = (environment.program, self.file.registers());
        let Self {
            waiting, repeats, ..
        } = self;
        program.isa.run(Run {
            program,
            registers,
            waiting,
            repeats,
            environment,
            watch,
            is_split,
        })
    }
}

struct Run<'a, 'b> {
    program: &'a Program,
    registers: Registers,
    waiting: &'a mut Vec<(usize, Mask)>,
    repeats: &'a mut u32,
    environment: &'a mut Environment<'b>,
    watch: &'a Watch,
    is_split: bool,
}

impl Task for Run<'_, '_> {
    type Output = Stop;

    #[inline(always)]
    fn run<S: Simd>(mut self, simd: S) -> Stop {
        let mut spins = 0;
        while let Some((block, lanes)) = self.waiting.pop() {
            if let Some(stop) = self.follow(simd, block, &lanes, &mut spins) {
                return stop;
            }
        }
        Stop::Finished
    }
}

impl Run<'_, '_> {
    /// Runs `lanes` from `at` until they return or must let earlier lanes go first. `spins` counts
    /// the back edges of loops that poll memory.
    #[inline(always)]
    fn follow<S: Simd>(
        &mut self,
        simd: S,
        mut at: usize,
        lanes: &Mask,
        spins: &mut u32,
    ) -> Option<Stop> {
        let mut live = self.activate(simd, lanes);
        loop {
            let block = &self.program.blocks[at];
            self.steps(block.steps.clone(), live);
            at = match &block.exit {
                Exit::Return => return None,
                Exit::Jump(edge) => self.take(edge, live),
                Exit::UniformBranch(condition, [yes, no]) => {
                    // SAFETY: the condition is a scalar.
                    let holds = unsafe { self.registers.get::<u64>(*condition, 0) } != 0;
                    self.take(if holds { yes } else { no }, live)
                }
                Exit::Branch(condition, edges) => self.branch(simd, *condition, edges, &mut live),
                Exit::Repeat { edge, polls, site } => {
                    let header = self.take(edge, live);
                    *self.repeats = self.repeats.wrapping_add(1);
                    if self.repeats.is_multiple_of(PATIENCE) && self.watch.must_stop() {
                        return Some(Stop::Interrupted(*site));
                    }
                    *spins += u32::from(*polls);
                    if *spins == PATIENCE {
                        self.park(header, &self.mask(Register::ACTIVE));
                        return Some(Stop::Spinning);
                    }
                    header
                }
                Exit::Barrier if self.is_split => {
                    self.park(at + 1, &self.mask(Register::ACTIVE));
                    return Some(Stop::Barrier);
                }
                Exit::Barrier => at + 1,
                Exit::Loop(number) if self.native_loop(&self.program.loops[*number], live) => {
                    return self.after_loop(simd, &self.program.loops[*number]);
                }
                Exit::Loop(_) => at + 1,
            };
            match self.waiting.last() {
                Some((earliest, lanes)) if *earliest == at => {
                    let lanes = self.mask(Register::ACTIVE).or(lanes);
                    self.waiting.pop();
                    live = self.activate(simd, &lanes);
                }
                Some((earliest, _)) if *earliest < at => {
                    self.park(at, &self.mask(Register::ACTIVE));
                    return None;
                }
                _ => {}
            }
        }
    }

    /// Runs a loop's machine code, if it has any.
    #[inline(always)]
    fn native_loop(&mut self, it: &NativeLoop, live: u32) -> bool {
        // SAFETY: the exits' registers are masks. The rest is as for the steps of the header, which
        // would run next.
        unsafe {
            it.exits
                .iter()
                .for_each(|&(lanes, _)| self.registers.set(lanes, 0, Mask::default()));
            it.hot.run(self.registers, live, self.environment)
        }
    }

    /// Takes back the lanes that have run a loop's machine code.
    #[inline(always)]
    fn after_loop<S: Simd>(&mut self, simd: S, it: &NativeLoop) -> Option<Stop> {
        let mut has_lanes = false;
        for &(lanes, block) in &it.exits {
            let lanes = self.mask(lanes);
            has_lanes = self.activate(simd, &lanes) != 0;
            if has_lanes {
                self.park(block, &lanes);
            }
        }
        (has_lanes && self.watch.must_stop()).then_some(Stop::Interrupted(it.site))
    }

    /// Splits the active lanes. Those that go to the earlier block stay active, and that block is
    /// returned.
    #[inline(always)]
    fn branch<S: Simd>(
        &mut self,
        simd: S,
        condition: Register,
        [yes, no]: &[Edge; 2],
        live: &mut u32,
    ) -> usize {
        let (active, condition) = (self.mask(Register::ACTIVE), self.mask(condition));
        let (taken, others) = (active.and(&condition), active.without(&condition));
        if others.granules(simd) == 0 {
            return self.take(yes, *live);
        }
        if taken.granules(simd) == 0 {
            return self.take(no, *live);
        }
        for (edge, lanes) in [(yes, &taken), (no, &others)] {
            if !edge.moves.is_empty() {
                let live = self.activate(simd, lanes);
                self.take(edge, live);
            }
        }
        let (now, later) = if yes.target <= no.target {
            ((yes, &taken), (no, &others))
        } else {
            ((no, &others), (yes, &taken))
        };
        self.park(later.0.target, later.1);
        *live = self.activate(simd, now.1);
        now.0.target
    }

    #[inline(always)]
    fn take(&mut self, edge: &Edge, live: u32) -> usize {
        self.steps(edge.moves.clone(), live);
        edge.target
    }

    #[inline(always)]
    fn steps(&mut self, range: std::ops::Range<usize>, live: u32) {
        for step in &self.program.steps[range] {
            // SAFETY: `Strand::run` was promised the registers, and `live` came from `activate`.
            unsafe { (step.run)(step, self.registers, live, self.environment) };
        }
    }

    #[inline(always)]
    fn mask(&self, register: Register) -> Mask {
        // SAFETY: it is only given registers that hold masks.
        unsafe { self.registers.get(register, 0) }
    }

    /// Makes `lanes` the active ones, and gives their granules.
    #[inline(always)]
    fn activate<S: Simd>(&mut self, simd: S, lanes: &Mask) -> u32 {
        // SAFETY: every register file starts with the active mask.
        unsafe { self.registers.set(Register::ACTIVE, 0, *lanes) };
        lanes.granules(simd)
    }

    #[inline(always)]
    fn park(&mut self, block: usize, lanes: &Mask) {
        let mut position = self.waiting.len();
        while position > 0 && self.waiting[position - 1].0 < block {
            position -= 1;
        }
        match self.waiting[..position].last_mut() {
            Some((other, present)) if *other == block => *present = present.or(lanes),
            _ => self.waiting.insert(position, (block, *lanes)),
        }
    }
}
