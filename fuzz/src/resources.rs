//! Small random resources for whatever a shader binds, with gaps around them that no shader may
//! write.

use std::sync::Arc;

use fastrand::Rng;
use hornito_runtime::image::{
    AddressMode, Filter, Format, Image, ImageInfo, ImageLayout, ImageView, Sampler, Tiling,
    ViewInfo,
};
use hornito_runtime::{
    AddressSpace, Binding, BindingKind, Descriptor, Memory, MemoryRange, Resources,
};

use crate::random::pick;

/// Each resource starts in the middle of a slot, and may fill half of what follows.
const SLOT: u64 = 8192;
const LARGEST: u64 = SLOT / 4;
/// Further bindings stay null.
const SLOTS: usize = 8;
const UNTOUCHED: u8 = 0xa5;

pub(crate) struct Arena {
    pub addresses: Arc<AddressSpace>,
    pub push_constants: Vec<u8>,
    descriptors: Vec<Descriptor>,
    gaps: Vec<MemoryRange>,
    _addressable: Arc<Memory>,
}

impl Arena {
    pub fn new(bindings: &[Binding], random: &mut Rng) -> Self {
        let addresses = Arc::default();
        let addressable = Memory::new(&addresses, LARGEST).unwrap();
        // In a space of its own, so that no device address leads to the gaps.
        let slots = Memory::new(&Arc::default(), SLOT * SLOTS as u64).unwrap();
        let mut descriptors = Vec::new();
        let mut gaps = Vec::new();
        for (start, binding) in (0..).step_by(SLOT as usize).zip(bindings).take(SLOTS) {
            let slot = slots.range(start, SLOT);
            slot.fill(u32::from_ne_bytes([UNTOUCHED; 4]));
            let (descriptor, size) = describe(binding.kind, slot.slice(SLOT / 2, LARGEST), random);
            slot.write(SLOT / 2, &contents(size, addressable.address(), random));
            gaps.extend([slot.slice(0, SLOT / 2), slot.slice(SLOT / 2 + size, SLOT)]);
            descriptors.push(descriptor);
        }
        let push_constants = contents(pick(random, &[8, 128, 256]), addressable.address(), random);
        Self {
            addresses,
            push_constants,
            descriptors,
            gaps,
            _addressable: addressable,
        }
    }

    pub fn assert_gaps_untouched(&self) {
        for gap in &self.gaps {
            let mut bytes = vec![0; gap.size() as usize];
            gap.read(0, &mut bytes);
            assert!(
                bytes == vec![UNTOUCHED; bytes.len()],
                "the shader wrote outside its resources"
            );
        }
    }
}

impl Resources for Arena {
    fn descriptor(&self, binding: usize, element: u32) -> Descriptor {
        self.descriptors
            .get(binding)
            .filter(|_| element < 3)
            .cloned()
            .unwrap_or_default()
    }
}

/// Mostly small numbers, which shaders take for sizes and indices.
fn contents(size: u64, address: u64, random: &mut Rng) -> Vec<u8> {
    let pair = |_| match random.u8(..8) {
        0 => address + random.u64(..2 * LARGEST),
        1 => random.u64(..),
        _ => random.u64(..) & 0x3f_0000_003f,
    };
    let period: Vec<u8> = (0..32).map(pair).flat_map(u64::to_le_bytes).collect();
    period.repeat(size.div_ceil(period.len() as u64) as usize)[..size as usize].to_vec()
}

/// A descriptor for the start of `room`, and how many bytes that is. An image need not suit the
/// shader's type.
fn describe(kind: BindingKind, room: MemoryRange, random: &mut Rng) -> (Descriptor, u64) {
    let size = pick(random, &[LARGEST, LARGEST, 256, 130, 67, 3]);
    let format = random.choice(Format::all().collect::<Vec<_>>()).unwrap();
    let (view, size) = match kind {
        BindingKind::UniformBuffer | BindingKind::StorageBuffer => {
            return (Descriptor::Buffer(room.slice(0, size)), size);
        }
        BindingKind::AccelerationStructure => {
            return (Descriptor::AccelerationStructure(room.address()), size);
        }
        BindingKind::Sampler => return (Descriptor::Sampler(sampler(random)), 0),
        BindingKind::UniformTexelBuffer | BindingKind::StorageTexelBuffer => {
            (ImageView::of_buffer(room.slice(0, size), format).ok(), size)
        }
        _ => image(&room, format, random).map_or((None, 0), |(view, size)| (Some(view), size)),
    };
    (
        view.map_or(Descriptor::Null, |view| {
            Descriptor::CombinedImageSampler(view.into(), sampler(random))
        }),
        size,
    )
}

fn image(room: &MemoryRange, format: Format, random: &mut Rng) -> Option<(ImageView, u64)> {
    let (extent, layers, levels, samples) = pick(
        random,
        &[
            ([7, 5, 1], 1, 1, 1),
            ([8, 4, 1], 2, 3, 1),
            ([4, 4, 1], 6, 2, 1),
            ([3, 4, 5], 1, 2, 1),
            ([3, 2, 1], 2, 1, 4),
        ],
    );
    let layout = ImageLayout::new(ImageInfo {
        format,
        extent,
        layers,
        levels,
        samples,
        tiling: Tiling::Rows,
    })
    .ok()?;
    let size = Some(layout.size()).filter(|&size| size <= LARGEST)?;
    let info = ViewInfo {
        min_lod: pick(random, &[0.0, 0.0, 1.5]),
        ..ViewInfo::whole(layout.info())
    };
    Some((ImageView::new(&Image::new(layout, room), &info).ok()?, size))
}

fn sampler(random: &mut Rng) -> Sampler {
    use AddressMode::*;
    let [mag_filter, min_filter, mipmap_filter] =
        [(); 3].map(|()| pick(random, &[Filter::Nearest, Filter::Linear]));
    let address_modes = [(); 3].map(|()| {
        pick(
            random,
            &[
                Repeat,
                MirroredRepeat,
                ClampToEdge,
                ClampToBorder,
                MirrorClampToEdge,
            ],
        )
    });
    let unnormalized = random.u8(..4) == 0;
    let max_lod = pick(random, &[0.0, 1000.0]);
    Sampler {
        mag_filter,
        min_filter,
        mipmap_filter,
        address_modes,
        unnormalized,
        max_lod,
        max_anisotropy: pick(random, &[1.0, 1.0, 16.0]),
        has_seams: random.u8(..4) == 0,
        ..Sampler::default()
    }
}
