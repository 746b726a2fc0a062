//! Gives each value that may be undefined a [`Shadow`], computed with ordinary ops, and tests it
//! where the value matters.
//! A value's *taint* is what is known of its undefined bits before the shader runs. A *pack* is a
//! word that holds several fields, of which only some may be defined. A *mark* is a probe that an
//! earlier pass has left for this one, and that this one takes out.
//!
//! | File | Job |
//! |---|---|
//! | `flow` | Says how undefined bits pass through each op. |
//! | `taint` | Finds, before the shader runs, the values that may be undefined, and which bits of them. |
//! | `operations`, `subgroups` | Emit the shadows of ops, and of instructions that work across a subgroup. |
//! | `variables` | Gives each local variable a shadow variable. |
//! | `memory` | Carries shadows through those, and to and from the probes of `check_accesses`. |

mod flow;
mod memory;
mod operations;
mod subgroups;
mod taint;
mod variables;

use std::cell::Cell;

use hornito_base::options::{Checks, Kind as Check, PushWords};
use hornito_ir::{
    BlockId, Call, Edge, Function, Kind, Op, Origin, Probe, Rule, Sink, SiteId, Space, Subgroup,
    Ty, Value, Values, build,
};
use hornito_spirv::Module;

use self::memory::Homes;
use self::taint::Taint;
use self::variables::ShadowVariables;
use super::check_bounds::PossibleBits;
use super::check_choices::Choices;
use super::rewrite::{copy, rewrite};

/// What the running shader knows of whether a value is defined.
#[derive(Clone, Copy)]
struct Shadow {
    /// A word that holds an [`Origin`]. It is [`Origin::DEFINED`] exactly if every bit of the value
    /// is defined.
    origin: Value,
    /// The mask of the undefined bits, as wide as the value. Only present if they vary.
    bits: Option<Value>,
}

impl Shadow {
    fn from_origin(origin: Value) -> Self {
        Self { origin, bits: None }
    }

    fn values(self) -> impl Iterator<Item = Value> {
        [self.origin].into_iter().chain(self.bits)
    }
}

/// Inserts instructions in place, since a builder cannot add parameters. Folding follows, and so
/// does the removal of the many masks that nothing asks for.
pub(super) struct Instrumenter<'a> {
    pub function: &'a mut Function,
    pub module: &'a Module,
    pub checks: Checks,
    pub site: SiteId,
    /// The current block's instructions so far.
    body: Vec<Value>,
    choices: Choices,
    possible_bits: PossibleBits,
    /// For each of the shader's own values. Absent for one that is always defined, as its shadow
    /// is.
    taints: Vec<Cell<Option<Taint>>>,
    shadows: Vec<Option<Shadow>>,
    variables: ShadowVariables,
    homes: Homes,
    /// The origins of the results of the latest matrix product.
    part_origins: Vec<Option<Value>>,
    /// The latest marks of [`Rule::Diverted`] and of [`Rule::WrittenBack`].
    diverted: Option<Value>,
    written_back: Option<Value>,
}

pub(super) fn run(
    function: &mut Function,
    module: &Module,
    checks: Checks,
    possible_bits: PossibleBits,
) {
    let own_variables = function.context.locals.len();
    let mut instrumenter = Instrumenter {
        module,
        checks,
        site: SiteId::default(),
        body: Vec::new(),
        choices: Choices::new(function),
        possible_bits,
        taints: vec![Cell::new(None); function.value_count()],
        shadows: vec![None; function.value_count()],
        variables: if checks.follows_values() {
            ShadowVariables::add(function)
        } else {
            ShadowVariables::default()
        },
        homes: Homes::new(function),
        part_origins: Vec::new(),
        diverted: None,
        written_back: None,
        function,
    };
    if checks.follows_values() {
        instrumenter.find_taints();
    }
    instrumenter.instrument();
    let fresh = if checks.has(Check::Uninitialized) {
        Origin::UNWRITTEN
    } else {
        Origin::DEFINED
    };
    rewrite(function, &[], |b, old, inst| match inst.kind {
        Kind::Call(Call::Probe(
            Probe::Read
            | Probe::Result
            | Probe::Rule(Rule::Unused | Rule::Diverted | Rule::WrittenBack),
        )) => inst.args[0],
        Kind::Declare(key) if key as usize >= own_variables => variables::fill(b, key, fresh),
        _ => copy(b, old, inst),
    });
}

