//! Merges neighbouring accesses within a block, so that their addresses are examined and bounded
//! once.
//!
//! Bytes outside a region read as zero one by one, so a merged access gives what its parts would
//! have.

use hornito_ir::{Access, Function, Kind, Op, Space, Ty, Value, Values};
use rustc_hash::FxHashMap;

use super::opt_addressing::displacement;

/// An access, with its position in its block and its constant offset.
#[derive(Clone, Copy)]
struct Neighbour {
    position: usize,
    offset: u32,
    access: Access,
}

/// What accesses must share to be merged: all of their address but the constant, and a stretch of
/// the block.
#[derive(PartialEq, Eq, Hash)]
struct Family {
    space: Space,
    shift: u8,
    /// The key, the index and the base, as far as they are values.
    address: [Option<Value>; 3],
    /// The position at which the stretch starts.
    last_write: usize,
}

/// The sets of two or more loads in `body` that lie within `span` bytes, with no write between
/// them. `describe` splits a load's address into values and a constant, or refuses the load.
fn neighbouring_loads(
    function: &Function,
    body: &[Value],
    span: u32,
    describe: impl Fn(Access, &[Value]) -> Option<([Option<Value>; 3], u32)>,
) -> Vec<Vec<Neighbour>> {
    let mut families: FxHashMap<Family, Vec<Neighbour>> = FxHashMap::default();
    let mut last_writes: FxHashMap<Space, usize> = FxHashMap::default();
    for (position, &value) in body.iter().enumerate() {
        let inst = &function[value];
        let clobbers = inst.kind.effects().clobbers;
        for (space, last_write) in &mut last_writes {
            if space.memory().overlaps(clobbers) {
                *last_write = position;
            }
        }
        if let Kind::Load(
            access @ Access {
                volatile: false, ..
            },
        ) = inst.kind
            && access.space != Space::Local
            && let Some((address, offset)) = describe(access, &inst.args)
        {
            let family = Family {
                space: access.space,
                shift: access.shift,
                address,
                last_write: *last_writes.entry(access.space).or_insert(position),
            };
            families.entry(family).or_default().push(Neighbour {
                position,
                offset,
                access,
            });
        }
    }
    let mut groups = Vec::new();
    for mut members in families.into_values().filter(|members| members.len() > 1) {
        members.sort_by_key(|member| member.offset as i32);
        let mut rest = &members[..];
        while let Some(first) = rest.first() {
            let fits = |member: &&Neighbour| {
                let distance = member.offset.wrapping_sub(first.offset);
                distance <= span - u32::from(member.access.size)
                    && distance.is_multiple_of(member.access.size.into())
            };
            let (group, later) = rest.split_at(rest.iter().take_while(fits).count());
            rest = later;
            groups.extend((group.len() > 1).then(|| group.to_vec()));
        }
    }
    groups.sort_by_key(|group: &Vec<Neighbour>| group[0].position);
    groups
}

/// Runs `merge` on each block. It may replace the instruction at any position by a list of others.
fn edit_blocks(
    function: &mut Function,
    mut merge: impl FnMut(&mut Function, &[Value], &mut FxHashMap<usize, Values>),
) {
    for id in 0..function.blocks.len() {
        let body = std::mem::take(&mut function.blocks[id].body);
        let mut edits = FxHashMap::default();
        merge(function, &body, &mut edits);
        let edited = |(position, &value)| {
            edits
                .remove(&position)
                .unwrap_or_else(|| Values::from_slice(&[value]))
        };
        function.blocks[id].body = body.iter().enumerate().flat_map(edited).collect();
    }
}

/// Turns accesses to neighbouring bytes and half words into one access to a word.
pub(super) fn widen(function: &mut Function) {
    edit_blocks(function, |function, body, edits| {
        let accesses: Vec<usize> = (0..body.len())
            .filter(|&at| touches_memory(function[body[at]].kind))
            .collect();
        let runs: Vec<_> = accesses
            .chunk_by(|&a, &b| narrow_follows(function, body[a], body[b]))
            .collect();
        for run in runs {
            pack_stores(function, body, run, edits);
        }
        let describe = |access: Access, args: &[Value]| {
            let (rest, offset) = displacement(function, args[1]);
            (access.size < 4).then_some(([Some(args[0]), rest, None], offset))
        };
        for group in neighbouring_loads(function, body, 4, describe) {
            let earliest = *group
                .iter()
                .min_by_key(|member| member.position)
                .unwrap_or(&group[0]);
            let inst = function[body[earliest.position]].clone();
            let back = function.add_word(group[0].offset.wrapping_sub(earliest.offset));
            let offset = function.add(
                Kind::Op(Op::IAdd),
                Ty::Word,
                &[inst.args[1], back],
                inst.site,
            );
            let load = Kind::Load(Access {
                size: 4,
                ..earliest.access
            });
            let word = function.add(
                load,
                Ty::Word,
                &[inst.args[0], offset, inst.args[2]],
                inst.site,
            );
            edits.insert(
                earliest.position,
                Values::from_slice(&[offset, word, body[earliest.position]]),
            );
            for member in &group {
                let field = [
                    member.offset.wrapping_sub(group[0].offset),
                    member.access.size.into(),
                ]
                .map(|bytes| function.add_word(8 * bytes));
                let inst = &mut function[body[member.position]];
                inst.kind = Kind::Op(Op::UBits);
                inst.args = Values::from_slice(&[word, field[0], field[1]]);
            }
        }
    });
}

