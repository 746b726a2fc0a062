//! Runs SPIR-V compute shaders on the CPU, with no Vulkan object in sight.
//!
//! This crate is the face of the runtime: it joins the compiler, the engine and the checker. Make a
//! [`Shader`] from a [`Module`], and give a [`Dispatch`] to an [`Executor`]. [`check`] finds a
//! shader's defects, [`needs`] compares it with a device, and [`observe`] watches it run.
//!
//! A module that is wrong or too large is an [`Error`], and no shader reaches memory other than its
//! own. Nothing here reads the environment or prints: every choice comes in as a value.
//!
//! ```
//! use std::sync::Arc;
//!
//! use hornito_runtime::{AddressSpace, Descriptor, Memory, Module};
//! use hornito_runtime::{Dispatch, Executor, Shader, WorkerPool};
//!
//! # let spirv = include_bytes!("../tests/double.spv");
//! // `spirv` has workgroups of 4, and does: values[gl_GlobalInvocationID.x] *= 2;
//! let shader = Shader::new(Arc::new(Module::parse(spirv)?), Default::default())?;
//!
//! let addresses = Arc::new(AddressSpace::default());
//! let buffer = Memory::new(&addresses, 32)?.range(0, 32);
//! buffer.fill(21);
//!
//! let resources = [Descriptor::Buffer(buffer.clone())];
//! let dispatch = Dispatch::new(&shader, [2, 1, 1], &resources, &addresses);
//! Executor::new(WorkerPool::new(2)).dispatch(&dispatch)?;
//!
//! let mut last = [0; 4];
//! buffer.read(28, &mut last);
//! assert_eq!(u32::from_le_bytes(last), 42);
//! # Ok::<(), hornito_runtime::Error>(())
//! ```

#![forbid(unsafe_code)]

pub mod check;
mod dispatch;
pub mod needs;
pub mod observe;
mod shader;
mod watchers;

pub use hornito_base::options::{Engine, PushWords, Reached, ShaderOptions, Vectors};
pub use hornito_base::{Binding, BindingKind, Error, address, heap, limits};
pub use hornito_engine::{Launch, MachineCode, WorkerPool};
pub use hornito_memory::{
    AddressSpace, Descriptor, Memory, MemoryRange, Resources, SparseBind, image,
};
pub use hornito_rays as rays;
pub use hornito_simd::FloatMode;
pub use hornito_spirv::Module;

pub use self::dispatch::{Dispatch, Executor};
pub use self::shader::{Listing, Shader};
