//! Loads whose lanes lie within one vector's worth of memory: a bounds check, a load and a permutation.
//!
//! Offsets are added here as signed 64-bit numbers. A sum that lies inside the region equals the wrapping 32-bit
//! sum that the interpreter forms. Any other case takes a detour through the interpreter.

use std::mem::offset_of;

use iced_x86::Register::*;
use iced_x86::{Code, MemoryOperand, Register};

use super::{ACTIVE, Assembler, FILE, LOADS};
use crate::memory::Region;
use crate::native::Load;
use crate::native::encoder::{Label, asm, at};
use crate::native::machine::{BROADCAST, Opcode, PERMUTE, SHL_BY, SHR, SHR_BY, SUB, XOR};

/// A load's way through the interpreter.
pub(super) struct Detour {
    site: usize,
    indices: Vec<u8>,
    results: Vec<u8>,
    start: Label,
    resume: Label,
}

/// The rest of a survey that has found a lane outside the window, which only matters if that lane is active.
pub(super) struct Stray {
    distances: u8,
    copy: u32,
    start: Label,
    resume: Label,
}

/// The address of each of the vectors.
const ADDRESSES: [Register; 4] = [R8, R9, R10, R11];

/// The shift that turns a difference of indices into a distance, in words if the load allows that.
fn distance_shift(load: &Load) -> u32 {
    if load.size >= 4 && load.shift >= 2 { load.shift - 2 } else { load.shift }
}

/// The bits of such a distance that put a lane outside the window.
pub(super) fn far_bits(load: &Load) -> u32 {
    !(load.reach >> (load.shift - distance_shift(load)))
}

/// What a load keeps in the frame: its uniform offset, the number of offsets at which its window is in bounds,
/// and its region's start.
fn slots(site: usize) -> [MemoryOperand; 3] {
    [0, 8, 16].map(|slot| at(RSP, LOADS + 24 * site as u32 + slot))
}

