//! The interpreter, as machine code's runner sees it.

use hornito_codegen::{Counts, Interpreter, LaneSet};
use hornito_ir::{Call, Input, Kind, Probe, Space, Value};
use hornito_memory::{Descriptor, RawBytes};

use crate::mask::Mask;
use crate::program::{Environment, Native, RegionName, Seat};
use crate::registers::{Class, ClassedRegister, Register, RegisterFile, Registers};
use crate::strand::StopSignal;

pub(crate) struct Bridge<'a, 'b> {
    /// Those of a file that is borrowed for `'a`.
    registers: Registers,
    environment: &'a mut Environment<'b>,
    signal: &'a StopSignal,
}

impl<'a, 'b> Bridge<'a, 'b> {
    /// # Safety
    /// The file was set up for the environment's program.
    pub unsafe fn new(
        file: &'a mut RegisterFile,
        environment: &'a mut Environment<'b>,
        signal: &'a StopSignal,
    ) -> Self {
        Self {
            registers: file.registers(),
            environment,
            signal,
        }
    }

    fn native(&self) -> &'b Native {
        self.environment
            .program
            .native
            .as_ref()
            .expect("the program may have machine code")
    }

    fn seat(&self, value: Value) -> &'b Seat {
        &self.native().seats[value.index()]
    }

    /// The size of the memory that a descriptor's key names. An image counts as large.
    pub fn buffer_size(&self, key: u32) -> u64 {
        match self.environment.launch.descriptor(key) {
            Descriptor::Buffer(range) => range.size(),
            _ => u64::MAX,
        }
    }

    /// What a word of the prologue or an input is throughout the dispatch.
    pub fn sample(&self, value: Value) -> Option<u32> {
        if let Kind::Input(Input::FirstWorkgroup(axis)) = self.native().shader.function[value].kind
        {
            let launch = self.environment.launch;
            let axis = usize::from(axis);
            return (launch.workgroup_count[axis] == 1).then_some(launch.base_workgroup[axis]);
        }
        let held = self
            .seat(value)
            .register
            .filter(|it| it.class == Class::Scalar)?;
        // SAFETY: the register is a scalar of the program, for which the file is set up.
        Some(unsafe { self.registers.scalar_word(held.register) })
    }
}

// SAFETY: the environment keeps its regions alive with their padding, and has made room for the
// shared memory of as many workgroups as a batch has lanes for.
unsafe impl Interpreter for Bridge<'_, '_> {
    fn register(&mut self, value: Value) -> &mut [u32] {
        let ClassedRegister { register, class } =
            self.seat(value).register.expect("the value is used");
        let size = class.width(self.environment.program.shape.lanes) as usize;
        // SAFETY: the register is the program's, so the file has it. The file is initialised and aligned, and
        // nothing else uses it while `self` is borrowed.
        unsafe {
            std::slice::from_raw_parts_mut(self.registers.at(register), size / size_of::<u32>())
        }
    }

    fn step(&mut self, instruction: Value, lanes: &LaneSet) {
        let program = self.environment.program;
        let granules = lanes[..program.shape.lanes / crate::mask::GRANULE]
            .iter()
            .rev();
        let live = granules.fold(0, |live, &word| live << 1 | u32::from(word != 0));
        let steps = &self.seat(instruction).steps;
        // SAFETY: the file is set up, so it starts with the active mask. The steps are the
        // program's own, and `live` holds the granules of the program that have an active lane.
        unsafe {
            self.registers.set(Register::ACTIVE, 0, Mask(*lanes));
            for step in &program.steps[steps.start as usize..steps.end as usize] {
                (step.run)(step, self.registers, live, self.environment);
            }
        }
    }

    fn region(&mut self, space: Space, key: u32) -> RawBytes {
        /// Looking through more takes longer than asking the environment.
        const FEW: usize = 16;
        let mut fixed = self.environment.program.regions.iter().take(FEW);
        match fixed.position(|&name| name == RegionName { space, key }) {
            Some(position) => self.environment.fixed_region(position),
            None => self.environment.region(space, key),
        }
    }

    fn is_idle(&mut self, probe: Value) -> bool {
        let function = &self.native().shader.function;
        let inst = &function[probe];
        let (Kind::Call(Call::Probe(Probe::Access(touch))), Some(key)) =
            (inst.kind, function.constant(inst.args[1]))
        else {
            return false;
        };
        self.environment
            .handler
            .as_mut()
            .is_none_or(|handler| handler.is_idle(touch, key as u32))
    }

    fn count(&mut self, block: u32, counts: Counts) {
        if let Some(handler) = &mut self.environment.handler {
            handler.count(block, counts.invocations, counts.subgroups);
        }
    }

    fn reach(&mut self, point: u32) {
        self.environment.program.context.reach(point);
    }

    fn must_stop(&self) -> bool {
        self.signal.must_stop()
    }
}
