//! Writes the SPIR-V text that applies one instruction to blocks of operands.
//!
//! `src` holds a row of operand scalars for each lane of each block, and `dst` a row of result
//! scalars, every scalar in a 64-bit slot. There is one workgroup, with an invocation for each
//! lane.

use std::collections::{BTreeSet, HashSet};

use super::{Op, Type};
use crate::harness::{Scalar, Value};

pub const LANES: usize = 32;

/// Where an operand comes from. All but `Varying` need the same value in every lane of a block.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    Varying,
    Uniform,
    Constant,
    /// A specialisation constant; the instruction becomes an `OpSpecConstantOp`.
    Specialized,
}

pub struct Writer<'a> {
    op: &'a Op,
    decorations: String,
    globals: String,
    body: String,
    declared: HashSet<String>,
    capabilities: BTreeSet<String>,
    ids: usize,
    blocks: usize,
    pub specialization: Vec<Vec<u8>>,
}

impl<'a> Writer<'a> {
    pub fn new(op: &'a Op) -> Self {
        let mut writer = Self {
            op,
            decorations: String::new(),
            globals: String::new(),
            body: String::new(),
            declared: HashSet::new(),
            capabilities: BTreeSet::new(),
            ids: 0,
            blocks: 0,
            specialization: Vec::new(),
        };
        for scalar in [Scalar::Bool, Scalar::Uint(32), Scalar::Uint(64)] {
            writer.declare(&scalar.into());
        }
        writer
    }

    /// Applies the instruction to the next `count` blocks. Constant operands take their values from
    /// `first_row`.
    pub fn section(&mut self, forms: &[Form], first_row: &[Value], count: usize) {
        let start = self.index(self.blocks * LANES);
        self.blocks += count;
        if count == 1 {
            return self.apply(forms, first_row, &start);
        }
        let end = self.index(self.blocks * LANES);
        let step = self.index(LANES);
        let l = self.fresh();
        self.body += &format!(
            "OpBranch {l}_before\n{l}_before = OpLabel\nOpBranch {l}_head\n{l}_head = OpLabel
            {l}_row = OpPhi %u32 {start} {l}_before {l}_next {l}_latch
            OpLoopMerge {l}_after {l}_latch None\nOpBranch {l}_body\n{l}_body = OpLabel\n"
        );
        self.apply(forms, first_row, &format!("{l}_row"));
        self.body += &format!(
            "OpBranch {l}_latch\n{l}_latch = OpLabel\n{l}_next = OpIAdd %u32 {l}_row {step}
            {l}_more = OpULessThan %bool {l}_next {end}
            OpBranchConditional {l}_more {l}_head {l}_after\n{l}_after = OpLabel\n"
        );
    }

    fn apply(&mut self, forms: &[Form], row: &[Value], first: &str) {
        let op = self.op;
        let own = self.local(format!("OpIAdd %u32 {first} %lane"));
        let mut slot = 0;
        let mut operands = String::new();
        for (ty, &form) in op.operands.iter().zip(forms) {
            let at = if form == Form::Varying { &own } else { first };
            operands += &self.operand(ty, form, row, at, &mut slot);
            operands += " ";
        }
        let ty = self.declare(&op.result);
        let name = &op.instruction;
        let literals = &op.literals;
        let result = match name.strip_prefix("glsl.") {
            Some(name) => self.local(format!("OpExtInst {ty} %glsl {name} {operands}")),
            None if forms[0] == Form::Specialized => {
                self.global(format!("OpSpecConstantOp {ty} {name} {operands}{literals}"))
            }
            None => self.local(format!("Op{name} {ty} {operands}{literals}")),
        };
        self.store(&op.result, &result, &own, &mut 0);
    }

