//! Cooperative matrices: each product that the device offers, at each subgroup size, in both
//! layouts. The submodules have what `VK_NV_cooperative_matrix2` adds.

mod flexible;
mod operations;
pub(super) mod program;
pub(super) mod tensors;

use half::f16;
use hornito_registry::khr;
use hornito_registry::vk::{self, ComponentTypeKHR as Type};

use self::program::Holders;
use super::encodings::{BFLOAT16, E4M3, E5M2, Encoding};
use super::subgroup::SIZES;
use crate::harness::{Case, Gpu, Outcome, Stop, ensure, ensure_same};

/// The subgroups in a workgroup. The second is idle, and each of the others computes a product. A
/// workgroup that holds the matrices computes that of its first.
const SUBGROUPS: u32 = 3;
const WORKGROUPS: u32 = 2;
/// The words from one row or column to the next.
const STRIDE: u32 = 52;
/// The words from one matrix to the next.
const SLOT: u32 = 48 * STRIDE;
const UNTOUCHED: u8 = 0xa5;

// The bits of SPIR-V's Cooperative Matrix Operands.
const SIGNED_A_AND_B: u32 = 0x3;
const SIGNED_C_AND_RESULT: u32 = 0xc;
const SATURATING_ACCUMULATION: u32 = 0x10;

/// The type of a matrix's elements.
struct Component {
    /// Its id in the shader.
    id: &'static str,
    bytes: usize,
    /// `None` for a float.
    is_signed: Option<bool>,
}

fn encoding(ty: Type) -> Option<Encoding> {
    match ty {
        vk::COMPONENT_TYPE_BFLOAT16_KHR => Some(BFLOAT16),
        vk::COMPONENT_TYPE_FLOAT8_E4M3_EXT => Some(E4M3),
        vk::COMPONENT_TYPE_FLOAT8_E5M2_EXT => Some(E5M2),
        _ => None,
    }
}

fn describe(ty: Type) -> Option<Component> {
    let (id, bytes, is_signed) = match ty {
        Type::FLOAT16 => ("%half", 2, None),
        Type::FLOAT32 => ("%float", 4, None),
        Type::SINT8 => ("%char", 1, Some(true)),
        Type::UINT8 => ("%uchar", 1, Some(false)),
        Type::SINT16 => ("%short", 2, Some(true)),
        Type::UINT16 => ("%ushort", 2, Some(false)),
        Type::SINT32 => ("%int", 4, Some(true)),
        Type::UINT32 => ("%u", 4, Some(false)),
        _ => ("%small", encoding(ty)?.bits as usize / 8, None),
    };
    Some(Component {
        id,
        bytes,
        is_signed,
    })
}

#[derive(Clone, Copy)]
struct Matrix {
    ty: Type,
    rows: u32,
    columns: u32,
    column_major: bool,
}

impl Matrix {
    /// Writes the matrix to slot number `slot`.
    fn put(self, bytes: &mut [u8], slot: u32, element: impl Fn(u32, u32) -> i64) {
        let size = describe(self.ty).map_or(0, |component| component.bytes);
        for (row, column) in
            (0..self.rows).flat_map(|row| (0..self.columns).map(move |column| (row, column)))
        {
            let value = element(row, column);
            let bits = match self.ty {
                Type::FLOAT16 => f16::from_f32(value as f32).to_bits().into(),
                Type::FLOAT32 => (value as f32).to_bits(),
                ty => encoding(ty).map_or(value as u32, |it| it.nearest(value as f64)),
            };
            let (outer, inner) = if self.column_major {
                (column, row)
            } else {
                (row, column)
            };
            let at = 4 * (slot * SLOT + outer * STRIDE) as usize + inner as usize * size;
            bytes[at..at + size].copy_from_slice(&bits.to_le_bytes()[..size]);
        }
    }
}

