//! Sparse buffers, and images that are bound block by block.

use ash::{Device, vk};

use super::objects::errors_during;
use super::sync::{signal, timeline, wait};
use super::{STORAGE, named};
use crate::harness::{Case, Gpu, Kernel, Outcome, PATIENCE, barrier, ensure_eq, ensure_same};

/// The blocks of each buffer and of each allocation.
const BLOCKS: u64 = 4;

struct Sparse<'a> {
    gpu: &'a Gpu,
    buffer: vk::Buffer,
    requirements: vk::MemoryRequirements,
}

impl<'a> Sparse<'a> {
    /// A buffer that may be partly resident and aliased, whose last block is half used.
    unsafe fn new(gpu: &'a Gpu) -> Outcome<Self> {
        use vk::{BufferCreateFlags as Flags, BufferUsageFlags as Usage};
        gpu.require("sparse_residency_buffer")?;
        gpu.require("sparse_residency_aliased")?;
        let info = vk::BufferCreateInfo::default()
            .flags(Flags::SPARSE_BINDING | Flags::SPARSE_RESIDENCY | Flags::SPARSE_ALIASED)
            .usage(Usage::STORAGE_BUFFER | Usage::SHADER_DEVICE_ADDRESS | Usage::TRANSFER_DST)
            .size(1);
        let mut planned = vk::MemoryRequirements2::default();
        let query = vk::DeviceBufferMemoryRequirements::default().create_info(&info);
        gpu.device
            .get_device_buffer_memory_requirements(&query, &mut planned);
        let block = planned.memory_requirements.alignment;
        let buffer = gpu
            .device
            .create_buffer(&info.size(BLOCKS * block - block / 2), None)?;
        let requirements = gpu
            .device
            .get_buffer_memory_requirements(gpu.own(buffer, Device::destroy_buffer));
        ensure_eq!(
            (requirements.size, requirements.alignment),
            (BLOCKS * block, block)
        );
        Ok(Self {
            gpu,
            buffer,
            requirements,
        })
    }

    /// An allocation whose blocks start with the words `first`, `first + 1` and so on.
    unsafe fn memory(&self, first: u32) -> Outcome<vk::DeviceMemory> {
        let coherent =
            vk::MemoryPropertyFlags::HOST_VISIBLE | vk::MemoryPropertyFlags::HOST_COHERENT;
        let memory = self.gpu.memory(self.requirements, coherent)?;
        let start = self
            .gpu
            .device
            .map_memory(memory, 0, vk::WHOLE_SIZE, Default::default())?;
        for block in 0..BLOCKS {
            start
                .byte_add((block * self.requirements.alignment) as usize)
                .cast::<u32>()
                .write(first + block as u32);
        }
        self.gpu.device.unmap_memory(memory);
        Ok(memory)
    }

    /// A run of `count` blocks from number `at` of the buffer, and from number `from` of the
    /// memory.
    fn run(
        &self,
        at: u64,
        memory: vk::DeviceMemory,
        from: u64,
        count: u64,
    ) -> vk::SparseMemoryBind {
        let [resource_offset, memory_offset, size] =
            [at, from, count].map(|n| n * self.requirements.alignment);
        vk::SparseMemoryBind {
            resource_offset,
            size,
            memory,
            memory_offset,
            ..Default::default()
        }
    }

    unsafe fn submit(
        &self,
        batch: vk::BindSparseInfo<'_>,
        binds: &[vk::SparseMemoryBind],
    ) -> Result<(), vk::Result> {
        let buffers = [vk::SparseBufferMemoryBindInfo::default()
            .buffer(self.buffer)
            .binds(binds)];
        self.gpu.device.queue_bind_sparse(
            self.gpu.queue,
            &[batch.buffer_binds(&buffers)],
            vk::Fence::null(),
        )
    }

    unsafe fn bind(&self, binds: &[vk::SparseMemoryBind]) -> Outcome {
        self.submit(Default::default(), binds)?;
        Ok(self.gpu.device.queue_wait_idle(self.gpu.queue)?)
    }

    /// Runs a statement for each block, whose first word is `sparse[first]` and `at.word`. Gives
    /// `dst`.
    unsafe fn each_block(&self, statement: &str) -> Outcome<Vec<u32>> {
        let address = self
            .gpu
            .device
            .get_buffer_device_address(&vk::BufferDeviceAddressInfo::default().buffer(self.buffer));
        let block = self.requirements.alignment;
        let dst = self.gpu.buffer(&[0u32; BLOCKS as usize])?;
        let source = format!(
            "layout(binding = 2) buffer Sparse {{ uint sparse[]; }};
            layout(buffer_reference, buffer_reference_align = 4) buffer Word {{ uint word; }};
            void main() {{ uint first = gid * {block} / 4; Word at = Word({address}ul + 4 * first); {statement}; }}"
        );
        let bindings = [dst.whole(), dst.whole(), dst.whole().buffer(self.buffer)];
        Kernel::glsl(BLOCKS as u32, &source)?
            .dispatch(self.gpu, &bindings.map(|buffer| (STORAGE, buffer)))?;
        Ok(dst.read())
    }

