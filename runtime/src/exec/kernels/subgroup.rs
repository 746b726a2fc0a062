//! Operations across a subgroup, which is an aligned run of lanes.

use super::arithmetic::get;
use super::kernel;
use super::locate::Vectors;
use crate::exec::environment::Environment;
use crate::exec::mask::{Bits, GRANULE};
use crate::exec::program::{Step, StepFn};
use crate::exec::registers::{Register, Registers};
use crate::exec::simd::Isa;
use crate::ir::ops::{Operation, Visitor};
use crate::ir::{Scalar, Subgroup};

/// The kernel for `op` with subgroups of `size`, and its step's detail: the size of a group in the low byte, and
/// the word of a ballot above it.
pub(in crate::exec) fn kernel(isa: Isa, op: Subgroup, is_wide: bool, size: u32) -> Option<(StepFn, u32)> {
    struct Pick(Isa, Subgroup);
    impl Visitor for Pick {
        type Output = StepFn;
        fn visit<O: Operation>(self) -> StepFn {
            match self.1 {
                Subgroup::InclusiveScan(_) => scan::<O, true>,
                Subgroup::ExclusiveScan(_) => scan::<O, false>,
                Subgroup::Reduce(_, cluster) if usize::from(cluster) >= GRANULE => self.0.kernel::<Tree<O>>(),
                _ => reduce::<O>,
            }
        }
    }
    Some(match op {
        Subgroup::Ballot(word) => (isa.kernel::<Ballot>(), size | u32::from(word) << 8),
        Subgroup::First => (isa.kernel::<First>(), size),
        Subgroup::Shuffle => (isa.kernel::<Shuffle>(), size),
        Subgroup::Reduce(combine, cluster) => (combine.visit_combiner(is_wide, Pick(isa, op))?, cluster.into()),
        Subgroup::InclusiveScan(combine) | Subgroup::ExclusiveScan(combine) => {
            (combine.visit_combiner(is_wide, Pick(isa, op))?, size)
        }
    })
}

/// The first lane of each group that overlaps a live granule.
struct Groups {
    granules: Bits,
    size: usize,
    lanes: std::ops::Range<usize>,
}

impl Groups {
    #[inline(always)]
    fn new(live: u32, size: usize) -> Self {
        Self { granules: Bits(live), size, lanes: 0..0 }
    }
}

impl Iterator for Groups {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        while self.lanes.is_empty() {
            let span = self.size.max(GRANULE);
            let start = (self.granules.next()? * GRANULE) & !(span - 1);
            self.lanes = start.max(self.lanes.end)..start + span;
        }
        self.lanes.start += self.size;
        Some(self.lanes.start - self.size)
    }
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
    unsafe {
        let lanes = registers.at::<T>(step.result).add(first);
        match size {
            GRANULE => lanes.cast::<[T; GRANULE]>().write([value; GRANULE]),
            _ => std::slice::from_raw_parts_mut(lanes, size).fill(value),
        }
    }
}

struct Ballot;

kernel!([] Ballot, |_: S, step, registers, live, _| {
    let (size, skipped) = (step.detail as usize & 0xff, (step.detail as usize >> 8) * GRANULE);
    let (active, predicate) = (registers.at(Register::ACTIVE), registers.at(step.args[0]));
    for first in Groups::new(live, size) {
        fill(step, registers, first, size, bits(active, first + skipped, size) & bits(predicate, first + skipped, size));
    }
});

struct First;

kernel!([] First, |_: S, step, registers, live, _| {
    let (size, active) = (step.detail as usize, registers.at(Register::ACTIVE));
    for first in Groups::new(live, size) {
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

#[inline(always)]
fn combine<O: Operation>(a: O::A, b: O::A) -> O::A {
    O::A::from_raw(O::apply(a, O::B::from_raw(b.to_raw()), O::C::default()).to_raw())
}

/// Folds the active lanes of each group in order. Shows `visit` each lane with the sums before and after it, and
/// `finish` each group's first lane with its total.
#[inline(always)]
unsafe fn fold<O: Operation>(
    step: &Step,
    registers: Registers,
    live: u32,
    mut visit: impl FnMut(usize, O::A, O::A),
    mut finish: impl FnMut(usize, O::A),
) {
    // SAFETY: the operands are a vector and a scalar of the op's type.
    unsafe {
        let (size, values, identity) =
            (step.detail as usize, registers.at::<O::A>(step.args[0]), get(registers, step.args[1]));
        for first in Groups::new(live, size) {
            let mut sum = identity;
            for start in (0..size.div_ceil(GRANULE)).map(|granule| first + granule * GRANULE) {
                let mut add = |bit: usize| {
                    let next = combine::<O>(sum, values.add(start + bit).read());
                    visit(start + bit, std::mem::replace(&mut sum, next), next);
                };
                match bits(registers.at(Register::ACTIVE), start, size) {
                    u32::MAX => (0..GRANULE).for_each(&mut add),
                    active => Bits(active).for_each(&mut add),
                }
            }
            finish(first, sum);
        }
    }
}

unsafe fn reduce<O: Operation>(step: &Step, registers: Registers, live: u32, _: &mut Environment<'_>) {
    let size = step.detail as usize;
    // SAFETY: see the parent module.
    unsafe { fold::<O>(step, registers, live, |_, _, _| {}, |first, sum| fill(step, registers, first, size, sum)) }
}

unsafe fn scan<O: Operation, const INCLUSIVE: bool>(
    step: &Step,
    registers: Registers,
    live: u32,
    _: &mut Environment<'_>,
) {
    let results = registers.at::<O::A>(step.result);
    // SAFETY: see the parent module.
    unsafe {
        let visit = |lane, before, after| results.add(lane).write(if INCLUSIVE { after } else { before });
        fold::<O>(step, registers, live, visit, |_, _| {});
    }
}

/// Reduces groups of whole granules by halving, which vectorises.
struct Tree<O>(std::marker::PhantomData<O>);

kernel!([O: Operation] Tree<O>, |_: S, step, registers, live, _| {
    let (size, values, identity) = (step.detail as usize, registers.at::<O::A>(step.args[0]), get(registers, step.args[1]));
    for first in Groups::new(live, size) {
        let mut total = identity;
        for granule in first / GRANULE..(first + size) / GRANULE {
            let (mut lanes, active) = (values.cast::<[O::A; GRANULE]>().add(granule).read(), registers.active(granule));
            if active != u32::MAX {
                Bits(!active).for_each(|bit| lanes[bit] = identity);
            }
            let [sum] = halve::<O, 1>(&halve::<O, 2>(&halve::<O, 4>(&halve::<O, 8>(&halve::<O, 16>(&lanes)))));
            total = combine::<O>(total, sum);
        }
        fill(step, registers, first, size, total);
    }
});

#[inline(always)]
fn halve<O: Operation, const N: usize>(lanes: &[O::A]) -> [O::A; N] {
    let mut half = [O::A::default(); N];
    for lane in 0..N {
        half[lane] = combine::<O>(lanes[lane], lanes[lane + N]);
    }
    half
}
