//! The op table. An op is one row: its vector loops, its folding, its type and its name follow from
//! the row.
//!
//! Every op is total, since idle lanes hold arbitrary operands. Rows under `both_widths` exist for
//! 32 and for 64 bits, with `Int`, `Signed` and `Float` standing for the types of that width; an
//! operand picks the width. Names start with the type that they read: `I` any integer, `U`
//! unsigned, `S` signed, `F` float.

pub mod formula;
mod math;
pub mod transcendental;

use self::formula::Word;
use self::math::{Arithmetic, Real};
use crate::ty::{Bool, Scalar, Ty};

/// One row at one width. Operands that the op lacks are `()`.
pub trait Operation: 'static {
    const OP: Op;
    type A: Scalar;
    type B: Scalar;
    type C: Scalar;
    type Result: Scalar;
    fn apply(a: Self::A, b: Self::B, c: Self::C) -> Self::Result;
}

/// Code that is generic over the row, for [`Op::visit`] to instantiate.
pub trait Visitor {
    type Output;
    fn visit<O: Operation>(self) -> Self::Output;
}

macro_rules! operation {
    ($name:ident($a:ident: $A:ty) $($rest:tt)*) => { operation!($name($a: $A, _b: ()) $($rest)*); };
    ($name:ident($a:ident: $A:ty, $b:ident: $B:ty) $($rest:tt)*) => {
        operation!($name($a: $A, $b: $B, _c: ()) $($rest)*);
    };
    ($name:ident($a:ident: $A:ty, $b:ident: $B:ty, $c:ident: $C:ty) -> $R:ty = $body:expr) => {
        pub struct $name;

        impl Operation for $name {
            const OP: Op = Op::$name;
            type A = $A;
            type B = $B;
            type C = $C;
            type Result = $R;

            #[inline(always)]
            fn apply($a: $A, $b: $B, $c: $C) -> $R {
                $body
            }
        }
    };
}

