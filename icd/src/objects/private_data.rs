//! Private data slots. The values are kept with the objects, so that they go when those do.

use std::sync::{Arc, Weak};

use ash::vk;

use crate::abi::{Allocator, New, Out, PrivateValue, Tags, Unused, Valid, object};
use crate::error::Result;
use crate::host;
use crate::objects::device::Device;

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

pub(crate) fn set(
    _: &Device,
    _: Unused<vk::ObjectType>,
    tags: &Tags,
    slot: &PrivateDataSlot,
    value: u64,
) -> Result {
    let mut values = tags.private_data.lock();
    host::memory::grow(&mut values, 1)?;
    values.retain(|kept| kept.slot.strong_count() > 0 && !slot.owns(&kept.slot));
    values.push(PrivateValue {
        slot: Arc::downgrade(&slot.0),
        value,
    });
    Ok(())
}

pub(crate) fn get(
    _: &Device,
    _: Unused<vk::ObjectType>,
    tags: &Tags,
    slot: &PrivateDataSlot,
    value: Out<u64>,
) {
    let values = tags.private_data.lock();
    let kept = values.iter().find(|kept| slot.owns(&kept.slot));
    value.set(kept.map_or(0, |kept| kept.value));
}
