//! Decides when a region is compiled, and gathers the profile that it is compiled for.
//!
//! A region is interpreted while it is cold. As it warms up, some of its runs are rehearsals, which
//! note the indices of its loads. If the code later finds other patterns too often, the region goes
//! through that again.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicI64, AtomicU32, AtomicUsize};
use std::sync::{Mutex, OnceLock};

use hornito_codegen::{Code, CodeRegion, LoadProfile, SAMPLE_LANES, Sample, Width};
use hornito_ir::Space;
use hornito_simd::Bits;

use super::environment::Environment;
use super::mask::GRANULE;
use super::program::Step;
use super::registers::{Register, RegisterFile, Registers};

/// Interpreting an instruction for so many granules costs about as much as compiling it, and the
/// second number is for the pages and system calls of a region.
const HOT: (u32, u32) = (1024, 16384);
/// How many times a region may be compiled.
const GENERATIONS: usize = 6;
/// The rehearsals that precede compiling, on average, and the samples that each takes.
const REHEARSALS: u32 = 8;
const SAMPLES: usize = 4;
/// So many vectors that break their pattern cost about as much as compiling again.
const MOST_DEBT: i64 = 4096;

/// Where a rehearsal finds the operands of a family of loads whose index is varying.
#[derive(Debug)]
pub(super) struct Probe {
    pub family: usize,
    /// The step before which they are in their registers.
    pub step: usize,
    pub index: Register,
    pub base: Register,
}

/// A memory region whose key is in a scalar register: where the code looks for it, its space, and
/// the register.
pub(super) type Keyed = (usize, Space, Register);

#[derive(Debug)]
pub(super) struct Hot {
    region: CodeRegion,
    /// What the interpreter does for the region. For a loop, all of its blocks and edges one after
    /// the other.
    steps: Vec<Step>,
    probes: Vec<Probe>,
    keyed: Vec<Keyed>,
    generation: AtomicUsize,
    /// `None` where the system has refused the code.
    codes: [OnceLock<Option<Code>>; GENERATIONS],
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
        steps: Vec<Step>,
        probes: Vec<Probe>,
        keyed: Vec<Keyed>,
    ) -> Self {
        let (generation, codes, heat, debt, profile) = Default::default();
        Self {
            region,
            steps,
            probes,
            keyed,
            generation,
            codes,
            heat,
            debt,
            profile,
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
    pub(crate) fn compiled_region(&self) -> Option<&CodeRegion> {
        (self.runs.load(Relaxed) > 0).then_some(&self.region)
    }

    /// Runs the region, unless that is left to the caller's interpreting.
    ///
    /// # Safety
    /// As for [`Kernel::run`](hornito_simd::Kernel::run), where the region's steps would run next.
    #[inline]
    pub unsafe fn run(
        &self,
        registers: Registers,
        live: u32,
        environment: &mut Environment<'_>,
    ) -> bool {
        let generation = self.generation.load(Relaxed);
        // SAFETY: passed on to the caller. The code was made for this program's registers and this
        // processor.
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

    /// # Safety
    /// As for [`Self::run`].
    #[inline]
    pub(crate) unsafe fn interpret(
        &self,
        registers: Registers,
        live: u32,
        environment: &mut Environment<'_>,
    ) {
        // SAFETY: passed on to the caller.
        self.steps
            .iter()
            .for_each(|step| unsafe { (step.run)(step, registers, live, environment) });
    }

    #[inline]
    unsafe fn find_regions(&self, registers: Registers, environment: &mut Environment<'_>) {
        for &(position, space, key) in &self.keyed {
            // SAFETY: the key is a scalar.
            environment.refix_region(position, space, unsafe { registers.get::<u64>(key, 0) }
                as u32);
        }
    }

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

    fn threshold(&self) -> u32 {
        HOT.0 + HOT.1 / self.region.instructions.len().max(1) as u32
    }

    #[inline(never)]
    unsafe fn warm_up(
        &self,
        generation: usize,
        registers: Registers,
        live: u32,
        environment: &mut Environment<'_>,
    ) -> bool {
        let (program, granules, threshold) =
            (environment.program, live.count_ones(), self.threshold());
        let is_eager = program.is_eager && generation == 0;
        let heat = self.heat.fetch_add(granules, Relaxed);
        let is_hot = is_eager || heat >= threshold;
        if !is_hot && heat < threshold / 2 {
            return false;
        }
        // A regular interval could keep step with the shader's own periods.
        let mut random = fastrand::Rng::with_seed(heat.into());
        if !is_hot
            && (self.probes.is_empty() && self.region.repeat.is_some()
                || random.u32(..threshold / 2) >= REHEARSALS * granules)
        {
            return false;
        }
        // Other threads go on interpreting.
        let Ok(mut profile) = self.profile.try_lock() else {
            return false;
        };
        // A rehearsal does the work of straight-line code. Otherwise it must leave the registers as
        // they are.
        let is_real = self.region.repeat.is_none() && !is_eager;
        // SAFETY: passed on to the caller. A copy of the registers serves as well as they do.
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
        // SAFETY: passed on to the caller.
        is_real || is_hot && unsafe { self.run(registers, live, environment) }
    }

    unsafe fn rehearse(
        &self,
        profile: &mut LoadProfile,
        random: &mut fastrand::Rng,
        registers: Registers,
        live: u32,
        environment: &mut Environment<'_>,
    ) {
        let pairs = Bits((live | live >> 1) & 0x5555_5555).map(|granule| granule * GRANULE);
        let firsts = random.choose_multiple(pairs, SAMPLES);
        let lanes = environment.program.shape.lanes;
        profile
            .samples
            .resize(self.region.families.len(), Vec::new());
        // SAFETY: passed on to the caller. A probe's index is a vector and its base a scalar.
        unsafe {
            let active =
                |first: usize| registers.get::<u64>(Register::ACTIVE, first / SAMPLE_LANES);
            profile
                .masks
                .extend(firsts.iter().map(|&first| active(first)));
            self.find_regions(registers, environment);
            let mut probes = self.probes.iter().peekable();
            for (position, step) in self.steps.iter().enumerate() {
                while let Some(probe) = probes.next_if(|probe| probe.step == position) {
                    let size = environment
                        .fixed_region(self.region.families[probe.family].region as usize)
                        .size;
                    profile.samples[probe.family].extend(firsts.iter().map(|&first| Sample {
                        indices: std::array::from_fn(|lane| {
                            registers.get(probe.index, (first + lane).min(lanes - 1))
                        }),
                        active: active(first),
                        base: registers.get::<u64>(probe.base, 0) as u32,
                        size,
                    }));
                }
                (step.run)(step, registers, live, environment);
            }
        }
    }
}
