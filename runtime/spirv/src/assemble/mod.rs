//! From SPIR-V assembly, as `spirv-as` reads it, to words.
//!
//! An instruction's row in the grammar is a stack of expected operands, and an operand may push
//! more of them: an enumerant's parameters, or the operands of an extended instruction. An id that
//! is a number keeps that number, and the others take the lowest that are free.

mod names;
mod number;
#[cfg(test)]
mod tests;
mod tokens;

use hornito_base::text::quoted;
use rspirv::grammar::{LogicalOperand, OperandKind, OperandQuantifier};
use rspirv::spirv::{MAGIC_NUMBER, Op};
use rustc_hash::{FxHashMap, FxHashSet};

use self::number::LiteralType;
use self::tokens::Token;
use crate::instruction::{ID_BOUND, Id};

/// What a module remembers of the text that it was assembled from.
#[derive(Debug, Default)]
pub(crate) struct Listing {
    pub file: String,
    pub text: String,
    /// With their `%`. An id that is written as its number has no entry.
    pub names: FxHashMap<Id, Box<str>>,
    /// In the order of the instructions.
    pub lines: Vec<WrittenInstruction>,
    /// Each id, in the order of first mention.
    pub(crate) appearances: Vec<Id>,
}

/// Where an instruction stands in the words and in the text.
#[derive(Clone, Copy, Debug)]
pub(crate) struct WrittenInstruction {
    /// The position of its first word.
    pub start: u32,
    pub line: u32,
}

/// What is wrong with a line of assembly.
#[derive(Debug)]
pub(crate) struct Mistake {
    pub line: u32,
    pub message: String,
}

type Result<T = (), E = Mistake> = std::result::Result<T, E>;

pub(crate) fn assemble(file: &str, text: String) -> Result<(Vec<u32>, Listing)> {
    let tokens = tokens::split(&text)?;
    let mut assembler = Assembler {
        rest: &tokens,
        words: vec![MAGIC_NUMBER, version(&text).unwrap_or(0x0001_0600), 0, 0, 0],
        taken: tokens
            .iter()
            .filter_map(|token| own_number(token.text))
            .collect(),
        ..Assembler::default()
    };
    while let Some(first) = assembler.rest.first() {
        let start = assembler.words.len() as u32;
        assembler.lines.push(WrittenInstruction {
            start,
            line: first.line,
        });
        assembler.instruction()?;
    }
    let Assembler {
        mut words,
        lines,
        named,
        taken,
        ..
    } = assembler;
    words[3] = taken.into_iter().max().unwrap_or(0) + 1;
    let mut seen = FxHashSet::default();
    let mentions = tokens
        .iter()
        .filter_map(|token| own_number(token.text).or_else(|| named.get(token.text).copied()));
    let appearances = mentions.filter(|&id| seen.insert(id)).collect();
    let names = named
        .into_iter()
        .map(|(name, id)| (id, name.into()))
        .collect();
    Ok((
        words,
        Listing {
            file: file.into(),
            text,
            names,
            lines,
            appearances,
        },
    ))
}

/// The version in a disassembler's header.
fn version(text: &str) -> Option<u32> {
    let mut header = text
        .lines()
        .map(str::trim)
        .take_while(|line| line.is_empty() || line.starts_with(';'));
    let minor: u8 = header
        .find_map(|line| line.strip_prefix("; Version: 1."))?
        .parse()
        .ok()?;
    Some(1 << 16 | u32::from(minor) << 8)
}

/// The id that a name such as `%12` asks for.
fn own_number(name: &str) -> Option<Id> {
    let digits = name
        .strip_prefix('%')
        .filter(|digits| !digits.starts_with(['0', '+']))?;
    digits
        .parse()
        .ok()
        .filter(|&id| u64::from(id) < ID_BOUND / 2)
}

#[derive(Default)]
struct Assembler<'t> {
    /// The tokens that have yet to be read.
    rest: &'t [Token<'t>],
    words: Vec<u32>,
    lines: Vec<WrittenInstruction>,
    named: FxHashMap<&'t str, Id>,
    /// The ids that have been given out, or that the text spells as numbers.
    taken: FxHashSet<Id>,
    /// The id that was last given to a name.
    last_named: Id,
    /// The line of each definition.
    defined: FxHashMap<Id, u32>,
    /// For types that are numbers, and for values of those types.
    numbers: FxHashMap<Id, LiteralType>,
    sets: FxHashMap<Id, names::Set>,
}

