//! Small parts of Vulkan 1.4 and of later extensions, and the older ways to name objects.

use std::ffi::{CStr, c_char, c_void};
use std::sync::Mutex;

use ash::Device;
use hornito_registry::{ext, vk};

use super::{directly, named};
use crate::cases::image::objects::{Bound, Image, LAYOUT, Shape, run};
use crate::harness::{Case, Gpu, Kernel, Outcome, ensure, ensure_eq, ensure_same, system};

unsafe fn calibrated(gpu: &Gpu) -> Outcome<[u64; 2]> {
    let commands = ext::calibrated_timestamps::Device::new(&gpu.instance, &gpu.device);
    let domains = [vk::TimeDomainEXT::DEVICE, system::CLOCK];
    let infos = domains.map(|domain| vk::CalibratedTimestampInfoEXT::default().time_domain(domain));
    let (times, _) = commands.get_calibrated_timestamps(&infos)?;
    Ok([times[0], times[1]])
}

unsafe fn calibrated_timestamps_are_those_of_queries_and_of_the_host(gpu: &Gpu) -> Outcome {
    gpu.require("VK_EXT_calibrated_timestamps")?;
    let device = &gpu.device;
    let info = vk::QueryPoolCreateInfo::default()
        .query_type(vk::QueryType::TIMESTAMP)
        .query_count(1);
    let pool = gpu.own(
        device.create_query_pool(&info, None)?,
        Device::destroy_query_pool,
    );
    let [device_before, host_before] = calibrated(gpu)?;
    gpu.execute(|commands| {
        device.cmd_reset_query_pool(commands, pool, 0, 1);
        device.cmd_write_timestamp(commands, vk::PipelineStageFlags::TRANSFER, pool, 0);
    })?;
    let host = system::clock();
    let [device_after, host_after] = calibrated(gpu)?;
    let mut queried = [0u64];
    device.get_query_pool_results(pool, 0, &mut queried, vk::QueryResultFlags::TYPE_64)?;
    for times in [
        [device_before, queried[0], device_after],
        [host_before, host, host_after],
    ] {
        ensure!(times.is_sorted(), "{times:?} are out of order");
    }
    Ok(())
}

/// `maintenance11` lets a shader treat a view of one layer as an array or not.
unsafe fn one_layer_is_also_an_array(gpu: &Gpu) -> Outcome {
    use vk::ImageViewType as Kind;
    gpu.require("maintenance11")?;
    let shape = Shape::new(vk::Format::R32_UINT, Kind::TYPE_2D_ARRAY, [2, 1, 3]);
    let usage = vk::ImageUsageFlags::STORAGE;
    let image = Image::holding(gpu, shape, usage, &[1u32, 2, 3, 4, 5, 6])?;
    let view = |kind, layer| {
        let range = shape.whole().base_array_layer(layer).layer_count(1);
        image.view_with(|info| info.view_type(kind).subresource_range(range))
    };
    let views = [[view(Kind::TYPE_2D, 1)?], [view(Kind::TYPE_2D_ARRAY, 2)?]];
    let source = "layout(binding = 2, r32ui) readonly uniform uimage2DArray array;
        layout(binding = 3, r32ui) readonly uniform uimage2D single;
        void main() {
            dst[0] = imageLoad(array, ivec3(1, 0, 0)).x;
            dst[1] = imageSize(array).z;
            dst[2] = imageLoad(single, ivec2(1, 0)).x;
        }";
    let bound = views.each_ref().map(|view| Bound::Storage(view));
    ensure_same(&run(gpu, &Kernel::glsl(1, source)?, &bound, 3)?, &[4, 1, 6])
}

