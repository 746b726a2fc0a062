//! What each format can be used for. The formats themselves are rows of the runtime's table.

use ash::vk::{
    FormatFeatureFlags2 as Features, ImageCreateFlags as Create, ImageUsageFlags as Usage, {self},
};
use hornito_runtime::image::{Aspect, Format, Numeric};
use hornito_runtime::limits::ALLOCATION_SIZE;

use crate::abi::{Out, Output, Valid};
use crate::error::{Result, refusal};
use crate::physical_device::{PhysicalDevice, limits};

pub(crate) fn find(format: vk::Format) -> Result<Format> {
    Format::from_vulkan(format.as_raw() as u32)
        .ok_or_else(|| refusal!("format {format:?} is not supported"))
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
    let (is_float, is_color) = (!format.is_integer(), format.plane(Aspect::Color).is_some());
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

pub(crate) fn get_properties2(
    _: &PhysicalDevice,
    format: vk::Format,
    out: &mut Output<vk::FormatProperties2>,
) {
    let [image, buffer] = find(format)
        .map(|format| [image_features(format), buffer_features(format)])
        .unwrap_or_default();
    // The older flags are the low 31 bits of the newer.
    let narrow = |features: Features| {
        vk::FormatFeatureFlags::from_raw(features.as_raw() as u32 & u32::MAX >> 1)
    };
    out.format_properties = vk::FormatProperties {
        linear_tiling_features: narrow(image),
        optimal_tiling_features: narrow(image),
        buffer_features: narrow(buffer),
    };
    if let Some(wide) = out.next::<vk::FormatProperties3>() {
        (
            wide.linear_tiling_features,
            wide.optimal_tiling_features,
            wide.buffer_features,
        ) = (image, image, buffer);
    }
}

pub(crate) fn get_properties(
    device: &PhysicalDevice,
    format: vk::Format,
    out: Out<vk::FormatProperties>,
) {
    let mut all = Output::default();
    get_properties2(device, format, &mut all);
    out.set(all.format_properties);
}

/// The usages that some view of an image with this format and these flags can have.
fn usages(format: Format, flags: Create) -> Usage {
    let mut features = image_features(format);
    let has_plain_views =
        is_plain_color(format) || flags.contains(Create::BLOCK_TEXEL_VIEW_COMPATIBLE);
    if flags.contains(Create::EXTENDED_USAGE) && has_plain_views {
        let views = Format::all()
            .filter(|&view| is_plain_color(view) && view.block_bytes() == format.block_bytes());
        views.for_each(|view| features |= image_features(view));
    }
    let any_attachment = Usage::INPUT_ATTACHMENT | Usage::TRANSIENT_ATTACHMENT;
    [
        (
            Features::SAMPLED_IMAGE,
            Usage::SAMPLED | Usage::TRANSFER_SRC | Usage::TRANSFER_DST,
        ),
        (Features::STORAGE_IMAGE, Usage::STORAGE),
        (
            Features::COLOR_ATTACHMENT,
            Usage::COLOR_ATTACHMENT | any_attachment,
        ),
        (
            Features::DEPTH_STENCIL_ATTACHMENT,
            Usage::DEPTH_STENCIL_ATTACHMENT | any_attachment,
        ),
    ]
    .into_iter()
    .filter(|&(feature, _)| features.contains(feature))
    .fold(Usage::empty(), |all, (_, usage)| all | usage)
}

/// The largest images of a kind, if there are any.
fn image_properties(
    info: &vk::PhysicalDeviceImageFormatInfo2,
) -> Option<vk::ImageFormatProperties> {
    let format = find(info.format)
        .ok()
        .filter(|&format| !is_scaled(format))?;
    let known_tiling = matches!(
        info.tiling,
        vk::ImageTiling::OPTIMAL | vk::ImageTiling::LINEAR
    );
    let partly_resident = info.flags.contains(Create::SPARSE_RESIDENCY);
    if !known_tiling || partly_resident || !usages(format, info.flags).contains(info.usage) {
        return None;
    }
    let limits = limits::vulkan_1_0();
    let ([width, height, depth], max_array_layers) = match info.ty {
        vk::ImageType::TYPE_1D => (
            [limits.max_image_dimension1_d, 1, 1],
            limits.max_image_array_layers,
        ),
        vk::ImageType::TYPE_2D => (
            [
                limits.max_image_dimension2_d,
                limits.max_image_dimension2_d,
                1,
            ],
            limits.max_image_array_layers,
        ),
        vk::ImageType::TYPE_3D => ([limits.max_image_dimension3_d; 3], 1),
        _ => return None,
    };
    let multisampled = info.ty == vk::ImageType::TYPE_2D
        && info.tiling == vk::ImageTiling::OPTIMAL
        && !info.flags.contains(Create::CUBE_COMPATIBLE)
        && image_features(format)
            .intersects(Features::COLOR_ATTACHMENT | Features::DEPTH_STENCIL_ATTACHMENT);
    Some(vk::ImageFormatProperties {
        max_extent: vk::Extent3D {
            width,
            height,
            depth,
        },
        max_mip_levels: width.ilog2() + 1,
        max_array_layers,
        sample_counts: if multisampled {
            limits.storage_image_sample_counts
        } else {
            vk::SampleCountFlags::TYPE_1
        },
        max_resource_size: ALLOCATION_SIZE,
    })
}

/// Gives `properties` to the app, or zeros and an error code if there are none.
fn answer(
    properties: Option<vk::ImageFormatProperties>,
    set: impl FnOnce(vk::ImageFormatProperties),
) -> vk::Result {
    set(properties.unwrap_or_default());
    if properties.is_some() {
        vk::Result::SUCCESS
    } else {
        vk::Result::ERROR_FORMAT_NOT_SUPPORTED
    }
}

pub(crate) fn get_image_properties2(
    _: &PhysicalDevice,
    info: &Valid<vk::PhysicalDeviceImageFormatInfo2>,
    out: &mut Output<vk::ImageFormatProperties2>,
) -> vk::Result {
    let external = info
        .next::<vk::PhysicalDeviceExternalImageFormatInfo>()
        .is_some_and(|e| !e.handle_type.is_empty());
    let stencil_usage = info
        .next::<vk::ImageStencilUsageCreateInfo>()
        .map(|stencil| stencil.stencil_usage);
    let info = info.usage(info.usage | stencil_usage.unwrap_or_default());
    if let Some(external) = out.next::<vk::ExternalImageFormatProperties>() {
        external.external_memory_properties = Default::default();
    }
    if let Some(conversion) = out.next::<vk::SamplerYcbcrConversionImageFormatProperties>() {
        conversion.combined_image_sampler_descriptor_count = 1;
    }
    answer(
        image_properties(&info).filter(|_| !external),
        |properties| out.image_format_properties = properties,
    )
}

pub(crate) fn get_image_properties(
    _: &PhysicalDevice,
    format: vk::Format,
    ty: Valid<vk::ImageType>,
    tiling: Valid<vk::ImageTiling>,
    usage: Valid<Usage>,
    flags: Valid<Create>,
    out: Out<vk::ImageFormatProperties>,
) -> vk::Result {
    let info = vk::PhysicalDeviceImageFormatInfo2::default()
        .format(format)
        .ty(*ty)
        .tiling(*tiling);
    answer(
        image_properties(&info.usage(*usage).flags(*flags)),
        |properties| out.set(properties),
    )
}
