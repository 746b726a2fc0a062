//! Which images can be partly resident, and in blocks of what shape.

use ash::vk;
use hornito_runtime::image::{Aspect, Format, Tiling};

use super::Description;

/// Every block has Vulkan's standard shape.
pub(super) const PROPERTIES: vk::PhysicalDeviceSparseProperties =
    vk::PhysicalDeviceSparseProperties {
        residency_standard2_d_block_shape: vk::TRUE,
        residency_standard2_d_multisample_block_shape: vk::TRUE,
        residency_standard3_d_block_shape: vk::TRUE,
        residency_aligned_mip_size: vk::FALSE,
        residency_non_resident_strict: vk::FALSE,
    };

/// The tiles of a partly resident image of this type.
pub(crate) fn tiling(ty: vk::ImageType) -> Tiling {
    if ty == vk::ImageType::TYPE_3D {
        Tiling::Solid
    } else {
        Tiling::Flat
    }
}

/// The texels in a sparse block of one aspect.
pub(crate) fn granularity(
    format: Format,
    aspect: Aspect,
    tiling: Tiling,
    samples: u32,
) -> Option<vk::Extent3D> {
    let format = format.plane(aspect)?;
    let [columns, rows, depth] = tiling.tile(format, samples)?;
    let [across, down] = format.block_extent();
    Some(vk::Extent3D {
        width: columns * across,
        height: rows * down,
        depth,
    })
}

impl Description {
    /// For a system that cannot give a page a second address.
    pub(super) fn give_up_sparse_resources(&mut self) {
        self.features.give_up_sparse_resources();
        self.core.limits.sparse_address_space_size = 0;
        self.core.sparse_properties = vk::PhysicalDeviceSparseProperties::default();
        self.properties.image2_d_view_of3_d_sparse = vk::FALSE;
        self.properties.sparse_descriptor_heaps = vk::FALSE;
        for family in &mut self.queue_families {
            family.queue_flags &= !vk::QueueFlags::SPARSE_BINDING;
        }
    }

    /// The sample counts with which an image of this kind can be partly resident.
    pub(super) fn resident_samples(
        &self,
        format: Format,
        info: &vk::PhysicalDeviceImageFormatInfo2,
    ) -> vk::SampleCountFlags {
        let features = &self.features;
        let is_offered = match info.ty {
            vk::ImageType::TYPE_2D => features.sparse_residency_image2_d,
            vk::ImageType::TYPE_3D => features.sparse_residency_image3_d,
            _ => false,
        };
        let has_tiles = |aspect| granularity(format, aspect, tiling(info.ty), 1).is_some();
        let mut counts = vk::SampleCountFlags::empty();
        // A linear image is all mip tail, so its aspects could not be bound apart.
        let has_layout = info.tiling == vk::ImageTiling::OPTIMAL || format.aspects().count() == 1;
        if is_offered && has_layout && format.aspects().all(has_tiles) {
            for (count, is_offered) in [
                (vk::SampleCountFlags::TYPE_1, true),
                (
                    vk::SampleCountFlags::TYPE_2,
                    features.sparse_residency2_samples,
                ),
                (
                    vk::SampleCountFlags::TYPE_4,
                    features.sparse_residency4_samples,
                ),
                (
                    vk::SampleCountFlags::TYPE_8,
                    features.sparse_residency8_samples,
                ),
            ] {
                if is_offered {
                    counts |= count;
                }
            }
        }
        counts
    }
}
