//! Y'CbCr sampling, against the specification's formulas evaluated on the host.

use ash::Device;
use ash::vk::{self, ChromaLocation, Filter, Format, FormatFeatureFlags as Features};
use ash::vk::{SamplerYcbcrModelConversion as Model, SamplerYcbcrRange as Range};

use super::ensure_close;
use super::objects::{Bound, Image, Shape, run, sampler};
use super::sampling::{SAMPLED, filtered};
use crate::harness::{Case, Gpu, Kernel, Outcome, Stop};

/// The width and the height of each picture.
const SIDE: usize = 4;
/// Each picture is sampled on a grid of this many points a side.
const GRID: usize = 7;

/// How a format stores a picture.
#[derive(Clone, Copy)]
pub struct Storage {
    format: Format,
    /// The components in a block of each plane.
    planes: &'static [&'static str],
    bits: u32,
    /// Luma samples for each chroma sample, along x and along y.
    steps: [usize; 2],
}

const fn storage(
    format: Format,
    planes: &'static [&'static str],
    bits: u32,
    steps: [usize; 2],
) -> Storage {
    Storage {
        format,
        planes,
        bits,
        steps,
    }
}

pub const NV12: Storage = storage(Format::G8_B8R8_2PLANE_420_UNORM, &["G", "BR"], 8, [2, 2]);

#[rustfmt::skip]
const STORAGES: [Storage; 7] = [
    NV12,
    storage(Format::G8_B8_R8_3PLANE_420_UNORM, &["G", "B", "R"], 8, [2, 2]),
    storage(Format::G10X6_B10X6R10X6_2PLANE_420_UNORM_3PACK16, &["G", "BR"], 10, [2, 2]),
    storage(Format::G16_B16_R16_3PLANE_422_UNORM, &["G", "B", "R"], 16, [2, 1]),
    storage(Format::G12X4_B12X4R12X4_2PLANE_444_UNORM_3PACK16, &["G", "BR"], 12, [1, 1]),
    storage(Format::G8B8G8R8_422_UNORM, &["GBGR"], 8, [2, 1]),
    storage(Format::B10X6G10X6R10X6G10X6_422_UNORM_4PACK16, &["BGRG"], 10, [2, 1]),
];

pub fn cases() -> Vec<Case> {
    let mut cases = vec![Case::new(
        "image.ycbcr.planes_are_storage_images",
        planes_are_storage_images,
    )];
    for storage in STORAGES {
        let name = format!("image.ycbcr.{:?}", storage.format).to_lowercase();
        cases.push(Case::new(name, move |gpu| conversions(gpu, storage)));
    }
    cases
}

fn plane_aspect(number: usize) -> vk::ImageAspectFlags {
    vk::ImageAspectFlags::from_raw(vk::ImageAspectFlags::PLANE_0.as_raw() << number)
}

/// Gives each plane of a disjoint image an allocation of its own.
///
/// # Safety
/// The image has this `format`, and is not bound yet.
pub(super) unsafe fn bind_planes(gpu: &Gpu, image: vk::Image, format: Format) -> Outcome {
    let storage = STORAGES.iter().find(|it| it.format == format);
    let count = storage.expect("cases use these formats").planes.len();
    let name = |plane| vk::BindImagePlaneMemoryInfo::default().plane_aspect(plane_aspect(plane));
    let mut names: Vec<_> = (0..count).map(name).collect();
    let mut binds = Vec::new();
    for name in &mut names {
        let aspect = name.plane_aspect;
        let mut plane = vk::ImagePlaneMemoryRequirementsInfo::default().plane_aspect(aspect);
        let query = vk::ImageMemoryRequirementsInfo2::default()
            .image(image)
            .push_next(&mut plane);
        let mut needs = vk::MemoryRequirements2::default();
        // SAFETY: the image has this plane.
        unsafe {
            gpu.device
                .get_image_memory_requirements2(&query, &mut needs)
        };
        let memory = gpu.memory(needs.memory_requirements, Default::default())?;
        let bind = vk::BindImageMemoryInfo::default()
            .image(image)
            .memory(memory);
        binds.push(bind.push_next(name));
    }
    // SAFETY: each memory was made for its plane, which is not bound yet.
    Ok(unsafe { gpu.device.bind_image_memory2(&binds) }?)
}

