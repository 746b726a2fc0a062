//! The format table: where each format keeps its components, and how their bits are read.

use Encoding::{Array, Block, Packed, WithStencil};
use Numeric::{Sfloat, SharedExponent, Sint, Snorm, Srgb, Sscaled, Ufloat, Uint, Unorm, Uscaled};

use super::compressed::Compression;

/// How a component's bits stand for a number. The names are Vulkan's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Numeric {
    /// An unsigned integer scaled to `0..=1`.
    Unorm,
    /// A signed integer scaled to `-1..=1`.
    Snorm,
    /// An unsigned integer that is read as a float.
    Uscaled,
    /// A signed integer that is read as a float.
    Sscaled,
    /// An unsigned integer.
    Uint,
    /// A signed integer.
    Sint,
    /// Like `Unorm`, with R, G and B on the sRGB curve.
    Srgb,
    /// A 16- or 32-bit float.
    Sfloat,
    /// A 10- or 11-bit float without a sign.
    Ufloat,
    /// A 9-bit significand under an exponent that all components share.
    SharedExponent,
}

/// How a format is stored. The strings are the components as Vulkan's format names spell them.
#[derive(Clone, Copy)]
enum Encoding {
    /// Components in the order of their addresses.
    Array(&'static str),
    /// Components in one word, from its highest bit down.
    Packed(&'static str),
    /// A packed depth component, and a plane of 8-bit stencil values beside it.
    WithStencil(&'static str),
    /// Compressed blocks of 4 by 4 texels, which unpack to these components.
    Block(Compression, &'static str),
}

const BITS_8: &[Numeric] = &[Unorm, Snorm, Uscaled, Sscaled, Uint, Sint, Srgb];
const BITS_10: &[Numeric] = &[Unorm, Snorm, Uscaled, Sscaled, Uint, Sint];
const BITS_16: &[Numeric] = &[Unorm, Snorm, Uscaled, Sscaled, Uint, Sint, Sfloat];
const BITS_32: &[Numeric] = &[Uint, Sint, Sfloat];
const STENCIL: Encoding = Array("S8");

/// Runs of consecutive `VkFormat` numbers: the first number, the encoding, and each number's
/// numeric format.
#[rustfmt::skip]
const TABLE: &[(u32, Encoding, &[Numeric])] = &[
    (1, Packed("R4 G4"), &[Unorm]),
    (2, Packed("R4 G4 B4 A4"), &[Unorm]),
    (3, Packed("B4 G4 R4 A4"), &[Unorm]),
    (4, Packed("R5 G6 B5"), &[Unorm]),
    (5, Packed("B5 G6 R5"), &[Unorm]),
    (6, Packed("R5 G5 B5 A1"), &[Unorm]),
    (7, Packed("B5 G5 R5 A1"), &[Unorm]),
    (8, Packed("A1 R5 G5 B5"), &[Unorm]),
    (9, Array("R8"), BITS_8),
    (16, Array("R8 G8"), BITS_8),
    (23, Array("R8 G8 B8"), BITS_8),
    (30, Array("B8 G8 R8"), BITS_8),
    (37, Array("R8 G8 B8 A8"), BITS_8),
    (44, Array("B8 G8 R8 A8"), BITS_8),
    (51, Packed("A8 B8 G8 R8"), BITS_8),
    (58, Packed("A2 R10 G10 B10"), BITS_10),
    (64, Packed("A2 B10 G10 R10"), BITS_10),
    (70, Array("R16"), BITS_16),
    (77, Array("R16 G16"), BITS_16),
    (84, Array("R16 G16 B16"), BITS_16),
    (91, Array("R16 G16 B16 A16"), BITS_16),
    (98, Array("R32"), BITS_32),
    (101, Array("R32 G32"), BITS_32),
    (104, Array("R32 G32 B32"), BITS_32),
    (107, Array("R32 G32 B32 A32"), BITS_32),
    (110, Array("R64"), &[Uint, Sint]),
    (122, Packed("B10 G11 R11"), &[Ufloat]),
    (123, Packed("E5 B9 G9 R9"), &[SharedExponent]),
    (124, Array("D16"), &[Unorm]),
    (125, Packed("X8 D24"), &[Unorm]),
    (126, Array("D32"), &[Sfloat]),
    (127, STENCIL, &[Uint]),
    (128, WithStencil("D16"), &[Unorm]),
    (129, WithStencil("X8 D24"), &[Unorm]),
    (130, WithStencil("D32"), &[Sfloat]),
    (131, Block(Compression::Bc1, "R8 G8 B8"), &[Unorm, Srgb]),
    (133, Block(Compression::Bc1, "R8 G8 B8 A8"), &[Unorm, Srgb]),
    (135, Block(Compression::Bc2, "R8 G8 B8 A8"), &[Unorm, Srgb]),
    (137, Block(Compression::Bc3, "R8 G8 B8 A8"), &[Unorm, Srgb]),
    (139, Block(Compression::Bc4 { signed: false }, "R32"), &[Sfloat]),
    (140, Block(Compression::Bc4 { signed: true }, "R32"), &[Sfloat]),
    (141, Block(Compression::Bc5 { signed: false }, "R32 G32"), &[Sfloat]),
    (142, Block(Compression::Bc5 { signed: true }, "R32 G32"), &[Sfloat]),
    (143, Block(Compression::Bc6h { signed: false }, "R32 G32 B32"), &[Sfloat]),
    (144, Block(Compression::Bc6h { signed: true }, "R32 G32 B32"), &[Sfloat]),
    (145, Block(Compression::Bc7, "R8 G8 B8 A8"), &[Unorm, Srgb]),
    (1_000_340_000, Packed("A4 R4 G4 B4"), &[Unorm]),
    (1_000_340_001, Packed("A4 B4 G4 R4"), &[Unorm]),
    (1_000_470_000, Packed("A1 B5 G5 R5"), &[Unorm]),
    (1_000_470_001, Array("A8"), &[Unorm]),
];

fn rows() -> impl Iterator<Item = (Encoding, Numeric)> {
    TABLE.iter().flat_map(|&(_, encoding, numerics)| {
        numerics.iter().map(move |&numeric| (encoding, numeric))
    })
}

/// A part of a format that is stored and addressed on its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aspect {
    /// The whole of a colour format.
    Color,
    /// The depth component.
    Depth,
    /// The stencil component.
    Stencil,
}

/// Where a component lies in a texel, in bits. Only a 64-bit component spans more than one 32-bit
/// word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Field {
    pub offset: u8,
    pub width: u8,
}

/// A texel format. One that has both depth and stencil describes its depth; see [`Format::plane`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    /// R (or depth, or stencil), G, B and A.
    pub(super) fields: [Option<Field>; 4],
    pub(super) compression: Option<Compression>,
    numeric: Numeric,
    bytes: u8,
    aspect: Aspect,
    with_stencil: bool,
}

impl Format {
    /// The format with this `VkFormat` number, if it is supported.
    pub fn from_vulkan(number: u32) -> Option<Self> {
        TABLE.iter().find_map(|&(first, encoding, numerics)| {
            Some(Self::new(
                encoding,
                *numerics.get(number.checked_sub(first)? as usize)?,
            ))
        })
    }

