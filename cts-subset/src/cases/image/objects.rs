//! Images, views and samplers that last until the end of a case, and a dispatch that binds them.

use ash::{Device, vk};
use bytemuck::Pod;

use crate::harness::{Buffer, Gpu, Kernel, Outcome, Stop, binding};

/// Images never leave this layout.
pub const LAYOUT: vk::ImageLayout = vk::ImageLayout::GENERAL;

/// The format and the size of an image.
#[derive(Clone, Copy)]
pub struct Shape {
    pub format: vk::Format,
    /// The type of a view of the whole image.
    pub kind: vk::ImageViewType,
    /// The width, the height, and the depth or number of layers.
    pub size: [u32; 3],
    pub levels: u32,
    pub samples: vk::SampleCountFlags,
    /// A sparse image is left unbound.
    pub flags: vk::ImageCreateFlags,
}

impl Shape {
    pub fn new(format: vk::Format, kind: vk::ImageViewType, size: [u32; 3]) -> Self {
        Self {
            format,
            kind,
            size,
            levels: 1,
            samples: vk::SampleCountFlags::TYPE_1,
            flags: Default::default(),
        }
    }

    pub fn flat(format: vk::Format, width: u32, height: u32) -> Self {
        Self::new(format, vk::ImageViewType::TYPE_2D, [width, height, 1])
    }

    pub fn extent(&self, level: u32) -> vk::Extent3D {
        let [width, height, depth] = self.size.map(|side| (side >> level).max(1));
        vk::Extent3D {
            width,
            height,
            depth: if self.kind == vk::ImageViewType::TYPE_3D {
                depth
            } else {
                1
            },
        }
    }

    /// All layers of a level.
    pub fn layers(&self, mip_level: u32) -> vk::ImageSubresourceLayers {
        use vk::ImageAspectFlags as Aspects;
        let aspect_mask = match self.format {
            vk::Format::D16_UNORM | vk::Format::D32_SFLOAT => Aspects::DEPTH,
            vk::Format::D32_SFLOAT_S8_UINT => Aspects::DEPTH | Aspects::STENCIL,
            _ => Aspects::COLOR,
        };
        let layer_count = self.size[2] / self.extent(0).depth;
        vk::ImageSubresourceLayers {
            aspect_mask,
            mip_level,
            base_array_layer: 0,
            layer_count,
        }
    }

    pub fn whole(&self) -> vk::ImageSubresourceRange {
        let range = vk::ImageSubresourceRange::default().aspect_mask(self.layers(0).aspect_mask);
        range
            .level_count(vk::REMAINING_MIP_LEVELS)
            .layer_count(vk::REMAINING_ARRAY_LAYERS)
    }

    fn copy_of(&self, level: u32) -> [vk::BufferImageCopy; 1] {
        [vk::BufferImageCopy::default()
            .image_subresource(self.layers(level))
            .image_extent(self.extent(level))]
    }
}

pub struct Image<'a> {
    gpu: &'a Gpu,
    pub handle: vk::Image,
    pub shape: Shape,
}

