//! New images and views, and blits: their sizes, and what their formats offer.

use ash::vk::{self, BufferUsageFlags as BufferUsage, FormatFeatureFlags2 as Features};
use ash::vk::{ImageCreateFlags as Create, ImageUsageFlags as Usage};
use hornito_runtime::check::Kind;
use hornito_runtime::image::Format;
use hornito_runtime::needs::{Condition, past_limit};

use super::{Audit, Review};
use crate::abi::Valid;
use crate::objects::buffer::Buffer;
use crate::objects::image::Image;

/// A buffer view, or the descriptor of a texel buffer in device memory.
pub(super) struct TexelBuffer {
    pub(super) format: vk::Format,
    pub(super) texel_size: u64,
    pub(super) offset: u64,
    pub(super) size: u64,
    pub(super) usage: BufferUsage,
}

/// The message for `what`, which needs `lacking` features of a `format`.
pub(super) fn format_lacks(what: &str, format: vk::Format, lacking: Features) -> String {
    format!(
        "{what} needs the format feature {lacking:?}, which the device does not offer for {format:?}"
    )
}

impl Review<'_> {
    /// `limit` is that of the longest side, for images of this kind.
    fn image_extent(&self, info: &vk::ImageCreateInfo, limit: u32) {
        let name = match info.image_type {
            vk::ImageType::TYPE_1D => "maxImageDimension1D",
            vk::ImageType::TYPE_3D => "maxImageDimension3D",
            _ => "maxImageDimension2D",
        };
        let vk::Extent3D {
            width,
            height,
            depth,
        } = info.extent;
        let what = format_args!("an image of {width}x{height}x{depth} texels");
        self.at_most(what, width.max(height).max(depth), name, limit);
    }

    fn partly_resident(&self, info: &vk::ImageCreateInfo) {
        let is_volume = info.image_type == vk::ImageType::TYPE_3D;
        let what = "a partly resident image";
        if info.tiling == vk::ImageTiling::LINEAR {
            let message = format!("Vulkan does not allow {what} to have linear tiling");
            self.report(Kind::Feature, message);
        }
        self.feature(!is_volume, what, "sparseResidencyImage2D");
        self.feature(is_volume, what, "sparseResidencyImage3D");
        for (samples, feature) in [
            (2, "sparseResidency2Samples"),
            (4, "sparseResidency4Samples"),
            (8, "sparseResidency8Samples"),
        ] {
            let what = format_args!("{what} of {samples} samples");
            self.feature(info.samples.as_raw() == samples, what, feature);
        }
    }

    /// A view needs a feature only for the use that it is put to, so any that it may have will do.
    fn slice_of_volume(&self, usage: Usage) {
        let uses = [
            (Usage::STORAGE, "image2DViewOf3D"),
            (Usage::SAMPLED, "sampler2DViewOf3D"),
        ];
        let possible = uses.into_iter().filter(|&(used, _)| usage.contains(used));
        let any_of: Vec<_> = possible.map(|(_, name)| Condition::Feature(name)).collect();
        let attaches = usage.intersects(Usage::COLOR_ATTACHMENT | Usage::DEPTH_STENCIL_ATTACHMENT);
        if !attaches && !any_of.is_empty() {
            self.require("a 2D view of a 3D image", &any_of);
        }
    }

    /// `what` needs these features of a `format` that has the `offered` ones.
    pub(super) fn format(
        &self,
        what: &str,
        format: vk::Format,
        offered: Features,
        needed: Features,
    ) {
        if !offered.contains(needed) {
            self.report(Kind::Feature, format_lacks(what, format, needed & !offered));
        }
    }
}

impl Audit {
    pub(super) fn image_features(&self, format: vk::Format, tiling: vk::ImageTiling) -> Features {
        let support = self.description.formats.support(format);
        support.map_or(Features::empty(), |support| support.tiled(tiling))
    }

    fn buffer_features(&self, format: vk::Format) -> Features {
        let support = self.description.formats.support(format);
        support.map_or(Features::empty(), |support| support.buffer)
    }