    /// Every supported format.
    pub fn all() -> impl Iterator<Item = Self> {
        rows().map(|(encoding, numeric)| Self::new(encoding, numeric))
    }

    /// Every supported format, with Vulkan's name for it after `VK_FORMAT_`.
    pub fn named() -> impl Iterator<Item = (String, Self)> {
        rows().map(|(encoding, numeric)| {
            let format = Self::new(encoding, numeric);
            let numeric = match numeric {
                SharedExponent => "UFLOAT".to_owned(),
                _ => format!("{numeric:?}").to_uppercase(),
            };
            let sign = |signed| if signed { 'S' } else { 'U' };
            let name = match encoding {
                Array(parts) => format!("{parts}_{numeric}"),
                Packed(parts) => format!(
                    "{}_{numeric}_PACK{}",
                    parts.replace("X8", "X8_"),
                    8 * format.bytes
                ),
                WithStencil(parts) => format!("{}_{numeric}_S8_UINT", parts.replace("X8", "")),
                Block(Compression::Bc1, parts) => {
                    format!("BC1_{}_{numeric}_BLOCK", parts.replace('8', ""))
                }
                Block(Compression::Bc4 { signed }, _) => format!("BC4_{}NORM_BLOCK", sign(signed)),
                Block(Compression::Bc5 { signed }, _) => format!("BC5_{}NORM_BLOCK", sign(signed)),
                Block(Compression::Bc6h { signed }, _) => {
                    format!("BC6H_{}FLOAT_BLOCK", sign(signed))
                }
                Block(compression, _) => format!("{compression:?}_{numeric}_BLOCK").to_uppercase(),
            };
            (name.replace(' ', ""), format)
        })
    }