impl<'a> Image<'a> {
    /// A mutable image for transfers and `usage`. Skips the case if the device has no such image.
    pub fn new(gpu: &'a Gpu, shape: Shape, usage: vk::ImageUsageFlags) -> Outcome<Self> {
        use vk::ImageViewType as Kind;
        let (ty, flags) = match shape.kind {
            Kind::TYPE_1D | Kind::TYPE_1D_ARRAY => (vk::ImageType::TYPE_1D, Default::default()),
            Kind::TYPE_3D if usage.contains(vk::ImageUsageFlags::COLOR_ATTACHMENT) => (
                vk::ImageType::TYPE_3D,
                vk::ImageCreateFlags::TYPE_2D_ARRAY_COMPATIBLE,
            ),
            Kind::TYPE_3D => (vk::ImageType::TYPE_3D, Default::default()),
            Kind::CUBE | Kind::CUBE_ARRAY => (
                vk::ImageType::TYPE_2D,
                vk::ImageCreateFlags::CUBE_COMPATIBLE,
            ),
            _ => (vk::ImageType::TYPE_2D, Default::default()),
        };
        let info = vk::ImageCreateInfo::default()
            .flags(flags | shape.flags | vk::ImageCreateFlags::MUTABLE_FORMAT)
            .image_type(ty)
            .format(shape.format)
            .extent(shape.extent(0))
            .mip_levels(shape.levels)
            .array_layers(shape.layers(0).layer_count)
            .samples(shape.samples)
            .usage(usage | vk::ImageUsageFlags::TRANSFER_SRC | vk::ImageUsageFlags::TRANSFER_DST);
        let instance = &gpu.instance;
        let device = &gpu.device;
        let all = vk::PipelineStageFlags::ALL_COMMANDS;
        // SAFETY: the device offers such an image, which is bound once, to memory made for it.
        unsafe {
            let vk::ImageCreateInfo {
                format,
                tiling,
                usage,
                flags,
                ..
            } = info;
            let offer = instance.get_physical_device_image_format_properties(
                gpu.physical,
                format,
                ty,
                tiling,
                usage,
                flags,
            );
            if !offer.is_ok_and(|offer| offer.sample_counts.contains(shape.samples)) {
                return Err(Stop::Lacks(format!("{format:?} images for {usage:?}")));
            }
            let handle = gpu.own(device.create_image(&info, None)?, Device::destroy_image);
            if shape.flags.contains(vk::ImageCreateFlags::DISJOINT) {
                super::ycbcr::bind_planes(gpu, handle, format)?;
            } else if !shape.flags.contains(vk::ImageCreateFlags::SPARSE_BINDING) {
                let requirements = device.get_image_memory_requirements(handle);
                device.bind_image_memory(
                    handle,
                    gpu.memory(requirements, Default::default())?,
                    0,
                )?;
            }
            let change = [vk::ImageMemoryBarrier::default()
                .image(handle)
                .new_layout(LAYOUT)
                .subresource_range(shape.whole())];
            gpu.execute(|commands| {
                device.cmd_pipeline_barrier(
                    commands,
                    all,
                    all,
                    Default::default(),
                    &[],
                    &[],
                    &change,
                )
            })?;
            Ok(Self { gpu, handle, shape })
        }
    }

    /// An image whose first level holds `texels`.
    pub fn holding<T: Pod>(
        gpu: &'a Gpu,
        shape: Shape,
        usage: vk::ImageUsageFlags,
        texels: &[T],
    ) -> Outcome<Self> {
        let image = Self::new(gpu, shape, usage)?;
        image.upload(0, texels)?;
        Ok(image)
    }

    pub fn upload<T: Pod>(&self, level: u32, texels: &[T]) -> Outcome {
        self.upload_to(self.shape.copy_of(level)[0], texels)
    }

    pub fn upload_to<T: Pod>(&self, region: vk::BufferImageCopy, texels: &[T]) -> Outcome {
        let buffer = self.gpu.buffer(texels)?;
        let device = &self.gpu.device;
        // SAFETY: the case gives as many texels as the region has.
        self.gpu.execute(|commands| unsafe {
            device.cmd_copy_buffer_to_image(
                commands,
                buffer.handle,
                self.handle,
                LAYOUT,
                &[region],
            );
        })
    }

    /// The texels of a level, each of which is one `T`.
    pub fn download<T: Pod>(&self, level: u32) -> Outcome<Vec<T>> {
        let extent = self.shape.extent(level);
        let device = &self.gpu.device;
        let count =
            extent.width * extent.height * extent.depth * self.shape.layers(level).layer_count;
        let buffer = self.gpu.buffer(&vec![T::zeroed(); count as usize])?;
        // SAFETY: the buffer has room for the level.
        self.gpu.execute(|commands| unsafe {
            device.cmd_copy_image_to_buffer(
                commands,
                self.handle,
                LAYOUT,
                buffer.handle,
                &self.shape.copy_of(level),
            );
        })?;
        Ok(buffer.read())
    }

    pub fn view(&self) -> Outcome<vk::ImageView> {
        self.view_with(|info| info)
    }

    /// A view that differs from one of the whole image as `change` says.
    pub fn view_with<'i>(
        &self,
        change: impl FnOnce(vk::ImageViewCreateInfo<'i>) -> vk::ImageViewCreateInfo<'i>,
    ) -> Outcome<vk::ImageView> {
        let info = vk::ImageViewCreateInfo::default()
            .image(self.handle)
            .view_type(self.shape.kind);
        let info = change(
            info.format(self.shape.format)
                .subresource_range(self.shape.whole()),
        );
        // SAFETY: the case describes part of the image, and the view is new.
        Ok(unsafe {
            self.gpu.own(
                self.gpu.device.create_image_view(&info, None)?,
                Device::destroy_image_view,
            )
        })
    }
}

pub fn sampler(gpu: &Gpu, info: &vk::SamplerCreateInfo<'_>) -> Outcome<vk::Sampler> {
    // SAFETY: the structure is complete, and the sampler is new.
    Ok(unsafe {
        gpu.own(
            gpu.device.create_sampler(info, None)?,
            Device::destroy_sampler,
        )
    })
}

