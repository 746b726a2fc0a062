//! Defects in how a shader reaches memory: chosen pointers, descriptor arrays, alignments and
//! cooperative matrices.

use ash::vk;

use super::form;
use crate::cases::check::{checked, kernel, messages, pair, run};
use crate::harness::{Case, Gpu, Kernel, Outcome, binding, compile, ensure};

/// Steps from the start of one of two shared arrays to element `@`. The second has four.
const CHOSEN: &str = r#"OpCapability Shader OpCapability VariablePointers OpMemoryModel Logical GLSL450
    OpEntryPoint GLCompute %main "main" %index %long %short OpExecutionMode %main LocalSize 2 1 1
    OpDecorate %index BuiltIn LocalInvocationIndex
    %void = OpTypeVoid %signature = OpTypeFunction %void %bool = OpTypeBool %uint = OpTypeInt 32 0
    %n0 = OpConstant %uint 0 %n4 = OpConstant %uint 4 %n8 = OpConstant %uint 8 %step = OpConstant %uint @
    %Long = OpTypeArray %uint %n8 %Short = OpTypeArray %uint %n4 %pInput = OpTypePointer Input %uint
    %pLong = OpTypePointer Workgroup %Long %pShort = OpTypePointer Workgroup %Short %pWord = OpTypePointer Workgroup %uint
    %index = OpVariable %pInput Input %long = OpVariable %pLong Workgroup %short = OpVariable %pShort Workgroup
    %main = OpFunction %void None %signature %entry = OpLabel
    %own = OpLoad %uint %index %is_first = OpIEqual %bool %own %n0
    %a = OpAccessChain %pWord %long %n0 %b = OpAccessChain %pWord %short %n0
    %start = OpSelect %pWord %is_first %a %b %element = OpPtrAccessChain %pWord %start %step
    OpStore %element %own OpReturn OpFunctionEnd"#;

/// Multiplies two 16x16 matrices in shared memory, and stores element `WANTED` of the product. Both
/// are zeros, apart from element `UNSET` of the 512, which is never written.
const FACTORS: &str = r#"OpCapability Shader OpCapability VulkanMemoryModel OpCapability Float16
    OpCapability CooperativeMatrixKHR OpExtension "SPV_KHR_cooperative_matrix" OpMemoryModel Logical Vulkan
    OpEntryPoint GLCompute %main "main" %factors %product %dst %index OpExecutionMode %main LocalSize SIZE 1 1
    OpDecorate %index BuiltIn LocalInvocationIndex OpDecorate %Block Block OpMemberDecorate %Block 0 Offset 0
    OpDecorate %dst DescriptorSet 0 OpDecorate %dst Binding 1
    %void = OpTypeVoid %signature = OpTypeFunction %void %bool = OpTypeBool
    %uint = OpTypeInt 32 0 %half = OpTypeFloat 16 %float = OpTypeFloat 32
    %n0 = OpConstant %uint 0 %n1 = OpConstant %uint 1 %n2 = OpConstant %uint 2 %n3 = OpConstant %uint 3
    %n16 = OpConstant %uint 16 %n256 = OpConstant %uint 256 %n512 = OpConstant %uint 512 %shared = OpConstant %uint 0x6108
    %unset = OpConstant %uint UNSET %wanted = OpConstant %uint WANTED
    %A = OpTypeCooperativeMatrixKHR %half %n3 %n16 %n16 %n0 %B = OpTypeCooperativeMatrixKHR %half %n3 %n16 %n16 %n1
    %C = OpTypeCooperativeMatrixKHR %float %n3 %n16 %n16 %n2
    %Block = OpTypeStruct %float %Factors = OpTypeArray %half %n512 %Product = OpTypeArray %float %n256
    %pBlock = OpTypePointer StorageBuffer %Block %pOut = OpTypePointer StorageBuffer %float
    %pFactors = OpTypePointer Workgroup %Factors %pProduct = OpTypePointer Workgroup %Product
    %pHalf = OpTypePointer Workgroup %half %pFloat = OpTypePointer Workgroup %float %pInput = OpTypePointer Input %uint
    %zeros = OpConstantNull %Factors %zero = OpConstantNull %C %nothing = OpUndef %half
    %dst = OpVariable %pBlock StorageBuffer %index = OpVariable %pInput Input
    %factors = OpVariable %pFactors Workgroup %zeros %product = OpVariable %pProduct Workgroup
    %main = OpFunction %void None %signature %entry = OpLabel
    %hole = OpAccessChain %pHalf %factors %unset OpStore %hole %nothing OpControlBarrier %n2 %n2 %shared
    %first = OpAccessChain %pHalf %factors %n0 %second = OpAccessChain %pHalf %factors %n256
    %a = OpCooperativeMatrixLoadKHR %A %first %n0 %n16 %b = OpCooperativeMatrixLoadKHR %B %second %n0 %n16
    %d = OpCooperativeMatrixMulAddKHR %C %a %b %zero
    %to = OpAccessChain %pFloat %product %n0 OpCooperativeMatrixStoreKHR %to %d %n0 %n16 OpControlBarrier %n2 %n2 %shared
    %from = OpAccessChain %pFloat %product %wanted %element = OpLoad %float %from
    %out = OpAccessChain %pOut %dst %n0 OpStore %out %element OpReturn OpFunctionEnd"#;

