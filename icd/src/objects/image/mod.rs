//! Images and their memory. Every image has one layout in memory, so layout transitions do nothing.

pub(crate) mod sampler;

pub(crate) mod view;

use std::ops::Range;

use ash::vk;
use hornito_runtime::image::{self as texels, Aspect, ImageInfo, ImageLayout, LevelLayout};

use crate::abi::{Allocator, Count, New, Out, Output, Shared, Valid, object};
use crate::description::memory::Resource;
use crate::error::{Result, defect, refusal};
use crate::objects::device::Device;
use crate::objects::memory::{self, Backing, DeviceMemory, Span};

pub(crate) struct Image {
    pub(crate) layout: ImageLayout,
    pub(crate) kind: ImageKind,
    resource: Resource,
    pub(crate) backing: Backing,
}

/// What an image was created as. It decides which uses the device offers.
pub(crate) struct ImageKind {
    pub(crate) format: vk::Format,
    pub(crate) tiling: vk::ImageTiling,
    pub(crate) usage: vk::ImageUsageFlags,
    pub(crate) flags: vk::ImageCreateFlags,
}

object!(Image, vk::Image);

impl Image {
    /// An image with no addresses yet.
    fn new(device: &Device, info: &vk::ImageCreateInfo) -> Result<Self> {
        if info.flags.contains(vk::ImageCreateFlags::SPARSE_RESIDENCY) {
            return Err(defect!(Feature, "partly resident images are not supported"));
        }
        let layout = ImageLayout::new(ImageInfo {
            format: device.description().formats.find(info.format)?,
            extent: [info.extent.width, info.extent.height, info.extent.depth],
            layers: info.array_layers,
            levels: info.mip_levels,
            samples: info.samples.as_raw(),
        })?;
        let resource = if info.flags.contains(vk::ImageCreateFlags::SPARSE_BINDING) {
            Resource::Sparse
        } else if info.tiling == vk::ImageTiling::LINEAR {
            Resource::Linear
        } else {
            Resource::Tiled
        };
        Ok(Self {
            layout,
            kind: ImageKind {
                format: info.format,
                tiling: info.tiling,
                usage: info.usage,
                flags: info.flags,
            },
            resource,
            backing: Backing::default(),
        })
    }

    fn requirements(&self, device: &Device) -> vk::MemoryRequirements {
        memory::requirements(device, self.layout.size(), self.resource)
    }

    /// The bytes of the whole image.
    pub(crate) fn span(&self) -> Span {
        self.backing.span(0, vk::WHOLE_SIZE)
    }

    /// The bytes of those levels and layers of `part` that the image has.
    pub(crate) fn spans(&self, part: &vk::ImageSubresourceRange) -> Vec<Span> {
        let info = self.layout.info();
        let mut spans = Vec::new();
        for aspect in aspects(part.aspect_mask) {
            let levels = range(part.base_mip_level, part.level_count);
            for level in levels.map_while(|level| self.layout.level(aspect, level)) {
                let layer_size = level.pitch[2] * u64::from(level.extent[2] / info.layers);
                let level = self
                    .backing
                    .span(level.offset, layer_size * u64::from(info.layers));
                let bytes = |layers: u32| layer_size * u64::from(layers);
                let is_volume = info.extent[2] > 1;
                spans.push(if is_volume {
                    level
                } else {
                    level.slice(bytes(part.base_array_layer), bytes(part.layer_count))
                });
            }
        }
        spans
    }

    /// The texels. Fails if no memory is bound, or it has been freed.
    pub(crate) fn resolve(&self) -> Result<texels::Image> {
        Ok(texels::Image::new(
            self.layout.clone(),
            &self.span().require()?,
        ))
    }

    pub(crate) fn level(&self, aspect: Aspect, level: u32) -> Result<LevelLayout> {
        self.layout.level(aspect, level).ok_or_else(|| {
            defect!(
                OutOfBounds,
                "the image has no level {level} of aspect {aspect:?}"
            )
        })
    }

    fn subresource_layout(
        &self,
        subresource: vk::ImageSubresource,
    ) -> Result<vk::SubresourceLayout> {
        let LevelLayout {
            offset,
            pitch: [_, row_pitch, slice_pitch],
            extent,
            ..
        } = self.level(
            first_aspect(subresource.aspect_mask)?,
            subresource.mip_level,
        )?;
        let size = slice_pitch * u64::from(extent[2] / self.layout.info().layers);
        let offset = offset + size * u64::from(subresource.array_layer);
        Ok(vk::SubresourceLayout {
            offset,
            size,
            row_pitch,
            array_pitch: size,
            depth_pitch: slice_pitch,
        })
    }
}

