//! Defects that lie in a shader alone.

use super::{kernel, pair, run};
use crate::cases::image::objects::{self, Bound, Image, Shape};
use crate::harness::{Case, Kernel, compile};

use ash::vk;

/// A name, a number of workgroups, a source with `@` in it, and the defective and the corrected text for that.
type Pair = (&'static str, u32, &'static str, [&'static str; 2]);

const MESSAGE_PASSING: &str = "void main() {
    if (lid != 0) return;
    if (wid == 0) {
        dst[1] = 7;
        atomicStore(dst[0], 1u, gl_ScopeDevice, @);
    } else if (atomicLoad(dst[0], gl_ScopeDevice, gl_StorageSemanticsBuffer, gl_SemanticsAcquire) == 1) {
        dst[2] = dst[1];
    }
}";

#[rustfmt::skip]
const PAIRS: &[Pair] = &[
    ("out_of_bounds.buffer", 4, "void main() { dst[gid] = src[@]; }", ["gid + 2", "gid"]),
    ("out_of_bounds.inner_dimension", 1, "shared uint tile[9][8];
        void main() {
            tile[lid / 8][@] = lid;
            barrier();
            dst[lid] = tile[0][1];
        }", ["lid % 8 + uint(lid == 63)", "lid % 8"]),
    ("out_of_bounds.local_in_a_call", 1, "uint pick(uint i) {
            uint table[4] = uint[](2, 3, 5, 7);
            return table[i];
        }
        void main() { dst[lid] = pick(lid % @); }", ["5", "4"]),
    ("out_of_bounds.vector", 1, "void main() { uvec3 v = uvec3(src[1], 2, 3); dst[lid] = v[lid % @]; }", ["4", "3"]),
    ("out_of_bounds.push_constants", 1, "layout(push_constant) uniform Push { uint weights[3]; } push;
        void main() { dst[lid] = push.weights[lid % @]; }", ["4", "3"]),
    ("barrier_divergence.early_return", 2, "void main() {
            if (@ >= 1) return;
            barrier();
            dst[gid] = 1;
        }", ["gid / 50", "wid"]),
    ("barrier_divergence.trip_count", 1, "void main() { for (uint i = @; i < 100; i += 64) barrier(); }", ["lid", "wid"]),
    ("barrier_divergence.while_others_spin", 1, "shared uint flag;
        void main() {
            if (lid == 0) flag = 0;
            barrier();
            if (lid == 0) while (atomicOr(flag, 0) == 0) {}
            if (lid == 63) atomicExchange(flag, 1);
            if (lid < @) barrier();
        }", ["60", "64"]),
    ("data_race.write_then_read", 1, "shared uint tile[64];
        void main() {
            tile[lid] = src[lid];
            @
            dst[lid] = tile[63 - lid];
        }", ["subgroupBarrier();", "barrier();"]),
    ("data_race.within_a_subgroup", 1, "shared uint tile[64];
        void main() {
            tile[lid] = src[lid];
            @
            dst[lid] = tile[lid ^ 1];
        }", ["memoryBarrierShared();", "subgroupBarrier();"]),
    ("data_race.read_then_write", 1, "shared uint total;
        void main() {
            if (lid == 0) total = 1;
            barrier();
            dst[lid] = total;
            @
            if (lid == 0) total = 2;
        }", ["", "barrier();"]),
    ("data_race.across_workgroups", 4, "void main() { if (lid == 0) @; }", ["dst[3] += 1", "atomicAdd(dst[3], 1)"]),
    ("data_race.counter", 1, "shared uint count;
        void main() {
            if (lid == 0) count = 0;
            @
            dst[lid] = atomicAdd(count, 1);
        }", ["", "barrier();"]),
    ("data_race.same_value", 1, "void main() { if (lid < @) dst[0] = 5; }", ["2", "1"]),
    ("data_race.bytes", 1, "layout(binding = 1) buffer Bytes { uint8_t bytes[]; };
        void main() { bytes[@] = uint8_t(lid); }", ["min(lid, 62)", "lid"]),
    ("data_race.no_release", 2, MESSAGE_PASSING, ["0, 0", "gl_StorageSemanticsBuffer, gl_SemanticsRelease"]),
    ("data_race.last_workgroup_sums", 3, "layout(binding = 1) coherent buffer Parts { uint done, parts[3], sum; };
        shared bool is_last;
        void main() {
            if (lid == 5) parts[wid] = src[wid];
            @
            barrier();
            if (lid == 0) is_last = atomicAdd(done, 1) == 2;
            barrier();
            if (is_last && lid == 1) sum = parts[0] + parts[1] + parts[2];
        }", ["", "memoryBarrierBuffer();"]),
    ("uninitialized.shared", 1, "shared uint tile[128];
        void main() {
            tile[lid] = src[lid];
            barrier();
            uint next = tile[lid + 1];
            dst[lid] = lid < @ ? next : 0;
        }", ["64", "63"]),
    ("uninitialized.local", 1, "void main() {
            uint limit;
            if (src[lid] < @) limit = 4;
            uint twice = 2 * limit;
            if (lid < twice) dst[lid] = 1;
        }", ["60", "64"]),
    ("uninitialized.private_array", 1, "uint places[100];
        void main() {
            for (uint i = @; i < 100; i++) places[i] = i;
            dst[lid] = src[places[src[lid]]];
        }", ["1", "0"]),
    ("undefined_operation.division", 1, "void main() {
            uint ratio = 100 / src[lid];
            dst[lid] = lid >= @ ? ratio : 0;
        }", ["0", "1"]),
    ("undefined_operation.shift", 1, "void main() { dst[lid] = 1u << (src[lid] & @); }", ["63", "31"]),
    ("undefined_operation.conversion", 1, "void main() { dst[lid] = uint(float(src[lid]) - @); }", ["1.0", "0.9"]),
    ("undefined_operation.inactive_lane", 1, "void main() {
            if (lid % 4 == 3) return;
            uint next = subgroupShuffleDown(src[lid], 1);
            if (lid % 4 < @) dst[lid] = next;
        }", ["3", "2"]),
];

#[rustfmt::skip]
const IMAGE_PAIRS: &[Pair] = &[
    ("out_of_bounds.image", 1, "void main() { imageStore(picture, ivec2(lid % 8, lid / 8 + @), uvec4(1)); }", ["1", "0"]),
    ("data_race.image", 1, "void main() {
            imageStore(picture, ivec2(lid % 8, lid / 8), uvec4(1));
            @
            dst[lid] = imageAtomicAdd(picture, ivec2(0), 1);
        }", ["", "memoryBarrierImage(); barrier();"]),
];

/// Has no debug information. It reaches `OpUnreachable` in the invocations from `@` on.
const UNREACHABLE: &str = r#"OpCapability Shader
    OpMemoryModel Logical GLSL450
    OpEntryPoint GLCompute %main "main" %index
    OpExecutionMode %main LocalSize 64 1 1
    OpDecorate %index BuiltIn LocalInvocationIndex
    %void = OpTypeVoid
    %bool = OpTypeBool
    %uint = OpTypeInt 32 0
    %signature = OpTypeFunction %void
    %pointer = OpTypePointer Input %uint
    %index = OpVariable %pointer Input
    %limit = OpConstant %uint @
    %main = OpFunction %void None %signature
    %entry = OpLabel
    %own = OpLoad %uint %index
    %fits = OpULessThan %bool %own %limit
    OpSelectionMerge %end None
    OpBranchConditional %fits %end %never
    %never = OpLabel
    OpUnreachable
    %end = OpLabel
    OpReturn
    OpFunctionEnd"#;

pub fn cases() -> Vec<Case> {
    let form = |source: &str, [bad, good]: [&str; 2], is_bad| source.replace('@', if is_bad { bad } else { good });
    let plain = PAIRS.iter().map(|&(name, groups, source, texts)| {
        pair(name, move |gpu, is_bad| run(gpu, &kernel(&form(source, texts, is_bad))?.groups(groups)).map(drop))
    });
    let with_image = IMAGE_PAIRS.iter().map(|&(name, groups, source, texts)| {
        pair(name, move |gpu, is_bad| {
            let source =
                format!("layout(binding = 2, r32ui) uniform uimage2D picture;\n{}", form(source, texts, is_bad));
            let image = Image::new(gpu, Shape::flat(vk::Format::R32_UINT, 8, 8), vk::ImageUsageFlags::STORAGE)?;
            objects::run(gpu, &kernel(&source)?.groups(groups), &[Bound::Storage(&[image.view()?])], 64).map(drop)
        })
    });
    let unreachable = pair("undefined_operation.unreachable", move |gpu, is_bad| {
        run(gpu, &Kernel::new(compile::assemble(&form(UNREACHABLE, ["62", "64"], is_bad))?)).map(drop)
    });
    plain.chain(with_image).chain([unreachable]).collect()
}
