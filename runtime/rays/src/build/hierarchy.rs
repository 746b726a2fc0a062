//! Sorts items into nodes, from the root down, by the surface area heuristic.
//!
//! The heuristic can cut one item off at a time. So below a fixed depth, runs are halved instead.
//! That bounds a ray's stack, and keeps the time at `n log n` for any input.

use std::ops::Range;

use hornito_memory::MemoryRange;

use super::gather::Items;
use crate::bounds::Bounds;
use crate::layout::{Child, Header, LEAF_SIZE, Link, Tree, WIDTH, node};
use crate::{Result, filled, with_room};

/// The levels of nodes in which the heuristic decides.
const HEURISTIC_DEPTH: usize = 16;
/// The most levels of nodes. Each further one divides fewer than 2^30 items by [`WIDTH`].
pub(crate) const DEPTH: usize = HEURISTIC_DEPTH + 10;
/// A run is cut between two of so many equal slices of its width.
const BINS: usize = 16;

/// Nodes with their children and links. Their boxes may hold anything.
pub(super) struct Hierarchy {
    /// There is at least the root.
    pub nodes: Vec<[u32; node::WORDS]>,
    /// For each item of the structure, its position among the [`Items`].
    pub order: Vec<u32>,
}

#[derive(Clone, Copy)]
struct Entry {
    bounds: Bounds,
    position: u32,
}

/// Consecutive entries that will share a slot.
struct Run {
    entries: Range<usize>,
    area: f32,
    /// Around the entries' centres.
    centres: Bounds,
}

/// A node that has no children yet.
struct Pending {
    node: usize,
    depth: usize,
    run: Run,
}

impl Hierarchy {
    pub fn new(bounds: &[Bounds]) -> Result<Self> {
        let mut entries = with_room(bounds.len())?;
        entries.extend(
            (0..)
                .zip(bounds)
                .map(|(position, &bounds)| Entry { bounds, position }),
        );
        let mut nodes = vec![[0; node::WORDS]];
        let mut pending = vec![Pending {
            node: 0,
            depth: 0,
            run: Run::new(&entries, 0..entries.len()),
        }];
        let mut runs = Vec::with_capacity(WIDTH);
        while let Some(Pending { node, depth, run }) = pending.pop() {
            runs.extend((!run.entries.is_empty()).then_some(run));
            divide(&mut runs, &mut entries, depth < HEURISTIC_DEPTH);
            nodes.try_reserve(WIDTH)?;
            for (slot, run) in runs.drain(..).enumerate() {
                let child = if run.entries.len() <= LEAF_SIZE {
                    Child::Leaf(run.entries.start as u32..run.entries.end as u32)
                } else {
                    let number = nodes.len();
                    nodes.push([0; node::WORDS]);
                    nodes[number][node::LINK] = Link::new(node as u32, slot).0;
                    pending.push(Pending {
                        node: number,
                        depth: depth + 1,
                        run,
                    });
                    Child::Node(number as u32)
                };
                nodes[node][node::CHILDREN + slot] = child.word();
            }
        }
        let mut order = with_room(entries.len())?;
        order.extend(entries.iter().map(|entry| entry.position));
        Ok(Self { nodes, order })
    }

    /// The hierarchy of the structure in `memory`, unless it has other primitives than `items`.
    pub fn of_structure(
        header: &Header,
        memory: &MemoryRange,
        items: &Items,
    ) -> Result<Option<Self>> {
        let count = items.bounds.len();
        if header.item_count as usize != count {
            return Ok(None);
        }
        let mut identities = with_room(count)?;
        identities.extend((0..count).map(|position| items.identity(items.item(position))));
        let tree = Tree::open(memory.view());
        let mut nodes = with_room(header.node_count as usize)?;
        nodes.extend((0..header.node_count).map_while(|it| Some(tree?.node(it)?.words(0))));
        let mut order = filled(0, count)?;
        for (position, given) in (0..).zip(&mut order) {
            let identity = tree.and_then(|tree| items.identity_in(&tree, position));
            match identity.and_then(|it| identities.binary_search(&it).ok()) {
                Some(found) => *given = found as u32,
                None => return Ok(None),
            }
        }
        Ok((!nodes.is_empty()).then_some(Self { nodes, order }))
    }
}

