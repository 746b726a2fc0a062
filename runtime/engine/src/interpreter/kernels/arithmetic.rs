//! The loops of the op table. Ops are pure, so they run on whole granules with no mask.

use std::marker::PhantomData;

use hornito_ir::ops::{Operation, Signature, Visitor, narrow, wide};
use hornito_ir::{Op, Scalar, Ty};
use hornito_simd::{Bits, Isa, Simd};

use super::kernel;
use crate::interpreter::mask::GRANULE;
use crate::interpreter::program::StepFn;
use crate::interpreter::registers::{Register, Registers};

/// The kernel for an op on scalars.
pub(in crate::interpreter) fn scalar(isa: Isa, op: Op, is_wide: bool) -> StepFn {
    struct Pick(Isa);
    impl Visitor for Pick {
        type Output = StepFn;
        fn visit<O: Operation>(self) -> StepFn {
            self.0.kernel::<OnScalars<O>>()
        }
    }
    op.visit(is_wide, Pick(isa))
}

/// The kernel for an op on vectors, where the operands with a bit in `uniform` are scalars. Also
/// gives the operands that the kernel does take as scalars: the rarer ops are only compiled for
/// vectors.
pub(in crate::interpreter) fn lanewise(
    isa: Isa,
    op: Op,
    is_wide: bool,
    uniform: u8,
) -> (StepFn, u8) {
    struct Pick(Isa, u8);
    impl Visitor for Pick {
        type Output = (StepFn, u8);
        fn visit<O: Operation>(self) -> Self::Output {
            macro_rules! variants {
                ($($uniform:literal)*) => {$(
                    if const { has_variant(O::OP, Signature::of::<O>(), $uniform) } {
                        if self.1 == $uniform {
                            return (self.0.kernel::<Lanewise<O, $uniform>>(), $uniform);
                        }
                    }
                )*};
            }
            variants!(1 2 3 4 5 6);
            (self.0.kernel::<Lanewise<O, 0>>(), 0)
        }
    }
    match op {
        Op::F16ToF32 => (isa.kernel::<Halves<false, true>>(), 0),
        Op::F32ToF16 => (isa.kernel::<Halves<true, false>>(), 0),
        Op::RoundToF16 => (isa.kernel::<Halves<true, true>>(), 0),
        _ => op.visit(is_wide, Pick(isa, uniform)),
    }
}

/// Each variant costs build time, and saves little on an op that is slow or rare.
const fn has_variant(op: Op, signature: Signature, uniform: u8) -> bool {
    use Op::*;
    let is_wide = matches!(signature.operands, [Ty::Long, ..] | [_, Ty::Long, _]);
    match op {
        UDiv | SDiv | UMod | SRem | SMod | SMulHigh | Ldexp | Pow | Atan2 => false,
        Exchange | CompareExchange | F16Add | F16Min | F16Max | FAtLeast | FAtMost => false,
        UBits | SBits => uniform == 6 && !is_wide,
        _ => {
            uniform + 1 < 1 << signature.arity()
                && (!is_wide || (uniform == 2 && signature.arity() == 2))
        }
    }
}

/// The kernel that copies a scalar or a vector to a vector. The masked one is a select on its first
/// operand.
pub(in crate::interpreter) fn transfer(
    isa: Isa,
    ty: Ty,
    from_scalar: bool,
    masked: bool,
) -> StepFn {
    fn pick<Copy: Operation, Select: Operation>(
        isa: Isa,
        from_scalar: bool,
        masked: bool,
    ) -> StepFn {
        match (masked, from_scalar) {
            (false, false) => isa.kernel::<Lanewise<Copy, 0>>(),
            (false, true) => isa.kernel::<Lanewise<Copy, 1>>(),
            (true, false) => isa.kernel::<Lanewise<Select, 0>>(),
            (true, true) => isa.kernel::<Lanewise<Select, 2>>(),
        }
    }
    match ty {
        Ty::Bool => pick::<narrow::BoolCopy, narrow::BoolSelect>(isa, from_scalar, masked),
        Ty::Long => pick::<wide::Copy, wide::Select>(isa, from_scalar, masked),
        Ty::Word | Ty::Void => pick::<narrow::Copy, narrow::Select>(isa, from_scalar, masked),
    }
}

struct OnScalars<O>(PhantomData<O>);

kernel!([O: Operation] OnScalars<O>, |_: S, step, registers, _, _| {
    let [a, b, c] = step.args;
    let result = O::apply(get(registers, a), get(registers, b), get(registers, c));
    registers.set(step.result, 0, result.to_raw());
});

/// A scalar register always holds 64 bits, of which a narrower type takes the low ones.
#[inline(always)]
pub(super) unsafe fn get<T: Scalar>(registers: Registers, register: Register) -> T {
    // SAFETY: passed on to the caller. An absent operand names the active mask, which is readable.
    T::from_raw(unsafe { registers.get(register, 0) })
}

