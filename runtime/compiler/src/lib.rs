//! From a module to IR, and from IR to optimised and instrumented IR.
#![forbid(unsafe_code)]

pub mod lower;
pub mod passes;
