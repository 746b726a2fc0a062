//! One worker's share of the observing: it turns probes into events for its watcher.

use std::sync::Arc;

use hornito_checker::{Inspector, News};
use hornito_engine::probe;
use hornito_engine::probe::{Active, Layout};
use hornito_ir::{Hook, Space};
use hornito_simd::lanes::WIDTH;

use super::{AccessEvent, AccessKind, Event, Invocations, Outline, Watcher, Words};

pub(crate) struct Relay<'a> {
    watcher: Box<dyn Watcher + 'a>,
    outline: &'a Arc<Outline>,
    /// Each lane's subgroup, if subgroups are not aligned runs of lanes.
    subgroups: Option<Vec<u16>>,
    workgroup: [u32; 3],
    /// The invocations of the workgroup that have yet to return.
    running: u64,
    news: News,
}

impl<'a> Relay<'a> {
    pub fn new(
        watcher: Box<dyn Watcher + 'a>,
        outline: &'a Arc<Outline>,
        layout: Layout<'_>,
    ) -> Box<Self> {
        let size = outline.subgroup_size() as usize;
        let subgroup = |lane: usize| (lane - lane % layout.stride % size) as u16;
        let is_aligned = layout.workgroups == 1 || layout.stride.is_multiple_of(size);
        Box::new(Self {
            watcher,
            outline,
            subgroups: (!is_aligned).then(|| (0..layout.lanes).map(subgroup).collect()),
            workgroup: [0; 3],
            running: 0,
            news: News::default(),
        })
    }

    /// Apart from blocks, a batch is one workgroup here, so a lane is a local invocation index.
    pub fn observe(
        &mut self,
        hook: Hook,
        probe: probe::Event<'_>,
        inspector: Option<&mut Inspector<'_>>,
    ) {
        let probe::Event { active, args, .. } = probe;
        let outline = &**self.outline;
        if let (Hook::Begin | Hook::Step(_) | Hook::End, Some(inspector)) = (hook, inspector) {
            if hook == Hook::End && self.running == active.count() {
                inspector.settle_all();
            }
            self.tell_findings(inspector);
        }
        let access = |kind, space, size| {
            Event::Access(AccessEvent {
                kind,
                size,
                space,
                outline,
                operands: args,
            })
        };
        let event = match hook {
            Hook::Block(block) => {
                let subgroups = self.count_subgroups(active);
                return self.count(block, active.count(), subgroups);
            }
            Hook::Begin => {
                // A shuffled workgroup starts one subgroup at a time.
                if self.running == 0 {
                    self.workgroup = [0, 1, 2].map(|axis| args[axis].at(0));
                    self.running = outline.invocations() as u64;
                    self.tell(active, Event::WorkgroupBegin);
                }
                Event::InvocationsBegin
            }
            Hook::Step(step) => Event::Step(&outline.steps()[step as usize]),
            Hook::Result(id) => Event::Result {
                id,
                words: Words(args),
            },
            Hook::Declare(key) => Event::Declare(outline.region(Space::Local, key)),
            Hook::Access(kind, space, size) => access(kind, space, size.into()),
            Hook::Clear(size) => access(AccessKind::Store, Space::Shared, size),
            Hook::Barrier(scope) => Event::Barrier(scope),
            Hook::End => Event::InvocationsEnd,
        };
        self.tell(active, event);
        match hook {
            Hook::End => {
                self.running -= active.count();
                if self.running == 0 {
                    self.tell(active, Event::WorkgroupEnd);
                }
            }
            // The worker catches this as it would a panic. The engine then needs no test of its
            // own.
            Hook::Step(_) if self.watcher.must_stop() => {
                std::panic::resume_unwind(Box::new("the observer gave up"))
            }
            _ => {}
        }
    }

    pub fn count(&mut self, block: u32, invocations: u64, subgroups: u64) {
        self.watcher.block(block, invocations, subgroups);
    }

    fn tell(&mut self, active: Active<'_>, event: Event<'_>) {
        self.watcher
            .event(self.workgroup, Invocations(active), event);
    }

    fn tell_findings(&mut self, inspector: &Inspector<'_>) {
        for sighting in self.news.take(inspector) {
            let mut bits = vec![0; sighting.invocation / WIDTH];
            bits.push(1 << (sighting.invocation % WIDTH));
            if let Some(step) = self.outline.step_at(sighting.site) {
                let event = Event::Finding(&sighting.finding, step);
                self.watcher
                    .event(sighting.workgroup, Invocations::new(&bits), event);
            }
        }
    }

    /// The subgroups that have a lane in `active`.
    fn count_subgroups(&self, active: Active<'_>) -> u64 {
        let size = self.outline.subgroup_size() as usize;
        let count = match &self.subgroups {
            Some(subgroups) => {
                let mut last = None;
                active
                    .lanes()
                    .filter(|&lane| last.replace(subgroups[lane]) != Some(subgroups[lane]))
                    .count()
            }
            None if size >= WIDTH => active
                .0
                .chunks(size / WIDTH)
                .filter(|words| words.iter().any(|&word| word != 0))
                .count(),
            None => {
                let occupied = |&word: &u32| {
                    (0..WIDTH)
                        .step_by(size)
                        .filter(move |at| (word >> at) << (WIDTH - size) != 0)
                };
                active.0.iter().flat_map(occupied).count()
            }
        };
        count as u64
    }
}
