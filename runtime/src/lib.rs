//! Runs SPIR-V compute shaders on the CPU, with no Vulkan object in sight.
//!
//! ```
//! use std::sync::Arc;
//!
//! use hornito_runtime::{AddressSpace, Descriptor, Dispatch, Executor, Memory, Module, Shader, WorkerPool};
//!
//! # let spirv = include_bytes!("../tests/double.spv");
//! // `spirv` is: layout(local_size_x = 4) in; ... void main() { values[gl_GlobalInvocationID.x] *= 2; }
//! let shader = Shader::new(Arc::new(Module::parse(spirv)?), Default::default())?;
//!
//! let addresses = Arc::new(AddressSpace::default());
//! let buffer = Memory::new(&addresses, 32)?.range(0, 32);
//! buffer.fill(21);
//!
//! let resources = [Descriptor::Buffer(buffer.clone())];
//! Executor::new(WorkerPool::new(2)).dispatch(&Dispatch::new(&shader, [2, 1, 1], &resources, &addresses))?;
//!
//! let mut last = [0; 4];
//! buffer.read(28, &mut last);
//! assert_eq!(u32::from_le_bytes(last), 42);
//! # Ok::<(), hornito_runtime::Error>(())
//! ```

mod binding;
pub mod check;
mod dispatch;
mod error;
mod exec;
pub mod image;
mod ir;
mod json;
mod launch;
pub mod limits;
mod lower;
mod memory;
mod native;
pub mod observe;
mod options;
mod passes;
mod printf;
mod resources;
mod scalar;
pub mod script;
pub mod session;
pub mod settings;
mod shader;
mod simd;
mod spirv;
#[cfg(test)]
mod testing;
mod text;

pub use binding::{Binding, BindingKind};
pub use dispatch::{Dispatch, Executor};
pub use error::Error;
pub use exec::{FloatMode, WorkerPool};
pub use launch::Launch;
pub use memory::{AddressSpace, Memory, MemoryRange, SparseBind};
pub use options::{Engine, PushWords, ShaderOptions, Vectors};
pub use resources::{Descriptor, Resources};
pub use shader::Shader;
pub use spirv::Module;