    pub(crate) fn image(&self, info: &vk::ImageCreateInfo) {
        let review = self.review("vkCreateImage");
        for (flag, feature) in [
            (Create::SPARSE_BINDING, "sparseBinding"),
            (Create::SPARSE_ALIASED, "sparseResidencyAliased"),
            (Create::PROTECTED, "protectedMemory"),
            (
                hornito_registry::vk::IMAGE_CREATE_ALIAS_SINGLE_LAYER_DESCRIPTOR_BIT_KHR,
                "maintenance11",
            ),
        ] {
            let what = format_args!("an image with the flag {flag:?}");
            review.feature(info.flags.contains(flag), what, feature);
        }
        let samples = info.samples.as_raw();
        if info.flags.contains(Create::SPARSE_RESIDENCY) {
            review.partly_resident(info);
        }
        let format = self.description.formats.find(info.format);
        review.feature(
            format.is_ok_and(Format::is_ycbcr) && info.array_layers > 1,
            "a Y'CbCr image of several layers",
            "ycbcrImageArrays",
        );
        let is_storage = info.usage.contains(Usage::STORAGE);
        let what = "a multisampled storage image";
        review.feature(
            is_storage && samples > 1,
            what,
            "shaderStorageImageMultisample",
        );

        let vk::ImageCreateInfo {
            format,
            tiling,
            usage,
            ..
        } = *info;
        let kind = vk::PhysicalDeviceImageFormatInfo2::default()
            .format(format)
            .ty(info.image_type)
            .tiling(tiling)
            .usage(usage)
            .flags(info.flags);
        let Some(largest) = self.description.image_properties(&kind) else {
            let message = format!(
                "the device does not offer an image of {format:?} with {tiling:?} tiling and the \
                 usage {usage:?}"
            );
            return review.report(Kind::Feature, message);
        };
        review.image_extent(info, largest.max_extent.width);
        let layers = info.array_layers;
        let what = format_args!("an image of {layers} layers");
        review.at_most(
            what,
            layers,
            "maxImageArrayLayers",
            largest.max_array_layers,
        );
        if samples > 1 && !largest.sample_counts.contains(info.samples) {
            let what = format_args!("an image of {samples} samples");
            let counts = format_args!("{:?}", largest.sample_counts);
            review.report(
                Kind::Limit,
                past_limit(what, "its format's sampleCounts", counts),
            );
        }
    }

    pub(crate) fn image_view(
        &self,
        command: &str,
        info: &Valid<vk::ImageViewCreateInfo>,
        image: &Image,
    ) {
        let review = self.review(command);
        let is_cube_array = info.view_type == vk::ImageViewType::CUBE_ARRAY;
        review.feature(
            is_cube_array,
            "a view of an array of cubes",
            "imageCubeArray",
        );
        let min_lod = info.next::<vk::ImageViewMinLodCreateInfoEXT>();
        let has_min_lod = min_lod.is_some_and(|it| it.min_lod != 0.0);
        review.feature(has_min_lod, "a view with a least level of detail", "minLod");
        let is_sliced = info.next::<vk::ImageViewSlicedCreateInfoEXT>().is_some();
        review.feature(is_sliced, "a 3D view of some slices", "imageSlicedViewOf3D");
        let own_usage = info.next::<vk::ImageViewUsageCreateInfo>();
        let usage = own_usage.map_or(image.kind.usage, |own| own.usage);
        let is_slice = image.kind.ty == vk::ImageType::TYPE_3D
            && info.view_type == vk::ImageViewType::TYPE_2D
            && image
                .kind
                .flags
                .contains(Create::TYPE_2D_VIEW_COMPATIBLE_EXT);
        if is_slice {
            review.slice_of_volume(usage);
        }
        // With the image's own format and usage, the image has been judged in the view's place.
        let is_judged =
            info.format == image.kind.format && !image.kind.flags.contains(Create::EXTENDED_USAGE);
        if is_judged {
            return;
        }
        let offered = self.image_features(info.format, image.kind.tiling);
        for (used, what, needed) in [
            (Usage::SAMPLED, "a sampled view", Features::SAMPLED_IMAGE),
            (Usage::STORAGE, "a storage view", Features::STORAGE_IMAGE),
        ] {
            if usage.contains(used) {
                review.format(what, info.format, offered, needed);
            }
        }
    }

