//! The ways in which sets and bindings can be mapped to heaps.

use ash::ext;
use hornito_registry::vk::{
    self, DescriptorMappingSourceDataEXT as Data, DescriptorMappingSourceEXT as Source,
    DescriptorType as Type, SpirvResourceTypeFlagsEXT as Mask,
};

use super::both::{addressing, pair_of_texels};
use super::calls::{heap_info, heap_pipeline, mapping, mapping_list};
use super::describe::{Resource, heap_stride};
use super::table::{COMPUTE, Model, Table};
use crate::harness::{Buffer, Case, Gpu, Outcome, compile, ensure, ensure_same};

pub fn cases() -> Vec<Case> {
    vec![
        Case::new("descriptor_heap.every_source", every_source),
        Case::new("descriptor_heap.masks_part_one_binding", masks),
        Case::new("descriptor_heap.packed_and_embedded_samplers", |gpu| {
            Sampling::new(gpu)?.in_pipeline(gpu)
        }),
        Case::new("descriptor_heap.shader_object_and_its_binary", |gpu| {
            Sampling::new(gpu)?.in_shader_objects(gpu)
        }),
        Case::new("descriptor_heap.inherited", inherited),
        Case::new("descriptor_heap.unmapped_binding_is_refused", |gpu| {
            gpu.require(Model::Heap.name())?;
            ensure!(
                heap_pipeline(gpu, &compile::glsl(MASKS)?, &[]).is_err(),
                "the pipeline was made"
            );
            Ok(())
        })
        .invalid_usage(),
    ]
}

/// Heaps whose first descriptor is for `count` words of results, which binding 0 is mapped to.
fn with_results<'a>(
    gpu: &'a Gpu,
    count: usize,
    others: &[(Type, u32)],
) -> Outcome<(Table<'a>, Buffer)> {
    let table = Table::new(
        gpu,
        Model::Heap,
        &[&[(Type::STORAGE_BUFFER, 1)], others].concat(),
    )?;
    let results = gpu.buffer(&vec![0u32; count])?;
    table.put(0, 0, Resource::whole(&results))?;
    Ok((table, results))
}

fn halves(address: u64) -> [u32; 2] {
    [address as u32, (address >> 32) as u32]
}

const EVERY_SOURCE: &str = "
    layout(binding = 0) buffer Results { uint results[]; };
    layout(binding = 2) uniform A { uint word; } pushed_index[2];
    layout(binding = 3) uniform B { uint word; } indirect_index[2];
    layout(binding = 4) uniform C { uint word; } indirect_array[2];
    layout(binding = 5) uniform D { uvec2 words; } heap_data;
    layout(binding = 6) uniform E { uvec2 words; } push_data;
    layout(binding = 7) buffer F { uvec2 words; } pushed_address;
    layout(binding = 8) uniform G { uvec2 words; } indirect_address;
    void main() {
        results[0] = pushed_index[1].word;
        results[1] = indirect_index[1].word;
        results[2] = indirect_array[0].word;
        results[3] = indirect_array[1].word;
        results[4] = heap_data.words.y;
        results[5] = push_data.words.y;
        results[6] = pushed_address.words.y++;
        results[7] = indirect_address.words.y;
    }";

/// The uniform buffer at element `n` of the table's second array holds `100 + n`.
fn every_source(gpu: &Gpu) -> Outcome {
    let (table, results) = with_results(
        gpu,
        8,
        &[(Type::UNIFORM_BUFFER, 16), (Type::UNIFORM_BUFFER, 32)],
    )?;
    for element in 0..16 {
        table.put(1, element, Resource::whole(&gpu.buffer(&[100 + element])?))?;
    }
    let target = gpu.buffer(&[0u32, 66])?;
    let [low, high] = halves(gpu.buffer(&[0u32, 77])?.address);
    let indirect = gpu.buffer(&[0, 3, 9, 12, low, high])?;
    let push = [
        halves(indirect.address),
        halves(target.address),
        [2, 256],
        [0, 0],
        [0, 55],
    ];

    let heap_offset = table.offset(1, 0) as u32;
    let stride = heap_stride(gpu) as u32;
    let push_index = vk::DescriptorMappingSourcePushIndexEXT {
        heap_offset,
        push_offset: 16,
        heap_index_stride: 2 * stride,
        heap_array_stride: stride,
        ..Default::default()
    };
    let indirect_index = vk::DescriptorMappingSourceIndirectIndexEXT {
        heap_offset,
        address_offset: 4,
        heap_index_stride: stride,
        heap_array_stride: 4 * stride,
        ..Default::default()
    };
    let indirect_index_array = vk::DescriptorMappingSourceIndirectIndexArrayEXT {
        heap_offset,
        address_offset: 8,
        heap_index_stride: stride,
        ..Default::default()
    };
    let data_offset = table.offset(2, 0).next_multiple_of(256);
    table.memory.write_at(data_offset + 256, &[0u32, 44]);
    let heap_data = vk::DescriptorMappingSourceHeapDataEXT {
        heap_offset: data_offset as u32,
        push_offset: 20,
    };
    let indirect_address = vk::DescriptorMappingSourceIndirectAddressEXT {
        push_offset: 0,
        address_offset: 16,
    };
    let mappings = [
        table.mappings()[0],
        vk::DescriptorSetAndBindingMappingEXT {
            binding_count: 2,
            ..mapping(1, Source::HEAP_WITH_PUSH_INDEX, Data { push_index })
        },
        mapping(3, Source::HEAP_WITH_INDIRECT_INDEX, Data { indirect_index }),
        mapping(
            4,
            Source::HEAP_WITH_INDIRECT_INDEX_ARRAY,
            Data {
                indirect_index_array,
            },
        ),
        mapping(5, Source::RESOURCE_HEAP_DATA, Data { heap_data }),
        mapping(
            6,
            Source::PUSH_DATA,
            Data {
                push_data_offset: 32,
            },
        ),
        mapping(
            7,
            Source::PUSH_ADDRESS,
            Data {
                push_address_offset: 8,
            },
        ),
        mapping(8, Source::INDIRECT_ADDRESS, Data { indirect_address }),
    ];
    table.run(
        heap_pipeline(gpu, &compile::glsl(EVERY_SOURCE)?, &mappings)?,
        push.as_flattened(),
    )?;
    ensure_same(
        &results.read::<u32>(),
        &[100 + 2 * 2 + 1 + 1, 100 + 3 + 4, 109, 112, 44, 55, 66, 77],
    )?;
    ensure_same(&target.read::<u32>(), &[0, 67])
}

