//! How the undefined bits of an op's operands reach its result.
//!
//! Shaders pack several values into a word and take them out again, and need not have set them all.
//! So ops that move or mask bits are followed bit by bit. Any other op makes its whole result
//! undefined.
//!
//! This is the one description of each op. `taint` evaluates it before the shader runs, and
//! `operations` emits it.

use hornito_ir::{Call, Function, Kind, Op, Probe, Ty, Value};
use smallvec::{SmallVec, smallvec};

use super::Instrumenter;
use super::taint::Source;

/// One operand's share of a result's undefined bits.
#[derive(Clone, Copy)]
pub(super) struct Flow {
    pub operand: Value,
    pub path: Route,
}

pub(super) type Flows = SmallVec<[Flow; 3]>;

#[derive(Clone, Copy)]
pub(super) enum Route {
    /// Any undefined bit makes the whole result undefined.
    Spread,
    /// As `Spread`, but the op ignores the upper half of its operand.
    SpreadLowHalf,
    /// As `Spread`, unless this other operand is defined and decides the result alone, as a factor
    /// of zero does.
    SpreadUnlessDecided(Value),
    /// Each bit stays in its place.
    InPlace,
    /// Each bit stays in its place, and may carry into all higher ones.
    Carried,
    /// This op moves the bits of its first operand, and moves a mask of them in the same way.
    Moved(Op),
    /// The word becomes the low or the high half of a long.
    LowHalf,
    HighHalf,
    /// Some bits stay in their places, and the others are replaced.
    Masked(KeptBits),
}

#[derive(Clone, Copy)]
pub(super) struct KeptBits {
    pub value: Value,
    /// The bits that stay are those where the value has a 0, not a 1.
    pub(crate) is_inverted: bool,
    /// A byte stays only if all its bits do.
    pub(crate) is_by_bytes: bool,
}

impl KeptBits {
    fn within(value: Value) -> Self {
        Self {
            value,
            is_inverted: false,
            is_by_bytes: false,
        }
    }

    fn outside(value: Value) -> Self {
        Self {
            is_inverted: true,
            ..Self::within(value)
        }
    }
}

/// A word with some of its bits replaced by a field.
struct Insertion {
    word: Value,
    /// The bits of the word that stay.
    kept: KeptBits,
    /// Absent if the field is zero, which folding has removed.
    field: Option<Flow>,
}

impl Insertion {
    fn of(function: &Function, value: Value) -> Option<Self> {
        let (Kind::Op(op), &[x, y]) = (function[value].kind, &function[value].args[..]) else {
            return None;
        };
        [[x, y], [y, x]]
            .into_iter()
            .find_map(|[one, other]| match op {
                Op::Xor => Self::by_difference(function, one, other),
                Op::Or => Self::by_clearing(function, one, other),
                _ => None,
            })
    }

    /// `word ^ ((word ^ field) & mask)`, which is how `OpBitFieldInsert` is lowered.
    fn by_difference(function: &Function, word: Value, change: Value) -> Option<Self> {
        let is_word = |value| unmarked(function, value) == unmarked(function, word);
        let [x, y] = function.operands(change, Op::And)?;
        [[x, y], [y, x]].into_iter().find_map(|[difference, mask]| {
            let field = match function.operands(difference, Op::Xor) {
                _ if is_word(difference) => None,
                Some([old, field] | [field, old]) if is_word(old) => Some(field),
                _ => return None,
            };
            let field = field.map(|operand| Flow {
                operand,
                path: Route::Masked(KeptBits::within(mask)),
            });
            Some(Self {
                word,
                kept: KeptBits::outside(mask),
                field,
            })
        })
    }

    /// `(word & ~mask) | field`.
    fn by_clearing(function: &Function, cleared: Value, field: Value) -> Option<Self> {
        let is_complement = |mask: Value| {
            let ones = function[mask].ty.ones();
            let mask = unmarked(function, mask);
            function.constant(mask).is_some_and(|bits| bits > ones / 2)
                || function
                    .with_constant(mask, Op::Xor)
                    .is_some_and(|(_, bits)| bits == ones)
        };
        let [x, y] = function.operands(cleared, Op::And)?;
        let [word, mask] = [[x, y], [y, x]]
            .into_iter()
            .find(|&[_, mask]| is_complement(mask))?;
        Some(Self {
            word,
            kept: KeptBits::within(mask),
            field: Some(Flow {
                operand: field,
                path: Route::InPlace,
            }),
        })
    }
}

/// The value behind the marks that `check_values` takes out.
fn unmarked(function: &Function, mut value: Value) -> Value {
    // A value may be copied from variable to variable any number of times, and few are copied this
    // often.
    const MOST_MARKS: usize = 8;
    for _ in 0..MOST_MARKS {
        match function[value].kind {
            Kind::Call(Call::Probe(Probe::Read | Probe::Result)) => value = function[value].args[0],
            _ => break,
        }
    }
    value
}

fn all(operands: &[Value], path: Route) -> Flows {
    operands
        .iter()
        .map(|&operand| Flow { operand, path })
        .collect()
}