impl Storage {
    pub fn image(
        self,
        gpu: &Gpu,
        flags: vk::ImageCreateFlags,
        usage: vk::ImageUsageFlags,
    ) -> Outcome<Image<'_>> {
        gpu.require("sampler_ycbcr_conversion")?;
        let shape = Shape::flat(self.format, SIDE as u32, SIDE as u32);
        Image::new(gpu, Shape { flags, ..shape }, usage)
    }

    /// The code of a sample of the component R, G or B. The picture is the same on every run.
    fn code(self, component: char, [x, y]: [usize; 2]) -> u32 {
        let seed = u64::from(component) << 16 | (y * SIDE + x) as u64;
        fastrand::Rng::with_seed(seed).u32(..1 << self.bits)
    }

    /// Copies one plane of the picture into `image`.
    pub fn upload(self, image: &Image<'_>, plane: usize) -> Outcome {
        let block = self.planes[plane];
        let lumas = block.matches('G').count();
        let [width, height] = if lumas > 0 {
            [SIDE; 2]
        } else {
            self.steps.map(|step| SIDE / step)
        };
        let mut bytes = Vec::new();
        for y in 0..height {
            for x in 0..width / lumas.max(1) {
                for (at, component) in block.chars().enumerate() {
                    let x = if component == 'G' {
                        x * lumas + at / 2
                    } else {
                        x
                    };
                    let code = self.code(component, [x, y]);
                    match self.bits {
                        8 => bytes.push(code as u8),
                        bits => bytes.extend(((code << (16 - bits)) as u16).to_le_bytes()),
                    }
                }
            }
        }
        let mut layers = image.shape.layers(0);
        if self.planes.len() > 1 {
            layers.aspect_mask = plane_aspect(plane);
        }
        let extent = image
            .shape
            .extent(0)
            .width(width as u32)
            .height(height as u32);
        let region = vk::BufferImageCopy::default().image_subresource(layers);
        image.upload_to(region.image_extent(extent), &bytes)
    }

    /// A conversion that every device has.
    pub fn conversion(self) -> Conversion {
        Conversion::default().format(self.format)
    }
}

type Conversion = vk::SamplerYcbcrConversionCreateInfo<'static>;

/// Filters `value` at `place`, where the samples lie at halves. Indices are clamped to `size`.
fn filter(
    filter: Filter,
    place: [f64; 2],
    size: [usize; 2],
    value: impl Fn([usize; 2]) -> f64,
) -> f64 {
    let [columns, rows] = [0, 1].map(|axis| {
        let at = if filter == Filter::LINEAR {
            place[axis] - 0.5
        } else {
            place[axis].floor()
        };
        let index = |at: f64| (at.max(0.0) as usize).min(size[axis] - 1);
        let fraction = at - at.floor();
        [
            (index(at.floor()), 1.0 - fraction),
            (index(at.floor() + 1.0), fraction),
        ]
    });
    let row = |y| {
        columns
            .map(|(x, weight)| weight * value([x, y]))
            .iter()
            .sum::<f64>()
    };
    rows.map(|(y, weight)| weight * row(y)).iter().sum()
}

