//! The debugger's place in one dispatch, and its conversation with the user.

use std::cell::Cell;
use std::sync::Arc;
use std::time::{Duration, Instant};

use hornito_runtime::Dispatch;
use hornito_runtime::observe::{Outline, Step};
use hornito_tools::Frame;

use super::Debugger;
use super::frontend::Notice;
use super::history::{History, Workgroup};
use super::record::Record;
use super::snapshot::{Scene, Snapshot};
use super::travel::Itinerary;

/// How long a command runs before it first says how far it has come.
const PATIENCE: Duration = Duration::from_secs(2);

/// What a command gives: how the session ends if it does, or a sentence that says what was wrong.
pub(crate) type Reply = Result<Option<Ending>, String>;

pub(crate) enum Ending {
    /// The dispatch has run to its end.
    Finished,
    Quit,
}

/// What an invocation does next.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Next {
    Step(u32),
    Barrier,
    Return,
}

impl Next {
    pub fn of(record: &Record, invocation: usize) -> Option<Self> {
        let (set, next) = match record {
            Record::Step(set, step) => (set, Self::Step(*step)),
            Record::Barrier(set) => (set, Self::Barrier),
            Record::Return(set) => (set, Self::Return),
            _ => return None,
        };
        set.members().has(invocation).then_some(next)
    }
}

pub(crate) struct Session<'a> {
    pub debugger: &'a mut Debugger,
    pub dispatch: &'a Dispatch<'a>,
    pub outline: Arc<Outline>,
    pub history: History<'a>,
    pub itinerary: Itinerary,
    /// The position of the next record to take effect. It also says which workgroup is being looked
    /// at.
    pub moment: usize,
    /// The local index of the invocation that is being followed.
    pub invocation: usize,
    /// Whether the user has asked for that one, and has not just been brought to it by a
    /// breakpoint.
    pub is_chosen: bool,
    /// How many calls above its own function the selected frame is.
    pub frame: usize,
    /// Whether to show instructions rather than source lines.
    pub shows_instructions: bool,
    /// When the running command was given.
    pub started: Instant,
    /// How long after that to say next how far it has come.
    pub patience: Cell<Duration>,
    snapshot: Snapshot,
}

impl<'a> Session<'a> {
    pub fn new(
        debugger: &'a mut Debugger,
        dispatch: &'a Dispatch<'a>,
        history: History<'a>,
    ) -> Self {
        let outline = history.outline.clone();
        if debugger.renumbers {
            outline.renumber();
        }
        debugger.breakpoints.resolve(&outline);
        let snapshot = Snapshot::default();
        let shows_instructions = !outline.has_source_lines();
        Self {
            debugger,
            dispatch,
            outline,
            history,
            itinerary: Itinerary::default(),
            moment: 0,
            invocation: 0,
            is_chosen: false,
            frame: 0,
            shows_instructions,
            started: Instant::now(),
            patience: PATIENCE.into(),
            snapshot,
        }
    }

    pub fn tell(&self, notice: Notice) {
        self.debugger.frontend.hear(self, notice);
    }

    /// Starts the clock for a command, whose time is limited.
    pub fn start_command(&mut self) {
        self.started = Instant::now();
        self.patience.set(PATIENCE);
    }

    /// The workgroup that is being looked at.
    pub fn workgroup(&mut self) -> &mut Workgroup {
        let index = self.history.workgroup_at(self.moment);
        &mut self.history.workgroups[index]
    }

    /// Moves to a position, or to the first that is on record, and follows `invocation` from there.
    pub fn go(&mut self, position: usize, invocation: usize) {
        let span = self.history.span();
        self.moment = position.clamp(span.start, span.end - 1);
        self.invocation = invocation;
        self.frame = 0;
        self.workgroup().moment = self.moment;
    }

    /// Moves to where a workgroup was left, or else to where the invocation's work starts.
    pub fn enter(&mut self, workgroup: usize, invocation: usize) {
        let Workgroup {
            moment, ref span, ..
        } = self.history.workgroups[workgroup];
        let is_new = matches!(self.history.get(moment), Some(Record::Begin(_)));
        self.go(moment.max(span.start), invocation);
        if is_new {
            self.skip_prologue();
        }
    }

