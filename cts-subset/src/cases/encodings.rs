//! `bfloat16` and the 8-bit floats: each value converted to wider types, and wider values at each
//! boundary converted to them.

use half::f16;

use crate::harness::{Case, Gpu, Kernel, Outcome, compile, ensure};

/// The invocations of a workgroup.
const WIDTH: usize = 64;

#[derive(Clone, Copy)]
pub(super) struct Encoding {
    name: &'static str,
    pub bits: u32,
    fraction_bits: u32,
    /// The bits of the largest finite value. One more is infinity, or else NaN.
    largest: u32,
    /// As `OpTypeFloat` gives it.
    number: u32,
}

pub(super) const BFLOAT16: Encoding = Encoding {
    name: "bfloat16",
    bits: 16,
    fraction_bits: 7,
    largest: 0x7f7f,
    number: 0,
};
pub(super) const E4M3: Encoding = Encoding {
    name: "e4m3",
    bits: 8,
    fraction_bits: 3,
    largest: 0x7e,
    number: 4214,
};
pub(super) const E5M2: Encoding = Encoding {
    name: "e5m2",
    bits: 8,
    fraction_bits: 2,
    largest: 0x7b,
    number: 4215,
};

impl Encoding {
    fn sign(self) -> u32 {
        1 << (self.bits - 1)
    }

    pub fn feature(self) -> &'static str {
        if self.bits == 16 {
            "shader_b_float16_type"
        } else {
            "shader_float8"
        }
    }

    /// The capabilities and the extension of a shader with this type.
    pub fn preamble(self) -> &'static str {
        match self.bits {
            16 => {
                r#"OpCapability BFloat16TypeKHR OpCapability BFloat16DotProductKHR
                OpCapability BFloat16CooperativeMatrixKHR OpExtension "SPV_KHR_bfloat16""#
            }
            _ => {
                r#"OpCapability Float8EXT OpCapability Float8CooperativeMatrixEXT OpExtension "SPV_EXT_float8""#
            }
        }
    }

    /// Declares `%small`, in raw words. Debian 12's assembler knows no encodings.
    pub fn declaration(self) -> String {
        format!("OpNop !0x00040016 %small {} {}", self.bits, self.number)
    }

    /// What the fields of a magnitude stand for, even where they are past the largest.
    fn magnitude(self, bits: u32) -> f64 {
        let bias = (1 << (self.bits - self.fraction_bits - 2)) - 1;
        let exponent = (bits >> self.fraction_bits) as i32;
        let fraction =
            f64::from(bits % (1 << self.fraction_bits)) / f64::from(1 << self.fraction_bits);
        match exponent {
            0 => fraction * 2f64.powi(1 - bias),
            _ => (1.0 + fraction) * 2f64.powi(exponent - bias),
        }
    }

    fn value(self, bits: u32) -> f64 {
        let size = match bits % self.sign() {
            size if size <= self.largest => self.magnitude(size),
            size if size == self.largest + 1 && self.number != E4M3.number => f64::INFINITY,
            _ => f64::NAN,
        };
        if bits < self.sign() { size } else { -size }
    }

    /// The bits of the nearest value, or of the even one of two, found by bisection.
    pub fn nearest(self, value: f64) -> u32 {
        let (mut below, mut above) = (0, self.largest + 1);
        while above - below > 1 {
            let middle = (below + above) / 2;
            *if self.magnitude(middle) <= value.abs() {
                &mut below
            } else {
                &mut above
            } = middle;
        }
        let middle = (self.magnitude(below) + self.magnitude(above)) / 2.0;
        let goes_up = value.abs() > middle || value.abs() == middle && below % 2 == 1;
        (below + u32::from(goes_up)) | (u32::from(value.is_sign_negative()) * self.sign())
    }

    /// Each value, each midpoint between two, and the infinities and a NaN.
    fn landmarks(self) -> impl Iterator<Item = f64> {
        let around = move |bits| {
            let [own, next] = [bits, bits + 1].map(|it| self.magnitude(it));
            [own, (own + next) / 2.0]
        };
        let sizes = (0..=self.largest + 1)
            .flat_map(around)
            .chain([1e30, f64::INFINITY, f64::NAN]);
        sizes.flat_map(|size| [size, -size])
    }
}

