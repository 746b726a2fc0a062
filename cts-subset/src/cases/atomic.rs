//! Atomics of every type, on buffers, device addresses and shared memory.
//!
//! Many invocations apply each operation to a few cells and record the value that they saw. Those
//! records must chain into one history for each cell, from its first value to its last.

use std::collections::HashMap;

use crate::harness::Scalar::{self, Float, Sint, Uint};
use crate::harness::{Case, Gpu, Kernel, Outcome, Value, compile, ensure, ensure_same, noise};

const SIZE: usize = 96;
const GROUPS: usize = 6;
/// Cells of each operation. Shared memory has that many in each workgroup.
const CELLS: usize = 5;

#[derive(Clone, Copy, PartialEq)]
enum Storage {
    Buffer,
    Address,
    Shared,
}

/// GLSL that applies `x` to `CELL` and gives the old value, and a model of the cell's new value.
type Operation = (&'static str, fn(Value, Value) -> Value);

const EXCHANGE: Operation = ("atomicExchange(CELL, x)", |_, x| x);

const INTEGER: &[Operation] = &[
    EXCHANGE,
    ("atomicAdd(CELL, x)", |old, x| {
        old.ty.wrap(old.bits.wrapping_add(x.bits))
    }),
    ("atomicAdd(CELL, 3)", |old, _| {
        old.ty.wrap(old.bits.wrapping_add(3))
    }),
    ("atomicMin(CELL, x)", |old, x| {
        if x.integer() < old.integer() { x } else { old }
    }),
    ("atomicMax(CELL, x)", |old, x| {
        if x.integer() > old.integer() { x } else { old }
    }),
    ("atomicAnd(CELL, x)", |old, x| {
        old.ty.wrap(old.bits & x.bits)
    }),
    ("atomicOr(CELL, x)", |old, x| old.ty.wrap(old.bits | x.bits)),
    ("atomicXor(CELL, x)", |old, x| {
        old.ty.wrap(old.bits ^ x.bits)
    }),
    ("atomicCompSwap(CELL, 7, x)", |old, x| {
        if old.bits == 7 { x } else { old }
    }),
    ("atomicLoad(CELL, gl_ScopeWorkgroup, 0, 0)", |old, _| old),
];

const FLOAT_ADD: &[Operation] = &[
    EXCHANGE,
    ("atomicAdd(CELL, x)", |old, x| {
        old.ty.number(old.float() + x.float())
    }),
];

const FLOAT_MIN_MAX: &[Operation] = &[
    ("atomicMin(CELL, x)", |old, x| {
        if x.float() < old.float() { x } else { old }
    }),
    ("atomicMax(CELL, x)", |old, x| {
        if x.float() > old.float() { x } else { old }
    }),
];

fn shader(ty: Scalar, place: Storage, operations: &[Operation]) -> String {
    let name = ty.glsl();
    let count = operations.len();
    let cells = count * CELLS;
    let (array, before, after) = match place {
        Storage::Buffer => ("cells", String::new(), String::new()),
        Storage::Address => ("far.cells", String::new(), String::new()),
        Storage::Shared => (
            "tile",
            format!("if (lid < {cells}) tile[lid] = cells[wid * {cells} + lid]; barrier();"),
            format!("barrier(); if (lid < {cells}) cells[wid * {cells} + lid] = tile[lid];"),
        ),
    };
    let apply = |(n, (glsl, _)): (usize, &Operation)| {
        let call = glsl.replace("CELL", &format!("{array}[{n} * {CELLS} + cell]"));
        format!("seen[gid * {count} + {n}] = {call};\n")
    };
    let calls: String = operations.iter().enumerate().map(apply).collect();
    format!(
        "layout(local_size_x = {SIZE}) in;
        layout(binding = 0) buffer Operands {{ {name} operands[]; }};
        layout(binding = 1) buffer Cells {{ {name} cells[]; }};
        layout(binding = 2) buffer Seen {{ {name} seen[]; }};
        layout(buffer_reference) buffer Far {{ {name} cells[]; }};
        layout(push_constant) uniform Push {{ Far far; }};
        shared {name} tile[{cells}];
        void main() {{
            {name} x = operands[gid];
            uint cell = wid == 0 ? 0 : lid * lid / 3 % {CELLS};
            {before} if (lid % 7 != 3) {{ {calls} }} {after}
        }}"
    )
}

/// Whether the steps, as pairs of old and new bits, can be put in an order that leads from `first`
/// to `last`.
fn is_history(first: u64, last: u64, steps: &[(u64, u64)]) -> bool {
    // Such an order is an Euler trail: as many steps leave each value as reach it, and all are
    // connected.
    let mut balance: HashMap<u64, i32> = HashMap::new();
    for &(old, new) in steps.iter().chain([&(last, first)]) {
        *balance.entry(old).or_default() -= 1;
        *balance.entry(new).or_default() += 1;
    }
    let mut left = steps.to_vec();
    let mut reached = vec![first];
    while let Some(value) = reached.pop() {
        reached.extend(
            left.extract_if(.., |&mut (old, _)| old == value)
                .map(|(_, new)| new),
        );
    }
    left.is_empty() && balance.values().all(|&surplus| surplus == 0)
}

fn check(gpu: &Gpu, ty: Scalar, place: Storage, operations: &[Operation]) -> Outcome {
    let operand = |words: &[u32]| match ty {
        Float(_) => ty.number([-3.0, -1.0, 0.5, 2.0, 8.5][words[0] as usize % 5]),
        _ => ty.wrap(u64::from(words[0]) << 32 | u64::from(words[1])),
    };
    let operands: Vec<Value> = noise(2 * SIZE * GROUPS).chunks(2).map(operand).collect();
    let first = ty.number(7.0);
    let count = operations.len();
    let copies = if place == Storage::Shared { GROUPS } else { 1 };
    let upload = |values: &[Value]| {
        gpu.buffer(
            &values
                .iter()
                .flat_map(|value| value.bytes())
                .collect::<Vec<u8>>(),
        )
    };
    let buffers = [
        upload(&operands)?,
        upload(&vec![first; copies * count * CELLS])?,
        upload(&vec![first; operands.len() * count])?,
    ];
    let mut kernel =
        Kernel::new(compile::glsl(&shader(ty, place, operations))?).groups(GROUPS as u32);
    kernel.push = bytemuck::cast_slice(&[buffers[1].address]).to_vec();
    kernel.dispatch(
        gpu,
        &buffers
            .each_ref()
            .map(|buffer| (ash::vk::DescriptorType::STORAGE_BUFFER, buffer.whole())),
    )?;

    let [cells, seen] = [&buffers[1], &buffers[2]].map(|buffer| ty.decode(&buffer.read::<u8>()));
    let mut steps = vec![Vec::new(); cells.len()];
    for (i, &x) in operands
        .iter()
        .enumerate()
        .filter(|(i, _)| i % SIZE % 7 != 3)
    {
        let group = i / SIZE;
        let lid = i % SIZE;
        let cell = if group == 0 { 0 } else { lid * lid / 3 % CELLS };
        for (n, (_, model)) in operations.iter().enumerate() {
            let old = seen[i * count + n];
            steps[(group % copies * count + n) * CELLS + cell].push((old.bits, model(old, x).bits));
        }
    }
    for (i, (steps, last)) in steps.iter().zip(cells).enumerate() {
        let (glsl, _) = operations[i / CELLS % count];
        ensure!(
            is_history(first.bits, last.bits, steps),
            "no order of {glsl} gives cell {i} {last:?}: {steps:x?}"
        );
    }
    Ok(())
}

/// A loop of compare-and-swap, which must not lose an update however many workers run it.
fn retry_loop(gpu: &Gpu) -> Outcome {
    let source = "void main() {
            uint old = 0, seen;
            while ((seen = atomicCompSwap(dst[gid % 3], old, old + gid)) != old) old = seen;
            atomicAdd(dst[3 + gid % 2], 1);
        }";
    let sum = |cell| (cell..64 * 300).step_by(3).sum::<u32>();
    ensure_same(
        &Kernel::glsl(64, source)?
            .groups(300)
            .run(gpu, &[0u32], &[0u32; 5])?,
        &[sum(0), sum(1), sum(2), 9600, 9600],
    )
}