    fn operand(
        &mut self,
        ty: &Type,
        form: Form,
        row: &[Value],
        at: &str,
        slot: &mut usize,
    ) -> String {
        let name = self.declare(ty);
        let Type::Scalar(scalar) = *ty else {
            let parts: Vec<_> = ty
                .members()
                .iter()
                .map(|member| self.operand(member, form, row, at, slot))
                .collect();
            let parts = parts.join(" ");
            return match form {
                Form::Constant => self.global(format!("OpConstantComposite {name} {parts}")),
                Form::Specialized => self.global(format!("OpSpecConstantComposite {name} {parts}")),
                _ => self.local(format!("OpCompositeConstruct {name} {parts}")),
            };
        };
        *slot += 1;
        let value = row[*slot - 1];
        match form {
            Form::Constant => self.constant("OpConstant", value),
            Form::Specialized => {
                let id = self.constant("OpSpecConstant", scalar.wrap(1));
                self.decorations +=
                    &format!("OpDecorate {id} SpecId {}\n", self.specialization.len());
                self.specialization.push(value.bytes());
                id
            }
            _ => {
                let pointer = self.pointer("%src", at, row.len(), *slot - 1);
                let mut id = self.local(format!("OpLoad %u64 {pointer}"));
                if scalar == Scalar::Bool {
                    return self.local(format!("OpINotEqual %bool {id} %zero"));
                }
                if scalar.width() < 64 {
                    let narrow = self.declare(&Scalar::Uint(scalar.width()).into());
                    id = self.local(format!("OpUConvert {narrow} {id}"));
                }
                if matches!(scalar, Scalar::Uint(_)) {
                    id
                } else {
                    self.local(format!("OpBitcast {name} {id}"))
                }
            }
        }
    }

    fn store(&mut self, ty: &Type, value: &str, at: &str, slot: &mut usize) {
        let Type::Scalar(scalar) = *ty else {
            for (i, member) in ty.members().iter().enumerate() {
                let part = self.local(format!("OpCompositeExtract %{member} {value} {i}"));
                self.store(member, &part, at, slot);
            }
            return;
        };
        let mut id = match scalar {
            Scalar::Bool => self.local(format!("OpSelect %u64 {value} %one %zero")),
            Scalar::Uint(_) => value.into(),
            _ => {
                let bits = self.declare(&Scalar::Uint(scalar.width()).into());
                self.local(format!("OpBitcast {bits} {value}"))
            }
        };
        if (8..64).contains(&scalar.width()) {
            id = self.local(format!("OpUConvert %u64 {id}"));
        }
        let pointer = self.pointer("%dst", at, self.op.result.scalars().len(), *slot);
        self.body += &format!("OpStore {pointer} {id}\n");
        *slot += 1;
    }

    fn pointer(&mut self, buffer: &str, row: &str, row_length: usize, slot: usize) -> String {
        let length = self.index(row_length);
        let slot = self.index(slot);
        let member = self.index(0);
        let start = self.local(format!("OpIMul %u32 {row} {length}"));
        let index = self.local(format!("OpIAdd %u32 {start} {slot}"));
        self.local(format!(
            "OpAccessChain %slot_pointer {buffer} {member} {index}"
        ))
    }

    fn constant(&mut self, opcode: &str, value: Value) -> String {
        // A signed literal narrower than a word is extended with its sign.
        let low = value.integer() as u32;
        let high = value.bits >> 32;
        self.global(match value.ty.width() {
            1 => format!("{opcode}{} %bool", if low == 1 { "True" } else { "False" }),
            64 => format!("{opcode} %{} !{low} !{high}", value.ty),
            _ => format!("{opcode} %{} !{low}", value.ty),
        })
    }

    fn index(&mut self, value: usize) -> String {
        let id = format!("%n{value}");
        if self.declared.insert(id.clone()) {
            self.globals += &format!("{id} = OpConstant %u32 {value}\n");
        }
        id
    }

