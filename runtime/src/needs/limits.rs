//! Compares a shader's sizes with a device's limits.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt::Display;
use std::ops::RangeInclusive;

use hornito_base::options::Kind;
use hornito_checker::finding::{Finding, Site};
use hornito_spirv::{Decoration, ExecutionMode, Instruction, Op};
use rspirv::spirv::{BuiltIn, StorageClass};

use super::types::{Facts, round_up};
use super::uses::{Thing, Uses};
use super::{matrices, sites};

/// A finding shows the declarations of so many shared variables, the largest first.
const SHOWN_VARIABLES: usize = 4;

/// The largest alignment of std430, that of four doubles.
const LARGEST_ALIGNMENT: u64 = 32;

/// The limits of a device that bear on one pipeline's shader.
#[derive(Clone, Debug)]
pub struct Limits {
    /// `maxComputeSharedMemorySize`.
    pub shared_memory: u32,
    /// `cooperativeMatrixWorkgroupScopeReservedSharedMemory`.
    pub reserved_shared_memory: u32,
    /// `maxComputeWorkGroupSize`.
    pub workgroup_size: [u32; 3],
    /// `maxComputeWorkGroupInvocations`.
    pub invocations: u32,
    /// `maxPushConstantsSize`.
    pub push_constants: u32,
    /// `minTexelOffset` to `maxTexelOffset`.
    pub texel_offsets: RangeInclusive<i32>,
    /// `minTexelGatherOffset` to `maxTexelGatherOffset`.
    pub gather_offsets: RangeInclusive<i32>,
    /// The subgroup size that the pipeline requires, if it requires one.
    pub required_subgroup_size: Option<u32>,
    /// `maxComputeWorkgroupSubgroups`, which holds only for such a pipeline.
    pub subgroups: u32,
    /// If the pipeline requires full subgroups, the size that they must be full at.
    pub full_subgroup_size: Option<u32>,
}

/// The message for `what`, such as "a buffer of 9 bytes", that is past the limit `name`.
pub fn past_limit(what: impl Display, name: &str, limit: impl Display) -> String {
    format!("{what} is past {name}, which is {limit}")
}

/// The workgroups of a dispatch.
#[derive(Clone, Copy)]
pub struct Grid {
    /// The id of the first.
    pub base: [u32; 3],
    /// Their number along each axis.
    pub count: [u32; 3],
}

impl Grid {
    /// What is wrong with it, if it is past `limit`, which is `maxComputeWorkGroupCount`.
    pub fn fault(self, limit: [u32; 3]) -> Option<String> {
        let Self { base, count } = self;
        let end = |axis: usize| u64::from(base[axis]) + u64::from(count[axis]);
        let axis = (0..3).find(|&axis| end(axis) > limit[axis].into())?;
        let [x, y, z] = count;
        let mut what = format!("a dispatch of {x}x{y}x{z} workgroups");
        if base[axis] > 0 {
            what += &format!(" that starts at {}", base[axis]);
        }
        let name = format!("maxComputeWorkGroupCount[{axis}]");
        Some(past_limit(what, &name, limit[axis]))
    }
}

pub(super) fn judge(uses: &Uses<'_>, limits: &Limits) -> Vec<Finding> {
    let mut findings = workgroup(uses, limits);
    findings.extend(shared_memory(uses, limits));
    findings.extend(push_constants(uses, limits.push_constants));
    findings.extend(offsets(uses, limits));
    findings
}

/// A workgroup's size, and the number of the instruction that gives it.
struct WorkgroupSize {
    size: [u64; 3],
    instruction: u32,
}

fn workgroup_size(uses: &Uses<'_>) -> Option<WorkgroupSize> {
    let Uses {
        module,
        specialized,
        ..
    } = uses;
    let given_by = |i: Instruction<'_>| {
        let is_mode = matches!(i.op, Op::ExecutionMode | Op::ExecutionModeId);
        let operands = [2, 3, 4].map(|index| i.operand(index));
        let built_in = || module.decoration(i.result, Decoration::BuiltIn);
        let size = if is_mode && i.operand(0) == uses.entry() {
            match ExecutionMode::from_u32(i.operand(1))? {
                ExecutionMode::LocalSize => operands.map(u64::from),
                ExecutionMode::LocalSizeId => operands.map(|id| specialized.scalar(id)),
                _ => return None,
            }
        } else if built_in() == Some(BuiltIn::WorkgroupSize as u32) {
            specialized.scalars(i.result).try_into().ok()?
        } else {
            return None;
        };
        let instruction = i.number;
        Some(WorkgroupSize { size, instruction })
    };
    // Constants follow the modes, and the built-in one overrides them.
    module.globals().filter_map(given_by).last()
}

