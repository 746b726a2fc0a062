//! Descriptors in descriptor buffers and heaps: bad bytes, and missing barriers and races on them.

use hornito_registry::vk::{
    self, AccessFlags2 as Access, DescriptorType as Type, PipelineStageFlags2 as Stage,
};

use super::twins::expect_silence;
use super::{checked, messages};
use crate::cases::image::objects::{Image, Shape};
use crate::cases::stored::calls::{heap_pipeline, mapping};
use crate::cases::stored::describe::Resource;
use crate::cases::stored::table::{Model, Table};
use crate::cases::stored::{COPY_THROUGH_HEAP, run_direct};
use crate::harness::{Buffer, Case, Gpu, Outcome, Pipeline, compile, ensure};

/// A program that is told whether to take its defective form.
type Program = fn(&Gpu, Model, bool) -> Outcome;

/// A program, with the kind and some words of the one finding of its defective form.
struct Twins {
    name: &'static str,
    program: Program,
    kind: &'static str,
    words: &'static str,
}

const fn twins(
    name: &'static str,
    program: Program,
    kind: &'static str,
    words: &'static str,
) -> Twins {
    Twins {
        name,
        program,
        kind,
        words,
    }
}

#[rustfmt::skip]
const OF_BOTH: &[Twins] = &[
    twins("unwritten", unwritten, "descriptor", "descriptor 1 of `sources` was never written"),
    twins("garbage", garbage, "descriptor", "descriptor 1 of `sources` has bytes that this device never gave"),
    twins("wrong_type", wrong_type, "descriptor", "descriptor 1 of `sources` is not a StorageBuffer"),
    twins("destroyed_buffer", destroyed_buffer, "descriptor", "refers to something that has been destroyed"),
    twins("destroyed_image", destroyed_image, "descriptor", "refers to something that has been destroyed"),
    twins("beyond_the_end", beyond_the_end, "descriptor", "descriptor 2 of `sources` is"),
    twins("invalidated", invalidated, "descriptor", "is no longer bound"),
    twins("range_overruns_buffer", overrun, "out-of-bounds", "outside the descriptor's 4 bytes"),
    twins("copied_without_barrier", copied, "missing-barrier", "read from among the descriptors"),
    twins("rewritten_in_flight", rewritten_in_flight, "host-access", "the host"),
    twins("written_by_its_user", written_by_its_user, "data-race", "descriptor 1 of `sources` is read from bytes that the same dispatch writes"),
];

#[rustfmt::skip]
const OF_HEAPS: &[Twins] = &[
    twins("direct", direct, "descriptor", "the descriptor at offset 160 of the resource heap was never written"),
    twins("unpushed_index", unpushed_index, "descriptor", "push data that was not pushed"),
];

pub fn cases() -> Vec<Case> {
    let of_model = |model: Model| {
        let own = if model == Model::Heap { OF_HEAPS } else { &[] };
        OF_BOTH.iter().chain(own).map(move |twins| {
            checked(&format!("{}.{}", model.name(), twins.name), move |gpu| {
                twins.judge(gpu, model)
            })
        })
    };
    Model::BOTH.into_iter().flat_map(of_model).collect()
}

impl Twins {
    fn judge(&self, gpu: &Gpu, model: Model) -> Outcome {
        expect_silence(gpu, || (self.program)(gpu, model, false))?;
        let found = messages(gpu, || (self.program)(gpu, model, true))?;
        let start = format!("Hornito: {}: ", self.kind);
        let is_expected = |it: &String| it.starts_with(&start) && it.contains(self.words);
        ensure!(
            matches!(&found[..], [only] if is_expected(only)),
            "expected one {start:?} with {:?}, and got:\n{}",
            self.words,
            found.join("\n")
        );
        Ok(())
    }
}

const COPY: &str = "
    layout(binding = 0) buffer Results { uint results[]; };
    layout(binding = 1) readonly buffer Source { uint words[]; } sources[];
    layout(push_constant) uniform Push { uint element, from, to; };
    void main() { results[to] = sources[element].words[from]; }";

/// A shader that copies a word from the second of two sources, which is not written yet.
struct Copier<'a> {
    table: Table<'a>,
    pipeline: vk::Pipeline,
    source: Buffer,
}

impl<'a> Copier<'a> {
    const PUSH: [u32; 3] = [1, 0, 0];

    fn new(gpu: &'a Gpu, model: Model) -> Outcome<Self> {
        let table = Table::new(
            gpu,
            model,
            &[(Type::STORAGE_BUFFER, 1), (Type::STORAGE_BUFFER, 2)],
        )?;
        table.put(0, 0, Resource::whole(&gpu.buffer(&[0u32])?))?;
        let pipeline = table.pipeline(&compile::glsl_with_lines(COPY)?)?;
        Ok(Self {
            table,
            pipeline,
            source: gpu.buffer(&[5u32])?,
        })
    }