/// The colour at `place`, which counts luma samples.
fn expected(
    storage: Storage,
    conversion: &Conversion,
    luma_filter: Filter,
    place: [f64; 2],
) -> [f64; 4] {
    let size = storage.steps.map(|step| SIDE / step);
    let code = |component| move |at| f64::from(storage.code(component, at));
    let reconstruct = |component, place: [f64; 2]| {
        let locations = [conversion.x_chroma_offset, conversion.y_chroma_offset];
        let place = [0, 1].map(|axis| match (storage.steps[axis], locations[axis]) {
            (1, _) => place[axis],
            (_, ChromaLocation::COSITED_EVEN) => 0.5 * (place[axis] + 0.5),
            _ => 0.5 * place[axis],
        });
        filter(conversion.chroma_filter, place, size, code(component))
    };
    let [cr, cb] = ['R', 'B'].map(|component| {
        if storage.steps == [1, 1] {
            filter(luma_filter, place, size, code(component))
        } else {
            reconstruct(component, place)
        }
    });
    let luma = filter(luma_filter, place, [SIDE; 2], code('G'));
    let top = f64::from((1 << storage.bits) - 1);
    let unit = f64::from(1 << (storage.bits - 8));
    let [y, pb, pr] = match conversion.ycbcr_range {
        Range::ITU_FULL => [luma, cb - 128.0 * unit, cr - 128.0 * unit].map(|it| it / top),
        _ => [
            (luma / unit - 16.0) / 219.0,
            (cb / unit - 128.0) / 224.0,
            (cr / unit - 128.0) / 224.0,
        ],
    };
    // These weights are from the Khronos Data Format Specification.
    let [red, green_by_pr, green_by_pb, blue] = match conversion.ycbcr_model {
        Model::RGB_IDENTITY => return [cr / top, luma / top, cb / top, 1.0],
        Model::YCBCR_IDENTITY => return [pr, y, pb, 1.0],
        Model::YCBCR_709 => [1.5748, 0.4681, 0.1873, 1.8556],
        Model::YCBCR_601 => [1.402, 0.7141, 0.3441, 1.772],
        _ => [1.4746, 0.5714, 0.1646, 1.8814],
    };
    [
        y + red * pr,
        y - green_by_pr * pr - green_by_pb * pb,
        y + blue * pb,
        1.0,
    ]
}

/// Samples `image` on the grid. Gives the words of each colour.
pub fn sample(
    gpu: &Gpu,
    image: &Image<'_>,
    conversion: &Conversion,
    filter: Filter,
) -> Outcome<Vec<u32>> {
    // SAFETY: the structure is complete, and the conversion is new.
    let conversion = unsafe {
        let made = gpu
            .device
            .create_sampler_ycbcr_conversion(conversion, None)?;
        gpu.own(made, Device::destroy_sampler_ycbcr_conversion)
    };
    let mut link = vk::SamplerYcbcrConversionInfo::default().conversion(conversion);
    let info = filtered(filter).mipmap_mode(vk::SamplerMipmapMode::NEAREST);
    let sampler = sampler(gpu, &info.push_next(&mut link))?;
    let mut usage = vk::ImageViewUsageCreateInfo::default().usage(SAMPLED);
    let view = image.view_with(|info| info.push_next(&mut link).push_next(&mut usage))?;
    let source = format!(
        "layout(binding = 2) uniform sampler2D t;
        void main() {{
            vec4 color = textureLod(t, (vec2(lid % {GRID}, lid / {GRID}) + 0.25) / {GRID}.0, 0.0);
            for (uint at = 0; at < 4; at++) dst[4 * lid + at] = floatBitsToUint(color[at]);
        }}"
    );
    let kernel = Kernel::glsl((GRID * GRID) as u32, &source)?;
    run(
        gpu,
        &kernel,
        &[Bound::Immutable(view, sampler)],
        4 * GRID * GRID,
    )
}

fn check(
    gpu: &Gpu,
    storage: Storage,
    image: &Image<'_>,
    conversion: &Conversion,
    filter: Filter,
) -> Outcome {
    let place =
        |at: usize| [at % GRID, at / GRID].map(|it| (it as f64 + 0.25) * SIDE as f64 / GRID as f64);
    let colors = (0..GRID * GRID).flat_map(|at| expected(storage, conversion, filter, place(at)));
    let colors: Vec<f32> = colors.map(|component| component as f32).collect();
    let words = sample(gpu, image, conversion, filter)?;
    ensure_close(&words, &colors, 0.02).map_err(|stop| match stop {
        Stop::Failed(why) => Stop::Failed(format!("{why}, with {filter:?} and {conversion:?}")),
        other => other,
    })
}

