//! The products of cooperative matrices on offer. Hornito's own have the shapes of common GPUs and of
//! lavapipe, and each works with subgroups of any size.

use hornito_registry::vk::{self, ComponentTypeKHR as Type};
use hornito_tools::device::vendor;

use super::{Description, Features};

const BFLOAT16: Type = vk::COMPONENT_TYPE_BFLOAT16_KHR;
const FLOAT8: [Type; 2] = [
    vk::COMPONENT_TYPE_FLOAT8_E4M3_EXT,
    vk::COMPONENT_TYPE_FLOAT8_E5M2_EXT,
];

/// The sizes of the workgroups that may be the scope of a matrix.
const WORKGROUPS: [u32; 4] = [32, 64, 128, LARGEST_WORKGROUP];
pub(super) const LARGEST_WORKGROUP: u32 = 256;

/// The shape and the types of a product, in Vulkan's structure. Its `pNext` is null.
pub(crate) type MatrixProduct = vk::CooperativeMatrixPropertiesKHR<'static>;

/// M, N and K. Apps take the first that suits them, so the fastest leads.
type Shapes = &'static [[u32; 3]];

const SQUARE: Shapes = &[[16, 16, 16]];

fn product(
    [m_size, n_size, k_size]: [u32; 3],
    factors: Type,
    sums: Type,
    saturates: bool,
) -> MatrixProduct {
    MatrixProduct {
        m_size,
        n_size,
        k_size,
        a_type: factors,
        b_type: factors,
        c_type: sums,
        result_type: sums,
        saturating_accumulation: saturates.into(),
        scope: vk::ScopeKHR::SUBGROUP,
        ..Default::default()
    }
}

fn has_same_types(x: &MatrixProduct, y: &MatrixProduct) -> bool {
    x.a_type == y.a_type
        && x.c_type == y.c_type
        && x.saturating_accumulation == y.saturating_accumulation
}

/// The product that the strict device leaves out, since no right answer to it passes Khronos's
/// suite. That compares a sign-extended result with a reference that it has cut to 8 bits.
pub(super) fn disputed() -> MatrixProduct {
    product([16; 3], Type::SINT8, Type::SINT8, false)
}

#[derive(Default)]
struct Products(Vec<MatrixProduct>);

impl Products {
    fn offer(&mut self, shapes: Shapes, factors: Type, sums: Type, saturates: bool) {
        let of_shape = |&shape| product(shape, factors, sums, saturates);
        self.0.extend(shapes.iter().map(of_shape));
    }

    fn offer_bytes(&mut self, shapes: Shapes, saturates: bool) {
        self.offer(shapes, Type::SINT8, Type::SINT32, saturates);
        self.offer(shapes, Type::UINT8, Type::UINT32, saturates);
    }

    fn offer_small_floats(&mut self, halves: Shapes, bytes: Shapes) {
        self.offer(halves, BFLOAT16, Type::FLOAT32, false);
        for factors in FLOAT8 {
            self.offer(bytes, factors, Type::FLOAT32, false);
            self.offer(bytes, factors, Type::FLOAT16, false);
        }
    }

    /// Adds what is missing for each of these `widths` to have sums of its own and of each wider one.
    fn complete_integers(&mut self, widths: [Type; 3]) {
        for (position, &factors) in widths.iter().enumerate() {
            for &sums in &widths[position..] {
                for saturates in [false, true] {
                    let new = product([16; 3], factors, sums, saturates);
                    if !self
                        .0
                        .iter()
                        .chain(&[disputed()])
                        .any(|it| has_same_types(it, &new))
                    {
                        self.0.push(new);
                    }
                }
            }
        }
    }
}

pub(super) fn implemented() -> Vec<MatrixProduct> {
    const FLOAT_SHAPES: Shapes = &[[16, 16, 16], [16, 8, 16]];
    const INTEGER_SHAPES: Shapes = &[[16, 16, 32], [16, 16, 16]];
    const LAVAPIPE_SHAPES: Shapes = &[[8, 8, 8]];
    let mut products = Products::default();
    products.offer(FLOAT_SHAPES, Type::FLOAT16, Type::FLOAT32, false);
    products.offer(FLOAT_SHAPES, Type::FLOAT16, Type::FLOAT16, false);
    products.offer(FLOAT_SHAPES, Type::FLOAT32, Type::FLOAT32, false);
    products.offer_bytes(INTEGER_SHAPES, false);
    products.offer_bytes(INTEGER_SHAPES, true);
    products.complete_integers([Type::SINT8, Type::SINT16, Type::SINT32]);
    products.complete_integers([Type::UINT8, Type::UINT16, Type::UINT32]);
    products.offer(SQUARE, Type::UINT8, Type::SINT32, false);
    products.offer_small_floats(FLOAT_SHAPES, INTEGER_SHAPES);
    products.offer(SQUARE, BFLOAT16, BFLOAT16, false);
    products.offer(LAVAPIPE_SHAPES, Type::FLOAT16, Type::FLOAT32, false);
    products.offer(LAVAPIPE_SHAPES, Type::FLOAT16, Type::FLOAT16, false);
    products.offer_bytes(LAVAPIPE_SHAPES, false);
    products.0
}

