//! Finding the memory that a command buffer names, without running it.

use hornito_runtime::Descriptor;
use hornito_runtime::check::{DeclaredUse, Stages};
use rustc_hash::FxHashSet;

use super::execute::State;
use crate::objects::descriptor::stored::Origin;
use crate::objects::memory::Span;
use crate::objects::memory::host_side::Reach;
use crate::recording::generated::Generated;
use crate::recording::{Command, Recording};

/// Its descriptors are taken as they are now.
pub(super) fn of_recording(recording: &Recording) -> Reach {
    let mut reach = Reach::default();
    add_recording(&mut reach, recording);
    reach
}

/// The memory that a dispatch with this `state` names.
pub(super) fn of_dispatch(state: &State<'_>) -> Reach {
    let mut reach = Reach::default();
    add_dispatch(&mut reach, state, &mut FxHashSet::default());
    reach
}

fn add_span(reach: &mut Reach, span: &Span, is_writable: bool) {
    if let Some(bytes) = span.resolve() {
        reach.add(bytes.addresses(), is_writable);
    }
}

fn add_stream(reach: &mut Reach, generated: &Generated, is_preprocessing: bool) {
    for input in generated.count.iter().chain([&generated.stream]) {
        add_span(reach, input, false);
    }
    if let Some(buffer) = &generated.preprocessed {
        add_span(reach, buffer, is_preprocessing);
    }
}

fn add_recording(reach: &mut Reach, recording: &Recording) {
    for ends in &recording.transfer_ends {
        add_span(reach, &ends.source, false);
        add_span(reach, &ends.target, true);
    }
    let mut state = State::new();
    let mut arrays = FxHashSet::default();
    let mut has_new_bindings = false;
    for command in &recording.commands {
        match command {
            Command::BindPipeline(_)
            | Command::BindSet { .. }
            | Command::PushSet { .. }
            | Command::Rebind(_) => {
                state.bind(recording, command);
                has_new_bindings = true;
            }
            Command::PushConstants { offset, bytes } => {
                state.push(*offset, &recording.push_constants[bytes.clone()]);
                has_new_bindings |= state.origin().is_some();
            }
            Command::Dispatch { .. } | Command::DispatchIndirect { .. } => {
                if let Command::DispatchIndirect { counts, .. } = command {
                    add_span(reach, counts, false);
                }
                if std::mem::take(&mut has_new_bindings) {
                    add_dispatch(reach, &state, &mut arrays);
                }
            }
            Command::Generated { generated, .. } => {
                add_stream(reach, generated, false);
                let Some(set) = &generated.set else {
                    add_dispatch(reach, &state, &mut arrays);
                    continue;
                };
                for pipeline in &set.pipelines() {
                    let mut chosen = state.clone();
                    chosen.pipeline = Some(pipeline);
                    add_dispatch(reach, &chosen, &mut arrays);
                }
            }
            Command::Preprocess(generated) => add_stream(reach, generated, true),
            Command::BeginCondition { predicate, .. } => add_span(reach, predicate, false),
            Command::IndirectCopy(copy) => {
                add_span(reach, &copy.regions, false);
                reach.follows_addresses = true;
            }
            Command::Transfer(transfer, _) => {
                let with_addresses = Stages::BUILD | Stages::STRUCTURE_COPY;
                reach.follows_addresses |= with_addresses.contains(transfer.stage);
            }
            Command::Execute(secondary) => add_recording(reach, secondary),
            Command::Barriers { events, .. } => reach.waits_for_event |= !events.is_empty(),
            _ => {}
        }
    }
}

/// An array of descriptors that has been added. It may be long, and be used by many dispatches.
#[derive(PartialEq, Eq, Hash)]
struct Array {
    /// Tells its set from every other.
    set: usize,
    first_slot: usize,
    is_writable: bool,
}

fn add_dispatch(reach: &mut Reach, state: &State<'_>, arrays: &mut FxHashSet<Array>) {
    let Some(pipeline) = state.pipeline else {
        return;
    };
    let declared = pipeline.declared_use();
    reach.follows_addresses |= declared.follows_addresses;
    if let Some(origin) = state.origin() {
        add_stored(reach, origin, declared);
    }
    for (position, place) in pipeline.bindings.iter().enumerate() {
        if pipeline.routes.as_ref().is_some_and(|it| it.has(position)) {
            continue;
        }
        let is_writable = declared.may_write(&pipeline.shader().bindings()[position]);
        let count = place.layout.slots();
        let array = Array {
            set: state.identity_of_set(place.set),
            first_slot: place.layout.start.slots,
            is_writable,
        };
        if count > 1 && !place.layout.is_dynamic() && !arrays.insert(array) {
            continue;
        }
        for descriptor in (0..count).map_while(|element| state.find(position, element)) {
            add_descriptor(reach, &descriptor, is_writable);
        }
    }
}

fn add_descriptor(reach: &mut Reach, descriptor: &Descriptor, is_writable: bool) {
    for bytes in descriptor.memories() {
        reach.add(bytes.addresses(), is_writable);
    }
}

/// Descriptors in device memory may change until their dispatch runs, and may be countless. So they
/// count as device addresses do, and only the first of each binding is looked at now.
fn add_stored(reach: &mut Reach, origin: Origin<'_>, declared: &DeclaredUse) {
    reach.follows_addresses = true;
    let bindings = origin.bindings.iter().enumerate();
    for (position, binding) in bindings.filter(|(_, it)| it.heap_part().is_none()) {
        let found = origin.search(position, 0, None);
        add_descriptor(reach, &found.descriptor, declared.may_write(binding));
        for bytes in found.bytes {
            reach.add(bytes.addresses, false);
        }
    }
}
