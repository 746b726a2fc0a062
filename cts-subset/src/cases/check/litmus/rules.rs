//! The memory model appendix of the Vulkan specification, relation by relation, over all operations
//! of one run.
//!
//! It shares no code or method with the checker, which keeps clocks and never looks at a whole run.

use std::collections::BTreeSet;

use super::assembly::stamp;
use super::program::{Class, Model, Op, Place, Qualifier, Scope, Semantics, Step, WORKGROUP_SIZE};

/// The rules by which a program is judged. GLSL's memory model has no formal rules, so a program
/// under it is judged twice: strictly and laxly.
#[derive(Clone, Copy, PartialEq)]
pub enum Reading {
    Vulkan,
    /// No access is private, and each is coherent within its workgroup at least. Otherwise by
    /// Vulkan's rules.
    StrictGlsl,
    /// As `StrictGlsl`, with three more orderings:
    ///
    /// - A fence for all memory follows each control barrier and each atomic read.
    /// - A fence pairs with an atomic of any storage class.
    /// - Control barriers order the reads of buffers and images.
    LaxGlsl,
}

impl Reading {
    /// The strict and the lax reading of a model. Steps that the strict one orders must give no
    /// finding. Steps that race even under the lax one must give one.
    pub fn bounds(model: Model) -> [Self; 2] {
        if model == Model::Vulkan {
            [Self::Vulkan; 2]
        } else {
            [Self::StrictGlsl, Self::LaxGlsl]
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Access {
        place: Place,
        reads: bool,
        writes: bool,
        is_atomic: bool,
        is_private: bool,
    },
    Barrier {
        execution: Option<Scope>,
    },
    /// An availability operation: for one place, or for the classes of its semantics.
    Available(Option<Place>),
    Visible(Option<Place>),
}

#[derive(Clone, Copy)]
struct Operation {
    /// The invocation.
    agent: usize,
    step: usize,
    kind: Kind,
    scope: Scope,
    semantics: Semantics,
}

impl Operation {
    fn place(self) -> Option<Place> {
        match self.kind {
            Kind::Access { place, .. } => Some(place),
            Kind::Available(place) | Kind::Visible(place) => place,
            Kind::Barrier { .. } => None,
        }
    }

    fn names(self, class: Class) -> bool {
        self.semantics.classes[class as usize]
    }

    fn is_barrier(self) -> bool {
        matches!(self.kind, Kind::Barrier { .. })
    }

    fn is_atomic(self) -> bool {
        matches!(
            self.kind,
            Kind::Access {
                is_atomic: true,
                ..
            }
        )
    }

    fn reads(self) -> bool {
        matches!(self.kind, Kind::Access { reads: true, .. })
    }

    fn writes(self) -> bool {
        matches!(self.kind, Kind::Access { writes: true, .. })
    }

    fn is_private(self) -> bool {
        matches!(
            self.kind,
            Kind::Access {
                is_private: true,
                ..
            }
        )
    }

    fn is_in_scope_with(self, other: Self) -> bool {
        Scope::around(self.agent, other.agent) <= self.scope.min(other.scope)
    }

    /// Whether both are accesses to one word. Each workgroup has its own shared memory.
    fn overlaps(self, other: Self) -> bool {
        let is_near = self.agent / WORKGROUP_SIZE == other.agent / WORKGROUP_SIZE;
        match (self.kind, other.kind) {
            (Kind::Access { place, .. }, Kind::Access { place: same, .. }) => {
                place == same && (is_near || place.class != Class::Shared)
            }
            _ => false,
        }
    }

    fn is_mutually_ordered_with(self, other: Self) -> bool {
        self.is_atomic()
            && other.is_atomic()
            && self.overlaps(other)
            && self.is_in_scope_with(other)
    }
}

/// The operations of one invocation's step, in program order.
fn operations(agent: usize, step: usize, op: Op, reading: Reading) -> Vec<Operation> {
    let relaxed = Semantics::default();
    let (kind, scope, semantics, coherence) = match op {
        Op::Plain {
            place,
            writes,
            mut qualifier,
        } => {
            if reading != Reading::Vulkan && qualifier == Qualifier::Private {
                qualifier = Qualifier::Coherent(Scope::Workgroup);
            }
            let is_private = qualifier == Qualifier::Private;
            let coherence = if let Qualifier::Coherent(scope) = qualifier {
                Some(scope)
            } else {
                None
            };
            (
                Kind::Access {
                    place,
                    reads: !writes,
                    writes,
                    is_atomic: false,
                    is_private,
                },
                Scope::Device,
                relaxed,
                coherence,
            )
        }
        Op::Atomic {
            place,
            reads,
            writes,
            scope,
            semantics,
        } => (
            Kind::Access {
                place,
                reads,
                writes,
                is_atomic: true,
                is_private: false,
            },
            scope,
            semantics,
            Some(scope),
        ),
        Op::Barrier {
            execution,
            scope,
            semantics,
        } => (Kind::Barrier { execution }, scope, semantics, None),
    };
    let main = Operation {
        agent,
        step,
        kind,
        scope,
        semantics,
    };
    let for_classes = |kind| Operation {
        kind,
        semantics: Semantics {
            classes: semantics.classes,
            ..relaxed
        },
        ..main
    };
    let for_place = |kind| {
        coherence.map(|scope| Operation {
            kind,
            scope,
            semantics: relaxed,
            ..main
        })
    };
    let is_carrier =
        matches!(kind, Kind::Barrier { execution: Some(_) }) || main.is_atomic() && main.reads();
    let everything = Semantics {
        releases: true,
        acquires: true,
        classes: [true; 3],
        ..relaxed
    };
    let fence = Operation {
        kind: Kind::Barrier { execution: None },
        scope: Scope::Device,
        semantics: everything,
        ..main
    };
    let all = [
        semantics
            .makes_available
            .then(|| for_classes(Kind::Available(None))),
        for_place(Kind::Visible(main.place())).filter(|_| main.reads()),
        Some(main),
        for_place(Kind::Available(main.place())).filter(|_| main.writes()),
        semantics
            .makes_visible
            .then(|| for_classes(Kind::Visible(None))),
        (reading == Reading::LaxGlsl && is_carrier).then_some(fence),
    ];
    all.into_iter().flatten().collect()
}

/// The operations of one run of a program. Each is known by its index, and indices follow program
/// order.
pub struct Run<'a> {
    operations: Vec<Operation>,
    reading: Reading,
    /// The buffer after the run, which tells what each read has read from.
    results: &'a [u32],
}

/// For each operation, those that it is related to.
type Relation = Vec<Vec<usize>>;

impl<'a> Run<'a> {
    pub fn new(steps: &[Step], reading: Reading, results: &'a [u32]) -> Self {
        let of_step = |(n, &step): (usize, &Step)| {
            step.invocations()
                .flat_map(move |agent| operations(agent, n, step.op, reading))
        };
        Self {
            operations: steps.iter().enumerate().flat_map(of_step).collect(),
            reading,
            results,
        }
    }

