//! One thread's share of a dispatch: sets up its registers, then runs the batches that it claims.

use hornito_base::error::guard;
use hornito_base::{Error, Result};
use hornito_codegen::{Interrupted, Workspace};
use hornito_ir::{Input, SiteId};
use hornito_simd::FloatMode;

use super::schedule::{Batch, Schedule};
use crate::mask::{GRANULE, Mask};
use crate::native::{Bridge, Tier};
use crate::program::{
    BatchShape, ENTRY, Environment, PROLOGUE, Preset, PresetRegister, Program, WorkerStorage,
};
use crate::registers::Register;
use crate::strand::{Stop, Strand, Waiting, shuffle, spinning};
use crate::watcher::{Interruption, LoopingInvocation};

/// What a thread keeps from one dispatch to the next.
#[derive(Debug, Default)]
pub(super) struct Worker {
    strand: Strand,
    storage: WorkerStorage,
    workspace: Workspace,
    /// The id of the program whose presets are in the registers, or 0.
    loaded: u64,
    /// Where that program wants the id of its batch's first workgroup.
    first_workgroup: Vec<AxisRegister>,
    /// Where it wants the number of workgroups.
    workgroup_count: Vec<AxisRegister>,
}

/// A scalar register that takes one component of a three-dimensional input.
#[derive(Clone, Copy, Debug)]
struct AxisRegister {
    axis: usize,
    register: Register,
}

impl Worker {
    /// Runs batches until none is left. After each claim, calls `progress` with its length. A
    /// failure stops all workers.
    pub fn work(&mut self, schedule: &Schedule<'_>, progress: impl FnMut(u64)) {
        if let Err(error) = guard(|| self.try_work(schedule, progress)) {
            *self = Self::default();
            schedule.fail(error);
        }
    }

    fn try_work(&mut self, schedule: &Schedule<'_>, mut progress: impl FnMut(u64)) -> Result<()> {
        let program = schedule.program;
        let job = schedule.job;
        let Some(mut claim) = schedule.claim() else {
            return Ok(());
        };
        let _mode = FloatMode::enter(program.context.preserve_denormals);
        self.load(program)?;
        let mut batches = BatchRunner {
            schedule,
            strand: &mut self.strand,
            environment: Environment::new(program, job, &mut self.storage)?,
            full: program.shape.mask(schedule.batch_size as usize),
        };
        let whole = Batch {
            first: [0; 3],
            workgroups: schedule.batch_size as usize,
        };
        // SAFETY: `load` has set the strand's file up, and has listed these scalars. A full batch
        // fits the program's shape.
        unsafe {
            batches.set(&self.workgroup_count, job.launch.workgroup_count);
            batches.run(PROLOGUE, whole)?;
        }
        let workgroups = schedule.batches.saturating_mul(schedule.batch_size.into());
        let may_lack_padding = job.launch.address_space.has_unpadded();
        let mut tier = Tier::new(program, &mut self.workspace, workgroups, may_lack_padding);
        batches.strand.work = 0;
        // SAFETY: the file is set up, and the prologue has run.
        unsafe { tier.review(&mut batches.bridge(), 0, 0)? };
        loop {
            let count = claim.remaining();
            while let Some(batch) = claim.next() {
                let later = || {
                    (schedule.unclaimed() + claim.remaining())
                        .saturating_mul(schedule.batch_size.into())
                };
                // SAFETY: the file is still set up, and `load` has listed these scalars too. The
                // schedule's batches fit the program's shape.
                unsafe { batches.run_batch(&mut tier, &self.first_workgroup, batch, later)? };
            }
            // SAFETY: as before the first batch.
            unsafe { tier.review(&mut batches.bridge(), 0, 0)? };
            progress(count);
            let Some(next) = schedule.claim() else {
                return Ok(());
            };
            if schedule.signal.must_stop() {
                note_timeout(
                    schedule,
                    Interruption {
                        site: None,
                        invocation: None,
                    },
                );
                return Err(Error::Timeout("with workgroups still to start".into()));
            }
            claim = next;
        }
    }

