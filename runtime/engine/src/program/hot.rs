//! Decides when a segment or a loop is compiled, and gathers the profile that it is compiled for.
//!
//! Its steps are interpreted while it is cold. As it warms up, some of its runs are *rehearsals*,
//! which note the indices of its loads. The code is made for the patterns in those. Each vector
//! that later breaks its pattern adds to a *debt*. When the debt grows too large, the region warms
//! up again, and is compiled in a new *generation*.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicI64, AtomicU32, AtomicUsize};
use std::sync::{Mutex, OnceLock};

use hornito_codegen::{Code, CodeRegion, LoadProfile, SAMPLE_LANES, Sample, Width};
use hornito_ir::Space;
use hornito_simd::Bits;

use super::ProgramStep;
use super::environment::Environment;
use crate::mask::GRANULE;
use crate::registers::{Register, RegisterFile, Registers};

/// Interpreting an instruction for so many granules costs about as much as compiling it.
const COMPILE_COST: u32 = 1024;
/// What the pages and system calls of a region cost, in the same unit.
const REGION_COST: u32 = 16384;
/// How many times a region may be compiled.
const GENERATIONS: usize = 6;
/// The rehearsals that precede compiling, on average.
const REHEARSALS: u32 = 8;
/// The samples that each rehearsal takes.
const SAMPLES: usize = 4;
/// The bits of the even granules. A sample is a pair of granules, and starts at one of these.
const EVEN_GRANULES: u32 = 0x5555_5555;
/// So many vectors that break their pattern cost about as much as compiling again.
const MOST_DEBT: i64 = 4096;

/// Where a rehearsal finds the operands of a family of loads whose index is varying.
#[derive(Debug)]
pub(crate) struct IndexTap {
    pub family: usize,
    /// The step before which they are in their registers.
    pub step: usize,
    pub index: Register,
    pub base: Register,
}

/// A region of memory whose key is in a scalar register.
#[derive(Clone, Copy, Debug)]
pub(crate) struct KeyedRegion {
    /// Where among the fixed regions the code looks for it.
    pub position: usize,
    pub space: Space,
    pub key: Register,
}

/// A segment or a loop, with the machine code that it has earned so far.
#[derive(Debug)]
pub(crate) struct Hot {
    region: CodeRegion,
    /// What the interpreter does for the region. For a loop, all of its blocks and edges one after
    /// the other.
    steps: Vec<ProgramStep>,
    taps: Vec<IndexTap>,
    keyed: Vec<KeyedRegion>,
    generation: AtomicUsize,
    /// `None` where the system has refused the code.
    codes: [OnceLock<Option<Code>>; GENERATIONS],
    /// The granules that have been interpreted.
    heat: AtomicU32,
    debt: AtomicI64,
    profile: Mutex<LoadProfile>,
    /// How often machine code has run.
    #[cfg(test)]
    runs: AtomicU32,
}

impl Hot {
    pub fn new(
        region: CodeRegion,
        steps: Vec<ProgramStep>,
        taps: Vec<IndexTap>,
        keyed: Vec<KeyedRegion>,
    ) -> Self {
        Self {
            region,
            steps,
            taps,
            keyed,
            generation: 0.into(),
            codes: Default::default(),
            heat: 0.into(),
            debt: 0.into(),
            profile: Mutex::default(),
            #[cfg(test)]
            runs: AtomicU32::new(0),
        }
    }

    /// What could be compiled.
    pub fn region(&self) -> &CodeRegion {
        &self.region
    }

    /// The region, if it has run as machine code.
    #[cfg(test)]
    pub fn compiled_region(&self) -> Option<&CodeRegion> {
        (self.runs.load(Relaxed) > 0).then_some(&self.region)
    }

    /// Runs the region. Returns false if it has not, and the caller must interpret it.
    ///
    /// # Safety
    /// - The region is of the environment's program, and its steps would run next.
    /// - `registers` were set up for that program.
    /// - `live` holds exactly the granules that have an active lane, and is not empty.
    #[inline]
    pub unsafe fn run(
        &self,
        registers: Registers,
        live: u32,
        environment: &mut Environment<'_>,
    ) -> bool {
        let generation = self.generation.load(Relaxed);
        // SAFETY: the code was compiled for this program's lanes and instruction set, and names the
        // same registers as the steps. The environment holds the program's fixed regions.
        unsafe {
            match self.codes[generation].get() {
                Some(Some(code)) => {
                    self.find_regions(registers, environment);
                    let excess = code.run(
                        registers.at(Register::ACTIVE),
                        live,
                        environment.fixed_regions(),
                    );
                    self.account(generation, excess);
                    #[cfg(test)]
                    self.runs.fetch_add(1, Relaxed);
                    true
                }
                Some(None) => false,
                None => self.warm_up(generation, registers, live, environment),
            }
        }
    }

    /// Runs the steps of a segment.
    ///
    /// # Safety
    /// The three duties of [`Self::run`] hold.
    #[inline]
    pub unsafe fn interpret(
        &self,
        registers: Registers,
        live: u32,
        environment: &mut Environment<'_>,
    ) {
        for step in &self.steps {
            // SAFETY: the step was emitted for its kernel, in the program that the registers were
            // set up for. No step changes the active mask, so `live` stays right.
            unsafe { (step.run)(step, registers, live, environment) };
        }
    }

