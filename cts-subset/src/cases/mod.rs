//! The cases, one module for each area. A case's name starts with its area.

mod api;
mod atomic;
mod builtin;
mod check;
mod compiled;
mod control;
mod cooperative;
mod derivatives;
mod devices;
mod differential;
mod encodings;
mod image;
mod launch;
mod memory;
mod module;
mod ops;
mod precision;
mod rays;
mod render_pass;
mod stored;
mod subgroup;

use crate::harness::Case;

pub fn all() -> Vec<Case> {
    let areas = [
        api::cases,
        ops::cases,
        control::cases,
        differential::cases,
        compiled::cases,
        memory::cases,
        stored::cases,
        builtin::cases,
        module::cases,
        subgroup::cases,
        derivatives::cases,
        launch::cases,
        atomic::cases,
        image::cases,
        render_pass::cases,
        rays::cases,
        cooperative::cases,
        encodings::cases,
        devices::cases,
        precision::cases,
        check::cases,
    ];
    areas.into_iter().flat_map(|area| area()).collect()
}
