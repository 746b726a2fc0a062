//! From words to a checked module.

use crate::error::{Result, unsupported};

/// A parsed and checked SPIR-V module.
#[derive(Debug)]
pub struct Module {}

impl Module {
    /// Reads a binary module in either byte order.
    pub fn parse(_bytes: &[u8]) -> Result<Self> {
        Err(unsupported!("reading a module"))
    }
}
