//! Says which source line each part of a module's graph stands for.
//!
//! A line must never count as hit because of code that belongs to another. Compilers leave some
//! instructions without a line and give others a stale one, and most rules here are about those.

mod branch_lines;

use std::collections::{BTreeMap, BTreeSet};

use hornito_spirv::{Id, Instruction, InstructionSet, Module, Op, SourceLine};
use rspirv::spirv::SourceLanguage;
use rustc_hash::FxHashMap;

use super::file_map::{BranchCode, FileMap, FunctionCode, LineCode};
use super::graph::{Graph, Layout, Node, Progress};
use super::hits::Function;
use super::lcov;
use super::sources::Named;
use super::texts::{self, Text};

/// The most lines that a module's files may have in all. A `#line` directive can name any number,
/// and a file of that length would have to be written.
const MOST_LINES: u64 = 1 << 21;
/// How many lines are searched for one that the compiler has not named.
const SEARCHED_LINES: usize = 1000;

/// A source file, and the code that stands in it.
pub(super) struct Mapped {
    pub source: Named,
    pub map: FileMap,
}

/// A module with no usable lines is mapped to its disassembly.
pub(super) fn of(module: &Module) -> (Graph, Vec<Mapped>) {
    let mut functions = module.named_functions();
    functions.dedup_by_key(|(id, _)| *id);
    let ids: Vec<Id> = functions.iter().map(|&(id, _)| id).collect();
    let (graph, layout) = Graph::new(module, &ids);
    let possible = graph.progress(|_| true);
    let language = module.globals().find(|it| it.op == Op::Source);
    let language = language.and_then(|source| SourceLanguage::from_u32(source.operand(0)));

    let map = |disassembly: Option<String>, texts: FxHashMap<String, Text>| {
        let mut mapper = Mapper {
            module,
            layout: &layout,
            possible: &possible,
            is_wgsl: language == Some(SourceLanguage::WGSL),
            disassembly,
            texts,
            names: Vec::new(),
            numbers: FxHashMap::default(),
            files: Vec::new(),
        };
        for (id, name) in &functions {
            mapper.function(*id, name);
        }
        mapper.finish(language)
    };
    let mut files = map(None, texts::of(module));
    let lines: u64 = files.iter().map(|it| u64::from(it.map.last_line())).sum();
    if files.is_empty() || lines > MOST_LINES {
        let name = format!("{}.spvasm", module.fingerprint());
        let text = (1..)
            .zip(module.disassembly().lines().map(Into::into))
            .collect();
        files = map(Some(name.clone()), FxHashMap::from_iter([(name, text)]));
    }
    (graph, files)
}

/// A line of one of [`Mapper::files`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    file: usize,
    line: u32,
}

/// An instruction that can run, and does something.
#[derive(Clone, Copy)]
struct Step<'m> {
    instruction: Instruction<'m>,
    /// The label of its block.
    block: Id,
    place: Option<Place>,
}

struct Mapper<'a> {
    module: &'a Module,
    layout: &'a Layout,
    /// What could run, if every branch went every way.
    possible: &'a Progress,
    is_wgsl: bool,
    /// The name of the disassembly, if that is the source.
    disassembly: Option<String>,
    texts: FxHashMap<String, Text>,
    /// For each of `files`.
    names: Vec<String>,
    /// The position of each name.
    numbers: FxHashMap<String, usize>,
    files: Vec<FileMap>,
}

impl<'a> Mapper<'a> {
    fn function(&mut self, id: Id, name: &str) {
        let mut steps = self.steps(id);
        if !self.is_wgsl {
            // Every branch of WGSL has a line, unless it is the compiler's own.
            self.place_branches(&mut steps);
        }
        self.add_lines(&steps);
        self.add_branches(&steps);
        self.add_function(id, name, &steps);
    }

