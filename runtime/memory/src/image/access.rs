//! Moves texels' raw words between memory and lanes. Each access is checked here against the
//! memory's size.

use hornito_simd::lanes::{Lanes, Texels, WIDTH, active, each, get, select, set, vectors};
use hornito_simd::{Simd, vectorised};

use super::blocks::{Blocks, TiledPart};

/// The offset of a texel that does not exist. No allocation is large enough to hold it.
pub(super) const OUTSIDE: u32 = u32::MAX;

/// A block, or a sample of a texel, in each lane.
#[derive(Clone, Copy)]
pub(super) struct TexelPlaces<'a> {
    pub blocks: &'a Blocks,
    pub coordinates: &'a [&'a Lanes; 3],
    pub sample: Option<&'a Lanes>,
    /// The size of each, of which at most 16 are moved.
    pub bytes: u32,
}

impl TexelPlaces<'_> {
    /// The byte offsets, with [`OUTSIDE`] for each place that does not exist or does not lie wholly
    /// in the memory.
    #[inline(always)]
    pub fn offsets(&self) -> Lanes {
        let Blocks {
            count,
            pitch,
            memory,
            tiled,
        } = self.blocks;
        let [x, y, slice] = self.coordinates;
        // Whatever exists lies in one allocation, so its offset fits 32 bits.
        let block = pitch[0] as u32;
        let row = pitch[1] as u32;
        let plane = pitch[2] as u32;
        // The first offset at which a place no longer fits.
        let end = (memory.size() + 1).saturating_sub(self.bytes.into()) as u32;
        let mut offsets = each(|lane| {
            let offset = x[lane]
                .wrapping_mul(block)
                .wrapping_add(y[lane].wrapping_mul(row))
                .wrapping_add(slice[lane].wrapping_mul(plane));
            let exists = (x[lane] < count[0]) & (y[lane] < count[1]) & (slice[lane] < count[2]);
            select(exists, offset, OUTSIDE)
        });
        if let Some(part) = tiled {
            offsets = self.tiled_offsets(part);
        }
        if let Some(sample) = self.sample {
            let samples = block / self.bytes;
            offsets = each(|lane| {
                let offset = offsets[lane].saturating_add(sample[lane].wrapping_mul(self.bytes));
                select(sample[lane] < samples, offset, OUTSIDE)
            });
        }
        each(|lane| select(offsets[lane] < end, offsets[lane], OUTSIDE))
    }

    /// The offsets of whole blocks that lie in tiles.
    #[inline(never)]
    fn tiled_offsets(&self, TiledPart { tiles, origin }: &TiledPart) -> Lanes {
        let Blocks { count, pitch, .. } = self.blocks;
        let mut offsets = [0u32; WIDTH];
        let mut exists = [true; WIDTH];
        for (axis, indices) in self.coordinates.iter().enumerate() {
            let side = tiles.shape[axis];
            offsets = each(|lane| {
                let index = indices[lane].wrapping_add(origin[axis]);
                let tile = (index >> side.trailing_zeros()).wrapping_mul(tiles.pitch[axis] as u32);
                let within = (index & (side - 1)).wrapping_mul(pitch[axis] as u32);
                offsets[lane].wrapping_add(tile).wrapping_add(within)
            });
            exists = each(|lane| exists[lane] & (indices[lane] < count[axis]));
        }
        each(|lane| select(exists[lane], offsets[lane], OUTSIDE))
    }
}

/// One vector of offsets.
struct OffsetVector<S: Simd> {
    offsets: S::Vector,
    /// The lanes that are active and inside the memory.
    mask: u32,
    /// Whether that is all of them, and they are consecutive words.
    is_consecutive: bool,
}

impl<S: Simd> OffsetVector<S> {
    #[inline(always)]
    fn new(simd: S, offsets: &Lanes, first: usize, mask: u32, bytes: u32) -> Self {
        let start = simd.splat(offsets[first]);
        let offsets = get(simd, offsets, first);
        let mask = mask >> first & simd.above(simd.splat(OUTSIDE), offsets);
        let gaps = simd.sub(
            offsets,
            simd.add(start, simd.shl(simd.iota(), simd.splat(2))),
        );
        Self {
            offsets,
            mask,
            is_consecutive: bytes == 4 && mask == S::ALL && simd.test(gaps, u32::MAX) == 0,
        }
    }
}

