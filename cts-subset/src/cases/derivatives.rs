//! Derivatives across quads, the levels of detail that follow from them, and the older and newer
//! votes.

use hornito_registry::vk;

use super::image::objects::{self, Bound, Image, Shape};
use crate::harness::{Case, Gpu, Kernel, Outcome, compile, ensure_same, noise};

const WIDTH: usize = 6;
const HEIGHT: usize = 4;
const INVOCATIONS: usize = WIDTH * HEIGHT * 2;

pub fn cases() -> Vec<Case> {
    vec![
        Case::new("derivative.differences.quads", |gpu| differences(gpu, true)),
        Case::new("derivative.differences.linear", |gpu| {
            differences(gpu, false)
        }),
        Case::new("derivative.level_of_detail", level_of_detail),
        Case::new("subgroup.older_ballots_and_votes", older_ballots),
        Case::new("subgroup.quad_votes", quad_votes).newer_than_layer(),
    ]
}

/// `mode` is `quads` or `linear`.
fn kernel(gpu: &Gpu, mode: &str, source: &str) -> Outcome<Kernel> {
    gpu.require("compute_derivative_group_quads")?;
    Ok(Kernel::new(compile::glsl(&format!(
        "#extension GL_NV_compute_shader_derivatives : require
        layout(local_size_x = {WIDTH}, local_size_y = {HEIGHT}, local_size_z = 2) in;
        layout(derivative_group_{mode}NV) in;
        {source}"
    ))?))
}

/// The local indices of the quad that `index` is in, row by row.
fn quad_of(index: usize, is_square: bool) -> [usize; 4] {
    if !is_square {
        return [0, 1, 2, 3].map(|place| index / 4 * 4 + place);
    }
    let corner = index - index % 2 - index / WIDTH % 2 * WIDTH;
    [0, 1, WIDTH, WIDTH + 1].map(|step| corner + step)
}

fn differences(gpu: &Gpu, is_square: bool) -> Outcome {
    let kernel = kernel(
        gpu,
        if is_square { "quads" } else { "linear" },
        "layout(binding = 0) readonly buffer Source { float src[]; };
        layout(binding = 1) buffer Destination { float dst[][6]; };
        void main() {
            uvec3 id = gl_LocalInvocationID;
            float own = src[(id.z * gl_WorkGroupSize.y + id.y) * gl_WorkGroupSize.x + id.x];
            dst[gl_LocalInvocationIndex] = float[](dFdxFine(own), dFdyFine(own), fwidthFine(own),
                dFdxCoarse(own), dFdyCoarse(own), subgroupQuadSwapVertical(own));
        }",
    )?;
    let values: Vec<f32> = noise(INVOCATIONS)
        .iter()
        .map(|word| (word % 1000) as f32)
        .collect();
    let expected = |index| {
        let quad = quad_of(index, is_square);
        let place = quad.iter().position(|&it| it == index).unwrap_or(0);
        let at = quad.map(|it| values[it]);
        let along_x = at[place | 1] - at[place & 2];
        let along_y = at[place | 2] - at[place & 1];
        [
            along_x,
            along_y,
            along_x.abs() + along_y.abs(),
            at[1] - at[0],
            at[2] - at[0],
            at[place ^ 2],
        ]
    };
    let expected: Vec<_> = (0..INVOCATIONS).map(expected).collect();
    let mut found = kernel.run(gpu, &values, &[[0f32; 6]; INVOCATIONS])?;
    // A coarse derivative may also be the fine one.
    for (found, expected) in found.iter_mut().zip(&expected) {
        for (coarse, fine) in [(3, 0), (4, 1)] {
            if found[coarse] == expected[fine] {
                found[coarse] = expected[coarse];
            }
        }
    }
    ensure_same(&found, &expected)
}

/// Each level of the image holds its own number. A step along y covers 1/2, 2, 8 or 32 texels.
fn level_of_detail(gpu: &Gpu) -> Outcome {
    let shape = Shape {
        levels: 5,
        ..Shape::flat(vk::Format::R32_SFLOAT, 16, 16)
    };
    let image = Image::new(gpu, shape, vk::ImageUsageFlags::SAMPLED)?;
    for level in 0..shape.levels {
        image.upload(level, &vec![level as f32; 256 >> (2 * level)])?;
    }
    let sampler = objects::sampler(
        gpu,
        &vk::SamplerCreateInfo::default().max_lod(vk::LOD_CLAMP_NONE),
    )?;
    let kernel = kernel(
        gpu,
        "quads",
        "layout(binding = 1) buffer Destination { ivec4 dst[]; };
        layout(binding = 2) uniform sampler2D levels;
        void main() {
            uvec3 id = gl_LocalInvocationID;
            float texels = float(1 << 2 * (id.z * 2 + id.y / 2)) / 2;
            vec2 point = vec2(0.5, id.y * texels / 16);
            float projected = textureProj(levels, vec3(point * 4, 4)).x;
            dst[gl_LocalInvocationIndex] =
                ivec4(round(vec4(texture(levels, point).x, projected, textureQueryLod(levels, point))));
        }",
    )?;
    let bound = [Bound::Combined(image.view()?, sampler)];
    let expected = (0..INVOCATIONS).flat_map(|index| {
        let computed = (index / (2 * WIDTH)) as i32 * 2 - 1;
        let read = computed.clamp(0, 4);
        [read, read, read, computed].map(i32::cast_unsigned)
    });
    ensure_same(
        &objects::run(gpu, &kernel, &bound, INVOCATIONS * 4)?,
        &expected.collect::<Vec<_>>(),
    )
}

