//! One walk over an entry point, which notes each optional thing that it uses, and where.

use hornito_compiler::lower::Specialized;
use hornito_spirv::{Decoration, Id, Instruction, InstructionSet, Module, Op};
use rspirv::dr::Operand;
use rspirv::grammar::INSTRUCTION_TABLE;
use rspirv::spirv::{BuiltIn, Capability, StorageClass};
use rustc_hash::FxHashMap;

use super::rules::Rule;
use super::texels::Texels;
use super::types::{Traits, Types};

/// Something that not every device allows.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Thing {
    Capability(Capability),
    Rule(Rule),
    Variable(Id),
    Texels(Texels),
    /// A constant offset of a texel along one axis.
    Offset {
        value: i32,
        is_of_gather: bool,
    },
    MatrixType(Id),
    /// The types of A, B, C and the result, and the `CooperativeMatrixOperands`.
    MatrixProduct {
        types: [Id; 4],
        flags: u32,
    },
    /// Stands for the capabilities that the grammar gives to the instruction.
    Op(Op),
}

/// How well an instruction shows a reader that a thing is used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Evidence {
    /// It only comes near the thing, as a load of a 16-bit float comes near arithmetic on it.
    Weak,
    Strong,
}

/// The first of the instructions that show a use best.
#[derive(Clone, Copy)]
struct Witness {
    instruction: u32,
    has_line: bool,
    evidence: Evidence,
}

pub(super) struct Uses<'m> {
    pub module: &'m Module,
    pub specialized: Specialized,
    pub types: Types<'m>,
    witnesses: FxHashMap<Thing, Witness>,
    /// For each image, sampler or pointer to one, the variable that it comes from. `None` for a
    /// parameter that is given several.
    pub(super) origins: FxHashMap<Id, Option<Id>>,
}

const NUMBERS: [(Traits, Capability); 7] = [
    (Traits::INT8, Capability::Int8),
    (Traits::INT16, Capability::Int16),
    (Traits::INT64, Capability::Int64),
    (Traits::FLOAT16, Capability::Float16),
    (Traits::FLOAT64, Capability::Float64),
    (Traits::BFLOAT16, Capability::BFloat16TypeKHR),
    (Traits::FLOAT8, Capability::Float8EXT),
];

/// The capabilities that allow 8-bit scalars and 16-bit scalars in a storage class.
fn narrow_storage(class: StorageClass) -> &'static [[Capability; 2]] {
    use Capability::*;
    match class {
        StorageClass::Uniform
        | StorageClass::StorageBuffer
        | StorageClass::PhysicalStorageBuffer => &[
            [StorageBuffer8BitAccess, StorageBuffer16BitAccess],
            [
                UniformAndStorageBuffer8BitAccess,
                UniformAndStorageBuffer16BitAccess,
            ],
        ],
        StorageClass::PushConstant => &[[StoragePushConstant8, StoragePushConstant16]],
        StorageClass::Workgroup => &[[
            WorkgroupMemoryExplicitLayout8BitAccessKHR,
            WorkgroupMemoryExplicitLayout16BitAccessKHR,
        ]],
        _ => &[],
    }
}

pub(super) fn strong_if(condition: bool) -> Evidence {
    if condition {
        Evidence::Strong
    } else {
        Evidence::Weak
    }
}

impl<'m> Uses<'m> {
    pub fn new(module: &'m Module, specialized: Specialized) -> Self {
        let functions = specialized.functions.clone();
        let mut uses = Self {
            module,
            types: Types::new(module, &specialized),
            specialized,
            witnesses: FxHashMap::default(),
            origins: FxHashMap::default(),
        };
        for function in functions.iter().flat_map(|&id| module.function(id)) {
            module.body(function).for_each(|it| uses.visit(it));
        }
        module.globals().for_each(|it| uses.visit_global(it));
        uses.add_capabilities_of_ops();
        uses
    }

    /// The entry point's function.
    pub fn entry(&self) -> Id {
        self.specialized.functions[0]
    }

    /// The number of the instruction that best shows a use of `thing`, if it is used.
    pub fn witness(&self, thing: &Thing) -> Option<u32> {
        self.witnesses.get(thing).map(|it| it.instruction)
    }