    /// Looks up the regions of memory whose keys are in registers.
    ///
    /// # Safety
    /// `registers` were set up for the region's program.
    #[inline]
    unsafe fn find_regions(&self, registers: Registers, environment: &mut Environment<'_>) {
        for &KeyedRegion {
            position,
            space,
            key,
        } in &self.keyed
        {
            // SAFETY: the key is a scalar of the region's program.
            let key = unsafe { registers.scalar_word(key) };
            environment.refix_region(position, space, key);
        }
    }

    /// Adds the `excess` misses of one run to the debt.
    ///
    /// Threads may lose each other's updates. They only write while there is a debt, so they seldom
    /// contend.
    #[inline]
    fn account(&self, generation: usize, excess: i64) {
        let old = self.debt.load(Relaxed);
        let new = (old + excess).max(0);
        if new == old || generation + 1 == GENERATIONS {
            return;
        }
        let is_too_much = new > MOST_DEBT << generation;
        self.debt.store(if is_too_much { 0 } else { new }, Relaxed);
        if is_too_much {
            self.heat.store(self.threshold() / 2, Relaxed);
            self.generation.fetch_max(generation + 1, Relaxed);
        }
    }

    /// The heat at which the region is compiled.
    fn threshold(&self) -> u32 {
        COMPILE_COST + REGION_COST / self.region.instructions.len().max(1) as u32
    }

    /// Counts a run that has no code, and may rehearse or compile. Returns as [`Self::run`] does.
    ///
    /// # Safety
    /// The three duties of [`Self::run`] hold.
    #[inline(never)]
    unsafe fn warm_up(
        &self,
        generation: usize,
        registers: Registers,
        live: u32,
        environment: &mut Environment<'_>,
    ) -> bool {
        let program = environment.program;
        let granules = live.count_ones();
        let threshold = self.threshold();
        let is_eager = program.is_eager && generation == 0;
        let heat = self.heat.fetch_add(granules, Relaxed);
        let is_hot = is_eager || heat >= threshold;
        if !is_hot && heat < threshold / 2 {
            return false;
        }
        // A regular interval could keep step with the shader's own periods.
        let mut random = fastrand::Rng::with_seed(heat.into());
        // Rehearsing a loop does none of its work, so it must have indices to note.
        let is_pointless = self.taps.is_empty() && self.region.repeat.is_some();
        if !is_hot && (is_pointless || random.u32(..threshold / 2) >= REHEARSALS * granules) {
            return false;
        }
        // Other threads go on interpreting.
        let Ok(mut profile) = self.profile.try_lock() else {
            return false;
        };
        // A rehearsal does the work of straight-line code. Otherwise it must leave the registers as
        // they are.
        let is_real = self.region.repeat.is_none() && !is_eager;
        // SAFETY: the registers were set up for the program, so their file has its size, and a copy
        // of it is set up too.
        unsafe {
            if is_real {
                self.rehearse(&mut profile, &mut random, registers, live, environment);
            } else if let Ok(mut copy) =
                RegisterFile::copy_of(registers, program.register_file_size)
            {
                self.rehearse(
                    &mut profile,
                    &mut random,
                    copy.registers(),
                    live,
                    environment,
                );
            }
        }
        if is_hot {
            self.codes[generation].get_or_init(|| {
                let code = Code::compile(
                    &self.region,
                    &profile,
                    program.shape.lanes,
                    Width::of(program.isa)?,
                );
                // Later generations must serve these patterns too.
                profile.thin_out();
                code.inspect_err(|error| log::debug!("no native code: {error}"))
                    .ok()
            });
        }
        // SAFETY: unless the rehearsal was real, nothing has changed, so the duties still hold.
        is_real || is_hot && unsafe { self.run(registers, live, environment) }
    }

    /// Runs each step once, and adds samples of the indices to `profile`.
    ///
    /// # Safety
    /// The three duties of [`Self::run`] hold.
    unsafe fn rehearse(
        &self,
        profile: &mut LoadProfile,
        random: &mut fastrand::Rng,
        registers: Registers,
        live: u32,
        environment: &mut Environment<'_>,
    ) {
        let pairs = Bits((live | live >> 1) & EVEN_GRANULES).map(|granule| granule * GRANULE);
        let firsts = random.choose_multiple(pairs, SAMPLES);
        let lanes = environment.program.shape.lanes;
        profile
            .samples
            .resize(self.region.families.len(), Vec::new());
        // SAFETY: the steps run as in `interpret`. A tap's index is a vector of words, which is
        // read within the program's lanes, and its base is a scalar. The active mask has 64 bits
        // for each pair of granules.
        unsafe {
            let active =
                |first: usize| registers.get::<u64>(Register::ACTIVE, first / SAMPLE_LANES);
            profile
                .masks
                .extend(firsts.iter().map(|&first| active(first)));
            self.find_regions(registers, environment);
            let mut taps = self.taps.iter().peekable();
            for (position, step) in self.steps.iter().enumerate() {
                while let Some(tap) = taps.next_if(|tap| tap.step == position) {
                    let size = environment
                        .fixed_region(self.region.families[tap.family].region as usize)
                        .size;
                    profile.samples[tap.family].extend(firsts.iter().map(|&first| Sample {
                        indices: std::array::from_fn(|lane| {
                            registers.get(tap.index, (first + lane).min(lanes - 1))
                        }),
                        active: active(first),
                        base: registers.scalar_word(tap.base),
                        size,
                    }));
                }
                (step.run)(step, registers, live, environment);
            }
        }
    }
}
