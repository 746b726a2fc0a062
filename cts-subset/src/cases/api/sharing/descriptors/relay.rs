//! Two devices take turns to append digits to a number in shared memory.
//!
//! No command buffer has a barrier. So only the other device orders one dispatch of a device after
//! its last, which the checker must allow for.

use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::process::CommandExt;

use ash::vk;

use super::{
    Batch, SharedBuffer, TIMELINE, export_fence, export_semaphore, fence, import_fence,
    import_semaphore, semaphore, without_findings,
};
use crate::cases::api::{APPEND, STORAGE};
use crate::harness::{Case, Gpu, GpuOptions, Outcome, compile, ensure, ensure_eq};

const SIZE: u64 = 4096;
const TURNS: u64 = 3;

/// Tells the second process of a case the numbers of its descriptors.
const INHERITED: &str = "CTS_DESCRIPTORS";

/// What one device has of the shared objects.
struct Runner<'a> {
    gpu: &'a Gpu,
    buffer: SharedBuffer,
    /// Signalled by the first device after each of its turns.
    forth: vk::Semaphore,
    /// The same for the second.
    back: vk::Semaphore,
    /// Signalled by the second device after its last turn.
    done: vk::Fence,
}

impl<'a> Runner<'a> {
    unsafe fn first(gpu: &'a Gpu, kind: vk::SemaphoreType) -> Outcome<Self> {
        Ok(Self {
            gpu,
            buffer: SharedBuffer::exportable(gpu, SIZE)?,
            forth: semaphore(gpu, kind)?,
            back: semaphore(gpu, kind)?,
            done: fence(gpu, Default::default())?,
        })
    }

    unsafe fn export(&self) -> Outcome<[OwnedFd; 4]> {
        Ok([
            self.buffer.export(self.gpu)?,
            export_semaphore(self.gpu, self.forth)?,
            export_semaphore(self.gpu, self.back)?,
            export_fence(self.gpu, self.done)?,
        ])
    }

    unsafe fn second(
        gpu: &'a Gpu,
        kind: vk::SemaphoreType,
        [memory, forth, back, done]: [OwnedFd; 4],
    ) -> Outcome<Self> {
        Ok(Self {
            gpu,
            buffer: SharedBuffer::import(gpu, SIZE, memory)?,
            forth: import_semaphore(gpu, kind, forth)?,
            back: import_semaphore(gpu, kind, back)?,
            done: import_fence(gpu, done, Default::default())?,
        })
    }

    /// A command buffer that only appends `digit`.
    unsafe fn appending(&self, digit: u32) -> Outcome<vk::CommandBuffer> {
        let (gpu, device) = (self.gpu, &self.gpu.device);
        let (layout, set) = gpu.buffer_set(&[(STORAGE, self.buffer.whole())])?;
        let pipeline = gpu.pipeline(&compile::glsl(APPEND)?, &[layout], &Default::default())?;
        let (_, commands) = gpu.command_buffer(0, vk::CommandBufferLevel::PRIMARY)?;
        let flags = vk::CommandBufferUsageFlags::SIMULTANEOUS_USE;
        let info = vk::CommandBufferBeginInfo::default().flags(flags);
        device.begin_command_buffer(commands, &info)?;
        pipeline.bind(device, commands, &[set]);
        pipeline.push(device, commands, 0, &[digit]);
        device.cmd_dispatch(commands, 1, 1, 1);
        device.end_command_buffer(commands)?;
        Ok(commands)
    }

    unsafe fn number(&self) -> Outcome<*mut u32> {
        let device = &self.gpu.device;
        let mapped = device.map_memory(self.buffer.memory, 0, SIZE, Default::default())?;
        Ok(mapped.cast())
    }

    /// Submits all its turns, runs `partner`, and checks the number.
    unsafe fn lead(&self, partner: impl FnOnce() -> Outcome) -> Outcome {
        let number = self.number()?;
        number.write(7);
        let commands = Some(self.appending(1)?);
        for turn in 1..=TURNS {
            Batch {
                wait: (turn > 1).then_some((self.back, turn - 1)),
                commands,
                signal: Some((self.forth, turn)),
                ..Batch::default()
            }
            .submit(self.gpu)?;
        }
        partner()?;
        self.gpu.wait(self.done)?;
        ensure_eq!(number.read(), 7_121_212);
        Ok(())
    }

    unsafe fn follow(&self) -> Outcome {
        let commands = Some(self.appending(2)?);
        for turn in 1..=TURNS {
            Batch {
                wait: Some((self.forth, turn)),
                commands,
                signal: Some((self.back, turn)),
                fence: Some(self.done)
                    .filter(|_| turn == TURNS)
                    .unwrap_or_default(),
            }
            .submit(self.gpu)?;
        }
        self.gpu.wait(self.done)
    }
}