impl<'t> Assembler<'t> {
    fn take(&mut self) -> Option<Token<'t>> {
        self.rest.split_off_first().copied()
    }

    /// The next token, unless it starts an instruction.
    fn take_operand(&mut self) -> Option<Token<'t>> {
        let is_start =
            self.rest.first()?.is_opcode() || self.rest.get(1).is_some_and(|it| it.text == "=");
        if is_start { None } else { self.take() }
    }

    fn instruction(&mut self) -> Result {
        let (result, opcode) = match *self.rest {
            [result, Token { text: "=", .. }, opcode, ..] => (Some(result), opcode),
            _ => (None, self.rest[0]),
        };
        match self.rest {
            [first, ..] if first.text.starts_with('!') => return self.raw_operands(),
            [first, open, op, comma, count, close, rest @ ..]
                if [first, open, comma, close].map(|it| it.text)
                    == ["OpUnknown", "(", ",", ")"] =>
            {
                let half = |token: &Token<'_>| {
                    token
                        .text
                        .parse::<u16>()
                        .map_err(|_| token.is_not("a 16-bit number"))
                };
                self.words
                    .push(u32::from(half(count)?) << 16 | u32::from(half(op)?));
                self.rest = rest;
                return self.raw_operands();
            }
            _ if !opcode.is_opcode() => return Err(opcode.is_not("an instruction")),
            rest => self.rest = &rest[if result.is_some() { 3 } else { 1 }..],
        }
        let name = opcode.text;
        let row = names::instruction(&name[2..]);
        let row =
            row.ok_or_else(|| opcode.mistake(format!("there is no instruction {}", quoted(name))))?;
        let has = |kind| row.operands.iter().any(|operand| operand.kind == kind);
        match (result, has(OperandKind::IdResult)) {
            (Some(_), false) => return Err(opcode.mistake(format!("{name} has no result to name"))),
            (None, true) => {
                return Err(
                    opcode.mistake(format!("{name} needs a result: write `%name = {name} ...`"))
                );
            }
            _ => {}
        }

        let start = self.words.len();
        self.words.push(row.opcode as u32);
        self.operands(opcode, result, row.operands)?;
        let length = u16::try_from(self.words.len() - start);
        let length =
            length.map_err(|_| opcode.mistake(format!("{name} is longer than 65,535 words")))?;
        self.words[start] |= u32::from(length) << 16;

        let number = match (row.opcode, &self.words[start + 1..]) {
            (Op::TypeInt, [id, operands @ ..]) => {
                LiteralType::integer(operands).map(|number| (*id, number))
            }
            (Op::TypeFloat, [id, operands @ ..]) => {
                LiteralType::float(operands).map(|number| (*id, number))
            }
            (_, [ty, id, ..]) if has(OperandKind::IdResultType) => {
                self.numbers.get(ty).map(|&number| (*id, number))
            }
            _ => None,
        };
        self.numbers.extend(number);
        Ok(())
    }

    fn operands(
        &mut self,
        opcode: Token<'t>,
        mut result: Option<Token<'t>>,
        operands: &[LogicalOperand],
    ) -> Result {
        let first = self.words.len();
        let mut expected: Vec<_> = operands.iter().rev().cloned().collect();
        while let Some(LogicalOperand { kind, quantifier }) = expected.pop() {
            if kind == OperandKind::IdResult {
                self.define(result.take())?;
                continue;
            }
            let Some(token) = self.take_operand() else {
                if quantifier == OperandQuantifier::One {
                    return Err(opcode.mistake(format!(
                        "{} lacks an operand: {}",
                        opcode.text,
                        describe(kind)
                    )));
                }
                return Ok(());
            };
            if token.text.starts_with('!') {
                self.raw(token)?;
                self.define(result)?;
                return self.raw_operands();
            }
            if quantifier == OperandQuantifier::ZeroOrMore {
                expected.push(LogicalOperand { kind, quantifier });
            }
            expected.extend(self.operand(kind, token, first)?.into_iter().rev());
        }
        match self.rest {
            [next, ..] if next.line == opcode.line && !next.text.starts_with('!') => {
                match self.take_operand() {
                    Some(extra) => Err(extra.is_not(&format!("the end of {}", opcode.text))),
                    None => Ok(()),
                }
            }
            _ => Ok(()),
        }
    }

    /// Encodes an operand of the instruction whose operands start at word `first`. Gives those that
    /// it calls for.
    fn operand(
        &mut self,
        kind: OperandKind,
        token: Token<'t>,
        first: usize,
    ) -> Result<Vec<LogicalOperand>> {
        use OperandKind::*;
        let then = |kind, quantifier| vec![LogicalOperand { kind, quantifier }];
        let wrong = || token.is_not(&describe(kind));
        match kind {
            IdResultType | IdRef | IdScope | IdMemorySemantics => self.id(token)?,
            PairIdRefIdRef => return self.id(token).map(|()| then(IdRef, OperandQuantifier::One)),
            PairIdRefLiteralInteger => {
                return self
                    .id(token)
                    .map(|()| then(LiteralInteger, OperandQuantifier::One));
            }
            LiteralInteger => self.number(LiteralType::WORD, token)?,
            LiteralFloat => self.number(LiteralType::SINGLE, token)?,
            // The first operand is a constant's type, or a switch's selector.
            LiteralContextDependentNumber | PairLiteralIntegerIdRef => {
                let untyped = || {
                    token.mistake(
                        "this literal's type is not an integer or float declared above".into(),
                    )
                };
                self.number(
                    *self.numbers.get(&self.words[first]).ok_or_else(untyped)?,
                    token,
                )?;
                if kind == PairLiteralIntegerIdRef {
                    return Ok(then(IdRef, OperandQuantifier::One));
                }
            }
            LiteralString => {
                let string = token.string().ok_or_else(wrong)?;
                if self.words[first - 1] == Op::ExtInstImport as u32 {
                    self.sets
                        .extend(names::set(&string).map(|set| (self.words[first], set)));
                }
                self.string(&string);
            }
            LiteralExtInstInteger => {
                let set = self.sets.get(&self.words[first + 2]);
                let Some(row) = set.and_then(|set| set.iter().find(|row| row.opname == token.text))
                else {
                    return self
                        .number(LiteralType::WORD, token)
                        .map(|()| Vec::new())
                        .map_err(|_| wrong());
                };
                self.words.push(row.opcode.into());
                return Ok(row.operands.into());
            }
            LiteralSpecConstantOpInteger => {
                let row = names::instruction(token.text).ok_or_else(wrong)?;
                self.words.push(row.opcode as u32);
                return Ok(row
                    .operands
                    .iter()
                    .filter(|it| !matches!(it.kind, IdResultType | IdResult))
                    .cloned()
                    .collect());
            }
            _ => {
                let value = names::enumerant(kind, token.text).ok_or_else(wrong)?;
                self.words.push(value);
                return Ok(names::parameters(kind, value));
            }
        }
        Ok(Vec::new())
    }

    /// After an immediate word, nothing is known of what should follow.
    fn raw_operands(&mut self) -> Result {
        while let Some(token) = self.take_operand() {
            self.raw(token)?;
        }
        match self.rest {
            [first, ..] if first.text.starts_with('!') => Err(first.is_not("an id before `=`")),
            _ => Ok(()),
        }
    }

    fn raw(&mut self, token: Token<'t>) -> Result {
        match (token.text.strip_prefix('!'), token.string()) {
            (Some(text), _) => self.number(LiteralType::WORD, Token { text, ..token }),
            (_, Some(string)) => {
                self.string(&string);
                Ok(())
            }
            _ if token.text.starts_with('%') => self.id(token),
            _ => self.number(LiteralType::guess(token.text), token),
        }
    }

    fn define(&mut self, result: Option<Token<'t>>) -> Result {
        let Some(token) = result else { return Ok(()) };
        self.id(token)?;
        match self
            .defined
            .insert(self.words[self.words.len() - 1], token.line)
        {
            Some(line) => Err(token.mistake(format!(
                "{} is already defined on line {line}",
                quoted(token.text)
            ))),
            None => Ok(()),
        }
    }

    fn id(&mut self, token: Token<'t>) -> Result {
        if !token.text.starts_with('%')
            || token.text.len() == 1
            || token.text.contains(char::is_control)
        {
            return Err(token.is_not(&describe(OperandKind::IdRef)));
        }
        let id = own_number(token.text).unwrap_or_else(|| {
            *self.named.entry(token.text).or_insert_with(|| {
                self.last_named += 1;
                while !self.taken.insert(self.last_named) {
                    self.last_named += 1;
                }
                self.last_named
            })
        });
        self.words.push(id);
        Ok(())
    }

    fn number(&mut self, number: LiteralType, token: Token<'_>) -> Result {
        let bits = number
            .parse(token.text)
            .ok_or_else(|| token.is_not(&number.to_string()))?;
        self.words
            .extend(&[bits as u32, (bits >> 32) as u32][..number.width().div_ceil(32) as usize]);
        Ok(())
    }

    fn string(&mut self, string: &str) {
        let (whole, rest) = string.as_bytes().as_chunks();
        self.words
            .extend(whole.iter().map(|&bytes| u32::from_le_bytes(bytes)));
        self.words.push(
            rest.iter()
                .rfold(0, |word, &byte| word << 8 | u32::from(byte)),
        );
    }
}

fn describe(kind: OperandKind) -> String {
    use OperandKind::*;
    match kind {
        IdResultType => "the id of a type".into(),
        IdRef | IdScope | IdMemorySemantics => "an id such as `%name`".into(),
        LiteralInteger | LiteralFloat | LiteralContextDependentNumber => "a number".into(),
        LiteralString => "a string in double quotes".into(),
        LiteralExtInstInteger => "an instruction of the imported set".into(),
        LiteralSpecConstantOpInteger => "an instruction's name without `Op`".into(),
        _ => format!("a name from {kind:?}"),
    }
}