    /// Moves to the followed invocation's next step, or to its next with a line if lines are being
    /// shown.
    pub fn skip_prologue(&mut self) {
        let steps = || {
            self.future(self.invocation)
                .filter_map(|(position, next)| Some((position, self.step_of(next)?)))
        };
        let first = steps().find(|(_, step)| self.shows_instructions || step.line().is_some());
        let position = first
            .or_else(|| steps().next())
            .map(|(position, _)| position);
        self.go(position.unwrap_or(self.moment), self.invocation);
    }

    pub fn step_of(&self, next: Next) -> Option<&Step> {
        if let Next::Step(step) = next {
            self.outline.steps().get(step as usize)
        } else {
            None
        }
    }

    /// What an invocation is on record to do, from this moment on.
    pub fn future(&self, invocation: usize) -> impl Iterator<Item = (usize, Next)> {
        let end = self.history.workgroups[self.history.workgroup_at(self.moment)]
            .span
            .end;
        self.history
            .recorded(self.moment..end)
            .filter_map(move |(at, record)| Some((at, Next::of(record, invocation)?)))
    }

    /// What an invocation is on record to have done before a position, from the latest.
    pub fn past(&self, position: usize, invocation: usize) -> impl Iterator<Item = (usize, Next)> {
        let start = self.history.workgroups[self.history.workgroup_at(position)]
            .span
            .start;
        let records = self.history.recorded(start..position).rev();
        records.filter_map(move |(at, record)| Some((at, Next::of(record, invocation)?)))
    }

    /// The step that an invocation takes next, or else the last that it took.
    pub fn step(&self, invocation: usize) -> Option<&Step> {
        let next = self
            .future(invocation)
            .next()
            .and_then(|(_, next)| self.step_of(next));
        next.or_else(|| {
            self.past(self.moment, invocation)
                .find_map(|(_, next)| self.step_of(next))
        })
    }

    /// Whether an invocation has nothing left to do.
    pub fn has_finished(&self, invocation: usize) -> bool {
        let next = self.future(invocation).next();
        let nearest = next.or_else(|| self.past(self.moment, invocation).next());
        nearest.is_some_and(|(_, next)| next == Next::Return)
    }

    /// The step of the selected frame.
    pub fn selected_step(&self) -> Result<&Step, String> {
        let selected = self
            .step(self.invocation)
            .and_then(|step| self.outline.call_stack(step).nth(self.frame));
        selected.ok_or_else(|| {
            "This invocation has no step on record here: `step` goes to its next.".into()
        })
    }

    /// Looks at what there is to see at a position.
    pub fn look<T>(&mut self, position: usize, look: impl FnOnce(&Self, &Scene<'_>) -> T) -> T {
        self.history.replay(&mut self.snapshot, position);
        look(
            self,
            &Scene::new(self.dispatch, &self.history, &self.snapshot),
        )
    }

    /// Looks at the selected frame.
    pub fn in_frame<T>(
        &mut self,
        look: impl FnOnce(Frame<'_>) -> Result<T, String>,
    ) -> Result<T, String> {
        self.look(self.moment, |this, scene| {
            look(Frame::new(
                &this.outline,
                this.selected_step()?,
                &scene.seen_by(this.invocation),
            ))
        })
    }

    /// The local id of the invocation with this index.
    pub fn local_id(&self, invocation: usize) -> [u32; 3] {
        let [width, height, _] = self.outline.workgroup_size();
        let index = self.outline.local_index(invocation);
        [
            index % width,
            index / width % height,
            index / width / height,
        ]
    }

    /// The global id of an invocation of the workgroup that runs at a position.
    pub fn global_id(&self, position: usize, invocation: usize) -> [u32; 3] {
        let workgroup = self.history.workgroups[self.history.workgroup_at(position)].id;
        let size = self.outline.workgroup_size();
        let local = self.local_id(invocation);
        [0, 1, 2].map(|axis| {
            workgroup[axis]
                .wrapping_mul(size[axis])
                .wrapping_add(local[axis])
        })
    }

    /// The invocations of the followed one's subgroup.
    pub fn subgroup(&self) -> std::ops::Range<usize> {
        let size = self.outline.subgroup_size() as usize;
        let start = self.invocation / size * size;
        start..self.outline.invocations().min(start + size)
    }

    /// What the prompt offers to complete, besides commands.
    pub fn names(&self) -> Vec<String> {
        self.selected_step()
            .map(|step| self.outline.names(step))
            .unwrap_or_default()
    }
}
