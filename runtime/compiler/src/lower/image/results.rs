//! The calls that an image instruction becomes, and the result that is made of what they yield.

use hornito_base::{Result, invalid};
use hornito_ir::{Call, ImageCall, ImageOp, Kind, RESIDENT, Ty, Value, Values, build};
use hornito_spirv::{Id, Instruction, Op, without_residency};

use super::ImageAccess;
use crate::lower::Lowering;
use crate::lower::number::{Sign, resize};

/// What an instruction has read.
#[derive(Default)]
pub(super) struct Texel {
    pub components: Values,
    /// The residency code of each lookup, if the instruction gives one.
    pub codes: Values,
}

impl ImageAccess {
    /// The call of `op` with these operands that yields low words.
    fn call(&self, op: ImageOp) -> ImageCall {
        let is_filled = self.places.iter().rev().map(Option::is_some);
        ImageCall {
            op,
            places: is_filled.fold(0, |places, is_filled| places << 1 | u32::from(is_filled)),
            high_words: false,
            residency: false,
        }
    }
}

/// The parts of the result of an instruction that reads texels.
struct ResultTypes {
    code: Option<Id>,
    texel: Id,
}

impl Lowering<'_> {
    pub(super) fn call_image(&mut self, access: &ImageAccess, op: ImageOp) -> Values {
        self.emit_image_call(access, access.call(op))
    }

    fn emit_image_call(&mut self, access: &ImageAccess, call: ImageCall) -> Values {
        let args: Values = access.places.into_iter().flatten().collect();
        let results = call.op.results();
        self.b
            .emit_parts(Kind::Call(Call::Image(call)), &args, results)
    }

    fn result_types(&self, i: Instruction<'_>) -> Result<ResultTypes> {
        if without_residency(i.op) == i.op {
            return Ok(ResultTypes {
                code: None,
                texel: i.result_type,
            });
        }
        let result = self.module.definition(i.result_type)?;
        match (result.op, result.operands) {
            (Op::TypeStruct, &[code, texel]) => Ok(ResultTypes {
                code: Some(code),
                texel,
            }),
            _ => Err(invalid!(
                "the result should be a residency code and a texel"
            )),
        }
    }

    /// The four components that `op` yields, as wide as those of the result of `i`.
    pub(super) fn texel(
        &mut self,
        i: Instruction<'_>,
        access: &ImageAccess,
        op: ImageOp,
    ) -> Result<Texel> {
        let types = self.result_types(i)?;
        let call = access.call(op);
        let mut components = self.emit_image_call(access, call);
        if self.types.number(types.texel)?.ty() == Ty::Long {
            let high = self.emit_image_call(
                access,
                ImageCall {
                    high_words: true,
                    ..call
                },
            );
            let pack = |(low, high): (Value, Value)| build!(self.b, Pack(low, high));
            components = components.into_iter().zip(high).map(pack).collect();
        }
        let code = |_| {
            self.emit_image_call(
                access,
                ImageCall {
                    residency: true,
                    ..call
                },
            )[0]
        };
        let codes = types.code.map(code).into_iter().collect();
        Ok(Texel { components, codes })
    }

    /// Makes as much of a texel the result as its type holds, after any residency code.
    pub(super) fn define_texel(&mut self, i: Instruction<'_>, texel: Texel) -> Result<()> {
        let types = self.result_types(i)?;
        let mut scalars = Values::new();
        if let Some(ty) = types.code {
            let number = self.types.number(ty)?;
            let mut all = self.b.word(RESIDENT);
            for code in texel.codes {
                all = build!(self.b, Or(all, code));
            }
            scalars.push(resize(&mut self.b, all, number.ty(), Sign::Unsigned));
        }
        let number = self.types.number(types.texel)?;
        let count = self.types.get(types.texel)?.scalars as usize;
        for component in texel.components.into_iter().take(count) {
            scalars.push(number.narrow(&mut self.b, component));
        }
        self.define(i, scalars)
    }
}
