//! A loop's start, its end and its exits. Lanes that have left go on computing, but nothing reads
//! their values.

use iced_x86::Code;
use iced_x86::Register::*;

use super::{ACTIVE, Assembler, FILE, ROUNDS};
use crate::allocate::{AllocatedInst, ValuePlace};
use crate::encoder::{asm, at};
use crate::machine::Kind;
use crate::region::{ExitMove, LoopExit, Operand};

impl<'a> Assembler<'a> {
    pub(super) fn begin(&mut self) {
        asm!(self.out, Lea_r64_m, RAX, at(ROUNDS, self.patience));
        asm!(self.out, Mov_rm64_r64, at(RSP, self.frame.last_round), RAX);
        self.out.bind(self.loop_start);
    }

    pub(super) fn repeat(&mut self, operation: &'a AllocatedInst) {
        asm!(self.out, Inc_rm64, ROUNDS);
        asm!(
            self.out,
            Cmp_r64_rm64,
            ROUNDS,
            at(RSP, self.frame.last_round)
        );
        self.aside_if(Code::Je_rel32_64, operation);
    }

    /// Leaves in `RAX` the lanes that take the exit.
    pub(super) fn leave(&mut self, operation: &'a AllocatedInst, when: bool) {
        match operation.args[..] {
            [shared] if self.body.copies > 1 => {
                self.scalar(EAX, ValuePlace::Register(shared));
                asm!(self.out, Cdqe);
            }
            ref conditions => self.chunk_bits(
                RAX,
                conditions
                    .iter()
                    .map(|&register| ValuePlace::Register(register)),
            ),
        }
        match when {
            true => asm!(self.out, And_r64_rm64, RAX, ACTIVE),
            false => asm!(self.out, VEX_Andn_r64_r64_rm64, RAX, RAX, ACTIVE),
        }
        self.aside_if(Code::Jne_rel32_64, operation);
    }

    /// Hands lanes back to the interpreter, and ends the chunk if none is left.
    pub(super) fn take_exit(&mut self, operation: &AllocatedInst, exit: &LoopExit) {
        if let Kind::Repeat(_) = operation.kind {
            asm!(self.out, Mov_r64_rm64, RAX, ACTIVE);
        }
        for (&ExitMove { home, .. }, places) in exit
            .moves
            .iter()
            .zip(operation.seen.chunks(self.body.copies as usize))
        {
            match home {
                Operand::Scalar(register) => {
                    self.scalar(EDX, places[0]);
                    asm!(self.out, Mov_rm64_r64, at(FILE, register), RDX);
                }
                Operand::Mask(register) => {
                    self.chunk_bits(RDX, places.iter().copied());
                    self.update_mask(register);
                }
                Operand::Words(register) => {
                    for (copy, &place) in (0..).zip(places) {
                        asm!(
                            self.out,
                            VEX_Rorx_r64_rm64_imm8,
                            RDX,
                            RAX,
                            copy * self.width.lanes()
                        );
                        self.store_lanes(self.words(register, copy), place);
                    }
                }
                Operand::Constant(_) | Operand::Made(_) => unreachable!("a move writes a register"),
            }
        }
        asm!(self.out, Mov_r64_rm64, RDX, RAX);
        self.update_mask(exit.lanes);
        asm!(self.out, Xor_r64_rm64, ACTIVE, RAX);
        self.out.jump(Code::Je_rel32_64, self.next_chunk);
    }

    /// Gives the lanes in `RAX` of a mask register the bits that they have in `RDX`.
    fn update_mask(&mut self, register: u32) {
        let (code, changes) = match self.body.chunk() {
            8 => (Code::Xor_rm8_r8, DL),
            16 => (Code::Xor_rm16_r16, DX),
            32 => (Code::Xor_rm32_r32, EDX),
            _ => (Code::Xor_rm64_r64, RDX),
        };
        self.load_mask(RCX, register);
        asm!(self.out, Xor_r64_rm64, RDX, RCX);
        asm!(self.out, And_r64_rm64, RDX, RAX);
        asm!(self.out, { code }, self.bits(register, 0), changes);
    }
}
