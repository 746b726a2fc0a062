//! Recording the builds and copies of acceleration structures, and the queries about them.
//!
//! Each build of a call is a command of its own. Nothing orders them, so the checker finds two that
//! share scratch memory, or one that needs another.

use ash::vk::{self, AccelerationStructureBuildRangeInfoKHR as RangeInfo};
use hornito_runtime::check::Stages;
use hornito_runtime::rays::{self, Inputs, Place, PrimitiveRange};

use super::{CommandBuffer, Transfer};
use crate::abi::{Address, BuildInfo, Count, PerGeometry, Shared, Valid};
use crate::error::{Result, defect};
use crate::host;
use crate::objects::acceleration::build::{Build, ranges, scratch_size, total};
use crate::objects::acceleration::inputs::DeviceInputs;
use crate::objects::acceleration::{Property, Reporter, StructureCopy, read_source};
use crate::objects::memory::Span;
use crate::objects::query_pool::QueryPool;

const BUILD: Transfer = Transfer {
    name: "vkCmdBuildAccelerationStructuresKHR",
    stage: Stages::BUILD,
};
const BUILD_INDIRECT: Transfer = Transfer {
    name: "vkCmdBuildAccelerationStructuresIndirectKHR",
    stage: Stages::BUILD,
};
const COPY: Transfer = copying("vkCmdCopyAccelerationStructureKHR");
const SERIALIZE: Transfer = copying("vkCmdCopyAccelerationStructureToMemoryKHR");
const DESERIALIZE: Transfer = copying("vkCmdCopyMemoryToAccelerationStructureKHR");
const PROPERTIES: Transfer = copying("vkCmdWriteAccelerationStructuresPropertiesKHR");

/// What a build leaves in its scratch memory.
const SCRATCH_WORD: u32 = 0xcdcd_cdcd;

const fn copying(name: &'static str) -> Transfer {
    Transfer {
        name,
        stage: Stages::STRUCTURE_COPY,
    }
}

/// Checks a build of at most `count` primitives.
fn prepare(
    commands: &CommandBuffer,
    name: &str,
    info: &BuildInfo<'_>,
    count: u64,
) -> Result<Build> {
    let build = Build::new(info, count)?;
    if let Some(audit) = commands.audit() {
        audit.structure_build(name, info, build.content, count);
        audit.scratch(name, build.scratch);
    }
    commands.name_ends(build.source.as_ref(), &build.target)?;
    Ok(build)
}

fn run(build: &Build, ranges: &[PrimitiveRange], mut inputs: DeviceInputs<'_>) -> Result {
    let size = scratch_size(total(ranges.iter().map(|range| range.count)));
    let scratch = inputs.target(Place::new("scratch memory", build.scratch, 0), size)?;
    let (own, target) = (scratch.addresses(), build.target.require()?.addresses());
    if own.start < target.end && target.start < own.end {
        return Err(defect!(
            OutOfBounds,
            "the scratch memory overlaps the acceleration structure"
        ));
    }
    scratch.fill(SCRATCH_WORD);
    build.run(ranges, &mut inputs)
}

pub(crate) fn build(
    commands: &CommandBuffer,
    _: Count,
    infos: &[BuildInfo],
    all_ranges: &[PerGeometry<RangeInfo>],
) -> Result {
    for (info, given) in infos.iter().zip(all_ranges) {
        // SAFETY: the command's arrays pair their elements by position.
        let ranges = ranges(unsafe { given.of(info) }?)?;
        let count = total(ranges.iter().map(|range| range.count));
        let build = prepare(commands, BUILD.name, info, count)?;
        commands.record_transfer(&BUILD, move |context| {
            run(&build, &ranges, DeviceInputs::new(context, BUILD.name))
        })?;
    }
    Ok(())
}

/// The range at `place`, for a geometry of at most `most` primitives.
fn read_range(inputs: &mut DeviceInputs<'_>, place: Place, most: u32) -> Result<PrimitiveRange> {
    let mut words = [[0; 4]; 4];
    inputs.read(place, words.as_flattened_mut())?;
    let [count, offset, first_vertex, transform_offset] = words.map(u32::from_ne_bytes);
    if count > most {
        return Err(defect!(
            OutOfBounds,
            "the range {place} has {count} primitives, and the command allows for {most}"
        ));
    }
    Ok(PrimitiveRange {
        count,
        offset,
        first_vertex,
        transform_offset,
    })
}

