//! Recording conditional rendering, under which a word of memory decides whether dispatches run.

use hornito_registry::vk;

use super::{Command, CommandBuffer};
use crate::abi::Valid;
use crate::error::{Result, refusal};
use crate::objects::buffer::bytes_of;
use crate::objects::memory::Span;

pub(super) const PREDICATE_BYTES: u64 = size_of::<u32>() as u64;

#[derive(Clone)]
pub(super) struct Condition {
    pub(super) predicate: Span,
    pub(super) flags: vk::ConditionalRenderingFlagsEXT,
}

pub(super) fn record_begin(
    commands: &CommandBuffer,
    predicate: Span,
    flags: vk::ConditionalRenderingFlagsEXT,
) -> Result {
    commands.edit(|state| {
        let condition = Condition {
            predicate: predicate.clone(),
            flags,
        };
        if state.condition.replace(condition).is_some() {
            return Err(refusal!("conditional rendering is active already"));
        }
        state.recording.push(Command::BeginCondition {
            predicate,
            is_inverted: flags.contains(vk::ConditionalRenderingFlagsEXT::INVERTED),
        })
    })
}

pub(crate) fn begin(
    commands: &CommandBuffer,
    info: &Valid<vk::ConditionalRenderingBeginInfoEXT>,
) -> Result {
    let predicate = bytes_of(info.buffer().get()?, info.offset, PREDICATE_BYTES)?;
    record_begin(commands, predicate, info.flags)
}

pub(crate) fn end(commands: &CommandBuffer) -> Result {
    commands.edit(|state| {
        if state.condition.take().is_none() {
            return Err(refusal!("conditional rendering is not active"));
        }
        state.recording.push(Command::EndCondition)
    })
}
