//! Addresses and indices that are right only in their low 32 bits. Reads through them must give
//! zero, and writes must be dropped.

use crate::harness::{Case, Gpu, Kernel, Outcome, compile, ensure_same};

const INVOCATIONS: usize = 64;
/// The buffer has eight words for each invocation, so that the widest element fits.
const WORDS: usize = 8 * INVOCATIONS;
/// What each of its words holds at first.
const FIRST: u32 = 7;

const DECLARATIONS: &str = "
    layout(buffer_reference, buffer_reference_align = 4) buffer Words { uint v[]; };
    layout(buffer_reference, buffer_reference_align = 4) buffer Word { uint x; };
    layout(buffer_reference, buffer_reference_align = 16) buffer Quads { uvec4 v[]; };
    struct Row { uint cells[8]; };
    layout(buffer_reference, buffer_reference_align = 4) buffer Rows { Row v[]; };
    struct Triple { uint a, b, c; };
    layout(buffer_reference, buffer_reference_align = 4) buffer Triples { Triple v[]; };
    layout(push_constant) uniform Push { uint64_t base; };
    const uint64_t WRAP = 1ul << 32;";

/// A way to reach a word of the buffer.
struct Route {
    name: &'static str,
    /// GLSL for the word. If `far` is 0 the address is right, and if it is 1 the address is a
    /// multiple of 4 GiB off.
    place: &'static str,
    /// The words from one invocation's place to the next.
    spacing: usize,
}

const ROUTES: [Route; 12] = [
    Route {
        name: "unsigned_step",
        place: "Words(base + 4 + (far != 0 ? uint64_t(uint(-4)) : -4ul)).v[gid]",
        spacing: 1,
    },
    Route {
        name: "integer_above",
        place: "Word(base + 4 * gid + far * WRAP).x",
        spacing: 1,
    },
    Route {
        name: "integer_twice_above",
        place: "Word(base + 4 * gid + far * 2 * WRAP).x",
        spacing: 1,
    },
    Route {
        name: "integer_below",
        place: "Word(base + 4 * gid - far * WRAP).x",
        spacing: 1,
    },
    Route {
        name: "index",
        place: "Words(base).v[gid + far * 0x40000000]",
        spacing: 1,
    },
    Route {
        name: "negative_index",
        place: "Words(base).v[int(gid) - int(far) * 0x40000000]",
        spacing: 1,
    },
    Route {
        name: "index_of_vectors",
        place: "Quads(base).v[gid + far * 0x40000000].x",
        spacing: 4,
    },
    Route {
        name: "index_of_structs",
        place: "Triples(base).v[gid + far * 0x40000000].a",
        spacing: 3,
    },
    Route {
        name: "outer_index",
        place: "Rows(base).v[gid + far * 0x08000000].cells[src[0]]",
        spacing: 8,
    },
    Route {
        name: "inner_index",
        place: "Rows(base).v[gid].cells[far * 0x40000000]",
        spacing: 8,
    },
    Route {
        name: "pointer_sum",
        place: "(Word(base) + (gid + far * 0x40000000)).x",
        spacing: 1,
    },
    Route {
        name: "out_and_back",
        place: "Words(base + WRAP).v[int(gid) - int(1 - far) * 0x40000000]",
        spacing: 1,
    },
];

/// The invocations with an odd id stray, so that a vector has lanes of both kinds.
fn is_far(invocation: usize) -> bool {
    invocation % 2 == 1
}

/// Runs a shader in which each invocation adds 11 to its place, and gives twice the old value plus
/// one.
fn check(gpu: &Gpu, words: Vec<u32>, spacing: usize) -> Outcome {
    let buffer = gpu.buffer(&[FIRST; WORDS])?;
    let kernel = Kernel {
        push: bytemuck::pod_collect_to_vec(&[buffer.address]),
        ..Kernel::new(words)
    };
    let src: Vec<u32> = (0..INVOCATIONS).map(|id| is_far(id).into()).collect();
    kernel.check(
        gpu,
        &src,
        (0..INVOCATIONS).map(|id| if is_far(id) { 0 } else { 2 * FIRST + 1 }),
    )?;
    let mut expected = [FIRST; WORDS];
    (0..INVOCATIONS)
        .filter(|&id| !is_far(id))
        .for_each(|id| expected[id * spacing] += 11);
    ensure_same(&buffer.read::<u32>(), &expected)
}

