//! Atomics and fences. Lanes take their turns in order, and everything is sequentially consistent.

use std::mem::MaybeUninit;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU16, AtomicU32, AtomicU64};

use hornito_ir::ops::{Operation, Visitor};
use hornito_ir::{Atomic, Op, Scalar, Space};
use hornito_memory::RawBytes;
use hornito_simd::{Bits, Isa};

use super::kernel;
use super::lanes::{ActiveVector, ActiveVectors, each_lane, spill};
use super::locate::Locator;
use crate::mask::GRANULE;
use crate::program::Environment;
use crate::program::{KeySource, ProgramStep, StepFn};
use crate::registers::Registers;

/// The kernel for an atomic, if it has one.
pub(crate) fn kernel(isa: Isa, atomic: Atomic, is_wide: bool) -> Option<StepFn> {
    struct Pick {
        isa: Isa,
        atomic: Atomic,
    }
    impl Visitor for Pick {
        type Output = StepFn;
        fn visit<O: Operation>(self) -> StepFn {
            match (self.atomic.space, self.atomic.op) {
                (Space::Shared, _) => self.isa.kernel::<InSharedMemory<O>>(),
                (_, Op::Copy) => in_device_memory::<O, false>,
                _ => in_device_memory::<O, true>,
            }
        }
    }
    atomic.op.visit_combiner(is_wide, Pick { isa, atomic })
}

/// Needs none of the duties of a kernel, since it uses no register.
pub(crate) fn fence(_: &ProgramStep, _: Registers, _: u32, _: &mut Environment<'_>) {
    std::sync::atomic::fence(SeqCst);
}

/// One step's operands. An op at 32 bits also serves memory of 16.
struct Update<'a, A, B, C> {
    at: Locator<'a>,
    size: u32,
    /// The region of all lanes, if they are sure to have the same.
    common: Option<RawBytes>,
    results: *mut A,
    operands: *const B,
    comparators: *const C,
}

impl<'a, A: Scalar, B: Scalar, C: Scalar> Update<'a, A, B, C> {
    /// # Safety
    /// - The step is an atomic whose op has these types.
    /// - The duties *emitted* and *set up* hold while the result lives.
    #[inline(always)]
    unsafe fn new(
        step: &ProgramStep,
        registers: Registers,
        environment: &mut Environment<'a>,
    ) -> Self {
        // SAFETY: an atomic is an access, and both duties outlast the locator.
        let at = unsafe { Locator::new(step, registers, environment) };
        let size = if size_of::<A>() == 8 {
            8
        } else {
            at.access.size
        };
        let common = match at.access.key {
            KeySource::Varying(_) => None,
            // SAFETY: every program has lane 0.
            _ => Some(unsafe { at.region(0, environment) }),
        };
        Self {
            at,
            size,
            common,
            results: registers.at(step.result),
            operands: registers.at(at.access.data[0]),
            comparators: registers.at(at.access.data[1]),
        }
    }

    /// Makes `old` the lane's result, and gives what the lane leaves in memory.
    ///
    /// # Safety
    /// The program has the lane.
    #[inline(always)]
    unsafe fn apply<O: Operation<A = A, B = B, C = C>>(&self, old: u64, lane: usize) -> u64 {
        // SAFETY: the result and the operands are vectors of the op's types, and have the lane.
        unsafe {
            self.results.add(lane).write(A::from_raw(old));
            O::apply(
                A::from_raw(old),
                self.operands.add(lane).read(),
                self.comparators.add(lane).read(),
            )
            .to_raw()
        }
    }

    /// A lane's address. A lane that is out of bounds or misaligned has none, and gets the result
    /// 0.
    ///
    /// # Safety
    /// The program has the lane.
    #[inline(always)]
    unsafe fn address(&self, lane: usize, environment: &mut Environment<'_>) -> Option<*mut u8> {
        // SAFETY: the index and the result are vectors that have the lane, and the region is the
        // lane's.
        unsafe {
            let region = self
                .common
                .unwrap_or_else(|| self.at.region(lane, environment));
            let address = self
                .at
                .address(region, self.at.offset(lane), self.size, lane);
            let address = address.filter(|address| address.addr() & (self.size as usize - 1) == 0);
            if address.is_none() {
                self.results.add(lane).write(A::default());
            }
            address
        }
    }
}

