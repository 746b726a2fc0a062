//! Private data slots. The values are kept with the objects, so that they go when those do.

use std::sync::{Arc, Weak};

use ash::vk;

use crate::abi::{Allocator, New, Out, Tags, Unused, Valid, object};
use crate::device::Device;
use crate::error::Result;
use crate::host_memory;

/// Values are kept beside a weak reference to this, so a new slot cannot see those of a destroyed
/// one.
pub(crate) struct PrivateDataSlot(Arc<()>);

impl PrivateDataSlot {
    fn owns(&self, token: &Weak<()>) -> bool {
        token.as_ptr() == Arc::as_ptr(&self.0)
    }
}

object!(PrivateDataSlot, vk::PrivateDataSlot);

pub(crate) fn create(
    _: &Device,
    _: &Valid<vk::PrivateDataSlotCreateInfo>,
    allocator: Allocator,
    slot: New<PrivateDataSlot>,
) -> Result {
    slot.create(allocator, PrivateDataSlot(Arc::new(())))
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
    host_memory::grow(&mut values, 1)?;
    values.retain(|(token, _)| token.strong_count() > 0 && !slot.owns(token));
    values.push((Arc::downgrade(&slot.0), value));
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
    value.set(
        values
            .iter()
            .find(|(token, _)| slot.owns(token))
            .map_or(0, |&(_, value)| value),
    );
    Ok(())
}
