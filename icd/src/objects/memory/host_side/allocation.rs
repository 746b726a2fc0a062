//! One allocation that the host can map, and looking at what the host has done to it.
//!
//! Ranges here are offsets into the allocation.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::ops::Range;

use hornito_runtime::MemoryRange;
use hornito_runtime::check::{HostAccess, HostAction};
use hornito_system::touch::{Window, Windows};

use super::copy::{HostCopy, Invalidated};
use super::page::{PAGE, Page, Snapshot};
use super::ranges::{Ranges, common, pieces, rounded};

/// Where the host has touched more of a range since the last look, only evenly spaced pages get a
/// snapshot. Reading them all would take longer than most dispatches do.
const MOST_HASHED: u64 = 2 << 20;

/// What a look needs to know of the device, and what it has seen.
pub(super) struct Look<'a> {
    /// Whether findings are wanted. Otherwise no snapshots are kept, and nothing is seen.
    pub is_checked: bool,
    /// For each queue, the addresses that its running commands may write.
    pub in_flux: &'a [Ranges],
    pub seen: Vec<HostAccess>,
}

pub(super) struct Allocation {
    device: MemoryRange,
    /// Present if the memory is not coherent.
    copy: Option<HostCopy>,
    window: Option<Window>,
    /// What the host has mapped, or last had. `None` until it first does.
    mapped: Option<Range<u64>>,
    /// The end of the last resource that has been bound.
    used: u64,
    /// What follows `used` is only that resource's padding, which the host has no reason to touch.
    ends_in_padding: bool,
    /// By the start of each page. Only the host has changed these pages since.
    snapshots: BTreeMap<u64, Snapshot>,
}

impl Allocation {
    /// What the host sees must be shareable, and not have been accessed.
    pub fn new(device: MemoryRange, mut copy: Option<HostCopy>, windows: Option<&Windows>) -> Self {
        let (memory, _) = copy.as_ref().map_or(&device, |copy| &copy.host).place();
        // SAFETY: the allocation is shareable and new, and its mapping runs past its end.
        let open = |windows: &Windows| unsafe { windows.open(memory.as_ptr(), memory.size()) };
        let window = windows.and_then(open);
        if let Some(copy) = &mut copy {
            copy.block = window.as_ref().map(Window::block);
        }
        Self {
            device,
            copy,
            window,
            mapped: None,
            used: 0,
            ends_in_padding: false,
            snapshots: BTreeMap::new(),
        }
    }

    pub fn addresses(&self) -> Range<u64> {
        self.device.addresses()
    }

    pub fn is_coherent(&self) -> bool {
        self.copy.is_none()
    }

    pub fn was_mapped(&self) -> bool {
        self.mapped.is_some()
    }

    /// The bytes that the host sees.
    fn host_bytes(&self) -> &MemoryRange {
        self.copy.as_ref().map_or(&self.device, |copy| &copy.host)
    }

    /// Gives the host's pointer to the start of the allocation, which is the same each time.
    pub fn map(&mut self, bytes: Range<u64>) -> *mut u8 {
        self.mapped = Some(bytes);
        let direct = self.host_bytes().as_ptr();
        self.window.as_ref().map_or(direct, Window::as_ptr)
    }

    /// A resource has been bound to `bytes`, and has asked for the memory up to `padded_end`.
    pub fn bind(&mut self, bytes: Range<u64>, padded_end: u64, look: &mut Look<'_>) {
        if bytes.end > self.used {
            let old_end = std::mem::replace(&mut self.used, bytes.end);
            self.ends_in_padding = padded_end >= self.device.size();
            self.settle(&(old_end.saturating_sub(1)..old_end), look);
        }
    }

    /// Sees what the host has done to the blocks of `bytes` since the last look at them.
    pub fn look(&mut self, bytes: &Range<u64>, look: &mut Look<'_>) {
        let Some(mapped) = self.mapped.clone() else {
            return;
        };
        let Some(blocks) = self.window.as_ref().and_then(|it| it.take_touched(bytes)) else {
            if let Some(copy) = &mut self.copy {
                copy.block = None;
            }
            let known = self.snapshots.range(rounded(bytes, PAGE));
            let pages: Vec<u64> = known.map(|(&start, _)| start).collect();
            return pages
                .into_iter()
                .for_each(|it| self.compare(it, true, look));
        };
        let end = if self.ends_in_padding {
            self.used
        } else {
            self.device.size()
        };
        let of_use = common(&mapped, &(0..end));
        let touched: u64 = blocks.iter().map(|block| block.end - block.start).sum();
        let sampled = touched.div_ceil(MOST_HASHED).next_power_of_two() * PAGE;
        for block in blocks {
            if let Some(copy) = &mut self.copy {
                copy.note_touch(&block);
            }
            if !look.is_checked {
                continue;
            }
            let seen_before = look.seen.len();
            for start in pieces(&block, PAGE).map(|page| page.start) {
                if start.is_multiple_of(sampled) || self.snapshots.contains_key(&start) {
                    self.compare(start, false, look);
                }
            }
            let bytes = common(&block, &of_use);
            if look.seen.len() == seen_before && !bytes.is_empty() {
                let access = HostAccess::somewhere(HostAction::Touched, self.addresses_of(&bytes));
                look.seen.push(access);
            }
        }
    }