/// Whether `next` stores the byte or half word after the one that `store` does. Buffers are left
/// alone: a word that straddles a region's end is dropped whole, and robust access promises them
/// more.
fn narrow_follows(function: &Function, store: Value, next: Value) -> bool {
    let store = &function[store];
    let next = &function[next];
    let Kind::Store(
        access @ Access {
            space: Space::Shared,
            size: ..4,
            volatile: false,
            ..
        },
    ) = store.kind
    else {
        return false;
    };
    let (rest, offset) = displacement(function, store.args[1]);
    next.kind == store.kind
        && next.args[0] == store.args[0]
        && displacement(function, next.args[1]) == (rest, offset.wrapping_add(access.size.into()))
}

/// Turns each word's worth of a run of narrow stores into one store, in the place of the last.
fn pack_stores(
    function: &mut Function,
    body: &[Value],
    run: &[usize],
    edits: &mut FxHashMap<usize, Values>,
) {
    let Kind::Store(access @ Access { size: ..4, .. }) = function[body[run[0]]].kind else {
        return;
    };
    let bits = 8 * u32::from(access.size);
    for group in run.chunks_exact(usize::from(4 / access.size)) {
        let first = body[group[0]];
        let mut packing = Values::new();
        let mut word = function.add_word(0);
        let site = function[first].site;
        for (index, &position) in (0..).zip(group) {
            // A value from uninitialised memory may have bits set above its width.
            let [ones, shift] =
                [(1 << bits) - 1, index * bits].map(|constant| function.add_word(constant));
            let value = function.add(
                Kind::Op(Op::And),
                Ty::Word,
                &[function[body[position]].args[3], ones],
                site,
            );
            let field = function.add(Kind::Op(Op::Shl), Ty::Word, &[value, shift], site);
            word = function.add(Kind::Op(Op::Or), Ty::Word, &[word, field], site);
            packing.extend([value, field, word]);
        }
        function[first].kind = Kind::Store(Access { size: 4, ..access });
        function[first].args[3] = word;
        packing.push(first);
        edits.extend(group.iter().map(|&at| (at, Values::new())));
        edits.insert(group[group.len() - 1], packing);
    }
}

/// Turns loads and stores of up to four neighbouring words into one access. It follows
/// `opt_addressing`.
pub(super) fn gather(function: &mut Function) {
    edit_blocks(function, |function, body, edits| {
        let describe = |access: Access, args: &[Value]| {
            (access.size == 4).then(|| ([0, 1, 2].map(|at| Some(args[at])), access.displacement))
        };
        for group in neighbouring_loads(function, body, 16, describe) {
            if group
                .windows(2)
                .all(|pair| pair[0].offset != pair[1].offset)
            {
                merge_loads(function, body, &group, edits);
            }
        }
        let writes: Vec<usize> = (0..body.len())
            .filter(|&at| touches_memory(function[body[at]].kind))
            .collect();
        let runs: Vec<_> = writes
            .chunk_by(|&a, &b| follows(function, body[a], body[b]))
            .collect();
        for group in runs.into_iter().flat_map(|run| run.chunks(4)) {
            if group.len() > 1 {
                merge_stores(function, body, group, edits);
            }
        }
    });
}

fn merge_loads(
    function: &mut Function,
    body: &[Value],
    group: &[Neighbour],
    edits: &mut FxHashMap<usize, Values>,
) {
    let first = group[0];
    let inst = function[body[group[0].position]].clone();
    let part = |member: &Neighbour| member.offset.wrapping_sub(first.offset) / 4;
    let size = 4 * (part(&group[group.len() - 1]) as u8 + 1);
    let parent = function.add(
        Kind::Load(Access {
            size,
            ..first.access
        }),
        Ty::Void,
        &inst.args,
        inst.site,
    );
    let mut merged = Values::from_slice(&[parent]);
    for member in group {
        let value = body[member.position];
        function[value].kind = Kind::Part(part(member));
        function[value].args = Values::from_slice(&[parent]);
        merged.push(value);
        edits.insert(member.position, Values::new());
    }
    let earliest = group.iter().map(|member| member.position).min();
    edits.insert(earliest.unwrap_or(first.position), merged);
}

fn touches_memory(kind: Kind) -> bool {
    let effects = kind.effects();
    effects.reads.with(effects.clobbers) != hornito_ir::Memories::NONE
        || matches!(kind, Kind::Part(_))
}

/// Whether `next` stores the word after the one that `store` does.
fn follows(function: &Function, store: Value, next: Value) -> bool {
    let store = &function[store];
    let next = &function[next];
    let Kind::Store(access) = store.kind else {
        return false;
    };
    let displacement = access.displacement.wrapping_add(4);
    access.size == 4
        && !access.volatile
        && access.space != Space::Local
        && next.kind
            == Kind::Store(Access {
                displacement,
                ..access
            })
        && store.args[..3] == next.args[..3]
}

/// The merged store takes the place of the last, where all the values are ready.
fn merge_stores(
    function: &mut Function,
    body: &[Value],
    positions: &[usize],
    edits: &mut FxHashMap<usize, Values>,
) {
    let first = body[positions[0]];
    let later: Values = positions[1..]
        .iter()
        .map(|&at| function[body[at]].args[3])
        .collect();
    function[first].args.extend(later);
    if let Kind::Store(access) = &mut function[first].kind {
        access.size = 4 * positions.len() as u8;
    }
    edits.extend(positions.iter().map(|&at| (at, Values::new())));
    edits.insert(positions[positions.len() - 1], Values::from_slice(&[first]));
}
