//! The way out to operations that are written in safe Rust, on slices of lanes.

use std::sync::LazyLock;
use std::time::Instant;

use hornito_ir::Call;
use smallvec::SmallVec;

use crate::interpreter::environment::Environment;
use crate::interpreter::mask::Mask;
use crate::interpreter::program::Step;
use crate::interpreter::registers::{Register, Registers};

/// A call's operands and results, each with a word for every lane of the batch. Idle lanes hold
/// anything, and their results may be left or overwritten.
pub(in crate::interpreter) struct Lanes<'a, 'b> {
    pub active: &'a Mask,
    pub args: &'a [&'b [u32]],
    pub results: &'a mut [&'b mut [u32]],
}

pub(in crate::interpreter) fn result_count(call: Call) -> usize {
    match call {
        Call::Clock => 2,
        Call::Probe(_) => 0,
        Call::Image(call) => call.op.results() as usize,
        Call::Product(product) => product.deals()[2].length() as usize,
    }
}

fn perform(call: Call, lanes: Lanes<'_, '_>, environment: &mut Environment<'_>) {
    match call {
        Call::Clock => clock(lanes),
        Call::Probe(_) => unreachable!("a probe has a kernel of its own"),
        Call::Image(call) => super::image::perform(call, lanes, environment),
        Call::Product(product) => {
            super::cooperative::perform(environment.program.isa, product, lanes)
        }
    }
}

pub(in crate::interpreter) unsafe fn run(
    step: &Step,
    registers: Registers,
    _: u32,
    environment: &mut Environment<'_>,
) {
    let program = environment.program;
    let (operands, count) = (&program.calls[step.detail as usize], program.shape.lanes);
    // SAFETY: all are vectors of words, and no result shares a register with an operand or with
    // another result.
    let (active, args, mut results): (Mask, SmallVec<[_; 32]>, SmallVec<[_; 8]>) = unsafe {
        (
            registers.get(Register::ACTIVE, 0),
            operands
                .args
                .iter()
                .map(|&arg| std::slice::from_raw_parts(registers.at(arg), count))
                .collect(),
            operands
                .results
                .iter()
                .map(|&result| std::slice::from_raw_parts_mut(registers.at(result), count))
                .collect(),
        )
    };
    perform(
        operands.call,
        Lanes {
            active: &active,
            args: &args,
            results: &mut results,
        },
        environment,
    );
}

fn clock(lanes: Lanes<'_, '_>) {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    let nanoseconds = START.elapsed().as_nanos() as u64;
    lanes.results[0].fill(nanoseconds as u32);
    lanes.results[1].fill((nanoseconds >> 32) as u32);
}
