//! Commands that take device addresses, from the host or from device memory.

use hornito_registry::vk;

use super::generated::ensure_lost;
use super::rig::{Rig, command, indirect_copy, range_of};
use crate::cases::image::objects::{Image, LAYOUT, Shape};
use crate::harness::{Case, Gpu, Outcome, barrier, ensure_eq};

pub fn cases() -> Vec<Case> {
    let valid = [
        Case::new(
            "launch.address.fills_updates_copies_and_dispatches",
            buffers,
        ),
        Case::new("launch.address.copies_to_and_from_an_image", images),
        Case::new("launch.indirect_copy.to_memory", indirect_to_memory),
        Case::new(
            "launch.indirect_copy.to_slices_of_an_image",
            indirect_to_image,
        ),
    ];
    let empty = Case::new("launch.address.an_empty_range_needs_no_memory", |gpu| {
        let fill = command!(gpu, PFN_vkCmdFillMemoryKHR);
        let nothing = vk::DeviceAddressRangeKHR::default();
        // SAFETY: the buffer is being recorded. The wait fails if the device is lost.
        gpu.execute(|commands| unsafe { fill(commands, &nothing, Default::default(), 7) })
    });
    let garbage = [
        garbage(
            "null",
            &["region 1", "0x0 are in no allocation"],
            |[_, to, size]| [0, to, size],
        ),
        garbage(
            "wild",
            &["region 1", "in no allocation"],
            |[from, _, size]| [from, u64::MAX - 3, size],
        ),
        garbage(
            "far",
            &["region 1", "in no allocation"],
            |[from, to, size]| [from + (1 << 32), to, size],
        ),
        garbage(
            "huge",
            &["region 1", "overrun their allocation"],
            |[from, to, _]| [from, to, u64::MAX],
        ),
    ];
    valid
        .into_iter()
        .map(Case::newer_than_layer)
        .chain([empty.invalid_usage()])
        .chain(garbage)
        .collect()
}

fn buffers(gpu: &Gpu) -> Outcome {
    let fill = command!(gpu, PFN_vkCmdFillMemoryKHR);
    let update = command!(gpu, PFN_vkCmdUpdateMemoryKHR);
    let copy = command!(gpu, PFN_vkCmdCopyMemoryKHR);
    let dispatch = command!(gpu, PFN_vkCmdDispatchIndirect2KHR);
    let rig = Rig::new(gpu)?;
    let source = gpu.buffer(&[9u32; 4])?;
    let target = gpu.buffer(&[9u32; 6])?;
    let flags = vk::AddressCommandFlagsKHR::STORAGE_BUFFER_USAGE;
    let region = vk::DeviceMemoryCopyKHR {
        src_range: range_of(&source, 4),
        src_flags: flags,
        dst_range: range_of(&target, 8),
        dst_flags: flags,
        ..Default::default()
    };
    let regions = vk::CopyDeviceMemoryInfoKHR {
        region_count: 1,
        p_regions: &region,
        ..Default::default()
    };
    let counts = vk::DispatchIndirect2InfoKHR {
        address_range: region.dst_range,
        address_flags: flags,
        ..Default::default()
    };
    // SAFETY: the buffer is being recorded, and each range is within its buffer.
    gpu.execute(|commands| unsafe {
        fill(commands, &range_of(&source, 4), flags, 2);
        barrier(&gpu.device, commands);
        update(
            commands,
            &range_of(&source, 8),
            flags,
            4,
            [5u32].as_ptr().cast(),
        );
        barrier(&gpu.device, commands);
        copy(commands, &regions);
        barrier(&gpu.device, commands);
        rig.bind(commands, 0, 1);
        dispatch(commands, &counts);
    })?;
    ensure_eq!(target.read::<u32>(), [9, 9, 2, 5, 2, 9]);
    ensure_eq!(rig.counters()[0], 20);
    Ok(())
}

