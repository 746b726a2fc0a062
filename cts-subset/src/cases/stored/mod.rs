//! Descriptors that the app stores in device memory: descriptor buffers and descriptor heaps.

mod both;
mod buffers;
pub(super) mod calls;
pub(super) mod describe;
mod direct;
mod mappings;
pub(super) mod table;

pub(super) use self::direct::{COPY_THROUGH_HEAP, run_direct};
use crate::harness::Case;

pub fn cases() -> Vec<Case> {
    let areas = [both::cases, buffers::cases, mappings::cases, direct::cases];
    let cases = areas.into_iter().flat_map(|area| area());
    cases.map(Case::newer_than_layer).collect()
}
