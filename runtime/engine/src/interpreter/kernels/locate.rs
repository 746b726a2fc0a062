//! From an access's operands to checked addresses, one lane or one vector at a time.

use std::mem::MaybeUninit;

use hornito_memory::{PREFETCH_DISTANCE, RawBytes};
use hornito_simd::{Bits, Simd};

use crate::interpreter::environment::Environment;
use crate::interpreter::mask::GRANULE;
use crate::interpreter::program::{Access, Key, Spread, Step};
use crate::interpreter::registers::Registers;

/// An access as one step runs it. Its methods are unsafe on the terms of the kernels, and need
/// active lanes.
#[derive(Clone, Copy)]
pub(super) struct Locator<'a> {
    pub access: &'a Access,
    registers: Registers,
    indices: *const u32,
    shift: u32,
    base: u32,
    spread: Option<Spread>,
}

/// Where the lanes of one vector lie in their region. All the active ones are in bounds.
pub(super) struct Offsets<S: Simd> {
    pub all: S::Vector,
    /// The first active lane, and its offset.
    pub first: usize,
    pub(crate) anchor: u32,
}

/// A load or a store of consecutive elements. A closure would not be compiled for the instruction
/// set.
pub(super) trait Dense: Copy {
    /// The element of lane `first` is at `start`.
    unsafe fn granule<S: Simd, const SIZE: u32>(
        self,
        simd: S,
        first: usize,
        active: u32,
        start: *mut u8,
    );
}

impl<'a> Locator<'a> {
    #[inline(always)]
    pub unsafe fn new(step: &Step, registers: Registers, environment: &Environment<'a>) -> Self {
        // SAFETY: passed on to the caller.
        unsafe { Self::of(step.detail, registers, environment) }
    }

    /// The program's access number `number`.
    #[inline(always)]
    pub unsafe fn of(number: u32, registers: Registers, environment: &Environment<'a>) -> Self {
        let access = &environment.program.accesses[number as usize];
        // SAFETY: the base is a scalar register.
        let base = (unsafe { registers.get::<u64>(access.base, 0) } as u32)
            .wrapping_add(access.displacement);
        Self {
            access,
            registers,
            indices: registers.at(access.index),
            shift: access.shift,
            base,
            spread: access.spread,
        }
    }

    /// Lets the compiler drop the spreading from a kernel that was picked for an access without it.
    #[inline(always)]
    pub(crate) fn assume<const SPREAD: bool>(self) -> Self {
        Self {
            spread: self.spread.filter(|_| SPREAD),
            ..self
        }
    }

    #[inline(always)]
    pub unsafe fn region(&self, lane: usize, environment: &mut Environment<'_>) -> RawBytes {
        // SAFETY: the key's register has the class that its variant says.
        unsafe {
            match self.access.key {
                Key::Fixed(position) => environment.fixed_region(position),
                Key::Uniform(key) => {
                    environment.region(self.access.space, self.registers.get::<u64>(key, 0) as u32)
                }
                Key::Varying(keys) => {
                    environment.region(self.access.space, self.registers.get(keys, lane))
                }
            }
        }
    }

    /// The region of all the active lanes, if they agree on one.
    #[inline(always)]
    pub(crate) unsafe fn common_region<S: Simd>(
        &self,
        simd: S,
        live: u32,
        environment: &mut Environment<'_>,
    ) -> Option<RawBytes> {
        // SAFETY: passed on to the caller.
        unsafe {
            let Key::Varying(keys) = self.access.key else {
                return Some(self.region(0, environment));
            };
            let granule = Bits(live).next()?;
            let first =
                granule * GRANULE + self.registers.active(granule).trailing_zeros() as usize;
            let key = simd.splat(self.registers.get(keys, first));
            for (lane, active) in Vectors::<S>::new(self.registers, live) {
                let others = simd.load(self.registers.at::<u32>(keys).add(lane).cast());
                if simd.test(simd.sub(others, key), u32::MAX) & active != 0 {
                    return None;
                }
            }
            Some(self.region(first, environment))
        }
    }

    #[inline(always)]
    pub unsafe fn offset(&self, lane: usize) -> u32 {
        // SAFETY: passed on to the caller.
        unsafe { self.indices.add(lane).read() }
            .wrapping_shl(self.shift)
            .wrapping_add(self.base)
    }

