//! Reads one vector of a load through its family's pointers.
//!
//! Reads go up to two vectors past the last byte that they need, which the padding after every
//! region allows.

use iced_x86::Register::*;
use iced_x86::{Code, MemoryOperand, Register};

use super::{Aside, Assembler};
use crate::allocate::AllocatedInst;
use crate::cover::{Cover, ReadForm, Spot};
use crate::encoder::{asm, at, indexed};
use crate::machine::*;
use crate::pattern::Pattern;
use crate::width::Width;

/// The pointers of the groups that one vector has.
const POINTERS: [Register; 4] = [R8, R9, R10, R11];

/// Where the lanes of a vector lie.
#[derive(Clone, Copy)]
enum LaneAddresses<'a> {
    At(&'a [Spot]),
    /// Their offsets from the only pointer are at this place in the frame.
    Listed(u32),
}

impl<'a> Assembler<'a> {
    pub(super) fn load_vector(
        &mut self,
        operation: &'a AllocatedInst,
        site: &LoadSite<'_>,
        copy: u32,
        displacement: u32,
        size: u32,
    ) {
        let lanes = self.width.lanes();
        let group = site.pattern.group(self.width);
        let first = copy * lanes / group;
        let Aside { start, resume, .. } = self.aside(operation);
        for (number, pointer) in (first..first + lanes.div_ceil(group)).zip(POINTERS) {
            asm!(
                self.out,
                Mov_r64_rm64,
                pointer,
                at(RSP, site.pointers + 8 * number)
            );
            asm!(self.out, Test_rm64_r64, pointer, pointer);
            self.out.jump(Code::Je_rel32_64, start);
        }
        let results = &operation.results[..];
        let words = (0..size.div_ceil(4))
            .map(|word| displacement + 4 * word)
            .zip(results.iter().copied());
        match (
            site.pattern.spots(site.family, copy, self.width),
            site.survey,
        ) {
            (Some(mut spots), _) => {
                spots.iter_mut().for_each(|spot| spot.pointer -= first);
                match Cover::new(&spots, size, self.width) {
                    Some(cover) => words.for_each(|(displacement, result)| {
                        self.read_cover(&cover, displacement, result)
                    }),
                    Option::None => {
                        self.read_by_lane(LaneAddresses::At(&spots), displacement, results)
                    }
                }
            }
            (_, Some(survey)) if *site.pattern == Pattern::Scattered => self.read_by_lane(
                LaneAddresses::Listed(survey.leaders + 4 * copy * lanes),
                displacement,
                results,
            ),
            _ => words.for_each(|(displacement, result)| {
                self.read_window(site, operation.args[0], displacement, result)
            }),
        }
        self.out.bind(resume);
    }

    /// Fills `lanes` of `result` by `opcode`, which reads memory, and the indices in a register if
    /// it has those.
    fn merge(
        &mut self,
        result: u8,
        lanes: Option<u32>,
        opcode: Opcode,
        indices: Option<u8>,
        memory: MemoryOperand,
    ) {
        let blends = lanes.filter(|_| self.width == Width::Ymm);
        if let Some(lanes) = lanes.filter(|_| self.width == Width::Zmm) {
            let mask = self.out.constant(&[lanes]);
            asm!(self.out, VEX_Kmovw_kr_km16, K1, mask);
            self.out.under(K1);
        }
        let code = opcode.at(self.width);
        let to = self.vector(if blends.is_some() { 0 } else { result });
        match indices {
            Some(indices) => asm!(self.out, { code }, to, self.vector(indices), memory),
            Option::None => asm!(self.out, { code }, to, memory),
        }
        if let Some(lanes) = blends {
            asm!(
                self.out,
                VEX_Vpblendd_ymm_ymm_ymmm256_imm8,
                self.vector(result),
                self.vector(result),
                YMM0,
                lanes
            );
        }
    }

