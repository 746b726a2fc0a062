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

#![forbid(unsafe_code)]

pub mod check;
mod dispatch;
pub mod observe;
mod shader;
mod watchers;

pub use hornito_base::options::{Engine, PushWords, ShaderOptions, Vectors};
pub use hornito_base::{Binding, BindingKind, Error, limits};
pub use hornito_engine::{Launch, MachineCode, WorkerPool};
pub use hornito_memory::{
    AddressSpace, Descriptor, Memory, MemoryRange, Resources, SparseBind, image,
};
pub use hornito_simd::FloatMode;
pub use hornito_spirv::Module;

pub use self::dispatch::{Dispatch, Executor};
pub use self::shader::{Listing, Shader};
