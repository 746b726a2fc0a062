//! The descriptors that a shader asks for.

/// What a shader expects of a descriptor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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
    /// The variable's name, or its id where the module has no name for it.
    pub name: String,
}
