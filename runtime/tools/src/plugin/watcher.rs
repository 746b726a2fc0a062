//! Hands one thread's events to a plugin.

use std::ffi::CString;
use std::ptr;
use std::rc::Rc;

use hornito_runtime::observe::{
    AccessEvent, AccessKind, Event, Invocations, MemoryName, Outline, Step, Watcher, Words,
};
use rustc_hash::FxHashMap;

use super::{abi, c_string};

/// A step as the plugin sees it.
struct Described {
    instruction: abi::Instruction,
    /// What `instruction` points to.
    _strings: [CString; 3],
}

pub(super) struct PluginWatcher<'a> {
    table: Option<&'a abi::Plugin>,
    outline: &'a Outline,
    /// By their steps' numbers. Each is on the heap, since others point to it as their caller.
    instructions: FxHashMap<u32, Rc<Described>>,
    /// The step that is running.
    step: Option<u32>,
    indices: Vec<u32>,
    words: Vec<u32>,
    accesses: Vec<abi::Access>,
}

impl<'a> PluginWatcher<'a> {
    pub fn new(table: Option<&'a abi::Plugin>, outline: &'a Outline) -> Self {
        Self {
            table,
            outline,
            instructions: FxHashMap::default(),
            step: None,
            indices: Vec::new(),
            words: Vec::new(),
            accesses: Vec::new(),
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
            let opcode = outline.opcode(step) as u32;
            let caller = self.described(step.caller);
            let instruction = abi::Instruction {
                opcode,
                result_id: step.result,
                line,
                file,
                function,
                text,
                caller,
            };
            self.instructions.insert(
                step.number,
                Rc::new(Described {
                    instruction,
                    _strings: strings,
                }),
            );
        }
        self.described(self.step)
    }

    fn described(&self, step: Option<u32>) -> *const abi::Instruction {
        step.map_or(ptr::null(), |step| {
            &raw const self.instructions[&step].instruction
        })
    }

    /// Each invocation's words in turn. The result lasts until the next call.
    fn words(&mut self, invocations: Invocations<'_>, words: Words<'_>) -> *const u32 {
        self.words.clear();
        for invocation in invocations.iter() {
            self.words.extend(words.of(invocation));
        }
        self.words.as_ptr()
    }

    /// Each invocation's access. The result lasts until the next call.
    fn accesses(
        &mut self,
        invocations: Invocations<'_>,
        access: AccessEvent<'_>,
    ) -> *const abi::Access {
        self.accesses.clear();
        for invocation in invocations.iter() {
            self.accesses
                .push(describe(self.outline, access, invocation));
        }
        self.accesses.as_ptr()
    }

    /// Who takes part in an event. The result lasts until the next call.
    fn who(&mut self, workgroup: [u32; 3], invocations: Invocations<'_>) -> abi::Invocations {
        self.indices.clear();
        self.indices
            .extend(invocations.iter().map(|it| self.outline.local_index(it)));
        abi::Invocations {
            workgroup,
            count: self.indices.len() as u32,
            indices: self.indices.as_ptr(),
        }
    }
}

fn describe(outline: &Outline, access: AccessEvent<'_>, invocation: usize) -> abi::Access {
    let (region, offset) = access.place(invocation);
    let value = access.value(invocation);
    let old_value = access.old_value(invocation);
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
                    // SAFETY: the callback and its context come from the plugin's own table. What
                    // the pointers point to lives in `self`, and outlasts the call.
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
                    self.words(invocations, words)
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
                    self.accesses(invocations, access)
                );
            }
            Event::Declare(_) | Event::Finding(..) => {}
        }
    }
}
