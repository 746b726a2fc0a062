//! The machine instructions for each op. An op with no recipe here is left to the interpreter.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::machine::*;
use super::{Action, Instruction, Load, Operand, Width};
use crate::ir::Op;

/// The predicates of `FCOMPARE`.
const IS_EQUAL: u8 = 0;
const IS_UNORDERED: u8 = 3;
const IS_NOT_EQUAL: u8 = 4;
const IS_LESS: u8 = 0x11;
const IS_LESS_EQUAL: u8 = 0x12;

/// Whether the 32-bit form of `op` can be compiled, with these operands.
pub(crate) fn supports(op: Op, args: &[Operand]) -> bool {
    let mut selector = Selector::new(Width::Ymm, 1);
    let args: SmallVec<[Values; 3]> = args.iter().map(|&arg| selector.read(arg)).collect();
    selector.recipe(op, &args).is_some()
}

/// Runs as many vectors side by side as the registers allow, so that long latencies overlap.
pub(super) fn select(instructions: &[Instruction], width: Width) -> Option<Body> {
    let single = Selector::new(width, 1).finish(instructions)?;
    let fitting = super::allocate::register_count(width) / (single.pressure() + 1);
    match fitting.min(32 / width.lanes() as usize) {
        ..2 => Some(single),
        copies => Selector::new(width, 1 << copies.ilog2()).finish(instructions),
    }
}

/// A value for each of the vectors that run side by side; only the first `Body::copies` count.
type Values = [Value; 4];

struct Selector {
    body: Body,
    /// What each of the interpreter's registers holds by now.
    current: FxHashMap<Operand, Values>,
    /// The indices that have been surveyed, with what else a survey depends on.
    surveys: FxHashMap<(Value, [u32; 3]), (usize, Values)>,
}

impl Selector {
    fn new(width: Width, copies: u32) -> Self {
        let body = Body { width, copies, insts: Vec::new(), sources: Vec::new(), loads: Vec::new(), shapes: 0 };
        Self { body, current: FxHashMap::default(), surveys: FxHashMap::default() }
    }

    fn finish(mut self, instructions: &[Instruction]) -> Option<Body> {
        for instruction in instructions {
            let args: SmallVec<[Values; 3]> = instruction.args.iter().map(|&arg| self.read(arg)).collect();
            let results = match instruction.action {
                Action::Op(op) => vec![self.recipe(op, &args)?],
                Action::Load(load) => self.load(load, instruction, args.first().copied())?,
            };
            for (&(home, is_kept), values) in instruction.results.iter().zip(results) {
                self.current.insert(home, values);
                for copy in self.copies().filter(|_| is_kept) {
                    let (kind, args) = (Kind::Keep(home, copy as u32), SmallVec::from_slice(&[values[copy]]));
                    self.body.insts.push(Inst { kind, args, results: SmallVec::new() });
                }
            }
        }
        Some(self.body)
    }

    fn copies(&self) -> std::ops::Range<usize> {
        0..self.body.copies as usize
    }

    fn fresh(&mut self, source: impl Fn(u32) -> Option<(Operand, u32)>) -> Values {
        let first = self.body.sources.len();
        self.body.sources.extend((0..self.body.copies).map(source));
        [0, 1, 2, 3].map(|copy| first + copy)
    }

    fn read(&mut self, operand: Operand) -> Values {
        if let Some(&values) = self.current.get(&operand) {
            return values;
        }
        let values = self.fresh(|copy| Some((operand, copy)));
        let values = if matches!(operand, Operand::Scalar(_) | Operand::Constant(_)) { [values[0]; 4] } else { values };
        self.current.insert(operand, values);
        values
    }

    fn word(&mut self, word: u32) -> Values {
        self.read(Operand::Constant(word))
    }

    fn constant(&self, values: Values) -> Option<u32> {
        if let Some((Operand::Constant(word), _)) = self.body.sources[values[0]] { Some(word) } else { None }
    }

    fn each(&mut self, kind: impl Fn(u32) -> Kind, args: &[Values]) -> Values {
        let results = self.fresh(|_| None);
        for copy in self.copies() {
            let args = args.iter().map(|arg| arg[copy]).collect();
            self.body.insts.push(Inst {
                kind: kind(copy as u32),
                args,
                results: SmallVec::from_slice(&[results[copy]]),
            });
        }
        results
    }

    fn emit(&mut self, kind: Kind, args: &[Values]) -> Values {
        self.each(|_| kind, args)
    }

    fn plain(&mut self, opcode: Opcode, args: &[Values]) -> Values {
        self.emit(Kind::Plain(opcode, None), args)
    }