    fn declare(&mut self, ty: &Type) -> String {
        let id = format!("%{ty}");
        if self.declared.insert(id.clone()) {
            let members: Vec<_> = ty
                .members()
                .iter()
                .map(|member| self.declare(member))
                .collect();
            let definition = match *ty {
                Type::Scalar(Scalar::Bool) => "Bool".into(),
                Type::Scalar(scalar) => {
                    let kind = if scalar.is_float() { "Float" } else { "Int" };
                    let width = scalar.width();
                    self.capabilities
                        .extend((width != 32).then(|| format!("{kind}{width}")));
                    match scalar {
                        Scalar::Float(_) => format!("Float {width}"),
                        _ => format!(
                            "Int {width} {}",
                            u32::from(matches!(scalar, Scalar::Sint(_)))
                        ),
                    }
                }
                Type::Vector(_, count) => format!("Vector {} {count}", members[0]),
                Type::Matrix(_, columns, _) => format!("Matrix {} {columns}", members[0]),
                Type::Pair(_) => format!("Struct {}", members.join(" ")),
            };
            self.globals += &format!("{id} = OpType{definition}\n");
        }
        id
    }

    fn fresh(&mut self) -> String {
        self.ids += 1;
        format!("%v{}", self.ids)
    }

    fn local(&mut self, instruction: String) -> String {
        let id = self.fresh();
        self.body += &format!("{id} = {instruction}\n");
        id
    }

    fn global(&mut self, instruction: String) -> String {
        let id = self.fresh();
        self.globals += &format!("{id} = {instruction}\n");
        id
    }

    /// The module, with float-control modes given as their names and widths.
    pub fn finish(&self, modes: &[(&str, u32)]) -> String {
        let Self {
            decorations,
            globals,
            body,
            ..
        } = self;
        let mut capabilities: BTreeSet<&str> =
            self.capabilities.iter().map(String::as_str).collect();
        capabilities.extend(modes.iter().map(|&(mode, _)| mode));
        let mut extension = "";
        if self.op.instruction.contains("SDot") || self.op.instruction.contains("UDot") {
            capabilities.extend([
                "DotProduct",
                "DotProductInputAll",
                "DotProductInput4x8BitPacked",
            ]);
            capabilities.extend(
                capabilities
                    .contains("Int8")
                    .then_some("DotProductInput4x8Bit"),
            );
            extension = "OpExtension \"SPV_KHR_integer_dot_product\"";
        }
        let capabilities: String = capabilities
            .iter()
            .map(|name| format!("OpCapability {name}\n"))
            .collect();
        let modes: String = modes
            .iter()
            .map(|(mode, width)| format!("OpExecutionMode %main {mode} {width}\n"))
            .collect();
        format!(
            "OpCapability Shader\n{capabilities}{extension}
            %glsl = OpExtInstImport \"GLSL.std.450\"
            OpMemoryModel Logical GLSL450
            OpEntryPoint GLCompute %main \"main\" %src %dst %lane_id
            OpExecutionMode %main LocalSize {LANES} 1 1\n{modes}{decorations}
            OpDecorate %lane_id BuiltIn LocalInvocationIndex
            OpDecorate %slots ArrayStride 8
            OpDecorate %block Block
            OpMemberDecorate %block 0 Offset 0
            OpDecorate %src DescriptorSet 0
            OpDecorate %src Binding 0
            OpDecorate %src NonWritable
            OpDecorate %dst DescriptorSet 0
            OpDecorate %dst Binding 1\n{globals}
            %zero = OpConstant %u64 0
            %one = OpConstant %u64 1
            %slots = OpTypeRuntimeArray %u64
            %block = OpTypeStruct %slots
            %block_pointer = OpTypePointer StorageBuffer %block
            %slot_pointer = OpTypePointer StorageBuffer %u64
            %input_pointer = OpTypePointer Input %u32
            %src = OpVariable %block_pointer StorageBuffer
            %dst = OpVariable %block_pointer StorageBuffer
            %lane_id = OpVariable %input_pointer Input
            %void = OpTypeVoid
            %signature = OpTypeFunction %void
            %main = OpFunction %void None %signature
            %entry = OpLabel
            %lane = OpLoad %u32 %lane_id\n{body}
            OpReturn
            OpFunctionEnd"
        )
    }
}
