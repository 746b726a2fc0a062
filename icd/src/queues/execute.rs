//! Running a recording, on a queue's thread.
//!
//! The bound state borrows from the recording, so it allocates nothing and counts no references.

use ash::vk;
use hornito_runtime::check::{DescriptorFault, Stages};
use hornito_runtime::limits::PUSH_CONSTANTS;
use hornito_runtime::needs::Grid;
use hornito_runtime::{Descriptor, Dispatch, Executor, PushWords, Resources};
use hornito_tools::policy;

use super::arguments::Arguments;
use super::hosted::Hosted;
use super::unordered::Unordered;
use super::{generated, indirect_copy};
use crate::abi::Shared;
use crate::description::limits::BOUND_DESCRIPTOR_SETS;
use crate::error::{Error, Result, refusal};
use crate::host;
use crate::objects::audit;
use crate::objects::context::Context;
use crate::objects::descriptor::stored::{BoundAddresses, Fetcher, Origin, StateKinds};
use crate::objects::descriptor::{DescriptorSet, Slot, serves};

use crate::objects::pipeline::Pipeline;
use crate::objects::pipeline::layout::BindingPlace;
use crate::recording::generated::Generated;
use crate::recording::{Command, Recording};

#[derive(Clone, Copy)]
enum BoundSet<'a> {
    Allocated {
        set: &'a DescriptorSet,
        dynamic_offsets: &'a [u32],
    },
    /// Also a set that nothing was bound to, which has no slots.
    Pushed(&'a [Slot]),
}

/// What the commands so far have bound.
#[derive(Clone)]
pub(super) struct State<'a> {
    pub(super) pipeline: Option<&'a Shared<Pipeline>>,
    sets: [BoundSet<'a>; BOUND_DESCRIPTOR_SETS],
    /// A bit for each of `sets` that a later command has invalidated.
    invalidated_sets: u32,
    addresses: BoundAddresses,
    push_constants: [u8; PUSH_CONSTANTS as usize],
    /// Which words of `push_constants` have a value that the app may rely on.
    pushed: PushWords,
    /// Invocations dispatched so far.
    pub(super) invocations: u64,
}

/// Runs the commands in order. Gives the number of invocations that were dispatched.
///
/// A secondary command buffer `is_discarding` dispatches if the one that executes it is.
pub(super) fn execute(
    recording: &Recording,
    context: &Context,
    executor: &mut Executor,
    unordered: &mut Unordered<'_>,
    is_discarding: bool,
) -> Result<u64> {
    let mut state = State::new();
    let mut discards = is_discarding;
    let mut before_count = 0;
    for (position, command) in recording.commands.iter().enumerate() {
        let is_exposed = |unordered: &Unordered<'_>| unordered.is_exposed(recording, position);
        context.monitor.check()?;
        match command {
            Command::BindPipeline(_)
            | Command::BindSet { .. }
            | Command::PushSet { .. }
            | Command::Rebind(_)
            | Command::Invalidate(_) => {
                state.bind(recording, command);
            }
            Command::PushConstants { offset, bytes } => {
                state.push(*offset, &recording.push_constants[bytes.clone()]);
            }
            Command::BeginCondition {
                predicate,
                is_inverted,
            } => {
                let command = "vkCmdBeginConditionalRenderingEXT";
                let predicate = predicate.require()?;
                let read = || Arguments { context, command }.words("a predicate", &predicate, 0);
                let [word] = unordered.run(command, Stages::PREDICATE, is_exposed(unordered), read);
                discards = is_discarding || (word == 0) != *is_inverted;
            }
            Command::EndCondition => discards = is_discarding,
            Command::Dispatch { .. }
            | Command::DispatchIndirect { .. }
            | Command::Generated { .. }
                if discards => {}
            Command::Transfer(transfer, _) if discards && transfer.is_conditional() => {}
            Command::Dispatch { base, count, .. } => {
                let is_exposed = is_exposed(unordered);
                state.dispatch(context, executor, *base, *count, unordered, is_exposed)?;
            }
            Command::DispatchIndirect { counts, .. } => {
                let is_exposed = is_exposed(unordered);
                let command = "vkCmdDispatchIndirect";
                let counts = counts.require()?;
                let read = || Arguments { context, command }.words("workgroup counts", &counts, 0);
                let count = unordered.run(command, Stages::INDIRECT, is_exposed, read);
                if !audit::skips_indirect(context, command, count) {
                    state.dispatch(context, executor, [0; 3], count, unordered, is_exposed)?;
                }
            }
            Command::Generated { generated, .. } => {
                let is_exposed = is_exposed(unordered);
                generated::execute(
                    generated, &mut state, context, executor, unordered, is_exposed,
                )?;
            }
            Command::Preprocess(generated) => {
                let action = || generated::preprocess(generated, context);
                let is_exposed = is_exposed(unordered);
                unordered.run(
                    Generated::PREPROCESS,
                    Stages::PREPROCESS,
                    is_exposed,
                    action,
                )?;
            }
            Command::IndirectCopy(copy) => {
                let is_exposed = is_exposed(unordered);
                indirect_copy::Run {
                    copy,
                    context,
                    unordered,
                    is_exposed,
                }
                .finish()?;
            }
            Command::Execute(secondary) => {
                let own_sequel = unordered.outlook.sequel;
                unordered.outlook.sequel = unordered.stages_after(recording, position);
                state.invocations += execute(secondary, context, executor, unordered, discards)?;
                unordered.outlook.sequel = own_sequel;
                // A secondary command buffer leaves the primary one's state undefined.
                state.pushed = PushWords::NONE;
            }
            Command::Transfer(transfer, action) => {
                let action = || policy::run_transfer(|| action(context));
                let is_exposed = is_exposed(unordered);
                unordered.run(transfer.name, transfer.stage, is_exposed, action)?;
            }
            Command::Run(action) => action(context),
            Command::Barriers { barriers, events } => {
                events
                    .iter()
                    .try_for_each(|event| context.monitor.wait(|| event.is_set()))?;
                unordered.pass(barriers, events, is_exposed(unordered));
            }
            Command::SetEvent(event, stages) => {
                unordered.hosted.iter().for_each(Hosted::publish);
                event.set(context, unordered.event_scope(*stages));
            }
            Command::BeginCount => before_count = state.invocations,
            Command::EndCount(action) => action(context, state.invocations - before_count),
        }
    }
    Ok(state.invocations)
}

