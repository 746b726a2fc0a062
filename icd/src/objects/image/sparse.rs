//! Partly resident images: the queries about their blocks, and binding memory to those.

use std::ops::Range;

use ash::vk;
use hornito_runtime::SparseBind;
use hornito_runtime::image::{Aspect, Format, Residency, Tiling};
use hornito_runtime::limits::SPARSE_BLOCK;

use super::{Image, aspect_flag, aspects, first_aspect};
use crate::abi::{Capacity, List, Valid};
use crate::description::sparse::{granularity, tiling};
use crate::error::{Result, refusal};
use crate::host;
use crate::objects::device::Device;
use crate::objects::memory::Backing;
use crate::objects::physical_device::PhysicalDevice;

/// A bind of a sparse resource, which has been checked and is yet to be made.
pub(crate) struct Bind {
    pages: SparseBind,
    /// That of a partly resident image, which the bind changes too.
    residency: Option<Residency>,
}

impl Bind {
    /// A bind of bytes of a buffer.
    pub(crate) fn of_bytes(backing: &Backing, bind: &Valid<vk::SparseMemoryBind>) -> Result<Self> {
        let range = bind.resource_offset..bind.resource_offset.saturating_add(bind.size);
        Self::new(backing, range, bind.memory(), bind.memory_offset)
    }

    fn new(
        backing: &Backing,
        bytes: Range<u64>,
        memory: &Valid<vk::DeviceMemory>,
        offset: u64,
    ) -> Result<Self> {
        let size = bytes.end - bytes.start;
        let target = backing.sparse_range(bytes.start, size)?;
        let source = memory
            .optional()
            .map(|memory| memory.sparse_range(offset, size));
        Ok(Self {
            pages: SparseBind::new(target, source.transpose()?)?,
            residency: None,
        })
    }

    pub(crate) fn apply(&self) -> Result {
        self.pages.apply()?;
        if let Some(residency) = &self.residency {
            residency.set(self.pages.target(), self.pages.has_source());
        }
        Ok(())
    }
}

impl Image {
    /// A bind of some of its bytes, such as a mip tail.
    pub(crate) fn opaque_bind(&self, bind: &Valid<vk::SparseMemoryBind>) -> Result<Bind> {
        Ok(Bind {
            residency: self.residency.clone(),
            ..Bind::of_bytes(&self.backings[0], bind)?
        })
    }

    /// The binds of a box of texels. Its blocks take consecutive memory, row by row.
    pub(crate) fn region_binds(
        &self,
        bind: &Valid<vk::SparseImageMemoryBind>,
    ) -> Result<Vec<Bind>> {
        if self.residency.is_none() {
            return Err(refusal!("it is not partly resident"));
        }
        let part = bind.subresource;
        let vk::Offset3D { x, y, z } = bind.offset;
        let [x, y, z] = [x, y, z].map(i32::cast_unsigned);
        let first = [x, y, z.saturating_add(part.array_layer)];
        let extent = [bind.extent.width, bind.extent.height, bind.extent.depth];
        // Depth and stencil have blocks of their own, so a bind names one of them.
        let aspect = first_aspect(part.aspect_mask)?;
        if aspects(part.aspect_mask).count() > 1 {
            return Err(refusal!("a bind names more than one of its aspects"));
        }
        let runs = self
            .layout
            .tile_bytes(aspect, part.mip_level, first, extent)?;
        let mut offset = bind.memory_offset;
        host::memory::collect(runs.into_iter().map(|run| {
            let start = offset;
            offset = offset.saturating_add(run.end - run.start);
            Ok(Bind {
                residency: self.residency.clone(),
                ..Bind::new(&self.backings[0], run, bind.memory(), start)?
            })
        }))
    }

