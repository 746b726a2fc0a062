//! The products of cooperative matrices on offer. Their shapes are those of common GPUs, and divide
//! among the invocations of a subgroup of any size.

use ash::vk::{self, ComponentTypeKHR as Type};

/// The shape and the types of a product, in Vulkan's structure. Its `pNext` is null.
pub(crate) type MatrixProduct = vk::CooperativeMatrixPropertiesKHR<'static>;

/// M, N and K. Apps take the first that suits them, so the fastest leads.
const FLOAT_SHAPES: &[[u32; 3]] = &[[16, 16, 16], [16, 8, 16]];
const INTEGER_SHAPES: &[[u32; 3]] = &[[16, 16, 32], [16, 16, 16]];
const SQUARE: &[[u32; 3]] = &[[16, 16, 16]];

pub(super) fn implemented() -> Vec<MatrixProduct> {
    let mut products = Vec::new();
    let mut offer = |shapes: &[[u32; 3]], factors, sums, saturates: bool| {
        products.extend(
            shapes
                .iter()
                .map(|&[m_size, n_size, k_size]| MatrixProduct {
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
                }),
        );
    };
    offer(FLOAT_SHAPES, Type::FLOAT16, Type::FLOAT32, false);
    offer(FLOAT_SHAPES, Type::FLOAT16, Type::FLOAT16, false);
    offer(FLOAT_SHAPES, Type::FLOAT32, Type::FLOAT32, false);
    offer(INTEGER_SHAPES, Type::SINT8, Type::SINT32, false);
    offer(INTEGER_SHAPES, Type::UINT8, Type::UINT32, false);
    offer(INTEGER_SHAPES, Type::SINT8, Type::SINT32, true);
    offer(INTEGER_SHAPES, Type::UINT8, Type::UINT32, true);
    offer(SQUARE, Type::SINT32, Type::SINT32, false);
    offer(SQUARE, Type::UINT32, Type::UINT32, false);
    offer(SQUARE, Type::UINT8, Type::SINT32, false);
    offer(SQUARE, Type::UINT8, Type::UINT8, false);
    products
}
