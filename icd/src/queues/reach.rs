//! Finding the memory that a command buffer names, without running it.

use hornito_runtime::check::Stages;
use hornito_runtime::{Descriptor, MemoryRange};
use rustc_hash::FxHashSet;

use super::execute::State;
use crate::objects::memory::Span;
use crate::objects::memory::host_side::Reach;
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
            Command::BindPipeline(_) | Command::BindSet { .. } | Command::PushSet { .. } => {
                state.bind(recording, command);
                has_new_bindings = true;
            }
            Command::Dispatch { .. } | Command::DispatchIndirect { .. } => {
                if let Command::DispatchIndirect { counts, .. } = command {
                    add_span(reach, counts, false);
                }
                if std::mem::take(&mut has_new_bindings) {
                    add_dispatch(reach, &state, &mut arrays);
                }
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
    for (position, place) in pipeline.bindings.iter().enumerate() {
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
        let mut add = |bytes: &MemoryRange| reach.add(bytes.addresses(), is_writable);
        for descriptor in (0..count).map_while(|element| state.find(position, element)) {
            if let Descriptor::Buffer(bytes) = &descriptor {
                add(bytes);
            } else if let Some(view) = descriptor.view() {
                view.level_memories().for_each(&mut add);
            }
        }
    }
}
