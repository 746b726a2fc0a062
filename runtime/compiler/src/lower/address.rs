//! Keeps accesses through device addresses from wrapping at 4 GiB.
//!
//! An access names its memory by an allocation's key and a 32-bit offset. That offset is only the
//! low half of the address, so by itself it would reach the allocation again every 4 GiB. Each
//! access therefore tests whether its whole address is *near*: within the 4 GiB in which the offset
//! says all. A far access is treated as out of bounds.
//!
//! ```text
//!         far | MARGIN | allocation, at most 4 GiB - 2 MARGIN | MARGIN | far
//!             |<----------------------- near ----------------------->|
//! ```
//!
//! The margins let the members of a struct and the components of a vector share one test, so they
//! are still merged into one access. Indices are tested in 32 bits, which machine code can do, and
//! leave the key as uniform as it was.

use hornito_base::address::{HIGH_HALF, SLOT_SHIFT};
use hornito_base::limits::ALLOCATION_SIZE;
use hornito_ir::{Builder, Function, Op, Ty, Value, Values, build};
use smallvec::SmallVec;

const MARGIN: u64 = ((1 << 32) - ALLOCATION_SIZE) / 2;
/// A constant below this may be added to an address after its test. The sum stays out of bounds if
/// the address is far.
const REACH: u32 = MARGIN as u32 / 4;
/// An offset that is beyond any buffer, and stays so when a few times [`REACH`] is added.
pub(super) const FAR_OFFSET: u32 = ALLOCATION_SIZE as u32;
/// How many additions of an address are taken apart. What remains is computed in 64 bits.
const MOST_ADDENDS: usize = 8;

/// The scalars of the physical pointer at `address`.
pub(super) fn physical_pointer(b: &mut Builder, address: Value) -> Values {
    Values::from_slice(&[allocation(b, address), build!(b, Low(address)), address])
}

/// The key of the allocation that `address` belongs to.
pub(super) fn allocation(b: &mut Builder, address: Value) -> Value {
    build!(b, UShr(High(address), { b.word(SLOT_SHIFT - 32) }))
}

/// The test of one address.
#[derive(Clone, Copy)]
pub(super) struct Guard {
    pub is_near: Value,
    /// Whether a 32-bit index leads to the address.
    pub is_indexed: bool,
    /// The constant part of the address, which the test leaves out.
    displacement: u32,
}

impl Guard {
    pub fn new(b: &mut Builder, key: Value, address: Value) -> Self {
        let AddressSum {
            base,
            terms,
            constant,
        } = AddressSum::of(&b.function, key, address);
        let displacement = if constant < REACH.into() { constant } else { 0 };
        // With the margin added, the near addresses are those whose high half is the allocation's
        // own.
        let base = build!(
            b,
            IAdd(base, {
                b.constant(Ty::Long, (constant - displacement).wrapping_add(MARGIN))
            })
        );
        let own_high = build!(
            b,
            Or(Shl(key, { b.word(SLOT_SHIFT - 32) }), { b.word(HIGH_HALF) })
        );
        let is_near = match terms[..] {
            [term] if term.stride.is_power_of_two() && term.stride <= MARGIN => {
                is_index_near(b, base, own_high, term)
            }
            _ => build!(b, IEqual({ high_half(b, base, &terms) }, own_high)),
        };
        Self {
            is_near,
            is_indexed: !terms.is_empty(),
            displacement: displacement as u32,
        }
    }

    /// `offset` where the address is near, and otherwise one that is out of bounds. The checker
    /// judges alignment by the offset, so it needs the low bits kept.
    pub fn apply(self, b: &mut Builder, offset: Value, keeps_low_bits: bool) -> Value {
        let displacement = b.word(self.displacement);
        let tested = build!(b, ISub(offset, displacement));
        let kept_bits = b.word(if keeps_low_bits { REACH - 1 } else { 0 });
        let far = build!(b, Or(And(tested, kept_bits), { b.word(FAR_OFFSET) }));
        build!(b, IAdd(Select({ self.is_near }, tested, far), displacement))
    }
}

/// A signed 32-bit index, times a number of bytes.
#[derive(Clone, Copy)]
struct ScaledIndex {
    index: Value,
    stride: u64,
}

