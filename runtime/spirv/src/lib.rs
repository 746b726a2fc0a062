//! Reads SPIR-V words or text into a checked [`Module`], in time linear in its size.
//!
//! In a module, every instruction is whole and known, every id that an instruction needs is defined
//! exactly once, and functions consist of terminated blocks. Types are not checked here. The
//! compiler does that when it lowers the module.
//!
//! ```
//! use hornito_spirv::Module;
//!
//! let text = "OpCapability Shader
//!     OpMemoryModel Logical GLSL450
//!     %void = OpTypeVoid
//!     %signature = OpTypeFunction %void
//!     %main = OpFunction %void None %signature
//!     %entry = OpLabel
//!     OpReturn
//!     OpFunctionEnd";
//! let module = Module::read("empty.spvasm", text.as_bytes())?;
//! assert_eq!(module.function_names(), ["%main"]);
//! assert!(Module::parse(&module.to_bytes()[..40]).is_err());
//! # Ok::<(), hornito_base::Error>(())
//! ```
#![forbid(unsafe_code)]

mod assemble;
mod grammar;
mod instruction;
mod module;
pub mod scalar;

pub use rspirv::spirv::{Decoration, ExecutionMode, Op};

pub use self::instruction::{
    Id, Instruction, declared_alignment, is_atomic, is_derivative, is_subgroup_arithmetic,
    takes_derivatives, without_residency,
};
pub use self::module::{
    Assignment, Function, Home, InstructionSet, Module, Path, SourceLine, SourceText, Symbol,
    Symbols, Usage,
};
