//! Ray queries. A query is the words of a [`RayQuery`] in local memory, and an acceleration
//! structure is the two words of its device address.

use hornito_base::{Result, invalid};
use hornito_ir::{
    Access, Builder, Call, Intersection, Kind, RayDetail, RayOp, RayQuery, Space, Ty, Value,
    Values, build, ray_state as state,
};
use hornito_spirv::{Id, Instruction, Op};

use super::pointer::Pointer;
use super::types::Shape;
use super::{Handler, Lowering};

pub(super) fn handler(op: Op) -> Option<Handler> {
    use RayDetail::*;
    Some(match op {
        Op::ConvertUToAccelerationStructureKHR => |l, i| {
            let address = l.scalars(i.operand(0))?;
            let words = l.b.words(&address);
            l.define(i, words)
        },
        Op::RayQueryInitializeKHR => |l, i| l.initialize_query(i),
        Op::RayQueryProceedKHR => |l, i| l.proceed(i),
        Op::RayQueryTerminateKHR => |l, i| {
            let (pointer, query) = l.query(i)?;
            l.check_unfinished(&query);
            let terminated = l.b.word(state::TERMINATED);
            let state = build!(l.b, Or({ query.candidate.state }, terminated));
            l.store_query_words(&pointer, 0, &[state]);
            Ok(())
        },
        Op::RayQueryConfirmIntersectionKHR => |l, i| l.commit(i, None),
        Op::RayQueryGenerateIntersectionKHR => |l, i| {
            let [t] = l.query_operand(i.operand(1))?;
            l.commit(i, Some(t))
        },
        Op::RayQueryGetRayTMinKHR => |l, i| l.get_of_ray(i, |query| vec![query.t_min]),
        Op::RayQueryGetRayFlagsKHR => |l, i| l.get_of_ray(i, |query| vec![query.flags]),
        Op::RayQueryGetWorldRayOriginKHR => |l, i| l.get_of_ray(i, |query| query.origin.into()),
        Op::RayQueryGetWorldRayDirectionKHR => {
            |l, i| l.get_of_ray(i, |query| query.direction.into())
        }
        Op::RayQueryGetIntersectionTypeKHR => |l, i| {
            let chosen = l.intersection(i)?;
            let kind = kind_of(&mut l.b, &chosen.intersection);
            if chosen.is_committed {
                return l.define_answer(i, &[kind], &chosen, Wanted::Nothing);
            }
            // Candidates have no kind for "none", so theirs are numbered from the triangle on.
            let kind = build!(l.b, UShr(kind, 1));
            l.define_answer(i, &[kind], &chosen, Wanted::Any)
        },
        Op::RayQueryGetIntersectionTKHR => |l, i| {
            let chosen = l.intersection(i)?;
            // Vulkan bounds a generated hit by the committed `t`, so shaders read that while nothing
            // is committed too.
            let wanted = if chosen.is_committed {
                Wanted::Nothing
            } else {
                Wanted::Kind(state::TRIANGLE)
            };
            l.define_answer(i, &[chosen.intersection.t], &chosen, wanted)
        },
        Op::RayQueryGetIntersectionBarycentricsKHR => |l, i| {
            let chosen = l.intersection(i)?;
            let wanted = Wanted::Kind(state::TRIANGLE);
            l.define_answer(i, &chosen.intersection.barycentrics, &chosen, wanted)
        },
        Op::RayQueryGetIntersectionFrontFaceKHR => |l, i| {
            let chosen = l.intersection(i)?;
            let is_front = has_state(&mut l.b, &chosen.intersection, state::FRONT_FACE);
            l.define_answer(i, &[is_front], &chosen, Wanted::Kind(state::TRIANGLE))
        },
        Op::RayQueryGetIntersectionCandidateAABBOpaqueKHR => |l, i| {
            let chosen = Chosen::new(l.query(i)?.1, false);
            let is_opaque = has_state(&mut l.b, &chosen.intersection, state::OPAQUE);
            l.define_answer(i, &[is_opaque], &chosen, Wanted::Kind(state::BOX))
        },
        Op::RayQueryGetIntersectionInstanceCustomIndexKHR => |l, i| l.fetch_detail(i, CustomIndex),
        Op::RayQueryGetIntersectionInstanceIdKHR => |l, i| l.fetch_detail(i, InstanceIndex),
        Op::RayQueryGetIntersectionInstanceShaderBindingTableRecordOffsetKHR => {
            |l, i| l.fetch_detail(i, RecordOffset)
        }
        Op::RayQueryGetIntersectionGeometryIndexKHR => |l, i| l.fetch_detail(i, GeometryIndex),
        Op::RayQueryGetIntersectionPrimitiveIndexKHR => |l, i| l.fetch_detail(i, PrimitiveIndex),
        Op::RayQueryGetIntersectionObjectRayOriginKHR => |l, i| l.fetch_detail(i, ObjectPoint),
        Op::RayQueryGetIntersectionObjectRayDirectionKHR => {
            |l, i| l.fetch_detail(i, ObjectDirection)
        }
        Op::RayQueryGetIntersectionObjectToWorldKHR => |l, i| l.fetch_detail(i, ObjectToWorld),
        Op::RayQueryGetIntersectionWorldToObjectKHR => |l, i| l.fetch_detail(i, WorldToObject),
        Op::RayQueryGetIntersectionTriangleVertexPositionsKHR => |l, i| l.fetch_detail(i, Vertices),
        _ => return None,
    })
}

