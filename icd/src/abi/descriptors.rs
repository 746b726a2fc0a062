//! Reading the unions that describe descriptors for device memory, and where shaders find those.

use std::mem::MaybeUninit;

use hornito_registry::vk::{self, DescriptorMappingSourceEXT as Source, DescriptorType as Type};

use super::Valid;
use super::valid::slice;
use crate::error::{Result, refusal};

/// What the app gives for a descriptor that it is going to put in device memory.
pub(crate) enum Described<'a> {
    Null,
    /// A buffer, a texel buffer or an acceleration structure.
    Bytes(AddressedBytes),
    /// The handles that the type of descriptor takes. The view's may be null.
    Objects {
        view: Option<&'a Valid<vk::ImageView>>,
        sampler: Option<&'a Valid<vk::Sampler>>,
    },
    /// A view that has no object.
    View(&'a Valid<vk::ImageViewCreateInfo<'a>>),
    Unsupported,
}

pub(crate) struct AddressedBytes {
    pub(crate) address: vk::DeviceAddress,
    pub(crate) size: u64,
    /// Present for a texel buffer.
    pub(crate) format: Option<vk::Format>,
}

impl Described<'_> {
    fn bytes(address: vk::DeviceAddress, size: u64, format: Option<vk::Format>) -> Self {
        if address == 0 {
            Self::Null
        } else {
            Self::Bytes(AddressedBytes {
                address,
                size,
                format,
            })
        }
    }
}

impl Valid<vk::DescriptorGetInfoEXT<'_>> {
    pub(crate) fn data(&self) -> Result<Described<'_>> {
        let data = self.data;
        // SAFETY: the type selects the member that is set, and its pointer is null or valid. The
        // members for images have one type, and so have those for buffers. A handle that the type
        // does not take may be anything, and is never made `Valid`.
        unsafe {
            let buffer = |has_format: bool| {
                data.p_storage_buffer
                    .as_ref()
                    .map_or(Described::Null, |info| {
                        Described::bytes(
                            info.address,
                            info.range,
                            has_format.then_some(info.format),
                        )
                    })
            };
            let image = |has_sampler: bool| {
                data.p_sampled_image
                    .as_ref()
                    .map_or(Described::Null, |info| Described::Objects {
                        view: Some(Valid::from_ref(&info.image_view)),
                        sampler: has_sampler.then(|| Valid::from_ref(&info.sampler)),
                    })
            };
            Ok(match self.ty {
                Type::SAMPLER => {
                    let sampler = data.p_sampler.as_ref();
                    let sampler = sampler.ok_or_else(|| refusal!("pSampler is null"))?;
                    Described::Objects {
                        view: None,
                        sampler: Some(Valid::from_ref(sampler)),
                    }
                }
                Type::COMBINED_IMAGE_SAMPLER => image(true),
                Type::SAMPLED_IMAGE | Type::STORAGE_IMAGE | Type::INPUT_ATTACHMENT => image(false),
                Type::UNIFORM_TEXEL_BUFFER | Type::STORAGE_TEXEL_BUFFER => buffer(true),
                Type::UNIFORM_BUFFER | Type::STORAGE_BUFFER => buffer(false),
                Type::ACCELERATION_STRUCTURE_KHR => {
                    Described::bytes(data.acceleration_structure, 0, None)
                }
                _ => Described::Unsupported,
            })
        }
    }
}

impl Valid<vk::ResourceDescriptorInfoEXT<'_>> {
    pub(crate) fn data(&self) -> Result<Described<'_>> {
        let data = self.data;
        let bytes = |range: vk::DeviceAddressRangeKHR, format| {
            Described::bytes(range.address, range.size, format)
        };
        // SAFETY: the type selects the member that is set, and its pointer is null or valid. So is
        // that of an image's view.
        let described = unsafe {
            match self.ty {
                Type::SAMPLED_IMAGE | Type::STORAGE_IMAGE | Type::INPUT_ATTACHMENT => {
                    let view = data.p_image.as_ref().map(|image| {
                        let view = image
                            .p_view
                            .as_ref()
                            .ok_or_else(|| refusal!("pView is null"));
                        view.map(|view| Described::View(Valid::from_ref(view)))
                    });
                    view.transpose()?
                }
                Type::UNIFORM_TEXEL_BUFFER | Type::STORAGE_TEXEL_BUFFER => {
                    let info = data.p_texel_buffer.as_ref();
                    info.map(|info| bytes(info.address_range, Some(info.format)))
                }
                Type::UNIFORM_BUFFER | Type::STORAGE_BUFFER | Type::ACCELERATION_STRUCTURE_KHR => {
                    data.p_address_range
                        .as_ref()
                        .map(|&range| bytes(range, None))
                }
                _ => Some(Described::Unsupported),
            }
        };
        Ok(described.unwrap_or(Described::Null))
    }
}

