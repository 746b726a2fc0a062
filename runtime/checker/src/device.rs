//! Judges accesses to buffers and device addresses, and finds the memory behind each key.
//!
//! Most accesses only need their bounds checked: their memory has been mapped, so it is all
//! defined, and the shader cannot write it, so nothing races on it. The shader does that itself,
//! against [`Inspector::limit`].

use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use hornito_base::options::Kind;
use hornito_engine::probe::{Active, Event, Operand};
use hornito_ir::{Origin, SiteId, Space, Touch};
use hornito_memory::image::Sampler;
use hornito_memory::{Descriptor, DescriptorFault, MemoryRange};
use hornito_simd::Simd;
use hornito_simd::lanes::{WIDTH, active, groups};
use rustc_hash::FxHashMap;

use super::atomics::Location;
use super::footprint::Mode;
use super::hazard::Stages;
use super::inspection::Defect;
use super::inspector::Inspector;
use super::race::{Place, Planes};
use super::roster::Spread;
use super::shadow::Shadow;
use super::texels::Texels;
use crate::cells::{Cells, has_all_bits, masks, set_bits};

/// Memory that a key names, and what must be done about accesses to it.
pub(crate) struct Region {
    range: MemoryRange,
    shadow: Arc<Shadow>,
    /// Present if the shader may write it.
    records: Option<Arc<Cells>>,
    grain: u32,
    /// As [`Place::aliases`].
    aliases: Vec<u32>,
    /// The parts that a device address may reach, unless that is all of it.
    buffers: Option<Vec<Range<u64>>>,
    /// Whether each lane's access matters, even if it is in bounds and does not race.
    is_followed: bool,
    /// The kind of a plain read through its descriptor.
    read_mode: Mode,
}

pub(crate) enum Target {
    Region(Region),
    /// With the descriptor's sampler, or the default one.
    Image(Texels, Sampler),
    Sampler(Sampler),
    Faulty(DescriptorFault),
    /// A device address that lies in no allocation.
    Dangling,
    /// A null descriptor.
    Nothing,
}

impl Target {
    pub fn sampler(&self) -> Sampler {
        match self {
            Self::Image(_, sampler) | Self::Sampler(sampler) => *sampler,
            _ => Sampler::default(),
        }
    }
}

/// By whether the key is that of an allocation, and the key.
#[derive(Default)]
pub(crate) struct Targets(FxHashMap<(bool, u32), Rc<Target>>);

