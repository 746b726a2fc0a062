//! Runs SPIR-V compute shaders on the CPU, with no Vulkan object in sight.

mod error;
mod exec;
pub mod image;
mod ir;
mod lower;
mod memory;
mod passes;
mod resources;
pub mod settings;
mod shader;
mod spirv;

pub use error::Error;
pub use exec::{Dispatch, Executor, WorkerPool};
pub use memory::{AddressSpace, Memory, MemoryRange};
pub use resources::{Descriptor, Resources};
pub use shader::{Binding, BindingKind, Shader, ShaderOptions, limits};
pub use spirv::Module;
