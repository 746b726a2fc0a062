//! A growing tree that finds ancestors in logarithmic time, by skew-binary jump pointers (Myers,
//! 1983).

use std::ops::Index;

/// Nodes are numbered in the order in which they are added, so each follows its parent. Node 0 is
/// the root.
#[derive(Default)]
pub struct Tree(Vec<Node>);

#[derive(Clone, Copy, Default)]
struct Node {
    parent: usize,
    /// An ancestor whose distance depends on the depth alone.
    jump: usize,
    depth: usize,
}

impl Tree {
    /// Adds the next node. The root is its own parent.
    pub fn push(&mut self, parent: usize) {
        let Some(above) = self.0.get(parent) else {
            return self.0.push(Node::default());
        };
        let far = self.0[above.jump];
        let doubles = above.depth - far.depth == far.depth - self.0[far.jump].depth;
        self.0.push(Node {
            parent,
            jump: if doubles { far.jump } else { parent },
            depth: above.depth + 1,
        });
    }

    /// The highest ancestor of `node` whose number is at least `floor`, or else `node` itself.
    pub fn highest(&self, node: usize, floor: usize) -> usize {
        self.climb(node, |ancestor| ancestor >= floor)
    }

    /// A node counts as its own ancestor.
    pub fn is_ancestor(&self, ancestor: usize, node: usize) -> bool {
        ancestor == 0 || self.highest(node, ancestor) == ancestor
    }

    /// The lowest node that is an ancestor of all of `nodes`, or the root if there are none.
    pub(crate) fn common_ancestor(&self, nodes: impl Iterator<Item = usize>) -> usize {
        let meet = |a: usize, b: usize| {
            let depth = self.0[a].depth.min(self.0[b].depth);
            let [mut a, mut b] =
                [a, b].map(|node| self.climb(node, |ancestor| self.0[ancestor].depth >= depth));
            while a != b {
                let x = self.0[a];
                let y = self.0[b];
                (a, b) = if x.jump == y.jump {
                    (x.parent, y.parent)
                } else {
                    (x.jump, y.jump)
                };
            }
            a
        };
        nodes.reduce(meet).unwrap_or(0)
    }

    /// Goes up while `may_enter` holds. Above a node where it fails, it must fail too.
    fn climb(&self, mut node: usize, may_enter: impl Fn(usize) -> bool) -> usize {
        while node != 0 && may_enter(self.0[node].parent) {
            let Node { parent, jump, .. } = self.0[node];
            node = if may_enter(jump) { jump } else { parent };
        }
        node
    }
}

/// A node's parent.
impl Index<usize> for Tree {
    type Output = usize;

    fn index(&self, node: usize) -> &usize {
        &self.0[node].parent
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn queries_agree_with_a_walk_along_the_parents() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut tree = Tree::default();
        (0..300usize).for_each(|node| tree.push(node.saturating_sub(random.usize(1..4))));
        let line = |node| {
            std::iter::successors(Some(node), |&it| (it > 0).then(|| tree[it])).collect::<Vec<_>>()
        };
        for (a, b) in (0..2000).map(|_| (random.usize(..300), random.usize(..300))) {
            assert_eq!(tree.is_ancestor(a, b), line(b).contains(&a));
            assert_eq!(
                tree.highest(b, a),
                line(b).into_iter().rfind(|&it| it >= a).unwrap_or(b)
            );
            assert_eq!(
                Some(tree.common_ancestor([a, b].into_iter())),
                line(a).into_iter().find(|it| line(b).contains(it))
            );
        }
    }
}
