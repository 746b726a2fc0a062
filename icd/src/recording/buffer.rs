//! Command buffers and their life cycle.

use std::ops::Range;
use std::sync::Arc;

use hornito_registry::vk;
use hornito_runtime::check::Stages;
use hornito_runtime::{AddressSpace, Memory};
use parking_lot::Mutex;

use super::addresses::Addresses;
use super::command::{Command, Ends, Recording, Transfer};
use super::condition::Condition;
use super::render_pass::Instance;
use super::stored_descriptors::inherit_heaps;
use crate::abi::{Count, Optional, Parent, Shared, Valid, object};
use crate::description::Description;
use crate::error::{Result, refusal};
use crate::host;
use crate::host::messengers::Messengers;
use crate::objects::audit::{Audit, refusal_past};
use crate::objects::context::Context;
use crate::objects::descriptor::DescriptorSetLayout;
use crate::objects::descriptor::stored::StateKinds;
use crate::objects::memory::Span;
use crate::objects::memory::host_side::HostSide;

pub(crate) struct CommandBuffer {
    state: Mutex<State>,
    level: vk::CommandBufferLevel,
    pub(super) description: Arc<Description>,
    address_space: Arc<AddressSpace>,
    audit: Option<Arc<Audit>>,
    messengers: Messengers,
}

#[derive(Default)]
pub(super) struct State {
    pub(super) recording: Recording,
    /// The stages of a dispatch of the bound pipeline, if one is bound.
    pub(super) dispatch_stages: Option<Stages>,
    /// That of conditional rendering, while it is active.
    pub(super) condition: Option<Condition>,
    /// For each set number that descriptors were pushed to, the latest such set: the next push
    /// starts from it.
    pub(super) pushed_sets: Vec<PushedSet>,
    /// The render pass that has begun and not ended.
    pub(super) pass: Option<Box<Instance>>,
    /// The addresses of the bound descriptor buffers.
    pub(super) descriptor_buffers: Vec<vk::DeviceAddress>,
    /// The kinds of state that have been set, and not invalidated since.
    valid_kinds: StateKinds,
    /// The first command that failed while recording, for `vkEndCommandBuffer` to return.
    failure: Option<vk::Result>,
    /// The recording once it has ended. Queues share it, so resetting the buffer cannot disturb
    /// them.
    executable: Option<Arc<Recording>>,
}

impl State {
    /// Comes before a command that invalidates the kinds of state in `old`, and sets those in `new`.
    pub(super) fn displace(&mut self, old: StateKinds, new: StateKinds) -> Result {
        let lost = self.valid_kinds & old;
        self.valid_kinds = (self.valid_kinds - old) | new;
        if lost.is_empty() {
            return Ok(());
        }
        self.recording.push(Command::Invalidate(lost))
    }

    /// The stages of a dispatch. Fails if there is nothing to dispatch.
    pub(super) fn bound_stages(&self) -> Result<Stages> {
        self.dispatch_stages
            .ok_or_else(|| refusal!("no compute pipeline is bound"))
    }
}

pub(super) struct PushedSet {
    pub(super) number: u32,
    pub(super) layout: Shared<DescriptorSetLayout>,
    pub(super) slots: Range<usize>,
}

object!(CommandBuffer, vk::CommandBuffer as Parent);

impl Parent for CommandBuffer {
    fn messengers(&self) -> &Messengers {
        &self.messengers
    }

    fn note_optional(&self, command: &Optional) {
        if let Some(audit) = self.audit() {
            audit.command(command);
        }
    }

    /// Drops the recording at once: it is of no more use, and its memory may be what is lacking.
    fn defer_failure(&self, code: vk::Result) {
        let mut state = self.state.lock();
        *state = State {
            failure: state.failure.or(Some(code)),
            ..State::default()
        };
    }
}

impl CommandBuffer {
    pub(crate) fn new(
        level: vk::CommandBufferLevel,
        context: &Context,
        messengers: Messengers,
    ) -> Self {
        Self {
            state: Mutex::default(),
            level,
            description: context.description.clone(),
            address_space: context.address_space.clone(),
            audit: context.audit.clone(),
            messengers,
        }
    }

    pub(super) fn audit(&self) -> Option<&Audit> {
        self.audit.as_deref()
    }

    pub(super) fn is_secondary(&self) -> bool {
        self.level == vk::CommandBufferLevel::SECONDARY
    }