fn older_ballots(gpu: &Gpu) -> Outcome {
    gpu.require("VK_EXT_shader_subgroup_ballot")?;
    let source = "#extension GL_ARB_shader_ballot : require
        #extension GL_ARB_shader_group_vote : require
        layout(local_size_x = 8) in;
        layout(binding = 0) readonly buffer Source { uint src[]; };
        layout(binding = 1) buffer Destination { uint dst[][4]; };
        void main() {
            uint own = src[lid];
            if (lid >= 2) {
                uint votes = uint(anyInvocationARB(own < 12)) | uint(allInvocationsARB(own > 11)) << 1
                    | uint(allInvocationsEqualARB(own > 13)) << 2 | uint(anyInvocationARB(own == 17)) << 3;
                dst[lid - 2] = uint[](uint(ballotARB(own % 2 == 1)), readFirstInvocationARB(own),
                    readInvocationARB(own, 5), votes);
            }
        }";
    let kernel = Kernel::new(compile::glsl_with(
        &["--target-env", "vulkan1.2"],
        &format!(
            "#version 460\n#extension GL_ARB_gpu_shader_int64 : require\n#define lid gl_LocalInvocationID.x\n{source}"
        ),
    )?);
    let src: Vec<u32> = (10..18).collect();
    kernel
        .subgroup_size(8)
        .check(gpu, &src, [0b1010_1000, 12, 15, 0b1010].repeat(6))
}

/// Each invocation but the last writes 1 if any in its quad has a word other than zero, and 2 more
/// if all have. The module also has the decorations that HLSL compilers leave.
const QUAD_VOTES: &str = r#"
    OpCapability Shader OpCapability QuadControlKHR
    OpExtension "SPV_KHR_quad_control" OpExtension "SPV_GOOGLE_hlsl_functionality1"
    OpExtension "SPV_GOOGLE_decorate_string" OpExtension "SPV_GOOGLE_user_type"
    OpMemoryModel Logical GLSL450
    OpEntryPoint GLCompute %main "main" %index %src %dst
    OpExecutionMode %main LocalSize 16 1 1
    OpDecorate %index BuiltIn LocalInvocationIndex
    OpDecorateString %index UserSemantic "SV_GroupIndex"
    OpDecorateString %src UserTypeGOOGLE "structuredbuffer:<uint>"
    OpDecorateId %dst CounterBuffer %src
    OpDecorate %words ArrayStride 4 OpMemberDecorate %block 0 Offset 0 OpDecorate %block Block
    OpDecorate %src DescriptorSet 0 OpDecorate %src Binding 0
    OpDecorate %dst DescriptorSet 0 OpDecorate %dst Binding 1
    %void = OpTypeVoid %signature = OpTypeFunction %void %bool = OpTypeBool %uint = OpTypeInt 32 0
    %words = OpTypeRuntimeArray %uint %block = OpTypeStruct %words
    %to_block = OpTypePointer StorageBuffer %block %to_word = OpTypePointer StorageBuffer %uint
    %to_input = OpTypePointer Input %uint %index = OpVariable %to_input Input
    %src = OpVariable %to_block StorageBuffer %dst = OpVariable %to_block StorageBuffer
    %zero = OpConstant %uint 0 %one = OpConstant %uint 1 %three = OpConstant %uint 3
    %last = OpConstant %uint 15
    %main = OpFunction %void None %signature %start = OpLabel
    %i = OpLoad %uint %index %votes = OpULessThan %bool %i %last
    OpSelectionMerge %end None OpBranchConditional %votes %vote %end
    %vote = OpLabel
    %from = OpAccessChain %to_word %src %zero %i %word = OpLoad %uint %from
    %is_set = OpINotEqual %bool %word %zero
    %any = OpGroupNonUniformQuadAnyKHR %bool %is_set
    %all = OpGroupNonUniformQuadAllKHR %bool %is_set
    %of_any = OpSelect %uint %any %one %zero %result = OpSelect %uint %all %three %of_any
    %to = OpAccessChain %to_word %dst %zero %i OpStore %to %result
    OpBranch %end
    %end = OpLabel OpReturn OpFunctionEnd"#;

fn quad_votes(gpu: &Gpu) -> Outcome {
    gpu.require("shader_quad_control")?;
    let src = [[0, 0, 0, 0], [0, 0, 5, 0], [1, 2, 3, 4], [1, 1, 1, 0]];
    let expected = [0, 1, 3, 3].into_iter().flat_map(|vote| [vote; 4]);
    Kernel::new(compile::assemble(QUAD_VOTES)?).check(gpu, src.as_flattened(), expected.take(15))
}
