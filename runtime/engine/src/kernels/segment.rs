//! A run of ops and loads as one step, which is interpreted while it is cold and compiled once it
//! is hot.

use crate::program::Environment;
use crate::program::ProgramStep;
use crate::registers::Registers;

/// # Safety
/// The three duties of a kernel hold.
pub(crate) unsafe fn run(
    step: &ProgramStep,
    registers: Registers,
    live: u32,
    environment: &mut Environment<'_>,
) {
    let segment = &environment.program.segments[step.detail as usize];
    // SAFETY: this step stands for the segment's steps, which are of the same program (emitted).
    // The registers and `live` are this step's own.
    unsafe {
        if !segment.run(registers, live, environment) {
            segment.interpret(registers, live, environment);
        }
    }
}