    fn read_cover(&mut self, cover: &Cover, displacement: u32, result: u8) {
        for (number, piece) in cover.pieces.iter().enumerate() {
            let (opcode, indices, lead) = match piece.form {
                ReadForm::Broadcast => (BROADCAST, Option::None, 0),
                ReadForm::Direct(lead) => (LOAD, Option::None, lead),
                ReadForm::Permute(ref words) => {
                    let words = self.out.constant(words);
                    self.load(1, words);
                    (PERMUTE, Some(1), 0)
                }
            };
            let memory = at(
                POINTERS[piece.start.pointer as usize],
                i64::from(piece.start.distance + displacement) - i64::from(4 * lead),
            );
            self.merge(
                result,
                (number > 0 || lead > 0).then_some(piece.lanes),
                opcode,
                indices,
                memory,
            );
        }
        if cover.shifts.iter().any(|&shift| shift != 0) {
            let shifts = self.out.constant(&cover.shifts);
            asm!(
                self.out,
                { SHR.at(self.width) },
                self.vector(result),
                self.vector(result),
                shifts
            );
        }
    }

    fn read_window(&mut self, site: &LoadSite<'_>, distances: u8, displacement: u32, result: u8) {
        let lanes = self.width.lanes();
        let group = site.pattern.group(self.width);
        let to = self.vector(result);
        if site.pattern.bounds(site.family).span >= 4 * lanes {
            return self.read_double_window(
                distances,
                [0, 4 * lanes].map(|half| at(R8, displacement + half)),
                result,
            );
        }
        // A narrow element comes with the word that holds it, and is then shifted down.
        let is_narrow = site.family.element() < 4;
        if is_narrow {
            self.plain(SHR_BY, self.vector(1), &[distances], Some(2));
        }
        for (first, pointer) in (0..lanes).step_by(group as usize).zip(POINTERS) {
            let own = (first > 0).then(|| ((1 << group) - 1) << first);
            self.merge(
                result,
                own,
                PERMUTE,
                Some(if is_narrow { 1 } else { distances }),
                at(pointer, displacement),
            );
        }
        if is_narrow {
            self.plain(SHL_BY, self.vector(0), &[distances], Some(30));
            self.plain(SHR_BY, self.vector(0), &[0], Some(27));
            self.plain(SHR, to, &[result, 0], Option::None);
        }
    }

    fn read_double_window(&mut self, distances: u8, [low, high]: [MemoryOperand; 2], result: u8) {
        let to = self.vector(result);
        let indices = self.vector(distances);
        if self.width == Width::Zmm {
            self.load(result, low);
            return asm!(
                self.out,
                EVEX_Vpermt2d_zmm_k1z_zmm_zmmm512b32,
                to,
                indices,
                high
            );
        }
        asm!(self.out, { PERMUTE.ymm }, YMM0, indices, low);
        asm!(self.out, { PERMUTE.ymm }, YMM1, indices, high);
        self.plain(SHL_BY, to, &[distances], Some(28));
        asm!(
            self.out,
            VEX_Vblendvps_ymm_ymm_ymmm256_ymm,
            to,
            YMM0,
            YMM1,
            to
        );
    }

    /// A lane's memory, which is valid until the next is asked for.
    fn lane(&mut self, lanes: LaneAddresses<'_>, lane: u32, displacement: u32) -> MemoryOperand {
        match lanes {
            LaneAddresses::At(spots) => at(
                POINTERS[spots[lane as usize].pointer as usize],
                spots[lane as usize].distance + displacement,
            ),
            LaneAddresses::Listed(offsets) => {
                asm!(self.out, Mov_r32_rm32, EAX, at(RSP, offsets + 4 * lane));
                indexed(R8, RAX, 1, displacement)
            }
        }
    }

    /// Loads from each lane beat the gather instruction of most processors. `results` are one word,
    /// or four.
    fn read_by_lane(&mut self, lanes: LaneAddresses<'_>, displacement: u32, results: &[u8]) {
        match *results {
            [a, b, c, d] => self.read_runs(lanes, displacement, [a, b, c, d]),
            _ => self.read_words(lanes, displacement, results[0]),
        }
    }

