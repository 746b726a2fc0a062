//! Lays out a compiled function: its frame, the loop over chunks of lanes, and the rare paths
//! behind it.

mod address;
mod exit;
mod load;
mod rescue;
mod vector;

use iced_x86::Register::*;
use iced_x86::{Code, IcedError, MemoryOperand, Register};

use crate::allocate::{AllocatedBody, AllocatedInst, Placed, Transfer, ValuePlace, allocate};
use crate::encoder::{Encoded, Encoder, Label, asm, at, indexed};
use crate::machine::{Body, Kind, LOAD, STORE, SavedScalar};
use crate::width::Width;

/// The interpreter's registers.
const FILE: Register = RBX;
/// `FILE` plus four bytes for each lane before the chunk.
const LANES: Register = R14;
/// The offset of the chunk within a mask.
const MASK_BYTE: Register = R15;
/// Which lanes of the chunk are active.
const ACTIVE: Register = RBP;
/// The granules that remain.
const LIVE: Register = R13D;
/// The table of memory regions.
const REGIONS: Register = R12;
/// Counts the chunks, and each of their iterations.
const ROUNDS: Register = RDI;
/// The registers that the calling convention wants preserved.
const SAVED: [Register; 6] = [RBX, RBP, R12, R13, R14, R15];

/// What the frame holds beyond the body's own needs, by offset.
struct StackFrame {
    outer_stack: u32,
    /// Counts the vectors that were read one lane at a time.
    misses: u32,
    /// The value of `ROUNDS` at which the loop pauses.
    last_round: u32,
    /// A vector of offsets and then four of words, for `rescue`.
    buffers: u32,
    spills: u32,
}

/// A rare path, which belongs to an instruction and follows the function.
#[derive(Clone, Copy)]
struct Aside<'a> {
    operation: &'a AllocatedInst,
    start: Label,
    resume: Label,
}

struct Assembler<'a> {
    out: Encoder,
    body: &'a Body<'a>,
    width: Width,
    frame: StackFrame,
    /// The iterations after which a loop pauses.
    patience: u32,
    loop_start: Label,
    next_chunk: Label,
    asides: Vec<Aside<'a>>,
    /// The routine for each number of words, once it has been called.
    rescues: [Option<Label>; 4],
}

/// Makes the function. A loop in it pauses after `patience` iterations.
pub(crate) fn assemble(mut body: Body<'_>, patience: u32) -> Result<Encoded, IcedError> {
    let AllocatedBody { placed, slots } = allocate(&body);
    let frame = StackFrame {
        outer_stack: body.reserve(8),
        misses: body.reserve(8),
        last_round: body.reserve(8),
        buffers: body.reserve(5 * 64),
        spills: body.reserve(64 * slots),
    };
    let mut out = Encoder::new();
    let loop_start = out.label();
    let next_chunk = out.label();
    let mut assembler = Assembler {
        out,
        body: &body,
        width: body.width,
        frame,
        patience,
        loop_start,
        next_chunk,
        asides: Vec::new(),
        rescues: [Option::None; 4],
    };
    assembler.function(&placed);
    assembler.out.finish()
}

