//! The descriptors that a shader asks for.

use crate::heap::HeapPart;

/// What a shader expects of a descriptor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum BindingKind {
    /// A uniform buffer or inline uniform block.
    UniformBuffer,
    /// A storage buffer.
    StorageBuffer,
    /// A sampler alone.
    Sampler,
    /// An image for sampling, alone.
    SampledImage,
    /// An image with its sampler.
    CombinedImageSampler,
    /// An image for reads, writes and atomics.
    StorageImage,
    /// A buffer of texels to fetch.
    UniformTexelBuffer,
    /// A buffer of texels for reads, writes and atomics.
    StorageTexelBuffer,
    /// A top-level acceleration structure, for ray queries.
    AccelerationStructure,
}

/// A descriptor binding that an entry point uses. Variables that alias one binding with different
/// kinds are listed once for each kind.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Binding {
    /// The descriptor set's number.
    pub set: u32,
    /// The binding's number in that set.
    pub binding: u32,
    /// The kind of descriptor.
    pub kind: BindingKind,
    /// Whether it is a storage resource whose variable is decorated `NonWritable`. Only heap
    /// mappings tell those from others, so it is false without them.
    pub is_read_only: bool,
    /// The variable's name, or its id where the module has no name for it.
    pub name: String,
}

impl Binding {
    /// The part of a heap that it stands for, if the shader indexes that heap itself.
    pub fn heap_part(&self) -> Option<HeapPart> {
        HeapPart::at(self.set, self.binding)
    }
}
