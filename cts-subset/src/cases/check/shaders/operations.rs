//! Instructions whose results SPIR-V, GLSL.std.450 or Vulkan leave undefined.

use super::{Pair, form};
use crate::cases::check::{checked, kernel, messages, pair, run};
use crate::harness::{Case, Gpu, GpuOptions, Kernel, Outcome, compile, ensure};

#[rustfmt::skip]
pub const PAIRS: &[Pair] = &[
    Pair {
        name: "undefined_operation.negative_dividend",
        groups: 1,
        source: "void main() { dst[lid] = (int(src[lid]) @) % 4; }",
        defective: "- 1",
        corrected: "+ 3",
    },
    Pair {
        name: "undefined_operation.negative_divisor",
        groups: 1,
        source: "void main() {
            dst[lid] = uint(7l % (int64_t(src[lid]) @ 64));
        }",
        defective: "-",
        corrected: "+",
    },
    Pair {
        name: "undefined_operation.negative_short",
        groups: 1,
        source: "void main() {
            int16_t own = int16_t(src[lid]), before = (own - 1s) % 3s;
            dst[lid] = own >= @ ? before : 2;
        }",
        defective: "0",
        corrected: "1",
    },
    Pair {
        name: "undefined_operation.unsigned_clamp",
        groups: 1,
        source: "void main() { dst[lid] = clamp(9u, src[lid], @); }",
        defective: "62u",
        corrected: "63u",
    },
    Pair {
        name: "undefined_operation.signed_clamp",
        groups: 1,
        source: "void main() { dst[lid] = clamp(9, @, int(src[lid]) - 1); }",
        defective: "0",
        corrected: "-1",
    },
    Pair {
        name: "undefined_operation.float_clamp",
        groups: 1,
        source: "void main() {
            dst[lid] = uint(clamp(vec2(9), vec2(0, src[lid]), vec2(1)).@);
        }",
        defective: "y",
        corrected: "x",
    },
    Pair {
        name: "undefined_operation.smoothstep",
        groups: 1,
        source: "void main() {
            dst[lid] = floatBitsToUint(smoothstep(float(src[lid]), @, 5.0));
        }",
        defective: "63.0",
        corrected: "64.0",
    },
    Pair {
        name: "undefined_operation.empty_ballot",
        groups: 1,
        source: "void main() {
            dst[lid] = subgroupBallotFindLSB(subgroupBallot(src[lid] % 4 == @));
        }",
        defective: "4",
        corrected: "3",
    },
    Pair {
        name: "undefined_operation.ballot_bit",
        groups: 1,
        source: "void main() {
            dst[lid] = uint(subgroupBallotBitExtract(subgroupBallot(true), gl_SubgroupSize - @));
        }",
        defective: "0",
        corrected: "1",
    },
    Pair {
        name: "undefined_operation.inverse_ballot",
        groups: 1,
        source: "void main() {
            dst[lid] = uint(subgroupInverseBallot(uvec4(src[@], 0, 0, 0)));
        }",
        defective: "lid",
        corrected: "5",
    },
    Pair {
        name: "undefined_operation.varying_broadcast",
        groups: 1,
        source: "void main() {
            dst[lid] = subgroupBroadcast(lid, src[@] % 4);
        }",
        defective: "lid",
        corrected: "gl_SubgroupID",
    },
    Pair {
        name: "undefined_operation.quad_broadcast",
        groups: 1,
        source: "void main() { dst[lid] = subgroupQuadBroadcast(lid, src[@]); }",
        defective: "4",
        corrected: "3",
    },
    Pair {
        name: "undefined_operation.large_cluster",
        groups: 1,
        source: "void main() { dst[lid] = subgroupClusteredAdd(lid, @); }",
        defective: "256",
        corrected: "4",
    },
];

/// Stores `%result`. `DECORATIONS` and `BODY` are replaced.
const ONE_RESULT: &str = r#"OpCapability Shader OpCapability Int16 OpCapability DotProduct
    OpCapability DotProductInputAll OpCapability ExpectAssumeKHR OpExtension "SPV_KHR_integer_dot_product"
    OpExtension "SPV_KHR_expect_assume" %glsl = OpExtInstImport "GLSL.std.450" OpMemoryModel Logical GLSL450
    OpEntryPoint GLCompute %main "main" %dst OpExecutionMode %main LocalSize 1 1 1
    DECORATIONS OpDecorate %Block Block OpMemberDecorate %Block 0 Offset 0
    OpDecorate %dst DescriptorSet 0 OpDecorate %dst Binding 1
    %void = OpTypeVoid %signature = OpTypeFunction %void %bool = OpTypeBool %uint = OpTypeInt 32 0
    %pair = OpTypeVector %uint 2 %Block = OpTypeStruct %uint
    %pBlock = OpTypePointer StorageBuffer %Block %pWord = OpTypePointer StorageBuffer %uint
    %zero = OpConstant %uint 0 %first = OpConstant %uint FIRST %y = OpConstant %uint SECOND
    %dst = OpVariable %pBlock StorageBuffer
    %main = OpFunction %void None %signature %entry = OpLabel
    %place = OpAccessChain %pWord %dst %zero %nothing = OpLoad %uint %place %x = OpBitwiseOr %uint %first %nothing
    BODY
    OpStore %place %result OpReturn OpFunctionEnd"#;

