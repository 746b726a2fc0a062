//! Goes through the items of one structure that a ray comes near, roughly from the nearest on.
//!
//! A ray takes a node's slots in the order in which it enters their boxes. That order depends on
//! nothing but the ray. So a walk can resume from an item alone: it climbs the links, and at each
//! node takes the slots that come after the one that it has left.

use std::ops::Range;

use wide::f32x8;

use super::ray::{Ray, SLACK};
use crate::build::DEPTH;
use crate::layout::{Child, Link, Record, Tree, WIDTH, node};

/// The low bits of a rank, which hold its slot.
const SLOT_BITS: u32 = WIDTH as u32 - 1;

/// A slot that is still to be taken.
#[derive(Clone, Copy, Default)]
struct Waiting {
    /// The bits of the `t` at which the ray enters its box, rounded down to make room for the slot.
    rank: u32,
    node: u32,
}

/// Room for the waiting slots of any structure that has been built.
pub(super) struct Stack([Waiting; DEPTH * WIDTH]);

impl Default for Stack {
    fn default() -> Self {
        Self([Waiting::default(); _])
    }
}

/// `N` is the number of words in an item.
pub(super) struct Walk<'a, 'b, const N: usize> {
    tree: Tree<'a>,
    ray: &'b Ray,
    /// The slot to take next is the last of the first `waiting`.
    stack: &'b mut Stack,
    waiting: usize,
    /// What is left of the current leaf, and its slot.
    items: Range<u32>,
    leaf: Link,
    /// After resuming, the slot to climb out of once nothing waits.
    climb: Option<Link>,
}

impl<'a, 'b, const N: usize> Walk<'a, 'b, N> {
    /// Starts at the root, or else `after` an item that an earlier walk has given.
    #[inline(always)]
    pub fn new(
        tree: Tree<'a>,
        ray: &'b Ray,
        stack: &'b mut Stack,
        after: Option<u32>,
        t_max: f32,
    ) -> Self {
        let mut walk = Self {
            tree,
            ray,
            stack,
            waiting: 0,
            items: 0..0,
            leaf: Link(0),
            climb: None,
        };
        match after {
            Some(position) => _ = walk.resume(position),
            None => {
                if let Some(root) = tree.node(0) {
                    walk.enter(0, root, None, t_max);
                }
            }
        }
        walk
    }

    #[inline(always)]
    fn resume(&mut self, position: u32) -> Option<()> {
        let link = Link(self.tree.item::<N>(position)?.word(N - 1));
        if let Child::Leaf(items) = self.child(link)?
            && items.contains(&position)
        {
            self.items = position + 1..items.end;
            self.leaf = link;
            self.climb = Some(link);
        }
        Some(())
    }

    #[inline(always)]
    fn child(&self, link: Link) -> Option<Child> {
        let word = self
            .tree
            .node(link.node())?
            .word(node::CHILDREN + link.slot());
        Some(Child::from_word(word))
    }

    /// The next item whose leaf the ray enters by `t_max`, with its position.
    #[inline(always)]
    pub fn next(&mut self, t_max: f32) -> Option<(u32, Record<'a, N>)> {
        loop {
            for position in self.items.by_ref() {
                let item = self.tree.item::<N>(position)?;
                if Link(item.word(N - 1)) == self.leaf {
                    return Some((position, item));
                }
            }
            if self.waiting == 0 {
                self.climb(t_max)?;
                continue;
            }
            self.waiting -= 1;
            let Waiting { rank, node } = self.stack.0[self.waiting];
            if f32::from_bits(rank & !SLOT_BITS) > t_max * SLACK {
                continue;
            }
            let link = Link::new(node, (rank & SLOT_BITS) as usize);
            match self.child(link)? {
                Child::Leaf(items) => {
                    self.items = items;
                    self.leaf = link;
                }
                Child::Node(number) => {
                    let child = self.tree.node(number)?;
                    if number > node && Link(child.word(node::LINK)) == link {
                        self.enter(number, child, None, t_max);
                    }
                }
            }
        }
    }

    /// Goes up one level. Gives `None` at the end of the walk.
    #[inline(always)]
    fn climb(&mut self, t_max: f32) -> Option<()> {
        let left = self.climb.take()?;
        let node = self.tree.node(left.node())?;
        self.climb = Some(Link(node.word(node::LINK))).filter(|up| up.node() < left.node());
        self.enter(left.node(), node, Some(left.slot()), t_max);
        Some(())
    }

    /// Makes the slots wait whose boxes the ray meets, as far as they come `after` the given one.
    #[inline(always)]
    fn enter(
        &mut self,
        number: u32,
        node: Record<'a, { node::WORDS }>,
        after: Option<usize>,
        t_max: f32,
    ) {
        let ray = self.ray;
        let mut near = f32x8::splat(ray.t_min);
        let mut far = f32x8::splat(t_max);
        for axis in 0..3 {
            let origin = f32x8::splat(ray.origin[axis]);
            let inverse = f32x8::splat(ray.inverse[axis]);
            let is_backwards = ray.inverse[axis] < 0.0;
            let first: f32x8 = bytemuck::cast(node.words::<WIDTH>(node::sides(axis, is_backwards)));
            let last: f32x8 = bytemuck::cast(node.words::<WIDTH>(node::sides(axis, !is_backwards)));
            // A ray that runs along a side gives NaN. Nothing lies there, so any answer will do.
            near = ((first - origin) * inverse).fast_max(near);
            far = ((last - origin) * inverse).fast_min(far);
        }
        let mut met = near.simd_le(far * f32x8::splat(SLACK)).to_bitmask();
        let entries: [u32; WIDTH] = bytemuck::cast(near.fast_max(f32x8::ZERO));
        let rank_of = |slot: usize| entries[slot] & !SLOT_BITS | slot as u32;
        if let Some(left) = after {
            let earlier = (0..WIDTH).filter(|&slot| rank_of(slot) <= rank_of(left));
            earlier.for_each(|slot| met &= !(1 << slot));
        }
        // Only overwritten bytes can be too deep for the stack.
        let Some(room) = self.stack.0[self.waiting..].first_chunk_mut::<WIDTH>() else {
            return;
        };
        let mut count = 0;
        while met != 0 {
            let mut rank = rank_of(met.trailing_zeros() as usize % WIDTH);
            met &= met - 1;
            // An insertion with no branch on the ranks, which a processor could not predict.
            for earlier in &mut room[..count] {
                (earlier.rank, rank) = (earlier.rank.max(rank), earlier.rank.min(rank));
            }
            room[count] = Waiting { rank, node: number };
            count += 1;
        }
        self.waiting += count;
    }
}
