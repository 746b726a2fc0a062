//! Acceleration structures, and the rays that are traced through them.
//!
//! A structure is nothing but bytes in device memory, and its device address is its whole
//! descriptor. So it is copied, serialised and captured like any other data.
//!
//! An app or a shader may overwrite those bytes with anything. Every read is therefore checked
//! against the structure's memory, and a ray visits no node and no primitive twice, whatever they
//! hold.
//!
//! | Module | Job |
//! |---|---|
//! | `layout` | How a structure lies in memory. |
//! | `build` | From an app's geometry to a structure. |
//! | `copy` | Copies, and the serialised form. |
//! | `query` | Finds a ray's intersections, one after another. |
//! | `survey` | Lists the structures that a query may reach. |

#![forbid(unsafe_code)]

mod bounds;
mod build;
mod copy;
mod layout;
mod query;
mod survey;
#[cfg(test)]
mod tests;
mod transform;

use hornito_base::options::Kind;

pub use self::build::{
    Build, Component, Geometry, Inputs, Place, PrimitiveRange, Shape, Triangles, VertexFormat,
};
pub use self::copy::{Serialized, VERSION, copy, deserialize, serialize};
pub use self::layout::{Content, Header};
pub use self::query::{Tracer, describe};
pub use self::survey::{Reached, locate, reach};

/// Something that an app asks for, and Vulkan forbids.
#[derive(Clone, Debug, PartialEq)]
pub struct Defect {
    pub kind: Kind,
    pub message: String,
}

impl Defect {
    pub fn new(kind: Kind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
        }
    }
}

/// Why a structure could not be built or copied. Its memory is then as it was.
#[derive(Debug, PartialEq)]
pub enum Error {
    Defect(Defect),
    OutOfMemory,
}

pub type Result<T = ()> = std::result::Result<T, Error>;

impl From<Defect> for Error {
    fn from(defect: Defect) -> Self {
        Self::Defect(defect)
    }
}

impl From<std::collections::TryReserveError> for Error {
    fn from(_: std::collections::TryReserveError) -> Self {
        Self::OutOfMemory
    }
}

/// An empty list with room for `count` elements. The app chooses the count, so this can fail.
fn with_room<T>(count: usize) -> Result<Vec<T>> {
    let mut list = Vec::new();
    list.try_reserve_exact(count)?;
    Ok(list)
}

/// A list of `count` copies of `value`.
fn filled<T: Clone>(value: T, count: usize) -> Result<Vec<T>> {
    let mut list = with_room(count)?;
    list.resize(count, value);
    Ok(list)
}
