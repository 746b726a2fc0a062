//! Copies of images that the host does.

use ash::{ext, vk};

use super::objects::{Bound, Image, LAYOUT, Shape, run};
use crate::harness::{Case, Gpu, Kernel, Outcome, ensure, ensure_eq, ensure_same, noise};

const USAGE: vk::ImageUsageFlags = vk::ImageUsageFlags::from_raw(
    vk::ImageUsageFlags::HOST_TRANSFER_EXT.as_raw() | vk::ImageUsageFlags::STORAGE.as_raw(),
);
const SIDE: u32 = 8;
const LAYERS: u32 = 3;
const TEXELS: usize = (SIDE * SIDE * LAYERS) as usize;

/// A box of texels in the first level, and the rows and slices that hold them on the host.
#[derive(Clone, Copy)]
pub struct Region {
    first: [u32; 3],
    extent: [u32; 3],
    row_length: u32,
    image_height: u32,
    flags: vk::HostImageCopyFlagsEXT,
}

impl Region {
    pub const WHOLE: Self = Self {
        first: [0; 3],
        extent: [SIDE, SIDE, LAYERS],
        row_length: 0,
        image_height: 0,
        flags: vk::HostImageCopyFlagsEXT::empty(),
    };

    /// It fits in [`TEXELS`] words of the host's.
    const PART: Self = Self {
        first: [2, 1, 1],
        extent: [3, 4, 2],
        row_length: 5,
        image_height: 6,
        ..Self::WHOLE
    };

    fn layers(&self) -> vk::ImageSubresourceLayers {
        vk::ImageSubresourceLayers::default()
            .aspect_mask(vk::ImageAspectFlags::COLOR)
            .base_array_layer(self.first[2])
            .layer_count(self.extent[2])
    }

    fn offset(&self) -> vk::Offset3D {
        let [x, y, _] = self.first.map(|it| it as i32);
        vk::Offset3D { x, y, z: 0 }
    }

    fn extent(&self) -> vk::Extent3D {
        let [width, height, _] = self.extent;
        vk::Extent2D { width, height }.into()
    }

    /// The index of each texel in the whole image, and in the host's memory.
    fn places(self) -> impl Iterator<Item = (usize, usize)> {
        let [width, height, layers] = self.extent;
        (0..width * height * layers).map(move |number| {
            let own = [
                number % width,
                number / width % height,
                number / width / height,
            ];
            let [x, y, layer] = [0, 1, 2].map(|axis| self.first[axis] + own[axis]);
            let on_host = (own[2] * self.image_height + own[1]) * self.row_length + own[0];
            (((layer * SIDE + y) * SIDE + x) as usize, on_host as usize)
        })
    }
}

fn commands(gpu: &Gpu) -> ext::host_image_copy::Device {
    ext::host_image_copy::Device::new(&gpu.instance, &gpu.device)
}

/// An array of words that the host can copy.
pub fn image(gpu: &Gpu) -> Outcome<Image<'_>> {
    gpu.require("host_image_copy")?;
    let kind = vk::ImageViewType::TYPE_2D_ARRAY;
    let shape = Shape::new(vk::Format::R32_UINT, kind, [SIDE, SIDE, LAYERS]);
    Image::new(gpu, shape, USAGE)
}

/// Copies `noise` to each of the `regions`.
pub fn write(gpu: &Gpu, image: &Image<'_>, regions: &[Region]) -> Result<(), vk::Result> {
    let words = noise(TEXELS);
    let convert = |region: &Region| {
        vk::MemoryToImageCopyEXT::default()
            .host_pointer(words.as_ptr().cast())
            .memory_row_length(region.row_length)
            .memory_image_height(region.image_height)
            .image_subresource(region.layers())
            .image_offset(region.offset())
            .image_extent(region.extent())
    };
    let converted: Vec<_> = regions.iter().map(convert).collect();
    let info = vk::CopyMemoryToImageInfoEXT::default()
        .flags(regions[0].flags)
        .dst_image(image.handle)
        .dst_image_layout(LAYOUT)
        .regions(&converted);
    // SAFETY: every region fits in the words.
    unsafe { commands(gpu).copy_memory_to_image(&info) }
}

/// Copies `region` over zeros.
fn read(gpu: &Gpu, image: &Image<'_>, region: Region) -> Outcome<Vec<u32>> {
    let mut words = vec![0; TEXELS];
    let regions = [vk::ImageToMemoryCopyEXT::default()
        .host_pointer(words.as_mut_ptr().cast())
        .memory_row_length(region.row_length)
        .memory_image_height(region.image_height)
        .image_subresource(region.layers())
        .image_offset(region.offset())
        .image_extent(region.extent())];
    let info = vk::CopyImageToMemoryInfoEXT::default()
        .flags(region.flags)
        .src_image(image.handle)
        .src_image_layout(LAYOUT)
        .regions(&regions);
    // SAFETY: every region fits in the words.
    unsafe { commands(gpu).copy_image_to_memory(&info) }?;
    Ok(words)
}

pub fn discard(gpu: &Gpu, image: &Image<'_>) -> Outcome {
    let transition = vk::HostImageLayoutTransitionInfoEXT::default()
        .image(image.handle)
        .new_layout(LAYOUT)
        .subresource_range(image.shape.whole());
    // SAFETY: the device is not using the image.
    Ok(unsafe { commands(gpu).transition_image_layout(&[transition]) }?)
}

/// A shader that gives every texel of an [`image`].
pub fn loader() -> Outcome<Kernel> {
    let source = "layout(binding = 2, r32ui) readonly uniform uimage2DArray texels;
        void main() { dst[gid] = imageLoad(texels, ivec3(lid % 8, lid / 8, wid)).x; }";
    Ok(Kernel::glsl(SIDE * SIDE, source)?.groups(LAYERS))
}

