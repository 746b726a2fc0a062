//! What each format can be used for. The formats themselves are rows of the runtime's table.

use hornito_registry::vk::{
    self, FormatFeatureFlags2 as Features, ImageCreateFlags as Create, ImageUsageFlags as Usage,
};
use hornito_runtime::image::{Aspect, Format, Numeric};
use hornito_tools::device::{DeviceProfile, stem};

use super::profile::member::FlagNames;
use super::vertices::vertex_format;
use super::{Description, copies};
use crate::error::{Result, defect};

/// The formats that Hornito has beyond those of Vulkan 1.0 and of Y'CbCr sampling.
const LATER_FORMATS: [vk::Format; 4] = [
    vk::Format::A4R4G4B4_UNORM_PACK16,
    vk::Format::A4B4G4R4_UNORM_PACK16,
    vk::Format::A1B5G5R5_UNORM_PACK16_KHR,
    vk::Format::A8_UNORM_KHR,
];

/// The first and the last of each run of formats that come with Y'CbCr sampling.
const YCBCR_FORMATS: [[vk::Format; 2]; 2] = [
    [
        vk::Format::G8B8G8R8_422_UNORM,
        vk::Format::G16_B16_R16_3PLANE_444_UNORM,
    ],
    [
        vk::Format::G8_B8R8_2PLANE_444_UNORM,
        vk::Format::G16_B16R16_2PLANE_444_UNORM,
    ],
];

/// With this extension, each format says whether shaders must name it.
const NEWER_FLAGS: &str = "VK_KHR_format_feature_flags2";

/// What the device can do with one format.
#[derive(Clone, Copy, Debug)]
pub(crate) struct FormatSupport {
    pub(crate) number: vk::Format,
    format: Format,
    /// The features of an image with optimal tiling.
    pub(crate) image: Features,
    /// The features of an image with linear tiling.
    pub(crate) linear: Features,
    pub(crate) buffer: Features,
}

impl FormatSupport {
    /// The features of an image with this tiling.
    pub(crate) fn tiled(&self, tiling: vk::ImageTiling) -> Features {
        match tiling {
            vk::ImageTiling::OPTIMAL => self.image,
            vk::ImageTiling::LINEAR => self.linear,
            _ => Features::empty(),
        }
    }
}

/// The formats of a device.
#[derive(Clone, Debug)]
pub(crate) struct Formats(Vec<FormatSupport>);

impl Formats {
    pub(super) fn implemented() -> Self {
        let support = |number: vk::Format| {
            let format = Format::from_vulkan(number.as_raw() as u32)?;
            Some(FormatSupport {
                number,
                format,
                image: image_features(format),
                linear: image_features(format),
                buffer: buffer_features(format)
                    | when(
                        vertex_format(number).is_some(),
                        Features::ACCELERATION_STRUCTURE_VERTEX_BUFFER_KHR,
                    ),
            })
        };
        let run = |[first, last]: [vk::Format; 2]| {
            (first.as_raw()..=last.as_raw()).map(vk::Format::from_raw)
        };
        let core = run([vk::Format::UNDEFINED, vk::Format::BC7_SRGB_BLOCK]);
        let ycbcr = YCBCR_FORMATS.into_iter().flat_map(run);
        Self(
            core.chain(ycbcr)
                .chain(LATER_FORMATS)
                .filter_map(support)
                .collect(),
        )
    }

    /// Lets `E5B9G9R9` and the `R64` formats be attachments, which they must be to have several
    /// samples. Vulkan does not require that, so the strict device leaves it out.
    pub(super) fn attach_unusual(&mut self) {
        for support in &mut self.0 {
            let format = support.format;
            if has_atomics(format) || format.numeric() == Numeric::SharedExponent {
                let features = attachment_features(format);
                support.image |= features;
                support.linear |= features;
            }
        }
    }

