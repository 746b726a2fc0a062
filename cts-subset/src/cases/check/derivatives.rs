//! Derivatives that only part of a quad reaches.

use hornito_registry::vk;

use super::pair;
use crate::cases::image::objects::{self, Bound, Image, Shape};
use crate::harness::{Case, Gpu, Kernel, Outcome, compile};

pub fn cases() -> Vec<Case> {
    vec![
        pair("undefined_operation.derivative", |gpu, is_bad| {
            let rows = if is_bad { 3 } else { 2 };
            run(
                gpu,
                &format!("if (id.y < {rows}) dst[index] = dFdx(float(id.x));"),
            )
        }),
        // Part of a quad may sample, if it does not use the result.
        pair("undefined_operation.implicit_level", |gpu, is_bad| {
            let rows = if is_bad { 3 } else { 2 };
            let body = format!(
                "if (id.y < 3) {{
                    float texel = texture(image, vec2(id) / 4).x;
                    if (id.y < {rows}) dst[index] = texel;
                }}"
            );
            run(gpu, &body)
        }),
    ]
}

fn run(gpu: &Gpu, body: &str) -> Outcome {
    let kernel = Kernel::new(compile::glsl_with_lines(&format!(
        "#extension GL_NV_compute_shader_derivatives : require
        layout(local_size_x = 4, local_size_y = 4, derivative_group_quadsNV) in;
        layout(binding = 1) buffer Destination {{ float dst[]; }};
        layout(binding = 2) uniform sampler2D image;
        void main() {{
            uvec2 id = gl_LocalInvocationID.xy;
            uint index = gl_LocalInvocationIndex;
            {body}
        }}"
    ))?);
    let shape = Shape::flat(vk::Format::R32_SFLOAT, 1, 1);
    let image = Image::holding(gpu, shape, vk::ImageUsageFlags::SAMPLED, &[1f32])?;
    let sampler = objects::sampler(gpu, &vk::SamplerCreateInfo::default())?;
    objects::run(gpu, &kernel, &[Bound::Combined(image.view()?, sampler)], 16).map(drop)
}
