//! Render passes. Nothing is drawn in one, so what is left of it is to clear, resolve and discard
//! attachments.
//!
//! Depth and stencil each have their own operations and layouts. So a pass is described by *planes*:
//! a plane is one aspect of one attachment. Dynamic rendering makes a pass of one subpass.

pub(crate) mod create;
pub(crate) mod framebuffer;

use ash::vk;
use hornito_runtime::image::Aspect;

use crate::abi::object;

/// The views of a multiview pass, a bit for each. A pass without multiview has the first bit alone,
/// which stands for all its layers.
pub(crate) type Views = u32;

#[derive(Default)]
pub(crate) struct RenderPass {
    pub(crate) planes: Vec<Plane>,
    pub(crate) subpasses: Vec<Subpass>,
    pub(crate) dependencies: Vec<SubpassDependency>,
}

object!(RenderPass, vk::RenderPass);

pub(crate) struct Plane {
    pub(crate) attachment: usize,
    pub(crate) aspect: Aspect,
    pub(crate) load: vk::AttachmentLoadOp,
    pub(crate) store: vk::AttachmentStoreOp,
    pub(crate) initial_layout: vk::ImageLayout,
    pub(crate) final_layout: vk::ImageLayout,
}

/// Its numbers are positions in [`RenderPass::planes`].
#[derive(Default)]
pub(crate) struct Subpass {
    /// Zero without multiview.
    pub(crate) view_mask: u32,
    /// One for each plane that it names.
    pub(crate) uses: Vec<PlaneUse>,
    pub(crate) colors: Vec<Option<usize>>,
    pub(crate) depth: Option<usize>,
    pub(crate) stencil: Option<usize>,
    pub(crate) resolves: Vec<Resolve>,
    /// The dependencies on earlier subpasses.
    pub(crate) dependencies: Vec<SubpassDependency>,
}

pub(crate) struct PlaneUse {
    pub(crate) plane: usize,
    pub(crate) layout: vk::ImageLayout,
    /// Whether the subpass names the plane's attachment as the target of a resolve.
    pub(crate) is_resolved_into: bool,
    /// The views in which no earlier subpass uses the plane, so that this one loads it.
    pub(crate) loads: Views,
    /// The views in which no later subpass uses the plane, so that this one stores it.
    pub(crate) stores: Views,
}

pub(crate) struct Resolve {
    pub(crate) source: usize,
    pub(crate) target: usize,
    pub(crate) mode: vk::ResolveModeFlags,
}

#[derive(Clone, Copy)]
pub(crate) struct SubpassDependency {
    /// A subpass, or `SUBPASS_EXTERNAL`.
    pub(crate) source: u32,
    /// The same.
    pub(crate) target: u32,
    /// Its `pNext` is null.
    pub(crate) scopes: vk::MemoryBarrier2<'static>,
}

impl Subpass {
    pub(crate) fn views(&self) -> Views {
        self.view_mask.max(1)
    }
}

impl PlaneUse {
    pub(crate) fn new(plane: usize, layout: vk::ImageLayout, is_resolved_into: bool) -> Self {
        Self {
            plane,
            layout,
            is_resolved_into,
            loads: 0,
            stores: 0,
        }
    }
}

impl RenderPass {
    /// Works out where each plane is loaded and stored, once all subpasses are there.
    pub(crate) fn place_operations(&mut self) {
        let mut seen: Vec<Views> = vec![0; self.planes.len()];
        for subpass in &mut self.subpasses {
            let views = subpass.views();
            for used in &mut subpass.uses {
                used.loads = views & !seen[used.plane];
                seen[used.plane] |= views;
            }
        }
        seen.fill(0);
        for subpass in self.subpasses.iter_mut().rev() {
            let views = subpass.views();
            for used in &mut subpass.uses {
                used.stores = views & !seen[used.plane];
                seen[used.plane] |= views;
            }
        }
    }
}
