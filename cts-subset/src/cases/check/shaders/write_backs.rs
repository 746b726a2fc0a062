//! Unwritten values that are loaded from a buffer and stored back, as GLSL does with an `inout`
//! argument. That is no defect as long as the shader does nothing else with them.

use ash::vk;

use crate::cases::check::commands::unmapped;
use crate::cases::check::{checked, kernel, messages};
use crate::harness::{Case, Gpu, Kernel, Outcome, compile, ensure};

const SOURCE: &str = "struct State { uint count, least, parts[3]; bool is_ready; };
    layout(binding = 2) buffer States { State states[]; };
    void update(inout State state) { @ }
    void main() { if (lid < 8) update(states[lid]); }";

/// The body of a function whose argument has never been written, and whether it is defective.
const BODIES: &[(&str, bool)] = &[
    ("state.count = lid;", false),
    (
        "if (src[lid] > 4) return; state.count = lid; state.is_ready = true;",
        false,
    ),
    (
        "for (uint i = 0; i < src[2]; i++) state.parts[i] = i;",
        false,
    ),
    ("state.count += 1;", true),
    ("state.count = state.least;", true),
    (
        "for (uint i = 0; i < src[2]; i++) state.parts[i] *= 3;",
        true,
    ),
    // New memory is zeros, so the value stays as it was.
    ("if (src[lid] < state.least) state.least = src[lid];", true),
    ("if (state.is_ready) state.count = 1;", true),
];

fn inout_arguments(gpu: &Gpu) -> Outcome {
    for &(body, is_defective) in BODIES {
        let plain = kernel(&SOURCE.replace('@', body))?;
        for kernel in [Kernel::new(compile::optimize(&plain.words)?), plain] {
            let src = gpu.buffer(&(0..64).collect::<Vec<u32>>())?.whole();
            let states = vk::DescriptorBufferInfo::default()
                .buffer(unmapped(gpu)?.0)
                .range(vk::WHOLE_SIZE);
            let buffers = [src, gpu.buffer(&[0u32])?.whole(), states];
            let buffers = buffers.map(|buffer| (vk::DescriptorType::STORAGE_BUFFER, buffer));
            let found = messages(gpu, || kernel.dispatch(gpu, &buffers))?;
            ensure!(found.is_empty() != is_defective, "`{body}` draws {found:?}");
        }
    }
    Ok(())
}

pub fn cases() -> Vec<Case> {
    vec![checked("uninitialized.inout_arguments", inout_arguments)]
}
