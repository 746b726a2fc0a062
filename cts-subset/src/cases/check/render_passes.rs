//! Render passes that race with other commands, and attachments that they leave undefined.

// Nearly every line calls Vulkan, with arguments that the case has just made.
#![allow(unsafe_op_in_unsafe_fn)]

use ash::vk::{self, AccessFlags as Access, PipelineStageFlags as Stage, SUBPASS_EXTERNAL};
use ash::vk::{
    AttachmentLoadOp as Load, AttachmentStoreOp as Store, Format, ImageLayout as Layout,
};

use super::{kernel, pair};
use crate::cases::image::objects::{Bound, Image, LAYOUT, Shape, run};
use crate::cases::render_pass::rig::{Attachment, Form, Pass, color, rectangle, usage};
use crate::harness::{Case, Gpu, Outcome};

/// One side of a dependency.
#[derive(Clone, Copy)]
struct Side(Stage, Access);

const COPY_FROM: Side = Side(Stage::TRANSFER, Access::TRANSFER_READ);
const COPY_TO: Side = Side(Stage::TRANSFER, Access::TRANSFER_WRITE);
const COLOR_READ: Side = Side(
    Stage::COLOR_ATTACHMENT_OUTPUT,
    Access::COLOR_ATTACHMENT_READ,
);
const COLOR_WRITE: Side = Side(
    Stage::COLOR_ATTACHMENT_OUTPUT,
    Access::COLOR_ATTACHMENT_WRITE,
);
const DEPTH_WRITE: Side = Side(
    Stage::LATE_FRAGMENT_TESTS,
    Access::DEPTH_STENCIL_ATTACHMENT_WRITE,
);

pub fn cases() -> Vec<Case> {
    type Body = unsafe fn(&Gpu, bool) -> Outcome;
    let table: [(&str, Body); 10] = [
        ("missing_barrier.after_a_pass", after_a_pass),
        ("missing_barrier.after_a_pass_on_depth", after_depth),
        (
            "missing_barrier.after_a_resolve_of_depth",
            after_depth_resolve,
        ),
        ("missing_barrier.before_a_load", before_a_load),
        ("missing_barrier.between_subpasses", between_subpasses),
        ("missing_barrier.initial_layout", initial_layout),
        ("missing_barrier.final_layout", final_layout),
        ("uninitialized.attachment_not_stored", not_stored),
        ("uninitialized.attachment_not_loaded", not_loaded),
        ("uninitialized.outside_the_render_area", outside_the_area),
    ];
    // SAFETY: each body gives Vulkan valid objects, and Hornito runs commands one after another.
    let case =
        |(name, body): (_, Body)| pair(name, move |gpu, is_bad| unsafe { body(gpu, is_bad) });
    table.map(case).into()
}

fn dependency(subpasses: [u32; 2], source: Side, target: Side) -> vk::SubpassDependency {
    vk::SubpassDependency::default()
        .src_subpass(subpasses[0])
        .dst_subpass(subpasses[1])
        .src_stage_mask(source.0)
        .src_access_mask(source.1)
        .dst_stage_mask(target.0)
        .dst_access_mask(target.1)
}

fn new_image(gpu: &Gpu, format: Format) -> Outcome<Image<'_>> {
    let shape = Shape::flat(format, 8, 8);
    Image::new(gpu, shape, usage(shape))
}

fn clearing(image: &Image<'_>) -> Outcome<Pass> {
    Ok(Pass::on(Attachment::of(image)?.cleared_to(color([0; 4]))))
}

/// Runs `pass`, a barrier from `source` to copies if that is given, and a copy of `image`.
unsafe fn then_copy(
    gpu: &Gpu,
    pass: &Pass,
    form: Form,
    source: Option<Side>,
    image: &Image<'_>,
) -> Outcome {
    let prepared = pass.prepare(gpu, form)?;
    let buffer = gpu.buffer(&[0_u32; 64])?;
    let region = vk::BufferImageCopy::default()
        .image_subresource(image.shape.layers(0))
        .image_extent(image.shape.extent(0));
    let device = &gpu.device;
    gpu.execute(|commands| {
        prepared.record(commands, |_| {});
        if let Some(Side(stage, access)) = source {
            let barrier = vk::MemoryBarrier::default().src_access_mask(access);
            let memory = [barrier.dst_access_mask(COPY_FROM.1)];
            let flags = vk::DependencyFlags::empty();
            device.cmd_pipeline_barrier(commands, stage, COPY_FROM.0, flags, &memory, &[], &[]);
        }
        let layout = pass.main.final_layout;
        device.cmd_copy_image_to_buffer(commands, image.handle, layout, buffer.handle, &[region]);
    })
}

/// Clears `image` with a transfer, and runs `pass` with no barrier between.
unsafe fn after_transfer(gpu: &Gpu, image: &Image<'_>, pass: &Pass) -> Outcome {
    let prepared = pass.prepare(gpu, Form::Older)?;
    gpu.execute(|commands| {
        let all = [image.shape.whole()];
        gpu.device
            .cmd_clear_color_image(commands, image.handle, LAYOUT, &Default::default(), &all);
        prepared.record(commands, |_| {});
    })
}

