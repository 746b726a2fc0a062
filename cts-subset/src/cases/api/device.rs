//! The instance, the device, what they say of themselves, and Hornito's settings.

use std::ffi::CStr;

use ash::{khr, vk};

use super::{Log, named};
use crate::harness::{Case, Gpu, Kernel, Outcome, PATIENCE, compile, ensure, ensure_eq, system};

unsafe fn offers(gpu: &Gpu, name: &CStr) -> Outcome<bool> {
    let mut extensions = gpu
        .instance
        .enumerate_device_extension_properties(gpu.physical)?;
    extensions.extend(gpu.entry().enumerate_instance_extension_properties(None)?);
    Ok(extensions
        .iter()
        .any(|extension| extension.extension_name_as_c_str() == Ok(name)))
}

unsafe fn queue_flags(gpu: &Gpu) -> Vec<vk::QueueFlags> {
    gpu.instance
        .get_physical_device_queue_family_properties(gpu.physical)
        .iter()
        .map(|f| f.queue_flags)
        .collect()
}

unsafe fn try_device(gpu: &Gpu, info: vk::DeviceCreateInfo<'_>) -> Result<ash::Device, vk::Result> {
    let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
    let info = vk::DeviceCreateInfo {
        queue_create_info_count: 1,
        p_queue_create_infos: queues.as_ptr(),
        ..info
    };
    gpu.instance.create_device(gpu.physical, &info, None)
}

unsafe fn short_enumeration_is_incomplete(gpu: &Gpu) -> Outcome {
    let mut extensions = [vk::ExtensionProperties::default(); 2];
    let mut count = 1;
    let enumerate = gpu.instance.fp_v1_0().enumerate_device_extension_properties;
    ensure_eq!(
        enumerate(
            gpu.physical,
            std::ptr::null(),
            &mut count,
            extensions.as_mut_ptr()
        ),
        vk::Result::INCOMPLETE
    );
    ensure_eq!(
        (
            count,
            extensions[0].spec_version > 0,
            extensions[1].spec_version
        ),
        (1, true, 0)
    );
    Ok(())
}

unsafe fn one_group_holds_the_device(gpu: &Gpu) -> Outcome {
    let mut groups = vec![Default::default(); gpu.instance.enumerate_physical_device_groups_len()?];
    gpu.instance.enumerate_physical_device_groups(&mut groups)?;
    ensure_eq!(
        (groups.len(), groups[0].physical_devices_as_slice()),
        (1, &[gpu.physical][..])
    );
    Ok(())
}

unsafe fn commands_are_found_by_name(gpu: &Gpu) -> Outcome {
    let found = |name: &CStr| {
        gpu.instance
            .get_device_proc_addr(gpu.device.handle(), name.as_ptr())
            .is_some()
    };
    let names = [
        c"vkCmdDispatch",
        c"vkCmdDispatchBase",
        c"vkWaitSemaphores",
        c"vkQueueSubmit2",
        c"vkNoSuchCommand",
    ];
    ensure_eq!(names.map(found), [true, true, true, true, false]);
    Ok(())
}

unsafe fn promoted_commands_keep_their_names(gpu: &Gpu) -> Outcome {
    let names = [
        khr::maintenance1::NAME,
        khr::timeline_semaphore::NAME,
        khr::synchronization2::NAME,
    ]
    .map(CStr::as_ptr);
    let device = try_device(
        gpu,
        vk::DeviceCreateInfo::default().enabled_extension_names(&names),
    )?;
    let found = |name: &CStr| {
        gpu.instance
            .get_device_proc_addr(device.handle(), name.as_ptr())
            .is_some()
    };
    ensure_eq!(
        [
            c"vkTrimCommandPoolKHR",
            c"vkWaitSemaphoresKHR",
            c"vkQueueSubmit2KHR"
        ]
        .map(found),
        [true; 3]
    );
    device.destroy_device(None);
    Ok(())
}

unsafe fn queues_are_the_same_by_either_command(gpu: &Gpu) -> Outcome {
    ensure!(
        queue_flags(gpu)[0].contains(vk::QueueFlags::COMPUTE),
        "family 0 cannot compute"
    );
    ensure_eq!(
        gpu.device
            .get_device_queue2(&vk::DeviceQueueInfo2::default()),
        gpu.queue
    );
    Ok(())
}

unsafe fn promoted_properties_agree(gpu: &Gpu) -> Outcome {
    let core = gpu.query::<vk::PhysicalDeviceVulkan11Properties<'_>>();
    let subgroup = gpu.query::<vk::PhysicalDeviceSubgroupProperties<'_>>();
    ensure_eq!(
        (subgroup.subgroup_size, subgroup.supported_operations),
        (core.subgroup_size, core.subgroup_supported_operations)
    );
    ensure_eq!(
        gpu.query::<vk::PhysicalDeviceIDProperties<'_>>()
            .device_uuid,
        core.device_uuid
    );
    let core = gpu.query::<vk::PhysicalDeviceVulkan13Properties<'_>>();
    let sizes = gpu.query::<vk::PhysicalDeviceSubgroupSizeControlProperties<'_>>();
    ensure_eq!(
        (sizes.min_subgroup_size, sizes.max_subgroup_size),
        (core.min_subgroup_size, core.max_subgroup_size)
    );
    ensure_eq!(
        gpu.query::<vk::PhysicalDeviceMaintenance4Properties<'_>>()
            .max_buffer_size,
        core.max_buffer_size
    );
    Ok(())
}

