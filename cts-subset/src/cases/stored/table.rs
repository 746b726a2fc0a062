//! One set of descriptors in device memory, which is bound as a descriptor buffer or as heaps.

use ash::ext;
use hornito_registry::vk::{self, DescriptorType as Type};

use super::calls::{HeapCommands, buffer_pipeline, heap_info, heap_pipeline, mapping};
use super::describe::{
    Resource, buffer_descriptor_size, describe_for_buffer, describe_for_heap, heap_stride,
};
use crate::harness::{Buffer, Gpu, Outcome, Pipeline, binding};

pub const COMPUTE: vk::PipelineBindPoint = vk::PipelineBindPoint::COMPUTE;

#[derive(Clone, Copy, PartialEq)]
pub enum Model {
    Buffer,
    Heap,
}

impl Model {
    pub const BOTH: [Self; 2] = [Self::Buffer, Self::Heap];

    pub fn name(self) -> &'static str {
        match self {
            Self::Buffer => "descriptor_buffer",
            Self::Heap => "descriptor_heap",
        }
    }
}

enum Binder {
    Buffer {
        commands: ext::descriptor_buffer::Device,
        set: vk::DescriptorSetLayout,
        layout: vk::PipelineLayout,
    },
    /// Both heaps have a place for each descriptor of the set.
    Heap {
        commands: HeapCommands,
        samplers: Buffer,
    },
}

/// Where a binding's descriptors lie.
struct Array {
    ty: Type,
    offset: u64,
    stride: u64,
}

/// The bindings 0, 1 and so on of set 0.
pub struct Table<'a> {
    gpu: &'a Gpu,
    binder: Binder,
    arrays: Vec<Array>,
    /// The descriptor buffer, or the resource heap.
    pub memory: Buffer,
}

impl<'a> Table<'a> {
    /// `bindings` has the type and the count of each.
    pub fn new(gpu: &'a Gpu, model: Model, bindings: &[(Type, u32)]) -> Outcome<Self> {
        gpu.require(model.name())?;
        match model {
            Model::Buffer => Self::in_buffer(gpu, bindings),
            Model::Heap => Self::in_heaps(gpu, bindings),
        }
    }

    fn in_buffer(gpu: &'a Gpu, bindings: &[(Type, u32)]) -> Outcome<Self> {
        let commands = ext::descriptor_buffer::Device::new(&gpu.instance, &gpu.device);
        let numbered = || (0..).zip(bindings);
        let infos: Vec<_> = numbered()
            .map(|(number, &(ty, count))| binding(number, ty, count))
            .collect();
        let info = vk::DescriptorSetLayoutCreateInfo::default()
            .flags(vk::DescriptorSetLayoutCreateFlags::DESCRIPTOR_BUFFER_EXT)
            .bindings(&infos);
        let set = gpu.set_layout_from(&info)?;
        let array = |(number, &(ty, _))| Array {
            ty,
            // SAFETY: the layout is live, and has this binding.
            offset: unsafe { commands.get_descriptor_set_layout_binding_offset(set, number) },
            stride: buffer_descriptor_size(gpu, ty) as u64,
        };
        let arrays = numbered().map(array).collect();
        // SAFETY: the layout is live.
        let size = unsafe { commands.get_descriptor_set_layout_size(set) };
        let layout = gpu.pipeline_layout(&[set])?;
        Ok(Self {
            gpu,
            binder: Binder::Buffer {
                commands,
                set,
                layout,
            },
            arrays,
            memory: gpu.buffer_also_for(Self::BUFFER_USAGE, &vec![0u8; size as usize])?,
        })
    }

    const BUFFER_USAGE: vk::BufferUsageFlags = vk::BufferUsageFlags::from_raw(
        vk::BufferUsageFlags::RESOURCE_DESCRIPTOR_BUFFER_EXT.as_raw()
            | vk::BufferUsageFlags::SAMPLER_DESCRIPTOR_BUFFER_EXT.as_raw(),
    );

    fn in_heaps(gpu: &'a Gpu, bindings: &[(Type, u32)]) -> Outcome<Self> {
        let stride = heap_stride(gpu);
        let mut size = 0;
        let array = |&(ty, count): &(Type, u32)| {
            let offset = size;
            size += u64::from(count) * stride;
            Array { ty, offset, stride }
        };
        let arrays = bindings.iter().map(array).collect();
        let usage = vk::BUFFER_USAGE_DESCRIPTOR_HEAP_BIT_EXT;
        let heap = || gpu.buffer_also_for(usage, &vec![0u8; size as usize]);
        Ok(Self {
            gpu,
            binder: Binder::Heap {
                commands: HeapCommands::load(gpu)?,
                samplers: heap()?,
            },
            arrays,
            memory: heap()?,
        })
    }

    /// The layout of its set, if it is a descriptor buffer.
    pub fn set_layout(&self) -> Option<vk::DescriptorSetLayout> {
        match self.binder {
            Binder::Buffer { set, .. } => Some(set),
            Binder::Heap { .. } => None,
        }
    }

    pub fn offset(&self, binding: usize, element: u32) -> u64 {
        let array = &self.arrays[binding];
        array.offset + u64::from(element) * array.stride
    }

