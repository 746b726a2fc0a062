//! The forms that a module may take.

use crate::harness::{Case, Gpu, Kernel, Outcome, compile, noise};

fn specialized_types(gpu: &Gpu) -> Outcome {
    let source = "layout(constant_id = 0) const uint N = 1; layout(constant_id = 1) const bool FLAG = false;
        layout(constant_id = 2) const double SCALE = 1.0; layout(constant_id = 9) const int KEPT = -4;
        shared uint tile[N * 2 + 1];
        void main() {
            uint own[N + 1];
            for (uint k = 0; k <= N; k++) own[k] = k;
            tile[N * 2] = own[N];
            dst[0] = tile[N * 2]; dst[1] = tile.length(); dst[2] = FLAG ? uint(SCALE * 2) : 0; dst[3] = -KEPT;
        }";
    let mut kernel = Kernel::glsl(1, source)?;
    kernel.options.specialization = vec![
        6u32.to_le_bytes().into(),
        1u32.to_le_bytes().into(),
        4.5f64.to_le_bytes().into(),
    ];
    kernel.check(gpu, &[0], [6, 13, 9, 4])
}

/// One shader, compiled for each version of SPIR-V and with each kind of debug information.
fn dialect(gpu: &Gpu, arguments: &[&str]) -> Outcome {
    let source = "#version 450
        layout(local_size_x_id = 0) in;
        layout(binding = 0) buffer Source { uint src[]; };
        layout(binding = 1) buffer Destination { uint dst[]; };
        uint halve(uint x) { return x / 2; }
        void main() { uint i = gl_GlobalInvocationID.x; dst[i] = i % 2 == 0 ? halve(src[i]) : gl_WorkGroupSize.x; }";
    let mut kernel = Kernel::new(compile::glsl_with(arguments, source)?).groups(2);
    kernel.options.specialization = vec![12u32.to_le_bytes().into()];
    let src = noise(24);
    kernel.check(gpu, &src, src.chunks(2).flat_map(|pair| [pair[0] / 2, 12]))
}

pub fn cases() -> Vec<Case> {
    let mut cases = vec![
        Case::new("module.specialized_types", specialized_types),
        Case::new("module.debug.lines", |gpu| dialect(gpu, &["-V", "-g"])),
        Case::new("module.debug.non_semantic", |gpu| {
            dialect(gpu, &["-V", "-gVS"])
        }),
    ];
    cases.extend((0..=6).map(|minor| {
        let version = format!("spirv1.{minor}");
        Case::new(format!("module.{version}"), move |gpu| {
            dialect(gpu, &["-V", "--target-env", &version])
        })
    }));
    cases
}
