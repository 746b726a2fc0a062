//! Control flow and pointers that GLSL cannot express, as SPIR-V text.
//!
//! Each body continues the block `%entry`, sees the invocation's index `%i` and input word `%x`,
//! and leaves the word to store in `%result`.

use crate::harness::{Case, Kernel, compile, noise};

const SIZE: u32 = 40;
const COUNT: u32 = 3 * SIZE;

struct Row {
    name: &'static str,
    capabilities: &'static str,
    /// Private and workgroup variables, which an entry point must list.
    interface: &'static str,
    decorations: &'static str,
    globals: &'static str,
    locals: &'static str,
    body: &'static str,
    model: fn(u32, u32) -> u32,
}

const PLAIN: Row = Row {
    name: "",
    capabilities: "",
    interface: "",
    decorations: "",
    globals: "",
    locals: "",
    body: "",
    model: |_, x| x,
};
const POINTERS: Row = Row {
    capabilities: "OpCapability VariablePointers",
    ..PLAIN
};

fn input(index: u32) -> u32 {
    noise(COUNT as usize)[index as usize]
}

const ROWS: &[Row] = &[
    Row {
        name: "control.phi.swap_in_one_block_loop",
        body: "%n = OpUMod %u %x %7 OpBranch %loop
            %loop = OpLabel
            %a = OpPhi %u %1 %entry %b %loop  %b = OpPhi %u %2 %entry %a %loop  %k = OpPhi %u %0 %entry %next %loop
            %next = OpIAdd %u %k %1  %more = OpULessThan %bool %k %n
            OpLoopMerge %done %loop None OpBranchConditional %more %loop %done
            %done = OpLabel %high = OpIMul %u %a %7 %result = OpIAdd %u %high %b",
        model: |_, x| [9, 15][x as usize % 7 % 2],
        ..PLAIN
    },
    Row {
        name: "control.phi.undefined_on_one_edge",
        globals: "%undefined = OpUndef %u",
        body: "OpSelectionMerge %join None OpBranchConditional %odd %then %join
            %then = OpLabel %triple = OpIMul %u %i %3 OpBranch %join
            %join = OpLabel %maybe = OpPhi %u %undefined %entry %triple %then
            %result = OpSelect %u %odd %maybe %7",
        model: |i, x| if x % 2 == 1 { i * 3 } else { 7 },
        ..PLAIN
    },
    Row {
        name: "control.phi.constants_and_booleans",
        globals: "%true = OpConstantTrue %bool %false = OpConstantNull %bool",
        body: "OpSelectionMerge %join None OpBranchConditional %odd %then %else
            %else = OpLabel OpBranch %join %then = OpLabel OpBranch %join
            %join = OpLabel %flag = OpPhi %bool %false %then %true %else %n = OpPhi %u %2 %then %3 %else
            %result = OpSelect %u %flag %n %7",
        model: |_, x| if x % 2 == 1 { 7 } else { 3 },
        ..PLAIN
    },
    Row {
        name: "control.unreachable_merge_and_continue",
        body: "OpBranch %head %head = OpLabel OpLoopMerge %done %latch None OpBranch %test
            %test = OpLabel OpSelectionMerge %never None OpBranchConditional %odd %then %else
            %then = OpLabel OpBranch %done %else = OpLabel OpBranch %done
            %never = OpLabel OpUnreachable %latch = OpLabel OpBranch %head
            %done = OpLabel %result = OpPhi %u %i %then %7 %else",
        model: |i, x| if x % 2 == 1 { i } else { 7 },
        ..PLAIN
    },
    Row {
        name: "control.switch.wide_selector",
        capabilities: "OpCapability Int64",
        globals: "%wide = OpTypeInt 64 0 %step = OpConstant %wide 0x100000000",
        body: "%n = OpUMod %u %x %3 %w = OpUConvert %wide %n %selector = OpIMul %wide %w %step
            OpSelectionMerge %join None OpSwitch %selector %join 0x100000000 %first 0 %second
            %first = OpLabel OpBranch %second
            %second = OpLabel %from = OpPhi %u %1 %first %2 %entry OpBranch %join
            %join = OpLabel %result = OpPhi %u %from %second %7 %entry",
        model: |_, x| [2, 1, 7][x as usize % 3],
        ..PLAIN
    },
    Row {
        name: "storage.initializers_and_copies",
        interface: "%table",
        globals: "%three = OpTypeArray %u %3 %twin = OpTypeArray %u %3 %values = OpConstantComposite %three %7 %2 %3
            %zeros = OpConstantNull %three %private = OpTypePointer Private %three
            %local = OpTypePointer Function %three
            %element = OpTypePointer Function %u %table = OpVariable %private Private %values",
        locals: "%copy = OpVariable %local Function %empty = OpVariable %local Function %zeros",
        body: "OpCopyMemory %copy %table %n = OpUMod %u %x %3
            %from = OpInBoundsAccessChain %element %copy %n
            %to = OpAccessChain %element %empty %n OpCopyMemory %to %from
            %all = OpLoad %three %empty %same = OpCopyLogical %twin %all
            %a = OpCompositeExtract %u %same 0 %b = OpCompositeExtract %u %same 2 %result = OpIAdd %u %a %b",
        model: |_, x| [7, 0, 3][x as usize % 3],
        ..PLAIN
    },
    Row {
        name: "storage.variable_pointers.select_between_buffers",
        body: "OpStore %out %i %p = OpSelect %word_pointer %odd %in %out %result = OpLoad %u %p",
        model: |i, x| if x % 2 == 1 { x } else { i },
        ..POINTERS
    },
    Row {
        name: "storage.variable_pointers.walk_in_loop",
        body: "%n = OpUMod %u %x %7 %start = OpAccessChain %word_pointer %src %0 %2 OpBranch %loop
            %loop = OpLabel %p = OpPhi %word_pointer %start %entry %q %loop %k = OpPhi %u %0 %entry %next %loop
            %q = OpPtrAccessChain %word_pointer %p %3 %next = OpIAdd %u %k %1 %more = OpULessThan %bool %k %n
            OpLoopMerge %done %loop None OpBranchConditional %more %loop %done
            %done = OpLabel %result = OpLoad %u %p",
        model: |_, x| input(2 + x % 7 * 3),
        ..POINTERS
    },
    Row {
        name: "storage.variable_pointers.held_in_variable",
        globals: "%holder = OpTypePointer Function %word_pointer",
        locals: "%held = OpVariable %holder Function",
        body: "%third = OpAccessChain %word_pointer %src %0 %3 OpStore %held %third
            OpSelectionMerge %join None OpBranchConditional %odd %then %join
            %then = OpLabel OpStore %held %in OpBranch %join
            %join = OpLabel %p = OpLoad %word_pointer %held %result = OpLoad %u %p",
        model: |_, x| if x % 2 == 1 { x } else { input(3) },
        ..POINTERS
    },
    Row {
        name: "storage.variable_pointers.returned_from_call",
        globals: "%chooser = OpTypeFunction %word_pointer %bool %word_pointer %word_pointer
            %choose = OpFunction %word_pointer None %chooser %c = OpFunctionParameter %bool
            %a = OpFunctionParameter %word_pointer %b = OpFunctionParameter %word_pointer
            %start = OpLabel OpSelectionMerge %other None OpBranchConditional %c %first %other
            %first = OpLabel OpReturnValue %a %other = OpLabel OpReturnValue %b OpFunctionEnd",
        body: "%seventh = OpAccessChain %word_pointer %src %0 %7
            %p = OpFunctionCall %word_pointer %choose %odd %seventh %in %result = OpLoad %u %p",
        model: |_, x| if x % 2 == 1 { input(7) } else { x },
        ..POINTERS
    },
    Row {
        name: "storage.variable_pointers.compare_and_subtract",
        globals: "%null = OpConstantNull %word_pointer",
        body: "%first = OpAccessChain %word_pointer %src %0 %0 %p = OpSelect %word_pointer %odd %in %null
            %absent = OpPtrEqual %bool %p %null %distance = OpPtrDiff %u %in %first
            %later = OpPtrNotEqual %bool %in %first %base = OpSelect %u %later %distance %3
            %result = OpSelect %u %absent %7 %base",
        model: |i, x| [7, if i == 0 { 3 } else { i }][x as usize % 2],
        ..POINTERS
    },
    Row {
        name: "storage.variable_pointers.select_between_shared",
        interface: "%left %right",
        globals: "%cells = OpTypeArray %u %size %shared = OpTypePointer Workgroup %cells
        %cell = OpTypePointer Workgroup %u
            %left = OpVariable %shared Workgroup %right = OpVariable %shared Workgroup",
        body: "%own = OpUMod %u %i %size %a = OpAccessChain %cell %left %own %b = OpAccessChain %cell %right %own
            OpStore %a %1 OpStore %b %2 %p = OpSelect %cell %odd %a %b OpStore %p %i
            %first = OpLoad %u %a %second = OpLoad %u %b %high = OpIMul %u %first %7 %result = OpIAdd %u %high %second",
        model: |i, x| if x % 2 == 1 { i * 7 + 2 } else { 7 + i },
        ..POINTERS
    },
];

