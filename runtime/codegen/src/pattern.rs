//! Chooses how a family of loads is compiled, from samples of the indices that it has had.
//!
//! A pattern is a guess, which the code checks each time. Lanes that break it are read one by one,
//! so any choice gives the right values, and the best is the one with the least expected cost.

use crate::cover::{Cover, Spot, cost_by_lane};
use crate::profile::{SAMPLE_LANES, Sample};
use crate::region::{Family, Sharing};
use crate::width::Width;

/// The lanes form aligned groups. A group's index is that of its first lane.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Pattern {
    /// What each lane of a group adds to the group's index.
    Fixed(Vec<u32>),
    /// No lane adds more than `reach` to the group's index, once that has lost the bits of
    /// `unaligned`.
    Window {
        group: u32,
        reach: u32,
        unaligned: u32,
    },
    /// Any indices that are in bounds.
    Scattered,
}

/// The bytes that the lanes of a group start in.
#[derive(Clone, Copy, Default)]
pub(crate) struct Bounds {
    /// From the group's own offset to its lowest. It wraps if that is below.
    pub lowest: u32,
    /// From the lowest offset to the highest.
    pub span: u32,
}

/// The fewest lanes that are worth a pointer of their own.
const SMALLEST_GROUP: u32 = 4;
/// The most bytes between the lanes of a group, which keeps every distance within an instruction's
/// displacement.
const FARTHEST: u32 = 1 << 28;
/// A share of misses that is not worth looking further for.
const RARE: f32 = 0.04;
/// The instructions that make and bound one pointer.
const POINTER_COST: u32 = 9;

impl Pattern {
    /// The lanes of a group.
    pub fn group(&self, width: Width) -> u32 {
        match self {
            Self::Fixed(steps) => steps.len() as u32,
            Self::Window { group, .. } => *group,
            Self::Scattered => width.lanes(),
        }
    }

    pub fn bounds(&self, family: &Family) -> Bounds {
        match self {
            Self::Fixed(steps) => {
                let distances = || steps.iter().map(|step| (step << family.shift) as i32);
                let lowest = distances().min().unwrap_or(0);
                let highest = distances().max().unwrap_or(0);
                Bounds {
                    lowest: lowest as u32,
                    span: highest.abs_diff(lowest),
                }
            }
            Self::Window { reach, .. } => Bounds {
                lowest: 0,
                span: reach << family.shift,
            },
            Self::Scattered => Bounds::default(),
        }
    }

    /// Where the lanes of a vector lie if the pattern is fixed, with a pointer to the lowest offset
    /// of each group.
    pub(crate) fn spots(&self, family: &Family, copy: u32, width: Width) -> Option<Vec<Spot>> {
        let Self::Fixed(steps) = self else {
            return None;
        };
        let group = steps.len() as u32;
        let lowest = self.bounds(family).lowest;
        let distance = |lane: u32| match family.memory {
            Sharing::Rows { .. } => 4 * lane,
            _ => (steps[lane as usize] << family.shift).wrapping_sub(lowest),
        };
        let lanes = copy * width.lanes()..(copy + 1) * width.lanes();
        Some(
            lanes
                .map(|lane| Spot {
                    pointer: lane / group,
                    distance: distance(lane % group),
                })
                .collect(),
        )
    }

    /// The pattern of a family whose index is uniform, when `chunk` lanes run together.
    pub(crate) fn flat(family: &Family, chunk: u32) -> Self {
        match largest_group(family, chunk) {
            ..SMALLEST_GROUP => Self::Scattered,
            group => Self::Fixed(vec![0; group as usize]),
        }
    }
}

fn largest_group(family: &Family, chunk: u32) -> u32 {
    match family.memory {
        Sharing::Parts { run, .. } => chunk.min(run),
        Sharing::Rows { .. } => chunk.min(32),
        Sharing::Uniform | Sharing::Common { .. } => chunk,
    }
}

/// The bits of a step that would move an element across the boundary of a word.
pub(crate) fn splitting_bits(family: &Family) -> u32 {
    (family.element() - 1) >> family.shift
}

/// The best pattern when `chunk` lanes run together.
pub(crate) fn choose(family: &Family, samples: &[Sample], chunk: u32, width: Width) -> Rating {
    let vectors = samples
        .iter()
        .map(|sample| groups(sample, 0, SAMPLE_LANES as u32, width.lanes()).count())
        .sum();
    let rater = PatternRater {
        family,
        samples,
        vectors,
        width,
    };
    let mut best = Rating {
        pattern: Pattern::Scattered,
        cost: f32::INFINITY,
        misses: 1.0,
    };
    let sizes = std::iter::successors(Some(largest_group(family, chunk)), |group| Some(group / 2));
    for group in sizes.take_while(|&group| group >= SMALLEST_GROUP) {
        for candidate in rater.fixed(group) {
            rater.consider(candidate, &mut best);
        }
        // Nothing narrower can gain much on a pattern that nearly always holds.
        if best.misses < RARE {
            break;
        }
        for candidate in rater.windows(group) {
            rater.consider(candidate, &mut best);
        }
    }
    rater.consider(Pattern::Scattered, &mut best);
    best
}

