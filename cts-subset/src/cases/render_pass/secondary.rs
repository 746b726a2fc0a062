//! Clears in secondary command buffers, which do not know their attachments.

use hornito_registry::vk::{self, Format, ImageAspectFlags as Aspects};

use super::rig::{Attachment, Form, Pass, color};
use super::{OLD, clear_inner, ensure_picture, is_inner, layered, old_image};
use crate::cases::launch::rig::command;
use crate::harness::{Gpu, Outcome};

/// Runs a pass whose commands `record` gives to a secondary buffer. They must clear the inner part
/// of the last layer to 8, and nothing else.
unsafe fn check(gpu: &Gpu, form: Form, record: impl FnOnce(vk::CommandBuffer)) -> Outcome {
    let image = old_image(gpu, layered(Format::R32_UINT))?;
    let pass = Pass::on(Attachment::of(&image)?);
    let prepared = pass.prepare(gpu, form)?;
    let (_, secondary) = gpu.command_buffer(0, vk::CommandBufferLevel::SECONDARY)?;
    let mut rendering = vk::CommandBufferInheritanceRenderingInfo::default()
        .color_attachment_formats(&[Format::R32_UINT])
        .rasterization_samples(vk::SampleCountFlags::TYPE_1);
    let inherited = vk::CommandBufferInheritanceInfo::default()
        .render_pass(prepared.handle)
        .push_next(&mut rendering);
    let info = vk::CommandBufferBeginInfo::default()
        .flags(vk::CommandBufferUsageFlags::RENDER_PASS_CONTINUE)
        .inheritance_info(&inherited);
    gpu.device.begin_command_buffer(secondary, &info)?;
    record(secondary);
    gpu.device.end_command_buffer(secondary)?;
    gpu.execute(|commands| {
        let contents = vk::SubpassContents::SECONDARY_COMMAND_BUFFERS;
        let inside = |_| gpu.device.cmd_execute_commands(commands, &[secondary]);
        prepared.record_with(commands, contents, inside)
    })?;
    ensure_picture(
        &image,
        |x, y, z| if is_inner(x, y) && z == 2 { 8 } else { OLD },
    )
}

pub unsafe fn clears(gpu: &Gpu, form: Form) -> Outcome {
    check(gpu, form, |commands| {
        clear_inner(gpu, commands, Aspects::COLOR, color([8; 4]), 2)
    })
}

pub unsafe fn clears_on_conditions(gpu: &Gpu, form: Form) -> Outcome {
    let begin = command!(gpu, PFN_vkCmdBeginConditionalRenderingEXT);
    let end = command!(gpu, PFN_vkCmdEndConditionalRenderingEXT);
    let predicate_of_layer = gpu.buffer(&[0_u32, 0, 1])?;
    check(gpu, form, |commands| {
        for layer in 0..3 {
            let info = vk::ConditionalRenderingBeginInfoEXT::default()
                .buffer(predicate_of_layer.handle)
                .offset(4 * u64::from(layer));
            begin(commands, &info);
            clear_inner(gpu, commands, Aspects::COLOR, color([8; 4]), layer);
            end(commands);
        }
    })
}
