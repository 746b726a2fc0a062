//! What an app gives to a build. An address here is the device's or the host's, as the [`Inputs`]
//! take it.

use std::fmt;

use super::vertex::VertexFormat;
use crate::layout::Header;
use crate::{Defect, Result};

#[derive(Clone, Copy, Debug)]
pub struct Geometry {
    pub shape: Shape,
    pub is_opaque: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Shape {
    Triangles(Triangles),
    Boxes { address: u64, stride: u64 },
    Instances { address: u64, are_pointers: bool },
}

#[derive(Clone, Copy, Debug)]
pub struct Triangles {
    pub format: VertexFormat,
    pub vertices: u64,
    pub stride: u64,
    pub max_vertex: u32,
    /// The bytes in an index: 2 or 4, or 0 if there are no indices.
    pub index_size: u8,
    pub indices: u64,
    /// 0 if there is no transform.
    pub transform: u64,
}

/// A `VkAccelerationStructureBuildRangeInfoKHR`.
#[derive(Clone, Copy, Debug, Default)]
pub struct PrimitiveRange {
    pub count: u32,
    pub offset: u32,
    pub first_vertex: u32,
    pub transform_offset: u32,
}

/// Where a command reads or writes.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    /// What a message calls the data, such as "vertex data".
    pub what: &'static str,
    /// As the app has given it.
    pub address: u64,
    pub offset: u64,
}

impl Place {
    pub fn new(what: &'static str, address: u64, offset: u64) -> Self {
        Self {
            what,
            address,
            offset,
        }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "at offset {} of the {}", self.offset, self.what)
    }
}

/// How a command reaches the app's memory.
pub trait Inputs {
    /// Fails unless all the bytes are there.
    fn read(&mut self, place: Place, bytes: &mut [u8]) -> Result;

    /// The device address of the structure that an instance's `reference` names, and its header if
    /// it has been built.
    fn structure(&mut self, reference: u64) -> (u64, Option<Header>);

    /// Hears of a defect that the command goes on after.
    fn report(&mut self, defect: Defect);
}