/// An undefined element spoils its row of the product if it is in the first factor, and its column
/// if in the second.
fn undefined_factor(gpu: &Gpu) -> Outcome {
    const ROW: u32 = 13;
    const COLUMN: u32 = 10;
    for size in [8, 32, 64] {
        for (unset, spoils_row) in [(ROW * 16 + 9, true), (256 + 9 * 16 + COLUMN, false)] {
            for [row, column] in [[ROW, 2], [5, COLUMN], [ROW - 1, COLUMN + 1]] {
                let source = FACTORS
                    .replace("SIZE", &size.to_string())
                    .replace("UNSET", &unset.to_string());
                let words =
                    compile::assemble(&source.replace("WANTED", &(row * 16 + column).to_string()))?;
                let found = messages(gpu, || {
                    run(gpu, &Kernel::new(words).subgroup_size(size)).map(drop)
                })?;
                let is_spoiled = if spoils_row {
                    row == ROW
                } else {
                    column == COLUMN
                };
                ensure!(
                    found.len() == usize::from(is_spoiled),
                    "in a subgroup of {size} with element {unset} unset, ({row},{column}) draws {found:?}"
                );
            }
        }
    }
    Ok(())
}

/// Padding may decide a branch, as long as it is not stored.
fn branch_on_padding(gpu: &Gpu) -> Outcome {
    const BRANCH: &str = "%is_less = OpFOrdLessThan %bool %element %element OpSelectionMerge %end None
        OpBranchConditional %is_less %then %end %then = OpLabel OpControlBarrier %n3 %n3 %n0 OpBranch %end %end = OpLabel";
    let source = FACTORS
        .replace("SIZE", "32")
        .replace("UNSET", "0")
        .replace("WANTED", "0");
    // Nothing writes the factors.
    let source = source
        .replace("Workgroup %zeros", "Workgroup")
        .replace("OpStore %hole %nothing", "");
    for (last, is_defective) in [(BRANCH, false), ("OpStore %out %element", true)] {
        let words = compile::assemble(&source.replace("OpStore %out %element", last))?;
        let found = messages(gpu, || {
            run(gpu, &Kernel::new(words).subgroup_size(32)).map(drop)
        })?;
        ensure!(found.is_empty() != is_defective, "`{last}` draws {found:?}");
    }
    Ok(())
}

fn varying_descriptor(gpu: &Gpu, index: &str) -> Outcome {
    const STORAGE: vk::DescriptorType = vk::DescriptorType::STORAGE_BUFFER;
    let kernel = kernel(&format!(
        "layout(binding = 2) buffer Part {{ uint value; }} parts[2];
        void main() {{ dst[lid] = parts[{index}].value; }}"
    ))?;
    let layout = gpu.set_layout(&[binding(1, STORAGE, 1), binding(2, STORAGE, 2)])?;
    let set = gpu.set(layout)?;
    gpu.write_set(set, 1, STORAGE, &[gpu.buffer(&[0u32; 64])?.whole()]);
    gpu.write_set(set, 2, STORAGE, &[gpu.buffer(&[1u32])?.whole(); 2]);
    gpu.dispatch(
        gpu.pipeline(&kernel.words, &[layout], &kernel.options)?,
        &[set],
        &[],
        [1; 3],
    )
}

