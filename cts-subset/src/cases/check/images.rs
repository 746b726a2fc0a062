//! Commands on images that race, and reads of texels that nothing has written.

use ash::vk::{self, AccessFlags2 as Access, ImageLayout as Layout, PipelineStageFlags2 as Stage};

use super::{BarrierScope, Sequences, kernel, scope};
use crate::cases::image::objects::{Bound, Descriptors, Image, LAYOUT, Shape, sampler};
use crate::harness::{Case, Gpu, Outcome, barrier};

const NOTHING: BarrierScope = scope(Stage::NONE, Access::NONE);
const CLEAR: BarrierScope = scope(Stage::CLEAR, Access::TRANSFER_WRITE);
const BLIT_FROM: BarrierScope = scope(Stage::BLIT, Access::TRANSFER_READ);
const COPY_FROM: BarrierScope = scope(Stage::COPY, Access::TRANSFER_READ);
const STORAGE_READ: BarrierScope = scope(Stage::COMPUTE_SHADER, Access::SHADER_STORAGE_READ);

const LOAD: &str = "imageLoad(storage, at)";
const SAMPLE: &str = "textureLod(sampled, vec3(at) / 8, 0)";
const LEFT_HALF: &str = "if (at.x < 4) imageStore(storage, at, vec4(1))";