/// Runs `body` on `%x` and `%y`, of which the compiler knows only the second.
fn compute(gpu: &Gpu, decorations: &str, body: &str, [x, y]: [u32; 2]) -> Outcome {
    let source = ONE_RESULT
        .replace("DECORATIONS", decorations)
        .replace("BODY", body);
    let source = source
        .replace("FIRST", &x.to_string())
        .replace("SECOND", &y.to_string());
    run(gpu, &Kernel::new(compile::assemble(&source)?)).map(drop)
}

/// Each instruction that may promise not to wrap is reported exactly where Rust's checked
/// arithmetic fails.
fn promises_not_to_wrap(gpu: &Gpu) -> Outcome {
    type Exact = fn(i128, i128) -> i128;
    let instructions: [(&str, Exact, [u32; 2]); 6] = [
        ("OpIAdd %uint %x %y", |x, y| x + y, [1, u32::MAX]),
        ("OpISub %uint %x %y", |x, y| x - y, [1, u32::MAX]),
        ("OpIMul %uint %x %y", |x, y| x * y, [2, u32::MAX]),
        ("OpShiftLeftLogical %uint %x %y", |x, y| x << y, [1, 31]),
        ("OpSNegate %uint %x", |x, _| -x, [0, 1]),
        ("OpExtInst %uint %glsl SAbs %x", |x, _| x.abs(), [0, 1]),
    ];
    // Instructions with one operand can only promise the first.
    let promises = [
        ("NoSignedWrap", i128::from(i32::MIN)),
        ("NoUnsignedWrap", 0),
    ];
    for (instruction, exact, ys) in instructions {
        for &(promise, least) in &promises[..if instruction.ends_with("%y") { 2 } else { 1 }] {
            let number = |bits: u32| {
                if least < 0 {
                    i128::from(bits as i32)
                } else {
                    i128::from(bits)
                }
            };
            for operands in [0, (1 << 31) - 1, 1 << 31, u32::MAX]
                .into_iter()
                .flat_map(|x| ys.map(|y| [x, y]))
            {
                let wraps = !(least..least + (1 << 32))
                    .contains(&exact(number(operands[0]), number(operands[1])));
                let decoration = format!("OpDecorate %result {promise}");
                let found = messages(gpu, || {
                    compute(
                        gpu,
                        &decoration,
                        &format!("%result = {instruction}"),
                        operands,
                    )
                })?;
                ensure!(
                    found.is_empty() != wraps,
                    "{instruction}, {promise}, on {operands:x?} draws {found:?}"
                );
            }
        }
    }
    Ok(())
}

fn remainder_with_maintenance8(gpu: &Gpu, is_bad: bool) -> Outcome {
    gpu.require("VK_KHR_maintenance8")?;
    let source = form(
        "void main() { dst[lid] = (int(src[lid]) - 9) % (int(src[lid]) - @); }",
        ["63", "64"],
        is_bad,
    );
    run(gpu, &kernel(&source)?).map(drop)
}

fn maintenance8(gpu: &Gpu) -> Outcome {
    gpu.with_options(
        &GpuOptions {
            maintenance8: true,
            ..GpuOptions::default()
        },
        |gpu| {
            let alarms = messages(gpu, || remainder_with_maintenance8(gpu, false))?;
            ensure!(alarms.is_empty(), "negative operands draw {alarms:?}");
            let found = messages(gpu, || remainder_with_maintenance8(gpu, true))?;
            ensure!(
                matches!(&found[..], [only] if only.contains("signed remainder")),
                "a zero divisor draws {found:?}"
            );
            Ok(())
        },
    )
}

pub fn cases() -> Vec<Case> {
    vec![
        checked(
            "undefined_operation.promises_not_to_wrap",
            promises_not_to_wrap,
        ),
        checked("undefined_operation.maintenance8", maintenance8),
        pair("undefined_operation.negative_remainder", |gpu, is_bad| {
            compute(
                gpu,
                "",
                "%result = OpSRem %uint %x %y",
                [if is_bad { 1 << 31 } else { (1 << 31) - 1 }, 3],
            )
        }),
        // Each product fits, and in the defective form their sum does not.
        pair("undefined_operation.dot_product", |gpu, is_bad| {
            let body =
                "%v = OpCompositeConstruct %pair %x %y %result = OpUDotAccSat %uint %v %v %y";
            compute(gpu, "", body, [0xffff, if is_bad { 400 } else { 300 }])
        }),
        pair("undefined_operation.assumption", |gpu, is_bad| {
            let body = "%less = OpULessThan %bool %x %y OpAssumeTrueKHR %less %result = OpCopyObject %uint %x";
            compute(gpu, "", body, [if is_bad { 4 } else { 3 }, 4])
        }),
    ]
}
