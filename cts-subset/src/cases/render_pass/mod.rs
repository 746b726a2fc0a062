//! Render passes that only clear and resolve.

// Nearly every line calls Vulkan, with arguments that the case has just made.
#![allow(unsafe_op_in_unsafe_fn)]

mod refusals;
pub(super) mod rig;
mod secondary;

use ash::vk::{self, Format, ImageAspectFlags as Aspects, ImageViewType as Kind};
use bytemuck::Pod;

use self::rig::{Attachment, Form, Pass, color, rectangle, usage};
use super::image::objects::{Bound, Image, LAYOUT, Shape, run};
use crate::harness::{Case, Gpu, Kernel, Outcome, Stop, ensure, ensure_same};

const SIZE: [u32; 3] = [9, 6, 3];
/// What a texel holds before a pass.
const OLD: u32 = 1;

pub fn cases() -> Vec<Case> {
    use Form::*;
    type Body = unsafe fn(&Gpu, Form) -> Outcome;
    let all = &[Older, Imageless, Dynamic, Resumed][..];
    let table: [(&str, Body, &[Form]); 12] = [
        ("a_clear_keeps_to_the_render_area", clears_area, all),
        ("rectangles_are_cleared", clears_rectangles, all),
        ("a_secondary_buffer_clears", secondary::clears, &all[..3]),
        (
            "a_condition_discards_clears",
            secondary::clears_on_conditions,
            &all[..1],
        ),
        ("the_view_mask_picks_layers", picks_layers, all),
        ("each_view_is_loaded_once", loads_views_once, &all[..2]),
        ("a_query_takes_a_slot_for_each_view", query_slots, &all[..3]),
        (
            "a_view_picks_slices_and_format",
            clears_slices,
            &[Older, Dynamic],
        ),
        ("floats_are_averaged", averages, all),
        ("integers_take_the_first_sample", first_sample, &all[2..]),
        ("depth_and_stencil_are_apart", depth_and_stencil, all),
        ("depth_and_stencil_are_resolved", resolves_depth, &all[1..]),
    ];
    let mut cases = Vec::new();
    for (name, body, forms) in table {
        for &form in forms {
            let name = format!("render_pass.{name}.{form:?}").to_lowercase();
            cases.push(Case::new(name, move |gpu| {
                require_graphics(gpu)?;
                // SAFETY: each body uses Vulkan as its specification allows.
                unsafe { body(gpu, form) }
            }));
        }
    }
    cases.extend(refusals::cases());
    cases
}

fn require_graphics(gpu: &Gpu) -> Outcome {
    // SAFETY: `physical` belongs to the live instance.
    let families = unsafe {
        gpu.instance
            .get_physical_device_queue_family_properties(gpu.physical)
    };
    if families[0].queue_flags.contains(vk::QueueFlags::GRAPHICS) {
        Ok(())
    } else {
        Err(Stop::Lacks("a graphics queue".into()))
    }
}

/// The value of each texel, from its column, row and layer.
fn picture<T>(texel: impl Fn(u32, u32, u32) -> T) -> Vec<T> {
    let [width, height, layers] = SIZE;
    let at = |i| texel(i % width, i / width % height, i / width / height);
    (0..width * height * layers).map(at).collect()
}

fn layered(format: Format) -> Shape {
    Shape::new(format, Kind::TYPE_2D_ARRAY, SIZE)
}

fn multisampled(format: Format) -> Shape {
    Shape {
        samples: vk::SampleCountFlags::TYPE_4,
        ..layered(format)
    }
}

fn old_image(gpu: &Gpu, shape: Shape) -> Outcome<Image<'_>> {
    Image::holding(gpu, shape, usage(shape), &picture(|_, _, _| OLD))
}

fn ensure_picture(image: &Image<'_>, texel: impl Fn(u32, u32, u32) -> u32) -> Outcome {
    ensure_same(&image.download::<u32>(0)?, &picture(texel))
}

/// A part of the images that touches none of their edges.
fn inner() -> vk::Rect2D {
    rectangle([2, 1], [5, 3])
}

fn is_inner(x: u32, y: u32) -> bool {
    (2..7).contains(&x) && (1..4).contains(&y)
}

/// Clears [`inner`] in the layer `layer`.
unsafe fn clear_inner(
    gpu: &Gpu,
    commands: vk::CommandBuffer,
    aspect_mask: Aspects,
    clear_value: vk::ClearValue,
    layer: u32,
) {
    let attachment = vk::ClearAttachment {
        aspect_mask,
        color_attachment: 0,
        clear_value,
    };
    let part = vk::ClearRect {
        rect: inner(),
        base_array_layer: layer,
        layer_count: 1,
    };
    gpu.device
        .cmd_clear_attachments(commands, &[attachment], &[part]);
}

