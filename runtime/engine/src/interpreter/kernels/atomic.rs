//! Atomics and fences. Lanes take their turns in order, and everything is sequentially consistent.

use std::mem::MaybeUninit;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU16, AtomicU32, AtomicU64};

use hornito_ir::ops::{Operation, Visitor};
use hornito_ir::{Atomic, Op, Scalar, Space};
use hornito_memory::RawBytes;
use hornito_simd::{Bits, Isa};

use super::kernel;
use super::locate::{Locator, Vectors, each_lane, spill};
use crate::interpreter::environment::Environment;
use crate::interpreter::mask::GRANULE;
use crate::interpreter::program::{Key, Step, StepFn};
use crate::interpreter::registers::Registers;

pub(in crate::interpreter) fn kernel(isa: Isa, atomic: Atomic, is_wide: bool) -> Option<StepFn> {
    struct Pick(Isa, Atomic);
    impl Visitor for Pick {
        type Output = StepFn;
        fn visit<O: Operation>(self) -> StepFn {
            match (self.1.space, self.1.op) {
                (Space::Shared, _) => self.0.kernel::<InSharedMemory<O>>(),
                (_, Op::Copy) => in_device_memory::<O, false>,
                _ => in_device_memory::<O, true>,
            }
        }
    }
    atomic.op.visit_combiner(is_wide, Pick(isa, atomic))
}

pub(in crate::interpreter) unsafe fn fence(
    _: &Step,
    _: Registers,
    _: u32,
    _: &mut Environment<'_>,
) {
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
    #[inline(always)]
    unsafe fn new(step: &Step, registers: Registers, environment: &mut Environment<'a>) -> Self {
        // SAFETY: passed on to the caller.
        let at = unsafe { Locator::new(step, registers, environment) };
        Self {
            at,
            size: if size_of::<A>() == 8 {
                8
            } else {
                at.access.size
            },
            // SAFETY: passed on to the caller.
            common: if let Key::Varying(_) = at.access.key {
                None
            } else {
                Some(unsafe { at.region(0, environment) })
            },
            results: registers.at(step.result),
            operands: registers.at(at.access.data[0]),
            comparators: registers.at(at.access.data[1]),
        }
    }

    /// Makes `old` the lane's result, and gives what the lane leaves in memory.
    #[inline(always)]
    unsafe fn apply<O: Operation<A = A, B = B, C = C>>(&self, old: u64, lane: usize) -> u64 {
        // SAFETY: the result and the operands are vectors of the op's types.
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
    #[inline(always)]
    unsafe fn address(&self, lane: usize, environment: &mut Environment<'_>) -> Option<*mut u8> {
        // SAFETY: passed on to the caller.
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
    for (first, active) in Vectors::<S>::new(registers, live) {
        let Some((region, offsets)) = (match region {
            Some(region) => update.at.offsets(simd, first, active, region.size - size).map(|offsets| (region, offsets)),
            None => None,
        }) else {
            one_by_one::<O>(step, registers, environment, first, active);
            continue;
        };
        let mut spilled = MaybeUninit::uninit();
        let spilled = spill::<S>(offsets.all, &mut spilled);
        each_lane!(bit in active, or all if active == S::ALL => {
            let cell = region.start.add(spilled[bit] as usize).cast::<O::A>();
            cell.write_unaligned(Scalar::from_raw(update.apply::<O>(cell.read_unaligned().to_raw(), first + bit)));
        });
    }
});

#[cold]
unsafe fn one_by_one<O: Operation>(
    step: &Step,
    registers: Registers,
    environment: &mut Environment<'_>,
    first: usize,
    active: u32,
) {
    // SAFETY: see the parent module; `address` has checked bounds and alignment.
    unsafe {
        let update = Update::new(step, registers, environment);
        for lane in Bits(active).map(|bit| first + bit) {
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

/// Neighbouring lanes with one address are applied together, in a single compare-and-swap.
unsafe fn in_device_memory<O: Operation, const WRITES: bool>(
    step: &Step,
    registers: Registers,
    live: u32,
    environment: &mut Environment<'_>,
) {
    // SAFETY: see the parent module; `address` has checked bounds and alignment.
    unsafe {
        let update = Update::new(step, registers, environment);
        for granule in Bits(live) {
            let (mut turns, mut count) = ([(0, std::ptr::null_mut()); GRANULE], 0);
            for lane in Bits(registers.active(granule)).map(|bit| granule * GRANULE + bit) {
                if let Some(address) = update.address(lane, environment) {
                    turns[count] = (lane, address);
                    count += 1;
                }
            }
            for run in turns[..count].chunk_by(|a, b| a.1 == b.1) {
                macro_rules! swap {
                    ($atomic:ty, $int:ty) => {{
                        let new = |old: $int| {
                            run.iter().fold(old, |old, turn| {
                                update.apply::<O>(old.into(), turn.0) as $int
                            })
                        };
                        _ = <$atomic>::from_ptr(run[0].1.cast()).fetch_update(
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
