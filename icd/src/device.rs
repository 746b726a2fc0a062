//! Logical devices.

use std::ffi::CStr;
use std::sync::Arc;

use ash::vk;
use hornito_tools::session;

use crate::abi::{Allocator, New, Out, Owned, Parent, Valid, field, object};
use crate::context::Context;
use crate::error::{Error, Result, refusal};
use crate::messengers::Messengers;
use crate::physical_device::{PhysicalDevice, extensions, features};
use crate::profile::Profile;
use crate::queue::{
    Queue, {self},
};
use crate::{check, tools};

pub(crate) struct Device {
    pub(crate) context: Arc<Context>,
    pub(crate) profile: Profile,
    /// The highest version of Vulkan that both the app and the device have.
    pub(crate) api_version: u32,
    /// Those enabled on the device and on its instance.
    pub(crate) extensions: Vec<&'static CStr>,
    pub(crate) has_maintenance8: bool,
    /// By family and index.
    queues: Vec<((u32, u32), Owned<Queue>)>,
    messengers: Messengers,
    allocator: Allocator,
}

object!(Device, vk::Device as Parent);

impl Parent for Device {
    fn messengers(&self) -> &Messengers {
        &self.messengers
    }

    fn allocator(&self) -> Allocator {
        self.allocator
    }

    fn finish_command(&self) {
        self.context.messengers.deliver();
    }
}

impl Drop for Device {
    fn drop(&mut self) {
        // Each queue joins its thread. Work that the app left waiting or running must not hold that
        // up.
        self.context.lose();
        self.queues.clear();
        self.finish_command();
        check::summarize();
        tools::get().inspect(|tools| tools.flush());
    }
}

pub(crate) fn create(
    physical: &PhysicalDevice,
    info: &Valid<vk::DeviceCreateInfo>,
    allocator: Allocator,
    device: New<Device>,
) -> Result {
    let requested = field!(info.pp_enabled_extension_names[enabled_extension_count])?;
    let mut extensions = extensions::enable(extensions::of_device(&physical.profile), requested)?;
    extensions.extend(&physical.instance_extensions);
    features::check(info)?;
    tools::load()?;
    session::count(session::Count::Devices);

    let messengers = physical.messengers.clone();
    let context = Context::new(&messengers);
    let mut queues = Vec::new();
    for request in field!(info.p_queue_create_infos[queue_create_info_count])? {
        let (family, count) = (request.queue_family_index, request.queue_count);
        let available = physical
            .queue_families()
            .get(family as usize)
            .map_or(0, |family| family.queue_count);
        if count > available {
            let message = format!("queue family {family} has {available} queues, not {count}");
            return Err(Error::new(vk::Result::ERROR_INITIALIZATION_FAILED, message));
        }
        for index in 0..count {
            // An app may ask for one family twice, and gets the same queues.
            if queues.iter().all(|(place, _)| *place != (family, index)) {
                let queue = Queue::new(context.clone(), messengers.clone(), queues.len());
                queues.push(((family, index), Owned::new(allocator, queue)?));
            }
        }
    }
    context.track(|tracker| tracker.set_queue_count(queues.len()));
    let profile = physical.profile.clone();
    let api_version = physical.requested_version.min(profile.api_version);
    let has_maintenance8 = features::is_enabled(info, "maintenance8");
    device.create(
        allocator,
        Device {
            context,
            profile,
            api_version,
            extensions,
            has_maintenance8,
            queues,
            messengers,
            allocator,
        },
    )
}

pub(crate) fn get_queue(device: &Device, family: u32, index: u32, out: Out<vk::Queue>) -> Result {
    let queue = device
        .queues
        .iter()
        .find(|(place, _)| *place == (family, index))
        .map(|(_, queue)| queue.handle());
    out.set(queue.unwrap_or_default());
    queue
        .map(drop)
        .ok_or_else(|| refusal!("the device was not created with queue {index} of family {family}"))
}

pub(crate) fn get_queue2(
    device: &Device,
    info: &Valid<vk::DeviceQueueInfo2>,
    out: Out<vk::Queue>,
) -> Result {
    // The only flag is for protected queues, of which there are none.
    if !info.flags.is_empty() {
        out.set(vk::Queue::null());
        return Ok(());
    }
    get_queue(device, info.queue_family_index, info.queue_index, out)
}

pub(crate) fn wait_idle(device: &Device) -> Result {
    // One queue may be waiting for another, so all must know that the app waits.
    device
        .queues
        .iter()
        .for_each(|(_, queue)| queue.expect_idle());
    device
        .queues
        .iter()
        .try_for_each(|(_, queue)| queue::wait_idle(queue))
}

pub(crate) fn get_peer_memory_features(
    _: &Device,
    _: u32,
    _: u32,
    _: u32,
    out: Out<vk::PeerMemoryFeatureFlags>,
) {
    use vk::PeerMemoryFeatureFlags as Flags;
    out.set(Flags::COPY_SRC | Flags::COPY_DST | Flags::GENERIC_SRC | Flags::GENERIC_DST);
}