const UNTYPED: Row = Row {
    capabilities: "OpCapability UntypedPointersKHR OpExtension \"SPV_KHR_untyped_pointers\"",
    globals: "%untyped = OpTypeUntypedPointerKHR StorageBuffer %float = OpTypeFloat 32",
    ..PLAIN
};

/// Rows that need an extension for which ash has no feature structure.
const RECENT_ROWS: &[Row] = &[
    Row {
        name: "storage.untyped_pointers.read_as_another_type",
        body: "%p = OpUntypedAccessChainKHR %untyped %block %src %0 %i %f = OpLoad %float %p
            %length = OpUntypedArrayLengthKHR %u %block %src 0 %bits = OpBitcast %u %f
            %result = OpBitwiseXor %u %bits %length",
        model: |_, x| x ^ COUNT,
        ..UNTYPED
    },
    Row {
        name: "storage.untyped_pointers.store_and_atomic",
        body: "%p = OpBitcast %untyped %out OpStore %p %x %old = OpAtomicIAdd %u %p %1 %0 %7 %result = OpLoad %u %out",
        model: |_, x| x.wrapping_add(7),
        ..UNTYPED
    },
    Row {
        name: "storage.untyped_pointers.copy_a_varying_size",
        body: "%five = OpIAdd %u %2 %3 %bytes = OpUMod %u %i %five OpStore %out %0
            OpCopyMemorySized %out %in %bytes %result = OpLoad %u %out",
        model: |i, x| (u64::from(x) % (1 << (8 * (i % 5)))) as u32,
        ..UNTYPED
    },
    Row {
        name: "module.replicated_composites",
        capabilities: "OpCapability ReplicatedCompositesEXT OpExtension \"SPV_EXT_replicated_composites\"",
        globals: "%sevens = OpConstantCompositeReplicateEXT %uvec3 %7 %pair = OpTypeArray %uvec3 %2",
        body: "%xs = OpCompositeConstructReplicateEXT %uvec3 %x %sums = OpIAdd %uvec3 %xs %sevens
            %both = OpCompositeConstructReplicateEXT %pair %sums %result = OpCompositeExtract %u %both 1 2",
        model: |_, x| x.wrapping_add(7),
        ..PLAIN
    },
    Row {
        name: "module.fast_math_mode_forbids_fusing",
        // The product is 1 + 2^-11 + 2^-24, which rounds to the value that is then taken away.
        capabilities: "OpCapability FloatControls2 OpExtension \"SPV_KHR_float_controls2\"",
        decorations: "OpDecorate %difference FPFastMathMode None",
        globals: "%float = OpTypeFloat 32 %factor = OpConstant %float 0x1.001p0 %square = OpConstant %float 0x1.002p0",
        body: "%product = OpFMul %float %factor %factor %difference = OpFSub %float %product %square
            %result = OpBitcast %u %difference",
        model: |_, _| 0,
        ..PLAIN
    },
    Row {
        name: "module.fast_math_mode_orders_zeros",
        capabilities: "OpCapability FloatControls2 OpExtension \"SPV_KHR_float_controls2\"
            %glsl = OpExtInstImport \"GLSL.std.450\"",
        decorations: "OpDecorate %least FPFastMathMode None OpDecorate %most FPFastMathMode None",
        globals: "%float = OpTypeFloat 32 %top = OpConstant %u 31",
        body: "%p = OpShiftLeftLogical %u %x %top %q = OpShiftLeftLogical %u %i %top
            %a = OpBitcast %float %p %b = OpBitcast %float %q
            %least = OpExtInst %float %glsl FMin %a %b %most = OpExtInst %float %glsl FMax %a %b
            %high = OpBitcast %u %least %sign = OpBitcast %u %most %low = OpShiftRightLogical %u %sign %top
            %result = OpBitwiseOr %u %high %low",
        model: |i, x| (i | x) << 31 | i & x & 1,
        ..PLAIN
    },
];

