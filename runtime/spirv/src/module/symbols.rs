//! The variables and functions of a shader's source, from `OpName` and
//! `NonSemantic.Shader.DebugInfo`.

use std::ops::RangeInclusive;

use rspirv::spirv::NonsemanticShaderDebuginfo100Op as DebugOp;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Id, Instruction, Module, Op};

/// The most scopes or types that are followed to their parents, since a malformed module may have a
/// cycle of them.
const NESTING: usize = 256;

/// A variable or a value that has a name in the source.
pub struct Symbol {
    pub name: String,
    pub home: Home,
    /// The function that it is local to.
    pub function: Option<Id>,
    /// The lexical scope that declares it.
    scope: Option<Id>,
    /// The instructions from its first mention to its last.
    span: RangeInclusive<u32>,
}

/// Where a symbol's value is.
pub enum Home {
    /// In an id, or where that points if it is a logical pointer.
    Id(Id),
    /// In a member of the block that an id points to.
    Member(Id, u32),
    /// In the latest of some `DebugValue`s.
    Assignments(Vec<Assignment>),
}

/// A `DebugValue`, which gives a variable or a part of it a new value.
pub struct Assignment {
    /// The `DebugValue`'s own id.
    pub id: Id,
    pub ty: Id,
    /// The part that is assigned.
    pub path: Path,
}

/// The way to a part of a variable: for each level its index, and its name if it is a member.
pub type Path = Vec<(u32, Option<String>)>;

/// How well a symbol suits its name at an instruction. Earlier fields count for more.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Rating {
    is_in_scope: bool,
    is_local: bool,
    is_still_mentioned: bool,
    /// It is not a member of a nameless block.
    is_own: bool,
    /// Larger for a first mention that is nearer to the instruction.
    nearness: u32,
}

/// All the symbols of a module.
#[derive(Default)]
pub struct Symbols {
    all: Vec<Symbol>,
    functions: FxHashMap<Id, String>,
}

impl Symbols {
    pub fn new(module: &Module) -> Self {
        let mut symbols = Self {
            functions: module.named_functions().into_iter().rev().collect(),
            ..Self::default()
        };
        for instruction in module.globals() {
            symbols.add_global(module, instruction);
        }
        let mut functions: Vec<_> = module.functions.keys().copied().collect();
        functions.sort_unstable();
        for function in functions {
            symbols.add_locals(module, function);
        }
        symbols
    }

    pub fn function_name(&self, function: Id) -> Option<&str> {
        self.functions.get(&function).map(String::as_str)
    }

    /// The symbols of a function and the global ones, each with whether it is in scope at an
    /// instruction. Of those that share a name, the one that it means there comes first.
    pub fn at(&self, module: &Module, function: Id, instruction: u32) -> Vec<(&Symbol, bool)> {
        let scopes = module.scopes(instruction);
        let rate = |symbol: &Symbol| {
            let is_inside =
                scopes.is_empty() || symbol.scope.is_none_or(|scope| scopes.contains(&scope));
            let has_started = *symbol.span.start() <= instruction;
            let start = if has_started {
                *symbol.span.start()
            } else {
                !symbol.span.start()
            };
            let is_own = !matches!(symbol.home, Home::Member(..));
            Rating {
                is_in_scope: is_inside && has_started,
                is_local: symbol.function.is_some(),
                is_still_mentioned: symbol.span.contains(&instruction),
                is_own,
                nearness: start,
            }
        };
        let mut symbols: Vec<_> = self
            .all
            .iter()
            .filter(|symbol| symbol.function.is_none_or(|owner| owner == function))
            .collect();
        symbols.sort_by_key(|symbol| std::cmp::Reverse(rate(symbol)));
        symbols
            .into_iter()
            .map(|symbol| (symbol, rate(symbol).is_in_scope))
            .collect()
    }

