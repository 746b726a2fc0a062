//! Operations across a subgroup, which is an aligned run of lanes.

use super::arithmetic::get;
use super::kernel;
use super::locate::Vectors;
use crate::exec::environment::Environment;
use crate::exec::mask::{Bits, GRANULE};
use crate::exec::program::{Step, StepFn};
use crate::exec::registers::Registers;
use crate::exec::simd::Isa;
use crate::ir::ops::{Operation, Visitor};
use crate::ir::{Scalar, Subgroup};

/// The kernel for `op` with subgroups of `size`, and its step's detail: the size of a group in the low byte, and
/// the word of a ballot above it.
pub(in crate::exec) fn kernel(isa: Isa, op: Subgroup, is_wide: bool, size: u32) -> Option<(StepFn, u32)> {
    struct Pick(Subgroup);
    impl Visitor for Pick {
        type Output = StepFn;
        fn visit<O: Operation>(self) -> StepFn {
            match self.0 {
                Subgroup::InclusiveScan(_) => scan::<O, true>,
                Subgroup::ExclusiveScan(_) => scan::<O, false>,
                _ => reduce::<O>,
            }
        }
    }
    Some(match op {
        Subgroup::Ballot(word) => (isa.kernel::<Ballot>(), size | u32::from(word) << 8),
        Subgroup::First => (isa.kernel::<First>(), size),
        Subgroup::Shuffle => (isa.kernel::<Shuffle>(), size),
        Subgroup::Reduce(combine, cluster) => (combine.visit_combiner(is_wide, Pick(op))?, cluster.into()),
        Subgroup::InclusiveScan(combine) | Subgroup::ExclusiveScan(combine) => {
            (combine.visit_combiner(is_wide, Pick(op))?, size)
        }
    })
}

/// The first lane of each group of `size` lanes that overlaps a live granule.
#[inline(always)]
fn groups(live: u32, size: usize) -> impl Iterator<Item = usize> {
    let span = size.max(GRANULE);
    let starts = Bits(live).fold(0, |starts, granule| starts | 1 << (granule & !(span / GRANULE - 1)));
    Bits(starts)
        .flat_map(move |granule| (0..span >> size.trailing_zeros()).map(move |group| granule * GRANULE + group * size))
}

/// The bits for up to 32 lanes of a group, from a mask at `words`.
#[inline(always)]
unsafe fn bits(words: *const u32, first: usize, size: usize) -> u32 {
    // SAFETY: passed on to the caller.
    (unsafe { words.add(first / GRANULE).read() }) >> (first % GRANULE) & u32::MAX >> GRANULE.saturating_sub(size)
}

#[inline(always)]
unsafe fn fill<T: Copy>(step: &Step, registers: Registers, first: usize, size: usize, value: T) {
    // SAFETY: the result is a vector of `T`, and a batch holds whole groups.
    unsafe { std::slice::from_raw_parts_mut(registers.at::<T>(step.result).add(first), size).fill(value) }
}

struct Ballot;

kernel!([] Ballot, |_: S, step, registers, live, _| {
    let (size, skipped) = (step.detail as usize & 0xff, (step.detail as usize >> 8) * GRANULE);
    let (active, predicate) = (registers.at(Default::default()), registers.at(step.args[0]));
    for first in groups(live, size) {
        fill(step, registers, first, size, bits(active, first + skipped, size) & bits(predicate, first + skipped, size));
    }
});

struct First;

kernel!([] First, |_: S, step, registers, live, _| {
    let (size, active) = (step.detail as usize, registers.at(Default::default()));
    for first in groups(live, size) {
        let mut lowest = 0;
        while lowest < size && bits(active, first + lowest, size) == 0 {
            lowest += GRANULE;
        }
        let within = if lowest < size { bits(active, first + lowest, size).trailing_zeros() } else { 0 };
        fill(step, registers, first, size, lowest as u32 + within);
    }
});

struct Shuffle;

kernel!([] Shuffle, |simd: S, step, registers, live, _| {
    let (size, values, sources) = (step.detail as usize, registers.at::<u32>(step.args[0]), registers.at::<u32>(step.args[1]));
    let (within, span) = (step.detail - 1, size.max(S::LANES));
    for (lane, _) in Vectors::<S>::new(registers, live) {
        let group = simd.and(simd.iota(), simd.splat(!within));
        let indices = simd.add(simd.and(simd.load(sources.add(lane).cast()), simd.splat(within)), group);
        let values = values.add(lane & !(span - 1));
        let mut result = simd.permute(simd.load(values.cast()), indices);
        for vector in 1..span / S::LANES {
            let is_later = simd.above(indices, simd.splat((vector * S::LANES - 1) as u32));
            result = simd.blend(is_later, simd.permute(simd.load(values.add(vector * S::LANES).cast()), indices), result);
        }
        simd.store(registers.at::<u32>(step.result).add(lane).cast(), result);
    }
});

/// Folds the active lanes of a group in order, and shows `visit` each lane with the sums before and after it.
#[inline(always)]
unsafe fn fold<O: Operation>(
    step: &Step,
    registers: Registers,
    first: usize,
    mut visit: impl FnMut(usize, O::A, O::A),
) -> O::A {
    let size = step.detail as usize;
    // SAFETY: the operands are a vector and a scalar of the op's type.
    unsafe {
        let mut sum: O::A = get(registers, step.args[1]);
        for start in (first..first + size).step_by(GRANULE) {
            for lane in Bits(bits(registers.at(Default::default()), start, size)).map(|bit| start + bit) {
                let next = O::A::from_raw(O::apply(sum, registers.get(step.args[0], lane), O::C::default()).to_raw());
                visit(lane, sum, next);
                sum = next;
            }
        }
        sum
    }
}

unsafe fn reduce<O: Operation>(step: &Step, registers: Registers, live: u32, _: &mut Environment<'_>) {
    let (step, size) = (&{ *step }, step.detail as usize);
    // SAFETY: see the parent module.
    groups(live, size).for_each(|first| unsafe {
        fill(step, registers, first, size, fold::<O>(step, registers, first, |_, _, _| {}))
    });
}

unsafe fn scan<O: Operation, const INCLUSIVE: bool>(
    step: &Step,
    registers: Registers,
    live: u32,
    _: &mut Environment<'_>,
) {
    let step = &{ *step };
    // SAFETY: see the parent module.
    groups(live, step.detail as usize).for_each(|first| unsafe {
        fold::<O>(step, registers, first, |lane, before, after| {
            registers.set(step.result, lane, if INCLUSIVE { after } else { before })
        });
    });
}
