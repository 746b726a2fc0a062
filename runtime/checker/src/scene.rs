//! Says which line, invocation and variable of the shader's source an instruction of the IR is
//! about.

use std::sync::Arc;

use hornito_base::Binding;
use hornito_compiler::lower::trail::Trail;
use hornito_engine::Launch;
use hornito_ir::{self as ir, Context, SiteId};
use hornito_spirv::{Instruction, Module, Op, SourceLine};
use rspirv::spirv::StorageClass;

use crate::expression::expression;
use crate::finding::{Memory, Site};

/// What it takes to describe the instructions of a shader, even after its dispatch has ended.
#[derive(Clone)]
pub(crate) struct Scene {
    pub module: Arc<Module>,
    pub bindings: Vec<Binding>,
    pub workgroup_size: [u32; 3],
    quads: ir::Quads,
    sites: Arc<[ir::Site]>,
}

/// An invocation, as its workgroup's id and its local index.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Who {
    pub workgroup: [u32; 3],
    pub index: u32,
}

impl Who {
    /// Sorts invocations as their dispatch numbers them.
    pub fn rank(self) -> [u32; 4] {
        let [x, y, z] = self.workgroup;
        [z, y, x, self.index]
    }
}

/// The memory that an instruction accesses.
#[derive(Default)]
pub(crate) struct Subject {
    /// As a message calls it, such as "shared `tile[3]`".
    pub phrase: String,
    pub memory: Memory,
}

#[derive(Clone, Copy)]
pub(crate) struct AccessedBytes {
    /// From the start of the variable or of the descriptor's range.
    pub offset: i64,
    pub size: u8,
}

impl Scene {
    pub fn new(launch: &Launch<'_>, context: &Context) -> Self {
        Self {
            module: launch.module.clone(),
            bindings: launch.bindings.to_vec(),
            workgroup_size: context.workgroup_size,
            quads: context.quads,
            sites: context.sites.clone(),
        }
    }

    pub fn instruction(&self, site: SiteId) -> Option<Instruction<'_>> {
        let site = self.sites.get(site.0 as usize)?;
        Some(self.module.instruction(site.instruction))
    }

    /// `action` says what `who` did there.
    pub fn site(&self, site: SiteId, who: Option<Who>, action: String) -> Site {
        match self.sites.get(site.0 as usize) {
            Some(&site) => self.describe(site, who, action),
            None => Site {
                instruction: "the dispatch".into(),
                action,
                ..Site::default()
            },
        }
    }

    /// The headers of the loops that a site lies in, from the innermost, through the calls that
    /// lead to it.
    pub fn loops_around(&self, site: SiteId) -> Vec<Site> {
        let mut headers = Vec::new();
        let innermost = self.sites.get(site.0 as usize).copied();
        for site in std::iter::successors(innermost, |site| self.caller(site)) {
            let merges = self
                .earlier(site.instruction)
                .filter(|earlier| earlier.op == Op::LoopMerge);
            for merge in merges {
                let end = self.module.definition(merge.operand(0));
                if end.is_ok_and(|end| end.number > site.instruction) {
                    let header = ir::Site {
                        instruction: merge.number,
                        ..site
                    };
                    headers.push(self.describe(header, None, "within this loop".into()));
                }
            }
        }
        headers
    }

    /// `writes` picks the target of a copy, and not its source.
    pub fn subject(&self, site: SiteId, writes: bool, accessed: Option<AccessedBytes>) -> Subject {
        let bytes = accessed.map(|bytes| [bytes.offset as u32, bytes.size.into()]);
        let is_copy = self
            .instruction(site)
            .is_some_and(|instruction| instruction.op == Op::CopyMemory);
        let operand = if is_copy && !writes { 1 } else { 0 };
        let path = self
            .sites
            .get(site.0 as usize)
            .and_then(|&site| Trail::new(&self.module, &self.sites, site, operand).path());
        let Some(path) = path else {
            return Subject {
                phrase: "memory".into(),
                memory: Memory {
                    bytes,
                    ..Memory::default()
                },
            };
        };
        let class = match path.class {
            Some(StorageClass::Workgroup) => "shared",
            Some(StorageClass::Private) => "private",
            Some(StorageClass::Function) => "local",
            Some(StorageClass::PushConstant) => "push constant",
            Some(StorageClass::UniformConstant) => "image",
            Some(StorageClass::Input) => "built-in",
            _ => "buffer",
        };
        let variable = path.name.trim_end_matches("[]");
        // A device address's offset counts from its allocation, which says nothing of the index.
        let tells_index = path.class != Some(StorageClass::PhysicalStorageBuffer);
        let name = match (path.array, accessed) {
            (Some([start, stride]), Some(accessed)) if tells_index => {
                let index = (accessed.offset - i64::from(start)).div_euclid(stride.into());
                path.name.replace("[]", &format!("[{index}]"))
            }
            _ => variable.into(),
        };
        Subject {
            phrase: format!("{class} `{name}`"),
            memory: Memory {
                variable: Some(variable.into()),
                binding: path.binding,
                bytes,
            },
        }
    }

    fn describe(&self, site: ir::Site, who: Option<Who>, action: String) -> Site {
        let instruction = self.module.instruction(site.instruction);
        let line = self.source_line(instruction);
        let calls = std::iter::successors(self.caller(&site), |call| self.caller(call));
        let text = line.as_ref().and_then(|line| self.module.source_text(line));
        Site {
            expression: text
                .is_none()
                .then(|| expression(&self.module, instruction)),
            text,
            location: line.map(|line| (line.file, line.line)),
            instruction: instruction.to_string(),
            number: Some(instruction.number),
            callers: calls.map(|call| self.name_call(call)).collect(),
            actor: who.map(|who| [who.workgroup, self.local_id(who.index)]),
            action,
        }
    }

    /// A loop's back edge often has no line of its own, and then takes that of an earlier branch.
    fn source_line(&self, instruction: Instruction<'_>) -> Option<SourceLine> {
        let own = self.module.source_line(instruction.number);
        if own.is_some() || !matches!(instruction.op, Op::Branch | Op::LoopMerge) {
            return own;
        }
        self.earlier(instruction.number)
            .filter(|earlier| matches!(earlier.op, Op::Branch | Op::BranchConditional))
            .find_map(|branch| self.module.source_line(branch.number))
    }

    /// The instructions of a function before the one with this number, backwards.
    fn earlier(&self, number: u32) -> impl Iterator<Item = Instruction<'_>> {
        (0..number)
            .rev()
            .map(|number| self.module.instruction(number))
            .take_while(|instruction| instruction.op != Op::Function)
    }

    fn caller(&self, site: &ir::Site) -> Option<ir::Site> {
        site.caller.map(|call| self.sites[call.0 as usize])
    }

    fn name_call(&self, call: ir::Site) -> String {
        match self.module.source_line(call.instruction) {
            Some(line) => format!("{}:{}", line.file, line.line),
            None => self.module.instruction(call.instruction).to_string(),
        }
    }

    fn local_id(&self, lane: u32) -> [u32; 3] {
        let [width, height, _] = self.workgroup_size;
        let index = self.quads.index_of_lane(lane, width);
        [
            index % width,
            index / width % height,
            index / width / height,
        ]
    }
}