unsafe fn after_a_pass(gpu: &Gpu, is_bad: bool) -> Outcome {
    let image = new_image(gpu, Format::R32_UINT)?;
    let source = if is_bad { COPY_TO } else { COLOR_WRITE };
    then_copy(gpu, &clearing(&image)?, Form::Resumed, Some(source), &image)
}

unsafe fn after_depth(gpu: &Gpu, is_bad: bool) -> Outcome {
    let image = new_image(gpu, Format::D32_SFLOAT)?;
    let source = if is_bad { COLOR_WRITE } else { DEPTH_WRITE };
    then_copy(gpu, &clearing(&image)?, Form::Older, Some(source), &image)
}

/// Every resolve runs in the stage of colours.
unsafe fn after_depth_resolve(gpu: &Gpu, is_bad: bool) -> Outcome {
    let image = new_image(gpu, Format::D32_SFLOAT)?;
    let samples = vk::SampleCountFlags::TYPE_4;
    let samples = Image::new(
        gpu,
        Shape {
            samples,
            ..image.shape
        },
        usage(image.shape),
    )?;
    let pass = Pass {
        resolved: Some(Attachment::of(&image)?),
        ..clearing(&samples)?
    };
    let source = if is_bad { DEPTH_WRITE } else { COLOR_WRITE };
    then_copy(gpu, &pass, Form::Dynamic, Some(source), &image)
}

unsafe fn before_a_load(gpu: &Gpu, is_bad: bool) -> Outcome {
    let image = new_image(gpu, Format::R32_UINT)?;
    let mut pass = Pass::on(Attachment::of(&image)?);
    let target = if is_bad { COLOR_WRITE } else { COLOR_READ };
    pass.dependencies
        .push(dependency([SUBPASS_EXTERNAL, 0], COPY_TO, target));
    after_transfer(gpu, &image, &pass)
}

unsafe fn between_subpasses(gpu: &Gpu, is_bad: bool) -> Outcome {
    let image = new_image(gpu, Format::R32_UINT)?;
    let mut pass = clearing(&image)?;
    pass.view_masks = vec![0, 0];
    if !is_bad {
        pass.dependencies
            .push(dependency([0, 1], COLOR_WRITE, COLOR_WRITE));
    }
    pass.run(gpu, Form::Imageless)
}

/// The implicit dependency of a transition waits for nothing.
unsafe fn initial_layout(gpu: &Gpu, is_bad: bool) -> Outcome {
    let image = new_image(gpu, Format::R32_UINT)?;
    let mut pass = clearing(&image)?;
    pass.main.initial_layout = Layout::UNDEFINED;
    if !is_bad {
        pass.run(gpu, Form::Older)?;
        pass.dependencies
            .push(dependency([SUBPASS_EXTERNAL, 0], COPY_TO, COLOR_WRITE));
    }
    after_transfer(gpu, &image, &pass)
}

/// Nothing waits for the implicit dependency of a transition.
unsafe fn final_layout(gpu: &Gpu, is_bad: bool) -> Outcome {
    let image = new_image(gpu, Format::R32_UINT)?;
    let mut pass = clearing(&image)?;
    pass.main.final_layout = Layout::TRANSFER_SRC_OPTIMAL;
    if !is_bad {
        pass.dependencies
            .push(dependency([0, SUBPASS_EXTERNAL], COLOR_WRITE, COPY_FROM));
    }
    then_copy(gpu, &pass, Form::Older, None, &image)
}

/// Runs `passes`, and then a shader that uses every texel of `image`.
unsafe fn then_use(gpu: &Gpu, passes: &[Pass], image: &Image<'_>) -> Outcome {
    passes
        .iter()
        .try_for_each(|pass| pass.run(gpu, Form::Older))?;
    let source = "layout(binding = 2, r32ui) uniform uimage2D picture;
void main() {
    uint id = gl_LocalInvocationIndex;
    if (imageLoad(picture, ivec2(id % 8, id / 8)).x == 0) dst[id] = 1;
}";
    run(
        gpu,
        &kernel(source)?,
        &[Bound::Storage(&[image.view()?])],
        64,
    )
    .map(drop)
}

unsafe fn not_stored(gpu: &Gpu, is_bad: bool) -> Outcome {
    let image = new_image(gpu, Format::R32_UINT)?;
    let mut pass = clearing(&image)?;
    pass.main.store = if is_bad {
        Store::DONT_CARE
    } else {
        Store::STORE
    };
    then_use(gpu, &[pass], &image)
}

unsafe fn not_loaded(gpu: &Gpu, is_bad: bool) -> Outcome {
    let image = new_image(gpu, Format::R32_UINT)?;
    let mut second = Pass::on(Attachment::of(&image)?);
    second.area = rectangle([0, 0], [2, 8]);
    second.main.load = if is_bad { Load::DONT_CARE } else { Load::LOAD };
    then_use(gpu, &[clearing(&image)?, second], &image)
}

/// Loading and storing a texel does not define it.
unsafe fn outside_the_area(gpu: &Gpu, is_bad: bool) -> Outcome {
    let image = new_image(gpu, Format::R32_UINT)?;
    let mut first = clearing(&image)?;
    first.area = rectangle([0, 0], [8, if is_bad { 7 } else { 8 }]);
    then_use(gpu, &[first, Pass::on(Attachment::of(&image)?)], &image)
}
