//! Programs that show an observer only some events, and so can be optimised and compiled.
//!
//! An excerpt is made from the shader that has every hook, *after* its checks have been planned.
//! The two thus have the same sites and keep the same records, so they can take turns in one
//! dispatch: a race between a workgroup of one and a workgroup of the other is found as usual.

use std::collections::{BTreeSet, VecDeque};
use std::sync::{Arc, Mutex, PoisonError};

use hornito_base::options::{Detail, Engine};
use hornito_base::{BindingKind, Result};
use hornito_compiler::passes;
use hornito_engine::Program;
use hornito_ir::{AccessKind, Call, Function, Hook, Inst, Kind, Probe, Space, descriptor_of};
use hornito_simd::Isa;

use super::{Shader, compile};
use crate::Dispatch;
use crate::observe::Outline;

/// How many excerpts of a shader are kept.
const KEPT: usize = 8;

/// The events that an observer wants. It always hears of findings, and of the start and the end of
/// invocations and workgroups.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Selection {
    /// The steps with these numbers.
    pub steps: BTreeSet<u32>,
    /// The results of these ids.
    pub results: BTreeSet<u32>,
    /// The declarations of the private variables with these ids, and the stores to them.
    pub variables: BTreeSet<u32>,
    /// The same for all private variables.
    pub has_all_variables: bool,
    /// The writes to shared memory.
    pub has_shared_writes: bool,
}

/// How much an excerpt may differ from the shader that has every hook. Each is faster than the one
/// before, and gives the same results for fewer shaders.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pace {
    /// The same instructions, in lockstep.
    AsWritten,
    /// Optimised, but still in lockstep. Accesses may be merged or moved, which a race can notice.
    Optimized,
    /// Also compiled once it is hot, unless it has atomics or volatile loads. Those would notice
    /// that machine code runs a workgroup a few invocations at a time.
    Compiled,
}

/// A program for [`Executor::dispatch_stretch`](crate::Executor::dispatch_stretch).
#[derive(Debug)]
pub struct Excerpt {
    selection: Selection,
    pace: Pace,
    program: Program,
}

impl Excerpt {
    pub(crate) fn program(&self) -> &Program {
        &self.program
    }
}

/// From the oldest.
pub(super) type Excerpts = Mutex<VecDeque<Arc<Excerpt>>>;

/// The device memory that a shader may write.
#[derive(Clone, Debug)]
pub struct Reach {
    /// For each of its bindings, whether it may write through that.
    pub bindings: Vec<bool>,
    /// Whether it may write through device addresses.
    pub has_addresses: bool,
}

impl Selection {
    fn keeps(&self, function: &Function, inst: &Inst) -> bool {
        let Kind::Call(Call::Probe(Probe::Observe(hook))) = inst.kind else {
            return true;
        };
        let has_variable = |key: Option<u64>| {
            let local = key.and_then(|key| function.context.locals.get(key as usize));
            self.has_all_variables || local.is_none_or(|it| self.variables.contains(&it.id))
        };
        match hook {
            Hook::Begin | Hook::End => true,
            Hook::Step(step) => self.steps.contains(&step),
            Hook::Result(id) => self.results.contains(&id),
            Hook::Declare(key) => has_variable(Some(key.into())),
            Hook::Access(AccessKind::Load, ..) => false,
            Hook::Access(_, Space::Local, _) => has_variable(function.constant(inst.args[0])),
            Hook::Access(_, Space::Shared, _) | Hook::Clear(_) => self.has_shared_writes,
            _ => false,
        }
    }
}

impl<'a> Dispatch<'a> {
    pub(crate) fn shader_with_events(&self) -> &'a Shader {
        self.shader
            .for_push_constants(self.resources)
            .observed(Detail::Events)
    }

    /// Compiles the shader that has every hook, and gives its IR.
    fn function_with_events(&self) -> Result<&'a Function> {
        let shader = self.shader_with_events();
        shader.program(&self.launch())?;
        let in_use = std::iter::successors(Some(shader), |it| it.substitute.get().map(|it| &**it));
        Ok(&in_use.last().unwrap_or(shader).general()?.form.function)
    }

    /// What an observer of events is told of the shader.
    pub fn outline(&self) -> Result<Arc<Outline>> {
        self.function_with_events()?;
        let outline = self.shader_with_events().outline();
        Ok(outline.expect("compiling has made it").clone())
    }

    /// The program that has only the hooks for `selection`. It goes no faster than the shader's
    /// options allow.
    pub fn excerpt(&self, selection: &Selection, pace: Pace) -> Result<Arc<Excerpt>> {
        let whole = self.function_with_events()?;
        let excerpts = &self.shader_with_events().excerpts;
        let mut excerpts = excerpts.lock().unwrap_or_else(PoisonError::into_inner);
        let is_same = |it: &&Arc<Excerpt>| it.pace == pace && it.selection == *selection;
        if let Some(known) = excerpts.iter().find(is_same) {
            return Ok(known.clone());
        }
        let options = self.shader.options();
        let optimizes = options.optimize && pace >= Pace::Optimized;
        let sees_order = whole.body().any(|value| whole[value].kind.polls());
        let engine = match pace {
            Pace::Compiled if !sees_order => options.engine,
            _ => Engine::Interpreter,
        };
        let program = compile(|| {
            let mut function = whole.clone();
            function.retain(|_, inst| selection.keeps(whole, inst));
            passes::optimize(&mut function, optimizes)?;
            let verified = passes::specialize(function, None, optimizes)?;
            Program::new(verified, Isa::up_to(options.vectors), engine)
        })?;
        let excerpt = Arc::new(Excerpt {
            selection: selection.clone(),
            pace,
            program,
        });
        if excerpts.len() == KEPT {
            excerpts.pop_front();
        }
        excerpts.push_back(excerpt.clone());
        Ok(excerpt)
    }

    /// The device memory that it may write.
    pub fn reach(&self) -> Result<Reach> {
        use BindingKind::{StorageImage, StorageTexelBuffer};
        let function = self.function_with_events()?;
        let bindings = self.shader.bindings().iter();
        let mut reach = Reach {
            bindings: bindings
                .map(|it| matches!(it.kind, StorageImage | StorageTexelBuffer))
                .collect(),
            has_addresses: false,
        };
        for inst in function.body().map(|value| &function[value]) {
            let space = match inst.kind {
                Kind::Store(access) => access.space,
                Kind::Atomic(atomic) => atomic.space,
                _ => continue,
            };
            let key = function.constant(inst.args[0]);
            match (space, key.and_then(|key| descriptor_of(key as u32))) {
                (Space::Shared | Space::Local | Space::Table | Space::PushConstant, _) => {}
                (Space::Storage | Space::Uniform, Some((binding, _))) => {
                    if let Some(is_written) = reach.bindings.get_mut(binding) {
                        *is_written = true;
                    }
                }
                // An address may stand in for any descriptor.
                (Space::Storage | Space::Uniform | Space::Address, _) => {
                    reach.bindings.fill(true);
                    reach.has_addresses |= space == Space::Address;
                }
            }
        }
        Ok(reach)
    }
}
