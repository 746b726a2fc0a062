//! All the queues of one device.

use std::sync::Arc;

use ash::vk;

use super::{Queue, wait_idle};
use crate::abi::{Allocator, Owned, Valid};
use crate::error::{Error, Result};
use crate::host::messengers::Messengers;
use crate::objects::context::Context;
use crate::objects::device::Queues;

/// A queue's position here is its number.
pub(crate) struct QueueSet(Vec<Member>);

struct Member {
    family: u32,
    index: u32,
    queue: Owned<Queue>,
}

impl Queues for QueueSet {
    fn new(
        context: &Arc<Context>,
        messengers: &Messengers,
        requests: &[Valid<vk::DeviceQueueCreateInfo>],
        allocator: Allocator,
    ) -> Result<Self> {
        let mut set = Self(Vec::new());
        for request in requests {
            let family = request.queue_family_index;
            let count = request.queue_count;
            let offered = context.description.queue_families.get(family as usize);
            let available = offered.map_or(0, |family| family.queue_count);
            if count > available {
                let message = format!("queue family {family} has {available} queues, not {count}");
                return Err(Error::new(vk::Result::ERROR_INITIALIZATION_FAILED, message));
            }
            for index in 0..count {
                // An app may ask for one family twice, and gets the same queues.
                if set.handle(family, index).is_none() {
                    let queue = Queue::new(context.clone(), messengers.clone(), set.0.len());
                    let queue = Owned::new(allocator, queue)?;
                    set.0.push(Member {
                        family,
                        index,
                        queue,
                    });
                }
            }
        }
        context.track(|tracker| tracker.set_queue_count(set.0.len()));
        Ok(set)
    }

    fn handle(&self, family: u32, index: u32) -> Option<vk::Queue> {
        self.0
            .iter()
            .find(|member| member.family == family && member.index == index)
            .map(|member| member.queue.handle())
    }

    fn wait_idle(&self) -> Result {
        // One queue may be waiting for another, so all must know that the app waits.
        self.0.iter().for_each(|member| member.queue.expect_idle());
        self.0
            .iter()
            .try_for_each(|member| wait_idle(&member.queue))
    }
}