/// A workgroup stays on one thread, so plain reads and writes do.
struct InSharedMemory<O>(std::marker::PhantomData<O>);

kernel!([O: Operation] InSharedMemory<O>, |simd: S, step, registers, live, environment| {
    let update = Update::new(step, registers, environment);
    // The usual case: whole words or longs, in one variable, and in bounds.
    let size = size_of::<O::A>() as u32;
    let region = update.common.filter(|region| update.size == size && region.size >= size);
    for lanes in ActiveVectors::<S>::new(registers, live) {
        let offsets = match region {
            Some(region) => update.at.offsets(simd, lanes, region.size - size),
            None => None,
        };
        let Some((region, offsets)) = region.zip(offsets) else {
            one_by_one::<O>(step, registers, environment, lanes);
            continue;
        };
        let mut spilled = MaybeUninit::uninit();
        let spilled = spill::<S>(offsets.all, &mut spilled);
        each_lane!(bit in lanes.active, or all if lanes.active == S::ALL => {
            // The lane is active, so the limit has kept its cell in the region.
            let cell = region.start.add(spilled[bit] as usize).cast::<O::A>();
            let new = update.apply::<O>(cell.read_unaligned().to_raw(), lanes.lane + bit);
            cell.write_unaligned(Scalar::from_raw(new));
        });
    }
});

/// The slow path for shared memory.
///
/// # Safety
/// The duties *emitted* and *set up* hold, and the program has `lanes`.
#[cold]
unsafe fn one_by_one<O: Operation>(
    step: &ProgramStep,
    registers: Registers,
    environment: &mut Environment<'_>,
    lanes: ActiveVector,
) {
    // SAFETY: the step is an atomic with `O` (emitted), and the program has the lanes. `address`
    // has checked bounds and alignment, and no other thread reaches shared memory.
    unsafe {
        let update = Update::new(step, registers, environment);
        for lane in Bits(lanes.active).map(|bit| lanes.lane + bit) {
            let Some(address) = update.address(lane, environment) else {
                continue;
            };
            match update.size {
                2 => {
                    *address.cast() =
                        update.apply::<O>((*address.cast::<u16>()).into(), lane) as u16
                }
                4 => {
                    *address.cast() =
                        update.apply::<O>((*address.cast::<u32>()).into(), lane) as u32
                }
                _ => *address.cast() = update.apply::<O>(*address.cast::<u64>(), lane),
            }
        }
    }
}

/// A lane that takes part in an atomic, with its checked address.
#[derive(Clone, Copy)]
struct LaneTurn {
    lane: usize,
    address: *mut u8,
}

/// Neighbouring lanes with one address are applied together, in a single compare-and-swap.
///
/// # Safety
/// The three duties of a kernel hold.
unsafe fn in_device_memory<O: Operation, const WRITES: bool>(
    step: &ProgramStep,
    registers: Registers,
    live: u32,
    environment: &mut Environment<'_>,
) {
    // SAFETY: the step is an atomic with `O` (emitted), and only lanes of live granules take a
    // turn. `address` has checked bounds and alignment.
    unsafe {
        let update = Update::new(step, registers, environment);
        for granule in Bits(live) {
            let mut turns = [LaneTurn {
                lane: 0,
                address: std::ptr::null_mut(),
            }; GRANULE];
            let mut count = 0;
            for lane in Bits(registers.active(granule)).map(|bit| granule * GRANULE + bit) {
                if let Some(address) = update.address(lane, environment) {
                    turns[count] = LaneTurn { lane, address };
                    count += 1;
                }
            }
            for run in turns[..count].chunk_by(|a, b| a.address == b.address) {
                macro_rules! swap {
                    ($atomic:ty, $int:ty) => {{
                        let new = |old: $int| {
                            run.iter().fold(old, |old, turn| {
                                update.apply::<O>(old.into(), turn.lane) as $int
                            })
                        };
                        _ = <$atomic>::from_ptr(run[0].address.cast()).fetch_update(
                            SeqCst,
                            SeqCst,
                            |old| WRITES.then_some(new(old)),
                        );
                    }};
                }
                match update.size {
                    2 => swap!(AtomicU16, u16),
                    4 => swap!(AtomicU32, u32),
                    _ => swap!(AtomicU64, u64),
                }
            }
        }
    }
}
