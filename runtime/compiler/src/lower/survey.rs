//! A quick walk over the functions that an entry point reaches, to refuse what could never be
//! lowered.

use hornito_base::error::within;
use hornito_base::{Result, invalid, unsupported};
use hornito_spirv::{Id, Instruction, InstructionSet, Module, Op};
use rspirv::spirv::{AddressingModel, Capability};
use rustc_hash::{FxHashMap, FxHashSet};

use super::control::is_control;

/// The most instructions that an entry point may have, once every call is inlined.
const INLINED_INSTRUCTIONS: u64 = 2 << 20;

/// Refuses a module that declares what Hornito cannot do. Capabilities of the graphics stages pass,
/// since a module may hold entry points for those too.
pub(super) fn check_declarations(module: &Module) -> Result<()> {
    for instruction in module.globals() {
        let operand = instruction.operand(0);
        match instruction.op {
            Op::Capability => match Capability::from_u32(operand) {
                Some(capability) if is_accepted(capability) => {}
                Some(capability) => return Err(unsupported!("the capability {capability:?}")),
                None => return Err(unsupported!("the unknown capability {operand}")),
            },
            Op::MemoryModel => match AddressingModel::from_u32(operand) {
                Some(AddressingModel::Logical | AddressingModel::PhysicalStorageBuffer64) => {}
                Some(model) => return Err(unsupported!("the addressing model {model:?}")),
                None => return Err(unsupported!("the unknown addressing model {operand}")),
            },
            _ => {}
        }
    }
    Ok(())
}

#[rustfmt::skip]
fn is_accepted(capability: Capability) -> bool {
    use Capability::*;
    matches!(capability,
        Matrix | Shader | Linkage | Float16 | Float64 | Int8 | Int16 | Int64 | DeviceGroup
        | StorageBuffer16BitAccess | UniformAndStorageBuffer16BitAccess | StoragePushConstant16
        | StorageBuffer8BitAccess | UniformAndStorageBuffer8BitAccess | StoragePushConstant8
        | VariablePointersStorageBuffer | VariablePointers | PhysicalStorageBufferAddresses
        | WorkgroupMemoryExplicitLayoutKHR | WorkgroupMemoryExplicitLayout8BitAccessKHR
        | WorkgroupMemoryExplicitLayout16BitAccessKHR | VulkanMemoryModel | VulkanMemoryModelDeviceScope
        | DenormPreserve | SignedZeroInfNanPreserve | RoundingModeRTE | ShaderClockKHR | ExpectAssumeKHR
        | DotProduct | DotProductInputAll | DotProductInput4x8Bit | DotProductInput4x8BitPacked
        | Int64Atomics | AtomicFloat16AddEXT | AtomicFloat32AddEXT | AtomicFloat64AddEXT
        | AtomicFloat16MinMaxEXT | AtomicFloat32MinMaxEXT | AtomicFloat64MinMaxEXT
        | GroupNonUniform | GroupNonUniformVote | GroupNonUniformArithmetic | GroupNonUniformBallot
        | GroupNonUniformShuffle | GroupNonUniformShuffleRelative | GroupNonUniformClustered | GroupNonUniformQuad
        | GroupNonUniformRotateKHR | CooperativeMatrixKHR | UntypedPointersKHR | FloatControls2 | ReplicatedCompositesEXT
        | SubgroupBallotKHR | SubgroupVoteKHR | QuadControlKHR
        | ComputeDerivativeGroupQuadsKHR | ComputeDerivativeGroupLinearKHR
        // Ray queries.
        | RayQueryKHR | RayTraversalPrimitiveCullingKHR | RayQueryPositionFetchKHR
        // Machine learning.
        | BFloat16TypeKHR | BFloat16DotProductKHR | BFloat16CooperativeMatrixKHR
        | Float8EXT | Float8CooperativeMatrixEXT | TensorAddressingNV
        | CooperativeMatrixReductionsNV | CooperativeMatrixConversionsNV | CooperativeMatrixBlockLoadsNV
        | CooperativeMatrixPerElementOperationsNV | CooperativeMatrixTensorAddressingNV
        // Arrays of descriptors.
        | ShaderNonUniform | RuntimeDescriptorArray | DescriptorHeapEXT
        | UniformBufferArrayDynamicIndexing | UniformBufferArrayNonUniformIndexing
        | StorageBufferArrayDynamicIndexing | StorageBufferArrayNonUniformIndexing
        | SampledImageArrayDynamicIndexing | SampledImageArrayNonUniformIndexing
        | StorageImageArrayDynamicIndexing | StorageImageArrayNonUniformIndexing
        | UniformTexelBufferArrayDynamicIndexing | UniformTexelBufferArrayNonUniformIndexing
        | StorageTexelBufferArrayDynamicIndexing | StorageTexelBufferArrayNonUniformIndexing
        // Images.
        | Sampled1D | Image1D | SampledCubeArray | ImageCubeArray | SampledBuffer | ImageBuffer | ImageQuery
        | ImageGatherExtended | StorageImageExtendedFormats | StorageImageReadWithoutFormat
        | StorageImageWriteWithoutFormat | StorageImageMultisample | ImageMSArray | Int64ImageEXT | MinLod | ImageReadWriteLodAMD
        | SparseResidency
        // Other stages.
        | Geometry | GeometryPointSize | GeometryStreams | Tessellation | TessellationPointSize | ClipDistance
        | CullDistance | SampleRateShading | InputAttachment | DerivativeControl | InterpolationFunction
        | TransformFeedback | MultiViewport | MultiView | DrawParameters | ShaderLayer | ShaderViewportIndex
        | StorageInputOutput16 | DemoteToHelperInvocation
    )
}

