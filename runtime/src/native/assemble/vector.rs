//! Vector instructions, and the places where AVX2 and AVX-512 differ.

use iced_x86::Register::*;
use iced_x86::{Code, Register};

use super::{Assembler, FILE, LANE_BITS, MASK_BYTE};
use crate::native::encoder::{asm, at, indexed};
use crate::native::machine::{AND, BROADCAST, EQUAL, Kind, LOAD, Opcode};
use crate::native::{Operand, Width};

impl Assembler<'_> {
    pub(super) fn fetch(&mut self, register: u8, from: Operand, copy: u32) {
        let (width, to) = (self.width, self.vector(register));
        match from {
            Operand::Words(home) => self.load(register, self.words(home, copy)),
            Operand::Scalar(home) => asm!(self.out, { BROADCAST.at(width) }, to, at(FILE, home)),
            Operand::Constant(word) => asm!(self.out, { BROADCAST.at(width) }, to, self.out.constant(word)),
            Operand::Mask(home) if width == Width::Zmm => {
                asm!(self.out, VEX_Kmovw_kr_km16, K1, indexed(FILE, MASK_BYTE, home + 2 * copy));
                asm!(self.out, EVEX_Vpmovm2d_zmm_kr, to, K1);
            }
            Operand::Mask(home) => {
                asm!(self.out, VEX_Vpbroadcastb_ymm_xmmm8, to, indexed(FILE, MASK_BYTE, home + copy));
                asm!(self.out, { AND.0 }, to, to, self.out.constant(LANE_BITS[0]));
                asm!(self.out, { EQUAL.0 }, to, to, self.out.constant(LANE_BITS[0]));
            }
        }
    }

    pub(super) fn keep(&mut self, home: Operand, copy: u32, register: u8) {
        match home {
            Operand::Mask(home) if self.width == Width::Zmm => {
                asm!(self.out, EVEX_Vpmovd2m_kr_zmm, K1, self.vector(register));
                asm!(self.out, VEX_Kmovw_m16_kr, indexed(FILE, MASK_BYTE, home + 2 * copy), K1);
            }
            Operand::Mask(home) => {
                asm!(self.out, VEX_Vmovmskps_r32_ymm, EAX, self.vector(register));
                asm!(self.out, Mov_rm8_r8, indexed(FILE, MASK_BYTE, home + copy), AL);
            }
            Operand::Words(home) => self.store(self.words(home, copy), register),
            Operand::Scalar(_) | Operand::Constant(_) => unreachable!("compiled instructions are varying"),
        }
    }

    /// Clears the zero flag if any lane of `register` has any of `bits`.
    pub(super) fn test_any(&mut self, register: u8, bits: u32) {
        self.fetch(0, Operand::Constant(bits), 0);
        if self.width == Width::Ymm {
            return asm!(self.out, VEX_Vptest_ymm_ymmm256, self.vector(register), YMM0);
        }
        asm!(self.out, EVEX_Vptestmd_kr_k1_zmm_zmmm512b32, K1, self.vector(register), ZMM0);
        asm!(self.out, VEX_Kortestw_kr_kr, K1, K1);
    }

    /// Right after [`Self::test_any`] of `register`, leaves in `EAX` a bit for each lane that had any.
    pub(super) fn tested_lanes(&mut self, register: u8) {
        if self.width == Width::Zmm {
            return asm!(self.out, VEX_Kmovw_r32_kr, EAX, K1);
        }
        asm!(self.out, VEX_Vpandn_ymm_ymm_ymmm256, YMM0, YMM0, self.vector(register));
        asm!(self.out, { EQUAL.0 }, YMM0, YMM0, self.vector(register));
        asm!(self.out, VEX_Vmovmskps_r32_ymm, EAX, YMM0);
        asm!(self.out, Xor_rm32_imm32, EAX, 0xff);
    }

    pub(super) fn plain(&mut self, opcode: Opcode, result: Register, args: &[u8], immediate: Option<u8>) {
        let (code, a) = (opcode.at(self.width), self.vector(args[0]));
        match (args.get(1).map(|&b| self.vector(b)), immediate.map(u32::from)) {
            (Some(b), Some(immediate)) => asm!(self.out, { code }, result, a, b, immediate),
            (Some(b), _) => asm!(self.out, { code }, result, a, b),
            (_, Some(immediate)) => asm!(self.out, { code }, result, a, immediate),
            _ => asm!(self.out, { code }, result, a),
        }
    }

    pub(super) fn compute(&mut self, kind: Kind, args: &[u8], result: u8) {
        let (to, from) = (self.vector(result), self.vector(args[0]));
        match kind {
            Kind::Compare(opcode, immediate) if self.width == Width::Zmm => {
                self.plain(opcode, K1, args, immediate);
                asm!(self.out, EVEX_Vpmovm2d_zmm_kr, to, K1);
            }
            Kind::Plain(opcode, immediate) | Kind::Compare(opcode, immediate) => {
                self.plain(opcode, to, args, immediate)
            }
            Kind::Fused { onto_addend, onto_factor } => match args.iter().rposition(|&arg| arg == result) {
                Some(factor @ (0 | 1)) => self.plain(onto_factor, to, &[args[1 - factor], args[2]], Option::None),
                addend => {
                    if addend.is_none() {
                        self.plain(LOAD, to, &args[2..], Option::None);
                    }
                    self.plain(onto_addend, to, &args[..2], Option::None);
                }
            },
            Kind::Select => self.select(args, result),
            Kind::WidenHalves => {
                self.pack_halves(from);
                self.widen_halves(to);
            }
            Kind::NarrowToHalves | Kind::RoundToHalves => {
                let narrow =
                    Opcode(Code::VEX_Vcvtps2ph_xmmm128_ymm_imm8, Code::EVEX_Vcvtps2ph_ymmm256_k1z_zmm_imm8_sae);
                let extend = Opcode(Code::VEX_Vpmovzxwd_ymm_xmmm128, Code::EVEX_Vpmovzxwd_zmm_k1z_ymmm256);
                self.plain(narrow, self.halves(), args, Some(0));
                match kind {
                    Kind::RoundToHalves => self.widen_halves(to),
                    _ => asm!(self.out, { extend.at(self.width) }, to, self.halves()),
                }
            }
            Kind::Keep(..) | Kind::Survey { .. } | Kind::Load(_) => unreachable!("these are not computations"),
        }
    }

    fn select(&mut self, args: &[u8], result: u8) {
        let (to, [condition, yes, no]) = (self.vector(result), [0, 1, 2].map(|index| self.vector(args[index])));
        if self.width == Width::Ymm {
            return asm!(self.out, VEX_Vblendvps_ymm_ymm_ymmm256_ymm, to, no, yes, condition);
        }
        // A truth table on three inputs, of which the first is overwritten.
        let (second, third, table) = match args.iter().position(|&arg| arg == result) {
            Some(0) => (yes, no, 0xca),
            Some(1) => (condition, no, 0xe2),
            Some(_) => (condition, yes, 0xb8),
            Option::None => {
                asm!(self.out, { LOAD.1 }, to, condition);
                (yes, no, 0xca)
            }
        };
        asm!(self.out, EVEX_Vpternlogd_zmm_k1z_zmm_zmmm512b32_imm8, to, second, third, table);
    }

    /// The scratch register, at the size of one 16-bit float for each lane.
    fn halves(&self) -> Register {
        if self.width == Width::Ymm { XMM0 } else { YMM0 }
    }

    fn pack_halves(&mut self, from: Register) {
        if self.width == Width::Zmm {
            return asm!(self.out, EVEX_Vpmovdw_ymmm256_k1z_zmm, YMM0, from);
        }
        self.fetch(0, Operand::Constant(0xffff), 0);
        asm!(self.out, { AND.0 }, YMM0, YMM0, from);
        asm!(self.out, VEX_Vextracti128_xmmm128_ymm_imm8, XMM1, YMM0, 1);
        asm!(self.out, VEX_Vpackusdw_xmm_xmm_xmmm128, XMM0, XMM0, XMM1);
    }

    fn widen_halves(&mut self, to: Register) {
        let widen = Opcode(Code::VEX_Vcvtph2ps_ymm_xmmm128, Code::EVEX_Vcvtph2ps_zmm_k1z_ymmm256_sae);
        asm!(self.out, { widen.at(self.width) }, to, self.halves());
    }
}
