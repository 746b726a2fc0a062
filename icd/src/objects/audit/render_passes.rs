//! Render passes and framebuffers.

use ash::vk;

use super::Audit;
use crate::objects::render_pass::RenderPass;

impl Audit {
    /// `command` creates the pass, or begins dynamic rendering with it.
    pub(crate) fn render_pass(&self, command: &str, pass: &RenderPass) {
        let review = self.review(command);
        for subpass in &pass.subpasses {
            let colors = subpass.colors.len();
            let what = format_args!("a subpass with {colors} colour attachments");
            let limit = self.description.limits().max_color_attachments;
            review.at_most(what, colors, "maxColorAttachments", limit as usize);

            review.feature(subpass.view_mask != 0, "a view mask", "multiview");
            let views = u32::BITS - subpass.view_mask.leading_zeros();
            let what = format_args!("a view mask that spans {views} views");
            let limit = self.description.properties.max_multiview_view_count;
            review.at_most(what, views, "maxMultiviewViewCount", limit);
        }
    }

    pub(crate) fn framebuffer(&self, info: &vk::FramebufferCreateInfo) {
        let review = self.review("vkCreateFramebuffer");
        let is_imageless = info.flags.contains(vk::FramebufferCreateFlags::IMAGELESS);
        let what = "an imageless framebuffer";
        review.feature(is_imageless, what, "imagelessFramebuffer");
        let limits = self.description.limits();
        let [width, height, layers] = [info.width, info.height, info.layers];
        for (size, name, limit) in [
            (width, "maxFramebufferWidth", limits.max_framebuffer_width),
            (
                height,
                "maxFramebufferHeight",
                limits.max_framebuffer_height,
            ),
            (
                layers,
                "maxFramebufferLayers",
                limits.max_framebuffer_layers,
            ),
        ] {
            let what = format_args!("a framebuffer of {width}x{height} texels and {layers} layers");
            review.at_most(what, size, name, limit);
        }
    }
}