/// A shader in which `body` makes `%y` from `%x`. Both are 64-bit integers, with a narrower value
/// in their low bits.
pub(super) fn shader(encoding: Encoding, decorations: &str, body: &str) -> Outcome<Kernel> {
    let Encoding { bits, .. } = encoding;
    let source = format!(
        "OpCapability Shader OpCapability Int8 OpCapability Int16 OpCapability Int64 OpCapability Float16
        OpCapability Float64 OpCapability VulkanMemoryModel {} OpMemoryModel Logical Vulkan
        OpEntryPoint GLCompute %main \"main\" %src %dst %id OpExecutionMode %main LocalSize {WIDTH} 1 1
        OpDecorate %id BuiltIn GlobalInvocationId OpDecorate %longs ArrayStride 8
        OpDecorate %Block Block OpMemberDecorate %Block 0 Offset 0
        OpDecorate %src DescriptorSet 0 OpDecorate %src Binding 0 OpDecorate %dst DescriptorSet 0 OpDecorate %dst Binding 1
        {decorations}
        %void = OpTypeVoid %fn = OpTypeFunction %void %u8 = OpTypeInt 8 0 %u16 = OpTypeInt 16 0
        %u32 = OpTypeInt 32 0 %u64 = OpTypeInt 64 0 %f16 = OpTypeFloat 16 %f32 = OpTypeFloat 32 %f64 = OpTypeFloat 64
        {} %small4 = OpTypeVector %small 4 %f32x4 = OpTypeVector %f32 4 %uvec3 = OpTypeVector %u32 3
        %zero = OpConstant %u32 0 %longs = OpTypeRuntimeArray %u64 %Block = OpTypeStruct %longs
        %to_block = OpTypePointer StorageBuffer %Block %to_long = OpTypePointer StorageBuffer %u64
        %to_ids = OpTypePointer Input %uvec3 %id = OpVariable %to_ids Input
        %src = OpVariable %to_block StorageBuffer %dst = OpVariable %to_block StorageBuffer
        %main = OpFunction %void None %fn %entry = OpLabel
        %ids = OpLoad %uvec3 %id %at = OpCompositeExtract %u32 %ids 0
        %from = OpAccessChain %to_long %src %zero %at %to = OpAccessChain %to_long %dst %zero %at
        %x = OpLoad %u64 %from {} OpStore %to %y OpReturn OpFunctionEnd",
        encoding.preamble(),
        encoding.declaration(),
        body.replace("%own", &format!("%u{bits}")),
    );
    Ok(Kernel::new(compile::assemble(&source)?))
}

/// Gives `%y` for each `%x`.
pub(super) fn apply(gpu: &Gpu, kernel: Kernel, inputs: &[u64]) -> Outcome<Vec<u64>> {
    let mut padded = inputs.to_vec();
    padded.resize(inputs.len().next_multiple_of(WIDTH), 0);
    let kernel = kernel.groups((padded.len() / WIDTH) as u32);
    kernel.run(gpu, &padded, &vec![0; padded.len()])
}

/// Code that makes `%wide`, a number of the type `ty` and so many `bits`, from `%x`.
pub(super) fn taking(ty: &str, bits: u32) -> String {
    let cut = if bits == 64 {
        "OpCopyObject"
    } else {
        "OpUConvert"
    };
    let cast = if ty.starts_with("%u") {
        "OpCopyObject"
    } else {
        "OpBitcast"
    };
    format!("%low = {cut} %u{bits} %x %wide = {cast} {ty} %low")
}

/// Code that makes `%y` from `%narrow`.
pub(super) const GIVING: &str = "%bits = OpBitcast %own %narrow %y = OpUConvert %u64 %bits";

fn is_same(x: f64, y: f64) -> bool {
    x.to_bits() == y.to_bits() || x.is_nan() && y.is_nan()
}

fn widens(gpu: &Gpu, encoding: Encoding) -> Outcome {
    type Read = fn(u64) -> f64;
    let targets: [(u32, Read); 3] = [
        (16, |bits| f16::from_bits(bits as u16).into()),
        (32, |bits| f32::from_bits(bits as u32).into()),
        (64, f64::from_bits),
    ];
    let codes = Vec::from_iter(0..1 << encoding.bits);
    for (bits, read) in targets {
        let extend = if bits == 64 {
            "OpCopyObject"
        } else {
            "OpUConvert"
        };
        let body = format!(
            "{} %float = OpFConvert %f{bits} %wide %bits = OpBitcast %u{bits} %float %y = {extend} %u64 %bits",
            taking("%small", encoding.bits)
        );
        for (&code, got) in codes
            .iter()
            .zip(apply(gpu, shader(encoding, "", &body)?, &codes)?)
        {
            let exact = encoding.value(code as u32);
            let expected = if bits == 16 {
                f16::from_f64(exact).into()
            } else {
                exact
            };
            let may_be_flushed = bits == 64 && exact.abs() < f32::MIN_POSITIVE.into();
            let got = read(got);
            ensure!(
                is_same(got, expected) || may_be_flushed && got == 0.0,
                "{code:#x} gives {got} in {bits} bits, not {expected}"
            );
        }
    }
    Ok(())
}

/// Values of one type, each with its bits.
struct Source {
    ty: &'static str,
    bits: u32,
    op: &'static str,
    values: Vec<(u64, f64)>,
}

