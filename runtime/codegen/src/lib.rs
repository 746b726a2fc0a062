//! The native tier: turns a hot run of ops and loads, or a hot loop of them, into x86-64 vector
//! code that keeps its values in registers.
//!
//! The code works on the interpreter's own registers and does what the interpreter's steps would
//! have done, so the two can take turns at any point. It runs a chunk of lanes at a time.
//! Everything with a side effect stays with the interpreter, so no shader can tell.
//!
//! `pattern` guesses where each load's lanes will lie, `select` expands the region into machine
//! instructions, `allocate` gives them registers, and `assemble` wraps them in the loop over
//! chunks.

mod allocate;
mod assemble;
mod cover;
mod encoder;
mod machine;
mod pattern;
mod recipes;
mod region;
mod select;

use hornito_base::options::Vectors;
use hornito_simd::Isa;
use memmap2::{Mmap, MmapMut};

use self::pattern::Pattern;
pub use self::pattern::Sample;
pub use self::region::{Exit, Family, Instruction, Memory, Operand, Region, Repeat};
pub use self::select::supports;

/// The lanes of a sample, and of the widest chunk.
pub const SAMPLE_LANES: usize = 64;
/// The most vectors that run side by side, so that long latencies overlap.
const MOST_COPIES: u32 = 4;
/// The iterations after which a loop pauses, so that a time limit can end it. One that reads
/// buffers pauses sooner, so that the next chunk still finds their pages and lines in the caches.
const PATIENCE: (u32, u32) = (1024, 64);

/// The vectors that code is generated for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Width {
    /// Needs AVX2.
    Ymm,
    /// Needs AVX-512.
    Zmm,
}

impl Width {
    /// None where no code can be generated. The code follows Unix's calling convention.
    pub fn of(isa: Isa) -> Option<Self> {
        match isa.vectors() {
            Vectors::Avx2 if cfg!(unix) => Some(Self::Ymm),
            Vectors::Avx512 if cfg!(unix) => Some(Self::Zmm),
            _ => None,
        }
    }

    fn lanes(self) -> u32 {
        match self {
            Self::Ymm => 8,
            Self::Zmm => 16,
        }
    }
}

/// What a region has been seen to do.
#[derive(Debug, Default)]
pub struct Profile {
    /// The active ones of some aligned runs of [`SAMPLE_LANES`] lanes.
    pub masks: Vec<u64>,
    /// For each family. Empty if its index is uniform.
    pub samples: Vec<Vec<Sample>>,
}

impl Profile {
    /// Keeps a few of the samples, from all times.
    pub fn thin_out(&mut self) {
        fn thin<T: Clone>(all: &mut Vec<T>) {
            const KEPT: usize = 12;
            *all = all
                .iter()
                .step_by(all.len().div_ceil(KEPT).max(1))
                .cloned()
                .collect();
        }
        thin(&mut self.masks);
        self.samples.iter_mut().for_each(thin);
    }

    /// Whether most vectors of the chunks that run have an active lane.
    fn fills(&self, chunk: u32, width: Width) -> bool {
        let busy = |lanes: u32| -> u32 {
            let runs = |mask: u64| {
                (0..u64::BITS)
                    .step_by(lanes as usize)
                    .map(move |first| mask >> first << (64 - lanes))
            };
            self.masks
                .iter()
                .flat_map(|&mask| runs(mask))
                .filter(|&run| run != 0)
                .count() as u32
                * lanes
        };
        3 * busy(width.lanes()) >= 2 * busy(chunk)
    }
}

/// What one run of some code did.
#[repr(C)]
struct Tally {
    /// Chunks, and iterations of them.
    rounds: u64,
    /// Vectors that broke their pattern.
    misses: u64,
}

/// Machine code. Its pages are writable while it is copied in, and executable only afterwards.
#[derive(Debug)]
pub struct Code {
    pages: Mmap,
    entry: usize,
    /// The misses in each round that are no reason to compile again.
    tolerance: f32,
}

