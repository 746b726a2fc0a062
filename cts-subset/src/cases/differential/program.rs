//! The frame of a random program: its shape, its variables, and the phases that barriers keep
//! apart.
//!
//! No two invocations write the same memory between two barriers, apart from atomic additions, and
//! no operation is given operands for which it is undefined. So a program has one result.

use std::cell::RefCell;

use fastrand::Rng;
use rspirv::dr::Operand;
use rspirv::spirv::{
    BuiltIn, Decoration, ExecutionMode, ExecutionModel, MemorySemantics, Op, StorageClass,
    Word as Id,
};

use super::access::{BINS, Memories};
use super::code::{Code, Variable};
use super::flow::Scope;

const WORKGROUPS: [[u32; 3]; 11] = [
    [32, 1, 1],
    [8, 8, 1],
    [256, 1, 1],
    [1, 1, 1],
    [100, 1, 1],
    [64, 1, 1],
    [3, 1, 1],
    [16, 16, 1],
    [4, 4, 4],
    [32, 4, 1],
    [5, 7, 1],
];
/// About how many times a dispatch runs the body of any one loop, over all its invocations.
const WORK: u32 = 100_000;
/// Each loop has a counter of its own, by its depth.
pub const DEPTH: usize = 3;

/// How uniform a value is: the widest set of invocations that are sure to agree on it.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Spread {
    Dispatch,
    Workgroup,
    Invocation,
}

/// A word, and a value that it does not exceed.
#[derive(Clone, Copy)]
pub struct Bounded {
    pub id: Id,
    pub most: u32,
}

/// Random choices that can be made through a shared reference.
pub struct Dice(RefCell<Rng>);

impl Dice {
    pub fn below(&self, limit: u32) -> u32 {
        self.0.borrow_mut().u32(..limit)
    }

    pub fn one_in(&self, count: u32) -> bool {
        self.below(count) == 0
    }

    pub fn pick<T: Copy>(&self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u32) as usize]
    }
}

/// The variables of one type. The first is uniform for as long as only uniform control flow assigns
/// to it.
pub struct Pool(pub Vec<Variable>);

/// Writes one random program. Its methods are spread over this folder: `flow` has the statements,
/// `values` the expressions, `indices` the addresses, and `access` the loads and stores.
pub struct Generator {
    pub code: Code,
    pub dice: Dice,
    /// Whether to keep to operations that Vulkan defines to the bit.
    pub exact: bool,
    pub size: [u32; 3],
    pub groups: [u32; 3],
    pub memories: Memories,
    pub words: Pool,
    pub floats: Pool,
    pub booleans: Pool,
    pub counters: [Variable; DEPTH],
    global_id: Variable,
    local_id: Variable,
    local_index: Variable,
    workgroup_id: Variable,
}

pub struct Program {
    pub words: Vec<u32>,
    pub groups: [u32; 3],
    /// The sizes of the two buffers that it writes.
    pub cell_words: usize,
    pub result_words: usize,
}

impl Program {
    pub fn generate(seed: u64, exact: bool) -> Self {
        let generator = Generator::new(seed, exact);
        let rows = generator.main();
        let result_words = (BINS + rows * generator.invocations()) as usize;
        let Generator {
            code,
            groups,
            memories,
            ..
        } = generator;
        Self {
            words: code.finish(),
            groups,
            cell_words: memories.cell_words,
            result_words,
        }
    }
}

impl Generator {
    fn new(seed: u64, exact: bool) -> Self {
        let code = Code::new();
        let dice = Dice(Rng::with_seed(seed).into());
        let size = WORKGROUPS[seed as usize % WORKGROUPS.len()];
        let lanes: u32 = size.iter().product();
        let count = dice.pick(&[30u32, 70, 300, 1100, 2500]).div_ceil(lanes);
        let rows = dice.pick(&[1, 1, 2, 3]).min(count);
        let groups = [count.div_ceil(rows), rows, 1];
        let memories = Memories::new(&code, &dice, lanes, lanes * groups[0] * rows);

        let private = |ty| code.global(StorageClass::Private, ty, ty, None);
        let pool = |ty, counts: &[u32]| Pool((0..dice.pick(counts)).map(|_| private(ty)).collect());
        let input = |ty, built_in| {
            let variable = code.global(StorageClass::Input, ty, ty, None);
            code.builder().decorate(
                variable.id,
                Decoration::BuiltIn,
                [Operand::BuiltIn(built_in)],
            );
            variable
        };
        let triple = code.builder().type_vector(code.word, 3);
        Self {
            // The largest pools outnumber any processor's vector registers.
            words: pool(code.word, &[3, 5, 8, 24]),
            floats: pool(code.float, &[2, 4, 6, 20]),
            booleans: pool(code.boolean, &[2, 3, 10]),
            counters: [(); DEPTH].map(|()| private(code.word)),
            global_id: input(triple, BuiltIn::GlobalInvocationId),
            local_id: input(triple, BuiltIn::LocalInvocationId),
            local_index: input(code.word, BuiltIn::LocalInvocationIndex),
            workgroup_id: input(triple, BuiltIn::WorkgroupId),
            code,
            dice,
            exact,
            size,
            groups,
            memories,
        }
    }

