//! Reads the active primitives of a build, and makes an item of each.

use hornito_base::options::Kind;

use super::geometry::{Inputs, Place, PrimitiveRange, Shape, Triangles};
use super::{Build, VertexFormat};
use crate::bounds::{Bounds, Vector};
use crate::layout::{
    Content, INDEX_BITS, Instance, Primitive, Tree, halves, instance, long, primitive,
};
use crate::transform::{Transform, cross};
use crate::{Defect, Result, with_room};

/// The bytes of a `VkAccelerationStructureInstanceKHR`.
const GIVEN_INSTANCE: u64 = 64;

/// Items in the app's order, which have no links yet.
pub(super) struct Items {
    pub content: Content,
    pub words: Vec<u32>,
    /// A finite box around each.
    pub bounds: Vec<Bounds>,
}

impl Items {
    pub fn gather(build: &Build<'_>, inputs: &mut dyn Inputs) -> Result<Self> {
        let count = build.count() as usize;
        let mut gatherer = Gatherer {
            inputs,
            items: Self {
                content: build.content,
                words: with_room(count * build.content.item_words())?,
                bounds: with_room(count)?,
            },
            geometry: 0,
        };
        for (index, (geometry, range)) in (0..).zip(build.geometries.iter().zip(build.ranges)) {
            let opacity = if geometry.is_opaque {
                primitive::IS_OPAQUE
            } else {
                0
            };
            gatherer.geometry = index & INDEX_BITS | opacity;
            match geometry.shape {
                _ if range.count == 0 => {}
                Shape::Triangles(triangles) => gatherer.triangles(&triangles, range)?,
                Shape::Boxes { address, stride } => gatherer.boxes(address, stride, range)?,
                Shape::Instances {
                    address,
                    are_pointers,
                } => gatherer.instances(address, are_pointers, range)?,
            }
        }
        Ok(gatherer.items)
    }

    pub fn item(&self, position: usize) -> &[u32] {
        let size = self.content.item_words();
        &self.words[position * size..][..size]
    }

    /// Says which of the app's primitives an item is. It grows in the app's order.
    pub fn identity(&self, item: &[u32]) -> u64 {
        match self.content {
            Content::Instances => item[instance::INDEX].into(),
            _ => long([
                item[primitive::INDEX],
                item[primitive::GEOMETRY] & INDEX_BITS,
            ]),
        }
    }

    /// The identity of an item of a structure with the same content.
    pub fn identity_in(&self, tree: &Tree<'_>, position: u32) -> Option<u64> {
        Some(match self.content {
            Content::Instances => {
                let item: Instance<'_> = tree.item(position)?;
                self.identity(&item.words::<{ instance::WORDS }>(0))
            }
            _ => {
                let item: Primitive<'_> = tree.item(position)?;
                self.identity(&item.words::<{ primitive::WORDS }>(0))
            }
        })
    }
}

struct Gatherer<'a> {
    inputs: &'a mut dyn Inputs,
    items: Items,
    /// The word [`primitive::GEOMETRY`] of the geometry that is being read.
    geometry: u32,
}

/// Whether the corners lie on one line, or are not all finite.
fn is_degenerate([a, b, c]: [Vector; 3]) -> bool {
    let side = |end: Vector| std::array::from_fn(|axis| f64::from(end[axis]) - f64::from(a[axis]));
    let normal = cross(side(b), side(c));
    normal == [0.0; 3] || !normal.iter().all(|it| it.is_finite())
}

