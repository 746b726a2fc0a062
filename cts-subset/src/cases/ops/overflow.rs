//! Instructions whose precision is inherited from a formula, where a step of that formula
//! overflows. Khronos's suite expects the infinity to reach the result.

use crate::harness::{Case, Kernel};

const INFINITY: f32 = f32::INFINITY;

/// Checks the bits of an `expression` of `x` and `y`, for rows of `x`, `y` and the result.
fn case(name: &str, expression: &'static str, rows: &'static [[f32; 3]]) -> Case {
    Case::new(format!("ops.overflow.{name}"), move |gpu| {
        let source = format!(
            "#extension GL_EXT_spirv_intrinsics : require
            spirv_instruction(id = 140) float frem(float x, float y);
            void main() {{
                float x = uintBitsToFloat(src[3 * gid]), y = uintBitsToFloat(src[3 * gid + 1]);
                dst[gid] = floatBitsToUint({expression});
            }}"
        );
        let expected = rows.iter().map(|row| row[2].to_bits());
        Kernel::glsl(rows.len() as u32, &source)?.check(gpu, bytemuck::cast_slice(rows), expected)
    })
    .hornito_only()
}

pub fn cases() -> Vec<Case> {
    vec![
        case(
            "frem",
            "frem(x, y)",
            &[
                [-1e30, 1e-30, INFINITY],
                [1e30, 1e-30, -INFINITY],
                [-4.0, 2.0, -0.0],
            ],
        ),
        case(
            "sinh",
            "sinh(x)",
            &[[88.8, 0.0, INFINITY], [-89.4, 0.0, -INFINITY]],
        ),
        case(
            "sinh_is_finite_as_long_as_exp",
            "float(isinf(sinh(x)))",
            &[[88.72283, 0.0, 0.0], [88.72284, 0.0, 1.0]],
        ),
        case(
            "cosh",
            "cosh(x)",
            &[[88.8, 0.0, INFINITY], [-89.4, 0.0, INFINITY]],
        ),
    ]
}
