//! What an instruction can be, apart from the rows of the op table. All of it is plain data.

mod blame;
mod claim;
mod hook;
mod image;
mod kind;
mod memory_model;
mod probe;
mod product;
mod progress;
mod ray;
mod rules;
mod site;

pub use self::blame::{Blame, Cause, Components, Hidden, Numeral};
pub use self::claim::{Claim, ClaimedAccess, Guard, Parameter, Term, TermId};
pub use self::hook::{AccessKind, Hook};
pub use self::image::{CUBE_FACES, Dimension, ImageCall, ImageOp, ImageOperand, RESIDENT};
pub use self::kind::{
    Access, Atomic, Barrier, Call, ELEMENT_BITS, Effects, Input, Kind, Memories, Ordering, Scope,
    Space, Subgroup, descriptor_key, descriptor_of,
};
pub use self::memory_model::{Fence, Model, Orders, Scopes, Storage, Track, TrackPlan};
pub use self::probe::{Cover, FirstWrite, Handover, Origin, Plan, Probe, Racer, Sink, Touch};
pub use self::product::{Deal, Product};
pub use self::progress::{Progress, Wait};
pub use self::ray::{Intersection, RayDetail, RayOp, RayQuery, ray_flags, ray_state};
pub use self::rules::Rule;
pub use self::site::{Site, SiteId};
