//! Y'CbCr sampling: gathering a texel from its planes, reconstructing chroma, and converting to RGB.

use hornito_ir::Dimension;
use hornito_simd::lanes::{Floats, Lanes, Texels, ZERO, each};
use hornito_simd::vectorised;

use super::codec::ALPHA;
use super::filter::FilterPoint;
use super::format::Format;
use super::sample::Lookup;
use super::sampler::{Filter, Sampler};
use super::view::{ImageView, Position};
use super::view_info::{Swizzle, ViewInfo};

/// What the components of a texel mean. Cr is in R, Y' in G and Cb in B.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ColorModel {
    /// They are left as they are.
    #[default]
    Rgb,
    /// Their range is expanded, and they stay Y'CbCr.
    Ycbcr,
    /// They become RGB by ITU-R BT.709.
    Bt709,
    /// They become RGB by ITU-R BT.601.
    Bt601,
    /// They become RGB by ITU-R BT.2020.
    Bt2020,
}

/// Where a chroma sample lies between the two luma samples that share it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ChromaLocation {
    /// On the first.
    #[default]
    CositedEven,
    /// Halfway.
    Midpoint,
}

/// How samples become colours. The default changes none, and takes the nearest chroma.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Conversion {
    /// What the components mean.
    pub model: ColorModel,
    /// Whether the encoding leaves room at both ends, as 16 to 235 does.
    pub is_narrow: bool,
    /// The location of chroma along x and along y.
    pub chroma_locations: [ChromaLocation; 2],
    /// The filter between chroma samples.
    pub chroma_filter: Filter,
}

/// A conversion, worked out for one format.
#[derive(Clone, Debug)]
pub(super) struct Converter {
    conversion: Conversion,
    /// Range expansion: R, G and B each lose their `zero`, and are multiplied by their `scale`.
    zero: [f32; 3],
    scale: [f32; 3],
    /// For R, G and B, the weights of Cr, Y' and Cb. Absent if the components stay as they are.
    matrix: Option<[[f32; 3]; 3]>,
}

impl ColorModel {
    fn matrix(self) -> Option<[[f32; 3]; 3]> {
        // The shares of red and of blue in luma.
        let [red, blue]: [f64; 2] = match self {
            Self::Rgb | Self::Ycbcr => return None,
            Self::Bt709 => [0.2126, 0.0722],
            Self::Bt601 => [0.299, 0.114],
            Self::Bt2020 => [0.2627, 0.0593],
        };
        let green = 1.0 - red - blue;
        let [from_cr, from_cb] = [red, blue].map(|share| 2.0 * (1.0 - share));
        let rows = [
            [from_cr, 1.0, 0.0],
            [-from_cr * red / green, 1.0, -from_cb * blue / green],
            [0.0, 1.0, from_cb],
        ];
        Some(rows.map(|row| row.map(|weight| weight as f32)))
    }
}

impl Converter {
    /// Gives `None` if a view of `format` is sampled like any other.
    pub fn new(info: &ViewInfo, format: Format) -> Option<Self> {
        let conversion = info.conversion;
        if conversion.model == ColorModel::Rgb && format.parts().next().is_none() {
            return None;
        }
        let mut zero = [0.0; 3];
        let mut scale = [1.0; 3];
        for component in (0..ALPHA).filter(|_| conversion.model != ColorModel::Rgb) {
            let field = match info.swizzle[component] {
                Swizzle::Zero | Swizzle::One => None,
                source => format.fields[source as usize],
            };
            let bits = field.map_or(8, |field| field.width.into());
            // The range of the codes, in steps of an 8-bit code.
            let whole = (2f64.powi(bits) - 1.0) / 2f64.powi(bits - 8);
            let is_luma = component == 1;
            let [first, steps] = match (conversion.is_narrow, is_luma) {
                (false, true) => [0.0, whole],
                (false, false) => [128.0, whole],
                (true, true) => [16.0, 219.0],
                (true, false) => [128.0, 224.0],
            };
            zero[component] = (first / whole) as f32;
            scale[component] = (whole / steps) as f32;
        }
        Some(Self {
            conversion,
            zero,
            scale,
            matrix: conversion.model.matrix(),
        })
    }
}