    /// Looks at `bytes`, and makes sure that later changes can be told. They are told byte by byte
    /// if `is_exact`, and otherwise only in the first and the last page, which others may share.
    pub fn start_watching(&mut self, bytes: &Range<u64>, is_exact: bool, look: &mut Look<'_>) {
        if !self.was_mapped() || bytes.is_empty() {
            return;
        }
        self.look(bytes, look);
        let ends = [bytes.start..bytes.start + 1, bytes.end - 1..bytes.end];
        let parts = if is_exact {
            std::slice::from_ref(bytes)
        } else {
            &ends[..]
        };
        for part in parts {
            pieces(part, PAGE).for_each(|page| self.compare(page.start, true, look));
            if let Some(copy) = self.copy.as_mut().filter(|copy| copy.block.is_none()) {
                copy.suspect(part);
            }
        }
    }

    /// The writes around `bytes` that are not flushed, as of the last look.
    pub fn unflushed(&mut self, bytes: &Range<u64>) -> Vec<HostAccess> {
        let mut seen = Vec::new();
        if let Some(copy) = &mut self.copy {
            copy.find_unflushed(bytes, &mut seen);
        }
        seen
    }

    /// Someone other than the host is about to change these bytes of what the host sees.
    pub fn forget(&mut self, bytes: &Range<u64>) {
        let pages = rounded(bytes, PAGE);
        while let Some((&start, _)) = self.snapshots.range(pages.clone()).next() {
            self.snapshots.remove(&start);
        }
    }

    /// The device may have written `bytes`, and the host is about to be able to learn of that.
    pub fn publish(&mut self, bytes: &Range<u64>, look: &mut Look<'_>) {
        if let Some(copy) = &mut self.copy {
            copy.note_work(bytes);
        }
        self.settle(bytes, look);
    }

    fn settle(&mut self, bytes: &Range<u64>, look: &mut Look<'_>) {
        if self.is_coherent() || bytes.is_empty() {
            return;
        }
        self.look(bytes, look);
        let block = self.window.as_ref().map(Window::block);
        self.forget(&rounded(bytes, block.unwrap_or(PAGE)));
        if let Some(copy) = &mut self.copy {
            copy.settle(bytes, self.used);
        }
    }

    pub fn flush(&mut self, bytes: &Range<u64>, look: &mut Look<'_>) {
        self.synchronize(bytes, look, HostCopy::flush);
    }

    pub fn invalidate(&mut self, bytes: &Range<u64>, look: &mut Look<'_>) -> Invalidated {
        let outcome = self.synchronize(bytes, look, HostCopy::invalidate);
        let atoms = self.copy.as_ref().map(|copy| copy.atoms(bytes));
        self.forget(&atoms.unwrap_or_default());
        outcome
    }

    /// The offset of stale bytes that the host has read since this was last called.
    pub fn take_stale_read(&mut self, look: &mut Look<'_>) -> Option<u64> {
        self.look(&self.copy.as_ref()?.kept_extent(), look);
        self.copy.as_mut()?.take_stale_read()
    }

    fn synchronize<T: Default>(
        &mut self,
        bytes: &Range<u64>,
        look: &mut Look<'_>,
        action: fn(&mut HostCopy, &Range<u64>) -> T,
    ) -> T {
        self.look(bytes, look);
        let Some(copy) = self.copy.as_mut().filter(|_| !bytes.is_empty()) else {
            return T::default();
        };
        let atoms = copy.atoms(bytes);
        let outcome = action(copy, &atoms);
        // The blocks at the ends may now be stale in part.
        for end in [atoms.start..atoms.start + 1, atoms.end - 1..atoms.end] {
            if self.copy.as_ref().is_some_and(|copy| copy.keeps(&end)) {
                self.settle(&end, look);
            }
        }
        outcome
    }

    /// Compares a page with its snapshot, and renews that.
    fn compare(&mut self, start: u64, is_exact: bool, look: &mut Look<'_>) {
        let bytes = start..start + PAGE;
        let addresses = self.addresses_of(&bytes);
        let is_in_flux = || look.in_flux.iter().any(|it| it.overlaps(&addresses));
        if start >= self.device.size() || self.is_coherent() && is_in_flux() {
            return;
        }
        let page = Page::read(self.host_bytes(), &bytes);
        match self.snapshots.entry(start) {
            Entry::Occupied(known) => {
                let change = known.into_mut().update(&page, addresses.start, is_exact);
                look.seen.extend(change);
            }
            Entry::Vacant(place) => _ = place.insert(Snapshot::new(&page, is_exact)),
        }
    }

    fn addresses_of(&self, bytes: &Range<u64>) -> Range<u64> {
        self.device.address() + bytes.start..self.device.address() + bytes.end
    }
}
