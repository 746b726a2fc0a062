//! The Rust types in which the op table is written.

use super::Ty;

/// A Rust type that views the bits of an IR value.
pub trait Scalar: Copy + Default {
    const TY: Ty;
    fn from_raw(bits: u64) -> Self;
    fn to_raw(self) -> u64;
}

/// All ones or all zeros, as vector comparisons yield.
#[derive(Clone, Copy, Debug, Default)]
#[repr(transparent)]
pub struct Bool(pub u32);

impl From<bool> for Bool {
    #[inline(always)]
    fn from(value: bool) -> Self {
        Self(if value { u32::MAX } else { 0 })
    }
}

macro_rules! scalars {
    ($($rust:ty: $ty:ident, |$bits:pat_param| $from:expr, |$value:pat_param| $to:expr;)*) => {$(
        impl Scalar for $rust {
            const TY: Ty = Ty::$ty;

            #[inline(always)]
            fn from_raw($bits: u64) -> Self {
                $from
            }

            #[inline(always)]
            fn to_raw(self) -> u64 {
                let $value = self;
                $to
            }
        }
    )*};
}

scalars! {
    (): Void, |_| {}, |()| 0;
    Bool: Bool, |bits| Bool(bits as u32), |value| value.0.into();
    u32: Word, |bits| bits as u32, |value| value.into();
    i32: Word, |bits| bits as i32, |value| (value as u32).into();
    f32: Word, |bits| f32::from_bits(bits as u32), |value| value.to_bits().into();
    u64: Long, |bits| bits, |value| value;
    i64: Long, |bits| bits as i64, |value| value as u64;
    f64: Long, |bits| f64::from_bits(bits), |value| value.to_bits();
}
