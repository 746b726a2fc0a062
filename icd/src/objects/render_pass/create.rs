//! Making a [`RenderPass`] from either of Vulkan's two descriptions.

use std::ops::Range;

use ash::vk::{self, ResolveModeFlags as Mode};
use hornito_runtime::image::Aspect;

use super::{Plane, PlaneUse, RenderPass, Resolve, Subpass, SubpassDependency};
use crate::abi::{Allocator, New, Valid};
use crate::error::{Result, refusal};
use crate::host::memory::{collect, push};
use crate::objects::device::Device;

/// An attachment, as a subpass names it.
#[derive(Clone, Copy)]
struct Reference {
    attachment: u32,
    layout: vk::ImageLayout,
    stencil_layout: vk::ImageLayout,
}

impl Reference {
    fn of_older(reference: &Valid<vk::AttachmentReference>) -> Result<Self> {
        Ok(Self {
            attachment: reference.attachment,
            layout: reference.layout,
            stencil_layout: reference.layout,
        })
    }

    fn new(reference: &Valid<vk::AttachmentReference2>) -> Result<Self> {
        let stencil = reference.next::<vk::AttachmentReferenceStencilLayout>();
        Ok(Self {
            attachment: reference.attachment,
            layout: reference.layout,
            stencil_layout: stencil.map_or(reference.layout, |it| it.stencil_layout),
        })
    }
}

/// What the two descriptions of a subpass have in common.
struct References {
    inputs: Vec<Reference>,
    colors: Vec<Reference>,
    /// Empty, or one for each colour.
    resolves: Vec<Reference>,
    depth_stencil: Option<Reference>,
}

macro_rules! references {
    ($subpass:ident, $convert:path) => {
        References {
            inputs: collect($subpass.p_input_attachments()?.iter().map($convert))?,
            colors: collect($subpass.p_color_attachments()?.iter().map($convert))?,
            resolves: collect($subpass.p_resolve_attachments().iter().map($convert))?,
            depth_stencil: $subpass
                .p_depth_stencil_attachment()
                .map($convert)
                .transpose()?,
        }
    };
}

/// The scopes of either description of a dependency.
macro_rules! scopes {
    ($from:ident) => {
        vk::MemoryBarrier2 {
            src_stage_mask: vk::PipelineStageFlags2::from_raw($from.src_stage_mask.as_raw() as _),
            dst_stage_mask: vk::PipelineStageFlags2::from_raw($from.dst_stage_mask.as_raw() as _),
            src_access_mask: vk::AccessFlags2::from_raw($from.src_access_mask.as_raw() as _),
            dst_access_mask: vk::AccessFlags2::from_raw($from.dst_access_mask.as_raw() as _),
            ..Default::default()
        }
    };
}

/// Where depth and stencil are resolved to, and how.
struct DepthResolve {
    target: Reference,
    depth_mode: Mode,
    stencil_mode: Mode,
}

struct Builder<'a> {
    device: &'a Device,
    pass: RenderPass,
    /// The planes of each attachment.
    planes_of: Vec<Range<usize>>,
    /// For each plane, the last subpass so far that uses it.
    last_users: Vec<Option<usize>>,
}

impl<'a> Builder<'a> {
    fn new(device: &'a Device) -> Self {
        Self {
            device,
            pass: RenderPass::default(),
            planes_of: Vec::new(),
            last_users: Vec::new(),
        }
    }

