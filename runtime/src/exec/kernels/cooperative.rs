//! The product of cooperative matrices. Each subgroup's operands are gathered into rows, and multiplied a few rows
//! at a time, so that the sums stay in the processor's registers.

use super::call::Lanes;
use crate::exec::environment::Environment;
use crate::exec::mask::GRANULE;
use crate::exec::simd::{Simd, Task};
use crate::ir::{Deal, Product};

/// Enough independent sums to keep the multipliers busy. Every side is a multiple of it.
const HEIGHT: usize = Product::SIDES[0] as usize;
const LONGEST: usize = Product::SIDES[Product::SIDES.len() - 1] as usize;

/// Room for the elements of the largest matrix, in row-major order, and for a vector that overruns the last.
#[derive(Debug)]
#[repr(align(64))]
pub(in crate::exec) struct Matrix([u32; LONGEST * (LONGEST + 1)]);

impl Default for Matrix {
    fn default() -> Self {
        Self([0; _])
    }
}

pub(super) fn perform(product: Product, lanes: Lanes<'_, '_>, environment: &mut Environment<'_>) {
    environment.program.isa.run(Multiply { product, lanes, matrices: environment.matrices() });
}

struct Multiply<'a, 'b> {
    product: Product,
    lanes: Lanes<'a, 'b>,
    matrices: &'a mut [Matrix; 3],
}

impl Task for Multiply<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Self { product, lanes, matrices: [a, b, sums] } = self;
        let (size, deals) = (usize::from(product.subgroup_size), product.deals());
        let (a_args, rest) = lanes.args.split_at(deals[0].length() as usize);
        let (b_args, addends) = rest.split_at(deals[1].length() as usize);
        // A subgroup is active as a whole or not at all.
        let is_active = |&first: &usize| lanes.active.0[first / GRANULE] >> (first % GRANULE) & 1 != 0;
        for first in (0..addends[0].len() / size).map(|subgroup| subgroup * size).filter(is_active) {
            for (deal, args, matrix) in [(deals[0], a_args, &mut *a), (deals[1], b_args, b), (deals[2], addends, sums)]
            {
                for (component, arg) in (0..).zip(args) {
                    let (start, step) = rows_of(deal, component);
                    copy(deal, (&arg[first..], deal.abreast as usize), (&mut matrix.0[start..], step));
                }
            }
            match product.is_float {
                true => multiply::<S, true>(simd, product, a, b, sums),
                false => multiply::<S, false>(simd, product, a, b, sums),
            }
            for (component, result) in (0..).zip(&mut *lanes.results) {
                let (start, step) = rows_of(deals[2], component);
                copy(deals[2], (&sums.0[start..], step), (&mut result[first..], deals[2].abreast as usize));
            }
        }
    }
}

/// Where a component lies in a [`Matrix`] for the first band, and the distance from one band to the next.
#[inline(always)]
fn rows_of(deal: Deal, component: u32) -> (usize, usize) {
    let (row, column) = deal.position(component);
    ((row * deal.width + column) as usize, (deal.band_height * deal.width) as usize)
}

/// Copies one component of each band. Each side comes with its distance from one band to the next.
#[inline(always)]
fn copy(deal: Deal, (source, source_step): (&[u32], usize), (target, target_step): (&mut [u32], usize)) {
    for band in 0..deal.bands as usize {
        let (source, target) = (&source[band * source_step..], &mut target[band * target_step..]);
        // A constant length makes a move of what would be a call.
        match deal.abreast as usize {
            16 => target[..16].copy_from_slice(&source[..16]),
            8 => target[..8].copy_from_slice(&source[..8]),
            length => target[..length].copy_from_slice(&source[..length]),
        }
    }
}

/// Adds the transpose of `a` times `b` to `sums`, in tiles of [`HEIGHT`] rows by one vector. Each sum takes its terms
/// in order, whatever the instruction set.
#[inline(always)]
fn multiply<S: Simd, const FLOAT: bool>(simd: S, product: Product, a: &Matrix, b: &Matrix, sums: &mut Matrix) {
    let [rows, columns, depth] = [product.rows, product.columns, product.depth].map(usize::from);
    assert!(rows.max(columns).max(depth) <= LONGEST);
    // A vector that is wider than the matrix runs on into the next row, and those lanes are thrown away.
    let wanted = S::ALL >> S::LANES.saturating_sub(columns);
    let (a, b, sums) = (a.0.as_ptr(), b.0.as_ptr(), sums.0.as_mut_ptr());
    for top in (0..rows / HEIGHT).map(|tile| tile * HEIGHT) {
        for left in (0..columns.div_ceil(S::LANES)).map(|tile| tile * S::LANES) {
            // SAFETY: no side is longer than `LONGEST`, and each vector starts at an element of its matrix.
            unsafe {
                let mut tile = [simd.splat(0); HEIGHT];
                for (row, sum) in (top..).zip(&mut tile) {
                    *sum = simd.load(sums.add(row * columns + left).cast());
                }
                for step in 0..depth {
                    let y = simd.load(b.add(step * columns + left).cast());
                    for (row, sum) in (top..).zip(&mut tile) {
                        let x = simd.splat(a.add(step * rows + row).read());
                        *sum = if FLOAT { simd.float_mul_add(x, y, *sum) } else { simd.add(simd.mul(x, y), *sum) };
                    }
                }
                for (row, sum) in (top..).zip(tile) {
                    simd.store_masked(sums.add(row * columns + left).cast(), wanted, sum);
                }
            }
        }
    }
}
