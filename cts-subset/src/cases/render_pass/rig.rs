//! One description of a render pass, which can be recorded in each of Vulkan's ways.

use ash::vk::{self, AttachmentLoadOp as Load, AttachmentStoreOp as Store};
use ash::{Device, vk::ImageAspectFlags as Aspects};

use crate::cases::image::objects::{Image, LAYOUT, Shape};
use crate::harness::{Gpu, Outcome};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    /// The commands of Vulkan 1.0.
    Older,
    /// Those of Vulkan 1.2, with an imageless framebuffer.
    Imageless,
    Dynamic,
    /// Dynamic rendering that is suspended and resumed after its commands.
    Resumed,
}

#[derive(Clone, Copy)]
pub struct Attachment {
    pub shape: Shape,
    pub view: vk::ImageView,
    pub load: Load,
    pub store: Store,
    pub clear: vk::ClearValue,
    /// The layout before the pass. Dynamic rendering has no transitions.
    pub initial_layout: vk::ImageLayout,
    pub final_layout: vk::ImageLayout,
}

impl Attachment {
    /// One that is loaded and stored.
    pub fn of(image: &Image<'_>) -> Outcome<Self> {
        // Debian 12's validation layer miscounts the remaining layers of an imageless attachment.
        let layers = image.shape.layers(0).layer_count;
        let range = image.shape.whole().layer_count(layers);
        Ok(Self {
            shape: image.shape,
            view: image.view_with(|info| info.subresource_range(range))?,
            load: Load::LOAD,
            store: Store::STORE,
            clear: vk::ClearValue::default(),
            initial_layout: LAYOUT,
            final_layout: LAYOUT,
        })
    }

    pub fn cleared_to(self, clear: vk::ClearValue) -> Self {
        Self {
            load: Load::CLEAR,
            clear,
            ..self
        }
    }

    fn aspects(&self) -> Aspects {
        self.shape.whole().aspect_mask
    }
}

pub fn color(uint32: [u32; 4]) -> vk::ClearValue {
    let color = vk::ClearColorValue { uint32 };
    vk::ClearValue { color }
}

pub fn rectangle([x, y]: [i32; 2], [width, height]: [u32; 2]) -> vk::Rect2D {
    vk::Rect2D {
        offset: vk::Offset2D { x, y },
        extent: vk::Extent2D { width, height },
    }
}

/// The usage of every image that is an attachment here, apart from transfers.
pub fn usage(shape: Shape) -> vk::ImageUsageFlags {
    if shape.whole().aspect_mask == Aspects::COLOR {
        vk::ImageUsageFlags::COLOR_ATTACHMENT | vk::ImageUsageFlags::STORAGE
    } else {
        vk::ImageUsageFlags::DEPTH_STENCIL_ATTACHMENT
    }
}

/// A pass on one attachment, which may be resolved into another.
#[derive(Clone)]
pub struct Pass {
    pub main: Attachment,
    /// Floats of colour are averaged. All else takes the first sample.
    pub resolved: Option<Attachment>,
    pub area: vk::Rect2D,
    pub layers: u32,
    /// One for each subpass.
    pub view_masks: Vec<u32>,
    pub dependencies: Vec<vk::SubpassDependency>,
}

/// Makes the arrays of either description of a render pass, and gives them to `$create`.
macro_rules! describe {
    ($pass:ident, $Attachment:ident, $Reference:ident, $Subpass:ident, $Dependency:ident, $create:expr) => {{
        let attachments: Vec<_> = $pass
            .attachments()
            .map(|it| {
                vk::$Attachment::default()
                    .format(it.shape.format)
                    .samples(it.shape.samples)
                    .load_op(it.load)
                    .store_op(it.store)
                    .stencil_load_op(it.load)
                    .stencil_store_op(it.store)
                    .initial_layout(it.initial_layout)
                    .final_layout(it.final_layout)
            })
            .collect();
        let [main, resolved] =
            [0, 1].map(|it| [vk::$Reference::default().attachment(it).layout(LAYOUT)]);
        let mut subpass = vk::$Subpass::default();
        if $pass.main.aspects() != Aspects::COLOR {
            subpass = subpass.depth_stencil_attachment(&main[0]);
        } else if $pass.resolved.is_some() {
            subpass = subpass
                .color_attachments(&main)
                .resolve_attachments(&resolved);
        } else {
            subpass = subpass.color_attachments(&main);
        }
        let dependencies: Vec<_> = $pass
            .dependencies
            .iter()
            .map(|it| {
                vk::$Dependency::default()
                    .src_subpass(it.src_subpass)
                    .dst_subpass(it.dst_subpass)
                    .src_stage_mask(it.src_stage_mask)
                    .dst_stage_mask(it.dst_stage_mask)
                    .src_access_mask(it.src_access_mask)
                    .dst_access_mask(it.dst_access_mask)
            })
            .collect();
        $create(&attachments[..], subpass, &dependencies[..])
    }};
}