    /// Looks up the device addresses that `command` was given.
    pub(super) fn addresses(&self, command: &'static str) -> Addresses<'_> {
        Addresses::new(&self.address_space, &self.messengers, command)
    }

    /// The part of `range` that is in the allocation where it starts.
    pub(super) fn bytes_within(&self, range: vk::DeviceAddressRangeKHR) -> Span {
        let memory = self.address_space.allocation_at(range.address);
        let within = |memory: Arc<Memory>| {
            Span::whole(&memory).slice(range.address - memory.address(), range.size)
        };
        memory.map(within).unwrap_or_default()
    }

    /// Adds a command, which the queue's thread runs each time the buffer is submitted.
    pub(crate) fn record(&self, action: impl Fn(&Context) + Send + Sync + 'static) -> Result {
        self.push(Command::Run(Box::new(action)))
    }

    /// Says which memory the next transfer writes, and which it reads if any.
    pub(super) fn name_ends(&self, source: Option<&Span>, target: &Span) -> Result {
        if !HostSide::is_needed(&self.description) {
            return Ok(());
        }
        let ends = Ends {
            source: source.cloned().unwrap_or_default(),
            target: target.clone(),
        };
        self.edit(|state| host::memory::push(&mut state.recording.transfer_ends, ends))
    }

    /// As [`Self::record`], for a command that accesses buffers or images, and has named them
    /// through [`Self::name_ends`]. An error of `action` loses the device.
    pub(crate) fn record_transfer(
        &self,
        transfer: &'static Transfer,
        action: impl Fn(&Context) -> Result + Send + Sync + 'static,
    ) -> Result {
        self.push(Command::Transfer(transfer, Box::new(action)))
    }

    /// Starts to count the invocations of the dispatches that follow.
    pub(crate) fn begin_count(&self) -> Result {
        self.push(Command::BeginCount)
    }

    /// Adds a command that is given the count.
    pub(crate) fn end_count(
        &self,
        action: impl Fn(&Context, u64) + Send + Sync + 'static,
    ) -> Result {
        self.push(Command::EndCount(Box::new(action)))
    }

    pub(super) fn push(&self, command: Command) -> Result {
        self.edit(|state| state.recording.push(command))
    }

    /// Every change to the recording goes through here. After a failure, none is made.
    pub(super) fn edit(&self, change: impl FnOnce(&mut State) -> Result) -> Result {
        let mut state = self.state.lock();
        if state.failure.is_none() {
            change(&mut state)
        } else {
            Ok(())
        }
    }

    pub(crate) fn executable(&self) -> Result<Arc<Recording>> {
        self.state
            .lock()
            .executable
            .clone()
            .ok_or_else(|| refusal!("its recording has not ended, or has failed"))
    }

    pub(super) fn reset(&self, release_memory: bool) {
        let mut state = self.state.lock();
        let old = std::mem::take(&mut *state);
        if !release_memory {
            state.recording = old
                .executable
                .and_then(Arc::into_inner)
                .unwrap_or(old.recording);
            state.recording.clear();
        }
    }
}

pub(crate) fn begin(commands: &CommandBuffer, info: &Valid<vk::CommandBufferBeginInfo>) -> Result {
    commands.reset(false);
    let heaps = info.inherited_heaps(commands.level);
    heaps.map_or(Ok(()), |heaps| inherit_heaps(commands, heaps))
}

pub(crate) fn end(commands: &CommandBuffer) -> vk::Result {
    let mut state = commands.state.lock();
    if state.failure.is_none() && state.executable.is_none() {
        state.pushed_sets.clear();
        state.executable = Some(Arc::new(std::mem::take(&mut state.recording)));
    }
    state.failure.unwrap_or(vk::Result::SUCCESS)
}

pub(crate) fn reset(commands: &CommandBuffer, flags: vk::CommandBufferResetFlags) {
    commands.reset(flags.contains(vk::CommandBufferResetFlags::RELEASE_RESOURCES));
}

pub(crate) fn execute_commands(
    commands: &CommandBuffer,
    _: Count,
    others: &[Valid<vk::CommandBuffer>],
) -> Result {
    let is_nested = commands.is_secondary();
    if let Some(audit) = commands.audit() {
        let is_conditional = commands.state.lock().condition.is_some();
        audit.executed_commands(is_nested, is_conditional);
    }
    for other in others {
        let other = other.get()?;
        if other.level != vk::CommandBufferLevel::SECONDARY {
            return Err(refusal!(
                "only a secondary command buffer can be executed by another"
            ));
        }
        let recording = other.executable().map_err(|error| error.about(other))?;
        // Running a recording and dropping it both recurse this deep.
        let depth = recording.depth + 1;
        let limit = commands
            .description
            .properties
            .max_command_buffer_nesting_level;
        if is_nested && depth > limit {
            let what = format_args!("a nesting level of {depth}");
            let code = vk::Result::ERROR_UNKNOWN;
            return Err(refusal_past(
                code,
                what,
                "maxCommandBufferNestingLevel",
                limit,
            ));
        }
        commands.edit(|state| {
            state.recording.depth = state.recording.depth.max(depth);
            state.recording.push(Command::Execute(recording.clone()))
        })?;
        let mut deferred = recording.deferred.iter();
        deferred.try_for_each(|action| action(commands))?;
    }
    Ok(())
}
