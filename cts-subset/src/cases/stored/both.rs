//! What holds for descriptor buffers and for heaps alike.

use hornito_registry::vk::{self, DescriptorType as Type};

use super::describe::Resource;
use super::table::{Model, Table};
use crate::cases::image::objects::{Image, Shape};
use crate::cases::rays::scene::Builder;
use crate::harness::{
    Buffer, Case, Gpu, GpuOptions, Outcome, barrier, compile, ensure_eq, ensure_same,
};

pub fn cases() -> Vec<Case> {
    let of_model = |model: Model| {
        let case = |name: &str, body: fn(&Gpu, Model) -> Outcome| {
            Case::new(format!("{}.{name}", model.name()), move |gpu| {
                body(gpu, model)
            })
        };
        [
            case("every_type", every_type),
            case("acceleration_structures", acceleration_structures),
            case("custom_border_colors", custom_border_colors).hornito_only(),
            case("long_array", long_array),
            case("read_when_the_dispatch_runs", read_late),
            case("null_and_short", |gpu, model| {
                gpu.with_options(&GpuOptions::ROBUST, |gpu| null_and_short(gpu, model))
            }),
            case("any_bytes_are_harmless", any_bytes).invalid_usage(),
        ]
    };
    Model::BOTH.into_iter().flat_map(of_model).collect()
}

const EVERY_TYPE: &str = "
    layout(binding = 0) buffer Results { uint results[]; };
    layout(binding = 1) uniform Constants { uint constant; };
    layout(binding = 2) uniform utextureBuffer fetched;
    layout(binding = 3, r32ui) uniform uimageBuffer counted;
    layout(binding = 4, r32ui) uniform uimage2D stored;
    layout(binding = 5) uniform utexture2D plain;
    layout(binding = 6) uniform sampler samplers[2];
    layout(binding = 7) uniform usampler2D combined;
    layout(push_constant) uniform Push { uint pushed; };
    void main() {
        vec2 beyond = vec2(1.25, 0.5);
        results[0] = constant + pushed;
        results[1] = texelFetch(fetched, 1).x;
        results[2] = imageAtomicAdd(counted, 2, 100);
        results[3] = imageLoad(stored, ivec2(1, 0)).x;
        results[4] = textureLod(usampler2D(plain, samplers[0]), beyond, 0).x;
        results[5] = textureLod(usampler2D(plain, samplers[1]), beyond, 0).x;
        results[6] = textureLod(combined, beyond, 0).x;
        results[7] = results.length();
        imageStore(stored, ivec2(0), uvec4(77));
    }";

pub(super) fn addressing(mode: vk::SamplerAddressMode) -> vk::SamplerCreateInfo<'static> {
    vk::SamplerCreateInfo::default().address_mode_u(mode)
}

/// An image of two texels, side by side.
pub(super) fn pair_of_texels(gpu: &Gpu, texels: [u32; 2]) -> Outcome<Image<'_>> {
    let usage = vk::ImageUsageFlags::SAMPLED | vk::ImageUsageFlags::STORAGE;
    Image::holding(gpu, Shape::flat(vk::Format::R32_UINT, 2, 1), usage, &texels)
}

fn every_type(gpu: &Gpu, model: Model) -> Outcome {
    let bindings = [
        (Type::STORAGE_BUFFER, 1),
        (Type::UNIFORM_BUFFER, 1),
        (Type::UNIFORM_TEXEL_BUFFER, 1),
        (Type::STORAGE_TEXEL_BUFFER, 1),
        (Type::STORAGE_IMAGE, 1),
        (Type::SAMPLED_IMAGE, 1),
        (Type::SAMPLER, 2),
        (Type::COMBINED_IMAGE_SAMPLER, 1),
    ];
    let table = Table::new(gpu, model, &bindings)?;
    let results = gpu.buffer(&[0u32; 8])?;
    let counted = gpu.buffer(&[30u32, 31, 32])?;
    let stored = pair_of_texels(gpu, [40, 41])?;
    let repeat = addressing(vk::SamplerAddressMode::REPEAT);
    let clamp = addressing(vk::SamplerAddressMode::CLAMP_TO_EDGE);
    table.put(0, 0, Resource::whole(&results))?;
    table.put(1, 0, Resource::whole(&gpu.buffer(&[10u32])?))?;
    table.put(2, 0, Resource::whole(&gpu.buffer(&[20u32, 21])?))?;
    table.put(3, 0, Resource::whole(&counted))?;
    table.put(4, 0, Resource::Image(&stored))?;
    table.put(5, 0, Resource::Image(&pair_of_texels(gpu, [50, 51])?))?;
    table.put(6, 0, Resource::Sampler(&repeat))?;
    table.put(6, 1, Resource::Sampler(&clamp))?;
    table.put(
        7,
        0,
        Resource::Combined(&pair_of_texels(gpu, [70, 71])?, &repeat),
    )?;
    table.run(table.pipeline(&compile::glsl(EVERY_TYPE)?)?, &[1])?;
    ensure_same(&results.read::<u32>(), &[11, 21, 32, 41, 50, 51, 70, 8])?;
    ensure_same(&counted.read::<u32>(), &[30, 31, 132])?;
    ensure_same(&stored.download::<u32>(0)?, &[77, 41])
}