pub fn texel_buffer(
    gpu: &Gpu,
    buffer: &Buffer,
    format: vk::Format,
    offset: u64,
    range: u64,
) -> Outcome<vk::BufferView> {
    let info = vk::BufferViewCreateInfo::default()
        .buffer(buffer.handle)
        .format(format)
        .offset(offset)
        .range(range);
    // SAFETY: the case names part of the buffer, and the view is new.
    Ok(unsafe {
        gpu.own(
            gpu.device.create_buffer_view(&info, None)?,
            Device::destroy_buffer_view,
        )
    })
}

/// The descriptors of one binding.
pub enum Bound<'a> {
    Storage(&'a [vk::ImageView]),
    Sampled(&'a [vk::ImageView]),
    Sampler(vk::Sampler),
    Combined(vk::ImageView, vk::Sampler),
    /// A combined image sampler whose sampler is the layout's.
    Immutable(vk::ImageView, vk::Sampler),
    Texels(vk::DescriptorType, vk::BufferView),
}

/// Runs `kernel` with [`Descriptors`], and returns the words of its `dst`.
pub fn run(gpu: &Gpu, kernel: &Kernel, bound: &[Bound<'_>], count: usize) -> Outcome<Vec<u32>> {
    let Descriptors { layout, set, dst } = Descriptors::new(gpu, bound, count)?;
    gpu.dispatch(
        gpu.pipeline(&kernel.words, &[layout], &kernel.options)?,
        &[set],
        &[],
        kernel.groups,
    )?;
    Ok(dst.read())
}

pub struct Descriptors {
    pub layout: vk::DescriptorSetLayout,
    pub set: vk::DescriptorSet,
    pub dst: Buffer,
}

impl Descriptors {
    /// A set with `count` words of `dst` at binding 1, and `bound` at bindings 2, 3 and so on.
    pub fn new(gpu: &Gpu, bound: &[Bound<'_>], count: usize) -> Outcome<Self> {
        use vk::DescriptorType as Type;
        let info = |image_view, sampler| vk::DescriptorImageInfo {
            sampler,
            image_view,
            image_layout: LAYOUT,
        };
        let alone = |views: &[vk::ImageView]| {
            views
                .iter()
                .map(|&view| info(view, vk::Sampler::null()))
                .collect()
        };
        let describe = |bound: &Bound<'_>| match *bound {
            Bound::Storage(views) => (Type::STORAGE_IMAGE, alone(views)),
            Bound::Sampled(views) => (Type::SAMPLED_IMAGE, alone(views)),
            Bound::Sampler(sampler) => (Type::SAMPLER, vec![info(vk::ImageView::null(), sampler)]),
            Bound::Combined(view, sampler) => {
                (Type::COMBINED_IMAGE_SAMPLER, vec![info(view, sampler)])
            }
            Bound::Immutable(view, _) => (Type::COMBINED_IMAGE_SAMPLER, alone(&[view])),
            Bound::Texels(ty, _) => (ty, Vec::new()),
        };
        let infos: Vec<_> = bound.iter().map(describe).collect();
        let mut bindings = vec![binding(1, Type::STORAGE_BUFFER, 1)];
        let mut writes = Vec::new();
        for ((number, bound), (ty, images)) in (2..).zip(bound).zip(&infos) {
            let entry = binding(number, *ty, images.len().max(1) as u32);
            let write = vk::WriteDescriptorSet::default();
            let write = write
                .dst_binding(number)
                .descriptor_type(*ty)
                .image_info(images);
            bindings.push(if let Bound::Immutable(_, sampler) = bound {
                entry.immutable_samplers(std::slice::from_ref(sampler))
            } else {
                entry
            });
            writes.push(if let Bound::Texels(_, view) = bound {
                write.texel_buffer_view(std::slice::from_ref(view))
            } else {
                write
            });
        }
        let layout = gpu.set_layout(&bindings)?;
        let dst = gpu.buffer(&vec![u32::MAX; count.max(1)])?;
        let set = gpu.set(layout)?;
        gpu.write_set(set, 1, Type::STORAGE_BUFFER, &[dst.whole()]);
        let writes: Vec<_> = writes.into_iter().map(|write| write.dst_set(set)).collect();
        // SAFETY: the writes match the layout, and what they name lasts until the case ends.
        unsafe { gpu.device.update_descriptor_sets(&writes, &[]) };
        Ok(Self { layout, set, dst })
    }
}