/// As HLSL's registers `u0`, `t0` and `b0` do, these share one binding. Debian 12's glslang puts
/// `NonWritable` (24) only on members, which a mask does not look at.
const MASKS: &str = "#extension GL_EXT_spirv_intrinsics : require
    layout(binding = 0) buffer Results { uint results[]; };
    layout(binding = 0) spirv_decorate(24) readonly buffer Source { uint source; };
    layout(binding = 0) uniform Constants { uint constant; };
    void main() { results[0] = source; results[1] = constant; }";

fn masks(gpu: &Gpu) -> Outcome {
    let (table, results) = with_results(
        gpu,
        2,
        &[(Type::STORAGE_BUFFER, 1), (Type::UNIFORM_BUFFER, 1)],
    )?;
    table.put(1, 0, Resource::whole(&gpu.buffer(&[5u32])?))?;
    table.put(2, 0, Resource::whole(&gpu.buffer(&[6u32])?))?;
    let mut mappings = table.mappings();
    let masks = [
        Mask::READ_WRITE_STORAGE_BUFFER,
        Mask::READ_ONLY_STORAGE_BUFFER,
        Mask::UNIFORM_BUFFER,
    ];
    for (mapping, mask) in mappings.iter_mut().zip(masks) {
        mapping.first_binding = 0;
        mapping.resource_mask = mask;
    }
    table.run(heap_pipeline(gpu, &compile::glsl(MASKS)?, &mappings)?, &[])?;
    ensure_same(&results.read::<u32>(), &[5, 6])
}

const SAMPLING: &str = "
    layout(binding = 0) buffer Results { uint results[]; };
    layout(binding = 1) uniform usampler2D packed;
    layout(binding = 2) uniform usampler2D embedded;
    void main() {
        results[0] = textureLod(packed, vec2(1.25, 0.5), 0).x;
        results[1] = textureLod(embedded, vec2(1.25, 0.5), 0).x;
    }";

/// Two images, a sampler that clamps and one that repeats.
struct Sampling<'a> {
    table: Table<'a>,
    results: Buffer,
    words: Vec<u32>,
}

impl<'a> Sampling<'a> {
    /// The first image, with the second sampler.
    const PUSH: [u32; 1] = [1 << 20];
    const BORDER: u32 = 1234;

    fn new(gpu: &'a Gpu) -> Outcome<Self> {
        gpu.require("VK_EXT_custom_border_color")?;
        let (table, results) = with_results(gpu, 2, &[(Type::COMBINED_IMAGE_SAMPLER, 2)])?;
        let modes = [
            vk::SamplerAddressMode::CLAMP_TO_EDGE,
            vk::SamplerAddressMode::REPEAT,
        ];
        for (element, mode) in (0..).zip(modes) {
            let image = pair_of_texels(gpu, [10 * element + 1, 10 * element + 2])?;
            table.put(1, element, Resource::Combined(&image, &addressing(mode)))?;
        }
        Ok(Self {
            table,
            results,
            words: compile::glsl(SAMPLING)?,
        })
    }