/// The number of invocations in a workgroup, if the shader gives it.
pub(super) fn invocations(uses: &Uses<'_>) -> Option<u64> {
    workgroup_size(uses).map(|it| it.size.into_iter().fold(1, u64::saturating_mul))
}

fn workgroup(uses: &Uses<'_>, limits: &Limits) -> Vec<Finding> {
    let Some(WorkgroupSize { size, instruction }) = workgroup_size(uses) else {
        return Vec::new();
    };
    let [x, y, z] = size;
    let invocations = size.into_iter().fold(1, u64::saturating_mul);
    let workgroup = format!("a workgroup of {x}x{y}x{z}");
    let mut messages = Vec::new();
    if invocations > limits.invocations.into() {
        let what = format!("{workgroup}, or {invocations} invocations,");
        let name = "maxComputeWorkGroupInvocations";
        messages.push(past_limit(what, name, limits.invocations));
    } else if (0..3).any(|axis| size[axis] > limits.workgroup_size[axis].into()) {
        let [x, y, z] = limits.workgroup_size;
        let name = "maxComputeWorkGroupSize";
        messages.push(past_limit(&workgroup, name, format_args!("{x}x{y}x{z}")));
    } else if let Some(lanes) = limits.required_subgroup_size.filter(|&it| it > 0)
        && let subgroups = invocations.div_ceil(lanes.into())
        && subgroups > limits.subgroups.into()
    {
        let what = format!("{workgroup}, or {subgroups} subgroups of {lanes},");
        let name = "maxComputeWorkgroupSubgroups";
        messages.push(past_limit(what, name, limits.subgroups));
    }
    if let Some(lanes) = limits.full_subgroup_size
        && x.checked_rem(lanes.into()).is_some_and(|rest| rest != 0)
    {
        messages.push(format!(
            "{workgroup} cannot have the full subgroups that the pipeline requires: its x is not a \
             multiple of the subgroup size, which is {lanes}"
        ));
    }
    let declares_size = |word: &&str| {
        word.starts_with("local_size_") || ["numthreads", "workgroup_size"].contains(word)
    };
    let finding = |message| {
        let site = sites::declaration(uses.module, instruction, "declared here", |words| {
            words.iter().any(declares_size)
        });
        sites::finding(uses.module, Kind::Limit, message, vec![site])
    };
    messages.into_iter().map(finding).collect()
}

/// A global variable that the entry point uses.
struct Variable<'m> {
    declaration: Instruction<'m>,
    facts: Facts,
}

impl Variable<'_> {
    fn size(&self) -> u64 {
        if self.facts.is_block {
            self.facts.explicit_size
        } else {
            self.facts.standard_size
        }
    }

    /// A block with no instance name is known to its author by the name of its type.
    fn name(&self, uses: &Uses<'_>) -> String {
        let id = self.declaration.result;
        let mut ids = [id, uses.contents(self.declaration)].into_iter();
        let given = ids.find_map(|id| uses.module.given_name(id));
        given.unwrap_or_else(|| uses.module.name(id))
    }

    fn first_use(&self, uses: &Uses<'_>) -> Option<Site> {
        let number = uses.witness(&Thing::Variable(self.declaration.result))?;
        Some(sites::at(uses.module, number, "first used here"))
    }
}

fn variables<'m>(uses: &Uses<'m>, class: StorageClass) -> Vec<Variable<'m>> {
    let ids = uses.specialized.variables.iter();
    ids.flat_map(|&id| uses.module.definition(id))
        .filter(|declaration| declaration.operand(0) == class as u32)
        .map(|declaration| Variable {
            declaration,
            facts: uses.types.get(uses.contents(declaration)),
        })
        .collect()
}

