//! WGSL, as naga and Tint compile it. The cases of naga need its command, and are skipped without
//! it.

use std::process::Command;
use std::{env, fs, process};

use ash::vk;

use super::form;
use crate::cases::check::{checked, messages, run};
use crate::cases::image::objects::{self, Bound, Image, Shape};
use crate::harness::{Case, Gpu, Kernel, Outcome, Stop, compile, ensure};

/// Where a module's header names its generator, and what Tint puts there.
const GENERATOR_WORD: usize = 2;
const TINT: u32 = 23 << 16 | 1;

/// naga's policies for indices: into anything but buffers, and into buffers.
type Policies = [&'static str; 2];
/// What wgpu asks for on a device with robust access to buffers, such as Hornito.
pub const WGPU: Policies = ["Restrict", "Unchecked"];
const ALL_CLAMPED: Policies = ["Restrict"; 2];
const UNCHECKED: Policies = ["Unchecked"; 2];

/// The policies, the statements of an entry point with 16 invocations, and part of the one finding
/// that they must draw.
#[rustfmt::skip]
const SHADERS: &[(Policies, &str, Option<&str>)] = &[
    (WGPU, "bins[lid + 1] = lid;", Some("out-of-bounds: index 16 into shared `bins`, whose length is 16")),
    (WGPU, "bins[i32(lid) - 1] = lid;", Some("index -1 into shared `bins`")),
    (WGPU, "atomicAdd(&counts[src[lid] + 2], 1u);", Some("index 16 into shared `counts`")),
    (WGPU, "bins[lid] = 1; dst[lid] = bins[lid + (lid & 15) / 15];", Some("index 16 into shared `bins`")),
    (WGPU, "for (var i = 16u; i < 17; i++) { dst[lid] = bins[i]; }", Some("index 16 into shared `bins`")),
    (WGPU, "grid[lid / 4][lid % 4 + lid / 15] = 1;", Some("index 4 into shared `grid")),
    (WGPU, "var own = array(1u, 2, 3); dst[lid] = own[lid % 4];", Some("index 3 into local `own`")),
    (WGPU, "let own = vec3(src[0], 2, 3); dst[lid] = own[lid % 4];", Some("index 3 into a vector")),
    (WGPU, "dst[lid] = bins[min(lid + 1, 15)];", None),
    (WGPU, "dst[lid] = bins[clamp(i32(lid) - 1, 0, 15)];", None),
    (WGPU, "bins[min(lid + 1, 15)] = lid;", Some("data-race")),
    (WGPU, "dst[lid] = src[min(lid * 20, arrayLength(&src) - 1)];", None),
    (WGPU, "let last = arrayLength(&dst) - 1; if lid == 0 { dst[min(999, last)] = src[min(999, last)]; }", None),
    (ALL_CLAMPED, "dst[lid + 241] = lid;", Some("index 256 into buffer `dst")),
    (ALL_CLAMPED, "dst[lid] = src[min(lid * 20, arrayLength(&src) - 1)];", None),
    (UNCHECKED, "dst[lid] = bins[min(lid + 1, 15)];", None),
    (UNCHECKED, "dst[lid] = bins[0] + bins[min(lid + 1, 15)];", None),
    (UNCHECKED, "dst[lid] = bins[lid + 1];", Some("index 16 into shared `bins`")),
];

pub fn naga(policies: Policies, statements: &str) -> Outcome<Vec<u32>> {
    let source = format!(
        "@group(0) @binding(0) var<storage, read> src: array<u32>;
        @group(0) @binding(1) var<storage, read_write> dst: array<u32>;
        @group(0) @binding(2) var picture: texture_2d<u32>;
        var<workgroup> bins: array<u32, 16>;
        var<workgroup> counts: array<atomic<u32>, 16>;
        var<workgroup> grid: array<array<u32, 4>, 4>;
        @compute @workgroup_size(16) fn main(@builtin(local_invocation_index) lid: u32) {{ {statements} }}"
    );
    naga_module(policies, &source)
}

pub fn naga_module([index_policy, buffer_policy]: Policies, source: &str) -> Outcome<Vec<u32>> {
    let input = env::current_exe()?.with_file_name(format!("naga-{}.wgsl", process::id()));
    let module = input.with_extension("spv");
    fs::write(&input, source)?;
    let policies = [
        "--index-bounds-check-policy",
        index_policy,
        "--buffer-bounds-check-policy",
        buffer_policy,
    ];
    let output = Command::new("naga")
        .args(["-g", "--image-load-bounds-check-policy", index_policy])
        .args(policies)
        .args([&input, &module])
        .output();
    fs::remove_file(&input)?;
    let output = output?;
    ensure!(
        output.status.success(),
        "naga refused `{source}`:\n{}",
        String::from_utf8_lossy(&output.stderr)
    );
    let words = bytemuck::pod_collect_to_vec(&fs::read(&module)?);
    fs::remove_file(&module)?;
    Ok(words)
}

fn ensure_draws(gpu: &Gpu, name: &str, words: Vec<u32>, expected: Option<&str>) -> Outcome {
    ensure_found(
        name,
        &messages(gpu, || run(gpu, &Kernel::new(words)).map(drop))?,
        expected,
    )
}

/// Fails unless there is one finding that contains `expected`, or none if that is absent.
fn ensure_found(name: &str, found: &[String], expected: Option<&str>) -> Outcome {
    let is_right = match (found, expected) {
        ([only], Some(expected)) => only.contains(expected),
        (found, expected) => found.is_empty() && expected.is_none(),
    };
    ensure!(
        is_right,
        "`{name}` should draw {expected:?}, and draws:\n{}",
        found.join("\n")
    );
    Ok(())
}

fn clamps_of_naga(gpu: &Gpu) -> Outcome {
    SHADERS.iter().try_for_each(|&(policies, text, expected)| {
        ensure_draws(gpu, text, naga(policies, text)?, expected)
    })
}

fn clamped_texels(gpu: &Gpu) -> Outcome {
    const READS: [(Policies, &str, Option<&str>); 4] = [
        (
            ALL_CLAMPED,
            "vec2(lid, 0), 0",
            Some("coordinate or level 8 of image `picture`, whose extent there is 8"),
        ),
        (
            ALL_CLAMPED,
            "vec2(0), lid % 2",
            Some("coordinate or level 1 of image `picture`"),
        ),
        (
            ALL_CLAMPED,
            "min(vec2(lid, 0), textureDimensions(picture) - 1), 0",
            None,
        ),
        (
            UNCHECKED,
            "min(vec2(lid, 0), textureDimensions(picture) - 1), 0",
            None,
        ),
    ];
    let shape = Shape::flat(vk::Format::R32_UINT, 8, 8);
    let picture = Image::holding(gpu, shape, vk::ImageUsageFlags::SAMPLED, &[0u32; 64])?.view()?;
    for (policies, place, expected) in READS {
        let kernel = Kernel::new(naga(
            policies,
            &format!("dst[lid] = textureLoad(picture, {place}).x;"),
        )?);
        let found = messages(gpu, || {
            objects::run(gpu, &kernel, &[Bound::Sampled(&[picture])], 16).map(drop)
        })?;
        ensure_found(place, &found, expected)?;
    }
    Ok(())
}

fn from_tint(source: &str) -> Outcome<Vec<u32>> {
    let lines: Vec<&str> = source
        .lines()
        .filter(|line| !line.starts_with(';'))
        .collect();
    let mut words = compile::assemble(&lines.join("\n"))?;
    words[GENERATOR_WORD] = TINT;
    Ok(words)
}

fn clamps_of_tint(gpu: &Gpu) -> Outcome {
    const CLAMP: &str = "%35 = OpExtInst %uint %31 UMin %34 %uint_15";
    const CLAMPED_MIN: &str =
        "%min = OpExtInst %uint %31 UMin %34 %uint_15 %35 = OpExtInst %uint %31 UMin %min %uint_15";
    let source = |is_bad| form(include_str!("tint.spvasm"), [CLAMP, CLAMPED_MIN], is_bad);
    ensure_draws(
        gpu,
        CLAMP,
        from_tint(&source(true))?,
        Some("out-of-bounds: index 16 into shared"),
    )?;
    ensure_draws(gpu, CLAMPED_MIN, from_tint(&source(false))?, None)?;
    // From any other compiler, the same instructions are the author's.
    let mut words = from_tint(&source(true))?;
    words[GENERATOR_WORD] = 0;
    ensure_draws(gpu, "another generator", words, None)
}

/// wgpu-native tells naga not to zero workgroup memory. The `naga` command has no such option, so
/// this case removes the store of zeros from the module.
fn unzeroed_workgroup_memory(gpu: &Gpu) -> Outcome {
    const STORE: u32 = 3 << 16 | rspirv::spirv::Op::Store as u32;
    let mut words = naga(WGPU, "dst[lid] = bins[lid];")?;
    ensure_draws(gpu, "with zeros", words.clone(), None)?;
    let first_store = words
        .iter()
        .position(|&word| word == STORE)
        .ok_or(Stop::Failed("naga stores nothing".into()))?;
    words.drain(first_store..first_store + 3);
    ensure_draws(
        gpu,
        "without zeros",
        words,
        Some("WGSL promises that workgroup memory starts as zeros"),
    )
}

/// A case that runs the `naga` command, and is skipped where that is not installed.
///
/// The skip is decided here, because a case cannot skip from within a process of its own.
pub fn with_naga(name: &str, checks: &'static str, body: fn(&Gpu) -> Outcome) -> Case {
    let path = env::var_os("PATH").unwrap_or_default();
    if env::split_paths(&path).any(|folder| folder.join("naga").is_file()) {
        return checked(name, body).with_setting("HORNITO_CHECK", checks);
    }
    let skip = |_: &Gpu| Err(Stop::Skipped("the naga command is not installed".into()));
    Case::new(format!("check.{name}"), skip).invalid_usage()
}

pub fn cases() -> Vec<Case> {
    vec![
        with_naga("wgsl.clamps_of_naga", "all", clamps_of_naga),
        with_naga("wgsl.clamped_texels", "all", clamped_texels),
        checked("wgsl.clamps_of_tint", clamps_of_tint),
        with_naga(
            "wgsl.unzeroed_workgroup_memory",
            "all",
            unzeroed_workgroup_memory,
        ),
    ]
}