    /// Each thing that is used, with its witness, in the order of the module.
    pub fn all(&self) -> Vec<(&Thing, u32)> {
        let all = self.witnesses.iter();
        let mut all: Vec<_> = all.map(|(thing, it)| (thing, it.instruction)).collect();
        all.sort_by_key(|&(_, instruction)| instruction);
        all
    }

    /// The capabilities that are used.
    pub fn capabilities(&self) -> impl Iterator<Item = Capability> {
        self.witnesses.keys().filter_map(|thing| match thing {
            Thing::Capability(capability) => Some(*capability),
            _ => None,
        })
    }

    /// The instruction that declares the type of the value `id`.
    pub fn type_of(&self, id: Id) -> Option<Instruction<'m>> {
        let value = self.module.definition(id).ok()?;
        self.module.definition(value.result_type).ok()
    }

    /// The type of what a global variable holds.
    pub fn contents(&self, variable: Instruction<'_>) -> Id {
        if variable.op == Op::UntypedVariableKHR {
            return variable.operand(1);
        }
        self.type_of(variable.result).map_or(0, |it| it.operand(1))
    }

    /// Whether `id` is a constant, or is made one by specialisation.
    pub fn is_constant(&self, id: Id) -> bool {
        let definition = self.module.definition(id);
        definition.is_ok_and(|it| self.module.is_global(it))
    }

    pub fn note(&mut self, thing: Thing, at: Instruction<'_>, evidence: Evidence) {
        let module = self.module;
        let known = self.witnesses.get(&thing);
        let may_have_line = module.has_lines() && !module.is_global(at);
        let is_better = |has_line| {
            known.is_none_or(|known| (has_line, evidence) > (known.has_line, known.evidence))
        };
        // Looking a line up takes long, so it waits until it could make a difference.
        if !is_better(may_have_line) {
            return;
        }
        let has_line = may_have_line && module.source_line(at.number).is_some();
        if is_better(has_line) {
            let witness = Witness {
                instruction: at.number,
                has_line,
                evidence,
            };
            self.witnesses.insert(thing, witness);
        }
    }

    pub fn note_capability(&mut self, capability: Capability, at: Instruction<'_>) {
        self.note(Thing::Capability(capability), at, Evidence::Strong);
    }

    /// Notes the capabilities that the grammar gives to an operand.
    pub fn note_operand(&mut self, operand: Option<Operand>, at: Instruction<'_>) {
        for capability in operand.iter().flat_map(Operand::required_capabilities) {
            self.note_capability(capability, at);
        }
    }

    fn visit_global(&mut self, i: Instruction<'_>) {
        match i.op {
            Op::ExecutionMode | Op::ExecutionModeId if i.operand(0) == self.entry() => {
                self.visit_mode(i);
            }
            Op::MemoryModel => {
                let model = rspirv::spirv::MemoryModel::from_u32(i.operand(1));
                self.note_operand(model.map(Operand::MemoryModel), i);
            }
            Op::SpecConstantOp => self.note_numbers(self.types.get(i.result_type).traits, i, false),
            Op::ConstantCompositeReplicateEXT | Op::SpecConstantCompositeReplicateEXT => {
                self.note_capability(Capability::ReplicatedCompositesEXT, i);
            }
            _ => {}
        }
        self.visit_global_rules(i);
    }

    fn visit(&mut self, i: Instruction<'_>) {
        let module = self.module;
        self.visit_rules(i);
        let is_extended = matches!(i.op, Op::ExtInst | Op::ExtInstWithForwardRefsKHR);
        if is_extended && module.instruction_set(i.operand(0)) != InstructionSet::Glsl {
            return;
        }
        self.note(Thing::Op(i.op), i, Evidence::Strong);
        self.visit_texels(i);
        self.visit_type(i.result_type, i);
        for operand in i.id_operands().flat_map(|id| module.definition(id)) {
            self.visit_type(operand.result_type, i);
            if matches!(operand.op, Op::Variable | Op::UntypedVariableKHR)
                && module.is_global(operand)
            {
                self.visit_variable(operand, i);
            }
        }
        if module.has(i.result, Decoration::NonUniform) {
            self.note_capability(Capability::ShaderNonUniform, i);
        }
    }

    fn visit_variable(&mut self, variable: Instruction<'_>, at: Instruction<'_>) {
        self.note(Thing::Variable(variable.result), at, Evidence::Strong);
        let built_in = self.module.decoration(variable.result, Decoration::BuiltIn);
        let built_in = built_in.and_then(BuiltIn::from_u32);
        self.note_operand(built_in.map(Operand::BuiltIn), at);
        if variable.op == Op::UntypedVariableKHR {
            self.note_capability(Capability::UntypedPointersKHR, at);
            self.visit_memory(variable.operand(0), self.contents(variable), at);
        }
        self.visit_descriptor_array(variable, at);
    }

    /// `at` makes or takes a value of the type `ty`.
    fn visit_type(&mut self, ty: Id, at: Instruction<'_>) {
        let Ok(ty) = self.module.definition(ty) else {
            return;
        };
        match ty.op {
            Op::TypePointer => return self.visit_memory(ty.operand(0), ty.operand(1), at),
            Op::TypeImage => return self.visit_image_type(ty, at),
            Op::TypeSampledImage => {
                let image = self.module.definition(ty.operand(0)).unwrap_or(ty);
                return self.visit_image_type(image, at);
            }
            Op::TypeCooperativeMatrixKHR => self.visit_matrix_type(ty, at),
            Op::TypeFloat if at.op == Op::Dot && ty.encoding().is_some() => {
                self.note_capability(Capability::BFloat16DotProductKHR, at);
            }
            _ => {}
        }
        // The capabilities for narrow storage allow these too.
        let only_moves = matches!(
            at.op,
            Op::Load | Op::Store | Op::CopyObject | Op::FConvert | Op::SConvert | Op::UConvert
        );
        self.note_numbers(self.types.get(ty.result).traits, at, !only_moves);
    }

    fn note_numbers(&mut self, traits: Traits, at: Instruction<'_>, computes: bool) {
        for (number, capability) in NUMBERS {
            if traits.contains(number) {
                let is_wide = number.intersects(Traits::INT64 | Traits::FLOAT64);
                let is_needed = computes || (is_wide && at.op != Op::AccessChain);
                self.note(Thing::Capability(capability), at, strong_if(is_needed));
            }
        }
    }

    /// `at` makes or takes a pointer to a `pointee` in this storage `class`.
    fn visit_memory(&mut self, class: u32, pointee: Id, at: Instruction<'_>) {
        let Some(class) = StorageClass::from_u32(class) else {
            return;
        };
        let facts = self.types.get(pointee);
        self.note_numbers(facts.traits, at, false);
        let evidence = strong_if(matches!(at.op, Op::Load | Op::Store));
        let widths = [
            Traits::INT8 | Traits::FLOAT8,
            Traits::INT16 | Traits::FLOAT16 | Traits::BFLOAT16,
        ];
        for capabilities in narrow_storage(class) {
            for (&capability, width) in capabilities.iter().zip(widths) {
                if facts.traits.intersects(width) {
                    self.note(Thing::Capability(capability), at, evidence);
                }
            }
        }
        if class == StorageClass::PhysicalStorageBuffer {
            self.note_capability(Capability::PhysicalStorageBufferAddresses, at);
        }
        if class == StorageClass::Workgroup && facts.is_block {
            self.note_capability(Capability::WorkgroupMemoryExplicitLayoutKHR, at);
        }
        self.visit_layout(class, &facts, at);
    }

    /// Where the grammar lists alternatives, `rules` has told them apart.
    fn add_capabilities_of_ops(&mut self) {
        let ops = self
            .all()
            .into_iter()
            .filter_map(|(thing, at)| match thing {
                Thing::Op(op) => Some((*op, at)),
                _ => None,
            });
        for (op, at) in ops.collect::<Vec<_>>() {
            let row = INSTRUCTION_TABLE.lookup_opcode(op as u32);
            if let Some(&[capability]) = row.map(|row| row.capabilities) {
                self.note_capability(capability, self.module.instruction(at));
            }
        }
    }
}