    /// Keeps the features that each format has on `gpu`, whose `features` have been taken. Gives the
    /// names of its formats that Hornito lacks.
    pub(super) fn take(&mut self, gpu: &DeviceProfile, features: &super::Features) -> Vec<String> {
        let Some(mut left) = gpu.formats.clone() else {
            return Vec::new();
        };
        let name_of = |bit| format!("{:?}", Features::from_raw(bit));
        let names = FlagNames::new("FORMAT_FEATURE_", u64::BITS, name_of);
        let read = |flags| Features::from_raw(names.bits(flags));
        // Most profiles have only the older flags, and some lack the later ones of those.
        let has_newer_flags = left
            .values()
            .any(|it| read(&it.optimal).intersects(without_format()));
        let is_unknown =
            gpu.is_one_gpu() && !has_newer_flags && gpu.absorbed.contains_key(NEWER_FLAGS);
        let implied = when(
            features.indirect_memory_to_image_copy,
            vk::FORMAT_FEATURE_2_COPY_IMAGE_INDIRECT_DST_BIT_KHR,
        ) | Features::TRANSFER_SRC
            | Features::TRANSFER_DST
            | Features::SAMPLED_IMAGE_DEPTH_COMPARISON
            | copies::implied_by(features)
            | when(
                features.sampler_filter_minmax,
                Features::SAMPLED_IMAGE_FILTER_MINMAX,
            );
        let implied_by_storage = when(
            is_unknown || features.shader_storage_image_read_without_format,
            Features::STORAGE_READ_WITHOUT_FORMAT,
        ) | when(
            is_unknown || features.shader_storage_image_write_without_format,
            Features::STORAGE_WRITE_WITHOUT_FORMAT,
        );
        let complete = |stated: Features| {
            let storage = Features::STORAGE_IMAGE | Features::STORAGE_TEXEL_BUFFER;
            stated
                | when(!stated.is_empty(), implied)
                | when(stated.intersects(storage), implied_by_storage)
        };
        for support in &mut self.0 {
            let name = stem(&format!("FORMAT_{:?}", support.number));
            let theirs = left.remove(&name).unwrap_or_default();
            let [optimal, linear, buffer] = [&theirs.optimal, &theirs.linear, &theirs.buffer]
                .map(|flags| complete(Features::from_raw(names.bits(flags))));
            support.image &= optimal;
            support.linear &= linear;
            support.buffer &= buffer;
        }
        left.retain(|_, features| *features != Default::default());
        let name = |name: String| name.replacen("FORMAT_", "", 1);
        left.into_keys().map(name).collect()
    }

