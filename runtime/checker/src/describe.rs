//! Turns hits into findings, in the terms of the shader's source.

use std::sync::Arc;

use hornito_base::Binding;
use hornito_base::options::Kind;
use hornito_compiler::lower::trail::Trail;
use hornito_engine::Launch;
use hornito_ir as ir;
use hornito_ir::{Context, SiteId, Touch, descriptor_of};
use hornito_memory::DescriptorFault;
use hornito_spirv::{Instruction, Module, Op};
use rspirv::spirv::StorageClass;

use super::finding::{Finding, Memory, Site};
use super::inspection::{Defect, Hit, HitKey, Race};
use super::roster::Who;

/// What it takes to describe the sites of a shader.
pub(crate) struct Scene {
    pub module: Arc<Module>,
    sites: Arc<[ir::Site]>,
    bindings: Vec<Binding>,
    workgroup_size: [u32; 3],
}

/// Offsets wrap around. One that strays from `size` bytes lies before them if that is nearer than
/// after them.
fn unwrapped(offset: u32, size: u32) -> i64 {
    let (after, before) = (i64::from(offset), i64::from(offset) - (1 << 32));
    if -before < after - i64::from(size) {
        before
    } else {
        after
    }
}

fn verb(writes: bool, is_atomic: bool) -> String {
    format!(
        "{}{}",
        if writes { "written" } else { "read" },
        if is_atomic { " atomically" } else { "" }
    )
}

impl Scene {
    pub fn new(launch: &Launch<'_>, context: &Context) -> Self {
        let (module, bindings) = (launch.module.clone(), launch.bindings.to_vec());
        Self {
            module,
            sites: context.sites.clone(),
            bindings,
            workgroup_size: context.workgroup_size,
        }
    }

