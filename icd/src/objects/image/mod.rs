//! Images and their memory. Every image has one layout in memory, so layout transitions do nothing.

pub(crate) mod binding;
pub(crate) mod conversion;
pub(crate) mod sampler;
pub(crate) mod sparse;
pub(crate) mod view;

use std::ops::Range;
use std::sync::Weak;

use ash::vk;
use hornito_runtime::image::{
    self as texels, Aspect, ImageInfo, ImageLayout, LevelLayout, Residency, Tiling,
};

use crate::abi::{Allocator, New, Out, Output, Valid, object};
use crate::description::memory::Resource;
use crate::description::sparse::tiling;
use crate::error::{Result, defect, refusal};
use crate::objects::device::Device;
use crate::objects::memory::{Backing, Span};

pub(crate) struct Image {
    pub(crate) layout: ImageLayout,
    pub(crate) kind: ImageKind,
    resource: Resource,
    /// One for each plane of a disjoint image, and otherwise one for the whole.
    backings: Vec<Backing>,
    /// Present if the image is partly resident.
    residency: Option<Residency>,
    /// Whether the layers that a barrier names are the depth slices of a 3D image.
    has_slices_as_layers: bool,
}

/// What an image was created as. It decides which uses the device offers.
pub(crate) struct ImageKind {
    pub(crate) ty: vk::ImageType,
    pub(crate) format: vk::Format,
    pub(crate) tiling: vk::ImageTiling,
    pub(crate) usage: vk::ImageUsageFlags,
    pub(crate) flags: vk::ImageCreateFlags,
}

object!(Image, vk::Image);

/// What is bound to memory as one: an image, or a plane of a disjoint one.
struct Piece<'a> {
    backing: &'a Backing,
    /// Its bytes in the layout.
    bytes: Range<u64>,
}

impl Piece<'_> {
    fn size(&self) -> u64 {
        self.bytes.end - self.bytes.start
    }
}

impl Image {
    /// An image with no addresses yet.
    fn new(device: &Device, info: &vk::ImageCreateInfo) -> Result<Self> {
        let is_sparse = info.flags.contains(vk::ImageCreateFlags::SPARSE_BINDING);
        let is_partly_resident = info.flags.contains(vk::ImageCreateFlags::SPARSE_RESIDENCY);
        if is_partly_resident && !is_sparse {
            return Err(refusal!(
                "a partly resident image needs the flag SPARSE_BINDING"
            ));
        }
        let format = device.description().formats.find(info.format)?;
        let is_disjoint = info.flags.contains(vk::ImageCreateFlags::DISJOINT) && format.is_planar();
        if is_disjoint && is_sparse {
            return Err(defect!(
                Feature,
                "a sparse image cannot have disjoint planes"
            ));
        }
        let layout = ImageLayout::new(ImageInfo {
            format,
            extent: [info.extent.width, info.extent.height, info.extent.depth],
            layers: info.array_layers,
            levels: info.mip_levels,
            samples: info.samples.as_raw(),
            tiling: if is_partly_resident && info.tiling != vk::ImageTiling::LINEAR {
                tiling(info.image_type)
            } else {
                Tiling::Rows
            },
        })?;
        let backings = if is_disjoint { format.plane_count() } else { 1 };
        let resource = if is_sparse {
            Resource::Sparse
        } else if info.tiling == vk::ImageTiling::LINEAR {
            Resource::Linear
        } else {
            Resource::Tiled
        };
        Ok(Self {
            layout,
            kind: ImageKind {
                ty: info.image_type,
                format: info.format,
                tiling: info.tiling,
                usage: info.usage,
                flags: info.flags,
            },
            resource,
            backings: (0..backings).map(|_| Backing::default()).collect(),
            residency: None,
            has_slices_as_layers: device.enabled.features.maintenance9
                && info
                    .flags
                    .contains(vk::ImageCreateFlags::TYPE_2D_ARRAY_COMPATIBLE),
        })
    }

