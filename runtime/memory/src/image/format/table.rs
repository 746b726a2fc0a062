//! The format table, and how its rows are read.

use Encoding::{Array, Block, Packed, WithStencil, Ycbcr};

use super::Numeric::{
    self, Sfloat, SharedExponent, Sint, Snorm, Srgb, Sscaled, Ufloat, Uint, Unorm, Uscaled,
};
use super::planes::Subsampling::{self, Full, HalfWidth, Quarter};
use crate::image::compressed::Compression;

/// How a format is stored. The strings are the components as Vulkan's format names spell them.
#[derive(Clone, Copy)]
pub(super) enum Encoding {
    /// Components in the order of their addresses. One of 10 or 12 bits is the top of 16.
    Array(&'static str),
    /// Components in one word, from its highest bit down.
    Packed(&'static str),
    /// A packed depth component, and a plane of 8-bit stencil values beside it.
    WithStencil(&'static str),
    /// Compressed blocks of 4 by 4 texels, which unpack to these components.
    Block(Compression, &'static str),
    /// Luma in G, and chroma in B and R. A bar stands between planes, and each plane is an array.
    Ycbcr(&'static str, Subsampling),
}

const BITS_8: &[Numeric] = &[Unorm, Snorm, Uscaled, Sscaled, Uint, Sint, Srgb];
const BITS_10: &[Numeric] = &[Unorm, Snorm, Uscaled, Sscaled, Uint, Sint];
const BITS_16: &[Numeric] = &[Unorm, Snorm, Uscaled, Sscaled, Uint, Sint, Sfloat];
const BITS_32: &[Numeric] = &[Uint, Sint, Sfloat];
pub(super) const STENCIL: Encoding = Array("S8");

/// Runs of consecutive `VkFormat` numbers: the first number, the encoding, and each number's
/// numeric format.
#[rustfmt::skip]
pub(super) const TABLE: &[(u32, Encoding, &[Numeric])] = &[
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
    (113, Array("R64 G64"), &[Uint, Sint]),
    (119, Array("R64 G64 B64 A64"), &[Uint, Sint]),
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
    (1_000_156_000, Ycbcr("G8 B8 G8 R8", HalfWidth), &[Unorm]),
    (1_000_156_001, Ycbcr("B8 G8 R8 G8", HalfWidth), &[Unorm]),
    (1_000_156_002, Ycbcr("G8 | B8 | R8", Quarter), &[Unorm]),
    (1_000_156_003, Ycbcr("G8 | B8 R8", Quarter), &[Unorm]),
    (1_000_156_004, Ycbcr("G8 | B8 | R8", HalfWidth), &[Unorm]),
    (1_000_156_005, Ycbcr("G8 | B8 R8", HalfWidth), &[Unorm]),
    (1_000_156_006, Ycbcr("G8 | B8 | R8", Full), &[Unorm]),
    (1_000_156_007, Array("R10"), &[Unorm]),
    (1_000_156_008, Array("R10 G10"), &[Unorm]),
    (1_000_156_009, Ycbcr("R10 G10 B10 A10", Full), &[Unorm]),
    (1_000_156_010, Ycbcr("G10 B10 G10 R10", HalfWidth), &[Unorm]),
    (1_000_156_011, Ycbcr("B10 G10 R10 G10", HalfWidth), &[Unorm]),
    (1_000_156_012, Ycbcr("G10 | B10 | R10", Quarter), &[Unorm]),
    (1_000_156_013, Ycbcr("G10 | B10 R10", Quarter), &[Unorm]),
    (1_000_156_014, Ycbcr("G10 | B10 | R10", HalfWidth), &[Unorm]),
    (1_000_156_015, Ycbcr("G10 | B10 R10", HalfWidth), &[Unorm]),
    (1_000_156_016, Ycbcr("G10 | B10 | R10", Full), &[Unorm]),
    (1_000_156_017, Array("R12"), &[Unorm]),
    (1_000_156_018, Array("R12 G12"), &[Unorm]),
    (1_000_156_019, Ycbcr("R12 G12 B12 A12", Full), &[Unorm]),
    (1_000_156_020, Ycbcr("G12 B12 G12 R12", HalfWidth), &[Unorm]),
    (1_000_156_021, Ycbcr("B12 G12 R12 G12", HalfWidth), &[Unorm]),
    (1_000_156_022, Ycbcr("G12 | B12 | R12", Quarter), &[Unorm]),
    (1_000_156_023, Ycbcr("G12 | B12 R12", Quarter), &[Unorm]),
    (1_000_156_024, Ycbcr("G12 | B12 | R12", HalfWidth), &[Unorm]),
    (1_000_156_025, Ycbcr("G12 | B12 R12", HalfWidth), &[Unorm]),
    (1_000_156_026, Ycbcr("G12 | B12 | R12", Full), &[Unorm]),
    (1_000_156_027, Ycbcr("G16 B16 G16 R16", HalfWidth), &[Unorm]),
    (1_000_156_028, Ycbcr("B16 G16 R16 G16", HalfWidth), &[Unorm]),
    (1_000_156_029, Ycbcr("G16 | B16 | R16", Quarter), &[Unorm]),
    (1_000_156_030, Ycbcr("G16 | B16 R16", Quarter), &[Unorm]),
    (1_000_156_031, Ycbcr("G16 | B16 | R16", HalfWidth), &[Unorm]),
    (1_000_156_032, Ycbcr("G16 | B16 R16", HalfWidth), &[Unorm]),
    (1_000_156_033, Ycbcr("G16 | B16 | R16", Full), &[Unorm]),
    (1_000_330_000, Ycbcr("G8 | B8 R8", Full), &[Unorm]),
    (1_000_330_001, Ycbcr("G10 | B10 R10", Full), &[Unorm]),
    (1_000_330_002, Ycbcr("G12 | B12 R12", Full), &[Unorm]),
    (1_000_330_003, Ycbcr("G16 | B16 R16", Full), &[Unorm]),
    (1_000_340_000, Packed("A4 R4 G4 B4"), &[Unorm]),
    (1_000_340_001, Packed("A4 B4 G4 R4"), &[Unorm]),
    (1_000_470_000, Packed("A1 B5 G5 R5"), &[Unorm]),
    (1_000_470_001, Array("A8"), &[Unorm]),
];

pub(super) fn rows() -> impl Iterator<Item = (Encoding, Numeric)> {
    TABLE.iter().flat_map(|&(_, encoding, numerics)| {
        numerics.iter().map(move |&numeric| (encoding, numeric))
    })
}

/// The components of one plane, as a row spells them.
#[derive(Clone, Copy)]
pub(super) struct Spelling {
    text: &'static str,
    is_array: bool,
}

pub(super) struct Component {
    pub letter: &'static str,
    pub width: u8,
    /// The unused bits below it.
    padding: u8,
}

impl Component {
    /// The bits that it takes up.
    pub fn room(&self) -> u16 {
        (self.width + self.padding).into()
    }
}

pub(super) fn components(plane: Spelling) -> impl Iterator<Item = Component> {
    plane.text.split(' ').map(move |component| {
        let (letter, width) = component.split_at(1);
        let width: u8 = width
            .parse()
            .expect("the table gives each component's width");
        let room = if plane.is_array {
            width.next_multiple_of(8)
        } else {
            width
        };
        Component {
            letter,
            width,
            padding: room - width,
        }
    })
}

/// The bits in a block of the plane.
pub(super) fn bits(plane: Spelling) -> u16 {
    components(plane).map(|component| component.room()).sum()
}

impl Encoding {
    pub fn planes(self) -> impl Iterator<Item = Spelling> {
        let (Array(text) | Packed(text) | WithStencil(text) | Block(_, text) | Ycbcr(text, _)) =
            self;
        let is_array = matches!(self, Array(_) | Ycbcr(..));
        text.split(" | ")
            .map(move |text| Spelling { text, is_array })
    }

    /// Vulkan's name for a format with blocks of so many `bytes`, after `VK_FORMAT_`.
    pub fn name(self, numeric: Numeric, bytes: u8) -> String {
        let numeric = match numeric {
            SharedExponent => "UFLOAT".to_owned(),
            _ => format!("{numeric:?}").to_uppercase(),
        };
        let sign = |signed| if signed { 'S' } else { 'U' };
        let name = match self {
            Array(_) | Ycbcr(..) => self.array_name(&numeric),
            Packed(parts) => format!("{}_{numeric}_PACK{}", parts.replace("X8", "X8_"), 8 * bytes),
            WithStencil(parts) => format!("{}_{numeric}_S8_UINT", parts.replace("X8", "")),
            Block(Compression::Bc1, parts) => {
                format!("BC1_{}_{numeric}_BLOCK", parts.replace('8', ""))
            }
            Block(Compression::Bc4 { signed }, _) => format!("BC4_{}NORM_BLOCK", sign(signed)),
            Block(Compression::Bc5 { signed }, _) => format!("BC5_{}NORM_BLOCK", sign(signed)),
            Block(Compression::Bc6h { signed }, _) => format!("BC6H_{}FLOAT_BLOCK", sign(signed)),
            Block(compression, _) => format!("{compression:?}_{numeric}_BLOCK").to_uppercase(),
        };
        name.replace(' ', "")
    }

    fn array_name(self, numeric: &str) -> String {
        let spell = |it: Component| match it.padding {
            0 => format!("{}{}", it.letter, it.width),
            padding => format!("{}{}X{padding}", it.letter, it.width),
        };
        let planes = self
            .planes()
            .map(|plane| components(plane).map(spell).collect());
        let mut words: Vec<String> = planes.collect();
        let is_planar = words.len() > 1;
        if is_planar {
            words.push(format!("{}PLANE", words.len()));
        }
        match self {
            Ycbcr(_, Full) if is_planar => words.push("444".into()),
            Ycbcr(_, HalfWidth) => words.push("422".into()),
            Ycbcr(_, Quarter) => words.push("420".into()),
            _ => {}
        }
        words.push(numeric.into());
        match self
            .planes()
            .flat_map(components)
            .filter(|it| it.padding > 0)
            .count()
        {
            0 => {}
            1 => words.push("PACK16".into()),
            count => words.push(format!("{count}PACK16")),
        }
        words.join("_")
    }
}
