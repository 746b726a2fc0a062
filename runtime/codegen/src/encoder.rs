//! Encodes instructions, with labels and a pool of constants in front of the code.

use iced_x86::{Code, IcedError, Instruction, MemoryOperand, Register};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// Encodes one instruction: `asm!(out, Add_r64_rm64, RAX, RCX)`. Braces hold an expression for the
/// opcode.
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

pub(crate) use asm;

#[derive(Clone, Copy)]
pub(crate) struct Label(usize);

/// The address that the first instruction is encoded for. The pool grows downwards from it.
const ORIGIN: usize = 1 << 30;

pub(crate) struct Encoder {
    encoder: iced_x86::Encoder,
    /// From the last word to the first.
    pool: Vec<u32>,
    constants: FxHashMap<SmallVec<[u32; 1]>, usize>,
    /// The offset of the next instruction from the first.
    position: usize,
    labels: Vec<usize>,
    /// The end of each jump, and its target.
    jumps: Vec<(usize, Label)>,
    /// The mask register that governs the next instruction.
    mask: Register,
    /// The first error; later instructions are dropped.
    status: Result<(), IcedError>,
}

pub(crate) fn at(base: Register, displacement: impl Into<i64>) -> MemoryOperand {
    MemoryOperand::with_base_displ(base, displacement.into())
}

pub(crate) fn indexed(
    base: Register,
    index: Register,
    scale: u32,
    displacement: impl Into<i64>,
) -> MemoryOperand {
    let displacement = displacement.into();
    MemoryOperand::with_base_index_scale_displ_size(
        base,
        index,
        scale,
        displacement,
        (displacement != 0).into(),
    )
}

impl Encoder {
    pub fn new() -> Self {
        let (pool, constants, position, labels, jumps, mask) = Default::default();
        Self {
            encoder: iced_x86::Encoder::new(64),
            pool,
            constants,
            position,
            labels,
            jumps,
            mask,
            status: Ok(()),
        }
    }

    /// A place in the pool that holds `words`, aligned to their size.
    pub fn constant(&mut self, words: &[u32]) -> MemoryOperand {
        let end = *self.constants.entry(words.into()).or_insert_with(|| {
            self.pool
                .resize(self.pool.len().next_multiple_of(words.len()), 0);
            self.pool.extend(words.iter().rev());
            self.pool.len()
        });
        at(Register::RIP, (ORIGIN - 4 * end) as i64)
    }

    /// Makes the next instruction write only the lanes in the mask register `mask`.
    pub(crate) fn under(&mut self, mask: Register) {
        self.mask = mask;
    }

    pub fn push(&mut self, instruction: Result<Instruction, IcedError>) {
        if self.status.is_ok() {
            let length = instruction.and_then(|mut instruction| {
                instruction.set_op_mask(std::mem::take(&mut self.mask));
                self.encoder
                    .encode(&instruction, (ORIGIN + self.position) as u64)
            });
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
        self.push(Instruction::with_branch(code, ORIGIN as u64));
        self.jumps.push((self.position, target));
    }

    /// The bytes, and the offset of the first instruction, which is on a cache line of its own.
    pub fn finish(mut self) -> Result<(Vec<u8>, usize), IcedError> {
        self.status?;
        self.pool.resize(self.pool.len().next_multiple_of(16), 0);
        let mut code = self.encoder.take_buffer();
        for (end, Label(target)) in self.jumps {
            code[end - 4..end]
                .copy_from_slice(&(self.labels[target].wrapping_sub(end) as u32).to_le_bytes());
        }
        let pool = self.pool.iter().rev().flat_map(|word| word.to_le_bytes());
        Ok((pool.chain(code).collect(), 4 * self.pool.len()))
    }
}
