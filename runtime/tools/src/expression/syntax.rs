//! From an expression's text to its tree.
//!
//! ```text
//! expression = binary ["?" expression ":" expression]
//! binary     = unary {operator unary}
//! unary      = ("-" | "+" | "!" | "~" | "*") unary | primary {selector}
//! primary    = number | name | "%" id | function "(" expression {"," expression} ")"
//!            | "(" expression ")"
//! selector   = "." member | "[" expression [".." expression] "]"
//! ```
//!
//! Where an operand is due, `%` starts an id and `*` follows a pointer. Elsewhere they are operators.

use hornito_spirv::scalar::{Scalar, ScalarType};
use rspirv::spirv::BuiltIn;

use super::Result;
use super::arithmetic::{Binary, Unary};
use super::literal::{self, Literal};

/// The deepest nesting of brackets and prefixes.
const DEPTH: u32 = 32;
/// The most operands and selectors. A chain of them makes a tree as deep as it is long.
const PARTS: u32 = 256;

/// The operators between two operands, from those that bind least. The order is C's, and so that of
/// GLSL and HLSL. WGSL agrees wherever it does not ask for parentheses.
const LEVELS: &[&[Infix]] = {
    use Binary::*;
    use Infix::{Logic, Plain};
    &[
        &[Logic(Junction::Or)],
        &[Plain(LogicalXor)],
        &[Logic(Junction::And)],
        &[Plain(Or)],
        &[Plain(Xor)],
        &[Plain(And)],
        &[Plain(Equal), Plain(NotEqual)],
        &[
            Plain(Less),
            Plain(LessEqual),
            Plain(Greater),
            Plain(GreaterEqual),
        ],
        &[Plain(ShiftLeft), Plain(ShiftRight)],
        &[Plain(Add), Plain(Subtract)],
        &[Plain(Multiply), Plain(Divide), Plain(Remainder)],
    ]
};

/// A parsed expression. Its names get their meaning from a [`Frame`](super::Frame).
#[derive(Clone, Debug)]
pub struct Expression(pub(super) Node);

#[derive(Clone, Debug)]
pub(super) enum Node {
    Literal(Literal),
    Name(String),
    /// With its `%`.
    Id(String),
    /// Stands for a name that is known to mean this.
    BuiltIn(BuiltIn),
    Member(Box<Node>, String),
    /// The whole, and the index.
    Index(Box<[Node; 2]>),
    /// The whole, the start and the end.
    Range(Box<[Node; 3]>),
    Follow(Box<Node>),
    Unary(Unary, Box<Node>),
    Binary(Binary, Box<[Node; 2]>),
    /// `&&` or `||`.
    Logic(Junction, Box<[Node; 2]>),
    /// `all` or `any`.
    Reduce(Junction, Box<Node>),
    /// The condition, and the values for true and for false.
    Choice(Box<[Node; 3]>),
    /// A vector of so many components, as in `uvec3(1, 2, 0)`.
    Vector(ScalarType, usize, Vec<Node>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Junction {
    And,
    Or,
}

#[derive(Clone, Copy)]
enum Infix {
    Plain(Binary),
    Logic(Junction),
}

impl Infix {
    fn sign(self) -> &'static str {
        match self {
            Self::Plain(operator) => operator.sign(),
            Self::Logic(Junction::And) => "&&",
            Self::Logic(Junction::Or) => "||",
        }
    }
}

impl Junction {
    /// The truth of one side that settles the whole.
    pub fn decisive(self) -> bool {
        self == Self::Or
    }

    /// `None` is undefined, which matters only if the other side does not settle the whole.
    #[inline]
    pub fn join(self, left: Option<bool>, right: Option<bool>) -> Option<bool> {
        let settled = Some(self.decisive());
        if left == settled || right == settled {
            settled
        } else {
            left.and(right)
        }
    }
}

impl Expression {
    /// The error is a sentence for the user.
    pub fn parse(text: &str) -> Result<Self> {
        let mut parser = Parser {
            rest: text,
            parts: 0,
        };
        let node = parser.expression(0)?;
        match parser.rest.trim() {
            "" => Ok(Self(node)),
            rest if rest.starts_with('=') => {
                Err("Nothing can be assigned to. To compare, write `==`.".into())
            }
            rest => Err(format!("Cannot make sense of `{rest}`.")),
        }
    }
}

impl Node {
    /// Whether it is made of numbers without a suffix, and so takes the type of what it meets.
    pub fn is_abstract(&self) -> bool {
        match self {
            Self::Literal(literal) => literal.is_abstract,
            Self::Unary(operator, operand) => operator.keeps_type() && operand.is_abstract(),
            Self::Binary(operator, sides) => {
                !operator.gives_truth() && sides.iter().all(Self::is_abstract)
            }
            Self::Choice(parts) => parts[1..].iter().all(Self::is_abstract),
            _ => false,
        }
    }