/// A function, with the number of times that it is inlined.
#[derive(Clone, Copy, Debug)]
pub(super) struct Inlined {
    pub function: Id,
    pub copies: u64,
}

/// A function whose own instructions have been checked.
struct Scanned {
    function: Id,
    instructions: u64,
    /// The function that each of its calls is to.
    callees: Vec<Id>,
    /// How many of those the walk has followed.
    followed: usize,
}

/// What a function and its callees use.
pub(super) struct Reach {
    pub functions: Vec<Inlined>,
    /// The global variables, in order of their ids.
    pub variables: Vec<Id>,
}

pub(super) fn reach(module: &Module, entry: Id) -> Result<Reach> {
    let mut variables = FxHashSet::default();
    // Whether each function's callees have all been walked.
    let mut is_done = FxHashMap::from_iter([(entry, false)]);
    let mut stack = vec![scan(module, entry, &mut variables)?];
    let mut postorder = Vec::new();
    while let Some(caller) = stack.last_mut() {
        let Some(&callee) = caller.callees.get(caller.followed) else {
            is_done.insert(caller.function, true);
            postorder.extend(stack.pop());
            continue;
        };
        caller.followed += 1;
        match is_done.get(&callee) {
            Some(true) => {}
            Some(false) => {
                return Err(invalid!(
                    "the function {} is recursive",
                    module.name(callee)
                ));
            }
            None => {
                is_done.insert(callee, false);
                stack.push(scan(module, callee, &mut variables)?);
            }
        }
    }
    let mut copies = FxHashMap::from_iter([(entry, 1u64)]);
    let mut total = 0u64;
    let mut functions = Vec::new();
    for Scanned {
        function,
        instructions,
        callees,
        ..
    } in postorder.into_iter().rev()
    {
        let count = copies[&function];
        total = total.saturating_add(instructions.saturating_mul(count));
        within(
            "the number of instructions after inlining",
            total,
            INLINED_INSTRUCTIONS,
        )?;
        for callee in callees {
            *copies.entry(callee).or_default() += count;
        }
        functions.push(Inlined {
            function,
            copies: count,
        });
    }
    let mut variables: Vec<Id> = variables.into_iter().collect();
    variables.sort_unstable();
    Ok(Reach {
        functions,
        variables,
    })
}

/// Checks one function's instructions, and adds the global variables that it names to `variables`.
fn scan(module: &Module, function: Id, variables: &mut FxHashSet<Id>) -> Result<Scanned> {
    let mut instructions = 0;
    let mut callees = Vec::new();
    let is_variable = |definition: Instruction<'_>| {
        matches!(definition.op, Op::Variable | Op::UntypedVariableKHR)
            && module.is_global(definition)
    };
    for instruction in module.body(module.function(function)?) {
        if !is_control(instruction.op) {
            super::handler(module, instruction)?;
        }
        instructions += 1;
        callees.extend(instruction.callee());
        if instruction.op == Op::ExtInst
            && module.instruction_set(instruction.operand(0)) != InstructionSet::Glsl
        {
            continue;
        }
        variables.extend(
            instruction
                .id_operands()
                .filter(|&id| module.definition(id).is_ok_and(is_variable)),
        );
    }
    Ok(Scanned {
        function,
        instructions,
        callees,
        followed: 0,
    })
}