    /// Sets the strand's file up for `program`: sizes it, and fills the registers that stay the
    /// same from one dispatch to the next.
    fn load(&mut self, program: &Program) -> Result<()> {
        if self.loaded == program.id {
            return Ok(());
        }
        self.strand.file.reserve(program.register_file_size)?;
        self.first_workgroup.clear();
        self.workgroup_count.clear();
        let shape = &program.shape;
        let registers = self.strand.file.registers();
        for &PresetRegister { preset, register } in &program.presets {
            // SAFETY: this is only called for presets that are vectors of words. The file has been
            // sized for the program, and each slice is dropped before the next is made.
            let words = || unsafe { registers.words_mut(register, shape.lanes) };
            let along = |axis: u8| AxisRegister {
                axis: axis.into(),
                register,
            };
            match preset {
                // SAFETY: the preset is a scalar, and the file has been sized for the program.
                Preset::Scalar(bits) => unsafe { registers.set(register, 0, bits) },
                Preset::Input(Input::FirstWorkgroup(axis)) => {
                    self.first_workgroup.push(along(axis))
                }
                Preset::Input(Input::WorkgroupCount(axis)) => {
                    self.workgroup_count.push(along(axis))
                }
                Preset::Input(Input::LocalInvocationIndex) => {
                    fill(words(), shape, |seat| seat.index)
                }
                Preset::Input(Input::WorkgroupOffset(_)) => fill(words(), shape, |seat| seat.slot),
                Preset::Zeros => words().fill(0),
                Preset::SharedOrigins => fill(words(), shape, |seat| seat.slot * shape.shared_size),
                Preset::LocalOrigins => fill(words(), shape, |LaneSeat { lane, .. }| {
                    lane / GRANULE * GRANULE * shape.local_size + lane % GRANULE * 4
                }),
            }
        }
        self.loaded = program.id;
        Ok(())
    }
}

/// A lane's place in its batch.
struct LaneSeat {
    lane: usize,
    /// The position of its workgroup in the batch. Lanes past the last workgroup count to that.
    slot: usize,
    /// Its position in the workgroup.
    index: usize,
}

/// Gives each lane of `words` what `value` makes of its seat.
fn fill(words: &mut [u32], shape: &BatchShape, value: impl Fn(LaneSeat) -> usize) {
    for (slot, workgroup) in words.chunks_mut(shape.stride).enumerate() {
        let first = slot * shape.stride;
        let slot = slot.min(shape.workgroups - 1);
        for (index, word) in workgroup.iter_mut().enumerate() {
            let lane = first + index;
            *word = value(LaneSeat { lane, slot, index }) as u32;
        }
    }
}

/// Runs the batches of one dispatch on one thread.
struct BatchRunner<'a> {
    schedule: &'a Schedule<'a>,
    strand: &'a mut Strand,
    environment: Environment<'a>,
    /// The lanes of a full batch.
    full: Mask,
}

impl<'a> BatchRunner<'a> {
    /// # Safety
    /// The strand's file was set up for the schedule's program.
    unsafe fn bridge(&mut self) -> Bridge<'_, 'a> {
        // SAFETY: the file is set up for the program, which is the environment's.
        unsafe {
            Bridge::new(
                &mut self.strand.file,
                &mut self.environment,
                &self.schedule.signal,
            )
        }
    }

    #[inline]
    fn lanes(&self, batch: &Batch) -> Mask {
        match batch.workgroups == self.schedule.batch_size as usize {
            true => self.full,
            false => self.schedule.program.shape.mask(batch.workgroups),
        }
    }

    /// Runs `batch` with whatever the tier has. The interpreter may take a slice at a time, so that
    /// code can take over sooner. `later` gives how many workgroups of the dispatch come after it.
    ///
    /// # Safety
    /// As for [`Self::run`]. `first_workgroup` are scalars in the strand's file, and the tier is for
    /// this dispatch.
    #[inline]
    unsafe fn run_batch(
        &mut self,
        tier: &mut Tier<'_>,
        first_workgroup: &[AxisRegister],
        mut batch: Batch,
        later: impl Fn() -> u64,
    ) -> Result<()> {
        // SAFETY: the duties are the same, and a slice is no larger than its batch.
        unsafe {
            while batch.workgroups > 0 {
                self.set(first_workgroup, batch.first);
                if tier.has_code() {
                    return self.run_code(tier, batch);
                }
                let workgroups = tier.slice(batch.workgroups);
                self.run(
                    ENTRY,
                    Batch {
                        workgroups,
                        ..batch
                    },
                )?;
                let work = std::mem::take(&mut self.strand.work);
                tier.note(work, workgroups);
                batch.workgroups -= workgroups;
                let along = &mut batch.first[self.schedule.program.shape.axis()];
                *along = along.wrapping_add(workgroups as u32);
                let left = later().saturating_add(batch.workgroups as u64) / workgroups as u64;
                tier.review(&mut self.bridge(), work, left)?;
            }
        }
        Ok(())
    }