/// Seeded conversions, of those that the format offers.
fn conversions(gpu: &Gpu, storage: Storage) -> Outcome {
    // SAFETY: the physical device belongs to the live instance.
    let offered = unsafe {
        gpu.instance
            .get_physical_device_format_properties(gpu.physical, storage.format)
    };
    let has = |feature| offered.optimal_tiling_features.contains(feature);
    let mut random = fastrand::Rng::with_seed(storage.format.as_raw() as u64);
    for round in 0..20 {
        let mut maybe = |feature| random.bool() && has(feature);
        let filter_if = |is_linear| {
            if is_linear {
                Filter::LINEAR
            } else {
                Filter::NEAREST
            }
        };
        let flags = if maybe(Features::DISJOINT) {
            vk::ImageCreateFlags::DISJOINT
        } else {
            Default::default()
        };
        let image = storage.image(gpu, flags, SAMPLED)?;
        (0..storage.planes.len()).try_for_each(|plane| storage.upload(&image, plane))?;
        // A nearest filter may or may not heed cosited chroma, so those do not go together.
        let has_midpoint = has(Features::MIDPOINT_CHROMA_SAMPLES);
        let is_smooth =
            maybe(Features::SAMPLED_IMAGE_YCBCR_CONVERSION_LINEAR_FILTER) || !has_midpoint;
        let [x, y] = [(); 2].map(|()| {
            let is_midpoint = maybe(Features::MIDPOINT_CHROMA_SAMPLES) || !is_smooth;
            ChromaLocation::from_raw(is_midpoint.into())
        });
        let differs =
            maybe(Features::SAMPLED_IMAGE_YCBCR_CONVERSION_SEPARATE_RECONSTRUCTION_FILTER);
        let conversion = storage
            .conversion()
            .ycbcr_model(Model::from_raw(round % 5))
            .ycbcr_range(Range::from_raw(round % 2))
            .x_chroma_offset(x)
            .y_chroma_offset(y)
            .chroma_filter(filter_if(is_smooth));
        check(
            gpu,
            storage,
            &image,
            &conversion,
            filter_if(is_smooth != differs),
        )?;
    }
    Ok(())
}

/// A shader copies a picture through views of its planes, as video filters do.
fn planes_are_storage_images(gpu: &Gpu) -> Outcome {
    let usage = SAMPLED | vk::ImageUsageFlags::STORAGE;
    let extended = vk::ImageCreateFlags::EXTENDED_USAGE;
    let from = NV12.image(gpu, extended | vk::ImageCreateFlags::DISJOINT, usage)?;
    let to = NV12.image(gpu, extended, usage)?;
    for (plane, format) in [Format::R8_UNORM, Format::R8G8_UNORM]
        .into_iter()
        .enumerate()
    {
        NV12.upload(&from, plane)?;
        let part = from.shape.whole().aspect_mask(plane_aspect(plane));
        let view =
            |image: &Image<'_>| image.view_with(|info| info.format(format).subresource_range(part));
        let source = format!(
            "layout(binding = 2, {}) uniform image2D images[2];
            void main() {{
                int width = imageSize(images[1]).x;
                ivec2 at = ivec2(lid % width, lid / width);
                if (at.y < imageSize(images[1]).y) imageStore(images[1], at, imageLoad(images[0], at));
            }}",
            ["r8", "rg8"][plane]
        );
        let kernel = Kernel::glsl((SIDE * SIDE) as u32, &source)?;
        run(
            gpu,
            &kernel,
            &[Bound::Storage(&[view(&from)?, view(&to)?])],
            0,
        )?;
    }
    let conversion = NV12.conversion().chroma_filter(Filter::LINEAR);
    check(gpu, NV12, &to, &conversion, Filter::LINEAR)
}
