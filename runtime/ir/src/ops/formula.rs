//! Formulas made of rows of the op table, written once and either evaluated or turned into machine
//! code.

use std::ops::{Add, Div, Mul, Sub};

use super::{Operation, narrow};
use crate::ty::Scalar;

/// The bits of a word, or something that stands for them.
pub trait Term: Copy {
    /// A constant that can be combined with `self`.
    fn constant(self, bits: u32) -> Self;
    /// Operands that the op lacks are ignored.
    fn apply<O: Operation>(self, b: Self, c: Self) -> Self;
}

impl Term for u32 {
    #[inline(always)]
    fn constant(self, bits: u32) -> Self {
        bits
    }

    #[inline(always)]
    fn apply<O: Operation>(self, b: Self, c: Self) -> Self {
        O::apply(
            Scalar::from_raw(self.into()),
            Scalar::from_raw(b.into()),
            Scalar::from_raw(c.into()),
        )
        .to_raw() as u32
    }
}

/// A term with methods. Its operators treat it as a float.
#[derive(Clone, Copy)]
pub struct Word<T>(pub T);

/// A word, or a constant in the place of one.
pub trait Operand<T> {
    fn term(self, like: T) -> T;
}

impl<T: Term> Operand<T> for Word<T> {
    #[inline(always)]
    fn term(self, _: T) -> T {
        self.0
    }
}

impl<T: Term> Operand<T> for f32 {
    #[inline(always)]
    fn term(self, like: T) -> T {
        like.constant(self.to_bits())
    }
}

impl<T: Term> Operand<T> for u32 {
    #[inline(always)]
    fn term(self, like: T) -> T {
        like.constant(self)
    }
}

const SIGN: u32 = 1 << 31;

impl<T: Term> Word<T> {
    #[inline(always)]
    pub fn constant(self, value: impl Operand<T>) -> Self {
        Self(value.term(self.0))
    }

    #[inline(always)]
    pub(crate) fn unary<O: Operation>(self) -> Self {
        Self(self.0.apply::<O>(self.0, self.0))
    }

    #[inline(always)]
    pub fn binary<O: Operation>(self, b: impl Operand<T>) -> Self {
        Self(self.0.apply::<O>(b.term(self.0), self.0))
    }

    #[inline(always)]
    pub(crate) fn ternary<O: Operation>(self, b: impl Operand<T>, c: impl Operand<T>) -> Self {
        Self(self.0.apply::<O>(b.term(self.0), c.term(self.0)))
    }

    #[inline(always)]
    pub fn mul_add(self, b: impl Operand<T>, c: impl Operand<T>) -> Self {
        self.ternary::<narrow::FMulAdd>(b, c)
    }

    /// `self` is a condition.
    #[inline(always)]
    pub fn select(self, yes: impl Operand<T>, no: impl Operand<T>) -> Self {
        self.ternary::<narrow::Select>(yes, no)
    }

    #[inline(always)]
    pub(crate) fn equals(self, other: impl Operand<T>) -> Self {
        self.binary::<narrow::FEqual>(other)
    }

    #[inline(always)]
    pub fn exceeds(self, other: impl Operand<T>) -> Self {
        self.constant(other).binary::<narrow::FLess>(self)
    }

    /// Leaves a NaN as it is.
    #[inline(always)]
    pub fn clamp(self, least: f32, most: f32) -> Self {
        self.binary::<narrow::FAtLeast>(least)
            .binary::<narrow::FAtMost>(most)
    }

    #[inline(always)]
    pub fn abs(self) -> Self {
        self.binary::<narrow::And>(!SIGN)
    }

    #[inline(always)]
    pub(crate) fn copysign(self, sign: Self) -> Self {
        self.abs()
            .binary::<narrow::Or>(sign.binary::<narrow::And>(SIGN))
    }
}

macro_rules! operators {
    ($($operator:ident::$method:ident = $op:ident;)*) => {$(
        impl<T: Term, B: Operand<T>> $operator<B> for Word<T> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: B) -> Self {
                self.binary::<narrow::$op>(other)
            }
        }
    )*};
}

operators! {
    Add::add = FAdd;
    Sub::sub = FSub;
    Mul::mul = FMul;
    Div::div = FDiv;
}
