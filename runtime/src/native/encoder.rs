//! Encodes instructions, with labels and a pool of constants in front of the code.

use iced_x86::{Code, IcedError, Instruction, MemoryOperand, Register};

/// Encodes one instruction: `asm!(out, Add_r64_rm64, RAX, RCX)`. Braces hold an expression for the opcode.
macro_rules! asm {
    ($out:expr, { $code:expr } $(, $operand:expr)*) => {{
        let instruction = asm!(@ $code $(, $operand)*);
        $out.push(instruction)
    }};
    ($out:expr, $code:ident $(, $operand:expr)*) => { asm!($out, { iced_x86::Code::$code } $(, $operand)*) };
    (@ $code:expr) => { Ok(iced_x86::Instruction::with($code)) };
    (@ $code:expr, $a:expr) => { iced_x86::Instruction::with1($code, $a) };
    (@ $code:expr, $a:expr, $b:expr) => { iced_x86::Instruction::with2($code, $a, $b) };
    (@ $code:expr, $a:expr, $b:expr, $c:expr) => { iced_x86::Instruction::with3($code, $a, $b, $c) };
    (@ $code:expr, $a:expr, $b:expr, $c:expr, $d:expr) => { iced_x86::Instruction::with4($code, $a, $b, $c, $d) };
}

pub(super) use asm;

#[derive(Clone, Copy)]
pub(super) struct Label(usize);

pub(super) struct Encoder {
    encoder: iced_x86::Encoder,
    pool: Vec<u32>,
    /// The offset of the next instruction from the start of the pool.
    position: usize,
    labels: Vec<usize>,
    /// The end of each jump, and its target.
    jumps: Vec<(usize, Label)>,
    /// The first error; later instructions are dropped.
    status: Result<(), IcedError>,
}

pub(super) fn at(base: Register, displacement: impl Into<i64>) -> MemoryOperand {
    MemoryOperand::with_base_displ(base, displacement.into())
}

pub(super) fn indexed(base: Register, index: Register, displacement: impl Into<i64>) -> MemoryOperand {
    MemoryOperand::with_base_index_scale_displ_size(base, index, 1, displacement.into(), 1)
}

impl Encoder {
    /// The code follows `pool`, on a cache line of its own.
    pub fn new(mut pool: Vec<u32>) -> Self {
        pool.resize(pool.len().next_multiple_of(16), 0);
        let (encoder, position) = (iced_x86::Encoder::new(64), 4 * pool.len());
        Self { encoder, pool, position, labels: Vec::new(), jumps: Vec::new(), status: Ok(()) }
    }

    /// The place in the pool that starts with `word`.
    pub fn constant(&self, word: u32) -> MemoryOperand {
        let index = self.pool.iter().position(|&other| other == word).expect("every constant was put in the pool");
        at(Register::RIP, 4 * index as u32)
    }

    pub fn push(&mut self, instruction: Result<Instruction, IcedError>) {
        if self.status.is_ok() {
            let length = instruction.and_then(|instruction| self.encoder.encode(&instruction, self.position as u64));
            self.status = length.map(|length| self.position += length);
        }
    }

    pub fn label(&mut self) -> Label {
        self.labels.push(0);
        Label(self.labels.len() - 1)
    }

    pub fn bind(&mut self, label: Label) {
        self.labels[label.0] = self.position;
    }

    /// A jump or call with a 32-bit displacement.
    pub fn jump(&mut self, code: Code, target: Label) {
        self.push(Instruction::with_branch(code, 0));
        self.jumps.push((self.position, target));
    }

    /// The bytes, and the offset of the first instruction.
    pub fn finish(mut self) -> Result<(Vec<u8>, usize), IcedError> {
        self.status?;
        let mut bytes: Vec<u8> = self.pool.iter().flat_map(|word| word.to_le_bytes()).collect();
        let entry = bytes.len();
        bytes.extend(self.encoder.take_buffer());
        for (end, Label(target)) in self.jumps {
            bytes[end - 4..end].copy_from_slice(&(self.labels[target].wrapping_sub(end) as u32).to_le_bytes());
        }
        Ok((bytes, entry))
    }
}
