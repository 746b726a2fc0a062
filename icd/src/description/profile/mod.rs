//! Makes the description that of another GPU, as far as Hornito implements what that GPU has.

pub(super) mod member;
mod queues;
mod summary;
#[cfg(test)]
mod tests;

use ash::vk;
use hornito_tools::device::{DeviceProfile, Result};

use self::member::Reader;
pub use self::summary::DeviceSummary;
use super::{API_VERSION, Description, c_array, extensions, limits, matrices, memory};

/// What a device has, and Hornito cannot offer.
#[derive(Debug, Default)]
pub struct Gaps {
    /// A line for each limit or other property that differs.
    pub properties: Vec<String>,
    /// Vulkan's names.
    pub features: Vec<String>,
    /// Vulkan's names.
    pub extensions: Vec<String>,
    /// Vulkan's names, after `VK_FORMAT_`.
    pub formats: Vec<String>,
}

impl Description {
    /// Takes over all that `gpu` says, but raises no limit and turns nothing on. Fails if a value
    /// in its file is not valid.
    pub(super) fn imitate(&mut self, gpu: &DeviceProfile) -> Result<Gaps> {
        let mut reader = Reader::new(&gpu.properties);
        self.take_identity(gpu, &mut reader)?;
        limits::take(&mut self.core.limits, &mut reader)?;
        self.properties.take(&mut reader)?;
        reader.refuse_unknown_limits()?;
        let mut gaps = Gaps {
            properties: reader.cuts,
            features: self.features.take(gpu),
            extensions: extensions::take(self, gpu),
            formats: self.formats.take(gpu, &self.features),
        };
        self.core.api_version = gpu.version.packed().min(API_VERSION);
        if gpu.version.packed() >= vk::make_api_version(0, 1, 5, 0) {
            let cut = format!("apiVersion is 1.4, not {}", gpu.version);
            gaps.properties.insert(0, cut);
        }
        self.take_subgroups(gpu, &mut gaps)?;
        queues::take(self, gpu, &mut gaps);
        self.memory = memory::of_gpu(self.core.vendor_id, self.core.device_type);
        let least_subgroup = self.properties.min_subgroup_size;
        if !self.features.cooperative_matrix {
            self.matrix_products.clear();
        } else if let Some(products) = matrices::of_gpu(self.core.vendor_id, least_subgroup) {
            self.matrix_products = products;
        } else {
            let cut = "the matrix shapes are Hornito's own, since the vendor's are not known";
            gaps.properties.push(cut.into());
        }
        let features = &self.features;
        self.matrix_products
            .retain(|product| matrices::has_types(features, product));
        Ok(gaps)
    }

    fn take_identity(&mut self, gpu: &DeviceProfile, reader: &mut Reader) -> Result {
        let core = &mut self.core;
        if gpu.is_one_gpu() {
            // Reports from vulkan.gpuinfo.org leave the id out, and Hornito's would be that of some
            // other product of the vendor's.
            core.device_id = 0;
        }
        let mut vendor_id = 0_u32;
        reader.told("vendorID", &mut vendor_id)?;
        if vendor_id != 0 {
            core.vendor_id = vendor_id;
        }
        reader.told("deviceID", &mut core.device_id)?;
        reader.told("driverVersion", &mut core.driver_version)?;
        let cuts = reader.cuts.len();
        reader.told("deviceType", &mut core.device_type)?;
        if let Some(kind) = gpu.properties.get("deviceType")
            && reader.cuts.len() > cuts
        {
            return Err(kind.must_be("a type such as VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU"));
        }
        // A name is cut between its characters, and keeps its bracket.
        let mut label = gpu.label.clone();
        while label.len() > vk::MAX_PHYSICAL_DEVICE_NAME_SIZE - "Hornito (as )\0".len() {
            label.pop();
        }
        core.device_name = c_array(format!("Hornito (as {label})").as_bytes());
        Ok(())
    }

    fn take_subgroups(&mut self, gpu: &DeviceProfile, gaps: &mut Gaps) -> Result {
        let sizes = gpu.subgroup_sizes()?;
        for (name, size) in [
            ("subgroupSize", sizes.usual),
            ("minSubgroupSize", sizes.least),
            ("maxSubgroupSize", sizes.most),
        ] {
            let stated = gpu.properties.get(name).map_or(Ok(0), |it| it.whole())?;
            if stated != 0 && stated != u64::from(size) {
                gaps.properties
                    .push(format!("{name} is {size}, not {stated}"));
            }
        }
        let properties = &mut self.properties;
        properties.subgroup_size = sizes.usual;
        properties.min_subgroup_size = sizes.least;
        properties.max_subgroup_size = sizes.most;
        if properties.max_compute_workgroup_subgroups == 0 {
            let invocations = self.core.limits.max_compute_work_group_invocations;
            properties.max_compute_workgroup_subgroups = invocations.div_ceil(sizes.least);
        }
        // These two go with features, and many reports are older than they are.
        use vk::SubgroupFeatureFlags as Ops;
        let operations = &mut properties.subgroup_supported_operations;
        for (has_it, operation) in [
            (self.features.shader_subgroup_rotate, Ops::ROTATE_KHR),
            (
                self.features.shader_subgroup_rotate_clustered,
                Ops::ROTATE_CLUSTERED_KHR,
            ),
        ] {
            *operations &= !operation;
            if has_it {
                *operations |= operation;
            }
        }
        Ok(())
    }
}
