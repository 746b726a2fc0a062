//! Random litmus tests: tiny shaders in which invocations hand data to each other, rightly or with
//! a race.
//!
//! `program` generates one, and `assembly` writes it as SPIR-V. After it has run, `rules` works out
//! from the specification which of its steps raced in that run. The checker must agree.
//!
//! The programs vary the memory model, the storage classes of the data and of the flag, the
//! distance between the invocations, the scopes, the semantics, the qualifiers, and where the
//! fences stand and who runs them.

mod assembly;
mod program;
mod rules;

use ash::vk;

use self::program::{INVOCATIONS, Model, SUBGROUP_SIZE, WORKGROUP_SIZE};
use self::rules::{Reading, Run};
use super::{checked, messages};
use crate::cases::image::objects::{self, Bound, Image, Shape};
use crate::harness::{Case, Gpu, Kernel, Outcome, compile, ensure, seeds};

/// Litmus programs are far smaller than the other random programs.
const PROGRAMS_PER_SEED: u64 = 20;

/// The seed of a rare program, which is always run. Under Vulkan's model it races, because an
/// atomic does not make available what that same atomic acquires.
const LATE_AVAILABILITY: u64 = 11130;

pub fn cases() -> Vec<Case> {
    let case = |name: &str, model| {
        let case = checked(&format!("litmus.{name}"), move |gpu| table(gpu, model));
        case.with_setting("HORNITO_CHECK", "data-race")
            .with_setting("HORNITO_MAX_FINDINGS", "1000000")
    };
    vec![
        case("vulkan", Model::Vulkan),
        case("glsl", Model::Glsl),
        case("shuffled", Model::Vulkan).with_setting("HORNITO_SEED", "1"),
    ]
}

/// Judges many programs. Enough of them must be clean, and enough must race, for that to mean
/// something.
fn table(gpu: &Gpu, model: Model) -> Outcome {
    judge(gpu, model, LATE_AVAILABILITY)?;
    let count = seeds().end * PROGRAMS_PER_SEED;
    let verdicts = (0..count)
        .map(|seed| judge(gpu, model, seed))
        .collect::<Outcome<Vec<_>>>()?;
    let decided = verdicts.iter().flatten();
    let racy = decided.clone().filter(|&&races| races).count() as u64;
    let clean = decided.count() as u64 - racy;
    ensure!(
        clean > count / 10 && racy > count / 10,
        "of {count} programs, {clean} must be clean and {racy} must race"
    );
    Ok(())
}

/// Runs a program and compares the findings with the rules. Gives whether it races, if the rules
/// decide that.
fn judge(gpu: &Gpu, model: Model, seed: u64) -> Outcome<Option<bool>> {
    let steps = program::random(model, seed);
    let words = compile::assemble(&assembly::text(model, &steps, seed))?;
    if seed.is_multiple_of(PROGRAMS_PER_SEED) {
        compile::validate(&words)?;
    }
    let kernel = Kernel::new(words)
        .groups((INVOCATIONS / WORKGROUP_SIZE) as u32)
        .subgroup_size(SUBGROUP_SIZE as u32);
    let image = Image::new(
        gpu,
        Shape::flat(vk::Format::R32_UINT, 8, 8),
        vk::ImageUsageFlags::STORAGE,
    )?;
    let mut results = Vec::new();
    let findings = messages(gpu, || {
        results = objects::run(
            gpu,
            &kernel,
            &[Bound::Storage(&[image.view()?])],
            assembly::stamp(steps.len(), 0),
        )?;
        Ok(())
    })?;

    let [strict, lax] = Reading::bounds(model);
    let possible = Run::new(&steps, strict, &results).races(false);
    let certain = Run::new(&steps, lax, &results).races(true);
    let listing = || {
        steps
            .iter()
            .zip(1..)
            .map(|(step, line)| format!("\n{line}: {:016b} {:?}", step.who, step.op))
            .collect::<String>()
    };
    for finding in &findings {
        let lines = finding.lines().filter_map(|line| {
            line.trim()
                .strip_prefix("--> litmus:")?
                .parse::<usize>()
                .ok()
        });
        let mut pair: Vec<usize> = lines.map(|line| line - 1).collect();
        pair.sort_unstable();
        ensure!(
            possible.iter().any(|race| race[..] == pair),
            "program {seed} draws a false alarm:\n{finding}{}",
            listing()
        );
    }
    ensure!(
        certain.is_empty() || !findings.is_empty(),
        "program {seed} races in steps {certain:?}, from 0:{}",
        listing()
    );
    Ok(if possible.is_empty() {
        Some(false)
    } else {
        (!certain.is_empty()).then_some(true)
    })
}
