//! Lays out a compiled function: its frame, the loop over lanes, and the way out to the interpreter.

mod load;
mod vector;

use iced_x86::Register::*;
use iced_x86::{Code, IcedError, MemoryOperand, Register};

use super::allocate::{Placed, allocate};
use super::encoder::{Encoder, Label, asm, at, indexed};
use super::machine::{Body, Kind, LOAD, STORE};
use super::{Operand, Width};

/// The interpreter's registers.
const FILE: Register = RBX;
/// `FILE` plus four bytes for each lane before the current ones.
const LANES: Register = R14;
/// The offset of the current lanes within a mask.
const MASK_BYTE: Register = R15;
/// Which of the current lanes are active.
const ACTIVE: Register = EBP;
/// The granules that remain.
const LIVE: Register = R13D;
/// The stack pointer before the frame was made.
const OUTER_STACK: Register = R12;
const SAVED: [Register; 6] = [RBX, RBP, R12, R13, R14, R15];

/// In the frame: `| rescue, context | three words a load | one a survey and vector | spilled vectors |`.
const RESCUE: u32 = 0;
const CONTEXT: u32 = 8;
const LOADS: u32 = 16;

/// A one in each lane's own bit position, for turning a mask into a vector. Recognised by its first word.
const LANE_BITS: [u32; 8] = [1, 2, 4, 8, 16, 32, 64, 128];

struct Assembler<'a> {
    out: Encoder,
    body: &'a Body,
    width: Width,
    /// Where the surveys and the spilled vectors start in the frame.
    surveys: u32,
    spills: u32,
    /// The rare paths, which follow the function.
    strays: Vec<load::Stray>,
    detours: Vec<load::Detour>,
}

pub(super) fn assemble(body: &Body) -> Result<(Vec<u8>, usize), IcedError> {
    let (placed, slots) = allocate(body);
    let mut pool = LANE_BITS.to_vec();
    pool.push(0xffff);
    pool.extend(
        body.sources.iter().filter_map(|source| {
            if let Some((Operand::Constant(word), 0)) = source { Some(word) } else { Option::None }
        }),
    );
    pool.extend(body.loads.iter().map(|site| load::far_bits(&site.load)));
    let surveys = LOADS + 24 * body.loads.len() as u32;
    let spills = (surveys + 8 * body.shapes as u32 * body.copies).next_multiple_of(64);
    let mut assembler = Assembler {
        out: Encoder::new(pool),
        body,
        width: body.width,
        surveys,
        spills,
        strays: Vec::new(),
        detours: Vec::new(),
    };
    assembler.function(&placed, spills + 64 * slots);
    assembler.out.finish()
}