    fn whole(gpu: &'a Gpu, model: Model) -> Outcome<Self> {
        let copier = Self::new(gpu, model)?;
        copier.table.put(1, 1, Resource::whole(&copier.source))?;
        Ok(copier)
    }

    fn descriptor(&self, ty: Type) -> Outcome<Vec<u8>> {
        self.table.describe(ty, Resource::whole(&self.source))
    }

    fn run_with(&self, descriptor: &[u8]) -> Outcome {
        self.table
            .memory
            .write_at(self.table.offset(1, 1), descriptor);
        self.table.run(self.pipeline, &Self::PUSH)
    }
}

fn unwritten(gpu: &Gpu, model: Model, is_bad: bool) -> Outcome {
    let copier = Copier::new(gpu, model)?;
    let descriptor = copier.descriptor(Type::STORAGE_BUFFER)?;
    copier.run_with(if is_bad { &[] } else { &descriptor })
}

fn garbage(gpu: &Gpu, model: Model, is_bad: bool) -> Outcome {
    let copier = Copier::new(gpu, model)?;
    let mut descriptor = copier.descriptor(Type::STORAGE_BUFFER)?;
    descriptor[12] += u8::from(is_bad);
    copier.run_with(&descriptor)
}

fn wrong_type(gpu: &Gpu, model: Model, is_bad: bool) -> Outcome {
    let copier = Copier::new(gpu, model)?;
    let ty = if is_bad {
        Type::UNIFORM_BUFFER
    } else {
        Type::STORAGE_BUFFER
    };
    copier.run_with(&copier.descriptor(ty)?)
}

/// The buffer's memory stays.
fn destroyed_buffer(gpu: &Gpu, model: Model, is_bad: bool) -> Outcome {
    let copier = Copier::new(gpu, model)?;
    let device = &gpu.device;
    let usage = vk::BufferUsageFlags::STORAGE_BUFFER | vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS;
    // SAFETY: the memory suits the buffer, which is destroyed once.
    unsafe {
        let buffer =
            device.create_buffer(&vk::BufferCreateInfo::default().size(4).usage(usage), None)?;
        let memory = gpu.memory(
            device.get_buffer_memory_requirements(buffer),
            Default::default(),
        )?;
        device.bind_buffer_memory(buffer, memory, 0)?;
        gpu.execute(|commands| device.cmd_fill_buffer(commands, buffer, 0, 4, 1))?;
        let address = device
            .get_buffer_device_address(&vk::BufferDeviceAddressInfo::default().buffer(buffer));
        copier.table.put(
            1,
            1,
            Resource::Bytes(vk::DeviceAddressRangeKHR { address, size: 4 }),
        )?;
        if is_bad {
            device.destroy_buffer(buffer, None);
        } else {
            gpu.own(buffer, ash::Device::destroy_buffer);
        }
    }
    copier.table.run(copier.pipeline, &Copier::PUSH)
}

/// Cleaning up destroys the image, with its view and its memory. Only the descriptor's bytes stay.
fn destroyed_image(gpu: &Gpu, model: Model, is_bad: bool) -> Outcome {
    let new_table = || Table::new(gpu, model, &[(Type::STORAGE_IMAGE, 1)]);
    let image = Image::new(
        gpu,
        Shape::flat(vk::Format::R32_UINT, 1, 1),
        vk::ImageUsageFlags::STORAGE,
    )?;
    let descriptor = new_table()?.describe(Type::STORAGE_IMAGE, Resource::Image(&image))?;
    if is_bad {
        gpu.clean_up()?;
    }
    let table = new_table()?;
    table.memory.write(&descriptor);
    let source = "layout(binding = 0, r32ui) uniform uimage2D image;
        void main() { imageStore(image, ivec2(0), uvec4(1)); }";
    table.run(table.pipeline(&compile::glsl_with_lines(source)?)?, &[])
}

fn beyond_the_end(gpu: &Gpu, model: Model, is_bad: bool) -> Outcome {
    let copier = Copier::whole(gpu, model)?;
    copier
        .table
        .run(copier.pipeline, &[1 + u32::from(is_bad), 0, 0])
}

