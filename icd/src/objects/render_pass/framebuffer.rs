//! Framebuffers, and the views that serve as attachments.

use std::sync::Weak;

use ash::vk;
use hornito_runtime::image::ViewInfo;

use crate::abi::{Allocator, New, Object, Valid, object};
use crate::error::{Result, refusal};
use crate::host::memory::collect;
use crate::objects::device::Device;
use crate::objects::image::Image;

/// What an image view shows. Unlike the view, it keeps neither the image nor its memory alive.
#[derive(Clone)]
pub(crate) struct Attachment {
    pub(crate) image: Weak<Object<Image>>,
    pub(crate) view: ViewInfo,
}

impl Attachment {
    pub(crate) fn of(view: &Valid<vk::ImageView>) -> Result<Self> {
        let view = &view.get()?.0;
        let origin = view.texels.origin();
        let (_, shown) = origin.ok_or_else(|| refusal!("an attachment must be an image view"))?;
        Ok(Self {
            image: view.image.clone(),
            view: shown.clone(),
        })
    }
}

pub(crate) struct Framebuffer {
    /// Empty if it is imageless.
    pub(crate) attachments: Vec<Attachment>,
    pub(crate) layers: u32,
}

object!(Framebuffer, vk::Framebuffer);

pub(crate) fn create(
    device: &Device,
    info: &Valid<vk::FramebufferCreateInfo>,
    allocator: Allocator,
    out: New<Framebuffer>,
) -> Result {
    if let Some(audit) = device.audit() {
        audit.framebuffer(info);
    }
    let framebuffer = Framebuffer {
        attachments: collect(info.p_attachments()?.iter().map(Attachment::of))?,
        layers: info.layers,
    };
    out.create(allocator, framebuffer)
}
