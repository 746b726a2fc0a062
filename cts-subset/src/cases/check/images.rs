//! Images and texel buffers: their hazards, and texels that nothing has written.

use ash::vk::{self, AccessFlags2 as Access, ImageLayout as Layout, PipelineStageFlags2 as Stage};

use super::{kernel, pair};
use crate::cases::image::objects::{Bound, Descriptors, Image, LAYOUT, Shape, sampler};
use crate::harness::{Case, Gpu, Outcome, barrier};

type Scope = (Stage, Access);

const NOTHING: Scope = (Stage::NONE, Access::NONE);
const CLEAR: Scope = (Stage::CLEAR, Access::TRANSFER_WRITE);
const BLIT_FROM: Scope = (Stage::BLIT, Access::TRANSFER_READ);
const COPY_FROM: Scope = (Stage::COPY, Access::TRANSFER_READ);
const STORAGE_READ: Scope = (Stage::COMPUTE_SHADER, Access::SHADER_STORAGE_READ);

const LOAD: &str = "imageLoad(storage, at)";
const SAMPLE: &str = "textureLod(sampled, vec3(at) / 8, 0)";
const LEFT_HALF: &str = "if (at.x < 4) imageStore(storage, at, vec4(1))";

/// The commands concern the first of two images of 8 by 8 texels and two layers.
#[derive(Clone, Copy)]
enum Step {
    /// Clears a layer.
    Clear(u32),
    /// Clears the image with several samples.
    ClearSamples,
    /// Blits the first layer to the second image.
    Blit,
    /// Resolves the image with several samples into the first layer.
    Resolve,
    /// A dispatch stores this expression of the first image's `storage` and `sampled`, and of the
    /// second's `other`.
    Read(&'static str),
    /// A dispatch runs this statement.
    Write(&'static str),
    /// A barrier for all stages and all memory.
    Barrier,
    /// A barrier for one layer.
    LayerBarrier(u32, Scope, Scope),
    /// A transition of the first layer from this layout to the usual one.
    Transition(Layout, Scope, Scope),
}

pub fn cases() -> Vec<Case> {
    use Step::*;
    #[rustfmt::skip]
    const PAIRS: &[(&str, [&[Step]; 2])] = &[
        ("missing_barrier.blit", [
            &[Clear(0), LayerBarrier(0, CLEAR, COPY_FROM), Blit],
            &[Clear(0), LayerBarrier(0, CLEAR, BLIT_FROM), Clear(1), Blit]]),
        ("missing_barrier.for_another_layer", [
            &[Clear(0), LayerBarrier(1, CLEAR, BLIT_FROM), Blit],
            &[Clear(0), Barrier, Blit]]),
        ("missing_barrier.resolve", [
            &[ClearSamples, Resolve],
            &[ClearSamples, Barrier, Resolve]]),
        ("missing_barrier.before_a_transition", [
            &[Clear(0), Transition(Layout::TRANSFER_DST_OPTIMAL, NOTHING, BLIT_FROM)],
            &[Clear(0), Transition(Layout::TRANSFER_DST_OPTIMAL, CLEAR, BLIT_FROM), Blit]]),
        ("missing_barrier.after_a_transition", [
            &[Transition(Layout::UNDEFINED, NOTHING, BLIT_FROM), Clear(0)],
            &[Clear(1), Transition(Layout::UNDEFINED, NOTHING, CLEAR), Clear(0)]]),
        ("missing_barrier.sample", [
            &[Clear(0), Read(SAMPLE)],
            &[Clear(0), Barrier, Clear(1), Read(SAMPLE)]]),
        ("missing_barrier.after_a_gather", [
            &[Clear(0), Barrier, Read("textureGather(sampled, vec3(0.5, 0.5, 0))"), Clear(0)],
            &[Clear(0), Barrier, Read("textureGather(sampled, vec3(0.5, 0.5, 0))"), Clear(1)]]),
        ("missing_barrier.kind_of_read", [
            &[Clear(0), LayerBarrier(0, CLEAR, STORAGE_READ), Read(SAMPLE)],
            &[Clear(0), LayerBarrier(0, CLEAR, STORAGE_READ), Read(LOAD)]]),
        ("uninitialized.storage_image", [
            &[Clear(1), Barrier, Read(LOAD)],
            &[Write("imageStore(storage, at, vec4(1))"), Barrier, Read(LOAD)]]),
        ("uninitialized.fetched_texel", [
            &[Clear(1), Barrier, Read("texelFetch(sampled, at, 0)")],
            &[Clear(0), Barrier, Read("texelFetch(sampled, at, 0)")]]),
        // At a texel's centre its neighbours have no weight.
        ("uninitialized.filtered_texel", [
            &[Write(LEFT_HALF), Barrier, Read("textureLod(sampled, vec3(3.6 / 8, 0.5, 0), 0)")],
            &[Write(LEFT_HALF), Barrier, Read("textureLod(sampled, vec3(3.5 / 8, 0.5, 0), 0)")]]),
        ("uninitialized.texel_atomic", [
            &[Clear(1), Barrier, Read("vec2(imageAtomicExchange(storage, at, 1.0))")],
            &[Write("imageAtomicExchange(storage, at, 1.0)"), Barrier, Read(LOAD)]]),
        ("uninitialized.blitted_texel", [
            &[Write(LEFT_HALF), Barrier, Blit, Barrier, Read("imageLoad(other, at)")],
            &[Write(LEFT_HALF), Barrier, Blit, Barrier, Read("imageLoad(other, at & 3)")]]),
        ("uninitialized.discarded_texel", [
            &[Clear(0), Transition(Layout::UNDEFINED, CLEAR, STORAGE_READ), Read(LOAD)],
            &[Clear(0), Transition(Layout::TRANSFER_DST_OPTIMAL, CLEAR, STORAGE_READ), Read(LOAD)]]),
    ];
    let case = |&(name, [bad, good]): &(_, [&'static [Step]; 2])| {
        pair(name, move |gpu, is_bad| {
            take(gpu, if is_bad { bad } else { good })
        })
    };
    PAIRS.iter().map(case).collect()
}

fn take(gpu: &Gpu, steps: &[Step]) -> Outcome {
    let shape = Shape::new(
        vk::Format::R32_SFLOAT,
        vk::ImageViewType::TYPE_2D_ARRAY,
        [8, 8, 2],
    );
    let usage = vk::ImageUsageFlags::SAMPLED | vk::ImageUsageFlags::STORAGE;
    let [image, other] = [
        Image::new(gpu, shape, usage)?,
        Image::new(gpu, shape, usage)?,
    ];
    let samples = Image::new(
        gpu,
        Shape {
            samples: vk::SampleCountFlags::TYPE_4,
            ..shape
        },
        Default::default(),
    )?;
    let linear = vk::SamplerCreateInfo::default()
        .mag_filter(vk::Filter::LINEAR)
        .min_filter(vk::Filter::LINEAR);
    let views = [image.view()?, other.view()?];
    let bound = [
        Bound::Storage(&views[..1]),
        Bound::Combined(views[0], sampler(gpu, &linear)?),
        Bound::Storage(&views[1..]),
    ];
    let Descriptors { layout, set, .. } = Descriptors::new(gpu, &bound, 64)?;
    let pipeline = |step: &Step| {
        let statement = match step {
            Step::Read(texel) => format!("dst[lid] = floatBitsToUint({texel}.x)"),
            Step::Write(statement) => statement.to_string(),
            _ => return None,
        };
        let kernel = kernel(&format!(
            "layout(binding = 2, r32f) uniform image2DArray storage; layout(binding = 3) uniform sampler2DArray sampled;
            layout(binding = 4, r32f) uniform image2DArray other;
            void main() {{ ivec3 at = ivec3(lid % 8, lid / 8, 0);
            {statement}; }}"
        ));
        Some(kernel.and_then(|kernel| gpu.pipeline(&kernel.words, &[layout], &kernel.options)))
    };
    let mut pipelines = steps
        .iter()
        .filter_map(pipeline)
        .collect::<Outcome<Vec<_>>>()?
        .into_iter();

    let device = &gpu.device;
    let layer = |number| shape.whole().base_array_layer(number).layer_count(1);
    let first = shape.layers(0).layer_count(1);
    // SAFETY: the commands are being recorded, and every image has one layout in Hornito.
    gpu.execute(|it| unsafe {
        let image_barrier = |number, old_layout, from: Scope, to: Scope| {
            let barrier = vk::ImageMemoryBarrier2::default()
                .image(image.handle)
                .subresource_range(layer(number));
            let barrier = barrier.old_layout(old_layout).new_layout(LAYOUT);
            let barrier = [barrier
                .src_stage_mask(from.0)
                .src_access_mask(from.1)
                .dst_stage_mask(to.0)
                .dst_access_mask(to.1)];
            device.cmd_pipeline_barrier2(
                it,
                &vk::DependencyInfo::default().image_memory_barriers(&barrier),
            );
        };
        let clear = |image: &Image<'_>, number| {
            device.cmd_clear_color_image(
                it,
                image.handle,
                LAYOUT,
                &Default::default(),
                &[layer(number)],
            );
        };
        for &step in steps {
            match step {
                Step::Clear(number) => clear(&image, number),
                Step::ClearSamples => clear(&samples, 0),
                Step::Blit => {
                    let corners = [vk::Offset3D::default(), vk::Offset3D { x: 8, y: 8, z: 1 }];
                    let region = vk::ImageBlit::default()
                        .src_subresource(first)
                        .dst_subresource(first);
                    let region = [region.src_offsets(corners).dst_offsets(corners)];
                    device.cmd_blit_image(
                        it,
                        image.handle,
                        LAYOUT,
                        other.handle,
                        LAYOUT,
                        &region,
                        vk::Filter::NEAREST,
                    );
                }
                Step::Resolve => {
                    let region = vk::ImageResolve::default()
                        .src_subresource(first)
                        .dst_subresource(first);
                    let region = [region.extent(shape.extent(0))];
                    device.cmd_resolve_image(
                        it,
                        samples.handle,
                        LAYOUT,
                        image.handle,
                        LAYOUT,
                        &region,
                    );
                }
                Step::Read(_) | Step::Write(_) => {
                    pipelines
                        .next()
                        .expect("each dispatch has a pipeline")
                        .bind(device, it, &[set]);
                    device.cmd_dispatch(it, 1, 1, 1);
                }
                Step::Barrier => barrier(device, it),
                Step::LayerBarrier(number, from, to) => image_barrier(number, LAYOUT, from, to),
                Step::Transition(old_layout, from, to) => image_barrier(0, old_layout, from, to),
            }
        }
    })
}