/// `maintenance10` resolves depth too, here by taking the first sample.
unsafe fn depth_is_resolved(gpu: &Gpu) -> Outcome {
    gpu.require("maintenance10")?;
    let samples = vk::SampleCountFlags::TYPE_4;
    let shape = |format| Shape {
        samples,
        ..Shape::flat(format, 1, 1)
    };
    let color = Image::new(
        gpu,
        shape(vk::Format::R32_SFLOAT),
        vk::ImageUsageFlags::STORAGE,
    )?;
    let source = "layout(binding = 2, r32f) writeonly uniform image2DMS samples;
        void main() { imageStore(samples, ivec2(0), int(gid), vec4(0.125 * (gid + 1))); }";
    run(
        gpu,
        &Kernel::glsl(4, source)?,
        &[Bound::Storage(&[color.view()?])],
        0,
    )?;
    let usage = vk::ImageUsageFlags::DEPTH_STENCIL_ATTACHMENT;
    let depth = Image::new(gpu, shape(vk::Format::D32_SFLOAT), usage)?;
    let resolved = Image::new(gpu, Shape::flat(vk::Format::D32_SFLOAT, 1, 1), usage)?;
    let layers = depth.shape.layers(0);
    let extent = depth.shape.extent(0);
    let copy = vk::ImageCopy::default()
        .src_subresource(color.shape.layers(0))
        .dst_subresource(layers)
        .extent(extent);
    let device = &gpu.device;
    gpu.execute(|commands| {
        device.cmd_copy_image(
            commands,
            color.handle,
            LAYOUT,
            depth.handle,
            LAYOUT,
            &[copy],
        );
    })?;
    let regions = [vk::ImageResolve2::default()
        .src_subresource(layers)
        .dst_subresource(layers)
        .extent(extent)];
    let mode = vk::ResolveImageModeInfoKHR {
        resolve_mode: vk::ResolveModeFlags::SAMPLE_ZERO,
        ..Default::default()
    };
    let mut info = vk::ResolveImageInfo2::default()
        .src_image(depth.handle)
        .src_image_layout(LAYOUT)
        .dst_image(resolved.handle)
        .dst_image_layout(LAYOUT)
        .regions(&regions);
    info.p_next = std::ptr::from_ref(&mode).cast();
    gpu.execute(|commands| device.cmd_resolve_image2(commands, &info))?;
    ensure_same(&resolved.download::<f32>(0)?, &[0.125])
}

unsafe extern "system" fn collect_report(
    _: vk::DebugReportFlagsEXT,
    _: vk::DebugReportObjectTypeEXT,
    _: u64,
    _: usize,
    _: i32,
    _: *const c_char,
    text: *const c_char,
    reports: *mut c_void,
) -> vk::Bool32 {
    let reports = &*reports.cast::<Mutex<Vec<String>>>();
    let text = CStr::from_ptr(text).to_string_lossy();
    reports.lock().unwrap().push(text.into());
    vk::FALSE
}

#[allow(deprecated)]
unsafe fn a_report_gives_the_name_that_a_marker_set(gpu: &Gpu) -> Outcome {
    use vk::Handle;
    directly(gpu, |gpu| {
        let entry = gpu.entry();
        let names = [ext::debug_report::NAME.as_ptr()];
        let info = vk::InstanceCreateInfo::default().enabled_extension_names(&names);
        let instance = entry.create_instance(&info, None)?;
        let names = [ext::debug_marker::NAME.as_ptr()];
        let info = vk::DeviceCreateInfo::default().enabled_extension_names(&names);
        let device =
            instance.create_device(instance.enumerate_physical_devices()?[0], &info, None)?;
        let reports = Mutex::<Vec<String>>::default();
        let info = vk::DebugReportCallbackCreateInfoEXT::default()
            .flags(vk::DebugReportFlagsEXT::ERROR)
            .pfn_callback(Some(collect_report))
            .user_data(std::ptr::from_ref(&reports).cast_mut().cast());
        let debug = ext::debug_report::Instance::new(entry, &instance);
        let callback = debug.create_debug_report_callback(&info, None)?;

        let buffer = device.create_buffer(&vk::BufferCreateInfo::default().size(128), None)?;
        let name = vk::DebugMarkerObjectNameInfoEXT::default()
            .object_type(vk::DebugReportObjectTypeEXT::BUFFER)
            .object(buffer.as_raw())
            .object_name(c"weights");
        ext::debug_marker::Device::new(&instance, &device).debug_marker_set_object_name(&name)?;
        let too_little = vk::MemoryAllocateInfo::default().allocation_size(64);
        let memory = device.allocate_memory(&too_little, None)?;
        let outcome = device.bind_buffer_memory(buffer, memory, 0);

        device.destroy_buffer(buffer, None);
        device.free_memory(memory, None);
        device.destroy_device(None);
        debug.destroy_debug_report_callback(callback, None);
        instance.destroy_instance(None);
        ensure_eq!(outcome, Err(super::REFUSED));
        let reports = reports.into_inner().unwrap();
        ensure!(
            reports.len() == 1 && reports[0].contains("buffer \"weights\""),
            "the reports are {reports:?}"
        );
        Ok(())
    })
}

pub fn cases() -> Vec<Case> {
    let mut cases = named!("api.newer": calibrated_timestamps_are_those_of_queries_and_of_the_host);
    let maintenance = named!("api.newer": depth_is_resolved);
    cases.extend(maintenance.into_iter().map(Case::newer_than_layer));
    // The first leaves out the image's flag, which Hornito does not need.
    let invalid = named!("api.newer":
        one_layer_is_also_an_array,
        a_report_gives_the_name_that_a_marker_set,
    );
    cases.extend(
        invalid
            .into_iter()
            .map(|case| case.invalid_usage().isolated()),
    );
    cases
}
