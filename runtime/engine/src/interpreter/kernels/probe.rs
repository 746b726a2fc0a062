//! Hands a probe's operands to the watcher. A conditional probe that no active lane fails only
//! looks at a mask.

use std::mem::MaybeUninit;

use hornito_ir::{Origin, Probe, SiteId, Ty, Value};
use hornito_simd::Bits;
use smallvec::SmallVec;

use crate::interpreter::allocate::Class;
use crate::interpreter::emit::Emitter;
use crate::interpreter::environment::Environment;
use crate::interpreter::mask::{GRANULE, LANES, Mask};
use crate::interpreter::program::Step;
use crate::interpreter::registers::{Register, Registers};
use crate::probe::{Active, Event, Operand};

#[derive(Debug)]
pub(in crate::interpreter) struct ProbeOperands {
    probe: Probe,
    site: SiteId,
    args: Vec<(Register, Class)>,
    result: Option<Register>,
}

impl Emitter<'_> {
    pub fn probe(&mut self, probe: Probe, value: Value) {
        let inst = &self.function[value];
        let operand = |(position, &arg): (usize, &Value)| match (probe, position) {
            (Probe::Texel(..), _) => (self.vector(arg), Class::Words),
            _ => (self.register(arg), self.class(arg)),
        };
        let args = inst.args.iter().enumerate().map(operand).collect();
        let result = (inst.ty != Ty::Void).then(|| self.register(value));
        let kernel = match probe {
            Probe::Limit { .. } => limit,
            Probe::Access(_) => access,
            Probe::Texel(..) => texels,
            _ => run,
        };
        self.push(
            kernel,
            Register::default(),
            &[],
            self.program.probes.len() as u32,
        );
        self.program.probes.push(ProbeOperands {
            probe,
            site: inst.site,
            args,
            result,
        });
    }
}

unsafe fn limit(step: &Step, registers: Registers, _: u32, environment: &mut Environment<'_>) {
    let operands = &environment.program.probes[step.detail as usize];
    let (Probe::Limit { size, may_race }, Some(result)) = (operands.probe, operands.result) else {
        return;
    };
    // SAFETY: the key and the result are scalars.
    unsafe {
        let key = registers.get::<u64>(operands.args[0].0, 0) as u32;
        let limit = environment
            .handler
            .as_mut()
            .map_or(u32::MAX, |it| it.limit(key, size, may_race));
        registers.set(result, 0, u64::from(limit));
    }
}

/// Whether no active lane fails a condition.
///
/// # Safety
/// The register has that class, and `live` has the granules of the active lanes.
#[inline(always)]
unsafe fn passes(registers: Registers, (fails, class): (Register, Class), live: u32) -> bool {
    // SAFETY: passed on to the caller.
    unsafe {
        let failing = |granule| {
            registers.get::<u32>(fails, granule) & registers.get::<u32>(Register::ACTIVE, granule)
        };
        match class {
            Class::Mask => Bits(live).all(|granule| failing(granule) == 0),
            _ => registers.get::<u64>(fails, 0) == 0,
        }
    }
}

/// The active lanes that fail a condition, for which [`passes`] is false.
///
/// # Safety
/// The register has that class.
#[inline(always)]
unsafe fn failing(registers: Registers, condition: Option<(Register, Class)>) -> Mask {
    // SAFETY: passed on to the caller.
    unsafe {
        let active: Mask = registers.get(Register::ACTIVE, 0);
        if let Some((fails, Class::Mask)) = condition {
            active.and(&registers.get(fails, 0))
        } else {
            active
        }
    }
}

/// # Safety
/// The register has that class and so many lanes, and is not written while the result lives.
#[inline(always)]
unsafe fn operand<'a>(
    registers: Registers,
    (register, class): (Register, Class),
    lanes: usize,
) -> Operand<'a> {
    // SAFETY: passed on to the caller.
    unsafe {
        match class {
            Class::Words => {
                Operand::Varying(std::slice::from_raw_parts(registers.at(register), lanes))
            }
            _ => Operand::Uniform(registers.get::<u64>(register, 0) as u32),
        }
    }
}

unsafe fn run(step: &Step, registers: Registers, live: u32, environment: &mut Environment<'_>) {
    let ProbeOperands {
        probe, site, args, ..
    } = &environment.program.probes[step.detail as usize];
    let (condition, args) = args.split_at(probe.is_conditional().into());
    let (condition, lanes) = (condition.first().copied(), environment.program.shape.lanes);
    // SAFETY: each register has the class that it is listed with.
    let (active, args): (_, SmallVec<[_; 4]>) = unsafe {
        if condition.is_some_and(|condition| passes(registers, condition, live)) {
            return;
        }
        (
            failing(registers, condition),
            args.iter()
                .map(|&arg| operand(registers, arg, lanes))
                .collect(),
        )
    };
    let event = Event {
        site: *site,
        active: Active(&active.0[..lanes / GRANULE]),
        args: &args,
    };
    if let Some(handler) = &mut environment.handler {
        handler.probe(*probe, event);
    }
}

unsafe fn texels(step: &Step, registers: Registers, _: u32, environment: &mut Environment<'_>) {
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
    // SAFETY: each register has the class that it is listed with, and the result shares none with
    // an operand.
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

/// The origins that a probe yields, set to [`Origin::DEFINED`]. They are empty if it has no
/// `result`.
///
/// # Safety
/// The register has so many words, and nothing else uses it while they live.
#[inline(always)]
unsafe fn defined_origins<'a>(
    registers: Registers,
    result: Option<Register>,
    lanes: usize,
) -> &'a mut [u32] {
    // SAFETY: passed on to the caller.
    let origins = result.map_or(&mut [][..], |it| unsafe {
        std::slice::from_raw_parts_mut(registers.at(it), lanes)
    });
    origins.fill(Origin::DEFINED.0);
    origins
}

unsafe fn access(step: &Step, registers: Registers, live: u32, environment: &mut Environment<'_>) {
    let program = environment.program;
    let (
        ProbeOperands {
            probe,
            site,
            args,
            result,
        },
        lanes,
    ) = (&program.probes[step.detail as usize], program.shape.lanes);
    let (&Probe::Access(touch), &[matters, key, offset, word, origin]) = (probe, &args[..]) else {
        return;
    };
    // SAFETY: each register has the class that it is listed with, and the result shares none with
    // an operand.
    unsafe {
        let result = defined_origins(registers, *result, lanes);
        let Some(handler) = environment
            .handler
            .as_mut()
            .filter(|_| !passes(registers, matters, live))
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
        let active = failing(registers, Some(matters));
        let event = Event {
            site: *site,
            active: Active(&active.0[..lanes / GRANULE]),
            args: &args,
        };
        handler.access(touch, event, result);
    }
}