pub(crate) struct Rating {
    pub pattern: Pattern,
    /// Instructions for each vector.
    cost: f32,
    /// The share of vectors that are expected to break the pattern.
    pub misses: f32,
}

/// Proposes patterns for a family, and rates them against its samples.
struct PatternRater<'a> {
    family: &'a Family,
    samples: &'a [Sample],
    /// How many of their vectors have an active lane.
    vectors: usize,
    width: Width,
}

/// One group of a sample, of which some lane is active.
#[derive(Clone, Copy)]
struct SampledGroup<'a> {
    sample: &'a Sample,
    indices: &'a [u32],
    active: u64,
}

impl SampledGroup<'_> {
    /// Each active lane, and what it adds to `index`.
    fn steps(self, index: u32) -> impl Iterator<Item = (usize, u32)> {
        let lanes = self
            .indices
            .iter()
            .enumerate()
            .filter(move |(lane, _)| self.active >> lane & 1 != 0);
        lanes.map(move |(lane, own)| (lane, own.wrapping_sub(index)))
    }
}

/// The groups of `size` that have an active lane, among `lanes` lanes from `first` on.
fn groups(
    sample: &Sample,
    first: u32,
    lanes: u32,
    size: u32,
) -> impl Iterator<Item = SampledGroup<'_>> {
    let group = move |first: u32| SampledGroup {
        sample,
        indices: &sample.indices[first as usize..][..size as usize],
        active: sample.active >> first & u64::MAX >> (64 - size),
    };
    (first..first + lanes)
        .step_by(size as usize)
        .map(group)
        .filter(|group| group.active != 0)
}

