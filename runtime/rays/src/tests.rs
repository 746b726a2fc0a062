//! Builds and rays with no shader: the hierarchy, watertightness, and bytes that hold anything.

use std::collections::BTreeSet;
use std::sync::Arc;

use fastrand::Rng;
use hornito_ir::{Intersection, RayDetail, RayQuery, ray_state};
use hornito_memory::{AddressSpace, Memory, MemoryRange};

use super::*;
use crate::bounds::Vector;
use crate::build::DEPTH;
use crate::layout::{Link, Tree, halves, node};

/// Every address is the start of `bytes`.
struct Given<'a> {
    bytes: &'a [u8],
    space: &'a AddressSpace,
}

impl Inputs for Given<'_> {
    fn read(&mut self, place: Place, bytes: &mut [u8]) -> Result {
        bytes.copy_from_slice(&self.bytes[place.offset as usize..][..bytes.len()]);
        Ok(())
    }

    fn structure(&mut self, reference: u64) -> (u64, Option<Header>) {
        let memory = locate(self.space, reference);
        (reference, memory.and_then(|it| Header::of(&it)))
    }

    fn report(&mut self, _: Defect) {}
}

const TRIANGLES: Shape = Shape::Triangles(Triangles {
    format: VertexFormat {
        component: Component::Float32,
        has_z: true,
    },
    vertices: 1,
    stride: 12,
    max_vertex: u32::MAX,
    index_size: 0,
    indices: 0,
    transform: 0,
});
const INSTANCES: Shape = Shape::Instances {
    address: 1,
    are_pointers: false,
};

/// Triangles that are not opaque, and instances of them that are moved along x.
struct Scene {
    space: Arc<AddressSpace>,
    bottom: MemoryRange,
    top: MemoryRange,
}

