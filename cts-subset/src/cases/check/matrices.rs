//! Matrices that a workgroup holds, tensors, and the floats of machine learning.

use super::twins::expect_silence;
use super::{checked, messages};
use crate::cases::cooperative::program::{Holders, Program, matrix};
use crate::cases::cooperative::tensors::DECODE;
use crate::cases::encodings::{self, BFLOAT16, E4M3, E5M2, Encoding, GIVING, taking};
use crate::harness::{Case, Gpu, Outcome, ensure};

const SIDE: u32 = 32;
const WORDS: usize = (SIDE * SIDE) as usize;

/// Two forms of a shader's body, with different text in place of its `@`.
struct Defect {
    name: &'static str,
    body: &'static str,
    defective: &'static str,
    corrected: &'static str,
    /// The kind of the one finding, and a part of its text.
    finding: [&'static str; 2],
}

/// What a body can use. The matrices are 32 by 32, and so is the slice `%whole`.
fn program(body: &str) -> Program {
    let halves = |name, role| matrix(name, [SIDE; 2], role).replace("%uint", "%half");
    let types = [
        matrix("A", [SIDE; 2], 0),
        matrix("B", [SIDE; 2], 1),
        matrix("C", [SIDE; 2], 2),
        halves("HalfA", 0),
        halves("HalfB", 1),
        halves("HalfC", 2),
    ];
    Program {
        decorations: "OpDecorate %pointer Aliased".into(),
        declarations: types.concat()
            + "%zeros = OpConstantNull %C %half_zeros = OpConstantNull %HalfC %Layout = OpTypeTensorLayoutNV %n2 %n0
            %to_matrix = OpTypePointer Function %A %Tile = OpTypeArray %uint %n1024 %to_tile = OpTypePointer Workgroup %Tile
            %to_shared = OpTypePointer Workgroup %uint %tile = OpVariable %to_tile Workgroup",
        interface: "%tile".into(),
        variables: "%own = OpVariable %to_matrix Function".into(),
        body: format!(
            "%new = OpCreateTensorLayoutNV %Layout %whole = OpTensorLayoutSetDimensionNV %Layout %new %n32 %n32
            %shared = OpAccessChain %to_shared %tile %n0
            %a = OpCooperativeMatrixLoadKHR %A %from %n0 %n32 %b = OpCooperativeMatrixLoadKHR %B %from %n0 %n32 {body}"
        ),
        functions: format!(
            "{DECODE} %scatter = OpFunction %uint None %Map %row = OpFunctionParameter %uint
            %column = OpFunctionParameter %uint %element = OpFunctionParameter %uint %pitch = OpFunctionParameter %uint
            %unused = OpFunctionParameter %uint %scattering = OpLabel %line = OpIMul %uint %row %pitch
            %place = OpIAdd %uint %line %column %target = OpAccessChain %to_word %dst %n0 %place
            OpStore %target %row OpReturnValue %element OpFunctionEnd"
        ),
    }
}

#[rustfmt::skip]
const DEFECTS: &[Defect] = &[
    Defect {
        name: "tensor_coordinate",
        body: "%slice = OpTensorLayoutSliceNV %Layout %whole %n0 %n32 @ %n32
            %c = OpCooperativeMatrixLoadTensorNV %C %from %zeros %slice 0 0 OpCooperativeMatrixStoreKHR %to %c %n0 %n32",
        defective: "%n1", corrected: "%n0",
        finding: ["out-of-bounds", "coordinate 32 of a tensor"],
    },
    Defect {
        name: "decoded_block",
        body: "%wide = OpTensorLayoutSetStrideNV %Layout %whole @ %n1
            %c = OpCooperativeMatrixLoadTensorNV %C %from %zeros %wide 0 2 %decode OpCooperativeMatrixStoreKHR %to %c %n0 %n32",
        defective: "%n33", corrected: "%n32",
        finding: ["out-of-bounds", "is outside the descriptor's 8192 bytes"],
    },
    Defect {
        name: "tensor_start",
        body: "%start = OpAccessChain %to_word %src %n0 @
            %c = OpCooperativeMatrixLoadTensorNV %C %start %zeros %whole 0 0 OpCooperativeMatrixStoreKHR %to %c %n0 %n32",
        defective: "%n3", corrected: "%n4",
        finding: ["misaligned", "starts 12 past a multiple of 16"],
    },
    Defect {
        name: "layouts_of_two_subgroups",
        body: "%subgroup = OpUDiv %uint %lid @ %own_layout = OpTensorLayoutSetClampValueNV %Layout %whole %subgroup
            %c = OpCooperativeMatrixLoadTensorNV %C %from %zeros %own_layout 0 0 OpCooperativeMatrixStoreKHR %to %c %n0 %n32",
        defective: "%n32", corrected: "%n64",
        finding: ["undefined-operation", "differ in its offset, stride, tensor layout or view"],
    },
    Defect {
        name: "part_of_a_workgroup",
        body: "%joins = OpULessThan %bool %lid @ OpSelectionMerge %end None OpBranchConditional %joins %work %end
            %work = OpLabel %c = OpCooperativeMatrixLoadKHR %C %from %n0 %n32 OpBranch %end %end = OpLabel",
        defective: "%n32", corrected: "%n64",
        finding: ["barrier-divergence", "32 of"],
    },
    Defect {
        name: "unwritten_factor",
        body: "@ %left = OpLoad %A %own %c = OpCooperativeMatrixMulAddKHR %C %left %b %zeros
            OpCooperativeMatrixStoreKHR %to %c %n0 %n32",
        defective: "", corrected: "OpStore %own %a",
        finding: ["uninitialized", "is stored to a buffer"],
    },
    Defect {
        name: "racing_elements",
        body: "%c = OpCooperativeMatrixPerElementOpNV %C %zeros %scatter @ %n0",
        defective: "%n0", corrected: "%n32",
        finding: ["data-race", "binding 1"],
    },
    // The barriers within a product order none of the shader's own accesses.
    Defect {
        name: "product_is_no_barrier",
        body: "OpCooperativeMatrixStoreKHR %shared %a %n0 %n32 0x28 %n2
            %c = OpCooperativeMatrixMulAddKHR %C %a %b %zeros OpCooperativeMatrixStoreKHR %to %c %n0 %n32 @
            OpCooperativeMatrixStoreKHR %shared %c %n1 %n32 0x28 %n2",
        defective: "", corrected: "OpControlBarrier %n2 %n2 %n264",
        finding: ["data-race", "shared"],
    },
    Defect {
        name: "overflowing_product",
        body: "%large = OpMatrixTimesScalar %A %a @ %x = OpConvertUToF %HalfA %large %y = OpConvertUToF %HalfB %b
            %c = OpCooperativeMatrixMulAddKHR %HalfC %x %y %half_zeros OpCooperativeMatrixStoreKHR %to %c %n0 %n16",
        defective: "%n1000", corrected: "%n1",
        finding: ["non-finite", "magnitudes up to 3000 and 3 gives infinity in 16 bits"],
    },
    Defect {
        name: "overflowing_factor",
        body: "%large = OpMatrixTimesScalar %A %a @ %x = OpConvertUToF %HalfA %large %y = OpConvertUToF %HalfB %b
            %c = OpCooperativeMatrixMulAddKHR %HalfC %x %y %half_zeros OpCooperativeMatrixStoreKHR %to %c %n0 %n16",
        defective: "%n30000", corrected: "%n1",
        finding: ["non-finite", "converting 90000 gives infinity"],
    },
];

/// `run` is told whether to take the defective form.
fn twins(
    name: &str,
    [kind, words]: [&'static str; 2],
    run: impl Fn(&Gpu, bool) -> Outcome + Send + 'static,
) -> Case {
    let case = checked(&format!("{}.{name}", kind.replace('-', "_")), move |gpu| {
        expect_silence(gpu, || run(gpu, false))?;
        let found = messages(gpu, || run(gpu, true))?;
        let start = format!("Hornito: {kind}: ");
        ensure!(
            matches!(&found[..], [only] if only.starts_with(&start) && only.contains(words)),
            "expected one {kind} with {words:?}, and got:\n{}",
            found.join("\n")
        );
        Ok(())
    });
    case.with_setting("HORNITO_CHECK", "all,non-finite")
}

fn of_defect(defect: &'static Defect) -> Case {
    twins(defect.name, defect.finding, |gpu, is_bad| {
        let body = defect.body.replace(
            '@',
            if is_bad {
                defect.defective
            } else {
                defect.corrected
            },
        );
        let features = [
            "cooperative_matrix_tensor_addressing",
            "cooperative_matrix_block_loads",
            "cooperative_matrix_per_element_operations",
        ];
        let kernel = program(&body).kernel(gpu, Holders::Workgroup(64), &features)?;
        kernel
            .run(gpu, &[3u32; 2 * WORDS], &[0u32; WORDS])
            .map(drop)
    })
}

/// `body` makes `%y` from the 32-bit float `%wide`.
fn overflow(
    name: &str,
    encoding: Encoding,
    body: String,
    too_large: f32,
    words: &'static str,
) -> Case {
    twins(name, ["non-finite", words], move |gpu, is_bad| {
        let kernel = encodings::shader(encoding, "", &format!("{} {body}", taking("%f32", 32)))?;
        // An infinity that is there on purpose is no finding.
        let values = [1.0, f32::INFINITY, if is_bad { too_large } else { 400.0 }];
        encodings::apply(gpu, kernel, &values.map(|it| it.to_bits().into())).map(drop)
    })
}

/// Hornito runs a product of any shape, and reports one that the device does not list.
fn unlisted(name: &str, invocations: u32, depth: u32, words: &'static str) -> Case {
    twins(name, ["feature", words], move |gpu, is_bad| {
        let (invocations, depth) = if is_bad {
            (invocations, depth)
        } else {
            (64, 48)
        };
        let types = [
            matrix("A", [16, depth], 0),
            matrix("B", [depth, 16], 1),
            matrix("C", [16, 16], 2),
        ];
        let program = Program {
            declarations: types.concat()
                + "%a = OpConstantComposite %A %n2 %b = OpConstantComposite %B %n3 %c = OpConstantNull %C",
            body: "%d = OpCooperativeMatrixMulAddKHR %C %a %b %c OpCooperativeMatrixStoreKHR %to %d %n0 %n16".into(),
            ..Program::default()
        };
        let kernel = program.kernel(gpu, Holders::Workgroup(invocations), &[])?;
        kernel.check(gpu, &[0], [6 * depth; 256])
    })
}

pub fn cases() -> Vec<Case> {
    let alone = || format!("%narrow = OpFConvert %small %wide {GIVING}");
    let packed = "%one = OpConvertUToF %f32 %zero %four = OpCompositeConstruct %f32x4 %one %one %one %wide
        %narrow = OpFConvert %small4 %four %bits = OpBitcast %u32 %narrow %y = OpUConvert %u64 %bits";
    let overflows = [
        overflow(
            "bfloat16",
            BFLOAT16,
            alone(),
            f32::MAX,
            "gives infinity in bfloat16",
        ),
        overflow(
            "e4m3",
            E4M3,
            alone(),
            500.0,
            "converting 500 gives NaN in float8e4m3",
        ),
        overflow(
            "packed_e5m2",
            E5M2,
            packed.into(),
            -70_000.0,
            "converting -70000 gives -infinity in float8e5m2",
        ),
    ];
    let shapes = [
        unlisted(
            "matrix_granularity",
            64,
            21,
            "does not offer a product of cooperative matrices with MxNxK 16x16x21",
        ),
        unlisted(
            "matrix_workgroup",
            96,
            48,
            "for a workgroup of 96 invocations",
        ),
    ];
    DEFECTS
        .iter()
        .map(of_defect)
        .chain(overflows)
        .chain(shapes)
        .collect()
}