pub(crate) fn aspects(mask: vk::ImageAspectFlags) -> impl Iterator<Item = Aspect> {
    use vk::ImageAspectFlags as Flags;
    let all = [
        (Flags::COLOR, Aspect::Color),
        (Flags::DEPTH, Aspect::Depth),
        (Flags::STENCIL, Aspect::Stencil),
    ];
    all.into_iter()
        .filter(move |&(flag, _)| mask.contains(flag))
        .map(|(_, aspect)| aspect)
}

pub(crate) fn first_aspect(mask: vk::ImageAspectFlags) -> Result<Aspect> {
    aspects(mask)
        .next()
        .ok_or_else(|| refusal!("the aspect mask {mask:?} names no colour, depth or stencil"))
}

/// `count` levels or layers from `first`. `REMAINING_*` needs no special case, as views cut ranges
/// to the image.
pub(crate) fn range(first: u32, count: u32) -> Range<u32> {
    first..first.saturating_add(count)
}

pub(crate) fn create(
    device: &Device,
    info: &Valid<vk::ImageCreateInfo>,
    allocator: Allocator,
    out: New<Image>,
) -> Result {
    let image = Image::new(device, info)?;
    if let Some(audit) = device.audit() {
        audit.image(info);
    }
    out.create(
        allocator,
        Image {
            backing: Backing::new(
                device,
                image.layout.size(),
                image.resource == Resource::Sparse,
            )?,
            ..image
        },
    )
}

pub(crate) fn get_memory_requirements(
    device: &Device,
    image: &Image,
    out: Out<vk::MemoryRequirements>,
) {
    out.set(image.requirements(device));
}

pub(crate) fn get_memory_requirements2(
    device: &Device,
    info: &Valid<vk::ImageMemoryRequirementsInfo2>,
    out: &mut Output<vk::MemoryRequirements2>,
) -> Result {
    info.image()
        .get()
        .map(|image| memory::describe_requirements(image.requirements(device), out))
}

pub(crate) fn get_device_memory_requirements(
    device: &Device,
    info: &Valid<vk::DeviceImageMemoryRequirements>,
    out: &mut Output<vk::MemoryRequirements2>,
) -> Result {
    // An image that cannot be made needs more memory than there is.
    let image = info
        .p_create_info()
        .and_then(|info| Image::new(device, info));
    memory::describe_requirements(
        image.as_ref().map_or(
            memory::requirements(device, u64::MAX, Resource::Linear),
            |image| image.requirements(device),
        ),
        out,
    );
    image.map(drop)
}

pub(crate) fn bind_memory(
    device: &Device,
    image: &Shared<Image>,
    memory: &DeviceMemory,
    offset: u64,
) -> Result {
    image
        .backing
        .bind(device, memory, offset, image.layout.size())
        .map_err(|error| error.about(image))
}

pub(crate) fn bind_memory2(
    device: &Device,
    _: Count,
    infos: &[Valid<vk::BindImageMemoryInfo>],
) -> Result {
    memory::bind_each(infos, |info| {
        bind_memory(
            device,
            info.image().get()?,
            info.memory().get()?,
            info.memory_offset,
        )
    })
}

pub(crate) fn get_subresource_layout(
    _: &Device,
    image: &Image,
    subresource: &Valid<vk::ImageSubresource>,
    out: Out<vk::SubresourceLayout>,
) -> Result {
    image
        .subresource_layout(**subresource)
        .map(|layout| out.set(layout))
}

pub(crate) fn get_subresource_layout2(
    _: &Device,
    image: &Image,
    subresource: &Valid<vk::ImageSubresource2KHR>,
    out: &mut Output<vk::SubresourceLayout2KHR>,
) -> Result {
    let layout = image.subresource_layout(subresource.image_subresource)?;
    out.edit(|out| out.subresource_layout = layout);
    out.edit_next::<vk::SubresourceHostMemcpySizeEXT>(|copied| copied.size = layout.size);
    Ok(())
}

pub(crate) fn get_device_subresource_layout(
    device: &Device,
    info: &Valid<vk::DeviceImageSubresourceInfoKHR>,
    out: &mut Output<vk::SubresourceLayout2KHR>,
) -> Result {
    let subresource = info.p_subresource()?;
    let image = Image::new(device, info.p_create_info()?)?;
    get_subresource_layout2(device, &image, subresource, out)
}
