//! One thread's share of a dispatch: sets up its registers, then runs the batches that it claims.

use hornito_base::error::guard;
use hornito_base::{Error, Result};
use hornito_ir::{Input, SiteId};
use hornito_simd::FloatMode;

use super::batch::{Stop, Strand};
use super::environment::{Environment, Storage};
use super::mask::{GRANULE, Mask};
use super::program::{Preset, Program};
use super::registers::Register;
use super::schedule::{Batch, Schedule};
use super::{shuffle, spinning};
use crate::Interruption;

#[derive(Debug, Default)]
pub(super) struct Worker {
    strand: Strand,
    storage: Storage,
    /// The id of the program whose presets are in the registers, and where it wants its batch's
    /// first workgroup.
    loaded: u64,
    first_workgroup: Vec<(usize, Register)>,
    workgroup_count: Vec<(usize, Register)>,
}

impl Worker {
    /// Runs batches until none is left, and calls `progress` after each claim. A failure stops all
    /// workers.
    pub fn work(&mut self, schedule: &Schedule<'_>, progress: impl FnMut(u64)) {
        if let Err(error) = guard(|| self.try_work(schedule, progress)) {
            *self = Self::default();
            schedule.fail(error);
        }
    }

    fn try_work(&mut self, schedule: &Schedule<'_>, mut progress: impl FnMut(u64)) -> Result<()> {
        let (program, job) = (schedule.program, schedule.job);
        let Some(mut claim) = schedule.claim() else {
            return Ok(());
        };
        let _mode = FloatMode::enter(program.context.preserve_denormals);
        self.load(program)?;
        let mut environment = Environment::new(program, job, &mut self.storage)?;
        let set = |strand: &mut Strand, registers: &[(usize, Register)], values: [u32; 3]| {
            // SAFETY: these are scalar registers of the loaded program.
            registers.iter().for_each(|&(axis, at)| unsafe {
                strand.file.registers().set(at, 0, u64::from(values[axis]))
            });
        };
        let full = program.shape.mask(schedule.batch_size as usize);
        let mut run = |strand: &mut Strand, block: usize, Batch { first, workgroups }| {
            // SAFETY: the program has been loaded, and the schedule's batches fit its shape.
            let stop = unsafe {
                if let Some(seed) = program.context.seed.filter(|_| block > 0) {
                    let mut random = shuffle::stream(seed, first);
                    environment.scramble(&mut random);
                    let strands = shuffle::subgroups(strand, program, &mut random)?;
                    spinning::finish(strands, strand, &mut environment, &schedule.watch)?
                } else {
                    let is_full = workgroups == schedule.batch_size as usize;
                    strand.repeats = 0;
                    strand.waiting.push((
                        block,
                        if is_full {
                            full
                        } else {
                            program.shape.mask(workgroups)
                        },
                    ));
                    match strand.run(&mut environment, &schedule.watch, false) {
                        Stop::Spinning => spinning::finish(
                            vec![std::mem::take(strand)],
                            strand,
                            &mut environment,
                            &schedule.watch,
                        )?,
                        stop => stop,
                    }
                }
            };
            let Stop::Interrupted(site) = stop else {
                return Ok(());
            };
            // SAFETY: every register file starts with the active mask.
            let looping: Mask = unsafe { strand.file.registers().get(Register::ACTIVE, 0) };
            note_timeout(
                schedule,
                Some(site),
                looping.lanes().next().map(|lane| (first, lane)),
            );
            let place = site.describe(&program.context.sites, |instruction| {
                job.launch.module.describe(instruction)
            });
            Err(Error::Timeout(format!("in the loop at {place}")))
        };
        set(
            &mut self.strand,
            &self.workgroup_count,
            job.launch.workgroup_count,
        );
        run(
            &mut self.strand,
            0,
            Batch {
                first: [0; 3],
                workgroups: schedule.batch_size as usize,
            },
        )?;
        loop {
            let count = claim.remaining();
            for batch in claim {
                set(&mut self.strand, &self.first_workgroup, batch.first);
                run(&mut self.strand, 1, batch)?;
            }
            progress(count);
            let Some(next) = schedule.claim() else {
                return Ok(());
            };
            if schedule.watch.must_stop() {
                note_timeout(schedule, None, None);
                return Err(Error::Timeout("with workgroups still to start".into()));
            }
            claim = next;
        }
    }

    /// Fills the registers that stay the same from one dispatch of a program to the next.
    fn load(&mut self, program: &Program) -> Result<()> {
        if self.loaded == program.id {
            return Ok(());
        }
        self.strand.file.reserve(program.register_file_size)?;
        self.first_workgroup.clear();
        self.workgroup_count.clear();
        let (shape, registers) = (&program.shape, self.strand.file.registers());
        for &(preset, register) in &program.presets {
            // Gives `value` each lane, its workgroup's position in the batch, and its position in
            // that.
            macro_rules! fill {
                (|$lane:pat_param, $slot:pat_param, $index:pat_param| $value:expr) => {
                    for (slot, first) in (0..shape.lanes).step_by(shape.stride).enumerate() {
                        for lane in first..shape.lanes.min(first + shape.stride) {
                            let ($lane, $slot, $index) =
                                (lane, slot.min(shape.workgroups - 1), lane - first);
                            // SAFETY: the preset is a vector of words, and the file has been sized
                            // for the program.
                            unsafe { registers.set(register, lane, $value as u32) };
                        }
                    }
                };
            }
            match preset {
                // SAFETY: the preset is a scalar, and the file has been sized for the program.
                Preset::Scalar(bits) => unsafe { registers.set(register, 0, bits) },
                Preset::Input(Input::FirstWorkgroup(axis)) => {
                    self.first_workgroup.push((axis.into(), register))
                }
                Preset::Input(Input::WorkgroupCount(axis)) => {
                    self.workgroup_count.push((axis.into(), register))
                }
                Preset::Input(Input::LocalInvocationIndex) => fill!(|_, _, index| index),
                Preset::Input(Input::WorkgroupOffset(_)) => fill!(|_, slot, _| slot),
                Preset::Zeros => fill!(|_, _, _| 0usize),
                Preset::SharedOrigins => fill!(|_, slot, _| slot * shape.shared_size),
                Preset::LocalOrigins => {
                    fill!(|lane, _, _| lane / GRANULE * GRANULE * shape.local_size
                        + lane % GRANULE * 4)
                }
            }
        }
        self.loaded = program.id;
        Ok(())
    }
}

/// `place` is the first workgroup of a batch that was interrupted, and a lane of it that was
/// running.
fn note_timeout(schedule: &Schedule<'_>, site: Option<SiteId>, place: Option<([u32; 3], usize)>) {
    let Some(watcher) = schedule.job.watcher.filter(|_| schedule.watch.is_late()) else {
        return;
    };
    let shape = &schedule.program.shape;
    let invocation = place.map(|(mut workgroup, lane)| {
        let axis = &mut workgroup[usize::from(shape.packing.unwrap_or(0))];
        *axis = axis.wrapping_add((lane / shape.stride) as u32);
        (workgroup, (lane % shape.stride) as u32)
    });
    watcher.time_out(
        &schedule.job.launch,
        &schedule.program.context,
        Interruption { site, invocation },
    );
}
