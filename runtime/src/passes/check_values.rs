//! Gives each value that may be undefined a shadow: a word that holds its [`Origin`], computed with ordinary ops.
//!
//! Shadows flow through operations, parameters and memory, and are tested where a value matters. A local variable
//! gets a shadow variable; other memory is left to the probes of `check_accesses`. A whole scalar is defined or not.

use rustc_hash::FxHashSet;

use super::check_choices::Choices;
use super::opt_promote::local_key;
use super::rewrite::{copy, rewrite};
use super::sweep::sweep;
use crate::ir::{
    Access, BlockId, Builder, Call, Cfg, Function, Kind, Op, Origin, Probe, Sink, SiteId, Space, Subgroup,
};
use crate::ir::{Ty, Value, Values, Variable, build};
use crate::options::{Checks, Kind as Check};
use crate::{Module, limits};

/// The value may have an instruction for its origin.
const TAINTED: u8 = 1;
/// Its origin may be [`Origin::UNWRITTEN`].
const UNWRITTEN: u8 = 2;
/// A shadow variable of more words than this is filled by a loop.
const UNROLLED_FILL: u32 = 64;

/// Inserts instructions in place, since a [`Builder`] cannot add parameters. Folding follows.
pub(super) struct Instrumenter<'a> {
    pub function: &'a mut Function,
    pub module: &'a Module,
    pub checks: Checks,
    pub site: SiteId,
    body: Vec<Value>,
    choices: Choices,
    taints: Vec<u8>,
    shadows: Vec<Option<Value>>,
    /// The key of each local variable's shadow.
    shadow_keys: Vec<Option<u32>>,
}

pub(super) fn run(function: &mut Function, module: &Module, checks: Checks) {
    let originals = function.context.locals.len();
    let shadow_keys = if checks.follows_values() { add_shadow_variables(function) } else { vec![None; originals] };
    let (taints, shadows) = (vec![0; function.value_count()], vec![None; function.value_count()]);
    let ((site, body), choices) = (Default::default(), Choices::new(function));
    let mut this = Instrumenter { function, module, checks, site, body, choices, taints, shadows, shadow_keys };
    if checks.follows_values() {
        this.propagate();
    }
    this.instrument();
    let fresh = if checks.has(Check::Uninitialized) { Origin::UNWRITTEN } else { Origin::DEFINED };
    rewrite(function, &[], |b, old, inst| match inst.kind {
        Kind::Call(Call::Probe(Probe::Read | Probe::Result)) => inst.args[0],
        Kind::Declare(key) if key as usize >= originals => fill(b, key, fresh),
        _ => copy(b, old, inst),
    });
}

/// The block that stores constants to a variable and the words that it stores, unless there is more to it.
type Filling = Option<(BlockId, Vec<u64>)>;

/// Leaves out variables that are filled with constants before they are read, and those whose shadows would exceed
/// the private memory.
fn add_shadow_variables(function: &mut Function) -> Vec<Option<u32>> {
    // Absent for a variable that is not used.
    let mut uses: Vec<Option<Filling>> = vec![None; function.context.locals.len()];
    let mut is_read = vec![false; uses.len()];
    let dominators = Cfg::new(function).dominators();
    for (id, block) in function.blocks.iter().enumerate() {
        for &value in &block.body {
            let (Some(key), inst) = (local_key(function, value), &function[value]) else { continue };
            if matches!(inst.kind, Kind::Declare(_)) {
                continue;
            }
            let filling = uses[key].get_or_insert(Some((id, Vec::new())));
            let Some((home, words)) = filling else { continue };
            let constant = |position: usize| inst.args.get(position).and_then(|&arg| function.constant(arg));
            match (inst.kind, constant(1), constant(3)) {
                (Kind::Store(access), Some(at), Some(_)) if id == *home && !is_read[key] => {
                    words.extend(at / 4..(at + u64::from(access.size)).div_ceil(4));
                }
                (Kind::Load(_), ..) if dominators.is_ancestor(*home, id) => is_read[key] = true,
                _ => *filling = None,
            }
        }
    }
    let locals = &mut function.context.locals;
    // The inlined copies of a variable share one place, and so do their shadows.
    let used: FxHashSet<_> =
        locals.iter().zip(&uses).filter(|it| it.1.is_some()).map(|(it, _)| (it.id, it.size)).collect();
    let mut room = u64::from(limits::PRIVATE_MEMORY).saturating_sub(used.iter().map(|it| u64::from(it.1)).sum());
    let mut shadowed = FxHashSet::default();
    let shadow = |(key, uses): (usize, Option<Filling>)| {
        let Variable { id, size, .. } = locals[key];
        let mut words = uses?.unwrap_or_default().1;
        words.sort_unstable();
        words.dedup();
        if words.into_iter().eq(0..u64::from(size / 4)) {
            return None;
        }
        if !shadowed.contains(&(id, size)) {
            room = room.checked_sub(size.into())?;
            shadowed.insert((id, size));
        }
        locals.push(Variable { id, size, is_shadow: true, ..Variable::default() });
        Some(locals.len() as u32 - 1)
    };
    uses.into_iter().enumerate().map(shadow).collect()
}

