//! Pipeline layouts.

use ash::vk;
use hornito_runtime::{Binding, PushWords};

use crate::abi::{Allocator, New, Shared, Valid, field, object};
use crate::descriptor::{BindingLayout, DescriptorSetLayout, serves};
use crate::device::Device;
use crate::error::{Result, refusal};
use crate::physical_device::limits::BOUND_DESCRIPTOR_SETS;

pub(crate) struct PipelineLayout {
    sets: Vec<Option<Shared<DescriptorSetLayout>>>,
    /// The push constants that the compute stage may read.
    pub(crate) push_constants: PushWords,
}

object!(PipelineLayout, vk::PipelineLayout);

impl PipelineLayout {
    pub(crate) fn set(&self, number: u32) -> Option<&Shared<DescriptorSetLayout>> {
        self.sets.get(number as usize)?.as_ref()
    }

    /// The number of the set that holds a shader's binding, and its place there.
    pub(super) fn locate(&self, wanted: &Binding) -> Result<(usize, BindingLayout)> {
        let Binding {
            set,
            binding,
            kind,
            name,
            ..
        } = wanted;
        let found = self
            .set(*set)
            .and_then(|layout| layout.binding(*binding))
            .filter(|found| found.count > 0);
        let problem = match found {
            Some(found) if serves(found.ty, *kind) => return Ok((*set as usize, *found)),
            Some(found) => format!("has type {:?} there", found.ty),
            None => "has no such binding".into(),
        };
        Err(refusal!(
            "the shader uses {name:?}, a {kind:?} at set {set}, binding {binding}, but the pipeline layout {problem}"
        ))
    }
}

pub(crate) fn create(
    _: &Device,
    info: &Valid<vk::PipelineLayoutCreateInfo>,
    allocator: Allocator,
    layout: New<PipelineLayout>,
) -> Result {
    let sets = field!(info.p_set_layouts[set_layout_count])?;
    if sets.len() > BOUND_DESCRIPTOR_SETS {
        return Err(refusal!(
            "a layout of {} sets exceeds the limit of {BOUND_DESCRIPTOR_SETS}",
            sets.len()
        ));
    }
    let sets = sets.iter().map(|set| set.optional().cloned()).collect();
    let push_constants = compute_range(field!(
        info.p_push_constant_ranges[push_constant_range_count]
    )?);
    layout.create(
        allocator,
        PipelineLayout {
            sets,
            push_constants,
        },
    )
}

/// Vulkan allows one range for each stage. If an app gives several all the same, the result has
/// them all.
fn compute_range(ranges: &[Valid<vk::PushConstantRange>]) -> PushWords {
    ranges
        .iter()
        .filter(|range| range.stage_flags.contains(vk::ShaderStageFlags::COMPUTE))
        .map(|range| {
            PushWords::of_bytes(
                range.offset.into()..u64::from(range.offset) + u64::from(range.size),
            )
        })
        .fold(PushWords::NONE, PushWords::union)
}
