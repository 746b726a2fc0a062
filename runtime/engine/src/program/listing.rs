//! A program's machine code, for people to read.

use hornito_base::{Result, unsupported};
use hornito_codegen::{Code, LoadProfile, Width};

use super::Program;

/// The x86-64 code of one part of a program.
#[derive(Clone, Debug)]
pub struct MachineCode {
    /// Whether the part is a whole loop, and not a straight run of instructions.
    pub is_loop: bool,
    /// The encoded instructions of one function.
    pub bytes: Vec<u8>,
}

impl Program {
    /// Compiles each part that would be compiled once it was hot, and runs none of them.
    ///
    /// No run has shown where the lanes of a load lie. So each load's fast path is the one for
    /// lanes that all read one place.
    pub fn machine_code(&self) -> Result<Vec<MachineCode>> {
        let Some(width) = Width::of(self.isa) else {
            return Ok(Vec::new());
        };
        let loops = self.loops.iter().map(|native| &native.hot);
        let parts = self.segments.iter().chain(loops);
        parts
            .map(|hot| {
                let region = hot.region();
                let code = Code::compile(region, &LoadProfile::default(), self.shape.lanes, width)
                    .map_err(|error| unsupported!("machine code ({error})"))?;
                Ok(MachineCode {
                    is_loop: region.repeat.is_some(),
                    bytes: code.instructions().to_vec(),
                })
            })
            .collect()
    }
}
