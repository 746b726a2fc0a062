//! What a dispatch binds to a shader's descriptors.

use std::sync::Arc;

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