    /// Runs `batch` as machine code.
    ///
    /// # Safety
    /// As for [`Self::run`].
    #[inline]
    unsafe fn run_code(&mut self, tier: &mut Tier<'_>, batch: Batch) -> Result<()> {
        // SAFETY: the file is set up.
        let mut bridge = unsafe { self.bridge() };
        let outcome = tier.run(batch.first, batch.workgroups, &mut bridge);
        outcome.map_err(|Interrupted { site, lane }| {
            interrupted(self.schedule, site, &batch, &Mask::of(lane..lane + 1))
        })
    }

    /// Gives a three-dimensional input its `values`.
    ///
    /// # Safety
    /// `targets` are scalars in the strand's file.
    #[inline]
    unsafe fn set(&mut self, targets: &[AxisRegister], values: [u32; 3]) {
        let registers = self.strand.file.registers();
        for target in targets {
            // SAFETY: the target is a scalar in this file.
            unsafe { registers.set(target.register, 0, u64::from(values[target.axis])) };
        }
    }

    /// Runs `batch` from `block` to its end.
    ///
    /// # Safety
    /// - The strand's file was set up for the schedule's program.
    /// - The batch has at least one workgroup, and no more than the program's shape allows.
    #[inline]
    unsafe fn run(&mut self, block: usize, batch: Batch) -> Result<()> {
        let lanes = self.lanes(&batch);
        let Self {
            schedule,
            strand,
            environment,
            ..
        } = self;
        let program = schedule.program;
        let signal = &schedule.signal;
        let stop = if let Some(seed) = program.context.seed.filter(|_| block != PROLOGUE) {
            let mut random = shuffle::stream(seed, batch.first);
            environment.scramble(&mut random);
            let strands = shuffle::subgroups(strand, program, &mut random)?;
            // SAFETY: each strand has a copy of the file, and some lanes of the first workgroup.
            unsafe { spinning::finish(strands, strand, environment, signal)? }
        } else {
            strand.repeats = 0;
            strand.waiting.push(Waiting { block, lanes });
            // SAFETY: the file is set up, and the batch's lanes are the program's. Both still hold
            // when the strand stops.
            unsafe {
                match strand.run(environment, signal, false) {
                    Stop::Spinning => {
                        let strands = vec![std::mem::take(*strand)];
                        spinning::finish(strands, strand, environment, signal)?
                    }
                    stop => stop,
                }
            }
        };
        let Stop::Interrupted(site) = stop else {
            return Ok(());
        };
        // SAFETY: the strand's file is set up, so it starts with the active mask.
        let looping = unsafe { strand.file.registers().mask(Register::ACTIVE) };
        Err(interrupted(schedule, site, &batch, &looping))
    }
}

/// The error for a batch that was stopped while the lanes `looping` were in the loop at `site`.
#[cold]
fn interrupted(schedule: &Schedule<'_>, site: SiteId, batch: &Batch, looping: &Mask) -> Error {
    let Program { shape, context, .. } = schedule.program;
    let invocation = looping.lanes().next().map(|lane| {
        let mut workgroup = batch.first;
        let slot = (lane / shape.stride) as u32;
        workgroup[shape.axis()] = workgroup[shape.axis()].wrapping_add(slot);
        let index = (lane % shape.stride) as u32;
        LoopingInvocation { workgroup, index }
    });
    note_timeout(
        schedule,
        Interruption {
            site: Some(site),
            invocation,
        },
    );
    let module = schedule.job.launch.module;
    let place = site.describe(&context.sites, |instruction| module.describe(instruction));
    Error::Timeout(format!("in the loop at {place}"))
}

/// Tells the watcher, if the dispatch has stopped because its time is up.
fn note_timeout(schedule: &Schedule<'_>, interruption: Interruption) {
    if let Some(watcher) = schedule.job.watcher.filter(|_| schedule.signal.is_late()) {
        watcher.time_out(
            &schedule.job.launch,
            &schedule.program.context,
            interruption,
        );
    }
}