impl Code {
    /// Compiles a region whose ops [`supports`] has accepted, for batches of `lanes`. Fails where
    /// the system refuses executable pages.
    pub fn compile(
        region: &Region,
        profile: &Profile,
        lanes: usize,
        width: Width,
    ) -> Result<Self, Box<dyn std::error::Error>> {
        const NO_RECIPE: &str = "an op has no recipe";
        let flat: Vec<_> = region
            .families
            .iter()
            .map(|family| Pattern::flat(family, width.lanes()))
            .collect();
        let single = select::select(region, &flat, width, 1).ok_or(NO_RECIPE)?;
        // The peak is brief, and a few spills cost less than waiting for results.
        let fitting = allocate::register_count(width) * 4
            / 3
            / single.pressure(|value| !single.is_shared[value]);
        // A chunk stays in a loop until its last lane leaves.
        let diverges = single.insts.iter().any(|inst| {
            matches!(inst.kind, machine::Kind::Leave { .. }) && !single.is_shared[inst.args[0]]
        });
        let widest = if diverges || !lanes.is_multiple_of(SAMPLE_LANES) {
            32
        } else {
            SAMPLE_LANES as u32
        };
        let mut copies = 1
            << (fitting as u32)
                .min(widest / width.lanes())
                .clamp(1, MOST_COPIES)
                .ilog2();
        while !profile.fills(copies * width.lanes(), width) {
            copies /= 2;
        }

        let chunk = copies * width.lanes();
        let (mut patterns, mut expected) = (Vec::new(), 0.0);
        for (number, family) in region.families.iter().enumerate() {
            let (pattern, misses) = match profile
                .samples
                .get(number)
                .filter(|samples| !samples.is_empty())
            {
                Some(samples) => pattern::choose(family, samples, chunk, width),
                None => (Pattern::flat(family, chunk), 0.0),
            };
            expected += misses * family.sizes.len() as f32;
            patterns.push(pattern);
        }

        let reads_buffers = region
            .families
            .iter()
            .any(|family| family.memory == Memory::Common { is_buffer: true });
        let body = select::select(region, &patterns, width, copies).ok_or(NO_RECIPE)?;
        let (bytes, entry) = assemble::assemble(
            body,
            if reads_buffers {
                PATIENCE.1
            } else {
                PATIENCE.0
            },
        )?;
        let mut pages = MmapMut::map_anon(bytes.len())?;
        pages.copy_from_slice(&bytes);
        log::trace!(
            "code at {:p}: {}",
            pages.as_ptr(),
            bytes
                .iter()
                .map(|byte| format!("{byte:02x}"))
                .collect::<String>()
        );
        // A miss costs as much as some fifty instructions of the region, of which a fifth may go on
        // surprises.
        let tolerance = copies as f32 * (1.5 * expected + region.instructions.len() as f32 / 250.0);
        let pages = pages.make_exec()?;
        log::debug!(
            "compiled {} instructions for {copies} {width:?}, with {patterns:?}",
            region.instructions.len()
        );
        Ok(Self {
            pages,
            entry,
            tolerance,
        })
    }

    /// The encoded instructions, without the constants that lie in front of them.
    pub fn instructions(&self) -> &[u8] {
        &self.pages[self.entry..]
    }

    /// Runs the region on the granules in `live`, which is not empty. Gives the number of vectors
    /// that broke their pattern, less those that can be tolerated.
    ///
    /// # Safety
    /// The processor must have the width's instructions. `registers` must start with the active
    /// mask and hold every register that the region names, at the number of lanes that it was
    /// compiled for. `regions` must hold every region of memory that it names.
    #[inline]
    pub unsafe fn run(
        &self,
        registers: *mut u8,
        live: u32,
        regions: *const hornito_memory::RawBytes,
    ) -> i64 {
        type Entry = unsafe extern "C" fn(*mut u8, u32, *const hornito_memory::RawBytes) -> Tally;
        // SAFETY: `assemble` has put a function with this signature at the entry; the rest is up to
        // the caller.
        let Tally { rounds, misses } = unsafe {
            std::mem::transmute::<*const u8, Entry>(self.pages.as_ptr().add(self.entry))(
                registers, live, regions,
            )
        };
        misses as i64 - (rounds as f32 * self.tolerance) as i64 - 1
    }
}
