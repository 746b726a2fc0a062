//! Recording what happens to the texels of one plane of a render pass.
//!
//! Vulkan orders these steps within a subpass, so they have no stage and the check for missing
//! barriers passes over them. [`super::ordering`] shows it their sum.

use std::ops::Range;

use ash::vk;
use hornito_runtime::check::{Kind, ShadowedRange, Stages};
use hornito_runtime::image::{Aspect, ImageView, Swizzle, ViewInfo};
use hornito_tools::policy;

use crate::abi::Shared;
use crate::error::{Result, defect, refusal};
use crate::objects::image::{Image, range};
use crate::objects::memory::Span;
use crate::objects::render_pass::framebuffer::Attachment;
use crate::recording::region::coordinates;
use crate::recording::{CommandBuffer, Transfer};

/// What findings call all the work of a pass.
pub(super) const NAME: &str = "a render pass";

pub(super) const STEP: Transfer = Transfer {
    name: NAME,
    stage: Stages::empty(),
};

/// A rectangle in some layers of an attachment.
#[derive(Clone, Copy)]
pub(super) struct Region {
    pub first: [u32; 3],
    pub extent: [u32; 3],
}

impl Region {
    pub fn new(vk::Rect2D { offset, extent }: vk::Rect2D, layers: Range<u32>) -> Self {
        let [x, y, _] = coordinates(vk::Offset3D::default().x(offset.x).y(offset.y));
        Self {
            first: [x, y, layers.start],
            extent: [extent.width, extent.height, layers.len() as u32],
        }
    }
}

/// One aspect of the first level of an attachment. It does not keep the image's memory alive.
#[derive(Clone)]
pub(super) struct Surface {
    image: Shared<Image>,
    view: ViewInfo,
    extent: [u32; 3],
}

impl Surface {
    pub fn new(attachment: &Attachment, aspect: Aspect) -> Result<Self> {
        let image = attachment.image.upgrade();
        let image = image.ok_or_else(|| refusal!("an attachment's image has been destroyed"))?;
        let shown = &attachment.view;
        let view = ViewInfo {
            // A view's own aspect does not count for depth and stencil.
            aspect: if aspect == Aspect::Color {
                shown.aspect
            } else {
                aspect
            },
            levels: range(shown.levels.start, 1),
            swizzle: Swizzle::IDENTITY,
            ..shown.clone()
        };
        if view.format.is_compressed() || view.format.plane(aspect).is_none() {
            return Err(refusal!(
                "the view of {image} cannot be an attachment for the aspect {aspect:?}"
            ));
        }
        let extent = ImageView::new(&image.resolve()?, &view)?.extent(0);
        Ok(Self {
            image,
            view,
            extent,
        })
    }

    pub fn texels(&self) -> Result<ImageView> {
        Ok(ImageView::new(&self.image.resolve()?, &self.view)?)
    }

    /// The bytes of the whole image, or of its plane if that is disjoint.
    pub fn span(&self) -> Span {
        self.image.span(self.view.aspect)
    }

    /// The bytes of some of its layers.
    pub fn span_of(&self, layers: Range<u32>) -> Result<Span> {
        let level = self.image.level(self.view.aspect, self.view.levels.start)?;
        let count = layers.end.min(self.extent[2]).saturating_sub(layers.start);
        let slices = range(self.view.slices.start.saturating_add(layers.start), count);
        Ok(self.image.slice_span(self.view.aspect, &level, slices))
    }

    /// Fails unless it has all of `region`.
    pub fn check(&self, Region { first, extent }: Region) -> Result {
        let Self {
            image,
            extent: size,
            ..
        } = self;
        if (0..3).any(|axis| first[axis].saturating_add(extent[axis]) > size[axis]) {
            return Err(defect!(
                OutOfBounds,
                "{extent:?} texels from {first:?} overrun the {size:?} in the view of {image}"
            ));
        }
        Ok(())
    }

    pub fn clear(
        &self,
        commands: &CommandBuffer,
        transfer: &'static Transfer,
        region: Region,
        value: [u32; 4],
    ) -> Result {
        self.check(region)?;
        let surface = self.clone();
        commands.name_ends(None, &self.span())?;
        commands.record_transfer(transfer, move |_| {
            surface
                .texels()?
                .clear_box(region.first, region.extent, value);
            Ok(())
        })
    }

    /// The texels keep their bits, and the checker takes them for uninitialised.
    pub fn discard(&self, commands: &CommandBuffer, Region { first, extent }: Region) -> Result {
        if !policy::is_on(Kind::Uninitialized) {
            return Ok(());
        }
        let surface = self.clone();
        commands.record(move |_| {
            if let Ok(texels) = surface.texels() {
                texels
                    .box_rows(first, extent)
                    .for_each(|row| row.note_discarded());
            }
        })
    }

    /// Sets `region` to what `mode` makes of the samples of `source`.
    pub fn resolve_from(
        &self,
        commands: &CommandBuffer,
        source: &Self,
        Region { first, extent }: Region,
        mode: vk::ResolveModeFlags,
    ) -> Result {
        let averages = match mode {
            vk::ResolveModeFlags::AVERAGE => true,
            vk::ResolveModeFlags::SAMPLE_ZERO => false,
            _ => {
                return Err(defect!(
                    Feature,
                    "the resolve mode {mode:?} is not supported"
                ));
            }
        };
        let target = self.clone();
        let source = source.clone();
        commands.name_ends(Some(&source.span()), &target.span())?;
        commands.record_transfer(&STEP, move |_| {
            let [to, from] = [target.texels()?, source.texels()?];
            if averages {
                to.resolve(first, &from, first, extent);
            } else {
                to.copy_first_samples(&from, first, extent);
            }
            Ok(())
        })
    }
}
