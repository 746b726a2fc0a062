//! Built-in ids, the clock, and built-in functions whose bits Khronos's suite fixes.

use std::f32::consts::PI;

use half::f16;

use crate::harness::{Case, Gpu, Kernel, Outcome};

/// Every built-in id, for a workgroup size and count along three axes.
fn ids(gpu: &Gpu, size: [u32; 3], groups: [u32; 3]) -> Outcome {
    let source = "uint pack(uvec3 v) { return v.x + v.y * 1100 + v.z * 1100000; }
        void main() {
            uvec3 all = gl_NumWorkGroups * gl_WorkGroupSize, id = gl_GlobalInvocationID;
            uint at = 3 * ((id.z * all.y + id.y) * all.x + id.x);
            dst[at] = pack(gl_LocalInvocationID); dst[at + 1] = pack(gl_WorkGroupID);
            dst[at + 2] = gl_LocalInvocationIndex;
        }";
    let all = [0, 1, 2].map(|axis| size[axis] * groups[axis]);
    let row = |i: u32| {
        let id = [i % all[0], i / all[0] % all[1], i / all[0] / all[1]];
        let local = [0, 1, 2].map(|axis| id[axis] % size[axis]);
        let group = [0, 1, 2].map(|axis| id[axis] / size[axis]);
        let pack = |[x, y, z]: [u32; 3]| x + y * 1100 + z * 1100000;
        [
            pack(local),
            pack(group),
            (local[2] * size[1] + local[1]) * size[0] + local[0],
        ]
    };
    Kernel {
        groups,
        ..Kernel::glsl_3d(size, source)?
    }
    .check(gpu, &[0], (0..all.iter().product()).flat_map(row))
}

fn clock_does_not_go_back(gpu: &Gpu) -> Outcome {
    gpu.require("shader_device_clock")?;
    let source = "void main() { uint64_t before = clockRealtimeEXT();
        dst[gid] = uint(clockRealtimeEXT() >= before && before != 0); }";
    Kernel::glsl(16, source)?.check(gpu, &[0], [1; 16])
}

/// Vulkan allows a neighbouring result too, but Khronos's suite takes only this one.
fn half_angles_use_a_half_factor(gpu: &Gpu) -> Outcome {
    let source = "void main() { float16_t angle = uint16BitsToFloat16(uint16_t(src[gid]));
        dst[gid] = packFloat2x16(f16vec2(degrees(angle), radians(angle))); }";
    let angles = (1..=64).map(|step| f16::from_f32(step as f32 * 0.37));
    let times = |angle: f16, factor| u32::from((angle * f16::from_f32(factor)).to_bits());
    let both = |angle| times(angle, 180.0 / PI) | times(angle, PI / 180.0) << 16;
    let bits: Vec<u32> = angles.clone().map(|angle| angle.to_bits().into()).collect();
    Kernel::glsl(64, source)?.check(gpu, &bits, angles.map(both))
}

pub fn cases() -> Vec<Case> {
    let mut cases = vec![
        Case::new("builtin.clock", clock_does_not_go_back),
        Case::new("builtin.half_angles", half_angles_use_a_half_factor).hornito_only(),
    ];
    let shapes = [
        ([1, 1, 1], [67, 5, 3]),
        ([3, 5, 7], [2, 3, 4]),
        ([8, 8, 1], [5, 1, 3]),
        ([1, 64, 1], [3, 2, 1]),
        ([1, 1, 33], [1, 4, 2]),
        ([16, 16, 4], [1, 2, 1]),
        ([1023, 1, 1], [3, 1, 1]),
        ([2, 1, 1], [65535, 1, 1]),
    ];
    cases.extend(shapes.map(|(size @ [x, y, z], groups)| {
        Case::new(format!("builtin.ids.{x}x{y}x{z}"), move |gpu| {
            ids(gpu, size, groups)
        })
    }));
    cases
}