    /// The offset of an access whose index is a scalar.
    #[inline(always)]
    pub(crate) unsafe fn uniform_offset(&self) -> u32 {
        // SAFETY: passed on to the caller.
        (unsafe { self.indices.cast::<u64>().read() } as u32)
            .wrapping_shl(self.shift)
            .wrapping_add(self.base)
    }

    #[inline(always)]
    unsafe fn spread(&self, offset: u32, lane: usize) -> u32 {
        let Some(spread) = self.spread else {
            return offset;
        };
        // SAFETY: passed on to the caller.
        (offset << spread.shift).wrapping_add(unsafe { self.registers.get(spread.origins, lane) })
    }

    /// The address of `size` bytes at `offset` for a lane, if all of them are in bounds.
    #[inline(always)]
    pub unsafe fn address(
        &self,
        region: RawBytes,
        offset: u32,
        size: u32,
        lane: usize,
    ) -> Option<*mut u8> {
        let is_inside = u64::from(offset) + u64::from(size) <= region.size.into();
        // SAFETY: an offset inside the region stays inside its memory when it is spread.
        if is_inside {
            Some(unsafe { region.start.add(self.spread(offset, lane) as usize) })
        } else {
            None
        }
    }

    /// The offsets of the vector that starts at `lane`, if none of its `active` lanes is above
    /// `limit`.
    #[inline(always)]
    pub unsafe fn offsets<S: Simd>(
        &self,
        simd: S,
        lane: usize,
        active: u32,
        limit: u32,
    ) -> Option<Offsets<S>> {
        // SAFETY: passed on to the caller.
        unsafe {
            let indices = simd.load(self.indices.add(lane).cast());
            let mut all = simd.add(
                simd.shl(indices, simd.splat(self.shift)),
                simd.splat(self.base),
            );
            if simd.above(all, simd.splat(limit)) & active != 0 {
                return None;
            }
            if let Some(spread) = self.spread {
                let origins = simd.load(self.registers.at::<u32>(spread.origins).add(lane).cast());
                all = simd.add(simd.shl(all, simd.splat(spread.shift)), origins);
            }
            let first = active.trailing_zeros() as usize;
            Some(Offsets {
                all,
                first,
                anchor: self.placed(lane + first),
            })
        }
    }

    /// Has `access` do each leading granule of `live` whose elements follow each other within
    /// bounds. Gives the other granules. Unless the elements are single words, all of a granule's
    /// lanes must be active.
    #[inline(always)]
    pub(crate) unsafe fn dense<S: Simd, const SIZE: u32>(
        &self,
        simd: S,
        region: RawBytes,
        mut live: u32,
        access: impl Dense,
    ) -> u32 {
        let (shift, stride) = (
            self.shift.min(SIZE.trailing_zeros()),
            SIZE >> self.shift.min(SIZE.trailing_zeros()),
        );
        let steps = simd.mul(simd.iota(), simd.splat(stride));
        // SAFETY: passed on to the caller. Origins never decrease, so if those at the ends agree,
        // all do.
        unsafe {
            while live != 0 && shift == self.shift {
                let lane = live.trailing_zeros() as usize * GRANULE;
                let (active, first) = (
                    self.registers.active(lane / GRANULE),
                    self.indices.add(lane).read(),
                );
                let (mut expected, mut strays) = (simd.add(simd.splat(first), steps), 0);
                for vector in (0..GRANULE).step_by(S::LANES) {
                    let indices = simd.load(self.indices.add(lane + vector).cast());
                    strays |= simd.test(simd.sub(indices, expected), u32::MAX) << vector;
                    expected = simd.add(expected, simd.splat(stride * S::LANES as u32));
                }
                let (offset, last) = ((first << shift).wrapping_add(self.base), active.ilog2());
                let is_inside =
                    u64::from(offset) + u64::from(SIZE * (last + 1)) <= region.size.into();
                if strays & active != 0 || !is_inside || SIZE != 4 && active != u32::MAX {
                    break;
                }
                let mut start = region.start.add(offset as usize);
                if let Some(Spread { shift, origins }) = self.spread {
                    let origin = self.registers.get::<u32>(origins, lane);
                    if shift != 0
                        || origin != self.registers.get::<u32>(origins, lane + last as usize)
                    {
                        break;
                    }
                    start = start.add(origin as usize);
                } else {
                    // A batch goes through a buffer in bursts, between which the processor's own
                    // prefetching would stall.
                    for line in (0..SIZE as usize * GRANULE).step_by(64) {
                        simd.prefetch(start.wrapping_add(PREFETCH_DISTANCE as usize + line));
                    }
                }
                access.granule::<S, SIZE>(simd, lane, active, start);
                live &= live - 1;
            }
        }
        live
    }

