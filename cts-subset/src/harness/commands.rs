//! Recording, submitting and waiting.

use ash::{Device, vk};

use super::{Gpu, Outcome, Pipeline};

/// Nanoseconds after which a wait counts as a hang.
pub const PATIENCE: u64 = 60_000_000_000;

/// Orders all earlier commands before all later ones and before the host's reads.
///
/// # Safety
/// `commands` is being recorded.
pub unsafe fn barrier(device: &Device, commands: vk::CommandBuffer) {
    let access =
        vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE | vk::AccessFlags::HOST_READ;
    let memory = vk::MemoryBarrier::default()
        .src_access_mask(vk::AccessFlags::MEMORY_WRITE)
        .dst_access_mask(access);
    let all = vk::PipelineStageFlags::ALL_COMMANDS;
    let host = vk::PipelineStageFlags::HOST;
    // SAFETY: `commands` is being recorded, and the barrier names no resource.
    unsafe {
        device.cmd_pipeline_barrier(
            commands,
            all,
            all | host,
            Default::default(),
            &[memory],
            &[],
            &[],
        )
    };
}

impl Pipeline {
    /// Binds the pipeline, and `sets` from number 0.
    ///
    /// # Safety
    /// `commands` is being recorded, and the sets match the layout.
    pub unsafe fn bind(
        &self,
        device: &Device,
        commands: vk::CommandBuffer,
        sets: &[vk::DescriptorSet],
    ) {
        let compute = vk::PipelineBindPoint::COMPUTE;
        // SAFETY: `commands` is being recorded, and `sets` match `self.layout`.
        unsafe {
            device.cmd_bind_pipeline(commands, compute, self.handle);
            if !sets.is_empty() {
                device.cmd_bind_descriptor_sets(commands, compute, self.layout, 0, sets, &[]);
            }
        }
    }

    /// Sets push constants from the byte `offset`.
    ///
    /// # Safety
    /// `commands` is being recorded, and the data fits.
    pub unsafe fn push<T: bytemuck::Pod>(
        &self,
        device: &Device,
        commands: vk::CommandBuffer,
        offset: u32,
        data: &[T],
    ) {
        let bytes = bytemuck::cast_slice(data);
        // SAFETY: `commands` is being recorded, and `bytes` fit in the layout's range.
        unsafe {
            device.cmd_push_constants(
                commands,
                self.layout,
                vk::ShaderStageFlags::COMPUTE,
                offset,
                bytes,
            )
        };
    }
}

impl Gpu {
    /// A resettable command buffer, with the pool that it has to itself.
    pub fn command_buffer(
        &self,
        family: u32,
        level: vk::CommandBufferLevel,
    ) -> Outcome<(vk::CommandPool, vk::CommandBuffer)> {
        let flags = vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER;
        let pool = vk::CommandPoolCreateInfo::default()
            .flags(flags)
            .queue_family_index(family);
        // SAFETY: the structures are complete, and the pool is new.
        unsafe {
            let pool = self.own(
                self.device.create_command_pool(&pool, None)?,
                Device::destroy_command_pool,
            );
            let info = vk::CommandBufferAllocateInfo::default()
                .command_pool(pool)
                .level(level)
                .command_buffer_count(1);
            Ok((pool, self.device.allocate_command_buffers(&info)?[0]))
        }
    }

    /// Records `body` into `commands`, between two barriers, for any number of submissions.
    pub fn record_into(
        &self,
        commands: vk::CommandBuffer,
        body: impl FnOnce(vk::CommandBuffer),
    ) -> Outcome {
        let inheritance = vk::CommandBufferInheritanceInfo::default();
        let flags = vk::CommandBufferUsageFlags::SIMULTANEOUS_USE;
        let info = vk::CommandBufferBeginInfo::default()
            .flags(flags)
            .inheritance_info(&inheritance);
        // SAFETY: the buffer comes from `command_buffer`, so it can be begun again, and it is being
        // recorded.
        unsafe {
            self.device.begin_command_buffer(commands, &info)?;
            barrier(&self.device, commands);
            body(commands);
            barrier(&self.device, commands);
            Ok(self.device.end_command_buffer(commands)?)
        }
    }

    /// Records `body` into a new primary command buffer of queue family 0.
    pub fn record(&self, body: impl FnOnce(vk::CommandBuffer)) -> Outcome<vk::CommandBuffer> {
        let (_, commands) = self.command_buffer(0, vk::CommandBufferLevel::PRIMARY)?;
        self.record_into(commands, body)?;
        Ok(commands)
    }

    pub fn fence(&self, flags: vk::FenceCreateFlags) -> Outcome<vk::Fence> {
        let info = vk::FenceCreateInfo::default().flags(flags);
        // SAFETY: the structure is complete, and the fence is new.
        Ok(unsafe {
            self.own(
                self.device.create_fence(&info, None)?,
                Device::destroy_fence,
            )
        })
    }

    /// Submits command buffers, and returns the fence that they signal.
    pub fn submit(&self, commands: &[vk::CommandBuffer]) -> Outcome<vk::Fence> {
        let fence = self.fence(vk::FenceCreateFlags::empty())?;
        // SAFETY: the buffers are recorded, and a case submits from one thread.
        unsafe {
            self.device.queue_submit(
                self.queue,
                &[vk::SubmitInfo::default().command_buffers(commands)],
                fence,
            )
        }?;
        Ok(fence)
    }

    pub fn wait(&self, fence: vk::Fence) -> Outcome {
        // SAFETY: the fence lasts until the case ends.
        Ok(unsafe { self.device.wait_for_fences(&[fence], true, PATIENCE) }?)
    }

    /// Records commands, submits them and waits for them.
    pub fn execute(&self, body: impl FnOnce(vk::CommandBuffer)) -> Outcome {
        self.wait(self.submit(&[self.record(body)?])?)
    }

    /// Runs one dispatch to its end.
    pub fn dispatch(
        &self,
        pipeline: Pipeline,
        sets: &[vk::DescriptorSet],
        push: &[u32],
        [x, y, z]: [u32; 3],
    ) -> Outcome {
        // SAFETY: the buffer is being recorded, and the case has made the sets for this pipeline.
        self.execute(|commands| unsafe {
            pipeline.bind(&self.device, commands, sets);
            if !push.is_empty() {
                pipeline.push(&self.device, commands, 0, push);
            }
            self.device.cmd_dispatch(commands, x, y, z);
        })
    }
}
