//! The loops of the op table. Ops are pure, so they run on whole granules with no mask.

use std::marker::PhantomData;

use hornito_ir::ops::{Operation, Signature, Visitor, narrow, wide};
use hornito_ir::{Op, Scalar, Ty};
use hornito_simd::{Bits, Isa, Simd};

use super::kernel;
use crate::mask::GRANULE;
use crate::program::StepFn;
use crate::registers::{Register, Registers};

/// The bit of each operand in a set of them.
const FIRST: u8 = 1;
const SECOND: u8 = 2;
const THIRD: u8 = 4;

/// The kernel for an op on scalars.
pub(crate) fn scalar(isa: Isa, op: Op, is_wide: bool) -> StepFn {
    struct Pick(Isa);
    impl Visitor for Pick {
        type Output = StepFn;
        fn visit<O: Operation>(self) -> StepFn {
            self.0.kernel::<OnScalars<O>>()
        }
    }
    op.visit(is_wide, Pick(isa))
}

/// A kernel for an op on vectors.
pub(crate) struct LanewiseKernel {
    pub run: StepFn,
    /// A bit for each operand that it takes as a scalar.
    pub scalars: u8,
}

/// The kernel for an op on vectors, where the operands with a bit in `uniform` are the same in all
/// lanes. The rarer ops are only compiled for vectors, so it may take those as vectors too.
pub(crate) fn lanewise(isa: Isa, op: Op, is_wide: bool, uniform: u8) -> LanewiseKernel {
    struct Pick {
        isa: Isa,
        uniform: u8,
    }
    impl Visitor for Pick {
        type Output = LanewiseKernel;
        fn visit<O: Operation>(self) -> Self::Output {
            macro_rules! variants {
                ($($uniform:literal)*) => {$(
                    if const { has_variant(O::OP, Signature::of::<O>(), $uniform) } {
                        if self.uniform == $uniform {
                            let run = self.isa.kernel::<Lanewise<O, $uniform>>();
                            return LanewiseKernel { run, scalars: $uniform };
                        }
                    }
                )*};
            }
            variants!(1 2 3 4 5 6);
            let run = self.isa.kernel::<Lanewise<O, 0>>();
            LanewiseKernel { run, scalars: 0 }
        }
    }
    let run = match op {
        Op::F16ToF32 => isa.kernel::<Halves<false, true>>(),
        Op::F32ToF16 => isa.kernel::<Halves<true, false>>(),
        Op::RoundToF16 => isa.kernel::<Halves<true, true>>(),
        _ => return op.visit(is_wide, Pick { isa, uniform }),
    };
    LanewiseKernel { run, scalars: 0 }
}

/// Whether an op has a kernel that takes the operands in `uniform` as scalars. Each such variant
/// costs build time, and saves little on an op that is slow or rare.
const fn has_variant(op: Op, signature: Signature, uniform: u8) -> bool {
    use Op::*;
    let is_wide = matches!(signature.operands, [Ty::Long, ..] | [_, Ty::Long, _]);
    match op {
        UDiv | SDiv | UMod | SRem | SMod | SMulHigh | Ldexp | Pow | Atan2 => false,
        Exchange | CompareExchange | F16Add | F16Min | F16Max | FAtLeast | FAtMost => false,
        UBits | SBits => uniform == SECOND | THIRD && !is_wide,
        _ => {
            uniform + 1 < 1 << signature.arity()
                && (!is_wide || (uniform == SECOND && signature.arity() == 2))
        }
    }
}