const TRACE: &str = "#version 460
    #extension GL_EXT_ray_query : require
    layout(binding = 0) buffer Results { float distances[2]; };
    layout(binding = 1) uniform accelerationStructureEXT scenes[2];
    void main() {
        for (int i = 0; i < 2; i++) {
            rayQueryEXT query;
            vec3 forward = vec3(0, 0, 1);
            rayQueryInitializeEXT(query, scenes[i], gl_RayFlagsOpaqueEXT, 255, vec3(0), 0, forward, 99);
            while (rayQueryProceedEXT(query)) {}
            distances[i] = rayQueryGetIntersectionTEXT(query, true);
        }
    }";

fn acceleration_structures(gpu: &Gpu, model: Model) -> Outcome {
    let builder = Builder::new(gpu)?;
    let bindings = [
        (Type::STORAGE_BUFFER, 1),
        (Type::ACCELERATION_STRUCTURE_KHR, 2),
    ];
    let table = Table::new(gpu, model, &bindings)?;
    let results = gpu.buffer(&[0f32; 2])?;
    table.put(0, 0, Resource::whole(&results))?;
    for (element, z) in [(0, 2.0), (1, 4.0)] {
        let triangle = [[-1.0, -1.0, z], [3.0, -1.0, z], [-1.0, 3.0, z]];
        let address = builder.scene(&[builder.triangles(&[triangle])?])?.address;
        table.put(
            1,
            element,
            Resource::Bytes(vk::DeviceAddressRangeKHR { address, size: 0 }),
        )?;
    }
    let words = compile::glsl_with(&["--target-env", "vulkan1.2"], TRACE)?;
    table.run(table.pipeline(&words)?, &[])?;
    let distances = results.read::<f32>().into_iter().map(f32::round);
    ensure_same(&distances.collect::<Vec<_>>(), &[2.0, 4.0])
}

/// Hornito takes a heap's colour from the sampler's description, where others need its index.
fn custom_border_colors(gpu: &Gpu, model: Model) -> Outcome {
    let table = Table::new(
        gpu,
        model,
        &[(Type::STORAGE_BUFFER, 1), (Type::COMBINED_IMAGE_SAMPLER, 2)],
    )?;
    let results = gpu.buffer(&[0u32; 2])?;
    table.put(0, 0, Resource::whole(&results))?;
    let image = pair_of_texels(gpu, [1, 2])?;
    for element in 0..2 {
        let uint32 = [100 + element; 4];
        let mut color = vk::SamplerCustomBorderColorCreateInfoEXT::default()
            .custom_border_color(vk::ClearColorValue { uint32 })
            .format(vk::Format::R32_UINT);
        let bordered = addressing(vk::SamplerAddressMode::CLAMP_TO_BORDER)
            .border_color(vk::BorderColor::INT_CUSTOM_EXT)
            .push_next(&mut color);
        table.put(1, element, Resource::Combined(&image, &bordered))?;
    }
    let source = "layout(binding = 0) buffer Results { uint results[]; };
        layout(binding = 1) uniform usampler2D images[2];
        void main() { for (int i = 0; i < 2; i++) results[i] = textureLod(images[i], vec2(2, 0.5), 0).x; }";
    table.run(table.pipeline(&compile::glsl(source)?)?, &[])?;
    ensure_same(&results.read::<u32>(), &[100, 101])
}

/// Each invocation copies a word, and its buffer's length, from the element that it is told.
const GATHER: &str = "
    layout(local_size_x = 4) in;
    layout(binding = 0) buffer Results { uvec2 results[4]; };
    layout(binding = 1) buffer Source { uint words[]; } sources[];
    layout(push_constant) uniform Push { uvec4 elements; uint position; };
    void main() {
        uint element = elements[lid];
        results[lid].x = sources[nonuniformEXT(element)].words[position]++;
        results[lid].y = sources[nonuniformEXT(element)].words.length();
    }";

struct Gather<'a> {
    table: Table<'a>,
    pipeline: vk::Pipeline,
    results: Buffer,
}

