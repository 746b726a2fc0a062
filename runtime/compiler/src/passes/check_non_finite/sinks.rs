//! Emits the probes of what writes to a buffer or an image.

use hornito_ir::{
    Access, Atomic, Blame, Builder, ImageCall, ImageOperand, Inst, Numeral, Op, Ty, Value, Values,
    build,
};

use super::bits;
use crate::blame::{Computed, Operand, raised};

/// The least magnitude that a texel of 16-bit floats holds as an infinity.
const HALF_OVERFLOW: f32 = 65520.0;

/// What an atomic has left in memory.
pub(super) struct Update {
    value: Value,
    /// Those that the atomic has added.
    pub blames: Value,
}

/// The floats that an atomic adds, if that is what it does.
pub(super) fn added_floats(atomic: Atomic) -> Option<Numeral> {
    match (atomic.op, atomic.size) {
        (Op::F16Add, _) => Some(Numeral::Half),
        (Op::FAdd, 8) => Some(Numeral::Double),
        (Op::FAdd, _) => Some(Numeral::Float),
        _ => None,
    }
}

impl Update {
    /// The atomic `inst` has found `old`, and `given` holds the blames of its operand. Gives `None`
    /// if it cannot add any.
    pub fn new(
        b: &mut Builder,
        atomic: Atomic,
        inst: &Inst,
        old: Value,
        given: Option<Value>,
    ) -> Option<Self> {
        let added = added_floats(atomic);
        let none = b.int(old, 0);
        let given = given.or(added.map(|_| none))?;
        let [operand, comparator] = [inst.args[2], inst.args[3]];
        let arity = atomic.op.signature(false).arity();
        let value = b.op(atomic.op, &[old, operand, comparator][..arity]);
        let blames = match (atomic.op, added) {
            (_, Some(numeral)) => Computed {
                numeral,
                result: value,
                operands: &[old, operand].map(|it| Operand::scalar(numeral, it)),
                inherited: raised(b, numeral, given),
                may_cause: true,
            }
            .blames(b),
            (Op::Exchange, _) => given,
            (Op::CompareExchange, _) => build!(b, Select(IEqual(old, comparator), given, none)),
            _ => bits::kept(b, [value, operand], given, None),
        };
        Some(Self { value, blames })
    }
}

pub(super) fn atomic(
    b: &mut Builder,
    atomic: Atomic,
    inst: &Inst,
    old: Value,
    given: Option<Value>,
) {
    if let Some(Update { value, blames }) = Update::new(b, atomic, inst, old, given) {
        let access = Access::new(atomic.space, atomic.size);
        store(b, access, inst, value, Some(blames));
    }
}

/// The first two operands of `inst` say where `value` goes.
pub(super) fn store(
    b: &mut Builder,
    Access { space, size, .. }: Access,
    inst: &Inst,
    value: Value,
    blames: Option<Value>,
) {
    let Some(blames) = blames else {
        return;
    };
    for (word, blames) in b.words(&[value]).into_iter().zip(b.words(&[blames])) {
        let fails = build!(b, INotEqual(blames, 0));
        let args = [fails, inst.args[0], inst.args[1], word, blames];
        b.emit(Blame::Stored { space, size }.into(), Ty::Void, &args);
    }
}

/// Only the checker knows the image's format, so it also hears of each component that would
/// overflow 16 bits. `given` holds the blames of `args`.
pub(super) fn texel(b: &mut Builder, call: ImageCall, args: &[Value], given: &[Option<Value>]) {
    let zero = b.word(0);
    let position = |role: ImageOperand, component: usize| {
        call.position(role as usize + component).map(usize::from)
    };
    let operand = |role, component| position(role, component).map_or(zero, |at| args[at]);
    let place: [Value; Blame::TEXEL_PLACE] = [
        operand(ImageOperand::Image, 0),
        operand(ImageOperand::Coordinates, 0),
        operand(ImageOperand::Coordinates, 1),
        operand(ImageOperand::Coordinates, 2),
        operand(ImageOperand::Lod, 0),
    ];
    let least = b.word(HALF_OVERFLOW.to_bits());
    let span = b.word(f32::INFINITY.to_bits() - HALF_OVERFLOW.to_bits());
    let mut fails = b.boolean(false);
    let mut components = Values::new();
    for at in (0..4).map_while(|component| position(ImageOperand::Texel, component)) {
        let word = args[at];
        let blames = given[at].unwrap_or(zero);
        let is_large = build!(b, ULess(ISub(And(word, 0x7fff_ffff), least), span));
        fails = build!(b, BoolOr(fails, BoolOr(is_large, INotEqual(blames, 0))));
        components.extend([word, blames]);
    }
    let args = [&[fails][..], &place, &components].concat();
    b.emit(Blame::Written.into(), Ty::Void, &args);
}