    /// The pairs of steps that race, the earlier first.
    ///
    /// With `excuses_resets`, an atomic does not count against a later plain write: the checker
    /// accepts some of those.
    pub fn races(&self, excuses_resets: bool) -> BTreeSet<[usize; 2]> {
        let of_writes = Class::ALL.map(|class| self.inter_thread_happens_before(class, false));
        let of_reads = Class::ALL.map(|class| {
            self.inter_thread_happens_before(
                class,
                self.reading == Reading::LaxGlsl && class != Class::Shared,
            )
        });
        let is_ordered = |x: usize, y: usize, class: Class| {
            let relation = if self.operations[x].writes() {
                &of_writes
            } else {
                &of_reads
            };
            self.is_location_ordered(x, y, &relation[class as usize])
        };
        let mut races = BTreeSet::new();
        for (y, &later) in self.operations.iter().enumerate() {
            for (x, &earlier) in self.operations[..y]
                .iter()
                .enumerate()
                .filter(|(_, operation)| operation.overlaps(later))
            {
                let class = later.place().expect("an access has a place").class;
                let is_reset = earlier.is_atomic() && later.writes() && !later.is_atomic();
                let conflicts = (earlier.writes() || later.writes())
                    && !earlier.is_mutually_ordered_with(later);
                let counts = conflicts && !(is_reset && excuses_resets);
                if counts && !(is_ordered(x, y, class) || is_ordered(y, x, class)) {
                    races.insert([earlier.step, later.step]);
                }
            }
        }
        races
    }