impl<'a> Gather<'a> {
    fn new(gpu: &'a Gpu, model: Model, count: u32) -> Outcome<Self> {
        let table = Table::new(
            gpu,
            model,
            &[(Type::STORAGE_BUFFER, 1), (Type::STORAGE_BUFFER, count)],
        )?;
        let results = gpu.buffer(&[9u32; 8])?;
        table.put(0, 0, Resource::whole(&results))?;
        let pipeline = table.pipeline(&compile::glsl(GATHER)?)?;
        Ok(Self {
            table,
            pipeline,
            results,
        })
    }

    fn run(&self, push: [u32; 5]) -> Outcome<Vec<u32>> {
        self.table.run(self.pipeline, &push)?;
        Ok(self.results.read())
    }
}

/// Only the elements that are used have been written.
fn long_array(gpu: &Gpu, model: Model) -> Outcome {
    let gather = Gather::new(gpu, model, 100_000)?;
    for element in [0, 1, 65_537, 99_999] {
        let source = gpu.buffer(&[0, element + 5])?;
        gather.table.put(1, element, Resource::whole(&source))?;
    }
    ensure_same(
        &gather.run([99_999, 0, 65_537, 1, 1])?,
        &[100_004, 2, 5, 2, 65_542, 2, 6, 2],
    )
}

/// After recording, the host writes one descriptor, and the command buffer itself copies another.
fn read_late(gpu: &Gpu, model: Model) -> Outcome {
    let Gather {
        table,
        pipeline,
        results,
    } = Gather::new(gpu, model, 4)?;
    let source = |word: u32| gpu.buffer(&[word]).map(|it| Resource::whole(&it));
    for element in 0..4 {
        table.put(1, element, source(element)?)?;
    }
    let staged = gpu.buffer(&table.describe(Type::STORAGE_BUFFER, source(22)?)?)?;
    let region = vk::BufferCopy::default()
        .dst_offset(table.offset(1, 2))
        .size(staged.size);
    // SAFETY: the buffer is being recorded, and the region lies in both buffers.
    let commands = gpu.record(|commands| unsafe {
        gpu.device
            .cmd_copy_buffer(commands, staged.handle, table.memory.handle, &[region]);
        barrier(&gpu.device, commands);
        table.dispatch(commands, pipeline, &[0, 1, 2, 3, 0]);
    })?;
    table.put(1, 1, source(11)?)?;
    gpu.wait(gpu.submit(&[commands])?)?;
    ensure_same(&results.read::<u32>(), &[0, 1, 11, 1, 22, 1, 3, 1])
}

fn null_and_short(gpu: &Gpu, model: Model) -> Outcome {
    gpu.require("null_descriptor")?;
    let gather = Gather::new(gpu, model, 3)?;
    let source = gpu.buffer(&[7u32; 128])?;
    let part = |size| {
        Resource::Bytes(vk::DeviceAddressRangeKHR {
            address: source.address,
            size,
        })
    };
    gather.table.put(1, 0, Resource::Null)?;
    gather.table.put(1, 1, part(256))?;
    gather.table.put(1, 2, part(512))?;
    ensure_same(&gather.run([0, 1, 2, 0, 64])?, &[0, 0, 0, 64, 7, 128, 0, 0])?;
    ensure_eq!(source.read::<u32>().iter().sum::<u32>(), 7 * 128 + 1);
    Ok(())
}

/// Descriptors that are damaged, of another type, for addresses in no allocation, or beyond the
/// array. None may reach the buffer that the intact one names.
fn any_bytes(gpu: &Gpu, model: Model) -> Outcome {
    let gather = Gather::new(gpu, model, 3)?;
    let table = &gather.table;
    let source = gpu.buffer(&[7u32; 4])?;
    let intact = table.describe(Type::STORAGE_BUFFER, Resource::whole(&source))?;
    let image = pair_of_texels(gpu, [1, 2])?;
    table.memory.write_at(
        table.offset(1, 0),
        &table.describe(Type::STORAGE_IMAGE, Resource::Image(&image))?,
    );
    let mut random = fastrand::Rng::with_seed(1);
    for round in 0..40 {
        let mut damaged = intact.clone();
        damaged[round % intact.len()] ^= random.u8(1..);
        table.memory.write_at(table.offset(1, 1), &damaged);
        let address = [
            random.u64(1 << 60..),
            random.u64(1..1 << 32),
            source.address - 64,
        ][round % 3];
        table.put(
            1,
            2,
            Resource::Bytes(vk::DeviceAddressRangeKHR {
                address,
                size: u64::MAX,
            }),
        )?;
        let beyond = [3, 1 << 20, 1 << 27, u32::MAX][round % 4];
        ensure_same(&gather.run([0, 1, 2, beyond, 0])?, &[0; 8])?;
    }
    ensure_same(&source.read::<u32>(), &[7; 4])?;
    ensure_same(&image.download::<u32>(0)?, &[1, 2])
}
