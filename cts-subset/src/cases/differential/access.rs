//! The memory of a random program, and the patterns in which its invocations reach into it.

use rspirv::dr::Operand;
use rspirv::spirv::{Decoration, GlslStd450Op as Glsl, Op, StorageClass, Word as Id};

use super::code::{Code, Variable};
use super::flow::Scope;
use super::program::{Bounded, Dice, Generator, Spread};

/// The size of each input buffer. Like that of the cells, it cuts no element in two.
pub const INPUT_WORDS: u32 = 12 * 1024;
pub const UNIFORM_VECTORS: u32 = 256;
/// The first push constant is a stride of at most 3, and the others are noise.
pub const PUSH_WORDS: u32 = 32;
/// The results start with this many counters.
pub const BINS: u32 = 64;
/// How many elements of the buffer of cells each invocation has to itself.
const CELLS: u32 = 4;

/// A kind of element: the bits of a component, and the number of components.
type Shape = (u32, u32);
const WORD: Shape = (32, 1);
const SHAPES: [Shape; 10] = [
    WORD,
    WORD,
    WORD,
    (8, 1),
    (16, 1),
    (8, 4),
    (64, 1),
    (32, 2),
    (32, 3),
    (32, 4),
];

#[derive(Clone, Copy)]
struct Array {
    variable: Variable,
    shape: Shape,
    length: u32,
}

pub struct Memories {
    /// Views of the buffer of noise and of the buffer of floats, with each shape of element.
    noise: Vec<Array>,
    floats: Vec<Array>,
    uniform: Array,
    push: Array,
    table: Array,
    shared: Array,
    private: Array,
    cells: Array,
    /// Which of the layouts in [`Generator::cell`] the cells have.
    cell_layout: u32,
    pub cell_words: usize,
    pub results: Variable,
}

fn bytes((bits, count): Shape) -> u32 {
    bits / 8 * count
}

fn element_type(code: &Code, (bits, count): Shape) -> Id {
    let component = code.builder().type_int(bits, 0);
    if count == 1 {
        component
    } else {
        code.builder().type_vector(component, count)
    }
}

fn plain_array(
    code: &Code,
    class: StorageClass,
    shape: Shape,
    length: u32,
    values: Option<Vec<Id>>,
) -> Array {
    let element = element_type(code, shape);
    let ty = code.array(element, Some(length));
    let initializer = values.map(|values| code.builder().constant_composite(ty, values));
    Array {
        variable: code.global(class, ty, element, initializer),
        shape,
        length,
    }
}

fn block(
    code: &Code,
    class: StorageClass,
    binding: Option<u32>,
    shape: Shape,
    words: u32,
) -> Array {
    let element = element_type(code, shape);
    let length = words * 4 / bytes(shape);
    let array = code.array(
        element,
        (class != StorageClass::StorageBuffer).then_some(length),
    );
    code.decorate(array, Decoration::ArrayStride, Some(bytes(shape)));
    let ty = code.builder().type_struct([array]);
    code.decorate(ty, Decoration::Block, None);
    code.builder()
        .member_decorate(ty, 0, Decoration::Offset, [Operand::LiteralBit32(0)]);
    let variable = code.global(class, ty, element, None);
    if binding.is_some() {
        code.decorate(variable.id, Decoration::DescriptorSet, Some(0));
        code.decorate(variable.id, Decoration::Binding, binding);
    }
    Array {
        variable,
        shape,
        length,
    }
}

impl Memories {
    pub fn new(code: &Code, dice: &Dice, lanes: u32, invocations: u32) -> Self {
        let buffer = |binding, shape, words| {
            block(
                code,
                StorageClass::StorageBuffer,
                Some(binding),
                shape,
                words,
            )
        };
        let read_only = dice.one_in(2);
        let input = |binding, shape| {
            let array = buffer(binding, shape, INPUT_WORDS);
            if read_only {
                code.decorate(array.variable.id, Decoration::NonWritable, None);
            }
            array
        };
        let table: Vec<Id> = (0..dice.pick(&[4, 16, 32, 100]))
            .map(|_| code.number(dice.below(u32::MAX)))
            .collect();
        let shared_length = lanes * dice.pick(&[1, 2, 4]).max(32 / lanes);
        // The buffer may end before the last few cells do.
        let cell_shape = dice.pick(&SHAPES);
        let cell_words = (invocations * CELLS * bytes(cell_shape) / 48).max(1) * 12;
        Self {
            noise: SHAPES.iter().map(|&shape| input(0, shape)).collect(),
            floats: [1, 1, 2, 3, 4]
                .iter()
                .map(|&count| input(1, (32, count)))
                .collect(),
            uniform: block(
                code,
                StorageClass::Uniform,
                Some(2),
                (32, 4),
                4 * UNIFORM_VECTORS,
            ),
            push: block(code, StorageClass::PushConstant, None, WORD, PUSH_WORDS),
            table: plain_array(
                code,
                StorageClass::Private,
                WORD,
                table.len() as u32,
                Some(table),
            ),
            shared: plain_array(
                code,
                StorageClass::Workgroup,
                dice.pick(&SHAPES),
                shared_length,
                None,
            ),
            private: plain_array(
                code,
                StorageClass::Private,
                WORD,
                dice.pick(&[3, 4, 16, 40]),
                None,
            ),
            cells: buffer(3, cell_shape, cell_words),
            cell_layout: dice.below(4),
            cell_words: cell_words as usize,
            results: buffer(4, WORD, 0).variable,
        }
    }