impl ScaledIndex {
    fn of(function: &Function, value: Value) -> Option<Self> {
        let shifted = function
            .with_constant(value, Op::Shl)
            .map(|(index, count)| (index, 1 << (count % 64)));
        let (wide_index, stride) = shifted
            .or(function.with_constant(value, Op::IMul))
            .unwrap_or((value, 1));
        let [index] = function.operands(wide_index, Op::SExtend)?;
        Some(Self { index, stride })
    }
}

/// An address as access chains have made it: a 64-bit base, plus terms, plus a constant.
struct AddressSum {
    base: Value,
    terms: SmallVec<[ScaledIndex; 2]>,
    constant: u64,
}

impl AddressSum {
    fn of(function: &Function, key: Value, address: Value) -> Self {
        // The address that the key came from has been computed in 64 bits anyway, so nothing is
        // gained by splitting it.
        let keyed = function
            .with_constant(key, Op::UShr)
            .and_then(|(high, _)| function.operands(high, Op::High));
        let keyed = keyed.map(|[address]| {
            function
                .with_constant(address, Op::IAdd)
                .map_or(address, |(base, _)| base)
        });
        let mut sum = Self {
            base: address,
            terms: SmallVec::new(),
            constant: 0,
        };
        for _ in 0..MOST_ADDENDS {
            let Some([left, right]) = function
                .operands(sum.base, Op::IAdd)
                .filter(|_| Some(sum.base) != keyed)
            else {
                break;
            };
            if let Some(constant) = function.constant(right) {
                sum.constant = sum.constant.wrapping_add(constant);
                sum.base = left;
            } else if let Some(term) = ScaledIndex::of(function, right) {
                sum.terms.push(term);
                sum.base = left;
            } else if let Some(term) = ScaledIndex::of(function, left) {
                sum.terms.push(term);
                sum.base = right;
            } else {
                break;
            }
        }
        sum
    }
}

/// Whether `base` plus `term`, whose stride is a power of two, has the high half `own_high`.
///
/// The indices for which it does are one range. That depends on the base alone, so it is usually
/// worked out once for a dispatch, and each invocation is left with an addition and a comparison.
fn is_index_near(b: &mut Builder, base: Value, own_high: Value, term: ScaledIndex) -> Value {
    let shift = term.stride.ilog2();
    let position = build!(
        b,
        SShr(Pack(Low(base), ISub(High(base), own_high)), {
            b.word(shift)
        })
    );
    let first = build!(b, ISub({ b.int(base, 0) }, position));
    let end = build!(b, IAdd(first, { b.int(base, 1 << (32 - shift)) }));
    let [first, end] = [first, end].map(|index| {
        let raised = build!(b, SMax(index, { b.int(base, -1 << 31) }));
        build!(b, SMin(raised, { b.int(base, 1 << 31) }))
    });
    // A range of 2^32 indices loses its last, which lies in the margin.
    let count = build!(
        b,
        Low(UMin(ISub(end, first), { b.int(base, u32::MAX.into()) }))
    );
    // This is `index - first < count`, unsigned. AVX2 compares only signed numbers, so both sides
    // are moved by 2^31.
    let bias = build!(b, ISub(0x8000_0000, Low(first)));
    build!(
        b,
        SLess(IAdd({ term.index }, bias), Xor(count, 0x8000_0000))
    )
}

/// The high half of `base` plus `terms`, from 32-bit operations.
fn high_half(b: &mut Builder, base: Value, terms: &[ScaledIndex]) -> Value {
    let mut low = build!(b, Low(base));
    let mut high = build!(b, High(base));
    // The outermost index comes first, since it is the likeliest to be uniform or the same
    // throughout a loop.
    for &ScaledIndex { index, stride } in terms.iter().rev() {
        let stride_low = b.word(stride as u32);
        let stride_high = b.word((stride >> 32) as u32);
        let sign = build!(b, SShr(index, 31));
        let product_low = build!(b, IMul(index, stride_low));
        let product_high = build!(
            b,
            IAdd(
                IAdd(UMulHigh(index, stride_low), IMul(sign, stride_low)),
                IMul(index, stride_high)
            )
        );
        low = build!(b, IAdd(low, product_low));
        high = build!(
            b,
            IAdd(
                IAdd(high, product_high),
                Select(ULess(low, product_low), 1, 0)
            )
        );
    }
    high
}

