//! Reads what a module says of an access: whether it is private, volatile, or coherent and at what
//! scope.

use hornito_ir::{Model, Scope, Site, Space};
use hornito_spirv::{Id, Instruction, Module, Op};
use rspirv::spirv::{self, ImageOperands, MemoryAccess, MemoryModel, StorageClass};

use crate::lower::trail::Trail;

#[derive(Clone, Copy)]
pub(super) struct Qualifiers {
    pub is_private: bool,
    pub is_volatile: bool,
    pub coherence: Scope,
}

/// One scalar access of an instruction.
#[derive(Clone, Copy)]
pub(super) struct Accessor<'a> {
    pub module: &'a Module,
    pub sites: &'a [Site],
    pub site: Site,
    pub space: Space,
    pub writes: bool,
}

pub(super) fn model(module: &Module) -> Model {
    let declaration = module.globals().find(|it| it.op == Op::MemoryModel);
    if declaration.is_some_and(|it| it.operand(1) == MemoryModel::Vulkan as u32) {
        Model::Vulkan
    } else {
        Model::Glsl
    }
}

/// The value of a 32-bit constant that cannot be specialised.
pub(super) fn constant(module: &Module, id: Id) -> Option<u32> {
    let definition = module.definition(id).ok()?;
    matches!(definition.op, Op::Constant | Op::ConstantNull).then(|| definition.operand(0))
}

impl Qualifiers {
    /// For an access that lowering makes, which has no qualifiers to get wrong.
    const COHERENT: Self = Self {
        is_private: false,
        is_volatile: false,
        coherence: Scope::Device,
    };
}

impl Accessor<'_> {
    pub(crate) fn qualifiers(self, model: Model) -> Qualifiers {
        let operands = self.operands();
        match (model, operands) {
            (Model::Vulkan, _) => operands.unwrap_or(Qualifiers::COHERENT),
            (Model::Glsl, _) if self.space == Space::Shared => Qualifiers::COHERENT,
            (Model::Glsl, _) => {
                let decorated = self.decorations();
                Qualifiers {
                    is_volatile: decorated.is_volatile || operands.is_some_and(|it| it.is_volatile),
                    ..decorated
                }
            }
        }
    }

    /// The trail of the pointer or the image that is accessed.
    pub fn trail(&self) -> Trail<'_> {
        let is_copy = matches!(self.instruction().op, Op::CopyMemory | Op::CopyMemorySized);
        // A copy names its target first, and then its source.
        let operand = if is_copy && !self.writes { 1 } else { 0 };
        Trail::new(self.module, self.sites, self.site, operand)
    }

    fn instruction(&self) -> Instruction<'_> {
        self.module.instruction(self.site.instruction)
    }

    /// Under GLSL's model, variables and members carry the qualifiers.
    fn decorations(self) -> Qualifiers {
        let trail = self.trail();
        let (Some(path), Some(&(root, caller))) = (trail.path(), trail.steps.first()) else {
            return Qualifiers::COHERENT;
        };
        let is_reference = path.class == Some(StorageClass::PhysicalStorageBuffer);
        let inherits = match root.op {
            Op::Variable | Op::BufferPointerEXT => false,
            // A reference is as coherent as the variable that holds it.
            Op::Load if is_reference => {
                let holder = Trail::new(
                    self.module,
                    self.sites,
                    Site {
                        instruction: root.number,
                        caller,
                    },
                    0,
                );
                holder.path().is_some_and(|path| path.is_coherent)
            }
            // Which variable a chosen pointer leads to is not known.
            _ => !is_reference,
        };
        let is_coherent = path.is_coherent || path.is_volatile || inherits;
        let coherence = if is_coherent {
            Scope::Device
        } else {
            Scope::Workgroup
        };
        Qualifiers {
            is_private: false,
            is_volatile: path.is_volatile,
            coherence,
        }
    }

    /// Under Vulkan's model, the instruction's own operands do.
    fn operands(self) -> Option<Qualifiers> {
        let instruction = self.instruction();
        Some(match instruction.op {
            Op::Load => self.memory_operands(instruction.skip(1)),
            Op::Store => self.memory_operands(instruction.skip(2)),
            Op::CopyMemory => self.copy_operands(instruction.skip(2)),
            Op::CopyMemorySized => self.copy_operands(instruction.skip(3)),
            Op::CooperativeMatrixLoadKHR
            | Op::CooperativeMatrixLoadTensorNV
            | Op::CooperativeMatrixStoreTensorNV => self.memory_operands(instruction.skip(3)),
            Op::CooperativeMatrixStoreKHR => self.memory_operands(instruction.skip(4)),
            Op::ImageRead | Op::ImageFetch | Op::ImageSparseRead | Op::ImageSparseFetch => {
                self.image_operands(instruction.skip(2))
            }
            Op::ImageWrite => self.image_operands(instruction.skip(3)),
            _ => return None,
        })
    }

    /// A copy has one set of operands for both pointers, or one for the target and then one for the
    /// source.
    fn copy_operands(self, operands: Instruction<'_>) -> Qualifiers {
        let takes_word = MemoryAccess::ALIGNED
            | MemoryAccess::MAKE_POINTER_AVAILABLE
            | MemoryAccess::MAKE_POINTER_VISIBLE;
        let second =
            operands.skip(1 + (operands.operand(0) & takes_word.bits()).count_ones() as usize);
        self.memory_operands(if self.writes || second.operands.is_empty() {
            operands
        } else {
            second
        })
    }

    fn memory_operands(self, operands: Instruction<'_>) -> Qualifiers {
        let mask = MemoryAccess::from_bits_retain(operands.operand(0));
        let (flush, before_it) = if self.writes {
            (MemoryAccess::MAKE_POINTER_AVAILABLE, MemoryAccess::ALIGNED)
        } else {
            (
                MemoryAccess::MAKE_POINTER_VISIBLE,
                MemoryAccess::ALIGNED | MemoryAccess::MAKE_POINTER_AVAILABLE,
            )
        };
        let position = 1 + (mask & before_it).bits().count_ones() as usize;
        Qualifiers {
            is_private: !mask.contains(MemoryAccess::NON_PRIVATE_POINTER),
            is_volatile: mask.contains(MemoryAccess::VOLATILE),
            coherence: self.scope(mask.contains(flush).then(|| operands.operand(position))),
        }
    }

    fn image_operands(self, operands: Instruction<'_>) -> Qualifiers {
        let mask = ImageOperands::from_bits_retain(operands.operand(0));
        let flush = if self.writes {
            ImageOperands::MAKE_TEXEL_AVAILABLE
        } else {
            ImageOperands::MAKE_TEXEL_VISIBLE
        };
        // Each lower bit that a read or a write can have takes one word.
        let position = 1 + (mask.bits() & (flush.bits() - 1)).count_ones() as usize;
        Qualifiers {
            is_private: !mask.contains(ImageOperands::NON_PRIVATE_TEXEL),
            is_volatile: mask.contains(ImageOperands::VOLATILE_TEXEL),
            coherence: self.scope(mask.contains(flush).then(|| operands.operand(position))),
        }
    }

    fn scope(self, id: Option<Id>) -> Scope {
        match id.map(|id| constant(self.module, id).and_then(spirv::Scope::from_u32)) {
            None | Some(Some(spirv::Scope::Invocation)) => Scope::Invocation,
            Some(Some(spirv::Scope::Subgroup)) => Scope::Subgroup,
            Some(Some(spirv::Scope::Workgroup)) => Scope::Workgroup,
            Some(_) => Scope::Device,
        }
    }
}
