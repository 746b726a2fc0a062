//! The instructions of an observed shader, with their calls inlined.

use std::sync::Arc;

use hornito_ir::SiteId;
use hornito_spirv::SourceLine;

/// A SPIR-V instruction that does something. A function has its steps once for each call of it.
#[derive(Clone, Debug)]
pub struct Step {
    /// Its position among the shader's steps. Only a loop leads from a step to an earlier one.
    pub number: u32,
    /// The number of its block: a run of steps that ends at a branch or a call.
    pub block: u32,
    /// The instruction's position in its module.
    pub instruction: u32,
    /// The id that it defines, or 0.
    pub result: u32,
    /// The id of its function.
    pub function: u32,
    /// The step that calls its function.
    pub caller: Option<u32>,
    /// How many calls lead to it.
    pub depth: u32,
    pub line: Option<Arc<SourceLine>>,
    pub site: SiteId,
    pub traffic: Traffic,
}

/// The bytes that one invocation moves in a step. Each field holds those read, then those written.
#[derive(Clone, Copy, Debug, Default)]
pub struct Traffic {
    pub device: [u64; 2],
    pub shared: [u64; 2],
}

impl Traffic {
    pub(super) const READ: usize = 0;
    pub(super) const WRITTEN: usize = 1;
}

impl Step {
    /// The file and the line that it was compiled from. Assembly that names no lines is its own
    /// source.
    pub fn line(&self) -> Option<(&str, u32)> {
        self.line
            .as_deref()
            .map(|source| (source.file.as_str(), source.line))
    }
}
