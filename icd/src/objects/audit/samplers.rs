//! New samplers and Y'CbCr conversions.

use ash::vk::{self, FormatFeatureFlags2 as Features};
use hornito_runtime::image::Format;
use hornito_runtime::needs::Condition::{Extension, Feature};

use super::{Audit, Counted, Review};
use crate::abi::Valid;

/// A sampler's places in the totals that have limits.
pub(crate) struct SamplerCounts {
    _all: Counted,
    _custom: Option<Counted>,
}

fn has_custom_border(info: &vk::SamplerCreateInfo) -> bool {
    [
        vk::BorderColor::FLOAT_CUSTOM_EXT,
        vk::BorderColor::INT_CUSTOM_EXT,
    ]
    .contains(&info.border_color)
}

impl Audit {
    pub(crate) fn sampler(&self, info: &Valid<vk::SamplerCreateInfo>) -> SamplerCounts {
        let review = self.review("vkCreateSampler");
        let limits = self.description.limits();
        let counted = self.samplers.clone();
        let count = counted.live();
        let what = format_args!("a total of {count} samplers");
        let limit = limits.max_sampler_allocation_count as usize;
        review.at_most(what, count, "maxSamplerAllocationCount", limit);
        self.sampler_state(review.command, info);
        SamplerCounts {
            _all: counted,
            _custom: self.custom_border(&review, info),
        }
    }

    /// Judges what a sampler does.
    pub(crate) fn sampler_state(&self, command: &str, info: &Valid<vk::SamplerCreateInfo>) {
        let review = self.review(command);
        let limits = self.description.limits();
        let bias = info.mip_lod_bias.abs();
        let what = format_args!("a bias of {bias} levels");
        review.at_most(what, bias, "maxSamplerLodBias", limits.max_sampler_lod_bias);

        let is_anisotropic = info.anisotropy_enable != vk::FALSE;
        review.feature(
            is_anisotropic,
            "an anisotropic sampler",
            "samplerAnisotropy",
        );
        if is_anisotropic {
            let most = info.max_anisotropy;
            let what = format_args!("an anisotropy of {most}");
            review.at_most(
                what,
                most,
                "maxSamplerAnisotropy",
                limits.max_sampler_anisotropy,
            );
        }
        let has_seams = info
            .flags
            .contains(vk::SamplerCreateFlags::NON_SEAMLESS_CUBE_MAP_EXT);
        review.feature(
            has_seams,
            "a sampler with seams in cubes",
            "nonSeamlessCubeMap",
        );
        let border_swizzle = info.next::<vk::SamplerBorderColorComponentMappingCreateInfoEXT>();
        review.feature(
            border_swizzle.is_some(),
            "a swizzle of the border colour",
            "borderColorSwizzle",
        );
        if has_custom_border(info) {
            review.feature(true, "a custom border colour", "customBorderColors");
            let color = info.next::<vk::SamplerCustomBorderColorCreateInfoEXT>();
            review.feature(
                color.is_some_and(|color| color.format == vk::Format::UNDEFINED),
                "a custom border colour with no format",
                "customBorderColorWithoutFormat",
            );
        }
        let modes = [
            info.address_mode_u,
            info.address_mode_v,
            info.address_mode_w,
        ];
        if modes.contains(&vk::SamplerAddressMode::MIRROR_CLAMP_TO_EDGE) {
            let any_of = [
                Feature("samplerMirrorClampToEdge"),
                Extension("VK_KHR_sampler_mirror_clamp_to_edge"),
            ];
            review.require("the address mode MIRROR_CLAMP_TO_EDGE", &any_of);
        }
        let reduction = info.next::<vk::SamplerReductionModeCreateInfo>();
        let average = vk::SamplerReductionMode::WEIGHTED_AVERAGE;
        if reduction.is_some_and(|it| it.reduction_mode != average) {
            let any_of = [
                Feature("samplerFilterMinmax"),
                Extension("VK_EXT_sampler_filter_minmax"),
            ];
            review.require("a sampler that takes a minimum or a maximum", &any_of);
        }
    }

    fn custom_border(
        &self,
        review: &Review<'_>,
        info: &Valid<vk::SamplerCreateInfo>,
    ) -> Option<Counted> {
        if !has_custom_border(info) {
            return None;
        }
        let counted = self.custom_borders.clone();
        let count = counted.live();
        let what = format_args!("a total of {count} samplers with custom border colours");
        let limit = self.description.properties.max_custom_border_color_samplers as usize;
        review.at_most(what, count, "maxCustomBorderColorSamplers", limit);
        Some(counted)
    }

    /// `format` is the one that `info` names.
    pub(crate) fn conversion(&self, info: &vk::SamplerYcbcrConversionCreateInfo, format: Format) {
        let review = self.review("vkCreateSamplerYcbcrConversion");
        review.feature(true, "a Y'CbCr conversion", "samplerYcbcrConversion");
        // The tiling of the images is not known yet.
        let offered = self.image_features(info.format, vk::ImageTiling::OPTIMAL)
            | self.image_features(info.format, vk::ImageTiling::LINEAR);
        let need = |what, needed| review.format(what, info.format, offered, needed);
        if !offered.contains(Features::MIDPOINT_CHROMA_SAMPLES) && !format.halved_axes()[0] {
            need("a Y'CbCr conversion", Features::COSITED_CHROMA_SAMPLES);
        }
        let locations = [info.x_chroma_offset, info.y_chroma_offset];
        for (location, is_halved) in locations.into_iter().zip(format.halved_axes()) {
            if is_halved && location == vk::ChromaLocation::MIDPOINT {
                need(
                    "chroma between two lumas",
                    Features::MIDPOINT_CHROMA_SAMPLES,
                );
            } else if is_halved {
                need("chroma on the even lumas", Features::COSITED_CHROMA_SAMPLES);
            }
        }
        if info.chroma_filter == vk::Filter::LINEAR {
            need(
                "a linear chroma filter",
                Features::SAMPLED_IMAGE_YCBCR_CONVERSION_LINEAR_FILTER,
            );
        }
    }
}