    fn by(&mut self, opcode: Opcode, x: Values, immediate: u32) -> Values {
        self.emit(Kind::Plain(opcode, Some(immediate as u8)), &[x])
    }

    fn with(&mut self, opcode: Opcode, x: Values, word: u32) -> Values {
        let word = self.word(word);
        self.plain(opcode, &[x, word])
    }

    fn compare(&mut self, opcode: Opcode, x: Values, y: Values) -> Values {
        self.emit(Kind::Compare(opcode, None), &[x, y])
    }

    fn compare_floats(&mut self, predicate: u8, x: Values, y: Values) -> Values {
        self.emit(Kind::Compare(FCOMPARE, Some(predicate)), &[x, y])
    }

    fn shift(&mut self, variable: Opcode, fixed: Opcode, x: Values, count: Values) -> Values {
        if let Some(count) = self.constant(count) {
            return self.by(fixed, x, count % 32);
        }
        let count = self.with(AND, count, 31);
        self.plain(variable, &[x, count])
    }

    /// The even bytes and the odd bytes, each extended to 16 bits.
    fn bytes(&mut self, x: Values, extend: Opcode) -> [Values; 2] {
        [self.by(SHL_HALVES_BY, x, 8), x].map(|x| self.by(extend, x, 8))
    }

    fn dot(&mut self, x: Values, y: Values, extend: [Opcode; 2]) -> Values {
        let (xs, ys) = (self.bytes(x, extend[0]), self.bytes(y, extend[1]));
        let sums = [0, 1].map(|half| self.plain(DOT_HALVES, &[xs[half], ys[half]]));
        self.plain(ADD, &sums)
    }

    /// Each recipe gives exactly what the op's row in the table does, NaN payloads apart.
    fn recipe(&mut self, op: Op, args: &[Values]) -> Option<Values> {
        let [a, b, c] = [0, 1, 2].map(|index| args.get(index).copied().unwrap_or_default());
        let fused = |onto_addend, onto_factor| Kind::Fused { onto_addend, onto_factor };
        Some(match op {
            Op::IAdd => self.plain(ADD, args),
            Op::ISub => self.plain(SUB, args),
            Op::IMul => self.plain(MUL, args),
            Op::UMulHigh => {
                let odd = [a, b].map(|x| self.by(SHR_PAIRS_BY, x, 32));
                let products = [self.plain(MUL_EVEN, args), self.plain(MUL_EVEN, &odd)];
                let highs = self.emit(Kind::Plain(SHUFFLE_TWO, Some(0b11_01_11_01)), &products);
                self.by(SHUFFLE, highs, 0b11_01_10_00)
            }
            Op::SAbs => self.plain(ABS, args),
            Op::UMin => self.plain(UMIN, args),
            Op::UMax => self.plain(UMAX, args),
            Op::SMin => self.plain(SMIN, args),
            Op::SMax => self.plain(SMAX, args),
            Op::UDot4 => self.dot(a, b, [SHR_HALVES_BY; 2]),
            Op::SDot4 => self.dot(a, b, [SAR_HALVES_BY; 2]),
            Op::SUDot4 => self.dot(a, b, [SAR_HALVES_BY, SHR_HALVES_BY]),

            Op::And | Op::BoolAnd => self.plain(AND, args),
            Op::Or | Op::BoolOr => self.plain(OR, args),
            Op::Xor | Op::BoolXor => self.plain(XOR, args),
            Op::Select | Op::BoolSelect => self.emit(Kind::Select, args),
            Op::Shl => self.shift(SHL, SHL_BY, a, b),
            Op::UShr => self.shift(SHR, SHR_BY, a, b),
            Op::SShr => self.shift(SAR, SAR_BY, a, b),
            Op::UBits => {
                let (count, shifted) = (self.constant(c).filter(|&count| count < 32)?, self.shift(SHR, SHR_BY, a, b));
                self.with(AND, shifted, (1 << count) - 1)
            }
            Op::SBits => {
                let count = self.constant(c).filter(|count| (1..32).contains(count))?;
                let top = self.by(SHL_BY, a, (32 - count).checked_sub(self.constant(b)?)?);
                self.by(SAR_BY, top, 32 - count)
            }

            Op::IEqual => self.compare(EQUAL, a, b),
            Op::SLess => self.compare(GREATER, b, a),
            Op::ULessEqual | Op::SLessEqual => {
                let least = self.plain(if op == Op::ULessEqual { UMIN } else { SMIN }, args);
                self.compare(EQUAL, least, a)
            }
            Op::INotEqual | Op::ULess => {
                let opposite = self.recipe(if op == Op::ULess { Op::ULessEqual } else { Op::IEqual }, &[b, a])?;
                self.with(XOR, opposite, u32::MAX)
            }
            Op::FEqual => self.compare_floats(IS_EQUAL, a, b),
            Op::FNotEqual => self.compare_floats(IS_NOT_EQUAL, a, b),
            Op::FLess => self.compare_floats(IS_LESS, a, b),
            Op::FLessEqual => self.compare_floats(IS_LESS_EQUAL, a, b),

            Op::FAdd => self.plain(FADD, args),
            Op::FSub => self.plain(FSUB, args),
            Op::FMul => self.plain(FMUL, args),
            Op::FDiv => self.plain(FDIV, args),
            Op::FMulAdd => self.emit(fused(MUL_ADD_231, MUL_ADD_213), args),
            Op::FMulSub => self.emit(fused(MUL_SUB_231, MUL_SUB_213), args),
            Op::FNegMulAdd => self.emit(fused(NEG_MUL_ADD_231, NEG_MUL_ADD_213), args),
            Op::FMin | Op::FMax => {
                let chosen = self.plain(if op == Op::FMin { FMIN } else { FMAX }, &[b, a]);
                let is_nan = self.compare_floats(IS_UNORDERED, a, a);
                self.emit(Kind::Select, &[is_nan, b, chosen])
            }
            Op::Sqrt => self.plain(SQRT, args),
            Op::InverseSqrt => {
                let quotient = [self.word(1f32.to_bits()), self.plain(SQRT, args)];
                self.plain(FDIV, &quotient)
            }
            Op::RoundEven => self.by(ROUND, a, 8),
            Op::Floor => self.by(ROUND, a, 9),
            Op::Ceil => self.by(ROUND, a, 10),
            Op::Trunc => self.by(ROUND, a, 11),

            Op::SToF32 => self.plain(TO_FLOAT, args),
            Op::UToF32 => {
                let [high, low] =
                    [self.by(SHR_BY, a, 16), self.with(AND, a, 0xffff)].map(|x| self.plain(TO_FLOAT, &[x]));
                let scale = self.word(65536f32.to_bits());
                self.recipe(Op::FMulAdd, &[high, scale, low])?
            }
            // The instruction gives the least integer for whatever does not fit.
            Op::FToS32 => {
                let (exact, top) = (self.plain(TO_INTEGER, args), self.word(2_147_483_648f32.to_bits()));
                let (is_large, is_number) =
                    (self.compare_floats(IS_LESS_EQUAL, top, a), self.compare_floats(IS_EQUAL, a, a));
                let saturated = self.plain(XOR, &[exact, is_large]);
                self.plain(AND, &[saturated, is_number])
            }
            Op::F16ToF32 => self.emit(Kind::WidenHalves, args),
            Op::F32ToF16 => self.emit(Kind::NarrowToHalves, args),
            Op::RoundToF16 => self.emit(Kind::RoundToHalves, args),
            _ => return None,
        })
    }

