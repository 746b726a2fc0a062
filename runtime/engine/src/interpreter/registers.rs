//! A batch's registers.
//!
//! ```text
//! | active mask | masks (128 bytes) | scalars (8 bytes) | words (4 bytes a lane) | longs (8) | scratch |
//! ```
//!
//! A uniform value is a scalar, whatever its type. A register is named by its byte offset.

use hornito_base::{Error, Result};

use super::mask::Mask;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Register(pub u32);

impl Register {
    /// The lanes that are running.
    pub const ACTIVE: Self = Self(0);
}

#[derive(Clone, Debug, Default)]
pub(super) struct RegisterFile(Vec<Mask>);

impl RegisterFile {
    /// Makes the file at least `size` bytes long. What it holds is unspecified, but initialised.
    pub fn reserve(&mut self, size: u32) -> Result<()> {
        let lines = (size as usize).div_ceil(size_of::<Mask>());
        self.0
            .try_reserve(lines.saturating_sub(self.0.len()))
            .map_err(|_| Error::OutOfMemory(size.into()))?;
        self.0.resize(lines.max(self.0.len()), Mask::default());
        Ok(())
    }

    /// A copy of the first `size` bytes.
    pub(crate) fn duplicate(&mut self, size: u32) -> Result<Self> {
        assert!(
            size as usize <= size_of_val(&self.0[..]),
            "the file is shorter than its program needs"
        );
        // SAFETY: the file has been seen to be long enough.
        unsafe { Self::copy_of(self.registers(), size) }
    }

    /// # Safety
    /// The registers must be those of a file of at least `size` bytes.
    pub(crate) unsafe fn copy_of(registers: Registers, size: u32) -> Result<Self> {
        let mut copy = Self::default();
        copy.reserve(size)?;
        // SAFETY: both files have `size` bytes.
        unsafe {
            copy.registers()
                .0
                .copy_from_nonoverlapping(registers.0, size as usize)
        };
        Ok(copy)
    }

    pub fn registers(&mut self) -> Registers {
        Registers(self.0.as_mut_ptr().cast())
    }
}

/// Unchecked access to a [`RegisterFile`].
///
/// The unsafe methods need a register of the program that the file was sized for, an element type
/// that fits the register's class, and a lane that the program has.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Registers(*mut u8);

impl Registers {
    #[inline(always)]
    pub fn at<T>(self, register: Register) -> *mut T {
        self.0.wrapping_add(register.0 as usize).cast()
    }

    /// Element `index` of a register: a lane of a vector, a granule of a mask, or 0 for a scalar.
    #[inline(always)]
    pub unsafe fn get<T>(self, register: Register, index: usize) -> T {
        // SAFETY: passed on to the caller.
        unsafe { self.at::<T>(register).add(index).read() }
    }

    #[inline(always)]
    pub unsafe fn set<T>(self, register: Register, index: usize, value: T) {
        // SAFETY: passed on to the caller.
        unsafe { self.at::<T>(register).add(index).write(value) }
    }

    /// The active lanes of one granule.
    #[inline(always)]
    pub unsafe fn active(self, granule: usize) -> u32 {
        // SAFETY: passed on to the caller.
        unsafe { self.get(Register::ACTIVE, granule) }
    }
}
