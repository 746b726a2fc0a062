//! Images that have memory.

use hornito_base::{Result, unsupported};

use super::blocks::{Blocks, TiledPart};
use super::format::{Aspect, Format};
use super::layout::{ImageInfo, ImageLayout};
use super::residency::Residency;
use crate::allocation::MemoryRange;

/// An image in memory. Texels that the memory is too short for read as zero.
#[derive(Clone, Debug)]
pub struct Image {
    pub(super) layout: ImageLayout,
    /// That of the first plane, if there are several.
    memory: MemoryRange,
    residency: Option<Residency>,
    /// The planes of a multi-planar image, each as an image of an ordinary format.
    planes: Vec<Self>,
}

impl Image {
    /// The image whose first byte is the first of `memory`.
    pub fn new(layout: ImageLayout, memory: &MemoryRange) -> Self {
        let plane = |aspect| {
            let own = ImageLayout::new(layout.info().of_aspect(aspect)?).ok()?;
            let start = layout.aspect_bytes(aspect)?.start;
            Some(Self::new(own, &memory.slice(start, u64::MAX)))
        };
        let format = layout.info().format;
        let planes = format.aspects().filter(|_| format.is_planar());
        let planes: Vec<_> = planes
            .map(|aspect| plane(aspect).expect("a plane is no larger than its image"))
            .collect();
        let size = planes.first().map_or(&layout, |first| &first.layout).size();
        Self {
            memory: memory.slice(0, size),
            layout,
            residency: None,
            planes,
        }
    }

    /// The multi-planar image of this `format` whose planes are these images.
    pub fn of_planes(format: Format, planes: Vec<Self>) -> Result<Self> {
        let count = usize::from(format.plane_count());
        if !format.is_planar() || planes.len() != count {
            return Err(unsupported!(
                "{} planes for a format with {count}",
                planes.len()
            ));
        }
        let info = ImageInfo {
            format,
            ..*planes[0].info()
        };
        for (number, (aspect, plane)) in format.aspects().zip(&planes).enumerate() {
            if info.of_aspect(aspect) != Some(*plane.info()) {
                return Err(unsupported!(
                    "an image whose plane {number} has the wrong format or size"
                ));
            }
        }
        Ok(Self {
            layout: ImageLayout::new(info)?,
            memory: planes[0].memory.clone(),
            residency: None,
            planes,
        })
    }

    /// The same image, of which only those parts are resident that `residency` has.
    pub fn with_residency(mut self, residency: &Residency) -> Self {
        for plane in &mut self.planes {
            plane.residency = Some(residency.clone());
        }
        self.residency = Some(residency.clone());
        self
    }

    pub fn info(&self) -> &ImageInfo {
        self.layout.info()
    }

    /// What says which of its parts are resident, unless all are.
    pub fn residency(&self) -> Option<&Residency> {
        self.residency.as_ref()
    }

    /// The planes of a multi-planar image, or else the image itself.
    pub fn planes(&self) -> &[Self] {
        if self.planes.is_empty() {
            std::slice::from_ref(self)
        } else {
            &self.planes
        }
    }

    /// The memory up to the end of the last texel of the first plane.
    pub fn texels(&self) -> MemoryRange {
        self.memory.slice(0, self.planes()[0].layout.texel_bytes())
    }

    /// The blocks of a mip level from the texel `first` on, if the image has that level.
    pub fn blocks(&self, aspect: Aspect, level: u32, first: [u32; 3]) -> Option<Blocks> {
        if let Aspect::Plane(number) = aspect {
            let plane = self.planes.get(usize::from(number))?;
            return plane.blocks(Aspect::Color, level, first);
        }
        let format = self.info().format;
        let level = self.layout.level(aspect, level)?;
        let whole = Blocks {
            memory: self.memory.slice(level.offset, u64::MAX),
            count: format.blocks(level.extent),
            pitch: level.pitch,
            tiled: level.tiles.map(|tiles| TiledPart {
                tiles,
                origin: [0; 3],
            }),
        };
        Some(whole.part(format.blocks(first), whole.count))
    }
}
