//! The arrays that image operations work on. Their fixed length lets every loop over them be
//! vectorised.

/// Unlike `if`, this has both values at hand, so it never becomes a branch that keeps a loop
/// scalar.
pub use std::hint::select_unpredictable as select;

use crate::vector::Simd;

/// Lanes in one step of an image operation: one for each bit of a mask.
pub const WIDTH: usize = u32::BITS as usize;

/// A 32-bit value in each lane. Floats are held as their bits.
pub type Lanes = [u32; WIDTH];
pub type Floats = [f32; WIDTH];
/// The R, G, B and A components of a texel in each lane, or its four raw words.
pub type Texels = [Lanes; 4];

pub const ZERO: Lanes = [0; WIDTH];
pub const FLOAT_ONE: u32 = 1f32.to_bits();

/// Room for texels that starts on a cache line, so that no vector in it straddles two.
#[derive(Default)]
#[repr(align(64))]
pub struct Scratch(pub Texels);

/// Defines a function that is compiled for each instruction set, and takes the one to use as its
/// first argument. What its body calls must be `#[inline(always)]` to benefit.
#[macro_export]
macro_rules! vectorised {
    (
        $(#[$doc:meta])*
        $visibility:vis fn $name:ident($simd:tt: $S:ident $(, $arg:ident: $ty:ty)* $(,)?)
        $body:block
    ) => {
        $(#[$doc])*
        #[inline(always)]
        $visibility fn $name<'a>(isa: $crate::Isa, $($arg: $ty),*) {
            struct Arguments<'a> {
                $($arg: $ty),*
            }
            impl $crate::Task for Arguments<'_> {
                type Output = ();

                #[inline(always)]
                fn run<$S: $crate::Simd>(self, $simd: $S) {
                    let Self { $($arg),* } = self;
                    $body
                }
            }
            isa.run(Arguments { $($arg),* });
        }
    };
}

/// The vector that starts at lane `first`.
#[inline(always)]
pub fn get<S: Simd>(simd: S, lanes: &Lanes, first: usize) -> S::Vector {
    simd.load_words(&lanes[first..])
}

/// Replaces the vector that starts at lane `first`.
#[inline(always)]
pub fn set<S: Simd>(simd: S, lanes: &mut Lanes, first: usize, vector: S::Vector) {
    simd.store_words(&mut lanes[first..], vector);
}

/// The first lane of each vector.
#[inline(always)]
pub fn vectors<S: Simd>() -> impl Iterator<Item = usize> {
    (0..WIDTH / S::LANES).map(|vector| vector * S::LANES)
}

/// The array of `value(lane)`.
#[inline(always)]
pub fn each<T: Copy + Default>(value: impl Fn(usize) -> T) -> [T; WIDTH] {
    let mut lanes = [T::default(); WIDTH];
    for (lane, slot) in lanes.iter_mut().enumerate() {
        *slot = value(lane);
    }
    lanes
}

/// The mask of the lanes that pass `test`.
#[inline(always)]
pub fn mask_of(test: impl Fn(usize) -> bool) -> u32 {
    (0..WIDTH).fold(0, |bits, lane| bits | u32::from(test(lane)) << lane)
}

/// The lanes in `mask`, lowest first.
#[inline(always)]
pub fn active(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize % WIDTH);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

/// Each distinct key among the lanes in `mask`, and the mask of the lanes that hold it.
#[inline]
pub fn groups(keys: &Lanes, mut mask: u32) -> impl Iterator<Item = (u32, u32)> {
    std::iter::from_fn(move || {
        let key = keys[active(mask).next()?];
        let group = mask & mask_of(|lane| keys[lane] == key);
        mask &= !group;
        Some((key, group))
    })
}

/// Gives each lane in `mask` the texel that `fill(key, lanes, _)` leaves for the lanes that share
/// its key.
#[inline(always)]
pub fn by_key(
    keys: &Lanes,
    mask: u32,
    result: &mut Texels,
    mut fill: impl FnMut(u32, u32, &mut Texels),
) {
    let differences = keys.iter().fold(0, |bits, key| bits | (key ^ keys[0]));
    if differences == 0 {
        return fill(keys[0], mask, result);
    }
    for (key, group) in groups(keys, mask) {
        let mut part = [ZERO; 4];
        fill(key, group, &mut part);
        for (result, part) in result.iter_mut().zip(&part) {
            active(group).for_each(|lane| result[lane] = part[lane]);
        }
    }
}

/// Adding this to a float within [`ROUNDING_LIMIT`] leaves the rounded integer in the low bits of
/// the significand.
pub const SHIFTER: f32 = (3 << 22) as f32;
/// The largest magnitude for which [`SHIFTER`] works.
pub const ROUNDING_LIMIT: f32 = (1 << 22) as f32;

/// The integer nearest to `x`, ties to even. NaN gives 0, and the result stays within ±2^22.
///
/// Unlike a cast, this needs no saturation and vectorises on every processor.
#[inline(always)]
pub fn round(x: f32) -> i32 {
    (clamp(x, -ROUNDING_LIMIT, ROUNDING_LIMIT) + SHIFTER)
        .to_bits()
        .wrapping_sub(SHIFTER.to_bits()) as i32
}

/// The largest integer not above `x`, with the range of [`round`].
#[inline(always)]
pub fn floor(x: f32) -> i32 {
    let nearest = round(x);
    nearest - i32::from((nearest as f32 > x) & (x > -ROUNDING_LIMIT))
}

/// `x` within `low..=high`, where NaN counts as 0.
#[inline(always)]
pub fn clamp(x: f32, low: f32, high: f32) -> f32 {
    let x = select(x.is_nan(), 0.0, x);
    let x = select(x > low, x, low);
    select(x < high, x, high)
}
