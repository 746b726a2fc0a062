//! Finds the memory behind each descriptor and device address, and what is to be checked in it.

use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use hornito_base::options::Kind;
use hornito_ir::{Space, Touch};
use hornito_memory::image::Sampler;
use hornito_memory::{Descriptor, DescriptorFault, MemoryRange};
use rustc_hash::FxHashMap;

use super::Inspector;
use super::races::RecordedMemory;
use super::texels::Texels;
use crate::hazard::{Mode, Stages};
use crate::race::Planes;
use crate::shadow::{Cells, Shadow};

/// The key of an access, with what it counts.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum TargetKey {
    Descriptor(u32),
    Allocation(u32),
}

impl TargetKey {
    #[inline(always)]
    pub fn new(space: Space, key: u32) -> Self {
        if space == Space::Address {
            Self::Allocation(key)
        } else {
            Self::Descriptor(key)
        }
    }
}

/// What a key names.
pub(super) enum Target {
    Bytes(WatchedBytes),
    /// With the descriptor's sampler, or the default one.
    Image(Texels, Sampler),
    Sampler(Sampler),
    Faulty(DescriptorFault),
    /// A device address that lies in no allocation.
    Dangling,
    /// A descriptor that is null, or has no bytes to access.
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

/// The targets that have been looked up so far.
pub(super) type Targets = FxHashMap<TargetKey, Rc<Target>>;

/// A descriptor's range, an image's level or a whole allocation.
pub(super) struct WatchedBytes {
    pub range: MemoryRange,
    pub shadow: Arc<Shadow>,
    /// Whether each lane's access matters, even if it is in bounds and does not race.
    pub is_followed: bool,
    /// Whether its accesses go into the dispatch's footprint.
    pub is_in_footprint: bool,
    /// The kind of a plain read through its descriptor.
    pub read_mode: Mode,
    /// The records of the allocation's accesses. Present if accesses to these bytes may race.
    records: Option<Arc<Cells>>,
    /// As in [`RecordedMemory`].
    grain: u32,
    aliases: Vec<u32>,
    /// The parts that a device address may reach, unless that is all of it.
    buffers: Option<Vec<Range<u64>>>,
}

/// A run of offsets at which an access is in bounds.
#[derive(Clone, Copy)]
pub(super) struct ValidOffsets {
    pub first: u32,
    /// From the first to the last.
    pub distance: u32,
}

impl ValidOffsets {
    #[inline(always)]
    pub fn contains(self, offset: u32) -> bool {
        offset.wrapping_sub(self.first) <= self.distance
    }
}

impl WatchedBytes {
    pub fn may_race(&self) -> bool {
        self.records.is_some()
    }

    /// Gives `None` unless the access may race.
    #[inline(always)]
    pub fn recorded(&self, touch: Touch) -> Option<RecordedMemory<'_>> {
        let cells = self
            .records
            .as_deref()
            .filter(|_| touch.racer != Touch::HARMLESS)?;
        let (memory, bytes) = self.range.place();
        Some(RecordedMemory {
            bytes: memory.view(),
            planes: Planes(cells),
            grain: self.grain,
            aliases: &self.aliases,
            start: bytes.start as usize,
            stride: 0,
        })
    }

    /// The valid offsets around `offset`. Gives `None` if the access is out of bounds there.
    #[inline(always)]
    pub fn around(&self, offset: u32, touch: Touch) -> Option<ValidOffsets> {
        let offset = u64::from(offset);
        let bytes = match self.buffers.as_ref().filter(|_| !touch.is_texel) {
            Some(buffers) => buffers
                .get(buffers.partition_point(|buffer| buffer.end <= offset))?
                .clone(),
            None => 0..self.range.size(),
        };
        let last = bytes.end.checked_sub(touch.size.into())?;
        let is_inside = (bytes.start..=last).contains(&offset);
        is_inside.then(|| ValidOffsets {
            first: bytes.start as u32,
            distance: (last - bytes.start) as u32,
        })
    }

    /// The bytes of the allocation that lie at `offset` in this range.
    #[inline(always)]
    pub fn in_allocation(&self, offset: u32, length: u64) -> Range<u64> {
        let (_, whole) = self.range.place();
        let start = whole.start + u64::from(offset);
        start..start + length
    }
}

