//! Finds the memory at the device addresses that commands take, which may be any numbers.

use std::ops::Range;
use std::sync::Arc;

use hornito_registry::vk;
use hornito_runtime::check::{Finding, Kind, ShadowedMemory};
use hornito_runtime::{AddressSpace, Memory};
use hornito_tools::policy;
use rustc_hash::FxHashMap;

use crate::error::{Result, defect};
use crate::host::messengers::Messengers;
use crate::objects::memory::Span;

/// Looks up the addresses of one command.
pub(crate) struct Addresses<'a> {
    space: &'a AddressSpace,
    messengers: &'a Messengers,
    command: &'static str,
    /// The bytes that buffers cover in each allocation so far, by its address. Only the checker
    /// knows them.
    buffers: FxHashMap<u64, Vec<Range<u64>>>,
}

impl<'a> Addresses<'a> {
    pub(crate) fn new(
        space: &'a AddressSpace,
        messengers: &'a Messengers,
        command: &'static str,
    ) -> Self {
        Self {
            space,
            messengers,
            command,
            buffers: FxHashMap::default(),
        }
    }

    /// Fails unless one allocation has all of the `size` bytes. Bytes that are in no buffer can
    /// still be reached, so those are only a finding.
    pub(crate) fn span(&mut self, address: vk::DeviceAddress, size: u64) -> Result<Span> {
        if size == 0 {
            return Ok(Span::default());
        }
        let bytes = || format!("{size} bytes at the device address {address:#x}");
        let Some(memory) = self.space.allocation_at(address) else {
            return Err(defect!(OutOfBounds, "{} are in no allocation", bytes()));
        };
        let offset = address - memory.address();
        let span = Span::whole(&memory).slice(offset, size);
        if span.size() < size {
            return Err(defect!(
                OutOfBounds,
                "{} overrun their allocation, which has {} bytes from there on",
                bytes(),
                span.size()
            ));
        }
        if policy::is_on(Kind::OutOfBounds) && !self.are_in_buffer(&memory, offset..offset + size) {
            self.report(format!("{} are not all in a buffer", bytes()));
        }
        Ok(span)
    }

    /// The `size` bytes at the start of `range`. Drivers commonly ignore a range's own size, and apps
    /// come to rely on that. So one that is too small is only a finding.
    pub(crate) fn start_of(&mut self, range: vk::DeviceAddressRangeKHR, size: u64) -> Result<Span> {
        if size > range.size {
            self.report(format!(
                "{size} bytes overrun an address range of {}",
                range.size
            ));
        }
        self.span(range.address, size)
    }

    fn report(&self, message: String) {
        if policy::is_on(Kind::OutOfBounds) {
            let finding = Finding::of_command(Kind::OutOfBounds, self.command, "named", message);
            policy::report(self.messengers, &finding);
        }
    }

    fn are_in_buffer(&mut self, memory: &Arc<Memory>, bytes: Range<u64>) -> bool {
        let known = self.buffers.entry(memory.address());
        let buffers = known.or_insert_with(|| memory.buffers());
        let first_to_reach = buffers.partition_point(|it| it.end < bytes.end);
        buffers
            .get(first_to_reach)
            .is_some_and(|it| it.start <= bytes.start)
    }
}

/// `range` without its stride.
pub(super) fn unstrided(range: vk::StridedDeviceAddressRangeKHR) -> vk::DeviceAddressRangeKHR {
    vk::DeviceAddressRangeKHR {
        address: range.address,
        size: range.size,
    }
}

/// The bytes that `count` elements of `size` bytes reach across, if they lie `stride` apart.
pub(crate) fn strided_extent(count: u32, stride: u64, size: u64) -> u64 {
    let last = count.checked_sub(1).map(u64::from);
    last.map_or(0, |last| last.saturating_mul(stride).saturating_add(size))
}
