//! The mappings by which a shader with sets and bindings finds its descriptors in heaps.

use hornito_registry::vk::{
    self, DescriptorMappingSourceEXT as Source, SpirvResourceTypeFlagsEXT as Resource,
};
use hornito_runtime::image::Sampler;
use hornito_runtime::limits::PUSH_CONSTANTS;
use hornito_runtime::{Binding, BindingKind};

use crate::abi::{SourceData, Valid};
use crate::error::{Result, refusal};
use crate::host;
use crate::objects::audit::refusal_past;
use crate::objects::device::Device;
use crate::objects::image::sampler;

/// The numbers in the formula of an offset, by Vulkan's names. Those that a source lacks are 0.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Formula {
    pub(super) heap_offset: u32,
    pub(super) push_offset: u32,
    pub(super) address_offset: u32,
    pub(super) index_stride: u32,
    pub(super) array_stride: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Mapping {
    pub(super) set: u32,
    pub(super) first_binding: u32,
    pub(super) binding_count: u32,
    pub(super) resources: Resource,
    pub(super) source: Source,
    pub(super) formula: Formula,
    /// For the sampler of a combined image sampler.
    pub(super) sampler_formula: Formula,
    /// Whether a combined image sampler has both its indices in the word that `formula` leads to.
    pub(super) packs_indices: bool,
    pub(super) embedded_sampler: Option<Sampler>,
}

impl Mapping {
    /// Those in the chain of `info`, which `command` was given.
    pub(crate) fn all_of(
        device: &Device,
        command: &str,
        info: &Valid<impl vk::TaggedStructure>,
    ) -> Result<Vec<Self>> {
        if let Some(audit) = device.audit() {
            audit.heap_mappings(command);
        }
        let list = info.next::<vk::ShaderDescriptorSetAndBindingMappingInfoEXT>();
        let infos = list
            .map(|it| it.p_mappings())
            .transpose()?
            .unwrap_or_default();
        host::memory::collect(infos.iter().map(|info| Self::new(device, command, info)))
    }

    fn new(
        device: &Device,
        command: &str,
        info: &Valid<vk::DescriptorSetAndBindingMappingEXT>,
    ) -> Result<Self> {
        let embedded = info.p_embedded_sampler();
        let embedded = embedded.map(|info| sampler::without_object(device, command, info));
        let mut mapping = Self {
            set: info.descriptor_set,
            first_binding: info.first_binding,
            binding_count: info.binding_count,
            resources: info.resource_mask,
            source: info.source,
            formula: Formula::default(),
            sampler_formula: Formula::default(),
            packs_indices: false,
            embedded_sampler: embedded.transpose()?,
        };
        mapping.take_formulas(info.source_data());
        Ok(mapping)
    }

    fn take_formulas(&mut self, data: SourceData<'_>) {
        let Self {
            formula,
            sampler_formula: sampler,
            packs_indices,
            ..
        } = self;
        /// Copies what every source with an index has.
        macro_rules! take_indexed {
            ($data:ident) => {
                formula.heap_offset = $data.heap_offset;
                formula.push_offset = $data.push_offset;
                formula.index_stride = $data.heap_index_stride;
                sampler.heap_offset = $data.sampler_heap_offset;
                sampler.push_offset = $data.sampler_push_offset;
                sampler.index_stride = $data.sampler_heap_index_stride;
                *packs_indices = $data.use_combined_image_sampler_index != vk::FALSE;
            };
        }
        match data {
            SourceData::ConstantOffset(data) => {
                formula.heap_offset = data.heap_offset;
                formula.array_stride = data.heap_array_stride;
                sampler.heap_offset = data.sampler_heap_offset;
                sampler.array_stride = data.sampler_heap_array_stride;
            }
            SourceData::PushIndex(data) => {
                take_indexed!(data);
                formula.array_stride = data.heap_array_stride;
                sampler.array_stride = data.sampler_heap_array_stride;
            }
            SourceData::IndirectIndex(data) => {
                take_indexed!(data);
                formula.address_offset = data.address_offset;
                formula.array_stride = data.heap_array_stride;
                sampler.address_offset = data.sampler_address_offset;
                sampler.array_stride = data.sampler_heap_array_stride;
            }
            SourceData::IndirectIndexArray(data) => {
                take_indexed!(data);
                formula.address_offset = data.address_offset;
                sampler.address_offset = data.sampler_address_offset;
            }
            SourceData::HeapData(data) => {
                formula.heap_offset = data.heap_offset;
                formula.push_offset = data.push_offset;
            }
            SourceData::PushOffset(offset) => formula.push_offset = offset,
            SourceData::IndirectAddress(data) => {
                formula.push_offset = data.push_offset;
                formula.address_offset = data.address_offset;
            }
            SourceData::Other => {}
        }
        if *packs_indices {
            sampler.push_offset = formula.push_offset;
            sampler.address_offset = formula.address_offset;
        }
    }

