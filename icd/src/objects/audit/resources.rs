//! New memory, buffers and samplers, and the small objects that need a feature.

use std::sync::Arc;

use ash::vk::{self, BufferCreateFlags as Flags};
use hornito_runtime::needs::Condition::{Extension, Version};

use super::{Audit, refusal_past};
use crate::abi::Valid;
use crate::error::Result;
use crate::objects::device::Device;

/// Counts its owner among the live objects of a kind.
#[derive(Clone, Default)]
pub(crate) struct Counted(Arc<()>);

impl Counted {
    /// The audit's own clone does not count.
    pub(super) fn live(&self) -> usize {
        Arc::strong_count(&self.0) - 1
    }

    /// Fails for an allocation that is larger than the device makes, checked or not.
    pub(crate) fn allocation(
        device: &Device,
        info: &Valid<vk::MemoryAllocateInfo>,
    ) -> Result<Option<Self>> {
        let size = info.allocation_size;
        let limit = device.description().properties.max_memory_allocation_size;
        if size > limit {
            return Err(refusal_past(
                vk::Result::ERROR_OUT_OF_DEVICE_MEMORY,
                format_args!("an allocation of {size} bytes"),
                "maxMemoryAllocationSize",
                limit,
            ));
        }
        Ok(device.audit().map(|audit| audit.allocation(info)))
    }
}

impl Audit {
    fn allocation(&self, info: &Valid<vk::MemoryAllocateInfo>) -> Counted {
        let review = self.review("vkAllocateMemory");
        let counted = self.allocations.clone();
        let count = counted.live();
        let limit = self.description.limits().max_memory_allocation_count;
        let what = format_args!("a total of {count} allocations");
        review.at_most(what, count, "maxMemoryAllocationCount", limit as usize);

        let flags = info.next::<vk::MemoryAllocateFlagsInfo>();
        let has_address =
            flags.is_some_and(|it| it.flags.contains(vk::MemoryAllocateFlags::DEVICE_ADDRESS));
        review.feature(
            has_address,
            "memory with a device address",
            "bufferDeviceAddress",
        );
        if info.next::<vk::MemoryPriorityAllocateInfoEXT>().is_some() {
            review.require("a priority", &[Extension("VK_EXT_memory_priority")]);
        }
        review.shared_memory(info);
        counted
    }

    pub(crate) fn buffer(&self, info: &Valid<vk::BufferCreateInfo>) {
        let review = self.review("vkCreateBuffer");
        for (flag, feature) in [
            (Flags::SPARSE_BINDING, "sparseBinding"),
            (Flags::SPARSE_RESIDENCY, "sparseResidencyBuffer"),
            (Flags::SPARSE_ALIASED, "sparseResidencyAliased"),
            (Flags::PROTECTED, "protectedMemory"),
            (
                Flags::DEVICE_ADDRESS_CAPTURE_REPLAY,
                "bufferDeviceAddressCaptureReplay",
            ),
        ] {
            let what = format_args!("a buffer with the flag {flag:?}");
            review.feature(info.flags.contains(flag), what, feature);
        }
        if info.next::<vk::BufferUsageFlags2CreateInfoKHR>().is_some() {
            let what = "VkBufferUsageFlags2CreateInfo";
            review.require(what, &[Version(4), Extension("VK_KHR_maintenance5")]);
        }
    }

    pub(crate) fn timeline_semaphore(&self) {
        let review = self.review("vkCreateSemaphore");
        review.feature(true, "a timeline semaphore", "timelineSemaphore");
    }

    pub(crate) fn query_pool(&self, info: &vk::QueryPoolCreateInfo) {
        self.review("vkCreateQueryPool").feature(
            info.query_type == vk::QueryType::PIPELINE_STATISTICS,
            "a pool of pipeline statistics",
            "pipelineStatisticsQuery",
        );
    }
}