/// Stores `a * b + (c + 1)`, where the 1 is a constant matrix times a scalar, and is added one
/// component at a time.
fn shader(
    product: &vk::CooperativeMatrixPropertiesKHR<'_>,
    holders: Holders,
    layouts: [bool; 3],
) -> Option<String> {
    let Component {
        id: factor,
        is_signed: signed,
        ..
    } = describe(product.a_type)?;
    let Component {
        id: sum,
        is_signed: signed_sum,
        ..
    } = describe(product.c_type)?;
    let m = product.m_size;
    let n = product.n_size;
    let k = product.k_size;
    let (invocations, subgroup) = match holders {
        Holders::Subgroup(size) => (size * SUBGROUPS, "OpLoad %u %subgroup_id"),
        Holders::Workgroup(size) => (size, "OpCopyObject %u %0"),
    };
    let scope = holders.scope();
    let small = encoding(product.a_type);
    let preamble = small.map_or("", Encoding::preamble);
    let declaration = small.map(Encoding::declaration).unwrap_or_default();
    let operands = u32::from(signed == Some(true)) * SIGNED_A_AND_B
        + u32::from(signed_sum == Some(true)) * SIGNED_C_AND_RESULT
        + product.saturating_accumulation * SATURATING_ACCUMULATION;
    let add = if signed.is_some() { "OpIAdd" } else { "OpFAdd" };
    let unit = if signed_sum == Some(false) { "1" } else { "-1" };
    // There is no arithmetic on `bfloat16`, so the 1 is then added to 32-bit floats.
    let (wide, convert) = if sum == "%small" {
        ("%float", "OpFConvert")
    } else {
        (sum, "OpCopyObject")
    };
    let (wide_matrix, wide_type) = match wide == sum {
        true => ("%C", String::new()),
        false => (
            "%W",
            format!("%W = OpTypeCooperativeMatrixKHR {wide} %{scope} %m %n %2"),
        ),
    };
    let [a, b, c] = layouts.map(u32::from);
    Some(format!(
        "OpCapability Shader OpCapability VulkanMemoryModel OpCapability Float16 OpCapability Int8
        OpCapability Int16 OpCapability GroupNonUniform OpCapability CooperativeMatrixKHR {preamble}
        OpExtension \"SPV_KHR_cooperative_matrix\" OpMemoryModel Logical Vulkan
        OpEntryPoint GLCompute %main \"main\" %src %dst %subgroup_id %workgroup_id
        OpExecutionMode %main LocalSize {invocations} 1 1
        OpDecorate %subgroup_id BuiltIn SubgroupId OpDecorate %workgroup_id BuiltIn WorkgroupId
        OpDecorate %words ArrayStride 4 OpDecorate %Block Block OpMemberDecorate %Block 0 Offset 0
        OpDecorate %src DescriptorSet 0 OpDecorate %src Binding 0
        OpDecorate %dst DescriptorSet 0 OpDecorate %dst Binding 1
        %void = OpTypeVoid %fn = OpTypeFunction %void %bool = OpTypeBool %u = OpTypeInt 32 0 %int = OpTypeInt 32 1
        %char = OpTypeInt 8 1 %uchar = OpTypeInt 8 0 %half = OpTypeFloat 16 %float = OpTypeFloat 32
        %short = OpTypeInt 16 1 %ushort = OpTypeInt 16 0 {declaration}
        %0 = OpConstant %u 0 %1 = OpConstant %u 1 %2 = OpConstant %u 2 %3 = OpConstant %u 3
        %m = OpSpecConstant %u {m} %n = OpSpecConstant %u {n} %k = OpSpecConstant %u {k}
        %stride = OpConstant %u {STRIDE} %slot = OpConstant %u {SLOT} %subgroups = OpConstant %u {SUBGROUPS}
        %unit = OpConstant {wide} {unit}
        %A = OpTypeCooperativeMatrixKHR {factor} %{scope} %m %k %0
        %B = OpTypeCooperativeMatrixKHR {factor} %{scope} %k %n %1
        %C = OpTypeCooperativeMatrixKHR {sum} %{scope} %m %n %2
        {wide_type} %ones = OpConstantComposite {wide_matrix} %unit
        %words = OpTypeRuntimeArray %u %Block = OpTypeStruct %words %uvec3 = OpTypeVector %u 3
        %to_block = OpTypePointer StorageBuffer %Block %to_word = OpTypePointer StorageBuffer %u
        %to_id = OpTypePointer Input %u %to_ids = OpTypePointer Input %uvec3
        %to_matrix = OpTypePointer Function {wide_matrix} %to_sum = OpTypePointer Function {wide}
        %src = OpVariable %to_block StorageBuffer %dst = OpVariable %to_block StorageBuffer
        %subgroup_id = OpVariable %to_id Input %workgroup_id = OpVariable %to_ids Input
        %main = OpFunction %void None %fn %entry = OpLabel
        %addend = OpVariable %to_matrix Function %increment = OpVariable %to_matrix Function
        %scaled = OpMatrixTimesScalar {wide_matrix} %ones %unit OpStore %increment %scaled
        %subgroup = {subgroup} %ids = OpLoad %uvec3 %workgroup_id %workgroup = OpCompositeExtract %u %ids 0
        %before = OpIMul %u %workgroup %subgroups %index = OpIAdd %u %before %subgroup
        %busy = OpINotEqual %bool %subgroup %1
        OpSelectionMerge %end None OpBranchConditional %busy %work %end
        %work = OpLabel
        %out = OpIMul %u %index %slot %at_a = OpIMul %u %out %3
        %at_b = OpIAdd %u %at_a %slot %at_c = OpIAdd %u %at_b %slot
        %to_a = OpAccessChain %to_word %src %0 %at_a %to_b = OpAccessChain %to_word %src %0 %at_b
        %to_c = OpAccessChain %to_word %src %0 %at_c %to_d = OpAccessChain %to_word %dst %0 %out
        %a = OpCooperativeMatrixLoadKHR %A %to_a %{a} %stride
        %b = OpCooperativeMatrixLoadKHR %B %to_b %{b} %stride
        %c = OpCooperativeMatrixLoadKHR %C %to_c %{c} %stride
        %length = OpCooperativeMatrixLengthKHR %u {wide_matrix}
        %widened = {convert} {wide_matrix} %c OpStore %addend %widened OpBranch %loop
        %loop = OpLabel %i = OpPhi %u %0 %work %next %loop
        %to_old = OpAccessChain %to_sum %addend %i %to_step = OpAccessChain %to_sum %increment %i
        %old = OpLoad {wide} %to_old %step = OpLoad {wide} %to_step %new = {add} {wide} %old %step OpStore %to_old %new
        %next = OpIAdd %u %i %1 %more = OpULessThan %bool %next %length
        OpLoopMerge %done %loop None OpBranchConditional %more %loop %done
        %done = OpLabel %added = OpLoad {wide_matrix} %addend %larger = {convert} %C %added
        %d = OpCooperativeMatrixMulAddKHR %C %a %b %larger {operands}
        OpCooperativeMatrixStoreKHR %to_d %d %{c} %stride
        OpBranch %end %end = OpLabel OpReturn OpFunctionEnd"
    ))
}

