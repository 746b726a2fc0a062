//! What each format can be used for. The formats themselves are rows of the runtime's table.

use ash::vk::{
    self, FormatFeatureFlags2 as Features, ImageCreateFlags as Create, ImageUsageFlags as Usage,
};
use hornito_runtime::image::{Aspect, Format, Numeric};

use super::Description;
use crate::error::{Result, refusal};

/// What the device can do with one format.
#[derive(Clone, Copy, Debug)]
pub(crate) struct FormatSupport {
    format: Format,
    /// The features of an image, with either tiling.
    pub(crate) image: Features,
    pub(crate) buffer: Features,
}

/// The formats of a device.
#[derive(Clone, Debug)]
pub(crate) struct Formats(Vec<FormatSupport>);

impl Formats {
    pub(super) fn implemented() -> Self {
        let support = |format| FormatSupport {
            format,
            image: image_features(format),
            buffer: buffer_features(format),
        };
        Self(Format::all().map(support).collect())
    }

    pub(crate) fn support(&self, format: vk::Format) -> Option<&FormatSupport> {
        let format = Format::from_vulkan(format.as_raw() as u32)?;
        self.0.iter().find(|support| support.format == format)
    }

    /// The runtime's form of a format that must be supported.
    pub(crate) fn find(&self, format: vk::Format) -> Result<Format> {
        self.support(format)
            .map(|support| support.format)
            .ok_or_else(|| refusal!("format {format:?} is not supported"))
    }

    /// The usages that some view of an image with this format and these flags can have.
    fn usages(&self, own: &FormatSupport, flags: Create) -> Usage {
        let mut features = own.image;
        let has_plain_views =
            is_plain_color(own.format) || flags.contains(Create::BLOCK_TEXEL_VIEW_COMPATIBLE);
        if flags.contains(Create::EXTENDED_USAGE) && has_plain_views {
            for view in &self.0 {
                if is_plain_color(view.format)
                    && view.format.block_bytes() == own.format.block_bytes()
                {
                    features |= view.image;
                }
            }
        }
        let any_attachment = Usage::INPUT_ATTACHMENT | Usage::TRANSIENT_ATTACHMENT;
        let mut usages = Usage::empty();
        if features.contains(Features::SAMPLED_IMAGE) {
            usages |= Usage::SAMPLED | Usage::TRANSFER_SRC | Usage::TRANSFER_DST;
        }
        if features.contains(Features::STORAGE_IMAGE) {
            usages |= Usage::STORAGE;
        }
        if features.contains(Features::COLOR_ATTACHMENT) {
            usages |= Usage::COLOR_ATTACHMENT | any_attachment;
        }
        if features.contains(Features::DEPTH_STENCIL_ATTACHMENT) {
            usages |= Usage::DEPTH_STENCIL_ATTACHMENT | any_attachment;
        }
        usages
    }
}

impl Description {
    /// The largest images of a kind, if there are any.
    pub(crate) fn image_properties(
        &self,
        info: &vk::PhysicalDeviceImageFormatInfo2,
    ) -> Option<vk::ImageFormatProperties> {
        let support = self
            .formats
            .support(info.format)
            .filter(|support| !support.image.is_empty())?;
        let is_known_tiling = matches!(
            info.tiling,
            vk::ImageTiling::OPTIMAL | vk::ImageTiling::LINEAR
        );
        let is_partly_resident = info.flags.contains(Create::SPARSE_RESIDENCY);
        let has_usage = self
            .formats
            .usages(support, info.flags)
            .contains(info.usage);
        if !is_known_tiling || is_partly_resident || !has_usage {
            return None;
        }
        let limits = self.limits();
        let side = limits.max_image_dimension2_d;
        let [width, height, depth] = match info.ty {
            vk::ImageType::TYPE_1D => [limits.max_image_dimension1_d, 1, 1],
            vk::ImageType::TYPE_2D => [side, side, 1],
            vk::ImageType::TYPE_3D => [limits.max_image_dimension3_d; 3],
            _ => return None,
        };
        let is_volume = info.ty == vk::ImageType::TYPE_3D;
        let attachments = Features::COLOR_ATTACHMENT | Features::DEPTH_STENCIL_ATTACHMENT;
        let can_multisample = info.ty == vk::ImageType::TYPE_2D
            && info.tiling == vk::ImageTiling::OPTIMAL
            && !info.flags.contains(Create::CUBE_COMPATIBLE)
            && support.image.intersects(attachments);
        Some(vk::ImageFormatProperties {
            max_extent: vk::Extent3D {
                width,
                height,
                depth,
            },
            max_mip_levels: width.ilog2() + 1,
            max_array_layers: if is_volume {
                1
            } else {
                limits.max_image_array_layers
            },
            sample_counts: if can_multisample {
                limits.storage_image_sample_counts
            } else {
                vk::SampleCountFlags::TYPE_1
            },
            max_resource_size: self.properties.max_memory_allocation_size,
        })
    }
}

