//! What every stage shares: errors, limits, options, and text for people.
#![forbid(unsafe_code)]

pub mod address;
pub mod binding;
pub mod error;
pub mod json;
pub mod limits;
pub mod options;
pub mod printf;
pub mod text;

pub use self::binding::{Binding, BindingKind};
pub use self::error::{Error, Result};
