//! A module under construction. Its methods take `&self`, so that calls nest as the expressions
//! that they build do.

use std::cell::{RefCell, RefMut};
use std::collections::HashMap;

use rspirv::binary::Assemble;
use rspirv::dr::{Builder, InsertPoint, Instruction, Operand};
use rspirv::spirv::{
    AddressingModel, Capability, Decoration, FunctionControl, GlslStd450Op, MemoryModel, Op,
    SelectionControl, StorageClass, Word as Id,
};

const IN_ORDER: &str = "instructions are added to an open block of an open function";

pub struct Code {
    builder: RefCell<Builder>,
    constants: RefCell<HashMap<(Id, u32), Id>>,
    glsl: Id,
    pub boolean: Id,
    pub word: Id,
    pub float: Id,
}

/// A variable, with what it takes to point into it.
#[derive(Clone, Copy)]
pub struct Variable {
    pub id: Id,
    pub class: StorageClass,
    /// Its type, or that of the elements of its array.
    pub element: Id,
}

impl Code {
    pub fn new() -> Self {
        use Capability::*;
        let mut builder = Builder::new();
        builder.set_version(1, 3);
        for capability in [
            Shader,
            Int8,
            Int16,
            Int64,
            StorageBuffer8BitAccess,
            StorageBuffer16BitAccess,
        ] {
            builder.capability(capability);
        }
        builder.extension("SPV_KHR_8bit_storage");
        builder.memory_model(AddressingModel::Logical, MemoryModel::GLSL450);
        let glsl = builder.ext_inst_import("GLSL.std.450");
        let boolean = builder.type_bool();
        let word = builder.type_int(32, 0);
        let float = builder.type_float(32, None);
        Self {
            builder: builder.into(),
            constants: RefCell::default(),
            glsl,
            boolean,
            word,
            float,
        }
    }

    pub fn finish(self) -> Vec<u32> {
        self.builder.into_inner().module().assemble()
    }

    pub fn builder(&self) -> RefMut<'_, Builder> {
        self.builder.borrow_mut()
    }

    pub fn id(&self) -> Id {
        self.builder().id()
    }

    pub fn decorate(&self, target: Id, decoration: Decoration, literal: Option<u32>) {
        self.builder()
            .decorate(target, decoration, literal.map(Operand::LiteralBit32));
    }

    fn constant(&self, ty: Id, bits: u32) -> Id {
        *self
            .constants
            .borrow_mut()
            .entry((ty, bits))
            .or_insert_with(|| self.builder().constant_bit32(ty, bits))
    }

    pub fn number(&self, value: u32) -> Id {
        self.constant(self.word, value)
    }

    pub fn real(&self, value: f32) -> Id {
        self.constant(self.float, value.to_bits())
    }

    /// A new array type, so that it can have a stride of its own.
    pub fn array(&self, element: Id, length: Option<u32>) -> Id {
        let id = Some(self.id());
        match length.map(|length| self.number(length)) {
            Some(length) => self.builder().type_array_id(id, element, length),
            None => self.builder().type_runtime_array_id(id, element),
        }
    }

    /// Declares a variable of the module. No function may be open.
    pub fn global(
        &self,
        class: StorageClass,
        ty: Id,
        element: Id,
        initializer: Option<Id>,
    ) -> Variable {
        let pointer = self.builder().type_pointer(None, class, ty);
        Variable {
            id: self.builder().variable(pointer, None, class, initializer),
            class,
            element,
        }
    }

    pub fn op(&self, op: Op, ty: Id, operands: &[Id]) -> Id {
        let id = self.id();
        let operands = operands.iter().copied().map(Operand::IdRef).collect();
        let instruction = Instruction::new(op, Some(ty), Some(id), operands);
        self.builder()
            .insert_into_block(InsertPoint::End, instruction)
            .expect(IN_ORDER);
        id
    }

    pub fn extended(&self, op: GlslStd450Op, ty: Id, operands: &[Id]) -> Id {
        let operands = operands.iter().copied().map(Operand::IdRef);
        self.builder()
            .ext_inst(ty, None, self.glsl, op as u32, operands)
            .expect(IN_ORDER)
    }

    /// An operation on two words.
    pub fn words(&self, op: Op, a: Id, b: Id) -> Id {
        self.op(op, self.word, &[a, b])
    }

    /// An operation on a word and a constant.
    pub fn with(&self, op: Op, a: Id, b: u32) -> Id {
        self.words(op, a, self.number(b))
    }

    pub fn test(&self, op: Op, a: Id, b: Id) -> Id {
        self.op(op, self.boolean, &[a, b])
    }

    pub fn component(&self, ty: Id, vector: Id, index: u32) -> Id {
        self.builder()
            .composite_extract(ty, None, vector, [index])
            .expect(IN_ORDER)
    }

    /// Points to a variable that is a scalar or a vector, or with `index` into the one array that
    /// it holds.
    pub fn pointer(&self, Variable { id, class, element }: Variable, index: Option<Id>) -> Id {
        let Some(index) = index else { return id };
        let ty = self.builder().type_pointer(None, class, element);
        match class {
            StorageClass::Private | StorageClass::Workgroup => {
                self.op(Op::AccessChain, ty, &[id, index])
            }
            _ => self.op(Op::AccessChain, ty, &[id, self.number(0), index]),
        }
    }

    pub fn load(&self, variable: Variable, index: Option<Id>) -> Id {
        self.op(Op::Load, variable.element, &[self.pointer(variable, index)])
    }

    pub fn store(&self, variable: Variable, index: Option<Id>, value: Id) {
        let pointer = self.pointer(variable, index);
        self.emit(|builder| builder.store(pointer, value, None, []));
    }

    pub fn emit<T>(&self, add: impl FnOnce(&mut Builder) -> Result<T, rspirv::dr::Error>) -> T {
        add(&mut self.builder()).expect(IN_ORDER)
    }

    pub fn begin(&self, block: Id) {
        self.emit(|builder| builder.begin_block(Some(block)));
    }

    /// Ends the open block with a branch to `target`, and begins `next`.
    pub fn branch(&self, target: Id, next: Id) {
        self.emit(|builder| builder.branch(target));
        self.begin(next);
    }

    /// Ends the open block with a choice between two, and begins the first.
    pub fn choose(&self, condition: Id, first: Id, second: Id, merge: Option<Id>) {
        if let Some(merge) = merge {
            self.emit(|builder| builder.selection_merge(merge, SelectionControl::NONE));
        }
        self.emit(|builder| builder.branch_conditional(condition, first, second, []));
        self.begin(first);
    }

    /// Defines a function with no parameters and no result.
    pub fn function(&self, body: impl FnOnce()) -> Id {
        let id = self.emit(|builder| {
            let void = builder.type_void();
            let signature = builder.type_function(void, []);
            builder.begin_function(void, None, FunctionControl::NONE, signature)
        });
        self.begin(self.id());
        body();
        self.emit(|builder| builder.ret().and_then(|()| builder.end_function()));
        id
    }

    pub fn call(&self, function: Id) {
        let void = self.builder().type_void();
        self.op(Op::FunctionCall, void, &[function]);
    }
}