/// The bytes that a device may take for variables with no explicit layout.
///
/// It may lay them out by the rules of std430, in any order. So each step here takes a variable that
/// needs the most padding, and of those one that leaves the end most out of line.
fn padded_size<'a>(variables: impl Iterator<Item = &'a Facts>) -> u64 {
    #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
    struct Shape {
        alignment: u64,
        /// Whole multiples of the largest alignment make no difference to any padding.
        remainder: u64,
    }

    let mut total = 0u64;
    let mut counts = BTreeMap::<Shape, usize>::new();
    for facts in variables {
        let shape = Shape {
            alignment: facts.alignment,
            remainder: facts.standard_size % LARGEST_ALIGNMENT,
        };
        total = total.saturating_add(facts.standard_size - shape.remainder);
        *counts.entry(shape).or_default() += 1;
    }
    let mut end = 0;
    let waste = |shape: &Shape, end| {
        let start = round_up(end, shape.alignment);
        let next = start + shape.remainder;
        (start - end, Reverse(next.trailing_zeros()))
    };
    while let Some(&shape) = counts.keys().max_by_key(|shape| waste(shape, end)) {
        end = round_up(end, shape.alignment) + shape.remainder;
        counts.entry(shape).and_modify(|count| *count -= 1);
        counts.retain(|_, count| *count > 0);
    }
    total.saturating_add(end)
}

fn shared_memory(uses: &Uses<'_>, limits: &Limits) -> Option<Finding> {
    let module = uses.module;
    let mut variables = variables(uses, StorageClass::Workgroup);
    let facts = || variables.iter().map(|variable| &variable.facts);
    // Blocks all start at the same byte.
    let blocks = facts().filter(|it| it.is_block).map(|it| it.explicit_size);
    let others = padded_size(facts().filter(|it| !it.is_block));
    let size = others.saturating_add(blocks.max().unwrap_or(0));
    let limit = limits.shared_memory;
    let reserved = limits.reserved_shared_memory * u32::from(matrices::span_workgroup(uses));
    if size <= limit.saturating_sub(reserved).into() {
        return None;
    }
    variables.sort_by_key(|variable| Reverse(variable.size()));
    let declared = |variable: &Variable<'_>| {
        let name = variable.name(uses);
        let action = format!("takes {} bytes", variable.size());
        sites::declaration(module, variable.declaration.number, &action, |words| {
            let is_shared = |word| ["shared", "groupshared", "workgroup"].contains(word);
            words.contains(&name.as_str()) && words.iter().any(is_shared)
        })
    };
    let mut sites: Vec<_> = variables
        .iter()
        .take(SHOWN_VARIABLES)
        .map(declared)
        .collect();
    let largest = variables.first()?;
    // Reports are placed by their first site, so that should have a line.
    let position = usize::from(sites[0].location.is_some());
    sites.splice(position..position, largest.first_use(uses));
    let mut what = format!("shared memory of {size} bytes");
    if reserved > 0 {
        what += &format!(", with the {reserved} that cooperative matrices reserve,");
    }
    let message = past_limit(what, "maxComputeSharedMemorySize", limit);
    let mut finding = sites::finding(module, Kind::Limit, message, sites);
    finding.memory.variable = Some(largest.name(uses));
    Some(finding)
}

fn push_constants(uses: &Uses<'_>, limit: u32) -> Option<Finding> {
    let mut blocks = variables(uses, StorageClass::PushConstant).into_iter();
    let block = blocks.find(|block| block.size() > limit.into())?;
    let what = format!("a block of {} bytes of push constants", block.size());
    let message = past_limit(what, "maxPushConstantsSize", limit);
    let number = block.declaration.number;
    let declared = sites::declaration(uses.module, number, "declared here", |words| {
        words.contains(&"push_constant")
    });
    let declared = Some(declared).filter(|site| site.location.is_some());
    let sites = declared.into_iter().chain(block.first_use(uses)).collect();
    Some(sites::finding(uses.module, Kind::Limit, message, sites))
}

/// The first offset past each of the four limits.
fn offsets(uses: &Uses<'_>, limits: &Limits) -> Vec<Finding> {
    let mut findings = BTreeMap::new();
    for (thing, instruction) in uses.all() {
        let &Thing::Offset {
            value,
            is_of_gather,
        } = thing
        else {
            continue;
        };
        let (range, name) = if is_of_gather {
            (&limits.gather_offsets, "TexelGatherOffset")
        } else {
            (&limits.texel_offsets, "TexelOffset")
        };
        let (name, limit) = match value {
            _ if value < *range.start() => (format!("min{name}"), range.start()),
            _ if value > *range.end() => (format!("max{name}"), range.end()),
            _ => continue,
        };
        findings.entry(name).or_insert_with_key(|name| {
            let message = past_limit(format_args!("an offset of {value} texels"), name, limit);
            let site = sites::at(uses.module, instruction, "used here");
            sites::finding(uses.module, Kind::Limit, message, vec![site])
        });
    }
    findings.into_values().collect()
}
