//! A module as text for people, with one line for each instruction.

use hornito_base::error::guard;
use rspirv::binary::{Consumer, Disassemble, ParseAction, parse_words};
use rspirv::dr;

use super::{Instruction, Module, Op};

/// The lines of the instructions that the parser has understood so far.
struct Lines<'m> {
    module: &'m Module,
    lines: Vec<String>,
}

impl Module {
    /// Line 1 is instruction 0. Ids are numbers, as in findings.
    pub fn disassembly(&self) -> String {
        let mut lines = Lines {
            module: self,
            lines: Vec::new(),
        };
        // The parser stops at an operand that it does not know. The rest is spelt more plainly.
        _ = guard(|| Ok(parse_words(&self.words, &mut lines)));
        let rest = self.instructions(lines.lines.len() as u32..self.instruction_count());
        let all = lines.lines.into_iter().chain(rest.map(|it| it.to_string()));
        all.map(|line| line + "\n").collect()
    }

    /// The value of a constant that is a signed integer or a float of 32 bits.
    fn readable_value(&self, constant: Instruction<'_>) -> Option<String> {
        let ty = self.definition(constant.result_type).ok()?;
        let bits = constant.operand(0);
        match (constant.op, ty.op, ty.operands) {
            (Op::Constant | Op::SpecConstant, Op::TypeFloat, [32]) => {
                Some(format!("{:?}", f32::from_bits(bits)))
            }
            (Op::Constant | Op::SpecConstant, Op::TypeInt, [32, 1]) => {
                Some((bits as i32).to_string())
            }
            _ => None,
        }
    }
}

impl Consumer for Lines<'_> {
    fn initialize(&mut self) -> ParseAction {
        ParseAction::Continue
    }

    fn finalize(&mut self) -> ParseAction {
        ParseAction::Continue
    }

    fn consume_header(&mut self, _: dr::ModuleHeader) -> ParseAction {
        ParseAction::Continue
    }

    fn consume_instruction(&mut self, parsed: dr::Instruction) -> ParseAction {
        let own = self.module.instruction(self.lines.len() as u32);
        let mut operands: Vec<_> = parsed.operands.iter().map(|it| it.disassemble()).collect();
        if let Some(op) = self.module.glsl_op(own) {
            operands[1] = format!("{op:?}");
        } else if let Some(literal) = self.module.readable_value(own) {
            operands = vec![literal];
        }
        let result = parsed.result_id.map(|id| format!("%{id} ="));
        let op = format!("Op{}", parsed.class.opname);
        let ty = parsed.result_type.map(|id| format!("%{id}"));
        let words: Vec<_> = (result.into_iter().chain([op]).chain(ty).chain(operands)).collect();
        self.lines.push(words.join(" "));
        ParseAction::Continue
    }
}
