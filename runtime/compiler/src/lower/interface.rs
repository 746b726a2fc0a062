//! What an entry point asks of its surroundings: its bindings, its workgroup size and its execution
//! modes.

use hornito_base::error::within;
use hornito_base::options::ShaderOptions;
use hornito_base::{Binding, BindingKind, Error, Result, invalid, limits, unsupported};
use hornito_ir::{self as ir, ELEMENT_BITS};
use hornito_spirv::{Decoration, ExecutionMode, Id, Instruction, Module, Op};
use rspirv::spirv::{BuiltIn, Dim, ExecutionModel, StorageClass};

use super::variables::contents;
use super::{Lowering, Wave, builtin, heap, survey};

/// The `Sampled` operand of an `OpTypeImage` that is read and written without a sampler.
const SAMPLED_AS_STORAGE: u32 = 2;

/// A global variable that an entry point uses.
#[derive(Clone, Copy, Debug)]
pub(super) struct Global {
    pub id: Id,
    /// Its position in [`Interface::bindings`], if it is a descriptor.
    pub binding: Option<usize>,
}

/// What can be known of an entry point without lowering it.
#[derive(Clone, Debug)]
pub struct Interface {
    pub(super) function: Id,
    /// The function and its callees.
    pub(super) functions: Vec<survey::Inlined>,
    pub(super) variables: Vec<Global>,
    pub bindings: Vec<Binding>,
    /// Known once the shader has been admitted.
    pub workgroup_size: [u32; 3],
    /// The shader has been lowered within the limits, so it is not refused for what checks or hooks
    /// add.
    pub is_admitted: bool,
    /// Present if the function is run as a wave, and need not be an entry point.
    pub(super) wave: Option<Wave>,
}

impl Interface {
    pub(super) fn new(module: &Module, options: &ShaderOptions) -> Result<Self> {
        let name = options.entry_point.as_str();
        survey::check_declarations(module)?;
        let is_compute = |i: &Instruction<'_>| {
            i.op == Op::EntryPoint && i.operand(0) == ExecutionModel::GLCompute as u32
        };
        let entry_points = || module.globals().filter(is_compute);
        let unknown = || Error::UnknownEntryPoint {
            name: name.into(),
            known: entry_points().map(|it| it.string(2)).collect(),
        };
        let entry_point = entry_points()
            .find(|entry| entry.string(2) == name)
            .ok_or_else(unknown)?;
        Self::of_function(module, entry_point.operand(1), options.has_heap_mappings)
    }

    pub fn of_wave(module: &Module, wave: Wave) -> Result<Self> {
        survey::check_declarations(module)?;
        let unknown = || Error::UnknownFunction {
            name: wave.function.clone(),
            known: module.function_names(),
        };
        let mut functions = module.named_functions().into_iter();
        let (function, _) = functions
            .find(|(_, name)| *name == wave.function)
            .ok_or_else(unknown)?;
        Ok(Self {
            wave: Some(wave),
            ..Self::of_function(module, function, false)?
        })
    }

    fn of_function(module: &Module, function: Id, has_heap_mappings: bool) -> Result<Self> {
        let survey::Reach {
            functions,
            variables: ids,
        } = survey::reach(module, function)?;
        let described = ids
            .iter()
            .map(|&id| binding(module, id, has_heap_mappings))
            .collect::<Result<Vec<_>>>()?;
        let key = |binding: &Binding| {
            (
                binding.set,
                binding.binding,
                binding.kind as u8,
                binding.is_read_only,
            )
        };
        let mut bindings: Vec<Binding> = described.iter().flatten().cloned().collect();
        if bindings.iter().any(|it| it.heap_part().is_some()) {
            bindings.extend(heap::descriptor_bindings(module, &functions));
        }
        bindings.sort_by_key(key);
        bindings.dedup_by_key(|binding| key(binding));
        within(
            "the number of bindings",
            bindings.len() as u64,
            (1 << (32 - ELEMENT_BITS)) - 1,
        )?;
        let position =
            |binding: Option<Binding>| bindings.binary_search_by_key(&key(&binding?), key).ok();
        Ok(Self {
            function,
            functions,
            variables: ids
                .into_iter()
                .zip(described)
                .map(|(id, binding)| Global {
                    id,
                    binding: position(binding),
                })
                .collect(),
            bindings,
            workgroup_size: [0; 3],
            is_admitted: false,
            wave: None,
        })
    }
}