/// The lanes that are computed at once. The compiler turns a loop over so many into whole vectors.
const PIECE: usize = 16;

/// An operand of a lanewise op, which is a scalar if `is_uniform`.
struct Operand<T> {
    lanes: *const T,
    scalar: T,
    is_uniform: bool,
}

impl<T: Scalar> Operand<T> {
    #[inline(always)]
    unsafe fn new(registers: Registers, register: Register, is_uniform: bool) -> Self {
        // SAFETY: passed on to the caller.
        let scalar = if is_uniform {
            unsafe { get(registers, register) }
        } else {
            T::default()
        };
        Self {
            lanes: registers.at(register),
            scalar,
            is_uniform,
        }
    }

    /// A granule of a mask, as one value.
    #[inline(always)]
    unsafe fn word(&self, granule: usize) -> T {
        // SAFETY: passed on to the caller.
        if self.is_uniform {
            self.scalar
        } else {
            unsafe { self.lanes.add(granule).read() }
        }
    }

    #[inline(always)]
    unsafe fn piece<S: Simd>(&self, simd: S, granule: usize, first: usize) -> [T; PIECE] {
        let mut piece = [self.scalar; PIECE];
        // SAFETY: the caller vouches for the register, and a `Bool` is a word, so whole vectors
        // fill the piece.
        unsafe {
            match T::TY {
                _ if self.is_uniform => {}
                Ty::Void => {}
                Ty::Bool => {
                    let bits = self.lanes.cast::<u32>().add(granule).read() >> first;
                    for vector in 0..PIECE / S::LANES {
                        let lane = vector * S::LANES;
                        simd.store(
                            piece.as_mut_ptr().add(lane).cast(),
                            simd.expand(bits >> lane & S::ALL),
                        );
                    }
                }
                Ty::Word | Ty::Long => {
                    piece = self
                        .lanes
                        .add(granule * GRANULE + first)
                        .cast::<[T; PIECE]>()
                        .read()
                }
            }
        }
        piece
    }
}

/// `UNIFORM` has a bit for each operand that is a scalar.
struct Lanewise<O, const UNIFORM: u8>(PhantomData<O>);

kernel!([O: Operation, const UNIFORM: u8] Lanewise<O, UNIFORM>, |simd: S, step, registers, live, _| {
    let a = Operand::<O::A>::new(registers, step.args[0], UNIFORM & 1 != 0);
    let b = Operand::<O::B>::new(registers, step.args[1], UNIFORM & 2 != 0);
    let c = Operand::<O::C>::new(registers, step.args[2], UNIFORM & 4 != 0);
    let result = registers.at::<O::Result>(step.result);
    for granule in Bits(live) {
        if const { matches!((O::A::TY, O::Result::TY), (Ty::Bool, Ty::Bool)) } {
            result.add(granule).write(O::apply(a.word(granule), b.word(granule), c.word(granule)));
            continue;
        }
        let mut bits = 0;
        for half in 0..GRANULE / PIECE {
            let first = half * PIECE;
            let (a, b, c) = (a.piece(simd, granule, first), b.piece(simd, granule, first), c.piece(simd, granule, first));
            let mut piece = [O::Result::default(); PIECE];
            let mut lane = 0;
            while lane < PIECE {
                piece[lane] = O::apply(a[lane], b[lane], c[lane]);
                lane += 1;
            }
            if const { matches!(O::Result::TY, Ty::Bool) } {
                for vector in 0..PIECE / S::LANES {
                    let lane = vector * S::LANES;
                    bits |= simd.compress(simd.load(piece.as_ptr().add(lane).cast())) << (first + lane);
                }
            } else {
                result.add(granule * GRANULE + first).cast::<[O::Result; PIECE]>().write(piece);
            }
        }
        if const { matches!(O::Result::TY, Ty::Bool) } {
            result.cast::<u32>().add(granule).write(bits);
        }
    }
});

/// The conversions between 16-bit and 32-bit floats, for which processors have instructions of
/// their own.
struct Halves<const NARROW: bool, const WIDEN: bool>;

kernel!([const NARROW: bool, const WIDEN: bool] Halves<NARROW, WIDEN>, |simd: S, step, registers, live, _| {
    let (source, result) = (registers.at::<u32>(step.args[0]), registers.at::<u32>(step.result));
    for granule in Bits(live) {
        for vector in 0..GRANULE / S::LANES {
            let lane = granule * GRANULE + vector * S::LANES;
            let value = simd.load(source.add(lane).cast());
            let value = if NARROW { simd.narrow_to_halves(value) } else { value };
            simd.store(result.add(lane).cast(), if WIDEN { simd.widen_halves(value) } else { value });
        }
    }
});
