//! Indirect commands layouts: where a sequence has its arguments.
//!
//! Preprocessing copies the sequences into the app's preprocess buffer, and execution reads them
//! from there. So an app that skips that step, or the barrier after it, is found out as it would be
//! on a GPU.
//!
//! ```text
//! preprocess buffer:  | header | sequence 0 | sequence 1 | ...
//! ```
//!
//! A copy has its tokens at the same offsets as the original, and ends with the last of them.

use std::ops::Range;

use hornito_registry::vk::{self, IndirectCommandsTokenTypeEXT as Type};
use hornito_runtime::PushWords;

use crate::abi::{Allocator, New, Output, Valid, object};
use crate::description::memory::Resource;
use crate::error::{Result, refusal};
use crate::host;
use crate::objects::audit::refusal_past;
use crate::objects::device::Device;
use crate::objects::memory;

/// The bytes of a preprocess buffer that come before its sequences.
pub(crate) const HEADER_BYTES: u64 = 16;

pub(crate) enum Action {
    /// Reads an index into the execution set.
    Bind,
    /// Reads these bytes of the push constants.
    Push(Range<usize>),
    /// Reads nothing, and gives these bytes of the push constants the sequence's number.
    PushIndex(Range<usize>),
    /// Reads the numbers of workgroups.
    Dispatch,
}

pub(crate) struct Token {
    pub(crate) action: Action,
    /// Where its arguments start in a sequence.
    pub(crate) offset: u64,
}

impl Token {
    /// The bytes of its arguments.
    pub(crate) fn size(&self) -> u64 {
        let size = match &self.action {
            Action::Bind => size_of::<u32>(),
            Action::Push(bytes) => bytes.len(),
            Action::PushIndex(_) => 0,
            Action::Dispatch => size_of::<vk::DispatchIndirectCommand>(),
        };
        size as u64
    }

    fn new(device: &Device, token: &Valid<vk::IndirectCommandsLayoutTokenEXT>) -> Result<Self> {
        let action = match token.ty {
            Type::EXECUTION_SET => Action::Bind,
            Type::PUSH_CONSTANT | vk::INDIRECT_COMMANDS_TOKEN_TYPE_PUSH_DATA_EXT => {
                Action::Push(pushed_bytes(device, token)?)
            }
            Type::SEQUENCE_INDEX
            | vk::INDIRECT_COMMANDS_TOKEN_TYPE_PUSH_DATA_SEQUENCE_INDEX_EXT => {
                match pushed_bytes(device, token)? {
                    bytes if bytes.len() == size_of::<u32>() => Action::PushIndex(bytes),
                    bytes => {
                        return Err(refusal!(
                            "a sequence's index has 4 bytes, not {}",
                            bytes.len()
                        ));
                    }
                }
            }
            Type::DISPATCH => Action::Dispatch,
            other => {
                return Err(refusal!(
                    "Hornito is compute-only, and cannot run a token of type {}",
                    other.as_raw()
                ));
            }
        };
        let offset = token.offset.into();
        Ok(Self { action, offset })
    }
}

fn pushed_bytes(
    device: &Device,
    token: &Valid<vk::IndirectCommandsLayoutTokenEXT>,
) -> Result<Range<usize>> {
    let pushed = token
        .p_push_constant()
        .ok_or_else(|| refusal!("pPushConstant is null"))?;
    let vk::PushConstantRange { offset, size, .. } = pushed.update_range;
    let bytes = offset as usize..offset as usize + size as usize;
    let limit = device.description().limits().max_push_constants_size;
    if bytes.end > limit as usize {
        let what = format_args!("a token that pushes {size} bytes at offset {offset}");
        let code = vk::Result::ERROR_UNKNOWN;
        return Err(refusal_past(code, what, "maxPushConstantsSize", limit));
    }
    Ok(bytes)
}

pub(crate) struct CommandsLayout {
    /// The last one dispatches, and no other does.
    pub(crate) tokens: Vec<Token>,
    /// The bytes from one sequence of the stream to the next.
    pub(crate) stride: u64,
    /// The bytes from the start of a sequence to the end of its arguments.
    pub(crate) extent: u64,
    /// The push constants that its tokens write.
    pub(crate) pushed: PushWords,
    /// Whether its commands must be preprocessed by a command of their own.
    pub(crate) is_explicit: bool,
}

object!(CommandsLayout, vk::IndirectCommandsLayoutEXT);

impl CommandsLayout {
    /// Whether a sequence chooses its own pipeline.
    pub(crate) fn binds(&self) -> bool {
        self.tokens
            .iter()
            .any(|it| matches!(it.action, Action::Bind))
    }

    /// The size of a preprocess buffer for so many sequences.
    pub(crate) fn preprocess_size(&self, sequences: u32) -> u64 {
        let copied = if self.is_explicit { sequences } else { 0 };
        self.extent
            .saturating_mul(copied.into())
            .saturating_add(HEADER_BYTES)
    }
}

pub(crate) fn create(
    device: &Device,
    info: &Valid<vk::IndirectCommandsLayoutCreateInfoEXT>,
    allocator: Allocator,
    out: New<CommandsLayout>,
) -> Result {
    let given = info.p_tokens()?;
    if let Some(audit) = device.audit() {
        audit.commands_layout(info, given);
    }
    let tokens = host::memory::collect(given.iter().map(|token| Token::new(device, token)))?;
    let dispatch = tokens
        .iter()
        .position(|it| matches!(it.action, Action::Dispatch));
    if dispatch.is_none_or(|position| position + 1 < tokens.len()) {
        return Err(refusal!("the last token must dispatch, and no other may"));
    }
    let pushed = tokens.iter().filter_map(|token| match &token.action {
        Action::Push(bytes) | Action::PushIndex(bytes) => {
            Some(PushWords::of_bytes(bytes.start as u64..bytes.end as u64))
        }
        Action::Bind | Action::Dispatch => None,
    });
    let ends = tokens
        .iter()
        .filter(|it| it.size() > 0)
        .map(|it| it.offset + it.size());
    let explicit = vk::IndirectCommandsLayoutUsageFlagsEXT::EXPLICIT_PREPROCESS;
    let layout = CommandsLayout {
        stride: info.indirect_stride.into(),
        extent: ends.max().unwrap_or(0),
        pushed: pushed.fold(PushWords::NONE, PushWords::union),
        is_explicit: info.flags.contains(explicit),
        tokens,
    };
    out.create(allocator, layout)
}

pub(crate) fn get_memory_requirements(
    device: &Device,
    info: &Valid<vk::GeneratedCommandsMemoryRequirementsInfoEXT>,
    out: &mut Output<vk::MemoryRequirements2>,
) -> Result {
    let layout = info.indirect_commands_layout().get()?;
    let size = layout.preprocess_size(info.max_sequence_count);
    memory::describe_requirements(memory::requirements(device, size, Resource::Linear), out);
    Ok(())
}
