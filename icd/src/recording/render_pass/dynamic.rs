//! Dynamic rendering: a pass of one subpass, with no dependencies and no transitions.

use ash::vk;
use hornito_runtime::image::Aspect;

use super::instance::{Description, Setup};
use super::{area_of, components};
use crate::abi::Valid;
use crate::error::Result;
use crate::host::memory::push;
use crate::objects::render_pass::framebuffer::Attachment;
use crate::objects::render_pass::{Plane, PlaneUse, RenderPass, Resolve, Subpass};
use crate::recording::CommandBuffer;

/// Each plane is an attachment of its own.
#[derive(Default)]
struct Builder {
    planes: Vec<Plane>,
    subpass: Subpass,
    attachments: Vec<Attachment>,
    clear_values: Vec<[u32; 4]>,
}

impl Builder {
    /// Gives the plane of an attachment, unless it has no view.
    fn add(
        &mut self,
        info: Option<&Valid<vk::RenderingAttachmentInfo>>,
        aspect: Aspect,
    ) -> Result<Option<usize>> {
        let Some(info) = info.filter(|info| info.image_view().optional().is_some()) else {
            return Ok(None);
        };
        let source = self.planes.len();
        let plane = |attachment, load, store, layout| Plane {
            attachment,
            aspect,
            load,
            store,
            initial_layout: layout,
            final_layout: layout,
        };
        let clear_value = match info.load_op {
            vk::AttachmentLoadOp::CLEAR => components(&info.clear_value, aspect),
            _ => [0; 4],
        };
        let own = plane(source, info.load_op, info.store_op, info.image_layout);
        self.add_plane(own, info.image_view(), clear_value, false)?;

        if let Some(view) = info.resolve_image_view() {
            let target = source + 1;
            let (load, store) = (vk::AttachmentLoadOp::NONE_KHR, vk::AttachmentStoreOp::STORE);
            let resolved = plane(target, load, store, info.resolve_image_layout);
            self.add_plane(resolved, view, [0; 4], true)?;
            let mode = info.resolve_mode;
            push(
                &mut self.subpass.resolves,
                Resolve {
                    source,
                    target,
                    mode,
                },
            )?;
        }
        Ok(Some(source))
    }

    fn add_plane(
        &mut self,
        plane: Plane,
        view: &Valid<vk::ImageView>,
        clear_value: [u32; 4],
        is_resolved_into: bool,
    ) -> Result {
        let used = PlaneUse::new(self.planes.len(), plane.initial_layout, is_resolved_into);
        push(&mut self.subpass.uses, used)?;
        push(&mut self.attachments, Attachment::of(view)?)?;
        push(&mut self.clear_values, clear_value)?;
        push(&mut self.planes, plane)
    }
}

pub(crate) fn begin(commands: &CommandBuffer, info: &Valid<vk::RenderingInfo>) -> Result {
    let mut builder = Builder::default();
    builder.subpass.view_mask = info.view_mask;
    for color in info.p_color_attachments()? {
        let plane = builder.add(Some(color), Aspect::Color)?;
        push(&mut builder.subpass.colors, plane)?;
    }
    builder.subpass.depth = builder.add(info.p_depth_attachment(), Aspect::Depth)?;
    builder.subpass.stencil = builder.add(info.p_stencil_attachment(), Aspect::Stencil)?;
    let mut pass = RenderPass {
        planes: builder.planes,
        subpasses: vec![builder.subpass],
        dependencies: Vec::new(),
    };
    pass.place_operations();
    if let Some(audit) = commands.audit() {
        audit.render_pass("vkCmdBeginRendering", &pass);
    }
    commands.begin_pass(Setup {
        description: Description::Dynamic(pass),
        attachments: builder.attachments,
        clear_values: builder.clear_values,
        area: area_of(info.render_area, info.next())?,
        layers: info.layer_count,
        flags: info.flags,
    })
}