    pub fn instruction(&self, site: SiteId) -> Option<Instruction<'_>> {
        Some(
            self.module
                .instruction(self.sites.get(site.0 as usize)?.instruction),
        )
    }

    pub fn site(&self, site: SiteId, who: Option<Who>, action: String) -> Site {
        match self.sites.get(site.0 as usize) {
            Some(&site) => self.place(site, who, action),
            None => Site {
                instruction: "the dispatch".into(),
                action,
                ..Site::default()
            },
        }
    }

    /// The headers of the loops that a site lies in, from the innermost, through the calls that
    /// lead to it.
    fn loops_around(&self, site: SiteId) -> Vec<ir::Site> {
        let caller = |site: &ir::Site| site.caller.map(|call| self.sites[call.0 as usize]);
        let within = |site: ir::Site| {
            let earlier = (0..site.instruction)
                .rev()
                .map(|number| self.module.instruction(number));
            let headers = earlier
                .take_while(|it| it.op != Op::Function)
                .filter(move |it| {
                    it.op == Op::LoopMerge
                        && self
                            .module
                            .definition(it.operand(0))
                            .is_ok_and(|merge| merge.number > site.instruction)
                });
            headers.map(move |header| ir::Site {
                instruction: header.number,
                ..site
            })
        };
        std::iter::successors(self.sites.get(site.0 as usize).copied(), caller)
            .flat_map(within)
            .collect()
    }

    fn place(&self, site: ir::Site, who: Option<Who>, action: String) -> Site {
        let instruction = self.module.instruction(site.instruction);
        // A loop's back edge often has no line of its own.
        let earlier = (0..if matches!(instruction.op, Op::Branch | Op::LoopMerge) {
            instruction.number
        } else {
            0
        })
            .rev();
        let earlier =
            earlier.take_while(|&number| self.module.instruction(number).op != Op::Function);
        let earlier = earlier.filter(|&number| {
            matches!(
                self.module.instruction(number).op,
                Op::Branch | Op::BranchConditional
            )
        });
        let line = [instruction.number]
            .into_iter()
            .chain(earlier)
            .find_map(|number| self.module.source_line(number));
        let calls = std::iter::successors(site.caller, |call| self.sites[call.0 as usize].caller);
        let caller = |call: Instruction<'_>| {
            self.module
                .source_line(call.number)
                .map_or_else(|| call.to_string(), |it| format!("{}:{}", it.file, it.line))
        };
        let [width, height, _] = self.workgroup_size;
        Site {
            text: line.as_ref().and_then(|line| self.module.source_text(line)),
            location: line.map(|it| (it.file, it.line)),
            instruction: instruction.to_string(),
            number: Some(instruction.number),
            callers: calls
                .filter_map(|call| self.instruction(call))
                .map(caller)
                .collect(),
            actor: who.map(|Who { workgroup, index }| {
                [
                    workgroup,
                    [
                        index % width,
                        index / width % height,
                        index / width / height,
                    ],
                ]
            }),
            action,
        }
    }

    /// A phrase for the memory that a site accesses, and the facts behind it. `place` is an offset
    /// and a size.
    pub fn subject(
        &self,
        site: SiteId,
        writes: bool,
        place: Option<(i64, u8)>,
    ) -> (String, Memory) {
        let bytes = place.map(|(offset, size)| [offset as u32, size.into()]);
        let operand = usize::from(
            !writes
                && self
                    .instruction(site)
                    .is_some_and(|it| it.op == Op::CopyMemory),
        );
        let trail = self
            .sites
            .get(site.0 as usize)
            .map(|&site| Trail::new(&self.module, &self.sites, site, operand));
        let Some(path) = trail.and_then(|trail| trail.path()) else {
            return (
                "memory".into(),
                Memory {
                    bytes,
                    ..Memory::default()
                },
            );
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
        let is_descriptor_relative = path.class != Some(StorageClass::PhysicalStorageBuffer);
        let name = match path.array.zip(place).filter(|_| is_descriptor_relative) {
            Some(([start, stride], (offset, _))) => path.name.replace(
                "[]",
                &format!(
                    "[{}]",
                    (offset - i64::from(start)).div_euclid(stride.into())
                ),
            ),
            None => path.name.trim_end_matches("[]").into(),
        };
        let variable = Some(path.name.trim_end_matches("[]").into());
        (
            format!("{class} `{name}`"),
            Memory {
                variable,
                binding: path.binding,
                bytes,
            },
        )
    }

    pub fn finding(&self, (site, other_site, kind, same_value): HitKey, hit: &Hit) -> Finding {
        let (site, other_site) = (SiteId(site), other_site.map(SiteId));
        let accessed = |touch: Touch, offset| {
            self.subject(
                site,
                touch.writes,
                (!touch.is_texel).then_some((offset, touch.size)),
            )
        };
        let (subject, mut memory) = match hit.defect {
            Defect::Buffer {
                touch,
                offset,
                size,
            } => accessed(touch, unwrapped(offset, size)),
            Defect::Address { touch, offset, .. }
            | Defect::Race(Race { touch, offset, .. })
            | Defect::EarlyAtomic { touch, offset, .. } => accessed(touch, offset.into()),
            Defect::Rule(..) | Defect::Texel { .. } => self.subject(site, true, None),
            Defect::Use(_) if kind == Kind::Uninitialized => other_site
                .map(|it| self.subject(it, false, None))
                .unwrap_or_default(),
            _ => Default::default(),
        };
        let done = |touch: Touch| verb(touch.writes, touch.atomic.is_some());
        let mut second = None;
        let (message, action) = match hit.defect.clone() {
            Defect::Rule(rule, operands) => {
                let (action, message) =
                    rule.describe(memory.variable.as_ref().map(|_| &*subject), &operands);
                (message, action.into())
            }
            Defect::Buffer { touch, size, .. } => (
                format!("{subject} is outside the descriptor's {size} bytes"),
                done(touch),
            ),
            Defect::Address {
                touch, slot, size, ..
            } => {
                let problem = match (slot, size) {
                    (0, _) => "is null, or close to it".into(),
                    (_, None) => "is in no allocation: it has been freed, or never was one".into(),
                    (_, Some(size)) => {
                        format!("is outside the live buffers of its allocation of {size} bytes")
                    }
                };
                (
                    format!("the device address of {subject} {problem}"),
                    done(touch),
                )
            }
            Defect::Texel {
                writes,
                coordinates,
                extent: [width, height, slices],
                level,
                sample,
            } => {
                let [x, y, z] = coordinates.map(|it| it as i32);
                let parts = [("level", level), ("sample", sample)]
                    .into_iter()
                    .filter(|it| it.1 != 0);
                let parts: String = parts
                    .map(|(part, number)| format!(", {part} {},", number as i32))
                    .collect();
                (
                    format!(
                        "texel ({x},{y},{z}){parts} is outside {subject} of {width}x{height}x{slices}"
                    ),
                    verb(writes, false),
                )
            }
            Defect::Descriptor { key, fault } => {
                (self.descriptor(key, fault, &mut memory), "used".into())
            }
            Defect::Race(race) => {
                second =
                    other_site.map(|site| self.site(site, Some(race.other), done(race.earlier)));
                let is_near = hit
                    .who
                    .is_some_and(|who| who.workgroup == race.other.workgroup);
                (race.message(&subject, is_near), done(race.touch))
            }
            Defect::EarlyAtomic { touch, writer, .. } => {
                second =
                    other_site.map(|site| self.site(site, Some(writer), "first written".into()));
                let message = format!(
                    "{subject} may still be unwritten: nothing orders this atomic after its first write"
                );
                (message, done(touch))
            }
            Defect::Unchecked(message) => (message, "not fully checked".into()),
            Defect::Use(sink) => {
                let (message, origin) = self.undefined_use(sink, other_site, &subject);
                second = origin;
                (message, "used".into())
            }
            Defect::Divergence { arrived, absent } => {
                second = Some(self.site(site, Some(absent), "not reached".into()));
                let all: u32 = self.workgroup_size.iter().product();
                (
                    format!(
                        "only {arrived} of a workgroup's {all} invocations reach this barrier together"
                    ),
                    "reached".into(),
                )
            }
            Defect::Timeout => {
                let action = if self.instruction(site).is_some() {
                    "this loop was still being run"
                } else {
                    "workgroups were still to start"
                };
                (
                    "the dispatch ran past its time limit, and the device is lost".into(),
                    action.into(),
                )
            }
        };
        let mut sites: Vec<_> = [Some(self.site(site, hit.who, action)), second]
            .into_iter()
            .flatten()
            .collect();
        // The loop that happened to be running may be one that ends.
        for header in if kind == Kind::Timeout {
            self.loops_around(site)
        } else {
            Vec::new()
        } {
            let header = self.place(header, None, "within this loop".into());
            if header.location.is_none()
                || sites.iter().all(|site| site.location != header.location)
            {
                sites.push(header);
            }
        }
        let module = Some(self.module.fingerprint());
        Finding {
            memory,
            same_value,
            count: hit.count,
            module,
            ..Finding::new(kind, message, sites)
        }
    }

    fn descriptor(&self, key: u32, fault: DescriptorFault, memory: &mut Memory) -> String {
        let (position, element) = descriptor_of(key).unwrap_or_default();
        let Binding {
            set,
            binding,
            kind,
            name,
        } = &self.bindings[position];
        (memory.variable, memory.binding) = (Some(name.clone()), Some([*set, *binding]));
        let problem = match fault {
            DescriptorFault::OutOfRange(count) => {
                format!("is beyond the binding's count of {count}")
            }
            DescriptorFault::Unwritten => "was never written, or its set is not bound".into(),
            DescriptorFault::Destroyed => {
                "refers to something that has been destroyed or freed".into()
            }
            DescriptorFault::WrongType => format!("is not a {kind:?}"),
        };
        format!("descriptor {element} of `{name}` {problem}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_offset_is_negative_only_if_it_is_nearer_the_start_of_its_buffer_than_the_end() {
        assert_eq!(
            [64, -4, -100_000].map(|offset: i32| unwrapped(offset as u32, 64)),
            [64, -4, -100_000]
        );
        assert_eq!(
            [3 << 30, u32::MAX].map(|offset| unwrapped(offset, 3 << 30)),
            [3 << 30, -1]
        );
    }
}
