//! Defects in what the app gives to a shader: its descriptors, device addresses and memory.

use std::ffi::CStr;

use ash::{ext, vk};

use super::{checked, kernel, messages, pair, run};
use crate::cases::image::objects::{self, Bound, Descriptors, Image, Shape};
use crate::harness::{Case, Gpu, Kernel, Outcome, Pipeline, Stop, binding, ensure};

const STORAGE: vk::DescriptorType = vk::DescriptorType::STORAGE_BUFFER;
const COPY: &str = "void main() { dst[lid] = src[lid]; }";

pub fn cases() -> Vec<Case> {
    let endless = |name, source: &'static str| {
        let body = move |gpu: &Gpu, is_bad| {
            let outcome = run(
                gpu,
                &kernel(&source.replace('@', if is_bad { "2" } else { "1" }))?,
            );
            if is_bad {
                ensure_lost(outcome)
            } else {
                outcome.map(drop)
            }
        };
        pair(name, body)
            .with_setting("HORNITO_TIMEOUT", "1")
            .with_setting("HORNITO_CHECK", "")
    };
    vec![
        pair("descriptor.index", |gpu, is_bad| {
            descriptor_array(gpu, if is_bad { 3 } else { 2 }, 2)
        }),
        pair("descriptor.unwritten", |gpu, is_bad| {
            descriptor_array(gpu, 2, if is_bad { 1 } else { 2 })
        }),
        pair("descriptor.destroyed", destroyed_buffer),
        pair("descriptor.wrong_type", wrong_type),
        pair("out_of_bounds.address", |gpu, is_bad| {
            through_address(gpu, 4, if is_bad { 4 } else { 0 }, false)
        }),
        pair("out_of_bounds.freed_address", |gpu, is_bad| {
            through_address(gpu, 4, 0, is_bad)
        }),
        pair("out_of_bounds.wrapped_address", |gpu, is_bad| {
            let step = if is_bad { "uint(back)" } else { "back" };
            with_address(
                gpu,
                &format!("int back = -4; dst[lid] = Words(base + 8 + {step}).v[0];"),
            )
        }),
        pair("out_of_bounds.wrapped_address_index", |gpu, is_bad| {
            with_address(
                gpu,
                &format!(
                    "Words(base).v[lid + {}] = 1;",
                    if is_bad { "0x40000000" } else { "0" }
                ),
            )
        }),
        pair("out_of_bounds.wrapped_address_atomic", |gpu, is_bad| {
            with_address(
                gpu,
                &format!(
                    "atomicAdd(Words(base).v[{}], 1);",
                    if is_bad { "0x40000001" } else { "1" }
                ),
            )
        }),
        pair("misaligned.declared", |gpu, is_bad| {
            through_address(gpu, 16, if is_bad { -4 } else { -16 }, false)
        }),
        pair("misaligned.scalar", |gpu, is_bad| {
            through_address(gpu, 4, if is_bad { -2 } else { -4 }, false)
        }),
        pair("uninitialized.buffer", unwritten_buffer),
        pair("uninitialized.push_constant", |gpu, is_bad| {
            push(gpu, "last", 16, if is_bad { 3 } else { 4 })
        }),
        pair("uninitialized.push_constant_range", |gpu, is_bad| {
            push(gpu, "last", if is_bad { 12 } else { 16 }, 4)
        }),
        pair("uninitialized.indexed_push_constant", |gpu, is_bad| {
            push(gpu, "first[lid % 2]", 16, if is_bad { 1 } else { 2 })
        }),
        pair("uninitialized.push_constant_on_a_branch", |gpu, is_bad| {
            push(
                gpu,
                if is_bad {
                    "lid < 63 ? first[0] : last"
                } else {
                    "lid < src[64] ? first[0] : last"
                },
                16,
                1,
            )
        }),
        pair("uninitialized.copied_bytes", copied_bytes),
        pair("uninitialized.texel_buffer", unwritten_texels),
        pair("descriptor.immutable_sampler", destroyed_immutable_sampler),
        pair("limit.indirect", indirect_beyond_limit),
        pair("descriptor.length_alone", length_alone),
        pair("descriptor.freed_texels", freed_texels),
        pair("misaligned.struct", misaligned_struct),
        checked("timeout.outer_loop", outer_loop).with_setting("HORNITO_TIMEOUT", "1"),
        endless(
            "timeout.counter",
            "void main() { for (uint left = src[lid]; left != 0; left -= @) atomicAdd(dst[lid], 1); }",
        ),
        endless(
            "timeout.spin",
            "void main() { atomicMax(dst[0], 1); while (lid == 9 && atomicOr(dst[0], 0) != @) {} }",
        ),
    ]
}

