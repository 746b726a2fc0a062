//! Reads a vector one lane at a time, where its lanes have broken their pattern or their bounds. As
//! in the interpreter, each byte outside the region reads as zero.

use iced_x86::Code;
use iced_x86::Register::*;

use super::Assembler;
use super::address::{region_size, region_start};
use crate::allocate::AllocatedInst;
use crate::encoder::{Label, asm, at, indexed};
use crate::machine::{ADD, BROADCAST, LoadSite, SHL_BY, XOR};
use crate::region::Sharing;

impl Assembler<'_> {
    pub(super) fn rescue(
        &mut self,
        operation: &AllocatedInst,
        site: &LoadSite<'_>,
        copy: u32,
        displacement: u32,
        size: u32,
        resume: Label,
    ) {
        let family = site.family;
        let results = &operation.results[..size.div_ceil(4) as usize];
        match family.memory {
            // Local memory is accessed in whole words, so none of this one is in bounds.
            Sharing::Rows { .. } => {
                return self.plain(XOR, self.vector(results[0]), &[results[0]; 2], Option::None);
            }
            Sharing::Uniform => asm!(self.out, Mov_r32_imm32, EAX, 1),
            Sharing::Common { .. } | Sharing::Parts { .. } => {
                self.needed_lanes(copy, operation.seen.get(2).copied());
                self.out.jump(Code::Je_rel32_64, resume);
                asm!(self.out, Inc_rm64, at(RSP, self.frame.misses));
            }
        }
        let index = self.in_register(operation.seen[1], 0);
        let base = self.in_register(operation.seen[0], 1);
        self.plain(SHL_BY, self.vector(0), &[index], Some(family.shift as u8));
        self.plain(ADD, self.vector(0), &[0, base], Option::None);
        self.broadcast(1, family.displacement.wrapping_add(displacement));
        self.plain(ADD, self.vector(0), &[0, 1], Option::None);
        self.store(at(RSP, self.frame.buffers), 0);
        let origins = family.origins().map(|origins| self.words(origins, copy));
        let origins = origins.unwrap_or_else(|| self.out.constant(&[0; 16]));
        asm!(self.out, Mov_r64_rm64, R8, region_start(family));
        asm!(self.out, Mov_r32_rm32, R9D, region_size(family));
        asm!(self.out, Lea_r64_m, R10, origins);
        let routine = *self.rescues[results.len() - 1].get_or_insert_with(|| self.out.label());
        self.out.jump(Code::Call_rel32_64, routine);
        for (word, &result) in (1..).zip(results) {
            let words = at(RSP, self.frame.buffers + 64 * word);
            match family.memory {
                Sharing::Uniform => asm!(
                    self.out,
                    { BROADCAST.at(self.width) },
                    self.vector(result),
                    words
                ),
                _ => self.load(result, words),
            }
        }
    }

    /// Each takes the lanes in `EAX`, the region's start and size in `R8` and `R9`, and the lanes'
    /// origins at `R10`.
    pub(super) fn rescue_routines(&mut self) {
        // The return address lies between the stack pointer and the frame.
        let buffers = self.frame.buffers + 8;
        for (words, routine) in (1..).zip(self.rescues) {
            let Some(routine) = routine else { continue };
            let labels: Vec<[Label; 2]> = (0..words)
                .map(|_| [(); 2].map(|()| self.out.label()))
                .collect();
            self.out.bind(routine);
            asm!(self.out, Tzcnt_r32_rm32, ECX, EAX);
            asm!(self.out, Mov_r32_rm32, EDX, indexed(RSP, RCX, 4, buffers));
            asm!(self.out, Mov_r32_rm32, R11D, indexed(R10, RCX, 4, 0));
            asm!(self.out, Add_r64_rm64, R11, R8);
            for (word, &[by_byte, done]) in (1..).zip(&labels) {
                asm!(self.out, Lea_r64_m, RSI, at(RDX, 4));
                asm!(self.out, Cmp_r64_rm64, RSI, R9);
                self.out.jump(Code::Ja_rel32_64, by_byte);
                asm!(self.out, Mov_r32_rm32, ESI, indexed(R11, RDX, 1, 0));
                asm!(
                    self.out,
                    Mov_rm32_r32,
                    indexed(RSP, RCX, 4, buffers + 64 * word),
                    ESI
                );
                self.out.bind(done);
                asm!(self.out, Add_rm32_imm8, EDX, 4);
            }
            asm!(self.out, VEX_Blsr_r32_rm32, EAX, EAX);
            self.out.jump(Code::Jne_rel32_64, routine);
            asm!(self.out, Retnq);
            for (word, [by_byte, done]) in (1..).zip(labels) {
                self.out.bind(by_byte);
                self.read_bytes(buffers + 64 * word);
                self.out.jump(Code::Jmp_rel32_64, done);
            }
        }
    }

    /// Reads the bytes of the word at offset `EDX` that are in bounds, into lane `ECX` of a buffer.
    fn read_bytes(&mut self, buffer: u32) {
        asm!(self.out, Mov_rm32_imm32, indexed(RSP, RCX, 4, buffer), 0);
        for byte in 0..4 {
            let outside = self.out.label();
            asm!(self.out, Lea_r32_m, ESI, at(RDX, byte));
            asm!(self.out, Cmp_r32_rm32, ESI, R9D);
            self.out.jump(Code::Jae_rel32_64, outside);
            asm!(self.out, Movzx_r32_rm8, ESI, indexed(R11, RSI, 1, 0));
            asm!(
                self.out,
                Mov_rm8_r8,
                indexed(RSP, RCX, 4, buffer + byte),
                SIL
            );
            self.out.bind(outside);
        }
    }
}
