//! A render pass that has begun, and the steps of its subpasses.

use std::ops::{Deref, Range};

use ash::vk::{self, AttachmentLoadOp as Load, AttachmentStoreOp as Store, RenderingFlags};
use hornito_runtime::image::Aspect;

use super::components;
use super::surface::{Region, STEP, Surface};
use crate::abi::Shared;
use crate::error::{Result, refusal};
use crate::host::memory::collect;
use crate::objects::image::{aspects, range};
use crate::objects::render_pass::framebuffer::Attachment;
use crate::objects::render_pass::{RenderPass, Subpass, Views};
use crate::recording::{CommandBuffer, Transfer};

pub(super) enum Description {
    Object(Shared<RenderPass>),
    Dynamic(RenderPass),
}

impl Deref for Description {
    type Target = RenderPass;

    fn deref(&self) -> &RenderPass {
        match self {
            Self::Object(pass) => pass,
            Self::Dynamic(pass) => pass,
        }
    }
}

/// What a pass begins with.
pub(super) struct Setup {
    pub description: Description,
    pub attachments: Vec<Attachment>,
    /// One for each plane.
    pub clear_values: Vec<[u32; 4]>,
    pub area: vk::Rect2D,
    /// How many there are, unless the pass has view masks.
    pub layers: u32,
    pub flags: RenderingFlags,
}

/// Each of the `rectangles` in each of a subpass's `attachments`.
pub(super) struct Clears {
    pub attachments: Vec<vk::ClearAttachment>,
    pub rectangles: Vec<vk::ClearRect>,
}

/// What a pass has done to a plane so far.
pub(super) struct PlaneState {
    pub surface: Surface,
    /// Whether the current subpass has cleared a part of it, or resolved into it.
    pub is_changed: bool,
    /// Whether a subpass has done that, or a load has cleared it.
    was_written: bool,
}

pub(in crate::recording) struct Instance {
    pub(super) setup: Setup,
    pub(super) planes: Vec<PlaneState>,
    /// The number of the current subpass, which the pass has.
    current: usize,
}

impl Instance {
    pub(super) fn begin(commands: &CommandBuffer, setup: Setup) -> Result<Self> {
        if setup.description.subpasses.is_empty() {
            return Err(refusal!("the render pass has no subpass"));
        }
        let planes = collect(setup.description.planes.iter().map(|plane| {
            let number = plane.attachment;
            let attachment = setup.attachments.get(number);
            let attachment =
                attachment.ok_or_else(|| refusal!("the framebuffer has no attachment {number}"))?;
            Ok(PlaneState {
                surface: Surface::new(attachment, plane.aspect)?,
                is_changed: false,
                was_written: false,
            })
        }))?;
        let mut instance = Self {
            setup,
            planes,
            current: 0,
        };
        instance.order_beginning(commands)?;
        instance.begin_subpass(commands)?;
        Ok(instance)
    }

    pub(super) fn next_subpass(&mut self, commands: &CommandBuffer) -> Result {
        if self.is_in_last_subpass() {
            return Err(refusal!("the render pass is in its last subpass"));
        }
        self.end_subpass(commands)?;
        self.current += 1;
        self.order_subpass(commands)?;
        self.begin_subpass(commands)
    }

    pub(super) fn end(mut self, commands: &CommandBuffer) -> Result {
        if !self.is_in_last_subpass() {
            return Err(refusal!("the render pass is not yet in its last subpass"));
        }
        // The instance that resumes this one has the same attachments, and finishes its work.
        if self.setup.flags.contains(RenderingFlags::SUSPENDING) {
            return Ok(());
        }
        self.end_subpass(commands)?;
        self.order_end(commands)
    }