    fn load(&mut self, load: Load, instruction: &Instruction, index: Option<Values>) -> Option<Vec<Values>> {
        let home = |operand| if let Operand::Words(register) = operand { Some(register) } else { None };
        let homes: SmallVec<_> = instruction.results.iter().map(|result| home(result.0)).collect::<Option<_>>()?;
        let mut words: Vec<Values> = homes.iter().map(|_| self.fresh(|_| None)).collect();
        let (mut args, mut shape) = (SmallVec::new(), None);
        if let Some(index) = index {
            let (number, distances) = self.survey(load, index);
            shape = Some((number, home(instruction.args[0])?));
            args.extend([distances, index].iter().flat_map(|values| &values[self.copies()]).copied());
        }
        let results = words.iter().flat_map(|values| &values[self.copies()]).copied().collect();
        self.body.insts.push(Inst { kind: Kind::Load(self.body.loads.len()), args, results });
        self.body.loads.push(LoadSite { load, shape, homes });
        if load.size < 4 {
            words[0] = self.with(AND, words[0], (1 << (8 * load.size)) - 1);
        }
        Some(words)
    }

    /// Loads that differ only in their uniform parts share one survey.
    fn survey(&mut self, load: Load, index: Values) -> (usize, Values) {
        let key = (index[0], [load.shift, load.size.min(4), load.reach]);
        if let Some(&survey) = self.surveys.get(&key) {
            return survey;
        }
        let shape = self.body.shapes;
        self.body.shapes += 1;
        let distances = self.each(|copy| Kind::Survey { shape, copy, load }, &[index]);
        self.surveys.insert(key, (shape, distances));
        (shape, distances)
    }
}
