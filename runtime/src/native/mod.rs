//! The native tier: turns a hot run of ops and loads into x86-64 vector code that keeps its values in registers.
//!
//! The code works on the interpreter's own registers and does what the interpreter's steps would have done, so
//! the two can take turns at any point. Everything with a side effect stays with the interpreter, as does any
//! load whose lanes do not lie close together.
//!
//! `select` expands each op into machine instructions, once for each of the vectors that run side by side,
//! `allocate` gives them registers, and `assemble` wraps them in the loop over lanes.

mod allocate;
mod assemble;
mod encoder;
mod machine;
mod select;

use std::ffi::c_void;

use memmap2::{Mmap, MmapMut};
use smallvec::SmallVec;

pub(crate) use self::select::supports;
use crate::ir::Op;
use crate::memory::Region;

/// The vectors that code is generated for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Width {
    /// Needs AVX2.
    Ymm,
    /// Needs AVX-512.
    Zmm,
}

impl Width {
    pub fn lanes(self) -> u32 {
        match self {
            Self::Ymm => 8,
            Self::Zmm => 16,
        }
    }
}

/// A register of the interpreter, by its offset, or a constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Operand {
    Words(u32),
    Mask(u32),
    Scalar(u32),
    Constant(u32),
}

#[derive(Clone, Debug)]
pub(crate) struct Instruction {
    pub action: Action,
    /// For a load, the index; none if the offset is uniform.
    pub args: SmallVec<[Operand; 3]>,
    /// Each with whether anything outside the compiled run reads it.
    pub results: SmallVec<[(Operand, bool); 1]>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Action {
    Op(Op),
    Load(Load),
}

/// A load from `(index << shift) + base + displacement`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Load {
    /// A position in the table of regions.
    pub region: u32,
    pub shift: u32,
    /// A scalar register.
    pub base: u32,
    pub displacement: u32,
    pub size: u32,
    /// The register that says where each lane's part of the memory starts. It is the same throughout a vector,
    /// unless `is_local`.
    pub origins: Option<u32>,
    /// The lanes of a granule lie side by side. The offset is then uniform.
    pub is_local: bool,
    /// The bits that may be set in the distance from the first lane's offset to another's, for the code to do the
    /// load itself. At most [`Load::widest_reach`]; with 0, the first lane's element is everyone's.
    pub reach: u32,
    /// What [`Rescue`] is told.
    pub token: u32,
}

impl Load {
    /// The bytes from the first lane's offset on, all of which must be in bounds.
    pub fn window(&self) -> u32 {
        self.reach + self.size
    }

    /// The reach of the aligned elements within one vector's worth of memory.
    pub fn widest_reach(&self, width: Width) -> u32 {
        4 * width.lanes() - self.size.min(4)
    }
}

/// Has the interpreter do a load, for the lanes in `active` from `first_lane` on. Its index is in its register.
pub(crate) type Rescue = unsafe extern "C" fn(context: *mut c_void, token: u32, first_lane: usize, active: u32);

/// Machine code. Its pages are writable while it is copied in, and executable only afterwards.
#[derive(Debug)]
pub(crate) struct Code {
    pages: Mmap,
    entry: usize,
}

impl Code {
    /// Compiles instructions that [`supports`] has accepted. Fails where the system refuses executable pages.
    pub fn compile(instructions: &[Instruction], width: Width) -> Result<Self, Box<dyn std::error::Error>> {
        let (bytes, entry) = assemble::assemble(&select::select(instructions, width).ok_or("an op has no recipe")?)?;
        let mut pages = MmapMut::map_anon(bytes.len())?;
        pages.copy_from_slice(&bytes);
        Ok(Self { pages: pages.make_exec()?, entry })
    }

    /// Runs the instructions on the granules in `live`, which is not empty.
    ///
    /// # Safety
    /// The processor must have the width's instructions. `registers` must start with the active mask and hold
    /// every register that the instructions name, `regions` every region, and `rescue` must be safe to call with
    /// `context` and their tokens.
    pub unsafe fn run(
        &self,
        registers: *mut u8,
        live: u32,
        regions: *const Region,
        rescue: Rescue,
        context: *mut c_void,
    ) {
        type Entry = unsafe extern "C" fn(*mut u8, u32, *const Region, Rescue, *mut c_void);
        // SAFETY: `assemble` has put a function with this signature at the entry; the rest is up to the caller.
        unsafe {
            let entry = std::mem::transmute::<*const u8, Entry>(self.pages.as_ptr().add(self.entry));
            entry(registers, live, regions, rescue, context);
        }
    }
}