unsafe fn between_devices(gpu: &Gpu, kind: vk::SemaphoreType) -> Outcome {
    let first = Runner::first(gpu, kind)?;
    let descriptors = first.export()?;
    first.lead(|| {
        gpu.with_options(&GpuOptions::default(), |gpu| {
            Runner::second(gpu, kind, descriptors)?.follow()
        })
    })
}

/// The case with this `name` runs again in a second process, as the follower.
unsafe fn between_processes(gpu: &Gpu, name: &str) -> Outcome {
    if let Ok(numbers) = std::env::var(INHERITED) {
        let numbers: [i32; 4] = serde_json::from_str(&numbers).expect("the parent wrote these");
        let descriptors = numbers.map(|number| OwnedFd::from_raw_fd(number));
        return Runner::second(gpu, TIMELINE, descriptors)?.follow();
    }
    let first = Runner::first(gpu, TIMELINE)?;
    let descriptors = first.export()?;
    let numbers = descriptors.each_ref().map(AsRawFd::as_raw_fd);
    let mut child = gpu.command_for_case(name)?;
    child.env(INHERITED, format!("{numbers:?}"));
    child.pre_exec(move || {
        for number in numbers {
            libc::fcntl(number, libc::F_SETFD, 0);
        }
        Ok(())
    });
    first.lead(|| {
        let output = child.output()?;
        ensure!(
            output.status.success(),
            "the second process failed:\n{}{}",
            String::from_utf8_lossy(&output.stdout),
            String::from_utf8_lossy(&output.stderr)
        );
        Ok(())
    })
}

/// The host fills an input after submitting its reader, and reads the output without waiting on
/// this device. Both are ordered through another device.
unsafe fn the_host_signals_and_waits_elsewhere(gpu: &Gpu) -> Outcome {
    use crate::cases::api::{Log, sync};
    let log = Log::new(gpu)?;
    let timeline = semaphore(gpu, TIMELINE)?;
    let descriptor = export_semaphore(gpu, timeline)?;
    gpu.with_options(&GpuOptions::default(), |other| {
        let twin = import_semaphore(other, TIMELINE, descriptor)?;
        Batch {
            wait: Some((timeline, 1)),
            commands: Some(log.appending(gpu, 2)?),
            signal: Some((timeline, 2)),
            ..Batch::default()
        }
        .submit(gpu)?;
        log.buffer.write(&[4u32]);
        sync::signal(other, twin, 1)?;
        Ok(sync::wait(other, twin, 2, crate::harness::PATIENCE)?)
    })?;
    ensure_eq!(log.digits(), 42);
    log.check_runs(gpu)
}

/// Until something is exported, the checker misses nothing.
unsafe fn unshared_defects(gpu: &Gpu) -> Outcome {
    let first = Runner::first(gpu, TIMELINE)?;
    let commands = Some(first.appending(1)?);
    for turn in 1..=2 {
        Batch {
            commands,
            signal: Some((first.forth, turn)),
            ..Batch::default()
        }
        .submit(gpu)?;
    }
    Ok(gpu.device.queue_wait_idle(gpu.queue)?)
}

pub fn cases() -> Vec<Case> {
    let all = |prefix: &str| {
        let name = |end: &str| format!("api.sharing.{prefix}{end}");
        let processes = name("timelines_between_processes");
        [
            Case::raw(name("timelines_between_devices"), |gpu| {
                // SAFETY: the case has the device to itself.
                unsafe { between_devices(gpu, TIMELINE) }
            }),
            Case::raw(name("binaries_between_devices"), |gpu| {
                // SAFETY: the case has the device to itself.
                unsafe { between_devices(gpu, super::BINARY) }
            })
            // It submits waits before the other device has submitted their signals.
            .invalid_usage(),
            Case::new(processes.clone(), move |gpu| {
                // SAFETY: the case has the device to itself.
                unsafe { between_processes(gpu, &processes) }
            }),
            Case::raw(
                name("the_host_signals_and_waits_elsewhere"),
                the_host_signals_and_waits_elsewhere,
            ),
        ]
    };
    let checked = all("checked.").map(without_findings);
    let unshared = Case::raw("api.sharing.checked.unshared_defects", unshared_defects)
        .invalid_usage()
        .with_setting("HORNITO_CHECK", "all")
        .with_lines("missing-barrier: ", 1..=2);
    all("")
        .into_iter()
        .chain(checked)
        .chain([unshared])
        .collect()
}
