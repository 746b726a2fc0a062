//! Unpacks blocks of the BC formats.

/// A block compression scheme.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Compression {
    Bc1,
    Bc2,
    Bc3,
    Bc4 { signed: bool },
    Bc5 { signed: bool },
    Bc6h { signed: bool },
    Bc7,
}

const ROW: usize = Compression::SIDE as usize;
const TEXELS: usize = ROW * ROW;

/// The raw words of a block's texels, row by row, with the components that the format table gives.
pub(super) type Unpacked = [[u32; 4]; TEXELS];

impl Compression {
    /// The width and height of a block, in texels.
    pub(crate) const SIDE: u32 = 4;

    pub fn block_bytes(self) -> u8 {
        if matches!(self, Self::Bc1 | Self::Bc4 { .. }) {
            8
        } else {
            16
        }
    }

    /// Unpacks the block at the start of `block`.
    pub fn unpack(self, block: &[u8; 16]) -> Unpacked {
        match self {
            Self::Bc1 => bytes(block, bcdec_rs::bc1),
            Self::Bc2 => bytes(block, bcdec_rs::bc2),
            Self::Bc3 => bytes(block, bcdec_rs::bc3),
            Self::Bc4 { signed } => floats(block, signed, 1, bcdec_rs::bc4_float),
            Self::Bc5 { signed } => floats(block, signed, 2, bcdec_rs::bc5_float),
            Self::Bc6h { signed } => floats(block, signed, 3, bcdec_rs::bc6h_float),
            Self::Bc7 => bytes(block, bcdec_rs::bc7),
        }
    }
}

fn bytes(block: &[u8], decode: fn(&[u8], &mut [u8], usize)) -> Unpacked {
    let mut texels = [[0; 4]; TEXELS];
    decode(block, texels.as_flattened_mut(), ROW * 4);
    texels.map(|texel| [u32::from_le_bytes(texel), 0, 0, 0])
}

fn floats(
    block: &[u8],
    signed: bool,
    components: usize,
    decode: fn(&[u8], &mut [f32], usize, bool),
) -> Unpacked {
    let mut values = [0.0; TEXELS * 4];
    decode(block, &mut values, ROW * components, signed);
    // The words after a texel's own components belong to its neighbours; no field refers to them.
    std::array::from_fn(|texel| {
        std::array::from_fn(|word| values[texel * components + word].to_bits())
    })
}
