//! What Hornito promises for faulty input: an error and one message, or a run that harms nothing.

use ash::vk;

use super::objects::errors_during;
use super::{APPEND, Log, Mistake, REFUSED, STORAGE, named};
use crate::harness::{
    Case, Gpu, Kernel, Outcome, PipelineOptions, binding, compile, ensure, ensure_eq, ensure_same,
};

/// Tries a module with the log's layout.
unsafe fn try_module(
    gpu: &Gpu,
    log: &Log,
    bytes: &[u8],
    options: &PipelineOptions,
) -> Result<vk::Pipeline, vk::Result> {
    let words: Vec<u32> = bytemuck::pod_collect_to_vec(bytes);
    let module = vk::ShaderModuleCreateInfo {
        code_size: bytes.len(),
        p_code: words.as_ptr(),
        ..Default::default()
    };
    gpu.try_pipeline(&module, log.pipeline.layout, options)
}

/// The module must be refused, the app's messenger must hear of it once, and the device must still
/// work.
fn refused_with(gpu: &Gpu, bytes: &[u8], options: &PipelineOptions) -> Outcome {
    let log = Log::new(gpu)?;
    let mut result = None;
    // SAFETY: the log was made on this device, and Hornito takes any bytes as a module.
    let messages = unsafe {
        errors_during(gpu, |_| {
            result = try_module(gpu, &log, bytes, options).err()
        })
    }?;
    ensure_eq!((result, messages.len()), (Some(REFUSED), 1));
    log.check_runs(gpu)
}

fn refused(gpu: &Gpu, bytes: &[u8]) -> Outcome {
    refused_with(gpu, bytes, &PipelineOptions::default())
}

fn bytes(source: &str) -> Outcome<Vec<u8>> {
    Ok(bytemuck::pod_collect_to_vec(&compile::glsl(source)?))
}

/// A module that lacks its last `missing` bytes must be refused.
fn cut(gpu: &Gpu, missing: usize) -> Outcome {
    let module = bytes(APPEND)?;
    refused(gpu, &module[..module.len() - missing])
}

/// A module with this further capability, and this body of `main`, must be refused.
fn assembled(gpu: &Gpu, capability: &str, body: &str) -> Outcome {
    let source = format!(
        "OpCapability Shader {capability} OpMemoryModel Logical GLSL450 OpEntryPoint GLCompute %main \"main\"
        OpExecutionMode %main LocalSize 1 1 1 %void = OpTypeVoid %signature = OpTypeFunction %void
        %main = OpFunction %void None %signature %entry = OpLabel {body} OpReturn OpFunctionEnd"
    );
    refused(gpu, bytemuck::cast_slice(&compile::assemble(&source)?))
}

fn future_version(gpu: &Gpu) -> Outcome {
    let mut module = compile::glsl(APPEND)?;
    module[1] = 0x0002_0000;
    refused(gpu, bytemuck::cast_slice(&module))
}

fn unknown_entry_point(gpu: &Gpu) -> Outcome {
    refused_with(
        gpu,
        &bytes(APPEND)?,
        &PipelineOptions {
            entry_point: Some(c"mian"),
            ..Default::default()
        },
    )
}

unsafe fn graphics_pipeline(gpu: &Gpu) -> Outcome {
    let result = gpu.device.create_graphics_pipelines(
        vk::PipelineCache::null(),
        &[Default::default()],
        None,
    );
    ensure_eq!(result, Err((vec![vk::Pipeline::null()], REFUSED)));
    Ok(())
}

unsafe fn module_cut_anywhere_is_refused(gpu: &Gpu) -> Outcome {
    let log = Log::new(gpu)?;
    let module = bytes(APPEND)?;
    let accepted = (0..module.len())
        .step_by(4)
        .find(|&end| try_module(gpu, &log, &module[..end], &Default::default()).is_ok());
    ensure!(
        accepted.is_none(),
        "the first {accepted:?} bytes were accepted"
    );
    Ok(())
}

