//! Carries the [`Blame`] for each NaN and infinity from the instruction that lowering has marked to
//! the stores that it reaches.
//!
//! [`follow`] runs early, while phis and arguments are still variables. A variable
//! that may hold a blamed value gets a twin of the same layout for the blames. A twin is not
//! cleared: where it is unwritten, so is its variable. [`finish`] runs after the other checks.
//!
//! | File | Job |
//! |---|---|
//! | `reach` | Finds the values and variables that lie between a mark and a use of its blame. |
//! | `bits` | Emits the blames of the ops that move bits. |
//! | `sinks` | Emits the probes of stores, atomics and image writes. |

mod bits;
mod reach;
mod sinks;

use hornito_ir::{
    Access, Atomic, Blame, Builder, Call, Function, Hidden, ImageOp, Inst, Kind, Op, Probe, Space,
    Subgroup, Ty, Value, Values, Variable, build,
};
use rustc_hash::FxHashMap;

use self::reach::Reach;
use super::opt_promote::local_key;
use super::rewrite::{copy, rewrite};

/// Sets the id of a local variable's twin apart, since variables with one id share their place. No
/// module has ids this large.
const TWIN_ID: u32 = 1 << 30;
/// No access to shared memory is aligned to more bytes than this.
const SHARED_ALIGNMENT: u64 = 16;

struct Follower<'a> {
    old: &'a Function,
    reach: Reach,
    /// For each value of the old function, its blames in the new one, unless it never has any.
    blames: Vec<Option<Value>>,
    /// For the key of each local variable that has a twin so far, that of the twin.
    twins: FxHashMap<usize, u32>,
}

pub(super) fn follow(function: &mut Function) {
    let old = function.clone();
    let mut follower = Follower {
        old: &old,
        reach: Reach::new(&old),
        blames: vec![None; old.value_count()],
        twins: FxHashMap::default(),
    };
    rewrite(function, &[], |b, value, inst| {
        follower.copy(b, value, inst)
    });
}

/// Reveals the accesses to the twins of shared variables, and drops the causes whose operands are
/// all constants. That is how a shader spells an infinity, as in `1.0 / 0.0`.
pub(super) fn finish(function: &mut Function) {
    let is_hidden = |value| matches!(blame_probe(function[value].kind), Some(Blame::Hidden(_)));
    let own_variables = function.context.shared.len() as u32;
    if function.body().any(is_hidden) {
        let context = &mut function.context;
        let distance = context.shared_size().next_multiple_of(SHARED_ALIGNMENT) as u32;
        let twin = |variable: &Variable| Variable {
            offset: variable.offset + distance,
            is_shadow: true,
            ..variable.clone()
        };
        let twins: Vec<Variable> = context.shared.iter().map(twin).collect();
        context.shared.extend(twins);
    }
    rewrite(function, &[], |b, old, inst| match blame_probe(inst.kind) {
        Some(Blame::Hidden(access)) => {
            let mut args = inst.args.clone();
            args[0] = build!(b, IAdd({ args[0] }, { b.word(own_variables) }));
            b.emit(access.into(), inst.ty, &args)
        }
        Some(Blame::Cause(cause)) => {
            let operands = &inst.args[1 + cause.result.words()..];
            if operands.iter().all(|&it| b.function.constant(it).is_some()) {
                b.word(0)
            } else {
                copy(b, old, inst)
            }
        }
        _ => copy(b, old, inst),
    });
}

fn blame_probe(kind: Kind) -> Option<Blame> {
    match kind {
        Kind::Call(Call::Probe(Probe::Blame(blame))) => Some(blame),
        _ => None,
    }
}

fn is_device(space: Space) -> bool {
    matches!(space, Space::Storage | Space::Address)
}

