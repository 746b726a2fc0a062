//! Judges image instructions: their descriptors, their coordinates, and the texels that they reach.
//!
//! To learn which texels a sample takes, the checker runs the filter a second time. It does so only
//! while it records a footprint, or the view may have unwritten texels.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use hornito_base::options::Kind;
use hornito_engine::probe::Event;
use hornito_ir::{ImageCall, ImageOp, ImageOperand as Role, Touch};
use hornito_memory::image::{Granule, ImageView, Position, Positions, Sampler};
use hornito_simd::lanes::{Lanes, WIDTH, ZERO, active, groups};
use smallvec::SmallVec;

use super::Inspector;
use super::targets::{Target, TargetKey, WatchedBytes};
use crate::inspection::{Defect, HitKey, StrayTexel};
use crate::shadow::{Shadow, ShadowedRange};

/// Looking at the written bits of this many bytes at once takes about as long as looking at those
/// of one texel.
const BYTES_PER_LOOK: u64 = 256;

/// An image or a texel buffer that a descriptor holds.
pub(super) struct Texels {
    pub view: Arc<ImageView>,
    /// One for each level or plane.
    levels: Vec<WatchedBytes>,
    /// How many more texels are looked at one by one, before it pays to look at the whole view.
    looks_left: Cell<u64>,
    is_all_written: OnceCell<bool>,
}

impl Texels {
    pub fn new(view: Arc<ImageView>, levels: Vec<WatchedBytes>) -> Self {
        let tracked = view
            .level_texels()
            .filter(|bytes| Shadow::of(bytes).written().is_some());
        let looks = tracked.map(|bytes| bytes.size()).sum::<u64>() / BYTES_PER_LOOK;
        Self {
            view,
            levels,
            looks_left: looks.into(),
            is_all_written: OnceCell::new(),
        }
    }

    /// Whether the lanes of `mask` may meet an unwritten texel.
    fn may_be_unwritten(&self, mask: u32) -> bool {
        self.looks_left.set(
            self.looks_left
                .get()
                .saturating_sub(mask.count_ones().into()),
        );
        let is_all_written = || self.view.level_texels().all(|bytes| !bytes.has_unwritten());
        self.looks_left.get() > 0 || !self.is_all_written.get_or_init(is_all_written)
    }
}

/// Some lanes of one granule, at one image instruction.
#[derive(Clone, Copy)]
struct TexelLanes<'a> {
    touch: Touch,
    event: Event<'a>,
    granule: Granule<'a>,
    mask: u32,
}

impl TexelLanes<'_> {
    /// The number in the batch of the lane that has this bit of the mask.
    fn lane(self, bit: usize) -> usize {
        self.granule.index * WIDTH + bit
    }
}