    unsafe fn first_words(&self) -> Outcome<Vec<u32>> {
        self.each_block("dst[gid] = sparse[first]")
    }
}

unsafe fn blocks_come_from_any_memory_in_any_order(gpu: &Gpu) -> Outcome {
    let sparse = Sparse::new(gpu)?;
    let a = sparse.memory(10)?;
    let b = sparse.memory(20)?;
    sparse.bind(&[
        sparse.run(3, a, 0, 1),
        sparse.run(1, b, 2, 2),
        sparse.run(0, a, 3, 1),
    ])?;
    ensure_same(&sparse.first_words()?, &[13, 22, 23, 10])?;
    sparse.bind(&[sparse.run(2, a, 1, 1)])?;
    ensure_same(&sparse.each_block("dst[gid] = at.word")?, &[13, 22, 11, 10])
}

unsafe fn aliases_and_the_host_see_a_write(gpu: &Gpu) -> Outcome {
    let writer = Sparse::new(gpu)?;
    let reader = Sparse::new(gpu)?;
    let memory = writer.memory(10)?;
    writer.bind(&[writer.run(0, memory, 0, BLOCKS)])?;
    reader.bind(&[
        reader.run(0, memory, 2, 2),
        reader.run(2, memory, 2, 1),
        reader.run(3, memory, 0, 1),
    ])?;
    writer.each_block("sparse[first] += 100")?;
    ensure_same(&reader.first_words()?, &[112, 113, 112, 110])?;
    ensure_eq!(
        gpu.device
            .map_memory(memory, 0, 4, Default::default())?
            .cast::<u32>()
            .read(),
        110
    );
    Ok(())
}

unsafe fn writes_to_unbound_blocks_harm_nothing(gpu: &Gpu) -> Outcome {
    let sparse = Sparse::new(gpu)?;
    let memory = sparse.memory(10)?;
    sparse.bind(&[sparse.run(0, memory, 0, 3)])?;
    sparse.bind(&[sparse.run(1, vk::DeviceMemory::null(), 0, 1)])?;
    gpu.execute(|commands| {
        gpu.device
            .cmd_fill_buffer(commands, sparse.buffer, 0, vk::WHOLE_SIZE, 6)
    })?;
    sparse.each_block("sparse[first] += 1")?;
    sparse.bind(&[sparse.run(0, memory, 0, BLOCKS)])?;
    ensure_same(&sparse.first_words()?, &[7, 11, 7, 13])
}

unsafe fn a_bind_waits_and_signals(gpu: &Gpu) -> Outcome {
    let sparse = Sparse::new(gpu)?;
    let semaphores = [timeline(gpu, 0)?];
    let mut values = vk::TimelineSemaphoreSubmitInfo::default()
        .wait_semaphore_values(&[3])
        .signal_semaphore_values(&[4]);
    let batch = vk::BindSparseInfo::default()
        .wait_semaphores(&semaphores)
        .signal_semaphores(&semaphores);
    sparse.submit(
        batch.push_next(&mut values),
        &[sparse.run(0, sparse.memory(10)?, 0, BLOCKS)],
    )?;
    let early = wait(gpu, semaphores[0], 4, 1_000_000);
    signal(gpu, semaphores[0], 3)?;
    ensure_eq!(
        [early, wait(gpu, semaphores[0], 4, PATIENCE)],
        [Err(vk::Result::TIMEOUT), Ok(())]
    );
    ensure_same(&sparse.first_words()?, &[10, 11, 12, 13])
}

