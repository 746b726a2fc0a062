//! What an invocation knows to have happened, and what it is about to pass on or to learn.

use std::rc::Rc;

use hornito_ir::{Scope, Storage};
use smallvec::SmallVec;

use super::graph::NodeId;
use super::ledger::Desk;

/// A set of accesses, as seen from one invocation. Each time covers the accesses before it, and 0
/// covers none.
///
/// Being relative, one view serves all the invocations that run in step.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct View {
    pub own: u32,
    pub subgroup: u32,
    pub workgroup: u32,
    /// The accesses of any others.
    pub node: NodeId,
}

impl View {
    pub(crate) fn of_node(node: NodeId) -> Self {
        Self {
            node,
            ..Self::default()
        }
    }

    pub(super) fn add(&mut self, other: Self, desk: &Desk<'_>) {
        self.own = self.own.max(other.own);
        self.subgroup = self.subgroup.max(other.subgroup);
        self.workgroup = self.workgroup.max(other.workgroup);
        self.node = desk.join(self.node, other.node);
    }
}

/// What takes a release to an acquire.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Carrier {
    ControlBarrier,
    Atomic(Storage),
}

impl Carrier {
    /// Stands for all atomics under GLSL's model, where their storage class does not matter.
    pub(crate) const ANY_ATOMIC: Self = Self::Atomic(Storage::Buffers);
}

/// A view on its way from a release fence to an acquire fence.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Parcel {
    /// The carrier and both fences must all have at least this scope.
    pub scope: Scope,
    pub(crate) carrier: Carrier,
    pub view: View,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Parcels(pub SmallVec<[Parcel; 4]>);

impl Parcels {
    pub fn get(&self, scope: Scope, carrier: Carrier) -> View {
        self.0
            .iter()
            .find(|it| it.scope == scope && it.carrier == carrier)
            .map_or(View::default(), |it| it.view)
    }

    pub fn add(&mut self, parcel: Parcel, desk: &Desk<'_>) {
        match self
            .0
            .iter_mut()
            .find(|it| it.scope == parcel.scope && it.carrier == parcel.carrier)
        {
            Some(known) => known.view.add(parcel.view, desk),
            None if parcel.view == View::default() => {}
            None => self.0.push(parcel),
        }
    }
}

/// One invocation's part in one track.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct State {
    /// What happens before the invocation's next access.
    pub knows: View,
    /// What its fences have released, for its next barrier or atomic write to carry.
    pub(crate) outgoing: Parcels,
    /// What has been carried to it, for its next fence to acquire.
    pub incoming: Parcels,
}

/// The states of a workgroup's invocations. They are kept apart only while they differ.
#[derive(Clone, Debug)]
pub(super) enum States {
    Alike(State),
    Apart(Vec<Rc<State>>),
}

impl Default for States {
    fn default() -> Self {
        Self::Alike(State::default())
    }
}

impl States {
    #[inline(always)]
    pub fn get(&self, index: u32) -> &State {
        match self {
            Self::Alike(state) => state,
            Self::Apart(states) => &states[index as usize],
        }
    }

    /// Changes the state of each of the workgroup's `invocations`.
    pub(crate) fn change_all(&mut self, invocations: u32, mut change: impl FnMut(&mut State)) {
        match self {
            Self::Alike(state) => change(state),
            Self::Apart(_) => self.change(invocations, 0..invocations, change),
        }
    }

    /// Changes the states of some of the workgroup's `invocations`. Neighbours that were alike stay
    /// so.
    pub fn change(
        &mut self,
        invocations: u32,
        indices: impl Iterator<Item = u32>,
        mut change: impl FnMut(&mut State),
    ) {
        if let Self::Alike(state) = self {
            let state = Rc::new(std::mem::take(state));
            *self = Self::Apart(vec![state; invocations as usize]);
        }
        let Self::Apart(states) = self else { return };
        // The state that was last copied, and its changed copy.
        let mut last: Option<[Rc<State>; 2]> = None;
        for index in indices {
            let state = &mut states[index as usize];
            if let Some(unshared) = Rc::get_mut(state) {
                change(unshared);
            } else if let Some([_, new]) = last.as_ref().filter(|[old, _]| Rc::ptr_eq(old, state)) {
                *state = new.clone();
            } else {
                let old = state.clone();
                change(Rc::make_mut(state));
                last = Some([old, state.clone()]);
            }
        }
    }

    /// Goes back to one state, if all are the same again.
    pub fn gather(&mut self) {
        if let Self::Apart(states) = self
            && states.windows(2).all(|pair| pair[0] == pair[1])
        {
            *self = Self::Alike(State::clone(&states[0]));
        }
    }

    /// The time before which every invocation knows the whole workgroup's accesses to have
    /// happened.
    pub(crate) fn known_to_all(&self) -> u32 {
        match self {
            Self::Alike(state) => state.knows.workgroup,
            Self::Apart(states) => states
                .iter()
                .map(|it| it.knows.workgroup)
                .min()
                .unwrap_or(0),
        }
    }
}