    fn add_attachment(
        &mut self,
        attachment: &vk::AttachmentDescription2,
        stencil_layouts: Option<&vk::AttachmentDescriptionStencilLayout>,
    ) -> Result {
        // No view has a format that the device lacks, so a pass with one never begins.
        let format = self.device.description().formats.find(attachment.format);
        let has = |aspect| match &format {
            Ok(format) => format.plane(aspect).is_some(),
            Err(_) => false,
        };
        let is_color = !has(Aspect::Depth) && !has(Aspect::Stencil);
        let first = self.pass.planes.len();
        for (aspect, is_there) in [
            (Aspect::Color, is_color),
            (Aspect::Depth, has(Aspect::Depth)),
            (Aspect::Stencil, has(Aspect::Stencil)),
        ] {
            let mut plane = Plane {
                attachment: self.planes_of.len(),
                aspect,
                load: attachment.load_op,
                store: attachment.store_op,
                initial_layout: attachment.initial_layout,
                final_layout: attachment.final_layout,
            };
            if aspect == Aspect::Stencil {
                plane.load = attachment.stencil_load_op;
                plane.store = attachment.stencil_store_op;
                if let Some(layouts) = stencil_layouts {
                    plane.initial_layout = layouts.stencil_initial_layout;
                    plane.final_layout = layouts.stencil_final_layout;
                }
            }
            if is_there {
                push(&mut self.pass.planes, plane)?;
                push(&mut self.last_users, None)?;
            }
        }
        push(&mut self.planes_of, first..self.pass.planes.len())
    }

    /// Notes that `subpass`, which is the next one, uses an attachment. Gives its planes.
    fn add_use(
        &mut self,
        subpass: &mut Subpass,
        reference: Reference,
        is_resolved_into: bool,
    ) -> Result<Range<usize>> {
        let number = reference.attachment;
        if number == vk::ATTACHMENT_UNUSED {
            return Ok(0..0);
        }
        let count = self.planes_of.len();
        let planes = self.planes_of.get(number as usize).cloned();
        let planes = planes.ok_or_else(|| {
            refusal!("a subpass names attachment {number}, and the render pass has {count}")
        })?;
        let user = Some(self.pass.subpasses.len());
        for plane in planes.clone() {
            let layout = match self.pass.planes[plane].aspect {
                Aspect::Stencil => reference.stencil_layout,
                _ => reference.layout,
            };
            if std::mem::replace(&mut self.last_users[plane], user) != user {
                push(
                    &mut subpass.uses,
                    PlaneUse::new(plane, layout, is_resolved_into),
                )?;
            }
        }
        Ok(planes)
    }

    fn find(&self, mut planes: Range<usize>, aspect: Aspect) -> Option<usize> {
        planes.find(|&plane| self.pass.planes[plane].aspect == aspect)
    }

    fn add_subpass(
        &mut self,
        view_mask: u32,
        references: References,
        depth_resolve: Option<DepthResolve>,
    ) -> Result {
        let mut subpass = Subpass {
            view_mask,
            ..Subpass::default()
        };
        let add_resolve = |subpass: &mut Subpass, source: Option<usize>, target, mode| match source
            .zip(target)
            .filter(|_| mode != Mode::NONE)
        {
            Some((source, target)) => push(
                &mut subpass.resolves,
                Resolve {
                    source,
                    target,
                    mode,
                },
            ),
            None => Ok(()),
        };
        for (position, &color) in references.colors.iter().enumerate() {
            let planes = self.add_use(&mut subpass, color, false)?;
            let source = self.find(planes, Aspect::Color);
            push(&mut subpass.colors, source)?;
            if let Some(&target) = references.resolves.get(position) {
                let planes = self.add_use(&mut subpass, target, true)?;
                let target = self.find(planes, Aspect::Color);
                add_resolve(&mut subpass, source, target, Mode::AVERAGE)?;
            }
        }
        if let Some(reference) = references.depth_stencil {
            let planes = self.add_use(&mut subpass, reference, false)?;
            subpass.depth = self.find(planes.clone(), Aspect::Depth);
            subpass.stencil = self.find(planes, Aspect::Stencil);
        }
        if let Some(resolve) = depth_resolve {
            let planes = self.add_use(&mut subpass, resolve.target, true)?;
            for (aspect, source, mode) in [
                (Aspect::Depth, subpass.depth, resolve.depth_mode),
                (Aspect::Stencil, subpass.stencil, resolve.stencil_mode),
            ] {
                let target = self.find(planes.clone(), aspect);
                add_resolve(&mut subpass, source, target, mode)?;
            }
        }
        for input in references.inputs {
            self.add_use(&mut subpass, input, false)?;
        }
        push(&mut self.pass.subpasses, subpass)
    }

