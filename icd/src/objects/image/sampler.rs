//! Samplers.

use std::sync::Arc;

use ash::vk;
use hornito_runtime::image::{self as texels, AddressMode, Border, Compare, Filter, Reduction};
use hornito_tools::policy::Life;

use crate::abi::{Allocator, New, Valid, object};
use crate::error::{Result, refusal};
use crate::objects::audit::SamplerCounts;
use crate::objects::device::Device;

pub(crate) struct Sampler {
    pub(crate) state: Arc<texels::Sampler>,
    pub(crate) life: Life,
    _counted: Option<SamplerCounts>,
}

object!(Sampler, vk::Sampler);

pub(crate) fn filter(filter: vk::Filter) -> Result<Filter> {
    match filter {
        vk::Filter::NEAREST => Ok(Filter::Nearest),
        vk::Filter::LINEAR => Ok(Filter::Linear),
        _ => Err(refusal!("filter {filter:?} is not supported")),
    }
}

fn address_mode(mode: vk::SamplerAddressMode) -> AddressMode {
    match mode {
        vk::SamplerAddressMode::REPEAT => AddressMode::Repeat,
        vk::SamplerAddressMode::MIRRORED_REPEAT => AddressMode::MirroredRepeat,
        vk::SamplerAddressMode::CLAMP_TO_BORDER => AddressMode::ClampToBorder,
        vk::SamplerAddressMode::MIRROR_CLAMP_TO_EDGE => AddressMode::MirrorClampToEdge,
        _ => AddressMode::ClampToEdge,
    }
}

fn border(info: &Valid<vk::SamplerCreateInfo>) -> Result<Border> {
    use vk::BorderColor as Color;
    Ok(match info.border_color {
        Color::FLOAT_OPAQUE_BLACK | Color::INT_OPAQUE_BLACK => Border::OpaqueBlack,
        Color::FLOAT_OPAQUE_WHITE | Color::INT_OPAQUE_WHITE => Border::OpaqueWhite,
        Color::FLOAT_CUSTOM_EXT | Color::INT_CUSTOM_EXT => {
            let custom = info.next::<vk::SamplerCustomBorderColorCreateInfoEXT>();
            let custom = custom.ok_or_else(|| refusal!("the custom border colour is not given"))?;
            // SAFETY: every member of the union is four 32-bit values.
            Border::Custom(unsafe { custom.custom_border_color.uint32 })
        }
        _ => Border::TransparentBlack,
    })
}

fn compare(op: vk::CompareOp) -> Compare {
    // The eight operators are numbered as sets of these three.
    let has = |outcome: vk::CompareOp| op.as_raw() & outcome.as_raw() != 0;
    Compare {
        less: has(vk::CompareOp::LESS),
        equal: has(vk::CompareOp::EQUAL),
        greater: has(vk::CompareOp::GREATER),
    }
}

fn state(device: &Device, info: &Valid<vk::SamplerCreateInfo>) -> Result<texels::Sampler> {
    let most_bias = device.description().limits().max_sampler_lod_bias;
    Ok(texels::Sampler {
        mag_filter: filter(info.mag_filter)?,
        min_filter: filter(info.min_filter)?,
        mipmap_filter: if info.mipmap_mode == vk::SamplerMipmapMode::LINEAR {
            Filter::Linear
        } else {
            Filter::Nearest
        },
        address_modes: [
            info.address_mode_u,
            info.address_mode_v,
            info.address_mode_w,
        ]
        .map(address_mode),
        border: border(info)?,
        reduction: match info
            .next::<vk::SamplerReductionModeCreateInfo>()
            .map(|info| info.reduction_mode)
        {
            Some(vk::SamplerReductionMode::MIN) => Reduction::Min,
            Some(vk::SamplerReductionMode::MAX) => Reduction::Max,
            _ => Reduction::WeightedAverage,
        },
        compare: compare(info.compare_op),
        unnormalized: info.unnormalized_coordinates != vk::FALSE,
        lod_bias: info.mip_lod_bias.clamp(-most_bias, most_bias),
        min_lod: info.min_lod,
        max_lod: info.max_lod,
        max_anisotropy: if info.anisotropy_enable == vk::FALSE {
            1.0
        } else {
            info.max_anisotropy
                .min(device.description().limits().max_sampler_anisotropy)
        },
        has_seams: info
            .flags
            .contains(vk::SamplerCreateFlags::NON_SEAMLESS_CUBE_MAP_EXT),
    })
}

/// A sampler that `command` describes for a heap, or embeds in a shader.
pub(crate) fn without_object(
    device: &Device,
    command: &str,
    info: &Valid<vk::SamplerCreateInfo>,
) -> Result<texels::Sampler> {
    if let Some(audit) = device.audit() {
        audit.sampler_state(command, info);
    }
    state(device, info)
}

pub(crate) fn create(
    device: &Device,
    info: &Valid<vk::SamplerCreateInfo>,
    allocator: Allocator,
    out: New<Sampler>,
) -> Result {
    out.create(
        allocator,
        Sampler {
            state: state(device, info)?.into(),
            life: Life::default(),
            _counted: device.audit().map(|audit| audit.sampler(info)),
        },
    )
}
