//! Drops the checks that others cover or that cannot fail, and sums up the accesses for the shadow memory.
//!
//! A read of shared memory cannot race unless a write to its variable follows one of the same barriers as it does.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::{Call, Function, ImageOp, Input, Kind, Plan, Probe, Scope, SiteId, Space, Touch, Ty, Value};

pub(super) fn run(function: &mut Function) {
    begin(function);
    drop_repeats(function);
    let phases = phases(function);
    let shared_bytes = |function: &Function, value: Value| {
        let key = function.constant(function[value].args[0]);
        let variable = key.and_then(|key| function.context.shared.get(key as usize));
        variable.map_or((0, u32::MAX), |it| (it.offset, it.offset + it.size))
    };
    let mut plan = Plan { shared_grain: 2, device_grain: 2, written: Some(Vec::new()), ..Plan::default() };
    let mut written_in: FxHashMap<(u32, u32), u128> = FxHashMap::default();
    for &(value, phase) in &phases {
        let Some(touch) = touch_of(&mut function[value].kind).copied().filter(|it| it.writes) else { continue };
        let grain = u32::from(touch.size).checked_ilog2().unwrap_or(2);
        if touch.space == Space::Shared {
            plan.shared_grain = plan.shared_grain.min(grain);
            *written_in.entry(shared_bytes(function, value)).or_default() |= phase;
            continue;
        }
        plan.device_grain = plan.device_grain.min(grain);
        plan.releases |= touch.atomic.is_some();
        match (function.constant(function[value].args[0]), &mut plan.written) {
            (Some(key), Some(keys)) if touch.space == Space::Storage => keys.push(key as u32),
            _ => plan.written = None,
        }
    }
    plan.written.iter_mut().for_each(|keys| {
        keys.sort_unstable();
        keys.dedup();
    });
    let mut numbers = FxHashMap::default();
    for (value, phase) in phases {
        let ((start, end), site) = (shared_bytes(function, value), function[value].site);
        let Some(touch) = touch_of(&mut function[value].kind).filter(|it| it.racer != Touch::HARMLESS) else {
            continue;
        };
        let meets_write =
            written_in.iter().any(|(&(from, to), phases)| from < end && start < to && phases & phase != 0);
        touch.racer = match touch.space {
            Space::Shared if !meets_write && touch.atomic.is_none() => Touch::HARMLESS,
            _ => *numbers.entry(site).or_insert_with(|| {
                if plan.racers.len() == Plan::MOST_RACERS {
                    return Touch::HARMLESS;
                }
                plan.racers.push(site);
                plan.racers.len() as u16 - 1
            }),
        };
    }
    function.context.plan = Some(Arc::new(plan));
}

/// Tells the probes of each batch which workgroups it holds.
fn begin(function: &mut Function) {
    let site = SiteId::default();
    let first = [0, 1, 2].map(|axis| function.add(Kind::Input(Input::FirstWorkgroup(axis)), Ty::Word, &[], site));
    let probe = function.add(Kind::Call(Call::Probe(Probe::Begin)), Ty::Void, &first, site);
    function.blocks[1].body.insert(0, probe);
}

fn touch_of(kind: &mut Kind) -> Option<&mut Touch> {
    match kind {
        Kind::Call(Call::Probe(Probe::Access(touch))) => Some(touch),
        Kind::Call(Call::Probe(Probe::Texel(call, touch))) => {
            matches!(call.op, ImageOp::Read { .. } | ImageOp::Write).then_some(touch)
        }
        _ => None,
    }
}

/// Within a block, a condition is tested once.
fn drop_repeats(function: &mut Function) {
    let (homes, mut tested) = (function.homes(), FxHashSet::default());
    function.retain(|value, inst| match inst.kind {
        Kind::Call(Call::Probe(probe)) if probe.is_conditional() => {
            tested.insert((homes[value.index()], probe, inst.args.clone()))
        }
        _ => true,
    });
}

/// Each probe of an access, with the set of the workgroup barriers that can be the last before it. Barriers share
/// the 128 members in turn, and the start of the shader is member 0.
fn phases(function: &Function) -> Vec<(Value, u128)> {
    let mut entries = vec![0u128; function.blocks.len()];
    entries[0] = 1;
    loop {
        let (mut accesses, mut barriers, mut changed) = (Vec::new(), 0, false);
        for (id, block) in function.blocks.iter().enumerate() {
            let mut phase = entries[id];
            for &value in &block.body {
                match function[value].kind {
                    Kind::Barrier(barrier) if barrier.execution >= Scope::Workgroup => {
                        barriers += 1;
                        phase = 1 << (barriers % u128::BITS);
                    }
                    Kind::Call(Call::Probe(Probe::Access(_) | Probe::Texel(..))) => accesses.push((value, phase)),
                    _ => {}
                }
            }
            for edge in block.exit.edges() {
                changed |= edge.target <= id && phase & !entries[edge.target] != 0;
                entries[edge.target] |= phase;
            }
        }
        if !changed {
            return accesses;
        }
    }
}