    fn add_global(&mut self, module: &Module, instruction: Instruction<'_>) {
        let mut add = |name: Option<String>, home| {
            self.all.extend(name.map(|name| Symbol {
                name,
                home,
                function: None,
                scope: None,
                span: 0..=u32::MAX,
            }));
        };
        let block_of = |variable: Id| {
            let pointer = module
                .definition(module.definition(variable).ok()?.result_type)
                .ok()?;
            let block = module
                .definition(pointer.operand(1))
                .ok()
                .filter(|_| pointer.op == Op::TypePointer)?;
            module.is_block(block.result).then_some(block)
        };
        let members = |variable: Id| {
            let names = |block: Instruction<'_>| {
                let ty = block.result;
                let count = block.operands.len() as u32;
                (0..count).map(move |member| (member, module.member_name(ty, member)))
            };
            block_of(variable).into_iter().flat_map(names)
        };
        let id = instruction.result;
        if module.debug_op(instruction) == Some(DebugOp::DebugGlobalVariable) {
            let name = module.string(instruction.operand(2));
            let variable = instruction.operand(9);
            let is_value = module
                .definition(variable)
                .is_ok_and(|it| it.op != Op::ExtInst);
            // Some compilers describe each member of a nameless block as a variable.
            let is_new = module.given_name(variable) != name
                && members(variable).all(|(_, member_name)| member_name != name);
            add(name.filter(|_| is_value && is_new), Home::Id(variable));
        } else if instruction.result_type != 0 && instruction.op != Op::ExtInst {
            add(
                module
                    .given_name(id)
                    .or_else(|| module.given_name(block_of(id)?.result)),
                Home::Id(id),
            );
            for (member, name) in members(id) {
                add(name, Home::Member(id, member));
            }
        }
    }

    fn add_locals(&mut self, module: &Module, id: Id) {
        let function = &module.functions[&id];
        let body = || module.body(function);
        let mut spans: FxHashMap<Id, RangeInclusive<u32>> = FxHashMap::default();
        let mut mention = |id: Id, at: u32| {
            let span = spans.entry(id).or_insert(at..=at);
            *span = *span.start()..=at;
        };
        for &parameter in &function.parameters {
            mention(parameter, 0);
        }
        let mut described: Vec<(Instruction<'_>, Home)> = Vec::new();
        for instruction in body() {
            let op = module.debug_op(instruction);
            if op.is_none() {
                // A variable is declared at the top of its function, whatever its scope.
                let is_bare = instruction.op == Op::Variable && instruction.operands.len() < 2;
                let own = (!is_bare).then_some(instruction.result);
                for id in instruction.id_operands().chain(own) {
                    mention(id, instruction.number);
                }
            }
            let Some(op @ (DebugOp::DebugDeclare | DebugOp::DebugValue)) = op else {
                continue;
            };
            let Ok(variable) = module.definition(instruction.operand(2)) else {
                continue;
            };
            mention(variable.result, instruction.number);
            if op == DebugOp::DebugDeclare {
                described.push((variable, Home::Id(instruction.operand(3))));
                continue;
            }
            let Some(assignment) = module.assignment(instruction, variable) else {
                continue;
            };
            match described
                .iter_mut()
                .rfind(|(known, _)| known.result == variable.result)
            {
                Some((_, Home::Assignments(assignments))) => assignments.push(assignment),
                _ => described.push((variable, Home::Assignments(vec![assignment]))),
            }
        }
        let span = |ids: &[Id]| {
            let spans = || ids.iter().filter_map(|id| spans.get(id));
            let start = spans().map(|span| *span.start()).min().unwrap_or(u32::MAX);
            start..=spans().map(|span| *span.end()).max().unwrap_or(u32::MAX)
        };
        let mut taken = FxHashSet::default();
        for (variable, home) in described {
            let Some(name) = module.string(variable.operand(2)) else {
                continue;
            };
            let holder = if let Home::Id(id) = home {
                id
            } else {
                variable.result
            };
            taken.insert(holder);
            let scope = Some(variable.operand(7));
            let span = span(&[variable.result, holder]);
            self.all.push(Symbol {
                name,
                home,
                function: Some(id),
                scope,
                span,
            });
        }
        let values = body().filter(|it| it.result_type != 0).map(|it| it.result);
        for value in function
            .parameters
            .iter()
            .copied()
            .chain(values)
            .filter(|value| !taken.contains(value))
        {
            let symbol = |name| Symbol {
                name,
                home: Home::Id(value),
                function: Some(id),
                scope: None,
                span: span(&[value]),
            };
            self.all.extend(module.given_name(value).map(symbol));
        }
    }
}

impl Module {
    /// The names of the functions that have a body, in the module's order. One without a name goes
    /// by its id.
    pub fn function_names(&self) -> Vec<String> {
        let mut seen = FxHashSet::default();
        self.named_functions()
            .into_iter()
            .filter(|&(id, _)| seen.insert(id))
            .map(|(_, name)| name)
            .collect()
    }

