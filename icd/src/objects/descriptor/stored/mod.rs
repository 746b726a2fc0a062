//! Descriptors that are stored in device memory: in descriptor buffers, and in descriptor heaps.
//!
//! The host, a copy or a shader may put any bytes there. So a descriptor holds only device addresses
//! and numbers from the device's [`Catalog`], and each is checked when a dispatch first uses it.
//!
//! | Module | Job |
//! |---|---|
//! | `encoding` | A descriptor's bytes. |
//! | `catalog` | The views and samplers that those bytes name. |
//! | `write` | The commands that give the app descriptors. |
//! | `mapping`, `route` | Where a pipeline finds the descriptors of each binding. |
//! | `mapping_words` | A mapping in a shader object's binary. |
//! | `bound` | The addresses that a command buffer has bound. |
//! | `search`, `fetch` | Finding one descriptor, and keeping it for the rest of its dispatch. |
//! | `border_colors` | The indices of custom border colours. |

pub(crate) mod border_colors;
mod bound;
mod catalog;
mod encoding;
mod fetch;
mod mapping;
mod mapping_words;
mod route;
mod search;
pub(crate) mod write;

pub(crate) use bound::{BoundAddresses, BoundHeap, Rebinding, StateKinds};
pub(crate) use catalog::Catalog;
pub(crate) use fetch::Fetcher;
pub(crate) use mapping::Mapping;
pub(crate) use route::Routes;
pub(crate) use search::Origin;
