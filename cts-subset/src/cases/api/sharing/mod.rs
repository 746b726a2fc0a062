//! Memory, fences and semaphores that are shared with the host, another device or another process.

#[cfg(unix)]
mod descriptors;
mod host_memory;

use ash::{Device, vk};

use crate::harness::{Case, Ending, Gpu, Outcome};

pub fn cases() -> Vec<Case> {
    let areas = [
        host_memory::cases,
        #[cfg(unix)]
        descriptors::cases,
    ];
    areas.into_iter().flat_map(|area| area()).collect()
}

/// Runs a correct case under the checker, whose findings would set the exit code.
fn without_findings(case: Case) -> Case {
    let ending = Ending {
        code: 0,
        stdout: "1 passed",
        stderr: "",
    };
    case.with_setting("HORNITO_CHECK", "all")
        .with_ending(ending)
}

/// A storage buffer with memory of its own.
struct SharedBuffer {
    handle: vk::Buffer,
    #[cfg_attr(windows, expect(dead_code, reason = "only an export needs it"))]
    memory: vk::DeviceMemory,
}

impl SharedBuffer {
    /// `allocate` chains what it needs to the request for coherent memory, and makes it.
    unsafe fn new(
        gpu: &Gpu,
        size: u64,
        handle_type: vk::ExternalMemoryHandleTypeFlags,
        allocate: impl FnOnce(vk::MemoryAllocateInfo<'_>) -> Outcome<vk::DeviceMemory>,
    ) -> Outcome<Self> {
        use vk::BufferUsageFlags as Usage;
        let device = &gpu.device;
        let mut external = vk::ExternalMemoryBufferCreateInfo::default().handle_types(handle_type);
        let info = vk::BufferCreateInfo::default()
            .size(size)
            .usage(Usage::STORAGE_BUFFER | Usage::UNIFORM_TEXEL_BUFFER)
            .push_next(&mut external);
        let handle = gpu.own(device.create_buffer(&info, None)?, Device::destroy_buffer);
        let requirements = device.get_buffer_memory_requirements(handle);
        let info = vk::MemoryAllocateInfo::default()
            .allocation_size(requirements.size)
            .memory_type_index(gpu.memory_type(
                requirements,
                vk::MemoryPropertyFlags::HOST_VISIBLE | vk::MemoryPropertyFlags::HOST_COHERENT,
            )?);
        let memory = gpu.own(allocate(info)?, Device::free_memory);
        device.bind_buffer_memory(handle, memory, 0)?;
        Ok(Self { handle, memory })
    }

    fn whole(&self) -> vk::DescriptorBufferInfo {
        vk::DescriptorBufferInfo::default()
            .buffer(self.handle)
            .range(vk::WHOLE_SIZE)
    }
}