/// If `value` is a component of a matrix product, the component that is added to it.
fn addend(function: &Function, value: Value) -> Option<Value> {
    let Kind::Part(part) = function[value].kind else { return None };
    let parent = &function[function[value].args[0]];
    let Kind::Call(Call::Product(product)) = parent.kind else { return None };
    Some(parent.args[parent.args.len() - product.deals()[2].length() as usize + part as usize])
}

/// Whether `part` is a result of an image instruction. All its results share that instruction's shadow.
fn is_of_image(function: &Function, part: Value) -> bool {
    let parent = function[part].args[0];
    matches!(function[parent].kind, Kind::Call(Call::Image(_)))
}

fn fill(b: &mut Builder, key: u32, origin: Origin) -> Value {
    let size = b.function.context.locals[key as usize].size;
    let (key, zero, origin) = (b.word(key), b.word(0), b.word(origin.0));
    let store = |b: &mut Builder, offset| {
        b.emit(Kind::Store(Access::new(Space::Local, 4)), Ty::Void, &[key, offset, zero, origin]);
    };
    if size <= 4 * UNROLLED_FILL {
        for offset in (0..size).step_by(4) {
            let offset = b.word(offset);
            store(b, offset);
        }
        return zero;
    }
    let ((header, params), again, done) = (b.enter_loop(vec![zero]), b.label(), b.label());
    store(b, params[0]);
    let next = build!(b, IAdd({ params[0] }, 4));
    let continues = build!(b, ULess(next, { b.word(size) }));
    b.branch(continues, (again, Vec::new()), (done, Vec::new()));
    b.enter(again);
    b.repeat(header, vec![next]);
    b.enter(done);
    zero
}

