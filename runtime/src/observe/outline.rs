//! A shader as an observer sees it: its instructions with their calls inlined, their lines, and
//! names for things.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::{Arc, OnceLock};

use hornito_base::Binding;
use hornito_base::address::STAND_IN_SLOTS;
use hornito_base::heap::HeapPart;
use hornito_compiler::lower::{Observed, Step};
use hornito_ir::{SiteId, Space, descriptor_of};
use hornito_spirv::{Id, InstructionSet, Module, Op, Symbols};
use rspirv::spirv::{GlslStd450Op, StorageClass};
use rustc_hash::FxHashMap;

use super::MemoryName;

/// Describes a shader whose dispatch is observed.
///
/// A [`Step`] is one SPIR-V instruction, reached through one chain of calls.
pub struct Outline {
    pub module: Arc<Module>,
    pub bindings: Vec<Binding>,
    pub lowered: Observed,
    symbols: OnceLock<Symbols>,
    /// The numbers to show for ids, if not their own.
    numbers: OnceLock<FxHashMap<Id, u32>>,
}

impl fmt::Debug for Outline {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "an outline of {} steps", self.steps().len())
    }
}

impl Outline {
    pub(crate) fn new(module: Arc<Module>, bindings: Vec<Binding>, lowered: Observed) -> Self {
        Self {
            module,
            bindings,
            lowered,
            symbols: OnceLock::new(),
            numbers: OnceLock::new(),
        }
    }

    /// Every step that an invocation could reach, with each block's in order.
    pub fn steps(&self) -> &[Step] {
        &self.lowered.steps
    }

    /// `step`, and then the calls that lead to it.
    pub fn call_stack<'a>(&'a self, step: &'a Step) -> impl Iterator<Item = &'a Step> {
        std::iter::successors(Some(step), |step| {
            Some(&self.steps()[step.caller? as usize])
        })
    }

    /// The size of a workgroup along each axis.
    pub fn workgroup_size(&self) -> [u32; 3] {
        self.lowered.context.workgroup_size
    }

    /// The number of invocations in a workgroup.
    pub fn invocations(&self) -> usize {
        self.lowered.context.invocations() as usize
    }

    /// The local invocation index of the invocation that events give this number. The two differ
    /// only if the shader takes derivatives across squares of invocations.
    pub fn local_index(&self, invocation: usize) -> u32 {
        let context = &self.lowered.context;
        context
            .quads
            .index_of_lane(invocation as u32, context.workgroup_size[0])
    }

    /// The inverse of [`Self::local_index`].
    pub fn invocation(&self, local_index: u32) -> usize {
        let context = &self.lowered.context;
        context
            .quads
            .lane_of_index(local_index, context.workgroup_size[0]) as usize
    }

    /// A subgroup is a run of this many invocations.
    pub fn subgroup_size(&self) -> u32 {
        self.lowered.context.subgroup_size
    }

    /// Eight hexadecimal digits that tell its module from others.
    pub fn fingerprint(&self) -> String {
        self.module.fingerprint()
    }

    /// Whether its lines are those of a source from which it was compiled.
    pub fn has_source_lines(&self) -> bool {
        self.module.has_lines()
    }

    /// The lines of a source file by their numbers, if the module holds its text.
    pub fn source(&self, file: &str) -> BTreeMap<u32, String> {
        self.module.source_lines(file)
    }

    /// The name of a function, without the parameter types that some compilers append.
    pub fn function_name(&self, function: u32) -> String {
        self.symbols()
            .function_name(function)
            .map_or_else(|| self.id_name(function), Into::into)
    }

