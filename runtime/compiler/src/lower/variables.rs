//! Gives each variable its key.

use hornito_base::error::within;
use hornito_base::{BindingKind, Result, limits};
use hornito_ir as ir;
use hornito_ir::{Barrier, Kind, Ordering, Scope, Space, Ty, Values, Variable};
use hornito_spirv::{Decoration, Id, Instruction, Module, Op};
use rspirv::spirv::StorageClass;

use super::interface::{Global, Interface};
use super::pointer::{Pointer, Provenance};
use super::types::{Layout, Placed, UNTYPED};
use super::{Handler, Lowering, Object};

pub(super) fn handler(op: Op) -> Option<Handler> {
    (op == Op::Variable).then_some(|l, i| l.local_variable(i))
}

/// What a variable holds.
pub(super) struct Contents {
    pub ty: Id,
    initializer: Option<Id>,
}

pub(super) fn contents(module: &Module, variable: Instruction<'_>) -> Result<Contents> {
    Ok(match variable.op {
        Op::UntypedVariableKHR => Contents {
            // A heap has no type.
            ty: variable.operands.get(1).copied().unwrap_or(UNTYPED),
            initializer: variable.operands.get(2).copied(),
        },
        _ => Contents {
            ty: module.definition(variable.result_type)?.operand(1),
            initializer: variable.operands.get(1).copied(),
        },
    })
}

impl Lowering<'_> {
    /// Defines the global variables that need no code: descriptors, push constants and shared
    /// memory.
    pub(super) fn declare_resources(&mut self, interface: &Interface) -> Result<()> {
        // Key 0 is what a null pointer holds.
        self.b.function.context.shared.push(Variable::default());
        // Aliased blocks of shared memory all start at 0, so the other variables must follow them.
        let mut variables = interface.variables.clone();
        variables.sort_by_key(|global| !self.module.has(global.id, Decoration::Aliased));
        let mut shared_size = 0;
        for Global { id, binding } in variables {
            let variable = self.module.definition(id)?;
            let class = self.types.class(variable.result_type)?;
            let ty = contents(self.module, variable)?.ty;
            let is_volatile = self.module.has(id, Decoration::Volatile)
                || self.module.has(id, Decoration::Coherent);
            let mut provenance = Provenance {
                is_volatile,
                ..Provenance::default()
            };
            let key = match (class, binding) {
                (_, Some(binding)) => {
                    let is_heap = interface.bindings[binding].heap_part().is_some();
                    provenance.is_descriptor_array = !is_heap && self.types.sequence(ty).is_ok();
                    provenance.is_uniform =
                        interface.bindings[binding].kind == BindingKind::UniformBuffer;
                    ir::descriptor_key(binding)
                }
                (StorageClass::Workgroup, _) => self.shared_variable(id, ty, &mut shared_size)?,
                (StorageClass::PushConstant, _) => {
                    self.b.function.context.push_constant_size =
                        self.types.size(ty, Layout::Declared)?;
                    0
                }
                _ => continue,
            };
            let scalars = Values::from_slice(&[self.b.word(key), self.b.word(0)]);
            self.define_object(
                variable,
                Object {
                    scalars,
                    provenance,
                },
            )?;
        }
        Ok(())
    }

    /// `used` is the size of the shared memory so far.
    fn shared_variable(&mut self, id: Id, ty: Id, used: &mut u64) -> Result<u32> {
        let size = self.types.size(ty, Layout::Declared)?;
        let context = &mut self.b.function.context;
        let overlaps =
            self.module.has(ty, Decoration::Block) && self.module.has(id, Decoration::Aliased);
        let offset = if overlaps {
            0
        } else {
            used.next_multiple_of(self.types.alignment(ty)?)
        };
        *used = offset.saturating_add(size).max(*used);
        within(
            "the shared memory of a workgroup in bytes",
            *used,
            limits::SHARED_MEMORY.into(),
        )?;
        context.shared.push(Variable {
            id,
            size: size as u32,
            offset: offset as u32,
            ..Variable::default()
        });
        Ok(context.shared.len() as u32 - 1)
    }

    /// Emits the code that gives the remaining global variables their first values.
    pub(super) fn initialize_globals(&mut self, interface: &Interface) -> Result<()> {
        let mut clears_shared = false;
        for &Global { id, .. } in &interface.variables {
            let variable = self.module.definition(id)?;
            let Contents { ty, initializer } = contents(self.module, variable)?;
            self.mark(variable);
            match self.types.class(variable.result_type)? {
                StorageClass::Private => self.local_variable(variable)?,
                StorageClass::Input => {
                    self.local_variable(variable)?;
                    self.initialize_builtin(id)?;
                }
                StorageClass::Workgroup if initializer.is_some() => {
                    let pointer = self.pointer(id)?;
                    let size = self.types.size(ty, Layout::Declared)? as u32;
                    self.b
                        .emit(Kind::Clear(size), Ty::Void, &[pointer.key, pointer.offset]);
                    clears_shared = true;
                }
                _ => {}
            }
        }
        if clears_shared {
            let ordering = Ordering {
                scope: Scope::Workgroup,
                semantics: super::atomic::SHARED_ACQUIRE_RELEASE,
            };
            self.b.emit(
                Kind::Barrier(Barrier {
                    execution: Scope::Workgroup,
                    ordering,
                }),
                Ty::Void,
                &[],
            );
        }
        Ok(())
    }

    fn local_variable(&mut self, i: Instruction<'_>) -> Result<()> {
        let pointer = self.new_local(i.result, self.types.pointee(i.result_type)?)?;
        self.define(i, Values::from_slice(&[pointer.key, pointer.offset]))?;
        self.b.emit(
            Kind::Declare(self.b.function.context.locals.len() as u32 - 1),
            Ty::Void,
            &[],
        );
        i.operands.get(1).map_or(Ok(()), |&initializer| {
            self.store_object(&pointer, initializer)
        })
    }

    /// Makes a local variable of type `ty`, named after `id`.
    pub(super) fn new_local(&mut self, id: Id, ty: Id) -> Result<Pointer> {
        let size = self.types.size(ty, Layout::Words)?;
        within(
            "the size of a variable in bytes",
            size,
            limits::PRIVATE_MEMORY.into(),
        )?;
        let locals = &mut self.b.function.context.locals;
        locals.push(Variable {
            id,
            size: size as u32,
            holds_matrix: self.types.has_held_matrix(ty),
            ..Variable::default()
        });
        let key = locals.len() as u32 - 1;
        Ok(Pointer {
            space: Some(Space::Local),
            key: self.b.word(key),
            offset: self.b.word(0),
            address: None,
            target: Placed {
                ty,
                layout: Layout::Words,
                matrix: None,
            },
            provenance: Provenance::default(),
        })
    }
}
