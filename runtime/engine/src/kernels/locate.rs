//! From an access's operands to checked addresses, one lane or one vector at a time.

use hornito_memory::{PREFETCH_DISTANCE, RawBytes};
use hornito_simd::{Bits, Simd};

use super::lanes::{ActiveVector, ActiveVectors, active_lanes};
use crate::mask::GRANULE;
use crate::program::{AccessOperands, Environment, KeySource, ProgramStep, Spread};
use crate::registers::Registers;

/// An access as one step runs it.
///
/// It holds that the access's registers have their classes and lie in its file. Its methods add
/// duties about their own arguments. A *region of the access* is one that [`Self::region`] or
/// [`Self::common_region`] has given.
#[derive(Clone, Copy)]
pub(super) struct Locator<'a> {
    pub access: &'a AccessOperands,
    registers: Registers,
    indices: *const u32,
    shift: u32,
    /// The base and the displacement together.
    base: u32,
    spread: Option<Spread>,
}

/// Where the lanes of one vector lie in their region. All the active ones are in bounds.
pub(super) struct Offsets<S: Simd> {
    pub all: S::Vector,
    /// The first active lane.
    pub first: usize,
    /// The offset of that lane.
    pub anchor: u32,
}

/// A load or a store of consecutive elements. A closure would not be compiled for the instruction
/// set.
pub(super) trait Dense: Copy {
    /// Accesses elements of `SIZE` bytes for the granule that starts at lane `first`.
    ///
    /// # Safety
    /// - The program has the granule, and `self` holds the data registers of the access.
    /// - The element of lane `first` is at `start`, and the others follow it. Up to that of the
    ///   last lane in `active`, they lie in a region of the access.
    /// - Unless `SIZE` is 4, all lanes are in `active`.
    unsafe fn granule<S: Simd, const SIZE: u32>(
        self,
        simd: S,
        first: usize,
        active: u32,
        start: *mut u8,
    );
}

impl<'a> Locator<'a> {
    /// # Safety
    /// The step is an access, and the duties *emitted* and *set up* hold while the result lives.
    #[inline(always)]
    pub unsafe fn new(
        step: &ProgramStep,
        registers: Registers,
        environment: &Environment<'a>,
    ) -> Self {
        let access = &environment.program.accesses[step.detail as usize];
        // SAFETY: the base of an access is a scalar (emitted), and is in the file (set up).
        let base = unsafe { registers.scalar_word(access.base) };
        Self {
            access,
            registers,
            indices: registers.at(access.index),
            shift: access.shift,
            base: base.wrapping_add(access.displacement),
            spread: access.spread,
        }
    }

    /// Lets the compiler drop the spreading from a kernel that was picked for an access without it.
    #[inline(always)]
    pub fn assume<const SPREAD: bool>(self) -> Self {
        Self {
            spread: self.spread.filter(|_| SPREAD),
            ..self
        }
    }

    /// The region that a lane's key names.
    ///
    /// # Safety
    /// The program has the lane.
    #[inline(always)]
    pub unsafe fn region(&self, lane: usize, environment: &mut Environment<'_>) -> RawBytes {
        let space = self.access.space;
        match self.access.key {
            KeySource::Fixed(position) => environment.fixed_region(position),
            KeySource::Uniform(key) => {
                // SAFETY: a uniform key is a scalar.
                environment.region(space, unsafe { self.registers.scalar_word(key) })
            }
            KeySource::Varying(keys) => {
                // SAFETY: a varying key is a vector of words, which has the lane.
                environment.region(space, unsafe { self.registers.get(keys, lane) })
            }
        }
    }

    /// The region of all the active lanes, if they agree on one.
    ///
    /// # Safety
    /// The duty *live* holds.
    #[inline(always)]
    pub unsafe fn common_region<S: Simd>(
        &self,
        simd: S,
        live: u32,
        environment: &mut Environment<'_>,
    ) -> Option<RawBytes> {
        // SAFETY: a varying key is a vector of words. Only lane 0 and lanes of live granules are
        // read, which the program has.
        unsafe {
            let KeySource::Varying(keys) = self.access.key else {
                return Some(self.region(0, environment));
            };
            let granule = Bits(live).next()?;
            let first =
                granule * GRANULE + self.registers.active(granule).trailing_zeros() as usize;
            let key = simd.splat(self.registers.get(keys, first));
            for ActiveVector { lane, active } in ActiveVectors::<S>::new(self.registers, live) {
                let others = simd.load(self.registers.at::<u32>(keys).add(lane).cast());
                if simd.test(simd.sub(others, key), u32::MAX) & active != 0 {
                    return None;
                }
            }
            Some(self.region(first, environment))
        }
    }

    /// A lane's offset, before it is checked and spread.
    ///
    /// # Safety
    /// The access's index is a vector, and the program has the lane.
    #[inline(always)]
    pub unsafe fn offset(&self, lane: usize) -> u32 {
        // SAFETY: the index is a vector of words, which has the lane.
        let index = unsafe { self.indices.add(lane).read() };
        index.wrapping_shl(self.shift).wrapping_add(self.base)
    }

    /// The offset that all lanes have.
    ///
    /// # Safety
    /// The access's index is a scalar.
    #[inline(always)]
    pub unsafe fn uniform_offset(&self) -> u32 {
        // SAFETY: the index is a scalar, which has 64 bits.
        let index = unsafe { self.indices.cast::<u64>().read() } as u32;
        index.wrapping_shl(self.shift).wrapping_add(self.base)
    }