impl Instrumenter<'_> {
    /// The flows into `value`, which is the result of `op`. Operands that are always defined are
    /// among them.
    pub(super) fn flows(&self, value: Value, op: Op) -> Flows {
        if let Some(insertion) = Insertion::of(self.function, value) {
            return self.insertion_flows(insertion);
        }
        let flow = |operand, path| Flow { operand, path };
        match (op, &self.function[value].args[..]) {
            (Op::Select | Op::BoolSelect, &[condition, yes, no]) => {
                smallvec![
                    flow(condition, Route::Spread),
                    flow(yes, Route::InPlace),
                    flow(no, Route::InPlace)
                ]
            }
            (Op::BoolAnd | Op::BoolOr | Op::IMul, &[x, y]) => {
                smallvec![
                    flow(x, Route::SpreadUnlessDecided(y)),
                    flow(y, Route::SpreadUnlessDecided(x))
                ]
            }
            (Op::And, &[x, y]) => {
                smallvec![
                    flow(x, Route::Masked(KeptBits::within(y))),
                    flow(y, Route::Masked(KeptBits::within(x)))
                ]
            }
            (Op::Or, &[x, y]) => smallvec![
                flow(x, self.path_through_or(y)),
                flow(y, self.path_through_or(x))
            ],
            (Op::Xor | Op::Copy, operands) => all(operands, Route::InPlace),
            // Fields that do not overlap are often joined by adding them.
            (Op::IAdd, &[x, y]) if self.possible(x) & self.possible(y) == 0 => {
                all(&[x, y], Route::InPlace)
            }
            (Op::IAdd | Op::ISub, operands) => all(operands, Route::Carried),
            // Following the zeros that come in from above would take several ops wherever a shader
            // unpacks its data.
            (Op::UShr | Op::SShr | Op::UBits | Op::SBits, operands @ &[moved, ref counts @ ..])
                if self.is_all_or_nothing(moved)
                    && counts.iter().any(|&count| self.known(count).is_none()) =>
            {
                all(operands, Route::Spread)
            }
            (Op::Shl | Op::UShr | Op::SShr | Op::UBits | Op::SBits, &[moved, ref counts @ ..]) => {
                all(counts, Route::Spread)
                    .into_iter()
                    .chain([flow(moved, Route::Moved(op))])
                    .collect()
            }
            (Op::BitReverse | Op::Low | Op::High | Op::SExtend, operands) => {
                all(operands, Route::Moved(op))
            }
            (Op::Pack, &[low, high]) => {
                smallvec![flow(low, Route::LowHalf), flow(high, Route::HighHalf)]
            }
            (Op::F16ToF32, operands) => all(operands, Route::SpreadLowHalf),
            (_, operands) => all(operands, Route::Spread),
        }
    }

    /// A word in memory is filled by loading it, inserting a field and storing it again, once for
    /// each field.
    fn insertion_flows(&self, Insertion { word, kept, field }: Insertion) -> Flows {
        let source = self
            .taint(word)
            .map_or(Source::Operation, |taint| taint.source);
        let kept = match source {
            Source::Operation => Some(kept),
            // These remember whole bytes, so a byte's first field must define it, or none ever
            // would.
            Source::Variable if self.function[word].ty == Ty::Word => Some(KeptBits {
                is_by_bytes: true,
                ..kept
            }),
            // Storing the rest of the word back as it was does no harm.
            Source::Variable | Source::Buffer => None,
        };
        let of_word = kept.map(|kept| Flow {
            operand: word,
            path: Route::Masked(kept),
        });
        let of_mask = kept.map(|kept| Flow {
            operand: kept.value,
            path: Route::InPlace,
        });
        [of_word, of_mask, field].into_iter().flatten().collect()
    }

    /// Setting bits defines them. That is only followed for what looks like a mask, since it takes
    /// ops of its own.
    fn path_through_or(&self, other: Value) -> Route {
        let bits = unmarked(self.function, other);
        let shifted = self
            .function
            .operands(bits, Op::Shl)
            .map_or(bits, |[mask, _]| mask);
        if self.known(shifted).is_some() {
            Route::Masked(KeptBits::outside(other))
        } else {
            Route::InPlace
        }
    }

    /// Whether the op puts fields side by side.
    pub(super) fn joins_fields(&self, value: Value, op: Op) -> bool {
        let is_shifted =
            |operand| self.function[unmarked(self.function, operand)].kind == Kind::Op(Op::Shl);
        match (op, &self.function[value].args[..]) {
            _ if Insertion::of(self.function, value).is_some() => true,
            (Op::Or | Op::IAdd, &[x, y]) => {
                is_shifted(x) || is_shifted(y) || self.possible(x) & self.possible(y) == 0
            }
            _ => false,
        }
    }

    fn is_all_or_nothing(&self, value: Value) -> bool {
        self.taint(value)
            .is_none_or(|taint| self.possible(value) & !taint.bits.certain == 0)
    }

    /// The value, if it is a constant that is always defined.
    pub(super) fn known(&self, value: Value) -> Option<u64> {
        self.function
            .constant(unmarked(self.function, value))
            .filter(|_| self.taint(value).is_none())
    }

    /// The bits that may be set in `value`.
    pub(super) fn possible(&self, value: Value) -> u64 {
        self.possible_bits
            .of(self.function, unmarked(self.function, value))
    }
}