macro_rules! ops {
    (
        both_widths { $($(#[$doc:meta])* $name:ident $operands:tt -> $result:ty = $body:expr;)* }
        one_width { $($(#[$doc1:meta])* $name1:ident $operands1:tt -> $result1:ty = $body1:expr;)* }
    ) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Op {
            $($(#[$doc])* $name,)*
            $($(#[$doc1])* $name1,)*
        }

        /// The rows at 32 bits, and those that have one width.
        pub mod narrow {
            use super::*;
            type Int = u32;
            type Signed = i32;
            type Float = f32;
            $(operation!($name $operands -> $result = $body);)*
            $(operation!($name1 $operands1 -> $result1 = $body1);)*
        }

        /// The rows at 64 bits.
        #[allow(clippy::unnecessary_cast, reason = "a row's casts are needed at the other width")]
        pub mod wide {
            use super::*;
            type Int = u64;
            type Signed = i64;
            type Float = f64;
            $(operation!($name $operands -> $result = $body);)*
        }

        impl Op {
            /// Every op, in the order of the table.
            pub const ALL: &[Self] = &[$(Self::$name,)* $(Self::$name1,)*];

            pub fn visit<V: Visitor>(self, is_wide: bool, visitor: V) -> V::Output {
                match self {
                    $(Self::$name if is_wide => visitor.visit::<wide::$name>(),)*
                    $(Self::$name => visitor.visit::<narrow::$name>(),)*
                    $(Self::$name1 => visitor.visit::<narrow::$name1>(),)*
                }
            }
        }
    };
}

ops! {
    both_widths {
        Copy(a: Int) -> Int = a;
        Select(condition: Bool, a: Int, b: Int) -> Int = if (condition.0 as i32) < 0 { a } else { b };
        /// What an atomic exchange leaves in memory.
        Exchange(_old: Int, new: Int) -> Int = new;
        CompareExchange(old: Int, new: Int, comparator: Int) -> Int = if old == comparator { new } else { old };

        IAdd(a: Int, b: Int) -> Int = a.wrapping_add(b);
        ISub(a: Int, b: Int) -> Int = a.wrapping_sub(b);
        IMul(a: Int, b: Int) -> Int = a.wrapping_mul(b);
        UMulHigh(a: Int, b: Int) -> Int = a.multiply_high(b);
        SMulHigh(a: Signed, b: Signed) -> Signed = a.multiply_high(b);
        /// SPIR-V leaves a zero divisor undefined. Here the quotient has every bit set, as on most
        /// GPUs.
        UDiv(a: Int, b: Int) -> Int = a.divide(b);
        SDiv(a: Signed, b: Signed) -> Signed = a.divide(b);
        UMod(a: Int, b: Int) -> Int = a.wrapping_sub(a.divide(b).wrapping_mul(b));
        /// Has the sign of `a`.
        SRem(a: Signed, b: Signed) -> Signed = a.wrapping_sub(a.divide(b).wrapping_mul(b));
        /// Has the sign of `b`.
        SMod(a: Signed, b: Signed) -> Signed = {
            let remainder = SRem::apply(a, b, ());
            if remainder != 0 && (remainder ^ b) < 0 { remainder.wrapping_add(b) } else { remainder }
        };
        SAbs(a: Signed) -> Signed = a.wrapping_abs();
        UMin(a: Int, b: Int) -> Int = a.min(b);
        UMax(a: Int, b: Int) -> Int = a.max(b);
        SMin(a: Signed, b: Signed) -> Signed = a.min(b);
        SMax(a: Signed, b: Signed) -> Signed = a.max(b);

        And(a: Int, b: Int) -> Int = a & b;
        Or(a: Int, b: Int) -> Int = a | b;
        Xor(a: Int, b: Int) -> Int = a ^ b;
        /// Shifts take the count modulo the width.
        Shl(a: Int, count: u32) -> Int = a.wrapping_shl(count);
        UShr(a: Int, count: u32) -> Int = a.wrapping_shr(count);
        SShr(a: Signed, count: u32) -> Signed = a.wrapping_shr(count);
        /// The field of `count` bits at `offset`, zero-extended.
        UBits(a: Int, offset: u32, count: u32) -> Int = {
            let field = if count == 0 { 0 } else { Int::MAX.wrapping_shr(count.wrapping_neg()) };
            a.wrapping_shr(offset) & field
        };
        SBits(a: Signed, offset: u32, count: u32) -> Signed = {
            let keep = if count == 0 { 0 } else { -1 };
            a.wrapping_shl(offset.wrapping_add(count).wrapping_neg()).wrapping_shr(count.wrapping_neg()) & keep
        };
        BitCount(a: Int) -> u32 = a.count_ones();
        BitReverse(a: Int) -> Int = a.reverse_bits();
        /// The position of the lowest set bit, or -1.
        LowestBit(a: Int) -> u32 = if a == 0 { u32::MAX } else { a.trailing_zeros() };
        HighestBit(a: Int) -> u32 = (Int::BITS - 1).wrapping_sub(a.leading_zeros());

        IEqual(a: Int, b: Int) -> Bool = (a == b).into();
        INotEqual(a: Int, b: Int) -> Bool = (a != b).into();
        ULess(a: Int, b: Int) -> Bool = (a < b).into();
        ULessEqual(a: Int, b: Int) -> Bool = (a <= b).into();
        SLess(a: Signed, b: Signed) -> Bool = (a < b).into();
        SLessEqual(a: Signed, b: Signed) -> Bool = (a <= b).into();

        FAdd(a: Float, b: Float) -> Float = a + b;
        FSub(a: Float, b: Float) -> Float = a - b;
        FMul(a: Float, b: Float) -> Float = a * b;
        FDiv(a: Float, b: Float) -> Float = a / b;
        /// `a * b + c`, rounded once, like the two that follow.
        FMulAdd(a: Float, b: Float, c: Float) -> Float = a.mul_add(b, c);
        FMulSub(a: Float, b: Float, c: Float) -> Float = a.mul_add(b, -c);
        FNegMulAdd(a: Float, b: Float, c: Float) -> Float = (-a).mul_add(b, c);
        /// A NaN operand yields the other operand.
        FMin(a: Float, b: Float) -> Float = if b < a || a.is_nan() { b } else { a };
        FMax(a: Float, b: Float) -> Float = if a < b || a.is_nan() { b } else { a };
        Sqrt(a: Float) -> Float = a.sqrt();
        InverseSqrt(a: Float) -> Float = 1.0 / a.sqrt();
        Floor(a: Float) -> Float = a.floor();
        Ceil(a: Float) -> Float = a.ceil();
        Trunc(a: Float) -> Float = a.trunc();
        RoundEven(a: Float) -> Float = a.round_ties_even();
        Ldexp(a: Float, exponent: i32) -> Float = a.scale(exponent);
        Significand(a: Float) -> Float = a.split().0;
        Exponent(a: Float) -> i32 = a.split().1;

        FEqual(a: Float, b: Float) -> Bool = (a == b).into();
        /// True if either is NaN; the other comparisons are then false.
        FNotEqual(a: Float, b: Float) -> Bool = (a != b).into();
        FLess(a: Float, b: Float) -> Bool = (a < b).into();
        FLessEqual(a: Float, b: Float) -> Bool = (a <= b).into();

        UToF32(a: Int) -> f32 = a as f32;
        UToF64(a: Int) -> f64 = a as f64;
        SToF32(a: Signed) -> f32 = a as f32;
        SToF64(a: Signed) -> f64 = a as f64;
        /// Conversions to integers saturate, and turn NaN into 0.
        FToU32(a: Float) -> u32 = a.to_u32();
        FToS32(a: Float) -> i32 = a.to_i32();
        FToU64(a: Float) -> u64 = a as u64;
        FToS64(a: Float) -> i64 = a as i64;
    }
    one_width {
        /// Ops on booleans alone are bitwise, so they serve for whole masks too.
        BoolCopy(a: Bool) -> Bool = a;
        BoolAnd(a: Bool, b: Bool) -> Bool = Bool(a.0 & b.0);
        BoolOr(a: Bool, b: Bool) -> Bool = Bool(a.0 | b.0);
        BoolXor(a: Bool, b: Bool) -> Bool = Bool(a.0 ^ b.0);
        BoolSelect(condition: Bool, a: Bool, b: Bool) -> Bool = Bool(condition.0 & a.0 | !condition.0 & b.0);

        /// The dot product of four packed bytes. In the last, `a` is signed and `b` unsigned.
        UDot4(a: u32, b: u32) -> u32 = math::dot_bytes(a, false, b, false);
        SDot4(a: u32, b: u32) -> u32 = math::dot_bytes(a, true, b, true);
        SUDot4(a: u32, b: u32) -> u32 = math::dot_bytes(a, true, b, false);

        Low(a: u64) -> u32 = a as u32;
        High(a: u64) -> u32 = (a >> 32) as u32;
        Pack(low: u32, high: u32) -> u64 = u64::from(high) << 32 | u64::from(low);
        SExtend(a: i32) -> i64 = a.into();

        F32ToF64(a: f32) -> f64 = a.into();
        F64ToF32(a: f64) -> f32 = a as f32;
        /// Ignores the upper half of its operand.
        F16ToF32(a: u32) -> f32 = math::from_half(a);
        F32ToF16(a: f32) -> u32 = math::to_half(a);
        F64ToF16(a: f64) -> u32 = math::to_half(math::round_to_odd(a));
        /// The nearest value that 16 bits can hold.
        RoundToF16(a: f32) -> f32 = math::from_half(math::to_half(a));
        /// For atomics, which cannot convert around the operation.
        F16Add(a: u32, b: u32) -> u32 = math::to_half(math::from_half(a) + math::from_half(b));
        F16Min(a: u32, b: u32) -> u32 = math::to_half(FMin::apply(math::from_half(a), math::from_half(b), ()));
        F16Max(a: u32, b: u32) -> u32 = math::to_half(FMax::apply(math::from_half(a), math::from_half(b), ()));

        /// Unlike `FMax` and `FMin`, these keep a NaN in `a`.
        FAtLeast(a: f32, least: f32) -> f32 = if least > a { least } else { a };
        FAtMost(a: f32, most: f32) -> f32 = if most < a { most } else { a };
        /// Formulas take and give the bits of floats.
        Exp(a: u32) -> u32 = transcendental::exp(Word(a)).0;
        Exp2(a: u32) -> u32 = transcendental::exp2(Word(a)).0;
        Log(a: u32) -> u32 = transcendental::log(Word(a)).0;
        Log2(a: u32) -> u32 = transcendental::log2(Word(a)).0;
        Pow(a: u32, b: u32) -> u32 = transcendental::pow(Word(a), Word(b)).0;
        Sin(a: u32) -> u32 = transcendental::sin(Word(a)).0;
        Cos(a: u32) -> u32 = transcendental::cos(Word(a)).0;
        Tanh(a: u32) -> u32 = transcendental::tanh(Word(a)).0;
        Atan2(y: u32, x: u32) -> u32 = transcendental::atan2(Word(y), Word(x)).0;
        /// Vulkan defines it by way of `exp`, so it overflows where that does.
        Sinh(a: f32) -> f32 = if a.abs() > 88.722_83 { a * f32::INFINITY } else { libm::sinhf(a) };
        Asinh(a: f32) -> f32 = libm::asinhf(a);
        Acosh(a: f32) -> f32 = libm::acoshf(a);
        Atanh(a: f32) -> f32 = libm::atanhf(a);
    }
}

/// The types of an op's operands, padded with [`Ty::Void`], and of its result.
#[derive(Clone, Copy, Debug)]
pub struct Signature {
    pub operands: [Ty; 3],
    pub result: Ty,
}

impl Signature {
    pub const fn of<O: Operation>() -> Self {
        Self {
            operands: [O::A::TY, O::B::TY, O::C::TY],
            result: O::Result::TY,
        }
    }

    pub const fn arity(self) -> usize {
        match self.operands {
            [_, Ty::Void, _] => 1,
            [_, _, Ty::Void] => 2,
            _ => 3,
        }
    }
}

impl Op {
    pub fn signature(self, is_wide: bool) -> Signature {
        struct Describe;
        impl Visitor for Describe {
            type Output = Signature;
            fn visit<O: Operation>(self) -> Signature {
                Signature::of::<O>()
            }
        }
        self.visit(is_wide, Describe)
    }

    pub fn evaluate(self, is_wide: bool, operands: [u64; 3]) -> u64 {
        struct Evaluate([u64; 3]);
        impl Visitor for Evaluate {
            type Output = u64;
            fn visit<O: Operation>(self) -> u64 {
                let [a, b, c] = self.0;
                O::apply(
                    Scalar::from_raw(a),
                    Scalar::from_raw(b),
                    Scalar::from_raw(c),
                )
                .to_raw()
            }
        }
        self.visit(is_wide, Evaluate(operands))
    }

    /// As [`Op::visit`], for just the ops with which subgroup operations and atomics combine
    /// values.
    pub fn visit_combiner<V: Visitor>(self, is_wide: bool, visitor: V) -> Option<V::Output> {
        macro_rules! among {
            ($($name:ident)*; $($name1:ident)*) => {
                match self {
                    $(Self::$name if is_wide => Some(visitor.visit::<wide::$name>()),)*
                    $(Self::$name => Some(visitor.visit::<narrow::$name>()),)*
                    $(Self::$name1 => Some(visitor.visit::<narrow::$name1>()),)*
                    _ => None,
                }
            };
        }
        among!(Copy Exchange CompareExchange IAdd IMul UMin UMax SMin SMax And Or Xor FAdd FMul FMin FMax;
            F16Add F16Min F16Max)
    }
}
