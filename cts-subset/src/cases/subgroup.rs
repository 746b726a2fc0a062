//! Every class of subgroup operation, at every subgroup size, with all, some and few invocations
//! active.

use crate::harness::Scalar::{self, Bool, Float, Sint, Uint};
use crate::harness::{Case, Gpu, Kernel, Outcome, Value, compile, ensure, noise};

pub const SIZES: [u32; 6] = [4, 8, 16, 32, 64, 128];
/// An invocation's index in its workgroup, with subgroups in order however the driver forms them.
pub const LOCAL_INDEX: &str = "(gl_SubgroupID * gl_SubgroupSize + gl_SubgroupInvocationID)";

const WORKGROUP: usize = 256;
/// Each workgroup has a pattern of its own:
///
/// - every invocation is active;
/// - a random half are;
/// - a random eighth are;
/// - all but the first of every four are;
/// - all are, and they all have the same value.
const PATTERNS: usize = 5;
const INACTIVE: u64 = 0xdead_beef_dead_beef;

/// A subgroup as one of its invocations sees it.
struct View<'a> {
    /// The input of each invocation. GLSL calls their number `size`.
    inputs: &'a [Input],
    /// The invocation's own index.
    lane: usize,
}

/// One invocation's input. GLSL knows the fields by the same names.
#[derive(Clone, Copy)]
struct Input {
    active: bool,
    /// The operand.
    x: Value,
    /// The operand of multiplications, chosen so that products stay exact.
    m: Value,
    /// An arbitrary word.
    r: u32,
}

impl View<'_> {
    fn active(&self) -> impl Iterator<Item = usize> {
        (0..self.inputs.len()).filter(|&lane| self.inputs[lane].active)
    }

    /// The `x` of another invocation, which is undefined unless that one is active.
    fn read(&self, lane: usize) -> Option<u64> {
        self.inputs
            .get(lane)
            .filter(|input| input.active)
            .map(|input| input.x.bits)
    }

    /// The active invocations whose `r` is odd.
    fn ballot(&self) -> u128 {
        self.active()
            .map(|lane| u128::from(self.inputs[lane].r % 2) << lane)
            .sum()
    }

    /// The invocations of the subgroup that `keep` picks, given their index and this one's.
    fn mask(&self, keep: fn(&usize, &usize) -> bool) -> Option<u64> {
        Some(digest(
            (0..self.inputs.len())
                .filter(|lane| keep(lane, &self.lane))
                .map(|lane| 1 << lane)
                .sum(),
        ))
    }
}

/// A mask in 64 bits, as the GLSL function of the same name gives it.
fn digest(mask: u128) -> u64 {
    (mask as u64).wrapping_add(((mask >> 64) as u64).wrapping_mul(3))
}