impl Assembler<'_> {
    fn function(&mut self, placed: &[Placed], frame_size: u32) {
        const PAGE: u32 = 4096;
        SAVED.into_iter().for_each(|register| asm!(self.out, Push_r64, register));
        asm!(self.out, Mov_r64_rm64, OUTER_STACK, RSP);
        asm!(self.out, And_rm64_imm32, RSP, -64);
        // A page at a time, so that a large frame cannot step over the stack's guard page.
        for start in (0..frame_size).step_by(PAGE as usize) {
            asm!(self.out, Sub_rm64_imm32, RSP, PAGE.min(frame_size - start) as i32);
            asm!(self.out, Mov_rm64_r64, at(RSP, RESCUE), RCX);
        }
        asm!(self.out, Mov_rm64_r64, at(RSP, CONTEXT), R8);
        asm!(self.out, Mov_r64_rm64, FILE, RDI);
        asm!(self.out, Mov_r32_rm32, LIVE, ESI);
        self.prepare_loads(RDX);
        self.lane_loop(placed);
        asm!(self.out, Mov_r64_rm64, RSP, OUTER_STACK);
        SAVED.into_iter().rev().for_each(|register| asm!(self.out, Pop_r64, register));
        asm!(self.out, VEX_Vzeroupper);
        asm!(self.out, Retnq);
        std::mem::take(&mut self.strays).iter().for_each(|stray| self.stray(stray));
        if !self.detours.is_empty() {
            let rescue = self.out.label();
            std::mem::take(&mut self.detours).into_iter().for_each(|detour| self.detour(&detour, rescue));
            self.rescue(rescue);
        }
    }

    fn lane_loop(&mut self, placed: &[Placed]) {
        let bytes = (self.body.copies * self.width.lanes() / 8) as i32;
        let [granule, chunk, next] = [(); 3].map(|()| self.out.label());
        self.out.bind(granule);
        asm!(self.out, Tzcnt_r32_rm32, R15D, LIVE);
        asm!(self.out, Shl_rm32_imm8, R15D, 2);
        self.out.bind(chunk);
        let load_active = match bytes {
            1 => Code::Movzx_r32_rm8,
            2 => Code::Movzx_r32_rm16,
            _ => Code::Mov_r32_rm32,
        };
        asm!(self.out, { load_active }, ACTIVE, indexed(FILE, MASK_BYTE, 0));
        if bytes < 4 {
            asm!(self.out, Test_rm32_r32, ACTIVE, ACTIVE);
            self.out.jump(Code::Je_rel32_64, next);
        }
        asm!(self.out, Imul_r64_rm64_imm8, LANES, MASK_BYTE, 32);
        asm!(self.out, Add_r64_rm64, LANES, FILE);
        placed.iter().for_each(|placed| self.place(placed));
        self.out.bind(next);
        if bytes < 4 {
            asm!(self.out, Add_rm32_imm8, R15D, bytes);
            asm!(self.out, Test_rm32_imm32, R15D, 3);
            self.out.jump(Code::Jne_rel32_64, chunk);
        }
        asm!(self.out, VEX_Blsr_r32_rm32, LIVE, LIVE);
        self.out.jump(Code::Jne_rel32_64, granule);
    }

    fn place(&mut self, placed: &Placed) {
        match *placed {
            Placed::Fetch(register, value) => {
                self.body.sources[value].into_iter().for_each(|(from, copy)| self.fetch(register, from, copy))
            }
            Placed::Spill(register, slot) => self.store(at(RSP, self.spills + 64 * slot), register),
            Placed::Reload(register, slot) => self.load(register, at(RSP, self.spills + 64 * slot)),
            Placed::Inst { kind, ref args, ref results } => match kind {
                Kind::Keep(home, copy) => self.keep(home, copy, args[0]),
                Kind::Survey { shape, copy, load } => self.survey(&load, shape, copy, args[0], results[0]),
                Kind::Load(site) => self.load_site(site, args, results),
                _ => self.compute(kind, args, results[0]),
            },
        }
    }

    /// Calls the rescue function with the token in `ESI`, and keeps every vector register.
    fn rescue(&mut self, label: Label) {
        let count = 2 * self.width.lanes() as u8;
        // With the return address, this keeps the stack aligned.
        let size = 64 * i32::from(count) + 56;
        self.out.bind(label);
        asm!(self.out, Sub_rm64_imm32, RSP, size);
        (0..count).for_each(|register| self.store(at(RSP, 64 * u32::from(register)), register));
        asm!(self.out, Mov_r64_rm64, RDI, at(RSP, size + 8 + CONTEXT as i32));
        asm!(self.out, Imul_r64_rm64_imm8, RDX, MASK_BYTE, 8);
        asm!(self.out, Mov_r32_rm32, ECX, ACTIVE);
        asm!(self.out, VEX_Vzeroupper);
        asm!(self.out, Call_rm64, at(RSP, size + 8 + RESCUE as i32));
        (0..count).for_each(|register| self.load(register, at(RSP, 64 * u32::from(register))));
        asm!(self.out, Add_rm64_imm32, RSP, size);
        asm!(self.out, Retnq);
    }

    fn vector(&self, number: u8) -> Register {
        (if self.width == Width::Ymm { YMM0 } else { ZMM0 }) + u32::from(number)
    }

    /// The current lanes of one of the interpreter's registers, for the given one of the vectors.
    fn words(&self, register: u32, copy: u32) -> MemoryOperand {
        at(LANES, register + 4 * copy * self.width.lanes())
    }

    fn load(&mut self, register: u8, from: MemoryOperand) {
        asm!(self.out, { LOAD.at(self.width) }, self.vector(register), from);
    }

    fn store(&mut self, to: MemoryOperand, register: u8) {
        asm!(self.out, { STORE.at(self.width) }, to, self.vector(register));
    }
}