impl Instrumenter<'_> {
    pub fn word(&mut self, word: u32) -> Value {
        self.function.add_word(word)
    }

    pub fn op(&mut self, op: Op, args: &[Value]) -> Value {
        self.emit(
            Kind::Op(op),
            op.signature(self.function.is_wide(args)).result,
            args,
        )
    }

    pub fn emit(&mut self, kind: Kind, ty: Ty, args: &[Value]) -> Value {
        let value = self.function.add(kind, ty, args, self.site);
        self.body.extend((!kind.is_floating()).then_some(value));
        value
    }

    pub fn probe(&mut self, probe: Probe, ty: Ty, args: &[Value]) -> Value {
        self.emit(Kind::Call(Call::Probe(probe)), ty, args)
    }

    /// Whether memory that a probe answers for may give an undefined value.
    pub(crate) fn may_be_undefined(&self, space: Space) -> bool {
        match space {
            Space::Shared => self.checks.follows_values(),
            Space::Storage | Space::Uniform | Space::Address => self.checks.follows_buffers(),
            Space::PushConstant => self.checks.unpushed() != PushWords::NONE,
            Space::Table | Space::Local => false,
        }
    }

    /// Reports the invocations in which one of `values` is undefined.
    pub fn require(&mut self, values: &[Value], sink: Sink) {
        if let Some(origin) = self.merged(values) {
            self.require_origin(origin, sink);
        }
    }

    pub(crate) fn require_origin(&mut self, origin: Value, sink: Sink) {
        let fails = build!(self, INotEqual(origin, 0));
        self.probe(Probe::Use(sink), Ty::Void, &[fails, origin]);
    }

    fn constant(&mut self, ty: Ty, bits: u64) -> Value {
        self.emit(Kind::Const(bits & ty.ones()), ty, &[])
    }

    /// The origin of a value that became undefined at the current instruction.
    fn here(&mut self) -> Value {
        self.word(Origin::at(self.site).0)
    }

    fn taint(&self, value: Value) -> Option<Taint> {
        self.taints.get(value.index())?.get()
    }

    fn shadow_of(&self, value: Value) -> Option<Shadow> {
        self.shadows.get(value.index()).copied().flatten()
    }

    fn origin(&mut self, value: Value) -> Value {
        self.shadow_of(value)
            .map_or_else(|| self.word(Origin::DEFINED.0), |shadow| shadow.origin)
    }

    /// The origin that stands for all of `values`, unless they are always defined.
    fn merged(&mut self, values: &[Value]) -> Option<Value> {
        let origins: Values = values
            .iter()
            .filter_map(|&value| Some(self.shadow_of(value)?.origin))
            .collect();
        self.combined(Op::UMax, origins)
    }

    fn combined(&mut self, op: Op, values: Values) -> Option<Value> {
        values.into_iter().reduce(|x, y| self.op(op, &[x, y]))
    }

    /// `mask` where `origin` is that of an undefined value, and no bits elsewhere.
    fn mask_if_undefined(&mut self, origin: Value, ty: Ty, mask: u64) -> Value {
        build!(
            self,
            Select(IEqual(origin, 0), { self.constant(ty, 0) }, {
                self.constant(ty, mask)
            })
        )
    }

    /// The mask of the undefined bits of a word or a long.
    fn undefined_bits(&mut self, value: Value) -> Value {
        let ty = self.function[value].ty;
        match self.shadow_of(value) {
            None => self.constant(ty, 0),
            Some(Shadow {
                bits: Some(bits), ..
            }) => bits,
            Some(Shadow { origin, .. }) => {
                let mask = self
                    .taint(value)
                    .map_or(u64::MAX, |taint| taint.bits.possible);
                self.mask_if_undefined(origin, ty, mask)
            }
        }
    }

    /// `shadow`, with all bits undefined wherever `origin` is that of an undefined value.
    fn spoiled(&mut self, shadow: Shadow, origin: Value) -> Shadow {
        let bits = shadow.bits.map(|bits| {
            let all = self.mask_if_undefined(origin, self.function[bits].ty, u64::MAX);
            build!(self, Or(bits, all))
        });
        Shadow {
            origin: build!(self, UMax({ shadow.origin }, origin)),
            bits,
        }
    }

    fn has_varying_bits(&self, value: Value) -> bool {
        self.taint(value).is_some_and(|taint| taint.bits.vary())
    }

    fn instrument(&mut self) {
        self.shadow_params_and_undefs();
        let params: Vec<Vec<Value>> = self
            .function
            .blocks
            .iter()
            .map(|block| block.params.clone())
            .collect();
        for id in 0..params.len() {
            for value in std::mem::take(&mut self.function.blocks[id].body) {
                self.instrument_value(value);
            }
            let mut exit = std::mem::take(&mut self.function.blocks[id].exit);
            self.site = self.function.blocks[id].site;
            if !self.choices.is_choice[id] {
                self.require(exit.condition().as_slice(), Sink::Branch);
            }
            for edge in exit.edges_mut() {
                self.pass_shadows(id, edge, &params[edge.target]);
            }
            let shadows = params[id]
                .iter()
                .filter_map(|param| self.shadows[param.index()]);
            let block = &mut self.function.blocks[id];
            block.params.extend(shadows.flat_map(Shadow::values));
            block.body = std::mem::take(&mut self.body);
            block.exit = exit;
        }
    }

    /// These belong to no block's body, and a loop's back edge needs them before it is reached.
    fn shadow_params_and_undefs(&mut self) {
        for value in self.function.values() {
            if self.taint(value).is_none() {
                continue;
            }
            let ty = self.function[value].ty;
            let site = self.function[value].site;
            self.shadows[value.index()] = match self.function[value].kind {
                Kind::Undef => Some(Shadow::from_origin(self.word(Origin::UNWRITTEN.0))),
                Kind::Param => Some(Shadow {
                    origin: self.function.add(Kind::Param, Ty::Word, &[], site),
                    bits: self
                        .has_varying_bits(value)
                        .then(|| self.function.add(Kind::Param, ty, &[], site)),
                }),
                _ => None,
            };
        }
    }

    fn instrument_value(&mut self, value: Value) {
        self.site = self.function[value].site;
        let first_probe = self.body.len();
        let found = self.before_access(value);
        self.excuse(value, first_probe);
        self.before_product(value);
        self.body.push(value);
        self.after_barrier(value);
        let found = found.or_else(|| self.access_shadow_variable(value));
        if self.taint(value).is_none() {
            return;
        }
        let args = self.function[value].args.clone();
        self.shadows[value.index()] = match self.function[value].kind {
            Kind::Op(op) => self.operation(value, op),
            Kind::Call(Call::Probe(Probe::Read)) => self.read(value),
            Kind::Call(Call::Probe(Probe::Result)) => Some(self.result(value)),
            Kind::Subgroup(Subgroup::Shuffle) => Some(self.shuffle(value)),
            Kind::Subgroup(op) => self.across_subgroup(op, &args).map(Shadow::from_origin),
            Kind::Part(part) => self.part(value, part),
            _ => found.map(|word| self.recalled(value, word)),
        };
    }

    /// Takes note of `value` if it is a mark that excuses some invocations. If it is the access
    /// that follows such a mark, leaves them out of its probes, which are those from `first_probe`
    /// on.
    fn excuse(&mut self, value: Value, first_probe: usize) {
        let kind = self.function[value].kind;
        match kind {
            Kind::Call(Call::Probe(Probe::Rule(Rule::Diverted))) => self.diverted = Some(value),
            Kind::Call(Call::Probe(Probe::Rule(Rule::WrittenBack))) => {
                self.written_back = Some(value)
            }
            _ => {}
        }
        let written_back = self
            .written_back
            .take_if(|_| matches!(kind, Kind::Store(_)));
        // An instruction has an access for each scalar, and one mark stands for all of them.
        let diverted = self
            .diverted
            .filter(|&mark| self.function[mark].site == self.site);
        for emitted in self.body.split_off(first_probe) {
            let mark = match self.function[emitted].kind {
                // The index is reported. The access to the last element is not the author's, and
                // must not race there.
                Kind::Call(Call::Probe(Probe::Access(_))) => diverted,
                Kind::Call(Call::Probe(Probe::Use(Sink::Buffer))) => written_back,
                _ => None,
            };
            if let Some(mark) = mark {
                let matters = build!(
                    self,
                    BoolXor({ self.function[mark].args[0] }, {
                        self.constant(Ty::Bool, u64::MAX)
                    })
                );
                self.function[emitted].args[0] =
                    build!(self, BoolAnd({ self.function[emitted].args[0] }, matters));
            }
            self.body.push(emitted);
        }
    }

    /// Adds to an edge an argument for each shadow of its target's `params`.
    fn pass_shadows(&mut self, source: BlockId, edge: &mut Edge, params: &[Value]) {
        let conditions: Values = self.choices.of_edge(source, edge.target).collect();
        let choice = self.merged(&conditions);
        for (position, &param) in params.iter().enumerate() {
            let Some(shadow) = self.shadow_of(param) else {
                continue;
            };
            let arg = edge.args[position];
            let own = Shadow {
                origin: self.origin(arg),
                bits: shadow.bits.map(|_| self.undefined_bits(arg)),
            };
            edge.args.extend(
                choice
                    .map_or(own, |choice| self.spoiled(own, choice))
                    .values(),
            );
        }
    }
}