type Model = fn(&View<'_>) -> Option<u64>;
type AnyModel = dyn Fn(&View<'_>) -> Option<u64>;

/// GLSL that gives a `uint64_t`, and its model.
struct Probe(String, Box<AnyModel>);

/// The parts of a shader that do not depend on the type.
const BALLOTS: &[(&str, Model)] = &[
    ("gl_SubgroupSize", |v| Some(v.inputs.len() as u64)),
    ("gl_NumSubgroups", |v| {
        Some((WORKGROUP / v.inputs.len()) as u64)
    }),
    ("subgroupElect()", |v| {
        Some((v.active().next()? == v.lane).into())
    }),
    ("subgroupAny(r % 2 == 1)", |v| {
        Some((v.ballot() != 0).into())
    }),
    ("subgroupAll(r % 2 == 0)", |v| {
        Some((v.ballot() == 0).into())
    }),
    ("subgroupAll(true)", |_| Some(1)),
    ("digest(gl_SubgroupEqMask)", |v| v.mask(usize::eq)),
    ("digest(gl_SubgroupGeMask)", |v| v.mask(usize::ge)),
    ("digest(gl_SubgroupGtMask)", |v| v.mask(usize::gt)),
    ("digest(gl_SubgroupLeMask)", |v| v.mask(usize::le)),
    ("digest(gl_SubgroupLtMask)", |v| v.mask(usize::lt)),
    ("digest(subgroupBallot(true))", |v| {
        Some(digest(v.active().map(|lane| 1 << lane).sum()))
    }),
    ("digest(odd)", |v| Some(digest(v.ballot()))),
    ("subgroupInverseBallot(odd)", |v| {
        Some((v.ballot() >> v.lane & 1) as u64)
    }),
    ("subgroupBallotBitExtract(odd, r % size)", |v| {
        Some((v.ballot() >> (v.inputs[v.lane].r as usize % v.inputs.len()) & 1) as u64)
    }),
    ("subgroupBallotBitCount(odd)", |v| {
        Some(v.ballot().count_ones().into())
    }),
    ("subgroupBallotBitCount(uvec4(~0u))", |v| {
        Some(v.inputs.len() as u64)
    }),
    ("subgroupBallotInclusiveBitCount(odd)", |v| {
        Some((v.ballot() << (127 - v.lane)).count_ones().into())
    }),
    ("subgroupBallotExclusiveBitCount(odd)", |v| {
        Some((v.ballot() << (127 - v.lane) << 1).count_ones().into())
    }),
    ("subgroupBallotFindLSB(odd)", |v| {
        (v.ballot() != 0).then(|| v.ballot().trailing_zeros().into())
    }),
    ("subgroupBallotFindMSB(odd)", |v| {
        v.ballot().checked_ilog2().map(u64::from)
    }),
    ("subgroupBallotFindMSB(uvec4(~0u))", |v| {
        Some(v.inputs.len() as u64 - 1)
    }),
    ("subgroupAdd(3u)", |v| Some(3 * v.active().count() as u64)),
    ("subgroupExclusiveAdd(size)", |v| {
        Some((v.active().position(|lane| lane == v.lane)? * v.inputs.len()) as u64)
    }),
    ("subgroupAdd(uvec3(0, 1, lane)).z", |v| {
        Some(v.active().sum::<usize>() as u64)
    }),
    ("through_shared(r, lane ^ 1)", |v| {
        v.read(v.lane ^ 1).map(|_| v.inputs[v.lane ^ 1].r.into())
    }),
];

/// Operations that fetch `x` from another invocation.
const MOVES: &[(&str, Model)] = &[
    ("subgroupBroadcastFirst(x)", |v| v.read(v.active().next()?)),
    ("subgroupBroadcast(x, 3)", |v| v.read(3)),
    ("subgroupBroadcast(x, size - 2)", |v| {
        v.read(v.inputs.len() - 2)
    }),
    ("subgroupShuffle(x, r % size)", |v| {
        v.read(v.inputs[v.lane].r as usize % v.inputs.len())
    }),
    ("subgroupShuffle(x, size - 1 - lane)", |v| {
        v.read(v.inputs.len() - 1 - v.lane)
    }),
    ("subgroupShuffleXor(x, 1)", |v| v.read(v.lane ^ 1)),
    ("subgroupShuffleXor(x, size / 2 + 1)", |v| {
        v.read(v.lane ^ (v.inputs.len() / 2 + 1))
    }),
    ("subgroupShuffleUp(x, 1)", |v| {
        v.read(v.lane.checked_sub(1)?)
    }),
    ("subgroupShuffleUp(x, size / 2)", |v| {
        v.read(v.lane.checked_sub(v.inputs.len() / 2)?)
    }),
    ("subgroupShuffleDown(x, 3)", |v| v.read(v.lane + 3)),
    ("subgroupQuadBroadcast(x, 2)", |v| v.read(v.lane & !3 | 2)),
    ("subgroupQuadSwapHorizontal(x)", |v| v.read(v.lane ^ 1)),
    ("subgroupQuadSwapVertical(x)", |v| v.read(v.lane ^ 2)),
    ("subgroupQuadSwapDiagonal(x)", |v| v.read(v.lane ^ 3)),
];

fn ballots(_: Scalar) -> Vec<Probe> {
    BALLOTS
        .iter()
        .map(|&(glsl, model)| Probe(format!("uint64_t({glsl})"), Box::new(model)))
        .collect()
}

fn moves(ty: Scalar) -> Vec<Probe> {
    let all_equal =
        |v: &View<'_>| Some(v.active().all(|lane| v.read(lane) == v.read(v.lane)).into());
    let probes = MOVES
        .iter()
        .map(|&(glsl, model)| Probe(ty.glsl_to_bits(glsl), Box::new(model)));
    probes
        .chain([Probe(
            "uint64_t(subgroupAllEqual(x))".into(),
            Box::new(all_equal),
        )])
        .collect()
}

fn arithmetic(ty: Scalar) -> Vec<Probe> {
    type Operator = (&'static str, Value, fn(Value, Value) -> Value);
    fn less(a: Value, b: Value) -> bool {
        if a.ty.is_float() {
            a.float() < b.float()
        } else {
            a.integer() < b.integer()
        }
    }
    fn apply(a: Value, b: Value, float: fn(f64, f64) -> f64, int: fn(u64, u64) -> u64) -> Value {
        if a.ty.is_float() {
            a.ty.number(float(a.float(), b.float()))
        } else {
            a.ty.wrap(int(a.bits, b.bits))
        }
    }
    let (least, greatest) = match ty {
        Float(_) => (ty.number(f64::NEG_INFINITY), ty.number(f64::INFINITY)),
        Sint(width) => (ty.wrap(1 << (width - 1)), ty.wrap(!(1 << (width - 1)))),
        _ => (ty.wrap(0), ty.wrap(!0)),
    };
    let numeric: [Operator; 4] = [
        ("Add", ty.number(0.0), |a, b| {
            apply(a, b, |a, b| a + b, u64::wrapping_add)
        }),
        ("Mul", ty.number(1.0), |a, b| {
            apply(a, b, |a, b| a * b, u64::wrapping_mul)
        }),
        ("Min", greatest, |a, b| if less(b, a) { b } else { a }),
        ("Max", least, |a, b| if less(a, b) { b } else { a }),
    ];
    let bitwise: [Operator; 3] = [
        ("And", ty.wrap(!0), |a, b| a.ty.wrap(a.bits & b.bits)),
        ("Or", ty.wrap(0), |a, b| a.ty.wrap(a.bits | b.bits)),
        ("Xor", ty.wrap(0), |a, b| a.ty.wrap(a.bits ^ b.bits)),
    ];
    // The prefix, the extra argument, and whether an invocation contributes to another's result.
    type Span = (&'static str, &'static str, fn(usize, usize) -> bool);
    let spans: [Span; 5] = [
        ("", "", |_, _| true),
        ("Inclusive", "", |other, own| other <= own),
        ("Exclusive", "", |other, own| other < own),
        ("Clustered", ", 2", |other, own| other / 2 == own / 2),
        ("Clustered", ", 4", |other, own| other / 4 == own / 4),
    ];
    let operators = numeric
        .into_iter()
        .filter(|_| ty != Bool)
        .chain(bitwise.into_iter().filter(|_| !ty.is_float()));
    let probes = |(name, identity, combine): Operator| {
        spans.map(|(prefix, argument, contributes)| {
            let operand = if name == "Mul" { "m" } else { "x" };
            let model = move |v: &View<'_>| {
                let inputs = v
                    .active()
                    .filter(|&other| contributes(other, v.lane))
                    .map(|other| v.inputs[other]);
                Some(
                    inputs
                        .map(|input| if operand == "m" { input.m } else { input.x })
                        .fold(identity, combine)
                        .bits,
                )
            };
            Probe(
                ty.glsl_to_bits(&format!("subgroup{prefix}{name}({operand}{argument})")),
                Box::new(model),
            )
        })
    };
    operators.flat_map(probes).collect()
}

fn inputs(ty: Scalar) -> Vec<Input> {
    let input = |(i, words): (usize, &[u32])| {
        let pattern = i / WORKGROUP;
        let active = [
            true,
            words[0].is_multiple_of(2),
            words[0].is_multiple_of(8),
            i % 4 != 0,
            true,
        ][pattern];
        let bits = if pattern == 4 {
            3
        } else {
            u64::from(words[1]) << 32 | u64::from(words[2])
        };
        let (x, m) = if ty.is_float() {
            // Whole numbers, so that sums and products are exact in any order.
            let sign = if bits & 16 == 0 { 1.0 } else { -1.0 };
            (
                ty.number(sign * (bits % 7 + 1) as f64),
                ty.number(if i % 13 == 0 { 2.0 * sign } else { sign }),
            )
        } else {
            (ty.wrap(bits), ty.wrap(bits | 1))
        };
        Input {
            active,
            x,
            m,
            r: words[3],
        }
    };
    noise(4 * WORKGROUP * PATTERNS)
        .chunks(4)
        .enumerate()
        .map(input)
        .collect()
}

fn check(gpu: &Gpu, ty: Scalar, size: u32, probes: &[Probe]) -> Outcome {
    let count = probes.len();
    let stores = probes
        .iter()
        .enumerate()
        .map(|(n, Probe(glsl, _))| format!("dst[i * {count} + {n}] = {glsl};\n"));
    let stores: String = stores.collect();
    let name = ty.glsl();
    let x = ty.glsl_from_bits("src[i].y");
    let m = ty.glsl_from_bits("src[i].z");
    let source = format!(
        "layout(local_size_x = {WORKGROUP}) in;
        layout(binding = 0) readonly buffer Source {{ u64vec4 src[]; }};
        layout(binding = 1) buffer Destination {{ uint64_t dst[]; }};
        shared uint tile[{WORKGROUP}];
        uint64_t digest(uvec4 mask) {{ return pack64(mask.xy) + pack64(mask.zw) * 3; }}
        uint through_shared(uint value, uint from) {{
            tile[{LOCAL_INDEX}] = value;
            subgroupBarrier();
            return tile[gl_SubgroupID * gl_SubgroupSize + from];
        }}
        void main() {{
            uint i = wid * {WORKGROUP} + {LOCAL_INDEX}, lane = gl_SubgroupInvocationID, size = gl_SubgroupSize;
            {name} x = {x}, m = {m};
            uint r = uint(src[i].w);
            if (src[i].x != 0) {{
                uvec4 odd = subgroupBallot(r % 2 == 1);
                {stores}
            }}
        }}"
    );
    let inputs = inputs(ty);
    let src: Vec<[u64; 4]> = inputs
        .iter()
        .map(|i| [i.active.into(), i.x.bits, i.m.bits, i.r.into()])
        .collect();
    let kernel = Kernel::new(compile::glsl(&source)?)
        .groups(PATTERNS as u32)
        .subgroup_size(size);
    let dst = kernel.run(gpu, &src, &vec![INACTIVE; inputs.len() * count])?;

    let size = size as usize;
    let first_error = |(n, Probe(glsl, model)): (usize, &Probe)| {
        let result = |i: usize| {
            model(&View {
                inputs: &inputs[i / size * size..][..size],
                lane: i % size,
            })
        };
        assert!(
            (0..inputs.len()).any(|i| inputs[i].active && result(i).is_some()),
            "{glsl} is never defined"
        );
        (0..inputs.len()).find_map(|i| {
            let actual = dst[i * count + n];
            let expected = if inputs[i].active {
                result(i)?
            } else {
                INACTIVE
            };
            (actual != expected)
                .then(|| format!("\n  {glsl} in invocation {i} is {actual:#x}, not {expected:#x}"))
        })
    };
    let errors: String = probes.iter().enumerate().filter_map(first_error).collect();
    ensure!(
        errors.is_empty(),
        "the first wrong result of each operation:{errors}"
    );
    Ok(())
}

/// A workgroup that does not fill its last subgroup, at whichever size the driver picks.
fn partial(gpu: &Gpu, workgroup: u32) -> Outcome {
    let source = "shared uint total, subgroups;
        void main() {
            total = 0; subgroups = 0;
            barrier();
            uint sum = subgroupAdd(1u), count = subgroupBallotBitCount(subgroupBallot(true));
            if (subgroupElect()) { atomicAdd(total, sum + count); atomicAdd(subgroups, 1); }
            barrier();
            dst[gid] = subgroups == gl_NumSubgroups ? total : 0;
        }";
    Kernel::glsl(workgroup, source)?.groups(9).check(
        gpu,
        &[0],
        (0..9 * workgroup).map(|_| 2 * workgroup),
    )
}

/// Clusters of every size that the subgroup has room for.
fn clusters(size: u32) -> Vec<Probe> {
    let probe = |cluster: usize| {
        let sum = move |v: &View<'_>| {
            v.active()
                .filter(|lane| lane / cluster == v.lane / cluster)
                .sum::<usize>()
        };
        Probe(
            format!("uint64_t(subgroupClusteredAdd(lane, {cluster}))"),
            Box::new(move |v| Some(sum(v) as u64)),
        )
    };
    (0..=size.ilog2()).map(|power| probe(1 << power)).collect()
}

/// Debian 12's glslang has no rotation, so this one is SPIR-V text. It rotates each lane's index by
/// `delta`.
fn rotate(gpu: &Gpu, size: u32, cluster: Option<u32>) -> Outcome {
    let (span, operand) = cluster.map_or((size, ""), |cluster| (cluster, "%span"));
    let source = format!(
        "OpCapability Shader OpCapability GroupNonUniform OpCapability GroupNonUniformRotateKHR
        OpExtension \"SPV_KHR_subgroup_rotate\" OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main \"main\" %dst %id OpExecutionMode %main LocalSize {size} 1 1
        OpDecorate %id BuiltIn SubgroupLocalInvocationId OpDecorate %words ArrayStride 4 OpDecorate %block Block
        OpMemberDecorate %block 0 Offset 0 OpDecorate %dst DescriptorSet 0 OpDecorate %dst Binding 1
        %void = OpTypeVoid %signature = OpTypeFunction %void %u = OpTypeInt 32 0 %zero = OpConstant %u 0
        %subgroup = OpConstant %u 3 %delta = OpConstant %u 3 %span = OpConstant %u {span}
        %words = OpTypeRuntimeArray %u %block = OpTypeStruct %words %buffer = OpTypePointer StorageBuffer %block
        %word = OpTypePointer StorageBuffer %u %input = OpTypePointer Input %u
        %id = OpVariable %input Input %dst = OpVariable %buffer StorageBuffer
        %main = OpFunction %void None %signature %entry = OpLabel %lane = OpLoad %u %id
        %rotated = OpGroupNonUniformRotateKHR %u %subgroup %lane %delta {operand}
        %out = OpAccessChain %word %dst %zero %lane OpStore %out %rotated OpReturn OpFunctionEnd"
    );
    let kernel = Kernel::new(compile::assemble(&source)?).subgroup_size(size);
    kernel.check(
        gpu,
        &[0],
        (0..size).map(|lane| lane / span * span + (lane + 3) % span),
    )
}

pub fn cases() -> Vec<Case> {
    let mut cases = Vec::new();
    for size in SIZES {
        let case = |class: &str, ty: Scalar, probes: fn(Scalar) -> Vec<Probe>| {
            Case::new(format!("subgroup.{class}.size{size}"), move |gpu| {
                check(gpu, ty, size, &probes(ty))
            })
        };
        cases.push(case("ballot", Uint(32), ballots));
        for ty in [
            Bool,
            Uint(8),
            Uint(32),
            Uint(64),
            Float(16),
            Float(32),
            Float(64),
            Sint(8),
            Sint(16),
            Sint(32),
            Sint(64),
        ] {
            cases.push(case(&format!("arithmetic.{ty}"), ty, arithmetic));
            cases.extend((!matches!(ty, Sint(_))).then(|| case(&format!("move.{ty}"), ty, moves)));
        }
        cases.push(Case::new(
            format!("subgroup.clusters.size{size}"),
            move |gpu| check(gpu, Uint(32), size, &clusters(size)),
        ));
        cases.extend(
            [("whole", None), ("clustered", Some(4))].map(|(name, cluster)| {
                Case::new(format!("subgroup.rotate.{name}.size{size}"), move |gpu| {
                    rotate(gpu, size, cluster)
                })
                .newer_than_layer()
            }),
        );
    }
    cases.extend([1, 5, 33, 100].map(|size| {
        Case::new(format!("subgroup.partial.workgroup{size}"), move |gpu| {
            partial(gpu, size)
        })
    }));
    cases
}
