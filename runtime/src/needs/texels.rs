//! What a shader does with images, and with arrays of descriptors.

use hornito_base::options::Kind;
use hornito_checker::Finding;
use hornito_spirv::{Decoration, Id, Instruction, Module, Op, is_atomic, without_residency};
use rspirv::dr::Operand;
use rspirv::spirv::{Capability, Dim, ImageFormat, ImageOperands, StorageClass};

use super::uses::{Evidence, Thing, Uses};
use super::{Condition, sites};

/// The `Sampled` operand of an `OpTypeImage` that is read and written without a sampler.
const SAMPLED_AS_STORAGE: u32 = 2;

/// A way to use an image that depends on its format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TexelAccess {
    /// An atomic operation on a texel.
    Atomic,
    /// A read of a storage image whose format the shader does not name.
    ReadWithoutFormat,
    /// A write of such an image.
    WriteWithoutFormat,
    /// A sample with no comparison, through the sampler at this set and binding.
    Sample([u32; 2]),
}

/// An access, and the variable of its image.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Texels {
    variable: Id,
    access: TexelAccess,
}

/// An access to the image of a binding that is no array. An index is not known before a dispatch.
#[derive(Clone, Debug)]
pub struct TexelUse {
    /// The set and the binding of the image.
    pub binding: [u32; 2],
    /// What is done to it.
    pub access: TexelAccess,
    variable: Id,
    instruction: u32,
}

impl TexelUse {
    /// A finding of kind `feature` at this access. `module` is the one that it was found in.
    pub fn finding(&self, module: &Module, message: String) -> Finding {
        let site = sites::at(module, self.instruction, "first used here");
        let mut finding = sites::finding(module, Kind::Feature, message, vec![site]);
        finding.memory.variable = Some(module.name(self.variable));
        finding.memory.binding = Some(self.binding);
        finding
    }
}

pub(super) fn list(uses: &Uses<'_>) -> Vec<TexelUse> {
    let texel_use = |(thing, instruction): (&Thing, u32)| {
        let &Thing::Texels(Texels { variable, access }) = thing else {
            return None;
        };
        Some(TexelUse {
            binding: binding_of(uses.module, variable)?,
            access,
            variable,
            instruction,
        })
    };
    uses.all().into_iter().filter_map(texel_use).collect()
}

fn binding_of(module: &Module, variable: Id) -> Option<[u32; 2]> {
    let set = module.decoration(variable, Decoration::DescriptorSet);
    let binding = module.decoration(variable, Decoration::Binding)?;
    Some([set.unwrap_or(0), binding])
}

/// What it takes to index an array of one kind of descriptor.
struct Indexing {
    /// Either feature allows an index that is not a constant.
    features: [Condition; 2],
    dynamic: Capability,
    non_uniform: Capability,
}

macro_rules! indexing {
    ($dynamic:ident, $non_uniform:ident) => {
        Indexing {
            features: [
                Condition::Feature(concat!("shader", stringify!($dynamic))),
                Condition::Feature(concat!("shader", stringify!($non_uniform))),
            ],
            dynamic: Capability::$dynamic,
            non_uniform: Capability::$non_uniform,
        }
    };
}

#[rustfmt::skip]
fn indexing(module: &Module, class: StorageClass, element: Instruction<'_>) -> Option<Indexing> {
    let image = match element.op {
        Op::TypeSampledImage => module.definition(element.operand(0)).ok()?,
        _ => element,
    };
    let is_buffer = image.operand(1) == Dim::DimBuffer as u32;
    let is_storage = image.operand(5) == SAMPLED_AS_STORAGE;
    Some(match class {
        StorageClass::Uniform if module.has(element.result, Decoration::Block) =>
            indexing!(UniformBufferArrayDynamicIndexing, UniformBufferArrayNonUniformIndexing),
        StorageClass::Uniform | StorageClass::StorageBuffer =>
            indexing!(StorageBufferArrayDynamicIndexing, StorageBufferArrayNonUniformIndexing),
        StorageClass::UniformConstant if is_buffer && is_storage =>
            indexing!(StorageTexelBufferArrayDynamicIndexing, StorageTexelBufferArrayNonUniformIndexing),
        StorageClass::UniformConstant if is_buffer =>
            indexing!(UniformTexelBufferArrayDynamicIndexing, UniformTexelBufferArrayNonUniformIndexing),
        StorageClass::UniformConstant if is_storage =>
            indexing!(StorageImageArrayDynamicIndexing, StorageImageArrayNonUniformIndexing),
        StorageClass::UniformConstant =>
            indexing!(SampledImageArrayDynamicIndexing, SampledImageArrayNonUniformIndexing),
        _ => return None,
    })
}

