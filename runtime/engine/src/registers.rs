//! A batch's registers, which lie in one *file*:
//!
//! ```text
//! | active mask | masks | scalars | words | longs | presets and scratch registers |
//! ```
//!
//! A register is named by its byte offset in the file.

use hornito_base::{Error, Result};
use hornito_ir::{Function, Ty, Uniformity, Value};

use crate::mask::Mask;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Register(pub u32);

impl Register {
    /// The lanes that are running.
    pub const ACTIVE: Self = Self(0);
}

/// What a register holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    /// A varying boolean, with a bit for each lane.
    Mask,
    /// A uniform value of any type, in 64 bits.
    Scalar,
    /// A vector with 32 bits for each lane.
    Words,
    /// A vector with 64 bits for each lane.
    Longs,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct ClassedRegister {
    pub register: Register,
    pub class: Class,
}

pub(crate) const CLASSES: [Class; 4] = [Class::Mask, Class::Scalar, Class::Words, Class::Longs];

impl Class {
    /// The bytes from one register to the next, in a batch of so many lanes.
    pub fn width(self, lanes: usize) -> u64 {
        match self {
            Self::Mask => size_of::<Mask>() as u64,
            Self::Scalar => 8,
            // The extra cache line keeps the same lanes of different registers out of the same
            // cache set.
            Self::Words => 4 * lanes as u64 + 64,
            Self::Longs => 8 * lanes as u64 + 64,
        }
    }

    pub fn varying(ty: Ty) -> Self {
        match ty {
            Ty::Bool => Self::Mask,
            Ty::Long => Self::Longs,
            Ty::Word | Ty::Void => Self::Words,
        }
    }

    pub fn of(function: &Function, uniformity: &Uniformity, value: Value) -> Self {
        if uniformity.is_varying(value) {
            Self::varying(function[value].ty)
        } else {
            Self::Scalar
        }
    }
}

/// The memory of all registers, aligned to a cache line.
#[derive(Clone, Debug, Default)]
pub(crate) struct RegisterFile(Vec<Mask>);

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
    pub fn duplicate(&mut self, size: u32) -> Result<Self> {
        assert!(
            size as usize <= size_of_val(&self.0[..]),
            "the file is shorter than its program needs"
        );
        // SAFETY: the file has been seen to be long enough.
        unsafe { Self::copy_of(self.registers(), size) }
    }

    /// A copy of the first `size` bytes of another file.
    ///
    /// # Safety
    /// `registers` are those of a live file of at least `size` bytes.
    pub unsafe fn copy_of(registers: Registers, size: u32) -> Result<Self> {
        let mut copy = Self::default();
        copy.reserve(size)?;
        let target = copy.registers().0;
        // SAFETY: both files have `size` bytes, and the copy is new.
        unsafe { target.copy_from_nonoverlapping(registers.0, size as usize) };
        Ok(copy)
    }

    pub fn registers(&mut self) -> Registers {
        Registers(self.0.as_mut_ptr().cast())
    }
}

/// Unchecked access to a [`RegisterFile`].
///
/// It does not borrow the file. So every unsafe method needs the file to be alive, and to have been
/// sized for the program that the register is of.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Registers(*mut u8);

impl Registers {
    /// The first element of a register.
    #[inline(always)]
    pub fn at<T>(self, register: Register) -> *mut T {
        self.0.wrapping_add(register.0 as usize).cast()
    }

    /// Element `index` of a register: a lane of a vector, a granule of a mask, or 0 for a scalar.
    ///
    /// # Safety
    /// - The register is in the file, and `T` is the type of its elements.
    /// - It has the element, and no mutable slice of it is in use.
    #[inline(always)]
    pub unsafe fn get<T>(self, register: Register, index: usize) -> T {
        // SAFETY: the element is in the file, which is initialised. Registers are aligned for their
        // elements.
        unsafe { self.at::<T>(register).add(index).read() }
    }

    /// # Safety
    /// - The register is in the file, and `T` is the type of its elements.
    /// - It has the element, and no slice of it is in use.
    #[inline(always)]
    pub unsafe fn set<T>(self, register: Register, index: usize, value: T) {
        // SAFETY: the element is in the file. Registers are aligned for their elements.
        unsafe { self.at::<T>(register).add(index).write(value) }
    }

    /// The low word of a scalar.
    ///
    /// # Safety
    /// The register is a scalar of the file.
    #[inline(always)]
    pub unsafe fn scalar_word(self, register: Register) -> u32 {
        // SAFETY: a scalar is one element of 64 bits.
        unsafe { self.get::<u64>(register, 0) as u32 }
    }

    /// # Safety
    /// The register is a mask of the file.
    #[inline(always)]
    pub unsafe fn mask(self, register: Register) -> Mask {
        // SAFETY: a mask register has the size and the alignment of a `Mask`.
        unsafe { self.get(register, 0) }
    }

    /// The active lanes of one granule.
    ///
    /// # Safety
    /// The file is alive, and `granule` is below 32.
    #[inline(always)]
    pub unsafe fn active(self, granule: usize) -> u32 {
        // SAFETY: every file starts with the active mask, which has 32 words.
        unsafe { self.get(Register::ACTIVE, granule) }
    }

    /// # Safety
    /// - The register is a vector of words in the file, with at least so many `lanes`.
    /// - The file outlives the slice, and the register is not written meanwhile.
    #[inline(always)]
    pub unsafe fn words<'a>(self, register: Register, lanes: usize) -> &'a [u32] {
        // SAFETY: the words are in the file, and stay as they are.
        unsafe { std::slice::from_raw_parts(self.at(register), lanes) }
    }

    /// # Safety
    /// - The register is a vector of words in the file, with at least so many `lanes`.
    /// - The file outlives the slice, and nothing else uses the register meanwhile.
    #[inline(always)]
    pub unsafe fn words_mut<'a>(self, register: Register, lanes: usize) -> &'a mut [u32] {
        // SAFETY: the words are in the file, and have no other user.
        unsafe { std::slice::from_raw_parts_mut(self.at(register), lanes) }
    }
}