pub(crate) fn build_indirect(
    commands: &CommandBuffer,
    _: Count,
    infos: &[BuildInfo],
    addresses: &[Valid<vk::DeviceAddress>],
    strides: &[Valid<u32>],
    all_counts: &[PerGeometry<u32>],
) -> Result {
    let name = BUILD_INDIRECT.name;
    if let Some(audit) = commands.audit() {
        audit.indirect_build(name);
    }
    for (index, info) in infos.iter().enumerate() {
        // SAFETY: the command's arrays pair their elements by position.
        let counts = unsafe { all_counts[index].of(info) }?;
        let counts = host::memory::collect(counts.iter().copied().map(Ok))?;
        let build = prepare(commands, name, info, total(counts.iter().copied()))?;
        let address = *addresses[index];
        let stride = u64::from(*strides[index]);
        commands.record_transfer(&BUILD_INDIRECT, move |context| {
            let mut inputs = DeviceInputs::new(context, name);
            let ranges = counts.iter().enumerate().map(|(geometry, &most)| {
                let place = Place::new("indirect data", address, geometry as u64 * stride);
                read_range(&mut inputs, place, most)
            });
            let ranges = host::memory::collect(ranges)?;
            run(&build, &ranges, inputs)
        })?;
    }
    Ok(())
}

pub(crate) fn copy(
    commands: &CommandBuffer,
    info: &Valid<vk::CopyAccelerationStructureInfoKHR>,
) -> Result {
    let copy = StructureCopy::new(info)?;
    commands.name_ends(Some(&copy.source), &copy.target)?;
    commands.record_transfer(&COPY, move |context| {
        copy.run(Reporter::new(&context.messengers, COPY.name))
    })
}

pub(crate) fn serialize(
    commands: &CommandBuffer,
    info: &Valid<vk::CopyAccelerationStructureToMemoryInfoKHR>,
) -> Result {
    let source = info.src().get()?.bytes()?;
    let place = Place::new("serialised data", info.dst.number(), 0);
    commands.name_ends(Some(&source), &Span::default())?;
    commands.record_transfer(&SERIALIZE, move |context| {
        let (source, header) = read_source(&source)?;
        let mut inputs = DeviceInputs::new(context, SERIALIZE.name);
        let target = inputs.target(place, header.serialized_size())?;
        target.write(0, rays::serialize(&source)?.as_bytes());
        Ok(())
    })
}

pub(crate) fn deserialize(
    commands: &CommandBuffer,
    info: &Valid<vk::CopyMemoryToAccelerationStructureInfoKHR>,
) -> Result {
    let address = info.src.number();
    let target = info.dst().get()?.bytes()?;
    commands.name_ends(None, &target)?;
    commands.record_transfer(&DESERIALIZE, move |context| {
        let mut inputs = DeviceInputs::new(context, DESERIALIZE.name);
        Ok(rays::deserialize(&mut inputs, address, &target.require()?)?)
    })
}

pub(crate) fn write_properties(
    commands: &CommandBuffer,
    _: Count,
    structures: &[Valid<vk::AccelerationStructureKHR>],
    ty: vk::QueryType,
    pool: &Shared<QueryPool>,
    first: u32,
) -> Result {
    let property = Property::new(ty)?;
    let queries = pool.range(first, structures.len() as u32)?;
    let spans = host::memory::collect(structures.iter().map(|it| it.get()?.bytes()))?;
    for span in &spans {
        commands.name_ends(Some(span), &Span::default())?;
    }
    let pool = pool.clone();
    commands.record_transfer(&PROPERTIES, move |context| {
        let mut reporter = Reporter::new(&context.messengers, PROPERTIES.name);
        for (query, span) in queries.clone().zip(&spans) {
            pool.store(context, query..query + 1, property.of(span, &mut reporter)?);
        }
        Ok(())
    })
}
