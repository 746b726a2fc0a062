//! Shaders that index heaps themselves.
//!
//! Debian 12's assembler has no names for the built-ins `SamplerHeapEXT` (5122) and
//! `ResourceHeapEXT` (5123), nor for the decorations `ArrayStrideIdEXT` (5124) and `OffsetIdEXT`
//! (5125). `!11` is `BuiltIn`.

use hornito_registry::vk::{self, DescriptorType as Type};

use super::both::{addressing, pair_of_texels};
use super::calls::heap_pipeline;
use super::describe::{Resource, heap_stride};
use super::table::{Model, Table};
use crate::harness::{Case, Gpu, Outcome, compile, ensure_same};

pub fn cases() -> Vec<Case> {
    vec![
        Case::new("descriptor_heap.direct.buffers_by_invocation", buffers),
        Case::new("descriptor_heap.direct.images_in_a_struct", |gpu| {
            images(gpu, "%n7", 7)
        }),
        Case::new("descriptor_heap.direct.plain_data", |gpu| {
            images(gpu, "%datum", 9)
        })
        .hornito_only(),
        Case::new("descriptor_heap.direct.an_index_never_wraps", wild_indices).invalid_usage(),
    ]
}

/// `@DECORATIONS`, `@TYPES` and `@BODY` are a case's own. `%pushed` is the first word of the push
/// data, and `%results` points to the buffer of the heap's first descriptor.
const FRAME: &str = r#"OpCapability Shader OpCapability UntypedPointersKHR OpCapability DescriptorHeapEXT
    OpExtension "SPV_KHR_untyped_pointers" OpExtension "SPV_EXT_descriptor_heap" OpMemoryModel Logical GLSL450
    OpEntryPoint GLCompute %main "main" %resources %samplers %local %push OpExecutionMode %main LocalSize 4 1 1
    OpMemberName %Block 0 "words"
    OpDecorate %resources !11 !5123 OpDecorate %samplers !11 !5122 OpDecorate %local BuiltIn LocalInvocationIndex
    OpDecorateId %buffers !5124 %stride OpDecorate %words ArrayStride 4
    OpDecorate %Block Block OpMemberDecorate %Block 0 Offset 0 OpDecorate %Push Block OpMemberDecorate %Push 0 Offset 0
    @DECORATIONS
    %void = OpTypeVoid %signature = OpTypeFunction %void %uint = OpTypeInt 32 0
    %n0 = OpConstant %uint 0 %n1 = OpConstant %uint 1 %n2 = OpConstant %uint 2 %n3 = OpConstant %uint 3
    %stride = OpConstant %uint @STRIDE
    %words = OpTypeRuntimeArray %uint %Block = OpTypeStruct %words %Push = OpTypeStruct %uint
    %to_block = OpTypePointer StorageBuffer %Block %to_word = OpTypePointer StorageBuffer %uint
    %to_input = OpTypePointer Input %uint %local = OpVariable %to_input Input
    %to_push = OpTypePointer PushConstant %Push %to_pushed = OpTypePointer PushConstant %uint
    %push = OpVariable %to_push PushConstant
    %in_heap = OpTypeUntypedPointerKHR UniformConstant
    %resources = OpUntypedVariableKHR %in_heap UniformConstant %samplers = OpUntypedVariableKHR %in_heap UniformConstant
    %buffer = OpTypeBufferEXT StorageBuffer %buffers = OpTypeRuntimeArray %buffer
    @TYPES
    %main = OpFunction %void None %signature %entry = OpLabel
    %lid = OpLoad %uint %local %at_pushed = OpAccessChain %to_pushed %push %n0 %pushed = OpLoad %uint %at_pushed
    %first = OpUntypedAccessChainKHR %in_heap %buffers %resources %n0 %results = OpBufferPointerEXT %to_block %first
    @BODY
    %own = OpAccessChain %to_word %results %n0 %lid OpStore %own %result OpReturn OpFunctionEnd"#;

/// A case's own parts of [`FRAME`].
pub struct Parts<'a> {
    decorations: &'a str,
    types: &'a str,
    /// Makes `%result`, which each of four invocations stores.
    body: &'a str,
}

/// Each invocation takes the first word of the buffer at index `%pushed + %lid`.
pub const COPY_THROUGH_HEAP: Parts<'static> = Parts {
    decorations: "",
    types: "",
    body: "%index = OpIAdd %uint %pushed %lid %place = OpUntypedAccessChainKHR %in_heap %buffers %resources %index
        %source = OpBufferPointerEXT %to_block %place %word = OpAccessChain %to_word %source %n0 %n0
        %result = OpLoad %uint %word",
};

/// Runs a shader on heaps whose first place is left for its results, and gives those.
pub fn run_direct(
    gpu: &Gpu,
    table: &Table<'_>,
    parts: &Parts<'_>,
    pushed: u32,
) -> Outcome<Vec<u32>> {
    let source = FRAME
        .replace("@DECORATIONS", parts.decorations)
        .replace("@TYPES", parts.types)
        .replace("@BODY", parts.body)
        .replace("@STRIDE", &heap_stride(gpu).to_string());
    let results = gpu.buffer(&[u32::MAX; 4])?;
    table.put(0, 0, Resource::whole(&results))?;
    table.run(
        heap_pipeline(gpu, &compile::assemble(&source)?, &[])?,
        &[pushed],
    )?;
    Ok(results.read())
}

