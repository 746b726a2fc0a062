//! Vector instructions, and the places where AVX2 and AVX-512 differ.

use iced_x86::Register::*;
use iced_x86::{Code, MemoryOperand, Register};

use super::{ACTIVE, Assembler, FILE, low_half};
use crate::allocate::ValuePlace;
use crate::encoder::{asm, at};
use crate::machine::{AND, BROADCAST, EQUAL, Kind, LOAD, Opcode, Source, XOR};
use crate::region::Operand;
use crate::width::Width;

/// A one in each lane's own bit position, for turning a mask into a vector.
const LANE_BITS: [u32; 8] = [1, 2, 4, 8, 16, 32, 64, 128];

impl Assembler<'_> {
    pub(super) fn fetch(&mut self, register: u8, from: &Source) {
        let width = self.width;
        let to = self.vector(register);
        match *from {
            Source::Table(ref words) => {
                let words = self.out.constant(words);
                self.load(register, words);
            }
            Source::Frame(offset) => asm!(self.out, { BROADCAST.at(width) }, to, at(RSP, offset)),
            Source::Outside(Operand::Words(home), copy) => {
                self.load(register, self.words(home, copy))
            }
            Source::Outside(Operand::Scalar(home), _) => {
                asm!(self.out, { BROADCAST.at(width) }, to, at(FILE, home))
            }
            Source::Outside(Operand::Constant(word), _) => self.broadcast(register, word),
            Source::Outside(Operand::Mask(home), copy) if width == Width::Zmm => {
                asm!(self.out, VEX_Kmovw_kr_km16, K1, self.bits(home, copy));
                asm!(self.out, EVEX_Vpmovm2d_zmm_kr, to, K1);
            }
            Source::Outside(Operand::Mask(home), copy) => {
                asm!(
                    self.out,
                    VEX_Vpbroadcastb_ymm_xmmm8,
                    to,
                    self.bits(home, copy)
                );
                self.spread_bits(to);
            }
            Source::Outside(Operand::Made(_), _) => unreachable!("it is not outside the region"),
        }
    }

    pub(super) fn broadcast(&mut self, register: u8, word: u32) {
        let word = self.out.constant(&[word]);
        asm!(
            self.out,
            { BROADCAST.at(self.width) },
            self.vector(register),
            word
        );
    }

    /// With AVX2, turns a mask that is in every lane into a boolean.
    fn spread_bits(&mut self, register: Register) {
        let bits = self.out.constant(&LANE_BITS);
        asm!(self.out, { AND.ymm }, register, register, bits);
        asm!(self.out, { EQUAL.ymm }, register, register, bits);
    }

    pub(super) fn constant(&self, place: ValuePlace) -> Option<u32> {
        let ValuePlace::Source(value) = place else {
            return Option::None;
        };
        if let Some(Source::Outside(Operand::Constant(word), _)) = self.body.sources[value] {
            Some(word)
        } else {
            Option::None
        }
    }

    /// Reads the first lane of a value into a general register of 32 bits.
    pub(super) fn scalar(&mut self, to: Register, place: ValuePlace) {
        const EXTRACT: Opcode = Opcode {
            ymm: Code::VEX_Vmovd_rm32_xmm,
            zmm: Code::EVEX_Vmovd_rm32_xmm,
        };
        let source = if let ValuePlace::Source(value) = place {
            self.body.sources[value].as_ref()
        } else {
            Option::None
        };
        match (place, source) {
            (_, Some(&Source::Outside(Operand::Constant(word), _))) => {
                asm!(self.out, Mov_r32_imm32, to, word)
            }
            (_, Some(&Source::Outside(Operand::Scalar(home), _))) => {
                asm!(self.out, Mov_r32_rm32, to, at(FILE, home))
            }
            (ValuePlace::Slot(slot), _) => asm!(self.out, Mov_r32_rm32, to, self.slot(slot)),
            _ => {
                let register = self.in_register(place, 0);
                asm!(
                    self.out,
                    { EXTRACT.at(self.width) },
                    to,
                    XMM0 + u32::from(register)
                );
            }
        }
    }

    /// Reads a boolean into a general register of 32 bits, as a bit for each lane.
    fn vector_bits(&mut self, to: Register, place: ValuePlace) {
        let register = self.in_register(place, 0);
        if self.width == Width::Ymm {
            return asm!(self.out, VEX_Vmovmskps_r32_ymm, to, self.vector(register));
        }
        asm!(self.out, EVEX_Vpmovd2m_kr_zmm, K1, self.vector(register));
        asm!(self.out, VEX_Kmovw_r32_kr, to, K1);
    }

    /// The same for all vectors of the chunk, into a register of 64 bits. Overwrites `RCX`.
    pub(super) fn chunk_bits(&mut self, to: Register, places: impl Iterator<Item = ValuePlace>) {
        for (copy, place) in (0..).zip(places) {
            self.vector_bits(if copy == 0 { low_half(to) } else { ECX }, place);
            if copy > 0 {
                asm!(self.out, Shl_rm64_imm8, RCX, copy * self.width.lanes());
                asm!(self.out, Or_r64_rm64, to, RCX);
            }
        }
    }

    /// Leaves in `EAX` the active lanes of a vector in which any predicate holds, and sets the zero
    /// flag if none.
    pub(super) fn needed_lanes(&mut self, copy: u32, predicate: Option<ValuePlace>) {
        asm!(
            self.out,
            VEX_Rorx_r64_rm64_imm8,
            RAX,
            ACTIVE,
            copy * self.width.lanes()
        );
        match predicate {
            Some(predicate) => {
                self.vector_bits(ECX, predicate);
                asm!(self.out, And_r32_rm32, EAX, ECX);
            }
            Option::None => asm!(
                self.out,
                And_EAX_imm32,
                EAX,
                (1u32 << self.width.lanes()) - 1
            ),
        }
    }

    pub(super) fn keep(&mut self, home: Operand, copy: u32, register: u8) {
        match home {
            Operand::Mask(home) if self.width == Width::Zmm => {
                asm!(self.out, EVEX_Vpmovd2m_kr_zmm, K1, self.vector(register));
                asm!(self.out, VEX_Kmovw_m16_kr, self.bits(home, copy), K1);
            }
            Operand::Mask(home) => {
                self.vector_bits(EAX, ValuePlace::Register(register));
                asm!(self.out, Mov_rm8_r8, self.bits(home, copy), AL);
            }
            Operand::Words(home) => self.store(self.words(home, copy), register),
            _ => unreachable!("only varying values are kept"),
        }
    }

    /// Writes the lanes that have a bit in `EDX`.
    pub(super) fn store_lanes(&mut self, to: MemoryOperand, place: ValuePlace) {
        let register = self.in_register(place, 1);
        if self.width == Width::Zmm {
            asm!(self.out, VEX_Kmovw_kr_r32, K1, EDX);
            self.out.under(K1);
            return self.store(to, register);
        }
        asm!(self.out, VEX_Vmovd_xmm_rm32, XMM0, EDX);
        asm!(self.out, { BROADCAST.ymm }, YMM0, XMM0);
        self.spread_bits(YMM0);
        // A blend, since some processors take dozens of cycles over a masked store. It reads memory
        // where the mask is set.
        let ones = self.out.constant(&[u32::MAX; 8]);
        asm!(self.out, { XOR.ymm }, YMM0, YMM0, ones);
        asm!(
            self.out,
            VEX_Vblendvps_ymm_ymm_ymmm256_ymm,
            YMM0,
            self.vector(register),
            to,
            YMM0
        );
        self.store(to, 0);
    }

    /// Clears the zero flag if two registers differ.
    pub(super) fn test_difference(&mut self, a: u8, b: u8) {
        const IS_NOT_EQUAL: u32 = 4;
        if self.width == Width::Ymm {
            self.plain(XOR, YMM0, &[a, b], Option::None);
            return asm!(self.out, VEX_Vptest_ymm_ymmm256, YMM0, YMM0);
        }
        asm!(
            self.out,
            EVEX_Vpcmpd_kr_k1_zmm_zmmm512b32_imm8,
            K1,
            self.vector(a),
            self.vector(b),
            IS_NOT_EQUAL
        );
        asm!(self.out, VEX_Kortestw_kr_kr, K1, K1);
    }

    /// Right after [`Self::test_difference`], gives a bit for each lane that differed, and maybe
    /// others above them.
    pub(super) fn different_lanes(&mut self, to: Register, a: u8, b: u8) {
        if self.width == Width::Zmm {
            return asm!(self.out, VEX_Kmovw_r32_kr, to, K1);
        }
        self.plain(EQUAL, YMM0, &[a, b], Option::None);
        self.vector_bits(to, ValuePlace::Register(0));
        asm!(self.out, Not_rm32, to);
    }

    pub(super) fn plain(
        &mut self,
        opcode: Opcode,
        result: Register,
        args: &[u8],
        immediate: Option<u8>,
    ) {
        let code = opcode.at(self.width);
        let a = self.vector(args[0]);
        match (
            args.get(1).map(|&b| self.vector(b)),
            immediate.map(u32::from),
        ) {
            (Some(b), Some(immediate)) => asm!(self.out, { code }, result, a, b, immediate),
            (Some(b), _) => asm!(self.out, { code }, result, a, b),
            (_, Some(immediate)) => asm!(self.out, { code }, result, a, immediate),
            _ => asm!(self.out, { code }, result, a),
        }
    }

    pub(super) fn compute(&mut self, kind: Kind, args: &[u8], result: u8) {
        let to = self.vector(result);
        let from = self.vector(args[0]);
        match kind {
            Kind::Plain(opcode, _) if opcode.ymm == LOAD.ymm && to == from => {}
            Kind::Compare(opcode, immediate) if self.width == Width::Zmm => {
                self.plain(opcode, K1, args, immediate);
                asm!(self.out, EVEX_Vpmovm2d_zmm_kr, to, K1);
            }
            Kind::Plain(opcode, immediate) | Kind::Compare(opcode, immediate) => {
                self.plain(opcode, to, args, immediate)
            }
            Kind::Fused {
                onto_addend,
                onto_factor,
            } => match args.iter().rposition(|&arg| arg == result) {
                Some(factor @ (0 | 1)) => {
                    self.plain(onto_factor, to, &[args[1 - factor], args[2]], Option::None)
                }
                addend => {
                    if addend.is_none() {
                        self.plain(LOAD, to, &args[2..], Option::None);
                    }
                    self.plain(onto_addend, to, &args[..2], Option::None);
                }
            },
            Kind::SelectWhere(opcode, immediate) => {
                self.plain(opcode, K1, &args[..2], immediate);
                self.out.under(K1);
                asm!(
                    self.out,
                    EVEX_Vpblendmd_zmm_k1z_zmm_zmmm512b32,
                    to,
                    self.vector(args[3]),
                    self.vector(args[2])
                );
            }
            Kind::Select => self.select(args, result),
            Kind::WidenHalves => {
                self.pack_halves(from);
                self.widen_halves(to);
            }
            Kind::NarrowToHalves | Kind::RoundToHalves => {
                let narrow = Opcode {
                    ymm: Code::VEX_Vcvtps2ph_xmmm128_ymm_imm8,
                    zmm: Code::EVEX_Vcvtps2ph_ymmm256_k1z_zmm_imm8_sae,
                };
                let extend = Opcode {
                    ymm: Code::VEX_Vpmovzxwd_ymm_xmmm128,
                    zmm: Code::EVEX_Vpmovzxwd_zmm_k1z_ymmm256,
                };
                self.plain(narrow, self.halves(), args, Some(0));
                match kind {
                    Kind::RoundToHalves => self.widen_halves(to),
                    _ => asm!(self.out, { extend.at(self.width) }, to, self.halves()),
                }
            }
            _ => unreachable!("the others are not computations"),
        }
    }

    fn select(&mut self, args: &[u8], result: u8) {
        let to = self.vector(result);
        let [condition, yes, no] = [0, 1, 2].map(|index| self.vector(args[index]));
        if self.width == Width::Ymm {
            return asm!(
                self.out,
                VEX_Vblendvps_ymm_ymm_ymmm256_ymm,
                to,
                no,
                yes,
                condition
            );
        }
        // A truth table on three inputs, of which the first is overwritten.
        let (second, third, table) = match args.iter().position(|&arg| arg == result) {
            Some(0) => (yes, no, 0xca),
            Some(1) => (condition, no, 0xe2),
            Some(_) => (condition, yes, 0xb8),
            Option::None => {
                asm!(self.out, { LOAD.zmm }, to, condition);
                (yes, no, 0xca)
            }
        };
        asm!(
            self.out,
            EVEX_Vpternlogd_zmm_k1z_zmm_zmmm512b32_imm8,
            to,
            second,
            third,
            table
        );
    }

    /// The scratch register, at the size of one 16-bit float for each lane.
    fn halves(&self) -> Register {
        if self.width == Width::Ymm { XMM0 } else { YMM0 }
    }

    fn pack_halves(&mut self, from: Register) {
        if self.width == Width::Zmm {
            return asm!(self.out, EVEX_Vpmovdw_ymmm256_k1z_zmm, YMM0, from);
        }
        self.broadcast(0, 0xffff);
        asm!(self.out, { AND.ymm }, YMM0, YMM0, from);
        asm!(self.out, VEX_Vextracti128_xmmm128_ymm_imm8, XMM1, YMM0, 1);
        asm!(self.out, VEX_Vpackusdw_xmm_xmm_xmmm128, XMM0, XMM0, XMM1);
    }

    fn widen_halves(&mut self, to: Register) {
        let widen = Opcode {
            ymm: Code::VEX_Vcvtph2ps_ymm_xmmm128,
            zmm: Code::EVEX_Vcvtph2ps_zmm_k1z_ymmm256_sae,
        };
        asm!(self.out, { widen.at(self.width) }, to, self.halves());
    }
}