impl Inspector<'_> {
    #[inline(never)]
    pub(super) fn target(&mut self, key: TargetKey) -> Rc<Target> {
        if let Some(known) = self.targets.get(&key) {
            return known.clone();
        }
        let target = Rc::new(match key {
            TargetKey::Allocation(key) => self.allocation(key),
            TargetKey::Descriptor(key) => self.descriptor(key),
        });
        // Keys that name nothing are countless, so they are not kept.
        if !matches!(*target, Target::Dangling | Target::Faulty(_)) {
            self.targets.insert(key, target.clone());
        }
        target
    }

    fn allocation(&mut self, key: u32) -> Target {
        let Some(range) = self.launch.address_space.resolve(key) else {
            return Target::Dangling;
        };
        let may_race = self.is_written(&range);
        let mut bytes = self.watch(range, may_race, self.plan.device_grain, Mode::Read);
        bytes.buffers = Some(bytes.shadow.buffers());
        Target::Bytes(bytes)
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
        let in_memory = self.launch.resources.in_memory();
        let home = in_memory.and_then(|it| it.home_of_data(binding));
        let read_mode = home.map_or(read_mode, Mode::Fetch);
        let descriptor = self.launch.resources.descriptor(binding, element);
        let sampler = descriptor.sampler();
        match descriptor {
            Descriptor::Buffer(range) => {
                let is_alias = |&other: &u32| other != key && self.overlaps(other, &range);
                let aliases = self
                    .plan
                    .unaliased
                    .iter()
                    .copied()
                    .filter(is_alias)
                    .collect();
                let may_race = self.is_written(&range) && !self.is_free_of_races(key, &range);
                let bytes = self.watch(range, may_race, self.plan.device_grain, read_mode);
                Target::Bytes(WatchedBytes { aliases, ..bytes })
            }
            Descriptor::Image(view) | Descriptor::CombinedImageSampler(view, _) => {
                let texel_grain = view.texel_bytes().trailing_zeros();
                let grain = self.plan.device_grain.min(texel_grain);
                let levels = view
                    .level_memories()
                    .map(|range| {
                        self.watch(range.clone(), self.is_written(range), grain, read_mode)
                    })
                    .collect();
                Target::Image(Texels::new(view, levels), sampler)
            }
            Descriptor::Sampler(_) => Target::Sampler(sampler),
            Descriptor::Null | Descriptor::AccelerationStructure(_) => Target::Nothing,
        }
    }

    /// Whether the buffer of a descriptor shares a byte with `range`.
    pub(super) fn overlaps(&self, key: u32, range: &MemoryRange) -> bool {
        let Descriptor::Buffer(buffer) = self.launch.descriptor(key) else {
            return false;
        };
        let one = buffer.addresses();
        let other = range.addresses();
        one.start < other.end && other.start < one.end
    }

    /// Whether the shader may write a byte of `range`.
    pub(super) fn is_written(&self, range: &MemoryRange) -> bool {
        match &self.plan.written {
            Some(keys) => keys.iter().any(|&key| self.overlaps(key, range)),
            None => true,
        }
    }

    fn watch(
        &mut self,
        range: MemoryRange,
        may_race: bool,
        grain: u32,
        read_mode: Mode,
    ) -> WatchedBytes {
        let size = range.allocation().size();
        let shadow = Shadow::of(&range);
        let mut records = None;
        if may_race
            && self.checks.has(Kind::DataRace)
            && let Some(clocks) = &self.clocks
        {
            records = shadow.records(size, Planes::COUNT, grain, clocks.stage.cast.generation);
            if records.is_none() {
                self.leave_allocation_unchecked("races", size);
            }
        }
        if shadow.lacks_written_bits() {
            self.leave_allocation_unchecked("unwritten bytes", size);
        }
        let is_in_footprint = self.inspection.wants_footprint || self.may_hold_descriptors(&range);
        WatchedBytes {
            is_followed: is_in_footprint || shadow.written().is_some(),
            is_in_footprint,
            range,
            shadow,
            read_mode,
            records,
            grain,
            aliases: Vec::new(),
            buffers: None,
        }
    }

    fn leave_allocation_unchecked(&mut self, defects: &str, size: u64) {
        self.leave_unchecked(format!(
            "{defects} were not looked for in an allocation of {size} bytes: its shadow has no room"
        ));
    }
}
