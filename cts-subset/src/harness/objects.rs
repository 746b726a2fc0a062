//! Buffers, descriptor sets and pipelines that last until the end of a case.

use std::ffi::CStr;

use ash::{Device, vk};
use bytemuck::Pod;

use super::{Gpu, Outcome, Stop, compile, features};

/// A mapped, coherent buffer with every usage.
pub struct Buffer {
    pub handle: vk::Buffer,
    pub address: u64,
    pub size: u64,
    mapped: *mut u8,
}

impl Buffer {
    pub fn read<T: Pod>(&self) -> Vec<T> {
        // SAFETY: the memory stays mapped until the case ends, and cases wait for the device before
        // they read.
        bytemuck::pod_collect_to_vec(unsafe {
            std::slice::from_raw_parts(self.mapped, self.size as usize)
        })
    }

    /// Overwrites the start of the buffer.
    pub fn write<T: Pod>(&self, data: &[T]) {
        self.write_at(0, data);
    }

    pub fn write_at<T: Pod>(&self, offset: u64, data: &[T]) {
        let bytes: &[u8] = bytemuck::cast_slice(data);
        assert!(offset + bytes.len() as u64 <= self.size);
        // SAFETY: the memory stays mapped until the case ends, and the bytes fit.
        unsafe {
            self.mapped
                .add(offset as usize)
                .copy_from(bytes.as_ptr(), bytes.len())
        };
    }

    pub fn whole(&self) -> vk::DescriptorBufferInfo {
        self.range(0, vk::WHOLE_SIZE)
    }

