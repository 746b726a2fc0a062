//! A three-dimensional array of texel blocks in memory, and every access to it.

use super::format::Format;
use super::lanes::{Lanes, Texels, ZERO, active, each};
use crate::MemoryRange;

/// The offset of a block that does not exist. No allocation is large enough to hold it.
pub(super) const OUTSIDE: u32 = u32::MAX;

/// Texel blocks in rows and slices: part of an image, or their counterpart in a buffer.
#[derive(Clone, Debug)]
pub struct Blocks {
    pub(super) memory: MemoryRange,
    /// Blocks along each axis.
    pub(super) count: [u32; 3],
    /// Bytes from one block to the next along each axis. The first covers all samples of a texel.
    pub(super) pitch: [u64; 3],
}

/// Calls `$function::<N>` with the block size `$bytes` as the constant `N`.
macro_rules! with_block_size {
    ($bytes:expr, $self:ident.$function:ident $arguments:tt) => {
        with_block_size!($bytes, $self.$function $arguments, 1 2 3 4 6 8 12 16)
    };
    ($bytes:expr, $self:ident.$function:ident $arguments:tt, $($size:literal)*) => {
        match $bytes {
            $($size => $self.$function::<$size> $arguments,)*
            other => unreachable!("no format has blocks of {other} bytes"),
        }
    };
}

impl Blocks {
    /// The blocks in a buffer that holds `extent` texels of `format`, with no gaps.
    pub fn in_buffer(memory: MemoryRange, format: Format, extent: [u32; 3]) -> Self {
        let count = format.blocks(extent);
        Self { memory, count, pitch: pitches(format.block_bytes().into(), count) }
    }

    /// The bytes from the start of such a buffer to the end of its first `count` blocks along each axis.
    pub fn reach(format: Format, extent: [u32; 3], count: [u32; 3]) -> u64 {
        let pitch = pitches(format.block_bytes().into(), format.blocks(extent));
        offset(pitch, count.map(|count| count.saturating_sub(1))).saturating_add(pitch[0])
    }

    /// Copies `count` blocks along each axis from `source`, or as many as both sides have.
    pub fn copy_from(&self, source: &Self, count: [u32; 3]) {
        let [width, rows, slices] = [0, 1, 2].map(|axis| count[axis].min(self.count[axis]).min(source.count[axis]));
        let mut bytes = u64::from(width) * self.pitch[0].min(source.pitch[0]);
        let mut rows = rows;
        if bytes == self.pitch[1] && bytes == source.pitch[1] {
            (bytes, rows) = (bytes.saturating_mul(rows.into()), rows.min(1));
        }
        for (to, from) in self.rows(rows, slices).zip(source.rows(rows, slices)) {
            self.memory.slice(to, bytes).copy_from(&source.memory.slice(from, bytes));
        }
    }

    /// The blocks from `first` on, at most `count` along each axis.
    pub(super) fn part(&self, first: [u32; 3], count: [u32; 3]) -> Self {
        let count = [0, 1, 2].map(|axis| count[axis].min(self.count[axis].saturating_sub(first[axis])));
        Self { memory: self.memory.slice(offset(self.pitch, first), u64::MAX), count, pitch: self.pitch }
    }

    /// Writes `texel` to every sample of every block.
    pub(super) fn fill(&self, texel: &[u8]) {
        let row = texel.repeat(self.count[0] as usize * self.pitch[0] as usize / texel.len());
        self.rows(self.count[1], self.count[2]).for_each(|offset| self.memory.write(offset, &row));
    }

    /// The byte offsets of blocks, with [`OUTSIDE`] for those that do not exist.
    #[inline(always)]
    pub(super) fn offsets(&self, [x, y, slice]: [&Lanes; 3]) -> Lanes {
        // Whatever exists lies in one allocation, so its offset fits 32 bits.
        let (count, pitch) = (self.count, self.pitch.map(|pitch| pitch as u32));
        each(|lane| {
            let (x, y, slice) = (x[lane], y[lane], slice[lane]);
            let offset = x.wrapping_mul(pitch[0]).wrapping_add(y.wrapping_mul(pitch[1]));
            let inside = (x < count[0]) & (y < count[1]) & (slice < count[2]);
            if inside { offset.wrapping_add(slice.wrapping_mul(pitch[2])) } else { OUTSIDE }
        })
    }

    /// The words of the `bytes` bytes at each offset in `mask`. Those outside the memory are zero.
    #[inline(always)]
    pub(super) fn load(&self, bytes: u32, offsets: &Lanes, mask: u32) -> Texels {
        let mut words = [ZERO; 4];
        with_block_size!(bytes, self.load_sized(offsets, mask, &mut words));
        words
    }

    /// Writes the first `bytes` bytes of `words` to each offset in `mask` that is inside the memory.
    pub(super) fn store(&self, bytes: u32, offsets: &Lanes, mask: u32, words: &Texels) {
        with_block_size!(bytes, self.store_sized(offsets, mask, words));
    }

    fn load_sized<const N: usize>(&self, offsets: &Lanes, mask: u32, words: &mut Texels) {
        for (lane, block) in self.pointers::<N>(offsets, mask) {
            let mut bytes = [[0; 4]; 4];
            // SAFETY: `pointers` yields only blocks that lie inside the memory.
            bytes.as_flattened_mut()[..N].copy_from_slice(&unsafe { block.read() });
            for word in 0..N.div_ceil(4) {
                words[word][lane] = u32::from_le_bytes(bytes[word]);
            }
        }
    }

    fn store_sized<const N: usize>(&self, offsets: &Lanes, mask: u32, words: &Texels) {
        for (lane, block) in self.pointers::<N>(offsets, mask) {
            let bytes = [0, 1, 2, 3].map(|word| words[word][lane].to_le_bytes());
            // SAFETY: `pointers` yields only blocks that lie inside the memory, and `N` is at most 16.
            unsafe { block.cast::<u8>().copy_from_nonoverlapping(bytes.as_ptr().cast(), N) };
        }
    }

    /// The lanes in `mask` whose `N` bytes lie inside the memory, each with a pointer to them.
    #[inline(always)]
    fn pointers<const N: usize>(&self, offsets: &Lanes, mask: u32) -> impl Iterator<Item = (usize, *mut [u8; N])> {
        let (base, end) = (self.memory.as_ptr(), (self.memory.size() + 1).saturating_sub(N as u64));
        active(mask)
            .filter(move |&lane| u64::from(offsets[lane]) < end)
            .map(move |lane| (lane, base.wrapping_add(offsets[lane] as usize).cast()))
    }

    /// The offsets of the first `rows` rows in each of the first `slices` slices.
    fn rows(&self, rows: u32, slices: u32) -> impl Iterator<Item = u64> {
        (0..slices).flat_map(move |slice| (0..rows).map(move |row| offset(self.pitch, [0, row, slice])))
    }
}

fn offset(pitch: [u64; 3], block: [u32; 3]) -> u64 {
    (0..3).fold(0, |sum, axis| pitch[axis].saturating_mul(block[axis].into()).saturating_add(sum))
}

/// The pitches of `count` blocks of `bytes` bytes with no gaps.
pub(super) fn pitches(bytes: u64, count: [u32; 3]) -> [u64; 3] {
    let row = bytes.saturating_mul(count[0].into());
    [bytes, row, row.saturating_mul(count[1].into())]
}
