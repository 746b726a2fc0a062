//! Hands one thread's events to a plugin.

use std::ffi::CString;
use std::ptr;
use std::rc::Rc;

use hornito_runtime::observe::{
    AccessEvent, AccessKind, Event, Invocations, MemoryName, Outline, Step, Watcher,
};
use rustc_hash::FxHashMap;

use super::{abi, c_string};

pub(super) struct PluginWatcher<'a> {
    table: Option<&'a abi::Plugin>,
    outline: &'a Outline,
    /// The steps that have been described, each with the strings that it points to.
    instructions: FxHashMap<u32, Rc<(abi::Instruction, [CString; 3])>>,
    /// The step that is running.
    step: Option<u32>,
    indices: Vec<u32>,
    words: Vec<u32>,
    accesses: Vec<abi::Access>,
}

impl<'a> PluginWatcher<'a> {
    pub fn new(table: Option<&'a abi::Plugin>, outline: &'a Outline) -> Self {
        let (instructions, indices, words, accesses) = Default::default();
        Self {
            table,
            outline,
            instructions,
            step: None,
            indices,
            words,
            accesses,
        }
    }

    /// The running step, with its callers. It lasts as long as the watcher.
    fn instruction(&mut self) -> *const abi::Instruction {
        let outline = self.outline;
        let stack = self
            .step
            .into_iter()
            .flat_map(|step| outline.call_stack(&outline.steps()[step as usize]));
        let missing: Vec<&Step> = stack
            .take_while(|step| !self.instructions.contains_key(&step.number))
            .collect();
        for step in missing.into_iter().rev() {
            let (file, line) = step.line().unwrap_or_default();
            let strings = [
                file.into(),
                outline.function_name(step.function),
                outline.disassemble(step.instruction),
            ];
            let strings = strings.map(c_string);
            let [file, function, text] = strings.each_ref().map(|string| string.as_ptr());
            let (opcode, caller) = (outline.opcode(step) as u32, self.described(step.caller));
            let instruction = abi::Instruction {
                opcode,
                result_id: step.result,
                line,
                file,
                function,
                text,
                caller,
            };
            self.instructions
                .insert(step.number, Rc::new((instruction, strings)));
        }
        self.described(self.step)
    }

    fn described(&self, step: Option<u32>) -> *const abi::Instruction {
        step.map_or(ptr::null(), |step| &raw const self.instructions[&step].0)
    }

    /// The result lasts until the next call.
    fn who(&mut self, workgroup: [u32; 3], invocations: Invocations<'_>) -> abi::Invocations {
        self.indices.clear();
        self.indices
            .extend(invocations.iter().map(|index| index as u32));
        abi::Invocations {
            workgroup,
            count: self.indices.len() as u32,
            indices: self.indices.as_ptr(),
        }
    }
}

fn describe(outline: &Outline, access: AccessEvent<'_>, invocation: usize) -> abi::Access {
    let (region, offset) = access.place(invocation);
    let (value, old_value) = (access.value(invocation), access.old_value(invocation));
    let plain = abi::Access {
        offset,
        size: access.size,
        value,
        old_value,
        ..abi::Access::default()
    };
    match region {
        MemoryName::Null => plain,
        MemoryName::Descriptor { binding, element } => {
            let binding = &outline.bindings[binding];
            abi::Access {
                space: abi::Space::Buffer,
                set: binding.set,
                binding: binding.binding,
                element,
                ..plain
            }
        }
        MemoryName::Allocation(element) => abi::Access {
            space: abi::Space::Address,
            element,
            ..plain
        },
        MemoryName::PushConstants => abi::Access {
            space: abi::Space::PushConstant,
            ..plain
        },
        MemoryName::Shared { variable, .. } => abi::Access {
            space: abi::Space::Shared,
            variable_id: variable,
            ..plain
        },
        MemoryName::Private { variable, .. } => abi::Access {
            space: abi::Space::Private,
            variable_id: variable,
            ..plain
        },
    }
}

impl Watcher for PluginWatcher<'_> {
    fn event(&mut self, workgroup: [u32; 3], invocations: Invocations<'_>, event: Event<'_>) {
        let Some(table) = self.table else { return };
        /// The arguments are only worked out if the plugin has the callback.
        macro_rules! call {
            ($callback:expr, $($argument:expr),+) => {
                if let Some(callback) = $callback {
                    // SAFETY: see the parent module. What the pointers point to lives in `self`.
                    unsafe { callback(table.context, $($argument),+) }
                }
            };
        }
        match event {
            Event::WorkgroupBegin => call!(table.workgroup_begin, &workgroup),
            Event::WorkgroupEnd => call!(table.workgroup_end, &workgroup),
            Event::InvocationsBegin => {
                self.step = None;
                call!(table.invocations_begin, &self.who(workgroup, invocations));
            }
            Event::InvocationsEnd => {
                call!(table.invocations_end, &self.who(workgroup, invocations))
            }
            Event::Barrier(scope) => call!(
                table.barrier,
                &self.who(workgroup, invocations),
                scope as u32
            ),
            Event::Step(step) => {
                self.step = Some(step.number);
                call!(
                    table.instruction,
                    &self.who(workgroup, invocations),
                    self.instruction()
                );
            }
            Event::Result { id, words } => {
                call!(
                    table.result,
                    &self.who(workgroup, invocations),
                    id,
                    words.count() as u32,
                    {
                        self.words.clear();
                        self.words.extend(
                            invocations
                                .iter()
                                .flat_map(|invocation| words.of(invocation)),
                        );
                        self.words.as_ptr()
                    }
                );
            }
            Event::Access(access) => {
                let callback = match access.kind {
                    AccessKind::Load => table.load,
                    AccessKind::Store => table.store,
                    AccessKind::Atomic => table.atomic,
                };
                call!(
                    callback,
                    &self.who(workgroup, invocations),
                    self.instruction(),
                    {
                        self.accesses.clear();
                        self.accesses.extend(
                            invocations
                                .iter()
                                .map(|it| describe(self.outline, access, it)),
                        );
                        self.accesses.as_ptr()
                    }
                );
            }
            Event::Declare(_) | Event::Finding(..) => {}
        }
    }
}