impl<'a> Assembler<'a> {
    fn function(&mut self, placed: &'a [Placed]) {
        const PAGE: u32 = 4096;
        let frame_size = self.body.frame_size.next_multiple_of(64);
        SAVED
            .into_iter()
            .for_each(|register| asm!(self.out, Push_r64, register));
        asm!(self.out, Mov_r64_rm64, RAX, RSP);
        asm!(self.out, And_rm64_imm32, RSP, -64);
        // A page at a time, so that a large frame cannot step over the stack's guard page.
        for start in (0..frame_size).step_by(PAGE as usize) {
            asm!(
                self.out,
                Sub_rm64_imm32,
                RSP,
                PAGE.min(frame_size - start) as i32
            );
            asm!(self.out, Mov_rm64_r64, at(RSP, 0), RAX);
        }
        asm!(self.out, Mov_rm64_r64, at(RSP, self.frame.outer_stack), RAX);
        asm!(self.out, Mov_r64_rm64, FILE, RDI);
        asm!(self.out, Mov_r32_rm32, LIVE, ESI);
        asm!(self.out, Mov_r64_rm64, REGIONS, RDX);
        asm!(self.out, Xor_r64_rm64, ROUNDS, ROUNDS);
        asm!(self.out, Mov_rm64_r64, at(RSP, self.frame.misses), ROUNDS);
        for &SavedScalar { register, slot } in &self.body.saved {
            asm!(self.out, Mov_r32_rm32, EAX, at(FILE, register));
            asm!(self.out, Mov_rm32_r32, at(RSP, slot), EAX);
        }
        self.body
            .sites
            .iter()
            .for_each(|site| self.find_limits(site));
        self.chunks(placed);
        asm!(self.out, Mov_r64_rm64, RAX, ROUNDS);
        asm!(self.out, Mov_r64_rm64, RDX, at(RSP, self.frame.misses));
        asm!(self.out, Mov_r64_rm64, RSP, at(RSP, self.frame.outer_stack));
        SAVED
            .into_iter()
            .rev()
            .for_each(|register| asm!(self.out, Pop_r64, register));
        asm!(self.out, VEX_Vzeroupper);
        asm!(self.out, Retnq);
        std::mem::take(&mut self.asides)
            .iter()
            .for_each(|aside| self.rare_path(aside));
        self.rescue_routines();
    }

    fn chunks(&mut self, placed: &'a [Placed]) {
        // The bytes that a chunk takes of a mask.
        let bytes = self.body.chunk() as i32 / 8;
        if bytes == 8 {
            // A chunk is a pair of granules, which the first of them stands for.
            asm!(self.out, Shr_rm32_1, ESI, 1);
            asm!(self.out, Or_r32_rm32, LIVE, ESI);
            asm!(self.out, And_rm32_imm32, LIVE, 0x5555_5555);
        }
        let [granule, chunk] = [(); 2].map(|()| self.out.label());
        self.out.bind(granule);
        asm!(self.out, Tzcnt_r32_rm32, R15D, LIVE);
        asm!(self.out, Shl_rm32_imm8, R15D, 2);
        self.out.bind(chunk);
        self.load_mask(ACTIVE, 0);
        if bytes < 4 {
            asm!(self.out, Test_rm64_r64, ACTIVE, ACTIVE);
            self.out.jump(Code::Je_rel32_64, self.next_chunk);
        }
        asm!(self.out, Imul_r64_rm64_imm8, LANES, MASK_BYTE, 32);
        asm!(self.out, Add_r64_rm64, LANES, FILE);
        asm!(self.out, Inc_rm64, ROUNDS);
        for placed in placed {
            match *placed {
                Placed::Move(Transfer { to, from }) => self.transfer(to, from),
                Placed::Inst(ref operation) => self.operation(operation),
                Placed::Again => self.out.jump(Code::Jmp_rel32_64, self.loop_start),
            }
        }
        self.out.bind(self.next_chunk);
        if bytes < 4 {
            asm!(self.out, Add_rm32_imm8, R15D, bytes);
            asm!(self.out, Test_rm32_imm32, R15D, 3);
            self.out.jump(Code::Jne_rel32_64, chunk);
        }
        asm!(self.out, VEX_Blsr_r32_rm32, LIVE, LIVE);
        self.out.jump(Code::Jne_rel32_64, granule);
    }

    fn operation(&mut self, operation: &'a AllocatedInst) {
        let AllocatedInst {
            kind,
            ref args,
            ref seen,
            ref results,
        } = *operation;
        match kind {
            Kind::Keep(home, copy) => self.keep(home, copy, args[0]),
            Kind::Survey { survey, copy } => self.survey(operation, survey, copy),
            Kind::Point(site) => self.point(&self.body.sites[site], seen[0], seen[1]),
            Kind::Load {
                site,
                copy,
                displacement,
                size,
            } => self.load_vector(operation, &self.body.sites[site], copy, displacement, size),
            Kind::Begin => self.begin(),
            Kind::Leave { when, .. } => self.leave(operation, when),
            Kind::Repeat(_) => self.repeat(operation),
            _ => self.compute(kind, args, results[0]),
        }
    }

