//! Litmus programs, and random ones that are right or nearly so.

use fastrand::Rng;

pub const SUBGROUP_SIZE: usize = 4;
pub const WORKGROUP_SIZE: usize = 8;
/// In the dispatch. Each is known by its global index.
pub const INVOCATIONS: usize = 16;
/// The words of each storage class. Word 0 holds the data, and the others are flags.
pub const WORDS: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Model {
    Glsl,
    Vulkan,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Class {
    Shared,
    Buffer,
    Image,
}

impl Class {
    pub const ALL: [Self; 3] = [Self::Shared, Self::Buffer, Self::Image];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    Subgroup,
    Workgroup,
    Device,
}

impl Scope {
    pub const ALL: [Self; 3] = [Self::Subgroup, Self::Workgroup, Self::Device];

    /// The narrowest that holds both invocations.
    pub fn around(one: usize, other: usize) -> Self {
        if one / SUBGROUP_SIZE == other / SUBGROUP_SIZE {
            Self::Subgroup
        } else if one / WORKGROUP_SIZE == other / WORKGROUP_SIZE {
            Self::Workgroup
        } else {
            Self::Device
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Semantics {
    pub releases: bool,
    pub acquires: bool,
    pub makes_available: bool,
    pub makes_visible: bool,
    /// By [`Class`].
    pub classes: [bool; 3],
}

/// Under GLSL's model, a variable is either `Coherent(Scope::Device)` or `Private`, which stands
/// for no qualifier.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Qualifier {
    Private,
    NonPrivate,
    Coherent(Scope),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Place {
    /// The storage class.
    pub class: Class,
    pub word: usize,
}

#[derive(Clone, Copy, Debug)]
pub enum Op {
    Plain {
        place: Place,
        writes: bool,
        qualifier: Qualifier,
    },
    /// A load, a store or an exchange.
    Atomic {
        place: Place,
        reads: bool,
        writes: bool,
        scope: Scope,
        semantics: Semantics,
    },
    /// A control barrier if it has an execution scope, and else a memory barrier.
    Barrier {
        execution: Option<Scope>,
        scope: Scope,
        semantics: Semantics,
    },
}

#[derive(Clone, Copy, Debug)]
pub struct Step {
    /// A bit for each invocation that runs it.
    pub who: u16,
    pub op: Op,
}

impl Step {
    pub fn invocations(self) -> impl Iterator<Item = usize> {
        (0..INVOCATIONS).filter(move |invocation| self.who >> invocation & 1 != 0)
    }
}

/// One invocation accesses the data, and hands it on through one or two others. The last accesses
/// it again.
///
/// Each choice is usually one that keeps the program right, so that most races have a single cause.
pub fn random(model: Model, seed: u64) -> Vec<Step> {
    let mut random = Rng::with_seed(seed);
    let class = Class::ALL[random.usize(..3)];
    let reach = [SUBGROUP_SIZE, WORKGROUP_SIZE, INVOCATIONS]
        [random.usize(..if class == Class::Shared { 2 } else { 3 })];
    let mut route = random.choose_multiple(0..reach, 3);
    random.shuffle(&mut route);
    route.truncate(random.usize(2..=3));
    // Workgroups tend to run in order, and a flag that is read before it is written orders nothing.
    route.sort_by_key(|invocation| invocation / WORKGROUP_SIZE);
    let [first, .., last] = route[..] else {
        unreachable!("a route has two ends")
    };

    let flushes = model == Model::Vulkan && random.bool();
    let mut writer = Writer {
        random,
        model,
        class,
        flushes,
        steps: Vec::new(),
    };
    let first_writes = writer.random.u32(..4) != 0;
    writer.access(first, first_writes, Scope::around(first, last));
    for (hop, pair) in route.windows(2).enumerate() {
        writer.hand_over(pair[0], pair[1], 1 + hop);
    }
    let last_writes = !first_writes || writer.random.u32(..3) == 0;
    writer.access(last, last_writes, Scope::around(first, last));
    writer.steps
}

/// Adds random steps to a program.
struct Writer {
    random: Rng,
    model: Model,
    /// The storage class of the data.
    class: Class,
    /// Whether the semantics of barriers and atomics make the data available and visible. If not,
    /// the accesses to the data do that themselves.
    flushes: bool,
    steps: Vec<Step>,
}

impl Writer {
    /// Whether to get the next choice wrong on purpose.
    fn errs(&mut self) -> bool {
        self.random.u32(..20) == 0
    }

    fn scope(&mut self, needed: Scope) -> Scope {
        let least = if self.errs() { Scope::Subgroup } else { needed };
        Scope::ALL[self.random.usize(least as usize..3)]
    }

    /// A mask of who runs a step: `invocation`, and perhaps some or all of the others.
    fn company(&mut self, invocation: usize) -> u16 {
        1 << invocation | [0, 0, u16::MAX, self.random.u16(..)][self.random.usize(..4)]
    }

    /// Semantics that usually name the data's class and `carrier`, which is the class of the flag.
    fn semantics(&mut self, releases: bool, acquires: bool, carrier: Class) -> Semantics {
        let mut classes = [0; 3].map(|_| self.random.u32(..4) == 0);
        classes[self.class as usize] = !self.errs();
        classes[carrier as usize] |= !self.errs() && carrier != self.class;
        if classes == [false; 3] {
            classes[(self.class as usize + 1) % 3] = true;
        }
        let mut flushes =
            |applies: bool| applies && self.model == Model::Vulkan && self.flushes != self.errs();
        Semantics {
            releases,
            acquires,
            makes_available: flushes(releases),
            makes_visible: flushes(acquires),
            classes,
        }
    }

    fn access(&mut self, invocation: usize, writes: bool, needed: Scope) {
        let place = Place {
            class: self.class,
            word: 0,
        };
        let model = self.model;
        let qualifier = match model {
            Model::Glsl if self.random.u32(..4) == 0 => Qualifier::Private,
            Model::Glsl => Qualifier::Coherent(Scope::Device),
            Model::Vulkan if self.errs() => Qualifier::Private,
            Model::Vulkan if self.flushes != self.errs() => Qualifier::NonPrivate,
            Model::Vulkan => Qualifier::Coherent(self.scope(needed)),
        };
        let is_atomic = self.random.u32(..8) == 0;
        let op = match is_atomic {
            true => Op::Atomic {
                place,
                reads: true,
                writes,
                scope: self.scope(needed),
                semantics: Semantics::default(),
            },
            false => Op::Plain {
                place,
                writes,
                qualifier,
            },
        };
        let neighbours = if is_atomic || !writes {
            let own_workgroup = 0xff << (invocation & WORKGROUP_SIZE);
            self.company(invocation) & own_workgroup
        } else {
            0
        };
        let who = 1 << invocation | if self.random.bool() { neighbours } else { 0 };
        self.steps.push(Step { who, op });
    }

    /// Releases in `from` and acquires in `to`, through a control barrier or through the flag at
    /// `word`.
    fn hand_over(&mut self, from: usize, to: usize, word: usize) {
        let needed = Scope::around(from, to);
        let by_barrier = needed < Scope::Device && self.random.bool();
        // A flag in shared memory cannot reach another workgroup.
        let classes: &[Class] = if needed == Scope::Device {
            &[Class::Buffer, Class::Image]
        } else {
            &Class::ALL
        };
        let carrier = if by_barrier {
            self.class
        } else {
            classes[self.random.usize(..classes.len())]
        };
        let [has_release_fence, has_acquire_fence] = [self.random.bool(), self.random.bool()];
        let releases = !has_release_fence && !self.errs();
        let acquires = !has_acquire_fence && !self.errs();

        let start = self.steps.len();
        if by_barrier {
            let semantics = if releases || acquires {
                self.semantics(releases, acquires, carrier)
            } else {
                Semantics::default()
            };
            let execution = self.scope(needed).min(Scope::Workgroup);
            let who = if execution == Scope::Workgroup {
                u16::MAX
            } else {
                self.company(from) | 1 << to
            };
            let op = Op::Barrier {
                execution: Some(execution),
                scope: self.scope(needed),
                semantics,
            };
            self.steps.push(Step { who, op });
        } else {
            let place = Place {
                class: carrier,
                word,
            };
            self.flag(from, place, true, releases, needed);
            if self.random.u32(..4) == 0 {
                // An update carries a release on, and a store does not.
                let reads = self.random.u32(..3) != 0;
                let other = from ^ 1;
                let op = Op::Atomic {
                    place,
                    reads,
                    writes: true,
                    scope: Scope::Device,
                    semantics: Semantics::default(),
                };
                self.steps.push(Step {
                    who: 1 << other,
                    op,
                });
            }
            let place = if self.errs() {
                Place {
                    word: WORDS - 1,
                    ..place
                }
            } else {
                place
            };
            self.flag(to, place, false, acquires, needed);
        }
        if has_release_fence {
            let at = if self.errs() { self.steps.len() } else { start };
            let fence = self.fence(from, true, carrier, needed);
            self.steps.insert(at, fence);
        }
        if has_acquire_fence {
            let at = if self.errs() { start } else { self.steps.len() };
            let fence = self.fence(to, false, carrier, needed);
            self.steps.insert(at, fence);
        }
    }

    /// Sets the flag or looks at it. If `is_ordered`, that is a release or an acquire.
    fn flag(
        &mut self,
        invocation: usize,
        place: Place,
        sets: bool,
        is_ordered: bool,
        needed: Scope,
    ) {
        let is_update = self.random.bool();
        let does_both = is_update && self.random.bool();
        let semantics = if is_ordered {
            self.semantics(sets || does_both, !sets || does_both, self.class)
        } else {
            Semantics::default()
        };
        let who = if is_update && self.random.u32(..4) == 0 {
            self.company(invocation)
        } else {
            1 << invocation
        };
        let scope = self.scope(if who.is_power_of_two() {
            needed
        } else {
            Scope::Device
        });
        self.steps.push(Step {
            who,
            op: Op::Atomic {
                place,
                reads: is_update || !sets,
                writes: is_update || sets,
                scope,
                semantics,
            },
        });
    }

    fn fence(&mut self, invocation: usize, releases: bool, carrier: Class, needed: Scope) -> Step {
        let does_both = self.random.bool();
        let semantics = self.semantics(releases || does_both, !releases || does_both, carrier);
        let who = self.company(invocation) ^ u16::from(self.errs()) << invocation;
        Step {
            who,
            op: Op::Barrier {
                execution: None,
                scope: self.scope(needed),
                semantics,
            },
        }
    }
}