/// Loads a struct of alignment 16 whose first member is 4 bytes in, from the address in the push
/// constants.
const LATE_MEMBER: &str = r#"OpCapability Shader OpCapability PhysicalStorageBufferAddresses
    OpMemoryModel PhysicalStorageBuffer64 GLSL450
    OpEntryPoint GLCompute %main "main" %push OpExecutionMode %main LocalSize 1 1 1
    OpDecorate %Push Block OpMemberDecorate %Push 0 Offset 0 OpMemberDecorate %Cell 0 Offset 4
    %void = OpTypeVoid %signature = OpTypeFunction %void %uint = OpTypeInt 32 0 %n0 = OpConstant %uint 0
    %Cell = OpTypeStruct %uint %pCell = OpTypePointer PhysicalStorageBuffer %Cell %Push = OpTypeStruct %pCell
    %pPush = OpTypePointer PushConstant %Push %ppCell = OpTypePointer PushConstant %pCell
    %push = OpVariable %pPush PushConstant
    %main = OpFunction %void None %signature %entry = OpLabel
    %member = OpAccessChain %ppCell %push %n0 %address = OpLoad %pCell %member
    %cell = OpLoad %Cell %address Aligned 16 OpReturn OpFunctionEnd"#;

/// Stores a word at byte `@` of a buffer.
const UNTYPED: &str = r#"OpCapability Shader OpCapability Int8 OpCapability UntypedPointersKHR
    OpCapability StorageBuffer8BitAccess OpExtension "SPV_KHR_untyped_pointers" OpMemoryModel Logical GLSL450
    OpEntryPoint GLCompute %main "main" %dst OpExecutionMode %main LocalSize 1 1 1
    OpDecorate %bytes ArrayStride 1 OpDecorate %Block Block OpMemberDecorate %Block 0 Offset 0
    OpDecorate %dst DescriptorSet 0 OpDecorate %dst Binding 1
    %void = OpTypeVoid %signature = OpTypeFunction %void %uint = OpTypeInt 32 0 %byte = OpTypeInt 8 0
    %n0 = OpConstant %uint 0 %offset = OpConstant %uint @ %bytes = OpTypeRuntimeArray %byte %Block = OpTypeStruct %bytes
    %pointer = OpTypeUntypedPointerKHR StorageBuffer %dst = OpUntypedVariableKHR %pointer StorageBuffer %Block
    %main = OpFunction %void None %signature %entry = OpLabel
    %place = OpUntypedAccessChainKHR %pointer %Block %dst %n0 %offset
    OpStore %place %n0 OpReturn OpFunctionEnd"#;

pub fn cases() -> Vec<Case> {
    vec![
        pair("out_of_bounds.chosen_shared_pointer", |gpu, is_bad| {
            run(
                gpu,
                &Kernel::new(compile::assemble(&form(CHOSEN, ["4", "3"], is_bad))?),
            )
            .map(drop)
        }),
        // Every invocation stores the same words, which is a race.
        checked("uninitialized.matrix_factors", undefined_factor)
            .with_setting("HORNITO_CHECK", "uninitialized"),
        checked("uninitialized.matrix_padding", branch_on_padding)
            .with_setting("HORNITO_CHECK", "uninitialized"),
        pair("descriptor.not_marked_non_uniform", |gpu, is_bad| {
            varying_descriptor(
                gpu,
                if is_bad {
                    "lid % 2"
                } else {
                    "gl_SubgroupID % 2"
                },
            )
        }),
        pair("misaligned.untyped_pointer", |gpu, is_bad| {
            run(
                gpu,
                &Kernel::new(compile::assemble(&form(UNTYPED, ["6", "8"], is_bad))?),
            )
            .map(drop)
        }),
        pair("misaligned.late_first_member", |gpu, is_bad| {
            let address = gpu.buffer(&[0u32; 8])?.address + if is_bad { 12 } else { 16 };
            let push = bytemuck::pod_collect_to_vec(&[address]);
            run(
                gpu,
                &Kernel {
                    push,
                    ..Kernel::new(compile::assemble(LATE_MEMBER)?)
                },
            )
            .map(drop)
        }),
    ]
}