unsafe fn byte_swapped_module_runs(gpu: &Gpu) -> Outcome {
    let swapped: Vec<u32> = compile::glsl(APPEND)?
        .into_iter()
        .map(u32::swap_bytes)
        .collect();
    let mut log = Log::new(gpu)?;
    log.pipeline.handle = try_module(
        gpu,
        &log,
        bytemuck::cast_slice(&swapped),
        &Default::default(),
    )?;
    log.check_runs(gpu)
}

unsafe fn unwritten_descriptor_is_harmless(gpu: &Gpu) -> Outcome {
    let source = "layout(local_size_x = 8) in; layout(binding = 0) buffer Out { uint dst[]; };
        layout(binding = 1) buffer Missing { uint x[]; } missing[2];
        void main() { missing[0].x[gid] = 5;
        dst[gid] = 1 + missing[1].x[gid] + missing[nonuniformEXT(gid * 1000)].x[9] + atomicAdd(missing[1].x[0], 1); }";
    let layout = gpu.set_layout(&[binding(0, STORAGE, 1), binding(1, STORAGE, 2)])?;
    let dst = gpu.buffer(&[0u32; 8])?;
    let set = gpu.set(layout)?;
    gpu.write_set(set, 0, STORAGE, &[dst.whole()]);
    gpu.dispatch(
        gpu.pipeline(&compile::glsl(source)?, &[layout], &Default::default())?,
        &[set],
        &[],
        [1; 3],
    )?;
    ensure_same(&dst.read::<u32>(), &[1; 8])
}

/// Indices far out of range, without robust access. The shader must finish and leave the
/// neighbouring bytes alone.
fn out_of_range(gpu: &Gpu, declaration: &str, place: &str) -> Outcome {
    let source = format!(
        "{declaration}
        void main() {{
            uint sum = 0;
            for (uint k = 0; k < 8; k++) {{
                uint at = src[k] + gid; {place} = k; sum += {place};
                at = src[k]; {place} = k; sum += {place};
                at = src[(k + gid) % 8]; {place} = k; sum += {place};
            }}
            dst[gid] = sum == 0x12345678 ? 2 : 1;
        }}"
    );
    let src = gpu.buffer(&[
        64u32,
        100,
        1 << 16,
        1 << 28,
        (1 << 30) - 70,
        1 << 31,
        !100,
        !63,
    ])?;
    let all = gpu.buffer(&[0u32; 512])?;
    let ranges = [src.whole(), all.range(256, 256), all.range(1024, 256)];
    Kernel::glsl(64, &source)?.dispatch(gpu, &ranges.map(|range| (STORAGE, range)))?;
    let mut words = all.read::<u32>();
    // Without robust access, a stray store may land anywhere in the range that it was meant for.
    words[256..320].fill(0);
    ensure_same(
        &words,
        &(0..512)
            .map(|i| u32::from((64..128).contains(&i)))
            .collect::<Vec<_>>(),
    )
}

const TWO_LARGE_ARRAYS: &str =
    "layout(local_size_x = 1) in; layout(binding = 0) buffer B { uint x; };
    uint a[200000], b[200000];
    void main() { a[x] = 1; b[x] = 2; x = a[x + 1] + b[x + 2]; }";

/// Memory that a shader can index out of range.
struct StrayAccess {
    name: &'static str,
    /// GLSL that declares the memory.
    declaration: &'static str,
    /// GLSL for its word at the index `at`.
    place: &'static str,
}

const PLACES: [StrayAccess; 6] = [
    StrayAccess {
        name: "buffer",
        declaration: "layout(binding = 2) buffer B { uint data[]; };",
        place: "data[at]",
    },
    StrayAccess {
        name: "buffer_vector",
        declaration: "layout(binding = 2) buffer B { uvec4 data[]; };",
        place: "data[at][at]",
    },
    StrayAccess {
        name: "shared",
        declaration: "shared uint data[64];",
        place: "data[at]",
    },
    StrayAccess {
        name: "private",
        declaration: "uint data[8][8];",
        place: "data[at][at]",
    },
    StrayAccess {
        name: "private_vector",
        declaration: "uvec4 data;",
        place: "data[at]",
    },
    StrayAccess {
        name: "address",
        declaration: "layout(buffer_reference, buffer_reference_align = 4) buffer W { uint x; };",
        place: "W(uvec2(at * 4, at >> 8 << 24)).x",
    },
];

