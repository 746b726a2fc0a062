//! Images whose texels are not one run of rows: those with planes, and partly resident ones.

use ash::vk::{self, ImageCreateFlags as Create};

use super::checked;
use super::limits::{ensure_finding, ensure_silent};
use crate::cases::image::objects::{Bound, Shape, run};
use crate::cases::image::sparse::Sparse;
use crate::cases::image::ycbcr::{NV12, sample};
use crate::harness::{Case, Gpu, Kernel, Outcome};

pub fn cases() -> Vec<Case> {
    vec![
        checked("uninitialized.plane", |gpu| {
            unwritten_plane(gpu, Create::empty())
        }),
        checked("uninitialized.disjoint_plane", |gpu| {
            unwritten_plane(gpu, Create::DISJOINT)
        }),
        checked("data_race.partly_resident", race_in_tiles).sparse(),
    ]
}

fn unwritten_plane(gpu: &Gpu, flags: Create) -> Outcome {
    let sample_with = |planes: &[usize]| {
        let image = NV12.image(gpu, flags, vk::ImageUsageFlags::SAMPLED)?;
        planes
            .iter()
            .try_for_each(|&plane| NV12.upload(&image, plane))?;
        sample(gpu, &image, &NV12.conversion(), vk::Filter::NEAREST).map(drop)
    };
    ensure_silent(gpu, || sample_with(&[0, 1]))?;
    ensure_finding(gpu, "uninitialized", &[], || sample_with(&[0]))
}

fn race_in_tiles(gpu: &Gpu) -> Outcome {
    let sparse = Sparse::new(gpu, Shape::flat(vk::Format::R32_UINT, 256, 256))?;
    sparse.bind_all()?;
    let view = [sparse.image.view()?];
    let store_at = |place: &str| {
        let source = format!(
            "layout(binding = 2, r32ui) uniform uimage2D image;
            void main() {{ imageStore(image, ivec2({place}), uvec4(gid)); }}"
        );
        let kernel = Kernel::glsl(64, &source)?.groups(8);
        run(gpu, &kernel, &[Bound::Storage(&view)], 0).map(drop)
    };
    ensure_silent(gpu, || store_at("gid % 256, 127 + gid / 256"))?;
    ensure_finding(gpu, "data-race", &[], || store_at("gid % 256, 200"))
}