#[cfg(test)]
mod tests {
    use hornito_ir::{Context, Input, Kind};

    use super::*;

    /// Runs `value` with the workgroup counts standing for the indices, and the first workgroup for
    /// the base.
    fn evaluate(function: &Function, value: Value, base: u64, indices: [i32; 3]) -> u64 {
        let inst = &function[value];
        match inst.kind {
            Kind::Const(bits) => bits,
            Kind::Input(Input::FirstWorkgroup(half)) => u64::from((base >> (32 * half)) as u32),
            Kind::Input(Input::WorkgroupCount(axis)) => {
                u64::from(indices[usize::from(axis)] as u32)
            }
            Kind::Op(op) => {
                let operand = |at: usize| {
                    inst.args
                        .get(at)
                        .map_or(0, |&arg| evaluate(function, arg, base, indices))
                };
                op.evaluate(function.is_wide(&inst.args), [0, 1, 2].map(operand))
            }
            kind => panic!("an address has {kind:?}"),
        }
    }

    /// The guarded offset of a chain with these strides, which ends in a member at `constant`.
    fn guarded_offset(strides: &[u64], constant: u64) -> (Function, Value) {
        let mut b = Builder::new(Context::default());
        let [low, high] =
            [0, 1].map(|half| b.emit(Kind::Input(Input::FirstWorkgroup(half)), Ty::Word, &[]));
        let mut address = build!(b, Pack(low, high));
        let key = allocation(&mut b, address);
        for (axis, &stride) in (0..).zip(strides) {
            let index = b.emit(Kind::Input(Input::WorkgroupCount(axis)), Ty::Word, &[]);
            address = build!(
                b,
                IAdd(
                    address,
                    IMul(SExtend(index), { b.constant(Ty::Long, stride) })
                )
            );
        }
        address = build!(b, IAdd(address, { b.constant(Ty::Long, constant) }));
        let wrapped = build!(b, Low(address));
        let offset = Guard::new(&mut b, key, address).apply(&mut b, wrapped, true);
        (b.function, offset)
    }

    #[test]
    fn an_offset_is_within_the_largest_allocation_exactly_if_the_address_is() {
        const START: u64 = 7 << 34 | 1 << 32;
        const CHAINS: &[&[u64]] = &[
            &[],
            &[1],
            &[2],
            &[4],
            &[16],
            &[12],
            &[1 << 15],
            &[1 << 20],
            &[3 << 30],
            &[5 << 32],
            &[48, 4],
            &[7, 64, 1],
        ];
        let mut random = fastrand::Rng::with_seed(1);
        let mut near_an_edge = |scale: u32| {
            let spread = 1 << random.u32(..18);
            (random.i64(-4..12) << scale) + random.i64(-spread..=spread)
        };
        for (strides, constant) in CHAINS
            .iter()
            .flat_map(|strides| [0, 12, 8191, 8192, 1 << 32].map(|constant| (strides, constant)))
        {
            let (function, offset) = guarded_offset(strides, constant);
            for round in 0..1000 {
                // The base stays among the 16 GiB that belong to the allocation.
                let start = near_an_edge(30).clamp(-1 << 32, (3 << 32) - 1);
                let indices = [(); 3].map(|()| near_an_edge(26 + round % 5) as i32);
                let steps = strides
                    .iter()
                    .zip(indices)
                    .map(|(&stride, index)| (stride as i64).wrapping_mul(index.into()));
                let exact = steps.fold(start + constant as i64, i64::wrapping_add) as u64;
                let got = evaluate(&function, offset, START.wrapping_add_signed(start), indices);
                let is_right = if exact < ALLOCATION_SIZE {
                    got == exact
                } else {
                    got >= ALLOCATION_SIZE
                };
                assert!(
                    is_right && got % 256 == exact % 256,
                    "{start} + {indices:?} * {strides:?} + {constant}: {got}"
                );
            }
        }
    }
}
