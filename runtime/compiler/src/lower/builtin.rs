//! Built-in variables, computed from the few inputs that a dispatch supplies.

use hornito_base::{Result, invalid, unsupported};
use hornito_ir::{Builder, Input, Kind, Quads, Ty, Value, Values, build};
use hornito_spirv::{Decoration, Id, Module};
use rspirv::spirv::BuiltIn;

use super::Lowering;
use super::number::{Sign, resize};
use super::subgroup::{invocation_id, mask_below};

/// Computes one component.
type Component = fn(&mut Builder, u8) -> Value;

pub(super) fn builtin(module: &Module, variable: Id) -> Result<Component> {
    let builtin = module
        .decoration(variable, Decoration::BuiltIn)
        .and_then(BuiltIn::from_u32);
    Ok(
        match builtin
            .ok_or_else(|| invalid!("the input {} is not a built-in", module.name(variable)))?
        {
            BuiltIn::NumWorkgroups => |b, axis| input(b, Input::WorkgroupCount(axis % 3)),
            BuiltIn::WorkgroupSize => |b, axis| size(b, axis),
            BuiltIn::WorkgroupId => workgroup_id,
            BuiltIn::LocalInvocationId => local_id,
            BuiltIn::GlobalInvocationId => {
                // The part that differs within a batch is the same for every batch.
                |b, axis| {
                    let first = input(b, Input::FirstWorkgroup(axis % 3));
                    let offset = input(b, Input::WorkgroupOffset(axis % 3));
                    let size = size(b, axis);
                    build!(
                        b,
                        IAdd(
                            IAdd(IMul(offset, size), { local_id(b, axis) }),
                            IMul(first, size)
                        )
                    )
                }
            }
            BuiltIn::LocalInvocationIndex => |b, _| local_index(b),
            BuiltIn::SubgroupSize => |b, _| b.word(b.function.context.subgroup_width()),
            BuiltIn::NumSubgroups => |b, _| {
                b.word(
                    b.function
                        .context
                        .invocations()
                        .div_ceil(b.function.context.subgroup_size),
                )
            },
            BuiltIn::SubgroupId => |b, _| {
                build!(
                    b,
                    UDiv({ lane(b) }, { b.word(b.function.context.subgroup_size) })
                )
            },
            BuiltIn::SubgroupLocalInvocationId => |b, _| invocation_id(b),
            BuiltIn::SubgroupEqMask => {
                |b, word| build!(b, Xor({ below(b, word, 0) }, { below(b, word, 1) }))
            }
            BuiltIn::SubgroupGeMask => {
                |b, word| build!(b, Xor({ below(b, word, 0) }, { everyone(b, word) }))
            }
            BuiltIn::SubgroupGtMask => {
                |b, word| build!(b, Xor({ below(b, word, 1) }, { everyone(b, word) }))
            }
            BuiltIn::SubgroupLeMask => |b, word| below(b, word, 1),
            BuiltIn::SubgroupLtMask => |b, word| below(b, word, 0),
            BuiltIn::DeviceIndex => |b, _| b.word(0),
            other => return Err(unsupported!("the built-in {other:?}")),
        },
    )
}

fn input(b: &mut Builder, input: Input) -> Value {
    b.emit(Kind::Input(input), Ty::Word, &[])
}

/// Follows [`Quads::index_of_lane`].
fn local_index(b: &mut Builder) -> Value {
    let lane = lane(b);
    if b.function.context.quads == Quads::Linear {
        return lane;
    }
    let width = size(b, 0);
    let in_rows = build!(b, UMod(lane, IMul(width, 2)));
    let x = build!(b, IAdd(Shl(UShr(in_rows, 2), 1), And(lane, 1)));
    let row = build!(b, IMul(And(UShr(lane, 1), 1), width));
    build!(b, IAdd(IAdd(ISub(lane, in_rows), row), x))
}

/// The invocation's place in its workgroup, of which subgroups are runs.
pub(super) fn lane(b: &mut Builder) -> Value {
    if b.function.context.invocations() == 1 {
        b.word(0)
    } else {
        input(b, Input::LocalInvocationIndex)
    }
}

fn size(b: &mut Builder, axis: u8) -> Value {
    b.word(b.function.context.workgroup_size[usize::from(axis % 3)])
}

fn workgroup_id(b: &mut Builder, axis: u8) -> Value {
    build!(
        b,
        IAdd({ input(b, Input::FirstWorkgroup(axis % 3)) }, {
            input(b, Input::WorkgroupOffset(axis % 3))
        })
    )
}

fn local_id(b: &mut Builder, axis: u8) -> Value {
    let sizes = b.function.context.workgroup_size;
    let (before, after) = sizes.split_at(usize::from(axis % 3));
    let id = build!(
        b,
        UDiv({ local_index(b) }, { b.word(before.iter().product()) })
    );
    if after[0] > 1 && after[1..].iter().all(|&size| size == 1) {
        id
    } else {
        build!(b, UMod(id, { size(b, axis) }))
    }
}

/// A word of the mask of the invocations whose id is below this one's plus `extra`.
fn below(b: &mut Builder, word: u8, extra: u32) -> Value {
    let count = build!(b, IAdd({ invocation_id(b) }, { b.word(extra) }));
    mask_below(b, word, count)
}

pub(super) fn everyone(b: &mut Builder, word: u8) -> Value {
    let count = b.word(b.function.context.subgroup_width());
    mask_below(b, word, count)
}

impl Lowering<'_> {
    pub(super) fn initialize_builtin(&mut self, variable: Id) -> Result<()> {
        let component = builtin(self.module, variable)?;
        let pointer = self.pointer(variable)?;
        let tys = self.scalar_types(pointer.target.ty)?;
        let compute = |(ty, index)| {
            let word = component(&mut self.b, index);
            resize(&mut self.b, word, ty, Sign::Unsigned)
        };
        let scalars: Values = tys.into_iter().zip(0..4).map(compute).collect();
        self.store(&pointer, &scalars)
    }
}
