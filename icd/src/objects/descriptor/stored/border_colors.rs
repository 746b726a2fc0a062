//! The indices of custom border colours. A sampler brings its colour along with the index, so the
//! device only keeps track of which indices are taken.

use ash::vk;
use parking_lot::Mutex;
use rustc_hash::FxHashSet;

use crate::abi::{Out, Valid};
use crate::error::{Result, defect};
use crate::objects::device::Device;

#[derive(Default)]
pub(crate) struct BorderIndices(Mutex<Indices>);

#[derive(Default)]
struct Indices {
    taken: FxHashSet<u32>,
    /// Where the search for a free index starts.
    next: u32,
}

impl Indices {
    /// Takes the `wanted` index, or else any that is below `limit`.
    fn take(&mut self, wanted: Option<u32>, limit: u32) -> std::result::Result<u32, vk::Result> {
        let reserved = self.taken.try_reserve(1);
        reserved.map_err(|_| vk::Result::ERROR_OUT_OF_HOST_MEMORY)?;
        if let Some(index) = wanted {
            let is_new = self.taken.insert(index);
            return is_new
                .then_some(index)
                .ok_or(vk::Result::ERROR_INVALID_OPAQUE_CAPTURE_ADDRESS);
        }
        let mut indices = (self.next..limit).chain(0..self.next);
        let free = indices.find(|&index| self.taken.insert(index));
        let index = free.ok_or(vk::Result::ERROR_TOO_MANY_OBJECTS)?;
        self.next = index + 1;
        Ok(index)
    }
}

pub(crate) fn register(
    device: &Device,
    _: &Valid<vk::SamplerCustomBorderColorCreateInfoEXT>,
    is_requested: vk::Bool32,
    index: Out<u32>,
) -> Result {
    // SAFETY: an app that requests an index has put it there.
    let wanted = (is_requested != vk::FALSE).then(|| unsafe { index.given() });
    let limit = device
        .description()
        .properties
        .max_custom_border_color_samplers;
    if let Some(wanted) = wanted.filter(|&wanted| wanted >= limit) {
        return Err(defect!(
            Limit,
            "index {wanted} is not below the limit of {limit} (maxCustomBorderColorSamplers)"
        ));
    }
    let taken = device.context.border_indices.0.lock().take(wanted, limit)?;
    index.set(taken);
    Ok(())
}

pub(crate) fn unregister(device: &Device, index: u32) {
    device.context.border_indices.0.lock().taken.remove(&index);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_index_is_given_out_once_until_it_comes_back() {
        let mut indices = Indices::default();
        assert_eq!(indices.take(Some(1), 3), Ok(1));
        assert_eq!([(); 2].map(|()| indices.take(None, 3)), [Ok(0), Ok(2)]);
        let refusals = [
            vk::Result::ERROR_INVALID_OPAQUE_CAPTURE_ADDRESS,
            vk::Result::ERROR_TOO_MANY_OBJECTS,
        ];
        assert_eq!(
            [Some(2), None].map(|it| indices.take(it, 3)),
            refusals.map(Err)
        );
        indices.taken.remove(&1);
        assert_eq!(indices.take(None, 3), Ok(1));
    }
}
