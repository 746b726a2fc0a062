//! The commands that declare images, texel buffers and samplers, each beside the function that
//! writes it.

use std::fmt::Write;
use std::ops::Range;

use hornito_memory::Descriptor;
use hornito_memory::image::{
    AddressMode, Aspect, Border, Compare, Filter, Format, Image, ImageInfo, ImageLayout, ImageView,
    Reduction, Sampler, Swizzle, ViewInfo,
};

use super::words::{Table, Words, keyword, meaning};
use super::{Result, Run};

const ASPECTS: &Table<Aspect> = &[
    ("COLOR", Aspect::Color),
    ("DEPTH", Aspect::Depth),
    ("STENCIL", Aspect::Stencil),
];
const SWIZZLES: &Table<Swizzle> = &[
    ("R", Swizzle::R),
    ("G", Swizzle::G),
    ("B", Swizzle::B),
    ("A", Swizzle::A),
    ("0", Swizzle::Zero),
    ("1", Swizzle::One),
];
const FILTERS: &Table<Filter> = &[("NEAREST", Filter::Nearest), ("LINEAR", Filter::Linear)];
const ADDRESS_MODES: &Table<AddressMode> = &[
    ("REPEAT", AddressMode::Repeat),
    ("MIRRORED_REPEAT", AddressMode::MirroredRepeat),
    ("CLAMP_TO_EDGE", AddressMode::ClampToEdge),
    ("CLAMP_TO_BORDER", AddressMode::ClampToBorder),
    ("MIRROR_CLAMP_TO_EDGE", AddressMode::MirrorClampToEdge),
];
const BORDERS: &Table<Border> = &[
    ("TRANSPARENT_BLACK", Border::TransparentBlack),
    ("OPAQUE_BLACK", Border::OpaqueBlack),
    ("OPAQUE_WHITE", Border::OpaqueWhite),
];
const REDUCTIONS: &Table<Reduction> = &[
    ("WEIGHTED_AVERAGE", Reduction::WeightedAverage),
    ("MIN", Reduction::Min),
    ("MAX", Reduction::Max),
];
const COMPARISONS: &Table<Compare> = &[
    ("NEVER", passes(false, false, false)),
    ("LESS", passes(true, false, false)),
    ("EQUAL", passes(false, true, false)),
    ("LESS_OR_EQUAL", passes(true, true, false)),
    ("GREATER", passes(false, false, true)),
    ("NOT_EQUAL", passes(true, false, true)),
    ("GREATER_OR_EQUAL", passes(false, true, true)),
    ("ALWAYS", passes(true, true, true)),
];

/// The comparison that holds for these outcomes.
const fn passes(less: bool, equal: bool, greater: bool) -> Compare {
    Compare {
        less,
        equal,
        greater,
    }
}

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

fn whole_view(image: &Image) -> ViewInfo {
    let &ImageInfo { format, levels, .. } = image.info();
    let aspect = format.aspects().next().unwrap_or(Aspect::Color);
    ViewInfo {
        format,
        aspect,
        levels: 0..levels,
        slices: 0..u32::MAX,
        swizzle: Swizzle::IDENTITY,
    }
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
    };
    while let Some(option) = run.words.option(&["LAYERS", "LEVELS", "SAMPLES"]) {
        let count = match option {
            "LAYERS" => &mut info.layers,
            "LEVELS" => &mut info.levels,
            _ => &mut info.samples,
        };
        *count = run.words.number("a count")?;
    }
    let layout = ImageLayout::new(info)?;
    // The padding after the last texel needs no values.
    let memory = run.storage(layout.texel_bytes())?;
    let image = Image::new(layout, &memory);
    let view = ImageView::new(&image, &whole_view(&image))?;
    run.declare(name, Descriptor::Image(view.into()), Some(memory))
        .image = Some(image);
    Ok(())
}

/// What stands between an image's name and its storage.
pub(super) fn image_operands(image: &Image) -> String {
    let &ImageInfo {
        format,
        extent: [width, height, depth],
        layers,
        levels,
        samples,
    } = image.info();
    let options = [("LAYERS", layers), ("LEVELS", levels), ("SAMPLES", samples)]
        .into_iter()
        .filter(|&(_, count)| count != 1);
    let options = options.map(|(option, count)| format!(" {option} {count}"));
    format!(
        "{} {width} {height} {depth}{}",
        format_name(format),
        options.collect::<String>()
    )
}