    pub(super) fn covers(&self, binding: &Binding) -> bool {
        let distance = binding.binding.checked_sub(self.first_binding);
        binding.set == self.set
            && distance.is_some_and(|distance| distance < self.binding_count)
            && self.resources.as_raw() & resource_of(binding).as_raw() != 0
    }

    /// Whether it leads to a descriptor in a heap, and not straight to a resource.
    pub(super) fn has_descriptor(&self) -> bool {
        matches!(
            self.source,
            Source::HEAP_WITH_CONSTANT_OFFSET
                | Source::HEAP_WITH_PUSH_INDEX
                | Source::HEAP_WITH_INDIRECT_INDEX
                | Source::HEAP_WITH_INDIRECT_INDEX_ARRAY
        )
    }

    /// Whether its push data is the address of an index, or of another address.
    pub(super) fn is_indirect(&self) -> bool {
        matches!(
            self.source,
            Source::HEAP_WITH_INDIRECT_INDEX
                | Source::HEAP_WITH_INDIRECT_INDEX_ARRAY
                | Source::INDIRECT_ADDRESS
        )
    }

    /// The formulas that a variable of this `kind` follows.
    pub(super) fn formulas(&self, kind: BindingKind) -> impl Iterator<Item = Formula> {
        let is_embedded = self.embedded_sampler.is_some();
        let own = (kind != BindingKind::Sampler || !is_embedded).then_some(self.formula);
        let has_sampler = kind == BindingKind::CombinedImageSampler && !is_embedded;
        own.into_iter()
            .chain(has_sampler.then_some(self.sampler_formula))
    }

    /// Fails unless `binding` can be found this way, within the push data.
    pub(super) fn check(&self, binding: &Binding) -> Result {
        use BindingKind::{AccelerationStructure, StorageBuffer, UniformBuffer};
        let Binding { kind, name, .. } = binding;
        let fits = match self.source {
            Source::RESOURCE_HEAP_DATA | Source::PUSH_DATA => *kind == UniformBuffer,
            Source::PUSH_ADDRESS | Source::INDIRECT_ADDRESS => {
                matches!(kind, UniformBuffer | StorageBuffer | AccelerationStructure)
            }
            _ => self.has_descriptor(),
        };
        if !fits {
            let source = self.source.as_raw();
            return Err(refusal!(
                "{name:?} is a {kind:?}, which mapping source {source} cannot give"
            ));
        }
        let is_address = self.is_indirect() || self.source == Source::PUSH_ADDRESS;
        let size = if is_address {
            size_of::<vk::DeviceAddress>()
        } else {
            size_of::<u32>()
        };
        let mut offsets = self.formulas(*kind).map(|formula| formula.push_offset);
        match offsets.find(|&offset| offset > PUSH_CONSTANTS - size as u32) {
            Some(offset) => {
                let what = format_args!("the mapping of {name:?} to push data at offset {offset}");
                Err(refusal_past(
                    vk::Result::ERROR_UNKNOWN,
                    what,
                    "maxPushDataSize",
                    PUSH_CONSTANTS,
                ))
            }
            None => Ok(()),
        }
    }
}

/// The bit that stands for a binding in a mapping's mask.
fn resource_of(binding: &Binding) -> Resource {
    use BindingKind::*;
    match binding.kind {
        Sampler => Resource::SAMPLER,
        SampledImage | UniformTexelBuffer => Resource::SAMPLED_IMAGE,
        StorageImage | StorageTexelBuffer if binding.is_read_only => Resource::READ_ONLY_IMAGE,
        StorageImage | StorageTexelBuffer => Resource::READ_WRITE_IMAGE,
        CombinedImageSampler => Resource::COMBINED_SAMPLED_IMAGE,
        UniformBuffer => Resource::UNIFORM_BUFFER,
        StorageBuffer if binding.is_read_only => Resource::READ_ONLY_STORAGE_BUFFER,
        StorageBuffer => Resource::READ_WRITE_STORAGE_BUFFER,
        AccelerationStructure => vk::SPIRV_RESOURCE_TYPE_ACCELERATION_STRUCTURE_BIT_EXT,
    }
}