impl Pass {
    /// One subpass on all of the attachment's first level.
    pub fn on(main: Attachment) -> Self {
        let [width, height, layers] = main.shape.size;
        Self {
            main,
            resolved: None,
            area: rectangle([0, 0], [width, height]),
            layers,
            view_masks: vec![0],
            dependencies: Vec::new(),
        }
    }

    fn attachments(&self) -> impl Iterator<Item = Attachment> {
        [self.main].into_iter().chain(self.resolved)
    }

    fn is_multiview(&self) -> bool {
        self.view_masks[0] != 0
    }

    unsafe fn create_older(&self, device: &Device) -> ash::prelude::VkResult<vk::RenderPass> {
        let create =
            |attachments: &[_], subpass: vk::SubpassDescription<'_>, dependencies: &[_]| {
                let subpasses = vec![subpass; self.view_masks.len()];
                let mut views =
                    vk::RenderPassMultiviewCreateInfo::default().view_masks(&self.view_masks);
                let info = vk::RenderPassCreateInfo::default()
                    .attachments(attachments)
                    .subpasses(&subpasses)
                    .dependencies(dependencies);
                device.create_render_pass(&info.push_next(&mut views), None)
            };
        describe!(
            self,
            AttachmentDescription,
            AttachmentReference,
            SubpassDescription,
            SubpassDependency,
            create
        )
    }

    unsafe fn create_newer(&self, device: &Device) -> ash::prelude::VkResult<vk::RenderPass> {
        let create =
            |attachments: &[_], subpass: vk::SubpassDescription2<'_>, dependencies: &[_]| {
                let target = vk::AttachmentReference2::default()
                    .attachment(1)
                    .layout(LAYOUT);
                let mut resolve = vk::SubpassDescriptionDepthStencilResolve::default()
                    .depth_resolve_mode(vk::ResolveModeFlags::SAMPLE_ZERO)
                    .stencil_resolve_mode(vk::ResolveModeFlags::SAMPLE_ZERO)
                    .depth_stencil_resolve_attachment(&target);
                let mut subpass = subpass;
                if self.resolved.is_some() && self.main.aspects() != Aspects::COLOR {
                    subpass = subpass.push_next(&mut resolve);
                }
                let masks = self.view_masks.iter();
                let subpasses: Vec<_> = masks.map(|&mask| subpass.view_mask(mask)).collect();
                let info = vk::RenderPassCreateInfo2::default()
                    .attachments(attachments)
                    .subpasses(&subpasses)
                    .dependencies(dependencies);
                device.create_render_pass2(&info, None)
            };
        describe!(
            self,
            AttachmentDescription2,
            AttachmentReference2,
            SubpassDescription2,
            SubpassDependency2,
            create
        )
    }

    unsafe fn create_framebuffer(
        &self,
        gpu: &Gpu,
        form: Form,
        pass: vk::RenderPass,
    ) -> Outcome<vk::Framebuffer> {
        let attachments: Vec<_> = self.attachments().collect();
        let views: Vec<_> = attachments.iter().map(|it| it.view).collect();
        let images: Vec<_> = attachments
            .iter()
            .map(|Attachment { shape, .. }| {
                let transfers =
                    vk::ImageUsageFlags::TRANSFER_SRC | vk::ImageUsageFlags::TRANSFER_DST;
                vk::FramebufferAttachmentImageInfo::default()
                    .flags(vk::ImageCreateFlags::MUTABLE_FORMAT)
                    .usage(usage(*shape) | transfers)
                    .width(shape.size[0])
                    .height(shape.size[1])
                    .layer_count(shape.size[2])
                    .view_formats(std::slice::from_ref(&shape.format))
            })
            .collect();
        let mut imageless =
            vk::FramebufferAttachmentsCreateInfo::default().attachment_image_infos(&images);
        let mut info = vk::FramebufferCreateInfo::default()
            .render_pass(pass)
            .width(self.main.shape.size[0])
            .height(self.main.shape.size[1])
            .layers(if self.is_multiview() { 1 } else { self.layers })
            .attachment_count(views.len() as u32);
        info = if form == Form::Imageless {
            let flags = vk::FramebufferCreateFlags::IMAGELESS;
            info.flags(flags).push_next(&mut imageless)
        } else {
            info.attachments(&views)
        };
        let framebuffer = gpu.device.create_framebuffer(&info, None)?;
        Ok(gpu.own(framebuffer, Device::destroy_framebuffer))
    }

    /// Makes the objects that `form` needs.
    pub unsafe fn prepare<'a>(&'a self, gpu: &'a Gpu, form: Form) -> Outcome<Prepared<'a>> {
        let device = &gpu.device;
        let mut prepared = Prepared {
            device,
            pass: self,
            form,
            handle: vk::RenderPass::null(),
            framebuffer: vk::Framebuffer::null(),
        };
        let handle = match form {
            Form::Older => self.create_older(device)?,
            Form::Imageless => self.create_newer(device)?,
            Form::Dynamic | Form::Resumed => return Ok(prepared),
        };
        prepared.handle = gpu.own(handle, Device::destroy_render_pass);
        prepared.framebuffer = self.create_framebuffer(gpu, form, handle)?;
        Ok(prepared)
    }

    /// Runs the pass to its end, with no commands in it.
    pub unsafe fn run(&self, gpu: &Gpu, form: Form) -> Outcome {
        let prepared = self.prepare(gpu, form)?;
        gpu.execute(|commands| prepared.record(commands, |_| {}))
    }
}

