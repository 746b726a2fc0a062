//! Holds a script's dispatches to the limits and features of the device that it runs as.
//!
//! A script creates no Vulkan device, so all that the GPU offers counts as enabled. What its profile
//! does not say raises no finding.

use std::sync::Arc;

use hornito_base::options::Kind;
use hornito_checker::Finding;
use hornito_runtime::Shader;
use hornito_runtime::needs::{Condition, Grid, Limits, MatrixProduct, Needs, Status, Target};
use rustc_hash::FxHashMap;

use crate::device::{DeviceProfile, Fact, Version};

/// The shaders that have been judged, by their addresses. Keeping them keeps those distinct.
#[derive(Default)]
pub(super) struct Judged(FxHashMap<usize, Arc<Shader>>);

impl Judged {
    /// The findings of one dispatch. Those about its shader come with the shader's first.
    pub fn dispatch(
        &mut self,
        device: &DeviceProfile,
        shader: &Arc<Shader>,
        grid: Grid,
    ) -> Vec<Finding> {
        let checks = shader.options().checks;
        if !checks.has(Kind::Limit) && !checks.has(Kind::Feature) {
            return Vec::new();
        }
        let mut findings = Vec::new();
        let address = Arc::as_ptr(shader).addr();
        if self.0.insert(address, shader.clone()).is_none() {
            let needs = Needs::new(shader.module(), shader.options());
            findings.extend(needs.past(&limits(device)));
            findings.extend(needs.lacking(device));
        }
        let fault = grid.fault(per_axis(device, "maxComputeWorkGroupCount"));
        let finding = |text| Finding::of_command(Kind::Limit, "DISPATCH", "asked for here", text);
        findings.extend(fault.map(finding));
        findings.retain(|finding| checks.has(finding.kind));
        findings
    }
}

fn narrow(limit: u64) -> u32 {
    limit.try_into().unwrap_or(u32::MAX)
}

fn per_axis(device: &DeviceProfile, name: &str) -> [u32; 3] {
    let stated = device.properties.get(name).and_then(|it| it.wholes().ok());
    stated.map_or([u32::MAX; 3], |limits| limits.map(narrow))
}

fn limits(device: &DeviceProfile) -> Limits {
    let fact = |name| device.properties.get(name);
    let most = |name| {
        let stated = fact(name).and_then(|it| it.whole().ok());
        stated.map_or(u32::MAX, narrow)
    };
    let offset = |name, otherwise| {
        let stated = fact(name).and_then(|it| it.float().ok());
        stated.map_or(otherwise, |it| it as i32)
    };
    let offsets = |least, most| offset(least, i32::MIN)..=offset(most, i32::MAX);
    Limits {
        shared_memory: most("maxComputeSharedMemorySize"),
        reserved_shared_memory: fact("cooperativeMatrixWorkgroupScopeReservedSharedMemory")
            .and_then(|it| it.whole().ok())
            .map_or(0, narrow),
        workgroup_size: per_axis(device, "maxComputeWorkGroupSize"),
        invocations: most("maxComputeWorkGroupInvocations"),
        push_constants: most("maxPushConstantsSize"),
        texel_offsets: offsets("minTexelOffset", "maxTexelOffset"),
        gather_offsets: offsets("minTexelGatherOffset", "maxTexelGatherOffset"),
        // A script does not say whether its app required its subgroup size.
        required_subgroup_size: None,
        subgroups: u32::MAX,
        full_subgroup_size: None,
    }
}

impl Target for DeviceProfile {
    fn status(&self, condition: Condition) -> Status {
        // A class of GPUs has only what it promises. One GPU's report may just have a gap.
        let holds = |name: &str, test: &dyn Fn(&Fact) -> bool| {
            self.properties.get(name).map_or(self.is_one_gpu(), test)
        };
        let is_offered = match condition {
            Condition::Version(minor) => format!("1.{minor}")
                .parse::<Version>()
                .is_ok_and(|it| self.version >= it),
            Condition::Extension(name) => {
                let is_listed = self.extensions.as_ref().is_none_or(|it| it.contains(name));
                is_listed || self.absorbed.contains_key(name)
            }
            Condition::Feature(name) => self.features.is_none() || self.has_feature(name),
            Condition::Property(name) => holds(name, &|fact| fact.switch() == Ok(true)),
            Condition::SubgroupOperation { name, bit } => {
                holds("subgroupSupportedOperations", &|fact| {
                    let flags = fact.flags().unwrap_or_default();
                    flags.bits & u64::from(bit) != 0
                        || flags.names.contains(&format!("SUBGROUP_FEATURE_{name}"))
                })
            }
        };
        if is_offered {
            Status::Met
        } else {
            Status::NotOffered
        }
    }

    /// Profiles do not list them.
    fn matrix_products(&self) -> Option<Vec<MatrixProduct>> {
        None
    }
}
