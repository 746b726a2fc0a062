//! The cases, one module for each area. A case's name starts with its area.

mod api;
mod atomic;
mod builtin;
mod check;
mod compiled;
mod control;
mod cooperative;
mod devices;
mod differential;
mod encodings;
mod image;
mod memory;
mod module;
mod ops;
mod precision;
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
        builtin::cases,
        module::cases,
        subgroup::cases,
        atomic::cases,
        image::cases,
        cooperative::cases,
        encodings::cases,
        devices::cases,
        precision::cases,
        check::cases,
    ];
    areas.into_iter().flat_map(|area| area()).collect()
}
