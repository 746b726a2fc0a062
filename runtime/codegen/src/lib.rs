//! Turns a hot part of a shader into x86-64 vector code that keeps its values in registers.
//!
//! The part is a [`CodeRegion`]: a run of ops and loads, which may be the body of a loop. Its code
//! works on the interpreter's own registers, and leaves there what the interpreter would have. So
//! the two can take turns at any point. Whatever has a side effect stays with the interpreter.
//!
//! The code checks the bounds of every load. Its guesses affect only its speed, never its results.
//!
//! | Word | Meaning |
//! |---|---|
//! | chunk | The lanes that the code runs at a time: one to four vectors, side by side. |
//! | copy | One of a chunk's vectors. |
//! | family | Loads whose offsets differ only in a constant. |
//! | pattern | A guess at where the lanes of a family lie, relative to each other. |
//! | survey | The code that checks a pattern. |
//! | miss | A vector that fails its survey or its bounds, and is read lane by lane. |
//!
//! `pattern` makes the guesses, `select` expands the region into machine instructions, `allocate`
//! gives them registers, and `assemble` wraps them in the loop over chunks.
//!
//! ```
//! use hornito_codegen::{Code, Instruction, Operand, LoadProfile, CodeRegion, Width};
//! use hornito_ir::Op;
//!
//! // Adds one to each lane of the interpreter's register at offset 128.
//! let home = Operand::Words(128);
//! let sum = Operand::Made(0);
//! let args = [home, Operand::Constant(1)].into_iter().collect();
//! let region = CodeRegion {
//!     instructions: vec![
//!         Instruction::Op { op: Op::IAdd, args, result: sum },
//!         Instruction::Keep { home, value: sum },
//!     ],
//!     ..CodeRegion::default()
//! };
//! let code = Code::compile(&region, &LoadProfile::default(), 64, Width::Ymm).unwrap();
//! assert_eq!(code.instructions().last(), Some(&0xc3), "it ends with a return");
//! ```

mod allocate;
mod assemble;
mod code;
mod cover;
mod encoder;
mod machine;
mod pattern;
mod profile;
mod region;
mod select;
mod width;

pub use self::code::Code;
pub use self::profile::{LoadProfile, SAMPLE_LANES, Sample};
pub use self::region::{
    CodeRegion, ExitMove, Family, Instruction, LoopExit, Operand, Repeat, Sharing,
};
pub use self::select::supports;
pub use self::width::Width;
