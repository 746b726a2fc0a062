//! What a module's declarations say about the memory that its shaders can reach.

use hornito_base::{Binding, BindingKind};
use hornito_spirv::{Instruction, Module, Op};
use rspirv::spirv::{AddressingModel, Decoration};
use rustc_hash::FxHashSet;

/// How a module's shaders may use memory. It is known without compiling them.
pub struct DeclaredUse {
    /// Whether they may follow device addresses.
    pub follows_addresses: bool,
    /// The set and the binding of each variable that is not declared read-only.
    writable: FxHashSet<[u32; 2]>,
}

impl DeclaredUse {
    /// Reads the module's declarations.
    pub fn of(module: &Module) -> Self {
        let is_physical = |it: Instruction<'_>| {
            it.op == Op::MemoryModel && it.operand(0) != AddressingModel::Logical as u32
        };
        let writable = module.globals().filter_map(|variable| {
            let binding = module.decoration(variable.result, Decoration::Binding)?;
            let set = module.decoration(variable.result, Decoration::DescriptorSet);
            (!is_read_only(module, variable)).then_some([set.unwrap_or(0), binding])
        });
        Self {
            follows_addresses: module.has_ray_queries() || module.globals().any(is_physical),
            writable: writable.collect(),
        }
    }

    /// Whether they may write through the descriptors of `binding`.
    pub fn may_write(&self, binding: &Binding) -> bool {
        use BindingKind::{StorageBuffer, StorageImage, StorageTexelBuffer};
        matches!(
            binding.kind,
            StorageBuffer | StorageImage | StorageTexelBuffer
        ) && self.writable.contains(&[binding.set, binding.binding])
    }
}

/// Compilers decorate either the variable, or each member of its block.
fn is_read_only(module: &Module, variable: Instruction<'_>) -> bool {
    let has_read_only_members = || {
        let pointer = module.definition(variable.result_type).ok();
        let pointer = pointer.filter(|pointer| pointer.op == Op::TypePointer)?;
        let mut block = module.definition(pointer.operand(1)).ok()?;
        if matches!(block.op, Op::TypeArray | Op::TypeRuntimeArray) {
            block = module.definition(block.operand(0)).ok()?;
        }
        let is_read_only = |member| {
            let decoration =
                module.member_decoration(block.result, member, Decoration::NonWritable);
            decoration.is_some()
        };
        Some(block.op == Op::TypeStruct && (0..block.operands.len() as u32).all(is_read_only))
    };
    module.has(variable.result, Decoration::NonWritable) || has_read_only_members() == Some(true)
}
