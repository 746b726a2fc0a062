//! A build as the app describes it, and the sizes that it needs.

use ash::vk::{self, AccelerationStructureBuildRangeInfoKHR as RangeInfo};
use hornito_runtime::rays::{self, Content, Geometry, Inputs, PrimitiveRange, Shape, Triangles};

use super::read_source;
use crate::abi::{Address, BuildInfo, GeometryData, Output, PerGeometry, Unused};
use crate::description::Description;
use crate::description::limits::{GEOMETRIES, INSTANCES, PRIMITIVES};
use crate::description::vertices::vertex_format;
use crate::error::{Result, defect, refusal};
use crate::host;
use crate::objects::audit::refusal_past;
use crate::objects::device::Device;
use crate::objects::memory::Span;

/// All that a build needs of its `VkAccelerationStructureBuildGeometryInfoKHR`.
pub(crate) struct Build {
    pub(crate) content: Content,
    flags: u32,
    geometries: Vec<Geometry>,
    /// Present in an update.
    pub(crate) source: Option<Span>,
    pub(crate) target: Span,
    pub(crate) scratch: u64,
}

/// The scratch memory for `count` primitives. A build works in the host's memory, but it asks for
/// scratch memory and overwrites it as a GPU's would. An app's mistakes with it then show here too.
pub(crate) fn scratch_size(count: u64) -> u64 {
    256 + 4 * count
}

/// What the build's structure holds. Its geometries must all agree on that.
fn content(info: &BuildInfo<'_>) -> Result<Content> {
    let is_top = info.ty == vk::AccelerationStructureTypeKHR::TOP_LEVEL;
    let mut common = is_top.then_some(Content::Instances);
    for geometry in info.geometries() {
        let own = match geometry?.1 {
            GeometryData::Triangles(_) => Content::Triangles,
            GeometryData::Boxes(_) => Content::Boxes,
            GeometryData::Instances(_) => Content::Instances,
        };
        if *common.get_or_insert(own) != own || (own == Content::Instances) != is_top {
            return Err(refusal!(
                "a top-level structure takes instances, and a bottom-level one either triangles or boxes"
            ));
        }
    }
    if is_top && info.geometry_count > 1 {
        return Err(refusal!("a top-level structure takes only one geometry"));
    }
    Ok(common.unwrap_or(Content::Triangles))
}

fn shape(data: GeometryData<'_>) -> Result<Shape> {
    Ok(match data {
        GeometryData::Triangles(data) => Shape::Triangles(Triangles {
            format: vertex_format(data.vertex_format).ok_or_else(|| {
                defect!(
                    Feature,
                    "vertices of format {:?} are not supported",
                    data.vertex_format
                )
            })?,
            vertices: data.vertex_data.number(),
            stride: data.vertex_stride,
            max_vertex: data.max_vertex,
            index_size: match data.index_type {
                vk::IndexType::NONE_KHR => 0,
                vk::IndexType::UINT16 => 2,
                vk::IndexType::UINT32 => 4,
                other => return Err(refusal!("triangles cannot have indices of type {other:?}")),
            },
            indices: data.index_data.number(),
            transform: data.transform_data.number(),
        }),
        GeometryData::Boxes(data) => Shape::Boxes {
            address: data.data.number(),
            stride: data.stride,
        },
        GeometryData::Instances(data) => Shape::Instances {
            address: data.data.number(),
            are_pointers: data.array_of_pointers != vk::FALSE,
        },
    })
}

/// Fails for more than a structure can number, whatever the device says.
fn within_limit(count: u64, what: &str, name: &str, limit: u64) -> Result {
    if count > limit {
        let what = format_args!("a build of {count} {what}");
        return Err(refusal_past(vk::Result::ERROR_UNKNOWN, what, name, limit));
    }
    Ok(())
}

pub(crate) fn ranges(given: &[RangeInfo]) -> Result<Vec<PrimitiveRange>> {
    host::memory::collect(given.iter().map(|range| {
        Ok(PrimitiveRange {
            count: range.primitive_count,
            offset: range.primitive_offset,
            first_vertex: range.first_vertex,
            transform_offset: range.transform_offset,
        })
    }))
}

/// The sum of some counts of primitives.
pub(crate) fn total(counts: impl Iterator<Item = u32>) -> u64 {
    counts.map(u64::from).sum()
}

/// The limit of a device on a structure's primitives, with its name.
pub(crate) fn primitive_limit(description: &Description, content: Content) -> (&'static str, u64) {
    let properties = &description.properties;
    match content {
        Content::Instances => ("maxInstanceCount", properties.max_instance_count),
        _ => ("maxPrimitiveCount", properties.max_primitive_count),
    }
}

impl Build {
    /// For a build of at most `count` primitives.
    pub(crate) fn new(info: &BuildInfo<'_>, count: u64) -> Result<Self> {
        let geometry_count = info.geometry_count.into();
        within_limit(geometry_count, "geometries", "maxGeometryCount", GEOMETRIES)?;
        let content = content(info)?;
        match content {
            Content::Instances => within_limit(count, "instances", "maxInstanceCount", INSTANCES),
            _ => within_limit(count, "primitives", "maxPrimitiveCount", PRIMITIVES),
        }?;
        let geometries = info.geometries().map(|geometry| {
            let (flags, data) = geometry?;
            Ok(Geometry {
                shape: shape(data)?,
                is_opaque: flags.contains(vk::GeometryFlagsKHR::OPAQUE),
            })
        });
        Ok(Self {
            content,
            flags: info.flags.as_raw(),
            geometries: host::memory::collect(geometries)?,
            source: info.source().map(|it| it.get()?.bytes()).transpose()?,
            target: info.dst_acceleration_structure().get()?.bytes()?,
            scratch: info.scratch_data.number(),
        })
    }

    /// `ranges` has one for each geometry.
    pub(crate) fn run(&self, ranges: &[PrimitiveRange], inputs: &mut dyn Inputs) -> Result {
        let build = rays::Build {
            content: self.content,
            flags: self.flags,
            geometries: &self.geometries,
            ranges,
        };
        let target = self.target.require()?;
        Ok(match &self.source {
            Some(source) => build.update(inputs, &read_source(source)?.0, &target),
            None => build.run(inputs, &target),
        }?)
    }
}

pub(crate) fn get_sizes(
    _: &Device,
    _: Unused<vk::AccelerationStructureBuildTypeKHR>,
    info: &BuildInfo,
    counts: PerGeometry<u32>,
    out: &mut Output<vk::AccelerationStructureBuildSizesInfoKHR>,
) -> Result {
    // SAFETY: the command has one build, and these are its counts.
    let count = total(unsafe { counts.of(info) }?.iter().copied());
    let size = content(info)?.greatest_size(count);
    out.edit(|sizes| {
        sizes.acceleration_structure_size = size;
        sizes.build_scratch_size = scratch_size(count);
        sizes.update_scratch_size = scratch_size(count);
    });
    Ok(())
}
