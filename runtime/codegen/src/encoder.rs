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
    ($out:expr, $code:ident $(, $operand:expr)*) => {
        asm!($out, { iced_x86::Code::$code } $(, $operand)*)
    };
    (@ $code:expr) => { Ok(iced_x86::Instruction::with($code)) };
    (@ $code:expr, $a:expr) => { iced_x86::Instruction::with1($code, $a) };
    (@ $code:expr, $a:expr, $b:expr) => { iced_x86::Instruction::with2($code, $a, $b) };
    (@ $code:expr, $a:expr, $b:expr, $c:expr) => {
        iced_x86::Instruction::with3($code, $a, $b, $c)
    };
    (@ $code:expr, $a:expr, $b:expr, $c:expr, $d:expr) => {
        iced_x86::Instruction::with4($code, $a, $b, $c, $d)
    };
}

pub(crate) use asm;

#[derive(Clone, Copy)]
pub(crate) struct Label(usize);

/// The address that the first instruction is encoded for. The pool grows downwards from it.
const ORIGIN: usize = 1 << 30;

/// A jump whose displacement is yet to be filled in.
struct Jump {
    /// The offset of the next instruction, which the displacement stands right before.
    end: usize,
    target: Label,
}

/// A pool of constants, and then a function.
pub(crate) struct Encoded {
    pub bytes: Vec<u8>,
    /// The offset of the first instruction, which starts a cache line.
    pub entry: usize,
}

pub(crate) struct Encoder {
    encoder: iced_x86::Encoder,
    /// From the last word to the first.
    pool: Vec<u32>,
    constants: FxHashMap<SmallVec<[u32; 1]>, usize>,
    /// The offset of the next instruction from the first.
    position: usize,
    labels: Vec<usize>,
    jumps: Vec<Jump>,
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
        Self {
            encoder: iced_x86::Encoder::new(64),
            pool: Vec::new(),
            constants: FxHashMap::default(),
            position: 0,
            labels: Vec::new(),
            jumps: Vec::new(),
            mask: Register::None,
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
        self.jumps.push(Jump {
            end: self.position,
            target,
        });
    }

    pub fn finish(mut self) -> Result<Encoded, IcedError> {
        self.status?;
        self.pool.resize(self.pool.len().next_multiple_of(16), 0);
        let mut code = self.encoder.take_buffer();
        for Jump { end, target } in self.jumps {
            let displacement = self.labels[target.0].wrapping_sub(end) as u32;
            code[end - 4..end].copy_from_slice(&displacement.to_le_bytes());
        }
        let pool = self.pool.iter().rev().flat_map(|word| word.to_le_bytes());
        Ok(Encoded {
            bytes: pool.chain(code).collect(),
            entry: 4 * self.pool.len(),
        })
    }
}
