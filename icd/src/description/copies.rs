//! What the device offers for copies of images: on the host, and on queues that cannot draw.

use hornito_registry::vk::{self, FormatFeatureFlags2 as Features, ImageLayout as Layout};
use hornito_runtime::image::{Aspect, Format};

/// An image has one arrangement in memory, so the host can copy it in any layout that has contents.
pub(super) const HOST_COPY_LAYOUTS: [Layout; 19] = [
    Layout::GENERAL,
    Layout::COLOR_ATTACHMENT_OPTIMAL,
    Layout::DEPTH_STENCIL_ATTACHMENT_OPTIMAL,
    Layout::DEPTH_STENCIL_READ_ONLY_OPTIMAL,
    Layout::SHADER_READ_ONLY_OPTIMAL,
    Layout::TRANSFER_SRC_OPTIMAL,
    Layout::TRANSFER_DST_OPTIMAL,
    Layout::PREINITIALIZED,
    Layout::DEPTH_READ_ONLY_STENCIL_ATTACHMENT_OPTIMAL,
    Layout::DEPTH_ATTACHMENT_STENCIL_READ_ONLY_OPTIMAL,
    Layout::DEPTH_ATTACHMENT_OPTIMAL,
    Layout::DEPTH_READ_ONLY_OPTIMAL,
    Layout::STENCIL_ATTACHMENT_OPTIMAL,
    Layout::STENCIL_READ_ONLY_OPTIMAL,
    Layout::READ_ONLY_OPTIMAL,
    Layout::ATTACHMENT_OPTIMAL,
    Layout::RENDERING_LOCAL_READ_KHR,
    Layout::PRESENT_SRC_KHR,
    vk::IMAGE_LAYOUT_ZERO_INITIALIZED_EXT,
];

/// Names the arrangement of texels that a copy with the flag `MEMCPY` moves. The last two
/// characters are its version.
pub(super) const TILING_UUID: [u8; vk::UUID_SIZE] = *b"Hornito tiles 01";

const DEPTH_COPIES: Features = Features::from_raw(
    vk::FORMAT_FEATURE_2_DEPTH_COPY_ON_COMPUTE_QUEUE_BIT_KHR.as_raw()
        | vk::FORMAT_FEATURE_2_DEPTH_COPY_ON_TRANSFER_QUEUE_BIT_KHR.as_raw(),
);
const STENCIL_COPIES: Features = Features::from_raw(
    vk::FORMAT_FEATURE_2_STENCIL_COPY_ON_COMPUTE_QUEUE_BIT_KHR.as_raw()
        | vk::FORMAT_FEATURE_2_STENCIL_COPY_ON_TRANSFER_QUEUE_BIT_KHR.as_raw(),
);

/// What goes with being able to copy an image of `format` at all.
pub(super) fn of_format(format: Format) -> Features {
    let of_aspect = |aspect| match aspect {
        Aspect::Depth => DEPTH_COPIES,
        Aspect::Stencil => STENCIL_COPIES,
        _ => Features::empty(),
    };
    let aspects = format.aspects().map(of_aspect);
    aspects.fold(Features::HOST_IMAGE_TRANSFER_EXT, |all, own| all | own)
}

/// Those of them that a GPU with these `features` is taken to have. Few profiles list them.
pub(super) fn implied_by(features: &super::Features) -> Features {
    let mut implied = Features::empty();
    if features.host_image_copy {
        implied |= Features::HOST_IMAGE_TRANSFER_EXT;
    }
    if features.maintenance10 {
        implied |= DEPTH_COPIES | STENCIL_COPIES;
    }
    implied
}
