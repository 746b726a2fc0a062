//! Puts a probe before each access to memory that other invocations can reach, and after each
//! barrier and atomic.
//!
//! Probes stay where the shader has its accesses, so the accesses themselves may still be moved and
//! merged.

mod qualifiers;

use hornito_base::options::Kind as Check;
use hornito_ir::{
    Access, Call, FirstWrite, Handover, ImageCall, ImageOp, ImageOperand, Kind, Model, Op,
    Ordering, Probe, RayOp, Scope, Sink, Space, Touch, Ty, Value, build,
};
use hornito_spirv as spirv;

use self::qualifiers::{Accessor, constant, model};
use super::accesses_staging;
use super::check_values::Instrumenter;

impl Instrumenter<'_> {
    /// Gives the shadow of what the instruction reads, if it is an access that a probe answers for.
    pub(crate) fn before_access(&mut self, value: Value) -> Option<Value> {
        let kind = self.function[value].kind;
        let args = self.function[value].args.clone();
        let stored = match kind {
            Kind::Load(_) => None,
            Kind::Store(_) => Some(args[3]),
            Kind::Atomic(atomic) => (atomic.op != Op::Copy).then_some(args[2]),
            Kind::BufferSize | Kind::Call(Call::Ray(RayOp::Address)) => {
                let touch = self.touch(Space::Storage, 0, false);
                let zero = self.word(0);
                self.access(
                    Touch {
                        racer: Touch::HARMLESS,
                        ..touch
                    },
                    Ty::Void,
                    [args[0], zero, zero, zero],
                );
                return None;
            }
            Kind::Call(Call::Ray(_)) => {
                self.require(&args, Sink::RayQuery);
                return None;
            }
            Kind::Clear(size) => return self.probe(Probe::Clear(size), Ty::Void, &args).into(),
            Kind::Call(Call::Image(call)) => return self.before_image(call, &args),
            _ => return None,
        };
        self.require(&args[..2], Sink::Address);
        if let Kind::Load(Access {
            space: space @ Space::PushConstant,
            size,
            ..
        }) = kind
        {
            return self
                .may_be_undefined(space)
                .then(|| self.push_constant_origin(args[1], size));
        }
        let touch = self.touch_of(value)?;
        let zero = self.word(0);
        let mut word = zero;
        let mut origin = zero;
        if let Some(stored) = stored {
            word = match self.function[stored].ty {
                Ty::Long => build!(self, Low(stored)),
                Ty::Bool => build!(self, Select(stored, 1, 0)),
                _ => stored,
            };
            match touch.space {
                Space::Shared => origin = self.shadow(stored),
                _ if touch.is_texel => self.require(&[stored], Sink::Image),
                _ => self.require(&[stored], Sink::Buffer),
            }
        }
        // What an exchange leaves behind does not depend on what it finds, so it is a load and then
        // a store. So is an `And`, which is how a part of a word is cleared before it is set.
        let exchanges =
            matches!(kind, Kind::Atomic(atomic) if matches!(atomic.op, Op::Exchange | Op::And));
        let yields = touch.reads && self.may_be_undefined(touch.space);
        let found = self.access(
            touch,
            if yields { Ty::Word } else { Ty::Void },
            [args[0], args[1], word, origin],
        );
        if yields && touch.writes && touch.space == Space::Shared && exchanges {
            let overwrite = Touch {
                reads: false,
                atomic: None,
                first_write: FirstWrite::Unconcerned,
                racer: Touch::HARMLESS,
                ..touch
            };
            self.access(overwrite, Ty::Void, [args[0], args[1], word, origin]);
        } else if yields && touch.writes && touch.space != Space::Shared && !exchanges {
            self.require_origin(found, Sink::Buffer);
        }
        yields.then_some(found)
    }

    /// Probes an access in all invocations. `check_plan` may later narrow that down.
    fn access(&mut self, touch: Touch, ty: Ty, [key, offset, word, origin]: [Value; 4]) -> Value {
        let everyone = self.emit(Kind::Const(Ty::Bool.ones()), Ty::Bool, &[]);
        self.probe(
            Probe::Access(touch),
            ty,
            &[everyone, key, offset, word, origin],
        )
    }

    /// Whether the store with these operands writes one operation's result on what it has loaded
    /// from the same place.
    fn is_update(&self, store: &[Value]) -> bool {
        let is_old = |&value: &Value| {
            matches!(self.function[value].kind, Kind::Load(_))
                && self.function[value].args[..2] == store[..2]
        };
        matches!(self.function[store[3]].kind, Kind::Op(_))
            && self.function[store[3]].args.iter().any(is_old)
    }

    /// Follows a barrier or an atomic access with the probe that takes what it orders.
    pub(crate) fn after_barrier(&mut self, value: Value) {
        let follows_order =
            self.checks.has(Check::DataRace) || self.checks.has(Check::Uninitialized);
        match self.function[value].kind {
            Kind::Barrier(barrier)
                if follows_order || self.checks.has(Check::BarrierDivergence) =>
            {
                self.probe(Probe::Barrier(barrier), Ty::Void, &[]);
            }
            Kind::Load(access) | Kind::Store(access) if follows_order && access.volatile => {
                self.hand_over(value)
            }
            Kind::Atomic(_) if follows_order => self.hand_over(value),
            _ => {}
        }
    }

    fn hand_over(&mut self, value: Value) {
        let Some(
            touch @ Touch {
                atomic: Some(ordering),
                space,
                reads,
                writes,
                ..
            },
        ) = self.touch_of(value)
        else {
            return;
        };
        let args = self.function[value].args.clone();
        let mut handover = Handover {
            space,
            storage: touch.storage(),
            reads,
            writes,
            ordering,
            unwritten_semantics: ordering.semantics,
        };
        let mut has_written = self.word(writes.into());
        if let Kind::Atomic(atomic) = self.function[value].kind
            && atomic.op == Op::CompareExchange
        {
            let unequal = self
                .instruction()
                .and_then(|it| constant(self.module, it.operand(3)));
            handover.unwritten_semantics = unequal.map_or(ordering.semantics, |bits| bits as u16);
            has_written = build!(self, Select(IEqual(value, { args[3] }), 1, 0));
        }
        self.probe(
            Probe::Handover(handover),
            Ty::Void,
            &[args[0], args[1], has_written],
        );
    }

    fn before_image(&mut self, call: ImageCall, args: &[Value]) -> Option<Value> {
        // The call that reads the texels is judged.
        if call.residency {
            return None;
        }
        let (place, texel) = args.split_at(
            call.position(ImageOperand::Texel as usize)
                .map_or(args.len(), usize::from),
        );
        self.require(place, Sink::Address);
        // The components that the format lacks are dropped, and every format has the first.
        self.require(&texel[..texel.len().min(1)], Sink::Image);
        let touch = self.touch(Space::Address, 0, call.op == ImageOp::Write);
        let reads = matches!(
            call.op,
            ImageOp::Read { .. } | ImageOp::Sample(_) | ImageOp::Gather(..)
        );
        let yields = reads && self.may_be_undefined(touch.space);
        let probe = Probe::Texel(
            call,
            Touch {
                is_texel: true,
                ..touch
            },
        );
        let found = self.probe(probe, if yields { Ty::Word } else { Ty::Void }, args);
        yields.then_some(found)
    }

    fn instruction(&self) -> Option<spirv::Instruction<'_>> {
        let site = self.function.context.sites.get(self.site.0 as usize)?;
        Some(self.module.instruction(site.instruction))
    }

    /// Describes a load, a store or an atomic, unless its memory is the invocation's own or cannot
    /// change.
    fn touch_of(&self, value: Value) -> Option<Touch> {
        let is_common = |space| !matches!(space, Space::Local | Space::Table | Space::PushConstant);
        let mut touch = match self.function[value].kind {
            _ if accesses_staging(self.function, &self.function[value]) => return None,
            Kind::Load(access) if is_common(access.space) => {
                self.touch(access.space, access.size, false)
            }
            Kind::Store(access) if is_common(access.space) => {
                let touch = self.touch(access.space, access.size, true);
                // Being volatile does not make `counter += 1` atomic.
                Touch {
                    atomic: touch
                        .atomic
                        .filter(|_| !self.is_update(&self.function[value].args)),
                    ..touch
                }
            }
            Kind::Atomic(atomic) => Touch {
                reads: self.instruction()?.op != spirv::Op::AtomicStore,
                atomic: Some(atomic.ordering),
                is_private: false,
                coherence: atomic.ordering.scope,
                ..self.touch(atomic.space, atomic.size, atomic.op != Op::Copy)
            },
            _ => return None,
        };
        if self.checks.has(Check::Uninitialized) && self.may_be_undefined(touch.space) {
            touch.first_write = match self.function[value].kind {
                // An `And` is how a part of a word is cleared before it is set.
                Kind::Atomic(atomic) if matches!(atomic.op, Op::Exchange | Op::And) => {
                    FirstWrite::Gives
                }
                Kind::Atomic(_) => FirstWrite::Needs,
                Kind::Store(_) if touch.atomic.is_some() => FirstWrite::Gives,
                _ => FirstWrite::Unconcerned,
            };
        }
        Some(touch)
    }

    /// Describes an access that is not an atomic instruction.
    fn touch(&self, space: Space, size: u8, writes: bool) -> Touch {
        let mut touch = Touch {
            space,
            size,
            reads: !writes,
            writes,
            atomic: None,
            model: model(self.module),
            is_private: false,
            coherence: Scope::Device,
            is_restrict: false,
            is_texel: false,
            first_write: FirstWrite::Unconcerned,
            racer: if self.checks.has(Check::DataRace) {
                0
            } else {
                Touch::HARMLESS
            },
        };
        let sites = &self.function.context.sites;
        let Some(&site) = sites.get(self.site.0 as usize) else {
            return touch;
        };
        let accessor = Accessor {
            module: self.module,
            sites,
            site,
            space,
            writes,
        };
        let qualifiers = accessor.qualifiers(touch.model);
        touch.is_texel = space == Space::Address && accessor.trail().leads_to_texel();
        touch.is_restrict = space == Space::Storage
            && (touch.model == Model::Vulkan
                || accessor.trail().path().is_some_and(|path| path.is_restrict));
        if qualifiers.is_volatile && space != Space::Shared {
            // Shaders from before atomic loads and stores use volatile ones for their flags.
            touch.atomic = Some(Ordering::relaxed(Scope::Device));
        } else {
            touch.is_private = qualifiers.is_private;
            touch.coherence = qualifiers.coherence;
        }
        touch
    }
}