    /// Writes a descriptor of its binding's type.
    pub fn put(&self, binding: usize, element: u32, resource: Resource<'_>) -> Outcome {
        let offset = self.offset(binding, element);
        let mut ty = self.arrays[binding].ty;
        if let Binder::Heap { samplers, .. } = &self.binder {
            if let Resource::Sampler(info) | Resource::Combined(_, info) = resource {
                samplers.write_at(
                    offset,
                    &self.describe(Type::SAMPLER, Resource::Sampler(info))?,
                );
            }
            match ty {
                Type::SAMPLER => return Ok(()),
                Type::COMBINED_IMAGE_SAMPLER => ty = Type::SAMPLED_IMAGE,
                _ => {}
            }
        }
        self.memory.write_at(offset, &self.describe(ty, resource)?);
        Ok(())
    }

    /// The bytes of a descriptor.
    pub fn describe(&self, ty: Type, resource: Resource<'_>) -> Outcome<Vec<u8>> {
        match &self.binder {
            Binder::Buffer { commands, .. } => {
                describe_for_buffer(self.gpu, commands, ty, resource)
            }
            Binder::Heap { commands, .. } => describe_for_heap(self.gpu, commands, ty, resource),
        }
    }

    /// Mappings that lead each binding to its place in the heaps.
    pub fn mappings(&self) -> Vec<vk::DescriptorSetAndBindingMappingEXT<'static>> {
        let map = |(number, array): (u32, &Array)| {
            let constant_offset = vk::DescriptorMappingSourceConstantOffsetEXT {
                heap_offset: array.offset as u32,
                heap_array_stride: array.stride as u32,
                sampler_heap_offset: array.offset as u32,
                sampler_heap_array_stride: array.stride as u32,
                ..Default::default()
            };
            let source = vk::DescriptorMappingSourceEXT::HEAP_WITH_CONSTANT_OFFSET;
            mapping(
                number,
                source,
                vk::DescriptorMappingSourceDataEXT { constant_offset },
            )
        };
        (0..).zip(&self.arrays).map(map).collect()
    }

    pub fn pipeline(&self, words: &[u32]) -> Outcome<vk::Pipeline> {
        let Binder::Buffer { layout, .. } = self.binder else {
            return heap_pipeline(self.gpu, words, &self.mappings());
        };
        buffer_pipeline(self.gpu, words, layout)
    }

    /// Binds the descriptor buffer, or both heaps.
    ///
    /// # Safety
    /// `commands` is being recorded.
    pub unsafe fn bind(&self, commands: vk::CommandBuffer) {
        // SAFETY: `commands` is being recorded, and the buffers were made for this.
        unsafe {
            match &self.binder {
                Binder::Buffer {
                    commands: own,
                    layout,
                    ..
                } => {
                    let info = vk::DescriptorBufferBindingInfoEXT::default()
                        .address(self.memory.address)
                        .usage(Self::BUFFER_USAGE);
                    own.cmd_bind_descriptor_buffers(commands, &[info]);
                    own.cmd_set_descriptor_buffer_offsets(
                        commands,
                        COMPUTE,
                        *layout,
                        0,
                        &[0],
                        &[0],
                    );
                }
                Binder::Heap {
                    commands: own,
                    samplers,
                } => {
                    (own.bind_resources)(commands, &heap_info(&self.memory));
                    (own.bind_samplers)(commands, &heap_info(samplers));
                }
            }
        }
    }

    /// Pushes constants or data, from offset 0.
    ///
    /// # Safety
    /// `commands` is being recorded.
    pub unsafe fn push(&self, commands: vk::CommandBuffer, words: &[u32]) {
        let device = &self.gpu.device;
        let data = vk::HostAddressRangeConstEXT {
            address: words.as_ptr().cast(),
            size: size_of_val(words),
        };
        // SAFETY: `commands` is being recorded, and `data` is `words`.
        unsafe {
            match &self.binder {
                _ if words.is_empty() => {}
                &Binder::Buffer { layout, .. } => {
                    let handle = vk::Pipeline::null();
                    Pipeline { handle, layout }.push(device, commands, 0, words);
                }
                Binder::Heap { commands: own, .. } => {
                    (own.push_data)(
                        commands,
                        &vk::PushDataInfoEXT {
                            data,
                            ..Default::default()
                        },
                    );
                }
            }
        }
    }

    /// Records all that one workgroup of `pipeline` needs.
    ///
    /// # Safety
    /// `commands` is being recorded.
    pub unsafe fn dispatch(
        &self,
        commands: vk::CommandBuffer,
        pipeline: vk::Pipeline,
        push: &[u32],
    ) {
        // SAFETY: `commands` is being recorded.
        unsafe {
            self.bind(commands);
            self.push(commands, push);
            self.gpu
                .device
                .cmd_bind_pipeline(commands, COMPUTE, pipeline);
            self.gpu.device.cmd_dispatch(commands, 1, 1, 1);
        }
    }

    pub fn run(&self, pipeline: vk::Pipeline, push: &[u32]) -> Outcome {
        // SAFETY: the buffer is being recorded.
        self.gpu
            .execute(|commands| unsafe { self.dispatch(commands, pipeline, push) })
    }
}