pub fn cases() -> Vec<Case> {
    type Refusal = Mistake<unsafe fn(&Gpu) -> Outcome>;
    let refusals: [Refusal; 16] = [
        Mistake {
            name: "empty_module",
            words: &["empty"],
            body: |gpu| refused(gpu, &[]),
        },
        Mistake {
            name: "not_spirv",
            words: &["not SPIR-V"],
            body: |gpu| refused(gpu, b"#version 450\nvoid main() {}\n"),
        },
        Mistake {
            name: "cut_between_instructions",
            words: &["cut"],
            body: |gpu| cut(gpu, 4),
        },
        Mistake {
            name: "cut_inside_instruction",
            words: &["cut"],
            body: |gpu| cut(gpu, 12),
        },
        Mistake {
            name: "cut_inside_word",
            words: &["cut"],
            body: |gpu| cut(gpu, 1),
        },
        Mistake {
            name: "future_version",
            words: &["version 2.0"],
            body: future_version,
        },
        Mistake {
            name: "unsupported_capability",
            words: &["Kernel"],
            body: |gpu| assembled(gpu, "OpCapability Kernel", ""),
        },
        Mistake {
            name: "recursion",
            words: &["recurs"],
            body: |gpu| assembled(gpu, "", "%again = OpFunctionCall %void %main"),
        },
        Mistake {
            name: "unknown_entry_point",
            words: &["mian", "main"],
            body: unknown_entry_point,
        },
        Mistake {
            name: "missing_binding",
            words: &["set 0", "binding 7"],
            body: |gpu| refused(gpu, &bytes(&APPEND.replace("= 0", "= 7"))?),
        },
        Mistake {
            name: "missing_set",
            words: &["set 3"],
            body: |gpu| refused(gpu, &bytes(&APPEND.replace("= 0", "= 0, set = 3"))?),
        },
        Mistake {
            name: "oversized_workgroup",
            words: &["limit"],
            body: |gpu| {
                refused(
                    gpu,
                    &bytes("layout(local_size_x = 1024, local_size_y = 1024) in; void main() {}")?,
                )
            },
        },
        Mistake {
            name: "type_error",
            words: &["OpLoad", "not a value"],
            body: |gpu| assembled(gpu, "", "%x = OpLoad %void %entry"),
        },
        Mistake {
            name: "too_much_private_memory",
            words: &["private memory", "limit"],
            body: |gpu| refused(gpu, &bytes(TWO_LARGE_ARRAYS)?),
        },
        Mistake {
            name: "too_many_operations",
            words: &["scalar operations", "limit"],
            body: |gpu| {
                let copies = "a = b; b = a;".repeat(20);
                refused(
                    gpu,
                    &bytes(&format!(
                        "layout(local_size_x = 1) in; uint a[30000], b[30000]; void main() {{ {copies} }}"
                    ))?,
                )
            },
        },
        Mistake {
            name: "graphics_pipeline",
            words: &["compute-only"],
            body: graphics_pipeline,
        },
    ];
    let mut cases = named!("bad_input":
        module_cut_anywhere_is_refused,
        byte_swapped_module_runs,
        unwritten_descriptor_is_harmless,
    );
    cases.extend(refusals.map(|Mistake { name, words, body }| {
        Case::raw(format!("bad_input.{name}"), body).with_message(words)
    }));
    cases.extend(PLACES.map(
        |StrayAccess {
             name,
             declaration,
             place,
         }| {
            Case::new(format!("bad_input.out_of_range.{name}"), move |gpu| {
                out_of_range(gpu, declaration, place)
            })
        },
    ));
    // In a process of its own, a crash fails that case alone.
    cases
        .into_iter()
        .map(|case| case.invalid_usage().isolated())
        .collect()
}