/// A set that is bound afterwards invalidates both descriptor buffers and heaps.
fn invalidated(gpu: &Gpu, model: Model, is_bad: bool) -> Outcome {
    let table = Table::new(gpu, model, &[(Type::STORAGE_BUFFER, 1)])?;
    let result = gpu.buffer(&[0u32])?;
    table.put(0, 0, Resource::whole(&result))?;
    let source = "layout(binding = 0) buffer Result { uint result; }; void main() { result = 1; }";
    let handle = table.pipeline(&compile::glsl_with_lines(source)?)?;
    let (set_layout, set) = gpu.buffer_set(&[(Type::STORAGE_BUFFER, result.whole())])?;
    let pipeline = Pipeline {
        handle,
        layout: gpu.pipeline_layout(&[set_layout])?,
    };
    // SAFETY: the buffer is being recorded, and the set suits the layout.
    gpu.execute(|commands| unsafe {
        table.bind(commands);
        pipeline.bind(&gpu.device, commands, &[set]);
        if !is_bad {
            table.bind(commands);
        }
        gpu.device.cmd_dispatch(commands, 1, 1, 1);
    })
}

fn overrun(gpu: &Gpu, model: Model, is_bad: bool) -> Outcome {
    let copier = Copier::new(gpu, model)?;
    let range = vk::DeviceAddressRangeKHR {
        address: copier.source.address,
        size: 32,
    };
    copier.table.put(1, 1, Resource::Bytes(range))?;
    copier.table.run(copier.pipeline, &[1, is_bad.into(), 0])
}

/// The access for a shader's ordinary reads does not cover descriptors.
fn copied(gpu: &Gpu, model: Model, is_bad: bool) -> Outcome {
    let copier = Copier::new(gpu, model)?;
    let Copier {
        table, pipeline, ..
    } = &copier;
    let descriptor = copier.descriptor(Type::STORAGE_BUFFER)?;
    let access = match model {
        _ if is_bad => Access::SHADER_READ,
        Model::Buffer => Access::DESCRIPTOR_BUFFER_READ_EXT,
        Model::Heap => vk::ACCESS_2_RESOURCE_HEAP_READ_BIT_EXT,
    };
    let barriers = [vk::MemoryBarrier2::default()
        .src_stage_mask(Stage::ALL_TRANSFER)
        .src_access_mask(Access::TRANSFER_WRITE)
        .dst_stage_mask(Stage::COMPUTE_SHADER)
        .dst_access_mask(access)];
    let device = &gpu.device;
    // SAFETY: the buffer is being recorded, and the update fits.
    gpu.execute(|commands| unsafe {
        device.cmd_update_buffer(
            commands,
            table.memory.handle,
            table.offset(1, 1),
            &descriptor,
        );
        device.cmd_pipeline_barrier2(
            commands,
            &vk::DependencyInfo::default().memory_barriers(&barriers),
        );
        table.dispatch(commands, *pipeline, &Copier::PUSH);
    })
}

/// The shader may write the descriptor that it does not use.
fn written_by_its_user(gpu: &Gpu, model: Model, is_bad: bool) -> Outcome {
    let Copier {
        table, pipeline, ..
    } = Copier::whole(gpu, model)?;
    table.put(0, 0, Resource::whole(&table.memory))?;
    let word = table.offset(1, is_bad.into()) / 4;
    table.run(pipeline, &[1, 0, word as u32])
}

/// Until it has waited, the host may write only the descriptor that is not used.
fn rewritten_in_flight(gpu: &Gpu, model: Model, is_bad: bool) -> Outcome {
    let Copier {
        table, pipeline, ..
    } = Copier::whole(gpu, model)?;
    let other = table.describe(Type::STORAGE_BUFFER, Resource::whole(&gpu.buffer(&[6u32])?))?;
    // SAFETY: the buffer is being recorded.
    let commands =
        gpu.record(|commands| unsafe { table.dispatch(commands, pipeline, &Copier::PUSH) })?;
    let fence = gpu.submit(&[commands])?;
    table
        .memory
        .write_at(table.offset(1, is_bad.into()), &other);
    gpu.wait(fence)
}

fn direct(gpu: &Gpu, model: Model, is_bad: bool) -> Outcome {
    let table = Table::new(gpu, model, &[(Type::STORAGE_BUFFER, 6)])?;
    for index in 1..5 {
        table.put(0, index, Resource::whole(&gpu.buffer(&[index])?))?;
    }
    run_direct(gpu, &table, &COPY_THROUGH_HEAP, 1 + u32::from(is_bad)).map(drop)
}

fn unpushed_index(gpu: &Gpu, model: Model, is_bad: bool) -> Outcome {
    let table = Copier::whole(gpu, model)?.table;
    let mut mappings = table.mappings();
    let push_index = vk::DescriptorMappingSourcePushIndexEXT {
        push_offset: 12,
        ..Default::default()
    };
    let source = vk::DescriptorMappingSourceEXT::HEAP_WITH_PUSH_INDEX;
    mappings[0] = mapping(0, source, vk::DescriptorMappingSourceDataEXT { push_index });
    let pipeline = heap_pipeline(gpu, &compile::glsl_with_lines(COPY)?, &mappings)?;
    table.run(pipeline, &[1, 0, 0, 0][..4 - usize::from(is_bad)])
}