    pub fn range(&self, offset: u64, range: u64) -> vk::DescriptorBufferInfo {
        vk::DescriptorBufferInfo {
            buffer: self.handle,
            offset,
            range,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Pipeline {
    pub handle: vk::Pipeline,
    pub layout: vk::PipelineLayout,
}

#[derive(Clone, Default)]
pub struct PipelineOptions {
    /// `main` if none is given.
    pub entry_point: Option<&'static CStr>,
    /// The bytes of the constants with ids 0, 1 and so on.
    pub specialization: Vec<Vec<u8>>,
    /// Requires full subgroups of this size.
    pub subgroup_size: Option<u32>,
    pub flags: vk::PipelineCreateFlags,
    pub cache: vk::PipelineCache,
}

/// A binding of the compute stage.
pub fn binding(
    number: u32,
    kind: vk::DescriptorType,
    count: u32,
) -> vk::DescriptorSetLayoutBinding<'static> {
    vk::DescriptorSetLayoutBinding::default()
        .binding(number)
        .descriptor_type(kind)
        .descriptor_count(count)
        .stage_flags(vk::ShaderStageFlags::COMPUTE)
}

impl Gpu {
    /// The first memory type that suits `requirements` and has `flags`.
    pub fn memory_type(
        &self,
        requirements: vk::MemoryRequirements,
        flags: vk::MemoryPropertyFlags,
    ) -> Outcome<u32> {
        // SAFETY: the physical device is live.
        let types = unsafe {
            self.instance
                .get_physical_device_memory_properties(self.physical)
        };
        let suits = |&i: &u32| {
            requirements.memory_type_bits >> i & 1 == 1
                && types.memory_types[i as usize]
                    .property_flags
                    .contains(flags)
        };
        (0..types.memory_type_count)
            .find(suits)
            .ok_or(Stop::Failed(format!("no {flags:?} memory")))
    }

    /// Memory of the first type that suits `requirements` and has `flags`.
    pub fn memory(
        &self,
        requirements: vk::MemoryRequirements,
        flags: vk::MemoryPropertyFlags,
    ) -> Outcome<vk::DeviceMemory> {
        let index = self.memory_type(requirements, flags)?;
        let mut addressed =
            vk::MemoryAllocateFlagsInfo::default().flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
        let info = vk::MemoryAllocateInfo::default()
            .allocation_size(requirements.size)
            .memory_type_index(index);
        // SAFETY: the type is one of the device's, and the memory is new.
        Ok(unsafe {
            self.own(
                self.device
                    .allocate_memory(&info.push_next(&mut addressed), None)?,
                Device::free_memory,
            )
        })
    }

    /// A buffer with every usage and no memory yet.
    pub fn unbound_buffer(&self, size: u64) -> Outcome<vk::Buffer> {
        self.unbound_buffer_also_for(vk::BufferUsageFlags::empty(), size)
    }

    fn unbound_buffer_also_for(
        &self,
        more: vk::BufferUsageFlags,
        size: u64,
    ) -> Outcome<vk::Buffer> {
        use vk::BufferUsageFlags as Usage;
        let transfer = Usage::TRANSFER_SRC | Usage::TRANSFER_DST | Usage::INDIRECT_BUFFER;
        let shader = Usage::STORAGE_BUFFER | Usage::UNIFORM_BUFFER | Usage::SHADER_DEVICE_ADDRESS;
        let texel = Usage::STORAGE_TEXEL_BUFFER | Usage::UNIFORM_TEXEL_BUFFER;
        let predicate = self
            .require("VK_EXT_conditional_rendering")
            .map_or(Usage::empty(), |()| Usage::CONDITIONAL_RENDERING_EXT);
        let rays = match self.require("acceleration_structure") {
            Ok(()) => {
                Usage::ACCELERATION_STRUCTURE_STORAGE_KHR
                    | Usage::ACCELERATION_STRUCTURE_BUILD_INPUT_READ_ONLY_KHR
            }
            Err(_) => Usage::empty(),
        };
        let info = vk::BufferCreateInfo::default()
            .size(size)
            .usage(transfer | shader | texel | predicate | rays | more);
        // SAFETY: the structure is complete, and the buffer is new.
        Ok(unsafe {
            self.own(
                self.device.create_buffer(&info, None)?,
                Device::destroy_buffer,
            )
        })
    }

    /// A buffer that holds `data`.
    pub fn buffer<T: Pod>(&self, data: &[T]) -> Outcome<Buffer> {
        self.buffer_also_for(vk::BufferUsageFlags::empty(), data)
    }

    /// The same, with usages that not every buffer may have.
    pub fn buffer_also_for<T: Pod>(
        &self,
        usage: vk::BufferUsageFlags,
        data: &[T],
    ) -> Outcome<Buffer> {
        let size = size_of_val(data) as u64;
        let handle = self.unbound_buffer_also_for(usage, size)?;
        let coherent =
            vk::MemoryPropertyFlags::HOST_VISIBLE | vk::MemoryPropertyFlags::HOST_COHERENT;
        // SAFETY: the memory is made to the buffer's requirements, and is bound and mapped once.
        let buffer = unsafe {
            let memory =
                self.memory(self.device.get_buffer_memory_requirements(handle), coherent)?;
            self.device.bind_buffer_memory(handle, memory, 0)?;
            let mapped = self
                .device
                .map_memory(memory, 0, vk::WHOLE_SIZE, vk::MemoryMapFlags::empty())?
                .cast();
            let address = self
                .device
                .get_buffer_device_address(&vk::BufferDeviceAddressInfo::default().buffer(handle));
            Buffer {
                handle,
                address,
                size,
                mapped,
            }
        };
        buffer.write(data);
        Ok(buffer)
    }

    pub fn set_layout(
        &self,
        bindings: &[vk::DescriptorSetLayoutBinding<'_>],
    ) -> Outcome<vk::DescriptorSetLayout> {
        self.set_layout_from(&vk::DescriptorSetLayoutCreateInfo::default().bindings(bindings))
    }

    pub fn set_layout_from(
        &self,
        info: &vk::DescriptorSetLayoutCreateInfo<'_>,
    ) -> Outcome<vk::DescriptorSetLayout> {
        // SAFETY: the structure's pointers are borrowed, and the layout is new.
        Ok(unsafe {
            self.own(
                self.device.create_descriptor_set_layout(info, None)?,
                Device::destroy_descriptor_set_layout,
            )
        })
    }

    /// A pool with room for a few sets of any of the core descriptor types.
    pub fn descriptor_pool(
        &self,
        flags: vk::DescriptorPoolCreateFlags,
    ) -> Outcome<vk::DescriptorPool> {
        let kinds = (0..=vk::DescriptorType::STORAGE_BUFFER_DYNAMIC.as_raw())
            .map(vk::DescriptorType::from_raw);
        let kinds = kinds.chain([vk::DescriptorType::INLINE_UNIFORM_BLOCK]);
        let rays = self.require("acceleration_structure").ok();
        let kinds = kinds.chain(rays.map(|()| vk::DescriptorType::ACCELERATION_STRUCTURE_KHR));
        let sizes: Vec<_> = kinds
            .map(|ty| vk::DescriptorPoolSize {
                ty,
                descriptor_count: 64,
            })
            .collect();
        let mut inline = vk::DescriptorPoolInlineUniformBlockCreateInfo::default()
            .max_inline_uniform_block_bindings(4);
        let info = vk::DescriptorPoolCreateInfo::default()
            .flags(flags)
            .max_sets(4)
            .pool_sizes(&sizes)
            .push_next(&mut inline);
        // SAFETY: the structure is complete, and the pool is new.
        Ok(unsafe {
            self.own(
                self.device.create_descriptor_pool(&info, None)?,
                Device::destroy_descriptor_pool,
            )
        })
    }

    /// A descriptor set from a pool of its own.
    pub fn set(&self, layout: vk::DescriptorSetLayout) -> Outcome<vk::DescriptorSet> {
        let pool = self.descriptor_pool(vk::DescriptorPoolCreateFlags::empty())?;
        let layouts = [layout];
        let info = vk::DescriptorSetAllocateInfo::default()
            .descriptor_pool(pool)
            .set_layouts(&layouts);
        // SAFETY: the pool and the layout last until the case ends.
        Ok(unsafe { self.device.allocate_descriptor_sets(&info) }?[0])
    }

    /// Writes consecutive buffer descriptors, from element 0 of `binding`.
    pub fn write_set(
        &self,
        set: vk::DescriptorSet,
        binding: u32,
        kind: vk::DescriptorType,
        buffers: &[vk::DescriptorBufferInfo],
    ) {
        let write = vk::WriteDescriptorSet::default()
            .dst_set(set)
            .dst_binding(binding)
            .descriptor_type(kind);
        // SAFETY: the set and the buffers last until the case ends.
        unsafe {
            self.device
                .update_descriptor_sets(&[write.buffer_info(buffers)], &[])
        };
    }

    /// A set with one buffer at each of the bindings 0, 1 and so on.
    pub fn buffer_set(
        &self,
        buffers: &[(vk::DescriptorType, vk::DescriptorBufferInfo)],
    ) -> Outcome<(vk::DescriptorSetLayout, vk::DescriptorSet)> {
        let bindings: Vec<_> = (0..)
            .zip(buffers)
            .map(|(number, &(kind, _))| binding(number, kind, 1))
            .collect();
        let layout = self.set_layout(&bindings)?;
        let set = self.set(layout)?;
        (0..)
            .zip(buffers)
            .for_each(|(number, &(kind, buffer))| self.write_set(set, number, kind, &[buffer]));
        Ok((layout, set))
    }

    /// A layout with the given sets and all the push constants that the device has.
    pub fn pipeline_layout(&self, sets: &[vk::DescriptorSetLayout]) -> Outcome<vk::PipelineLayout> {
        let size = self.properties.limits.max_push_constants_size;
        let push = [vk::PushConstantRange {
            stage_flags: vk::ShaderStageFlags::COMPUTE,
            offset: 0,
            size,
        }];
        let info = vk::PipelineLayoutCreateInfo::default()
            .set_layouts(sets)
            .push_constant_ranges(&push);
        // SAFETY: the set layouts last until the case ends, and the layout is new.
        Ok(unsafe {
            self.own(
                self.device.create_pipeline_layout(&info, None)?,
                Device::destroy_pipeline_layout,
            )
        })
    }

    /// Makes a pipeline, or skips the case if the device lacks a capability or the subgroup size.
    pub fn pipeline(
        &self,
        words: &[u32],
        sets: &[vk::DescriptorSetLayout],
        options: &PipelineOptions,
    ) -> Outcome<Pipeline> {
        compile::capabilities(words)
            .filter_map(features::feature_for)
            .try_for_each(|name| self.require(name))?;
        if let Some(size) = options.subgroup_size {
            let sizes = self.query::<vk::PhysicalDeviceVulkan13Properties<'_>>();
            if !(sizes.min_subgroup_size..=sizes.max_subgroup_size).contains(&size) {
                return Err(Stop::Lacks(format!("subgroup size {size}")));
            }
        }
        let layout = self.pipeline_layout(sets)?;
        let handle = self.try_pipeline(
            &vk::ShaderModuleCreateInfo::default().code(words),
            layout,
            options,
        )?;
        Ok(Pipeline { handle, layout })
    }

    /// Makes a module and a pipeline, whatever they hold, and returns the first error as it is.
    pub fn try_pipeline(
        &self,
        module: &vk::ShaderModuleCreateInfo<'_>,
        layout: vk::PipelineLayout,
        options: &PipelineOptions,
    ) -> Result<vk::Pipeline, vk::Result> {
        let mut data = Vec::new();
        let mut entries = Vec::new();
        for (constant_id, bytes) in (0..).zip(&options.specialization) {
            entries.push(vk::SpecializationMapEntry {
                constant_id,
                offset: data.len() as u32,
                size: bytes.len(),
            });
            data.extend_from_slice(bytes);
        }
        let specialization = vk::SpecializationInfo::default()
            .map_entries(&entries)
            .data(&data);
        let mut required = vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default();
        let mut stage = vk::PipelineShaderStageCreateInfo::default()
            .stage(vk::ShaderStageFlags::COMPUTE)
            .name(options.entry_point.unwrap_or(c"main"))
            .specialization_info(&specialization);
        if let Some(size) = options.subgroup_size {
            required.required_subgroup_size = size;
            stage = stage
                .flags(vk::PipelineShaderStageCreateFlags::REQUIRE_FULL_SUBGROUPS)
                .push_next(&mut required);
        }
        // SAFETY: the structures are complete. A module may be destroyed as soon as its pipelines
        // are made.
        unsafe {
            let module = self.device.create_shader_module(module, None)?;
            let info = vk::ComputePipelineCreateInfo::default()
                .flags(options.flags)
                .stage(stage.module(module));
            let made =
                self.device
                    .create_compute_pipelines(options.cache, &[info.layout(layout)], None);
            self.device.destroy_shader_module(module, None);
            Ok(self.own(
                made.map_err(|(_, error)| error)?[0],
                Device::destroy_pipeline,
            ))
        }
    }
}