impl<'a> State<'a> {
    pub(super) fn new() -> Self {
        Self {
            pipeline: None,
            sets: [BoundSet::Pushed(&[]); _],
            invalidated_sets: 0,
            addresses: BoundAddresses::default(),
            push_constants: [0; _],
            pushed: PushWords::NONE,
            invocations: 0,
        }
    }

    /// Carries out a command that binds a pipeline or descriptors.
    #[inline]
    pub(super) fn bind(&mut self, recording: &'a Recording, command: &'a Command) {
        match command {
            Command::BindPipeline(pipeline) => self.pipeline = Some(pipeline),
            Command::BindSet {
                number,
                set,
                dynamic_offsets,
            } => {
                let dynamic_offsets = &recording.dynamic_offsets[dynamic_offsets.clone()];
                self.invalidated_sets &= !(1 << number);
                self.sets[*number] = BoundSet::Allocated {
                    set,
                    dynamic_offsets,
                };
            }
            Command::PushSet { number, slots } => {
                self.invalidated_sets &= !(1 << number);
                self.sets[*number] = BoundSet::Pushed(&recording.pushed_slots[slots.clone()]);
            }
            Command::Rebind(rebinding) => self.addresses.apply(rebinding),
            Command::Invalidate(kinds) => self.invalidate(*kinds),
            _ => {}
        }
    }

    fn invalidate(&mut self, kinds: StateKinds) {
        self.addresses.invalidate(kinds);
        for (number, set) in self.sets.iter().enumerate() {
            let kind = match set {
                BoundSet::Allocated { .. } => StateKinds::SETS,
                BoundSet::Pushed([]) => continue,
                BoundSet::Pushed(_) => StateKinds::PUSHES,
            };
            self.invalidated_sets |= u32::from(kinds.contains(kind)) << number;
        }
        if kinds.intersects(StateKinds::PUSHES | StateKinds::HEAPS) {
            self.pushed = PushWords::NONE;
        }
    }

