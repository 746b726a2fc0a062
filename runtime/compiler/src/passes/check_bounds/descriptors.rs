//! Checks that a subgroup agrees on its index into an array of descriptors, unless the shader says
//! that it may not.
//!
//! A GPU may load the descriptor once for the whole subgroup, so that some invocations silently use
//! the wrong one.

use hornito_ir::{Builder, ELEMENT_BITS, Rule, Value, build};
use hornito_spirv::{Decoration, Instruction, Module, Op};
use rspirv::spirv::Capability;

use crate::lower::trail::{Trail, is_chain};

pub(super) fn check_uniform(b: &mut Builder, key: Value, module: &Module, trail: &Trail<'_>) {
    // A descriptor that was chosen or copied some other way leaves no trail on which to look for
    // the mark.
    let starts_at_binding = trail
        .steps
        .first()
        .is_some_and(|(root, _)| module.has(root.result, Decoration::Binding));
    if !starts_at_binding || trail.steps.iter().any(|&(step, _)| is_marked(module, step)) {
        return;
    }
    let element = build!(b, And(key, { b.word((1 << ELEMENT_BITS) - 1) }));
    b.check_same_in_subgroup(Rule::NonUniform, element);
}

/// A module that declares heaps may use any index without marking it.
pub(super) fn needs_marks(module: &Module) -> bool {
    let capabilities = module.globals().filter(|it| it.op == Op::Capability);
    let mut declared = capabilities.map(|it| it.operand(0));
    !declared.any(|it| it == Capability::DescriptorHeapEXT as u32)
}

/// Vulkan wants `NonUniform` on the access's own operand. Compilers also put it on the index alone,
/// and drivers follow it.
fn is_marked(module: &Module, step: Instruction<'_>) -> bool {
    let indices = if is_chain(step.op) {
        step.operands_from(1)
    } else {
        &[]
    };
    [step.result]
        .iter()
        .chain(indices)
        .any(|&id| module.has(id, Decoration::NonUniform))
}
