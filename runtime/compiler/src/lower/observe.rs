//! What only lowering can tell an observer: where each SPIR-V instruction starts, and what each id
//! holds.

use std::sync::Arc;

use hornito_base::Result;
use hornito_base::options::{Detail, ShaderOptions};
use hornito_ir::{Context, Function, Hook, SiteId};

use hornito_spirv::{Id, Instruction, InstructionSet, Module, Op};
use rspirv::spirv::StorageClass;
use rustc_hash::FxHashMap;

use super::interface::Interface;
use super::types::{Layout, MatrixLayout, Placed, Types};
use super::{Lowering, Object, Step, Traffic};

/// What lowering notes as it inserts hooks.
pub(super) struct Notes {
    detail: Detail,
    entry: Id,
    steps: Vec<Step>,
    blocks: u32,
}

/// What an observer needs to make sense of its hooks.
pub struct Observed {
    pub context: Context,
    /// In the order of their sites.
    pub steps: Vec<Step>,
    pub types: Types,
    /// The words of each constant and global pointer that the shader uses.
    pub constants: FxHashMap<Id, Vec<u32>>,
    /// For pointers into matrices, how those are laid out.
    pub matrices: FxHashMap<Id, MatrixLayout>,
}

/// Lowers with the hooks that an observer needs at this level of detail.
pub fn lower_observed(
    module: &Module,
    options: &ShaderOptions,
    interface: &Interface,
    detail: Detail,
) -> Result<(Function, Observed)> {
    let mut lowering = Lowering::new(module, options, interface)?;
    lowering.notes = Some(Notes {
        detail,
        entry: interface.function,
        steps: Vec::new(),
        blocks: 0,
    });
    lowering.entry_point(interface)?;
    let mut constants = FxHashMap::default();
    let mut matrices = FxHashMap::default();
    for (
        number,
        Object {
            scalars,
            provenance,
        },
    ) in std::mem::take(&mut lowering.objects).iter()
    {
        let id = module.instruction(number).result;
        matrices.extend(provenance.matrix.map(|matrix| (id, matrix)));
        let definition = module.definition(id)?;
        if module.is_global(definition)
            && let Some(scalars) = lowering.spelt_out(definition.result_type, scalars.clone())?
            && let b = &mut lowering.b
            && scalars.iter().all(|&it| b.function.constant(it).is_some())
        {
            let words = b
                .words(&scalars)
                .into_iter()
                .filter_map(|word| b.function.constant(word));
            constants.insert(id, words.map(|word| word as u32).collect());
        }
    }
    let steps = lowering
        .notes
        .take()
        .map(|notes| notes.steps)
        .unwrap_or_default();
    let types = std::mem::take(&mut lowering.types);
    let function = lowering.finish()?;
    let context = function.context.clone();
    Ok((
        function,
        Observed {
            context,
            steps,
            types,
            constants,
            matrices,
        },
    ))
}

