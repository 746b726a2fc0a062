//! Findings of kind `feature`.
//!
//! Most cases do one thing twice. It must be silent on the usual device, which has its features
//! enabled, and must draw one finding on a bare device, which has none.

mod calls;
mod formats;
mod images;
mod shaders;

use ash::vk;

use super::checked;
use super::limits::{ensure_finding, ensure_silent};
use crate::harness::{Case, Gpu, GpuOptions, Outcome};

pub fn cases() -> Vec<Case> {
    [shaders::cases, calls::cases, formats::cases, images::cases]
        .into_iter()
        .flat_map(|area| area())
        .collect()
}

/// Runs `body` on a device for which the app has asked for Vulkan 1.`minor`, and for nothing else.
fn on_bare_device(gpu: &Gpu, minor: u32, body: impl FnOnce(&Gpu) -> Outcome) -> Outcome {
    let options = GpuOptions {
        bare_version: Some(vk::make_api_version(0, 1, minor, 0)),
        ..GpuOptions::default()
    };
    gpu.with_options(&options, body)
}

/// A case whose `body` needs more than bare Vulkan 1.`minor`.
fn beyond(
    minor: u32,
    name: &str,
    words: &'static [&'static str],
    body: impl Fn(&Gpu) -> Outcome + Send + 'static,
) -> Case {
    checked(&format!("feature.{name}"), move |gpu| {
        gpu.with_options(&GpuOptions::ROBUST, |gpu| ensure_silent(gpu, || body(gpu)))?;
        on_bare_device(gpu, minor, |gpu| {
            ensure_finding(gpu, "feature", words, || body(gpu))
        })
    })
}

/// A case whose `body` is told whether to take its defective form. Both run on one device.
fn twins(
    name: &str,
    words: &'static [&'static str],
    body: impl Fn(&Gpu, bool) -> Outcome + Send + 'static,
) -> Case {
    checked(&format!("feature.{name}"), move |gpu| {
        ensure_silent(gpu, || body(gpu, false))?;
        ensure_finding(gpu, "feature", words, || body(gpu, true))
    })
}
