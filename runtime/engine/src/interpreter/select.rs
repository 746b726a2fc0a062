//! Picks the kernel for each IR instruction, and gives it its operands in the form that it expects.

use hornito_base::{Error, Result};
use hornito_ir as ir;
use hornito_ir::{Barrier, Kind, Op, Scope, Space, Subgroup, Ty, Value};

use super::allocate::Class;
use super::emit::Emitter;
use super::kernels::{arithmetic, atomic, call, load, store, subgroup};
use super::mask::GRANULE;
use super::program::{Access, CallOperands, Key, Preset, Spread};
use super::registers::Register;

impl Emitter<'_> {
    /// `rest` holds the instructions that follow in the block.
    pub fn select(&mut self, value: Value, rest: &[Value]) -> Result<()> {
        self.release_scratch();
        self.first_steps[value.index()] = self.program.steps.len() as u32;
        let (inst, isa) = (&self.function[value], self.program.isa);
        let (args, is_varying) = (&inst.args[..], self.uniformity.is_varying(value));
        let no_kernel = || Error::Internal(format!("there is no kernel for {}", inst.kind));
        match inst.kind {
            Kind::Op(op) => self.op(op, value),
            Kind::Load(access) => {
                let mut operands = self.access(access, args, is_varying);
                let results = self.results(value, rest, access.size.div_ceil(4).into());
                operands.data[..results.len()].copy_from_slice(&results);
                let run = if is_varying {
                    load::varying(isa, &operands, self.has_uniform_offset(args))
                } else {
                    load::uniform
                };
                self.push_access(run, Register::default(), operands);
            }
            Kind::Store(access) => {
                let mut operands = self.access(access, args, true);
                args[3..]
                    .iter()
                    .enumerate()
                    .for_each(|(word, &arg)| operands.data[word] = self.vector(arg));
                self.push_access(
                    store::kernel(isa, &operands, self.has_uniform_offset(args)),
                    Register::default(),
                    operands,
                );
            }
            Kind::Atomic(it) => {
                let mut operands =
                    self.access(ir::Access::new(it.space, it.size), &args[..2], true);
                (operands.data[0], operands.data[1]) = (self.vector(args[2]), self.vector(args[3]));
                let result = self.register(value);
                self.push_access(
                    atomic::kernel(isa, it, inst.ty == Ty::Long).ok_or_else(no_kernel)?,
                    result,
                    operands,
                );
            }
            Kind::BufferSize => {
                let operands = self.access(ir::Access::new(Space::Storage, 0), args, false);
                let result = self.register(value);
                self.push_access(load::buffer_size, result, operands);
            }
            Kind::Clear(size) => {
                let operands = self.access(ir::Access::new(Space::Shared, 0), args, true);
                self.push_access(
                    store::clear,
                    Register::default(),
                    Access { size, ..operands },
                );
            }
            // Within a workgroup, everything happens on one thread and in order.
            Kind::Barrier(Barrier { ordering, .. })
                if ordering.scope == Scope::Device && ordering.semantics != 0 =>
            {
                self.push(atomic::fence, Register::default(), &[], 0);
            }
            Kind::Subgroup(op) => {
                let is_scan = !matches!(
                    op,
                    Subgroup::Ballot(_) | Subgroup::First | Subgroup::Shuffle
                );
                let operand = |(index, &arg)| {
                    if is_scan && index == 1 {
                        self.register(arg)
                    } else {
                        self.vector(arg)
                    }
                };
                let operands: Vec<Register> = args.iter().enumerate().map(operand).collect();
                let size = self.function.context.subgroup_size;
                let (run, detail) =
                    subgroup::kernel(isa, op, inst.ty == Ty::Long, size).ok_or_else(no_kernel)?;
                let result = self.register(value);
                self.push(run, result, &operands, detail);
            }
            Kind::Call(ir::Call::Probe(probe)) => self.probe(probe, value),
            Kind::Call(it) => {
                let args = args.iter().map(|&arg| self.vector(arg)).collect();
                let results = self.results(value, rest, call::result_count(it));
                self.push(
                    call::run,
                    Register::default(),
                    &[],
                    self.program.calls.len() as u32,
                );
                self.program.calls.push(CallOperands {
                    call: it,
                    args,
                    results,
                });
            }
            Kind::Part(_) | Kind::Declare(_) | Kind::Bound | Kind::Barrier(_) => {}
            Kind::Const(_) | Kind::Undef | Kind::Input(_) | Kind::Param => return Err(no_kernel()),
        }
        Ok(())
    }

    fn op(&mut self, op: Op, value: Value) {
        let (args, isa) = (&self.function[value].args, self.program.isa);
        let is_wide = self.function.is_wide(args);
        let uniform = args.iter().rev().fold(0, |bits, &arg| {
            bits << 1 | u8::from(!self.uniformity.is_varying(arg))
        });
        let (run, uniform) = match self.uniformity.is_varying(value) {
            true => arithmetic::lanewise(isa, op, is_wide, uniform),
            false => (arithmetic::scalar(isa, op, is_wide), uniform),
        };
        let mut operands = [Register::default(); 3];
        for (index, &arg) in args.iter().enumerate() {
            operands[index] = if uniform >> index & 1 != 0 {
                self.register(arg)
            } else {
                self.vector(arg)
            };
        }
        let result = self.register(value);
        self.push(run, result, &operands, 0);
    }

    /// The registers for the `count` results of `value`. A result that no part picks goes to a
    /// scratch register.
    fn results(&mut self, value: Value, rest: &[Value], count: usize) -> Vec<Register> {
        if self.function[value].ty != Ty::Void {
            return vec![self.register(value)];
        }
        let mut results = vec![None; count];
        for &part in rest {
            let Kind::Part(number) = self.function[part].kind else {
                break;
            };
            results[number as usize] = Some(self.register(part));
        }
        results
            .into_iter()
            .map(|result| result.unwrap_or_else(|| self.scratch(self.class(value))))
            .collect()
    }

    fn has_uniform_offset(&self, args: &[Value]) -> bool {
        self.function.constant(args[1]) == Some(0)
    }

    /// `args` holds a key, and then an index and a base if the instruction has them.
    fn access(&mut self, access: ir::Access, args: &[Value], is_varying: bool) -> Access {
        let key = match self.function.constant(args[0]) {
            Some(key) => Key::Fixed(self.region(access.space, key as u32)),
            None if self.uniformity.is_varying(args[0]) => Key::Varying(self.register(args[0])),
            None => Key::Uniform(self.register(args[0])),
        };
        let zero = self.preset(Preset::Scalar(0), Class::Scalar);
        let spread = match access.space {
            Space::Local => Some((GRANULE.ilog2(), Preset::LocalOrigins)),
            Space::Shared if self.program.shape.packing.is_some() => {
                Some((0, Preset::SharedOrigins))
            }
            _ => None,
        };
        Access {
            space: access.space,
            key,
            index: args.get(1).map_or(zero, |&index| {
                if is_varying {
                    self.vector(index)
                } else {
                    self.register(index)
                }
            }),
            shift: access.shift.into(),
            base: args.get(2).map_or(zero, |&base| self.register(base)),
            displacement: access.displacement,
            spread: spread.map(|(shift, origins)| Spread {
                shift,
                origins: self.preset(origins, Class::Words),
            }),
            size: access.size.into(),
            data: Default::default(),
        }
    }

    fn push_access(&mut self, run: super::program::StepFn, result: Register, access: Access) {
        self.push(run, result, &[], self.program.accesses.len() as u32);
        self.program.accesses.push(access);
    }
}
