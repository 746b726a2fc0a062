//! Copies of memory, taken a chunk at a time. A chunk is copied once, before anything in it can be
//! written, so overlapping resources all see the bytes that the dispatch started with.

use std::collections::BTreeMap;
use std::ops::Range;

use hornito_checker::{ShadowedMemory, ShadowedRange};
use hornito_memory::MemoryRange;

const CHUNK: u64 = 4096;

/// A copy of [`CHUNK`] bytes. A part that is all zeros is `None`.
struct Chunk {
    bytes: Option<Box<[u8]>>,
    /// A bit for each byte that had never been written.
    unwritten: Option<Box<[u8]>>,
}

pub(super) struct Allocation {
    pub whole: MemoryRange,
    /// What device addresses could reach, if one was used.
    pub buffers: Option<Vec<Range<u64>>>,
    chunks: BTreeMap<u64, Chunk>,
}

/// By the address of each allocation.
#[derive(Default)]
pub(super) struct Snapshot(pub BTreeMap<u64, Allocation>);

fn unless_zero(bytes: &[u8]) -> Option<Box<[u8]>> {
    (bytes.iter().fold(0, |any, byte| any | byte) != 0).then(|| bytes.into())
}

impl Snapshot {
    pub fn keep(&mut self, memory: &MemoryRange) -> &Allocation {
        let allocation = self.allocation(memory);
        let (_, bytes) = memory.place();
        allocation.keep(bytes);
        allocation
    }

    /// Keeps what a device address can reach in an allocation. Only the checker knows of buffers.
    pub(crate) fn keep_buffers(&mut self, whole: &MemoryRange, is_checked: bool) {
        let allocation = self.allocation(whole);
        if allocation.buffers.is_none() {
            let (memory, bytes) = whole.place();
            let buffers = if is_checked {
                memory.buffers()
            } else {
                vec![bytes]
            };
            buffers
                .iter()
                .for_each(|bytes| allocation.keep(bytes.clone()));
            allocation.buffers = Some(buffers);
        }
    }

    fn allocation(&mut self, memory: &MemoryRange) -> &mut Allocation {
        let whole = memory.allocation();
        self.0.entry(whole.address()).or_insert(Allocation {
            whole,
            buffers: None,
            chunks: BTreeMap::new(),
        })
    }
}

impl Allocation {
    fn keep(&mut self, bytes: Range<u64>) {
        let mut block = [0; CHUNK as usize];
        for number in bytes.start / CHUNK..bytes.end.div_ceil(CHUNK) {
            self.chunks.entry(number).or_insert_with(|| {
                let chunk = self.whole.slice(number * CHUNK, CHUNK);
                chunk.read(0, &mut block);
                Chunk {
                    bytes: unless_zero(&block),
                    unwritten: unless_zero(&chunk.unwritten_bits()),
                }
            });
        }
    }

    /// The runs of chunks that have been kept.
    pub fn kept(&self) -> Vec<Range<u64>> {
        merged(
            self.chunks
                .keys()
                .map(|number| number * CHUNK..((number + 1) * CHUNK).min(self.whole.size())),
            0,
        )
    }

    /// What `bytes` held, in pieces.
    pub fn contents(&self, bytes: Range<u64>) -> impl Iterator<Item = &[u8]> + Clone {
        self.pieces(bytes, 1, |chunk| &chunk.bytes)
    }

    /// A bit for each of `bytes` that had never been written. They start at a multiple of 8.
    pub fn unwritten(&self, bytes: Range<u64>) -> impl Iterator<Item = &[u8]> + Clone {
        self.pieces(bytes, 8, |chunk| &chunk.unwritten)
    }

    /// The part of each chunk that `pick` chooses, of which a byte stands for `scale` of `bytes`.
    fn pieces(
        &self,
        bytes: Range<u64>,
        scale: u64,
        pick: fn(&Chunk) -> &Option<Box<[u8]>>,
    ) -> impl Iterator<Item = &[u8]> + Clone {
        (bytes.start / CHUNK..bytes.end.div_ceil(CHUNK)).map(move |number| {
            let within = |byte: u64| {
                byte.saturating_sub(number * CHUNK)
                    .min(CHUNK)
                    .div_ceil(scale) as usize
            };
            let chunk = self
                .chunks
                .get(&number)
                .and_then(|chunk| pick(chunk).as_deref());
            &chunk.unwrap_or(&[0; CHUNK as usize])[within(bytes.start)..within(bytes.end)]
        })
    }
}

/// `ranges`, which are in the order of their starts, with those joined that share `overlap` bytes
/// or more.
pub(super) fn merged(ranges: impl Iterator<Item = Range<u64>>, overlap: u64) -> Vec<Range<u64>> {
    let mut runs: Vec<Range<u64>> = Vec::new();
    for range in ranges {
        match runs.last_mut() {
            Some(last) if range.start + overlap <= last.end => last.end = last.end.max(range.end),
            _ => runs.push(range),
        }
    }
    runs
}
