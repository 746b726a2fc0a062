//! Recording device-generated commands, and their preprocessing.

use hornito_registry::vk;
use hornito_runtime::check::Stages;

use super::{Command, CommandBuffer};
use crate::abi::{Shared, Unused, Valid};
use crate::error::{Result, defect, refusal};
use crate::objects::audit::refusal_past;
use crate::objects::generated::{CommandsLayout, ExecutionSet};
use crate::objects::memory::Span;

/// What a command was told of a stream of sequences.
pub(crate) struct Generated {
    pub(crate) layout: Shared<CommandsLayout>,
    /// Present if the sequences choose their pipelines.
    pub(crate) set: Option<Shared<ExecutionSet>>,
    pub(crate) stream: Span,
    /// A word that has the number of sequences. Without it, there are `most`.
    pub(crate) count: Option<Span>,
    pub(crate) most: u32,
    /// Present if the layout is preprocessed by a command of its own. It has room for `most`.
    pub(crate) preprocessed: Option<Span>,
}

impl Generated {
    pub(crate) const PREPROCESS: &str = "vkCmdPreprocessGeneratedCommandsEXT";
    pub(crate) const EXECUTE: &str = "vkCmdExecuteGeneratedCommandsEXT";

    fn new(
        commands: &CommandBuffer,
        command: &'static str,
        info: &Valid<vk::GeneratedCommandsInfoEXT>,
    ) -> Result<Box<Self>> {
        let layout = info.indirect_commands_layout().get()?;
        let set = layout.binds().then(|| info.indirect_execution_set().get());
        let most = info.max_sequence_count;
        let limit = commands.description.properties.max_indirect_sequence_count;
        if most > limit {
            let what = format_args!("a stream of {most} sequences");
            let code = vk::Result::ERROR_UNKNOWN;
            return Err(refusal_past(code, what, "maxIndirectSequenceCount", limit));
        }
        let needed = layout.preprocess_size(most);
        if info.preprocess_size < needed {
            return Err(defect!(
                OutOfBounds,
                "the preprocess buffer has {} bytes, but {most} sequences need {needed}",
                info.preprocess_size
            ));
        }
        let mut addresses = commands.addresses(command);
        let count = (info.sequence_count_address != 0)
            .then(|| addresses.span(info.sequence_count_address, size_of::<u32>() as u64));
        let preprocessed = addresses.span(info.preprocess_address, needed)?;
        Ok(Box::new(Self {
            layout: layout.clone(),
            set: set.transpose()?.cloned(),
            stream: addresses.span(info.indirect_address, info.indirect_address_size)?,
            count: count.transpose()?,
            most,
            preprocessed: layout.is_explicit.then_some(preprocessed),
        }))
    }
}

/// The state that the commands will run with is bound again when they are executed.
pub(crate) fn preprocess(
    commands: &CommandBuffer,
    info: &Valid<vk::GeneratedCommandsInfoEXT>,
    _state: Unused<vk::CommandBuffer>,
) -> Result {
    let generated = Generated::new(commands, Generated::PREPROCESS, info)?;
    if !generated.layout.is_explicit {
        return Err(refusal!("the layout lacks the flag EXPLICIT_PREPROCESS"));
    }
    commands.push(Command::Preprocess(generated))
}

pub(crate) fn execute(
    commands: &CommandBuffer,
    is_preprocessed: vk::Bool32,
    info: &Valid<vk::GeneratedCommandsInfoEXT>,
) -> Result {
    let generated = Generated::new(commands, Generated::EXECUTE, info)?;
    if generated.layout.is_explicit != (is_preprocessed != vk::FALSE) {
        return Err(refusal!(
            "isPreprocessed must be true exactly if the layout has the flag EXPLICIT_PREPROCESS"
        ));
    }
    commands.edit(|state| {
        let stages = match generated.set {
            Some(_) => Stages::SHADERS,
            None => state.bound_stages()?,
        };
        state
            .recording
            .push(Command::Generated { generated, stages })
    })
}