/// The last workgroup to finish reads what all the others released, under the Vulkan memory model.
fn release_acquire(gpu: &Gpu) -> Outcome {
    let source = "#pragma use_vulkan_memory_model
        layout(binding = 1) queuefamilycoherent buffer Mail { uint finished, total, parts[]; };
        void main() {
            parts[wid] = wid + 1;
            if (atomicAdd(finished, 1, gl_ScopeQueueFamily, gl_StorageSemanticsBuffer,
            gl_SemanticsAcquireRelease) == 499) {
                uint sum = 0;
                for (uint k = 0; k < 500; k++) sum += parts[k];
                atomicStore(total, sum, gl_ScopeQueueFamily, gl_StorageSemanticsBuffer, gl_SemanticsRelease);
            }
        }";
    ensure_same(
        &Kernel::glsl(1, source)?
            .groups(500)
            .run(gpu, &[0u32], &[0u32; 502])?[..2],
        &[500, 500 * 501 / 2],
    )
}

pub fn cases() -> Vec<Case> {
    let mut cases = vec![
        Case::new("atomic.retry_loop", retry_loop),
        Case::new("atomic.release_acquire", release_acquire),
    ];
    for (name, place) in [
        ("buffer", Storage::Buffer),
        ("address", Storage::Address),
        ("shared", Storage::Shared),
    ] {
        let storage = if place == Storage::Shared {
            "shared"
        } else {
            "buffer"
        };
        cases.extend([Uint(32), Sint(32), Uint(64), Sint(64)].map(|ty| {
            Case::new(format!("atomic.{name}.{ty}"), move |gpu| {
                if ty.width() == 64 {
                    gpu.require(&format!("shader_{storage}_int64_atomics"))?;
                }
                check(gpu, ty, place, INTEGER)
            })
        }));
        for (class, operations) in [("add", FLOAT_ADD), ("min_max", FLOAT_MIN_MAX)] {
            cases.extend([16, 32, 64].map(|width| {
                Case::new(format!("atomic.{name}.f{width}.{class}"), move |gpu| {
                    gpu.require(&format!("shader_{storage}_float{width}_atomic_{class}"))?;
                    check(gpu, Float(width), place, operations)
                })
            }));
        }
    }
    cases
}

#[cfg(test)]
mod tests {
    use super::is_history;

    #[test]
    fn a_lost_update_is_no_history() {
        assert!(is_history(0, 2, &[(1, 2), (0, 1)]));
        assert!(!is_history(0, 1, &[(0, 1), (0, 1)]));
        assert!(!is_history(0, 1, &[(0, 1), (5, 5)]));
    }
}
