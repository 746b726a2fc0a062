//! Image views and buffer views. Each owns the runtime's view, to which descriptors refer weakly.

use std::sync::{Arc, Weak};

use ash::vk;
use hornito_runtime::image::{self as texels, Swizzle, ViewInfo};

use super::{Image, first_aspect, range};
use crate::abi::{Allocator, New, Object, Valid, object};
use crate::error::{Result, refusal};
use crate::objects::device::Device;

/// What image views and buffer views have in common.
pub(crate) struct View {
    pub(crate) texels: Arc<texels::ImageView>,
    /// The checker's tokens: one dies with the viewed resource, and one with its memory.
    pub(crate) tokens: Box<[Weak<()>]>,
    /// What an image view shows, for render passes.
    pub(crate) image: Weak<Object<Image>>,
    /// The depth slices of a 3D view that a storage image has, if the app has chosen some.
    sliced: Option<Box<Self>>,
}

impl View {
    /// What a descriptor of this type shows.
    pub(crate) fn seen_as(&self, ty: vk::DescriptorType) -> &Self {
        match &self.sliced {
            Some(sliced) if ty == vk::DescriptorType::STORAGE_IMAGE => sliced,
            _ => self,
        }
    }
}

pub(crate) struct ImageView(pub(crate) View);
pub(crate) struct BufferView(pub(crate) View);

object!(ImageView, vk::ImageView);
object!(BufferView, vk::BufferView);

pub(super) fn swizzle(vk::ComponentMapping { r, g, b, a }: vk::ComponentMapping) -> [Swizzle; 4] {
    std::array::from_fn(|component| match [r, g, b, a][component] {
        vk::ComponentSwizzle::ZERO => Swizzle::Zero,
        vk::ComponentSwizzle::ONE => Swizzle::One,
        vk::ComponentSwizzle::R => Swizzle::R,
        vk::ComponentSwizzle::G => Swizzle::G,
        vk::ComponentSwizzle::B => Swizzle::B,
        vk::ComponentSwizzle::A => Swizzle::A,
        _ => Swizzle::IDENTITY[component],
    })
}

pub(crate) fn create(
    device: &Device,
    info: &Valid<vk::ImageViewCreateInfo>,
    allocator: Allocator,
    out: New<ImageView>,
) -> Result {
    out.create(
        allocator,
        ImageView(of_image(device, "vkCreateImageView", info)?),
    )
}

/// The view that `command` describes.
pub(crate) fn of_image(
    device: &Device,
    command: &str,
    info: &Valid<vk::ImageViewCreateInfo>,
) -> Result<View> {
    let image = info.image().get()?;
    let part = info.subresource_range;
    let texels = image
        .resolve()
        .map_err(|_| refusal!("{image} is not bound to memory"))?;
    let is_volume = info.view_type == vk::ImageViewType::TYPE_3D;
    let conversion = info.next::<vk::SamplerYcbcrConversionInfo>();
    let conversion = conversion.and_then(|info| info.conversion().optional());
    let min_lod = info.next::<vk::ImageViewMinLodCreateInfoEXT>();
    let view = ViewInfo {
        format: device.description().formats.find(info.format)?,
        aspect: first_aspect(part.aspect_mask)?,
        levels: range(part.base_mip_level, part.level_count),
        slices: if is_volume {
            0..u32::MAX
        } else {
            range(part.base_array_layer, part.layer_count)
        },
        swizzle: conversion.map_or(swizzle(info.components), |it| it.swizzle),
        min_lod: min_lod.map_or(0.0, |it| it.min_lod),
        conversion: conversion.map(|it| it.state).unwrap_or_default(),
    };
    if let Some(audit) = device.audit() {
        audit.image_view(command, info, image);
    }
    let make = |info: &ViewInfo, sliced| -> Result<View> {
        Ok(View {
            texels: texels::ImageView::new(&texels, info)?.into(),
            tokens: image.tokens(info.aspect),
            image: Arc::downgrade(image),
            sliced,
        })
    };
    let sliced = info
        .next::<vk::ImageViewSlicedCreateInfoEXT>()
        .map(|sliced| {
            let info = ViewInfo {
                slices: range(sliced.slice_offset, sliced.slice_count),
                ..view.clone()
            };
            make(&info, None).map(Box::new)
        });
    make(&view, sliced.transpose()?)
}

pub(crate) fn create_for_buffer(
    device: &Device,
    info: &Valid<vk::BufferViewCreateInfo>,
    allocator: Allocator,
    out: New<BufferView>,
) -> Result {
    let buffer = info.buffer().get()?;
    let memory = buffer.span(info.offset, info.range).resolve();
    let memory = memory.ok_or_else(|| refusal!("{buffer} is not bound to memory"))?;
    let format = device.description().formats.find(info.format)?;
    if let Some(audit) = device.audit() {
        audit.buffer_view(info, buffer, format.block_bytes().into());
    }
    let texels = texels::ImageView::of_buffer(memory, format)?.into();
    out.create(
        allocator,
        BufferView(View {
            texels,
            tokens: buffer.backing.tokens(),
            image: Weak::new(),
            sliced: None,
        }),
    )
}
