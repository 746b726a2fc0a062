//! A run of ops and loads that is interpreted while it is cold, and compiled once it is hot.
//!
//! Compiling starts with one more interpreted run, which looks at each load's offsets. Loads whose lanes lie close
//! together become part of the code. The others stay steps, between pieces of code. If the code then keeps taking
//! detours for some load, the segment is compiled again without it.

use std::ffi::c_void;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicUsize};
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

use rustc_hash::FxHashSet;

use super::load;
use super::locate::Locator;
use crate::exec::environment::Environment;
use crate::exec::mask::Bits;
use crate::exec::program::Step;
use crate::exec::registers::{Register, Registers};
use crate::ir::Space;
use crate::native::{Action, Code, Instruction, Load, Width};

/// After this many granules, interpreting a segment has cost about as much as compiling it will.
pub(in crate::exec) const HOT: u32 = 4096;
/// How many times a segment may be compiled. The last time, it leaves every load that could take a detour to the interpreter.
const GENERATIONS: usize = 4;
/// So many detours within so short a time cost more than leaving their loads to the interpreter would.
const TOO_MANY_DETOURS: (usize, Duration) = (256, Duration::from_millis(2));

#[derive(Debug)]
pub(in crate::exec) struct Member {
    pub instruction: Instruction,
    /// The steps that interpret it.
    pub steps: Range<usize>,
}

#[derive(Debug)]
pub(in crate::exec) struct Segment {
    steps: Vec<Step>,
    members: Vec<Member>,
    /// The regions whose keys are in scalar registers: where the code looks for each, its space, and the register.
    keyed: Vec<(usize, Space, Register)>,
    heat: AtomicU32,
    generation: AtomicUsize,
    plans: [OnceLock<Vec<Piece>>; GENERATIONS],
    detours: Mutex<Detours>,
}

#[derive(Debug)]
enum Piece {
    Steps(Range<usize>),
    Code(Code),
}

#[derive(Debug, Default)]
struct Detours {
    since: Option<Instant>,
    /// The token of each detour since then.
    recent: Vec<u32>,
    /// The loads that are not to be compiled again.
    unfit: FxHashSet<u32>,
}

pub(in crate::exec) unsafe fn run(step: &Step, registers: Registers, live: u32, environment: &mut Environment<'_>) {
    let program = environment.program;
    let segment = &program.segments[step.detail as usize];
    let generation = segment.generation.load(Relaxed);
    let mut run = Run { segment, generation, registers, live, environment };
    // SAFETY: see the parent module. The plan was made from the same steps, for this processor.
    unsafe {
        match segment.plans[generation].get() {
            Some(plan) => run.follow(plan),
            // Asked to compile at once, it has no offsets to look at yet.
            None if program.hot == 0 && generation == 0 => {
                let width = program.isa.native_widths().last().copied().unwrap_or(Width::Ymm);
                run.follow(segment.plans[0].get_or_init(|| segment.plan(&vec![true; segment.members.len()], width)));
            }
            None if segment.heat.fetch_add(live.count_ones(), Relaxed) < program.hot => {
                run.steps(0..segment.steps.len())
            }
            None => run.compile(),
        }
    }
}

impl Segment {
    pub fn new(steps: Vec<Step>, members: Vec<Member>, keyed: Vec<(usize, Space, Register)>) -> Self {
        let (heat, generation, plans, detours) = Default::default();
        Self { steps, members, keyed, heat, generation, plans, detours }
    }

    /// Compiles each run of two or more members that `is_fit` allows.
    fn plan(&self, is_fit: &[bool], width: Width) -> Vec<Piece> {
        let mut pieces = Vec::new();
        // The registers that later pieces read before they write them.
        let mut needed = FxHashSet::default();
        let mut end = self.members.len();
        for flags in is_fit.chunk_by(|a, b| a == b).rev() {
            let members = &self.members[end - flags.len()..end];
            end -= flags.len();
            let mut instructions: Vec<Instruction> = members.iter().map(|member| member.instruction.clone()).collect();
            let mut read_here = FxHashSet::default();
            for instruction in instructions.iter_mut().rev() {
                for (home, is_kept) in &mut instruction.results {
                    *is_kept |= needed.remove(home);
                    read_here.remove(home);
                }
                read_here.extend(instruction.args.iter().copied());
            }
            needed.extend(read_here);
            let code = (flags[0] && members.len() > 1).then(|| Code::compile(&instructions, width));
            let code = code.and_then(|code| code.inspect_err(|error| log::debug!("no native code: {error}")).ok());
            pieces.push(
                code.map_or(Piece::Steps(members[0].steps.start..members[members.len() - 1].steps.end), Piece::Code),
            );
        }
        log::debug!("compiled {} instructions as {} pieces for {width:?}", self.members.len(), pieces.len());
        pieces.reverse();
        pieces
    }

