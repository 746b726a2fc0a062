//! Y'CbCr conversions. A sampler and its view must name the same one, so the view's is used.

use ash::vk;
use hornito_runtime::image::{ChromaLocation, ColorModel, Conversion, Swizzle};

use super::sampler::filter;
use super::view::swizzle;
use crate::abi::{Allocator, New, Valid, object};
use crate::error::{Result, defect, refusal};
use crate::objects::device::Device;

pub(crate) struct YcbcrConversion {
    pub(super) state: Conversion,
    /// It takes the place of the view's.
    pub(super) swizzle: [Swizzle; 4],
}

object!(YcbcrConversion, vk::SamplerYcbcrConversion);

fn model(model: vk::SamplerYcbcrModelConversion) -> Result<ColorModel> {
    use vk::SamplerYcbcrModelConversion as Model;
    Ok(match model {
        Model::RGB_IDENTITY => ColorModel::Rgb,
        Model::YCBCR_IDENTITY => ColorModel::Ycbcr,
        Model::YCBCR_709 => ColorModel::Bt709,
        Model::YCBCR_601 => ColorModel::Bt601,
        Model::YCBCR_2020 => ColorModel::Bt2020,
        _ => return Err(refusal!("the colour model {model:?} is not supported")),
    })
}

fn location(location: vk::ChromaLocation) -> ChromaLocation {
    if location == vk::ChromaLocation::MIDPOINT {
        ChromaLocation::Midpoint
    } else {
        ChromaLocation::CositedEven
    }
}

pub(crate) fn create(
    device: &Device,
    info: &Valid<vk::SamplerYcbcrConversionCreateInfo>,
    allocator: Allocator,
    out: New<YcbcrConversion>,
) -> Result {
    let format = device.description().formats.find(info.format)?;
    if info.force_explicit_reconstruction != vk::FALSE {
        return Err(defect!(
            Feature,
            "explicit reconstruction of chroma cannot be forced"
        ));
    }
    if let Some(audit) = device.audit() {
        audit.conversion(info, format);
    }
    let state = Conversion {
        model: model(info.ycbcr_model)?,
        is_narrow: info.ycbcr_range == vk::SamplerYcbcrRange::ITU_NARROW,
        chroma_locations: [info.x_chroma_offset, info.y_chroma_offset].map(location),
        chroma_filter: filter(info.chroma_filter)?,
    };
    let swizzle = swizzle(info.components);
    out.create(allocator, YcbcrConversion { state, swizzle })
}
