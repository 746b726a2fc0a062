//! Vulkan's objects and commands.
//!
//! Nearly every line here is a Vulkan call, so each case is an unsafe function as a whole. They all
//! share one safety argument:
//!
//! - The runner gives a case a live, idle device that no other case is using.
//! - The case follows Vulkan's rules of valid usage, which the validation layer checks.
//! - A case that is marked `invalid_usage` breaks a rule on purpose. It runs only on Hornito, which
//!   promises to cope.
#![allow(unsafe_op_in_unsafe_fn)]

mod allocator;
mod bad_calls;
mod bad_input;
mod commands;
mod descriptors;
mod device;
mod host;
mod interface;
mod loss;
mod memory;
mod newer;
mod objects;
#[cfg(target_os = "linux")]
mod out_of_memory;
mod overruns;
mod pipelines;
mod push_descriptors;
mod set_overruns;
mod sharing;
mod sparse;
mod sync;
mod threads;
mod verdict;
mod wild_numbers;
#[cfg(windows)]
mod windows;

use ash::vk;

pub(super) use self::objects::errors_during;
use crate::harness::{Buffer, Case, Gpu, Outcome, Pipeline, PipelineOptions, compile, ensure_eq};

const STORAGE: vk::DescriptorType = vk::DescriptorType::STORAGE_BUFFER;
const COMPUTE: vk::PipelineBindPoint = vk::PipelineBindPoint::COMPUTE;

/// What Hornito gives for a call that has no meaning, or that asks for what it does not do.
const REFUSED: vk::Result = vk::Result::ERROR_UNKNOWN;

/// Appends a decimal digit to one word for each workgroup.
const APPEND: &str =
    "layout(binding = 0) buffer Log { uint words[]; }; layout(push_constant) uniform Push { uint digit; };
    void main() { words[wid] = words[wid] * 10 + digit; }";

const ENDLESS: &str =
    "layout(binding = 0) buffer B { uint x; }; void main() { while (x % 2 == 0) x += 2; }";

/// A pipeline of [`APPEND`] with its buffer. Each dispatch appends a digit to the number in the
/// buffer, so the number shows which dispatches ran, and in what order.
struct Log {
    buffer: Buffer,
    set_layout: vk::DescriptorSetLayout,
    set: vk::DescriptorSet,
    pipeline: Pipeline,
}

impl Log {
    fn new(gpu: &Gpu) -> Outcome<Self> {
        Self::with(gpu, &compile::glsl(APPEND)?, &PipelineOptions::default())
    }

    /// A log with another shader, which has the same bindings.
    fn with(gpu: &Gpu, words: &[u32], options: &PipelineOptions) -> Outcome<Self> {
        let buffer = gpu.buffer(&[0u32; 4])?;
        let (set_layout, set) = gpu.buffer_set(&[(STORAGE, buffer.whole())])?;
        Ok(Self {
            buffer,
            set_layout,
            set,
            pipeline: gpu.pipeline(words, &[set_layout], options)?,
        })
    }

    unsafe fn bind(&self, gpu: &Gpu, commands: vk::CommandBuffer, digit: u32) {
        self.pipeline.bind(&gpu.device, commands, &[self.set]);
        self.pipeline.push(&gpu.device, commands, 0, &[digit]);
    }

    unsafe fn append(&self, gpu: &Gpu, commands: vk::CommandBuffer, digit: u32) {
        self.bind(gpu, commands, digit);
        gpu.device.cmd_dispatch(commands, 1, 1, 1);
    }

    /// A command buffer that appends `digit`.
    unsafe fn appending(&self, gpu: &Gpu, digit: u32) -> Outcome<vk::CommandBuffer> {
        gpu.record(|commands| self.append(gpu, commands, digit))
    }

    /// The number that workgroup 0 has built.
    fn digits(&self) -> u32 {
        self.buffer.read()[0]
    }

    /// Checks that the pipeline still does its work.
    fn check_runs(&self, gpu: &Gpu) -> Outcome {
        self.buffer.write(&[4u32]);
        // SAFETY: the buffer is being recorded.
        gpu.execute(|commands| unsafe { self.append(gpu, commands, 2) })?;
        ensure_eq!(self.digits(), 42);
        Ok(())
    }
}

/// A row of a table of things that an app gets wrong.
struct Mistake<Body> {
    /// The end of the case's name.
    name: &'static str,
    /// Hornito's one message must hold each of these.
    words: &'static [&'static str],
    body: Body,
}

/// Runs `body` on a device that is reached without the loader, which would answer some commands
/// itself.
fn directly<T>(gpu: &Gpu, body: impl FnOnce(&Gpu) -> Outcome<T>) -> Outcome<T> {
    gpu.with_library(&gpu.library_path()?, body)
}

/// Makes a case of each function, named after it.
macro_rules! named {
    ($prefix:literal: $($function:ident),+ $(,)?) => {
        vec![$(Case::raw(concat!($prefix, ".", stringify!($function)), $function)),+]
    };
}
use named;

pub fn cases() -> Vec<Case> {
    let areas = [
        device::cases,
        memory::cases,
        descriptors::cases,
        push_descriptors::cases,
        pipelines::cases,
        commands::cases,
        objects::cases,
        sparse::cases,
        sync::cases,
        sharing::cases,
        newer::cases,
        bad_input::cases,
        host::cases,
        allocator::cases,
        bad_calls::cases,
        interface::cases,
        loss::cases,
        #[cfg(target_os = "linux")]
        out_of_memory::cases,
        overruns::cases,
        set_overruns::cases,
        threads::cases,
        verdict::cases,
        wild_numbers::cases,
        #[cfg(windows)]
        windows::cases,
    ];
    // Many of these make devices of their own, and all are short.
    areas
        .into_iter()
        .flat_map(|area| area())
        .map(Case::alone)
        .collect()
}