    /// The noise, as words.
    pub fn noise(&self) -> Variable {
        self.noise[0].variable
    }

    /// Each invocation's own array of words, and its length.
    pub fn private(&self) -> (Variable, u32) {
        (self.private.variable, self.private.length)
    }
}

/// Arithmetic on indices. Bounds saturate, and an index that may be negative has the largest.
impl Generator {
    pub fn constant(&self, value: u32) -> Bounded {
        Bounded {
            id: self.code.number(value),
            most: value,
        }
    }

    pub fn sum(&self, a: Bounded, b: Bounded) -> Bounded {
        Bounded {
            id: self.code.words(Op::IAdd, a.id, b.id),
            most: a.most.saturating_add(b.most),
        }
    }

    fn product(&self, a: Bounded, b: Bounded) -> Bounded {
        Bounded {
            id: self.code.words(Op::IMul, a.id, b.id),
            most: a.most.saturating_mul(b.most),
        }
    }

    pub fn scaled(&self, a: Bounded, factor: u32) -> Bounded {
        self.product(a, self.constant(factor))
    }

    fn quotient(&self, a: Bounded, divisor: u32) -> Bounded {
        Bounded {
            id: self.code.with(Op::UDiv, a.id, divisor),
            most: a.most / divisor,
        }
    }

    pub fn below(&self, word: Id, limit: u32) -> Bounded {
        Bounded {
            id: self.code.with(Op::UMod, word, limit),
            most: limit - 1,
        }
    }

    fn reversed(&self, a: Bounded) -> Bounded {
        Bounded {
            id: self.code.words(Op::ISub, self.code.number(a.most), a.id),
            ..a
        }
    }

    fn either(&self, condition: Id, a: Bounded, b: Bounded) -> Bounded {
        Bounded {
            id: self
                .code
                .op(Op::Select, self.code.word, &[condition, a.id, b.id]),
            most: a.most.max(b.most),
        }
    }

    /// The counter of an enclosing loop, or a constant if there is none with this spread.
    pub fn counter(&self, scope: Scope, spread: Spread) -> Bounded {
        let counters: Vec<_> = scope
            .counters
            .iter()
            .flatten()
            .filter(|counter| counter.1 <= spread)
            .collect();
        if counters.is_empty() {
            self.constant(self.dice.below(9))
        } else {
            self.dice.pick(&counters).0
        }
    }

    /// One of the numbers that count up from an invocation to the next.
    pub fn lane(&self) -> Bounded {
        match self.dice.below(5) {
            0 => self.global_id(0),
            1 => self.local_id(0),
            2 => self.local_index(),
            _ => self.global_index(),
        }
    }

    pub fn push_constant(&self) -> Id {
        self.code.load(
            self.memories.push.variable,
            Some(self.code.number(1 + self.dice.below(PUSH_WORDS - 1))),
        )
    }

