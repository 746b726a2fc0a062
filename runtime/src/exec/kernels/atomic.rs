//! Atomics and fences. Lanes take their turns in order, and everything is sequentially consistent.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU16, AtomicU32, AtomicU64};

use super::locate::Locator;
use crate::exec::environment::Environment;
use crate::exec::mask::{Bits, GRANULE};
use crate::exec::program::{Key, Step, StepFn};
use crate::exec::registers::Registers;
use crate::ir::ops::{Operation, Visitor};
use crate::ir::{Atomic, Op, Scalar, Space};

pub(in crate::exec) fn kernel(atomic: Atomic, is_wide: bool) -> Option<StepFn> {
    struct Pick(Atomic);
    impl Visitor for Pick {
        type Output = StepFn;
        fn visit<O: Operation>(self) -> StepFn {
            match (self.0.space, self.0.op) {
                (Space::Shared, _) => in_shared_memory::<O>,
                (_, Op::Copy) => in_device_memory::<O, false>,
                _ => in_device_memory::<O, true>,
            }
        }
    }
    atomic.op.visit_combiner(is_wide, Pick(atomic))
}

pub(in crate::exec) unsafe fn fence(_: &Step, _: Registers, _: u32, _: &mut Environment<'_>) {
    std::sync::atomic::fence(SeqCst);
}

/// One step's operands. An op at 32 bits also serves memory of 16.
struct Update<'a, O> {
    at: Locator<'a>,
    registers: Registers,
    step: Step,
    operation: std::marker::PhantomData<O>,
}

impl<'a, O: Operation> Update<'a, O> {
    #[inline(always)]
    unsafe fn new(step: &Step, registers: Registers, environment: &Environment<'a>) -> Self {
        // SAFETY: passed on to the caller.
        let at = unsafe { Locator::new(step, registers, environment) };
        Self { at, registers, step: *step, operation: std::marker::PhantomData }
    }

    #[inline(always)]
    fn size(&self) -> u32 {
        if size_of::<O::A>() == 8 { 8 } else { self.at.access.size }
    }

    /// Makes `old` the lane's result, and gives what the lane leaves in memory.
    #[inline(always)]
    unsafe fn apply(&self, old: u64, lane: usize) -> u64 {
        let [operand, comparator, ..] = self.at.access.data;
        // SAFETY: the result and the operands are vectors of the op's types.
        unsafe {
            self.registers.set(self.step.result, lane, O::A::from_raw(old));
            O::apply(O::A::from_raw(old), self.registers.get(operand, lane), self.registers.get(comparator, lane))
                .to_raw()
        }
    }

    /// Calls `visit` with each active lane and its address. A lane that is out of bounds or misaligned gets the
    /// result 0 instead.
    #[inline(always)]
    unsafe fn each(&self, granule: usize, environment: &mut Environment<'_>, mut visit: impl FnMut(usize, *mut u8)) {
        // SAFETY: passed on to the caller.
        unsafe {
            let (at, size) = (self.at, self.size());
            let common = if let Key::Varying(_) = at.access.key { None } else { Some(at.region(0, environment)) };
            for lane in Bits(self.registers.active(granule)).map(|bit| granule * GRANULE + bit) {
                let region = common.unwrap_or_else(|| at.region(lane, environment));
                match at.address(region, at.offset(lane), size, lane) {
                    Some(address) if address.addr() & (size as usize - 1) == 0 => visit(lane, address),
                    _ => _ = self.apply(0, lane),
                }
            }
        }
    }
}

/// A workgroup stays on one thread, so plain reads and writes do.
unsafe fn in_shared_memory<O: Operation>(
    step: &Step,
    registers: Registers,
    live: u32,
    environment: &mut Environment<'_>,
) {
    // SAFETY: see the parent module; `each` has checked bounds and alignment.
    unsafe {
        let update = Update::<O>::new(step, registers, environment);
        let size = update.size();
        for granule in Bits(live) {
            update.each(granule, environment, |lane, address| match size {
                2 => *address.cast() = update.apply((*address.cast::<u16>()).into(), lane) as u16,
                4 => *address.cast() = update.apply((*address.cast::<u32>()).into(), lane) as u32,
                _ => *address.cast() = update.apply(*address.cast::<u64>(), lane),
            });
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
    // SAFETY: see the parent module; `each` has checked bounds and alignment.
    unsafe {
        let update = Update::<O>::new(step, registers, environment);
        for granule in Bits(live) {
            let (mut turns, mut count) = ([(0, std::ptr::null_mut()); GRANULE], 0);
            update.each(granule, environment, |lane, address| {
                turns[count] = (lane, address);
                count += 1;
            });
            for run in turns[..count].chunk_by(|a, b| a.1 == b.1) {
                macro_rules! swap {
                    ($atomic:ty, $int:ty) => {{
                        let new =
                            |old: $int| run.iter().fold(old, |old, turn| update.apply(old.into(), turn.0) as $int);
                        _ = <$atomic>::from_ptr(run[0].1.cast())
                            .fetch_update(SeqCst, SeqCst, |old| WRITES.then_some(new(old)));
                    }};
                }
                match update.size() {
                    2 => swap!(AtomicU16, u16),
                    4 => swap!(AtomicU32, u32),
                    _ => swap!(AtomicU64, u64),
                }
            }
        }
    }
}