    /// The names of the variables that can be asked for at a step, and of all functions.
    pub fn names(&self, step: &Step) -> Vec<String> {
        let variables = self
            .symbols()
            .at(&self.module, step.function, step.instruction);
        let names = variables
            .into_iter()
            .map(|(symbol, _)| symbol.name.clone())
            .chain(self.module.function_names());
        names.collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// From now on, ids of a module in assembly are shown and read as `spirv-as` numbers them by
    /// default.
    pub fn renumber(&self) {
        self.numbers.get_or_init(|| {
            self.module
                .ids_in_order_of_appearance()
                .iter()
                .copied()
                .zip(1..)
                .collect()
        });
    }

    /// `%name` or `%number`.
    pub fn id_name(&self, id: u32) -> String {
        match self.numbers.get().and_then(|numbers| numbers.get(&id)) {
            Some(number) => format!("%{number}"),
            None => self.module.written_name(id),
        }
    }

    /// The inverse of [`Self::id_name`]. It also knows an id by `%` and its `OpName`. A number need
    /// not be defined.
    pub fn id(&self, name: &str) -> Option<u32> {
        let bare = name.strip_prefix('%')?;
        let named = |has_name: &dyn Fn(Id) -> bool| {
            (1..self.module.id_bound() as u32).find(|&id| has_name(id))
        };
        match (
            bare.parse(),
            self.numbers.get().filter(|numbers| !numbers.is_empty()),
        ) {
            (Ok(number), Some(numbers)) => Some(
                numbers
                    .iter()
                    .find(|&(_, &shown)| shown == number)
                    .map_or(0, |(&id, _)| id),
            ),
            (Ok(number), None) => Some(number),
            _ => named(&|id| self.module.written_name(id) == name)
                .or_else(|| named(&|id| self.module.given_name(id).is_some_and(|it| it == bare))),
        }
    }

    /// The text of the instruction at a position in the module.
    pub fn disassemble(&self, instruction: u32) -> String {
        let instruction = self.module.instruction(instruction);
        let mut words = instruction.spell(|id| self.id_name(id));
        let is_glsl =
            || self.module.instruction_set(instruction.operand(0)) == InstructionSet::Glsl;
        let named = match instruction.op {
            Op::ExtInst if is_glsl() => {
                GlslStd450Op::from_u32(instruction.operand(1)).map(|it| (1, format!("{it:?}")))
            }
            Op::Variable => {
                StorageClass::from_u32(instruction.operand(0)).map(|it| (0, format!("{it:?}")))
            }
            _ => None,
        };
        // Operands follow the result, `=`, the opcode and the type.
        if let Some((word, name)) =
            named.and_then(|(operand, name)| Some((words.get_mut(4 + operand)?, name)))
        {
            *word = name;
        }
        words.join(" ")
    }

    /// The positions of the labels and steps of a function, in the module's order.
    pub fn instructions(&self, function: u32) -> Vec<u32> {
        let blocks = self
            .module
            .function(function)
            .map(|it| &it.blocks[..])
            .unwrap_or_default();
        let steps = self
            .steps()
            .iter()
            .filter(|step| step.function == function)
            .map(|step| step.instruction);
        let mut positions: Vec<_> = blocks
            .iter()
            .map(|block| block.start)
            .chain(steps)
            .collect();
        positions.sort_unstable();
        positions.dedup();
        positions
    }

    /// The position in the module of the instruction that defines an id.
    pub fn definition(&self, id: u32) -> Option<u32> {
        self.module.definition(id).ok().map(|it| it.number)
    }

    /// The opcode of a step's instruction.
    pub fn opcode(&self, step: &Step) -> Op {
        self.module.instruction(step.instruction).op
    }

    /// The name of the variable that a region belongs to, if it belongs to one.
    fn variable_name(&self, region: MemoryName) -> Option<String> {
        match region {
            MemoryName::Descriptor { binding, .. } => Some(self.bindings[binding].name.clone()),
            MemoryName::Shared { variable, .. } | MemoryName::Private { variable, .. } => Some(
                self.module
                    .given_name(variable)
                    .unwrap_or_else(|| self.id_name(variable)),
            ),
            MemoryName::Null | MemoryName::Allocation(_) | MemoryName::PushConstants => None,
        }
    }

    /// A phrase for a region.
    pub fn describe(&self, region: MemoryName) -> String {
        let name = self.variable_name(region).unwrap_or_default();
        match region {
            MemoryName::Null => "nothing".into(),
            MemoryName::Descriptor { binding, element } => {
                let Binding { set, binding, .. } = self.bindings[binding];
                match HeapPart::at(set, binding) {
                    Some(HeapPart::Data(heap)) => return heap.to_string(),
                    Some(HeapPart::Descriptors(heap)) => {
                        return format!("buffer {element} of {heap}");
                    }
                    None => {}
                }
                let element = if element > 0 {
                    format!(", element {element}")
                } else {
                    String::new()
                };
                format!("buffer {name} (set {set}, binding {binding}{element})")
            }
            MemoryName::Allocation(number) => format!("allocation {number}"),
            MemoryName::PushConstants => "the push constants".into(),
            MemoryName::Shared { .. } => format!("shared {name}"),
            MemoryName::Private { .. } => format!("private {name}"),
        }
    }

    /// The memory that an access reaches with this key. A key picks one region of its space.
    pub fn region(&self, space: Space, key: u32) -> MemoryName {
        let context = &self.lowered.context;
        let region = match space {
            Space::Storage | Space::Uniform => descriptor_of(key)
                .filter(|&(binding, _)| binding < self.bindings.len())
                .map(|(binding, element)| MemoryName::Descriptor { binding, element }),
            Space::Address if key >= STAND_IN_SLOTS => {
                return self.region(Space::Storage, key - STAND_IN_SLOTS);
            }
            Space::Address => (key != 0).then_some(MemoryName::Allocation(key)),
            Space::PushConstant => Some(MemoryName::PushConstants),
            Space::Shared => (context.shared.get(key as usize).filter(|_| key != 0)).map(|it| {
                MemoryName::Shared {
                    variable: it.id,
                    start: it.offset,
                    size: it.size,
                }
            }),
            Space::Local | Space::Table => {
                context
                    .locals
                    .get(key as usize)
                    .map(|it| MemoryName::Private {
                        variable: it.id,
                        copy: key,
                        size: it.size,
                    })
            }
        };
        region.unwrap_or(MemoryName::Null)
    }

    /// The step that a site belongs to.
    pub(super) fn step_at(&self, site: SiteId) -> Option<&Step> {
        self.steps()[..self.steps().partition_point(|step| step.site.0 <= site.0)].last()
    }

    /// The source's variables. They are gathered on the first call.
    pub fn symbols(&self) -> &Symbols {
        self.symbols.get_or_init(|| Symbols::new(&self.module))
    }
}