    fn add_dependency(&mut self, dependency: SubpassDependency) -> Result {
        let SubpassDependency { source, target, .. } = dependency;
        let count = self.pass.subpasses.len();
        for number in [source, target] {
            if number != vk::SUBPASS_EXTERNAL && number as usize >= count {
                return Err(refusal!(
                    "a dependency names subpass {number}, and the render pass has {count}"
                ));
            }
        }
        // One of a subpass on itself only allows barriers there.
        if source == target {
            Ok(())
        } else if source == vk::SUBPASS_EXTERNAL || target == vk::SUBPASS_EXTERNAL {
            push(&mut self.pass.dependencies, dependency)
        } else {
            let subpass = &mut self.pass.subpasses[target as usize];
            push(&mut subpass.dependencies, dependency)
        }
    }

    fn finish(mut self, command: &str, allocator: Allocator, out: New<RenderPass>) -> Result {
        if let Some(audit) = self.device.audit() {
            audit.render_pass(command, &self.pass);
        }
        self.pass.place_operations();
        out.create(allocator, self.pass)
    }
}

pub(crate) fn create(
    device: &Device,
    info: &Valid<vk::RenderPassCreateInfo>,
    allocator: Allocator,
    out: New<RenderPass>,
) -> Result {
    let mut builder = Builder::new(device);
    for older in info.p_attachments()? {
        let attachment = vk::AttachmentDescription2 {
            format: older.format,
            load_op: older.load_op,
            store_op: older.store_op,
            stencil_load_op: older.stencil_load_op,
            stencil_store_op: older.stencil_store_op,
            initial_layout: older.initial_layout,
            final_layout: older.final_layout,
            ..Default::default()
        };
        builder.add_attachment(&attachment, None)?;
    }
    let multiview = info.next::<vk::RenderPassMultiviewCreateInfo>();
    let view_masks = multiview.map_or(Ok(&[][..]), |it| it.p_view_masks())?;
    for (number, subpass) in info.p_subpasses()?.iter().enumerate() {
        let view_mask = view_masks.get(number).map_or(0, |mask| **mask);
        builder.add_subpass(view_mask, references!(subpass, Reference::of_older), None)?;
    }
    for dependency in info.p_dependencies()? {
        builder.add_dependency(SubpassDependency {
            source: dependency.src_subpass,
            target: dependency.dst_subpass,
            scopes: scopes!(dependency),
        })?;
    }
    builder.finish("vkCreateRenderPass", allocator, out)
}

pub(crate) fn create2(
    device: &Device,
    info: &Valid<vk::RenderPassCreateInfo2>,
    allocator: Allocator,
    out: New<RenderPass>,
) -> Result {
    let mut builder = Builder::new(device);
    for attachment in info.p_attachments()? {
        let stencil = attachment.next::<vk::AttachmentDescriptionStencilLayout>();
        builder.add_attachment(attachment, stencil.map(|it| &**it))?;
    }
    for subpass in info.p_subpasses()? {
        let mut depth_resolve = None;
        if let Some(resolve) = subpass.next::<vk::SubpassDescriptionDepthStencilResolve>()
            && let Some(target) = resolve.p_depth_stencil_resolve_attachment()
        {
            depth_resolve = Some(DepthResolve {
                target: Reference::new(target)?,
                depth_mode: resolve.depth_resolve_mode,
                stencil_mode: resolve.stencil_resolve_mode,
            });
        }
        let references = references!(subpass, Reference::new);
        builder.add_subpass(subpass.view_mask, references, depth_resolve)?;
    }
    for dependency in info.p_dependencies()? {
        builder.add_dependency(SubpassDependency {
            source: dependency.src_subpass,
            target: dependency.dst_subpass,
            scopes: match dependency.next::<vk::MemoryBarrier2>() {
                Some(barrier) => scopes!(barrier),
                None => scopes!(dependency),
            },
        })?;
    }
    builder.finish("vkCreateRenderPass2", allocator, out)
}