pub(super) fn check(
    gpu: &Gpu,
    product: &vk::CooperativeMatrixPropertiesKHR<'_>,
    size: u32,
    layouts: [bool; 3],
) -> Outcome {
    check_held_by(gpu, product, Holders::Subgroup(size), layouts)
}

fn check_held_by(
    gpu: &Gpu,
    product: &vk::CooperativeMatrixPropertiesKHR<'_>,
    holders: Holders,
    layouts: [bool; 3],
) -> Outcome {
    let unknown = || {
        Stop::Failed(format!(
            "the case has no model for {:?} and {:?}",
            product.a_type, product.c_type
        ))
    };
    let source = shader(product, holders, layouts).ok_or_else(unknown)?;
    let m = product.m_size;
    let n = product.n_size;
    let k = product.k_size;
    let [a, b, c] = [
        (product.a_type, m, k, 0),
        (product.b_type, k, n, 1),
        (product.c_type, m, n, 2),
    ]
    .map(|(ty, rows, columns, index)| Matrix {
        ty,
        rows,
        columns,
        column_major: layouts[index],
    });
    // Floats stay small enough to be exact. Integer sums start near the ends of their range.
    let range = |ty, float_range| match describe(ty) {
        Some(Component {
            bytes,
            is_signed: Some(true),
            ..
        }) => -(1 << (8 * bytes - 1))..=(1 << (8 * bytes - 1)) - 1,
        Some(Component {
            bytes,
            is_signed: Some(false),
            ..
        }) => 0..=(1i64 << (8 * bytes)) - 1,
        _ => float_range,
    };
    let has_few_bits = encoding(product.c_type).is_some();
    let mut factors = range(product.a_type, if has_few_bits { -2..=2 } else { -7..=7 });
    let sums = range(
        product.c_type,
        if has_few_bits { -60..=60 } else { -500..=500 },
    );
    if product.saturating_accumulation == vk::TRUE {
        // Only the last addition may overflow.
        let most = (sums.end() / i64::from(k)).isqrt();
        factors = *factors.start().max(&-most)..=*factors.end().min(&most);
    }
    let low = *sums.start();
    let high = *sums.end() - 1;
    let margin = (sums.end() - sums.start()).min(1 << 20) - 1;
    let slots = SUBGROUPS * WORKGROUPS;
    let mut src = vec![UNTOUCHED; (12 * slots * SLOT) as usize];
    let mut expected = vec![UNTOUCHED; (4 * slots * SLOT) as usize];
    let mut random = fastrand::Rng::with_seed(holders.count().into());
    let is_busy = |slot: &u32| match holders {
        Holders::Subgroup(_) => slot % SUBGROUPS != 1,
        Holders::Workgroup(_) => slot.is_multiple_of(SUBGROUPS),
    };
    for slot in (0..slots).filter(is_busy) {
        let [x, y] = [m * k, k * n].map(|count| {
            (0..count)
                .map(|_| random.i64(factors.clone()))
                .collect::<Vec<_>>()
        });
        let near_an_end = |_| {
            if random.bool() {
                low + random.i64(0..margin)
            } else {
                high - random.i64(0..margin)
            }
        };
        let z: Vec<i64> = (0..m * n).map(near_an_end).collect();
        let x = |row, column| x[(row * k + column) as usize];
        let y = |row, column| y[(row * n + column) as usize];
        let z = |row, column| z[(row * n + column) as usize];
        a.put(&mut src, 3 * slot, x);
        b.put(&mut src, 3 * slot + 1, y);
        c.put(&mut src, 3 * slot + 2, z);
        c.put(&mut expected, slot, |row, column| {
            let terms = (0..k).map(|step| x(row, step).wrapping_mul(y(step, column)));
            let sum = terms.fold(z(row, column) + 1, i64::wrapping_add);
            if product.saturating_accumulation == vk::TRUE {
                sum.clamp(*sums.start(), *sums.end())
            } else {
                sum
            }
        });
    }
    let kernel = holders.kernel(&source)?.groups(WORKGROUPS);
    ensure_same(
        &kernel.run(gpu, &src, &vec![UNTOUCHED; expected.len()])?,
        &expected,
    )
}

pub fn cases() -> Vec<Case> {
    let layouts = [
        ("row_major", [false; 3]),
        ("mixed", [false, true, false]),
        ("column_major", [true; 3]),
    ];
    let case = |size: u32, (name, layouts): (&str, [bool; 3])| {
        Case::new(format!("cooperative.{name}.size{size}"), move |gpu| {
            gpu.require("cooperative_matrix")?;
            let queries = khr::cooperative_matrix::Instance::new(gpu.entry(), &gpu.instance);
            // SAFETY: the physical device is live, and has the extension.
            let products =
                unsafe { queries.get_physical_device_cooperative_matrix_properties(gpu.physical) }?;
            ensure!(!products.is_empty(), "no product is on offer");
            products
                .iter()
                .try_for_each(|product| check(gpu, product, size, layouts))
        })
    };
    let sizes = SIZES.into_iter().enumerate();
    sizes
        .flat_map(|(index, size)| [index, index + 1].map(|index| case(size, layouts[index % 3])))
        .chain(
            [flexible::cases(), operations::cases(), tensors::cases()]
                .into_iter()
                .flatten(),
        )
        .map(Case::newer_than_layer)
        .collect()
}