    fn sparse_requirements(&self) -> impl Iterator<Item = vk::SparseImageMemoryRequirements> {
        let info = self.layout.info();
        let aspects = info.format.aspects().filter(|_| self.is_partly_resident());
        aspects.filter_map(|aspect| {
            let tail = self.layout.mip_tail(aspect)?;
            Some(vk::SparseImageMemoryRequirements {
                format_properties: block_properties(
                    info.format,
                    aspect,
                    tiling(self.kind.ty),
                    info.samples,
                )?,
                image_mip_tail_first_lod: tail.first_level,
                image_mip_tail_size: (tail.bytes.end - tail.bytes.start)
                    .next_multiple_of(SPARSE_BLOCK),
                image_mip_tail_offset: tail.bytes.start,
                image_mip_tail_stride: 0,
            })
        })
    }
}

fn block_properties(
    format: Format,
    aspect: Aspect,
    tiling: Tiling,
    samples: u32,
) -> Option<vk::SparseImageFormatProperties> {
    Some(vk::SparseImageFormatProperties {
        aspect_mask: aspect_flag(aspect),
        image_granularity: granularity(format, aspect, tiling, samples)?,
        flags: vk::SparseImageFormatFlags::SINGLE_MIPTAIL,
    })
}

pub(crate) fn get_requirements(
    _: &Device,
    image: &Image,
    _: Capacity,
    list: List<vk::SparseImageMemoryRequirements>,
) {
    _ = list.set(image.sparse_requirements());
}

/// Lists the requirements of an image, or none if it is absent.
fn list_requirements(image: Option<&Image>, list: List<vk::SparseImageMemoryRequirements2>) {
    let all = image.into_iter().flat_map(Image::sparse_requirements);
    _ = list.fill(all, |out, one| {
        out.edit(|out| out.memory_requirements = one)
    });
}

pub(crate) fn get_requirements2(
    _: &Device,
    info: &Valid<vk::ImageSparseMemoryRequirementsInfo2>,
    _: Capacity,
    list: List<vk::SparseImageMemoryRequirements2>,
) -> Result {
    let image = info.image().get().map(|image| -> &Image { image });
    list_requirements(image.as_ref().ok().copied(), list);
    image.map(drop)
}

pub(crate) fn get_device_requirements(
    device: &Device,
    info: &Valid<vk::DeviceImageMemoryRequirements>,
    _: Capacity,
    list: List<vk::SparseImageMemoryRequirements2>,
) -> Result {
    let image = info
        .p_create_info()
        .and_then(|info| Image::new(device, info));
    list_requirements(image.as_ref().ok(), list);
    image.map(drop)
}

fn format_properties(
    device: &PhysicalDevice,
    info: &vk::PhysicalDeviceSparseImageFormatInfo2,
) -> Vec<vk::SparseImageFormatProperties> {
    use vk::ImageCreateFlags as Create;
    let Ok(format) = device.description.formats.find(info.format) else {
        return Vec::new();
    };
    let kind = vk::PhysicalDeviceImageFormatInfo2::default()
        .format(info.format)
        .ty(info.ty)
        .tiling(info.tiling)
        .usage(info.usage)
        .flags(Create::SPARSE_BINDING | Create::SPARSE_RESIDENCY);
    let largest = device.description.image_properties(&kind);
    if !largest.is_some_and(|largest| largest.sample_counts.contains(info.samples)) {
        return Vec::new();
    }
    let of_aspect =
        |aspect| block_properties(format, aspect, tiling(info.ty), info.samples.as_raw());
    format.aspects().filter_map(of_aspect).collect()
}

pub(crate) fn get_format_properties(
    device: &PhysicalDevice,
    format: vk::Format,
    ty: vk::ImageType,
    samples: vk::SampleCountFlags,
    usage: vk::ImageUsageFlags,
    tiling: vk::ImageTiling,
    _: Capacity,
    list: List<vk::SparseImageFormatProperties>,
) {
    let info = vk::PhysicalDeviceSparseImageFormatInfo2 {
        format,
        ty,
        samples,
        usage,
        tiling,
        ..Default::default()
    };
    _ = list.set(format_properties(device, &info));
}

pub(crate) fn get_format_properties2(
    device: &PhysicalDevice,
    info: &Valid<vk::PhysicalDeviceSparseImageFormatInfo2>,
    _: Capacity,
    list: List<vk::SparseImageFormatProperties2>,
) {
    _ = list.fill(format_properties(device, info), |out, one| {
        out.edit(|out| out.properties = one)
    });
}
