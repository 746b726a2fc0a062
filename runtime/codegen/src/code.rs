//! Takes a region through every stage, and runs the result.

use hornito_memory::RawBytes;
use memmap2::{Mmap, MmapMut};

use crate::allocate::register_count;
use crate::assemble::assemble;
use crate::encoder::Encoded;
use crate::machine::{Body, Kind};
use crate::pattern::{self, Pattern};
use crate::profile::{LoadProfile, SAMPLE_LANES};
use crate::region::{CodeRegion, Sharing};
use crate::select::select;
use crate::width::Width;

/// The most vectors that run side by side, so that long latencies overlap.
const MOST_COPIES: u32 = 4;
/// The iterations after which a loop pauses, so that a time limit can end it.
const PATIENCE: u32 = 1024;
/// A loop that reads buffers pauses sooner, so that the next chunk still finds their pages and
/// lines in the caches.
const PATIENCE_WITH_BUFFERS: u32 = 64;

/// What one run of some code did.
#[repr(C)]
struct RunCounts {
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
        region: &CodeRegion,
        profile: &LoadProfile,
        lanes: usize,
        width: Width,
    ) -> Result<Self, Box<dyn std::error::Error>> {
        const NO_RECIPE: &str = "an op has no recipe";
        let flat: Vec<_> = region
            .families
            .iter()
            .map(|family| Pattern::flat(family, width.lanes()))
            .collect();
        let single = select(region, &flat, width, 1).ok_or(NO_RECIPE)?;
        let copies = choose_copies(&single, profile, lanes);

        let chunk = copies * width.lanes();
        let mut patterns = Vec::new();
        // The misses that each vector of a round is expected to have.
        let mut expected = 0.0;
        for (number, family) in region.families.iter().enumerate() {
            match profile.samples.get(number) {
                Some(samples) if !samples.is_empty() => {
                    let best = pattern::choose(family, samples, chunk, width);
                    expected += best.misses * family.sizes.len() as f32;
                    patterns.push(best.pattern);
                }
                _ => patterns.push(Pattern::flat(family, chunk)),
            }
        }

        let reads_buffers = region
            .families
            .iter()
            .any(|family| family.memory == Sharing::Common { is_buffer: true });
        let body = select(region, &patterns, width, copies).ok_or(NO_RECIPE)?;
        let patience = if reads_buffers {
            PATIENCE_WITH_BUFFERS
        } else {
            PATIENCE
        };
        let Encoded { bytes, entry } = assemble(body, patience)?;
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

    /// Runs the region on the granules in `live`, which has a bit for each run of 32 lanes. Gives
    /// the number of misses, less those that can be tolerated.
    ///
    /// # Safety
    /// - The processor has the instructions of the width that the code was compiled for.
    /// - `registers` starts with the active mask. It holds every register that the region names, at
    ///   the number of lanes that was given, and nothing else uses it meanwhile.
    /// - `live` is not empty, and has only granules within those lanes.
    /// - `regions` holds every region of memory that the families name. Each is readable, with its
    ///   padding, from the origin of every lane.
    /// - Each load lies within the extent of its family.
    #[inline]
    pub unsafe fn run(&self, registers: *mut u8, live: u32, regions: *const RawBytes) -> i64 {
        type Entry = unsafe extern "C" fn(*mut u8, u32, *const RawBytes) -> RunCounts;
        let address = self.pages.as_ptr().wrapping_add(self.entry);
        // SAFETY: `assemble` has put a function with this signature at the entry, and the pages are
        // executable.
        let entry = unsafe { std::mem::transmute::<*const u8, Entry>(address) };
        // SAFETY: the function reaches only its frame, the registers of the lanes in `live`, and
        // the regions within their sizes and padding. The duties above cover those.
        let RunCounts { rounds, misses } = unsafe { entry(registers, live, regions) };
        misses as i64 - (rounds as f32 * self.tolerance) as i64 - 1
    }
}

/// How many vectors should run side by side, in batches of `lanes`. `single` is the code for one.
fn choose_copies(single: &Body<'_>, profile: &LoadProfile, lanes: usize) -> u32 {
    let width = single.width;
    let pressure = single.pressure(|value| !single.is_shared[value]);
    // The peak is brief, and a few spills cost less than waiting for results.
    let fitting = register_count(width) * 4 / 3 / pressure;
    // A chunk stays in a loop until its last lane leaves.
    let diverges = single
        .insts
        .iter()
        .any(|inst| matches!(inst.kind, Kind::Leave { .. }) && !single.is_shared[inst.args[0]]);
    let widest = if diverges || !lanes.is_multiple_of(SAMPLE_LANES) {
        32
    } else {
        SAMPLE_LANES as u32
    };
    let most = (fitting as u32).min(widest / width.lanes());
    let mut copies = 1 << most.clamp(1, MOST_COPIES).ilog2();
    while !profile.fills(copies * width.lanes(), width) {
        copies /= 2;
    }
    copies
}
