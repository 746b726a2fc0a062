//! Getting the bytes of a descriptor.

use ash::ext;
use hornito_registry::vk::{self, DescriptorType as Type};

use super::calls::HeapCommands;
use crate::cases::image::objects::{Image, LAYOUT, sampler};
use crate::harness::{Buffer, Gpu, Outcome};

/// What a descriptor is for.
#[derive(Clone, Copy)]
pub enum Resource<'a> {
    Null,
    /// A buffer, or a texel buffer of `R32_UINT`.
    Bytes(vk::DeviceAddressRangeKHR),
    Image(&'a Image<'a>),
    Sampler(&'a vk::SamplerCreateInfo<'a>),
    Combined(&'a Image<'a>, &'a vk::SamplerCreateInfo<'a>),
}

impl Resource<'_> {
    pub fn whole(buffer: &Buffer) -> Self {
        Self::Bytes(range_of(buffer))
    }
}

pub fn range_of(buffer: &Buffer) -> vk::DeviceAddressRangeKHR {
    vk::DeviceAddressRangeKHR {
        address: buffer.address,
        size: buffer.size,
    }
}

pub fn buffer_descriptor_size(gpu: &Gpu, ty: Type) -> usize {
    let sizes = gpu.query::<vk::PhysicalDeviceDescriptorBufferPropertiesEXT<'_>>();
    match ty {
        Type::SAMPLER => sizes.sampler_descriptor_size,
        Type::COMBINED_IMAGE_SAMPLER => sizes.combined_image_sampler_descriptor_size,
        Type::SAMPLED_IMAGE => sizes.sampled_image_descriptor_size,
        Type::STORAGE_IMAGE => sizes.storage_image_descriptor_size,
        Type::UNIFORM_TEXEL_BUFFER => sizes.uniform_texel_buffer_descriptor_size,
        Type::STORAGE_TEXEL_BUFFER => sizes.storage_texel_buffer_descriptor_size,
        Type::UNIFORM_BUFFER => sizes.uniform_buffer_descriptor_size,
        Type::STORAGE_BUFFER => sizes.storage_buffer_descriptor_size,
        Type::ACCELERATION_STRUCTURE_KHR => sizes.acceleration_structure_descriptor_size,
        _ => 1,
    }
}

/// The distance between descriptors of any type in a table's heaps.
pub fn heap_stride(gpu: &Gpu) -> u64 {
    let sizes = gpu.query::<vk::PhysicalDeviceDescriptorHeapPropertiesEXT<'_>>();
    let resources = sizes
        .image_descriptor_size
        .max(sizes.buffer_descriptor_size);
    resources.max(sizes.sampler_descriptor_size)
}

pub fn describe_for_buffer(
    gpu: &Gpu,
    commands: &ext::descriptor_buffer::Device,
    ty: Type,
    resource: Resource<'_>,
) -> Outcome<Vec<u8>> {
    let mut image = vk::DescriptorImageInfo::default().image_layout(LAYOUT);
    if let Resource::Image(own) | Resource::Combined(own, _) = resource {
        image.image_view = own.view()?;
    }
    if let Resource::Sampler(info) | Resource::Combined(_, info) = resource {
        image.sampler = sampler(gpu, info)?;
    }
    let mut bytes = vk::DescriptorAddressInfoEXT::default().format(vk::Format::R32_UINT);
    let data = match resource {
        Resource::Null => vk::DescriptorDataEXT::default(),
        Resource::Bytes(range) if ty == Type::ACCELERATION_STRUCTURE_KHR => vk::DescriptorDataEXT {
            acceleration_structure: range.address,
        },
        Resource::Bytes(range) => {
            bytes = bytes.address(range.address).range(range.size);
            vk::DescriptorDataEXT {
                p_storage_buffer: &bytes,
            }
        }
        Resource::Sampler(_) => vk::DescriptorDataEXT {
            p_sampler: &image.sampler,
        },
        Resource::Image(_) | Resource::Combined(..) => vk::DescriptorDataEXT {
            p_sampled_image: &image,
        },
    };
    let mut descriptor = vec![0; buffer_descriptor_size(gpu, ty)];
    let info = vk::DescriptorGetInfoEXT::default().ty(ty).data(data);
    // SAFETY: the member of the union that the type selects has the type of the one that is set.
    unsafe { commands.get_descriptor(&info, &mut descriptor) };
    Ok(descriptor)
}

pub fn describe_for_heap(
    gpu: &Gpu,
    commands: &HeapCommands,
    ty: Type,
    resource: Resource<'_>,
) -> Outcome<Vec<u8>> {
    let device = gpu.device.handle();
    let mut descriptor = vec![0u8; heap_stride(gpu) as usize];
    let room = vk::HostAddressRangeEXT {
        address: descriptor.as_mut_ptr().cast(),
        size: descriptor.len(),
    };
    let write = |data| {
        let info = vk::ResourceDescriptorInfoEXT {
            ty,
            data,
            ..Default::default()
        };
        // SAFETY: the member of the union that the type selects is set, and there is room.
        unsafe { (commands.write_resources)(device, 1, &info, &room) }
    };
    let result = match resource {
        // SAFETY: the structure is complete, and there is room.
        Resource::Sampler(info) => unsafe { (commands.write_samplers)(device, 1, info, &room) },
        Resource::Null => write(vk::ResourceDescriptorDataEXT {
            p_image: std::ptr::null(),
        }),
        Resource::Bytes(address_range)
            if matches!(ty, Type::UNIFORM_TEXEL_BUFFER | Type::STORAGE_TEXEL_BUFFER) =>
        {
            let format = vk::Format::R32_UINT;
            let texels = vk::TexelBufferDescriptorInfoEXT {
                format,
                address_range,
                ..Default::default()
            };
            write(vk::ResourceDescriptorDataEXT {
                p_texel_buffer: &texels,
            })
        }
        Resource::Bytes(range) => write(vk::ResourceDescriptorDataEXT {
            p_address_range: &range,
        }),
        Resource::Image(image) | Resource::Combined(image, _) => {
            let view = vk::ImageViewCreateInfo::default()
                .image(image.handle)
                .view_type(image.shape.kind)
                .format(image.shape.format)
                .subresource_range(image.shape.whole());
            let info = vk::ImageDescriptorInfoEXT {
                p_view: &view,
                layout: LAYOUT,
                ..Default::default()
            };
            write(vk::ResourceDescriptorDataEXT { p_image: &info })
        }
    };
    result.result()?;
    Ok(descriptor)
}
