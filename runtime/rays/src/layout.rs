//! How a structure lies in memory. Captures and serialised structures hold these bytes, so another
//! layout would need another [`MAGIC`].
//!
//! ```text
//! header | node 0, the root | node 1 | ... | item 0 | item 1 | ...
//! ```
//!
//! An *item* is a triangle, a box or an instance. A node has [`WIDTH`] *slots*, each with a box and
//! a [`Child`]: a later node, or a *leaf* of a few consecutive items. Every node and every item has
//! a [`Link`] back to its slot. A ray only enters what links back to the slot that it comes from,
//! so any bytes at all are a tree.

use std::ops::Range;

use hornito_base::options::Kind;
use hornito_memory::{ByteView, MemoryRange};

use crate::bounds::Bounds;
use crate::{Defect, Result};

const MAGIC: u32 = u32::from_le_bytes(*b"HAS1");
/// The slots of a node.
pub(crate) const WIDTH: usize = 8;
/// The most items in a leaf.
pub(crate) const LEAF_SIZE: usize = 4;

/// The words of a node. A *row* has a word for each slot.
pub(crate) mod node {
    use super::WIDTH;

    pub const CHILDREN: usize = 6 * WIDTH;
    pub const LINK: usize = 7 * WIDTH;
    pub const WORDS: usize = 8 * WIDTH;

    /// The row of the boxes' low or high sides along an axis.
    #[inline(always)]
    pub const fn sides(axis: usize, is_high: bool) -> usize {
        (2 * axis + is_high as usize) * WIDTH
    }
}

/// The words of a triangle or a box.
pub(crate) mod primitive {
    pub const INDEX: usize = 3;
    /// The geometry's index, and the two flags below.
    pub const GEOMETRY: usize = 7;
    pub const WORDS: usize = 12;

    pub const IS_OPAQUE: u32 = 1 << 24;
    /// No ray meets it. It keeps its place, since an update may change that.
    pub const IS_DEGENERATE: u32 = 1 << 25;

    /// Where the corners' coordinates along an axis start. A box has two corners, low and high.
    #[inline(always)]
    pub const fn coordinates(axis: usize) -> usize {
        4 * axis
    }
}

/// The words of an instance. It starts as a `VkAccelerationStructureInstanceKHR` does.
pub(crate) mod instance {
    pub const TRANSFORM: usize = 0;
    /// The custom index, and the mask above it.
    pub const MASK: usize = 12;
    /// The record's offset, and the flags above it.
    pub const FLAGS: usize = 13;
    pub const ADDRESS: usize = 14;
    pub const INVERSE: usize = 16;
    pub const INDEX: usize = 28;
    pub const WORDS: usize = 32;

    // `VkGeometryInstanceFlagBitsKHR`.
    pub const CULL_DISABLE: u32 = 1 << 24;
    pub const FLIP_FACING: u32 = 2 << 24;
    pub const FORCE_OPAQUE: u32 = 4 << 24;
    pub const FORCE_NO_OPAQUE: u32 = 8 << 24;
}

/// The part of a word that holds an index, where flags or a mask lie above it.
pub(crate) const INDEX_BITS: u32 = (1 << 24) - 1;

/// A 64-bit number from its low and its high word.
#[inline(always)]
pub(crate) fn long([low, high]: [u32; 2]) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

/// The inverse of [`long`].
pub(crate) fn halves(long: u64) -> [u32; 2] {
    [long as u32, (long >> 32) as u32]
}

/// A slot of a node. It is the last word of an item.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Link(pub u32);

impl Link {
    #[inline(always)]
    pub fn new(node: u32, slot: usize) -> Self {
        Self(node.wrapping_mul(WIDTH as u32) | slot as u32)
    }

    #[inline(always)]
    pub fn node(self) -> u32 {
        self.0 / WIDTH as u32
    }

    #[inline(always)]
    pub fn slot(self) -> usize {
        self.0 as usize % WIDTH
    }
}

/// What a slot holds. An unused one holds node 0, which is nobody's child.
#[derive(Clone, Debug)]
pub(crate) enum Child {
    Node(u32),
    Leaf(Range<u32>),
}

impl Child {
    const IS_LEAF: u32 = 1 << 31;
    /// A leaf's length, less one, lies above its first item.
    const LENGTH_SHIFT: u32 = 29;

    #[inline(always)]
    pub fn from_word(word: u32) -> Self {
        if word & Self::IS_LEAF == 0 {
            return Self::Node(word);
        }
        let first = word & ((1 << Self::LENGTH_SHIFT) - 1);
        let further = (word & !Self::IS_LEAF) >> Self::LENGTH_SHIFT;
        Self::Leaf(first..first + further + 1)
    }

    pub fn word(&self) -> u32 {
        match self {
            Self::Node(node) => *node,
            Self::Leaf(items) => {
                Self::IS_LEAF | (items.len() as u32 - 1) << Self::LENGTH_SHIFT | items.start
            }
        }
    }
}

/// What a structure's items are. Instances make it a top-level one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    Triangles,
    Boxes,
    Instances,
}

impl Content {
    #[inline(always)]
    pub(crate) fn item_words(self) -> usize {
        match self {
            Self::Triangles | Self::Boxes => primitive::WORDS,
            Self::Instances => instance::WORDS,
        }
    }

    #[inline(always)]
    fn size(self, nodes: u64, items: u64) -> u64 {
        4 * (Header::WORDS as u64 + nodes * node::WORDS as u64 + items * self.item_words() as u64)
    }