    fn note_detour(&self, generation: usize, token: u32) {
        let Ok(mut detours) = self.detours.try_lock() else { return };
        let (most, period) = TOO_MANY_DETOURS;
        detours.since.get_or_insert_with(Instant::now);
        detours.recent.push(token);
        if detours.recent.len() == most {
            let mut recent = std::mem::take(&mut detours.recent);
            if detours.since.take().is_some_and(|since| since.elapsed() < period) {
                recent.sort_unstable();
                let worst = recent.chunk_by(|a, b| a == b).map(<[_]>::len).max().unwrap_or(0);
                detours
                    .unfit
                    .extend(recent.chunk_by(|a, b| a == b).filter(|same| same.len() * 4 >= worst).map(|same| same[0]));
                self.generation.fetch_max((generation + 1).min(GENERATIONS - 1), Relaxed);
            }
        }
    }
}

/// One run of a segment. Its methods are unsafe on the terms of the kernels.
struct Run<'a, 'b> {
    segment: &'a Segment,
    generation: usize,
    registers: Registers,
    live: u32,
    environment: &'a mut Environment<'b>,
}

impl Run<'_, '_> {
    #[inline(always)]
    unsafe fn steps(&mut self, range: Range<usize>) {
        for step in &self.segment.steps[range] {
            // SAFETY: passed on to the caller.
            unsafe { (step.run)(step, self.registers, self.live, self.environment) };
        }
    }

    #[inline(always)]
    unsafe fn follow(&mut self, plan: &[Piece]) {
        // SAFETY: passed on to the caller. `rescue` expects this context, which outlives the call.
        unsafe {
            for &(position, space, key) in &self.segment.keyed {
                self.environment.refix_region(position, space, self.registers.get::<u64>(key, 0) as u32);
            }
            for piece in plan {
                match piece {
                    Piece::Steps(range) => self.steps(range.clone()),
                    Piece::Code(code) => {
                        let (file, regions) = (self.registers.at(Register::ACTIVE), self.environment.fixed_regions());
                        code.run(file, self.live, regions, rescue, std::ptr::from_mut(self).cast());
                    }
                }
            }
        }
    }

    /// Interprets the segment while noting which loads fit each width, and then compiles it.
    #[cold]
    unsafe fn compile(&mut self) {
        let (segment, widths) = (self.segment, self.environment.program.isa.native_widths());
        let unfit = segment.detours.lock().map(|detours| detours.unfit.clone()).unwrap_or_default();
        let mut fits = vec![Vec::new(); widths.len()];
        for member in &segment.members {
            for (fits, &width) in fits.iter_mut().zip(widths) {
                fits.push(match member.instruction.action {
                    Action::Load(load) if !load.is_local => {
                        let has_index = !member.instruction.args.is_empty();
                        let may_try = !unfit.contains(&load.token) && self.generation + 1 < GENERATIONS;
                        // SAFETY: passed on to the caller.
                        may_try && unsafe { self.fits(&load, has_index, width) }
                    }
                    _ => true,
                });
            }
            // SAFETY: passed on to the caller.
            unsafe { self.steps(member.steps.clone()) };
        }
        // The widest vectors, unless narrower ones let more loads in.
        let best = fits.iter().zip(widths).max_by_key(|(fits, _)| fits.iter().filter(|&&fits| fits).count());
        if let Some((is_fit, &width)) = best {
            segment.plans[self.generation].get_or_init(|| segment.plan(is_fit, width));
        }
    }

    /// Whether the lanes of each vector lie close together now. Where the region ends is left to chance.
    unsafe fn fits(&mut self, load: &Load, has_index: bool, width: Width) -> bool {
        // SAFETY: passed on to the caller.
        unsafe {
            let at = Locator::of(load.token, self.registers, self.environment);
            let mut lanes = super::locate::active_lanes(self.registers, self.live);
            let distance = |lane: usize| at.offset(lane).wrapping_sub(at.offset(lane & !(width.lanes() as usize - 1)));
            at.region(0, self.environment).size >= load.window(width, has_index)
                && lanes.all(|lane| distance(lane) & !load.distances(width) == 0)
        }
    }
}

/// See [`Rescue`](crate::native::Rescue). `context` is a [`Run`]. Nothing here panics.
unsafe extern "C" fn rescue(context: *mut c_void, token: u32, first_lane: usize, active: u32) {
    // SAFETY: `Run::follow` passes itself, and is not using itself meanwhile.
    unsafe {
        let run = &mut *context.cast::<Run<'_, '_>>();
        let at = Locator::of(token, run.registers, run.environment);
        let region = at.region(0, run.environment);
        Bits(active).for_each(|bit| load::one_lane(&at, region, first_lane + bit));
        run.segment.note_detour(run.generation, token);
    }
}
