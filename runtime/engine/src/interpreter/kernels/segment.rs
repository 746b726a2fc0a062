//! A run of ops and loads as one step, which is interpreted while it is cold and compiled once it
//! is hot.

use crate::interpreter::environment::Environment;
use crate::interpreter::program::Step;
use crate::interpreter::registers::Registers;

pub(in crate::interpreter) unsafe fn run(
    step: &Step,
    registers: Registers,
    live: u32,
    environment: &mut Environment<'_>,
) {
    let segment = &environment.program.segments[step.detail as usize];
    // SAFETY: see the parent module.
    unsafe {
        if !segment.run(registers, live, environment) {
            segment.interpret(registers, live, environment);
        }
    }
}
