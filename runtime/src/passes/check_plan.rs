//! Drops the checks that others cover or that cannot fail, and sums up the accesses for the shadow memory.
//!
//! An access to shared memory cannot race unless one that it conflicts with, to the same variable, follows one of the
//! same barriers as it does.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::{Call, Function, ImageOp, Input, Kind, Op, Plan, Probe, Scope, SiteId, Space, Touch, Ty, Value};

pub(super) fn run(function: &mut Function) {
    begin(function);
    drop_repeats(function);
    let phases = phases(function);
    // Variables overlap only if they start at the same byte.
    let shared_start = |function: &Function, value: Value| {
        let variable = key_of(function, value).and_then(|key| function.context.shared.get(key as usize));
        variable.map(|it| it.offset)
    };
    let mut plan = Plan { shared_grain: 2, device_grain: 2, written: Some(Vec::new()), ..Plan::default() };
    // The phases that have an access to each shared variable, to an unknown one, and to any.
    let (mut accessed_in, mut anywhere) = (FxHashMap::<Option<u32>, Phases>::default(), Phases::default());
    let (mut has_atomics, mut has_fences) = (false, function.body().any(|value| is_fence(function[value].kind)));
    for &(value, phase) in &phases {
        let Some(touch) = touch_of(&mut function[value].kind).copied() else { continue };
        has_atomics |= touch.atomic.is_some();
        has_fences |= touch.atomic.is_some_and(|it| it.releases());
        if touch.space == Space::Shared && touch.racer != Touch::HARMLESS {
            for phases in [accessed_in.entry(shared_start(function, value)).or_default(), &mut anywhere] {
                phases.0[usize::from(touch.writes)][usize::from(touch.atomic.is_some())] |= phase;
            }
        }
        if !touch.writes {
            continue;
        }
        let grain = u32::from(touch.size).checked_ilog2().unwrap_or(2);
        if touch.space == Space::Shared {
            plan.shared_grain = plan.shared_grain.min(grain);
            continue;
        }
        plan.device_grain = plan.device_grain.min(grain);
        match (key_of(function, value), &mut plan.written) {
            (Some(key), Some(keys)) if touch.space == Space::Storage => keys.push(key as u32),
            _ => plan.written = None,
        }
    }
    plan.releases = has_atomics && has_fences;
    plan.written.iter_mut().for_each(|keys| {
        keys.sort_unstable();
        keys.dedup();
    });
    let mut numbers = FxHashMap::default();
    for &(value, phase) in &phases {
        let (start, site) = (shared_start(function, value), function[value].site);
        let Some(touch) = touch_of(&mut function[value].kind).filter(|it| it.racer != Touch::HARMLESS) else {
            continue;
        };
        let others =
            if start.is_some() { [start, None].map(|it| accessed_in.get(&it)) } else { [Some(&anywhere), None] };
        let meets_conflict = others.into_iter().flatten().any(|it| it.conflicting(touch) & phase != 0);
        touch.racer = match touch.space {
            Space::Shared if !meets_conflict => Touch::HARMLESS,
            _ => *numbers.entry(site).or_insert_with(|| {
                if plan.racers.len() == Plan::MOST_RACERS {
                    return Touch::HARMLESS;
                }
                plan.racers.push(site);
                plan.racers.len() as u16 - 1
            }),
        };
    }
    guard(function, &plan);
    function.context.plan = Some(Arc::new(plan));
}

/// The phases that have an access, by whether it writes and then by whether it is atomic.
#[derive(Default)]
struct Phases([[u128; 2]; 2]);

impl Phases {
    fn conflicting(&self, touch: &Touch) -> u128 {
        let of = |[plain, atomic]: [u128; 2]| plain | if touch.atomic.is_some() { 0 } else { atomic };
        of(self.0[1]) | if touch.writes { of(self.0[0]) } else { 0 }
    }
}

/// Whether an instruction can make an atomic order more than a workgroup's barrier does.
fn is_fence(kind: Kind) -> bool {
    matches!(kind, Kind::Barrier(it) if it.execution < Scope::Workgroup || it.ordering.covers_device_memory())
}

fn key_of(function: &Function, probe: Value) -> Option<u64> {
    let is_access = matches!(function[probe].kind, Kind::Call(Call::Probe(Probe::Access(_))));
    is_access.then(|| function.constant(function[probe].args[1])).flatten()
}

/// Lets the shader test an access to a buffer against its bounds, where that may be all there is to do.
fn guard(function: &mut Function, plan: &Plan) {
    let mut limits = FxHashMap::default();
    for id in 1..function.blocks.len() {
        for value in std::mem::take(&mut function.blocks[id].body) {
            let site = function[value].site;
            if let Kind::Call(Call::Probe(Probe::Access(touch @ Touch { atomic: None, .. }))) = function[value].kind
                && matches!(touch.space, Space::Storage | Space::Uniform)
                && let Some(key) = key_of(function, value)
                && let may_race = touch.racer != Touch::HARMLESS
                && !(may_race && plan.written.as_ref().is_none_or(|keys| keys.binary_search(&(key as u32)).is_ok()))
            {
                let (probe, args) = (Probe::Limit { size: touch.size, may_race }, function[value].args.clone());
                let limit = *limits.entry((key, probe)).or_insert_with(|| {
                    let limit = function.add(Kind::Call(Call::Probe(probe)), Ty::Word, &args[1..2], site);
                    function.blocks[0].body.push(limit);
                    limit
                });
                let matters = function.add(Kind::Op(Op::ULessEqual), Ty::Bool, &[limit, args[2]], site);
                function.blocks[id].body.push(matters);
                function[value].args[0] = matters;
            }
            function.blocks[id].body.push(value);
        }
    }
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
        Kind::Call(Call::Probe(probe)) if probe.is_conditional() && !matches!(probe, Probe::Access(_)) => {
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