fn images(gpu: &Gpu) -> Outcome {
    let to_image = command!(gpu, PFN_vkCmdCopyMemoryToImageKHR);
    let to_memory = command!(gpu, PFN_vkCmdCopyImageToMemoryKHR);
    let shape = Shape::flat(vk::Format::R32_UINT, 2, 2);
    let image = Image::new(gpu, shape, vk::ImageUsageFlags::empty())?;
    let source = gpu.buffer(&[0u32, 1, 2, 3, 4, 5])?;
    let target = gpu.buffer(&[0u32; 4])?;
    let region = |address_range, address_row_length| vk::DeviceMemoryImageCopyKHR {
        address_range,
        address_flags: vk::AddressCommandFlagsKHR::STORAGE_BUFFER_USAGE,
        address_row_length,
        image_subresource: shape.layers(0),
        image_layout: LAYOUT,
        image_extent: shape.extent(0),
        ..Default::default()
    };
    let steps = [
        (to_image, region(range_of(&source, 4), 3)),
        (to_memory, region(range_of(&target, 0), 0)),
    ];
    // SAFETY: the buffer is being recorded, and each region fits both its sides.
    gpu.execute(|commands| unsafe {
        for (copy, region) in &steps {
            let info = vk::CopyDeviceMemoryImageInfoKHR {
                image: image.handle,
                region_count: 1,
                p_regions: region,
                ..Default::default()
            };
            copy(commands, &info);
            barrier(&gpu.device, commands);
        }
    })?;
    ensure_eq!(target.read::<u32>(), [1, 2, 4, 5]);
    Ok(())
}

fn indirect_to_memory(gpu: &Gpu) -> Outcome {
    let source = gpu.buffer(&[1u32, 2, 3, 4])?;
    let target = gpu.buffer(&[0u32; 5])?;
    let regions = gpu.buffer(&[0u64; 8])?;
    let commands = gpu.record(indirect_copy(gpu, &regions, 2)?)?;
    // The regions count as they are when the copy runs. Each is followed by padding.
    regions.write(&[
        [source.address + 8, target.address, 8, u64::MAX],
        [source.address, target.address + 12, 4, u64::MAX],
    ]);
    gpu.wait(gpu.submit(&[commands])?)?;
    ensure_eq!(target.read::<u32>(), [3, 4, 0, 1, 0]);
    Ok(())
}

fn indirect_to_image(gpu: &Gpu) -> Outcome {
    let copy = command!(gpu, PFN_vkCmdCopyMemoryToImageIndirectKHR);
    let shape = Shape::new(vk::Format::R32_UINT, vk::ImageViewType::TYPE_3D, [2, 1, 3]);
    let image = Image::holding(gpu, shape, vk::ImageUsageFlags::empty(), &[0u32; 6])?;
    let source = gpu.buffer(&[7u32, 8])?;
    let slices = shape.layers(0).base_array_layer(1).layer_count(2);
    let address = [source.address as u32, (source.address >> 32) as u32];
    let subresource = [slices.aspect_mask.as_raw(), 0, 1, 2];
    let regions =
        gpu.buffer(&[&address[..], &[0, 0], &subresource, &[1, 0, 0], &[1, 1, 1]].concat())?;
    let info = vk::CopyMemoryToImageIndirectInfoKHR {
        copy_count: 1,
        copy_address_range: vk::StridedDeviceAddressRangeKHR {
            address: regions.address,
            size: regions.size,
            stride: regions.size,
        },
        dst_image: image.handle,
        dst_image_layout: LAYOUT,
        p_image_subresources: &slices,
        ..Default::default()
    };
    // SAFETY: the buffer is being recorded, and the region fits both its sides.
    gpu.execute(|commands| unsafe { copy(commands, &info) })?;
    ensure_eq!(image.download::<u32>(0)?, [0, 0, 0, 7, 0, 8]);
    Ok(())
}

/// `spoil` changes the source, the target or the size of the second region. The first must then not
/// be copied either.
fn garbage(name: &str, message: &'static [&'static str], spoil: fn([u64; 3]) -> [u64; 3]) -> Case {
    let body = move |gpu: &Gpu| {
        let source = gpu.buffer(&[1u32])?;
        let target = gpu.buffer(&[0u32])?;
        let region = [source.address, target.address, 4];
        let regions = gpu.buffer(&[region, spoil(region)])?;
        ensure_lost(gpu.execute(indirect_copy(gpu, &regions, 2)?))?;
        ensure_eq!(target.read::<u32>(), [0]);
        Ok(())
    };
    Case::new(format!("bad_input.indirect_copy.{name}"), body)
        .invalid_usage()
        .with_message(message)
}
