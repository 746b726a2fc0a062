//! Waves: any function of a module, run by one subgroup with arguments that are given as text.

use hornito_base::{Error, Result, limits};
use hornito_ir::Values;
use hornito_spirv::Id;
use hornito_spirv::scalar::{Scalar, ScalarType};
use rspirv::spirv::StorageClass;

use super::types::Shape;
use super::{Interface, Lowering};

/// Any function of a module, to be run by one subgroup in place of an entry point. An observer sees
/// what it returns as the result of the function's own id.
#[derive(Clone, Debug)]
pub struct Wave {
    /// A name from [`function_names`](hornito_spirv::Module::function_names).
    pub function: String,
    /// The number of invocations, from 1 to the largest of [`limits::SUBGROUP_SIZES`].
    pub width: u32,
    /// The scalars of all parameters, in order. A pointer stands for what it points to.
    pub arguments: Vec<String>,
}

impl Wave {
    /// The size of the subgroup whose first lanes the wave takes.
    pub fn subgroup_size(&self) -> Option<u32> {
        limits::SUBGROUP_SIZES
            .into_iter()
            .find(|&size| (1..=size).contains(&self.width))
    }
}

impl Lowering<'_> {
    /// The type of each scalar in `ty`, if it is made of nothing but numbers and booleans.
    fn numbers_in(&self, ty: Id) -> Option<Vec<ScalarType>> {
        // Counting the parts refuses a type that has too many.
        let mut scalars = Vec::with_capacity(self.types.parts(ty).ok()? as usize);
        let mut stack = vec![ty];
        while let Some(ty) = stack.pop() {
            let whole = self.types.get(ty).ok()?;
            match &whole.shape {
                _ if whole.scalars == 0 => {}
                Shape::Scalar(_) => scalars.push(ScalarType::of(self.module, ty)?),
                &Shape::Sequence {
                    element, length, ..
                } => stack.extend((0..length).map(|_| element)),
                Shape::Struct(members) => {
                    stack.extend(members.iter().rev().map(|member| member.ty))
                }
                _ => return None,
            }
        }
        Some(scalars)
    }

    /// Gives the parameters of a wave's function their values.
    pub(super) fn pass_arguments(&mut self, interface: &Interface) -> Result<()> {
        let Some(wave) = &interface.wave else {
            return Ok(());
        };
        let module = self.module;
        let mut arguments = wave.arguments.iter();
        let refusal = |problem: String| Error::Arguments(format!("{}: {problem}", wave.function));
        for &id in &module.function(interface.function)?.parameters {
            let parameter = module.definition(id)?;
            let name = module.name(id);
            let pointee = self.types.pointer(parameter.result_type).ok();
            let ty = pointee
                .filter(|&(class, _)| class == StorageClass::Function)
                .map_or(parameter.result_type, |(_, ty)| ty);
            let parts = self
                .numbers_in(ty)
                .ok_or_else(|| refusal(format!("the parameter {name} is not made of numbers")))?;
            let mut scalars = Values::new();
            for (part, ir_type) in parts.into_iter().zip(self.scalar_types(ty)?) {
                let text = arguments
                    .next()
                    .ok_or_else(|| refusal(format!("too few arguments to fill {name}")))?;
                let value = Scalar::parse_as(part, text);
                let value = value.ok_or_else(|| {
                    refusal(format!("{text:?} does not fit the parameter {name}"))
                })?;
                scalars.push(match part == ScalarType::Bool {
                    true => self.b.boolean(value.bits() != 0),
                    false => self.b.constant(ir_type, value.bits()),
                });
            }
            if pointee.is_some() {
                let variable = self.new_local(id, ty)?;
                self.store(&variable, &scalars)?;
                scalars = Values::from_slice(&[variable.key, variable.offset]);
            }
            self.define(parameter, scalars)?;
        }
        arguments.next().map_or(Ok(()), |extra| {
            Err(refusal(format!(
                "no parameter is left for the argument {extra}"
            )))
        })
    }
}
