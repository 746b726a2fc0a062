//! Partly resident images.

use ash::vk::{self, Filter, Format, ImageCreateFlags as Create, ImageViewType as Kind};

use super::objects::{Bound, Image, LAYOUT, Shape, run, sampler};
use super::sampling::{SAMPLED, evaluate, filtered};
use crate::cases::api::errors_during;
use crate::harness::{Case, Gpu, Kernel, Outcome, ensure, ensure_eq, ensure_same};

pub fn cases() -> Vec<Case> {
    let mut cases = vec![
        Case::new("image.sparse.residency", residency),
        Case::new("image.sparse.blocks_are_aliased", blocks_are_aliased),
        Case::new(
            "image.sparse.a_bad_region_is_refused",
            a_bad_region_is_refused,
        )
        .invalid_usage(),
    ];
    for (name, kind, size) in [
        ("layers", Kind::TYPE_2D_ARRAY, [300, 260, 2]),
        ("volume", Kind::TYPE_3D, [70, 65, 35]),
    ] {
        let name = format!("image.sparse.every_texel_of_{name}");
        cases.push(Case::new(name, move |gpu| every_texel(gpu, kind, size)));
    }
    cases.into_iter().map(Case::sparse).collect()
}

/// A partly resident image whose texels have four bytes.
pub struct Sparse<'a> {
    gpu: &'a Gpu,
    pub image: Image<'a>,
    /// The size of a block is their alignment.
    needs: vk::MemoryRequirements,
    blocks: vk::SparseImageMemoryRequirements,
}

impl<'a> Sparse<'a> {
    pub fn new(gpu: &'a Gpu, shape: Shape) -> Outcome<Self> {
        gpu.require("sparse_residency_image2_d")?;
        gpu.require("sparse_residency_image3_d")?;
        gpu.require("sparse_residency_aliased")?;
        let flags = Create::SPARSE_BINDING | Create::SPARSE_RESIDENCY | Create::SPARSE_ALIASED;
        let image = Image::new(
            gpu,
            Shape { flags, ..shape },
            SAMPLED | vk::ImageUsageFlags::STORAGE,
        )?;
        // SAFETY: the image is alive.
        let needs = unsafe { gpu.device.get_image_memory_requirements(image.handle) };
        // SAFETY: the same.
        let aspects = unsafe {
            gpu.device
                .get_image_sparse_memory_requirements(image.handle)
        };
        ensure_eq!(aspects.len(), 1);
        let blocks = aspects[0];
        let vk::Extent3D {
            width,
            height,
            depth,
        } = blocks.format_properties.image_granularity;
        let standard = if shape.kind == Kind::TYPE_3D {
            [32, 32, 16]
        } else {
            [128, 128, 1]
        };
        ensure_eq!([width, height, depth], standard);
        Ok(Self {
            gpu,
            image,
            needs,
            blocks,
        })
    }

    /// Enough memory for any part of the image.
    fn memory(&self) -> Outcome<vk::DeviceMemory> {
        self.gpu.memory(self.needs, Default::default())
    }

    /// One block of the first level and layer of a 2D image.
    fn block(&self, [column, row]: [i32; 2]) -> vk::SparseImageMemoryBind {
        vk::SparseImageMemoryBind::default()
            .subresource(vk::ImageSubresource::default().aspect_mask(vk::ImageAspectFlags::COLOR))
            .offset(vk::Offset3D::default().x(128 * column).y(128 * row))
            .extent(self.blocks.format_properties.image_granularity)
    }

    fn submit(&self, batch: vk::BindSparseInfo<'_>) -> Result<(), vk::Result> {
        let Gpu { device, queue, .. } = self.gpu;
        // SAFETY: the batch names live objects, and nothing else uses the queue.
        unsafe {
            device.queue_bind_sparse(*queue, &[batch], vk::Fence::null())?;
            device.queue_wait_idle(*queue)
        }
    }

    fn bind(&self, binds: &[vk::SparseImageMemoryBind]) -> Result<(), vk::Result> {
        let image = vk::SparseImageMemoryBindInfo::default().image(self.image.handle);
        self.submit(vk::BindSparseInfo::default().image_binds(&[image.binds(binds)]))
    }