impl Valid<vk::HostAddressRangeEXT> {
    /// Lets `write` fill the app's bytes.
    pub(crate) fn edit(&self, write: impl FnOnce(&mut [MaybeUninit<u8>]) -> Result) -> Result {
        if self.address.is_null() {
            return Err(refusal!("the address of a range in host memory is null"));
        }
        // SAFETY: a valid range is writable. Ranges may overlap, but no other is borrowed during
        // this call.
        write(unsafe { std::slice::from_raw_parts_mut(self.address.cast(), self.size) })
    }
}

impl Valid<vk::PushDataInfoEXT<'_>> {
    pub(crate) fn data(&self) -> Result<&[u8]> {
        // SAFETY: a valid range is null, or as long as its size says.
        let bytes = unsafe { slice(self.data.address.cast(), self.data.size) };
        bytes.ok_or_else(|| refusal!("the address of the data is null"))
    }
}

/// The member of a mapping's union that its source selects.
pub(crate) enum SourceData<'a> {
    ConstantOffset(vk::DescriptorMappingSourceConstantOffsetEXT<'a>),
    PushIndex(vk::DescriptorMappingSourcePushIndexEXT<'a>),
    IndirectIndex(vk::DescriptorMappingSourceIndirectIndexEXT<'a>),
    IndirectIndexArray(vk::DescriptorMappingSourceIndirectIndexArrayEXT<'a>),
    HeapData(vk::DescriptorMappingSourceHeapDataEXT),
    /// Where the data or its address lies in the push data.
    PushOffset(u32),
    IndirectAddress(vk::DescriptorMappingSourceIndirectAddressEXT),
    /// A source for other stages than compute.
    Other,
}

impl Valid<vk::DescriptorSetAndBindingMappingEXT<'_>> {
    pub(crate) fn source_data(&self) -> SourceData<'_> {
        let data = self.source_data;
        // SAFETY: the source selects the member that is set.
        unsafe {
            match self.source {
                Source::HEAP_WITH_CONSTANT_OFFSET => {
                    SourceData::ConstantOffset(data.constant_offset)
                }
                Source::HEAP_WITH_PUSH_INDEX => SourceData::PushIndex(data.push_index),
                Source::HEAP_WITH_INDIRECT_INDEX => SourceData::IndirectIndex(data.indirect_index),
                Source::HEAP_WITH_INDIRECT_INDEX_ARRAY => {
                    SourceData::IndirectIndexArray(data.indirect_index_array)
                }
                Source::RESOURCE_HEAP_DATA => SourceData::HeapData(data.heap_data),
                Source::PUSH_DATA => SourceData::PushOffset(data.push_data_offset),
                Source::PUSH_ADDRESS => SourceData::PushOffset(data.push_address_offset),
                Source::INDIRECT_ADDRESS => SourceData::IndirectAddress(data.indirect_address),
                _ => SourceData::Other,
            }
        }
    }

    pub(crate) fn p_embedded_sampler(&self) -> Option<&Valid<vk::SamplerCreateInfo<'_>>> {
        let sampler = match self.source_data() {
            SourceData::ConstantOffset(data) => data.p_embedded_sampler,
            SourceData::PushIndex(data) => data.p_embedded_sampler,
            SourceData::IndirectIndex(data) => data.p_embedded_sampler,
            SourceData::IndirectIndexArray(data) => data.p_embedded_sampler,
            _ => return None,
        };
        // SAFETY: in the member that is set, this pointer is null or valid.
        unsafe { sampler.as_ref().map(|sampler| Valid::from_ref(sampler)) }
    }
}

impl Valid<vk::CommandBufferBeginInfo<'_>> {
    /// The heaps that a command buffer inherits. One that is not secondary inherits nothing.
    pub(crate) fn inherited_heaps(
        &self,
        level: vk::CommandBufferLevel,
    ) -> Option<&Valid<vk::CommandBufferInheritanceDescriptorHeapInfoEXT<'_>>> {
        if level != vk::CommandBufferLevel::SECONDARY {
            return None;
        }
        // SAFETY: for a secondary command buffer, the pointer is null or valid.
        unsafe { Valid::from_ref(self.p_inheritance_info.as_ref()?) }.next()
    }
}