    #[cfg(test)]
    pub(super) fn count(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn support(&self, format: vk::Format) -> Option<&FormatSupport> {
        self.0.iter().find(|support| support.number == format)
    }

    /// The formats whose texels are encoded alike.
    pub(crate) fn encoded_as(&self, format: Format) -> impl Iterator<Item = &FormatSupport> {
        self.0.iter().filter(move |it| it.format == format)
    }

    /// The runtime's form of a format that must be supported.
    pub(crate) fn find(&self, format: vk::Format) -> Result<Format> {
        self.support(format)
            .map(|support| support.format)
            .ok_or_else(|| defect!(Feature, "format {format:?} is not supported"))
    }

    /// The usages that some view of an image with this format and these flags can have.
    fn usages(&self, own: &FormatSupport, tiling: vk::ImageTiling, flags: Create) -> Usage {
        let mut features = own.tiled(tiling);
        // Other views see the texels, the planes or the blocks of the image as plain colours.
        let has_plain_views = is_plain_color(own.format)
            || own.format.is_planar() && flags.contains(Create::MUTABLE_FORMAT)
            || flags.contains(Create::BLOCK_TEXEL_VIEW_COMPATIBLE);
        if flags.contains(Create::EXTENDED_USAGE) && has_plain_views {
            let planes = own.format.aspects().filter_map(|it| own.format.plane(it));
            for bytes in planes.map(Format::block_bytes) {
                let fits = |it: &&FormatSupport| {
                    is_plain_color(it.format) && it.format.block_bytes() == bytes
                };
                for view in self.0.iter().filter(fits) {
                    features |= view.tiled(tiling);
                }
            }
        }
        let any_attachment = Usage::INPUT_ATTACHMENT | Usage::TRANSIENT_ATTACHMENT;
        let mut usages = Usage::empty();
        if features.contains(Features::SAMPLED_IMAGE) {
            usages |= Usage::SAMPLED;
        }
        if features.contains(Features::TRANSFER_SRC | Features::TRANSFER_DST) {
            usages |= Usage::TRANSFER_SRC | Usage::TRANSFER_DST;
        }
        if features.contains(Features::HOST_IMAGE_TRANSFER_EXT) {
            usages |= Usage::HOST_TRANSFER_EXT;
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
            .filter(|support| !support.tiled(info.tiling).is_empty())?;
        let is_ycbcr = support.format.is_ycbcr();
        let is_flat =
            info.ty == vk::ImageType::TYPE_2D && !info.flags.contains(Create::CUBE_COMPATIBLE);
        let can_be_disjoint = support.tiled(info.tiling).contains(Features::DISJOINT)
            && !info.flags.contains(Create::SPARSE_BINDING);
        let is_disjoint = info.flags.contains(Create::DISJOINT) && support.format.is_planar();
        let has_usage = self
            .formats
            .usages(support, info.tiling, info.flags)
            .contains(info.usage);
        if !has_usage || is_ycbcr && !is_flat || is_disjoint && !can_be_disjoint {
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
        let can_multisample = is_flat
            && info.tiling == vk::ImageTiling::OPTIMAL
            && support.image.intersects(attachments);
        let mut sample_counts = if can_multisample && info.usage.contains(Usage::STORAGE) {
            limits.storage_image_sample_counts
        } else if can_multisample {
            limits.sampled_image_color_sample_counts
        } else {
            vk::SampleCountFlags::TYPE_1
        };
        if info.flags.contains(Create::SPARSE_RESIDENCY) {
            sample_counts &= self.resident_samples(support.format, info);
        }
        (!sample_counts.is_empty()).then_some(vk::ImageFormatProperties {
            max_extent: vk::Extent3D {
                width,
                height,
                depth,
            },
            max_mip_levels: if is_ycbcr { 1 } else { width.ilog2() + 1 },
            max_array_layers: if is_volume || is_ycbcr && !self.features.ycbcr_image_arrays {
                1
            } else {
                limits.max_image_array_layers
            },
            sample_counts,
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
    format.plane(Aspect::Color).is_some()
        && !format.is_compressed()
        && !format.is_ycbcr()
        && !format.is_too_wide()
}

/// Scaled formats have no transfers of their own: Khronos's suite and the specification disagree on
/// what clears them.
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

fn attachment_features(format: Format) -> Features {
    Features::COLOR_ATTACHMENT | when(!format.is_integer(), Features::COLOR_ATTACHMENT_BLEND)
}

/// The features of an image, with either tiling. Vulkan requires those of attachments even if
/// nothing can draw.
fn image_features(format: Format) -> Features {
    if is_scaled(format) {
        return Features::BLIT_SRC | Features::BLIT_DST;
    }
    if format.is_too_wide() {
        return Features::TRANSFER_SRC | Features::TRANSFER_DST | copies::of_format(format);
    }
    if format.is_ycbcr() {
        return ycbcr_features(format) | copies::of_format(format);
    }
    let is_float = !format.is_integer();
    let is_color = format.plane(Aspect::Color).is_some();
    let is_narrow = format.component_bits().all(|bits| bits < 64);
    let attaches = is_narrow
        && format.numeric() != Numeric::SharedExponent
        && is_plain_color(format)
        && format.block_bytes().is_power_of_two();
    Features::SAMPLED_IMAGE
        | Features::TRANSFER_SRC
        | Features::TRANSFER_DST
        | vk::FORMAT_FEATURE_2_COPY_IMAGE_INDIRECT_DST_BIT_KHR
        | copies::of_format(format)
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
        | when(is_narrow, Features::BLIT_SRC)
        | when(is_narrow && !format.is_compressed(), Features::BLIT_DST)
        | when(attaches, attachment_features(format))
        | when(!is_color, Features::DEPTH_STENCIL_ATTACHMENT)
}

/// Explicit reconstruction is not among them: Khronos's suite and the specification disagree on its
/// weights.
fn ycbcr_features(format: Format) -> Features {
    Features::SAMPLED_IMAGE
        | Features::SAMPLED_IMAGE_FILTER_LINEAR
        | Features::TRANSFER_SRC
        | Features::TRANSFER_DST
        | vk::FORMAT_FEATURE_2_COPY_IMAGE_INDIRECT_DST_BIT_KHR
        | Features::MIDPOINT_CHROMA_SAMPLES
        | Features::COSITED_CHROMA_SAMPLES
        | Features::SAMPLED_IMAGE_YCBCR_CONVERSION_LINEAR_FILTER
        | Features::SAMPLED_IMAGE_YCBCR_CONVERSION_SEPARATE_RECONSTRUCTION_FILTER
        | when(format.is_planar(), Features::DISJOINT)
}

fn buffer_features(format: Format) -> Features {
    when(is_plain_color(format), Features::UNIFORM_TEXEL_BUFFER)
        | when(
            is_storable(format),
            Features::STORAGE_TEXEL_BUFFER | Features::VERTEX_BUFFER | without_format(),
        )
        | when(has_atomics(format), Features::STORAGE_TEXEL_BUFFER_ATOMIC)
}
