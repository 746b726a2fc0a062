//! How a queue reaches the memory behind a command's device addresses.
//!
//! Bytes outside their allocation stop the command. Bytes that are only outside every buffer, or
//! were never written, are used as they are and reported by the checker.

use std::collections::HashMap;
use std::ops::Range;

use hornito_runtime::check::{Kind, ShadowedMemory, ShadowedRange};
use hornito_runtime::rays::{self, Defect, Header, Inputs, Place};
use hornito_runtime::{AddressSpace, MemoryRange, address};
use hornito_tools::policy;

use super::Reporter;
use crate::objects::context::Context;

struct Allocation {
    whole: MemoryRange,
    /// The bytes that live buffers cover, in order, if accesses outside them are looked for.
    buffers: Option<Vec<Range<u64>>>,
    /// Whether some of its bytes may count as unwritten.
    is_followed: bool,
}

pub(crate) struct DeviceInputs<'a> {
    space: &'a AddressSpace,
    reporter: Reporter<'a>,
    /// Those that the command has reached, and their positions by their numbers.
    allocations: Vec<Allocation>,
    positions: HashMap<u32, usize>,
    /// The numbers and positions of the latest two. Indices and vertices take turns.
    latest: [Option<(u32, usize)>; 2],
}

impl<'a> DeviceInputs<'a> {
    pub(crate) fn new(context: &'a Context, command: &'static str) -> Self {
        Self {
            space: &context.address_space,
            reporter: Reporter::new(&context.messengers, command),
            allocations: Vec::new(),
            positions: HashMap::new(),
            latest: [None; 2],
        }
    }

    /// The position of the allocation with the number `slot`.
    fn position(&mut self, slot: u32) -> Option<usize> {
        if let Some((_, position)) = self.latest.into_iter().flatten().find(|it| it.0 == slot) {
            return Some(position);
        }
        if !self.positions.contains_key(&slot) {
            let whole = self.space.resolve(slot)?;
            self.positions.insert(slot, self.allocations.len());
            self.allocations.push(Allocation {
                buffers: policy::is_on(Kind::OutOfBounds).then(|| whole.place().0.buffers()),
                is_followed: policy::is_on(Kind::Uninitialized),
                whole,
            });
        }
        let position = self.positions[&slot];
        self.latest = [Some((slot, position)), self.latest[0]];
        Some(position)
    }

    /// The allocation that holds the `size` bytes at `place`, and their offset in it.
    fn find(&mut self, place: Place, size: u64) -> rays::Result<(&Allocation, u64)> {
        let outside = |problem: &str| {
            Defect::new(Kind::OutOfBounds, format!("{size} bytes {place} {problem}"))
        };
        let (position, start) = address::split(place.address)
            .and_then(|(slot, start)| Some((self.position(slot)?, start)))
            .ok_or_else(|| {
                outside("are in no allocation: the address is null, freed or never was one")
            })?;
        let allocation = &self.allocations[position];
        let start = place.offset.saturating_add(start.into());
        let end = start.saturating_add(size);
        if end > allocation.whole.size() {
            return Err(outside("are past the end of their allocation").into());
        }
        if let Some(buffers) = &allocation.buffers {
            let next = buffers.get(buffers.partition_point(|buffer| buffer.end <= start));
            if next.is_none_or(|buffer| start < buffer.start || buffer.end < end) {
                self.reporter
                    .report(outside("are outside the live buffers of their allocation"));
            }
        }
        Ok((allocation, start))
    }

    /// The `size` bytes at `place`, for the command to write.
    pub(crate) fn target(&mut self, place: Place, size: u64) -> rays::Result<MemoryRange> {
        let (allocation, start) = self.find(place, size)?;
        Ok(allocation.whole.slice(start, size))
    }
}

impl Inputs for DeviceInputs<'_> {
    fn read(&mut self, place: Place, bytes: &mut [u8]) -> rays::Result {
        let size = bytes.len() as u64;
        if size == 0 {
            return Ok(());
        }
        let (allocation, start) = self.find(place, size)?;
        allocation.whole.read(start, bytes);
        if allocation.is_followed && allocation.whole.slice(start, size).has_unwritten() {
            let message = format!("some of the {size} bytes {place} were never written");
            self.report(Defect::new(Kind::Uninitialized, message));
        }
        Ok(())
    }

    fn structure(&mut self, reference: u64) -> (u64, Option<Header>) {
        let place = Place::new(
            "acceleration structure that an instance refers to",
            reference,
            0,
        );
        let header = self
            .find(place, Header::SIZE)
            .ok()
            .and_then(|(allocation, start)| {
                allocation
                    .whole
                    .slice(start, Header::SIZE)
                    .note_structure_read();
                Header::of(&allocation.whole.slice(start, u64::MAX))
            });
        (reference, header)
    }

    fn report(&mut self, defect: Defect) {
        self.reporter.report(defect);
    }
}
