//! What differs on Windows: what the device leaves out, and the ways in which a process can end.

use ash::vk;
use windows_sys::Win32::System::Threading::{ExitProcess, GetCurrentProcess, TerminateProcess};

use super::verdict::faulty;
use crate::harness::{Case, Ending, Gpu, Outcome, Stop, ensure, ensure_eq};

unsafe fn offers_no_descriptors(gpu: &Gpu) -> Outcome {
    for extension in gpu
        .instance
        .enumerate_device_extension_properties(gpu.physical)?
    {
        let name = extension.extension_name_as_c_str().unwrap_or_default();
        ensure!(!name.to_bytes().ends_with(b"_fd"), "it lists {name:?}");
    }
    let mut buffer = vk::ExternalBufferProperties::default();
    let info = vk::PhysicalDeviceExternalBufferInfo::default()
        .usage(vk::BufferUsageFlags::STORAGE_BUFFER)
        .handle_type(vk::ExternalMemoryHandleTypeFlags::OPAQUE_FD);
    gpu.instance
        .get_physical_device_external_buffer_properties(gpu.physical, &info, &mut buffer);
    ensure_eq!(
        buffer
            .external_memory_properties
            .external_memory_features
            .as_raw(),
        0
    );
    let mut fence = vk::ExternalFenceProperties::default();
    let info = vk::PhysicalDeviceExternalFenceInfo::default()
        .handle_type(vk::ExternalFenceHandleTypeFlags::OPAQUE_FD);
    gpu.instance
        .get_physical_device_external_fence_properties(gpu.physical, &info, &mut fence);
    ensure_eq!(fence.external_fence_features.as_raw(), 0);
    Ok(())
}

unsafe fn offers_no_sparse_resources(gpu: &Gpu) -> Outcome {
    let features = gpu.instance.get_physical_device_features(gpu.physical);
    let sparse = [
        features.sparse_binding,
        features.sparse_residency_buffer,
        features.sparse_residency_image2_d,
        features.sparse_residency_aliased,
        features.shader_resource_residency,
    ];
    ensure_eq!(sparse, [vk::FALSE; 5]);
    ensure_eq!(gpu.properties.limits.sparse_address_space_size, 0);
    let info = vk::BufferCreateInfo::default()
        .flags(vk::BufferCreateFlags::SPARSE_BINDING)
        .usage(vk::BufferUsageFlags::STORAGE_BUFFER)
        .size(1 << 16);
    ensure_eq!(gpu.device.create_buffer(&info, None), Err(super::REFUSED));
    Ok(())
}

unsafe fn exit_process<const CODE: u32>(gpu: &Gpu) -> Outcome {
    faulty(gpu)?;
    ExitProcess(CODE)
}

unsafe fn terminate_process(gpu: &Gpu) -> Outcome {
    faulty(gpu)?;
    TerminateProcess(GetCurrentProcess(), 0);
    Err(Stop::Failed("the process lives on".into()))
}

/// Ends through a function that it has looked up, and not through one of its own imports.
unsafe fn exit_through(gpu: &Gpu, library: &str, function: &[u8]) -> Outcome {
    faulty(gpu)?;
    let failed = |error: libloading::Error| Stop::Failed(error.to_string());
    let library = libloading::Library::new(library).map_err(failed)?;
    library
        .get::<extern "system" fn(u32) -> !>(function)
        .map_err(failed)?(0)
}

unsafe fn looked_up(gpu: &Gpu) -> Outcome {
    exit_through(gpu, "kernel32.dll", b"ExitProcess")
}

unsafe fn past_every_import(gpu: &Gpu) -> Outcome {
    exit_through(gpu, "ntdll.dll", b"RtlExitUserProcess")
}

pub fn cases() -> Vec<Case> {
    let ending = |name: &str, body: unsafe fn(&Gpu) -> Outcome, code, stderr| {
        Case::raw(format!("verdict.windows.{name}"), body)
            .invalid_usage()
            .with_setting("HORNITO_CHECK", "1")
            .with_ending(Ending {
                code,
                stdout: "",
                stderr,
            })
    };
    let with_summary = "exiting with 1 instead of 0: the process had 1 finding";
    let without_summary = "exiting with 1 instead of 0: the process had findings or errors";
    let no_limit = "Wine cannot limit a process's memory";
    vec![
        Case::raw("api.windows.offers_no_descriptors", offers_no_descriptors).hornito_only(),
        Case::raw(
            "api.windows.offers_no_sparse_resources",
            offers_no_sparse_resources,
        )
        .invalid_usage()
        .isolated(),
        ending("exit_process", exit_process::<0>, 1, with_summary),
        ending(
            "own_failure_with_a_low_byte_of_0",
            exit_process::<256>,
            256,
            "1 finding",
        ),
        ending("terminate_process", terminate_process, 1, without_summary),
        ending("looked_up", looked_up, 1, with_summary),
        ending("past_every_import", past_every_import, 1, without_summary),
        // These stand for the cases that are not built here.
        Case::new("host.out_of_memory", |_| {
            Err(Stop::Skipped(no_limit.into()))
        }),
        Case::new("api.sharing.descriptors", |_| {
            Err(Stop::Skipped("Windows has no file descriptors".into()))
        }),
    ]
}