fn when(condition: bool, features: Features) -> Features {
    if condition {
        features
    } else {
        Features::empty()
    }
}

fn is_plain_color(format: Format) -> bool {
    format.plane(Aspect::Color).is_some() && !format.is_compressed()
}

/// Scaled formats are for buffers alone: Khronos's suite and the specification disagree on what
/// clears them.
fn is_scaled(format: Format) -> bool {
    matches!(format.numeric(), Numeric::Uscaled | Numeric::Sscaled)
}

fn is_storable(format: Format) -> bool {
    // Khronos's suite clamps a signed 2-bit alpha at different points in its shader and in its
    // reference.
    let untestable =
        format.numeric() == Numeric::Sint && format.component_bits().any(|bits| bits == 2);
    is_plain_color(format) && !is_scaled(format) && format.numeric() != Numeric::Srgb && !untestable
}

fn has_atomics(format: Format) -> bool {
    is_plain_color(format)
        && format.component_bits().eq([format.block_bytes() * 8])
        && format.block_bytes() >= 4
}

/// Shaders need never name a storage format, since the view knows it.
fn without_format() -> Features {
    Features::STORAGE_READ_WITHOUT_FORMAT | Features::STORAGE_WRITE_WITHOUT_FORMAT
}

/// The features of an image, with either tiling. Vulkan requires those of attachments even if
/// nothing can draw.
fn image_features(format: Format) -> Features {
    if is_scaled(format) {
        return Features::empty();
    }
    let is_float = !format.is_integer();
    let is_color = format.plane(Aspect::Color).is_some();
    let blits = !format.component_bits().eq([64]);
    let attaches = is_plain_color(format) && format.block_bytes().is_power_of_two();
    Features::SAMPLED_IMAGE
        | Features::TRANSFER_SRC
        | Features::TRANSFER_DST
        | when(
            is_float,
            Features::SAMPLED_IMAGE_FILTER_LINEAR | Features::SAMPLED_IMAGE_FILTER_MINMAX,
        )
        | when(
            format.plane(Aspect::Depth).is_some(),
            Features::SAMPLED_IMAGE_DEPTH_COMPARISON,
        )
        | when(
            is_storable(format),
            Features::STORAGE_IMAGE | without_format(),
        )
        | when(has_atomics(format), Features::STORAGE_IMAGE_ATOMIC)
        | when(blits, Features::BLIT_SRC)
        | when(blits && !format.is_compressed(), Features::BLIT_DST)
        | when(attaches, Features::COLOR_ATTACHMENT)
        | when(attaches && is_float, Features::COLOR_ATTACHMENT_BLEND)
        | when(!is_color, Features::DEPTH_STENCIL_ATTACHMENT)
}

fn buffer_features(format: Format) -> Features {
    when(is_plain_color(format), Features::UNIFORM_TEXEL_BUFFER)
        | when(
            is_storable(format),
            Features::STORAGE_TEXEL_BUFFER | Features::VERTEX_BUFFER | without_format(),
        )
        | when(has_atomics(format), Features::STORAGE_TEXEL_BUFFER_ATOMIC)
}
