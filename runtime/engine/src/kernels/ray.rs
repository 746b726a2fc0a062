//! The instructions of ray queries that read an acceleration structure, one lane after another.

use hornito_ir::{RayOp, RayQuery, Space};
use hornito_memory::{ByteView, Descriptor};
use hornito_rays::Tracer;

use super::call::CallLanes;
use crate::program::Environment;

pub(super) fn perform(op: RayOp, lanes: CallLanes<'_, '_>, environment: &mut Environment<'_>) {
    match op {
        RayOp::Address => addresses(lanes, environment),
        RayOp::Proceed => {
            let query = |lane: usize| RayQuery::from_words(|at| lanes.args[at][lane]);
            if environment.launch.address_space.is_watched() {
                for lane in lanes.active.lanes() {
                    let [low, high] = query(lane).structure;
                    environment.reach_structure(u64::from(high) << 32 | u64::from(low));
                }
            }
            let mut tracer = tracer(environment);
            for lane in lanes.active.lanes() {
                let mut query = query(lane);
                tracer.proceed(&mut query);
                let words = [query.candidate.words(), query.committed.words()];
                scatter(words.as_flattened(), lanes.results, lane);
            }
        }
        RayOp::Fetch(detail) => {
            let mut tracer = tracer(environment);
            let words = &mut [0; RayOp::MOST_RESULTS][..lanes.results.len()];
            for lane in lanes.active.lanes() {
                tracer.fetch(
                    detail,
                    std::array::from_fn(|at| lanes.args[at][lane]),
                    words,
                );
                scatter(words, lanes.results, lane);
            }
        }
    }
}

fn tracer<'a>(environment: &'a mut Environment<'_>) -> Tracer<'a, impl FnMut(u32) -> ByteView<'a>> {
    // SAFETY: a region stays valid with its padding for as long as the environment lives, which is
    // longer than `'a`.
    Tracer::new(|slot| unsafe { ByteView::new(environment.region(Space::Address, slot)) })
}

#[inline(always)]
fn scatter(words: &[u32], results: &mut [&mut [u32]], lane: usize) {
    for (result, &word) in results.iter_mut().zip(words) {
        result[lane] = word;
    }
}

/// A descriptor that holds no structure gives the address 0.
fn addresses(lanes: CallLanes<'_, '_>, environment: &mut Environment<'_>) {
    let mut latest = None;
    let mut address = 0;
    for lane in lanes.active.lanes() {
        let key = lanes.args[0][lane];
        if latest.replace(key) != Some(key) {
            address = match *environment.image_descriptor(key) {
                Descriptor::AccelerationStructure(address) => address,
                _ => 0,
            };
        }
        lanes.results[0][lane] = address as u32;
        lanes.results[1][lane] = (address >> 32) as u32;
    }
}