    /// The part of an index that differs between the invocations of a workgroup.
    fn pattern(&self, scope: Scope, depth: u32, length: u32) -> Bounded {
        let Self { code, dice, .. } = self;
        let random = |limit| self.below(self.word(scope, Spread::Invocation, depth), limit);
        let lane = self.lane();
        match dice.below(20) {
            0..4 => lane,
            4 | 5 => self.scaled(lane, dice.pick(&[2, 3, 4, 8, 17, 64])),
            // Strides that change between dispatches, and between iterations.
            6 => self.product(
                lane,
                Bounded {
                    id: code.load(self.memories.push.variable, Some(code.number(0))),
                    most: 3,
                },
            ),
            7 => self.product(
                lane,
                self.below(
                    self.quotient(self.counter(scope, Spread::Dispatch), 2).id,
                    3,
                ),
            ),
            // The rows of a tile, and its columns.
            8 => self.sum(
                self.scaled(self.global_id(1), dice.pick(&[16, 33, 128])),
                self.global_id(0),
            ),
            9 => self.sum(
                self.scaled(self.local_id(0), dice.pick(&[0, 8, 17])),
                self.local_id(1),
            ),
            10 => {
                let width = dice.pick(&[2, 4, 5, 8, 16]);
                let rows = self.scaled(self.quotient(lane, width), dice.pick(&[0, 19, 32, 64]));
                self.sum(rows, self.below(lane.id, width))
            }
            11 => self.scaled(
                self.quotient(lane, dice.pick(&[2, 3, 4, 16, 32])),
                dice.pick(&[1, 1, 9, 32]),
            ),
            12 => self.reversed(lane),
            13 => Bounded {
                id: code.with(Op::BitwiseXor, lane.id, dice.pick(&[1, 5, 16])),
                most: lane.most | 31,
            },
            14 => {
                let shifted = code.with(
                    Op::ISub,
                    self.sum(lane, self.counter(scope, Spread::Invocation)).id,
                    3,
                );
                let clamped = code.extended(
                    Glsl::SClamp,
                    code.word,
                    &[shifted, code.number(0), code.number(lane.most)],
                );
                Bounded {
                    id: clamped,
                    ..lane
                }
            }
            15 => Bounded {
                id: code.with(Op::ISub, lane.id, 1 + dice.below(20)),
                most: u32::MAX,
            },
            16 => random(dice.pick(&[4, 16, 32, 256])),
            17 => random(length + length / 8),
            // One invocation is out of line.
            18 => self.either(
                code.test(
                    Op::IEqual,
                    lane.id,
                    self.counter(scope, Spread::Dispatch).id,
                ),
                random(length),
                lane,
            ),
            _ => {
                let condition =
                    self.boolean(scope, dice.pick(&[Spread::Dispatch, Spread::Invocation]), 1);
                self.either(condition, self.pattern(scope, 0, length), lane)
            }
        }
    }

    /// An index into `array`. It stays inside unless robust access defines what happens outside.
    fn index(
        &self,
        scope: Scope,
        spread: Spread,
        depth: u32,
        Array {
            variable, length, ..
        }: Array,
    ) -> Id {
        let Self { code, dice, .. } = self;
        let robust = variable.class == StorageClass::StorageBuffer;
        let mut index = match dice.below(6) {
            0 => self.below(self.word(scope, Spread::Dispatch, depth), length),
            1 if robust => self.constant(length - dice.below(self.invocations().min(length))),
            _ => self.constant(dice.pick(&[0, 0, 1, 7])),
        };
        if !dice.one_in(4) {
            index = self.sum(
                index,
                self.scaled(
                    self.counter(scope, spread),
                    dice.pick(&[1, 1, 1, 2, 16, 33]),
                ),
            );
        }
        index = match spread {
            Spread::Invocation if !dice.one_in(8) => {
                self.sum(index, self.pattern(scope, depth, length))
            }
            Spread::Dispatch => index,
            _ => self.sum(
                index,
                self.scaled(self.workgroup_index(), dice.pick(&[1, 5, 32])),
            ),
        };
        match dice.below(if robust { 8 } else { 2 }) {
            0 if index.most >= length => self.below(index.id, length).id,
            1 if index.most >= length => {
                code.extended(Glsl::UMin, code.word, &[index.id, code.number(length - 1)])
            }
            _ => index.id,
        }
    }

    /// The index of one of the invocation's own cells.
    fn cell(&self, scope: Scope) -> Id {
        let spread = self
            .dice
            .pick(&[Spread::Dispatch, Spread::Dispatch, Spread::Invocation]);
        let slot = self.below(self.word(scope, spread, 0), CELLS);
        let own = self.global_index();
        let in_rows = |own| self.sum(self.scaled(slot, self.invocations()), own).id;
        match self.memories.cell_layout {
            0 => self.sum(self.scaled(own, CELLS), slot).id,
            1 => in_rows(own),
            2 => in_rows(self.reversed(own)),
            // A prime that is larger than any dispatch permutes it.
            _ => in_rows(self.below(self.scaled(own, 7919).id, self.invocations())),
        }
    }
}