    /// Where the search for a descriptor in device memory starts, if the pipeline has any there.
    pub(super) fn origin(&self) -> Option<Origin<'_>> {
        let pipeline = self.pipeline?;
        Some(Origin {
            routes: pipeline.routes.as_ref()?,
            bindings: pipeline.shader().bindings(),
            addresses: &self.addresses,
            push_data: &self.push_constants,
            pushed: self.pushed,
        })
    }

    /// The push constants have room for `values` at `offset`.
    pub(super) fn push(&mut self, offset: usize, values: &[u8]) {
        self.push_constants[offset..][..values.len()].copy_from_slice(values);
        let words = PushWords::of_bytes(offset as u64..(offset + values.len()) as u64);
        self.pushed = self.pushed.union(words);
    }

    /// Makes these push constants undefined.
    pub(super) fn forget(&mut self, words: PushWords) {
        self.pushed = self.pushed.intersection(words.complement());
    }

    /// Tells the set that is bound at `number` from the others of its recording.
    pub(super) fn identity_of_set(&self, number: usize) -> usize {
        match self.sets[number] {
            BoundSet::Allocated { set, .. } => std::ptr::from_ref(set).addr(),
            BoundSet::Pushed(slots) => slots.as_ptr().addr(),
        }
    }

    /// The dispatch `is_exposed` if it could conflict with another command.
    pub(super) fn dispatch(
        &mut self,
        context: &Context,
        executor: &mut Executor,
        base: [u32; 3],
        count: [u32; 3],
        unordered: &mut Unordered<'_>,
        is_exposed: bool,
    ) -> Result {
        let fetcher = self
            .origin()
            .map(|origin| Fetcher::new(origin, self))
            .transpose()?;
        let resources = fetcher
            .as_ref()
            .map_or(self as &dyn Resources, |fetcher| fetcher);
        if let Some((audit, pipeline)) = context.audit.as_ref().zip(self.pipeline) {
            audit.dispatch(
                &context.messengers,
                pipeline,
                resources,
                Grid { base, count },
            );
        }
        let Some(pipeline) = self.pipeline.filter(|_| !count.contains(&0)) else {
            return Ok(());
        };
        host::memory::check_last_resort()?;
        self.check_sets(pipeline)?;
        let dispatch = Dispatch {
            base_workgroup: base,
            push_constants: &self.push_constants,
            ..Dispatch::new(pipeline.shader(), count, resources, &context.address_space)
        };
        let name = || pipeline.debug_name();
        let hosted = unordered.hosted.as_ref();
        let wants_trace = is_exposed || hosted.is_some_and(|it| it.wants_dispatch(self));
        let outcome =
            pipeline
                .code
                .dispatch(&context.messengers, executor, dispatch, &name, wants_trace);
        let trace = outcome.map_err(|error| match error {
            // The timeout's finding is its message.
            hornito_runtime::Error::Timeout(_) => vk::Result::ERROR_DEVICE_LOST.into(),
            error => Error::from(error).about(pipeline),
        })?;
        drop(fetcher);
        if let Some(trace) = trace {
            unordered.add(trace.name, Stages::COMPUTE, is_exposed, trace.footprint);
        }
        let workgroups: u64 = count.into_iter().map(u64::from).product();
        self.invocations += workgroups * u64::from(pipeline.shader().invocations());
        Ok(())
    }

    /// Fails if the pipeline uses a set whose update was refused. The updating call had no result
    /// to fail with.
    fn check_sets(&self, pipeline: &Shared<Pipeline>) -> Result {
        for &BindingPlace { set: number, .. } in &pipeline.bindings {
            if let BoundSet::Allocated { set, .. } = self.sets[number]
                && let Some(cause) = set.refused_update.get()
            {
                return Err(refusal!(
                    "{pipeline} uses set {number}, an update of which was refused: {cause}"
                ));
            }
        }
        Ok(())
    }

    pub(super) fn find(&self, binding: usize, element: usize) -> Option<Descriptor> {
        let BindingPlace {
            set: number,
            layout,
        } = self.pipeline?.bindings.get(binding)?;
        if element >= layout.slots() {
            return None;
        }
        let slot = layout.start.slots + element;
        Some(match self.sets[*number] {
            BoundSet::Allocated {
                set,
                dynamic_offsets,
            } => {
                let offset = dynamic_offsets
                    .get(layout.start.dynamic_offsets + element)
                    .filter(|_| layout.is_dynamic());
                set.slots
                    .read()
                    .get(slot)?
                    .resolve(offset.copied().unwrap_or(0))
            }
            BoundSet::Pushed(slots) => slots.get(slot)?.resolve(0),
        })
    }
}

impl Resources for State<'_> {
    fn descriptor(&self, binding: usize, element: u32) -> Descriptor {
        self.find(binding, element as usize).unwrap_or_default()
    }

    fn fault(&self, binding: usize, element: u32) -> Option<DescriptorFault> {
        let pipeline = self.pipeline?;
        let &BindingPlace {
            set: number,
            layout,
        } = pipeline.bindings.get(binding)?;
        let wanted = &pipeline.shader().bindings()[binding];
        if self.invalidated_sets >> number & 1 == 1 {
            return Some(DescriptorFault::Invalidated);
        }
        let judge = |slots: &[Slot]| {
            let own = slots.get(layout.start.slots..).unwrap_or_default();
            let own = &own[..own.len().min(layout.slots())];
            match own.get(element as usize) {
                Some(slot) => slot.fault(wanted.kind),
                None if own.is_empty() => Some(DescriptorFault::Unwritten),
                None => Some(DescriptorFault::OutOfRange(own.len() as u32)),
            }
        };
        match self.sets[number] {
            BoundSet::Allocated { set, .. } => match set.layout.binding(wanted.binding) {
                Some(bound) if !serves(bound.ty, wanted.kind) => Some(DescriptorFault::WrongType),
                _ => judge(&set.slots.read()),
            },
            BoundSet::Pushed(slots) => judge(slots),
        }
    }

    fn unpushed(&self) -> PushWords {
        let in_range = self
            .pipeline
            .map_or(PushWords::NONE, |pipeline| pipeline.push_constants);
        self.pushed.intersection(in_range).complement()
    }
}
