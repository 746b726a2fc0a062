//! Operations across a subgroup, which is an aligned run of lanes.

use hornito_ir::ops::{Operation, Visitor};
use hornito_ir::{Scalar, Subgroup};
use hornito_simd::{Bits, Isa, Simd};

use super::arithmetic::get;
use super::kernel;
use super::locate::Vectors;
use crate::interpreter::environment::Environment;
use crate::interpreter::mask::GRANULE;
use crate::interpreter::program::{Step, StepFn};
use crate::interpreter::registers::{Register, Registers};

/// The kernel for `op` with subgroups of `size`, and its step's detail: the size of a group in the
/// low byte, and above it the word of a ballot, or whether a scan is exclusive.
pub(in crate::interpreter) fn kernel(
    isa: Isa,
    op: Subgroup,
    is_wide: bool,
    size: u32,
) -> Option<(StepFn, u32)> {
    struct Pick(Isa, Subgroup);
    impl Visitor for Pick {
        type Output = StepFn;
        fn visit<O: Operation>(self) -> StepFn {
            match self.1 {
                Subgroup::InclusiveScan(_) | Subgroup::ExclusiveScan(_)
                    if size_of::<O::A>() == 4 =>
                {
                    self.0.kernel::<Doubling<O>>()
                }
                Subgroup::InclusiveScan(_) => scan::<O, true>,
                Subgroup::ExclusiveScan(_) => scan::<O, false>,
                Subgroup::Reduce(_, cluster) if usize::from(cluster) >= GRANULE => {
                    self.0.kernel::<Tree<O>>()
                }
                _ => reduce::<O>,
            }
        }
    }
    Some(match op {
        Subgroup::Ballot(word) => (isa.kernel::<Ballot>(), size | u32::from(word) << 8),
        Subgroup::First => (isa.kernel::<First>(), size),
        Subgroup::Shuffle => (isa.kernel::<Shuffle>(), size),
        Subgroup::Reduce(combine, cluster) => (
            combine.visit_combiner(is_wide, Pick(isa, op))?,
            cluster.into(),
        ),
        Subgroup::InclusiveScan(combine) => (combine.visit_combiner(is_wide, Pick(isa, op))?, size),
        Subgroup::ExclusiveScan(combine) => (
            combine.visit_combiner(is_wide, Pick(isa, op))?,
            size | 1 << 8,
        ),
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
        Self {
            granules: Bits(live),
            size,
            lanes: 0..0,
        }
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
    (unsafe { words.add(first / GRANULE).read() }) >> (first % GRANULE)
        & u32::MAX >> GRANULE.saturating_sub(size)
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

/// Folds the active lanes of each group in order. Shows `visit` each lane with the sums before and
/// after it, and `finish` each group's first lane with its total.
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
        let (size, values, identity) = (
            step.detail as usize & 0xff,
            registers.at::<O::A>(step.args[0]),
            get(registers, step.args[1]),
        );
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

unsafe fn reduce<O: Operation>(
    step: &Step,
    registers: Registers,
    live: u32,
    _: &mut Environment<'_>,
) {
    let size = step.detail as usize;
    // SAFETY: see the parent module.
    unsafe {
        fold::<O>(
            step,
            registers,
            live,
            |_, _, _| {},
            |first, sum| fill(step, registers, first, size, sum),
        )
    }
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
        let visit = |lane, before, after| {
            results
                .add(lane)
                .write(if INCLUSIVE { after } else { before })
        };
        fold::<O>(step, registers, live, visit, |_, _| {});
    }
}

/// Scans words a granule at a time: each lane adds the one before it, then the sum two before it,
/// and so on.
struct Doubling<O>(std::marker::PhantomData<O>);

/// A granule as vectors, of which the first `GRANULE / S::LANES` count.
type Granule<S> = [<S as Simd>::Vector; 8];

kernel!([O: Operation] Doubling<O>, |simd: S, step, registers, live, _| {
    if const { size_of::<O::A>() != 4 } {
        return;
    }
    let (size, is_exclusive, count) = (step.detail as usize & 0xff, step.detail >> 8 != 0, GRANULE / S::LANES);
    let (values, results) = (registers.at::<u32>(step.args[0]), registers.at::<u32>(step.result));
    let identity = simd.splat(get(registers, step.args[1]));
    // The total of the group's earlier granules, and the group's first lane.
    let (mut carry, mut group) = (identity, usize::MAX);
    for first in Bits(live).map(|granule| granule * GRANULE) {
        if std::mem::replace(&mut group, first & !(size - 1)) != group {
            carry = identity;
        }
        let (active, mut sums) = (registers.active(first / GRANULE), [identity; 8]);
        for (vector, sum) in sums.iter_mut().enumerate().take(count) {
            let lane = vector * S::LANES;
            *sum = simd.blend(active >> lane & S::ALL, simd.load(values.add(first + lane).cast()), identity);
        }
        add_earlier::<S, O, 1>(simd, &mut sums, identity, size);
        add_earlier::<S, O, 2>(simd, &mut sums, identity, size);
        add_earlier::<S, O, 4>(simd, &mut sums, identity, size);
        add_earlier::<S, O, 8>(simd, &mut sums, identity, size);
        add_earlier::<S, O, 16>(simd, &mut sums, identity, size);
        let before = carry;
        if size > GRANULE {
            sums.iter_mut().take(count).for_each(|sum| *sum = combine_vectors::<S, O>(simd, before, *sum));
            carry = simd.permute(sums[count - 1], simd.splat(S::LANES as u32 - 1));
        }
        let sums = if is_exclusive { earlier::<S, 1>(simd, &sums, before, size) } else { sums };
        for (vector, &sum) in sums.iter().enumerate().take(count) {
            simd.store(results.add(first + vector * S::LANES).cast(), sum);
        }
    }
});

/// For each lane, the value `BY` lanes before it, or `otherwise` if that is in another group or
/// granule.
#[inline(always)]
fn earlier<S: Simd, const BY: usize>(
    simd: S,
    values: &Granule<S>,
    otherwise: S::Vector,
    size: usize,
) -> Granule<S> {
    let (mut shifted, sources) = ([otherwise; 8], simd.sub(simd.iota(), simd.splat(BY as u32)));
    for vector in BY / S::LANES..GRANULE / S::LANES {
        let mut value = simd.permute(values[vector - BY / S::LANES], sources);
        if BY < S::LANES && vector > 0 {
            value = simd.blend(
                (1 << BY) - 1,
                simd.permute(values[vector - 1], sources),
                value,
            );
        }
        let places = simd.and(
            simd.add(simd.iota(), simd.splat((vector * S::LANES) as u32)),
            simd.splat(size as u32 - 1),
        );
        shifted[vector] = simd.blend(simd.above(simd.splat(BY as u32), places), otherwise, value);
    }
    shifted
}

#[inline(always)]
fn add_earlier<S: Simd, O: Operation, const BY: usize>(
    simd: S,
    sums: &mut Granule<S>,
    identity: S::Vector,
    size: usize,
) {
    let shifted = earlier::<S, BY>(simd, sums, identity, size);
    for vector in 0..GRANULE / S::LANES {
        sums[vector] = combine_vectors::<S, O>(simd, shifted[vector], sums[vector]);
    }
}

#[inline(always)]
fn combine_vectors<S: Simd, O: Operation>(simd: S, a: S::Vector, b: S::Vector) -> S::Vector {
    let (mut left, mut right) = ([0u32; 16], [0u32; 16]);
    // SAFETY: no vector has more than 16 lanes.
    unsafe {
        simd.store(left.as_mut_ptr().cast(), a);
        simd.store(right.as_mut_ptr().cast(), b);
        for lane in 0..S::LANES {
            left[lane] = combine::<O>(
                Scalar::from_raw(left[lane].into()),
                Scalar::from_raw(right[lane].into()),
            )
            .to_raw() as u32;
        }
        simd.load(left.as_ptr().cast())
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