pub(super) fn ensure_lost<T: std::fmt::Debug>(outcome: Outcome<T>) -> Outcome {
    ensure!(
        matches!(&outcome, Err(Stop::Failed(why)) if why.contains("DEVICE_LOST")),
        "the dispatch gave {outcome:?}"
    );
    Ok(())
}

/// Time may run out in either loop, and the one that never ends must be named.
fn outer_loop(gpu: &Gpu) -> Outcome {
    let kernel = kernel(
        "uint sum(uint count) {
            uint total = 0;
            for (uint i = 0; i < count; i++) total += src[i];
            return total;
        }
        void main() {
            for (uint left = src[1]; left != 0; left -= 2) {
                dst[lid] += sum(src[250]);
            }
        }",
    )?;
    let found = messages(gpu, || ensure_lost(run(gpu, &kernel)))?;
    ensure!(
        found
            .iter()
            .any(|text| text.contains("timeout") && text.contains("--> shader:7")),
        "found {found:?}"
    );
    Ok(())
}

/// A buffer of 64 words that the host has never mapped, and its memory. Nothing destroys either.
pub(super) fn unmapped(gpu: &Gpu) -> Outcome<(vk::Buffer, vk::DeviceMemory)> {
    use vk::BufferUsageFlags as Usage;
    let usage = Usage::STORAGE_BUFFER
        | Usage::UNIFORM_TEXEL_BUFFER
        | Usage::TRANSFER_SRC
        | Usage::TRANSFER_DST
        | Usage::SHADER_DEVICE_ADDRESS;
    // SAFETY: the memory is made for the buffer, and is bound once.
    unsafe {
        let buffer = gpu.device.create_buffer(
            &vk::BufferCreateInfo::default().size(256).usage(usage),
            None,
        )?;
        let memory = gpu.device.allocate_memory(
            &vk::MemoryAllocateInfo::default().allocation_size(1024),
            None,
        )?;
        gpu.device.bind_buffer_memory(buffer, memory, 512)?;
        Ok((buffer, memory))
    }
}

/// As [`unmapped`], with its first `bytes` bytes filled.
fn filled(gpu: &Gpu, bytes: u64) -> Outcome<(vk::DescriptorBufferInfo, vk::DeviceMemory)> {
    let (buffer, memory) = unmapped(gpu)?;
    // SAFETY: the commands are being recorded.
    gpu.execute(|commands| unsafe { gpu.device.cmd_fill_buffer(commands, buffer, 0, bytes, 1) })?;
    Ok((
        vk::DescriptorBufferInfo {
            buffer,
            offset: 0,
            range: vk::WHOLE_SIZE,
        },
        memory,
    ))
}

/// A named pipeline that copies 64 words, and its set.
pub(super) fn copier(
    gpu: &Gpu,
    name: &CStr,
    buffers: [vk::DescriptorBufferInfo; 2],
) -> Outcome<(Pipeline, vk::DescriptorSet)> {
    let (layout, set) = gpu.buffer_set(&buffers.map(|buffer| (STORAGE, buffer)))?;
    let pipeline = gpu.pipeline(&kernel(COPY)?.words, &[layout], &Default::default())?;
    let info = vk::DebugUtilsObjectNameInfoEXT::default()
        .object_handle(pipeline.handle)
        .object_name(name);
    // SAFETY: the pipeline is live.
    unsafe {
        ext::debug_utils::Device::new(&gpu.instance, &gpu.device).set_debug_utils_object_name(&info)
    }?;
    Ok((pipeline, set))
}

