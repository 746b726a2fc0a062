//! The products of cooperative matrices on offer. Their shapes are those of common GPUs, and divide
//! among the invocations of a subgroup of any size.

use ash::vk::{self, ComponentTypeKHR as Type};

use super::PhysicalDevice;
use crate::abi::{Capacity, List};

/// M, N and K. Apps take the first that suits them, so the fastest leads.
const FLOAT_SHAPES: [[u32; 3]; 2] = [[16, 16, 16], [16, 8, 16]];
const INTEGER_SHAPES: [[u32; 3]; 2] = [[16, 16, 32], [16, 16, 16]];
const SQUARE: [[u32; 3]; 1] = [[16, 16, 16]];

/// The shapes, the type of the factors, the type of the sums, and whether they saturate.
const PRODUCTS: &[(&[[u32; 3]], Type, Type, bool)] = &[
    (&FLOAT_SHAPES, Type::FLOAT16, Type::FLOAT32, false),
    (&FLOAT_SHAPES, Type::FLOAT16, Type::FLOAT16, false),
    (&FLOAT_SHAPES, Type::FLOAT32, Type::FLOAT32, false),
    (&INTEGER_SHAPES, Type::SINT8, Type::SINT32, false),
    (&INTEGER_SHAPES, Type::UINT8, Type::UINT32, false),
    (&INTEGER_SHAPES, Type::SINT8, Type::SINT32, true),
    (&INTEGER_SHAPES, Type::UINT8, Type::UINT32, true),
    (&SQUARE, Type::SINT32, Type::SINT32, false),
    (&SQUARE, Type::UINT32, Type::UINT32, false),
    (&SQUARE, Type::UINT8, Type::SINT32, false),
    (&SQUARE, Type::UINT8, Type::UINT8, false),
];

pub(crate) fn enumerate(
    _: &PhysicalDevice,
    _: Capacity,
    list: List<vk::CooperativeMatrixPropertiesKHR>,
) -> vk::Result {
    let products = PRODUCTS
        .iter()
        .flat_map(|product| product.0.iter().map(move |&shape| (shape, *product)));
    list.fill(
        products,
        |out, ([m_size, n_size, k_size], (_, factor, sum, saturates))| {
            **out = vk::CooperativeMatrixPropertiesKHR {
                m_size,
                n_size,
                k_size,
                a_type: factor,
                b_type: factor,
                c_type: sum,
                result_type: sum,
                saturating_accumulation: saturates.into(),
                scope: vk::ScopeKHR::SUBGROUP,
                ..**out
            };
        },
    )
}
