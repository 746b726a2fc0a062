//! Formats: where each keeps its components, and how their bits are read.

mod planes;
mod table;

use Numeric::{Sint, Uint};

pub(super) use self::planes::Arrangement;
use self::table::Encoding::{self, Array, Block, Packed, WithStencil, Ycbcr};
use self::table::{STENCIL, TABLE, rows};
use super::compressed::Compression;

/// The size of a texel's raw words. A component that lies beyond them has no field.
const RAW_BYTES: u8 = 16;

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

/// A part of a format that is stored and addressed on its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aspect {
    /// The whole of a colour format.
    Color,
    /// The depth component.
    Depth,
    /// The stencil component.
    Stencil,
    /// One plane of a multi-planar format, counted from 0.
    Plane(u8),
}

/// Where a component lies in a texel, in bits. Only a 64-bit component spans more than one 32-bit
/// word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Field {
    pub offset: u8,
    pub width: u8,
}

/// A texel format. One that has both depth and stencil describes its depth, and the block of a
/// multi-planar one is that of its first plane; see [`Format::plane`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    /// R (or depth, or stencil), G, B and A.
    pub(super) fields: [Option<Field>; 4],
    pub(super) compression: Option<Compression>,
    numeric: Numeric,
    bytes: u8,
    aspect: Aspect,
    with_stencil: bool,
    /// Present if the format is for sampling through a Y'CbCr conversion.
    pub(super) arrangement: Option<Arrangement>,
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
            (encoding.name(numeric, format.bytes), format)
        })
    }

    fn new(encoding: Encoding, numeric: Numeric) -> Self {
        let mut fields = [None; 4];
        let mut aspect = Aspect::Color;
        let bits = encoding.planes().next().map_or(0, table::bits);
        for plane in encoding.planes() {
            // The bits of the components so far.
            let mut before = 0;
            for component in table::components(plane) {
                let after = before + component.room();
                let width = component.width;
                let offset = match encoding {
                    Array(_) | Block(..) | Ycbcr(..) => after - u16::from(width),
                    Packed(_) | WithStencil(_) => bits - after,
                } as u8;
                before = after;
                aspect = match component.letter {
                    "D" => Aspect::Depth,
                    "S" => Aspect::Stencil,
                    _ => aspect,
                };
                // Padding and a shared exponent have no field. Of two lumas, the first has it.
                let index = ["RDS", "G", "B", "A"]
                    .iter()
                    .position(|letters| letters.contains(component.letter));
                if let Some(index) = index.filter(|_| after <= 8 * u16::from(RAW_BYTES)) {
                    fields[index].get_or_insert(Field { offset, width });
                }
            }
        }
        let compression = if let Block(compression, _) = encoding {
            Some(compression)
        } else {
            None
        };
        let arrangement = if let Ycbcr(_, subsampling) = encoding {
            Some(Arrangement {
                planes: encoding.planes().count() as u8,
                subsampling,
            })
        } else {
            None
        };
        Self {
            fields,
            compression,
            numeric,
            bytes: compression.map_or((bits / 8) as u8, Compression::block_bytes),
            aspect,
            with_stencil: matches!(encoding, WithStencil(_)),
            arrangement,
        }
    }

    /// The format in which `aspect` is stored, if this format has it.
    pub fn plane(self, aspect: Aspect) -> Option<Self> {
        match aspect {
            Aspect::Plane(number) => self.plain_plane(number),
            _ if aspect == self.aspect => Some(Self {
                with_stencil: false,
                ..self
            }),
            Aspect::Stencil if self.with_stencil => Some(Self::new(STENCIL, Uint)),
            _ => None,
        }
    }

    /// The aspects that have memory of their own, in its order.
    pub fn aspects(self) -> impl Iterator<Item = Aspect> {
        let planes = if self.is_planar() {
            self.plane_count()
        } else {
            0
        };
        let own = (!self.is_planar()).then_some(self.aspect);
        own.into_iter()
            .chain(self.with_stencil.then_some(Aspect::Stencil))
            .chain((0..planes).map(Aspect::Plane))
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

    /// Whether a texel has more components than shaders can reach. Copies move it whole, and a clear
    /// zeroes the rest.
    pub fn is_too_wide(self) -> bool {
        self.bytes > RAW_BYTES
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

    /// The width and height of a texel block.
    pub fn block_extent(self) -> [u32; 2] {
        if self.is_compressed() {
            [Compression::SIDE; 2]
        } else if self.has_pairs() {
            [2, 1]
        } else {
            [1, 1]
        }
    }

    /// How many blocks it takes to cover `texels` along each axis.
    pub fn blocks(self, [width, height, slices]: [u32; 3]) -> [u32; 3] {
        let [across, down] = self.block_extent();
        [width.div_ceil(across), height.div_ceil(down), slices]
    }
}