impl Inspector<'_> {
    /// `origins` is empty, or starts as defined and gets the origin of each lane's result.
    pub(super) fn access_texels(
        &mut self,
        call: ImageCall,
        touch: Touch,
        event: Event<'_>,
        origins: &mut [u32],
    ) {
        let args: SmallVec<[&[u32]; 8]> = event.args.iter().map(|arg| arg.words()).collect();
        let positions = Positions::new(call);
        for (index, &mask) in event
            .active
            .0
            .iter()
            .enumerate()
            .filter(|(_, mask)| **mask != 0)
        {
            let granule = Granule {
                args: &args,
                positions: &positions,
                index,
            };
            let all = TexelLanes {
                touch,
                event,
                granule,
                mask,
            };
            for (key, mask) in groups(granule.or_zero(Role::Image, 0), mask) {
                if let Target::Image(texels, _) = &*self.usable(key, TexelLanes { mask, ..all }) {
                    self.access_view(call.op, texels, TexelLanes { mask, ..all }, origins);
                }
            }
            for (key, mask) in granule
                .get(Role::Sampler, 0)
                .into_iter()
                .flat_map(|keys| groups(keys, mask))
            {
                self.usable(key, TexelLanes { mask, ..all });
            }
        }
        self.release_ledger();
    }

    /// What a key names. Reports it if it must not be used.
    fn usable(&mut self, key: u32, lanes: TexelLanes<'_>) -> Rc<Target> {
        let target = self.target(TargetKey::Descriptor(key));
        let first = lanes.lane(lanes.mask.trailing_zeros() as usize);
        self.note_fetch(key, lanes.event.site, first);
        if let Target::Faulty(fault) = &*target {
            let defect = Defect::Descriptor {
                key,
                fault: fault.clone(),
            };
            self.hit(
                HitKey::new(Kind::Descriptor, lanes.event.site),
                first,
                lanes.mask.count_ones().into(),
                defect,
            );
        }
        target
    }

    fn access_view(
        &mut self,
        op: ImageOp,
        texels: &Texels,
        lanes: TexelLanes<'_>,
        origins: &mut [u32],
    ) {
        let lanes = TexelLanes {
            touch: Touch {
                size: texels.view.texel_bytes(),
                ..lanes.touch
            },
            ..lanes
        };
        let is_followed = texels.levels.iter().any(|level| level.is_in_footprint)
            || ((lanes.touch.writes || !origins.is_empty()) && texels.may_be_unwritten(lanes.mask));
        match op {
            ImageOp::Read { .. } | ImageOp::Write => {
                self.access_by_position(texels, lanes, is_followed, origins)
            }
            // The atomic that follows an address has a probe of its own.
            ImageOp::Address(_) => {
                let levels = lanes.granule.or_zero(Role::Lod, 0);
                groups(levels, lanes.mask).for_each(|(level, mask)| {
                    _ = self.inside(texels, level, TexelLanes { mask, ..lanes })
                });
            }
            ImageOp::Sample(_) | ImageOp::Gather(..) if is_followed => {
                for (key, mask) in groups(lanes.granule.or_zero(Role::Sampler, 0), lanes.mask) {
                    let sampler = self.target(TargetKey::Descriptor(key)).sampler();
                    self.follow_sample(op, texels, &sampler, TexelLanes { mask, ..lanes }, origins);
                }
            }
            _ => {}
        }
    }

    /// Reports the lanes whose integer coordinates lie outside a level, and gives the mask of the
    /// others.
    fn inside(&mut self, texels: &Texels, level: u32, lanes: TexelLanes<'_>) -> u32 {
        // A level below the view's least is as good as missing.
        let is_shown = texels.view.shows(level);
        let extent = if is_shown {
            texels.view.extent(level)
        } else {
            [0; 3]
        };
        let axes: [&Lanes; 3] = lanes.granule.vector(Role::Coordinates);
        let samples = lanes.granule.get(Role::Sample, 0).unwrap_or(&ZERO);
        let mut inside = lanes.mask;
        for bit in active(lanes.mask) {
            let coordinates = axes.map(|axis| axis[bit]);
            let sample = samples[bit];
            if (0..3).any(|axis| coordinates[axis] >= extent[axis])
                || sample >= texels.view.sample_count()
            {
                let defect = Defect::Texel(StrayTexel {
                    writes: lanes.touch.writes,
                    coordinates,
                    extent,
                    level,
                    sample,
                });
                self.hit(
                    HitKey::new(Kind::OutOfBounds, lanes.event.site),
                    lanes.lane(bit),
                    1,
                    defect,
                );
                inside &= !(1 << bit);
            }
        }
        inside
    }

    fn access_by_position(
        &mut self,
        texels: &Texels,
        lanes: TexelLanes<'_>,
        is_followed: bool,
        origins: &mut [u32],
    ) {
        let TexelLanes {
            touch,
            event,
            granule,
            ..
        } = lanes;
        let coordinates = &granule.vector(Role::Coordinates);
        let position = Position {
            coordinates,
            level: None,
            sample: granule.get(Role::Sample, 0),
        };
        for (level, mask) in groups(granule.or_zero(Role::Lod, 0), lanes.mask) {
            let inside = self.inside(texels, level, TexelLanes { mask, ..lanes });
            let Some(bytes) = texels.levels.get(level as usize) else {
                continue;
            };
            let offsets = texels.view.block_offsets(level as usize, &position);
            for bit in active(inside).filter(|&bit| bytes.around(offsets[bit], touch).is_some()) {
                if let Some(memory) = bytes.recorded(touch) {
                    self.race_texel(touch, event.site, lanes.lane(bit), memory, offsets[bit]);
                }
                if is_followed {
                    self.follow_lane(
                        touch,
                        event.site,
                        bytes,
                        offsets[bit],
                        origins.get_mut(lanes.lane(bit)),
                    );
                }
            }
        }
    }

    fn follow_sample(
        &mut self,
        op: ImageOp,
        texels: &Texels,
        sampler: &Sampler,
        lanes: TexelLanes<'_>,
        origins: &mut [u32],
    ) {
        let TexelLanes {
            touch,
            event,
            granule,
            mask,
        } = lanes;
        let state = RefCell::new((self, origins));
        let visit = |level: usize, position: &Position<'_>, mask: u32| {
            let (inspector, origins) = &mut *state.borrow_mut();
            let bytes = &texels.levels[level];
            let offsets = texels.view.block_offsets(level, position);
            let touch = Touch {
                size: texels.view.block_bytes(level),
                ..touch
            };
            // A border's texels lie in no memory.
            for bit in active(mask).filter(|&bit| bytes.around(offsets[bit], touch).is_some()) {
                inspector.follow_lane(
                    touch,
                    event.site,
                    bytes,
                    offsets[bit],
                    origins.get_mut(lanes.lane(bit)),
                );
            }
        };
        match op {
            ImageOp::Sample(dimension) => {
                texels.view.visit_sample(
                    sampler,
                    &granule.lookup(dimension),
                    granule.lod(),
                    mask,
                    &visit,
                );
            }
            ImageOp::Gather(dimension, _) => {
                texels
                    .view
                    .visit_gather(sampler, &granule.lookup(dimension), mask, &visit)
            }
            _ => {}
        }
    }
}
