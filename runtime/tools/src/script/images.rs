//! The commands that declare images, views and texel buffers, each beside the function that writes
//! it.

use std::fmt::Write;
use std::ops::Range;

use hornito_base::limits::SPARSE_BLOCK;
use hornito_memory::Descriptor;
use hornito_memory::image::{
    Aspect, ChromaLocation, ColorModel, Conversion, Format, Image, ImageInfo, ImageLayout,
    ImageView, Residency, Swizzle, Tiling, ViewInfo,
};

use super::samplers::{FILTERS, finite};
use super::words::{Table, Words, keyword, meaning};
use super::{Result, Run, mistake};

const ASPECTS: &Table<Aspect> = &[
    ("COLOR", Aspect::Color),
    ("DEPTH", Aspect::Depth),
    ("STENCIL", Aspect::Stencil),
    ("PLANE_0", Aspect::Plane(0)),
    ("PLANE_1", Aspect::Plane(1)),
    ("PLANE_2", Aspect::Plane(2)),
];
const TILINGS: &Table<Tiling> = &[("2D", Tiling::Flat), ("3D", Tiling::Solid)];
const MODELS: &Table<ColorModel> = &[
    ("RGB_IDENTITY", ColorModel::Rgb),
    ("YCBCR_IDENTITY", ColorModel::Ycbcr),
    ("YCBCR_709", ColorModel::Bt709),
    ("YCBCR_601", ColorModel::Bt601),
    ("YCBCR_2020", ColorModel::Bt2020),
];
/// Whether each range is narrow.
const RANGES: &Table<bool> = &[("ITU_FULL", false), ("ITU_NARROW", true)];
const CHROMA_LOCATIONS: &Table<ChromaLocation> = &[
    ("COSITED_EVEN", ChromaLocation::CositedEven),
    ("MIDPOINT", ChromaLocation::Midpoint),
];
const SWIZZLES: &Table<Swizzle> = &[
    ("R", Swizzle::R),
    ("G", Swizzle::G),
    ("B", Swizzle::B),
    ("A", Swizzle::A),
    ("0", Swizzle::Zero),
    ("1", Swizzle::One),
];

fn format(words: &mut Words<'_>) -> Result<Format> {
    let find =
        |word: &str| Format::named().find_map(|(name, format)| (name == word).then_some(format));
    words.parse("a format that Hornito has, such as R8G8B8A8_UNORM", find)
}

pub(super) fn format_name(format: Format) -> String {
    Format::named()
        .find_map(|(name, named)| (named == format).then_some(name))
        .expect("every format comes from the table")
}

pub(super) fn image(run: &mut Run<'_>) -> Result {
    let name = run.new_name()?;
    let format = format(&mut run.words)?;
    let extent = run.words.numbers([
        "the image's width",
        "the image's height",
        "the image's depth",
    ])?;
    let mut info = ImageInfo {
        format,
        extent,
        layers: 1,
        levels: 1,
        samples: 1,
        tiling: Tiling::Rows,
    };
    let mut unbound = Vec::new();
    let words = &mut run.words;
    while let Some(option) = words.option(&["LAYERS", "LEVELS", "SAMPLES", "SPARSE", "UNBOUND"]) {
        match option {
            "LAYERS" => info.layers = words.number("a count")?,
            "LEVELS" => info.levels = words.number("a count")?,
            "SAMPLES" => info.samples = words.number("a count")?,
            "SPARSE" => info.tiling = words.choice(TILINGS)?,
            _ => unbound.push(range(words)?),
        }
    }
    let layout = ImageLayout::new(info)?;
    let blocks = if info.tiling == Tiling::Rows {
        0
    } else {
        layout.size() / SPARSE_BLOCK
    };
    if let Some(stray) = unbound.iter().find(|run| u64::from(run.end) > blocks) {
        return Err(mistake!(
            "blocks {stray:?} are not among the {blocks} sparse blocks of the image"
        ));
    }
    // The padding after the last texel needs no values.
    let memory = run.storage(layout.texel_bytes())?;
    let mut image = Image::new(layout, &memory);
    if !unbound.is_empty() {
        let residency = Residency::new(&memory);
        residency.set(&memory, true);
        for run in unbound {
            let [start, end] = [run.start, run.end].map(|block| u64::from(block) * SPARSE_BLOCK);
            residency.set(&memory.slice(start, end - start), false);
        }
        image = image.with_residency(&residency);
    }
    let descriptor = whole(&image)?;
    run.declare(name, descriptor, Some(memory)).image = Some(image);
    Ok(())
}

/// Joins images that have been declared, as the planes of another.
pub(super) fn planes(run: &mut Run<'_>) -> Result {
    let name = run.new_name()?;
    let format = format(&mut run.words)?;
    let mut planes = Vec::new();
    for _ in 0..format.plane_count() {
        let (_, plane) = run.resource("an image", |it| it.image.clone())?;
        planes.push(plane);
    }
    let image = Image::of_planes(format, planes)?;
    let descriptor = whole(&image)?;
    run.declare(name, descriptor, None).image = Some(image);
    Ok(())
}

fn whole(image: &Image) -> Result<Descriptor> {
    let view = ImageView::new(image, &ViewInfo::whole(image.info()))?;
    Ok(Descriptor::Image(view.into()))
}

fn range(words: &mut Words<'_>) -> Result<Range<u32>> {
    words
        .numbers(["the first one's number", "a count"])
        .map(|[first, count]| first..first.saturating_add(count))
}