/// The shader uses `used` elements of an array of two, of which `written` are written.
fn descriptor_array(gpu: &Gpu, used: u32, written: usize) -> Outcome {
    let kernel = kernel(&format!(
        "layout(binding = 2) buffer Part {{ uint value; }} parts[];
        void main() {{ dst[lid] = parts[nonuniformEXT(lid % {used})].value; }}"
    ))?;
    let layout = gpu.set_layout(&[binding(1, STORAGE, 1), binding(2, STORAGE, 2)])?;
    let set = gpu.set(layout)?;
    let part = gpu.buffer(&[1u32])?;
    let dst = gpu.buffer(&[0u32; 64])?;
    gpu.write_set(set, 1, STORAGE, &[dst.whole()]);
    gpu.write_set(set, 2, STORAGE, &vec![part.whole(); written]);
    gpu.dispatch(
        gpu.pipeline(&kernel.words, &[layout], &kernel.options)?,
        &[set],
        &[],
        [1; 3],
    )
}

fn destroyed_buffer(gpu: &Gpu, is_bad: bool) -> Outcome {
    let (src, _) = filled(gpu, 256)?;
    let (pipeline, set) = copier(gpu, c"copy", [src, gpu.buffer(&[0u32; 64])?.whole()])?;
    if is_bad {
        // SAFETY: the device is idle, and Hornito survives a stale descriptor.
        unsafe { gpu.device.destroy_buffer(src.buffer, None) };
    }
    gpu.dispatch(pipeline, &[set], &[], [1; 3])
}

fn wrong_type(gpu: &Gpu, is_bad: bool) -> Outcome {
    let [src, dst] = [
        gpu.buffer(&[0u32; 64])?.whole(),
        gpu.buffer(&[0u32; 64])?.whole(),
    ];
    let (pipeline, set) = copier(gpu, c"copy", [src, dst])?;
    let (_, other) =
        gpu.buffer_set(&[(vk::DescriptorType::UNIFORM_BUFFER, src), (STORAGE, dst)])?;
    gpu.dispatch(pipeline, &[if is_bad { other } else { set }], &[], [1; 3])
}

/// Reads the word that lies `distance` bytes after the last aligned one of a buffer.
fn through_address(gpu: &Gpu, alignment: u64, distance: i64, is_freed: bool) -> Outcome {
    let (info, memory) = filled(gpu, 256)?;
    // SAFETY: the device is idle, and Hornito survives a stale address.
    let start = unsafe {
        let start = gpu
            .device
            .get_buffer_device_address(&vk::BufferDeviceAddressInfo::default().buffer(info.buffer));
        is_freed.then(|| gpu.device.free_memory(memory, None));
        start
    };
    let kernel = kernel(&format!(
        "layout(buffer_reference, buffer_reference_align = {alignment}) buffer Cell {{ uint value; }};
        layout(push_constant) uniform Push {{ Cell cell; }};
        void main() {{ dst[lid] = cell.value; }}"
    ))?;
    let address = (start + 256 - alignment).wrapping_add_signed(distance);
    run(
        gpu,
        &Kernel {
            push: vec![address as u32, (address >> 32) as u32],
            ..kernel
        },
    )
    .map(drop)
}

/// Runs statements that have `base`, the address of 64 words.
fn with_address(gpu: &Gpu, statements: &str) -> Outcome {
    let kernel = kernel(&format!(
        "layout(buffer_reference, buffer_reference_align = 4) buffer Words {{ uint v[]; }};
        layout(push_constant) uniform Push {{ uint64_t base; }};
        void main() {{ {statements} }}"
    ))?;
    let push = bytemuck::pod_collect_to_vec(&[gpu.buffer(&[0u32; 64])?.address]);
    run(gpu, &Kernel { push, ..kernel }).map(drop)
}