impl<'a> PatternRater<'a> {
    fn groups(&self, size: u32) -> impl Iterator<Item = SampledGroup<'a>> {
        self.samples
            .iter()
            .flat_map(move |sample| groups(sample, 0, SAMPLE_LANES as u32, size))
    }

    /// The steps that most groups have, and the same without those of lanes that are never active.
    fn fixed(&self, size: u32) -> Vec<Pattern> {
        let steps = |group: SampledGroup<'a>| {
            group
                .indices
                .iter()
                .map(move |own| own.wrapping_sub(group.indices[0]))
        };
        // Boyer and Moore's vote finds the majority, if there is one.
        let vote = |leader: Option<(SampledGroup<'a>, u32)>, group: SampledGroup<'a>| match leader {
            Some((leader, lead)) if steps(leader).eq(steps(group)) => Some((leader, lead + 1)),
            Some((leader, lead @ 1..)) => Some((leader, lead - 1)),
            _ => Some((group, 1)),
        };
        let Some((leader, _)) = self.groups(size).fold(None, vote) else {
            return Vec::new();
        };
        let used = self.groups(size).fold(0, |used, group| used | group.active);
        let clipped = steps(leader)
            .enumerate()
            .map(|(lane, step)| if used >> lane & 1 != 0 { step } else { 0 });
        let mut patterns = vec![
            Pattern::Fixed(steps(leader).collect()),
            Pattern::Fixed(clipped.collect()),
        ];
        patterns.dedup();
        patterns.retain(|pattern| pattern.bounds(self.family).span < FARTHEST);
        patterns
    }

    /// Windows of one or two vectors, and those that are just wide enough for a small table.
    fn windows(&self, group: u32) -> Vec<Pattern> {
        let lanes = self.width.lanes();
        let family = self.family;
        let vectors = match group {
            _ if group == lanes && family.element() == 4 => 2,
            _ if group == lanes || 2 * group == lanes => 1,
            _ => 0,
        };
        let mut patterns = Vec::new();
        for widest in (1..=vectors)
            .map(|vectors| (4 * lanes * vectors - 1) >> family.shift)
            .filter(|&widest| widest > 0)
        {
            for unaligned in [0, widest] {
                let steps = self
                    .groups(group)
                    .flat_map(|group| group.steps(group.indices[0] & !unaligned));
                let needed = steps
                    .map(|(_, step)| step)
                    .filter(|&step| step <= widest)
                    .max()
                    .unwrap_or(0);
                patterns.extend([widest, needed].map(|reach| Pattern::Window {
                    group,
                    reach,
                    unaligned,
                }));
            }
        }
        patterns.dedup();
        patterns
    }

    /// Whether the code would accept a group. It must agree with the assembled checks only for
    /// speed's sake.
    fn admits(&self, pattern: &Pattern, bounds: Bounds, group: SampledGroup<'_>) -> bool {
        let family = self.family;
        let first = group.indices[0];
        let is_inside = |index: u32| {
            let terms = [group.sample.base, family.displacement, bounds.lowest];
            let offset = terms
                .into_iter()
                .fold(index << family.shift, u32::wrapping_add);
            u64::from(offset) + u64::from(bounds.span) + u64::from(family.extent)
                <= group.sample.size.into()
        };
        match *pattern {
            Pattern::Fixed(ref steps) => {
                is_inside(first) && group.steps(first).all(|(lane, step)| step == steps[lane])
            }
            Pattern::Window {
                reach, unaligned, ..
            } => {
                let is_near = |(_, step)| step <= reach && step & splitting_bits(family) == 0;
                is_inside(first & !unaligned) && group.steps(first & !unaligned).all(is_near)
            }
            Pattern::Scattered => group.steps(0).all(|(_, index)| is_inside(index)),
        }
    }

    /// Replaces `best` if `pattern` is better.
    fn consider(&self, pattern: Pattern, best: &mut Rating) {
        let family = self.family;
        let lanes = self.width.lanes();
        let group = pattern.group(self.width);
        let bounds = pattern.bounds(family);
        let spots = pattern.spots(family, 0, self.width);
        let pointers = lanes.div_ceil(group);
        let by_lane = |size| cost_by_lane(size, self.width);
        let read = |size: u32| match &spots {
            Some(spots) => {
                Cover::new(spots, size, self.width).map_or(by_lane(size), |cover| cover.cost(size))
            }
            None if pattern == Pattern::Scattered => by_lane(size) + lanes,
            None => 2 + 3 * size.div_ceil(4) * pointers * (1 + bounds.span / (4 * lanes)),
        };
        let sizes = || family.sizes.iter().map(|&size| u32::from(size));
        let usual = sizes().map(|size| 2 * pointers + read(size)).sum::<u32>()
            + POINTER_COST * lanes / group;
        let slow: u32 = sizes()
            .map(|size| 40 + lanes * (5 + 7 * size.div_ceil(4)))
            .sum();
        let mut misses = 0.0;
        let together = group.max(lanes);
        let cost = |misses: f32| usual as f32 + misses * slow as f32;
        for sample in self.samples {
            for first in (0..SAMPLE_LANES as u32).step_by(together as usize) {
                if cost(misses) >= best.cost {
                    return;
                }
                if !groups(sample, first, together, group)
                    .all(|group| self.admits(&pattern, bounds, group))
                {
                    misses +=
                        groups(sample, first, together, lanes).count() as f32 / self.vectors as f32;
                }
            }
        }
        if cost(misses) < best.cost {
            *best = Rating {
                pattern,
                cost: cost(misses),
                misses,
            };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::region::Operand;

    /// The pattern for words of a large buffer, where `index` takes the number of a sample and a
    /// lane.
    fn chosen(size: u32, index: impl Fn(u32, u32) -> u32) -> Pattern {
        let family = Family {
            region: 0,
            index: Operand::Words(0),
            shift: 2,
            base: Operand::Constant(0),
            displacement: 0,
            extent: 4,
            sizes: [4].into_iter().collect(),
            memory: Sharing::Common { is_buffer: true },
            predicate: None,
        };
        let indices = |number| std::array::from_fn(|lane| index(number, lane as u32));
        let samples: Vec<_> = (0..32)
            .map(|at| Sample {
                indices: indices(at),
                active: u64::MAX,
                base: 0,
                size,
            })
            .collect();
        choose(&family, &samples, 32, Width::Zmm).pattern
    }

    fn noise(number: u32, lane: u32) -> u32 {
        fastrand::Rng::with_seed((64 * number + lane).into()).u32(..)
    }

    #[test]
    fn a_rare_exception_does_not_spoil_a_fixed_pattern() {
        let pattern = chosen(1 << 20, |number, lane| {
            (64 * number + lane).saturating_sub(2)
        });
        assert_eq!(pattern, Pattern::Fixed((0..32).collect()));
    }

    #[test]
    fn rows_at_a_changing_pitch_get_a_pointer_each() {
        let pattern = chosen(1 << 20, |number, lane| lane / 8 * (100 + number) + lane % 8);
        assert_eq!(pattern, Pattern::Fixed((0..8).collect()));
    }

    #[test]
    fn a_small_table_is_a_window_that_ends_with_it() {
        let pattern = chosen(40, |number, lane| noise(number, lane) % 10);
        assert_eq!(
            pattern,
            Pattern::Window {
                group: 16,
                reach: 9,
                unaligned: 15
            }
        );
    }

    #[test]
    fn random_indices_are_scattered() {
        assert_eq!(
            chosen(1 << 20, |number, lane| noise(number, lane) % 10_000),
            Pattern::Scattered
        );
    }
}