    pub(super) fn clear(&mut self, commands: &CommandBuffer, clears: &Clears) -> Result {
        for attachment in &clears.attachments {
            for aspect in aspects(attachment.aspect_mask) {
                let subpass = self.subpass();
                let plane = match aspect {
                    Aspect::Depth => subpass.depth,
                    Aspect::Stencil => subpass.stencil,
                    _ => {
                        let color = subpass.colors.get(attachment.color_attachment as usize);
                        color.copied().flatten()
                    }
                };
                // Clearing an attachment that the subpass does not have is allowed.
                let Some(plane) = plane else { continue };
                let value = components(&attachment.clear_value, aspect);
                for rectangle in &clears.rectangles {
                    let own = range(rectangle.base_array_layer, rectangle.layer_count);
                    for layers in self.layers_or(own, subpass.views()) {
                        let region = Region::new(rectangle.rect, layers);
                        self.planes[plane].surface.clear(
                            commands,
                            &Transfer::CLEAR_ATTACHMENTS,
                            region,
                            value,
                        )?;
                    }
                }
                self.planes[plane].is_changed = true;
            }
        }
        Ok(())
    }

    pub(super) fn view_count(&self) -> u32 {
        self.subpass().views().count_ones()
    }

    pub(super) fn subpass(&self) -> &Subpass {
        &self.setup.description.subpasses[self.current]
    }

    fn is_in_last_subpass(&self) -> bool {
        self.current + 1 == self.setup.description.subpasses.len()
    }

    /// The layers of `views`. Without multiview, the one view stands for the layers `all`.
    fn layers_or(&self, all: Range<u32>, views: Views) -> impl Iterator<Item = Range<u32>> + use<> {
        let is_multiview = self.subpass().view_mask != 0;
        let each = (0..Views::BITS).filter(move |view| views >> view & 1 != 0);
        each.map(move |view| {
            if is_multiview {
                view..view + 1
            } else {
                all.clone()
            }
        })
    }

    pub(super) fn layers(&self, views: Views) -> impl Iterator<Item = Range<u32>> + use<> {
        self.layers_or(0..self.setup.layers, views)
    }

    /// The render area in each of `views`.
    pub(super) fn regions(&self, views: Views) -> impl Iterator<Item = Region> + use<> {
        let area = self.setup.area;
        self.layers(views)
            .map(move |layers| Region::new(area, layers))
    }

    /// Records the load operations.
    fn begin_subpass(&mut self, commands: &CommandBuffer) -> Result {
        let is_resuming = self.setup.flags.contains(RenderingFlags::RESUMING);
        let pass = &self.setup.description;
        let subpass = &pass.subpasses[self.current];
        for used in &subpass.uses {
            let load = pass.planes[used.plane].load;
            let surface = &self.planes[used.plane].surface;
            self.regions(subpass.views())
                .try_for_each(|region| surface.check(region))?;
            for region in self.regions(if is_resuming { 0 } else { used.loads }) {
                match load {
                    Load::CLEAR => surface.clear(
                        commands,
                        &STEP,
                        region,
                        self.setup.clear_values[used.plane],
                    )?,
                    Load::DONT_CARE => surface.discard(commands, region)?,
                    _ => {}
                }
            }
            self.planes[used.plane].was_written |= load == Load::CLEAR;
        }
        Ok(())
    }

    /// Records the resolves, and then the store operations.
    fn end_subpass(&mut self, commands: &CommandBuffer) -> Result {
        let pass = &self.setup.description;
        let subpass = &pass.subpasses[self.current];
        for resolve in &subpass.resolves {
            let source = &self.planes[resolve.source].surface;
            let target = &self.planes[resolve.target].surface;
            for region in self.regions(subpass.views()) {
                target.resolve_from(commands, source, region, resolve.mode)?;
            }
            self.planes[resolve.target].is_changed = true;
        }
        self.show_accesses(commands)?;
        for used in &subpass.uses {
            let plane = &mut self.planes[used.plane];
            plane.was_written |= std::mem::take(&mut plane.is_changed);
            let discards = match pass.planes[used.plane].store {
                Store::DONT_CARE => true,
                Store::NONE => plane.was_written,
                _ => false,
            };
            for region in self.regions(if discards { used.stores } else { 0 }) {
                self.planes[used.plane].surface.discard(commands, region)?;
            }
        }
        Ok(())
    }
}
