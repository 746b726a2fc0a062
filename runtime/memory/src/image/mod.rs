//! Texel formats, image memory, and everything that shaders and transfer commands do with them.
//!
//! An [`Image`] is an [`ImageLayout`] bound to memory. Shaders reach it through an [`ImageView`],
//! which also stands for a texel buffer. Array layers, cube faces and the depth of a 3D image are
//! all *slices* here, so a texel always has three coordinates.
//!
//! A shader's operation takes 32 lanes at a time through a series of loops. Coordinates become byte
//! offsets, offsets become *raw words* (a texel's bits as stored), and those become components. The
//! format is looked at between the loops, never inside one.
//!
//! Every access is bounded. Outside the image, reads see zero bits and writes are dropped, as
//! `robustImageAccess2` asks.
//!
//! Those operations serve any view. For common formats and samplers, [`spell_out`] gives the same
//! operation as IR, which runs faster.

mod access;
mod anisotropy;
mod attachment;
mod blocks;
mod bound;
mod codec;
mod compressed;
mod cube;
mod filter;
mod format;
mod inline;
mod layout;
mod lod_query;
mod operands;
mod residency;
mod sample;
mod sampler;
#[cfg(test)]
mod tests;
mod tiles;
mod transfer;
mod view;
mod view_info;
mod ycbcr;

pub use blocks::Blocks;
pub use bound::Image;
pub use format::{Aspect, Format, Numeric};
pub use inline::{Style, spell_out};
pub use layout::{ImageInfo, ImageLayout, LevelLayout, MipTail};
pub use operands::{Granule, Positions};
pub use residency::Residency;
pub use sampler::{AddressMode, Border, Compare, Filter, Reduction, Sampler};
pub use tiles::{Tiles, Tiling};
pub use view::{ImageView, Position};
pub use view_info::{Swizzle, ViewInfo};
pub use ycbcr::{ChromaLocation, ColorModel, Conversion};