impl Assembler<'_> {
    pub(super) fn prepare_loads(&mut self, regions: Register) {
        for (number, site) in self.body.loads.iter().enumerate() {
            let ([offset, limit, start], load) = (slots(number), &site.load);
            let field = |field: usize| at(regions, (load.region as usize * size_of::<Region>() + field) as i64);
            asm!(self.out, Mov_r32_rm32, EAX, at(FILE, load.base));
            asm!(self.out, Add_EAX_imm32, EAX, load.displacement);
            asm!(self.out, Cdqe);
            asm!(self.out, Mov_rm64_r64, offset, RAX);
            asm!(self.out, Xor_r32_rm32, ECX, ECX);
            asm!(self.out, Mov_r32_rm32, EAX, field(offset_of!(Region, size)));
            asm!(self.out, Sub_EAX_imm32, EAX, load.window() - 1);
            asm!(self.out, Cmovb_r32_rm32, EAX, ECX);
            asm!(self.out, Mov_rm64_r64, limit, RAX);
            asm!(self.out, Mov_r64_rm64, RAX, field(offset_of!(Region, start)));
            asm!(self.out, Mov_rm64_r64, start, RAX);
        }
    }

    /// The first lane's offset, which is made huge if any active lane is outside the window.
    fn anchor(&self, shape: usize, copy: u32) -> MemoryOperand {
        at(RSP, self.surveys + 8 * (shape as u32 * self.body.copies + copy))
    }

    pub(super) fn survey(&mut self, load: &Load, shape: usize, copy: u32, index: u8, distances: u8) {
        let (first, to) = (XMM0 + u32::from(index), self.vector(distances));
        asm!(self.out, { Opcode(Code::VEX_Vmovd_rm32_xmm, Code::EVEX_Vmovd_rm32_xmm).at(self.width) }, ECX, first);
        asm!(self.out, { BROADCAST.at(self.width) }, self.vector(0), first);
        self.plain(SUB, to, &[index, 0], Option::None);
        if distance_shift(load) > 0 {
            self.plain(SHL_BY, to, &[distances], Some(distance_shift(load) as u8));
        }
        asm!(self.out, Shl_rm32_imm8, ECX, load.shift);
        asm!(self.out, Movsxd_r64_rm32, RCX, ECX);
        let (start, resume) = (self.out.label(), self.out.label());
        self.test_any(distances, far_bits(load));
        self.out.jump(Code::Jne_rel32_64, start);
        self.out.bind(resume);
        self.strays.push(Stray { distances, copy, start, resume });
        asm!(self.out, Mov_rm64_r64, self.anchor(shape, copy), RCX);
        if load.size >= 4 && load.shift < 2 {
            self.plain(SHR_BY, to, &[distances], Some(2));
        }
    }

    pub(super) fn stray(&mut self, stray: &Stray) {
        self.out.bind(stray.start);
        self.tested_lanes(stray.distances);
        asm!(self.out, Shl_rm32_imm8, EAX, stray.copy * self.width.lanes());
        asm!(self.out, Test_rm32_r32, EAX, ACTIVE);
        self.out.jump(Code::Je_rel32_64, stray.resume);
        asm!(self.out, Mov_r64_imm64, RCX, 1u64 << 40);
        self.out.jump(Code::Jmp_rel32_64, stray.resume);
    }

    pub(super) fn load_site(&mut self, number: usize, args: &[u8], results: &[u8]) {
        let (site, copies) = (&self.body.loads[number], self.body.copies as usize);
        let ([offset, limit, region], load) = (slots(number), site.load);
        let (start, resume) = (self.out.label(), self.out.label());
        for (copy, address) in (0..self.body.copies).zip(ADDRESSES) {
            asm!(self.out, Mov_r64_rm64, address, offset);
            if let Some((shape, _)) = site.shape {
                asm!(self.out, Add_r64_rm64, address, self.anchor(shape, copy));
            }
            asm!(self.out, Cmp_r64_rm64, address, limit);
            self.out.jump(Code::Jae_rel32_64, start);
            if load.is_local {
                asm!(self.out, Shl_rm64_imm8, address, 5);
            }
            if let Some(origins) = load.origins {
                asm!(self.out, Mov_r32_rm32, EAX, self.words(origins, copy));
                asm!(self.out, Add_r64_rm64, address, RAX);
            }
            asm!(self.out, Add_r64_rm64, address, region);
        }
        for (position, &result) in results.iter().enumerate() {
            let (word, copy, to) = (position / copies, position % copies, self.vector(result));
            let memory = at(ADDRESSES[copy], 4 * word as u32);
            match args.get(copy).filter(|_| load.reach > 0) {
                Some(&distances) if load.size < 4 => {
                    // Each lane takes the word that holds its element, and shifts the element down.
                    self.plain(SHR_BY, self.vector(0), &[distances], Some(2));
                    asm!(self.out, { PERMUTE.at(self.width) }, to, self.vector(0), memory);
                    self.plain(SHL_BY, self.vector(0), &[distances], Some(30));
                    self.plain(SHR_BY, self.vector(0), &[0], Some(27));
                    self.plain(SHR, to, &[result, 0], Option::None);
                }
                Some(&distances) => asm!(self.out, { PERMUTE.at(self.width) }, to, self.vector(distances), memory),
                _ if load.is_local => self.load(result, memory),
                _ => asm!(self.out, { BROADCAST.at(self.width) }, to, memory),
            }
        }
        self.out.bind(resume);
        let indices = args.get(copies..).unwrap_or_default().to_vec();
        self.detours.push(Detour { site: number, indices, results: results.to_vec(), start, resume });
    }

    pub(super) fn detour(&mut self, detour: &Detour, rescue: Label) {
        let (site, copies) = (&self.body.loads[detour.site], self.body.copies);
        self.out.bind(detour.start);
        if site.load.is_local {
            // Local memory is accessed in whole words, so none of this one is in bounds.
            detour.results.iter().for_each(|&result| self.plain(XOR, self.vector(result), &[result; 2], Option::None));
        } else {
            if let Some((_, home)) = site.shape {
                detour.indices.iter().zip(0..).for_each(|(&index, copy)| self.store(self.words(home, copy), index));
            }
            asm!(self.out, Mov_r32_imm32, ESI, site.load.token);
            self.out.jump(Code::Call_rel32_64, rescue);
            for (&result, position) in detour.results.iter().zip(0..) {
                self.load(result, self.words(site.homes[(position / copies) as usize], position % copies));
            }
        }
        self.out.jump(Code::Jmp_rel32_64, detour.resume);
    }
}
