//! Images, views and samplers that need a feature.

use ash::vk::{self, Format};

use super::beyond;
use crate::cases::image::objects::sampler;
use crate::cases::image::ycbcr::NV12;
use crate::harness::Case;

pub fn cases() -> Vec<Case> {
    vec![
        beyond(3, "custom_border", &["customBorderColors"], |gpu| {
            let mut color =
                vk::SamplerCustomBorderColorCreateInfoEXT::default().format(Format::R8_UNORM);
            let info =
                vk::SamplerCreateInfo::default().border_color(vk::BorderColor::FLOAT_CUSTOM_EXT);
            sampler(gpu, &info.push_next(&mut color)).map(drop)
        }),
        beyond(3, "cube_with_seams", &["nonSeamlessCubeMap"], |gpu| {
            let flags = vk::SamplerCreateFlags::NON_SEAMLESS_CUBE_MAP_EXT;
            sampler(gpu, &vk::SamplerCreateInfo::default().flags(flags)).map(drop)
        }),
        beyond(3, "anisotropy", &["samplerAnisotropy"], |gpu| {
            let info = vk::SamplerCreateInfo::default().anisotropy_enable(true);
            sampler(gpu, &info.max_anisotropy(16.0)).map(drop)
        }),
        beyond(3, "conversion", &["samplerYcbcrConversion"], |gpu| {
            // SAFETY: the structure is complete, and nothing uses the conversion.
            unsafe {
                let made = gpu
                    .device
                    .create_sampler_ycbcr_conversion(&NV12.conversion(), None)?;
                gpu.device.destroy_sampler_ycbcr_conversion(made, None);
            }
            Ok(())
        }),
    ]
}
