//! Image instructions in the IR: what each does, and which of the many possible operands it has.

use super::{Effects, Memories};

/// How an instruction's coordinates span the image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dimension {
    One,
    Two,
    Three,
    /// The coordinates are a direction.
    Cube,
}

impl Dimension {
    /// The number of axes along which texels are filtered.
    pub fn axes(self) -> usize {
        match self {
            Self::One => 1,
            Self::Two | Self::Cube => 2,
            Self::Three => 3,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ImageOp {
    /// Yields the four components of the texel at integer coordinates.
    Read {
        /// Another invocation may change the texel at any time.
        volatile: bool,
    },
    Write,
    /// Yields the low and high words of the device address of a texel of so many bytes.
    Address(u8),
    /// Yields four components.
    Sample(Dimension),
    /// Yields the given component of four texels.
    Gather(Dimension, u8),
    /// Yields two floats: the level that a sample would read, and its unbounded level of detail.
    Lod(Dimension),
    /// Yields the width, height and number of slices of a level.
    Extent,
    /// Yields the numbers of levels and of samples.
    Counts,
}

impl ImageOp {
    /// The number of words that it yields.
    pub fn results(self) -> u32 {
        match self {
            Self::Write => 0,
            Self::Address(_) | Self::Counts | Self::Lod(_) => 2,
            Self::Extent => 3,
            Self::Read { .. } | Self::Sample(_) | Self::Gather(..) => 4,
        }
    }
}

/// The roles that an operand can have. Each of those with several components takes as many places.
#[derive(Clone, Copy, Debug)]
pub enum ImageOperand {
    /// The key of the image's descriptor.
    Image = 0,
    /// The key of the sampler's descriptor.
    Sampler = 1,
    /// Floats when sampling; otherwise the column, row and slice.
    Coordinates = 2,
    Layer = 5,
    /// A float when sampling; otherwise an integer.
    Lod = 6,
    MinLod = 7,
    Sample = 8,
    Reference = 9,
    Offset = 10,
    GradientX = 13,
    GradientY = 16,
    /// A float that is added to the level of detail which the gradients give.
    Bias = 19,
    Texel = 20,
}

impl ImageOperand {
    pub const PLACES: usize = Self::Texel as usize + 4;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ImageCall {
    pub op: ImageOp,
    /// A bit for each place of [`ImageOperand`] that the instruction fills. Its operands are in
    /// that order.
    pub places: u32,
    /// Whether it reads the high words of 64-bit components, rather than the low.
    pub high_words: bool,
    /// Whether it reads no texel, and its first word says instead whether all that it would read are
    /// [`RESIDENT`].
    pub residency: bool,
}

/// The residency code of texels that all have memory. Codes combine by a bitwise or.
pub const RESIDENT: u32 = 0;

impl ImageCall {
    /// The position of the operand in `place` among the instruction's, if it has one.
    pub fn position(self, place: usize) -> Option<u8> {
        (self.places >> place & 1 == 1)
            .then(|| (self.places & ((1 << place) - 1)).count_ones() as u8)
    }

    /// Whether it names an image, and fills exactly `count` places.
    pub(crate) fn takes(self, count: usize) -> bool {
        self.position(ImageOperand::Image as usize).is_some()
            && self.places >> ImageOperand::PLACES == 0
            && self.places.count_ones() as usize == count
    }

    pub fn is_volatile(self) -> bool {
        self.op == ImageOp::Read { volatile: true }
    }

    pub fn effects(self) -> Effects {
        let pinned = Effects::default();
        match self.op {
            ImageOp::Write => Effects {
                clobbers: Memories::DEVICE,
                essential: true,
                ..pinned
            },
            ImageOp::Read { volatile: true } => Effects {
                clobbers: Memories::DEVICE.with(Memories::SHARED),
                ..pinned
            },
            ImageOp::Read { .. } | ImageOp::Sample(_) | ImageOp::Gather(..) => Effects {
                reads: Memories::DEVICE,
                ..pinned
            },
            ImageOp::Address(_) | ImageOp::Extent | ImageOp::Counts | ImageOp::Lod(_) => pinned,
        }
    }
}

/// The array layers that one cube takes.
pub const CUBE_FACES: u32 = 6;
