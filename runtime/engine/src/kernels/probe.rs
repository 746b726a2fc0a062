//! Hands a probe's operands to the watcher. A conditional probe that no active lane fails only
//! looks at a mask.
//!
//! Under the duty *emitted*, each of a probe's registers has the class that it is listed with, and
//! its result shares no register with an operand.

use std::mem::MaybeUninit;

use hornito_ir::{Origin, Probe};
use hornito_simd::Bits;
use smallvec::SmallVec;

use crate::mask::{GRANULE, LANES, Mask};
use crate::probe::{Active, Event, Operand};
use crate::program::{Environment, ProbeOperands, ProgramStep, StepFn};
use crate::registers::{Class, ClassedRegister, Register, Registers};

/// The kernel for a probe.
pub(crate) fn kernel(probe: Probe) -> StepFn {
    match probe {
        Probe::Limit { .. } => limit,
        Probe::Access(_) => access,
        Probe::Texel(..) => texels,
        Probe::Cover(_) => cover,
        _ => run,
    }
}

/// Runs [`Probe::Limit`].
///
/// # Safety
/// The three duties of a kernel hold.
unsafe fn limit(
    step: &ProgramStep,
    registers: Registers,
    _: u32,
    environment: &mut Environment<'_>,
) {
    let operands = &environment.program.probes[step.detail as usize];
    let (Probe::Limit { size, may_race }, Some(result)) = (operands.probe, operands.result) else {
        return;
    };
    // SAFETY: the key is a scalar (emitted, set up).
    let key = unsafe { registers.scalar_word(operands.args[0].register) };
    let limit = match &mut environment.handler {
        Some(handler) => handler.limit(key, size, may_race),
        None => u32::MAX,
    };
    // SAFETY: so is the result.
    unsafe { registers.set(result, 0, u64::from(limit)) };
}

/// Runs [`Probe::Cover`].
///
/// # Safety
/// The three duties of a kernel hold.
unsafe fn cover(
    step: &ProgramStep,
    registers: Registers,
    live: u32,
    environment: &mut Environment<'_>,
) {
    let context = &environment.program.context;
    let operands = &environment.program.probes[step.detail as usize];
    let (Probe::Cover(cover), &[condition]) = (operands.probe, &operands.args[..]) else {
        return;
    };
    // SAFETY: the condition has the class that it is listed with (emitted, set up).
    unsafe {
        if !context.has_reached(cover.yes) && !passes(registers, condition, live) {
            context.reach(cover.yes);
        }
        if !context.has_reached(cover.no) && !holds(registers, condition, live) {
            context.reach(cover.no);
        }
    }
}

/// Whether `condition` is true in every active lane.
///
/// # Safety
/// `condition` is a mask or a scalar of the file, as its class says.
unsafe fn holds(registers: Registers, condition: ClassedRegister, live: u32) -> bool {
    // SAFETY: the register is read in its own class, and a mask has a word for each bit of `live`.
    unsafe {
        let others = |granule| {
            !registers.get::<u32>(condition.register, granule) & registers.active(granule)
        };
        match condition.class {
            Class::Mask => Bits(live).all(|granule| others(granule) == 0),
            _ => registers.get::<u64>(condition.register, 0) != 0,
        }
    }
}

/// Whether `fails` is false in every active lane.
///
/// # Safety
/// `fails` is a mask or a scalar of the file, as its class says.
#[inline(always)]
unsafe fn passes(registers: Registers, fails: ClassedRegister, live: u32) -> bool {
    // SAFETY: the register is read in its own class, and a mask has a word for each bit of `live`.
    unsafe {
        let failing =
            |granule| registers.get::<u32>(fails.register, granule) & registers.active(granule);
        match fails.class {
            Class::Mask => Bits(live).all(|granule| failing(granule) == 0),
            _ => registers.get::<u64>(fails.register, 0) == 0,
        }
    }
}

/// The active lanes in which `fails` holds, given that [`passes`] is false. With no condition,
/// these are all the active lanes.
///
/// # Safety
/// `fails` is a mask or a scalar of the file, as its class says.
#[inline(always)]
unsafe fn failing(registers: Registers, fails: Option<ClassedRegister>) -> Mask {
    // SAFETY: every file starts with the active mask, and `fails` is read only if it is a mask.
    unsafe {
        let active = registers.mask(Register::ACTIVE);
        match fails {
            Some(ClassedRegister {
                register,
                class: Class::Mask,
            }) => active.and(&registers.mask(register)),
            _ => active,
        }
    }
}

/// # Safety
/// - `arg` is a register of the file, with that class, and the program has so many `lanes`.
/// - The file outlives the result, and the register is not written meanwhile.
#[inline(always)]
unsafe fn operand<'a>(registers: Registers, arg: ClassedRegister, lanes: usize) -> Operand<'a> {
    match arg.class {
        // SAFETY: the register has `lanes` words, which stay as they are.
        Class::Words => Operand::Varying(unsafe { registers.words(arg.register, lanes) }),
        // SAFETY: a register of any class has at least the 64 bits of a scalar.
        _ => Operand::Uniform(unsafe { registers.scalar_word(arg.register) }),
    }
}