/// A heap whose buffer at each index from 1 to 7 holds ten times that.
fn tens(gpu: &Gpu) -> Outcome<Table<'_>> {
    let table = Table::new(gpu, Model::Heap, &[(Type::STORAGE_BUFFER, 8)])?;
    for index in 1..8 {
        table.put(0, index, Resource::whole(&gpu.buffer(&[10 * index])?))?;
    }
    Ok(table)
}

fn buffers(gpu: &Gpu) -> Outcome {
    ensure_same(
        &run_direct(gpu, &tens(gpu)?, &COPY_THROUGH_HEAP, 3)?,
        &[30, 40, 50, 60],
    )
}

fn wild_indices(gpu: &Gpu) -> Outcome {
    let table = tens(gpu)?;
    ensure_same(
        &run_direct(gpu, &table, &COPY_THROUGH_HEAP, 6)?,
        &[60, 70, 0, 0],
    )?;
    for first in [1 << 20, 1 << 27, 1 << 31, u32::MAX - 4] {
        ensure_same(
            &run_direct(gpu, &table, &COPY_THROUGH_HEAP, first + 1)?,
            &[0; 4],
        )?;
    }
    Ok(())
}

/// The heap is a struct of the results, a sampled image, a storage image and a word. The shader
/// adds `addend`, whose value is `value`, to a texel of the storage image.
fn images(gpu: &Gpu, addend: &str, value: u32) -> Outcome {
    let types = [
        Type::STORAGE_BUFFER,
        Type::COMBINED_IMAGE_SAMPLER,
        Type::STORAGE_IMAGE,
        Type::UNIFORM_BUFFER,
    ];
    let table = Table::new(gpu, Model::Heap, &types.map(|ty| (ty, 1)))?;
    let counted = pair_of_texels(gpu, [100, 200])?;
    let repeat = addressing(vk::SamplerAddressMode::REPEAT);
    table.put(
        1,
        0,
        Resource::Combined(&pair_of_texels(gpu, [50, 51])?, &repeat),
    )?;
    table.put(2, 0, Resource::Image(&counted))?;
    table.memory.write_at(table.offset(3, 0), &[9u32]);
    let datum = "%at_datum = OpUntypedAccessChainKHR %in_heap %Heap %resources %n2 %datum = OpLoad %uint %at_datum";
    let body = format!(
        "%at_image = OpUntypedAccessChainKHR %in_heap %Heap %resources %n0 %image = OpLoad %sampled %at_image
        %at_sampler = OpUntypedAccessChainKHR %in_heap %Samplers %samplers %n1 %filter = OpLoad %sampler %at_sampler
        %pair = OpSampledImage %combined %image %filter
        %texel = OpImageSampleExplicitLod %uvec4 %pair %beyond Lod %zero %result = OpCompositeExtract %uint %texel 0
        {}
        %at_counted = OpUntypedAccessChainKHR %in_heap %Heap %resources %n1
        %counter = OpUntypedImageTexelPointerEXT %to_texel %storage %at_counted %second %n0
        %old = OpAtomicIAdd %uint %counter %n1 %n0 {addend}",
        if addend == "%datum" { datum } else { "" },
    );
    let parts = Parts {
        decorations: "OpDecorateId %Samplers !5124 %stride OpMemberDecorateIdEXT %Heap 0 5125 %stride
            OpMemberDecorateIdEXT %Heap 1 5125 %twice OpMemberDecorateIdEXT %Heap 2 5125 %thrice",
        types: "%float = OpTypeFloat 32 %vec2 = OpTypeVector %float 2 %uvec2 = OpTypeVector %uint 2
            %uvec4 = OpTypeVector %uint 4 %zero = OpConstant %float 0 %x = OpConstant %float 1.25
            %beyond = OpConstantComposite %vec2 %x %zero %second = OpConstantComposite %uvec2 %n1 %n0
            %n7 = OpConstant %uint 7
            %twice = OpSpecConstantOp %uint IMul %stride %n2 %thrice = OpSpecConstantOp %uint IMul %stride %n3
            %sampled = OpTypeImage %uint 2D 0 0 0 1 Unknown %storage = OpTypeImage %uint 2D 0 0 0 2 R32ui
            %sampler = OpTypeSampler %combined = OpTypeSampledImage %sampled %Samplers = OpTypeRuntimeArray %sampler
            %Heap = OpTypeStruct %sampled %storage %uint %to_texel = OpTypeUntypedPointerKHR Image",
        body: &body,
    };
    ensure_same(&run_direct(gpu, &table, &parts, 0)?, &[50; 4])?;
    ensure_same(&counted.download::<u32>(0)?, &[100, 200 + 4 * value])
}
