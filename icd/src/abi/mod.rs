//! The C boundary: what turns a safe Rust function into a Vulkan entry point.
//!
//! The driver rests on one assumption, made here: until a command returns, the app's pointers and
//! handles are null or are what Vulkan says they are. [`Valid`] carries that promise from an
//! argument to everything that it points to. Every argument borrows from its call, so no function
//! can keep one for longer than the promise holds.
//!
//! | Module | What it has |
//! |---|---|
//! | [`call`] | The C function around a command: it translates, catches panics and reports errors. |
//! | [`needs`] | The versions and extensions that a command belongs to. |
//! | [`args`], [`results`] | The types that a command's parameters may have. |
//! | [`valid`], [`structures`], [`geometry`] | Reading the app's structures. |
//! | [`output`] | Filling in the structures that the app asks for. |
//! | [`handle`], [`children`], [`allocator`] | Handles, and the objects behind them. |

mod allocator;
mod args;
mod call;
mod children;
mod descriptors;
mod geometry;
mod handle;
mod needs;
mod output;
mod results;
mod structures;
mod valid;

pub(crate) use allocator::Allocator;
pub(crate) use args::{Count, Template, TemplateData, Unused};
pub(crate) use call::{Erased, Name, Parent, thunk};
pub(crate) use children::Children;
pub(crate) use descriptors::{AddressedBytes, Described, SourceData};
pub(crate) use geometry::{Address, BuildInfo, GeometryData, HostAddresses, PerGeometry};
pub(crate) use handle::{
    HandleOf, Kind, Object, Owned, PrivateValue, Shared, Tags, destroy, destroy_child, object,
};
pub(crate) use needs::{Need, Needs, Optional};
pub(crate) use output::Output;
pub(crate) use results::{Blob, BlobSize, Capacity, List, New, NewArray, Out, OutArray, OutValues};
pub(crate) use valid::Valid;
