//! The largest shaders and allocations that the runtime accepts.

/// Bytes in a module.
pub const MODULE_BYTES: u64 = 256 << 20;
/// Invocations in a workgroup, in total and along each axis.
pub const WORKGROUP_INVOCATIONS: u32 = 1024;
/// Bytes of shared memory in a workgroup.
pub const SHARED_MEMORY: u32 = 64 << 10;
/// Bytes of shared memory, with that through which a workgroup exchanges cooperative matrices.
pub const STAGING_MEMORY: u32 = 64 << 20;
/// Rows or columns of a cooperative matrix.
pub const MATRIX_SIDE: u32 = 1024;
/// Bytes of an invocation's own variables, apart from those that become registers.
pub const PRIVATE_MEMORY: u32 = 1 << 20;
/// Bytes of all the variables that an invocation reads, with those that the optimiser would turn
/// into registers.
pub const PRIVATE_VARIABLES: u64 = 5 << 18;
/// Bytes of registers for the invocations that run together.
pub const REGISTER_BYTES: u64 = 1 << 30;
/// Values that are carried out of loops, each counted once for every exit that it may take.
pub const CARRIED_VALUES: u64 = 1 << 20;
/// Bytes of push constants.
pub const PUSH_CONSTANTS: u32 = 256;
/// Bytes in one allocation. Offsets are 32 bits wide.
pub const ALLOCATION_SIZE: u64 = (4 << 30) - (64 << 10);
/// The bytes in a block of sparse memory: whole pages on any processor.
pub const SPARSE_BLOCK: u64 = 64 << 10;
/// Texels along each axis of an image.
pub const IMAGE_EXTENT: u32 = 16384;
/// Array layers in an image.
pub const IMAGE_LAYERS: u32 = 2048;
/// Samples in a texel.
pub const IMAGE_SAMPLES: u32 = 8;
/// Levels by which a sampler and a shader together may shift the level of detail.
pub const LOD_BIAS: f32 = 16.0;
/// The subgroup sizes on offer.
pub const SUBGROUP_SIZES: [u32; 6] = [4, 8, 16, 32, 64, 128];
