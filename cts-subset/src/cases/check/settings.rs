//! The report, the choice of what to check, printing and the seed.

use serde_json::{Value, json};

use super::commands::copier;
use super::{checked, kernel, messages, run};
use crate::harness::{Case, Gpu, Outcome, ensure, ensure_eq};

const REPORT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../target/cts-findings.jsonl");
const SUPPRESSIONS: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/src/cases/check/suppressions.txt"
);

pub fn cases() -> Vec<Case> {
    let seeded = |name: &str, body: fn(&Gpu) -> Outcome| {
        Case::new(format!("check.seed.{name}"), body).with_setting("HORNITO_SEED", "1")
    };
    vec![
        checked("report", report).with_setting("HORNITO_REPORT", REPORT),
        checked("chosen_pipelines", |gpu| reported_pipelines(gpu, "blur"))
            .with_setting("HORNITO_CHECK_PIPELINES", "blu"),
        checked("suppressions", |gpu| reported_pipelines(gpu, "sharpen"))
            .with_setting("HORNITO_SUPPRESS", SUPPRESSIONS),
        checked("cap", |gpu| found_kinds(gpu, &["out-of-bounds"]))
            .with_setting("HORNITO_MAX_FINDINGS", "1"),
        checked("chosen_kinds", |gpu| found_kinds(gpu, &["data-race"]))
            .with_setting("HORNITO_CHECK", "data-race"),
        Case::new("check.printf", printing)
            .invalid_usage()
            .isolated(),
        seeded("shuffles", shuffles),
        seeded("fills_undefined_memory", fills_undefined_memory).invalid_usage(),
        seeded("keeps_barriers", keeps_barriers).with_setting("HORNITO_CHECK", "all"),
    ]
}

fn report(gpu: &Gpu) -> Outcome {
    // The build may have gone to another folder than `target`.
    std::fs::create_dir_all(std::path::Path::new(REPORT).with_file_name(""))?;
    std::fs::write(REPORT, "")?;
    let kernel = kernel("void main() {\n  dst[gid] = src[gid + 1]; // \"quoted\"\n}")?.groups(4);
    (0..2).try_for_each(|_| run(gpu, &kernel).map(drop))?;
    let lines: Vec<Value> = std::fs::read_to_string(REPORT)?
        .lines()
        .map(|line| line.parse().unwrap())
        .collect();
    ensure_eq!(lines.len(), 1);
    let finding = [
        "version", "kind", "variable", "set", "binding", "offset", "size", "count",
    ]
    .map(|key| &lines[0][key]);
    ensure_eq!(
        json!(finding),
        json!([1, "out-of-bounds", "src", 0, 0, 1024, 4, 1])
    );
    let site = ["line", "text", "workgroup", "invocation"].map(|key| &lines[0]["sites"][0][key]);
    ensure_eq!(
        json!(site),
        json!([
            2,
            "dst[gid] = src[gid + 1]; // \"quoted\"",
            [3, 0, 0],
            [63, 0, 0]
        ])
    );
    Ok(())
}

/// Two pipelines of one shader overrun different things, and only `expected` may be reported.
fn reported_pipelines(gpu: &Gpu, expected: &str) -> Outcome {
    let short = gpu.buffer(&[0u32; 60])?.whole();
    let long = gpu.buffer(&[0u32; 64])?.whole();
    let found = messages(gpu, || {
        let (pipeline, set) = copier(gpu, c"sharpen", [short, long])?;
        gpu.dispatch(pipeline, &[set], &[], [1; 3])?;
        let (pipeline, set) = copier(gpu, c"blur", [long, long])?;
        gpu.dispatch(pipeline, &[set], &[], [2, 1, 1])
    })?;
    ensure!(
        !found.is_empty() && found.iter().all(|text| text.contains(expected)),
        "the findings are {found:?}"
    );
    Ok(())
}

fn found_kinds(gpu: &Gpu, expected: &[&str]) -> Outcome {
    let kernel = kernel("void main() {\n uint word = src[1000];\n dst[0] = word + lid;\n}")?;
    let found = messages(gpu, || run(gpu, &kernel).map(drop))?;
    ensure_eq!(
        found
            .iter()
            .filter_map(|text| text.split(": ").nth(1))
            .collect::<Vec<_>>(),
        expected
    );
    Ok(())
}

fn printing(gpu: &Gpu) -> Outcome {
    let kernel = kernel(
        r#"void main() {
            if (lid == 1) debugPrintfEXT("%u: %v2d %.1f %lx", wid, ivec2(-1, src[2]), 0.5, 1ul << 40);
            if (lid < 2) debugPrintfEXT("bell\a %u", gid);
        }"#,
    )?;
    let expected = (0..40).flat_map(|group| {
        let bell = |id: u32| format!("Hornito: bell\\u{{7}} {}", 64 * group + id);
        [
            bell(0),
            format!("Hornito: {group}: -1, 2 0.5 10000000000"),
            bell(1),
        ]
    });
    ensure_eq!(
        messages(gpu, || run(gpu, &kernel.groups(40)).map(drop))?,
        expected.collect::<Vec<_>>()
    );
    Ok(())
}

/// Each subgroup takes a ticket.
fn shuffles(gpu: &Gpu) -> Outcome {
    let source = "void main() { if (subgroupElect()) dst[1 + 16 * wid + gl_SubgroupID] = atomicAdd(dst[0], 1); }";
    let kernel = kernel(source)?.groups(8).subgroup_size(4);
    let tickets = run(gpu, &kernel)?;
    ensure_eq!(&run(gpu, &kernel)?, &tickets);
    ensure_eq!(tickets[0], 128);
    ensure!(
        !tickets[1..17].is_sorted(),
        "subgroups run in order: {tickets:?}"
    );
    ensure!(
        !tickets[1..129].iter().step_by(16).is_sorted(),
        "workgroups run in order: {tickets:?}"
    );
    Ok(())
}

fn fills_undefined_memory(gpu: &Gpu) -> Outcome {
    let kernel = kernel(
        "shared uint tile[64];
        void main() { uint own[70], one; own[src[69]] = lid; dst[lid] = tile[lid]; dst[64 + lid] = own[lid]; dst[128] = one; }",
    )?;
    let words = run(gpu, &kernel)?;
    ensure_eq!(&run(gpu, &kernel)?, &words);
    ensure!(!words[..129].contains(&0), "some memory is zero: {words:?}");
    Ok(())
}

fn keeps_barriers(gpu: &Gpu) -> Outcome {
    let kernel = kernel(
        "shared uint sums[64];
        void main() {
            sums[lid] = src[gid];
            for (uint step = 32; step > 0; step /= 2) { barrier(); if (lid < step) sums[lid] += sums[lid + step]; }
            if (lid == 0) dst[wid] = sums[0];
        }",
    )?;
    let mut sums = Vec::new();
    let found = messages(gpu, || {
        run(gpu, &kernel.groups(4).subgroup_size(8)).map(|dst| sums = dst)
    })?;
    ensure_eq!(found, Vec::<String>::new());
    ensure_eq!(
        &sums[..4],
        &[0, 1, 2, 3].map(|group| (64 * group..64 * (group + 1)).sum::<u32>())
    );
    Ok(())
}