/// The intersection that an instruction asks about.
struct Chosen {
    query: RayQuery<Value>,
    intersection: Intersection<Value>,
    is_committed: bool,
}

impl Chosen {
    fn new(query: RayQuery<Value>, is_committed: bool) -> Self {
        Self {
            query,
            intersection: if is_committed {
                query.committed
            } else {
                query.candidate
            },
            is_committed,
        }
    }
}

/// The intersection that there must be for an answer to be defined.
#[derive(Clone, Copy)]
enum Wanted {
    Nothing,
    Any,
    Kind(u32),
}

pub(super) fn kind_of(b: &mut Builder, intersection: &Intersection<Value>) -> Value {
    build!(b, And({ intersection.state }, { b.word(state::KIND) }))
}

pub(super) fn has_state(b: &mut Builder, intersection: &Intersection<Value>, bit: u32) -> Value {
    build!(
        b,
        INotEqual(And({ intersection.state }, { b.word(bit) }), 0)
    )
}

fn call(b: &mut Builder, op: RayOp, operands: &[Value]) -> Values {
    b.emit_parts(Kind::Call(Call::Ray(op)), operands, op.results())
}

/// The address in the descriptor `key`.
pub(super) fn structure_address(b: &mut Builder, key: Value) -> Values {
    call(b, RayOp::Address, &[key])
}

