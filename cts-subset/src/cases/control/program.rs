//! A small structured language for random programs, and its translation to GLSL.
//!
//! All values are 32-bit words. No two invocations touch the same writable memory, so every program
//! has one result.

use std::fmt::{self, Display, Formatter};

pub const VARIABLES: usize = 6;
/// The length of each of an invocation's arrays.
pub const CELLS: u32 = 4;
pub const INPUT_WORDS: u32 = 256;

/// The operator in GLSL, with `A` and `B` for its operands, and its meaning.
pub type Operator = (&'static str, fn(u32, u32) -> u32);

pub const OPERATORS: &[Operator] = &[
    ("(A + B)", u32::wrapping_add),
    ("(A - B)", u32::wrapping_sub),
    ("(A * B)", u32::wrapping_mul),
    ("(A ^ B)", |a, b| a ^ b),
    ("(A & B)", |a, b| a & b),
    ("(A >> (B & 7u))", |a, b| a >> (b & 7)),
    ("(A << (B & 7u))", |a, b| a << (b & 7)),
    ("(A / (B | 1u))", |a, b| a / (b | 1)),
    ("min(A, B)", u32::min),
    ("uint(int(A) < int(B))", |a, b| {
        u32::from((a as i32) < b as i32)
    }),
];

/// The arrays that each invocation has to itself.
#[derive(Clone, Copy)]
pub enum Array {
    Private,
    Shared,
    Buffer,
}

pub enum Expression {
    Constant(u32),
    Variable(usize),
    /// The invocation's index in the dispatch.
    Index,
    Workgroup,
    /// The counter of the enclosing loop at this depth.
    Counter(usize),
    Input(Box<Expression>),
    Load(Array, Box<Expression>),
    Binary(Operator, Box<[Expression; 2]>),
}

/// Holds if `value` modulo 8 is under `threshold`.
pub struct Condition {
    pub value: Expression,
    pub threshold: u32,
}

/// One case of a switch.
pub struct Arm {
    /// `None` for the default.
    pub label: Option<u32>,
    pub body: Block,
    pub falls_through: bool,
}

pub enum Statement {
    Assign(usize, Expression),
    Swap(usize, usize),
    Store(Array, Expression, Expression),
    /// Mixes the set of invocations that arrive here together into a variable.
    Ballot(usize),
    If(Condition, Block, Block),
    /// Runs the body the value modulo 5 times, or at least once if it is tested at the end.
    Loop {
        depth: usize,
        trips: Expression,
        tested_at_end: bool,
        body: Block,
    },
    /// Selects on the value modulo 6.
    Switch(Expression, Vec<Arm>),
    Break(Condition),
    Continue(Condition),
    Return(Condition),
    Call(usize),
}

pub struct Block(pub Vec<Statement>);

/// Functions that share the variables. Each calls only earlier ones, and the last is run.
pub struct Program(pub Vec<Block>);

/// The first value of a variable. The first two start out uniform.
pub fn initial(variable: usize) -> Expression {
    match variable {
        0 => Expression::Input(Box::new(Expression::Constant(0))),
        1 => Expression::Workgroup,
        2 => Expression::Index,
        _ => {
            let operands = [
                Expression::Index,
                Expression::Constant(variable as u32 * 37),
            ];
            Expression::Input(Box::new(Expression::Binary(
                OPERATORS[0],
                Box::new(operands),
            )))
        }
    }
}

impl Array {
    fn cell(self, index: &Expression) -> String {
        match self {
            Self::Private => format!("own[{index} % {CELLS}u]"),
            Self::Shared => format!("tile[{index} % {CELLS}u][lid]"),
            Self::Buffer => format!("dst[row + {index} % {CELLS}u]"),
        }
    }
}

impl Display for Expression {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Constant(value) => write!(f, "{value}u"),
            Self::Variable(variable) => write!(f, "v{variable}"),
            Self::Index => write!(f, "index"),
            Self::Workgroup => write!(f, "wid"),
            Self::Counter(depth) => write!(f, "k{depth}"),
            Self::Input(index) => write!(f, "src[{index} % {INPUT_WORDS}u]"),
            Self::Load(array, index) => write!(f, "{}", array.cell(index)),
            Self::Binary((text, _), operands) => {
                write!(
                    f,
                    "{}",
                    text.replace('A', &operands[0].to_string())
                        .replace('B', &operands[1].to_string())
                )
            }
        }
    }
}

