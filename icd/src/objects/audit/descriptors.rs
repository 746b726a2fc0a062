//! The descriptors that are written, and the dynamic offsets that they are bound with.

use ash::vk::{self, DescriptorType as Type};
use hornito_runtime::heap::Heap;

use super::images::TexelBuffer;
use super::{Audit, Review};
use crate::abi::{AddressedBytes, Described, Valid};
use crate::error::Result;
use crate::objects::buffer::Buffer;
use crate::objects::descriptor::{DescriptorSetLayout, Given, Write};

/// The limits on one kind of buffer descriptor.
struct BufferLimits {
    range_name: &'static str,
    range: u32,
    alignment_name: &'static str,
    alignment: u64,
}

impl BufferLimits {
    fn of(limits: &vk::PhysicalDeviceLimits, ty: Type) -> Self {
        match ty {
            Type::UNIFORM_BUFFER | Type::UNIFORM_BUFFER_DYNAMIC => Self {
                range_name: "maxUniformBufferRange",
                range: limits.max_uniform_buffer_range,
                alignment_name: "minUniformBufferOffsetAlignment",
                alignment: limits.min_uniform_buffer_offset_alignment,
            },
            _ => Self {
                range_name: "maxStorageBufferRange",
                range: limits.max_storage_buffer_range,
                alignment_name: "minStorageBufferOffsetAlignment",
                alignment: limits.min_storage_buffer_offset_alignment,
            },
        }
    }

    fn judge_offset(&self, review: &Review<'_>, what: &str, offset: u64) {
        review.aligned(what, offset, self.alignment_name, self.alignment);
    }
}

impl Audit {
    /// `command` writes or pushes descriptors.
    pub(crate) fn descriptor_write(
        &self,
        command: &str,
        layout: &DescriptorSetLayout,
        write: &Write<'_>,
    ) {
        let review = self.review(command);
        let limits = BufferLimits::of(self.description.limits(), write.ty());
        let binding = write.binding();
        for given in write.given(layout) {
            match given {
                Given::Null => review.feature(true, "a null descriptor", "nullDescriptor"),
                Given::Buffer { offset, range } => {
                    let what = format_args!("a range of {range} bytes at binding {binding}");
                    review.at_most(what, range, limits.range_name, limits.range.into());
                    limits.judge_offset(&review, "a descriptor's offset", offset);
                }
                Given::Other => {}
            }
        }
    }

    /// `command` gives the app the bytes of a descriptor.
    pub(crate) fn stored_descriptor(
        &self,
        command: &str,
        ty: Type,
        described: &Described<'_>,
    ) -> Result {
        let review = self.review(command);
        let is_null = match described {
            Described::Null => true,
            Described::Objects { view, .. } => view.is_some_and(|view| view.optional().is_none()),
            _ => false,
        };
        review.feature(is_null, "a null descriptor", "nullDescriptor");
        let &Described::Bytes(AddressedBytes {
            address,
            size,
            format,
        }) = described
        else {
            return Ok(());
        };
        if let Some(format) = format {
            let usage = match ty {
                Type::UNIFORM_TEXEL_BUFFER => vk::BufferUsageFlags::UNIFORM_TEXEL_BUFFER,
                _ => vk::BufferUsageFlags::STORAGE_TEXEL_BUFFER,
            };
            let texel_size = self.description.formats.find(format)?.block_bytes().into();
            // An address has its offset in the allocation as its low half.
            let offset = u64::from(address as u32);
            self.texel_buffer(
                &review,
                &TexelBuffer {
                    format,
                    texel_size,
                    offset,
                    size,
                    usage,
                },
            );
        } else if ty != Type::ACCELERATION_STRUCTURE_KHR {
            let limits = BufferLimits::of(self.description.limits(), ty);
            let what = format_args!("a range of {size} bytes");
            review.at_most(what, size, limits.range_name, limits.range.into());
            limits.judge_offset(&review, "a descriptor's address", address);
        }
        Ok(())
    }

    pub(crate) fn descriptor_buffers(&self, infos: &[Valid<vk::DescriptorBufferBindingInfoEXT>]) {
        let review = self.review("vkCmdBindDescriptorBuffersEXT");
        let properties = &self.description.properties;
        let count = infos.len();
        let what = format_args!("a total of {count} descriptor buffers");
        let limit = properties.max_descriptor_buffer_bindings as usize;
        review.at_most(what, count, "maxDescriptorBufferBindings", limit);
        for (usage, name, limit) in [
            (
                vk::BufferUsageFlags::RESOURCE_DESCRIPTOR_BUFFER_EXT,
                "maxResourceDescriptorBufferBindings",
                properties.max_resource_descriptor_buffer_bindings,
            ),
            (
                vk::BufferUsageFlags::SAMPLER_DESCRIPTOR_BUFFER_EXT,
                "maxSamplerDescriptorBufferBindings",
                properties.max_sampler_descriptor_buffer_bindings,
            ),
        ] {
            let usages = infos
                .iter()
                .map(|it| Buffer::chained_usage(it).unwrap_or(it.usage));
            let count = usages.filter(|it| it.contains(usage)).count();
            let what = format_args!("a total of {count} buffers with the usage {usage:?}");
            review.at_most(what, count, name, limit as usize);
        }
        for info in infos {
            self.judge_descriptor_buffer_offset(
                &review,
                "a descriptor buffer's address",
                info.address,
            );
        }
    }

    pub(crate) fn descriptor_buffer_offsets(&self, offsets: &[Valid<vk::DeviceSize>]) {
        let review = self.review("vkCmdSetDescriptorBufferOffsetsEXT");
        for offset in offsets {
            self.judge_descriptor_buffer_offset(&review, "a set's offset", **offset);
        }
    }

    fn judge_descriptor_buffer_offset(&self, review: &Review<'_>, what: &str, offset: u64) {
        let alignment = self
            .description
            .properties
            .descriptor_buffer_offset_alignment;
        review.aligned(what, offset, "descriptorBufferOffsetAlignment", alignment);
    }

    pub(crate) fn heap(&self, heap: Heap, address: vk::DeviceAddress) {
        let properties = &self.description.properties;
        let (command, name, alignment) = match heap {
            Heap::Resource => (
                "vkCmdBindResourceHeapEXT",
                "resourceHeapAlignment",
                properties.resource_heap_alignment,
            ),
            Heap::Sampler => (
                "vkCmdBindSamplerHeapEXT",
                "samplerHeapAlignment",
                properties.sampler_heap_alignment,
            ),
        };
        self.review(command)
            .aligned("a heap's address", address, name, alignment);
    }

    /// `command` makes a pipeline or a shader that uses heaps.
    pub(crate) fn heap_mappings(&self, command: &str) {
        self.review(command)
            .feature(true, "a shader that uses heaps", "descriptorHeap");
    }

    pub(crate) fn dynamic_offsets(
        &self,
        sets: &[Valid<vk::DescriptorSet>],
        offsets: &[Valid<u32>],
    ) {
        let review = self.review("vkCmdBindDescriptorSets");
        let sets = sets.iter().filter_map(Valid::optional);
        let bindings = sets.flat_map(|set| set.layout.bindings());
        let dynamic = bindings.filter(|binding| binding.is_dynamic());
        let types = dynamic.flat_map(|it| std::iter::repeat_n(it.ty, it.count as usize));
        for (offset, ty) in offsets.iter().zip(types) {
            let limits = BufferLimits::of(self.description.limits(), ty);
            limits.judge_offset(&review, "a dynamic offset", (**offset).into());
        }
    }
}