fn unwritten_buffer(gpu: &Gpu, is_bad: bool) -> Outcome {
    let (first, _) = filled(gpu, if is_bad { 248 } else { 256 })?;
    let (second, _) = filled(gpu, 4)?;
    for buffers in [[first, second], [second, gpu.buffer(&[0u32; 64])?.whole()]] {
        let (pipeline, set) = copier(gpu, c"copy", buffers)?;
        gpu.dispatch(pipeline, &[set], &[], [1; 3])?;
    }
    Ok(())
}

/// Copies part of a half-filled buffer over a filled one. The defective copy ends one word past the
/// filled part, and so carries unwritten bytes into the target.
fn copied_bytes(gpu: &Gpu, is_bad: bool) -> Outcome {
    let (source, _) = filled(gpu, 100)?;
    let (target, _) = filled(gpu, 256)?;
    let region = vk::BufferCopy {
        src_offset: if is_bad { 64 } else { 60 },
        dst_offset: 8,
        size: 40,
    };
    // SAFETY: the commands are being recorded.
    gpu.execute(|commands| unsafe {
        gpu.device
            .cmd_copy_buffer(commands, source.buffer, target.buffer, &[region])
    })?;
    let (pipeline, set) = copier(gpu, c"copy", [target, gpu.buffer(&[0u32; 64])?.whole()])?;
    gpu.dispatch(pipeline, &[set], &[], [1; 3])
}

/// Runs a shader that stores the GLSL `value`. The layout's range has `range` bytes, and so many
/// `words` are pushed.
fn push(gpu: &Gpu, value: &str, range: u32, words: usize) -> Outcome {
    let kernel = kernel(&format!(
        "layout(push_constant) uniform Push {{ uint first[3], last, unused; }};
        void main() {{ dst[lid] = {value}; }}"
    ))?;
    let buffers = [gpu.buffer(&[64u32; 65])?, gpu.buffer(&[0u32; 64])?];
    let (set_layout, set) = gpu.buffer_set(&buffers.map(|buffer| (STORAGE, buffer.whole())))?;
    let ranges = [vk::PushConstantRange {
        stage_flags: vk::ShaderStageFlags::COMPUTE,
        offset: 0,
        size: range,
    }];
    let set_layouts = [set_layout];
    let info = vk::PipelineLayoutCreateInfo::default()
        .set_layouts(&set_layouts)
        .push_constant_ranges(&ranges);
    // SAFETY: the structure is complete, and the layout is new.
    let layout = unsafe {
        gpu.own(
            gpu.device.create_pipeline_layout(&info, None)?,
            ash::Device::destroy_pipeline_layout,
        )
    };
    let handle = gpu.try_pipeline(
        &vk::ShaderModuleCreateInfo::default().code(&kernel.words),
        layout,
        &kernel.options,
    )?;
    gpu.dispatch(Pipeline { handle, layout }, &[set], &vec![1; words], [1; 3])
}

fn destroyed_immutable_sampler(gpu: &Gpu, is_bad: bool) -> Outcome {
    let shape = Shape::flat(vk::Format::R32_UINT, 1, 1);
    let view = Image::holding(gpu, shape, vk::ImageUsageFlags::SAMPLED, &[7u32])?.view()?;
    let kernel = kernel(
        "layout(binding = 2) uniform usampler2D image;
        void main() { dst[lid] = textureLod(image, vec2(0), 0).x; }",
    )?;
    // SAFETY: the device is idle when the sampler is destroyed, and Hornito survives a stale one.
    unsafe {
        let sampler = gpu.device.create_sampler(&Default::default(), None)?;
        let Descriptors { layout, set, .. } =
            Descriptors::new(gpu, &[Bound::Immutable(view, sampler)], 64)?;
        if is_bad {
            gpu.device.destroy_sampler(sampler, None);
        } else {
            gpu.own(sampler, ash::Device::destroy_sampler);
        }
        gpu.dispatch(
            gpu.pipeline(&kernel.words, &[layout], &kernel.options)?,
            &[set],
            &[],
            [1; 3],
        )
    }
}