    /// The part of the image that is bound as one and holds `aspect`.
    fn piece(&self, aspect: Aspect) -> Piece<'_> {
        let own = self
            .layout
            .aspect_bytes(aspect)
            .filter(|_| self.backings.len() > 1);
        match (aspect, own) {
            (Aspect::Plane(number), Some(bytes)) => Piece {
                backing: &self.backings[usize::from(number)],
                bytes,
            },
            _ => Piece {
                backing: &self.backings[0],
                bytes: 0..self.layout.size(),
            },
        }
    }

    fn is_partly_resident(&self) -> bool {
        self.kind
            .flags
            .contains(vk::ImageCreateFlags::SPARSE_RESIDENCY)
    }

    /// Whether all its planes have memory.
    pub(crate) fn is_bound(&self) -> bool {
        self.backings.iter().all(Backing::is_bound)
    }

    /// The checker's tokens for the memory that a view of `aspect` shows.
    fn tokens(&self, aspect: Aspect) -> Box<[Weak<()>]> {
        match aspect {
            Aspect::Plane(_) => self.piece(aspect).backing.tokens(),
            _ => self.backings.iter().flat_map(Backing::tokens).collect(),
        }
    }

    /// The bytes of the whole image; of a disjoint one, those of the plane `aspect`.
    pub(crate) fn span(&self, aspect: Aspect) -> Span {
        self.piece(aspect).backing.span(0, vk::WHOLE_SIZE)
    }

    /// The bytes of those `slices` that a level of `aspect` has.
    pub(crate) fn slice_span(
        &self,
        aspect: Aspect,
        level: &LevelLayout,
        slices: Range<u32>,
    ) -> Span {
        let piece = self.piece(aspect);
        let whole = piece
            .backing
            .span(level.offset - piece.bytes.start, level.size);
        let bytes = level.slices(slices);
        whole.slice(bytes.start, bytes.end - bytes.start)
    }

    /// The bytes of those levels and layers of `part` that the image has.
    pub(crate) fn spans(&self, part: &vk::ImageSubresourceRange) -> Vec<Span> {
        let info = self.layout.info();
        // The colour of a multi-planar image is all its planes.
        let has_all =
            info.format.is_planar() && part.aspect_mask.contains(vk::ImageAspectFlags::COLOR);
        let is_named = |&aspect: &Aspect| has_all || part.aspect_mask.contains(aspect_flag(aspect));
        let mut spans = Vec::new();
        for aspect in info.format.aspects().filter(is_named) {
            let levels = range(part.base_mip_level, part.level_count);
            for level in levels.map_while(|level| self.layout.level(aspect, level)) {
                let is_whole = info.extent[2] > 1 && !self.has_slices_as_layers;
                let slices = if is_whole {
                    0..u32::MAX
                } else {
                    range(part.base_array_layer, part.layer_count)
                };
                spans.push(self.slice_span(aspect, &level, slices));
            }
        }
        spans
    }

    /// The texels. Fails if no memory is bound, or it has been freed.
    pub(crate) fn resolve(&self) -> Result<texels::Image> {
        let info = self.layout.info();
        if self.backings.len() > 1 {
            let plane = |aspect| {
                let shape = info
                    .of_aspect(aspect)
                    .expect("a format has its own aspects");
                let memory = self.span(aspect).require()?;
                Ok(texels::Image::new(ImageLayout::new(shape)?, &memory))
            };
            let planes = info.format.aspects().map(plane).collect::<Result<_>>()?;
            return Ok(texels::Image::of_planes(info.format, planes)?);
        }
        let memory = self.span(Aspect::Color).require()?;
        let image = texels::Image::new(self.layout.clone(), &memory);
        Ok(match &self.residency {
            Some(residency) => image.with_residency(residency),
            None => image,
        })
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
        let aspect = first_aspect(subresource.aspect_mask)?;
        let level = self.level(aspect, subresource.mip_level)?;
        let [_, row_pitch, slice_pitch] = level.pitch;
        let size = level.size / u64::from(self.layout.info().layers);
        let start = level.offset - self.piece(aspect).bytes.start;
        let offset = start + size * u64::from(subresource.array_layer);
        Ok(vk::SubresourceLayout {
            offset,
            size,
            row_pitch,
            array_pitch: size,
            depth_pitch: slice_pitch,
        })
    }
}

fn aspect_flag(aspect: Aspect) -> vk::ImageAspectFlags {
    use vk::ImageAspectFlags as Flags;
    match aspect {
        Aspect::Color => Flags::COLOR,
        Aspect::Depth => Flags::DEPTH,
        Aspect::Stencil => Flags::STENCIL,
        Aspect::Plane(number) => Flags::from_raw(Flags::PLANE_0.as_raw() << number),
    }
}

pub(crate) fn aspects(mask: vk::ImageAspectFlags) -> impl Iterator<Item = Aspect> {
    [Aspect::Color, Aspect::Depth, Aspect::Stencil]
        .into_iter()
        .chain([0, 1, 2].map(Aspect::Plane))
        .filter(move |&aspect| mask.contains(aspect_flag(aspect)))
}

pub(crate) fn first_aspect(mask: vk::ImageAspectFlags) -> Result<Aspect> {
    aspects(mask).next().ok_or_else(|| {
        refusal!("the aspect mask {mask:?} names no colour, depth, stencil or plane")
    })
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
    let mut image = Image::new(device, info)?;
    if let Some(audit) = device.audit() {
        audit.image(info);
    }
    if image.resource == Resource::Sparse {
        let backing = Backing::new(device, image.layout.size(), true)?;
        if image.is_partly_resident() {
            let addresses = backing.sparse_range(0, image.layout.size())?;
            image.residency = Some(Residency::new(&addresses));
        }
        image.backings[0] = backing;
    }
    out.create(allocator, image)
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
