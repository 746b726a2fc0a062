//! The way out to operations that work on slices of lanes: images, rays, matrix products and the clock.

use std::sync::LazyLock;
use std::time::Instant;

use hornito_ir::Call;
use smallvec::SmallVec;

use crate::mask::Mask;
use crate::program::Environment;
use crate::program::ProgramStep;
use crate::registers::{Register, Registers};

/// A call's operands and results, each with a word for every lane of the batch. Idle lanes hold
/// anything, and their results may be left or overwritten.
pub(crate) struct CallLanes<'a, 'b> {
    pub active: &'a Mask,
    pub args: &'a [&'b [u32]],
    pub results: &'a mut [&'b mut [u32]],
}

/// How many words a call gives each lane.
pub(crate) fn result_count(call: Call) -> usize {
    match call {
        Call::Clock => 2,
        Call::Ray(op) => op.results() as usize,
        Call::Probe(_) => 0,
        Call::Image(call) => call.op.results() as usize,
        Call::Product(product) => product.deals()[2].length() as usize,
    }
}

/// # Safety
/// `lanes` holds the operands and results of `call`, with a word for each lane of a batch.
unsafe fn perform(call: Call, lanes: CallLanes<'_, '_>, environment: &mut Environment<'_>) {
    match call {
        Call::Clock => clock(lanes),
        Call::Ray(op) => super::ray::perform(op, lanes, environment),
        Call::Probe(_) => unreachable!("a probe has a kernel of its own"),
        Call::Image(call) => super::image::perform(call, lanes, environment),
        Call::Product(product) => {
            // SAFETY: `lanes` is for this product. A product sees its subgroup, so a batch holds
            // whole ones.
            unsafe { super::cooperative::perform(environment.program.isa, product, lanes) }
        }
    }
}

/// # Safety
/// The three duties of a kernel hold.
pub(crate) unsafe fn run(
    step: &ProgramStep,
    registers: Registers,
    _: u32,
    environment: &mut Environment<'_>,
) {
    let program = environment.program;
    let operands = &program.calls[step.detail as usize];
    let count = program.shape.lanes;
    // SAFETY: the file is set up, so it starts with the active mask.
    let active = unsafe { registers.mask(Register::ACTIVE) };
    // SAFETY: a call's operands are vectors of words (emitted), and none is also a result.
    let words = |&arg: &Register| unsafe { registers.words(arg, count) };
    let args: SmallVec<[_; 32]> = operands.args.iter().map(words).collect();
    // SAFETY: its results are vectors of words too, and each has a register of its own.
    let words_mut = |&result: &Register| unsafe { registers.words_mut(result, count) };
    let mut results: SmallVec<[_; 8]> = operands.results.iter().map(words_mut).collect();
    let lanes = CallLanes {
        active: &active,
        args: &args,
        results: &mut results,
    };
    // SAFETY: these are the call's own operands and results.
    unsafe { perform(operands.call, lanes, environment) };
}

fn clock(lanes: CallLanes<'_, '_>) {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    let nanoseconds = START.elapsed().as_nanos() as u64;
    lanes.results[0].fill(nanoseconds as u32);
    lanes.results[1].fill((nanoseconds >> 32) as u32);
}
