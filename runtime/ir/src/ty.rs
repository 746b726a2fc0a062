//! The types of values, and the Rust types in which the op table is written.

/// A type says how wide a value is; the operation says what the bits mean. Integers and floats
/// narrower than 32 bits are held zero-extended in a word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Ty {
    /// No value, or several that [`Kind::Part`] picks from.
    Void,
    Bool,
    Word,
    Long,
}

impl Ty {
    /// A value with every bit set. True is a word of ones.
    pub fn ones(self) -> u64 {
        if self == Self::Long {
            u64::MAX
        } else {
            u32::MAX.into()
        }
    }

    pub fn bits(self) -> u32 {
        self.ones().count_ones()
    }
}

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
