//! The command that declares a sampler, and the function that writes it.

use std::fmt::Write;

use hornito_memory::Descriptor;
use hornito_memory::image::{AddressMode, Border, Compare, Filter, Reduction, Sampler};

use super::words::{Table, Words, keyword};
use super::{Result, Run};

pub(super) const FILTERS: &Table<Filter> =
    &[("NEAREST", Filter::Nearest), ("LINEAR", Filter::Linear)];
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

/// Reads a float that is neither infinite nor NaN. `what` is a phrase for it.
pub(super) fn finite(words: &mut Words<'_>, what: &str) -> Result<f32> {
    words.parse(what, |word| {
        word.parse().ok().filter(|it: &f32| it.is_finite())
    })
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
        "CUSTOM_BORDER",
        "ANISOTROPY",
        "NON_SEAMLESS",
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
            "CUSTOM_BORDER" => {
                sampler.border = Border::Custom(words.numbers(["the bits of a component"; 4])?);
            }
            "ANISOTROPY" => sampler.max_anisotropy = finite(words, "a greatest anisotropy")?,
            "NON_SEAMLESS" => sampler.has_seams = true,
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
        max_anisotropy,
        has_seams,
    } = *sampler;
    let [mag, min, mipmap] = [mag_filter, min_filter, mipmap_filter].map(|it| keyword(FILTERS, it));
    let modes = address_modes.map(|it| keyword(ADDRESS_MODES, it)).join(" ");
    let border = match border {
        Border::Custom([r, g, b, a]) => format!("CUSTOM_BORDER {r:#x} {g:#x} {b:#x} {a:#x}"),
        named => format!("BORDER {}", keyword(BORDERS, named)),
    };
    let mut text = format!("FILTER {mag} {min} MIPMAP {mipmap} ADDRESS {modes} {border}");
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
    if max_anisotropy > 1.0 {
        _ = write!(text, " ANISOTROPY {max_anisotropy:?}");
    }
    if has_seams {
        text += " NON_SEAMLESS";
    }
    text
}