/// Cuts `runs` until they fill a node, or each has one entry.
fn divide(runs: &mut Vec<Run>, entries: &mut [Entry], is_heuristic: bool) {
    let weight = |run: &Run| if is_heuristic { run.area } else { 0.0 };
    while runs.len() < WIDTH {
        let divisible = runs.iter_mut().filter(|run| run.entries.len() > 1);
        let Some(widest) = divisible.max_by(|a, b| {
            let by_length = a.entries.len().cmp(&b.entries.len());
            weight(a).total_cmp(&weight(b)).then(by_length)
        }) else {
            return;
        };
        let Range { start, end } = widest.entries;
        let middle = start + widest.cut(&mut entries[start..end], is_heuristic);
        *widest = Run::new(entries, start..middle);
        runs.push(Run::new(entries, middle..end));
    }
}

/// Some entries of a run.
#[derive(Clone, Copy)]
struct Bin {
    bounds: Bounds,
    count: usize,
}

impl Bin {
    const EMPTY: Self = Self {
        bounds: Bounds::EMPTY,
        count: 0,
    };

    #[inline(always)]
    fn add(&mut self, other: Self) {
        self.bounds = self.bounds.join(other.bounds);
        self.count += other.count;
    }

    /// What its entries cost a ray. It is NaN if there are none, and so is never the least.
    #[inline(always)]
    fn cost(&self) -> f32 {
        self.bounds.area() * self.count as f32
    }
}

impl Run {
    fn new(all: &[Entry], entries: Range<usize>) -> Self {
        let mut bounds = Bounds::EMPTY;
        let mut centres = Bounds::EMPTY;
        for entry in &all[entries.clone()] {
            bounds = bounds.join(entry.bounds);
            centres = centres.join(Bounds::of_point(entry.bounds.centre()));
        }
        Self {
            entries,
            area: bounds.area(),
            centres,
        }
    }

    /// Reorders its `entries` into two parts that are not empty. Gives the length of the first.
    fn cut(&self, entries: &mut [Entry], is_heuristic: bool) -> usize {
        let extent = self.centres.extent();
        let longer = |a: usize, b: usize| if extent[b] > extent[a] { b } else { a };
        let axis = longer(longer(0, 1), 2);
        let centre = |entry: &Entry| entry.bounds.low[axis] * 0.5 + entry.bounds.high[axis] * 0.5;
        if is_heuristic && entries.len() > 2 {
            let count = BINS.min(entries.len() + 1);
            let scale = count as f32 / extent[axis];
            let bin_of = |entry: &Entry| {
                (((centre(entry) - self.centres.low[axis]) * scale) as usize).min(count - 1)
            };
            let mut bins = [Bin::EMPTY; BINS];
            for entry in &*entries {
                bins[bin_of(entry)].add(Bin {
                    bounds: entry.bounds,
                    count: 1,
                });
            }
            if let Some(first_above) = cheapest_cut(&bins[..count]) {
                let mut below = 0;
                for position in 0..entries.len() {
                    if bin_of(&entries[position]) < first_above {
                        entries.swap(below, position);
                        below += 1;
                    }
                }
                return below;
            }
        }
        let half = entries.len() / 2;
        entries.select_nth_unstable_by(half, |a, b| centre(a).total_cmp(&centre(b)));
        half
    }
}

/// The first bin after the best cut. Gives `None` if no cut has entries on both sides and a finite
/// cost.
fn cheapest_cut(bins: &[Bin]) -> Option<usize> {
    let mut costs_above = [0.0; BINS];
    let mut above = Bin::EMPTY;
    for (cost, &bin) in costs_above.iter_mut().zip(bins).rev() {
        above.add(bin);
        *cost = above.cost();
    }
    let mut below = Bin::EMPTY;
    let mut least = f32::INFINITY;
    let mut best = None;
    for cut in 1..bins.len() {
        below.add(bins[cut - 1]);
        let cost = below.cost() + costs_above[cut];
        if cost < least {
            least = cost;
            best = Some(cut);
        }
    }
    best
}