/// The position of an instruction's mask of image operands.
fn mask_position(op: Op) -> Option<usize> {
    match without_residency(op) {
        Op::ImageSampleExplicitLod
        | Op::ImageSampleProjExplicitLod
        | Op::ImageSampleImplicitLod
        | Op::ImageSampleProjImplicitLod
        | Op::ImageFetch
        | Op::ImageRead => Some(2),
        Op::ImageSampleDrefExplicitLod
        | Op::ImageSampleProjDrefExplicitLod
        | Op::ImageSampleDrefImplicitLod
        | Op::ImageSampleProjDrefImplicitLod
        | Op::ImageGather
        | Op::ImageDrefGather
        | Op::ImageWrite => Some(3),
        _ => None,
    }
}

impl Uses<'_> {
    /// `at` names the global `variable`.
    pub(super) fn visit_descriptor_array(
        &mut self,
        variable: Instruction<'_>,
        at: Instruction<'_>,
    ) {
        let module = self.module;
        let array = module.definition(self.contents(variable)).ok();
        let array = array.filter(|it| matches!(it.op, Op::TypeArray | Op::TypeRuntimeArray));
        let of_array = |array: Instruction<'_>| {
            let class = StorageClass::from_u32(variable.operand(0))?;
            indexing(module, class, module.definition(array.operand(0)).ok()?)
        };
        let Some(indexing) = array.and_then(of_array) else {
            return;
        };
        if array.is_some_and(|it| it.op == Op::TypeRuntimeArray) {
            self.note_capability(Capability::RuntimeDescriptorArray, at);
        }
        let is_chain = matches!(at.op, Op::AccessChain | Op::InBoundsAccessChain);
        if is_chain && at.operands.len() > 1 && !self.is_constant(at.operand(1)) {
            self.note_capability(indexing.dynamic, at);
            self.note_capability(indexing.non_uniform, at);
            let what = "an index into an array of descriptors that is not a constant";
            // Heaps allow every kind of index.
            if !self.specialized.has_heap_mappings {
                self.require(what, &indexing.features, at);
            }
        }
    }

    /// `at` makes or takes a value of this `OpTypeImage`.
    pub(super) fn visit_image_type(&mut self, image: Instruction<'_>, at: Instruction<'_>) {
        let is_arrayed = image.operand(3) == 1;
        let is_multisampled = image.operand(4) == 1;
        let is_storage = image.operand(5) == SAMPLED_AS_STORAGE;
        let is_cube_array = is_arrayed && image.operand(1) == Dim::DimCube as u32;
        let has_long_texels = self.types.get(image.operand(0)).alignment == 8;
        for (capability, is_used) in [
            (Capability::ImageCubeArray, is_cube_array),
            (Capability::SampledCubeArray, is_cube_array),
            (
                Capability::StorageImageMultisample,
                is_storage && is_multisampled,
            ),
            (Capability::ImageMSArray, is_arrayed && is_multisampled),
            (Capability::Int64ImageEXT, has_long_texels),
        ] {
            if is_used {
                self.note_capability(capability, at);
            }
        }
    }

    /// The variable that an image, a sampler or a pointer to one comes from.
    fn origin(&self, id: Id) -> Option<Id> {
        let definition = self.module.definition(id).ok()?;
        if definition.op != Op::Variable {
            return *self.origins.get(&id)?;
        }
        (definition.operand(0) == StorageClass::UniformConstant as u32).then_some(id)
    }

    /// Callers are visited before their callees, so a parameter's origin is settled before its use.
    fn follow_origins(&mut self, i: Instruction<'_>) {
        match i.op {
            Op::Load | Op::CopyObject | Op::Image | Op::SampledImage | Op::ImageTexelPointer => {
                if let Some(origin) = self.origin(i.operand(0)) {
                    self.origins.insert(i.result, Some(origin));
                }
            }
            Op::FunctionCall => {
                let callee = self.module.function(i.operand(0));
                let parameters = callee.iter().flat_map(|it| &it.parameters);
                for (&parameter, &argument) in parameters.zip(i.operands_from(1)) {
                    let origin = self.origin(argument);
                    let known = self.origins.entry(parameter).or_insert(origin);
                    *known = origin.filter(|_| *known == origin);
                }
            }
            _ => {}
        }
    }

    fn note_access(&mut self, access: TexelAccess, i: Instruction<'_>) {
        if let Some(variable) = self.origin(i.operand(0)) {
            let texels = Texels { variable, access };
            self.note(Thing::Texels(texels), i, Evidence::Strong);
        }
    }

    /// The set and the binding of the sampler in a sampled image.
    fn sampler_of(&self, sampled_image: Id) -> Option<[u32; 2]> {
        let source = self.module.definition(sampled_image).ok()?;
        if source.op == Op::SampledImage {
            return binding_of(self.module, self.origin(source.operand(1))?);
        }
        binding_of(self.module, self.origin(sampled_image)?)
    }

    /// `i` is in one of the entry point's functions.
    pub(super) fn visit_texels(&mut self, i: Instruction<'_>) {
        self.follow_origins(i);
        if without_residency(i.op) != i.op {
            self.note_capability(Capability::SparseResidency, i);
        }
        let lacks_format = || {
            let image = self.type_of(i.operand(0));
            image.is_some_and(|it| it.operand(6) == ImageFormat::Unknown as u32)
        };
        match without_residency(i.op) {
            op if is_atomic(op) => self.note_access(TexelAccess::Atomic, i),
            Op::ImageRead if lacks_format() => {
                self.note_capability(Capability::StorageImageReadWithoutFormat, i);
                self.note_access(TexelAccess::ReadWithoutFormat, i);
            }
            Op::ImageWrite if lacks_format() => {
                self.note_capability(Capability::StorageImageWriteWithoutFormat, i);
                self.note_access(TexelAccess::WriteWithoutFormat, i);
            }
            Op::ImageSampleExplicitLod
            | Op::ImageSampleProjExplicitLod
            | Op::ImageSampleImplicitLod
            | Op::ImageSampleProjImplicitLod => {
                if let Some(sampler) = self.sampler_of(i.operand(0)) {
                    self.note_access(TexelAccess::Sample(sampler), i);
                }
            }
            _ => {}
        }
        if let Some(position) = mask_position(i.op) {
            self.visit_image_operands(position, i);
        }
    }

    fn visit_image_operands(&mut self, position: usize, i: Instruction<'_>) {
        let mask = ImageOperands::from_bits_truncate(i.operand(position));
        self.note_operand(Some(Operand::ImageOperands(mask)), i);
        let op = without_residency(i.op);
        if matches!(op, Op::ImageRead | Op::ImageWrite) && mask.contains(ImageOperands::LOD) {
            self.note_capability(Capability::ImageReadWriteLodAMD, i);
        }
        let is_of_gather = matches!(op, Op::ImageGather | Op::ImageDrefGather);
        if mask.contains(ImageOperands::OFFSET) && !is_of_gather {
            let what = "an offset that is not a constant, other than in a gather,";
            self.require_feature(what, "maintenance8", i);
        }
        // An instruction has at most one of these.
        let offsets =
            ImageOperands::CONST_OFFSET | ImageOperands::OFFSET | ImageOperands::CONST_OFFSETS;
        if !mask.intersects(offsets) {
            return;
        }
        let words = |operand, count| if mask.contains(operand) { count } else { 0 };
        let earlier = words(ImageOperands::BIAS, 1)
            + words(ImageOperands::LOD, 1)
            + words(ImageOperands::GRAD, 2);
        let values = self.specialized.scalars(i.operand(position + 1 + earlier));
        let values: Vec<_> = values.iter().map(|&bits| bits as i32).collect();
        for value in values {
            self.note(
                Thing::Offset {
                    value,
                    is_of_gather,
                },
                i,
                Evidence::Strong,
            );
        }
    }
}
