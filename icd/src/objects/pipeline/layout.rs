//! Pipeline layouts.

use ash::vk;
use hornito_runtime::heap::HeapPart;
use hornito_runtime::{Binding, PushWords};

use crate::abi::{Allocator, New, Shared, Valid, object};
use crate::error::{Result, refusal};
use crate::objects::audit::refusal_past;
use crate::objects::descriptor::{BindingLayout, DescriptorSetLayout, serves};
use crate::objects::device::Device;

pub(crate) struct PipelineLayout {
    sets: Vec<Option<Shared<DescriptorSetLayout>>>,
    /// The push constants that the compute stage may read.
    pub(crate) push_constants: PushWords,
}

object!(PipelineLayout, vk::PipelineLayout);

/// Where the descriptors for one of a shader's bindings are.
#[derive(Clone, Copy)]
pub(crate) struct BindingPlace {
    /// The number of the set.
    pub(crate) set: usize,
    pub(crate) layout: BindingLayout,
}

impl PipelineLayout {
    /// `command` is the one that findings name.
    pub(super) fn new(
        device: &Device,
        command: &str,
        sets: &[Valid<vk::DescriptorSetLayout>],
        ranges: &[Valid<vk::PushConstantRange>],
    ) -> Result<Self> {
        let limit = device.description().limits().max_bound_descriptor_sets as usize;
        if sets.len() > limit {
            return Err(refusal_past(
                vk::Result::ERROR_UNKNOWN,
                format_args!("a layout of {} sets", sets.len()),
                "maxBoundDescriptorSets",
                limit,
            ));
        }
        let sets: Vec<_> = sets.iter().map(|set| set.optional().cloned()).collect();
        if let Some(audit) = device.audit() {
            audit.pipeline_layout(command, &sets, ranges);
        }
        Ok(Self {
            sets,
            push_constants: compute_range(ranges),
        })
    }

    pub(crate) fn set(&self, number: u32) -> Option<&Shared<DescriptorSetLayout>> {
        self.sets.get(number as usize)?.as_ref()
    }

    /// Fails unless the layout has the shader's binding, with a suitable type.
    pub(super) fn locate(&self, wanted: &Binding) -> Result<BindingPlace> {
        let Binding {
            set,
            binding,
            kind,
            name,
            ..
        } = wanted;
        if let Some(HeapPart::Descriptors(heap) | HeapPart::Data(heap)) = wanted.heap_part() {
            return Err(refusal!(
                "the shader uses {heap}, but it is not created with the flag for heaps"
            ));
        }
        let found = self
            .set(*set)
            .and_then(|layout| layout.binding(*binding))
            .filter(|found| found.count > 0);
        let problem = match found {
            Some(found) if serves(found.ty, *kind) => {
                return Ok(BindingPlace {
                    set: *set as usize,
                    layout: *found,
                });
            }
            Some(found) => format!("has type {:?} there", found.ty),
            None => "has no such binding".into(),
        };
        Err(refusal!(
            "the shader uses {name:?}, a {kind:?} at set {set}, binding {binding}, but the \
             pipeline layout {problem}"
        ))
    }
}

pub(crate) fn create(
    device: &Device,
    info: &Valid<vk::PipelineLayoutCreateInfo>,
    allocator: Allocator,
    layout: New<PipelineLayout>,
) -> Result {
    let sets = info.p_set_layouts()?;
    let ranges = info.p_push_constant_ranges()?;
    layout.create(
        allocator,
        PipelineLayout::new(device, "vkCreatePipelineLayout", sets, ranges)?,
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