fn through_glsl(gpu: &Gpu, route: &Route) -> Outcome {
    let place = route.place;
    let source = format!(
        "{DECLARATIONS}
        void main() {{
            uint far = src[gid], old = {place};
            {place} = old + 1;
            dst[gid] = old + atomicAdd({place}, 10);
        }}"
    );
    check(
        gpu,
        Kernel::glsl(INVOCATIONS as u32, &source)?.words,
        route.spacing,
    )
}

/// A module whose `body` has `%id`, `%far`, `%base` as a pointer to words, and `%out` for its
/// result.
fn assembly(declarations: &str, types: &str, body: &str) -> Outcome<Vec<u32>> {
    compile::assemble(&format!(
        "OpCapability Shader OpCapability Int64 OpCapability PhysicalStorageBufferAddresses {declarations}
        OpEntryPoint GLCompute %main \"main\" %src %dst %push %index
        OpExecutionMode %main LocalSize {INVOCATIONS} 1 1
        OpDecorate %index BuiltIn LocalInvocationIndex OpDecorate %words ArrayStride 4 OpDecorate %to_far ArrayStride 4
        OpDecorate %Block Block OpMemberDecorate %Block 0 Offset 0 OpDecorate %Push Block OpMemberDecorate %Push 0 Offset 0
        OpDecorate %src DescriptorSet 0 OpDecorate %src Binding 0 OpDecorate %dst DescriptorSet 0 OpDecorate %dst Binding 1
        %void = OpTypeVoid %fn = OpTypeFunction %void %u = OpTypeInt 32 0 %long = OpTypeInt 64 0
        %0 = OpConstant %u 0 %1 = OpConstant %u 1 %10 = OpConstant %u 10 %30 = OpConstant %u 30 %32 = OpConstant %u 32
        %words = OpTypeRuntimeArray %u %Block = OpTypeStruct %words %Push = OpTypeStruct %long
        %to_block = OpTypePointer StorageBuffer %Block %to_word = OpTypePointer StorageBuffer %u
        %to_push = OpTypePointer PushConstant %Push %to_long = OpTypePointer PushConstant %long
        %to_far = OpTypePointer PhysicalStorageBuffer %u %to_index = OpTypePointer Input %u {types}
        %src = OpVariable %to_block StorageBuffer %dst = OpVariable %to_block StorageBuffer
        %push = OpVariable %to_push PushConstant %index = OpVariable %to_index Input
        %main = OpFunction %void None %fn %entry = OpLabel
        %id = OpLoad %u %index %in = OpAccessChain %to_word %src %0 %id %far = OpLoad %u %in
        %out = OpAccessChain %to_word %dst %0 %id
        %pushed = OpAccessChain %to_long %push %0 %address = OpLoad %long %pushed %base = OpConvertUToPtr %to_far %address
        {body}
        OpReturn OpFunctionEnd"
    ))
}

const GLSL_MODEL: &str = "OpMemoryModel PhysicalStorageBuffer64 GLSL450";

/// Defines `%element` as the invocation's id, plus 2 to the power of `exponent` if it strays.
fn element(ty: &str, exponent: &str) -> String {
    let widen = if ty == "%long" {
        "OpUConvert"
    } else {
        "OpCopyObject"
    };
    format!(
        "%own = {widen} {ty} %id %strays = {widen} {ty} %far
        %jump = OpShiftLeftLogical {ty} %strays {exponent} %element = OpIAdd {ty} %own %jump"
    )
}