    fn new(encoding: Encoding, numeric: Numeric) -> Self {
        let (Array(name) | Packed(name) | WithStencil(name) | Block(_, name)) = encoding;
        let components = name.split(' ').map(|component| {
            let (letter, width) = component.split_at(1);
            (
                letter,
                width
                    .parse::<u8>()
                    .expect("the table gives each component's width"),
            )
        });
        let bits: u8 = components.clone().map(|(_, width)| width).sum();
        let mut fields = [None; 4];
        let mut aspect = Aspect::Color;
        // The bits of the components so far.
        let mut before = 0;
        for (letter, width) in components {
            let offset = if matches!(encoding, Array(_) | Block(..)) {
                before
            } else {
                bits - before - width
            };
            before += width;
            let field = Some(Field { offset, width });
            match letter {
                "D" => {
                    fields[0] = field;
                    aspect = Aspect::Depth;
                }
                "S" => {
                    fields[0] = field;
                    aspect = Aspect::Stencil;
                }
                // Padding and a shared exponent have no field.
                _ => {
                    if let Some(index) = "RGBA".find(letter) {
                        fields[index] = field;
                    }
                }
            }
        }
        let compression = if let Block(compression, _) = encoding {
            Some(compression)
        } else {
            None
        };
        let bytes = compression.map_or(bits / 8, Compression::block_bytes);
        Self {
            fields,
            compression,
            numeric,
            bytes,
            aspect,
            with_stencil: matches!(encoding, WithStencil(_)),
        }
    }

    /// The format in which `aspect` is stored, if this format has it.
    pub fn plane(self, aspect: Aspect) -> Option<Self> {
        if aspect == self.aspect {
            Some(Self {
                with_stencil: false,
                ..self
            })
        } else {
            (self.with_stencil && aspect == Aspect::Stencil).then(|| Self::new(STENCIL, Uint))
        }
    }

    /// The aspects, in the order of their planes in memory.
    pub fn aspects(self) -> impl Iterator<Item = Aspect> {
        std::iter::once(self.aspect).chain(self.with_stencil.then_some(Aspect::Stencil))
    }

    /// How the components are read; for a compressed format, once they are unpacked.
    #[inline]
    pub fn numeric(self) -> Numeric {
        self.numeric
    }

    /// Whether shaders see the components as integers.
    #[inline]
    pub fn is_integer(self) -> bool {
        matches!(self.numeric, Uint | Sint)
    }

    /// Whether texels are stored in compressed blocks, which can be read and copied but not
    /// written.
    #[inline]
    pub fn is_compressed(self) -> bool {
        self.compression.is_some()
    }

    /// The size of a texel block in bytes.
    #[inline]
    pub fn block_bytes(self) -> u32 {
        self.bytes.into()
    }

    /// The widths in bits of the components that are present.
    pub fn component_bits(self) -> impl Iterator<Item = u32> {
        self.fields
            .into_iter()
            .flatten()
            .map(|field| field.width.into())
    }

    /// How many blocks it takes to cover `texels` along each axis.
    pub fn blocks(self, [width, height, slices]: [u32; 3]) -> [u32; 3] {
        let side = if self.is_compressed() {
            Compression::SIDE
        } else {
            1
        };
        [width.div_ceil(side), height.div_ceil(side), slices]
    }
}