pub struct Prepared<'a> {
    device: &'a Device,
    pass: &'a Pass,
    form: Form,
    pub handle: vk::RenderPass,
    framebuffer: vk::Framebuffer,
}

impl Prepared<'_> {
    /// Records the whole pass. `inside` is given the number of each subpass, to record its commands.
    pub unsafe fn record(&self, commands: vk::CommandBuffer, inside: impl Fn(usize)) {
        self.record_with(commands, vk::SubpassContents::INLINE, inside);
    }

    pub unsafe fn record_with(
        &self,
        commands: vk::CommandBuffer,
        contents: vk::SubpassContents,
        inside: impl Fn(usize),
    ) {
        use vk::RenderingFlags as Flags;
        let Self { device, pass, .. } = self;
        let clears: Vec<_> = pass.attachments().map(|it| it.clear).collect();
        let views: Vec<_> = pass.attachments().map(|it| it.view).collect();
        let info = vk::RenderPassBeginInfo::default()
            .render_pass(self.handle)
            .framebuffer(self.framebuffer)
            .render_area(pass.area)
            .clear_values(&clears);
        let flags = if contents == vk::SubpassContents::INLINE {
            Flags::empty()
        } else {
            Flags::CONTENTS_SECONDARY_COMMAND_BUFFERS
        };
        match self.form {
            Form::Older => {
                device.cmd_begin_render_pass(commands, &info, contents);
                inside(0);
                for subpass in 1..pass.view_masks.len() {
                    device.cmd_next_subpass(commands, contents);
                    inside(subpass);
                }
                device.cmd_end_render_pass(commands);
            }
            Form::Imageless => {
                let mut views = vk::RenderPassAttachmentBeginInfo::default().attachments(&views);
                let begin = vk::SubpassBeginInfo::default().contents(contents);
                device.cmd_begin_render_pass2(commands, &info.push_next(&mut views), &begin);
                inside(0);
                for subpass in 1..pass.view_masks.len() {
                    device.cmd_next_subpass2(commands, &begin, &Default::default());
                    inside(subpass);
                }
                device.cmd_end_render_pass2(commands, &Default::default());
            }
            Form::Dynamic => self.render(commands, flags, || inside(0)),
            Form::Resumed => {
                self.render(commands, flags | Flags::SUSPENDING, || inside(0));
                self.render(commands, flags | Flags::RESUMING, || {});
            }
        }
    }

    unsafe fn render(
        &self,
        commands: vk::CommandBuffer,
        flags: vk::RenderingFlags,
        inside: impl Fn(),
    ) {
        let Pass {
            main,
            resolved,
            area,
            layers,
            view_masks,
            ..
        } = self.pass;
        let mut attachment = vk::RenderingAttachmentInfo::default()
            .image_view(main.view)
            .image_layout(LAYOUT)
            .load_op(main.load)
            .store_op(main.store)
            .clear_value(main.clear);
        if let Some(resolved) = resolved {
            let mode = match main.shape.format {
                vk::Format::R32_SFLOAT => vk::ResolveModeFlags::AVERAGE,
                _ => vk::ResolveModeFlags::SAMPLE_ZERO,
            };
            attachment = attachment
                .resolve_mode(mode)
                .resolve_image_view(resolved.view)
                .resolve_image_layout(LAYOUT);
        }
        let mut info = vk::RenderingInfo::default()
            .flags(flags)
            .render_area(*area)
            .layer_count(*layers)
            .view_mask(view_masks[0]);
        if main.aspects() == Aspects::COLOR {
            info = info.color_attachments(std::slice::from_ref(&attachment));
        }
        if main.aspects().contains(Aspects::DEPTH) {
            info = info.depth_attachment(&attachment);
        }
        if main.aspects().contains(Aspects::STENCIL) {
            info = info.stencil_attachment(&attachment);
        }
        self.device.cmd_begin_rendering(commands, &info);
        inside();
        self.device.cmd_end_rendering(commands);
    }
}