    /// Reads 16 bytes for each lane, and transposes them.
    fn read_runs(&mut self, lanes: LaneAddresses<'_>, displacement: u32, results: [u8; 4]) {
        let [a, b, c, d] = results;
        // Where each four lanes are neighbours, whole vectors serve as rows, and only leave the
        // lanes out of order.
        let are_neighbours = |four: &[Spot]| {
            (0..).zip(four).all(|(at, spot)| {
                spot.pointer == four[0].pointer && spot.distance == four[0].distance + 16 * at
            })
        };
        let is_packed = self.width == Width::Zmm
            && matches!(lanes, LaneAddresses::At(spots) if spots.chunks(4).all(are_neighbours));
        for (row, result) in (0..).zip(results) {
            if is_packed {
                let memory = self.lane(lanes, 4 * row, displacement);
                self.load(result, memory);
            } else {
                self.read_row(lanes, row, displacement, result);
            }
        }
        let steps = [
            (UNPACK_LOW, 0, [a, b]),
            (UNPACK_HIGH, b, [a, b]),
            (UNPACK_LOW, 1, [c, d]),
            (UNPACK_HIGH, d, [c, d]),
            (UNPACK_LOW_PAIRS, a, [0, 1]),
            (UNPACK_LOW_PAIRS, c, [b, d]),
            (UNPACK_HIGH_PAIRS, d, [b, d]),
            (UNPACK_HIGH_PAIRS, b, [0, 1]),
        ];
        steps.into_iter().for_each(|(opcode, to, args)| {
            self.plain(opcode, self.vector(to), &args, Option::None)
        });
        if is_packed {
            let order = self.out.constant(&std::array::from_fn::<_, 16, _>(|lane| {
                (lane % 4 * 4 + lane / 4) as u32
            }));
            self.load(0, order);
            results
                .iter()
                .for_each(|&word| self.plain(PERMUTE, self.vector(word), &[0, word], Option::None));
        }
    }

    /// Reads one word for each lane.
    fn read_words(&mut self, lanes: LaneAddresses<'_>, displacement: u32, result: u8) {
        let to = self.vector(result);
        for first in (0..self.width.lanes()).step_by(8) {
            let eight = if self.width == Width::Ymm { to } else { YMM0 };
            for lane in 0..8 {
                let memory = self.lane(lanes, first + lane, displacement);
                asm!(
                    self.out,
                    { BROADCAST.ymm },
                    if lane == 0 { eight } else { YMM1 },
                    memory
                );
                if lane > 0 {
                    asm!(
                        self.out,
                        VEX_Vpblendd_ymm_ymm_ymmm256_imm8,
                        eight,
                        eight,
                        YMM1,
                        1u32 << lane
                    );
                }
            }
            match first {
                _ if self.width == Width::Ymm => {}
                0 => asm!(self.out, { LOAD.zmm }, to, ZMM0),
                _ => asm!(
                    self.out,
                    EVEX_Vinserti32x8_zmm_k1z_zmm_ymmm256_imm8,
                    to,
                    to,
                    YMM0,
                    1
                ),
            }
        }
    }

    /// Fills each four lanes of `result` with 16 bytes from the one of those lanes that has the
    /// number `row`.
    fn read_row(&mut self, lanes: LaneAddresses<'_>, row: u32, displacement: u32, result: u8) {
        const FIRST: Opcode = Opcode {
            ymm: Code::VEX_Vbroadcasti128_ymm_m128,
            zmm: Code::EVEX_Vbroadcasti32x4_zmm_k1z_m128,
        };
        const INSERT: Opcode = Opcode {
            ymm: Code::VEX_Vinserti128_ymm_ymm_xmmm128_imm8,
            zmm: Code::EVEX_Vinserti32x4_zmm_k1z_zmm_xmmm128_imm8,
        };
        for quarter in 0..self.width.lanes() / 4 {
            let to = self.vector(result);
            let memory = self.lane(lanes, 4 * quarter + row, displacement);
            match quarter {
                0 => asm!(self.out, { FIRST.at(self.width) }, to, memory),
                _ => asm!(self.out, { INSERT.at(self.width) }, to, to, memory, quarter),
            }
        }
    }
}
