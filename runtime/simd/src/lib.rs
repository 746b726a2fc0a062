//! Vector code that is written once and compiled for each instruction set: AVX-512, AVX2 and plain
//! Rust.
//!
//! [`Simd`] has the few operations that the compiler cannot find on its own. All else is plain
//! Rust, which the compiler vectorises once it is inlined into a function that has the instruction
//! set enabled. Code that is generic over [`Simd`] must therefore be `#[inline(always)]`.
//!
//! A *lane* is one 32-bit element of a vector, and a *mask* has a bit for each lane.
//!
//! Safe code cannot run an instruction that the processor lacks. An [`Isa`] is only made for an
//! instruction set that is present, and only an `Isa` hands out a [`Simd`].
//!
//! ```
//! use hornito_simd::{Isa, Simd, Task};
//!
//! struct Double<'a>(&'a mut [u32; 32]);
//!
//! impl Task for Double<'_> {
//!     type Output = ();
//!
//!     #[inline(always)]
//!     fn run<S: Simd>(self, simd: S) {
//!         for words in self.0.chunks_mut(S::LANES) {
//!             let vector = simd.load_words(words);
//!             simd.store_words(words, simd.add(vector, vector));
//!         }
//!     }
//! }
//!
//! let mut words = [21; 32];
//! Isa::best().run(Double(&mut words));
//! assert_eq!(words, [42; 32]);
//! ```

mod bits;
mod float_mode;
mod generic;
mod isa;
pub mod lanes;
mod portable;
mod vector;
#[cfg(target_arch = "x86_64")]
mod x86;

pub use self::bits::Bits;
pub use self::float_mode::FloatMode;
pub use self::generic::{Kernel, Task};
pub use self::isa::Isa;
pub use self::vector::{MOST_LANES, Simd};