unsafe fn absent_extension_is_refused(gpu: &Gpu) -> Outcome {
    let names = [c"VK_KHR_no_such_extension".as_ptr()];
    let info = vk::DeviceCreateInfo::default().enabled_extension_names(&names);
    ensure_eq!(
        try_device(gpu, info).err(),
        Some(vk::Result::ERROR_EXTENSION_NOT_PRESENT)
    );
    let info = vk::InstanceCreateInfo::default().enabled_extension_names(&names);
    ensure_eq!(
        gpu.entry().create_instance(&info, None).err(),
        Some(vk::Result::ERROR_EXTENSION_NOT_PRESENT)
    );
    Ok(())
}

unsafe fn absent_feature_is_refused(gpu: &Gpu) -> Outcome {
    let features = vk::PhysicalDeviceFeatures::default().sparse_residency16_samples(true);
    let info = vk::DeviceCreateInfo::default().enabled_features(&features);
    ensure_eq!(
        try_device(gpu, info).err(),
        Some(vk::Result::ERROR_FEATURE_NOT_PRESENT)
    );
    Ok(())
}

unsafe fn unknown_structure_is_skipped(gpu: &Gpu) -> Outcome {
    let mut known = vk::PhysicalDeviceSubgroupProperties::default();
    let s_type = vk::StructureType::from_raw(1_999_999_000);
    let mut unknown = vk::BaseOutStructure {
        s_type,
        p_next: (&raw mut known).cast(),
        ..Default::default()
    };
    let mut chain = vk::PhysicalDeviceProperties2 {
        p_next: (&raw mut unknown).cast(),
        ..Default::default()
    };
    gpu.instance
        .get_physical_device_properties2(gpu.physical, &mut chain);
    ensure_eq!((unknown.s_type, known.subgroup_size), (s_type, 32));
    Ok(())
}

unsafe fn limits_match_a_desktop_gpu(gpu: &Gpu) -> Outcome {
    let limits = gpu.properties.limits;
    ensure!(
        limits.max_compute_work_group_invocations >= 1024,
        "too few invocations"
    );
    ensure!(
        limits.max_compute_shared_memory_size >= 64 << 10,
        "too little shared memory"
    );
    ensure!(
        limits.max_push_constants_size >= 256,
        "too few push constants"
    );
    ensure!(
        limits.max_storage_buffer_range >= 1 << 31,
        "too short a storage range"
    );
    Ok(())
}

unsafe fn is_an_uncertified_cpu(gpu: &Gpu) -> Outcome {
    let version = gpu
        .query::<vk::PhysicalDeviceDriverProperties<'_>>()
        .conformance_version;
    ensure_eq!(
        [
            version.major,
            version.minor,
            version.subminor,
            version.patch
        ],
        [0; 4]
    );
    ensure_eq!(gpu.properties.device_type, vk::PhysicalDeviceType::CPU);
    Ok(())
}

/// Checks what strict mode changes: the queue families, the presentation extensions, and how the
/// device shows itself to ggml and to wgpu.
unsafe fn profile<const STRICT: bool>(gpu: &Gpu) -> Outcome {
    let compute = vk::QueueFlags::COMPUTE
        | vk::QueueFlags::TRANSFER
        | if cfg!(windows) {
            vk::QueueFlags::empty()
        } else {
            vk::QueueFlags::SPARSE_BINDING
        };
    ensure_eq!(
        queue_flags(gpu),
        [
            if STRICT {
                compute
            } else {
                compute | vk::QueueFlags::GRAPHICS
            },
            compute
        ]
    );
    for name in [
        khr::surface::NAME,
        system::SURFACE,
        khr::swapchain::NAME,
        khr::swapchain_mutable_format::NAME,
    ] {
        ensure_eq!((name, offers(gpu, name)?), (name, !STRICT));
    }
    let features = gpu.instance.get_physical_device_features(gpu.physical);
    let demanded_by_webgpu = [
        features.depth_bias_clamp,
        features.fragment_stores_and_atomics,
        features.full_draw_index_uint32,
        features.independent_blend,
        features.sample_rate_shading,
    ];
    // Vulkan 1.4 requires them of the strict device too.
    ensure_eq!(demanded_by_webgpu, [vk::TRUE; 5]);
    let seen_by = |application: vk::ApplicationInfo<'_>| -> Outcome<_> {
        let application = application.api_version(vk::API_VERSION_1_3);
        let instance = gpu.entry().create_instance(
            &vk::InstanceCreateInfo::default().application_info(&application),
            None,
        )?;
        let mut driver = vk::PhysicalDeviceDriverProperties::default();
        let mut all = vk::PhysicalDeviceProperties2::default().push_next(&mut driver);
        let physical = instance.enumerate_physical_devices()?[0];
        instance.get_physical_device_properties2(physical, &mut all);
        instance.destroy_instance(None);
        let properties = all.properties;
        ensure_eq!(properties.api_version, gpu.properties.api_version);
        ensure_eq!(driver.conformance_version.major, 0);
        Ok((
            properties.device_type,
            driver.driver_id == vk::DriverId::MOLTENVK,
        ))
    };
    let cpu = vk::PhysicalDeviceType::CPU;
    let virtual_gpu = vk::PhysicalDeviceType::VIRTUAL_GPU;
    let ggml = vk::ApplicationInfo::default().application_name(c"ggml-vulkan");
    ensure_eq!(
        seen_by(ggml)?,
        (if STRICT { cpu } else { virtual_gpu }, false)
    );
    ensure_eq!(
        seen_by(vk::ApplicationInfo::default().engine_name(c"wgpu-hal"))?,
        (cpu, !STRICT)
    );
    Log::new(gpu)?.check_runs(gpu)
}