    /// The most bytes that a structure of `count` items takes.
    ///
    /// A node with no node below it holds at least 5 items, and every other node is full. That
    /// makes at most 8 nodes for 35 items.
    pub fn greatest_size(self, count: u64) -> u64 {
        let count = count.min(u32::MAX.into());
        let least_below = (LEAF_SIZE as u64 + 1) * (WIDTH as u64 - 1);
        self.size(1 + count * WIDTH as u64 / least_below, count)
    }
}

/// The start of a structure that has been built.
#[derive(Clone, Copy, Debug)]
pub struct Header {
    pub content: Content,
    /// `VkBuildAccelerationStructureFlagsKHR`.
    pub flags: u32,
    pub(crate) node_count: u32,
    pub(crate) item_count: u32,
    /// The primitives that the build was given, inactive ones included.
    pub(crate) given_count: u32,
    pub(crate) bounds: Bounds,
}

impl Header {
    pub(crate) const WORDS: usize = 16;
    /// Its size in bytes.
    pub const SIZE: u64 = 4 * Self::WORDS as u64;
    pub const ALLOW_UPDATE: u32 = 1;
    pub const ALLOW_COMPACTION: u32 = 2;
    pub(crate) const ALLOW_DATA_ACCESS: u32 = 0x800;

    /// Gives `None` unless `bytes` start with a whole structure.
    #[inline(always)]
    pub(crate) fn parse(bytes: ByteView<'_>) -> Option<Self> {
        let header = Self::from_words(bytes.part(0, 4 * Self::WORDS)?.words(0))?;
        (header.size() <= bytes.size() as u64).then_some(header)
    }

    #[inline(always)]
    pub(crate) fn from_words(words: [u32; Self::WORDS]) -> Option<Self> {
        let [
            MAGIC,
            content,
            flags,
            node_count @ (1..),
            item_count,
            given_count,
            ..,
        ] = words
        else {
            return None;
        };
        let corner = |at: usize| bytemuck::cast([words[at], words[at + 1], words[at + 2]]);
        Some(Self {
            content: match content {
                0 => Content::Triangles,
                1 => Content::Boxes,
                2 => Content::Instances,
                _ => return None,
            },
            flags,
            node_count,
            item_count,
            given_count,
            bounds: Bounds {
                low: corner(6),
                high: corner(9),
            },
        })
    }

    pub(crate) fn words(&self) -> [u32; Self::WORDS] {
        let mut words = [0; Self::WORDS];
        words[..6].copy_from_slice(&[
            MAGIC,
            self.content as u32,
            self.flags,
            self.node_count,
            self.item_count,
            self.given_count,
        ]);
        words[6..9].copy_from_slice(&self.bounds.low.map(f32::to_bits));
        words[9..12].copy_from_slice(&self.bounds.high.map(f32::to_bits));
        words
    }

    /// That of the structure at the start of `memory`, if one has been built there. Reading it is
    /// not a transfer.
    pub fn of(memory: &MemoryRange) -> Option<Self> {
        Self::parse(memory.view())
    }

    /// As [`Self::of`], for the source of a command.
    pub fn of_source(memory: &MemoryRange) -> Result<Self> {
        let message = "the acceleration structure to read was never built, or has been overwritten";
        Self::of(memory).ok_or_else(|| Defect::new(Kind::Uninitialized, message).into())
    }

    /// The bytes that the structure takes, which is also its compacted size.
    #[inline(always)]
    pub fn size(&self) -> u64 {
        self.content
            .size(self.node_count.into(), self.item_count.into())
    }

    /// How many addresses of other structures it holds.
    pub fn references(&self) -> u32 {
        match self.content {
            Content::Instances => self.item_count,
            _ => 0,
        }
    }

    /// The word at which the items start.
    #[inline(always)]
    pub(crate) fn items_start(&self) -> usize {
        Self::WORDS + self.node_count as usize * node::WORDS
    }
}

/// The `N` words of a node or an item, in memory that may change at any time.
#[derive(Clone, Copy)]
pub(crate) struct Record<'a, const N: usize>(ByteView<'a>);

impl<const N: usize> Record<'_, N> {
    #[inline(always)]
    pub fn words<const COUNT: usize>(self, first: usize) -> [u32; COUNT] {
        self.0.words(4 * first)
    }

    #[inline(always)]
    pub fn word(self, at: usize) -> u32 {
        self.words::<1>(at)[0]
    }
}

pub(crate) type Primitive<'a> = Record<'a, { primitive::WORDS }>;
pub(crate) type Instance<'a> = Record<'a, { instance::WORDS }>;

/// A structure, where it lies.
#[derive(Clone, Copy)]
pub(crate) struct Tree<'a> {
    pub content: Content,
    pub flags: u32,
    nodes: ByteView<'a>,
    items: ByteView<'a>,
}

impl<'a> Tree<'a> {
    /// The structure at the start of `bytes`, if there is one.
    #[inline(always)]
    pub fn open(bytes: ByteView<'a>) -> Option<Self> {
        let header = Header::parse(bytes)?;
        let between = |start: usize, end: usize| bytes.part(start, end - start);
        let items_start = 4 * header.items_start();
        Some(Self {
            content: header.content,
            flags: header.flags,
            nodes: between(4 * Header::WORDS, items_start)?,
            items: between(items_start, header.size() as usize)?,
        })
    }

    #[inline(always)]
    pub fn node(&self, number: u32) -> Option<Record<'a, { node::WORDS }>> {
        record(self.nodes, number)
    }

    /// `N` is the size of its items.
    #[inline(always)]
    pub fn item<const N: usize>(&self, position: u32) -> Option<Record<'a, N>> {
        record(self.items, position)
    }
}

#[inline(always)]
fn record<const N: usize>(records: ByteView<'_>, position: u32) -> Option<Record<'_, N>> {
    records.part(position as usize * 4 * N, 4 * N).map(Record)
}