    /// Every name that a function answers to, each function's best first. Overloads keep their full
    /// names.
    pub fn named_functions(&self) -> Vec<(Id, String)> {
        let mut ids: Vec<Id> = self
            .functions
            .iter()
            .filter(|(_, function)| !function.blocks.is_empty())
            .map(|(&id, _)| id)
            .collect();
        ids.sort_by_key(|&id| self.definitions[id as usize]);
        let short = |id: Id| Some(self.given_name(id)?.split('(').next()?.to_owned());
        let mut uses: FxHashMap<String, u32> = FxHashMap::default();
        for name in ids.iter().filter_map(|&id| short(id)) {
            *uses.entry(name).or_default() += 1;
        }
        let entry_points: FxHashMap<Id, String> = self
            .globals()
            .filter(|it| it.op == Op::EntryPoint)
            .map(|it| (it.operand(1), it.string(2)))
            .collect();
        let names = |id: Id| {
            let written = self.written_name(id);
            let bare = Some(written[1..].to_owned()).filter(|bare| bare.parse::<Id>().is_err());
            let unique = short(id).filter(|name| uses[name] == 1);
            let names = [
                unique,
                self.given_name(id),
                entry_points.get(&id).cloned(),
                Some(written),
                bare,
            ];
            names.into_iter().flatten().map(move |name| (id, name))
        };
        ids.into_iter().flat_map(names).collect()
    }

    /// The ids as they first appear in the module's assembly. A binary module has none.
    pub fn ids_in_order_of_appearance(&self) -> &[Id] {
        self.listing
            .as_ref()
            .map_or(&[], |listing| &listing.appearances)
    }

    /// The value that a `DebugValue` names.
    pub fn debug_value(&self, instruction: Instruction<'_>) -> Option<Id> {
        (self.debug_op(instruction) == Some(DebugOp::DebugValue)).then(|| instruction.operand(3))
    }

    fn string(&self, id: Id) -> Option<String> {
        self.definition(id)
            .ok()
            .filter(|it| it.op == Op::String)
            .map(|it| it.string(0))
            .filter(|it| !it.is_empty())
    }

    /// The lexical scopes around an instruction, from the innermost to its function's. A scope
    /// holds until the end of its block.
    fn scopes(&self, number: u32) -> Vec<Id> {
        let earlier = (0..number)
            .rev()
            .map(|number| self.instruction(number))
            .take_while(|it| it.op != Op::Label);
        let mut marks = earlier.filter(|&instruction| {
            matches!(
                self.debug_op(instruction),
                Some(DebugOp::DebugScope | DebugOp::DebugNoScope)
            )
        });
        let innermost = marks
            .next()
            .and_then(|mark| self.definition(mark.operand(2)).ok());
        let parent = |&scope: &Instruction<'_>| match self.debug_op(scope)? {
            DebugOp::DebugLexicalBlock => self.definition(scope.operand(5)).ok(),
            DebugOp::DebugLexicalBlockDiscriminator => self.definition(scope.operand(4)).ok(),
            _ => None,
        };
        std::iter::successors(innermost, parent)
            .take(NESTING)
            .map(|scope| scope.result)
            .collect()
    }

    /// Describes a `DebugValue` of a `DebugLocalVariable`, unless its indices are not constants.
    fn assignment(&self, value: Instruction<'_>, variable: Instruction<'_>) -> Option<Assignment> {
        let mut ty = variable.operand(3);
        let mut path = Vec::new();
        for &index in value.operands_from(5) {
            let index = self
                .definition(index)
                .ok()
                .filter(|it| it.op == Op::Constant)?
                .operand(0);
            let bare = |&ty: &Instruction<'_>| match self.debug_op(ty)? {
                DebugOp::DebugTypedef => self.definition(ty.operand(3)).ok(),
                DebugOp::DebugTypeQualifier => self.definition(ty.operand(2)).ok(),
                _ => None,
            };
            let whole = std::iter::successors(self.definition(ty).ok(), bare)
                .take(NESTING)
                .last();
            let is_struct =
                |&it: &Instruction<'_>| self.debug_op(it) == Some(DebugOp::DebugTypeComposite);
            let member = whole
                .filter(is_struct)
                .and_then(|it| self.definition(it.operand(11 + index as usize)).ok());
            ty = member
                .map(|it| it.operand(3))
                .or(whole.map(|it| it.operand(2)))
                .unwrap_or(0);
            path.push((index, member.and_then(|it| self.string(it.operand(2)))));
        }
        Some(Assignment {
            id: value.result,
            ty: self.definition(value.operand(3)).ok()?.result_type,
            path,
        })
    }
}