/// Loads and stores.
impl Generator {
    /// Loads an element, and gives some or all of its components as words.
    fn components(
        &self,
        Array {
            variable,
            shape: (bits, count),
            ..
        }: Array,
        index: Id,
    ) -> Vec<Id> {
        let Self { code, dice, .. } = self;
        let value = code.load(variable, Some(index));
        let ty = element_type(code, (bits, 1));
        let parts = match (bits, count) {
            (64, _) => vec![
                value,
                code.op(Op::ShiftRightLogical, ty, &[value, code.number(32)]),
            ],
            (_, 1) => vec![value],
            _ if dice.one_in(4) => vec![code.component(ty, value, dice.below(count))],
            _ => (0..count).map(|at| code.component(ty, value, at)).collect(),
        };
        let widen = |part| code.op(dice.pick(&[Op::UConvert, Op::SConvert]), code.word, &[part]);
        if bits == 32 {
            parts
        } else {
            parts.into_iter().map(widen).collect()
        }
    }

    pub fn load_word(&self, scope: Scope, spread: Spread, depth: u32) -> Id {
        let Self { memories, dice, .. } = self;
        let from = |array, spread| self.components(array, self.index(scope, spread, depth, array));
        let parts = match (dice.below(16), spread) {
            (0, _) => from(memories.uniform, spread),
            // Vulkan asks for a uniform index.
            (1, _) => from(memories.push, Spread::Dispatch),
            (2, _) => from(memories.table, spread),
            (3..7, Spread::Workgroup | Spread::Invocation) => from(memories.shared, spread),
            (7 | 8, Spread::Invocation) => {
                from(memories.private, dice.pick(&[Spread::Dispatch, spread]))
            }
            (9, Spread::Invocation) => self.components(memories.cells, self.cell(scope)),
            _ => from(dice.pick(&memories.noise), spread),
        };
        if let [word] = parts[..] {
            word
        } else {
            self.digest(parts)
        }
    }

    pub fn load_float(&self, scope: Scope, spread: Spread, depth: u32) -> Id {
        let array = self.dice.pick(&self.memories.floats);
        let parts = self.components(array, self.index(scope, spread, depth, array));
        let floats = parts
            .into_iter()
            .map(|bits| self.code.op(Op::Bitcast, self.code.float, &[bits]));
        floats
            .reduce(|a, b| self.arithmetic(Op::FSub, b, a))
            .expect("an element has a component")
    }

    /// Stores an element whose components all follow from `word`.
    fn store(
        &self,
        Array {
            variable,
            shape: (bits, count),
            ..
        }: Array,
        index: Id,
        word: Id,
    ) {
        let code = &self.code;
        let ty = element_type(&self.code, (bits, 1));
        let part = |at| {
            let part = code.with(Op::IMul, word, 2 * at + 1);
            if bits == 32 {
                part
            } else {
                code.op(Op::SConvert, ty, &[part])
            }
        };
        let parts: Vec<Id> = (0..count).map(part).collect();
        let value = if count == 1 {
            parts[0]
        } else {
            code.op(Op::CompositeConstruct, variable.element, &parts)
        };
        code.store(variable, Some(index), value);
    }

    pub fn random_store(&self, scope: Scope) {
        let Self {
            code,
            dice,
            memories,
            ..
        } = self;
        let spread = || dice.pick(&[Spread::Dispatch, Spread::Invocation, Spread::Invocation]);
        let word = self.word(scope, spread(), 1);
        match dice.below(5) {
            0 | 1 => self.store(
                memories.private,
                self.index(scope, spread(), 0, memories.private),
                word,
            ),
            2 | 3 => self.store(memories.cells, self.cell(scope), word),
            _ => {
                let bin = code.pointer(
                    memories.results,
                    Some(self.below(self.word(scope, spread(), 0), BINS).id),
                );
                let device = code.number(rspirv::spirv::Scope::Device as u32);
                code.op(
                    Op::AtomicIAdd,
                    code.word,
                    &[bin, device, code.number(0), word],
                );
            }
        }
    }

    /// The invocations of a workgroup overwrite all of its shared array between them.
    pub fn fill_shared(&self) {
        let shared = self.memories.shared;
        let own = self.local_index();
        let share = shared.length / self.lanes();
        let in_rows = self.dice.one_in(2);
        let word = self.code.load(self.dice.pick(&self.words.0[1..]), None);
        for at in 0..share {
            let (stride, offset) = if in_rows {
                (1, at * self.lanes())
            } else {
                (share, at)
            };
            let index = self.sum(self.scaled(own, stride), self.constant(offset));
            self.store(shared, index.id, self.code.with(Op::IAdd, word, at));
        }
    }
}