/// Checks the smallest, the default and the largest subgroup size, and that a shader gets the
/// default one.
fn check_subgroup_sizes(gpu: &Gpu, expected: [u32; 3]) -> Outcome {
    let sizes = gpu.query::<vk::PhysicalDeviceSubgroupSizeControlProperties<'_>>();
    let default = gpu
        .query::<vk::PhysicalDeviceSubgroupProperties<'_>>()
        .subgroup_size;
    ensure_eq!(
        [sizes.min_subgroup_size, default, sizes.max_subgroup_size],
        expected
    );
    Kernel::glsl(128, "void main() { dst[gid] = subgroupAdd(1u); }")?.check(
        gpu,
        &[0],
        [default; 128],
    )
}

/// With one worker, even a racy shader gives the same result each time.
fn repeats_exactly(gpu: &Gpu) -> Outcome {
    let kernel =
        Kernel::glsl(64, "void main() { dst[gid + 1] = atomicAdd(dst[0], 1); }")?.groups(4000);
    let run = || kernel.run(gpu, &[0u32], &vec![0u32; 256_001]);
    let first = run()?;
    ensure!(first[0] == 256_000 && first == run()?, "two runs differ");
    Ok(())
}

fn endless_loop_loses_the_device(gpu: &Gpu) -> Outcome {
    let log = Log::with(gpu, &compile::glsl(super::ENDLESS)?, &Default::default())?;
    // SAFETY: the log was made on this device, and the fence lasts until the case ends.
    let waited = unsafe {
        gpu.device
            .wait_for_fences(&[gpu.submit(&[log.appending(gpu, 0)?])?], true, PATIENCE)
    };
    ensure_eq!(waited, Err(vk::Result::ERROR_DEVICE_LOST));
    Ok(())
}

fn update_after_bind_allows_as_many_resources(gpu: &Gpu) -> Outcome {
    let after_bind = gpu
        .query::<vk::PhysicalDeviceVulkan12Properties<'_>>()
        .max_per_stage_update_after_bind_resources;
    let plain = gpu.properties.limits.max_per_stage_resources;
    ensure!(
        after_bind >= plain,
        "{after_bind} resources may be updated after binding, of {plain}"
    );
    Ok(())
}

pub fn cases() -> Vec<Case> {
    let mut cases = named!("api.device":
        update_after_bind_allows_as_many_resources,
        short_enumeration_is_incomplete,
        one_group_holds_the_device,
        commands_are_found_by_name,
        promoted_commands_keep_their_names,
        queues_are_the_same_by_either_command,
        promoted_properties_agree,
    );
    let refusals = named!("api.device":
        absent_extension_is_refused,
        absent_feature_is_refused,
        unknown_structure_is_skipped,
    );
    cases.extend(refusals.into_iter().map(Case::invalid_usage));
    cases.extend(
        named!("api.device": limits_match_a_desktop_gpu, is_an_uncertified_cpu)
            .into_iter()
            .map(Case::hornito_only),
    );
    const SIZE: &str = "HORNITO_SUBGROUP_SIZE";
    cases.extend([
        Case::raw("settings.strict.off", profile::<false>).with_setting("HORNITO_STRICT", "0"),
        Case::raw("settings.strict.on", profile::<true>).with_setting("HORNITO_STRICT", "1"),
        Case::new("settings.subgroup_size.4", |gpu| {
            check_subgroup_sizes(gpu, [4; 3])
        })
        .with_setting(SIZE, "4"),
        Case::new("settings.subgroup_size.128", |gpu| {
            check_subgroup_sizes(gpu, [128; 3])
        })
        .with_setting(SIZE, "128"),
        Case::new("settings.threads.one", repeats_exactly).with_setting("HORNITO_THREADS", "1"),
        Case::new("settings.timeout", endless_loop_loses_the_device)
            .with_setting("HORNITO_TIMEOUT", "0.2")
            .with_message(&["time limit"])
            .invalid_usage(),
    ]);
    cases
}
