//! Sampler state, and what each of its settings does to a number.

use hornito_simd::lanes::{Floats, Lanes, WIDTH, clamp, each, floor, select};

use super::codec::ALPHA;
use super::compressed::Compression;
use super::format::{Format, Numeric};

/// How neighbouring texels, or neighbouring mip levels, are chosen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Filter {
    /// The nearest alone.
    #[default]
    Nearest,
    /// Those on either side, weighted by distance.
    Linear,
}

/// What lies beyond the edge of an image.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum AddressMode {
    /// Copies of the image.
    Repeat,
    /// Copies of the image, every second one mirrored.
    MirroredRepeat,
    /// The texels of the edge.
    #[default]
    ClampToEdge,
    /// The border colour.
    ClampToBorder,
    /// One mirrored copy below zero, then the texels of the edge.
    MirrorClampToEdge,
}

/// The colour of the border. It is made of integers or floats, as the view's format is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Border {
    /// (0, 0, 0, 0).
    #[default]
    TransparentBlack,
    /// (0, 0, 0, 1).
    OpaqueBlack,
    /// (1, 1, 1, 1).
    OpaqueWhite,
    /// The bits of four components.
    Custom([u32; 4]),
}

/// How the texels that a linear filter chooses become one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Reduction {
    /// Their weighted average.
    #[default]
    WeightedAverage,
    /// The least of each component.
    Min,
    /// The greatest of each component.
    Max,
}

/// A depth comparison: whether it passes when the reference is less than, equal to or greater than
/// the texel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Compare {
    /// Passes when the reference is less.
    pub less: bool,
    /// Passes when they are equal.
    pub equal: bool,
    /// Passes when the reference is greater.
    pub greater: bool,
}

/// How an image is sampled. The default takes the nearest texel of the first level.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Sampler {
    /// The filter at a level of detail of 0 or less.
    pub mag_filter: Filter,
    /// The filter at a level of detail above 0.
    pub min_filter: Filter,
    /// The filter between mip levels.
    pub mipmap_filter: Filter,
    /// The address mode of each axis.
    pub address_modes: [AddressMode; 3],
    /// The colour for [`AddressMode::ClampToBorder`].
    pub border: Border,
    /// How filtered texels are combined.
    pub reduction: Reduction,
    /// The comparison for instructions that have a depth reference.
    pub compare: Compare,
    /// Whether coordinates count texels, instead of running from 0 to 1.
    pub unnormalized: bool,
    /// Added to the level of detail.
    pub lod_bias: f32,
    /// The least level of detail.
    pub min_lod: f32,
    /// The greatest level of detail.
    pub max_lod: f32,
    /// The most samples along a footprint that gradients give. Up to 1, filtering is isotropic.
    pub max_anisotropy: f32,
    /// Whether the address modes hold on each face of a cube, so that filters cross no edge.
    pub has_seams: bool,
}

impl AddressMode {
    /// Brings texel indices into `0..size`. Those in the border stay outside.
    #[inline(always)]
    pub(super) fn wrap(self, indices: &[i32; WIDTH], size: u32) -> Lanes {
        let size = size as i32;
        let mirror = |i: i32| i ^ (i >> 31);
        // Exact for the indices that `floor` yields, and unlike an integer division it vectorises.
        let modulo = |i: i32, n: i32| i.wrapping_sub(floor(i as f32 / n as f32).wrapping_mul(n));
        match self {
            Self::Repeat => each(|lane| modulo(indices[lane], size) as u32),
            Self::MirroredRepeat => each(|lane| {
                (size - 1).wrapping_sub(mirror(
                    modulo(indices[lane], size.wrapping_mul(2)).wrapping_sub(size),
                )) as u32
            }),
            Self::ClampToEdge => each(|lane| indices[lane].max(0).min(size - 1) as u32),
            Self::ClampToBorder => each(|lane| indices[lane] as u32),
            Self::MirrorClampToEdge => each(|lane| mirror(indices[lane]).min(size - 1) as u32),
        }
    }
}

impl Border {
    /// The bits of a component that `format` has, within the range that it holds. `one` is the
    /// bits of 1.
    pub(super) fn component(self, component: usize, format: Format, one: u32) -> u32 {
        let bits = match self {
            Self::Custom(color) => color[component],
            Self::OpaqueWhite => return one,
            Self::OpaqueBlack if component == ALPHA => return one,
            Self::OpaqueBlack | Self::TransparentBlack => return 0,
        };
        let Some(field) = format.fields[component] else {
            return 0;
        };
        let within = |low, high| clamp(f32::from_bits(bits), low, high).to_bits();
        let top = field.signed_max();
        match (format.compression, format.numeric()) {
            // Only the low words of 64-bit components have a 1.
            (_, Numeric::Sint) if one == 0 => (bits as i32 >> 31) as u32,
            (_, Numeric::Uint) if one == 0 => 0,
            (Some(Compression::Bc4 { signed } | Compression::Bc5 { signed }), _) => {
                within(if signed { -1.0 } else { 0.0 }, 1.0)
            }
            (_, Numeric::Unorm | Numeric::Srgb) => within(0.0, 1.0),
            (_, Numeric::Snorm) => within(-1.0, 1.0),
            (Some(Compression::Bc6h { signed: false }), _)
            | (_, Numeric::Ufloat | Numeric::SharedExponent) => within(0.0, f32::INFINITY),
            (_, Numeric::Uint) => bits.min(field.unsigned_max()),
            (_, Numeric::Sint) => (bits as i32).clamp(!top, top) as u32,
            (_, Numeric::Sfloat | Numeric::Uscaled | Numeric::Sscaled) => bits,
        }
    }
}

impl Reduction {
    /// Combines `b`, which has `weight`, into `a`, which has the rest. Where `b` has no weight it
    /// has no effect, even if it is infinite.
    #[inline(always)]
    pub(super) fn combine(self, a: &mut Lanes, b: &Lanes, weight: &Floats) {
        let x = |lane: usize| f32::from_bits(a[lane]);
        let y = |lane: usize| f32::from_bits(b[lane]);
        let mixed = match self {
            Self::WeightedAverage => {
                each(|lane| y(lane).mul_add(weight[lane], x(lane) * (1.0 - weight[lane])))
            }
            Self::Min => each(|lane| x(lane).min(y(lane))),
            Self::Max => each(|lane| x(lane).max(y(lane))),
        };
        *a = each(|lane| select(weight[lane] > 0.0, mixed[lane].to_bits(), a[lane]));
    }
}

impl Compare {
    #[inline(always)]
    pub(super) fn passes(self, reference: f32, texel: f32) -> bool {
        // As in IEEE 754, only "not equal" and "always" hold for NaN.
        (self.less & (reference < texel))
            | (self.equal & (reference == texel))
            | (self.greater & (reference > texel))
            | (self.less & self.greater & (reference != texel))
    }
}
