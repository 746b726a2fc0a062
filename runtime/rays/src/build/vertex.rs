//! The formats of vertices.

use half::f16;

use crate::bounds::Vector;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Component {
    Float16,
    Float32,
    Snorm8,
    Snorm16,
    Unorm8,
    Unorm16,
    /// Three of them share a word, from its lowest bit on.
    Unorm10,
}

#[derive(Clone, Copy, Debug)]
pub struct VertexFormat {
    pub component: Component,
    /// Without it, `z` is 0. A fourth component is never read.
    pub has_z: bool,
}

impl VertexFormat {
    pub(super) const GREATEST_SIZE: usize = 12;

    fn axes(self) -> usize {
        2 + usize::from(self.has_z)
    }

    /// The bytes that are read of a vertex.
    pub(super) fn size(self) -> usize {
        match self.component {
            Component::Snorm8 | Component::Unorm8 => self.axes(),
            Component::Float16 | Component::Snorm16 | Component::Unorm16 => 2 * self.axes(),
            Component::Float32 => 4 * self.axes(),
            Component::Unorm10 => 4,
        }
    }

    /// The bytes after [`Self::size`] are zeros.
    pub(super) fn decode(self, bytes: &[u8; Self::GREATEST_SIZE]) -> Vector {
        let half = |axis: usize| u16::from_le_bytes(bytes.as_chunks().0[axis]);
        let word = |axis: usize| u32::from_le_bytes(bytes.as_chunks().0[axis]);
        std::array::from_fn(|axis| match self.component {
            Component::Float16 => f16::from_bits(half(axis)).to_f32(),
            Component::Float32 => f32::from_bits(word(axis)),
            Component::Snorm8 => (f32::from(bytes[axis] as i8) / 127.0).max(-1.0),
            Component::Snorm16 => (f32::from(half(axis) as i16) / 32767.0).max(-1.0),
            Component::Unorm8 => f32::from(bytes[axis]) / 255.0,
            Component::Unorm16 => f32::from(half(axis)) / 65535.0,
            Component::Unorm10 => (word(0) >> (10 * axis) & 1023) as f32 / 1023.0,
        })
    }
}