    /// How the components of its value make one truth. GLSL compares vectors as wholes.
    pub fn junction(&self) -> Option<Junction> {
        match self {
            Self::Binary(Binary::Equal, _) => Some(Junction::And),
            Self::Binary(Binary::NotEqual, _) => Some(Junction::Or),
            _ => None,
        }
    }

    pub fn children(&self) -> &[Node] {
        match self {
            Self::Literal(_) | Self::Name(_) | Self::Id(_) | Self::BuiltIn(_) => &[],
            Self::Member(only, _)
            | Self::Follow(only)
            | Self::Unary(_, only)
            | Self::Reduce(_, only) => std::slice::from_ref(only),
            Self::Index(two) | Self::Binary(_, two) | Self::Logic(_, two) => &two[..],
            Self::Range(three) | Self::Choice(three) => &three[..],
            Self::Vector(_, _, arguments) => arguments,
        }
    }

    pub fn children_mut(&mut self) -> &mut [Node] {
        match self {
            Self::Literal(_) | Self::Name(_) | Self::Id(_) | Self::BuiltIn(_) => &mut [],
            Self::Member(only, _)
            | Self::Follow(only)
            | Self::Unary(_, only)
            | Self::Reduce(_, only) => std::slice::from_mut(only),
            Self::Index(two) | Self::Binary(_, two) | Self::Logic(_, two) => &mut two[..],
            Self::Range(three) | Self::Choice(three) => &mut three[..],
            Self::Vector(_, _, arguments) => arguments,
        }
    }
}

struct Parser<'t> {
    rest: &'t str,
    parts: u32,
}

impl<'t> Parser<'t> {
    fn expression(&mut self, depth: u32) -> Result<Node> {
        let condition = self.binary(0, depth)?;
        if !self.eat("?") {
            return Ok(condition);
        }
        let yes = self.expression(depth + 1)?;
        self.expect(":")?;
        let no = self.expression(depth + 1)?;
        Ok(Node::Choice([condition, yes, no].into()))
    }

    /// Takes the operators from the level `lowest` on.
    fn binary(&mut self, lowest: usize, depth: u32) -> Result<Node> {
        let mut left = self.unary(depth)?;
        while let Some((level, infix)) = self.infix().filter(|&(level, _)| level >= lowest) {
            self.eat(infix.sign());
            let sides = [left, self.binary(level + 1, depth)?].into();
            left = match infix {
                Infix::Plain(operator) => Node::Binary(operator, sides),
                Infix::Logic(junction) => Node::Logic(junction, sides),
            };
        }
        Ok(left)
    }

    /// The longest operator that comes next, and its level.
    fn infix(&self) -> Option<(usize, Infix)> {
        let all = LEVELS.iter().enumerate();
        all.flat_map(|(level, infixes)| infixes.iter().map(move |&infix| (level, infix)))
            .filter(|(_, infix)| self.rest.trim_start().starts_with(infix.sign()))
            .max_by_key(|(_, infix)| infix.sign().len())
    }

    fn unary(&mut self, depth: u32) -> Result<Node> {
        if depth > DEPTH {
            return Err(format!("The expression is nested more than {DEPTH} deep."));
        }
        self.count_part()?;
        if self.eat("*") {
            return Ok(Node::Follow(self.unary(depth + 1)?.into()));
        }
        let prefixes = [Unary::Negate, Unary::Plus, Unary::Not, Unary::Complement];
        if let Some(operator) = prefixes.into_iter().find(|it| self.eat(it.sign())) {
            return Ok(prefixed(operator, self.unary(depth + 1)?));
        }
        let mut node = self.primary(depth)?;
        loop {
            node = if !self.rest.trim_start().starts_with("..") && self.eat(".") {
                Node::Member(node.into(), self.word().into())
            } else if self.eat("[") {
                let start = self.expression(depth + 1)?;
                let end = self.eat("..").then(|| self.expression(depth + 1));
                let selected = match end.transpose()? {
                    Some(end) => Node::Range([node, start, end].into()),
                    None => Node::Index([node, start].into()),
                };
                self.expect("]")?;
                selected
            } else {
                return Ok(node);
            };
            self.count_part()?;
        }
    }