impl Inspector<'_> {
    /// The offset from which an access of `size` bytes to a buffer's descriptor must be looked at.
    pub(crate) fn buffer_limit(&mut self, key: u32, size: u8, may_race: bool) -> u32 {
        match &*self.target(false, key) {
            Target::Region(_) if size == 0 => 1,
            Target::Region(region)
                if !(region.is_followed || may_race && region.records.is_some()) =>
            {
                (region.range.size() + 1)
                    .saturating_sub(size.into())
                    .try_into()
                    .unwrap_or(u32::MAX)
            }
            _ => 0,
        }
    }

    #[inline(always)]
    pub(crate) fn access_device<S: Simd>(
        &mut self,
        simd: S,
        touch: Touch,
        event: Event<'_>,
        result: &mut [u32],
    ) {
        let Some(first) = event.active.lanes().next() else {
            return;
        };
        let key = event.args[0].at(first);
        if matches!(event.args[0], Operand::Varying(keys) if event.active.any_outside(simd, keys, (key, 0)))
        {
            return self.access_each(touch, event, result);
        }
        let target = self.target(touch.space == Space::Address, key);
        if let Target::Region(region) = &*target
            && let Some(valid) = region.around(event.args[1].at(first), touch)
            && !event.active.any_outside(simd, event.args[1].words(), valid)
        {
            if region.is_followed && touch.size > 0 {
                self.follow_vectors(touch, event, region, result);
            }
            if let Some(place) = region.place(touch) {
                self.race_vectors(simd, touch, event, place);
            }
            return;
        }
        self.access_target(touch, event, (key, &target), result);
    }

    #[inline(never)]
    fn access_each(&mut self, touch: Touch, event: Event<'_>, result: &mut [u32]) {
        let mut masks = vec![0; event.active.0.len()];
        for (word, keys) in event.args[0].words().as_chunks().0.iter().enumerate() {
            for (key, mask) in groups(keys, event.active.0[word]) {
                masks[word] = mask;
                let target = self.target(touch.space == Space::Address, key);
                self.access_target(
                    touch,
                    Event {
                        active: Active(&masks),
                        ..event
                    },
                    (key, &target),
                    result,
                );
            }
            masks[word] = 0;
        }
    }

    #[inline(never)]
    fn access_target(
        &mut self,
        touch: Touch,
        event: Event<'_>,
        (key, target): (u32, &Target),
        result: &mut [u32],
    ) {
        let offsets = event.args[1].words();
        let stray = |offset, size| match (touch.space, size) {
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
        };
        let Some(first) = event.active.lanes().next() else {
            return;
        };
        let (kind, defect) = match target {
            Target::Region(region) => {
                let mut valid = region.around(offsets[first], touch);
                return event.active.lanes().for_each(
                    #[inline(always)]
                    |lane| {
                        let offset = offsets[lane];
                        if valid.is_none_or(|valid| offset.wrapping_sub(valid.0) > valid.1) {
                            valid = region.around(offset, touch);
                        }
                        if valid.is_none() {
                            let defect = stray(offset, Some(region.range.size() as u32));
                            self.hit(Kind::OutOfBounds, (event.site, None), lane, 1, defect);
                        } else if touch.size > 0 {
                            self.race_lane(touch, event, lane, region, offset);
                            self.follow_lane(
                                touch,
                                event.site,
                                region,
                                offset,
                                result.get_mut(lane),
                            );
                        }
                    },
                );
            }
            Target::Dangling if !touch.is_texel => (Kind::OutOfBounds, stray(offsets[first], None)),
            Target::Faulty(fault) => (
                Kind::Descriptor,
                Defect::Descriptor {
                    key,
                    fault: fault.clone(),
                },
            ),
            _ => return,
        };
        self.hit(
            kind,
            (event.site, None),
            first,
            event.active.count(),
            defect,
        );
    }

    pub(crate) fn device_location(
        &mut self,
        space: Space,
        event: Event<'_>,
        lane: usize,
        size: u8,
    ) -> Option<Location> {
        let Target::Region(region) = &*self.target(space == Space::Address, event.args[0].at(lane))
        else {
            return None;
        };
        let (memory, whole) = region.range.place();
        let start = whole.start + u64::from(event.args[1].at(lane));
        let bytes = Some(start..start + u64::from(size)).filter(|bytes| bytes.end <= whole.end)?;
        let is_unwritten = region
            .shadow
            .written()
            .is_some_and(|bits| !has_all_bits(bits, bytes));
        Some(Location {
            address: memory.as_ptr().addr() + start as usize,
            is_unwritten,
        })
    }

    pub(crate) fn race_lane(
        &mut self,
        touch: Touch,
        event: Event<'_>,
        lane: usize,
        region: &Region,
        offset: u32,
    ) {
        if let Some(place) = region.place(touch) {
            self.race(touch, event, lane, place, offset);
        }
    }

    /// As [`Self::follow_lane`], for accesses that are all in bounds.
    #[inline(always)]
    fn follow_vectors(
        &mut self,
        touch: Touch,
        event: Event<'_>,
        region: &Region,
        result: &mut [u32],
    ) {
        /// Looking at the bits of more bytes than this takes longer than looking at each lane.
        const MOST: u64 = 64 * WIDTH as u64;
        let whole = region.range.place().1;
        for (word, mask, offsets) in event.active.vectors(event.args[1].words()) {
            let Spread {
                least,
                length,
                is_dense,
            } = Spread::new(offsets, mask, touch.size);
            let bytes = whole.start + u64::from(least)..whole.start + u64::from(least) + length;
            let written = region.shadow.written();
            let is_defined =
                written.is_none_or(|bits| length <= MOST && has_all_bits(bits, bytes.clone()));
            if is_dense && (is_defined || !touch.reads) {
                self.note_footprint(touch, event.site, region, bytes.clone());
                written
                    .into_iter()
                    .filter(|_| !is_defined)
                    .for_each(|bits| set_bits(bits, bytes.clone()));
            } else if !is_defined || self.inspection.wants_footprint {
                for bit in active(mask) {
                    self.follow_lane(
                        touch,
                        event.site,
                        region,
                        offsets[bit],
                        result.get_mut(word * WIDTH + bit),
                    );
                }
            }
        }
    }

    /// Notes which bytes an access touches and defines, and sets `origin` if it reads ones that
    /// were never written.
    #[inline(always)]
    pub(crate) fn follow_lane(
        &mut self,
        touch: Touch,
        site: SiteId,
        region: &Region,
        offset: u32,
        origin: Option<&mut u32>,
    ) {
        let whole = region.range.place().1;
        let bytes = whole.start + u64::from(offset)
            ..whole.start + u64::from(offset) + u64::from(touch.size);
        self.note_footprint(touch, site, region, bytes.clone());
        let Some(written) = region.shadow.written() else {
            return;
        };
        // A word of which a part was written is often read whole, and only that part used.
        if let Some(origin) = origin
            && masks(bytes.clone()).all(|(word, mask)| written[word].load(Relaxed) & mask == 0)
        {
            *origin = Origin::at(site).0;
        }
        if touch.writes {
            set_bits(written, bytes);
        }
    }

    #[inline(always)]
    fn note_footprint(&mut self, touch: Touch, site: SiteId, region: &Region, bytes: Range<u64>) {
        if self.inspection.wants_footprint {
            let start = region.range.place().0.address();
            let mode = Mode::of(touch, region.read_mode);
            self.results
                .footprint
                .add(start + bytes.start..start + bytes.end, mode, Some(site));
        }
    }

    #[inline(never)]
    pub(crate) fn target(&mut self, is_address: bool, key: u32) -> Rc<Target> {
        if let Some(known) = self.targets.0.get(&(is_address, key)) {
            return known.clone();
        }
        let target = Rc::new(if is_address {
            self.allocation(key)
        } else {
            self.descriptor(key)
        });
        // Keys that name nothing are countless.
        if !matches!(*target, Target::Dangling | Target::Faulty(_)) {
            self.targets.0.insert((is_address, key), target.clone());
        }
        target
    }

    fn allocation(&mut self, key: u32) -> Target {
        let Some(range) = self.launch.address_space.resolve(key) else {
            return Target::Dangling;
        };
        let buffers = Some(Shadow::of(&range).buffers());
        Target::Region(Region {
            buffers,
            ..self.region(range, self.plan.device_grain, Mode::Read)
        })
    }

    fn descriptor(&mut self, key: u32) -> Target {
        let Some((binding, element)) = self.launch.binding(key) else {
            return Target::Nothing;
        };
        if let Some(fault) = self.launch.resources.fault(binding, element) {
            return Target::Faulty(fault);
        }
        let read_mode = match Stages::reading(self.launch.bindings[binding].kind) {
            Stages::UNIFORM_READS => Mode::UniformRead,
            Stages::SAMPLED_READS => Mode::SampledRead,
            _ => Mode::Read,
        };
        let descriptor = self.launch.resources.descriptor(binding, element);
        let sampler = descriptor.sampler();
        match descriptor {
            Descriptor::Buffer(range) => {
                let others = self
                    .plan
                    .unaliased
                    .iter()
                    .copied()
                    .filter(|&other| other != key);
                let aliases = others
                    .filter(|&other| self.overlaps(other, &range))
                    .collect();
                Target::Region(Region {
                    aliases,
                    ..self.region(range, self.plan.device_grain, read_mode)
                })
            }
            Descriptor::Image(view) | Descriptor::CombinedImageSampler(view, _) => {
                let grain = self
                    .plan
                    .device_grain
                    .min(view.texel_bytes().trailing_zeros());
                let levels = view
                    .level_memories()
                    .map(|range| self.region(range.clone(), grain, read_mode))
                    .collect();
                Target::Image(Texels::new(view, levels), sampler)
            }
            Descriptor::Sampler(_) => Target::Sampler(sampler),
            Descriptor::Null => Target::Nothing,
        }
    }

    /// Whether the buffer of a descriptor shares a byte with `range`.
    fn overlaps(&self, key: u32, range: &MemoryRange) -> bool {
        matches!(self.launch.descriptor(key), Descriptor::Buffer(other)
            if other.address() < range.address() + range.size() && range.address() < other.address() + other.size())
    }

    fn region(&mut self, range: MemoryRange, grain: u32, read_mode: Mode) -> Region {
        let is_written = self
            .plan
            .written
            .as_ref()
            .is_none_or(|keys| keys.iter().any(|&key| self.overlaps(key, &range)));
        let memory = range.place().0;
        let shadow = Shadow::of(&range);
        let clocks = self
            .clocks
            .as_ref()
            .filter(|_| is_written && self.checks.has(Kind::DataRace));
        let records = clocks.and_then(|it| {
            shadow.records(
                memory.size(),
                Planes::COUNT,
                grain,
                it.stage.cast.generation,
            )
        });
        if clocks.is_some() && records.is_none() {
            let size = memory.size();
            self.leave_unchecked(format!(
                "races were not looked for in an allocation of {size} bytes: its shadow has no room"
            ));
        }
        if shadow.lacks_written_bits() {
            let size = memory.size();
            self.leave_unchecked(format!(
                "unwritten bytes were not looked for in an allocation of {size} bytes: its shadow has no room"
            ));
        }
        let is_followed = self.inspection.wants_footprint || shadow.written().is_some();
        Region {
            range,
            shadow,
            records,
            grain,
            aliases: Vec::new(),
            buffers: None,
            is_followed,
            read_mode,
        }
    }
}

impl Region {
    /// Gives `None` unless the access may race.
    #[inline(always)]
    fn place(&self, touch: Touch) -> Option<Place<'_>> {
        let (cells, (memory, bytes)) = (
            self.records
                .as_deref()
                .filter(|_| touch.racer != Touch::HARMLESS)?,
            self.range.place(),
        );
        Some(Place {
            memory: memory.as_ptr(),
            planes: Planes(cells),
            grain: self.grain,
            aliases: &self.aliases,
            start: bytes.start as usize,
            stride: 0,
        })
    }

    /// The run of offsets around `offset` at which the access is in bounds, as the first and the
    /// distance to the last.
    #[inline(always)]
    pub fn around(&self, offset: u32, touch: Touch) -> Option<(u32, u32)> {
        let bytes = match self.buffers.as_ref().filter(|_| !touch.is_texel) {
            Some(buffers) => buffers
                .get(buffers.partition_point(|it| it.end <= offset.into()))?
                .clone(),
            None => 0..self.range.size(),
        };
        let last = bytes.end.checked_sub(touch.size.into())?;
        (bytes.start..=last)
            .contains(&offset.into())
            .then(|| (bytes.start as u32, (last - bytes.start) as u32))
    }
}
