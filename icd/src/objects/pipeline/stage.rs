//! What an app chooses for a shader besides its code, for a pipeline or a shader object alike.

use std::ffi::c_char;

use ash::vk::{self, PipelineShaderStageCreateFlags as Flags};
use hornito_runtime::{Module, ShaderOptions};
use hornito_tools::coverage;
use hornito_tools::settings::Settings;

use crate::abi::Valid;
use crate::description::Description;
use crate::error::{Result, defect, refusal};
use crate::host;
use crate::objects::descriptor::stored::Mapping;
use crate::objects::device::Device;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Choices {
    pub(super) entry_point: String,
    /// The id and the value of each constant.
    pub(super) specialization: Vec<(u32, u64)>,
    pub(super) subgroups: Subgroups,
    /// Present if it uses descriptor heaps, and so has no layout.
    pub(super) heap_mappings: Option<Vec<Mapping>>,
}

/// What a shader asks of its subgroups.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Subgroups {
    pub(crate) required_size: Option<u32>,
    pub(crate) may_vary: bool,
    pub(crate) are_full: bool,
}

impl Subgroups {
    pub(crate) fn of_stage(stage: &Valid<vk::PipelineShaderStageCreateInfo>) -> Self {
        Self {
            required_size: Self::size_required_by(stage),
            may_vary: stage.flags.contains(Flags::ALLOW_VARYING_SUBGROUP_SIZE),
            are_full: stage.flags.contains(Flags::REQUIRE_FULL_SUBGROUPS),
        }
    }

    pub(super) fn size_required_by(info: &Valid<impl vk::TaggedStructure>) -> Option<u32> {
        let required = info.next::<vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo>();
        required.map(|it| it.required_subgroup_size)
    }

    fn size(self, description: &Description) -> Result<u32> {
        let size = self
            .required_size
            .unwrap_or(description.properties.subgroup_size);
        let offered = description.subgroup_sizes();
        if !size.is_power_of_two() || !offered.contains(&size) {
            return Err(defect!(
                Limit,
                "subgroup size {size} is not among the powers of two in {offered:?}"
            ));
        }
        Ok(size)
    }
}

impl Choices {
    pub(super) fn new(
        entry_point: &Valid<*const c_char>,
        constants: Option<&Valid<vk::SpecializationInfo>>,
        subgroups: Subgroups,
        heap_mappings: Option<Vec<Mapping>>,
    ) -> Result<Self> {
        Ok(Self {
            entry_point: entry_point.text().into(),
            specialization: constants.map_or(Ok(Vec::new()), specialization)?,
            subgroups,
            heap_mappings,
        })
    }

    /// These, with the choices that the device and the settings make.
    pub(super) fn options(&self, device: &Device, module: &Module) -> Result<ShaderOptions> {
        let settings = Settings::get();
        Ok(ShaderOptions {
            entry_point: self.entry_point.clone(),
            specialization: host::memory::collect(self.specialization.iter().copied().map(Ok))?,
            subgroup_size: self.subgroups.size(device.description())?,
            engine: settings.engine,
            vectors: settings.vectors,
            optimize: settings.optimize,
            checks: Default::default(),
            seed: settings.seed,
            precision: settings.precision,
            has_maintenance8: device.enabled.features.maintenance8,
            has_heap_mappings: self.heap_mappings.is_some(),
            coverage: coverage::flags_for(module),
        })
    }
}

fn specialization(info: &Valid<vk::SpecializationInfo>) -> Result<Vec<(u32, u64)>> {
    let data = info.p_data()?;
    let constant = |entry: &Valid<vk::SpecializationMapEntry>| {
        let vk::SpecializationMapEntry {
            constant_id: id,
            offset,
            size,
        } = **entry;
        let Some(bytes) = data
            .get(offset as usize..)
            .and_then(|rest| rest.get(..size))
        else {
            return Err(refusal!(
                "specialization constant {id}, {size} bytes at offset {offset}, is outside its {} \
                 bytes of data",
                data.len()
            ));
        };
        let most_significant_first = bytes.iter().rev();
        let value = most_significant_first.fold(0, |value, &byte| value << 8 | u64::from(byte));
        Ok((id, value))
    };
    host::memory::collect(info.p_map_entries()?.iter().map(constant))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn constants(entries: &[(u32, usize)]) -> Result<Vec<(u32, u64)>> {
        let entry = |&(offset, size)| vk::SpecializationMapEntry {
            constant_id: 5,
            offset,
            size,
        };
        let entries: Vec<_> = entries.iter().map(entry).collect();
        let info = vk::SpecializationInfo::default()
            .map_entries(&entries)
            .data(&[1, 2, 3, 4, 5, 6, 7, 8, 9]);
        // SAFETY: the structure points to data that outlives it.
        specialization(&unsafe { Valid::new(info) })
    }

    #[test]
    fn constants_are_little_endian_at_any_offset_and_size() {
        assert_eq!(
            constants(&[(3, 2), (1, 8)]).unwrap(),
            [(5, 0x0504), (5, 0x0908_0706_0504_0302)]
        );
    }

    #[test]
    fn a_constant_outside_the_data_is_refused() {
        assert!(constants(&[(6, 4)]).is_err());
        assert!(constants(&[(u32::MAX, usize::MAX)]).is_err());
    }
}