fn sources(encoding: Encoding) -> Vec<Source> {
    let float = |ty, bits, values| Source {
        ty,
        bits,
        op: "OpFConvert",
        values,
    };
    let halves = (0..=u16::MAX).map(|bits| (bits.into(), f16::from_bits(bits).into()));
    let singles = encoding
        .landmarks()
        .map(|it| it as f32)
        .flat_map(|it| [it.next_down(), it, it.next_up()]);
    // A NaN whose payload lies only in the bits that are dropped must stay one.
    let singles = singles.chain([0x7f80_0001, u32::MAX].map(f32::from_bits));
    let doubles = encoding
        .landmarks()
        .flat_map(|it| [it.next_down(), it, it.next_up()]);
    // SPIR-V converts to `bfloat16` by way of 32 bits, where a denormal may be flushed.
    let doubles = doubles.filter(|&it| encoding.bits == 8 || it.abs() > 1e-37);
    let through_single = |it: f64| {
        if encoding.bits == 16 {
            f64::from(it as f32)
        } else {
            it
        }
    };
    let integers = (-70_000..70_000).chain([i32::MIN, i32::MAX]);
    let integer = |op, read: fn(i32) -> f64| Source {
        ty: "%u32",
        bits: 32,
        op,
        values: integers
            .clone()
            .map(|it| (u64::from(it as u32), read(it)))
            .collect(),
    };
    vec![
        float("%f16", 16, halves.collect()),
        float(
            "%f32",
            32,
            singles.map(|it| (it.to_bits().into(), it.into())).collect(),
        ),
        float(
            "%f64",
            64,
            doubles
                .map(|it| (it.to_bits(), through_single(it)))
                .collect(),
        ),
        integer("OpConvertSToF", |it| it.into()),
        integer("OpConvertUToF", |it| (it as u32).into()),
    ]
}

fn narrows(gpu: &Gpu, encoding: Encoding, saturates: bool) -> Outcome {
    let decoration = if saturates {
        "OpDecorate %narrow !4216"
    } else {
        ""
    };
    for Source {
        ty,
        bits,
        op,
        values,
    } in sources(encoding)
    {
        let body = format!("{} %narrow = {op} %small %wide {GIVING}", taking(ty, bits));
        let inputs: Vec<u64> = values.iter().map(|&(bits, _)| bits).collect();
        let results = apply(gpu, shader(encoding, decoration, &body)?, &inputs)?;
        for ((_, value), got) in values.into_iter().zip(results) {
            let mut expected = encoding.nearest(value);
            if saturates && expected % encoding.sign() > encoding.largest {
                expected -= 1;
            }
            let expected = if value.is_nan() {
                value
            } else {
                encoding.value(expected)
            };
            let got = encoding.value(got as u32);
            ensure!(
                is_same(got, expected),
                "{op} of the {ty} {value:e} gives {got:e}, not {expected:e}"
            );
        }
    }
    Ok(())
}

fn truncates_to_integers(gpu: &Gpu, encoding: Encoding) -> Outcome {
    let fits = |&code: &u64| encoding.value(code as u32).abs() < 1e18;
    let codes: Vec<u64> = (0..1 << encoding.bits).filter(fits).collect();
    let body = format!(
        "{} %y = OpConvertFToS %u64 %wide",
        taking("%small", encoding.bits)
    );
    for (&code, got) in codes
        .iter()
        .zip(apply(gpu, shader(encoding, "", &body)?, &codes)?)
    {
        let expected = encoding.value(code as u32) as i64;
        ensure!(
            got as i64 == expected,
            "{code:#x} gives {got}, not {expected}"
        );
    }
    Ok(())
}

/// The sums are small enough to be exact.
fn multiplies_vectors(gpu: &Gpu) -> Outcome {
    gpu.require("shader_b_float16_dot_product")?;
    let mut random = fastrand::Rng::with_seed(1);
    let vectors: Vec<[f64; 4]> = (0..256)
        .map(|_| [(); 4].map(|()| random.i32(-7..8).into()))
        .collect();
    let pack = |vector: &[f64; 4]| {
        vector
            .iter()
            .rfold(0, |bits, &it| bits << 16 | u64::from(BFLOAT16.nearest(it)))
    };
    let body = format!(
        "%u = OpBitcast %small4 %x %v = OpVectorShuffle %small4 %u %u 1 2 3 3 %narrow = OpDot %small %u %v {GIVING}"
    );
    let results = apply(
        gpu,
        shader(BFLOAT16, "", &body)?,
        &Vec::from_iter(vectors.iter().map(pack)),
    )?;
    for ([a, b, c, d], got) in vectors.into_iter().zip(results) {
        let expected = a * b + b * c + c * d + d * d;
        ensure!(
            BFLOAT16.value(got as u32) == expected,
            "{got:#x} is not {expected}"
        );
    }
    Ok(())
}

pub fn cases() -> Vec<Case> {
    let mut cases = vec![Case::new("encodings.bfloat16.dot", multiplies_vectors)];
    for encoding in [BFLOAT16, E4M3, E5M2] {
        let case = |name: &str, body: fn(&Gpu, Encoding) -> Outcome| {
            Case::new(format!("encodings.{}.{name}", encoding.name), move |gpu| {
                gpu.require(encoding.feature())?;
                body(gpu, encoding)
            })
        };
        cases.push(case("to_integer", truncates_to_integers));
        // Vulkan leaves the direction of rounding open.
        cases.push(case("widen", widens).hornito_only());
        cases.push(case("narrow", |gpu, it| narrows(gpu, it, false)).hornito_only());
        if encoding.bits == 8 {
            cases.push(case("saturate", |gpu, it| narrows(gpu, it, true)).hornito_only());
        }
    }
    cases.into_iter().map(Case::newer_than_layer).collect()
}
