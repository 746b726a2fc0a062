//! What memory an image needs, and binding it. Each plane of a disjoint image is bound on its own.

use ash::vk;
use hornito_runtime::image::Aspect;

use super::{Image, Piece, aspects};
use crate::abi::{Count, Out, Output, Shared, Valid};
use crate::description::memory::Resource;
use crate::error::{Result, refusal};
use crate::objects::device::Device;
use crate::objects::memory::{self, DeviceMemory};

impl Image {
    /// The piece that a query or a bind means. Only that of a disjoint image names a `plane`.
    fn named_piece(&self, plane: Option<vk::ImageAspectFlags>) -> Result<Piece<'_>> {
        if self.backings.len() == 1 {
            return Ok(self.piece(Aspect::Color));
        }
        let aspect = aspects(plane.unwrap_or_default()).next();
        let aspect = aspect.filter(|&aspect| self.layout.aspect_bytes(aspect).is_some());
        let aspect =
            aspect.ok_or_else(|| refusal!("it is disjoint, and none of its planes is named"))?;
        Ok(self.piece(aspect))
    }

    fn requirements(
        &self,
        device: &Device,
        plane: Option<vk::ImageAspectFlags>,
    ) -> Result<vk::MemoryRequirements> {
        let size = self.named_piece(plane)?.size();
        Ok(memory::requirements(device, size, self.resource))
    }

    fn bind(
        &self,
        device: &Device,
        plane: Option<vk::ImageAspectFlags>,
        memory: &DeviceMemory,
        offset: u64,
    ) -> Result {
        let piece = self.named_piece(plane)?;
        piece.backing.bind(device, memory, offset, piece.size())
    }
}

pub(crate) fn get_memory_requirements(
    device: &Device,
    image: &Shared<Image>,
    out: Out<vk::MemoryRequirements>,
) -> Result {
    let requirements = image.requirements(device, None);
    out.set(or_impossible(device, &requirements));
    requirements.map(drop).map_err(|error| error.about(image))
}

/// What cannot be made or bound needs more memory than there is.
fn or_impossible(
    device: &Device,
    requirements: &Result<vk::MemoryRequirements>,
) -> vk::MemoryRequirements {
    match requirements {
        Ok(requirements) => *requirements,
        Err(_) => memory::requirements(device, u64::MAX, Resource::Linear),
    }
}

pub(crate) fn get_memory_requirements2(
    device: &Device,
    info: &Valid<vk::ImageMemoryRequirementsInfo2>,
    out: &mut Output<vk::MemoryRequirements2>,
) -> Result {
    let image = info.image().get()?;
    let plane = info.next::<vk::ImagePlaneMemoryRequirementsInfo>();
    let requirements = image.requirements(device, plane.map(|plane| plane.plane_aspect));
    memory::describe_requirements(or_impossible(device, &requirements), out);
    requirements.map(drop).map_err(|error| error.about(image))
}

pub(crate) fn get_device_memory_requirements(
    device: &Device,
    info: &Valid<vk::DeviceImageMemoryRequirements>,
    out: &mut Output<vk::MemoryRequirements2>,
) -> Result {
    let requirements = info
        .p_create_info()
        .and_then(|info| Image::new(device, info))
        .and_then(|image| image.requirements(device, Some(info.plane_aspect)));
    memory::describe_requirements(or_impossible(device, &requirements), out);
    requirements.map(drop)
}

pub(crate) fn bind_memory(
    device: &Device,
    image: &Shared<Image>,
    memory: &DeviceMemory,
    offset: u64,
) -> Result {
    image
        .bind(device, None, memory, offset)
        .map_err(|error| error.about(image))
}

pub(crate) fn bind_memory2(
    device: &Device,
    _: Count,
    infos: &[Valid<vk::BindImageMemoryInfo>],
) -> Result {
    memory::bind_each(infos, |info| {
        let image = info.image().get()?;
        let plane = info.next::<vk::BindImagePlaneMemoryInfo>();
        let plane = plane.map(|plane| plane.plane_aspect);
        image
            .bind(device, plane, info.memory().get()?, info.memory_offset)
            .map_err(|error| error.about(image))
    })
}