/// A command. Each works on the first of two images of 8 by 8 texels and two layers, unless it says
/// otherwise.
#[derive(Clone, Copy)]
enum ImageStep {
    /// Clears a layer.
    Clear(u32),
    /// Clears the image with several samples.
    ClearSamples,
    /// Blits the first layer to the second image.
    Blit,
    /// Resolves the image with several samples into the first layer.
    Resolve,
    /// A dispatch evaluates this GLSL, and stores the result in a buffer. The first image is bound
    /// as `storage` and as `sampled`, and the second as `other`.
    Read(&'static str),
    /// A dispatch runs this statement.
    Write(&'static str),
    /// A barrier for all stages and all memory.
    Barrier,
    /// A barrier for one layer.
    LayerBarrier(u32, BarrierScope, BarrierScope),
    /// A transition of the first layer from this layout to the usual one.
    Transition(Layout, BarrierScope, BarrierScope),
}

pub fn cases() -> Vec<Case> {
    use ImageStep::*;
    const PAIRS: &[Sequences<ImageStep>] = &[
        Sequences {
            name: "missing_barrier.blit",
            defective: &[Clear(0), LayerBarrier(0, CLEAR, COPY_FROM), Blit],
            corrected: &[Clear(0), LayerBarrier(0, CLEAR, BLIT_FROM), Clear(1), Blit],
        },
        Sequences {
            name: "missing_barrier.for_another_layer",
            defective: &[Clear(0), LayerBarrier(1, CLEAR, BLIT_FROM), Blit],
            corrected: &[Clear(0), Barrier, Blit],
        },
        Sequences {
            name: "missing_barrier.resolve",
            defective: &[ClearSamples, Resolve],
            corrected: &[ClearSamples, Barrier, Resolve],
        },
        Sequences {
            name: "missing_barrier.before_a_transition",
            defective: &[
                Clear(0),
                Transition(Layout::TRANSFER_DST_OPTIMAL, NOTHING, BLIT_FROM),
            ],
            corrected: &[
                Clear(0),
                Transition(Layout::TRANSFER_DST_OPTIMAL, CLEAR, BLIT_FROM),
                Blit,
            ],
        },
        Sequences {
            name: "missing_barrier.after_a_transition",
            defective: &[Transition(Layout::UNDEFINED, NOTHING, BLIT_FROM), Clear(0)],
            corrected: &[
                Clear(1),
                Transition(Layout::UNDEFINED, NOTHING, CLEAR),
                Clear(0),
            ],
        },
        Sequences {
            name: "missing_barrier.sample",
            defective: &[Clear(0), Read(SAMPLE)],
            corrected: &[Clear(0), Barrier, Clear(1), Read(SAMPLE)],
        },
        Sequences {
            name: "missing_barrier.after_a_gather",
            defective: &[
                Clear(0),
                Barrier,
                Read("textureGather(sampled, vec3(0.5, 0.5, 0))"),
                Clear(0),
            ],
            corrected: &[
                Clear(0),
                Barrier,
                Read("textureGather(sampled, vec3(0.5, 0.5, 0))"),
                Clear(1),
            ],
        },
        Sequences {
            name: "missing_barrier.kind_of_read",
            defective: &[Clear(0), LayerBarrier(0, CLEAR, STORAGE_READ), Read(SAMPLE)],
            corrected: &[Clear(0), LayerBarrier(0, CLEAR, STORAGE_READ), Read(LOAD)],
        },
        Sequences {
            name: "uninitialized.storage_image",
            defective: &[Clear(1), Barrier, Read(LOAD)],
            corrected: &[
                Write("imageStore(storage, at, vec4(1))"),
                Barrier,
                Read(LOAD),
            ],
        },
        Sequences {
            name: "uninitialized.fetched_texel",
            defective: &[Clear(1), Barrier, Read("texelFetch(sampled, at, 0)")],
            corrected: &[Clear(0), Barrier, Read("texelFetch(sampled, at, 0)")],
        },
        // At a texel's centre its neighbours have no weight.
        Sequences {
            name: "uninitialized.filtered_texel",
            defective: &[
                Write(LEFT_HALF),
                Barrier,
                Read("textureLod(sampled, vec3(3.6 / 8, 0.5, 0), 0)"),
            ],
            corrected: &[
                Write(LEFT_HALF),
                Barrier,
                Read("textureLod(sampled, vec3(3.5 / 8, 0.5, 0), 0)"),
            ],
        },
        Sequences {
            name: "uninitialized.texel_atomic",
            defective: &[
                Clear(1),
                Barrier,
                Read("vec2(imageAtomicExchange(storage, at, 1.0))"),
            ],
            corrected: &[
                Write("imageAtomicExchange(storage, at, 1.0)"),
                Barrier,
                Read(LOAD),
            ],
        },
        Sequences {
            name: "uninitialized.blitted_texel",
            defective: &[
                Write(LEFT_HALF),
                Barrier,
                Blit,
                Barrier,
                Read("imageLoad(other, at)"),
            ],
            corrected: &[
                Write(LEFT_HALF),
                Barrier,
                Blit,
                Barrier,
                Read("imageLoad(other, at & 3)"),
            ],
        },
        Sequences {
            name: "uninitialized.discarded_texel",
            defective: &[
                Clear(0),
                Transition(Layout::UNDEFINED, CLEAR, STORAGE_READ),
                Read(LOAD),
            ],
            corrected: &[
                Clear(0),
                Transition(Layout::TRANSFER_DST_OPTIMAL, CLEAR, STORAGE_READ),
                Read(LOAD),
            ],
        },
    ];
    PAIRS.iter().map(|pair| pair.case(take)).collect()
}

fn take(gpu: &Gpu, steps: &[ImageStep]) -> Outcome {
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
    let pipeline = |step: &ImageStep| {
        let statement = match step {
            ImageStep::Read(texel) => format!("dst[lid] = floatBitsToUint({texel}.x)"),
            ImageStep::Write(statement) => statement.to_string(),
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
    gpu.execute(|commands| unsafe {
        let image_barrier = |number, old_layout, from: BarrierScope, to: BarrierScope| {
            let barrier = vk::ImageMemoryBarrier2::default()
                .image(image.handle)
                .subresource_range(layer(number));
            let barrier = barrier.old_layout(old_layout).new_layout(LAYOUT);
            let barrier = [barrier
                .src_stage_mask(from.stage)
                .src_access_mask(from.access)
                .dst_stage_mask(to.stage)
                .dst_access_mask(to.access)];
            device.cmd_pipeline_barrier2(
                commands,
                &vk::DependencyInfo::default().image_memory_barriers(&barrier),
            );
        };
        let clear = |image: &Image<'_>, number| {
            device.cmd_clear_color_image(
                commands,
                image.handle,
                LAYOUT,
                &Default::default(),
                &[layer(number)],
            );
        };
        for &step in steps {
            match step {
                ImageStep::Clear(number) => clear(&image, number),
                ImageStep::ClearSamples => clear(&samples, 0),
                ImageStep::Blit => {
                    let corners = [vk::Offset3D::default(), vk::Offset3D { x: 8, y: 8, z: 1 }];
                    let region = vk::ImageBlit::default()
                        .src_subresource(first)
                        .dst_subresource(first);
                    let region = [region.src_offsets(corners).dst_offsets(corners)];
                    device.cmd_blit_image(
                        commands,
                        image.handle,
                        LAYOUT,
                        other.handle,
                        LAYOUT,
                        &region,
                        vk::Filter::NEAREST,
                    );
                }
                ImageStep::Resolve => {
                    let region = vk::ImageResolve::default()
                        .src_subresource(first)
                        .dst_subresource(first);
                    let region = [region.extent(shape.extent(0))];
                    device.cmd_resolve_image(
                        commands,
                        samples.handle,
                        LAYOUT,
                        image.handle,
                        LAYOUT,
                        &region,
                    );
                }
                ImageStep::Read(_) | ImageStep::Write(_) => {
                    pipelines
                        .next()
                        .expect("each dispatch has a pipeline")
                        .bind(device, commands, &[set]);
                    device.cmd_dispatch(commands, 1, 1, 1);
                }
                ImageStep::Barrier => barrier(device, commands),
                ImageStep::LayerBarrier(number, from, to) => {
                    image_barrier(number, LAYOUT, from, to)
                }
                ImageStep::Transition(old_layout, from, to) => {
                    image_barrier(0, old_layout, from, to)
                }
            }
        }
    })
}