    /// The view has texels of `texel_size` bytes.
    pub(crate) fn buffer_view(
        &self,
        info: &Valid<vk::BufferViewCreateInfo>,
        buffer: &Buffer,
        texel_size: u64,
    ) {
        let texels = TexelBuffer {
            format: info.format,
            texel_size,
            offset: info.offset,
            size: buffer.range_from(info.offset, info.range),
            usage: Buffer::chained_usage(info).unwrap_or(buffer.usage),
        };
        self.texel_buffer(&self.review("vkCreateBufferView"), &texels);
    }

    pub(super) fn texel_buffer(&self, review: &Review<'_>, info: &TexelBuffer) {
        let limits = self.description.limits();
        let TexelBuffer {
            texel_size, usage, ..
        } = *info;
        let texels = info.size / texel_size;
        let what = format_args!("a view of {texels} texels");
        let limit = limits.max_texel_buffer_elements.into();
        review.at_most(what, texels, "maxTexelBufferElements", limit);

        let offered = self.buffer_features(info.format);
        let properties = &self.description.properties;
        let kinds = [
            TexelBufferKind {
                usage: BufferUsage::UNIFORM_TEXEL_BUFFER,
                what: "a uniform texel buffer",
                feature: Features::UNIFORM_TEXEL_BUFFER,
                alignment_name: "uniformTexelBufferOffsetAlignmentBytes",
                alignment: properties.uniform_texel_buffer_offset_alignment_bytes,
                takes_single_texel: properties.uniform_texel_buffer_offset_single_texel_alignment,
            },
            TexelBufferKind {
                usage: BufferUsage::STORAGE_TEXEL_BUFFER,
                what: "a storage texel buffer",
                feature: Features::STORAGE_TEXEL_BUFFER,
                alignment_name: "storageTexelBufferOffsetAlignmentBytes",
                alignment: properties.storage_texel_buffer_offset_alignment_bytes,
                takes_single_texel: properties.storage_texel_buffer_offset_single_texel_alignment,
            },
        ];
        let has_own_alignments = self.enabled.features.texel_buffer_alignment
            || self.enabled.api_version >= vk::API_VERSION_1_3;
        let what = "a view's offset";
        for kind in kinds.iter().filter(|kind| usage.contains(kind.usage)) {
            review.format(kind.what, info.format, offered, kind.feature);
            if has_own_alignments {
                let (name, alignment) = kind.alignment_for(texel_size);
                review.aligned(what, info.offset, name, alignment);
            }
        }
        if !has_own_alignments {
            let alignment = limits.min_texel_buffer_offset_alignment;
            review.aligned(
                what,
                info.offset,
                "minTexelBufferOffsetAlignment",
                alignment,
            );
        }
    }

    pub(crate) fn blit(&self, source: &Image, target: &Image, filter: vk::Filter) {
        let review = self.review("vkCmdBlitImage");
        let need = |what, image: &Image, needed| {
            let offered = self.image_features(image.kind.format, image.kind.tiling);
            review.format(what, image.kind.format, offered, needed);
        };
        need("a blit's source", source, Features::BLIT_SRC);
        need("a blit's target", target, Features::BLIT_DST);
        if filter == vk::Filter::LINEAR {
            need(
                "a linear blit",
                source,
                Features::SAMPLED_IMAGE_FILTER_LINEAR,
            );
        }
    }
}

/// What a device asks of the views of a buffer with one usage.
struct TexelBufferKind {
    usage: BufferUsage,
    what: &'static str,
    feature: Features,
    alignment_name: &'static str,
    alignment: u64,
    takes_single_texel: vk::Bool32,
}

impl TexelBufferKind {
    /// The name and the bytes of the alignment.
    fn alignment_for(&self, texel_size: u64) -> (&'static str, u64) {
        // A texel of three components is aligned as one of them.
        let single = if texel_size.is_multiple_of(3) {
            texel_size / 3
        } else {
            texel_size
        };
        if self.takes_single_texel != vk::FALSE && single < self.alignment {
            ("the alignment of its texels", single)
        } else {
            (self.alignment_name, self.alignment)
        }
    }
}