    /// Moves `offset` to the lane's own part of the memory, if lanes have parts.
    ///
    /// # Safety
    /// The program has the lane.
    #[inline(always)]
    unsafe fn spread(&self, offset: u32, lane: usize) -> u32 {
        let Some(spread) = self.spread else {
            return offset;
        };
        // SAFETY: the origins are a vector of words, which has the lane.
        let origin = unsafe { self.registers.get(spread.origins, lane) };
        (offset << spread.shift).wrapping_add(origin)
    }

    /// A lane's offset, once spread.
    ///
    /// # Safety
    /// The access's index is a vector, and the program has the lane.
    #[inline(always)]
    pub unsafe fn placed(&self, lane: usize) -> u32 {
        // SAFETY: the index is a vector, and both it and the origins have the lane.
        unsafe { self.spread(self.offset(lane), lane) }
    }

    /// The address of `size` bytes at `offset` for a lane, if all of them are in bounds.
    ///
    /// # Safety
    /// `region` is a region of the access, and the program has the lane.
    #[inline(always)]
    pub unsafe fn address(
        &self,
        region: RawBytes,
        offset: u32,
        size: u32,
        lane: usize,
    ) -> Option<*mut u8> {
        let is_inside = u64::from(offset) + u64::from(size) <= region.size.into();
        if is_inside {
            // SAFETY: the program has the lane. The environment has made room for every lane's
            // part, so an offset inside the region stays inside its memory when it is spread.
            Some(unsafe { region.start.add(self.spread(offset, lane) as usize) })
        } else {
            None
        }
    }

    /// The offsets of a vector, if none of its active lanes is above `limit`.
    ///
    /// # Safety
    /// The access's index is a vector, and the program has the lanes of `vector`.
    #[inline(always)]
    pub unsafe fn offsets<S: Simd>(
        &self,
        simd: S,
        vector: ActiveVector,
        limit: u32,
    ) -> Option<Offsets<S>> {
        let ActiveVector { lane, active } = vector;
        // SAFETY: the index and the origins are vectors of words, which have these lanes.
        unsafe {
            let indices = simd.load(self.indices.add(lane).cast());
            let scaled = simd.shl(indices, simd.splat(self.shift));
            let mut all = simd.add(scaled, simd.splat(self.base));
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
    /// bounds. Gives the other granules. Unless the elements are single words, it stops at a
    /// granule with an idle lane.
    ///
    /// # Safety
    /// - The duty *live* holds, and the access's index is a vector.
    /// - `region` is the region of all active lanes.
    /// - `access` holds the access's data registers.
    #[inline(always)]
    pub unsafe fn dense<S: Simd, const SIZE: u32>(
        &self,
        simd: S,
        region: RawBytes,
        mut live: u32,
        access: impl Dense,
    ) -> u32 {
        let shift = self.shift.min(SIZE.trailing_zeros());
        // What consecutive elements differ by in their indices.
        let stride = SIZE >> shift;
        let steps = simd.mul(simd.iota(), simd.splat(stride));
        // SAFETY: the index and the origins are read only in live granules. The duties of `granule`
        // are the tests before it. Origins never decrease, so if those at the ends agree, all do.
        unsafe {
            while live != 0 && shift == self.shift {
                let lane = live.trailing_zeros() as usize * GRANULE;
                let active = self.registers.active(lane / GRANULE);
                let first = self.indices.add(lane).read();
                let mut expected = simd.add(simd.splat(first), steps);
                // The lanes whose elements do not follow that of the first.
                let mut strays = 0;
                for vector in (0..GRANULE).step_by(S::LANES) {
                    let indices = simd.load(self.indices.add(lane + vector).cast());
                    strays |= simd.test(simd.sub(indices, expected), u32::MAX) << vector;
                    expected = simd.add(expected, simd.splat(stride * S::LANES as u32));
                }
                let offset = (first << shift).wrapping_add(self.base);
                let last = active.ilog2();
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

    /// The lanes of data register `word`, from `lane` on.
    #[inline(always)]
    pub fn data(&self, word: usize, lane: usize) -> *mut u32 {
        self.registers
            .at::<u32>(self.access.data[word])
            .wrapping_add(lane)
    }
}

/// Does a load or a store for one lane, whatever its offset.
///
/// # Safety
/// - The locator's access is of that kind, and its index and data are vectors.
/// - The program has the lane, and the region is the one that the lane's key names.
pub(super) type OneLane = unsafe fn(&Locator<'_>, RawBytes, usize);

/// The slow path for a vector of which some active lanes are out of bounds.
///
/// # Safety
/// - `one_lane` suits the access.
/// - The program has the lanes of `vector`, and `region` is that of the active ones.
#[cold]
pub(super) unsafe fn partly_outside(
    one_lane: OneLane,
    at: Locator<'_>,
    region: RawBytes,
    vector: ActiveVector,
) {
    // SAFETY: `one_lane` suits the access, and is given an active lane with its region.
    Bits(vector.active).for_each(|bit| unsafe { one_lane(&at, region, vector.lane + bit) });
}

/// The slow path for lanes that name different regions.
///
/// # Safety
/// `one_lane` suits the access, and the duty *live* holds.
#[inline(never)]
pub(super) unsafe fn scattered(
    one_lane: OneLane,
    at: Locator<'_>,
    live: u32,
    environment: &mut Environment<'_>,
) {
    // SAFETY: `one_lane` suits the access, and is given a lane of a live granule with its region.
    unsafe {
        active_lanes(at.registers, live)
            .for_each(|lane| one_lane(&at, at.region(lane, environment), lane))
    }
}
