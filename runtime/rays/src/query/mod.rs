//! Finds a ray's intersections, one after another, by the rules of Vulkan's "Ray Traversal".

mod details;
mod ray;
mod walk;

use hornito_base::address::split;
use hornito_ir::{Intersection, RayQuery, ray_flags as flag, ray_state as state};
use hornito_memory::ByteView;

pub use self::details::describe;
use self::ray::{Ray, Shear};
use self::walk::{Stack, Walk};
use crate::layout::{Content, Instance, Primitive, Tree, instance, long, primitive};

type Query = RayQuery<u32>;

/// Runs the ray queries of one thread.
pub struct Tracer<'a, F> {
    /// Gives the bytes of the allocation with a number, which are empty if there is none.
    allocation: F,
    /// The latest top-level structure, with its address.
    top: Option<(u64, Tree<'a>)>,
    top_stack: Stack,
    bottom_stack: Stack,
}

#[inline(always)]
fn open<'a>(allocation: &mut impl FnMut(u32) -> ByteView<'a>, address: u64) -> Option<Tree<'a>> {
    let (slot, offset) = split(address)?;
    let whole = allocation(slot);
    Tree::open(whole.part(offset as usize, whole.size().checked_sub(offset as usize)?)?)
}

/// The structure of an instance.
#[inline(always)]
fn open_bottom<'a>(
    allocation: &mut impl FnMut(u32) -> ByteView<'a>,
    item: Instance<'_>,
) -> Option<Tree<'a>> {
    open(allocation, long(item.words(instance::ADDRESS)))
        .filter(|tree| tree.content != Content::Instances)
}

/// Why a query stops going through primitives before their end.
enum Pause {
    /// The shader must judge this.
    Candidate(Intersection<u32>),
    FirstHit,
}

impl<'a, F: FnMut(u32) -> ByteView<'a>> Tracer<'a, F> {
    pub fn new(allocation: F) -> Self {
        Self {
            allocation,
            top: None,
            top_stack: Stack::default(),
            bottom_stack: Stack::default(),
        }
    }

    #[inline(always)]
    fn open_top(&mut self, address: u64) -> Option<Tree<'a>> {
        if self.top.is_none_or(|(known, _)| known != address) {
            let tree = open(&mut self.allocation, address)?;
            self.top = (tree.content == Content::Instances).then_some((address, tree));
        }
        self.top.map(|(_, tree)| tree)
    }

    /// Goes on to the next candidate, and commits the opaque triangles on the way. An address that
    /// has no top-level structure gives no intersections.
    pub fn proceed(&mut self, query: &mut Query) {
        let has_ended = query.candidate.state & (state::TERMINATED | state::FINISHED) != 0
            || query.flags & flag::TERMINATE_ON_FIRST_HIT != 0
                && query.committed.state != state::NONE;
        let pause = if has_ended { None } else { self.search(query) };
        query.candidate = match pause {
            Some(Pause::Candidate(candidate)) => candidate,
            Some(Pause::FirstHit) | None => Intersection {
                state: state::FINISHED,
                ..Intersection::default()
            },
        };
    }

    #[inline(always)]
    fn search(&mut self, query: &mut Query) -> Option<Pause> {
        let top = self.open_top(long(query.structure))?;
        let vector = bytemuck::cast::<[u32; 3], [f32; 3]>;
        let t_min = f32::from_bits(query.t_min);
        let ray = Ray::new(vector(query.origin), vector(query.direction), t_min)?;
        let latest = Some(query.candidate).filter(|it| it.state & state::KIND != state::NONE);
        let after = latest.map(|it| it.instance);
        let mut instances = Walk::new(top, &ray, &mut self.top_stack, after, t_max(query));
        let mut after = latest.map(|it| it.primitive);
        let mut resumed = latest.and_then(|it| Some((it.instance, top.item(it.instance)?)));
        loop {
            let (position, item): (u32, Instance<'_>) = match resumed.take() {
                Some(resumed) => resumed,
                None => instances.next(t_max(query))?,
            };
            let after = after.take();
            if item.word(instance::MASK) >> 24 & query.cull_mask != 0
                && let Some(tree) = open_bottom(&mut self.allocation, item)
                && let Some(ray) = ray.in_instance(item)
            {
                let visit = Visit {
                    tree,
                    ray,
                    instance: position,
                    flags: item.word(instance::FLAGS),
                };
                if let Some(pause) = visit.run(query, &mut self.bottom_stack, after) {
                    return Some(pause);
                }
            }
        }
    }
}

