//! What fails a command buffer in a render pass.

use ash::vk::{self, Format};

use super::rig::{Attachment, Form, Pass, rectangle};
use super::{SIZE, layered, old_image};
use crate::harness::{Case, Gpu, Outcome, ensure_eq};

pub fn cases() -> Vec<Case> {
    let refusal =
        |name: &str, body| Case::raw(format!("bad_input.render_pass.{name}"), body).invalid_usage();
    vec![
        refusal("area_too_large", area_too_large).with_message(&["overrun"]),
        refusal("draw", draws).with_message(&["compute-only"]),
        refusal("end_without_beginning", ends_nothing).with_message(&["no render pass"]),
    ]
}

unsafe fn ensure_refused(gpu: &Gpu, record: impl FnOnce(vk::CommandBuffer)) -> Outcome {
    let (_, commands) = gpu.command_buffer(0, vk::CommandBufferLevel::PRIMARY)?;
    gpu.device
        .begin_command_buffer(commands, &Default::default())?;
    record(commands);
    ensure_eq!(
        gpu.device.end_command_buffer(commands),
        Err(vk::Result::ERROR_UNKNOWN)
    );
    Ok(())
}

unsafe fn area_too_large(gpu: &Gpu) -> Outcome {
    let image = old_image(gpu, layered(Format::R32_UINT))?;
    let pass = Pass {
        area: rectangle([1, 0], [SIZE[0], 1]),
        ..Pass::on(Attachment::of(&image)?)
    };
    let prepared = pass.prepare(gpu, Form::Older)?;
    ensure_refused(gpu, |commands| prepared.record(commands, |_| {}))
}

unsafe fn draws(gpu: &Gpu) -> Outcome {
    let image = old_image(gpu, layered(Format::R32_UINT))?;
    let pass = Pass::on(Attachment::of(&image)?);
    let prepared = pass.prepare(gpu, Form::Dynamic)?;
    ensure_refused(gpu, |commands| {
        prepared.record(commands, |_| gpu.device.cmd_draw(commands, 3, 1, 0, 0))
    })
}

unsafe fn ends_nothing(gpu: &Gpu) -> Outcome {
    ensure_refused(gpu, |commands| gpu.device.cmd_end_render_pass(commands))
}