/// The kernel that copies a scalar or a vector to a vector. The masked one is a select on its first
/// operand.
pub(crate) fn transfer(isa: Isa, ty: Ty, from_scalar: bool, masked: bool) -> StepFn {
    fn pick<Copy: Operation, Select: Operation>(
        isa: Isa,
        from_scalar: bool,
        masked: bool,
    ) -> StepFn {
        match (masked, from_scalar) {
            (false, false) => isa.kernel::<Lanewise<Copy, 0>>(),
            (false, true) => isa.kernel::<Lanewise<Copy, FIRST>>(),
            (true, false) => isa.kernel::<Lanewise<Select, 0>>(),
            (true, true) => isa.kernel::<Lanewise<Select, SECOND>>(),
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

/// Reads a scalar. Its register always holds 64 bits, of which a narrower type takes the low ones.
///
/// # Safety
/// The register is a scalar of the file. An absent operand names the active mask, which also does.
#[inline(always)]
pub(super) unsafe fn get<T: Scalar>(registers: Registers, register: Register) -> T {
    // SAFETY: a scalar and the active mask both start with 64 readable bits.
    T::from_raw(unsafe { registers.get(register, 0) })
}

/// The lanes that are computed at once. The compiler turns a loop over so many into whole vectors.
const PIECE: usize = 16;

/// An operand of a lanewise op, which is a scalar if `is_uniform`.
struct LaneOperand<T> {
    lanes: *const T,
    scalar: T,
    is_uniform: bool,
}

impl<T: Scalar> LaneOperand<T> {
    /// # Safety
    /// The register is a scalar of the file if `is_uniform`, and otherwise a vector of `T`. The
    /// file outlives the result.
    #[inline(always)]
    unsafe fn new(registers: Registers, register: Register, is_uniform: bool) -> Self {
        let scalar = if is_uniform {
            // SAFETY: a uniform operand's register is a scalar.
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
    ///
    /// # Safety
    /// The operand is a boolean or absent, and the program has the granule.
    #[inline(always)]
    unsafe fn word(&self, granule: usize) -> T {
        if self.is_uniform {
            self.scalar
        } else {
            // SAFETY: a varying boolean is a mask, which has a word for each granule.
            unsafe { self.lanes.add(granule).read() }
        }
    }

    /// The lanes of a granule from `first` on.
    ///
    /// # Safety
    /// The program has the granule, and `first` is 0 or [`PIECE`].
    #[inline(always)]
    unsafe fn piece<S: Simd>(&self, simd: S, granule: usize, first: usize) -> [T; PIECE] {
        let mut piece = [self.scalar; PIECE];
        // SAFETY: the register is a vector of `T` that has the granule. A `Bool` is a word, so
        // whole vectors fill the piece.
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

kernel!(
    [O: Operation, const UNIFORM: u8] Lanewise<O, UNIFORM>,
    |simd: S, step, registers, live, _| {
        let a = LaneOperand::<O::A>::new(registers, step.args[0], UNIFORM & FIRST != 0);
        let b = LaneOperand::<O::B>::new(registers, step.args[1], UNIFORM & SECOND != 0);
        let c = LaneOperand::<O::C>::new(registers, step.args[2], UNIFORM & THIRD != 0);
        let result = registers.at::<O::Result>(step.result);
        for granule in Bits(live) {
            // An op on masks does a whole granule with one word.
            if const { matches!((O::A::TY, O::Result::TY), (Ty::Bool, Ty::Bool)) } {
                let word = O::apply(a.word(granule), b.word(granule), c.word(granule));
                result.add(granule).write(word);
                continue;
            }
            let mut bits = 0;
            for half in 0..GRANULE / PIECE {
                let first = half * PIECE;
                let a = a.piece(simd, granule, first);
                let b = b.piece(simd, granule, first);
                let c = c.piece(simd, granule, first);
                let mut piece = [O::Result::default(); PIECE];
                let mut lane = 0;
                while lane < PIECE {
                    piece[lane] = O::apply(a[lane], b[lane], c[lane]);
                    lane += 1;
                }
                if const { matches!(O::Result::TY, Ty::Bool) } {
                    for vector in 0..PIECE / S::LANES {
                        let lane = vector * S::LANES;
                        // A `Bool` is a word, so the piece has a vector here.
                        let booleans = simd.load(piece.as_ptr().add(lane).cast());
                        bits |= simd.compress(booleans) << (first + lane);
                    }
                } else {
                    let lanes = result.add(granule * GRANULE + first);
                    lanes.cast::<[O::Result; PIECE]>().write(piece);
                }
            }
            if const { matches!(O::Result::TY, Ty::Bool) } {
                result.cast::<u32>().add(granule).write(bits);
            }
        }
    }
);

/// The conversions between 16-bit and 32-bit floats, for which processors have instructions of
/// their own.
struct Halves<const NARROW: bool, const WIDEN: bool>;

kernel!(
    [const NARROW: bool, const WIDEN: bool] Halves<NARROW, WIDEN>,
    |simd: S, step, registers, live, _| {
        let source = registers.at::<u32>(step.args[0]);
        let result = registers.at::<u32>(step.result);
        for granule in Bits(live) {
            for vector in 0..GRANULE / S::LANES {
                let lane = granule * GRANULE + vector * S::LANES;
                let value = simd.load(source.add(lane).cast());
                let value = if NARROW { simd.narrow_to_halves(value) } else { value };
                let value = if WIDEN { simd.widen_halves(value) } else { value };
                simd.store(result.add(lane).cast(), value);
            }
        }
    }
);
