//! Keeps a batch going when some of its lanes wait for others.
//!
//! Lanes in a loop hold up all that wait behind it, so a loop that waits for one of those would
//! never end. When the same lanes keep spinning in a loop that polls memory, the batch is split
//! into strands, each with a copy of the registers: first by workgroup, then into the spinning
//! subgroups and the rest. Strands take turns, and meet at workgroup barriers. A shader that cannot
//! see its subgroups is split by lane, so even a spin lock works.

use hornito_base::Result;

use super::batch::{Stop, Strand};
use super::environment::Environment;
use super::mask::Mask;
use super::program::Program;
use super::schedule::Watch;

struct Turn {
    strand: Strand,
    /// The position in the batch of its workgroup, once it has only one.
    workgroup: usize,
    stop: Stop,
    spinning: Mask,
}

/// Runs `strands`, which hold one batch, until they finish or are interrupted. Leaves the last to
/// run in `strand`.
///
/// # Safety
/// As for [`Strand::run`].
pub(super) unsafe fn finish(
    strands: Vec<Strand>,
    strand: &mut Strand,
    environment: &mut Environment<'_>,
    watch: &Watch,
) -> Result<Stop> {
    let turn = |strand| Turn {
        strand,
        workgroup: 0,
        stop: Stop::Spinning,
        spinning: Mask::default(),
    };
    let mut turns: Vec<Turn> = strands.into_iter().map(turn).collect();
    // SAFETY: passed on to the caller.
    let stop = unsafe { take_turns(&mut turns, environment, watch) };
    let interrupted = turns
        .iter()
        .position(|turn| matches!(turn.stop, Stop::Interrupted(_)));
    *strand = turns.swap_remove(interrupted.unwrap_or(0)).strand;
    stop
}

unsafe fn take_turns(
    turns: &mut Vec<Turn>,
    environment: &mut Environment<'_>,
    watch: &Watch,
) -> Result<Stop> {
    while turns.iter().any(|turn| turn.stop != Stop::Finished) {
        let mut is_stuck = true;
        for index in 0..turns.len() {
            let Turn {
                stop, workgroup, ..
            } = turns[index];
            match stop {
                Stop::Finished => continue,
                Stop::Barrier if !release(turns, workgroup) => continue,
                _ => {}
            }
            let (is_split, turn) = (turns.len() > 1, &mut turns[index]);
            // SAFETY: every strand has a copy of the registers and some of the lanes of the first.
            turn.stop = unsafe { turn.strand.run(environment, watch, is_split) };
            match (turn.stop, turn.strand.waiting.last()) {
                (Stop::Interrupted(_), _) => return Ok(turn.stop),
                (Stop::Spinning, Some(&(_, lanes)))
                    if std::mem::replace(&mut turn.spinning, lanes) == lanes =>
                {
                    let others = split(turn, environment.program)?;
                    is_stuck &= others.is_empty();
                    turns.extend(others);
                }
                _ => is_stuck = false,
            }
        }
        if is_stuck {
            std::thread::yield_now();
        }
    }
    Ok(Stop::Finished)
}

/// Lets the strands of a workgroup pass their barrier, if all have reached it or finished.
fn release(turns: &mut [Turn], workgroup: usize) -> bool {
    let is_ready = turns
        .iter()
        .all(|turn| turn.workgroup != workgroup || turn.stop != Stop::Spinning);
    for turn in turns
        .iter_mut()
        .filter(|turn| is_ready && turn.workgroup == workgroup && turn.stop == Stop::Barrier)
    {
        turn.stop = Stop::Spinning;
    }
    is_ready
}

/// Takes out of `turn` the lanes that its spinning ones may be waiting for.
fn split(turn: &mut Turn, program: &Program) -> Result<Vec<Turn>> {
    let shape = &program.shape;
    let alive = turn
        .strand
        .waiting
        .iter()
        .fold(Mask::default(), |alive, (_, lanes)| alive.or(lanes));
    let mut workgroups: Vec<usize> = alive.lanes().map(|lane| lane / shape.stride).collect();
    workgroups.dedup();
    turn.workgroup = workgroups.remove(0);
    let whole = |lane: usize, size: usize| Mask::of(lane / size * size..(lane / size + 1) * size);
    let mut parts: Vec<_> = workgroups
        .into_iter()
        .map(|slot| (slot, whole(slot * shape.stride, shape.stride)))
        .collect();
    if parts.is_empty() {
        let rest = turn.spinning.lanes().fold(alive, |rest, lane| {
            rest.without(&whole(lane, shape.inseparable))
        });
        parts.extend((!rest.is_empty()).then_some((turn.workgroup, rest)));
    }
    let detach = |(workgroup, part): (usize, Mask)| {
        let mut waiting: Vec<_> = turn
            .strand
            .waiting
            .iter()
            .map(|(block, lanes)| (*block, lanes.and(&part)))
            .collect();
        turn.strand
            .waiting
            .iter_mut()
            .for_each(|(_, lanes)| *lanes = lanes.without(&part));
        [&mut waiting, &mut turn.strand.waiting]
            .into_iter()
            .for_each(|list| list.retain(|(_, lanes)| !lanes.is_empty()));
        let strand = Strand {
            file: turn.strand.file.duplicate(program.register_file_size)?,
            waiting,
            repeats: 0,
        };
        Ok(Turn {
            strand,
            workgroup,
            stop: Stop::Spinning,
            spinning: Mask::default(),
        })
    };
    parts.into_iter().map(detach).collect()
}