fn a_shader_sees_what_the_host_wrote(gpu: &Gpu) -> Outcome {
    let image = image(gpu)?;
    discard(gpu, &image)?;
    write(gpu, &image, &[Region::WHOLE])?;
    write(gpu, &image, &[Region::PART])?;
    let words = noise(TEXELS);
    let mut expected = words.clone();
    for (in_image, on_host) in Region::PART.places() {
        expected[in_image] = words[on_host];
    }
    let bound = Bound::Storage(&[image.view()?]);
    ensure_same(&run(gpu, &loader()?, &[bound], TEXELS)?, &expected)
}

fn a_read_leaves_the_gaps_alone(gpu: &Gpu) -> Outcome {
    let image = image(gpu)?;
    let words = noise(TEXELS);
    image.upload(0, &words)?;
    let mut expected = vec![0; TEXELS];
    for (in_image, on_host) in Region::PART.places() {
        expected[on_host] = words[in_image];
    }
    ensure_same(&read(gpu, &image, Region::PART)?, &expected)
}

fn between_images(gpu: &Gpu) -> Outcome {
    let [source, target] = [image(gpu)?, image(gpu)?];
    let words = noise(TEXELS);
    source.upload(0, &words)?;
    target.upload(0, &[0u32; TEXELS])?;
    let from = Region {
        row_length: SIDE,
        image_height: SIDE,
        ..Region::PART
    };
    let regions = [vk::ImageCopy2::default()
        .src_subresource(from.layers())
        .src_offset(from.offset())
        .dst_subresource(from.layers().base_array_layer(0))
        .extent(from.extent())];
    let info = vk::CopyImageToImageInfoEXT::default()
        .src_image(source.handle)
        .src_image_layout(LAYOUT)
        .dst_image(target.handle)
        .dst_image_layout(LAYOUT)
        .regions(&regions);
    // SAFETY: the region lies in both images.
    unsafe { commands(gpu).copy_image_to_image(&info) }?;
    let mut expected = vec![0; TEXELS];
    for (in_source, in_target) in from.places() {
        expected[in_target] = words[in_source];
    }
    ensure_same(&target.download::<u32>(0)?, &expected)
}

fn raw_bytes_have_the_reported_size(gpu: &Gpu) -> Outcome {
    let image = image(gpu)?;
    let mut raw = vk::SubresourceHostMemcpySizeEXT::default();
    let mut layout = vk::SubresourceLayout2EXT::default().push_next(&mut raw);
    let mut first = vk::ImageSubresource2EXT::default();
    first.image_subresource.aspect_mask = vk::ImageAspectFlags::COLOR;
    // SAFETY: the image has that subresource.
    unsafe { commands(gpu).get_image_subresource_layout2(image.handle, &first, &mut layout) };
    ensure_eq!(raw.size, u64::from(4 * SIDE * SIDE));
    let whole = Region {
        flags: vk::HostImageCopyFlagsEXT::MEMCPY,
        ..Region::WHOLE
    };
    write(gpu, &image, &[whole])?;
    ensure_same(&read(gpu, &image, whole)?, &noise(TEXELS))
}

fn an_overrun_copies_nothing(gpu: &Gpu) -> Outcome {
    let image = image(gpu)?;
    image.upload(0, &[0u32; TEXELS])?;
    let overrun = Region {
        first: [6, 0, 0],
        ..Region::PART
    };
    let outcome = write(gpu, &image, &[Region::WHOLE, overrun]);
    ensure_eq!(outcome, Err(vk::Result::ERROR_UNKNOWN));
    ensure_same(&image.download::<u32>(0)?, &[0; TEXELS])
}

fn layouts_are_enumerated(gpu: &Gpu) -> Outcome {
    gpu.require("host_image_copy")?;
    let all = gpu.query::<vk::PhysicalDeviceHostImageCopyPropertiesEXT<'_>>();
    let mut sources = vec![vk::ImageLayout::UNDEFINED; all.copy_src_layout_count as usize + 1];
    let mut targets = [vk::ImageLayout::UNDEFINED; 2];
    let mut asked = vk::PhysicalDeviceHostImageCopyPropertiesEXT::default()
        .copy_src_layouts(&mut sources)
        .copy_dst_layouts(&mut targets[..1]);
    let mut chain = vk::PhysicalDeviceProperties2::default().push_next(&mut asked);
    // SAFETY: each array is as long as its count.
    unsafe {
        gpu.instance
            .get_physical_device_properties2(gpu.physical, &mut chain)
    };
    ensure_eq!(asked.copy_src_layout_count, all.copy_src_layout_count);
    ensure_eq!(asked.copy_dst_layout_count, 1);
    ensure_eq!(targets[1], vk::ImageLayout::UNDEFINED);
    ensure!(sources.contains(&LAYOUT), "{sources:?} lack {LAYOUT:?}");
    Ok(())
}

pub fn cases() -> Vec<Case> {
    let case = |name, body: fn(&Gpu) -> Outcome| {
        Case::new(format!("image.host_copy.{name}"), body).newer_than_layer()
    };
    vec![
        case(
            "a_shader_sees_what_the_host_wrote",
            a_shader_sees_what_the_host_wrote,
        ),
        case("a_read_leaves_the_gaps_alone", a_read_leaves_the_gaps_alone),
        case("between_images", between_images),
        case("layouts_are_enumerated", layouts_are_enumerated),
        case(
            "raw_bytes_have_the_reported_size",
            raw_bytes_have_the_reported_size,
        )
        .hornito_only(),
        case("an_overrun_copies_nothing", an_overrun_copies_nothing)
            .invalid_usage()
            .with_message(&["vkCopyMemoryToImage", "overrun"]),
    ]
}
