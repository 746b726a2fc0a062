//! Follows the pointer of a SPIR-V access back to its variable, through access chains and inlined
//! calls.

use hornito_ir::{Site, SiteId};
use hornito_spirv::{Decoration, Id, Instruction, Module, Op};
use rspirv::spirv::StorageClass;

/// Ids can refer to each other in a circle in a module that is not valid.
const LONGEST: usize = 64;

/// The instructions that lead to a pointer, from the variable on, each with the call that it was
/// inlined at.
pub struct Trail<'m> {
    module: &'m Module,
    pub steps: Vec<(Instruction<'m>, Option<SiteId>)>,
}

/// What a pointer points to, in the terms of the source.
#[derive(Debug, Default)]
pub struct SourcePath {
    /// Such as `tile` or `lights.items[].colour`.
    pub name: String,
    pub class: Option<StorageClass>,
    /// The set and the binding.
    pub binding: Option<[u32; 2]>,
    /// Where the only array on the path starts, and its stride.
    pub array: Option<[u32; 2]>,
    pub is_volatile: bool,
    pub(crate) is_coherent: bool,
    pub is_restrict: bool,
}

pub(crate) fn is_chain(op: Op) -> bool {
    matches!(
        op,
        Op::AccessChain | Op::InBoundsAccessChain | Op::PtrAccessChain | Op::InBoundsPtrAccessChain
    )
}

impl<'m> Trail<'m> {
    /// The trail of operand `operand` of the instruction at `site`.
    pub fn new(module: &'m Module, sites: &[Site], site: Site, operand: usize) -> Self {
        let mut id = module.instruction(site.instruction).operand(operand);
        let mut caller = site.caller;
        let mut steps = Vec::new();
        for _ in 0..LONGEST {
            let Ok(step) = module.definition(id) else {
                break;
            };
            // The pointer that a function gets for a matrix's element is no operand of its caller.
            if let (Op::FunctionParameter, Some(call)) = (step.op, caller)
                && let call = sites[call.0 as usize]
                && let instruction = module.instruction(call.instruction)
                && instruction.op == Op::FunctionCall
            {
                let callee = module.function(instruction.operand(0)).ok();
                let Some(position) = callee.and_then(|callee| {
                    callee
                        .parameters
                        .iter()
                        .position(|&parameter| parameter == id)
                }) else {
                    break;
                };
                id = instruction.operand(1 + position);
                caller = call.caller;
                continue;
            }
            steps.push((step, caller));
            let is_handle = || module.type_op(step.result_type) != Some(Op::TypePointer);
            let continues = match step.op {
                Op::CopyObject | Op::ImageTexelPointer | Op::SampledImage | Op::Image => true,
                Op::Load => is_handle(),
                op => is_chain(op),
            };
            if !continues {
                break;
            }
            id = step.operand(0);
        }
        steps.reverse();
        Self { module, steps }
    }

    pub fn has(&self, op: Op) -> bool {
        self.steps.iter().any(|(step, _)| step.op == op)
    }

    /// Whether the pointer is to a texel of an image.
    pub(crate) fn leads_to_texel(&self) -> bool {
        self.has(Op::ImageTexelPointer) || self.has(Op::UntypedImageTexelPointerEXT)
    }

    /// Whether nothing but indices with bounds lead from a variable to the pointer.
    pub(crate) fn is_bounded(&self) -> bool {
        (self.has(Op::Variable) || self.has(Op::BufferPointerEXT))
            && !self.has(Op::PtrAccessChain)
            && !self.has(Op::InBoundsPtrAccessChain)
    }

    /// What the pointer points to, unless the trail does not start at a typed pointer.
    pub fn path(&self) -> Option<SourcePath> {
        let module = self.module;
        let (root, _) = *self.steps.first()?;
        let pointer = module
            .definition(root.result_type)
            .ok()
            .filter(|it| it.op == Op::TypePointer)?;
        let mut ty = module.definition(pointer.operand(1)).ok()?;
        let binding = module.decoration(root.result, Decoration::Binding);
        let set = module
            .decoration(root.result, Decoration::DescriptorSet)
            .unwrap_or(0);
        let mut path = SourcePath {
            name: module.given_name(root.result).unwrap_or_default(),
            class: StorageClass::from_u32(pointer.operand(0)),
            binding: binding.map(|binding| [set, binding]),
            array: None,
            is_volatile: module.has(root.result, Decoration::Volatile),
            is_coherent: module.has(root.result, Decoration::Coherent),
            is_restrict: module.has(root.result, Decoration::Restrict),
        };
        let mut start = 0;
        let mut arrays = 0;
        let chains = self
            .steps
            .iter()
            .map(|(step, _)| step)
            .filter(|step| is_chain(step.op));
        let skipped = |op| {
            if matches!(op, Op::PtrAccessChain | Op::InBoundsPtrAccessChain) {
                2
            } else {
                1
            }
        };
        for &index in chains.flat_map(|chain| chain.operands_from(skipped(chain.op))) {
            let mut member = 0;
            if ty.op == Op::TypeStruct {
                member = module.definition(index).ok()?.operand(0);
                path.enter(module, ty.result, member, root.result);
                start = module
                    .member_decoration(ty.result, member, Decoration::Offset)
                    .unwrap_or(0)
                    .wrapping_add(start);
            } else if ty.op != Op::TypeVector {
                path.name_after(root.result);
                path.name.push_str("[]");
                let stride = module
                    .decoration(ty.result, Decoration::ArrayStride)
                    .or(self.size(ty.operand(0)));
                arrays += 1;
                path.array = stride
                    .filter(|&stride| stride > 0 && arrays == 1)
                    .map(|stride| [start, stride]);
            }
            ty = module.definition(ty.operand(member as usize)).ok()?;
        }
        path.name_after(root.result);
        Some(path)
    }

    /// The size of a scalar or a vector.
    fn size(&self, ty: Id) -> Option<u32> {
        let ty = self.module.definition(ty).ok()?;
        match ty.op {
            Op::TypeInt | Op::TypeFloat => Some(ty.operand(0) / 8),
            Op::TypeVector => self
                .module
                .definition(ty.operand(0))
                .ok()?
                .operand(0)
                .checked_mul(ty.operand(1))
                .map(|bits| bits / 8),
            _ => None,
        }
    }
}

impl SourcePath {
    /// Falls back on the variable's id, if nothing has given the path a name.
    fn name_after(&mut self, root: Id) {
        if self.name.is_empty() {
            self.name = format!("%{root}");
        }
    }

    /// The members of a block without an instance name go by their own names.
    fn enter(&mut self, module: &Module, ty: Id, member: u32, root: Id) {
        self.is_volatile |= module
            .member_decoration(ty, member, Decoration::Volatile)
            .is_some();
        self.is_coherent |= module
            .member_decoration(ty, member, Decoration::Coherent)
            .is_some();
        self.is_restrict |= module
            .member_decoration(ty, member, Decoration::Restrict)
            .is_some();
        match module.member_name(ty, member) {
            Some(name) if self.name.is_empty() => self.name = name,
            name => {
                self.name_after(root);
                self.name = format!(
                    "{}.{}",
                    self.name,
                    name.unwrap_or_else(|| member.to_string())
                );
            }
        }
    }
}