unsafe fn clears_area(gpu: &Gpu, form: Form) -> Outcome {
    let image = old_image(gpu, layered(Format::R32_UINT))?;
    let pass = Pass {
        area: inner(),
        layers: 2,
        ..Pass::on(Attachment::of(&image)?.cleared_to(color([7; 4])))
    };
    pass.run(gpu, form)?;
    Pass::on(Attachment::of(&image)?).run(gpu, form)?;
    ensure_picture(
        &image,
        |x, y, z| if is_inner(x, y) && z < 2 { 7 } else { OLD },
    )
}

unsafe fn clears_rectangles(gpu: &Gpu, form: Form) -> Outcome {
    let image = old_image(gpu, layered(Format::R32_UINT))?;
    let pass = Pass::on(Attachment::of(&image)?.cleared_to(color([7; 4])));
    let prepared = pass.prepare(gpu, form)?;
    gpu.execute(|commands| {
        prepared.record(commands, |_| {
            clear_inner(gpu, commands, Aspects::COLOR, color([8; 4]), 1)
        })
    })?;
    ensure_picture(
        &image,
        |x, y, z| if is_inner(x, y) && z == 1 { 8 } else { 7 },
    )
}

/// Clears all of each view to 7 as it is loaded, and [`inner`] to 8 in the first subpass.
unsafe fn clear_views<'a>(gpu: &'a Gpu, form: Form, view_masks: &[u32]) -> Outcome<Image<'a>> {
    let image = old_image(gpu, layered(Format::R32_UINT))?;
    let output = vk::PipelineStageFlags::COLOR_ATTACHMENT_OUTPUT;
    let writes = vk::AccessFlags::COLOR_ATTACHMENT_WRITE;
    let after_previous = |subpass| {
        vk::SubpassDependency::default()
            .src_subpass(subpass - 1)
            .dst_subpass(subpass)
            .src_stage_mask(output)
            .dst_stage_mask(output)
            .src_access_mask(writes)
            .dst_access_mask(writes)
    };
    let pass = Pass {
        view_masks: view_masks.into(),
        dependencies: (1..view_masks.len() as u32).map(after_previous).collect(),
        ..Pass::on(Attachment::of(&image)?.cleared_to(color([7; 4])))
    };
    let prepared = pass.prepare(gpu, form)?;
    gpu.execute(|commands| {
        prepared.record(commands, |subpass| {
            if subpass == 0 {
                clear_inner(gpu, commands, Aspects::COLOR, color([8; 4]), 0);
            }
        })
    })?;
    Ok(image)
}

unsafe fn picks_layers(gpu: &Gpu, form: Form) -> Outcome {
    ensure_picture(&clear_views(gpu, form, &[0b101])?, |x, y, z| match z {
        1 => OLD,
        _ => 7 + u32::from(is_inner(x, y)),
    })
}

unsafe fn loads_views_once(gpu: &Gpu, form: Form) -> Outcome {
    ensure_picture(
        &clear_views(gpu, form, &[0b001, 0b011])?,
        |x, y, z| match z {
            0 => 7 + u32::from(is_inner(x, y)),
            1 => 7,
            _ => OLD,
        },
    )
}

unsafe fn query_slots(gpu: &Gpu, form: Form) -> Outcome {
    let device = &gpu.device;
    let image = old_image(gpu, layered(Format::R32_UINT))?;
    let pass = Pass {
        view_masks: vec![0b101],
        ..Pass::on(Attachment::of(&image)?)
    };
    let prepared = pass.prepare(gpu, form)?;
    let info = vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP);
    let pool = device.create_query_pool(&info.query_count(2), None)?;
    let pool = gpu.own(pool, ash::Device::destroy_query_pool);
    gpu.execute(|commands| {
        device.cmd_reset_query_pool(commands, pool, 0, 2);
        let stage = vk::PipelineStageFlags::BOTTOM_OF_PIPE;
        prepared.record(commands, |_| {
            device.cmd_write_timestamp(commands, stage, pool, 0)
        });
    })?;
    // This fails unless both are available.
    let mut times = [0_u64; 2];
    device.get_query_pool_results(pool, 0, &mut times, vk::QueryResultFlags::TYPE_64)?;
    ensure!(times[0] > 0, "the timestamps are {times:?}");
    Ok(())
}

unsafe fn clears_slices(gpu: &Gpu, form: Form) -> Outcome {
    let volume = old_image(gpu, Shape::new(Format::R32_UINT, Kind::TYPE_3D, SIZE))?;
    let format = Format::R8G8B8A8_UINT;
    let view = volume.view_with(|info| {
        let slices = info
            .subresource_range
            .level_count(1)
            .base_array_layer(1)
            .layer_count(2);
        info.view_type(Kind::TYPE_2D_ARRAY)
            .format(format)
            .subresource_range(slices)
    })?;
    let slices = Attachment {
        view,
        shape: Shape::new(format, Kind::TYPE_2D_ARRAY, [SIZE[0], SIZE[1], 2]),
        ..Attachment::of(&volume)?
    };
    Pass::on(slices.cleared_to(color([1, 2, 3, 4]))).run(gpu, form)?;
    ensure_picture(&volume, |_, _, z| if z > 0 { 0x0403_0201 } else { OLD })
}

