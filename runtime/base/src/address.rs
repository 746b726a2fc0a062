//! How a device address is laid out. The compiler and the allocator must agree on it.

/// The bits of a device address above this many number its allocation.
pub const SLOT_SHIFT: u32 = 34;

/// The high half of every address in the allocation with the number 0. Other numbers are added
/// above it.
pub const HIGH_HALF: u32 = 1;

/// No allocation has a number from this one on. While a shader's function decodes a tensor, such a
/// number stands for the buffer whose descriptor has the rest of its bits as its key.
pub const STAND_IN_SLOTS: u32 = 1 << 29;

/// The number of the allocation that `address` can reach, and the offset in it.
#[inline]
pub fn split(address: u64) -> Option<(u32, u32)> {
    let slot = (address >> SLOT_SHIFT) as u32;
    let is_near = (address >> 32) as u32 == slot << (SLOT_SHIFT - 32) | HIGH_HALF;
    is_near.then_some((slot, address as u32))
}