/// Describes a variable if it is a descriptor, and refuses one that a compute shader cannot have.
fn binding(module: &Module, id: Id, has_heap_mappings: bool) -> Result<Option<Binding>> {
    if let Some(heap) = heap::data_binding(module, id) {
        return Ok(Some(heap));
    }
    let variable = module.definition(id)?;
    let mut ty = module.definition(contents(module, variable)?.ty)?;
    if matches!(ty.op, Op::TypeArray | Op::TypeRuntimeArray) {
        ty = module.definition(ty.operand(0))?;
    }
    let kind = match StorageClass::from_u32(variable.operand(0)) {
        Some(StorageClass::Private | StorageClass::Workgroup | StorageClass::PushConstant) => {
            return Ok(None);
        }
        Some(StorageClass::Input) => return builtin::builtin(module, id).map(|_| None),
        Some(StorageClass::Uniform) if !module.has(ty.result, Decoration::BufferBlock) => {
            BindingKind::UniformBuffer
        }
        Some(StorageClass::Uniform | StorageClass::StorageBuffer) => BindingKind::StorageBuffer,
        Some(StorageClass::UniformConstant) => handle_kind(module, ty)?,
        Some(class) => {
            return Err(unsupported!(
                "the storage class {class:?} of {}",
                module.name(id)
            ));
        }
        None => {
            return Err(unsupported!(
                "the unknown storage class of {}",
                module.name(id)
            ));
        }
    };
    // A block with no instance name is known to its author by the name of its type.
    let name = [id, ty.result]
        .map(|id| module.name(id))
        .into_iter()
        .find(|name| !name.starts_with('%'));
    let name = name.unwrap_or_else(|| module.name(id));
    let binding = module
        .decoration(id, Decoration::Binding)
        .ok_or_else(|| invalid!("{name} has no binding"))?;
    let set = module.decoration(id, Decoration::DescriptorSet);
    let set = set.unwrap_or(0);
    within(
        "the number of a set",
        set.into(),
        u64::from(hornito_base::heap::SET) - 1,
    )?;
    let is_storage = matches!(
        kind,
        BindingKind::StorageBuffer | BindingKind::StorageImage | BindingKind::StorageTexelBuffer
    );
    Ok(Some(Binding {
        set,
        binding,
        kind,
        is_read_only: has_heap_mappings && is_storage && module.has(id, Decoration::NonWritable),
        name,
    }))
}

pub(super) fn handle_kind(module: &Module, ty: Instruction<'_>) -> Result<BindingKind> {
    let image = if ty.op == Op::TypeSampledImage {
        module.definition(ty.operand(0))?
    } else {
        ty
    };
    let is_buffer = image.operand(1) == Dim::DimBuffer as u32;
    let is_storage = image.operand(5) == SAMPLED_AS_STORAGE;
    Ok(match (ty.op, is_buffer, is_storage) {
        (Op::TypeSampler, ..) => BindingKind::Sampler,
        (Op::TypeAccelerationStructureKHR, ..) => BindingKind::AccelerationStructure,
        (Op::TypeImage, true, true) => BindingKind::StorageTexelBuffer,
        (Op::TypeImage | Op::TypeSampledImage, true, _) => BindingKind::UniformTexelBuffer,
        (Op::TypeImage, false, true) => BindingKind::StorageImage,
        (Op::TypeImage, false, false) => BindingKind::SampledImage,
        (Op::TypeSampledImage, ..) => BindingKind::CombinedImageSampler,
        (op, ..) => return Err(unsupported!("a descriptor of type Op{op:?}")),
    })
}

impl Lowering<'_> {
    pub(super) fn execution_modes(&mut self, function: Id) -> Result<()> {
        let mut size = None;
        for i in self.module.globals() {
            let is_size = || {
                self.module.decoration(i.result, Decoration::BuiltIn)
                    == Some(BuiltIn::WorkgroupSize as u32)
            };
            match i.op {
                Op::ExecutionMode | Op::ExecutionModeId if i.operand(0) == function => {
                    size = self.execution_mode(i)?.or(size);
                }
                // Constants follow the modes, and this one overrides them.
                _ if i.result_type != 0 && i.op != Op::Variable && is_size() => {
                    size = Some(
                        self.array(i.result)?
                            .map(|value| self.b.function.constant(value).unwrap_or(0)),
                    );
                }
                _ => {}
            }
        }
        let size = size.ok_or_else(|| invalid!("the entry point has no workgroup size"))?;
        if size.contains(&0) {
            return Err(invalid!("the workgroup size {size:?} has a zero in it"));
        }
        let invocations = size.into_iter().fold(1, u64::saturating_mul);
        within(
            "the number of invocations in a workgroup",
            invocations,
            limits::WORKGROUP_INVOCATIONS.into(),
        )?;
        self.b.function.context.workgroup_size = size.map(|axis| axis as u32);
        self.form_quads()
    }

    /// Applies a mode. Gives the workgroup size if that is what it sets.
    fn execution_mode(&mut self, i: Instruction<'_>) -> Result<Option<[u64; 3]>> {
        use ExecutionMode::*;
        let [x, y, z] = [2, 3, 4].map(|index| i.operand(index));
        match ExecutionMode::from_u32(i.operand(1)) {
            Some(LocalSize) => return Ok(Some([x, y, z].map(u64::from))),
            Some(LocalSizeId) => {
                return Ok(Some([
                    self.constant(x)?,
                    self.constant(y)?,
                    self.constant(z)?,
                ]));
            }
            // 16-bit floats are computed in 32 bits, where none of them is denormal.
            Some(DenormPreserve) => self.b.function.context.preserve_denormals |= x > 16,
            Some(FPFastMathDefault) => self.fast_math &= self.constant(y)? as u32,
            Some(DerivativeGroupLinearKHR) => self.derivative_quads = Some(ir::Quads::Linear),
            Some(DerivativeGroupQuadsKHR) => self.derivative_quads = Some(ir::Quads::Square),
            // These describe what always happens.
            Some(
                RoundingModeRTE
                | SignedZeroInfNanPreserve
                | SubgroupUniformControlFlowKHR
                | MaximallyReconvergesKHR
                | QuadDerivativesKHR,
            ) => {}
            Some(LocalSizeHint | LocalSizeHintId) => {}
            Some(mode) => return Err(unsupported!("the execution mode {mode:?}")),
            None => return Err(unsupported!("the unknown execution mode {}", i.operand(1))),
        }
        Ok(None)
    }
}