/// The origins that a probe yields, set to [`Origin::DEFINED`]. They are empty if it has no
/// `result`.
///
/// # Safety
/// - `result` is a vector of words in the file, and the program has so many `lanes`.
/// - The file outlives the origins, and nothing else uses the register meanwhile.
#[inline(always)]
unsafe fn defined_origins<'a>(
    registers: Registers,
    result: Option<Register>,
    lanes: usize,
) -> &'a mut [u32] {
    let origins = match result {
        // SAFETY: the register has `lanes` words, and no other user.
        Some(result) => unsafe { registers.words_mut(result, lanes) },
        None => &mut [],
    };
    origins.fill(Origin::DEFINED.0);
    origins
}

/// Runs a probe that has no kernel of its own.
///
/// # Safety
/// The three duties of a kernel hold.
unsafe fn run(
    step: &ProgramStep,
    registers: Registers,
    live: u32,
    environment: &mut Environment<'_>,
) {
    let ProbeOperands {
        probe,
        site,
        args,
        result,
    } = &environment.program.probes[step.detail as usize];
    let (condition, args) = args.split_at(probe.is_conditional().into());
    let condition = condition.first().copied();
    let lanes = environment.program.shape.lanes;
    // SAFETY: each register has the class that it is listed with (emitted, set up). The result
    // shares none with an operand.
    unsafe {
        let answers = defined_origins(registers, *result, lanes);
        if condition.is_some_and(|condition| passes(registers, condition, live)) {
            return;
        }
        let active = failing(registers, condition);
        let args: SmallVec<[_; 4]> = args
            .iter()
            .map(|&arg| operand(registers, arg, lanes))
            .collect();
        let event = Event {
            site: *site,
            active: Active(&active.0[..lanes / GRANULE]),
            args: &args,
        };
        if let Some(handler) = &mut environment.handler {
            handler.probe(*probe, event, answers);
        }
    }
}

/// Runs [`Probe::Texel`].
///
/// # Safety
/// The three duties of a kernel hold.
unsafe fn texels(
    step: &ProgramStep,
    registers: Registers,
    _: u32,
    environment: &mut Environment<'_>,
) {
    let ProbeOperands {
        probe,
        site,
        args,
        result,
    } = &environment.program.probes[step.detail as usize];
    let Probe::Texel(call, touch) = *probe else {
        return;
    };
    let lanes = environment.program.shape.lanes;
    // SAFETY: each register has the class that it is listed with (emitted, set up). The result
    // shares none with an operand.
    unsafe {
        let origins = defined_origins(registers, *result, lanes);
        let Some(handler) = &mut environment.handler else {
            return;
        };
        let args: SmallVec<[_; 8]> = args
            .iter()
            .map(|&arg| operand(registers, arg, lanes))
            .collect();
        let active = failing(registers, None);
        let event = Event {
            site: *site,
            active: Active(&active.0[..lanes / GRANULE]),
            args: &args,
        };
        handler.texels(call, touch, event, origins);
    }
}

/// Runs [`Probe::Access`].
///
/// # Safety
/// The three duties of a kernel hold.
unsafe fn access(
    step: &ProgramStep,
    registers: Registers,
    live: u32,
    environment: &mut Environment<'_>,
) {
    let program = environment.program;
    let ProbeOperands {
        probe,
        site,
        args,
        result,
    } = &program.probes[step.detail as usize];
    let lanes = program.shape.lanes;
    let &Probe::Access(touch) = probe else {
        return;
    };
    let &[is_wanted, key, offset, word, origin] = &args[..] else {
        return;
    };
    // SAFETY: each register has the class that it is listed with (emitted, set up). The result
    // shares none with an operand.
    unsafe {
        let result = defined_origins(registers, *result, lanes);
        let Some(handler) = environment
            .handler
            .as_mut()
            .filter(|_| !passes(registers, is_wanted, live))
        else {
            return;
        };
        let key = operand(registers, key, lanes);
        if matches!(key, Operand::Uniform(key) if handler.is_idle(touch, key)) {
            return;
        }
        let mut copies = MaybeUninit::<[u32; LANES]>::uninit();
        let offsets = match operand(registers, offset, lanes) {
            Operand::Uniform(offset) => {
                // A batch has at most `LANES` lanes, and the slice has only those that are written.
                let start = copies.as_mut_ptr().cast::<u32>();
                (0..lanes).for_each(|lane| start.add(lane).write(offset));
                Operand::Varying(std::slice::from_raw_parts(start, lanes))
            }
            offsets => offsets,
        };
        let args = [
            key,
            offsets,
            operand(registers, word, lanes),
            operand(registers, origin, lanes),
        ];
        let active = failing(registers, Some(is_wanted));
        let event = Event {
            site: *site,
            active: Active(&active.0[..lanes / GRANULE]),
            args: &args,
        };
        handler.access(touch, event, result);
    }
}