fn module(
    &Row {
        capabilities,
        interface,
        decorations,
        globals,
        locals,
        body,
        ..
    }: &Row,
) -> String {
    format!(
        "OpCapability Shader {capabilities} OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main \"main\" %src %dst %id {interface} OpExecutionMode %main LocalSize {SIZE} 1 1
        OpDecorate %id BuiltIn GlobalInvocationId OpDecorate %words ArrayStride 4 OpDecorate %word_pointer ArrayStride 4
        OpDecorate %block Block OpMemberDecorate %block 0 Offset 0
        OpDecorate %src DescriptorSet 0 OpDecorate %src Binding 0 OpDecorate %dst DescriptorSet 0
        OpDecorate %dst Binding 1 {decorations}
        %void = OpTypeVoid %signature = OpTypeFunction %void %bool = OpTypeBool %u = OpTypeInt 32 0
        %uvec3 = OpTypeVector %u 3
        %0 = OpConstant %u 0 %1 = OpConstant %u 1 %2 = OpConstant %u 2 %3 = OpConstant %u 3 %7 = OpConstant %u 7
        %size = OpConstant %u {SIZE} %words = OpTypeRuntimeArray %u %block = OpTypeStruct %words
        %block_pointer = OpTypePointer StorageBuffer %block %word_pointer = OpTypePointer StorageBuffer %u
        %id_pointer = OpTypePointer Input %uvec3 %id = OpVariable %id_pointer Input
        %src = OpVariable %block_pointer StorageBuffer %dst = OpVariable %block_pointer StorageBuffer
        {globals}
        %main = OpFunction %void None %signature %entry = OpLabel {locals}
        %ids = OpLoad %uvec3 %id %i = OpCompositeExtract %u %ids 0
        %in = OpAccessChain %word_pointer %src %0 %i %out = OpAccessChain %word_pointer %dst %0 %i
        %x = OpLoad %u %in %parity = OpBitwiseAnd %u %x %1 %odd = OpIEqual %bool %parity %1
        {body}
        OpStore %out %result OpReturn OpFunctionEnd"
    )
}

pub fn cases() -> Vec<Case> {
    let case = |row: &'static Row| {
        Case::new(row.name, move |gpu| {
            let kernel = Kernel::new(compile::assemble(&module(row))?).groups(COUNT / SIZE);
            kernel.check(
                gpu,
                &noise(COUNT as usize),
                (0..COUNT).map(|i| (row.model)(i, input(i))),
            )
        })
    };
    let recent = RECENT_ROWS
        .iter()
        .map(case)
        .map(|case| case.hornito_only().newer_than_layer());
    ROWS.iter().map(case).chain(recent).collect()
}