impl Lowering<'_> {
    fn sees_events(&self) -> bool {
        self.notes
            .as_ref()
            .is_some_and(|notes| notes.detail == Detail::Events)
    }

    /// Starts a run of steps that the same invocations take: at a label, and after a call.
    pub(super) fn note_block(&mut self) {
        if let Some(notes) = &mut self.notes {
            self.b.observe(Hook::Block(notes.blocks), &[]);
            notes.blocks += 1;
        }
    }

    /// Comes after the loop in which `i` may have called a function for each element.
    pub(super) fn note_return(&mut self, i: Instruction<'_>) {
        if i.callee().is_some() {
            self.note_block();
        }
    }

    /// Comes before `i` is lowered.
    pub(super) fn note_step(&mut self, i: Instruction<'_>) -> Result<()> {
        if i.op == Op::Label {
            self.note_block();
        } else if self.sees_events()
            && let Some(value) = self.module.debug_value(i)
            && self.type_of(value).is_ok_and(|ty| self.can_show(ty))
            && self.object(value).is_ok()
        {
            self.note_value(i.result, value)?;
        }
        let Some(notes) = self.notes.as_ref().filter(|_| is_step(self.module, i)) else {
            return Ok(());
        };
        let position = |site: SiteId| {
            notes
                .steps
                .binary_search_by_key(&site.0, |step| step.site.0)
                .ok()
        };
        let caller = self
            .caller
            .and_then(position)
            .map(|position| &notes.steps[position]);
        let follows = |step: &&Step| {
            step.instruction + 1 == i.number
                && !is_prologue(self.module, self.module.instruction(step.instruction))
        };
        let line = match (self.module.has_lines(), notes.steps.last().filter(follows)) {
            (true, _) if is_prologue(self.module, i) => None,
            // Looking a line up walks back through its block, so that is done only where one may
            // start.
            (true, Some(previous)) => previous.line.clone(),
            (false, Some(previous)) if previous.line.is_none() => None,
            _ => self.module.source_line(i.number).map(Arc::new),
        };
        let step = Step {
            number: notes.steps.len() as u32,
            block: notes.blocks - 1,
            instruction: i.number,
            result: i.result,
            function: caller
                .and_then(|call| self.module.instruction(call.instruction).callee())
                .unwrap_or(notes.entry),
            caller: caller.map(|call| call.number),
            depth: caller.map_or(0, |call| call.depth + 1),
            line,
            site: self.b.site,
            traffic: self.traffic(i).unwrap_or_default(),
        };
        if self.sees_events() {
            self.b.observe(Hook::Step(step.number), &[]);
        }
        match (i.op, step.caller) {
            (Op::FunctionCall, _) => {
                let callee = self.module.function(i.operand(0))?;
                for (&parameter, &argument) in callee.parameters.iter().zip(i.operands_from(1)) {
                    self.note_value(parameter, argument)?;
                }
            }
            (Op::ReturnValue, None) => self.note_value(step.function, i.operand(0))?,
            _ => {}
        }
        if let Some(notes) = &mut self.notes {
            notes.steps.push(step);
        }
        Ok(())
    }

    /// Comes after `i` has been lowered.
    pub(super) fn note_result(&mut self, i: Instruction<'_>) -> Result<()> {
        let has_value =
            self.sees_events() && self.types.get(i.result_type).is_ok_and(|ty| ty.scalars > 0);
        if has_value && is_step(self.module, i) {
            self.note_value(i.result, i.result)
        } else {
            Ok(())
        }
    }

    /// Tells that `id` now holds the value of `source`.
    pub(super) fn note_value(&mut self, id: Id, source: Id) -> Result<()> {
        if self.sees_events() && self.can_show(self.type_of(source)?) {
            let scalars = self.scalars(source)?;
            if let Some(scalars) = self.spelt_out(self.type_of(source)?, scalars)? {
                self.b.observe(Hook::Result(id), &scalars);
            }
        }
        Ok(())
    }

    /// The bytes that one invocation moves in `i`. Texels count at the size that the shader sees.
    fn traffic(&self, i: Instruction<'_>) -> Result<Traffic> {
        let bytes = |ty: Id| -> Result<u64> {
            if let Some(matrix) = self.held(ty) {
                return Ok(u64::from(matrix.form.length()) * u64::from(matrix.number.bytes()));
            }
            let leaves = self.types.leaves(Placed {
                ty,
                layout: Layout::Declared,
                matrix: None,
            })?;
            Ok(leaves.iter().map(|leaf| u64::from(leaf.size)).sum())
        };
        let operand_type = |operand: usize| self.type_of(i.operand(operand));
        let class = |operand: usize| self.types.class(operand_type(operand)?);
        let pointee = |operand: usize| self.types.pointee(operand_type(operand)?);
        let mut traffic = Traffic::default();
        let mut add = |class: StorageClass, direction: usize, bytes: u64| match class {
            StorageClass::Workgroup => traffic.shared[direction] += bytes,
            StorageClass::Uniform
            | StorageClass::StorageBuffer
            | StorageClass::PhysicalStorageBuffer
            | StorageClass::Image => traffic.device[direction] += bytes,
            _ => {}
        };
        match hornito_spirv::without_residency(i.op) {
            Op::Load | Op::AtomicLoad | Op::CooperativeMatrixLoadKHR => {
                add(class(0)?, Traffic::READ, bytes(i.result_type)?)
            }
            // A function that decodes counts its own loads.
            Op::CooperativeMatrixLoadTensorNV if i.callee().is_none() => {
                add(class(0)?, Traffic::READ, bytes(i.result_type)?)
            }
            Op::Store | Op::CooperativeMatrixStoreKHR | Op::CooperativeMatrixStoreTensorNV => {
                add(class(0)?, Traffic::WRITTEN, bytes(operand_type(1)?)?)
            }
            Op::AtomicStore => add(class(0)?, Traffic::WRITTEN, bytes(operand_type(3)?)?),
            Op::CopyMemory => {
                let size = bytes(pointee(0)?).or_else(|_| bytes(pointee(1)?))?;
                add(class(0)?, Traffic::WRITTEN, size);
                add(class(1)?, Traffic::READ, size);
            }
            Op::ImageWrite => add(
                StorageClass::Image,
                Traffic::WRITTEN,
                bytes(operand_type(2)?)?,
            ),
            Op::ImageRead
            | Op::ImageFetch
            | Op::ImageGather
            | Op::ImageDrefGather
            | Op::ImageSampleImplicitLod
            | Op::ImageSampleDrefImplicitLod
            | Op::ImageSampleProjImplicitLod
            | Op::ImageSampleProjDrefImplicitLod
            | Op::ImageSampleExplicitLod
            | Op::ImageSampleDrefExplicitLod
            | Op::ImageSampleProjExplicitLod
            | Op::ImageSampleProjDrefExplicitLod => {
                // A residency code stands before the texel.
                let result = self.module.definition(i.result_type)?;
                let has_code = result.op == Op::TypeStruct;
                let texel = if has_code {
                    result.operand(1)
                } else {
                    i.result_type
                };
                add(StorageClass::Image, Traffic::READ, bytes(texel)?)
            }
            // Of the instructions in that file, only atomics have both a result and a pointer.
            op if super::atomic::handler(op).is_some() => {
                let class = class(0)?;
                let size = bytes(i.result_type)?;
                add(class, Traffic::READ, size);
                add(class, Traffic::WRITTEN, size);
            }
            _ => {}
        }
        Ok(traffic)
    }
}

/// Whether an instruction makes a variable or moves a parameter into one. Those are no part of any
/// line's work.
fn is_prologue(module: &Module, i: Instruction<'_>) -> bool {
    let is = |operand: usize, op: Op| {
        module
            .definition(i.operand(operand))
            .is_ok_and(|it| it.op == op)
    };
    let is_own = || {
        is(0, Op::Variable)
            && module
                .definition(i.operand(0))
                .is_ok_and(|it| !module.is_global(it))
    };
    i.op == Op::Variable || (i.op == Op::Store && is(1, Op::FunctionParameter) && is_own())
}

/// Whether an instruction in a block does something, rather than describe the source.
fn is_step(module: &Module, i: Instruction<'_>) -> bool {
    match i.op {
        Op::Label | Op::Nop | Op::Line | Op::NoLine => false,
        Op::ExtInst | Op::ExtInstWithForwardRefsKHR => {
            matches!(
                module.instruction_set(i.operand(0)),
                InstructionSet::Glsl | InstructionSet::DebugPrintf
            )
        }
        _ => true,
    }
}
