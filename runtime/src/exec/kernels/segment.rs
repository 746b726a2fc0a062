//! A run of ops and loads that is interpreted while it is cold, and compiled once it is hot.
//!
//! Compiling starts with one more interpreted run, which looks at each load's offsets. Loads whose lanes lie close
//! together become part of the code. The others stay steps, between pieces of code. If the code then keeps taking
//! detours for some load, the segment is compiled again: first with the widest window for it, then without it.

use std::ffi::c_void;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicUsize};
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

use rustc_hash::{FxHashMap, FxHashSet};

use super::load;
use super::locate::Locator;
use crate::exec::environment::Environment;
use crate::exec::mask::Bits;
use crate::exec::program::{Program, Step};
use crate::exec::registers::{Register, Registers};
use crate::ir::Space;
use crate::native::{Action, Code, Instruction, Load, Width};

/// After this many granules, interpreting a segment has cost about as much as compiling it will.
pub(in crate::exec) const HOT: u32 = 4096;
/// How many times a segment may be compiled. The last time, it leaves every load that could take a detour to the interpreter.
const GENERATIONS: usize = 5;
/// So many detours within so short a time cost more than leaving their loads to the interpreter would.
const TOO_MANY_DETOURS: (usize, Duration) = (2048, Duration::from_millis(16));

#[derive(Debug)]
pub(in crate::exec) struct Member {
    pub instruction: Instruction,
    /// The steps that interpret it.
    pub steps: Range<usize>,
}

impl Member {
    fn indexed_load(&self) -> Option<&Load> {
        match &self.instruction.action {
            Action::Load(load) if !self.instruction.args.is_empty() => Some(load),
            _ => None,
        }
    }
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
    /// How many times each load has been the reason for compiling again.
    strikes: FxHashMap<u32, u32>,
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
            None if program.hot == 0 && generation == 0 => {
                run.follow(segment.plans[0].get_or_init(|| segment.blind_plan(program)))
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

    /// A plan for when there are no offsets to look at yet.
    #[cold]
    fn blind_plan(&self, program: &Program) -> Vec<Piece> {
        let width = program.isa.native_widths().last().copied().unwrap_or(Width::Ymm);
        let reach = |member: &Member| Some(member.indexed_load().map_or(0, |load| load.widest_reach(width)));
        self.plan(&self.members.iter().map(reach).collect::<Vec<_>>(), width)
    }

    /// Compiles each run of two or more members that have a reach, which for an op means nothing more.
    fn plan(&self, reaches: &[Option<u32>], width: Width) -> Vec<Piece> {
        let mut pieces = Vec::new();
        // The registers that later pieces read before they write them.
        let mut needed = FxHashSet::default();
        let mut end = self.members.len();
        for reaches in reaches.chunk_by(|a, b| a.is_some() == b.is_some()).rev() {
            let members = &self.members[end - reaches.len()..end];
            end -= reaches.len();
            let mut instructions: Vec<Instruction> = members.iter().map(|member| member.instruction.clone()).collect();
            let mut read_here = FxHashSet::default();
            for (instruction, reach) in instructions.iter_mut().zip(reaches).rev() {
                if let Action::Load(load) = &mut instruction.action {
                    load.reach = reach.unwrap_or(0);
                }
                for (home, is_kept) in &mut instruction.results {
                    *is_kept |= needed.remove(home);
                    read_here.remove(home);
                }
                read_here.extend(instruction.args.iter().copied());
            }
            needed.extend(read_here);
            let code = (reaches[0].is_some() && members.len() > 1).then(|| Code::compile(&instructions, width));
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
                for same in recent.chunk_by(|a, b| a == b).filter(|same| same.len() * 4 >= worst) {
                    *detours.strikes.entry(same[0]).or_default() += 1;
                }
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
        let strikes = segment.detours.lock().map(|detours| detours.strikes.clone()).unwrap_or_default();
        let mut reaches = vec![Vec::new(); widths.len()];
        for member in &segment.members {
            for (reaches, &width) in reaches.iter_mut().zip(widths) {
                reaches.push(match member.instruction.action {
                    Action::Load(load) if !load.is_local => match strikes.get(&load.token).copied().unwrap_or(0) {
                        _ if self.generation + 1 == GENERATIONS => None,
                        // SAFETY: passed on to the caller.
                        0 => unsafe { self.reach(&load, width) },
                        // SAFETY: passed on to the caller.
                        1 => unsafe { self.reach(&load, width) }
                            .and(member.indexed_load())
                            .map(|it| it.widest_reach(width)),
                        _ => None,
                    },
                    _ => Some(0),
                });
            }
            // SAFETY: passed on to the caller.
            unsafe { self.steps(member.steps.clone()) };
        }
        // The widest vectors, unless narrower ones let more loads in.
        let best = reaches.iter().zip(widths).max_by_key(|(reaches, _)| reaches.iter().flatten().count());
        if let Some((reaches, &width)) = best {
            segment.plans[self.generation].get_or_init(|| segment.plan(reaches, width));
        }
    }

    /// The reach that a load needs now, if a vector of `width` allows it.
    unsafe fn reach(&self, load: &Load, width: Width) -> Option<u32> {
        // SAFETY: passed on to the caller.
        let reach = unsafe {
            let at = Locator::of(load.token, self.registers, self.environment);
            let distance = |lane: usize| at.offset(lane).wrapping_sub(at.offset(lane & !(width.lanes() as usize - 1)));
            super::locate::active_lanes(self.registers, self.live).fold(0, |reach, lane| reach | distance(lane))
        };
        (reach & !load.widest_reach(width) == 0).then_some(reach)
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