impl Display for Condition {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{} % 8u < {}u", self.value, self.threshold)
    }
}

impl Display for Statement {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Assign(variable, value) => write!(f, "v{variable} = {value};"),
            Self::Swap(a, b) => write!(f, "{{ uint t = v{a}; v{a} = v{b}; v{b} = t; }}"),
            Self::Store(array, index, value) => write!(f, "{} = {value};", array.cell(index)),
            Self::Ballot(v) => {
                write!(
                    f,
                    "{{ uvec4 b = subgroupBallot(true); v{v} = v{v} * 3 + b.x + b.y * 2 + b.z * 3 + b.w * 4; }}"
                )
            }
            Self::If(condition, then, otherwise) => {
                write!(f, "if ({condition}) {then} else {otherwise}")
            }
            Self::Loop {
                depth: d,
                trips,
                tested_at_end: false,
                body,
            } => {
                write!(
                    f,
                    "for (uint k{d} = 0, n{d} = {trips} % 5u; k{d} < n{d}; k{d}++) {body}"
                )
            }
            Self::Loop {
                depth: d,
                trips,
                tested_at_end: true,
                body,
            } => {
                write!(
                    f,
                    "{{ uint k{d} = 0, n{d} = {trips} % 5u; do {body} while (++k{d} < n{d}); }}"
                )
            }
            Self::Switch(selector, arms) => {
                writeln!(f, "switch ({selector} % 6u) {{")?;
                for Arm {
                    label,
                    body,
                    falls_through,
                } in arms
                {
                    let label = label.map_or("default".into(), |value| format!("case {value}u"));
                    writeln!(
                        f,
                        "{label}: {body} {}",
                        if *falls_through { "" } else { "break;" }
                    )?;
                }
                write!(f, "}}")
            }
            Self::Break(condition) => write!(f, "if ({condition}) break;"),
            Self::Continue(condition) => write!(f, "if ({condition}) continue;"),
            Self::Return(condition) => write!(f, "if ({condition}) return;"),
            Self::Call(function) => write!(f, "f{function}();"),
        }
    }
}

impl Display for Block {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "{{")?;
        self.0
            .iter()
            .try_for_each(|statement| writeln!(f, "{statement}"))?;
        write!(f, "}}")
    }
}

impl Program {
    /// Each invocation writes a row: its buffer, private and shared arrays, then its variables.
    pub const ROW: usize = 3 * CELLS as usize + VARIABLES;

    /// The shader, given the GLSL for an invocation's index in its workgroup.
    pub fn glsl(&self, local_index: &str) -> String {
        let variables =
            |line: &dyn Fn(usize) -> String| (0..VARIABLES).map(line).collect::<String>();
        let declare = variables(&|v| format!("uint v{v};\n"));
        let initialize = variables(&|v| format!("v{v} = {};\n", initial(v)));
        let report = variables(&|v| format!("dst[row + 3 * {CELLS} + {v}] = v{v};\n"));
        let functions: String = self
            .0
            .iter()
            .enumerate()
            .map(|(i, body)| format!("void f{i}() {body}\n"))
            .collect();
        let row = Self::ROW;
        let last = self.0.len() - 1;
        format!(
            "uint index, row, own[{CELLS}];\nshared uint tile[{CELLS}][gl_WorkGroupSize.x];\n{declare}{functions}
            void main() {{
                index = wid * gl_WorkGroupSize.x + {local_index};
                row = index * {row};
                for (uint c = 0; c < {CELLS}; c++) dst[row + c] = own[c] = tile[c][lid] = c;
                {initialize} f{last}();
                for (uint c = 0; c < {CELLS}; c++) {{
                    dst[row + {CELLS} + c] = own[c];
                    dst[row + 2 * {CELLS} + c] = tile[c][lid];
                }}
                {report}
            }}"
        )
    }
}