    fn all(&self) -> std::ops::Range<usize> {
        0..self.operations.len()
    }

    fn is_program_ordered(&self, a: usize, b: usize) -> bool {
        a < b && self.operations[a].agent == self.operations[b].agent
    }

    /// The atomic writes whose release sequences, real or hypothetical, hold the write that an
    /// atomic reads from.
    fn heads(&self, read: usize) -> Vec<usize> {
        let source = |&read: &usize| {
            let reader = Some(self.operations[read]).filter(|operation| operation.reads())?;
            let value = self.results[stamp(reader.step, reader.agent)] as usize;
            let is_source = |operation: &Operation| {
                operation.writes() && stamp(operation.step, operation.agent) == value
            };
            self.operations
                .iter()
                .position(is_source)
                .filter(|&write| self.operations[write].is_atomic())
        };
        let writes: Vec<usize> = std::iter::successors(source(&read), source).collect();
        let is_head = |&(position, &head): &(usize, &usize)| {
            let mut later = writes[..position].iter().chain([&read]);
            later.all(|&index| {
                self.operations[index].is_mutually_ordered_with(self.operations[head])
            })
        };
        writes
            .iter()
            .enumerate()
            .filter(is_head)
            .map(|(_, &head)| head)
            .collect()
    }

    /// Pairs of operations that can carry a release to an acquire: an atomic write and a read, or
    /// one control barrier.
    fn carriers(&self) -> Vec<[usize; 2]> {
        let mut carriers = Vec::new();
        for (y, &operation) in self.operations.iter().enumerate() {
            if operation.is_atomic() {
                carriers.extend(self.heads(y).into_iter().map(|x| [x, y]));
            } else if let Kind::Barrier {
                execution: Some(execution),
            } = operation.kind
            {
                let meets = |other: Operation| {
                    other.step == operation.step
                        && other.kind == operation.kind
                        && Scope::around(other.agent, operation.agent) <= execution
                };
                carriers.extend(
                    self.all()
                        .filter(|&x| meets(self.operations[x]))
                        .map(|x| [x, y]),
                );
            }
        }
        carriers
    }

    /// For one storage class. If `barriers_order_all`, each control barrier counts as having
    /// semantics for it.
    fn inter_thread_happens_before(&self, class: Class, barriers_order_all: bool) -> Relation {
        let operations = &self.operations;
        let widened = |operation: Operation| match operation.kind {
            Kind::Barrier {
                execution: Some(execution),
            } if barriers_order_all => {
                let semantics = Semantics {
                    releases: true,
                    acquires: true,
                    classes: [true; 3],
                    ..operation.semantics
                };
                Operation {
                    scope: operation.scope.max(execution),
                    semantics,
                    ..operation
                }
            }
            _ => operation,
        };
        // Under the lax reading, a fence for buffers or for images orders the reads of both.
        let names = |operation: Operation| {
            operation.names(class)
                || barriers_order_all
                    && (operation.names(Class::Buffer) || operation.names(Class::Image))
        };
        let releases =
            |a: usize| widened(operations[a]).semantics.releases && names(widened(operations[a]));
        let acquires =
            |b: usize| widened(operations[b]).semantics.acquires && names(widened(operations[b]));
        let is_concerned = |a: usize| {
            names(widened(operations[a]))
                || operations[a]
                    .place()
                    .is_some_and(|place| place.class == class)
        };

        let mut edges: Relation = self
            .all()
            .map(|a| {
                let follows = |&b: &usize| {
                    self.is_program_ordered(a, b)
                        && (is_concerned(a) && releases(b) || acquires(a) && is_concerned(b))
                };
                self.all().filter(follows).collect()
            })
            .collect();
        // Synchronizes-with.
        for [x, y] in self.carriers() {
            let pairs_with = |fence: usize| {
                let carrier = operations[x]
                    .place()
                    .filter(|_| self.reading != Reading::LaxGlsl);
                operations[fence].is_barrier()
                    && carrier.is_none_or(|place| operations[fence].names(place.class))
            };
            for a in self.all().filter(|&a| {
                releases(a) && (a == x || self.is_program_ordered(a, x) && pairs_with(a))
            }) {
                let ends = self.all().filter(|&b| {
                    acquires(b) && (b == y || self.is_program_ordered(y, b) && pairs_with(b))
                });
                edges[a].extend(
                    ends.filter(|&b| {
                        widened(operations[a]).is_in_scope_with(widened(operations[b]))
                    }),
                );
            }
        }
        edges
    }

