//! The product of cooperative matrices, straight from register to register. It goes in tiles of a
//! few rows by one vector, so that the sums stay in the processor's registers. Each sum takes its
//! terms in order.

use hornito_ir::{Deal, Product};
use hornito_simd::{Isa, Simd, Task};
use smallvec::SmallVec;

use super::call::CallLanes;
use crate::mask::GRANULE;

/// Enough independent sums to keep the multipliers busy. Every side is a multiple of it.
const HEIGHT: usize = Product::SIDES[0] as usize;
/// The elements of a row that lie side by side even in the smallest subgroup.
const RUN: usize = 4;

/// # Safety
/// `lanes` holds the operands and results of `product`. All have the same length, which is a whole
/// number of granules and of subgroups.
pub(super) unsafe fn perform(isa: Isa, product: Product, lanes: CallLanes<'_, '_>) {
    isa.run(Multiply { product, lanes });
}

/// Only [`perform`] makes one, so the duties listed there hold of it.
struct Multiply<'a, 'b> {
    product: Product,
    lanes: CallLanes<'a, 'b>,
}

/// Where the first subgroup has an element.
#[derive(Clone, Copy)]
struct Element {
    register: *const u32,
    lane: usize,
}

impl Element {
    #[inline(always)]
    fn new(deal: Deal, registers: &[&[u32]], row: usize, column: usize) -> Self {
        let (component, invocation) = deal.holder(row as u32, column as u32);
        Self {
            register: registers[component as usize].as_ptr(),
            lane: invocation as usize,
        }
    }

    /// The elements from this one on, for the subgroup that starts at lane `first`. Where a
    /// subgroup's part of a row `is_short` of a vector, the lanes after it hold anything.
    ///
    /// # Safety
    /// The subgroup is in the batch, and the element starts a vector unless the row is short.
    #[inline(always)]
    unsafe fn vector<S: Simd>(self, simd: S, first: usize, is_short: bool) -> S::Vector {
        let lane = first + self.lane;
        // SAFETY: a register is a whole number of vectors, and this is one of them.
        let whole = unsafe { simd.load(self.register.add(lane / S::LANES * S::LANES).cast()) };
        if is_short {
            simd.permute(whole, simd.add(simd.iota(), simd.splat(lane as u32)))
        } else {
            whole
        }
    }
}

/// What one step of the depth adds to a tile: a column of the left factor times a row of the right
/// one.
struct TileTerm {
    /// The start of each run of the column.
    left: [*const u32; HEIGHT / RUN],
    right: Element,
}

impl Task for Multiply<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let is_short = (self.product.deals()[2].abreast as usize) < S::LANES;
        match (self.product.is_float, is_short) {
            (true, false) => self.multiply::<S, true>(simd, false),
            (true, true) => self.multiply::<S, true>(simd, true),
            (false, _) => self.multiply::<S, false>(simd, is_short),
        }
    }
}

impl Multiply<'_, '_> {
    #[inline(always)]
    fn multiply<S: Simd, const FLOAT: bool>(self, simd: S, is_short: bool) {
        let Self { product, lanes } = self;
        let size = usize::from(product.subgroup_size);
        let [a, b, c] = product.deals();
        let (a_args, rest) = lanes.args.split_at(a.length() as usize);
        let (b_args, addends) = rest.split_at(b.length() as usize);
        // A row of a tile is one vector, or as many elements as a subgroup holds side by side.
        let width = S::LANES.min(c.abreast as usize);
        // A subgroup is active as a whole or not at all.
        let is_active =
            |&first: &usize| lanes.active.0[first / GRANULE] >> (first % GRANULE) & 1 != 0;
        let firsts: SmallVec<[_; 32]> = (0..addends[0].len() / size)
            .map(|subgroup| subgroup * size)
            .filter(is_active)
            .collect();
        let mut terms = SmallVec::<[TileTerm; 32]>::new();
        for top in (0..usize::from(product.rows)).step_by(HEIGHT) {
            for column in (0..usize::from(product.columns)).step_by(width) {
                terms.clear();
                for step in 0..usize::from(product.depth) {
                    let left = std::array::from_fn(|run| {
                        let Element { register, lane } =
                            Element::new(a, a_args, step, top + run * RUN);
                        register.wrapping_add(lane)
                    });
                    terms.push(TileTerm {
                        left,
                        right: Element::new(b, b_args, step, column),
                    });
                }
                let sources: [_; HEIGHT] =
                    std::array::from_fn(|row| Element::new(c, addends, top + row, column));
                let targets: [_; HEIGHT] = std::array::from_fn(|row| {
                    let (component, invocation) = c.holder((top + row) as u32, column as u32);
                    lanes.results[component as usize]
                        .as_mut_ptr()
                        .wrapping_add(invocation as usize)
                });
                for &first in &firsts {
                    // SAFETY: each subgroup lies within the registers, and so does every element
                    // that it holds. A run and `width` elements are side by side, since both divide
                    // the invocations that stand abreast.
                    unsafe {
                        let mut tile = [simd.splat(0); HEIGHT];
                        for (sum, source) in tile.iter_mut().zip(sources) {
                            *sum = source.vector(simd, first, is_short);
                        }
                        for term in &terms {
                            let y = term.right.vector(simd, first, is_short);
                            for (row, sum) in tile.iter_mut().enumerate() {
                                let x =
                                    simd.splat(term.left[row / RUN].add(first + row % RUN).read());
                                *sum = if FLOAT {
                                    simd.float_mul_add(x, y, *sum)
                                } else {
                                    simd.add(simd.mul(x, y), *sum)
                                };
                            }
                        }
                        for (sum, target) in tile.into_iter().zip(targets) {
                            simd.store_masked(
                                target.add(first).cast(),
                                S::ALL >> (S::LANES - width),
                                sum,
                            );
                        }
                    }
                }
            }
        }
    }
}
