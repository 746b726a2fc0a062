//! Pipeline caches. Making a pipeline only lowers its shader, so a cache has nothing to hold: its
//! data is the header that Vulkan requires, and no blob, whether whole, damaged or foreign, can
//! affect a pipeline.

use std::ffi::c_void;

use ash::vk;

use crate::abi::{Allocator, New, Output, Valid, field, object};
use crate::device::Device;
use crate::error::Result;
use crate::physical_device::properties::{CACHE_UUID, DEVICE_ID, VENDOR_ID};

pub(crate) struct PipelineCache;

object!(PipelineCache, vk::PipelineCache);

fn header() -> Vec<u8> {
    let size = size_of::<vk::PipelineCacheHeaderVersionOne>() as u32;
    let words = [
        size,
        vk::PipelineCacheHeaderVersion::ONE.as_raw() as u32,
        VENDOR_ID,
        DEVICE_ID,
    ];
    words
        .into_iter()
        .flat_map(u32::to_le_bytes)
        .chain(CACHE_UUID)
        .collect()
}

pub(crate) fn create(
    _: &Device,
    info: &Valid<vk::PipelineCacheCreateInfo>,
    allocator: Allocator,
    cache: New<PipelineCache>,
) -> Result {
    let data = field!(info.p_initial_data[initial_data_size] as bytes);
    if !data.is_ok_and(|data| data.is_empty() || data == header()) {
        log::info!("ignoring a pipeline cache that is damaged, or from another driver or version");
    }
    cache.create(allocator, PipelineCache)
}

pub(crate) fn get_data(
    _: &Device,
    _: &PipelineCache,
    size: &mut Output<usize>,
    data: Valid<*mut c_void>,
) -> vk::Result {
    let header = header();
    if !data.is_null() {
        if **size < header.len() {
            **size = 0;
            return vk::Result::INCOMPLETE;
        }
        // SAFETY: the app's buffer has `size` bytes, which is enough.
        unsafe {
            data.cast::<u8>()
                .copy_from_nonoverlapping(header.as_ptr(), header.len())
        };
    }
    **size = header.len();
    vk::Result::SUCCESS
}
