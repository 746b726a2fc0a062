//! Indirect execution sets: numbered pipelines or shader objects.

use hornito_registry::vk;
use parking_lot::RwLock;
use rustc_hash::FxHashMap;

use crate::abi::{Allocator, Count, New, Shared, Valid, object};
use crate::error::{Result, defect, refusal};
use crate::objects::device::Device;
use crate::objects::pipeline::Pipeline;

pub(crate) struct ExecutionSet {
    capacity: u32,
    /// The app may write entries while a queue uses others.
    entries: RwLock<FxHashMap<u32, Shared<Pipeline>>>,
}

object!(ExecutionSet, vk::IndirectExecutionSetEXT);

impl ExecutionSet {
    fn write(&self, index: u32, pipeline: &Shared<Pipeline>) -> Result {
        self.check_index(index)?;
        let mut entries = self.entries.write();
        entries.try_reserve(1)?;
        entries.insert(index, pipeline.clone());
        Ok(())
    }

    fn check_index(&self, index: u32) -> Result {
        if index >= self.capacity {
            return Err(defect!(
                OutOfBounds,
                "entry {index} is not among the {} of the execution set",
                self.capacity
            ));
        }
        Ok(())
    }

    /// `index` may be any number.
    pub(crate) fn pipeline(&self, index: u32) -> Result<Shared<Pipeline>> {
        self.check_index(index)?;
        self.entries.read().get(&index).cloned().ok_or_else(|| {
            defect!(
                OutOfBounds,
                "entry {index} of the execution set has never been written"
            )
        })
    }

    pub(crate) fn pipelines(&self) -> Vec<Shared<Pipeline>> {
        self.entries.read().values().cloned().collect()
    }
}

pub(crate) fn create(
    device: &Device,
    info: &Valid<vk::IndirectExecutionSetCreateInfoEXT>,
    allocator: Allocator,
    out: New<ExecutionSet>,
) -> Result {
    let (capacity, first) = if let Some(pipelines) = info.p_pipeline_info() {
        let first = pipelines.initial_pipeline().get()?;
        (pipelines.max_pipeline_count, first)
    } else if let Some(shaders) = info.p_shader_info()
        && let [first] = shaders.p_initial_shaders()?
    {
        (shaders.max_shader_count, &first.get()?.pipeline)
    } else {
        return Err(refusal!(
            "an execution set must start with one compute pipeline or one compute shader"
        ));
    };
    if let Some(audit) = device.audit() {
        audit.execution_set(info.ty, capacity);
    }
    let set = ExecutionSet {
        capacity,
        entries: RwLock::default(),
    };
    set.write(0, first)?;
    out.create(allocator, set)
}

pub(crate) fn write_pipelines(
    _: &Device,
    set: &ExecutionSet,
    _: Count,
    writes: &[Valid<vk::WriteIndirectExecutionSetPipelineEXT>],
) -> Result {
    let mut writes = writes.iter();
    writes.try_for_each(|write| set.write(write.index, write.pipeline().get()?))
}

pub(crate) fn write_shaders(
    _: &Device,
    set: &ExecutionSet,
    _: Count,
    writes: &[Valid<vk::WriteIndirectExecutionSetShaderEXT>],
) -> Result {
    let mut writes = writes.iter();
    writes.try_for_each(|write| set.write(write.index, &write.shader().get()?.pipeline))
}
