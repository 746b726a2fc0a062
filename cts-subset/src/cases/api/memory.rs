//! Device memory and buffers.

use ash::vk;

use super::{STORAGE, named};
use crate::harness::{Case, Gpu, Kernel, Outcome, ensure, ensure_eq, ensure_same};

const VISIBLE: vk::MemoryPropertyFlags = vk::MemoryPropertyFlags::HOST_VISIBLE;

unsafe fn buffers_share_an_allocation(gpu: &Gpu) -> Outcome {
    let buffers = [gpu.unbound_buffer(256)?, gpu.unbound_buffer(256)?];
    let requirements = gpu.device.get_buffer_memory_requirements(buffers[0]);
    let memory = gpu.memory(requirements.size(8192), VISIBLE)?;
    let bind = |i: usize| {
        vk::BindBufferMemoryInfo::default()
            .buffer(buffers[i])
            .memory(memory)
            .memory_offset(4096 + 1024 * i as u64)
    };
    gpu.device.bind_buffer_memory2(&[bind(0), bind(1)])?;
    let [first, second] = buffers.map(|b| {
        gpu.device
            .get_buffer_device_address(&vk::BufferDeviceAddressInfo::default().buffer(b))
    });
    ensure!(
        first != 0 && first != second,
        "the addresses are {first:#x} and {second:#x}"
    );

    let mapped = gpu
        .device
        .map_memory(memory, 4096, vk::WHOLE_SIZE, Default::default())?
        .cast::<[u32; 1024]>();
    ensure!(
        mapped
            .addr()
            .is_multiple_of(gpu.properties.limits.min_memory_map_alignment),
        "{mapped:?} is misaligned"
    );
    let mut expected: [u32; 1024] = std::array::from_fn(|i| i as u32);
    mapped.write(expected);
    let range = [vk::MappedMemoryRange::default()
        .memory(memory)
        .offset(4096)
        .size(vk::WHOLE_SIZE)];
    gpu.device.flush_mapped_memory_ranges(&range)?;
    let bindings = buffers.map(|buffer| {
        (
            STORAGE,
            vk::DescriptorBufferInfo {
                buffer,
                offset: 0,
                range: 256,
            },
        )
    });
    Kernel::glsl(64, "void main() { dst[gid] = src[gid]; }")?.dispatch(gpu, &bindings)?;
    gpu.device.invalidate_mapped_memory_ranges(&range)?;
    expected.copy_within(..64, 256);
    ensure_same(&mapped.read(), &expected)
}

unsafe fn contents_survive_unmapping(gpu: &Gpu) -> Outcome {
    let memory = gpu.memory(
        vk::MemoryRequirements {
            size: 64,
            alignment: 1,
            memory_type_bits: !0,
        },
        VISIBLE,
    )?;
    gpu.device
        .map_memory(memory, 0, 64, Default::default())?
        .cast::<[u32; 2]>()
        .write([1, 2]);
    gpu.device.unmap_memory(memory);
    ensure_eq!(
        gpu.device
            .map_memory(memory, 4, 4, Default::default())?
            .cast::<u32>()
            .read(),
        2
    );
    Ok(())
}

unsafe fn requirements_agree(gpu: &Gpu) -> Outcome {
    let info = vk::BufferCreateInfo::default()
        .size(1001)
        .usage(vk::BufferUsageFlags::STORAGE_BUFFER);
    let buffer = gpu.own(
        gpu.device.create_buffer(&info, None)?,
        ash::Device::destroy_buffer,
    );
    let mut made = vk::MemoryRequirements2::default();
    let mut planned = vk::MemoryRequirements2::default();
    gpu.device.get_buffer_memory_requirements2(
        &vk::BufferMemoryRequirementsInfo2::default().buffer(buffer),
        &mut made,
    );
    gpu.device.get_device_buffer_memory_requirements(
        &vk::DeviceBufferMemoryRequirements::default().create_info(&info),
        &mut planned,
    );
    let all = [
        gpu.device.get_buffer_memory_requirements(buffer),
        made.memory_requirements,
        planned.memory_requirements,
    ];
    let [plain, made, planned] = all.map(|r| (r.size, r.alignment, r.memory_type_bits));
    ensure_eq!([made, planned], [plain; 2]);
    ensure!(
        plain.0 >= 1001 && plain.1.is_power_of_two() && plain.2 != 0,
        "the requirements are {plain:?}"
    );
    Ok(())
}

unsafe fn budget_is_within_the_heap(gpu: &Gpu) -> Outcome {
    gpu.require("VK_EXT_memory_budget")?;
    let mut budget = vk::PhysicalDeviceMemoryBudgetPropertiesEXT::default();
    let mut properties = vk::PhysicalDeviceMemoryProperties2::default().push_next(&mut budget);
    gpu.instance
        .get_physical_device_memory_properties2(gpu.physical, &mut properties);
    let heap = properties.memory_properties.memory_heaps[0].size;
    ensure!(
        (1..=heap).contains(&budget.heap_budget[0]),
        "a budget of {} in a heap of {heap}",
        budget.heap_budget[0]
    );
    Ok(())
}

unsafe fn sizes_are_rounded_to_64(gpu: &Gpu) -> Outcome {
    ensure_eq!(
        gpu.device
            .get_buffer_memory_requirements(gpu.unbound_buffer(66 * 66 * 4)?)
            .size,
        17472
    );
    Ok(())
}

/// Offsets above 2^31 bytes must not be taken as negative. Only the pages that are touched cost
/// anything.
unsafe fn storage_range_of_3_gib(gpu: &Gpu) -> Outcome {
    let range = u64::from(gpu.properties.limits.max_storage_buffer_range).min(3 << 30);
    let big = gpu.unbound_buffer(range)?;
    let dst = gpu.buffer(&[0u32; 64])?;
    gpu.device.bind_buffer_memory(
        big,
        gpu.memory(gpu.device.get_buffer_memory_requirements(big), VISIBLE)?,
        0,
    )?;
    let source = "layout(binding = 2) coherent buffer Big { uint big[]; };
        void main() {
            uint step = big.length() / 64, last = big.length() - 1;
            big[last - lid * step] = lid + 1; memoryBarrierBuffer(); barrier();
            dst[lid] = big[last - (63 - lid) * step];
        }";
    let bindings = [
        dst.whole(),
        dst.whole(),
        vk::DescriptorBufferInfo {
            buffer: big,
            offset: 0,
            range,
        },
    ];
    Kernel::glsl(64, source)?.dispatch(gpu, &bindings.map(|buffer| (STORAGE, buffer)))?;
    ensure_same(&dst.read::<u32>(), &(1..=64).rev().collect::<Vec<_>>())
}

unsafe fn impossible_allocation_is_refused(gpu: &Gpu) -> Outcome {
    let info = vk::MemoryAllocateInfo::default().allocation_size(1 << 60);
    ensure_eq!(
        gpu.device.allocate_memory(&info, None),
        Err(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY)
    );
    Ok(())
}

pub fn cases() -> Vec<Case> {
    let mut cases = named!("api.memory":
        buffers_share_an_allocation,
        contents_survive_unmapping,
        requirements_agree,
        budget_is_within_the_heap,
    );
    cases.extend(
        named!("api.memory": sizes_are_rounded_to_64, storage_range_of_3_gib)
            .into_iter()
            .map(Case::hornito_only),
    );
    cases.extend(
        named!("api.memory": impossible_allocation_is_refused)
            .into_iter()
            .map(Case::invalid_usage),
    );
    cases
}