    /// What the operations of `starts` happen before, or if `is_backwards`, after.
    fn happens(&self, starts: &[usize], edges: &Relation, is_backwards: bool) -> BTreeSet<usize> {
        let mut reached = BTreeSet::new();
        let mut pending = starts.to_vec();
        while let Some(from) = pending.pop() {
            let next = if is_backwards {
                self.all()
                    .filter(|&index| edges[index].contains(&from))
                    .collect()
            } else {
                edges[from].clone()
            };
            pending.extend(next.into_iter().filter(|&index| reached.insert(index)));
        }
        let is_in_order = |&index: &usize| {
            starts.iter().any(|&start| {
                if is_backwards {
                    self.is_program_ordered(index, start)
                } else {
                    self.is_program_ordered(start, index)
                }
            })
        };
        reached.extend(self.all().filter(is_in_order));
        reached
    }

    /// The far ends of the availability chains from a write, or of the visibility chains to a read,
    /// that reach `domain`.
    fn chain_ends(
        &self,
        access: usize,
        domain: Scope,
        edges: &Relation,
        is_visibility: bool,
    ) -> Vec<usize> {
        let Operation { agent, step, .. } = self.operations[access];
        let place = self.operations[access]
            .place()
            .expect("an access has a place");
        let covers = |operation: Operation| match operation.kind {
            Kind::Available(None) => !is_visibility && operation.names(place.class),
            Kind::Visible(None) => is_visibility && operation.names(place.class),
            // Each access has the operation for its own place.
            Kind::Available(Some(_)) => {
                !is_visibility && operation.step == step && operation.agent == agent
            }
            Kind::Visible(Some(_)) => {
                is_visibility && operation.step == step && operation.agent == agent
            }
            _ => false,
        };
        let near = self.happens(&[access], edges, is_visibility).into_iter();
        let mut elements: Vec<usize> = near
            .filter(|&index| {
                self.operations[index].agent == agent && covers(self.operations[index])
            })
            .collect();
        for scope in [Scope::Subgroup, Scope::Workgroup] {
            let links: Vec<usize> = elements
                .iter()
                .copied()
                .filter(|&index| self.operations[index].scope >= scope)
                .collect();
            let continues = |operation: Operation| {
                covers(operation)
                    && operation.scope > scope
                    && Scope::around(operation.agent, agent) <= scope
            };
            elements.extend(
                self.happens(&links, edges, is_visibility)
                    .into_iter()
                    .filter(|&index| continues(self.operations[index])),
            );
        }
        elements
            .into_iter()
            .filter(|&index| self.operations[index].scope >= domain)
            .collect()
    }

    fn is_location_ordered(&self, x: usize, y: usize, edges: &Relation) -> bool {
        let first = self.operations[x];
        let second = self.operations[y];
        if first.agent == second.agent {
            return x < y;
        }
        if first.is_private() || second.is_private() {
            return false;
        }
        // An atomic's own acquire does not count for its own access. Had the atomic come earlier,
        // as it may in another run, it would have raced. So its visibility operation stands for it.
        let start_of_second = if second.is_atomic() && second.reads() {
            y - 1
        } else {
            y
        };
        if !first.writes() {
            return self.happens(&[x], edges, false).contains(&start_of_second);
        }
        let domain = Scope::around(first.agent, second.agent);
        let mut sources = self.chain_ends(x, domain, edges, false);
        // An atomic is its own availability operation, so its own release orders that.
        sources.extend((first.is_atomic() && first.scope >= domain).then_some(x));
        let sinks = if second.reads() {
            self.chain_ends(y, domain, edges, true)
        } else {
            vec![y]
        };
        let after = self.happens(&sources, edges, false);
        sinks.iter().any(|sink| after.contains(sink))
    }
}
