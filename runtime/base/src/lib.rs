//! What every stage of Hornito shares: errors, limits, options, and text for people.
//!
//! All of it is plain data and pure functions. Nothing here reads the environment or prints.
//!
//! ```
//! use hornito_base::error::within;
//! use hornito_base::limits::WORKGROUP_INVOCATIONS;
//!
//! let refusal = within("the workgroup", 2048, WORKGROUP_INVOCATIONS.into()).unwrap_err();
//! assert_eq!(refusal.to_string(), "the workgroup (2048) exceeds the limit of 1024");
//! ```
#![forbid(unsafe_code)]

pub mod address;
pub mod binding;
pub mod encoding;
pub mod error;
pub mod heap;
pub mod json;
pub mod limits;
pub mod options;
pub mod printf;
pub mod text;

pub use self::binding::{Binding, BindingKind};
pub use self::error::{Error, Result};