unsafe fn an_image_is_bound_in_pieces(gpu: &Gpu) -> Outcome {
    gpu.require("sparse_binding")?;
    let extent = vk::Extent3D {
        width: 300,
        height: 200,
        depth: 1,
    };
    let info = vk::ImageCreateInfo {
        extent,
        mip_levels: 1,
        array_layers: 1,
        ..Default::default()
    }
    .flags(vk::ImageCreateFlags::SPARSE_BINDING)
    .image_type(vk::ImageType::TYPE_2D)
    .format(vk::Format::R32_UINT)
    .samples(vk::SampleCountFlags::TYPE_1)
    .usage(vk::ImageUsageFlags::TRANSFER_SRC | vk::ImageUsageFlags::TRANSFER_DST);
    let device = &gpu.device;
    let layout = vk::ImageLayout::GENERAL;
    let image = gpu.own(device.create_image(&info, None)?, Device::destroy_image);
    let needs = device.get_image_memory_requirements(image);
    let piece = |resource_offset| {
        let memory = gpu.memory(needs.size(needs.alignment), Default::default())?;
        Ok(vk::SparseMemoryBind {
            resource_offset,
            size: needs.alignment,
            memory,
            ..Default::default()
        })
    };
    let binds = (0..needs.size)
        .step_by(needs.alignment as usize)
        .map(piece)
        .collect::<Outcome<Vec<_>>>()?;
    let images = [vk::SparseImageOpaqueMemoryBindInfo::default()
        .image(image)
        .binds(&binds)];
    let fence = gpu.fence(Default::default())?;
    let batch = [vk::BindSparseInfo::default().image_opaque_binds(&images)];
    device.queue_bind_sparse(gpu.queue, &batch, fence)?;
    gpu.wait(fence)?;

    let texels: Vec<u32> = (0..extent.width * extent.height).collect();
    let src = gpu.buffer(&texels)?;
    let dst = gpu.buffer(&vec![0u32; texels.len()])?;
    let color = vk::ImageSubresourceLayers::default()
        .aspect_mask(vk::ImageAspectFlags::COLOR)
        .layer_count(1);
    let whole = vk::ImageSubresourceRange::default()
        .aspect_mask(color.aspect_mask)
        .level_count(1)
        .layer_count(1);
    let transition = [vk::ImageMemoryBarrier::default()
        .image(image)
        .new_layout(layout)
        .subresource_range(whole)];
    let region = [vk::BufferImageCopy::default()
        .image_subresource(color)
        .image_extent(extent)];
    let all = vk::PipelineStageFlags::ALL_COMMANDS;
    gpu.execute(|commands| {
        device.cmd_pipeline_barrier(
            commands,
            all,
            all,
            Default::default(),
            &[],
            &[],
            &transition,
        );
        barrier(device, commands);
        device.cmd_copy_buffer_to_image(commands, src.handle, image, layout, &region);
    })?;
    // Binding the same blocks again would lose any texel that did not reach them.
    device.queue_bind_sparse(gpu.queue, &batch, vk::Fence::null())?;
    device.queue_wait_idle(gpu.queue)?;
    gpu.execute(|commands| {
        device.cmd_copy_image_to_buffer(commands, image, layout, dst.handle, &region)
    })?;
    ensure_same(&dst.read::<u32>(), &texels)
}

unsafe fn a_bad_bind_is_refused_whole(gpu: &Gpu) -> Outcome {
    let sparse = Sparse::new(gpu)?;
    let memory = sparse.memory(10)?;
    let ordinary = gpu.memory(sparse.requirements.memory_type_bits(1), Default::default())?;
    sparse.bind(&[sparse.run(0, memory, 0, BLOCKS)])?;
    let good = sparse.run(0, memory, 1, 1);
    let faults = [
        (sparse.run(3, memory, 0, 2), "are not within its"),
        (good.size(vk::WHOLE_SIZE), "are not within its"),
        (sparse.run(0, memory, 3, 2), "the memory has 65536 bytes"),
        (good.resource_offset(4096), "offset 4096 of the resource"),
        (good.memory_offset(4096), "offset 4096 of the memory"),
        (
            good.memory(ordinary),
            "the memory was not made for sparse binding",
        ),
    ];
    for (bad, words) in faults {
        let mut result = Ok(());
        let messages = errors_during(gpu, |_| {
            result = sparse.submit(Default::default(), &[good, bad])
        })?;
        ensure_eq!(
            (result, messages.concat().contains(words)),
            (Err(vk::Result::ERROR_UNKNOWN), true)
        );
    }
    ensure_same(&sparse.first_words()?, &[10, 11, 12, 13])
}

unsafe fn freed_memory_is_safe_to_use(gpu: &Gpu) -> Outcome {
    let sparse = Sparse::new(gpu)?;
    let info = vk::MemoryAllocateInfo::default().allocation_size(sparse.requirements.size);
    let freed = gpu.device.allocate_memory(
        &info.memory_type_index(sparse.requirements.memory_type_bits.ilog2()),
        None,
    )?;
    sparse.bind(&[sparse.run(0, freed, 0, BLOCKS)])?;
    gpu.device.free_memory(freed, None);
    // This one is likely to get the addresses that the other had.
    let next = sparse.memory(10)?;
    sparse.each_block("sparse[first] = 5")?;
    sparse.bind(&[sparse.run(0, next, 0, BLOCKS)])?;
    ensure_same(&sparse.first_words()?, &[10, 11, 12, 13])
}

pub fn cases() -> Vec<Case> {
    let mut cases = named!("api.sparse":
        blocks_come_from_any_memory_in_any_order,
        aliases_and_the_host_see_a_write,
        writes_to_unbound_blocks_harm_nothing,
        a_bind_waits_and_signals,
        an_image_is_bound_in_pieces,
    );
    let invalid = named!("api.sparse": a_bad_bind_is_refused_whole, freed_memory_is_safe_to_use);
    cases.extend(invalid.into_iter().map(Case::invalid_usage));
    cases.into_iter().map(Case::sparse).collect()
}
