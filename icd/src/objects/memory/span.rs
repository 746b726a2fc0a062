//! Naming bytes of device memory without keeping them alive.

use std::ops::Range;
use std::sync::{Arc, Weak};

use ash::vk;
use hornito_runtime::{Memory, MemoryRange};

use crate::error::{Result, defect};

/// Bytes of an allocation, which they do not keep alive. The default has none.
#[derive(Clone, Default)]
pub(crate) struct Span {
    memory: Weak<Memory>,
    offset: u64,
    size: u64,
}

impl Span {
    pub(crate) fn whole(memory: &Arc<Memory>) -> Self {
        Self {
            memory: Arc::downgrade(memory),
            offset: 0,
            size: memory.size(),
        }
    }

    pub(crate) fn size(&self) -> u64 {
        self.size
    }

    /// The part of `offset..offset + size` that lies inside this span. `WHOLE_SIZE` needs no
    /// special case.
    pub(crate) fn slice(&self, offset: u64, size: u64) -> Self {
        let bytes = self.clamp(offset, size);
        Self {
            memory: self.memory.clone(),
            offset: bytes.start,
            size: bytes.end - bytes.start,
        }
    }

    /// The bytes, unless their memory has been freed.
    pub(crate) fn resolve(&self) -> Option<MemoryRange> {
        self.resolve_slice(0, self.size)
    }

    /// The bytes, for a command that cannot run without them.
    pub(crate) fn require(&self) -> Result<MemoryRange> {
        self.resolve()
            .ok_or_else(|| defect!(OutOfBounds, "a command uses memory that has been freed"))
    }

    /// [`Self::slice`], then [`Self::resolve`].
    pub(crate) fn resolve_slice(&self, offset: u64, size: u64) -> Option<MemoryRange> {
        let bytes = self.clamp(offset, size);
        Some(
            self.memory
                .upgrade()?
                .range(bytes.start, bytes.end - bytes.start),
        )
    }

    /// The device address of the first byte, or 0 if the memory has been freed.
    pub(crate) fn address(&self) -> vk::DeviceAddress {
        self.memory
            .upgrade()
            .map_or(0, |memory| memory.address() + self.offset)
    }

    /// Where a slice lies in the allocation.
    fn clamp(&self, offset: u64, size: u64) -> Range<u64> {
        let offset = offset.min(self.size);
        let start = self.offset + offset;
        start..start + size.min(self.size - offset)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slice_never_leaves_its_span() {
        let memory = Memory::new(&Arc::default(), 256).unwrap();
        let span = Span::whole(&memory).slice(64, 100);
        for (offset, size, start, length) in [
            (10, 20, 74, 20),
            (90, vk::WHOLE_SIZE, 154, 10),
            (u64::MAX, 1, 164, 0),
        ] {
            let slice = span.slice(offset, size);
            assert_eq!(
                (
                    slice.address() - memory.address(),
                    slice.resolve().unwrap().size()
                ),
                (start, length)
            );
        }
    }

    #[test]
    fn a_span_does_not_keep_its_memory_alive() {
        let span = Span::whole(&Memory::new(&Arc::default(), 256).unwrap());
        assert!(span.resolve().is_none());
    }
}