/// The runs of sparse blocks that have no memory.
fn unbound_blocks(image: &Image) -> Vec<Range<u64>> {
    let Some(residency) = image.residency() else {
        return Vec::new();
    };
    let addresses = image.texels().addresses().step_by(SPARSE_BLOCK as usize);
    let mut runs: Vec<Range<u64>> = Vec::new();
    for (block, _) in (0..).zip(addresses).filter(|&(_, at)| !residency.has(at)) {
        match runs.last_mut() {
            Some(last) if last.end == block => last.end += 1,
            _ => runs.push(block..block + 1),
        }
    }
    runs
}

/// What stands between an image's name and its storage.
pub(super) fn image_operands(image: &Image) -> String {
    let &ImageInfo {
        format,
        extent: [width, height, depth],
        layers,
        levels,
        samples,
        tiling,
    } = image.info();
    let options = [("LAYERS", layers), ("LEVELS", levels), ("SAMPLES", samples)]
        .into_iter()
        .filter(|&(_, count)| count != 1);
    let mut text = format!("{} {width} {height} {depth}", format_name(format));
    text.extend(options.map(|(option, count)| format!(" {option} {count}")));
    if tiling != Tiling::Rows {
        _ = write!(text, " SPARSE {}", keyword(TILINGS, tiling));
    }
    for run in unbound_blocks(image) {
        _ = write!(text, " UNBOUND {} {}", run.start, run.end - run.start);
    }
    text
}

pub(super) fn view(run: &mut Run<'_>) -> Result {
    const OPTIONS: &[&str] = &[
        "FORMAT", "ASPECT", "LEVELS", "LAYERS", "MIN_LOD", "YCBCR", "CHROMA", "SWIZZLE",
    ];
    let name = run.new_name()?;
    let (_, image) = run.resource("an image", |it| it.image.clone())?;
    let words = &mut run.words;
    let mut info = ViewInfo::whole(image.info());
    let swizzle = |word: &str| {
        let sources = word
            .split_inclusive(|_| true)
            .map(|letter| meaning(SWIZZLES, letter));
        sources.collect::<Option<Vec<_>>>()?.try_into().ok()
    };
    while let Some(option) = words.option(OPTIONS) {
        match option {
            "FORMAT" => info.format = format(words)?,
            "ASPECT" => info.aspect = words.choice(ASPECTS)?,
            "LEVELS" => info.levels = range(words)?,
            "LAYERS" => info.slices = range(words)?,
            "MIN_LOD" => info.min_lod = finite(words, "a least level")?,
            "YCBCR" => {
                info.conversion.model = words.choice(MODELS)?;
                info.conversion.is_narrow = words.choice(RANGES)?;
            }
            "CHROMA" => {
                for location in &mut info.conversion.chroma_locations {
                    *location = words.choice(CHROMA_LOCATIONS)?;
                }
                info.conversion.chroma_filter = words.choice(FILTERS)?;
            }
            _ => {
                info.swizzle = words.parse("four of R, G, B, A, 0 and 1, such as BGR1", swizzle)?
            }
        }
    }
    run.declare(
        name,
        Descriptor::Image(ImageView::new(&image, &info)?.into()),
        None,
    );
    Ok(())
}

/// The options that make this view. The view of the whole image has none.
pub(super) fn view_options(image: &Image, info: &ViewInfo) -> String {
    let ViewInfo {
        format,
        aspect,
        levels,
        slices,
        swizzle,
        min_lod,
        conversion,
    } = info;
    let whole = ViewInfo::whole(image.info());
    let shape = image.info();
    let part = |option, range: &Range<u32>, all: u32| {
        let count = range.end.min(all).saturating_sub(range.start);
        (count < all).then(|| format!(" {option} {} {count}", range.start))
    };
    let options = [
        (*format != whole.format).then(|| format!(" FORMAT {}", format_name(*format))),
        (*aspect != whole.aspect).then(|| format!(" ASPECT {}", keyword(ASPECTS, *aspect))),
        part("LEVELS", levels, shape.levels),
        part("LAYERS", slices, shape.layers * shape.extent[2]),
        (*swizzle != whole.swizzle).then(|| {
            format!(
                " SWIZZLE {}",
                swizzle.map(|it| keyword(SWIZZLES, it)).concat()
            )
        }),
        (*min_lod > 0.0).then(|| format!(" MIN_LOD {:?}", min_lod.min(shape.levels as f32))),
        (*conversion != whole.conversion).then(|| conversion_options(conversion)),
    ];
    options.into_iter().flatten().collect()
}

fn conversion_options(conversion: &Conversion) -> String {
    let model = keyword(MODELS, conversion.model);
    let range = keyword(RANGES, conversion.is_narrow);
    let [x, y] = conversion
        .chroma_locations
        .map(|it| keyword(CHROMA_LOCATIONS, it));
    let filter = keyword(FILTERS, conversion.chroma_filter);
    format!(" YCBCR {model} {range} CHROMA {x} {y} {filter}")
}

pub(super) fn texel_buffer(run: &mut Run<'_>) -> Result {
    let name = run.new_name()?;
    let format = format(&mut run.words)?;
    let size = run.words.number("the buffer's size in bytes")?;
    let memory = run.storage(size)?;
    run.declare(
        name,
        Descriptor::Image(ImageView::of_buffer(memory.clone(), format)?.into()),
        Some(memory),
    );
    Ok(())
}
