//! What a dispatch binds to a shader's descriptors.

use std::ops::Range;
use std::sync::Arc;

use hornito_base::heap::Heap;
use hornito_base::options::PushWords;

use crate::allocation::MemoryRange;
use crate::image::{ImageView, Sampler, Style};

/// One element of a binding.
#[derive(Clone, Debug, Default)]
pub enum Descriptor {
    /// Never written, null or destroyed: reads give zero and writes are dropped.
    #[default]
    Null,
    /// A uniform or storage buffer, or an inline uniform block.
    Buffer(MemoryRange),
    /// A sampled image, a storage image or a texel buffer.
    Image(Arc<ImageView>),
    /// A sampler alone.
    Sampler(Sampler),
    /// An image with its sampler.
    CombinedImageSampler(Arc<ImageView>, Sampler),
    /// The device address of a top-level acceleration structure.
    AccelerationStructure(u64),
}

impl Descriptor {
    /// The descriptor that has these parts.
    pub fn of_texels(view: Option<Arc<ImageView>>, sampler: Option<Sampler>) -> Self {
        match (view, sampler) {
            (Some(view), Some(sampler)) => Self::CombinedImageSampler(view, sampler),
            (Some(view), None) => Self::Image(view),
            (None, sampler) => sampler.map(Self::Sampler).unwrap_or_default(),
        }
    }

    /// The bytes of its buffer, or of each level of its view.
    pub fn memories(&self) -> impl Iterator<Item = &MemoryRange> {
        let buffer = match self {
            Self::Buffer(bytes) => Some(bytes),
            _ => None,
        };
        let levels = self.view().into_iter().flat_map(ImageView::level_memories);
        buffer.into_iter().chain(levels)
    }

    /// Its image or texel buffer, if it has one.
    #[inline]
    pub fn view(&self) -> Option<&ImageView> {
        match self {
            Self::Image(view) | Self::CombinedImageSampler(view, _) => Some(view),
            _ => None,
        }
    }

    /// Its sampler, or the default one.
    #[inline]
    pub fn sampler(&self) -> Sampler {
        match self {
            Self::Sampler(sampler) | Self::CombinedImageSampler(_, sampler) => *sampler,
            _ => Sampler::default(),
        }
    }

    /// What code that is specialised for this descriptor may take for granted.
    pub fn style(&self) -> Style {
        Style::new(self.view(), self.sampler())
    }
}

/// Why a descriptor cannot be used.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum DescriptorFault {
    /// The binding has only so many elements.
    OutOfRange(u32),
    /// No set is bound, or nothing has been written to the descriptor.
    Unwritten,
    /// What it refers to has been destroyed, or its memory has been freed.
    Destroyed,
    /// It does not have the type that the shader expects.
    WrongType,
    /// Its bytes in device memory are not those of any descriptor that this device has made.
    Garbage,
    /// Its bytes are not where a descriptor can be: in its heap or buffer, and aligned.
    Misplaced,
    /// Where it is depends on push data that has not been pushed.
    Unpushed,
    /// It was bound, but binding heaps has since invalidated sets, or the other way round.
    Invalidated,
}

/// Device memory from which a dispatch reads descriptors. Barriers tell these apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DescriptorHome {
    /// A descriptor buffer.
    Buffer,
    /// A descriptor heap.
    Heap(Heap),
    /// An index or an address that leads to a descriptor. It is read as a uniform buffer is.
    Indirection,
}

/// Bytes that were read to find a descriptor.
#[derive(Clone, Debug)]
pub struct DescriptorBytes {
    /// Their device addresses.
    pub addresses: Range<u64>,
    /// What they are part of.
    pub home: DescriptorHome,
}

/// What the checker must know of a dispatch whose descriptors lie in device memory.
pub trait DescriptorsInMemory {
    /// All the memory in which they may lie.
    fn homes(&self) -> Vec<MemoryRange>;

    /// The bytes that an element of a binding was found through.
    fn bytes(&self, binding: usize, element: u32) -> Vec<DescriptorBytes>;

    /// Where a binding's data lies, if that stands in the place of a descriptor.
    fn home_of_data(&self, binding: usize) -> Option<DescriptorHome>;
}

/// The descriptors of a dispatch.
///
/// Array elements are asked for only when an invocation uses them, from any worker thread.
pub trait Resources: Sync {
    /// The element `element` of the binding at position `binding` among the shader's bindings, or
    /// [`Descriptor::Null`] if there is none.
    fn descriptor(&self, binding: usize, element: u32) -> Descriptor;

    /// Why a shader must not use that element, if it must not. Only the checker asks.
    fn fault(&self, _binding: usize, _element: u32) -> Option<DescriptorFault> {
        None
    }

    /// The push constants that were never pushed, or lie outside the range of the pipeline's
    /// layout. Only the checker asks.
    fn unpushed(&self) -> PushWords {
        PushWords::NONE
    }

    /// Present if the descriptors lie in device memory. Only the checker asks.
    fn in_memory(&self) -> Option<&dyn DescriptorsInMemory> {
        None
    }
}

/// One descriptor for each binding, in order.
impl<const N: usize> Resources for [Descriptor; N] {
    fn descriptor(&self, binding: usize, element: u32) -> Descriptor {
        self.get(binding)
            .filter(|_| element == 0)
            .cloned()
            .unwrap_or_default()
    }
}