pub(super) fn view(run: &mut Run<'_>) -> Result {
    let name = run.new_name()?;
    let (_, image) = run.resource("an image", |it| it.image.clone())?;
    let words = &mut run.words;
    let mut info = whole_view(&image);
    let range = |words: &mut Words<'_>| {
        words
            .numbers(["the first one's number", "a count"])
            .map(|[first, count]| first..first.saturating_add(count))
    };
    let swizzle = |word: &str| {
        let sources = word
            .split_inclusive(|_| true)
            .map(|letter| meaning(SWIZZLES, letter));
        sources.collect::<Option<Vec<_>>>()?.try_into().ok()
    };
    while let Some(option) = words.option(&["FORMAT", "ASPECT", "LEVELS", "LAYERS", "SWIZZLE"]) {
        match option {
            "FORMAT" => info.format = format(words)?,
            "ASPECT" => info.aspect = words.choice(ASPECTS)?,
            "LEVELS" => info.levels = range(words)?,
            "LAYERS" => info.slices = range(words)?,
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
    } = info;
    let whole = whole_view(image);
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
    ];
    options.into_iter().flatten().collect()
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

pub(super) fn sampler(run: &mut Run<'_>) -> Result {
    const OPTIONS: &[&str] = &[
        "FILTER",
        "MIPMAP",
        "ADDRESS",
        "BORDER",
        "REDUCTION",
        "COMPARE",
        "LOD",
        "UNNORMALIZED",
    ];
    let name = run.new_name()?;
    let words = &mut run.words;
    let mut sampler = Sampler {
        max_lod: 1000.0,
        ..Sampler::default()
    };
    while let Some(option) = words.option(OPTIONS) {
        match option {
            "FILTER" => {
                sampler.mag_filter = words.choice(FILTERS)?;
                sampler.min_filter = words.choice(FILTERS)?;
            }
            "MIPMAP" => sampler.mipmap_filter = words.choice(FILTERS)?,
            "ADDRESS" => {
                for mode in &mut sampler.address_modes {
                    *mode = words.choice(ADDRESS_MODES)?;
                }
            }
            "BORDER" => sampler.border = words.choice(BORDERS)?,
            "REDUCTION" => sampler.reduction = words.choice(REDUCTIONS)?,
            "COMPARE" => sampler.compare = words.choice(COMPARISONS)?,
            "LOD" => {
                let mut level = |what| words.parse(what, |word| word.parse().ok());
                sampler.lod_bias = level("a bias")?;
                sampler.min_lod = level("a least level")?;
                sampler.max_lod = level("a greatest level")?;
            }
            _ => sampler.unnormalized = true,
        }
    }
    run.declare(name, Descriptor::Sampler(sampler), None);
    Ok(())
}

pub(super) fn sampler_options(sampler: &Sampler) -> String {
    let Sampler {
        mag_filter,
        min_filter,
        mipmap_filter,
        address_modes,
        border,
        reduction,
        compare,
        unnormalized,
        lod_bias,
        min_lod,
        max_lod,
    } = *sampler;
    let [mag, min, mipmap] = [mag_filter, min_filter, mipmap_filter].map(|it| keyword(FILTERS, it));
    let modes = address_modes.map(|it| keyword(ADDRESS_MODES, it)).join(" ");
    let mut text = format!(
        "FILTER {mag} {min} MIPMAP {mipmap} ADDRESS {modes} BORDER {}",
        keyword(BORDERS, border)
    );
    _ = write!(
        text,
        "\n  REDUCTION {} COMPARE {}",
        keyword(REDUCTIONS, reduction),
        keyword(COMPARISONS, compare)
    );
    _ = write!(
        text,
        " LOD {lod_bias:?} {min_lod:?} {max_lod:?}{}",
        if unnormalized { " UNNORMALIZED" } else { "" }
    );
    text
}