/// Resolves [`inner`] of an image whose samples are 8 times the column, plus twice their number.
unsafe fn resolve_ramp(gpu: &Gpu, form: Form, format: Format) -> Outcome<Image<'_>> {
    let shape = multisampled(format);
    let samples = Image::new(gpu, shape, usage(shape))?;
    let (qualifier, prefix) = match format {
        Format::R32_UINT => ("r32ui", "u"),
        _ => ("r32f", ""),
    };
    let source = format!(
        "layout(binding = 2, {qualifier}) uniform {prefix}image2DMSArray samples;
        void main() {{
            ivec3 at = ivec3(gl_GlobalInvocationID);
            for (int i = 0; i < 4; i++) imageStore(samples, at, i, {prefix}vec4(8 * at.x + 2 * i));
        }}"
    );
    let bound = [Bound::Storage(&[samples.view()?])];
    run(gpu, &Kernel::glsl_3d(SIZE, &source)?, &bound, 0)?;
    let resolved = old_image(gpu, layered(format))?;
    let pass = Pass {
        area: inner(),
        resolved: Some(Attachment::of(&resolved)?),
        ..Pass::on(Attachment::of(&samples)?)
    };
    pass.run(gpu, form).map(|()| resolved)
}

unsafe fn averages(gpu: &Gpu, form: Form) -> Outcome {
    let resolved = resolve_ramp(gpu, form, Format::R32_SFLOAT)?;
    let is_right = picture(|x, y, _| {
        move |word: u32| match is_inner(x, y) {
            true => (f32::from_bits(word) - (8 * x + 3) as f32).abs() < 1e-3,
            false => word == OLD,
        }
    });
    for (index, (word, is_right)) in resolved.download(0)?.into_iter().zip(is_right).enumerate() {
        ensure!(is_right(word), "texel {index} is {}", f32::from_bits(word));
    }
    Ok(())
}

unsafe fn first_sample(gpu: &Gpu, form: Form) -> Outcome {
    let resolved = resolve_ramp(gpu, form, Format::R32_UINT)?;
    ensure_picture(
        &resolved,
        |x, y, _| if is_inner(x, y) { 8 * x } else { OLD },
    )
}

fn depth_stencil(depth: f32, stencil: u32) -> vk::ClearValue {
    let depth_stencil = vk::ClearDepthStencilValue { depth, stencil };
    vk::ClearValue { depth_stencil }
}

unsafe fn download_aspect<T: Pod>(
    gpu: &Gpu,
    image: &Image<'_>,
    aspect: Aspects,
) -> Outcome<Vec<T>> {
    let buffer = gpu.buffer(&picture(|_, _, _| T::zeroed()))?;
    let region = vk::BufferImageCopy::default()
        .image_subresource(image.shape.layers(0).aspect_mask(aspect))
        .image_extent(image.shape.extent(0));
    gpu.execute(|commands| {
        let device = &gpu.device;
        device.cmd_copy_image_to_buffer(commands, image.handle, LAYOUT, buffer.handle, &[region]);
    })?;
    Ok(buffer.read())
}

/// Runs a `pass` that clears both aspects and then a part of each, and checks `result` for that.
unsafe fn check_depth_and_stencil(
    gpu: &Gpu,
    form: Form,
    mut pass: Pass,
    result: &Image<'_>,
) -> Outcome {
    pass.main = pass.main.cleared_to(depth_stencil(0.25, 3));
    let prepared = pass.prepare(gpu, form)?;
    gpu.execute(|commands| {
        prepared.record(commands, |_| {
            clear_inner(gpu, commands, Aspects::DEPTH, depth_stencil(0.5, 4), 0);
            clear_inner(gpu, commands, Aspects::STENCIL, depth_stencil(0.75, 5), 1);
        })
    })?;
    let depths = picture(|x, y, z| {
        if is_inner(x, y) && z == 0 {
            0.5_f32
        } else {
            0.25
        }
    });
    ensure_same(&download_aspect(gpu, result, Aspects::DEPTH)?, &depths)?;
    let stencils = picture(|x, y, z| if is_inner(x, y) && z == 1 { 5_u8 } else { 3 });
    ensure_same(&download_aspect(gpu, result, Aspects::STENCIL)?, &stencils)
}

unsafe fn depth_and_stencil(gpu: &Gpu, form: Form) -> Outcome {
    let shape = layered(Format::D32_SFLOAT_S8_UINT);
    let image = Image::new(gpu, shape, usage(shape))?;
    check_depth_and_stencil(gpu, form, Pass::on(Attachment::of(&image)?), &image)
}

unsafe fn resolves_depth(gpu: &Gpu, form: Form) -> Outcome {
    let shape = layered(Format::D32_SFLOAT_S8_UINT);
    let samples = Image::new(gpu, multisampled(shape.format), usage(shape))?;
    let resolved = Image::new(gpu, shape, usage(shape))?;
    let pass = Pass {
        resolved: Some(Attachment::of(&resolved)?),
        ..Pass::on(Attachment::of(&samples)?)
    };
    check_depth_and_stencil(gpu, form, pass, &resolved)
}