vectorised! {
    /// Range expansion, then model conversion. Results are not clamped.
    pub(super) fn convert(_: S, converter: &'a Converter, texels: &'a mut Texels) {
        let Converter { zero, scale, matrix, .. } = converter;
        let expanded: [Floats; 3] = std::array::from_fn(|at| {
            each(|lane| (f32::from_bits(texels[at][lane]) - zero[at]) * scale[at])
        });
        let [cr, luma, cb] = &expanded;
        for (at, component) in texels.iter_mut().enumerate().take(ALPHA) {
            *component = match matrix {
                Some(matrix) => {
                    let [of_cr, of_luma, of_cb] = matrix[at];
                    each(|lane| (luma[lane] * of_luma + cr[lane] * of_cr + cb[lane] * of_cb).to_bits())
                }
                None => each(|lane| expanded[at][lane].to_bits()),
            };
        }
    }
}

impl ImageView {
    /// Copies the components that this view's format has.
    fn copy_components(&self, from: &Texels, to: &mut Texels) {
        for (component, field) in self.format.fields.iter().enumerate() {
            if field.is_some() {
                to[component] = from[component];
            }
        }
    }
}

impl FilterPoint<'_> {
    /// The conversion, if chroma has fewer samples than luma.
    fn reconstruction(&self) -> Option<&Conversion> {
        let converter = self.view.converter.as_ref()?;
        self.view.format.halved_axes()[0].then_some(&converter.conversion)
    }

    /// Single texels of a view that has parts. Chroma that needs reconstruction is left as zero.
    pub fn texels_of_parts(&self, indices: &[&Lanes; 3], mask: u32, texels: &mut Texels) {
        let whole_parts = if self.reconstruction().is_some() {
            1
        } else {
            usize::MAX
        };
        *texels = [ZERO; 4];
        texels[ALPHA].fill(self.view.one);
        for (number, part) in self.view.parts.iter().enumerate().take(whole_parts) {
            if let Some(visit) = self.visitor {
                visit(number, &indices.into(), mask);
            } else {
                let mut own = [ZERO; 4];
                part.read(&indices.into(), mask, &mut own);
                part.copy_components(&own, texels);
            }
        }
    }

    /// Sets the chroma of filtered `texels`, if it has fewer samples than luma. This is Vulkan's
    /// implicit reconstruction: chroma is filtered once, at the point that is sampled.
    pub fn reconstruct_chroma(&self, mask: u32, texels: &mut Texels) {
        let Some(conversion) = self.reconstruction() else {
            return;
        };
        let filter = conversion.chroma_filter;
        let [u, v] = [0, 1].map(|axis| {
            let is_cosited = conversion.chroma_locations[axis] == ChromaLocation::CositedEven;
            // The nearest chroma is the one that a texel shares, wherever that lies.
            let shift = if is_cosited && filter == Filter::Linear {
                0.5
            } else {
                0.0
            };
            let size = self.view.extent(0)[axis] as f32;
            let scale = if self.sampler.unnormalized { 1.0 } else { size };
            let place = self.coordinates[axis].map(|x| f32::from_bits(x) * scale);
            if self.view.format.halved_axes()[axis] {
                place.map(|x| (0.5 * (x + shift)).to_bits())
            } else {
                place.map(f32::to_bits)
            }
        });
        let coordinates = [&u, &v, &ZERO];
        let sampler = &Sampler {
            unnormalized: true,
            ..Sampler::default()
        };
        let lookup = &Lookup {
            dimension: Dimension::Two,
            coordinates,
            layer: None,
            offset: None,
            reference: None,
        };
        for (number, view) in self.view.parts.iter().enumerate().skip(1) {
            let visit_part = |_, position: &Position<'_>, mask| {
                self.visitor.inspect(|visit| visit(number, position, mask));
            };
            let point = FilterPoint {
                view,
                sampler,
                lookup,
                coordinates,
                slice: self.slice,
                visitor: self.visitor.and(Some(&visit_part)),
            };
            let mut own = [ZERO; 4];
            point.filter(&view.levels[0], filter, mask, &mut own);
            view.copy_components(&own, texels);
        }
    }
}