    fn steps(&mut self, function: Id) -> Vec<Step<'a>> {
        let module = self.module;
        let is_assembly = !module.has_lines();
        let mut steps = Vec::new();
        let mut block = 0;
        let mut place = None;
        let mut is_current = false;
        for instruction in module
            .function(function)
            .into_iter()
            .flat_map(|it| module.body(it))
        {
            if instruction.op == Op::Label {
                block = instruction.result;
            }
            if !is_step(module, instruction) {
                // That is where naga puts what has no place in the source.
                let is_nowhere = instruction.op == Op::Line && instruction.operands[1..] == [1, 1];
                if is_nowhere {
                    place = None;
                }
                is_current = is_nowhere || (is_current && !may_change_line(instruction));
                continue;
            }
            if !is_current || is_assembly || self.disassembly.is_some() {
                place = self.place_of(instruction.number, |it| module.source_line(it));
                is_current = true;
            }
            if self.possible.has(self.node(instruction)) {
                steps.push(Step {
                    instruction,
                    block,
                    place,
                });
            }
        }
        steps
    }

    /// A jump often has the line of whatever was compiled before it. So only the first one counts,
    /// and only on a line that has nothing else, such as `break;`.
    fn add_lines(&mut self, steps: &[Step<'_>]) {
        let is_jump = |step: &Step<'_>| matches!(step.instruction.op, Op::Branch | Op::Return);
        let mut taken: BTreeSet<Place> = (steps.iter())
            .filter(|step| !is_jump(step))
            .filter_map(|step| step.place)
            .collect();
        for step in steps {
            if let Some(place) = step.place.filter(|&it| !is_jump(step) || taken.insert(it)) {
                self.add_line(place, self.node(step.instruction));
            }
        }
    }

    fn add_line(&mut self, Place { file, line }: Place, node: Node) {
        let lines = &mut self.files[file].lines;
        let code = LineCode { line, node };
        if lines.last() != Some(&code) {
            lines.push(code);
        }
    }

    fn add_branches(&mut self, steps: &[Step<'_>]) {
        let mut counts = BTreeMap::<Place, usize>::new();
        for step in steps {
            if let (Some(place), Some(ways)) = (step.place, self.ways(step.instruction)) {
                let count = counts.entry(place).or_default();
                self.files[place.file].branches.push(BranchCode {
                    line: place.line,
                    number: *count,
                    ways: ways.to_vec(),
                });
                *count += 1;
            }
        }
    }

    /// A function that has no line and is not in the text is the compiler's own, and is left out.
    fn add_function(&mut self, id: Id, name: &str, steps: &[Step<'_>]) {
        let module = self.module;
        let (Ok(number), Ok(function)) = (module.position(id), module.function(id)) else {
            return;
        };
        let entry = self.node(module.instruction(function.blocks[0].start));
        let name = name.split('(').next().unwrap_or_default();
        let mut places = steps.iter().filter_map(|step| step.place);
        let first = places.next();
        // The first line of an entry point may be that of a global variable above it.
        let declared = (self.place_of(number, |_| module.function_line(id)))
            .or_else(|| self.find_declaration(name, first?))
            .or_else(|| self.find_declaration(name, places.next_back()?))
            .or_else(|| first.is_none().then(|| self.find_empty_entry_point(name))?);
        if let Some(place) = declared {
            self.add_line(place, entry);
        }
        if let Some(Place { file, line }) = declared.or(first) {
            let name = lcov::function_name(name);
            self.files[file].functions.push(FunctionCode {
                function: Function { line, name },
                entry,
            });
        }
    }

    /// Shaders have no recursion, so the nearest line that names a function declares it.
    fn find_declaration(&self, name: &str, Place { file, line }: Place) -> Option<Place> {
        let above = self.texts.get(&self.names[file])?.range(..=line).rev();
        let mut above = above.take(SEARCHED_LINES).filter(|_| !name.is_empty());
        let (&line, _) = above.find(|(_, text)| texts::opens(text, name))?;
        Some(Place { file, line })
    }

    /// glslang gives an empty `main` no line, and it would then seem that nothing had run.
    fn find_empty_entry_point(&mut self, name: &str) -> Option<Place> {
        let file = (name == "main").then(|| self.module.source_files().next())??;
        let mut lines = self.texts.get(&file)?.range(1..);
        let (&line, _) = lines.rfind(|(_, text)| texts::opens(text, name))?;
        self.place_of(0, |_| Some(SourceLine { file, line }))
    }

    /// The place of instruction `number`, whose line in the source is given by `look_up`.
    fn place_of(
        &mut self,
        number: u32,
        look_up: impl FnOnce(u32) -> Option<SourceLine>,
    ) -> Option<Place> {
        let SourceLine { file, line } = match self.disassembly.clone() {
            Some(file) => SourceLine {
                file,
                line: number + 1,
            },
            None => look_up(number).filter(|source| source.line > 0)?,
        };
        let file = *self.numbers.entry(file).or_insert_with_key(|name| {
            self.names.push(name.clone());
            self.files.push(FileMap::default());
            self.files.len() - 1
        });
        Some(Place { file, line })
    }

    fn node(&self, instruction: Instruction<'_>) -> Node {
        self.layout.nodes[instruction.number as usize]
    }

    /// The ways of an instruction, if it has a choice. `while (true)` has none.
    fn ways(&self, instruction: Instruction<'_>) -> Option<&'a [Node]> {
        let ways = self.layout.ways.get(&instruction.number)?;
        let condition = self.module.definition(instruction.operand(0)).ok()?;
        let is_fixed = matches!(condition.op, Op::ConstantTrue | Op::ConstantFalse);
        let is_own = self.is_wgsl && tests_loop_bound(self.module, condition).is_some();
        (ways.len() > 1 && !is_fixed && !is_own).then_some(ways)
    }

    fn finish(mut self, language: Option<SourceLanguage>) -> Vec<Mapped> {
        let fingerprint = self.module.fingerprint();
        let files = self.names.into_iter().zip(self.files);
        let files = files.filter(|(_, map)| !map.lines.is_empty());
        let mapped = |(name, map): (String, FileMap)| Mapped {
            source: Named {
                text: self.texts.remove(&name),
                // The fingerprint differs between the entry points of one text.
                is_nameless: name == fingerprint,
                name,
                language,
            },
            map,
        };
        files.map(mapped).collect()
    }
}

/// Whether an instruction in a block does some of a line's work.
fn is_step(module: &Module, instruction: Instruction<'_>) -> bool {
    match instruction.op {
        Op::Label | Op::Nop | Op::Line | Op::NoLine | Op::Variable | Op::Phi => false,
        Op::SelectionMerge | Op::LoopMerge | Op::Unreachable => false,
        Op::ExtInst | Op::ExtInstWithForwardRefsKHR => matches!(
            module.instruction_set(instruction.operand(0)),
            InstructionSet::Glsl | InstructionSet::DebugPrintf
        ),
        _ => true,
    }
}

/// Tint ends each loop after 2⁶⁴ iterations, with a test of a counter of its own.
fn tests_loop_bound(module: &Module, condition: Instruction<'_>) -> Option<()> {
    let source = |user: Instruction<'_>, op| {
        let found = module.definition(user.operand(0)).ok();
        found.filter(|_| user.op == op)
    };
    let counter = source(source(source(condition, Op::All)?, Op::IEqual)?, Op::Load)?;
    let name = module.given_name(counter.result)?;
    name.starts_with("tint_loop_idx").then_some(())
}

fn may_change_line(instruction: Instruction<'_>) -> bool {
    matches!(
        instruction.op,
        Op::Label | Op::Line | Op::NoLine | Op::ExtInst
    )
}