    fn bind_tail(&self) -> Outcome {
        let is_single = self
            .blocks
            .format_properties
            .flags
            .contains(vk::SparseImageFormatFlags::SINGLE_MIPTAIL);
        let tails = if is_single {
            1
        } else {
            self.image.shape.layers(0).layer_count
        };
        for tail in (0..u64::from(tails)).filter(|_| self.blocks.image_mip_tail_size > 0) {
            let bind = [vk::SparseMemoryBind::default()
                .resource_offset(
                    self.blocks.image_mip_tail_offset + tail * self.blocks.image_mip_tail_stride,
                )
                .size(self.blocks.image_mip_tail_size)
                .memory(self.memory()?)];
            let image = vk::SparseImageOpaqueMemoryBindInfo::default().image(self.image.handle);
            self.submit(vk::BindSparseInfo::default().image_opaque_binds(&[image.binds(&bind)]))?;
        }
        Ok(())
    }

    /// Binds each layer of each level to an allocation of its own.
    pub fn bind_all(&self) -> Outcome {
        let shape = self.image.shape;
        for level in 0..shape.levels.min(self.blocks.image_mip_tail_first_lod) {
            for layer in 0..shape.layers(level).layer_count {
                let mut bind = self.block([0, 0]).extent(shape.extent(level));
                bind.subresource.mip_level = level;
                bind.subresource.array_layer = layer;
                self.bind(&[bind.memory(self.memory()?)])?;
            }
        }
        self.bind_tail()
    }
}

/// Copies, atomics and clears agree on where each texel is: in whole blocks, in those at the edges,
/// and in the mip tail.
fn every_texel(gpu: &Gpu, kind: Kind, size: [u32; 3]) -> Outcome {
    let shape = Shape {
        levels: 4,
        ..Shape::new(Format::R32_UINT, kind, size)
    };
    let sparse = Sparse::new(gpu, shape)?;
    sparse.bind_all()?;
    let image = &sparse.image;
    let count = |level| {
        let extent = shape.extent(level);
        extent.width * extent.height * extent.depth * shape.layers(level).layer_count
    };
    let texels = |level: u32| (0..count(level)).map(move |at| at + (level << 28));
    for level in 0..shape.levels {
        image.upload(level, &Vec::from_iter(texels(level)))?;
    }
    let source = format!(
        "layout(binding = 2, r32ui) uniform uimage{} image;
        void main() {{
            ivec3 size = imageSize(image);
            ivec3 at = ivec3(gid % size.x, gid / size.x % size.y, gid / size.x / size.y);
            if (at.z < size.z) imageAtomicAdd(image, at, gid);
        }}",
        if kind == Kind::TYPE_3D {
            "3D"
        } else {
            "2DArray"
        }
    );
    for level in 0..shape.levels {
        let part = shape.whole().base_mip_level(level).level_count(1);
        let view = image.view_with(|info| info.subresource_range(part))?;
        let kernel = Kernel::glsl(64, &source)?.groups(count(level).div_ceil(64));
        run(gpu, &kernel, &[Bound::Storage(&[view])], 0)?;
    }
    let seven = vk::ClearColorValue { uint32: [7; 4] };
    let second = [shape.whole().base_mip_level(1).level_count(1)];
    for level in 0..shape.levels {
        let doubled = texels(level).zip(0..).map(|(texel, at)| texel + at);
        ensure_same(&image.download::<u32>(level)?, &Vec::from_iter(doubled))?;
    }
    // SAFETY: the commands are being recorded, and the image has that level.
    gpu.execute(|commands| unsafe {
        gpu.device
            .cmd_clear_color_image(commands, image.handle, LAYOUT, &seven, &second)
    })?;
    for level in 0..shape.levels {
        let sevens = image
            .download::<u32>(level)?
            .iter()
            .filter(|&&it| it == 7)
            .count();
        ensure_eq!(sevens as u32, if level == 1 { count(1) } else { 0 });
    }
    Ok(())
}

