//! Hands a probe's operands to the checker or an observer. A conditional probe that no active lane fails only looks
//! at a mask.

use smallvec::SmallVec;

use crate::check::{Active, Event, Inspector, Operand};
use crate::exec::allocate::Class;
use crate::exec::emit::Emitter;
use crate::exec::environment::Environment;
use crate::exec::mask::{Bits, GRANULE, Mask};
use crate::exec::program::Step;
use crate::exec::registers::{Register, Registers};
use crate::exec::simd::{Simd, Task};
use crate::ir::{Probe, SiteId, Ty, Value};

#[derive(Debug)]
pub(in crate::exec) struct ProbeOperands {
    probe: Probe,
    site: SiteId,
    args: Vec<(Register, Class)>,
    result: Option<Register>,
}

impl Emitter<'_> {
    pub fn probe(&mut self, probe: Probe, value: Value) {
        let inst = &self.function[value];
        let operand = |(position, &arg): (usize, &Value)| match (probe, position) {
            (Probe::Access(_), 1) | (Probe::Texel(..), _) => (self.vector(arg), Class::Words),
            _ => (self.register(arg), self.class(arg)),
        };
        let args = inst.args.iter().enumerate().map(operand).collect();
        let result = (inst.ty != Ty::Void).then(|| self.register(value));
        self.push(run, Register::default(), &[], self.program.probes.len() as u32);
        self.program.probes.push(ProbeOperands { probe, site: inst.site, args, result });
    }
}

unsafe fn run(step: &Step, registers: Registers, live: u32, environment: &mut Environment<'_>) {
    let program = environment.program;
    let ProbeOperands { probe, site, args, result } = &program.probes[step.detail as usize];
    let (mut args, lanes) = (&args[..], program.shape.lanes);
    // SAFETY: each register has the class that it is listed with, and the result shares none with an operand.
    let (active, args, result): (Mask, SmallVec<[_; 4]>, _) = unsafe {
        let mut active: Mask = registers.get(Register::ACTIVE, 0);
        match args.split_first().filter(|_| probe.is_conditional()) {
            Some((&(fails, Class::Mask), rest)) => {
                if Bits(live).all(|granule| registers.get::<u32>(fails, granule) & active.0[granule] == 0) {
                    return;
                }
                (active, args) = (active.and(&registers.get(fails, 0)), rest);
            }
            Some((&(fails, _), _)) if registers.get::<u64>(fails, 0) == 0 => return,
            Some((_, rest)) => args = rest,
            None => {}
        }
        let operand = |&(register, class): &(Register, Class)| match class {
            Class::Words => Operand::Varying(std::slice::from_raw_parts(registers.at(register), lanes)),
            _ => Operand::Uniform(registers.get::<u64>(register, 0) as u32),
        };
        let result = result.map(|result| std::slice::from_raw_parts_mut(registers.at::<u32>(result), lanes));
        (active, args.iter().map(operand).collect(), result)
    };
    let event = Event { site: *site, active: Active(&active.0[..lanes / GRANULE]), args: &args };
    if let (Probe::Observe(hook), Some(relay)) = (*probe, &mut environment.relay) {
        relay.observe(hook, event, environment.inspector.as_deref());
    } else if let Some(inspector) = &mut environment.inspector {
        program.isa.run(Observe { inspector, probe: *probe, event, result: result.unwrap_or_default() });
    }
}

/// Lets the checker's loops over whole vectors use the machine's widest instructions.
struct Observe<'a, 'b> {
    inspector: &'a mut Inspector<'b>,
    probe: Probe,
    event: Event<'a>,
    result: &'a mut [u32],
}

impl Task for Observe<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, _: S) {
        self.inspector.observe(self.probe, self.event, self.result);
    }
}