impl Gatherer<'_> {
    fn words<const N: usize>(&mut self, place: Place) -> Result<[u32; N]> {
        let mut words = [0; N];
        self.inputs
            .read(place, bytemuck::cast_slice_mut(&mut words))?;
        Ok(words)
    }

    /// `bounds` may be empty for what no ray can meet.
    fn push(&mut self, words: &[u32], bounds: Bounds) {
        let bounds = if bounds.is_empty() {
            Bounds::of_point([0.0; 3])
        } else {
            bounds
        };
        self.items.words.extend(words);
        self.items.bounds.push(bounds.widened());
    }

    fn push_primitive(&mut self, index: u32, corners: &[Vector], is_degenerate: bool) {
        let mut words = [0; primitive::WORDS];
        for (number, corner) in corners.iter().enumerate() {
            for (axis, coordinate) in corner.iter().enumerate() {
                words[primitive::coordinates(axis) + number] = coordinate.to_bits();
            }
        }
        words[primitive::INDEX] = index;
        words[primitive::GEOMETRY] = self.geometry;
        if is_degenerate {
            words[primitive::GEOMETRY] |= primitive::IS_DEGENERATE;
        }
        // An infinite corner of a triangle would make every box above it useless.
        let counts = |corner: &Vector| !is_degenerate || corner.iter().all(|it| it.is_finite());
        self.push(
            &words,
            Bounds::around(corners.iter().copied().filter(counts)),
        );
    }

    fn triangles(&mut self, triangles: &Triangles, range: &PrimitiveRange) -> Result {
        let transform = match triangles.transform {
            0 => None,
            address => {
                let place = Place::new("transform data", address, range.transform_offset.into());
                Some(Transform::from_words(self.words(place)?))
            }
        };
        let start = if triangles.index_size == 0 {
            range.offset
        } else {
            0
        };
        let mut greatest = 0;
        for index in 0..range.count {
            let mut corners = [[0.0; 3]; 3];
            for (corner, vertex) in corners
                .iter_mut()
                .zip(self.indices(triangles, range, index)?)
            {
                let vertex = vertex + u64::from(range.first_vertex);
                greatest = vertex.max(greatest);
                let offset = vertex
                    .saturating_mul(triangles.stride)
                    .saturating_add(start.into());
                let mut bytes = [0; VertexFormat::GREATEST_SIZE];
                let place = Place::new("vertex data", triangles.vertices, offset);
                self.inputs
                    .read(place, &mut bytes[..triangles.format.size()])?;
                *corner = triangles.format.decode(&bytes);
            }
            if corners.iter().any(|[x, _, _]| x.is_nan()) {
                continue;
            }
            // Rounding may take three points off their line, so they are judged before and after.
            let was_degenerate = transform.is_some() && is_degenerate(corners);
            if let Some(transform) = &transform {
                corners = corners.map(|corner| transform.point(corner));
            }
            self.push_primitive(index, &corners, was_degenerate || is_degenerate(corners));
        }
        if greatest > triangles.max_vertex.into() {
            let message = format!(
                "geometry {} uses vertex {greatest}, and its `maxVertex` is {}",
                self.geometry & INDEX_BITS,
                triangles.max_vertex
            );
            self.inputs.report(Defect::new(Kind::OutOfBounds, message));
        }
        Ok(())
    }

    /// The vertices of the triangle `index`.
    fn indices(
        &mut self,
        triangles: &Triangles,
        range: &PrimitiveRange,
        index: u32,
    ) -> Result<[u64; 3]> {
        let first = 3 * u64::from(index);
        let offset = u64::from(range.offset) + first * u64::from(triangles.index_size);
        let place = Place::new("index data", triangles.indices, offset);
        Ok(match triangles.index_size {
            0 => [first, first + 1, first + 2],
            2 => {
                let mut halves = [0u16; 3];
                self.inputs
                    .read(place, bytemuck::cast_slice_mut(&mut halves))?;
                halves.map(u64::from)
            }
            _ => self.words(place)?.map(u64::from),
        })
    }

    fn boxes(&mut self, address: u64, stride: u64, range: &PrimitiveRange) -> Result {
        let mut first_reversed = None;
        for index in 0..range.count {
            let offset = stride
                .saturating_mul(index.into())
                .saturating_add(range.offset.into());
            let words = self.words::<6>(Place::new("box data", address, offset))?;
            let [low, high]: [Vector; 2] = bytemuck::cast(words);
            if low[0].is_nan() {
                continue;
            }
            let is_reversed = Bounds { low, high }.is_empty();
            first_reversed = first_reversed.or(is_reversed.then_some(index));
            self.push_primitive(index, &[low, high], is_reversed);
        }
        if let Some(index) = first_reversed {
            let message = format!(
                "box {index} of geometry {} has a minimum that is not at most its maximum",
                self.geometry & INDEX_BITS
            );
            self.inputs
                .report(Defect::new(Kind::UndefinedOperation, message));
        }
        Ok(())
    }

    fn instances(&mut self, address: u64, are_pointers: bool, range: &PrimitiveRange) -> Result {
        for index in 0..range.count {
            let offset = |stride: u64| u64::from(range.offset) + stride * u64::from(index);
            let place = if are_pointers {
                let pointer = self.words(Place::new("instance pointers", address, offset(8)))?;
                Place::new("instance data", long(pointer), 0)
            } else {
                Place::new("instance data", address, offset(GIVEN_INSTANCE))
            };
            let given = self.words(place)?;
            self.instance(index, given);
        }
        Ok(())
    }

    fn instance(&mut self, index: u32, given: [u32; instance::INVERSE]) {
        let [rows @ .., _, _, low, high] = given;
        if long([low, high]) == 0 {
            return;
        }
        let transform = Transform::from_words(rows);
        let (address, header) = self.inputs.structure(long([low, high]));
        let mut report = |kind, problem: &str| {
            let message = format!("instance {index} {problem}");
            self.inputs.report(Defect::new(kind, message));
            Bounds::EMPTY
        };
        let inner = match header {
            None => report(
                Kind::Uninitialized,
                "refers to an acceleration structure that was never built, or has been freed or overwritten",
            ),
            Some(header) if header.content == Content::Instances => report(
                Kind::UndefinedOperation,
                "refers to a top-level acceleration structure",
            ),
            Some(header) => header.bounds,
        };
        let mut words = [0; instance::WORDS];
        words[..given.len()].copy_from_slice(&given);
        words[instance::ADDRESS..][..2].copy_from_slice(&halves(address));
        words[instance::INDEX] = index;
        let mut bounds = Bounds::around([transform.translation()]);
        match transform.inverse() {
            Some(inverse) => {
                words[instance::INVERSE..][..12].copy_from_slice(&inverse.words());
                if !inner.is_empty() {
                    bounds = transform.bounds(&inner);
                }
            }
            // Without a mask no ray enters it, so its transform never matters.
            None if words[instance::MASK] <= INDEX_BITS => {}
            None => {
                report(Kind::UndefinedOperation, "has a transform with no inverse");
                words[instance::MASK] &= INDEX_BITS;
            }
        }
        self.push(&words, bounds);
    }
}
