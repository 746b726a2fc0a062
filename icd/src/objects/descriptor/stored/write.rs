//! The commands that give the app the bytes of descriptors, and say where they go.

use std::mem::MaybeUninit;

use hornito_registry::vk::{self, DescriptorType as Type};
use hornito_runtime::heap::DESCRIPTOR_BYTES;

use super::encoding::{Content, Stored, StoredSampler, names_texels};
use crate::abi::{AddressedBytes, Count, Described, Out, Unused, Valid};
use crate::error::{Result, defect, refusal};
use crate::objects::descriptor::DescriptorSetLayout;
use crate::objects::device::Device;
use crate::objects::image::{sampler, view};
use crate::objects::physical_device::PhysicalDevice;

pub(crate) fn get_layout_size(_: &Device, layout: &DescriptorSetLayout, size: Out<vk::DeviceSize>) {
    size.set(layout.extent(u32::MAX).stored_bytes);
}

pub(crate) fn get_binding_offset(
    _: &Device,
    layout: &DescriptorSetLayout,
    number: u32,
    offset: Out<vk::DeviceSize>,
) -> Result {
    let binding = layout.binding(number);
    offset.set(binding.map_or(0, |binding| binding.start.stored_bytes));
    let missing = || defect!(Descriptor, "the layout has no binding {number}");
    binding.map(drop).ok_or_else(missing)
}

/// Every type has the same size.
pub(crate) fn get_size(_: &PhysicalDevice, _: Unused<Type>) -> vk::DeviceSize {
    DESCRIPTOR_BYTES.into()
}

pub(crate) fn no_capture_replay() -> Result {
    Err(defect!(
        Feature,
        "capture and replay of descriptors is not supported"
    ))
}

pub(crate) fn get_descriptor(
    device: &Device,
    info: &Valid<vk::DescriptorGetInfoEXT>,
    _: Count<usize>,
    room: &mut [MaybeUninit<u8>],
) -> Result {
    let stored = store(device, "vkGetDescriptorEXT", info.ty, info.data()?)?;
    give(device, stored, room)
}

pub(crate) fn write_resources(
    device: &Device,
    _: Count,
    infos: &[Valid<vk::ResourceDescriptorInfoEXT>],
    rooms: &[Valid<vk::HostAddressRangeEXT>],
) -> Result {
    infos.iter().zip(rooms).try_for_each(|(info, room)| {
        let stored = store(
            device,
            "vkWriteResourceDescriptorsEXT",
            info.ty,
            info.data()?,
        )?;
        room.edit(|room| give(device, stored, room))
    })
}

pub(crate) fn write_samplers(
    device: &Device,
    _: Count,
    infos: &[Valid<vk::SamplerCreateInfo>],
    rooms: &[Valid<vk::HostAddressRangeEXT>],
) -> Result {
    infos.iter().zip(rooms).try_for_each(|(info, room)| {
        let state = sampler::without_object(device, "vkWriteSamplerDescriptorsEXT", info)?;
        let sampler = device.context.catalog.list_sampler(state, None)?;
        let content = Content::Texels { view: 0, sampler };
        let stored = Stored {
            ty: Type::SAMPLER,
            content,
        };
        room.edit(|room| give(device, stored, room))
    })
}

fn give(device: &Device, stored: Stored, room: &mut [MaybeUninit<u8>]) -> Result {
    let bytes = stored.encode(device.context.catalog.device);
    let size = room.len();
    let too_few = || {
        defect!(
            Descriptor,
            "{size} bytes are too few for a descriptor of {DESCRIPTOR_BYTES}"
        )
    };
    let room = room.get_mut(..bytes.len()).ok_or_else(too_few)?;
    room.copy_from_slice(&bytes.map(MaybeUninit::new));
    Ok(())
}

/// The descriptor of type `ty` that `command` is asked for.
fn store(device: &Device, command: &str, ty: Type, described: Described<'_>) -> Result<Stored> {
    let catalog = &device.context.catalog;
    if let Some(audit) = device.audit() {
        audit.stored_descriptor(command, ty, &described)?;
    }
    let no_sampler = StoredSampler::default();
    let content = match described {
        Described::Null if names_texels(ty) => Content::Texels {
            view: 0,
            sampler: no_sampler,
        },
        Described::Null => Content::Memory {
            address: 0,
            size: 0,
            format: vk::Format::UNDEFINED,
        },
        Described::Bytes(AddressedBytes {
            address,
            size,
            format,
        }) => {
            if let Some(format) = format {
                device.description().formats.find(format)?;
            }
            Content::Memory {
                address,
                size: size.try_into().unwrap_or(u32::MAX),
                format: format.unwrap_or_default(),
            }
        }
        Described::Objects { view, sampler } => {
            let view = view.and_then(Valid::optional);
            let sampler = sampler.map(Valid::get).transpose()?;
            Content::Texels {
                view: view.map_or(Ok(0), |view| catalog.list_view(view.0.seen_as(ty)))?,
                sampler: sampler.map_or(Ok(no_sampler), |sampler| {
                    catalog.list_sampler(*sampler.state, sampler.life.token())
                })?,
            }
        }
        Described::View(info) => {
            let view = view::of_image(device, command, info)?;
            Content::Texels {
                view: catalog.list_part(info.image().get()?, view.seen_as(ty))?,
                sampler: no_sampler,
            }
        }
        Described::Unsupported => {
            return Err(refusal!("descriptors of type {ty:?} are not supported"));
        }
    };
    Ok(Stored { ty, content })
}