    fn rare_path(&mut self, aside: &Aside<'_>) {
        let Aside {
            operation,
            start,
            resume,
        } = *aside;
        self.out.bind(start);
        match operation.kind {
            Kind::Survey { survey, copy } => self.judge(operation, survey, copy, resume),
            Kind::Load {
                site,
                copy,
                displacement,
                size,
            } => self.rescue(
                operation,
                &self.body.sites[site],
                copy,
                displacement,
                size,
                resume,
            ),
            Kind::Leave { exit, .. } | Kind::Repeat(exit) => {
                self.take_exit(operation, self.body.exits[exit])
            }
            _ => unreachable!("no other instruction has a rare path"),
        }
        self.out.jump(Code::Jmp_rel32_64, resume);
    }

    /// Gives `operation` a rare path. The caller binds the label at which that resumes.
    fn aside(&mut self, operation: &'a AllocatedInst) -> Aside<'a> {
        let aside = Aside {
            operation,
            start: self.out.label(),
            resume: self.out.label(),
        };
        self.asides.push(aside);
        aside
    }

    /// Takes the rare path of `operation` if `jump` is taken.
    fn aside_if(&mut self, jump: Code, operation: &'a AllocatedInst) {
        let Aside { start, resume, .. } = self.aside(operation);
        self.out.jump(jump, start);
        self.out.bind(resume);
    }

    fn transfer(&mut self, to: ValuePlace, from: ValuePlace) {
        match (to, from) {
            (ValuePlace::Slot(slot), _) => {
                let register = self.in_register(from, 1);
                self.store(self.slot(slot), register);
            }
            (ValuePlace::Register(to), ValuePlace::Register(from)) => {
                self.plain(LOAD, self.vector(to), &[from], Option::None)
            }
            (ValuePlace::Register(to), ValuePlace::Slot(slot)) => self.load(to, self.slot(slot)),
            (ValuePlace::Register(to), ValuePlace::Source(value)) => self.fetch(
                to,
                self.body.sources[value]
                    .as_ref()
                    .expect("a value is kept while it is needed"),
            ),
            (ValuePlace::Source(_), _) => unreachable!("sources are only read"),
        }
    }

    /// The register that holds a value, which is `spare` unless it is in one already.
    fn in_register(&mut self, place: ValuePlace, spare: u8) -> u8 {
        if let ValuePlace::Register(register) = place {
            return register;
        }
        self.transfer(ValuePlace::Register(spare), place);
        spare
    }

    fn vector(&self, number: u8) -> Register {
        (if self.width == Width::Ymm { YMM0 } else { ZMM0 }) + u32::from(number)
    }

    fn slot(&self, slot: u32) -> MemoryOperand {
        at(RSP, self.frame.spills + 64 * slot)
    }

    /// The current lanes of one of the interpreter's registers, for the given one of the vectors.
    fn words(&self, register: u32, copy: u32) -> MemoryOperand {
        at(LANES, register + 4 * copy * self.width.lanes())
    }

    /// The same for a mask.
    fn bits(&self, register: u32, copy: u32) -> MemoryOperand {
        indexed(FILE, MASK_BYTE, 1, register + copy * self.width.lanes() / 8)
    }

    /// Reads the chunk's part of a mask.
    fn load_mask(&mut self, to: Register, mask: u32) {
        let (code, to) = match self.body.chunk() {
            8 => (Code::Movzx_r64_rm8, to),
            16 => (Code::Movzx_r64_rm16, to),
            32 => (Code::Mov_r32_rm32, low_half(to)),
            _ => (Code::Mov_r64_rm64, to),
        };
        asm!(self.out, { code }, to, self.bits(mask, 0));
    }

    fn load(&mut self, register: u8, from: MemoryOperand) {
        asm!(
            self.out,
            { LOAD.at(self.width) },
            self.vector(register),
            from
        );
    }

    fn store(&mut self, to: MemoryOperand, register: u8) {
        asm!(
            self.out,
            { STORE.at(self.width) },
            to,
            self.vector(register)
        );
    }
}

/// The 32-bit form of a general register.
fn low_half(register: Register) -> Register {
    EAX + (register as u32 - RAX as u32)
}