fn pointer_chain(gpu: &Gpu, index_type: &str) -> Outcome {
    let body = format!(
        "{} %place = OpPtrAccessChain %to_far %base %element
        %old = OpLoad %u %place Aligned 4 %new = OpIAdd %u %old %1 OpStore %place %new Aligned 4
        %seen = OpAtomicIAdd %u %place %1 %0 %10 %sum = OpIAdd %u %old %seen OpStore %out %sum",
        element(index_type, "%30")
    );
    check(gpu, assembly(GLSL_MODEL, "", &body)?, 1)
}

/// Each invocation adds 1 to its word of `dst`, through an index whose low half is right.
fn long_index_into_a_descriptor(gpu: &Gpu, exponent: &str) -> Outcome {
    let body = format!(
        "{} %place = OpAccessChain %to_word %dst %0 %element
        %old = OpLoad %u %place %new = OpIAdd %u %old %1 OpStore %place %new",
        element("%long", exponent)
    );
    let kernel = Kernel {
        push: vec![0; 2],
        ..Kernel::new(assembly(GLSL_MODEL, "", &body)?)
    };
    let src: Vec<u32> = (0..INVOCATIONS).map(|id| is_far(id).into()).collect();
    let expected: Vec<u32> = (0..INVOCATIONS)
        .map(|id| FIRST + u32::from(!is_far(id)))
        .collect();
    ensure_same(&kernel.run(gpu, &src, &[FIRST; INVOCATIONS])?, &expected)
}

/// Loads a 16 by 16 matrix into `dst`, and stores ones over it. Its rows lie 4 GiB and 64 bytes
/// apart, so only the first is in the buffer.
fn cooperative_matrix(gpu: &Gpu) -> Outcome {
    gpu.require("cooperative_matrix")?;
    let declarations = "OpCapability VulkanMemoryModel OpCapability CooperativeMatrixKHR
        OpExtension \"SPV_KHR_cooperative_matrix\" OpMemoryModel PhysicalStorageBuffer64 Vulkan";
    let types = "%2 = OpConstant %u 2 %3 = OpConstant %u 3 %16 = OpConstant %u 16 %stride = OpConstant %u 0x40000010
        %matrix = OpTypeCooperativeMatrixKHR %u %3 %16 %16 %2 %ones = OpConstantComposite %matrix %1";
    let body = "%loaded = OpCooperativeMatrixLoadKHR %matrix %base %0 %stride
        %start = OpAccessChain %to_word %dst %0 %0 OpCooperativeMatrixStoreKHR %start %loaded %0 %16
        OpCooperativeMatrixStoreKHR %base %ones %0 %stride";
    let buffer = gpu.buffer(&[FIRST; 256])?;
    let kernel =
        Kernel::new(assembly(declarations, types, body)?).subgroup_size(INVOCATIONS as u32);
    let kernel = Kernel {
        push: bytemuck::pod_collect_to_vec(&[buffer.address]),
        ..kernel
    };
    kernel.check(
        gpu,
        &[0; INVOCATIONS],
        (0..256).map(|at| if at < 16 { FIRST } else { 0 }),
    )?;
    let expected: Vec<u32> = (0..256).map(|at| if at < 16 { 1 } else { FIRST }).collect();
    ensure_same(&buffer.read::<u32>(), &expected)
}

pub fn cases() -> Vec<Case> {
    let mut cases = vec![
        Case::new("storage.wrap.pointer_chain", |gpu| pointer_chain(gpu, "%u")),
        Case::new("storage.wrap.long_pointer_chain", |gpu| {
            pointer_chain(gpu, "%long")
        }),
        Case::new("storage.wrap.long_index", |gpu| {
            long_index_into_a_descriptor(gpu, "%32")
        }),
        Case::new("storage.wrap.long_offset", |gpu| {
            long_index_into_a_descriptor(gpu, "%30")
        }),
        Case::new("storage.wrap.cooperative_matrix", cooperative_matrix),
    ];
    let case = |route: Route| {
        Case::new(format!("storage.wrap.{}", route.name), move |gpu| {
            through_glsl(gpu, &route)
        })
    };
    cases.extend(ROUTES.map(case));
    cases.into_iter().map(Case::invalid_usage).collect()
}