    fn with_mappings<T>(
        &self,
        gpu: &Gpu,
        body: impl FnOnce(&[vk::DescriptorSetAndBindingMappingEXT<'_>]) -> T,
    ) -> T {
        let offset = self.table.offset(1, 0) as u32;
        let stride = heap_stride(gpu) as u32;
        let push_index = vk::DescriptorMappingSourcePushIndexEXT {
            heap_offset: offset,
            heap_index_stride: stride,
            use_combined_image_sampler_index: vk::TRUE,
            sampler_heap_offset: offset,
            sampler_heap_index_stride: stride,
            ..Default::default()
        };
        let mut color = vk::SamplerCustomBorderColorCreateInfoEXT::default()
            .custom_border_color(vk::ClearColorValue {
                uint32: [Self::BORDER; 4],
            })
            .format(vk::Format::R32_UINT);
        let bordered = addressing(vk::SamplerAddressMode::CLAMP_TO_BORDER)
            .border_color(vk::BorderColor::INT_CUSTOM_EXT)
            .push_next(&mut color);
        let constant_offset = vk::DescriptorMappingSourceConstantOffsetEXT {
            heap_offset: offset + stride,
            p_embedded_sampler: &bordered,
            ..Default::default()
        };
        body(&[
            self.table.mappings()[0],
            mapping(1, Source::HEAP_WITH_PUSH_INDEX, Data { push_index }),
            mapping(
                2,
                Source::HEAP_WITH_CONSTANT_OFFSET,
                Data { constant_offset },
            ),
        ])
    }

    fn take_results(&self) -> Outcome {
        ensure_same(&self.results.read::<u32>(), &[1, Self::BORDER])?;
        self.results.write(&[0u32; 2]);
        Ok(())
    }

    fn in_pipeline(&self, gpu: &Gpu) -> Outcome {
        let pipeline =
            self.with_mappings(gpu, |mappings| heap_pipeline(gpu, &self.words, mappings))?;
        self.table.run(pipeline, &Self::PUSH)?;
        self.take_results()
    }

    /// The binary is given no mappings, since it holds them.
    fn in_shader_objects(&self, gpu: &Gpu) -> Outcome {
        gpu.require("VK_EXT_shader_object")?;
        let objects = ext::shader_object::Device::new(&gpu.instance, &gpu.device);
        let stage = vk::ShaderStageFlags::COMPUTE;
        let info = || {
            vk::ShaderCreateInfoEXT::default()
                .flags(vk::SHADER_CREATE_DESCRIPTOR_HEAP_BIT_EXT)
                .stage(stage)
                .name(c"main")
        };
        // SAFETY: the structures are complete, and each shader is destroyed once it has run.
        unsafe {
            let create = |info: vk::ShaderCreateInfoEXT<'_>| {
                objects
                    .create_shaders(&[info], None)
                    .map_err(|(_, error)| error)
            };
            let first = self.with_mappings(gpu, |mappings| {
                let info = info()
                    .code_type(vk::ShaderCodeTypeEXT::SPIRV)
                    .code(bytemuck::cast_slice(&self.words));
                create(info.push_next(&mut mapping_list(mappings)))
            })?;
            let binary = objects.get_shader_binary_data(first[0])?;
            let second = create(
                info()
                    .code_type(vk::ShaderCodeTypeEXT::BINARY)
                    .code(&binary),
            )?;
            for shader in [first, second] {
                gpu.execute(|commands| {
                    self.table.bind(commands);
                    self.table.push(commands, &Self::PUSH);
                    objects.cmd_bind_shaders(commands, &[stage], &shader);
                    gpu.device.cmd_dispatch(commands, 1, 1, 1);
                })?;
                objects.destroy_shader(shader[0], None);
                self.take_results()?;
            }
        }
        Ok(())
    }
}

fn inherited(gpu: &Gpu) -> Outcome {
    let (table, results) = with_results(gpu, 1, &[])?;
    let source = "layout(binding = 0) buffer Result { uint result; }; void main() { result = 8; }";
    let pipeline = table.pipeline(&compile::glsl(source)?)?;
    let heap = heap_info(&table.memory);
    let mut heaps = vk::CommandBufferInheritanceDescriptorHeapInfoEXT {
        p_resource_heap_bind_info: &heap,
        ..Default::default()
    };
    let inheritance = vk::CommandBufferInheritanceInfo::default().push_next(&mut heaps);
    let (_, secondary) = gpu.command_buffer(0, vk::CommandBufferLevel::SECONDARY)?;
    let device = &gpu.device;
    // SAFETY: each buffer is being recorded, and the primary one binds the heap that is inherited.
    unsafe {
        device.begin_command_buffer(
            secondary,
            &vk::CommandBufferBeginInfo::default().inheritance_info(&inheritance),
        )?;
        device.cmd_bind_pipeline(secondary, COMPUTE, pipeline);
        device.cmd_dispatch(secondary, 1, 1, 1);
        device.end_command_buffer(secondary)?;
        gpu.execute(|commands| {
            table.bind(commands);
            device.cmd_execute_commands(commands, &[secondary]);
        })?;
    }
    ensure_same(&results.read::<u32>(), &[8])
}