impl Instrumenter<'_> {
    pub fn word(&mut self, word: u32) -> Value {
        self.function.add_word(word)
    }

    pub fn op(&mut self, op: Op, args: &[Value]) -> Value {
        self.emit(Kind::Op(op), op.signature(self.function.is_wide(args)).result, args)
    }

    pub fn emit(&mut self, kind: Kind, ty: Ty, args: &[Value]) -> Value {
        let value = self.function.add(kind, ty, args, self.site);
        self.body.extend((!kind.is_floating()).then_some(value));
        value
    }

    pub fn probe(&mut self, probe: Probe, ty: Ty, args: &[Value]) -> Value {
        self.emit(Kind::Call(Call::Probe(probe)), ty, args)
    }

    pub fn shadow(&mut self, value: Value) -> Value {
        self.shadows[value.index()].unwrap_or_else(|| self.word(Origin::DEFINED.0))
    }

    /// Whether memory that a probe answers for may give an undefined value.
    pub fn may_be_undefined(&self, space: Space) -> bool {
        match space {
            Space::Shared => self.checks.follows_values(),
            Space::Storage | Space::Uniform | Space::Address => self.checks.follows_buffers(),
            Space::PushConstant => self.follows_push_constants(),
            Space::Table | Space::Local => false,
        }
    }

    /// Whether a push constant may be undefined, because it was never pushed.
    pub fn follows_push_constants(&self) -> bool {
        self.checks.has(Check::Uninitialized)
    }

    /// Reports the invocations in which one of `values` is undefined.
    pub fn require(&mut self, values: &[Value], sink: Sink) {
        if let Some(origin) = self.merged(values) {
            self.require_origin(origin, sink);
        }
    }

    pub fn require_origin(&mut self, origin: Value, sink: Sink) {
        let fails = build!(self, INotEqual(origin, 0));
        self.probe(Probe::Use(sink), Ty::Void, &[fails, origin]);
    }

    /// Finds the values that may be undefined.
    fn propagate(&mut self) {
        let function = &*self.function;
        let if_checked = |kind, taint| if self.checks.has(kind) { taint } else { 0 };
        let mut taints = vec![0; function.value_count()];
        for value in function.values().filter(|&value| function[value].kind == Kind::Undef) {
            taints[value.index()] = if_checked(Check::Uninitialized, UNWRITTEN);
        }
        sweep(function, |id, must_settle| {
            let (block, mut again) = (&function.blocks[id], None);
            for &value in &block.body {
                let inherited = function[value].args.iter().fold(0, |all, arg| all | taints[arg.index()]);
                let loaded = |space| match space {
                    Space::Local => local_key(function, value)
                        .and_then(|key| self.shadow_keys[key])
                        .map_or(0, |_| TAINTED | UNWRITTEN),
                    _ if self.may_be_undefined(space) => TAINTED,
                    _ => 0,
                };
                let taint = match function[value].kind {
                    Kind::Call(Call::Probe(Probe::Read)) => inherited.min(TAINTED),
                    Kind::Call(Call::Probe(Probe::Result)) => inherited | TAINTED,
                    Kind::Subgroup(Subgroup::Shuffle) => inherited | if_checked(Check::UndefinedOperation, TAINTED),
                    Kind::Op(_) | Kind::Subgroup(_) => inherited,
                    Kind::Load(access) => loaded(access.space),
                    Kind::Atomic(atomic) => loaded(atomic.space),
                    Kind::Call(Call::Image(_)) if self.checks.follows_buffers() => TAINTED,
                    Kind::Part(_) if is_of_image(function, value) => inherited,
                    _ => addend(function, value).map_or(0, |addend| taints[addend.index()]),
                };
                taints[value.index()] |= taint;
            }
            for edge in block.exit.edges() {
                let chosen = self.choices.of_edge(id, edge.target).fold(0, |all, it| all | taints[it.index()]);
                let is_back_edge = edge.target <= id;
                let assumed =
                    if is_back_edge && must_settle { TAINTED | if_checked(Check::Uninitialized, UNWRITTEN) } else { 0 };
                for (&param, arg) in function.blocks[edge.target].params.iter().zip(&edge.args) {
                    let taint = taints[param.index()] | taints[arg.index()] | chosen | assumed;
                    if std::mem::replace(&mut taints[param.index()], taint) != taint && is_back_edge {
                        again = Some(edge.target);
                    }
                }
            }
            again
        });
        self.taints = taints;
    }

    fn instrument(&mut self) {
        for value in self.function.values().filter(|value| self.taints[value.index()] != 0).collect::<Vec<_>>() {
            self.shadows[value.index()] = match self.function[value].kind {
                Kind::Undef => Some(self.word(Origin::UNWRITTEN.0)),
                Kind::Param => Some(self.function.add(Kind::Param, Ty::Word, &[], self.function[value].site)),
                _ => None,
            };
        }
        let params: Vec<Vec<Value>> = self.function.blocks.iter().map(|block| block.params.clone()).collect();
        for id in 0..params.len() {
            for value in std::mem::take(&mut self.function.blocks[id].body) {
                self.site = self.function[value].site;
                let loaded = self.before_access(value);
                self.body.push(value);
                self.after_barrier(value);
                let shadow = self.follow(value).or(loaded);
                self.shadows[value.index()] = shadow.filter(|_| self.taints[value.index()] != 0);
            }
            let mut exit = std::mem::take(&mut self.function.blocks[id].exit);
            self.site = self.function.blocks[id].site;
            if !self.choices.is_choice[id] {
                self.require(exit.condition().as_slice(), Sink::Branch);
            }
            for edge in exit.edges_mut() {
                for (position, param) in params[edge.target].iter().enumerate() {
                    if self.shadows[param.index()].is_some() {
                        let sources: Values =
                            self.choices.of_edge(id, edge.target).chain([edge.args[position]]).collect();
                        let shadow = self.merged(&sources).unwrap_or_else(|| self.word(Origin::DEFINED.0));
                        edge.args.push(shadow);
                    }
                }
            }
            let block = &mut self.function.blocks[id];
            block.params.extend(params[id].iter().filter_map(|param| self.shadows[param.index()]));
            (block.body, block.exit) = (std::mem::take(&mut self.body), exit);
        }
    }

    fn merged(&mut self, values: &[Value]) -> Option<Value> {
        let shadows: Values = values.iter().filter_map(|value| self.shadows[value.index()]).collect();
        shadows.into_iter().reduce(|x, y| build!(self, UMax(x, y)))
    }

    /// Emits the shadow of an instruction, and its effect on shadow variables.
    fn follow(&mut self, value: Value) -> Option<Value> {
        let (kind, args) = (self.function[value].kind, self.function[value].args.clone());
        let here = Origin::at(self.site).0;
        match kind {
            Kind::Op(op) => self.operation(op, &args),
            Kind::Call(Call::Probe(Probe::Read)) => {
                let shadow = self.shadows[args[0].index()]?;
                if self.taints[args[0].index()] & UNWRITTEN == 0 {
                    return Some(shadow);
                }
                let is_unwritten = build!(self, IEqual(shadow, { self.word(Origin::UNWRITTEN.0) }));
                Some(build!(self, Select(is_unwritten, { self.word(here) }, shadow)))
            }
            // An operation on undefined operands is not to blame for what they happen to be.
            Kind::Call(Call::Probe(Probe::Result)) => {
                let own = build!(self, Select({ args[1] }, { self.word(here) }, 0));
                Some(self.merged(&args).map_or(own, |older| build!(self, Select(IEqual(older, 0), own, older))))
            }
            Kind::Part(_) if is_of_image(self.function, value) => self.shadows[args[0].index()],
            Kind::Part(_) => self.shadows[addend(self.function, value)?.index()],
            Kind::Subgroup(Subgroup::Shuffle) => self.shuffle(args[0], args[1]),
            Kind::Subgroup(op) => {
                let combine = match op {
                    Subgroup::Reduce(_, cluster) => Subgroup::Reduce(Op::UMax, cluster),
                    Subgroup::InclusiveScan(_) => Subgroup::InclusiveScan(Op::UMax),
                    Subgroup::ExclusiveScan(_) => Subgroup::ExclusiveScan(Op::UMax),
                    // Of a ballot, an invocation may well use only the bits that are defined.
                    _ => return self.merged(&args),
                };
                let args = [self.merged(&args)?, self.word(0)];
                Some(self.emit(Kind::Subgroup(combine), Ty::Word, &args))
            }
            _ => {
                let key = self.shadow_keys[local_key(self.function, value)?]?;
                let (access, key_word) = (Access::new(Space::Local, 4), self.word(key));
                Some(match kind {
                    Kind::Load(_) => self.emit(Kind::Load(access), Ty::Word, &[key_word, args[1], args[2]]),
                    Kind::Store(_) => {
                        let shadow = self.shadow(args[3]);
                        self.emit(Kind::Store(access), Ty::Void, &[key_word, args[1], args[2], shadow])
                    }
                    _ => self.emit(Kind::Declare(key), Ty::Void, &[]),
                })
            }
        }
    }

    fn operation(&mut self, op: Op, args: &[Value]) -> Option<Value> {
        if args.iter().all(|arg| self.shadows[arg.index()].is_none()) {
            return None;
        }
        if let Some(field) = self.inserted(op, args) {
            return self.shadows[field.index()];
        }
        match (op, args) {
            (Op::Select | Op::BoolSelect, &[condition, yes, no]) => {
                let chosen = build!(self, Select(condition, { self.shadow(yes) }, { self.shadow(no) }));
                Some(build!(self, UMax(chosen, { self.shadow(condition) })))
            }
            // One defined operand can decide the result alone.
            (Op::BoolAnd | Op::BoolOr | Op::And | Op::IMul, &[x, y]) => {
                let mut shadow = self.merged(args)?;
                for operand in [x, y] {
                    let decides = match op {
                        Op::BoolOr => operand,
                        _ => {
                            let zero = self.emit(Kind::Const(0), self.function[operand].ty, &[]);
                            if op == Op::BoolAnd {
                                let all = self.emit(Kind::Const(Ty::Bool.ones()), Ty::Bool, &[]);
                                build!(self, BoolXor(operand, all))
                            } else {
                                build!(self, IEqual(operand, zero))
                            }
                        }
                    };
                    let other = if operand == x { y } else { x };
                    if self.shadows[other.index()].is_some() {
                        shadow = build!(self, Select(BoolAnd(decides, IEqual({ self.shadow(operand) }, 0)), 0, shadow));
                    }
                }
                Some(shadow)
            }
            _ => self.merged(args),
        }
    }

    /// If the operation puts a field into a word, that field. Words are often made so from undefined ones, and with
    /// one shadow for all bits, the first field must make the whole word defined.
    fn inserted(&self, op: Op, args: &[Value]) -> Option<Value> {
        let (function, &[x, y]) = (&*self.function, args) else { return None };
        let clears_bits = |mask: Value| {
            let ones = function[mask].ty.ones();
            function.constant(mask).is_some_and(|bits| bits > ones / 2)
                || function.with_constant(mask, Op::Xor).is_some_and(|(_, bits)| bits == ones)
        };
        [[x, y], [y, x]].into_iter().find_map(|[one, other]| {
            let masked: [Value; 2] = function.operands(one, Op::And)?;
            match op {
                Op::Or => masked.into_iter().any(clears_bits).then_some(other),
                // `other ^ ((other ^ field) & mask)`, as a bit field is inserted.
                Op::Xor => masked.into_iter().find_map(|it| match function.operands(it, Op::Xor)? {
                    [word, field] | [field, word] if word == other => Some(field),
                    _ => None,
                }),
                _ => None,
            }
        })
    }

    fn shuffle(&mut self, value: Value, source: Value) -> Option<Value> {
        let shuffled = |this: &mut Self, word| this.emit(Kind::Subgroup(Subgroup::Shuffle), Ty::Word, &[word, source]);
        let moved = self.shadows[value.index()].map(|shadow| shuffled(self, shadow));
        let mut shadow = moved.unwrap_or_else(|| self.word(0));
        if self.checks.has(Check::UndefinedOperation) {
            let (size, everyone) = (self.function.context.subgroup_size, Kind::Const(Ty::Bool.ones()));
            let (everyone, mut active) = (self.emit(everyone, Ty::Bool, &[]), self.word(0));
            for word in 0..size.div_ceil(32) {
                let ballot = self.emit(Kind::Subgroup(Subgroup::Ballot(word as u8)), Ty::Word, &[everyone]);
                active = build!(self, Select(IEqual(UShr(source, 5), { self.word(word) }), ballot, active));
            }
            let here = self.word(Origin::at(self.site).0);
            shadow = build!(self, Select(IEqual(And(UShr(active, source), 1), 0), here, shadow));
        }
        Some(build!(self, UMax(shadow, { self.shadow(source) })))
    }
}
