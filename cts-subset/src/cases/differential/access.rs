//! The memory of a random program, and its loads and stores.

use rspirv::dr::Operand;
use rspirv::spirv::{Decoration, Op, StorageClass, Word as Id};

use super::code::{Code, Variable};
use super::flow::Scope;
use super::program::{Dice, Generator, Spread};

/// The size of each input buffer. It is a multiple of every element's size.
pub const INPUT_WORDS: u32 = 12 * 1024;
pub const UNIFORM_VECTORS: u32 = 256;
/// The first push constant is a stride of at most 3, and the others are noise.
pub const PUSH_WORDS: u32 = 32;
/// The results start with this many counters.
pub const BINS: u32 = 64;
/// A *cell* is an element of the one buffer that the program both reads and writes. Each invocation
/// has this many to itself.
pub const CELLS: u32 = 4;

/// The type of an array's elements: a scalar, or a vector.
#[derive(Clone, Copy)]
struct Shape {
    /// The width of a component.
    bits: u32,
    /// The number of components.
    count: u32,
}

const fn shape(bits: u32, count: u32) -> Shape {
    Shape { bits, count }
}

const WORD: Shape = shape(32, 1);
const SHAPES: [Shape; 10] = [
    WORD,
    WORD,
    WORD,
    shape(8, 1),
    shape(16, 1),
    shape(8, 4),
    shape(64, 1),
    shape(32, 2),
    shape(32, 3),
    shape(32, 4),
];

#[derive(Clone, Copy)]
pub struct Array {
    pub variable: Variable,
    shape: Shape,
    pub length: u32,
}

pub struct Memories {
    /// Views of the buffer of noise and of the buffer of floats, with each shape of element.
    noise: Vec<Array>,
    floats: Vec<Array>,
    uniform: Array,
    pub push: Array,
    table: Array,
    shared: Array,
    private: Array,
    cells: Array,
    /// Which of the layouts in [`Generator::cell`] the cells have.
    pub cell_layout: u32,
    pub cell_words: usize,
    pub results: Variable,
}

fn bytes(Shape { bits, count }: Shape) -> u32 {
    bits / 8 * count
}

fn element_type(code: &Code, Shape { bits, count }: Shape) -> Id {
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
                .map(|&count| input(1, shape(32, count)))
                .collect(),
            uniform: block(
                code,
                StorageClass::Uniform,
                Some(2),
                shape(32, 4),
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

/// Loads and stores.
impl Generator {
    /// Loads an element, and gives some or all of its components as words.
    fn components(
        &self,
        Array {
            variable,
            shape: Shape { bits, count },
            ..
        }: Array,
        index: Id,
    ) -> Vec<Id> {
        let Self { code, dice, .. } = self;
        let value = code.load(variable, Some(index));
        let ty = element_type(code, shape(bits, 1));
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
            shape: Shape { bits, count },
            ..
        }: Array,
        index: Id,
        word: Id,
    ) {
        let code = &self.code;
        let ty = element_type(&self.code, shape(bits, 1));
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
