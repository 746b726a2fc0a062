//! What a shader or a person may ask about a query.

use hornito_ir::{Intersection, RayDetail, ray_state as state};
use hornito_memory::ByteView;

use super::ray::{object_direction, object_point};
use super::{Query, Tracer, open_bottom};
use crate::layout::{Header, INDEX_BITS, Instance, Primitive, instance, long, primitive};
use crate::transform::Transform;

impl<'a, F: FnMut(u32) -> ByteView<'a>> Tracer<'a, F> {
    /// Runs [`RayOp::Fetch`](hornito_ir::RayOp::Fetch). The `results` are zeros if the structure
    /// has no such intersection.
    pub fn fetch(&mut self, detail: RayDetail, operands: [u32; 7], results: &mut [u32]) {
        if self.try_fetch(detail, operands, results).is_none() {
            results.fill(0);
        }
    }

    fn try_fetch(
        &mut self,
        detail: RayDetail,
        operands: [u32; 7],
        results: &mut [u32],
    ) -> Option<()> {
        let [
            low,
            high,
            instance_position,
            primitive_position,
            vector @ ..,
        ] = operands;
        let item: Instance<'_> = self.open_top(long([low, high]))?.item(instance_position)?;
        let mut find_primitive = || {
            let tree = open_bottom(&mut self.allocation, item)?;
            let found: Primitive<'_> = tree.item(primitive_position)?;
            Some((found, tree.flags))
        };
        let vector = bytemuck::cast(vector);
        let columns = |first: usize| {
            let transform = Transform::from_words(item.words(first));
            [0, 1, 2, 3].map(|column| transform.column(column))
        };
        let mut floats = |floats: &[f32]| results.copy_from_slice(bytemuck::cast_slice(floats));
        match detail {
            RayDetail::CustomIndex => results[0] = item.word(instance::MASK) & INDEX_BITS,
            RayDetail::InstanceIndex => results[0] = item.word(instance::INDEX),
            RayDetail::RecordOffset => results[0] = item.word(instance::FLAGS) & INDEX_BITS,
            RayDetail::GeometryIndex => {
                results[0] = find_primitive()?.0.word(primitive::GEOMETRY) & INDEX_BITS
            }
            RayDetail::PrimitiveIndex => results[0] = find_primitive()?.0.word(primitive::INDEX),
            RayDetail::ObjectPoint => floats(&object_point(item, vector)),
            RayDetail::ObjectDirection => floats(&object_direction(item, vector)),
            RayDetail::ObjectToWorld => floats(columns(instance::TRANSFORM).as_flattened()),
            RayDetail::WorldToObject => floats(columns(instance::INVERSE).as_flattened()),
            RayDetail::Vertices => {
                let (triangle, flags) = find_primitive()?;
                let (is_allowed, coordinates) = results.split_last_mut()?;
                for (at, coordinate) in coordinates.iter_mut().enumerate() {
                    *coordinate = triangle.word(primitive::coordinates(at % 3) + at / 3);
                }
                *is_allowed = (flags & Header::ALLOW_DATA_ACCESS != 0).into();
            }
        }
        Some(())
    }
}

/// A query as the debugger shows it.
pub fn describe(query: &Query) -> String {
    let vector = |words: [u32; 3]| {
        let [x, y, z] = words.map(f32::from_bits);
        format!("({x}, {y}, {z})")
    };
    let at = |it: &Intersection<u32>| f32::from_bits(it.t);
    let Query {
        candidate,
        committed,
        ..
    } = query;
    let progress = match candidate.state & state::KIND {
        state::TRIANGLE => format!("candidate triangle at t = {}", at(candidate)),
        state::BOX => "candidate box".into(),
        _ if candidate.state & state::FINISHED != 0 => "finished".into(),
        _ => "not started".into(),
    };
    let result = match committed.state & state::KIND {
        state::TRIANGLE => format!("committed triangle at t = {}", at(committed)),
        state::BOX => format!("committed generated hit at t = {}", at(committed)),
        _ => format!("nothing committed up to t = {}", at(committed)),
    };
    format!(
        "ray from {} along {}; {progress}; {result}",
        vector(query.origin),
        vector(query.direction)
    )
}
