//! Seeded random programs that must give the same bits however they are run.
//!
//! They are too rich for a model on the host, so the plainest way of running them is the reference
//! for the others. Programs with an even seed do only what Vulkan defines exactly, so another
//! driver must agree too.

mod access;
mod code;
mod flow;
mod indices;
mod program;
mod values;
mod vectors;

use ash::vk::DescriptorType;

use self::program::Program;
use crate::harness::{
    Case, Gpu, GpuOptions, Outcome, PipelineOptions, Variants, compile, noise, seeds,
};

const NAMES: [&str; 5] = [
    "HORNITO_ENGINE",
    "HORNITO_VECTORS",
    "HORNITO_OPTIMIZE",
    "HORNITO_SUBGROUP_SIZE",
    "HORNITO_THREADS",
];

/// Values for [`NAMES`]. The first row is the reference.
const SETTINGS: &[[&str; 5]] = &[
    ["interpreter", "portable", "off", "32", "1"],
    ["interpreter", "avx512", "on", "8", "2"],
    ["interpreter", "avx2", "on", "128", "1"],
    ["native", "avx512", "on", "32", "2"],
    ["native", "avx2", "on", "4", "1"],
    ["native", "avx512", "off", "64", "1"],
    ["native", "avx2", "off", "16", "2"],
    ["auto", "avx512", "on", "16", "3"],
];

pub fn variants(peer: bool) -> Variants {
    // A row asks for the vectors that will really run, so that a failure names those.
    let settings = |&[engine, kind, optimize, subgroup_size, threads]: &[&'static str; 5]| {
        NAMES
            .into_iter()
            .zip([
                engine,
                vectors::widest_up_to(kind),
                optimize,
                subgroup_size,
                threads,
            ])
            .collect()
    };
    Variants {
        settings: SETTINGS.iter().map(settings).collect(),
        peer,
    }
}

/// The strides of successive dispatches. Code that was compiled for one pattern of addresses then
/// meets others.
const STRIDES: [u32; 4] = [1, 1, 0, 3];

/// All that the program writes, in each of its dispatches.
fn run(gpu: &Gpu, seed: u64, exact: bool) -> Outcome<Vec<u32>> {
    let program = Program::generate(seed, exact);
    let words = noise(access::INPUT_WORDS as usize);
    let floats: Vec<f32> = words
        .iter()
        .map(|&word| word as i32 as f32 / (1 << 29) as f32)
        .collect();
    let cells = gpu.buffer(&noise(program.cell_words))?;
    let results = gpu.buffer(&vec![0u32; program.result_words])?;
    let source = gpu.buffer(&words)?;
    let storage = DescriptorType::STORAGE_BUFFER;
    let (layout, set) = gpu.buffer_set(&[
        (storage, source.whole()),
        (storage, gpu.buffer(&floats)?.whole()),
        (
            DescriptorType::UNIFORM_BUFFER,
            source.range(0, 16 * u64::from(access::UNIFORM_VECTORS)),
        ),
        (storage, cells.whole()),
        (storage, results.whole()),
    ])?;
    let pipeline = gpu.pipeline(
        &compile::validate(&program.words)?,
        &[layout],
        &PipelineOptions::default(),
    )?;
    let mut random = fastrand::Rng::with_seed(seed);
    let mut written = Vec::new();
    for stride in STRIDES {
        let push: Vec<u32> = (0..access::PUSH_WORDS)
            .map(|at| if at == 0 { stride } else { random.u32(..) })
            .collect();
        gpu.dispatch(pipeline, &[set], &push, program.groups)?;
        written.extend(results.read::<u32>().into_iter().chain(cells.read()));
    }
    Ok(written)
}

pub fn cases() -> Vec<Case> {
    let case = |seed| {
        let exact = seed % 2 == 0;
        Case::compared(
            format!("differential.{seed}"),
            variants(exact),
            move |gpu| gpu.with_options(&GpuOptions::ROBUST, |gpu| run(gpu, seed, exact)),
        )
    };
    seeds().map(case).chain(vectors::cases()).collect()
}