fn residency(gpu: &Gpu) -> Outcome {
    gpu.require("shader_resource_residency")?;
    let shape = Shape {
        levels: 2,
        ..Shape::flat(Format::R32_SFLOAT, 256, 256)
    };
    let sparse = Sparse::new(gpu, shape)?;
    sparse.bind_all()?;
    sparse.image.upload(0, &vec![5f32; 256 * 256])?;
    // The top right block loses its memory.
    sparse.bind(&[sparse.block([1, 0])])?;
    let first = shape.whole().level_count(1);
    let bound = [
        Bound::Combined(
            sparse.image.view()?,
            sampler(gpu, &filtered(Filter::LINEAR))?,
        ),
        Bound::Storage(&[sparse
            .image
            .view_with(|info| info.subresource_range(first))?]),
    ];
    let declarations = "layout(binding = 2) uniform sampler2D t; layout(binding = 3, r32f) uniform image2D storage;
        vec4 texel;
        const ivec2 apart[4] = { ivec2(0, 0), ivec2(-4, 0), ivec2(0, 4), ivec2(4, 0) };
        float seen(int code) { return sparseTexelsResidentARB(code) ? texel.x : -1.0; }";
    let expected = [
        ("seen(sparseTexelFetchARB(t, ivec2(127, 0), 0, texel))", 5.0),
        (
            "seen(sparseTexelFetchARB(t, ivec2(128, 127), 0, texel))",
            -1.0,
        ),
        (
            "sparseTexelsResidentARB(sparseTexelFetchARB(t, ivec2(127, 0), 1, texel))",
            1.0,
        ),
        (
            "seen(sparseImageLoadARB(storage, ivec2(255, 128), texel))",
            5.0,
        ),
        (
            "seen(sparseImageLoadARB(storage, ivec2(255, 0), texel))",
            -1.0,
        ),
        (
            "seen(sparseTextureLodARB(t, vec2(0.25, 0.5), 0.0, texel))",
            5.0,
        ),
        // One of these four texels is in that block.
        (
            "seen(sparseTextureLodARB(t, vec2(0.5, 0.5), 0.0, texel))",
            -1.0,
        ),
        (
            "seen(sparseTextureGatherARB(t, vec2(0.49, 0.25), texel))",
            5.0,
        ),
        (
            "seen(sparseTextureGatherARB(t, vec2(0.5, 0.5), texel))",
            -1.0,
        ),
        (
            "seen(sparseTextureGatherOffsetsARB(t, vec2(0.25, 0.25), apart, texel))",
            5.0,
        ),
        (
            "seen(sparseTextureGatherOffsetsARB(t, vec2(0.49, 0.25), apart, texel))",
            -1.0,
        ),
    ];
    evaluate(gpu, declarations, &bound, &expected)?;

    // An ordinary image is always resident.
    let plain = Image::holding(gpu, Shape::flat(Format::R32_SFLOAT, 1, 1), SAMPLED, &[3f32])?;
    let [_, storage] = bound;
    let bound = [
        Bound::Combined(plain.view()?, sampler(gpu, &filtered(Filter::LINEAR))?),
        storage,
    ];
    let expected = [("seen(sparseTextureLodARB(t, vec2(0.5), 0.0, texel))", 3.0)];
    evaluate(gpu, declarations, &bound, &expected)
}

fn blocks_are_aliased(gpu: &Gpu) -> Outcome {
    let wide = Sparse::new(gpu, Shape::flat(Format::R32_UINT, 256, 128))?;
    let tall = Sparse::new(gpu, Shape::flat(Format::R32_UINT, 128, 256))?;
    let memory = wide.memory()?;
    let both = wide.block([0, 0]).extent(wide.image.shape.extent(0));
    wide.bind(&[both.memory(memory)])?;
    tall.bind(&[
        tall.block([0, 0])
            .memory(memory)
            .memory_offset(tall.needs.alignment),
        tall.block([0, 1]).memory(memory),
    ])?;
    wide.image.upload(0, &Vec::from_iter(0..256 * 128u32))?;
    let half = |first: u32| (0..128 * 128).map(move |at| at / 128 * 256 + at % 128 + first);
    ensure_same(
        &tall.image.download::<u32>(0)?,
        &Vec::from_iter(half(128).chain(half(0))),
    )
}

fn a_bad_region_is_refused(gpu: &Gpu) -> Outcome {
    let shape = Shape {
        levels: 3,
        ..Shape::flat(Format::R32_UINT, 256, 256)
    };
    let sparse = Sparse::new(gpu, shape)?;
    let good = sparse.block([1, 1]).memory(sparse.memory()?);
    let part = good.subresource;
    for (bad, words) in [
        (good.offset(good.offset.x(256)), "are not in the image"),
        (good.offset(good.offset.y(-128)), "are not in the image"),
        (
            good.subresource(part.array_layer(1)),
            "are not in the image",
        ),
        (good.subresource(part.mip_level(3)), "are not in the image"),
        (
            good.subresource(part.mip_level(2)),
            "can only be bound opaquely",
        ),
        (
            good.offset(good.offset.x(64)),
            "are not whole sparse blocks",
        ),
        (
            good.extent(good.extent.height(100)),
            "are not whole sparse blocks",
        ),
        (
            good.memory_offset(sparse.needs.size),
            "the memory has 0 bytes",
        ),
    ] {
        let mut result = Ok(());
        // SAFETY: Hornito checks each region.
        let messages = unsafe { errors_during(gpu, |_| result = sparse.bind(&[good, bad])) }?;
        ensure_eq!(result, Err(vk::Result::ERROR_UNKNOWN));
        ensure!(
            messages.concat().contains(words),
            "{messages:?} lack {words:?}"
        );
    }
    Ok(())
}