fn indirect_beyond_limit(gpu: &Gpu, is_bad: bool) -> Outcome {
    let (pipeline, set) = copier(
        gpu,
        c"copy",
        [
            gpu.buffer(&[0u32; 64])?.whole(),
            gpu.buffer(&[0u32; 64])?.whole(),
        ],
    )?;
    let counts = gpu.buffer(&[1, if is_bad { 65536 } else { 1 }, 1u32])?;
    // SAFETY: the commands are being recorded.
    gpu.execute(|commands| unsafe {
        pipeline.bind(&gpu.device, commands, &[set]);
        gpu.device.cmd_dispatch_indirect(commands, counts.handle, 0);
    })
}

/// Only asks for the length of a buffer, whose descriptor may not have been written.
fn length_alone(gpu: &Gpu, is_bad: bool) -> Outcome {
    let kernel = kernel("void main() { if (lid < src.length()) dst[lid] = 1; }")?;
    let layout = gpu.set_layout(&[binding(0, STORAGE, 1), binding(1, STORAGE, 1)])?;
    let set = gpu.set(layout)?;
    for number in u32::from(is_bad)..2 {
        gpu.write_set(set, number, STORAGE, &[gpu.buffer(&[0u32; 64])?.whole()]);
    }
    gpu.dispatch(
        gpu.pipeline(&kernel.words, &[layout], &kernel.options)?,
        &[set],
        &[],
        [1; 3],
    )
}

/// The view lives, but the memory behind it may have been freed.
fn freed_texels(gpu: &Gpu, is_bad: bool) -> Outcome {
    fetch_texels(gpu, 256, is_bad)
}

fn unwritten_texels(gpu: &Gpu, is_bad: bool) -> Outcome {
    fetch_texels(gpu, if is_bad { 252 } else { 256 }, false)
}

/// Fetches 64 words through a view of a buffer whose first `bytes` bytes are filled.
fn fetch_texels(gpu: &Gpu, bytes: u64, is_freed: bool) -> Outcome {
    let (info, memory) = filled(gpu, bytes)?;
    let info = vk::BufferViewCreateInfo::default()
        .buffer(info.buffer)
        .format(vk::Format::R32_UINT)
        .range(256);
    // SAFETY: the device is idle, and Hornito survives a stale view.
    let view = unsafe {
        let view = gpu.own(
            gpu.device.create_buffer_view(&info, None)?,
            ash::Device::destroy_buffer_view,
        );
        is_freed.then(|| gpu.device.free_memory(memory, None));
        view
    };
    let kernel = kernel(
        "layout(binding = 2) uniform utextureBuffer texels;
        void main() { dst[lid] = texelFetch(texels, int(lid)).x; }",
    )?;
    objects::run(
        gpu,
        &kernel,
        &[Bound::Texels(
            vk::DescriptorType::UNIFORM_TEXEL_BUFFER,
            view,
        )],
        64,
    )
    .map(drop)
}

fn misaligned_struct(gpu: &Gpu, is_bad: bool) -> Outcome {
    let kernel = kernel(
        "struct Pair { uint first, second; };
        layout(buffer_reference, buffer_reference_align = 8) buffer Cell { Pair pair; };
        layout(push_constant) uniform Push { Cell cell; };
        void main() { Pair pair = cell.pair; dst[lid] = pair.first + pair.second; }",
    )?;
    let address = gpu.buffer(&[0u32; 4])?.address + if is_bad { 4 } else { 8 };
    run(
        gpu,
        &Kernel {
            push: vec![address as u32, (address >> 32) as u32],
            ..kernel
        },
    )
    .map(drop)
}
