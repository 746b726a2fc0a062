//! Descriptor heaps, as shaders see them. The compiler and the driver must agree on all of this.
//!
//! A shader that indexes a heap itself has no set or binding for it. So each [`HeapPart`] is given
//! a binding's number in [`SET`], and is from then on an array of descriptors like any other.

/// The size and the alignment of every descriptor that lies in device memory.
pub const DESCRIPTOR_BYTES: u32 = 32;

/// The most descriptors in a heap. The element with this number stands for every place that holds
/// none.
pub const DESCRIPTORS: u32 = (1 << 20) - 1;

/// The number of the set whose bindings are the parts of the heaps. No shader may declare it.
pub const SET: u32 = u32::MAX;

/// One of the two heaps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Heap {
    /// Holds the descriptors of all but samplers.
    Resource,
    /// Holds the descriptors of samplers.
    Sampler,
}

/// What a shader takes from a heap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum HeapPart {
    /// Descriptors. Element `n` is the one at offset `n` times [`DESCRIPTOR_BYTES`].
    Descriptors(Heap),
    /// Plain data. The one element is all of the heap, as a uniform buffer.
    Data(Heap),
}

impl HeapPart {
    /// The number of its binding in [`SET`].
    pub const fn number(self) -> u32 {
        match self {
            Self::Descriptors(heap) => heap as u32,
            Self::Data(heap) => 2 + heap as u32,
        }
    }

    /// The part that a set and a binding stand for, if any.
    pub fn at(set: u32, binding: u32) -> Option<Self> {
        let heaps = [Heap::Resource, Heap::Sampler].into_iter();
        let mut parts = heaps.flat_map(|heap| [Self::Descriptors(heap), Self::Data(heap)]);
        parts.find(|part| set == SET && part.number() == binding)
    }
}

impl std::fmt::Display for Heap {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(match self {
            Self::Resource => "the resource heap",
            Self::Sampler => "the sampler heap",
        })
    }
}
