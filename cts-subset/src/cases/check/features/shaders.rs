//! What shaders declare and use.

use ash::vk::{self, DescriptorType as Type};

use super::{beyond, checked, ensure_silent, on_bare_device, twins};
use crate::cases::check::{kernel, messages, pair};
use crate::harness::{Case, Gpu, Outcome, binding, compile, ensure_eq};

/// A shader that needs one feature on its line 2.
struct Row {
    name: &'static str,
    words: &'static [&'static str],
    source: &'static str,
}

#[rustfmt::skip]
const ROWS: &[Row] = &[
    Row { name: "int64", words: &["capability Int64", "shaderInt64, which the app has not enabled", "shader:2"],
        source: "void main() { dst[0] = 1;\n dst[lid] = uint(uint64_t(src[0]) * src[1] >> 32); }" },
    Row { name: "float64", words: &["shaderFloat64", "shader:2"],
        source: "void main() {\n dst[lid] = uint(double(src[0]) / 3); }" },
    Row { name: "float16", words: &["shaderFloat16", "shader:2"],
        source: "void main() {\n dst[lid] = uint(float16_t(src[0]) * 3.0hf); }" },
    Row { name: "int16", words: &["shaderInt16", "shader:2"],
        source: "uint square(uint x) {\n return uint(int16_t(x) * int16_t(x)); }\n void main() { dst[lid] = square(lid); }" },
    Row { name: "int8", words: &["shaderInt8", "shader:2"],
        source: "void main() {\n dst[lid] = uint(uint8_t(src[0]) * uint8_t(lid)); }" },
    Row { name: "storage16", words: &["storageBuffer16BitAccess", "shader:2"],
        source: "layout(binding = 2) buffer Halves { float16_t halves[]; }; void main() {\n dst[lid] = uint(float(halves[lid])); }" },
    Row { name: "storage8", words: &["storageBuffer8BitAccess", "shader:2"],
        source: "layout(binding = 2) buffer Bytes { uint8_t bytes[]; }; void main() {\n dst[lid] = uint(bytes[lid]); }" },
    Row { name: "push16", words: &["storagePushConstant16", "shader:2"],
        source: "layout(push_constant) uniform Push { uint16_t count; }; void main() {\n dst[lid] = uint(count); }" },
    Row { name: "device_address", words: &["bufferDeviceAddress", "shader:2"],
        source: "layout(buffer_reference) buffer Cell { uint value; }; void main() {\n dst[lid] = Cell(uvec2(src[0], src[1])).value; }" },
    Row { name: "buffer_float_atomic", words: &["atomic on a float", "shaderBufferFloat32AtomicAdd", "shader:2"],
        source: "layout(binding = 2) buffer Sum { float sum; }; void main() {\n atomicAdd(sum, 1.0); }" },
    Row { name: "shared_float_atomic", words: &["shaderSharedFloat32AtomicMinMax", "shader:2"],
        source: "shared float most; void main() {\n atomicMax(most, 1.0); }" },
    Row { name: "float_exchange", words: &["shaderSharedFloat32Atomics", "shader:2"],
        source: "shared float last; void main() {\n atomicExchange(last, 1.0); }" },
    Row { name: "scalar_layout", words: &["scalar layout", "scalarBlockLayout", "shader:2"],
        source: "layout(binding = 2, scalar) buffer Points { vec3 points[]; }; void main() {\n points[lid] = vec3(0); }" },
    Row { name: "straddling_vector", words: &["scalarBlockLayout"],
        source: "layout(binding = 2, scalar) buffer Mixed { vec2 a; vec3 b; }; void main() { b = vec3(0); }" },
    Row { name: "member_in_padding", words: &["scalarBlockLayout"],
        source: "struct Inner { vec2 a; float b; }; layout(binding = 2, scalar) buffer Mixed { Inner inner; float c; };
            void main() { c = 0; }" },
    Row { name: "scalar_matrix", words: &["scalarBlockLayout"],
        source: "layout(binding = 2, scalar) buffer Turn { mat3 turn; }; void main() { turn = mat3(1); }" },
    Row { name: "standard_layout", words: &["uniformBufferStandardLayout", "shader:2"],
        source: "layout(binding = 3, std430) uniform Table { uint table[4]; }; void main() {\n dst[lid] = table[lid % 4]; }" },
    Row { name: "initializer", words: &["shaderZeroInitializeWorkgroupMemory", "shader:2"],
        source: "shared uint count = {}; void main() {\n atomicAdd(count, 1); }" },
    Row { name: "shared_block", words: &["workgroupMemoryExplicitLayout", "shader:2"],
        source: "shared Words { uint words[64]; }; void main() {\n words[lid] = 1; }" },
    Row { name: "dynamic_broadcast", words: &["subgroupBroadcastDynamicId", "shader:2"],
        source: "void main() {\n dst[lid] = subgroupBroadcast(lid, src[0]); }" },
    Row { name: "descriptor_index", words: &["shaderStorageBufferArrayDynamicIndexing", "shader:2"],
        source: "layout(binding = 2) buffer Part { uint value; } parts[2]; void main() {\n dst[lid] = parts[src[0]].value; }" },
];

/// These need nothing beyond Vulkan 1.2.
const PLAIN: &str = "struct Inner { vec2 a; float b; };
    layout(binding = 2, std430) buffer Mixed {
        float first; vec3 second; float third; Inner inner[3]; float after; mat3 turn;
        layout(row_major) mat3x2 wide[2]; layout(row_major) mat2x3 tall; vec3 points[];
    };
    layout(binding = 3, std140) uniform Table { float scale; Inner one; uint table[4]; mat2 small; float last; };
    layout(push_constant) uniform Push { uint words[3]; vec2 pair; };
    layout(binding = 2) buffer Part { uint value; } parts[2];
    shared vec3 tile[64];
    void main() {
        tile[lid] = points[lid] * scale * pair.x;
        dst[lid] = subgroupAdd(subgroupBroadcast(table[lid % 4], 1)) + bitCount(parts[1].value);
        atomicAdd(dst[0], 1);
    }";

/// It declares what `@` stands for, and does nothing.
const EMPTY: &str = r#"OpCapability Shader @ OpMemoryModel Logical GLSL450
    OpEntryPoint GLCompute %main "main" OpExecutionMode %main LocalSize 1 1 1
    %void = OpTypeVoid %signature = OpTypeFunction %void %uint = OpTypeInt 32 0 %one = OpConstant %uint 1
    %main = OpFunction %void None %signature %entry = OpLabel OpReturn OpFunctionEnd"#;

/// It multiplies matrices of 16 by `@` and `@` by 16.
const PRODUCT: &str = r#"OpCapability Shader OpCapability VulkanMemoryModel OpCapability Float16
    OpCapability CooperativeMatrixKHR OpExtension "SPV_KHR_cooperative_matrix" OpMemoryModel Logical Vulkan
    OpEntryPoint GLCompute %main "main" OpExecutionMode %main LocalSize 32 1 1
    %void = OpTypeVoid %signature = OpTypeFunction %void %uint = OpTypeInt 32 0 %half = OpTypeFloat 16
    %n0 = OpConstant %uint 0 %n1 = OpConstant %uint 1 %n2 = OpConstant %uint 2 %n3 = OpConstant %uint 3
    %n16 = OpConstant %uint 16 %k = OpSpecConstant %uint @
    %A = OpTypeCooperativeMatrixKHR %half %n3 %n16 %k %n0 %B = OpTypeCooperativeMatrixKHR %half %n3 %k %n16 %n1
    %C = OpTypeCooperativeMatrixKHR %half %n3 %n16 %n16 %n2
    %a = OpConstantNull %A %b = OpConstantNull %B %c = OpConstantNull %C
    %main = OpFunction %void None %signature %entry = OpLabel
    %d = OpCooperativeMatrixMulAddKHR %C %a %b %c OpReturn OpFunctionEnd"#;

pub fn cases() -> Vec<Case> {
    let of_row = |row: &'static Row| {
        beyond(3, row.name, row.words, |gpu| {
            create(gpu, &kernel(row.source)?.words)
        })
    };
    let assembled = |minor, name, words, source: String| {
        beyond(minor, name, words, move |gpu| {
            create(gpu, &compile::assemble(&source)?)
        })
    };
    let by_id = "OpExecutionModeId %main LocalSizeId %one %one %one";
    let mut cases: Vec<_> = ROWS.iter().map(of_row).collect();
    cases.extend([
        checked("feature.plain_shader", |gpu| {
            let words = kernel(PLAIN)?.words;
            on_bare_device(gpu, 2, |gpu| ensure_silent(gpu, || create(gpu, &words)))
        }),
        assembled(3, "declared_alone", &["shaderFloat64", "never uses it", "OpCapability Float64"], EMPTY.replace('@', "OpCapability Float64")),
        assembled(1, "version", &["SPIR-V 1.5 needs Vulkan 1.2"], EMPTY.replace('@', "")),
        assembled(
            2,
            "extension",
            &["SPV_KHR_non_semantic_info needs Vulkan 1.3 or the extension VK_KHR_shader_non_semantic_info"],
            EMPTY.replace('@', r#"OpExtension "SPV_KHR_non_semantic_info""#),
        ),
        assembled(
            3,
            "local_size_id",
            &["LocalSizeId needs the feature maintenance4"],
            EMPTY.replace('@', "").replace("OpExecutionMode %main LocalSize 1 1 1", by_id),
        ),
        // A device that offers less: the app has enabled all that it could.
        pair("feature.subgroup_operation", |gpu, is_bad| {
            let value = if is_bad { "subgroupAdd(lid)" } else { "uint(subgroupElect())" };
            create(gpu, &kernel(&format!("void main() {{\n dst[lid] = {value};\n}}"))?.words)
        })
        .with_setting("HORNITO_DEVICE", "vulkan-minimum"),
        twins("float_controls", &["shaderRoundingModeRTEFloat32, which the device does not offer"], |gpu, is_bad| {
            let source = EMPTY.replace('@', if is_bad { "OpCapability RoundingModeRTE" } else { "" });
            let mode = if is_bad { "1 1 1 OpExecutionMode %main RoundingModeRTE 32" } else { "1 1 1" };
            create(gpu, &compile::assemble(&source.replace("1 1 1", mode))?)
        })
        .with_setting("HORNITO_DEVICE", "vulkan-minimum"),
        twins("matrix_shape", &["does not offer a product", "16x16x4, of float16 * float16"], |gpu, is_bad| {
            create(gpu, &compile::assemble(&PRODUCT.replace('@', if is_bad { "4" } else { "16" }))?)
        }),
        twins("wide_bit_count", &["maintenance9", "shader:1"], |gpu, is_bad| {
            let ty = if is_bad { "uint16_t" } else { "uint" };
            let source = format!("void main() {{ dst[lid] = uint(bitCount({ty}(src[0]))); }}");
            create(gpu, &kernel(&source)?.words)
        }),
        twins("refused_capability", &["the device does not offer the capability CooperativeVectorNV"], |gpu, is_bad| {
            let source = EMPTY.replace('@', if is_bad { "OpCapability CooperativeVectorNV" } else { "" });
            ensure_eq!(create(gpu, &compile::assemble(&source)?).is_err(), is_bad);
            Ok(())
        }),
        checked("feature.two_needs_of_one_line", two_needs_of_one_line),
    ]);
    cases
}

/// Makes a pipeline, whatever the device has enabled.
fn create(gpu: &Gpu, words: &[u32]) -> Outcome {
    let layout = gpu.set_layout(&[
        binding(0, Type::STORAGE_BUFFER, 1),
        binding(1, Type::STORAGE_BUFFER, 1),
        binding(2, Type::STORAGE_BUFFER, 2),
        binding(3, Type::UNIFORM_BUFFER, 1),
    ])?;
    let module = vk::ShaderModuleCreateInfo::default().code(words);
    gpu.try_pipeline(
        &module,
        gpu.pipeline_layout(&[layout])?,
        &Default::default(),
    )?;
    Ok(())
}

/// Each feature that is lacking has a finding of its own, though they share a line.
fn two_needs_of_one_line(gpu: &Gpu) -> Outcome {
    let source =
        "shared int64_t total; void main() { atomicAdd(total, subgroupAdd(int64_t(lid))); }";
    let words = kernel(source)?.words;
    ensure_silent(gpu, || create(gpu, &words))?;
    on_bare_device(gpu, 3, |gpu| {
        let found = messages(gpu, || create(gpu, &words))?;
        let features = [
            "shaderSubgroupExtendedTypes",
            "shaderSharedInt64Atomics",
            "shaderInt64",
        ];
        let count = |feature| found.iter().filter(|text| text.contains(feature)).count();
        ensure_eq!((features.map(count), found.len()), ([1; 3], 3));
        Ok(())
    })
}