/// A vendor's products, if they are known. Profiles do not list them, so they are those of Mesa's
/// drivers: `nvk_physical_device.c`, `radv_physical_device.c`, `intel_device_info.c` and
/// `panvk_physical_device.c`. `bfloat16` and the 8-bit floats get the first shape of their width.
pub(super) fn of_gpu(vendor_id: u32, min_subgroup_size: u32) -> Option<Vec<MatrixProduct>> {
    let mut products = Products::default();
    let [halves, bytes]: [Shapes; 2] = match vendor_id {
        vendor::NVIDIA => [
            &[[16, 16, 16], [16, 8, 16], [16, 8, 8]],
            &[[16, 16, 32], [16, 8, 32], [16, 8, 16]],
        ],
        vendor::AMD => [SQUARE, SQUARE],
        // From Xe2 on, Intel's smallest subgroup and its products are 16 wide.
        vendor::INTEL if min_subgroup_size >= 16 => [&[[8, 16, 16]], &[[8, 16, 32]]],
        vendor::INTEL => [&[[8, 8, 16]], &[[8, 8, 32]]],
        // Its other products have 4 rows, which is fewer than Hornito's can.
        vendor::ARM => {
            products.offer(SQUARE, Type::FLOAT32, Type::FLOAT32, false);
            products.offer(&[[16, 32, 32]], Type::FLOAT16, Type::FLOAT32, false);
            return Some(products.0);
        }
        _ => return None,
    };
    products.offer(halves, Type::FLOAT16, Type::FLOAT16, false);
    products.offer(halves, Type::FLOAT16, Type::FLOAT32, false);
    products.offer_bytes(bytes, false);
    if vendor_id != vendor::INTEL {
        products.offer(bytes, Type::SINT8, Type::SINT32, true);
    }
    products.offer_small_floats(&halves[..1], &bytes[..1]);
    Some(products.0)
}

/// Whether a device with these features has matrices of the product's types.
pub(super) fn has_types(features: &Features, product: &MatrixProduct) -> bool {
    match product.a_type {
        BFLOAT16 => features.shader_b_float16_cooperative_matrix,
        factors if FLOAT8.contains(&factors) => features.shader_float8_cooperative_matrix,
        _ => true,
    }
}

/// A product each of whose sides may be any multiple of the smallest.
#[derive(Clone, Copy, Debug)]
pub(crate) struct FlexibleProduct {
    pub(crate) smallest: MatrixProduct,
    /// The invocations of a workgroup, if that is the scope and not the subgroup.
    pub(crate) workgroup: Option<u32>,
}

impl FlexibleProduct {
    pub(crate) fn properties(
        &self,
    ) -> vk::CooperativeMatrixFlexibleDimensionsPropertiesNV<'static> {
        let smallest = &self.smallest;
        vk::CooperativeMatrixFlexibleDimensionsPropertiesNV {
            m_granularity: smallest.m_size,
            n_granularity: smallest.n_size,
            k_granularity: smallest.k_size,
            a_type: smallest.a_type,
            b_type: smallest.b_type,
            c_type: smallest.c_type,
            result_type: smallest.result_type,
            saturating_accumulation: smallest.saturating_accumulation,
            scope: self
                .workgroup
                .map_or(vk::ScopeKHR::SUBGROUP, |_| vk::ScopeKHR::WORKGROUP),
            workgroup_invocations: self.workgroup.unwrap_or(0),
            ..Default::default()
        }
    }
}

/// For each scope, a flexible product with the types of each fixed one.
pub(super) fn flexible(device: &Description) -> Vec<FlexibleProduct> {
    let features = &device.features;
    let properties = &device.properties;
    let is_offered = |&size: &u32| {
        features.cooperative_matrix_workgroup_scope
            && size <= properties.cooperative_matrix_workgroup_scope_max_workgroup_size
    };
    let workgroups = WORKGROUPS.into_iter().filter(is_offered).map(Some);
    let mut products = Vec::<FlexibleProduct>::new();
    for fixed in device
        .matrix_products
        .iter()
        .filter(|_| features.cooperative_matrix_flexible_dimensions)
    {
        if products
            .iter()
            .any(|it| has_same_types(&it.smallest, fixed))
        {
            continue;
        }
        products.extend(
            [None]
                .into_iter()
                .chain(workgroups.clone())
                .map(|workgroup| {
                    let [m_size, n_size, k_size] = match (device.core.vendor_id, workgroup) {
                        // These two are the coarsest that ggml accepts of NVIDIA's driver.
                        (vendor::NVIDIA, Some(128)) => [32, 16, fixed.k_size],
                        (vendor::NVIDIA, Some(256)) => [32, 32, fixed.k_size],
                        (vendor::NVIDIA, Some(_)) => [16, 16, fixed.k_size],
                        (vendor::NVIDIA, None) => [16, 8, fixed.k_size],
                        (_, Some(_)) => [16; 3],
                        (_, None) => [8; 3],
                    };
                    let smallest = MatrixProduct {
                        m_size,
                        n_size,
                        k_size,
                        ..*fixed
                    };
                    FlexibleProduct {
                        smallest,
                        workgroup,
                    }
                }),
        );
    }
    products
}