vectorised! {
    /// Reads the words of the places in `mask`. Those outside are zero. Bits past a place's end
    /// hold anything.
    pub(super) fn load(simd: S, places: &'a TexelPlaces<'a>, mask: u32, words: &'a mut Texels) {
        let base = places.blocks.memory.as_ptr();
        let bytes = places.bytes;
        let offsets = places.offsets();
        let memory = &places.blocks.memory;
        if memory.padded_size() < memory.size() {
            return load_exactly(places, &offsets, mask, words);
        }
        for first in vectors::<S>() {
            let located = OffsetVector::new(simd, &offsets, first, mask, bytes);
            // SAFETY: the lanes of `located.mask` start inside the memory. At most 16 bytes are
            // read for each, which its padding covers.
            unsafe {
                if located.is_consecutive {
                    let vector = simd.load(base.add(offsets[first] as usize));
                    set(simd, &mut words[0], first, vector);
                } else if bytes > 8 && located.mask == S::ALL {
                    let at = offsets.as_ptr().add(first);
                    let rows = [
                        simd.load_quads(base, at),
                        simd.load_quads(base, at.add(1)),
                        simd.load_quads(base, at.add(2)),
                        simd.load_quads(base, at.add(3)),
                    ];
                    for (word, vector) in words.iter_mut().zip(simd.transpose(rows)) {
                        set(simd, word, first, vector);
                    }
                } else {
                    let count = bytes.div_ceil(4) as usize;
                    for (index, word) in words.iter_mut().enumerate().take(count) {
                        let start = base.wrapping_add(4 * index);
                        let vector = simd.gather(start, located.offsets, located.mask);
                        set(simd, word, first, simd.and(vector, simd.expand(located.mask)));
                    }
                }
            }
        }
    }
}

/// As [`load`], for memory that no padding follows. `offsets` are those of the places.
#[cold]
fn load_exactly(places: &TexelPlaces<'_>, offsets: &Lanes, mask: u32, words: &mut Texels) {
    let base = places.blocks.memory.as_ptr();
    for (lane, &offset) in offsets.iter().enumerate() {
        let mut texel = [[0; 4]; 4];
        if mask >> lane & 1 == 1 && offset != OUTSIDE {
            let bytes = &mut texel.as_flattened_mut()[..places.bytes as usize];
            // SAFETY: a place that is not `OUTSIDE` lies wholly in the memory.
            unsafe {
                base.add(offset as usize)
                    .copy_to(bytes.as_mut_ptr(), bytes.len())
            };
        }
        for (word, bytes) in words.iter_mut().zip(texel) {
            word[lane] = u32::from_le_bytes(bytes);
        }
    }
}

vectorised! {
    /// Writes `words` to the places in `mask` that exist. Where lanes collide, the highest wins.
    pub(super) fn store(simd: S, places: &'a TexelPlaces<'a>, mask: u32, words: &'a Texels) {
        let base = places.blocks.memory.as_ptr();
        let bytes = places.bytes;
        let offsets = places.offsets();
        for first in vectors::<S>() {
            let located = OffsetVector::new(simd, &offsets, first, mask, bytes);
            let lanes = located.mask << first;
            // SAFETY: each lane of `located.mask` has `bytes` bytes inside the memory.
            unsafe {
                match bytes {
                    _ if located.is_consecutive => {
                        simd.store(base.add(offsets[first] as usize), get(simd, &words[0], first))
                    }
                    1 => scatter(base, &offsets, lanes, words, 1),
                    2 => scatter(base, &offsets, lanes, words, 2),
                    4 => scatter(base, &offsets, lanes, words, 4),
                    8 => scatter(base, &offsets, lanes, words, 8),
                    16 => scatter(base, &offsets, lanes, words, 16),
                    _ => scatter(base, &offsets, lanes, words, bytes.min(16) as usize),
                }
            }
        }
    }
}

/// Writes the first `bytes` bytes of each lane's words. Inlined, so that a constant size needs no
/// call.
///
/// # Safety
/// - `bytes` is at most 16.
/// - That many bytes are writable at `base` plus the offset of each lane in `mask`.
#[inline(always)]
unsafe fn scatter(base: *mut u8, offsets: &Lanes, mask: u32, [a, b, c, d]: &Texels, bytes: usize) {
    for lane in active(mask) {
        let texel = [a[lane], b[lane], c[lane], d[lane]];
        // SAFETY: `texel` has 16 bytes, which is at least `bytes`, and the lane is in `mask`.
        unsafe {
            base.add(offsets[lane] as usize)
                .copy_from_nonoverlapping(texel.as_ptr().cast(), bytes)
        };
    }
}