#[inline(always)]
fn t_max(query: &Query) -> f32 {
    f32::from_bits(query.committed.t)
}

/// A ray's way through one instance.
struct Visit<'a> {
    tree: Tree<'a>,
    ray: Ray,
    /// The instance's position, and its word [`instance::FLAGS`].
    instance: u32,
    flags: u32,
}

impl Visit<'_> {
    /// Goes through the primitives, or those `after` one of them.
    #[inline(always)]
    fn run(&self, query: &mut Query, stack: &mut Stack, after: Option<u32>) -> Option<Pause> {
        let has_triangles = self.tree.content == Content::Triangles;
        let skip = if has_triangles {
            flag::SKIP_TRIANGLES
        } else {
            flag::SKIP_BOXES
        };
        if query.flags & skip != 0 {
            return None;
        }
        let shear = Shear::new(&self.ray);
        let mut primitives = Walk::new(self.tree, &self.ray, stack, after, t_max(query));
        loop {
            let (position, item) = primitives.next(t_max(query))?;
            let found = if has_triangles {
                self.triangle(query, &shear, item)
            } else {
                self.ray
                    .meets_box(item, t_max(query))
                    .then_some(Intersection {
                        state: state::BOX,
                        ..Intersection::default()
                    })
            };
            let Some(mut found) = found else {
                continue;
            };
            let geometry = item.word(primitive::GEOMETRY);
            let is_opaque = self.is_opaque(query.flags, geometry);
            let cull = if is_opaque {
                flag::CULL_OPAQUE
            } else {
                flag::CULL_NO_OPAQUE
            };
            if query.flags & cull != 0 || geometry & primitive::IS_DEGENERATE != 0 {
                continue;
            }
            found.state |= if is_opaque { state::OPAQUE } else { 0 };
            found.instance = self.instance;
            found.primitive = position;
            if !(has_triangles && is_opaque) {
                return Some(Pause::Candidate(found));
            }
            query.committed = found;
            if query.flags & flag::TERMINATE_ON_FIRST_HIT != 0 {
                return Some(Pause::FirstHit);
            }
        }
    }

    /// The intersection with a triangle, unless it is out of range or its face is culled.
    #[inline(always)]
    fn triangle(
        &self,
        query: &Query,
        shear: &Shear,
        item: Primitive<'_>,
    ) -> Option<Intersection<u32>> {
        let crossing = shear.cross(item)?;
        let is_front = crossing.is_front != (self.flags & instance::FLIP_FACING != 0);
        let cull = if is_front {
            flag::CULL_FRONT_FACING
        } else {
            flag::CULL_BACK_FACING
        };
        let is_culled = query.flags & cull != 0 && self.flags & instance::CULL_DISABLE == 0;
        let is_in_range = self.ray.t_min < crossing.t && crossing.t < t_max(query);
        (is_in_range && !is_culled).then_some(Intersection {
            state: state::TRIANGLE | if is_front { state::FRONT_FACE } else { 0 },
            t: crossing.t.to_bits(),
            barycentrics: bytemuck::cast(crossing.barycentrics),
            ..Intersection::default()
        })
    }

    /// The ray overrides the instance, which overrides the geometry.
    #[inline(always)]
    fn is_opaque(&self, ray_flags: u32, geometry: u32) -> bool {
        if ray_flags & (flag::OPAQUE | flag::NO_OPAQUE) != 0 {
            ray_flags & flag::OPAQUE != 0
        } else if self.flags & (instance::FORCE_OPAQUE | instance::FORCE_NO_OPAQUE) != 0 {
            self.flags & instance::FORCE_OPAQUE != 0
        } else {
            geometry & primitive::IS_OPAQUE != 0
        }
    }
}
