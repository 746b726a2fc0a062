//! Loads and stores in each pattern of addresses that a driver may have a path for, in and out of
//! range.

use ash::vk::DescriptorType;

use crate::harness::{Case, Gpu, GpuOptions, Kernel, Outcome, compile, ensure_same, noise};

/// A row of [`PATTERNS`]:
///
/// - an index in GLSL, where `i` is the invocation and `n` the number of invocations;
/// - the same in Rust;
/// - whether two invocations get the same index, in which case the pattern is not used for stores.
type Pattern = (&'static str, fn(u32, u32) -> u32, bool);

const PATTERNS: &[Pattern] = &[
    ("5", |_, _| 5, true),
    ("n / 2", |_, n| n / 2, true),
    ("i", |i, _| i, false),
    ("i + 3", |i, _| i + 3, false),
    ("i + n", |i, n| i + n, false),
    ("i * 2", |i, _| i * 2, false),
    ("i * 3 + 1", |i, _| i * 3 + 1, false),
    ("n - 1 - i", |i, n| n - 1 - i, false),
    ("i ^ 5", |i, _| i ^ 5, false),
    ("i * 101 % n", |i, n| i * 101 % n, false),
    ("(i + 9) % n", |i, n| (i + 9) % n, false),
    ("i / 4", |i, _| i / 4, true),
    ("i % 8", |i, _| i % 8, true),
    ("i / 8 * 11 + i % 8", |i, _| i / 8 * 11 + i % 8, false),
    (
        "i % 16 == 9 ? 2 * n + i : i",
        |i, n| if i % 16 == 9 { 2 * n + i } else { i },
        false,
    ),
    ("i - 4", |i, _| i.wrapping_sub(4), false),
];

/// Which invocations take part, as GLSL and its model.
type Activity = (&'static str, fn(u32) -> bool);

const ACTIVITIES: [Activity; 3] = [
    ("true", |_| true),
    ("i % 3 != 1", |i| i % 3 != 1),
    ("i >= 13 && i < 77", |i| (13..77).contains(&i)),
];

/// Element types with their size in bytes, under scalar layout.
const ELEMENTS: [(&str, usize); 7] = [
    ("uint8_t", 1),
    ("uint16_t", 2),
    ("uint", 4),
    ("uint64_t", 8),
    ("uvec3", 12),
    ("uvec4", 16),
    ("u16vec4", 8),
];

const BLANK: u8 = 0xcd;

#[derive(Clone, Copy, PartialEq)]
enum Route {
    Buffer,
    Shared,
    Address,
    /// A buffer of which only the start is bound, with robust access.
    Clipped,
}

/// The output has two stretches for each pattern. The shader loads through the pattern into the
/// first, and stores through the pattern into the second.
fn shader(element: &str, route: Route) -> String {
    let guard = if route == Route::Clipped {
        ""
    } else {
        "if (at < room)"
    };
    let (data, fill) = match route {
        Route::Shared => (
            "tile",
            "for (uint k = lid; k < room; k += gl_WorkGroupSize.x) tile[k] = data[k]; barrier();",
        ),
        Route::Address => ("far_data.items", ""),
        _ => ("data", ""),
    };
    let out = if route == Route::Address {
        "far_out.items"
    } else {
        "results"
    };
    let access = |(p, (index, _, shared)): (usize, &Pattern)| {
        let scatter = if *shared {
            String::new()
        } else {
            format!(
                "if (at < room) {out}[{} * room + at] = data[i % 8];",
                2 * p + 1
            )
        };
        format!(
            "{{ uint at = {index}; {guard} {out}[{} * room + i] = {data}[at]; {scatter} }}\n",
            2 * p
        )
    };
    let accesses: String = PATTERNS.iter().enumerate().map(access).collect();
    let activity: String = ACTIVITIES
        .iter()
        .enumerate()
        .map(|(a, (glsl, _))| format!("activity == {a} ? {glsl} : "))
        .collect();
    format!(
        "layout(local_size_x_id = 0) in; layout(constant_id = 1) const uint activity = 0;
        layout(binding = 0, scalar) readonly buffer Data {{ {element} data[]; }};
        layout(binding = 1, scalar) buffer Results {{ {element} results[]; }};
        layout(buffer_reference, scalar, buffer_reference_align = 16) buffer Far {{ {element} items[]; }};
        layout(push_constant) uniform Push {{ Far far_data, far_out; uint n, room; }};
        shared {element} tile[1024];
        void main() {{ uint i = gid; {fill} if ({activity} false) {{ {accesses} }} }}"
    )
}

fn check(gpu: &Gpu, (element, width): (&str, usize), route: Route) -> Outcome {
    gpu.require("scalar_block_layout")?;
    let words = compile::glsl(&shader(element, route))?;
    for (size, groups, activity) in [(64u32, 5, 0u32), (37, 3, 1), (1, 90, 2), (3, 7, 0)] {
        let n = size * groups;
        let room = 3 * n as usize + 8;
        let data: Vec<u8> = bytemuck::pod_collect_to_vec(&noise((room * width).div_ceil(4)));
        let bound = if route == Route::Clipped {
            (n as usize - 9) / 4 * 4
        } else {
            room
        };
        let mut expected = vec![BLANK; 2 * PATTERNS.len() * room * width];
        let src = gpu.buffer(&data)?;
        let dst = gpu.buffer(&expected)?;
        let mut put = |to: usize, from: usize| match from < bound {
            true => expected[to * width..][..width].copy_from_slice(&data[from * width..][..width]),
            false => expected[to * width..][..width].fill(0),
        };
        let (_, is_active) = ACTIVITIES[activity as usize];
        for i in (0..n).filter(|&i| is_active(i)) {
            for (p, (_, index, shared)) in PATTERNS.iter().enumerate() {
                let at = index(i, n) as usize;
                if at < room || route == Route::Clipped {
                    put(2 * p * room + i as usize, at);
                }
                if at < room && !shared {
                    put((2 * p + 1) * room + at, i as usize % 8);
                }
            }
        }
        let mut kernel = Kernel::new(words.clone()).groups(groups);
        kernel.options.specialization = [size, activity]
            .map(|value| value.to_le_bytes().into())
            .into();
        kernel.push = [
            bytemuck::pod_collect_to_vec(&[src.address, dst.address]),
            vec![n, room as u32],
        ]
        .concat();
        let ranges = [src.range(0, (bound * width) as u64), dst.whole()];
        kernel.dispatch(
            gpu,
            &ranges.map(|range| (DescriptorType::STORAGE_BUFFER, range)),
        )?;
        let elements = |bytes: &[u8]| bytes.chunks(width).map(<[u8]>::to_vec).collect::<Vec<_>>();
        if dst.read::<u8>() != expected {
            return ensure_same(&elements(&dst.read()), &elements(&expected));
        }
    }
    Ok(())
}

/// Stores and atomics that run off both ends of a bound range must leave the rest of the buffer
/// alone.
fn clipped_stores(gpu: &Gpu) -> Outcome {
    let source = "void main() { dst[gid - 20] = gid; dst[gid * 1000 + 61] = 1; atomicAdd(dst[gid + 61], 1); }";
    let buffer = gpu.buffer(&[7u32; 256])?;
    Kernel::glsl(50, source)?.groups(3).dispatch(
        gpu,
        &[(DescriptorType::STORAGE_BUFFER, buffer.range(256, 61 * 4)); 2],
    )?;
    let expected: Vec<u32> = (0..256)
        .map(|i| {
            if (64..64 + 61).contains(&i) {
                i - 64 + 20
            } else {
                7
            }
        })
        .collect();
    ensure_same(&buffer.read(), &expected)
}

fn robustly(gpu: &Gpu, body: impl FnOnce(&Gpu) -> Outcome) -> Outcome {
    gpu.with_options(&GpuOptions::ROBUST, |gpu| {
        gpu.require("robust_buffer_access2")
            .and_then(|()| body(gpu))
    })
}

pub fn cases() -> Vec<Case> {
    let mut cases = vec![Case::new("access.clipped.stores", |gpu| {
        robustly(gpu, clipped_stores)
    })];
    for element in ELEMENTS {
        for (name, route) in [
            ("buffer", Route::Buffer),
            ("shared", Route::Shared),
            ("address", Route::Address),
        ] {
            cases.push(Case::new(
                format!("access.{name}.{}", element.0),
                move |gpu| check(gpu, element, route),
            ));
        }
        let clipped = move |gpu: &Gpu| robustly(gpu, |gpu| check(gpu, element, Route::Clipped));
        cases.push(Case::new(format!("access.clipped.{}", element.0), clipped));
    }
    cases
}