impl Lowering<'_> {
    /// The `N` words of an operand.
    fn query_operand<const N: usize>(&mut self, id: Id) -> Result<[Value; N]> {
        let words = self.array(id)?;
        if words.iter().any(|&word| self.b.ty(word) != Ty::Word) {
            return Err(invalid!("an operand of a ray query must have 32 bits"));
        }
        Ok(words)
    }

    fn query_pointer(&mut self, i: Instruction<'_>) -> Result<Pointer> {
        let pointer = self.pointer(i.operand(0))?;
        let is_query = matches!(self.types.get(pointer.target.ty)?.shape, Shape::RayQuery);
        if !is_query || pointer.space != Some(Space::Local) {
            return Err(invalid!(
                "the operand is no pointer to an invocation's own ray query"
            ));
        }
        Ok(pointer)
    }

    /// The operands that name a word of a query.
    fn query_word(&mut self, pointer: &Pointer, position: usize) -> [Value; 3] {
        let b = &mut self.b;
        let offset = build!(b, IAdd({ pointer.offset }, { b.word(4 * position as u32) }));
        [pointer.key, offset, b.word(0)]
    }

    /// The query that the first operand points to. The loads that nothing needs are dropped later.
    fn query(&mut self, i: Instruction<'_>) -> Result<(Pointer, RayQuery<Value>)> {
        let pointer = self.query_pointer(i)?;
        let query = RayQuery::from_words(|position| {
            let place = self.query_word(&pointer, position);
            self.b
                .emit(Kind::Load(Access::new(Space::Local, 4)), Ty::Word, &place)
        });
        Ok((pointer, query))
    }

    fn store_query_words(&mut self, pointer: &Pointer, first: usize, words: &[Value]) {
        for (position, &word) in (first..).zip(words) {
            let [key, offset, base] = self.query_word(pointer, position);
            let store = Kind::Store(Access::new(Space::Local, 4));
            self.b.emit(store, Ty::Void, &[key, offset, base, word]);
        }
    }

    fn initialize_query(&mut self, i: Instruction<'_>) -> Result<()> {
        let pointer = self.query_pointer(i)?;
        let [flags] = self.query_operand(i.operand(2))?;
        let [cull_mask] = self.query_operand(i.operand(3))?;
        let [t_min] = self.query_operand(i.operand(5))?;
        let [t_max] = self.query_operand(i.operand(7))?;
        let zero = self.b.word(0);
        let none = Intersection::from_words(|_| zero);
        let query = RayQuery {
            candidate: none,
            committed: Intersection { t: t_max, ..none },
            structure: self.query_operand(i.operand(1))?,
            flags,
            cull_mask,
            origin: self.query_operand(i.operand(4))?,
            t_min,
            direction: self.query_operand(i.operand(6))?,
        };
        self.check_ray(&query);
        self.store_query_words(&pointer, 0, &query.words());
        Ok(())
    }

    fn proceed(&mut self, i: Instruction<'_>) -> Result<()> {
        let (pointer, query) = self.query(i)?;
        self.check_unfinished(&query);
        let results = call(&mut self.b, RayOp::Proceed, &query.words());
        self.store_query_words(&pointer, 0, &results);
        let candidate = Intersection::from_words(|position| results[position]);
        let goes_on = has_state(&mut self.b, &candidate, state::KIND);
        self.define(i, Values::from_slice(&[goes_on]))
    }

    /// Commits the candidate: a triangle, or a box in which the shader has found a hit at
    /// `generated`. Nothing happens to one of the other kind, or out of the ray's range.
    fn commit(&mut self, i: Instruction<'_>, generated: Option<Value>) -> Result<()> {
        let (pointer, query) = self.query(i)?;
        let b = &mut self.b;
        let t = generated.unwrap_or(query.candidate.t);
        let wanted = b.word(generated.map_or(state::TRIANGLE, |_| state::BOX));
        let has_kind = build!(b, IEqual({ kind_of(b, &query.candidate) }, wanted));
        let is_in_range = build!(
            b,
            BoolAnd(
                FLessEqual({ query.t_min }, t),
                FLessEqual(t, { query.committed.t })
            )
        );
        let commits = build!(b, BoolAnd(has_kind, is_in_range));
        let hit = Intersection {
            t,
            ..query.candidate
        };
        let words: Values = (hit.words().into_iter().zip(query.committed.words()))
            .map(|(new, old)| build!(b, Select(commits, new, old)))
            .collect();
        self.check_commit(&query, generated, has_kind, is_in_range);
        self.store_query_words(&pointer, Intersection::<Value>::WORDS, &words);
        Ok(())
    }

    fn get_of_ray(
        &mut self,
        i: Instruction<'_>,
        get: fn(&RayQuery<Value>) -> Vec<Value>,
    ) -> Result<()> {
        let (_, query) = self.query(i)?;
        self.define(i, get(&query).into())
    }

    fn intersection(&mut self, i: Instruction<'_>) -> Result<Chosen> {
        let (_, query) = self.query(i)?;
        Ok(Chosen::new(query, self.constant(i.operand(1))? != 0))
    }

    fn fetch_detail(&mut self, i: Instruction<'_>, detail: RayDetail) -> Result<()> {
        let chosen = self.intersection(i)?;
        let [low, high] = chosen.query.structure;
        let [x, y, z] = match detail {
            RayDetail::ObjectPoint => chosen.query.origin,
            RayDetail::ObjectDirection => chosen.query.direction,
            _ => [self.b.word(0); 3],
        };
        let Intersection {
            instance,
            primitive,
            ..
        } = chosen.intersection;
        let operands = [low, high, instance, primitive, x, y, z];
        let mut words = call(&mut self.b, RayOp::Fetch(detail), &operands);
        if detail != RayDetail::Vertices {
            return self.define_answer(i, &words, &chosen, Wanted::Any);
        }
        if let Some(is_allowed) = words.pop() {
            let is_forbidden = build!(self.b, IEqual(is_allowed, 0));
            self.mark_undefined_answer(&mut words, is_forbidden);
        }
        self.define_answer(i, &words, &chosen, Wanted::Kind(state::TRIANGLE))
    }

    fn define_answer(
        &mut self,
        i: Instruction<'_>,
        answer: &[Value],
        chosen: &Chosen,
        wanted: Wanted,
    ) -> Result<()> {
        let b = &mut self.b;
        let kind = kind_of(b, &chosen.intersection);
        let is_undefined = match wanted {
            Wanted::Nothing => b.boolean(false),
            Wanted::Any => build!(b, IEqual(kind, { b.word(state::NONE) })),
            Wanted::Kind(wanted) => build!(b, INotEqual(kind, { b.word(wanted) })),
        };
        let mut answer = Values::from_slice(answer);
        self.mark_undefined_answer(&mut answer, is_undefined);
        self.define(i, answer)
    }
}
