//! The ways to launch work other than binding a pipeline and dispatching it.

mod addresses;
mod conditions;
pub(super) mod generated;
pub(super) mod rig;
mod shader_objects;

use crate::harness::Case;

pub fn cases() -> Vec<Case> {
    let areas = [
        shader_objects::cases,
        conditions::cases,
        generated::cases,
        addresses::cases,
    ];
    areas.into_iter().flat_map(|area| area()).collect()
}
