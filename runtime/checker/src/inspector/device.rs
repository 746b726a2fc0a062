//! Judges accesses to buffers and device addresses.
//!
//! Most accesses only need their bounds checked. Their memory has been mapped, so it is all
//! defined, and nothing races on it, since it is only read or its claim has been proved. The
//! shader compares such an access's offset with [`Inspector::buffer_limit`] itself, and calls the
//! checker only if it is too large.

use std::ops::Range;
use std::rc::Rc;
use std::sync::atomic::Ordering::Relaxed;

use hornito_base::options::Kind;
use hornito_engine::probe::{Active, LaneRun, Operand};
use hornito_ir::{Origin, SiteId, Space, Touch};
use hornito_simd::Simd;
use hornito_simd::lanes::{WIDTH, active, groups};

use super::Inspector;
use super::access::{BatchAccess, Pointer, Spread};
use super::targets::{Target, TargetKey, ValidOffsets, WatchedBytes};
use crate::hazard::Mode;
use crate::inspection::{Defect, HitKey};
use crate::race::Location;
use crate::shadow::{has_all_bits, masks, set_bits};

impl Inspector<'_> {
    /// The offset from which an access of `size` bytes to a buffer's descriptor must be looked at.
    pub(super) fn buffer_limit(&mut self, key: u32, size: u8, may_race: bool) -> u32 {
        let Target::Bytes(bytes) = &*self.target(TargetKey::Descriptor(key)) else {
            return 0;
        };
        if self.fetches.is_some() {
            return 0;
        }
        if size == 0 {
            return 1;
        }
        if bytes.is_followed || may_race && bytes.may_race() {
            return 0;
        }
        let first_outside = (bytes.range.size() + 1).saturating_sub(size.into());
        first_outside.try_into().unwrap_or(u32::MAX)
    }

    /// `origins` is empty, or gets the origin of what each lane reads.
    #[inline(always)]
    pub(super) fn access_device<S: Simd>(
        &mut self,
        simd: S,
        access: &BatchAccess<'_>,
        origins: &mut [u32],
    ) {
        let BatchAccess {
            touch,
            active,
            offsets,
            ..
        } = *access;
        let Some(first) = active.lanes().next() else {
            return;
        };
        let key = access.keys.at(first);
        if let Operand::Varying(keys) = access.keys
            && active.any_outside(simd, keys, key, 0)
        {
            return self.access_each_target(access, origins);
        }
        let target = self.used_target(access, key, first);
        if let Target::Bytes(bytes) = &*target
            && let Some(valid) = bytes.around(offsets[first], touch)
            && !active.any_outside(simd, offsets, valid.first, valid.distance)
        {
            if bytes.is_followed && touch.size > 0 {
                self.follow_vectors(access, bytes, origins);
            }
            if let Some(memory) = bytes.recorded(touch) {
                self.race_vectors(simd, access, memory);
            }
            return;
        }
        self.access_target(access, key, &target, origins);
    }

    /// What `key` names, which `lane` is the first to use in `access`.
    #[inline(always)]
    fn used_target(&mut self, access: &BatchAccess<'_>, key: u32, lane: usize) -> Rc<Target> {
        if access.touch.space != Space::Address {
            self.note_fetch(key, access.site, lane);
        }
        self.target(TargetKey::new(access.touch.space, key))
    }

    /// For lanes whose keys differ.
    #[inline(never)]
    fn access_each_target(&mut self, access: &BatchAccess<'_>, origins: &mut [u32]) {
        let mut masks = vec![0; access.active.0.len()];
        for (word, keys) in access.keys.words().as_chunks().0.iter().enumerate() {
            for (key, mask) in groups(keys, access.active.0[word]) {
                masks[word] = mask;
                let first = word * WIDTH + mask.trailing_zeros() as usize;
                let target = self.used_target(access, key, first);
                let part = BatchAccess {
                    active: Active(&masks),
                    ..*access
                };
                self.access_target(&part, key, &target, origins);
            }
            masks[word] = 0;
        }
    }

    /// For lanes that all have one key, and may be out of bounds.
    #[inline(never)]
    fn access_target(
        &mut self,
        access: &BatchAccess<'_>,
        key: u32,
        target: &Target,
        origins: &mut [u32],
    ) {
        let Some(first) = access.active.lanes().next() else {
            return;
        };
        let (kind, defect) = match target {
            Target::Bytes(bytes) => return self.access_lanes(access, key, bytes, origins),
            Target::Dangling if !access.touch.is_texel => (
                Kind::OutOfBounds,
                stray(access.touch, access.pointer(first), None),
            ),
            Target::Faulty(fault) => {
                let fault = fault.clone();
                (Kind::Descriptor, Defect::Descriptor { key, fault })
            }
            _ => return,
        };
        let count = access.active.count();
        self.hit(HitKey::new(kind, access.site), first, count, defect);
    }

    #[inline(always)]
    fn access_lanes(
        &mut self,
        access: &BatchAccess<'_>,
        key: u32,
        bytes: &WatchedBytes,
        origins: &mut [u32],
    ) {
        let BatchAccess { touch, site, .. } = *access;
        let mut valid = None;
        access.active.lanes().for_each(
            #[inline(always)]
            |lane| {
                let offset = access.offsets[lane];
                valid = valid
                    .filter(|valid: &ValidOffsets| valid.contains(offset))
                    .or_else(|| bytes.around(offset, touch));
                if valid.is_none() {
                    let size = bytes.range.size() as u32;
                    let defect = stray(touch, Pointer { key, offset }, Some(size));
                    self.hit(HitKey::new(Kind::OutOfBounds, site), lane, 1, defect);
                } else if touch.size > 0 {
                    if let Some(memory) = bytes.recorded(touch) {
                        self.race_lane(access, lane, memory);
                    }
                    self.follow_lane(touch, site, bytes, offset, origins.get_mut(lane));
                }
            },
        );
    }

    /// Gives `None` for an access that is out of bounds.
    pub(super) fn device_location(
        &mut self,
        space: Space,
        pointer: Pointer,
        size: u8,
    ) -> Option<Location> {
        let Target::Bytes(bytes) = &*self.target(TargetKey::new(space, pointer.key)) else {
            return None;
        };
        if u64::from(pointer.offset) + u64::from(size) > bytes.range.size() {
            return None;
        }
        let accessed = bytes.in_allocation(pointer.offset, size.into());
        let written = bytes.shadow.written();
        Some(Location {
            address: bytes.range.as_ptr().addr() + pointer.offset as usize,
            is_unwritten: written.is_some_and(|bits| !has_all_bits(bits, accessed)),
        })
    }

    /// As [`Self::follow_lane`], for accesses that are all in bounds.
    #[inline(always)]
    fn follow_vectors(
        &mut self,
        access: &BatchAccess<'_>,
        bytes: &WatchedBytes,
        origins: &mut [u32],
    ) {
        /// Looking at the bits of more bytes than this takes longer than looking at each lane.
        const LONGEST: u64 = 64 * WIDTH as u64;
        let BatchAccess { touch, site, .. } = *access;
        let written = bytes.shadow.written();
        for run in access.active.vectors(access.offsets) {
            let LaneRun {
                index: word,
                mask,
                words: offsets,
            } = run;
            let spread = Spread::new(offsets, mask, touch.size);
            let accessed = bytes.in_allocation(spread.least, spread.length);
            let is_defined = written.is_none_or(|bits| {
                spread.length <= LONGEST && has_all_bits(bits, accessed.clone())
            });
            if spread.is_dense && (is_defined || !touch.reads) {
                self.note_footprint(touch, site, bytes, accessed.clone());
                if !is_defined && let Some(bits) = written {
                    set_bits(bits, accessed);
                }
            } else if !is_defined || bytes.is_in_footprint {
                for bit in active(mask) {
                    let origin = origins.get_mut(word * WIDTH + bit);
                    self.follow_lane(touch, site, bytes, offsets[bit], origin);
                }
            }
        }
    }

    /// Notes which bytes an access touches and defines. Sets `origin` if it reads bytes that were
    /// never written.
    #[inline(always)]
    pub(super) fn follow_lane(
        &mut self,
        touch: Touch,
        site: SiteId,
        bytes: &WatchedBytes,
        offset: u32,
        origin: Option<&mut u32>,
    ) {
        let accessed = bytes.in_allocation(offset, touch.size.into());
        self.note_footprint(touch, site, bytes, accessed.clone());
        let Some(written) = bytes.shadow.written() else {
            return;
        };
        // A word of which a part was written is often read whole, and only that part used.
        if let Some(origin) = origin
            && masks(accessed.clone()).all(|(word, mask)| written[word].load(Relaxed) & mask == 0)
        {
            *origin = Origin::at(site).0;
        }
        if touch.writes {
            set_bits(written, accessed);
        }
    }

    /// `accessed` counts from the start of the allocation.
    #[inline(always)]
    fn note_footprint(
        &mut self,
        touch: Touch,
        site: SiteId,
        bytes: &WatchedBytes,
        accessed: Range<u64>,
    ) {
        if bytes.is_in_footprint {
            let (memory, _) = bytes.range.place();
            let addresses = memory.address() + accessed.start..memory.address() + accessed.end;
            let mode = Mode::of(touch, bytes.read_mode);
            self.results.footprint.add(addresses, mode, Some(site));
        }
    }
}

/// An access outside the `size` bytes that its key names, if it names any.
fn stray(touch: Touch, Pointer { key, offset }: Pointer, size: Option<u32>) -> Defect {
    match (touch.space, size) {
        (Space::Storage | Space::Uniform, Some(size)) => Defect::Buffer {
            touch,
            offset,
            size,
        },
        _ => Defect::Address {
            touch,
            slot: key,
            offset,
            size,
        },
    }
}
