//! Invocations that exchange data across barriers, and invocations that wait for one another
//! without any.

use crate::harness::{Case, Gpu, Kernel, Outcome, compile, ensure_same, noise};

const GROUPS: u32 = 7;

/// A way for the invocations of a workgroup to exchange data.
struct Row {
    name: &'static str,
    /// GLSL that may use `SIZE` and `shared uint tile[SIZE]`.
    body: &'static str,
    /// Gives a workgroup's output from its number and its input.
    model: fn(u32, &[u32]) -> Vec<u32>,
}

const ROWS: &[Row] = &[
    Row {
        name: "reverse",
        body: "tile[lid] = src[gid]; barrier(); dst[gid] = tile[SIZE - 1 - lid];",
        model: |_, x| {
        x.iter().rev().copied().collect()
    },
    },
    Row {
        name: "prefix_sum",
        body: "tile[lid] = src[gid];
        for (uint step = 1; step < SIZE; step *= 2) {
            barrier(); uint before = lid >= step ? tile[lid - step] : 0; barrier(); tile[lid] += before;
        }
        dst[gid] = tile[lid];",
        model: |_, x| {
            let sum_to = |end: usize| x[..end].iter().fold(0, |sum: u32, &x| sum.wrapping_add(x));
            (1..=x.len()).map(sum_to).collect()
        },
    },
    Row {
        name: "trip_count_by_workgroup",
        body: "uint x = src[gid]; for (uint k = 0; k < wid; k++) x = from_next(x); dst[gid] = x;",
        model: |group, x| (0..x.len()).map(|i| x[(i + group as usize) % x.len()]).collect(),
    },
    Row {
        name: "branch_on_shared_value",
        body: "if (lid == SIZE - 1) tile[0] = src[gid]; barrier(); uint choice = tile[0]; barrier();
        if (choice % 3 == 0) { dst[gid] = 1; return; }
        dst[gid] = choice % 3 == 1 ? from_next(lid) : from_next(from_next(lid));",
        model: |_, x| {
            let size = x.len() as u32;
            let steps = x[x.len() - 1] % 3;
            (0..size).map(|i| if steps == 0 { 1 } else { (i + steps) % size }).collect()
        },
    },
    Row {
        name: "after_divergent_loop",
        body: "uint r = 0; for (uint k = 0; k < src[gid] % 13; k++) r += 2; dst[gid] = from_next(r);",
        model: |_, x| (0..x.len()).map(|i| x[(i + 1) % x.len()] % 13 * 2).collect(),
    },
    Row {
        name: "through_buffer",
        body: "dst[gid] = src[gid]; memoryBarrierBuffer(); barrier();
        uint first = dst[wid * SIZE]; memoryBarrierBuffer(); barrier(); dst[gid] = first ^ lid;",
        model: |_, x| (0..x.len() as u32).map(|i| x[0] ^ i).collect(),
    },
];

fn exchange(gpu: &Gpu, size: u32, &Row { body, model, .. }: &Row) -> Outcome {
    let source = format!(
        "layout(local_size_x_id = 0) in; const uint SIZE = gl_WorkGroupSize.x; shared uint tile[SIZE];
        layout(binding = 0) buffer Source {{ uint src[]; }};
        layout(binding = 1) coherent buffer Destination {{ uint dst[]; }};
        uint from_next(uint x) {{ tile[lid] = x; barrier(); x = tile[(lid + 1) % SIZE]; barrier(); return x; }}
        void main() {{ {body} }}"
    );
    let mut kernel = Kernel::new(compile::glsl(&source)?).groups(GROUPS);
    kernel.options.specialization = vec![size.to_le_bytes().into()];
    let src = noise((size * GROUPS) as usize);
    kernel.check(
        gpu,
        &src,
        (0..)
            .zip(src.chunks(size as usize))
            .flat_map(|(group, x)| model(group, x)),
    )
}

/// Each subgroup waits for the one after it, so no fixed order of running them gets through.
fn spin_on_later_subgroup(gpu: &Gpu, load: &str) -> Outcome {
    let source = format!(
        "shared uint turn;
        void main() {{
            if (lid == 0) turn = gl_NumSubgroups - 1;
            barrier();
            while ({load} != gl_SubgroupID) {{}}
            if (subgroupElect()) {{
                dst[wid * 9 + 1 + gl_SubgroupID] = atomicExchange(dst[wid * 9], gl_SubgroupID);
                atomicAdd(turn, ~0u);
            }}
        }}"
    );
    let dst = Kernel::glsl(128, &source)?
        .subgroup_size(16)
        .groups(3)
        .run(gpu, &[0u32], &[8u32; 27])?;
    ensure_same(&dst, &[0, 1, 2, 3, 4, 5, 6, 7, 8].repeat(3))
}

/// A chained scan: each workgroup waits for the total of the one before it.
fn spin_on_earlier_workgroup(gpu: &Gpu, size: u32, load: &str) -> Outcome {
    let source = format!(
        "layout(binding = 1) volatile buffer Totals {{ uint totals[]; }}; shared uint before;
        void main() {{
            if (lid == 0) {{ uint seen; do seen = {load}; while (seen == 0); before = seen; }}
            barrier();
            if (lid == gl_WorkGroupSize.x - 1) atomicExchange(dst[wid + 1], before + 3);
        }}"
    );
    let mut dst = [0u32; 301];
    dst[0] = 1;
    let dst = Kernel::glsl(size, &source)?
        .groups(300)
        .run(gpu, &[0u32], &dst)?;
    ensure_same(
        &dst,
        &(0..301).map(|group| 1 + 3 * group).collect::<Vec<_>>(),
    )
}

/// One invocation of each subgroup takes a lock around a plain increment.
fn lock(gpu: &Gpu) -> Outcome {
    let source = "layout(binding = 1) coherent buffer Guarded { uint lock, count; };
        void main() {
            if (!subgroupElect()) return;
            while (atomicCompSwap(lock, 0, 1) != 0) {}
            memoryBarrierBuffer(); count++; memoryBarrierBuffer();
            atomicExchange(lock, 0);
        }";
    ensure_same(
        &Kernel::glsl(64, source)?
            .subgroup_size(8)
            .groups(50)
            .run(gpu, &[0u32], &[0u32; 2])?,
        &[0, 400],
    )
}

pub fn cases() -> Vec<Case> {
    let mut cases = Vec::new();
    for row in ROWS {
        let case = |size| {
            Case::new(format!("barrier.{}.size{size}", row.name), move |gpu| {
                exchange(gpu, size, row)
            })
        };
        cases.extend([1, 6, 64, 100, 1024].map(case));
    }
    // Vulkan promises no forward progress to an invocation that waits. Hornito does.
    let mut waiting = vec![Case::new("progress.lock", lock)];
    let atomic_load = "atomicLoad(turn, gl_ScopeWorkgroup, 0, 0)";
    for (name, load) in [
        ("atomic_load", atomic_load),
        ("atomic_or", "atomicOr(turn, 0)"),
    ] {
        waiting.push(Case::new(
            format!("progress.later_subgroup.{name}"),
            move |gpu| spin_on_later_subgroup(gpu, load),
        ));
    }
    for (name, load) in [
        ("atomic", "atomicOr(dst[wid], 0)"),
        ("volatile", "totals[wid]"),
    ] {
        waiting.extend([1, 32, 256].map(|size| {
            let name = format!("progress.earlier_workgroup.{name}.size{size}");
            Case::new(name, move |gpu| spin_on_earlier_workgroup(gpu, size, load))
        }));
    }
    cases.extend(waiting.into_iter().map(Case::hornito_only));
    cases
}
