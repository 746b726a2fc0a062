//! Plans how to read a vector whose lanes lie at known distances from a few pointers.

use smallvec::SmallVec;

use crate::width::Width;

/// Where a lane lies.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Spot {
    /// The number of a pointer.
    pub pointer: u32,
    /// The bytes from that pointer.
    pub distance: u32,
}

/// One read of a vector's worth of memory, which serves some of the lanes.
pub(crate) struct Piece {
    pub start: Spot,
    pub lanes: u32,
    pub form: ReadForm,
}

pub(crate) enum ReadForm {
    /// All take the first word.
    Broadcast,
    /// They take consecutive words. The vector starts so many lanes before the first word.
    Direct(u32),
    /// Each takes the word with the given number.
    Permute(Vec<u32>),
}

/// The reads that together serve every lane of a vector.
pub(crate) struct Cover {
    pub pieces: SmallVec<[Piece; 4]>,
    /// For each lane, how many bits above the bottom of its word its element lies.
    pub(crate) shifts: Vec<u32>,
}

/// What it costs to read `size` bytes for each lane on its own, in instructions.
pub(crate) fn cost_by_lane(size: u32, width: Width) -> u32 {
    if size <= 4 {
        2 * width.lanes()
    } else {
        2 * width.lanes() + 4
    }
}

impl Cover {
    /// The pieces for one word of each lane, unless reading `size` bytes lane by lane is cheaper.
    pub fn new(spots: &[Spot], size: u32, width: Width) -> Option<Self> {
        let mut cover = Self {
            pieces: SmallVec::new(),
            shifts: vec![0; spots.len()],
        };
        let mut remaining: SmallVec<[usize; 16]> = (0..spots.len()).collect();
        while let Some(start) = remaining.iter().map(|&lane| spots[lane]).min() {
            let mut lanes = 0u32;
            let mut words = vec![0; spots.len()];
            remaining.retain(|&mut lane| {
                let distance = spots[lane].distance.wrapping_sub(start.distance);
                let fits = spots[lane].pointer == start.pointer
                    && distance / 4 < width.lanes()
                    && distance % 4 + size.min(4) <= 4;
                if fits {
                    words[lane] = distance / 4;
                    cover.shifts[lane] = distance % 4 * 8;
                    lanes |= 1 << lane;
                }
                !fits
            });
            let first = lanes.trailing_zeros();
            let is_direct = (0..)
                .zip(&words)
                .all(|(lane, &word)| lanes >> lane & 1 == 0 || word + first == lane);
            let form = match first {
                _ if words.iter().all(|&word| word == 0) => ReadForm::Broadcast,
                // Only AVX-512 can start a vector before the memory that it may read.
                _ if is_direct && (first == 0 || width == Width::Zmm) => ReadForm::Direct(first),
                _ => ReadForm::Permute(words),
            };
            cover.pieces.push(Piece { start, lanes, form });
            if cover.cost(size) > cost_by_lane(size, width) {
                return None;
            }
        }
        Some(cover)
    }

    /// What it costs to read `size` bytes for each lane this way, in instructions.
    pub fn cost(&self, size: u32) -> u32 {
        let reads = self.pieces.iter().map(|piece| {
            if let ReadForm::Permute(_) = piece.form {
                4
            } else {
                2
            }
        });
        size.div_ceil(4) * (reads.sum::<u32>() - 1)
    }
}
