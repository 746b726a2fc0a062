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
            (!module.is_read_only(variable)).then_some([set.unwrap_or(0), binding])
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
        ) && (binding.heap_part().is_some()
            || self.writable.contains(&[binding.set, binding.binding]))
    }
}