impl Follower<'_> {
    /// Gives the copy of `value`, and notes its blames.
    fn copy(&mut self, b: &mut Builder, value: Value, inst: &Inst) -> Value {
        let blames_of = |arg: &Value| self.blames[arg.index()];
        let given: Vec<Option<Value>> = self.old[value].args.iter().map(blames_of).collect();
        match blame_probe(inst.kind) {
            Some(Blame::Get) => return given[0].unwrap_or_else(|| b.constant(inst.ty, 0)),
            Some(Blame::Set) => {
                self.blames[value.index()] = Some(inst.args[1]);
                return inst.args[0];
            }
            _ => {}
        }
        let new = copy(b, value, inst);
        let has_twin = self.reach.has_twin(self.old, value);
        self.blames[value.index()] = match inst.kind {
            Kind::Store(access) if is_device(access.space) => {
                sinks::store(b, access, inst, inst.args[3], given[3]);
                None
            }
            Kind::Call(Call::Image(call)) if call.op == ImageOp::Write => {
                sinks::texel(b, call, &inst.args, &given);
                None
            }
            Kind::Atomic(atomic) if is_device(atomic.space) => {
                sinks::atomic(b, atomic, inst, new, given[2]);
                None
            }
            Kind::Atomic(atomic) if has_twin => Some(update_twin(b, atomic, inst, new, given[2])),
            Kind::Store(access) if has_twin => {
                let blames = given[3].unwrap_or_else(|| b.int(inst.args[3], 0));
                self.access_twin(b, value, access, inst, Some(blames));
                None
            }
            Kind::Declare(key) if has_twin => {
                let twin = self.twin(b, key as usize);
                b.emit(Kind::Declare(twin), Ty::Void, &[]);
                None
            }
            Kind::Clear(size) if has_twin => {
                hide(b, Hidden::Clear(size), Ty::Void, &inst.args);
                None
            }
            _ if !self.reach.is_followed(value) => None,
            Kind::Load(access) => Some(self.access_twin(b, value, access, inst, None)),
            Kind::Op(op) => bits::blames(b, op, &inst.args, &given, new),
            Kind::Subgroup(Subgroup::Shuffle) => {
                given[0].map(|blames| b.emit(inst.kind, Ty::Word, &[blames, inst.args[1]]))
            }
            _ => None,
        };
        new
    }

    /// Stores blames to the twin of what `value` accesses, or else loads them.
    fn access_twin(
        &mut self,
        b: &mut Builder,
        value: Value,
        access: Access,
        inst: &Inst,
        stored: Option<Value>,
    ) -> Value {
        let mut args = Values::from_slice(&inst.args[..3]);
        args.extend(stored);
        let twin_access = match stored {
            Some(_) => Hidden::Store(access),
            None => Hidden::Load(access),
        };
        let Some(key) = local_key(self.old, value) else {
            return hide(b, twin_access, inst.ty, &args);
        };
        let twin = self.twin(b, key);
        args[0] = b.word(twin);
        b.emit(twin_access.into(), inst.ty, &args)
    }

    fn twin(&mut self, b: &mut Builder, key: usize) -> u32 {
        *self.twins.entry(key).or_insert_with(|| {
            let locals = &mut b.function.context.locals;
            let Variable {
                id,
                size,
                is_staging,
                holds_matrix,
                ..
            } = locals[key];
            locals.push(Variable {
                id: id | TWIN_ID,
                size,
                is_shadow: true,
                is_staging,
                holds_matrix,
                ..Variable::default()
            });
            locals.len() as u32 - 1
        })
    }
}

fn hide(b: &mut Builder, access: Hidden, ty: Ty, args: &[Value]) -> Value {
    b.emit(Blame::Hidden(access).into(), ty, args)
}

/// Follows an atomic on shared memory that has found `old`, and gives the blames of that.
///
/// The twin is updated by an atomic too, so that the lanes take their turns in the same order.
fn update_twin(
    b: &mut Builder,
    atomic: Atomic,
    inst: &Inst,
    old: Value,
    given: Option<Value>,
) -> Value {
    let op = match atomic.op {
        Op::Copy | Op::Exchange => atomic.op,
        _ => Op::UMax,
    };
    let zero = b.int(old, 0);
    let blames = sinks::Update::new(b, atomic, inst, old, given).map_or(zero, |it| it.blames);
    let args = [inst.args[0], inst.args[1], blames, zero];
    hide(b, Hidden::Atomic(Atomic { op, ..atomic }), inst.ty, &args)
}