fn with_build<T>(shape: Shape, count: usize, body: impl FnOnce(&Build<'_>) -> T) -> T {
    let is_top = matches!(shape, Shape::Instances { .. });
    body(&Build {
        content: if is_top {
            Content::Instances
        } else {
            Content::Triangles
        },
        flags: Header::ALLOW_UPDATE,
        geometries: &[Geometry {
            shape,
            is_opaque: false,
        }],
        ranges: &[PrimitiveRange {
            count: count as u32,
            ..PrimitiveRange::default()
        }],
    })
}

impl Scene {
    fn new(triangles: &[[Vector; 3]], shifts: &[f32]) -> Self {
        let space = Arc::new(AddressSpace::default());
        let make = |shape, count, bytes: &[u8]| {
            with_build(shape, count, |build| {
                let size = build.content.greatest_size(build.count());
                let target = Memory::new(&space, size).unwrap().range(0, size);
                build
                    .run(
                        &mut Given {
                            bytes,
                            space: &space,
                        },
                        &target,
                    )
                    .unwrap();
                target
            })
        };
        let bottom = make(TRIANGLES, triangles.len(), bytemuck::cast_slice(triangles));
        let instance = |&x: &f32| {
            let rows = [1.0, 0.0, 0.0, x, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0].map(f32::to_bits);
            [&rows[..], &[0xff << 24, 0], &halves(bottom.address())].concat()
        };
        let instances: Vec<u32> = shifts.iter().flat_map(instance).collect();
        let top = make(INSTANCES, shifts.len(), bytemuck::cast_slice(&instances));
        Self { space, bottom, top }
    }

    fn update(&self, triangles: &[[Vector; 3]]) -> Result {
        let inputs = &mut Given {
            bytes: bytemuck::cast_slice(triangles),
            space: &self.space,
        };
        with_build(TRIANGLES, triangles.len(), |it| {
            it.update(inputs, &self.bottom, &self.bottom)
        })
    }

    /// The indices of the instance and the triangle of each candidate, of which none is confirmed.
    fn candidates(&self, origin: Vector, direction: Vector) -> Vec<[u32; 2]> {
        let nothing = self.top.slice(0, 0);
        let mut tracer = Tracer::new(|slot| {
            let is_it =
                |it: &&MemoryRange| hornito_base::address::split(it.address()) == Some((slot, 0));
            [&self.bottom, &self.top]
                .into_iter()
                .find(is_it)
                .unwrap_or(&nothing)
                .view()
        });
        let structure @ [low, high] = halves(self.top.address());
        let mut query = RayQuery {
            committed: Intersection {
                t: f32::INFINITY.to_bits(),
                ..Intersection::default()
            },
            structure,
            cull_mask: 0xff,
            origin: origin.map(f32::to_bits),
            direction: direction.map(f32::to_bits),
            ..RayQuery::default()
        };
        let mut seen = BTreeSet::new();
        let mut found = Vec::new();
        loop {
            tracer.proceed(&mut query);
            let Intersection {
                state,
                instance,
                primitive,
                ..
            } = query.candidate;
            if state & ray_state::KIND == ray_state::NONE {
                return found;
            }
            assert!(
                seen.insert([instance, primitive]),
                "a candidate comes twice"
            );
            found.push(
                [RayDetail::InstanceIndex, RayDetail::PrimitiveIndex].map(|detail| {
                    let mut index = [0];
                    tracer.fetch(
                        detail,
                        [low, high, instance, primitive, 0, 0, 0],
                        &mut index,
                    );
                    index[0]
                }),
            );
        }
    }
}

fn point(random: &mut Rng, reach: f32) -> Vector {
    [(); 3].map(|()| (random.f32() * 2.0 - 1.0) * reach)
}

fn between(from: Vector, to: Vector) -> Vector {
    std::array::from_fn(|axis| to[axis] - from[axis])
}

fn soup(random: &mut Rng, count: usize) -> Vec<[Vector; 3]> {
    let mut triangle = || {
        let centre = point(random, 1.0);
        [(); 3].map(|()| between(point(random, 0.4), centre))
    };
    (0..count).map(|_| triangle()).collect()
}

/// Whether the ray passes each edge on the same side, ahead of its origin.
fn is_hit(triangle: [Vector; 3], shift: f32, origin: Vector, direction: Vector) -> bool {
    let origin = [origin[0] - shift, origin[1], origin[2]];
    let [a, b, c] = triangle.map(|corner| between(origin, corner).map(f64::from));
    let volume = |p, q, r: [f64; 3]| {
        let normal = transform::cross(p, q);
        normal[0] * r[0] + normal[1] * r[1] + normal[2] * r[2]
    };
    let ray = direction.map(f64::from);
    let signs = [volume(a, b, ray), volume(b, c, ray), volume(c, a, ray)];
    signs.iter().all(|sign| sign * volume(a, b, c) > 0.0)
}

#[test]
fn a_ray_has_each_triangle_on_its_way_as_a_candidate_once_also_after_an_update() {
    let mut random = Rng::with_seed(1);
    let mut total = 0;
    for count in [0, 1, 4, 5, 9, 37, 600] {
        let shifts: Vec<f32> = (0..20).map(|_| random.f32() * 0.5).collect();
        let mut triangles = soup(&mut random, count);
        let scene = Scene::new(&triangles, &shifts);
        for round in 0..40 {
            if round == 20 {
                // The instances' boxes stay right as long as the triangles only change places.
                random.shuffle(&mut triangles);
                scene.update(&triangles).unwrap();
            }
            let origin = point(&mut random, 2.0);
            let direction = between(origin, point(&mut random, 1.0));
            let pairs = (0..shifts.len()).flat_map(|i| (0..count).map(move |t| [i, t]));
            let expected: Vec<[u32; 2]> = pairs
                .filter(|&[i, t]| is_hit(triangles[t], shifts[i], origin, direction))
                .map(|pair| pair.map(|it| it as u32))
                .collect();
            let mut found = scene.candidates(origin, direction);
            found.sort_unstable();
            assert_eq!(found, expected, "{count} triangles, round {round}");
            total += found.len();
        }
    }
    assert!(total > 1000);
}

#[test]
fn a_ray_through_a_shared_edge_or_corner_hits_exactly_one_triangle() {
    const SIDE: usize = 12;
    let mut random = Rng::with_seed(2);
    for (jitter, scale) in [
        (0.0, 1.0),
        (0.2, 1.0),
        (0.2, 1e-12),
        (0.2, 1e12),
        (0.0, 0.1),
    ] {
        let corners: Vec<Vector> = (0..SIDE * SIDE)
            .map(|at| {
                between(
                    point(&mut random, jitter),
                    [(at % SIDE) as f32, (at / SIDE) as f32, 0.0],
                )
            })
            .map(|corner| corner.map(|it| it * scale))
            .collect();
        let cells = || (0..SIDE * (SIDE - 1)).filter(|at| at % SIDE < SIDE - 1);
        let triangles: Vec<[Vector; 3]> = cells()
            .flat_map(|at| [[at, at + 1, at + SIDE], [at + SIDE, at + 1, at + SIDE + 1]])
            .map(|triangle| triangle.map(|at| corners[at]))
            .collect();
        let scene = Scene::new(&triangles, &[0.0]);
        for at in cells().filter(|at| at % SIDE > 0 && at / SIDE > 0) {
            for other in [at, at + 1, at + SIDE, at + SIDE - 1] {
                let target: Vector =
                    std::array::from_fn(|axis| (corners[at][axis] + corners[other][axis]) / 2.0);
                let is_on_rim = other % SIDE == 0 && other / SIDE == SIDE - 1;
                let [x, y, _] = point(&mut random, 1.0);
                for step in [
                    [0.0, 0.0, 1.0],
                    [0.0, 0.0, -9.0],
                    [x, y, 5.0],
                    [x * 300.0, y * 300.0, -2000.0],
                ] {
                    let origin = between(step.map(|it| it * scale), target);
                    let hits = scene.candidates(origin, between(origin, target));
                    assert!(
                        is_on_rim || hits.len() == 1,
                        "{hits:?} from {origin:?} to {target:?}"
                    );
                }
            }
        }
    }
}

#[test]
fn no_arrangement_of_triangles_outgrows_the_promised_size_or_the_stack() {
    let at = |x: f32, size: f32| [[x, 0.0, 0.0], [x, size, 0.0], [x, 0.0, size]];
    let arrangements: [&dyn Fn(f32) -> [Vector; 3]; 5] = [
        &|_| at(1.0, 1.0),
        &|index| at(index, 1.0),
        &|index| at(1.0, index + 1.0),
        &|index| at(1.02f32.powf(index), 1.0),
        &|index| at(1.0, 1.01f32.powf(index)),
    ];
    for arrangement in arrangements {
        let triangles: Vec<_> = (0..4000).map(|index| arrangement(index as f32)).collect();
        let scene = Scene::new(&triangles, &[0.0]);
        let header = Header::of(&scene.bottom).expect("the structure fits its memory");
        let tree = Tree::open(scene.bottom.view()).unwrap();
        let parent = |&number: &u32| {
            (number > 0).then(|| Link(tree.node(number).unwrap().word(node::LINK)).node())
        };
        for number in 0..header.node_count {
            assert!(std::iter::successors(Some(number), parent).count() <= DEPTH);
        }
        let hits = scene.candidates([-1.0, 0.25, 0.25], [1.0, 0.0, 0.0]);
        assert_eq!(hits.len(), triangles.len());
    }
}

#[test]
fn rays_updates_and_copies_end_whatever_a_structure_is_overwritten_with() {
    let mut random = Rng::with_seed(3);
    let triangles = soup(&mut random, 150);
    let mut total = 0;
    for _ in 0..300 {
        let scene = Scene::new(&triangles, &[0.1; 12]);
        for memory in [&scene.bottom, &scene.top] {
            let words = Header::of(memory).unwrap().size() / 4;
            for _ in 0..1 << random.u32(..9) {
                let mut word = [0; 4];
                memory.read(4 * random.u64(..words), &mut word);
                let word = match random.u8(..4) {
                    0 => random.u32(..).to_ne_bytes(),
                    1 => random.u32(..40).to_ne_bytes(),
                    2 => (random.u32(4..8) << 29 | random.u32(..150)).to_ne_bytes(),
                    _ => word,
                };
                memory.write(4 * random.u64(..words), &word);
            }
        }
        // `candidates` asserts that none comes twice, which bounds their number.
        let mut trace = || {
            scene
                .candidates(point(&mut random, 1.0), point(&mut random, 1.0))
                .len()
        };
        total += trace() + trace();
        _ = scene.update(&triangles);
        total += trace();
        if let Ok(serialized) = serialize(&scene.top) {
            let inputs = &mut Given {
                bytes: serialized.as_bytes(),
                space: &scene.space,
            };
            deserialize(inputs, 1, &scene.top).unwrap();
        }
        reach(&scene.space, scene.top.address());
    }
    assert!(total > 300);
}
