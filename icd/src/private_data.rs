//! Private data slots. The values are kept with the objects, so that they go when those do.

use std::sync::atomic::{AtomicU64, Ordering};

use ash::vk;

use crate::abi::{Allocator, New, Out, Tags, Unused, Valid, object};
use crate::device::Device;
use crate::error::Result;

pub(crate) struct PrivateDataSlot {
    /// Never used twice, so a new slot cannot see the values of a destroyed one.
    id: u64,
}

object!(PrivateDataSlot, vk::PrivateDataSlot);

pub(crate) fn create(
    _: &Device,
    _: &Valid<vk::PrivateDataSlotCreateInfo>,
    allocator: Allocator,
    slot: New<PrivateDataSlot>,
) -> Result {
    static NEXT_ID: AtomicU64 = AtomicU64::new(0);
    slot.create(allocator, PrivateDataSlot { id: NEXT_ID.fetch_add(1, Ordering::Relaxed) })
}

fn tags(handle: &Valid<u64>) -> Result<&Tags> {
    // SAFETY: the handle is a device or a child of one, and all of those come from this driver.
    unsafe { Tags::of(**handle) }
}

pub(crate) fn set(
    _: &Device,
    _: Unused<vk::ObjectType>,
    handle: Valid<u64>,
    slot: &PrivateDataSlot,
    value: u64,
) -> Result {
    let mut values = tags(&handle)?.private_data.lock();
    values.retain(|&(id, _)| id != slot.id);
    values.push((slot.id, value));
    Ok(())
}

pub(crate) fn get(
    _: &Device,
    _: Unused<vk::ObjectType>,
    handle: Valid<u64>,
    slot: &PrivateDataSlot,
    value: Out<u64>,
) -> Result {
    let values = tags(&handle)?.private_data.lock();
    value.set(values.iter().find(|&&(id, _)| id == slot.id).map_or(0, |&(_, value)| value));
    Ok(())
}