    /// A lane's offset, once spread.
    #[inline(always)]
    pub unsafe fn placed(&self, lane: usize) -> u32 {
        // SAFETY: passed on to the caller.
        unsafe { self.spread(self.offset(lane), lane) }
    }

    /// The lanes of data register `word`, from `lane` on.
    #[inline(always)]
    pub fn data(&self, word: usize, lane: usize) -> *mut u32 {
        self.registers
            .at::<u32>(self.access.data[word])
            .wrapping_add(lane)
    }
}

/// The vectors that have an active lane, as the first lane and the mask of each.
pub(super) struct Vectors<S> {
    registers: Registers,
    granules: Bits,
    lane: usize,
    remaining: u32,
    simd: std::marker::PhantomData<S>,
}

impl<S: Simd> Vectors<S> {
    #[inline(always)]
    pub unsafe fn new(registers: Registers, live: u32) -> Self {
        Self {
            registers,
            granules: Bits(live),
            lane: 0,
            remaining: 0,
            simd: std::marker::PhantomData,
        }
    }
}

impl<S: Simd> Iterator for Vectors<S> {
    type Item = (usize, u32);

    #[inline(always)]
    fn next(&mut self) -> Option<(usize, u32)> {
        loop {
            if self.remaining == 0 {
                let granule = self.granules.next()?;
                // SAFETY: `new` was promised the granules of the active mask.
                (self.lane, self.remaining) =
                    (granule * GRANULE, unsafe { self.registers.active(granule) });
            }
            let vector = (self.lane, self.remaining & S::ALL);
            (self.lane, self.remaining) = (self.lane + S::LANES, self.remaining >> S::LANES);
            if vector.1 != 0 {
                return Some(vector);
            }
        }
    }
}

/// Does a load or a store for one lane, whatever its offset.
pub(super) type OneLane = unsafe fn(&Locator<'_>, RawBytes, usize);

/// For the `active` lanes from `first` on, of which some are out of bounds.
#[cold]
pub(super) unsafe fn partly_outside(
    one_lane: OneLane,
    at: Locator<'_>,
    region: RawBytes,
    first: usize,
    active: u32,
) {
    // SAFETY: passed on to the caller.
    Bits(active).for_each(|bit| unsafe { one_lane(&at, region, first + bit) });
}

/// For lanes that name different regions.
#[inline(never)]
pub(super) unsafe fn scattered(
    one_lane: OneLane,
    at: Locator<'_>,
    live: u32,
    environment: &mut Environment<'_>,
) {
    // SAFETY: passed on to the caller.
    unsafe {
        active_lanes(at.registers, live)
            .for_each(|lane| one_lane(&at, at.region(lane, environment), lane))
    }
}

/// Runs `$body` for the lanes of a vector that are in `$active`, or unrolled for all of them if
/// `$all` holds. With a closure, the compiler would not inline it.
macro_rules! each_lane {
    ($lane:ident in $active:expr, or all if $all:expr => $body:block) => {
        if $all {
            #[allow(clippy::needless_range_loop, reason = "the other loop has the same body")]
            for $lane in 0..S::LANES $body
        } else {
            for $lane in hornito_simd::Bits($active) $body
        }
    };
}

pub(super) use each_lane;

/// Each active lane, in order.
#[inline(always)]
pub(super) unsafe fn active_lanes(registers: Registers, live: u32) -> impl Iterator<Item = usize> {
    // SAFETY: passed on to the caller.
    Bits(live).flat_map(move |granule| {
        Bits(unsafe { registers.active(granule) }).map(move |bit| granule * GRANULE + bit)
    })
}

/// The offsets in memory, from where they are cheaper to take one by one than from a vector.
#[inline(always)]
pub(super) fn spill<S: Simd>(offsets: S::Vector, spilled: &mut MaybeUninit<S::Vector>) -> &[u32] {
    let words = std::ptr::from_mut(std::hint::black_box(spilled.write(offsets)));
    // SAFETY: a vector is that many words.
    unsafe { std::slice::from_raw_parts(words.cast(), S::LANES) }
}