    pub fn lanes(&self) -> u32 {
        self.size.iter().product()
    }

    pub fn invocations(&self) -> u32 {
        self.lanes() * self.groups[0] * self.groups[1]
    }

    fn axis(&self, variable: Variable, axis: usize, count: u32) -> Bounded {
        Bounded {
            id: self
                .code
                .component(self.code.word, self.code.load(variable, None), axis as u32),
            most: count - 1,
        }
    }

    pub fn global_id(&self, axis: usize) -> Bounded {
        self.axis(self.global_id, axis, self.size[axis] * self.groups[axis])
    }

    pub fn local_id(&self, axis: usize) -> Bounded {
        self.axis(self.local_id, axis, self.size[axis])
    }

    pub fn local_index(&self) -> Bounded {
        Bounded {
            id: self.code.load(self.local_index, None),
            most: self.lanes() - 1,
        }
    }

    pub fn workgroup_index(&self) -> Bounded {
        let [x, y] = [0, 1].map(|axis| self.axis(self.workgroup_id, axis, self.groups[axis]));
        self.sum(self.scaled(y, self.groups[0]), x)
    }

    /// The invocation's number in the dispatch.
    pub fn global_index(&self) -> Bounded {
        self.sum(
            self.scaled(self.workgroup_index(), self.lanes()),
            self.local_index(),
        )
    }

    fn barrier(&self) {
        let workgroup = self.code.number(rspirv::spirv::Scope::Workgroup as u32);
        let semantics = self
            .code
            .number((MemorySemantics::ACQUIRE_RELEASE | MemorySemantics::WORKGROUP_MEMORY).bits());
        self.code
            .emit(|builder| builder.control_barrier(workgroup, workgroup, semantics));
    }

    /// Defines the entry point. Returns how many words each invocation reports.
    fn main(&self) -> u32 {
        let Self { code, dice, .. } = self;
        let budget = WORK / self.invocations().max(32);
        let phase = |_| {
            let repeats = dice.pick(&[1, 1, 3]);
            (
                repeats,
                code.function(|| self.phase(Scope::new(budget / repeats))),
            )
        };
        let phases: Vec<(u32, Id)> = (0..dice.pick(&[1, 2, 3])).map(phase).collect();
        let rounds = self.counters[DEPTH - 1];
        let mut rows = 0;
        let main = code.function(|| {
            self.initialize();
            for (repeats, function) in phases {
                self.repeat(rounds, repeats, || {
                    self.barrier();
                    self.fill_shared();
                    self.barrier();
                    code.call(function);
                });
            }
            rows = self.report();
        });
        let interface = [
            self.global_id,
            self.local_id,
            self.local_index,
            self.workgroup_id,
        ]
        .map(|input| input.id);
        code.builder()
            .entry_point(ExecutionModel::GLCompute, main, "main", interface);
        code.builder()
            .execution_mode(main, ExecutionMode::LocalSize, self.size);
        rows
    }

    fn initialize(&self) {
        let code = &self.code;
        let start = |at: usize| {
            let index = if at == 0 {
                self.constant(0)
            } else {
                self.global_index()
            };
            code.load(
                self.memories.noise(),
                Some(code.with(Op::IAdd, index.id, self.dice.below(1000))),
            )
        };
        for (at, &variable) in self.words.0.iter().enumerate() {
            code.store(variable, None, start(at));
        }
        for (at, &variable) in self.floats.0.iter().enumerate() {
            code.store(variable, None, self.float_from(start(at)));
        }
        for (at, &variable) in self.booleans.0.iter().enumerate() {
            code.store(
                variable,
                None,
                code.test(Op::SLessThan, start(at), code.number(0)),
            );
        }
        let (array, length) = self.memories.private();
        (0..length).for_each(|at| code.store(array, Some(code.number(at)), start(1)));
    }

    /// Writes every variable to a row of the results, and returns how many there are.
    fn report(&self) -> u32 {
        let code = &self.code;
        let (array, length) = self.memories.private();
        let words = self
            .words
            .0
            .iter()
            .map(|&variable| code.load(variable, None));
        let floats = self
            .floats
            .0
            .iter()
            .map(|&variable| self.bits_of(code.load(variable, None)));
        let booleans = self
            .booleans
            .0
            .iter()
            .map(|&variable| self.word_from(code.load(variable, None)));
        let digest = self.digest((0..length).map(|at| code.load(array, Some(code.number(at)))));
        let values: Vec<Id> = words
            .chain(floats)
            .chain(booleans)
            .chain([digest])
            .collect();
        for (row, &value) in (0..).zip(&values) {
            let index = code.with(
                Op::IAdd,
                self.global_index().id,
                BINS + row * self.invocations(),
            );
            code.store(self.memories.results, Some(index), value);
        }
        values.len() as u32
    }
}
