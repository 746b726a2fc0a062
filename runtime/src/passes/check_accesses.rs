//! Puts a probe before each access to memory that other invocations can reach, and after each barrier.
//!
//! Probes stay where the shader has its accesses, so the accesses themselves may still be moved and merged.

use rspirv::spirv::{MemoryAccess, MemoryModel};

use super::check_values::Instrumenter;
use crate::ir::{Call, ImageCall, ImageOp, ImageOperand, Kind, Op, Ordering, Probe, Scope, Sink, Space, Touch};
use crate::ir::{Ty, Value, build};
use crate::lower::trail::Trail;
use crate::options::Kind as Check;
use crate::spirv;

impl Instrumenter<'_> {
    /// Gives the shadow of what the instruction reads, if it is an access that a probe answers for.
    pub fn before_access(&mut self, value: Value) -> Option<Value> {
        let (kind, args) = (self.function[value].kind, self.function[value].args.clone());
        let (touch, stored) = match kind {
            Kind::Load(access) => (self.touch(access.space, access.size, false, access.volatile), None),
            Kind::Store(access) => {
                let touch = self.touch(access.space, access.size, true, access.volatile);
                // Being volatile does not make `counter += 1` atomic.
                (Touch { atomic: touch.atomic.filter(|_| !self.is_update(&args)), ..touch }, Some(args[3]))
            }
            Kind::Atomic(atomic) => {
                let touch = self.touch(atomic.space, atomic.size, atomic.op != Op::Copy, false);
                let reads = self.instruction()?.op != spirv::Op::AtomicStore;
                (Touch { reads, atomic: Some(atomic.ordering), ..touch }, Some(args[2]).filter(|_| touch.writes))
            }
            Kind::BufferSize => {
                let (touch, zero) = (self.touch(Space::Storage, 0, false, false), self.word(0));
                self.access(Touch { racer: Touch::HARMLESS, ..touch }, Ty::Void, [args[0], zero, zero, zero]);
                return None;
            }
            Kind::Clear(size) => return self.probe(Probe::Clear(size), Ty::Void, &args).into(),
            Kind::Call(Call::Image(call)) => return self.before_image(call, &args),
            _ => return None,
        };
        self.require(&args[..2], Sink::Address);
        if matches!(touch.space, Space::Local | Space::Table | Space::PushConstant) {
            return None;
        }
        let zero = self.word(0);
        let (mut word, mut origin) = (zero, zero);
        if let Some(stored) = stored {
            word = match self.function[stored].ty {
                Ty::Long => build!(self, Low(stored)),
                Ty::Bool => build!(self, Select(stored, 1, 0)),
                _ => stored,
            };
            match touch.space {
                Space::Shared => origin = self.shadow(stored),
                _ => self.require(&[stored], if touch.is_texel { Sink::Image } else { Sink::Buffer }),
            }
        }
        // What an exchange leaves behind does not depend on what it finds, so it is a load and then a store. So
        // is an `And`, which is how a part of a word is cleared before it is set.
        let exchanges = matches!(kind, Kind::Atomic(atomic) if matches!(atomic.op, Op::Exchange | Op::And));
        let yields = touch.reads && self.may_be_undefined(touch.space);
        let found = self.access(touch, if yields { Ty::Word } else { Ty::Void }, [args[0], args[1], word, origin]);
        if yields && touch.writes && touch.space == Space::Shared && exchanges {
            let overwrite = Touch { reads: false, atomic: None, racer: Touch::HARMLESS, ..touch };
            self.access(overwrite, Ty::Void, [args[0], args[1], word, origin]);
        } else if yields && touch.writes && touch.space != Space::Shared && !exchanges {
            self.require_origin(found, Sink::Buffer);
        }
        yields.then_some(found)
    }

    /// `check_plan` says which lanes' accesses matter.
    fn access(&mut self, touch: Touch, ty: Ty, [key, offset, word, origin]: [Value; 4]) -> Value {
        let everyone = self.emit(Kind::Const(Ty::Bool.ones()), Ty::Bool, &[]);
        self.probe(Probe::Access(touch), ty, &[everyone, key, offset, word, origin])
    }

    /// Whether the store with these operands writes one operation's result on what it has loaded from the same place.
    fn is_update(&self, store: &[Value]) -> bool {
        let is_old = |&value: &Value| {
            matches!(self.function[value].kind, Kind::Load(_)) && self.function[value].args[..2] == store[..2]
        };
        matches!(self.function[store[3]].kind, Kind::Op(_)) && self.function[store[3]].args.iter().any(is_old)
    }

    pub fn after_barrier(&mut self, value: Value) {
        if let Kind::Barrier(barrier) = self.function[value].kind
            && (self.checks.has(Check::DataRace) || self.checks.has(Check::BarrierDivergence))
        {
            self.probe(Probe::Barrier(barrier), Ty::Void, &[]);
        }
    }

    fn before_image(&mut self, call: ImageCall, args: &[Value]) -> Option<Value> {
        let (place, texel) = args.split_at(call.position(ImageOperand::Texel as usize).map_or(args.len(), usize::from));
        self.require(place, Sink::Address);
        // The components that the format lacks are dropped, and every format has the first.
        self.require(&texel[..texel.len().min(1)], Sink::Image);
        let touch = self.touch(Space::Address, 0, call.op == ImageOp::Write, call.is_volatile());
        self.probe(Probe::Texel(call, Touch { is_texel: true, ..touch }), Ty::Void, args);
        None
    }

    fn instruction(&self) -> Option<spirv::Instruction<'_>> {
        Some(self.module.instruction(self.function.context.sites.get(self.site.0 as usize)?.instruction))
    }

    /// `sees_others` is set for both coherent and volatile accesses.
    fn touch(&self, space: Space, size: u8, writes: bool, sees_others: bool) -> Touch {
        let (module, sites) = (self.module, &self.function.context.sites);
        let racer = if self.checks.has(Check::DataRace) { 0 } else { Touch::HARMLESS };
        let mut touch =
            Touch { space, size, reads: !writes, writes, atomic: None, is_coherent: false, is_texel: false, racer };
        let Some(&site) = sites.get(self.site.0 as usize).filter(|_| sees_others || space == Space::Address) else {
            return touch;
        };
        let (trail, instruction) = (Trail::new(module, sites, site, 0), module.instruction(site.instruction));
        touch.is_texel = trail.has(spirv::Op::ImageTexelPointer);
        if sees_others && space != Space::Shared {
            let model = module.globals().find(|it| it.op == spirv::Op::MemoryModel);
            touch.is_coherent = model.is_none_or(|it| it.operand(1) != MemoryModel::Vulkan as u32);
            let operands = match instruction.op {
                spirv::Op::Load => instruction.operand(1),
                spirv::Op::Store => instruction.operand(2),
                _ => 0,
            };
            // Shaders from before atomic loads and stores use volatile ones for their flags.
            if operands & MemoryAccess::VOLATILE.bits() != 0 || trail.path().is_some_and(|path| path.is_volatile) {
                touch.atomic = Some(Ordering { scope: Scope::Device, semantics: 0 });
            }
        }
        touch
    }
}