    fn primary(&mut self, depth: u32) -> Result<Node> {
        if self.eat("(") {
            let inner = self.expression(depth + 1)?;
            return self.expect(")").map(|()| inner);
        } else if self.eat("%") {
            return Ok(Node::Id(format!("%{}", self.word())));
        }
        self.rest = self.rest.trim_start();
        if let Some(literal) = literal::take(&mut self.rest) {
            return literal.map(Node::Literal);
        }
        let name = self.word();
        if name.is_empty() {
            let place = match self.rest.trim_end() {
                "" => "at the end".into(),
                rest => format!("before `{rest}`"),
            };
            return Err(format!("Expected a name, a %id or a number {place}."));
        } else if !self.eat("(") {
            return Ok(Node::Name(name.into()));
        }
        let mut arguments = vec![self.expression(depth + 1)?];
        while self.eat(",") {
            arguments.push(self.expression(depth + 1)?);
        }
        self.expect(")")?;
        call(name, arguments)
    }

    fn count_part(&mut self) -> Result<()> {
        self.parts += 1;
        (self.parts <= PARTS)
            .then_some(())
            .ok_or_else(|| format!("The expression has more than {PARTS} parts."))
    }

    /// Takes `token` off the front, if it is there.
    fn eat(&mut self, token: &str) -> bool {
        let rest = self.rest.trim_start().strip_prefix(token);
        rest.map(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, token: &str) -> Result<()> {
        self.eat(token)
            .then_some(())
            .ok_or_else(|| format!("A `{token}` is missing."))
    }

    /// Compilers put all sorts of letters into names, so only punctuation ends one. `::` does not.
    fn word(&mut self) -> &'t str {
        let text = self.rest;
        let is_end = |&(at, letter): &(usize, char)| match letter {
            ':' => !text[at..].starts_with("::") && !text[..at].ends_with(':'),
            _ => letter.is_whitespace() || ".[]*%=!<>&,()+-/|^~?".contains(letter),
        };
        let end = text.char_indices().find(is_end);
        let word;
        (word, self.rest) = text.split_at(end.map_or(text.len(), |(at, _)| at));
        word
    }
}

fn prefixed(operator: Unary, operand: Node) -> Node {
    // The least 64-bit integer is the one whose digits only fit a type without a sign.
    let least = Scalar::new(ScalarType::Signed(8), 1 << 63);
    match (operator, operand) {
        (Unary::Negate, Node::Literal(literal))
            if literal.is_abstract && literal.scalar.integer() == Some(1 << 63) =>
        {
            Node::Literal(Literal {
                scalar: least,
                ..literal
            })
        }
        (_, operand) => Node::Unary(operator, operand.into()),
    }
}

/// A conversion, a vector or a built-in function.
fn call(name: &str, arguments: Vec<Node>) -> Result<Node> {
    let one = |arguments: Vec<Node>| match <[Node; 1]>::try_from(arguments) {
        Ok([only]) => Ok(Box::new(only)),
        Err(_) => Err(format!("`{name}` takes one argument.")),
    };
    let two = |arguments: Vec<Node>| {
        Box::<[Node; 2]>::try_from(arguments).map_err(|_| format!("`{name}` takes two arguments."))
    };
    Ok(match (name, literal::type_named(name)) {
        ("all", _) => Node::Reduce(Junction::And, one(arguments)?),
        ("any", _) => Node::Reduce(Junction::Or, one(arguments)?),
        ("abs", _) => Node::Unary(Unary::Abs, one(arguments)?),
        ("isnan", _) => Node::Unary(Unary::IsNan, one(arguments)?),
        ("isinf", _) => Node::Unary(Unary::IsInf, one(arguments)?),
        ("min", _) => Node::Binary(Binary::Min, two(arguments)?),
        ("max", _) => Node::Binary(Binary::Max, two(arguments)?),
        (_, Some((ty, 1))) => Node::Unary(Unary::Convert(ty), one(arguments)?),
        (_, Some((ty, length))) => Node::Vector(ty, length, arguments),
        (_, None) => {
            return Err(format!(
                "`{name}` cannot be called. There are abs, min, max, all, any, isnan, isinf, and \
                 types such as uint and vec3."
            ));
        }
    })
}
