//! What has been released to whom, where a barrier's time does not say it: a graph that only grows.
//!
//! A node stands for a set of facts: its own, and those of its parents. So a release or an acquire
//! costs one node, however much it passes on. The graph is searched only when two accesses
//! conflict, from the newest node backwards, since the answer is mostly close by. A search that had
//! to go far is kept, and later ones carry on from it.

use std::collections::BinaryHeap;

use rustc_hash::{FxHashMap, FxHashSet};

/// The most nodes, which take 3 GiB.
const MOST_NODES: usize = if cfg!(test) { 1 << 16 } else { 1 << 27 };
/// Kept searches are forgotten when their steps outnumber the nodes by this much.
const SPARE_STEPS: usize = 1 << 20;

/// Later nodes have greater numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct NodeId(u32);

impl NodeId {
    pub const EMPTY: Self = Self(0);
    /// Stands for any node that there was no room for.
    const LOST: Self = Self(u32::MAX);
}

/// Some invocations of one workgroup.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Group {
    pub workgroup: u32,
    pub members: Members,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Members {
    Invocation(u16),
    Subgroup(u16),
    All,
}

/// What a group did before a time has happened.
#[derive(Clone, Copy, Debug)]
pub(super) struct Fact {
    pub group: Group,
    pub before: u32,
}

#[derive(Clone, Copy)]
struct Node {
    fact: Option<Fact>,
    parents: [NodeId; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Answer {
    Yes,
    No,
    /// It may lie in the part of the graph that there was no room for.
    Lost,
}

/// Whether a node has a fact that covers what any of these groups did at a time.
#[derive(Clone, Copy)]
pub(super) struct Question {
    pub groups: [Group; 3],
    pub time: u32,
}

impl Question {
    fn is_answered_by(self, fact: Fact) -> bool {
        fact.before > self.time && self.groups.contains(&fact.group)
    }
}

#[derive(Default)]
struct Search {
    frontier: BinaryHeap<NodeId>,
    /// The nodes that are or have been in the frontier.
    reached: FxHashSet<NodeId>,
    times: FxHashMap<Group, u32>,
    has_lost: bool,
}

impl Search {
    fn reach(&mut self, node: NodeId) {
        self.has_lost |= node == NodeId::LOST;
        if node != NodeId::EMPTY && node != NodeId::LOST && self.reached.insert(node) {
            self.frontier.push(node);
        }
    }

    fn learn(&mut self, group: Group, before: u32) {
        let time = self.times.entry(group).or_default();
        *time = before.max(*time);
    }

    fn answers(&self, question: Question) -> bool {
        question.groups.iter().any(|group| {
            self.times
                .get(group)
                .is_some_and(|&before| before > question.time)
        })
    }

    /// Takes over the search from an ancestor, at the cost of the smaller of the two.
    fn absorb(&mut self, mut other: Self) {
        if other.reached.len() > self.reached.len() {
            std::mem::swap(self, &mut other);
        }
        self.frontier.extend(other.frontier);
        self.reached.extend(other.reached);
        other
            .times
            .into_iter()
            .for_each(|(group, before)| self.learn(group, before));
        self.has_lost |= other.has_lost;
    }
}

#[derive(Default)]
pub(super) struct Graph {
    /// Node `n` is at position `n - 1`.
    nodes: Vec<Node>,
    /// By the node that each started from.
    searches: FxHashMap<NodeId, Search>,
    kept_steps: usize,
}

impl Graph {
    /// A node with the facts of both.
    pub fn join(&mut self, one: NodeId, other: NodeId) -> NodeId {
        let parents = [one.min(other), one.max(other)];
        let [older, newer] = parents;
        if older == NodeId::EMPTY
            || older == newer
            || self
                .get(newer)
                .is_some_and(|it| it.parents.contains(&older))
        {
            return newer;
        }
        // Neighbouring invocations mostly learn the same.
        if self
            .nodes
            .last()
            .is_some_and(|last| last.fact.is_none() && last.parents == parents)
        {
            return NodeId(self.nodes.len() as u32);
        }
        self.push(Node {
            fact: None,
            parents,
        })
    }

    /// A node with `fact` and the facts of both parents.
    pub fn add(&mut self, fact: Fact, parents: [NodeId; 2]) -> NodeId {
        self.push(Node {
            fact: Some(fact),
            parents,
        })
    }

    /// Answers from `root` and its parents alone.
    pub(crate) fn glance(&self, root: NodeId, question: Question) -> bool {
        let parents = self
            .get(root)
            .map_or([NodeId::EMPTY; 2], |node| node.parents);
        let mut facts = [root]
            .into_iter()
            .chain(parents)
            .filter_map(|id| self.get(id)?.fact);
        facts.any(|fact| question.is_answered_by(fact))
    }

    /// Gives `None` if the answer takes more than `patience` steps.
    pub(crate) fn search(
        &mut self,
        root: NodeId,
        question: Question,
        patience: usize,
    ) -> Option<Answer> {
        if self.glance(root, question) {
            return Some(Answer::Yes);
        }
        if self.kept_steps > 4 * self.nodes.len() + SPARE_STEPS {
            self.searches.clear();
            self.kept_steps = 0;
        }
        let mut search = self.searches.remove(&root).unwrap_or_default();
        search.reach(root);
        let answer = self.carry_on(&mut search, question, patience);
        self.searches.insert(root, search);
        answer
    }

    fn carry_on(
        &mut self,
        search: &mut Search,
        question: Question,
        patience: usize,
    ) -> Option<Answer> {
        for _ in 0..patience {
            if search.answers(question) {
                return Some(Answer::Yes);
            }
            let Some(id) = search.frontier.pop() else {
                return Some(if search.has_lost {
                    Answer::Lost
                } else {
                    Answer::No
                });
            };
            self.kept_steps += 1;
            if let Some(earlier) = self.searches.remove(&id) {
                search.absorb(earlier);
            } else if let Some(Node { fact, parents }) = self.get(id) {
                fact.into_iter()
                    .for_each(|fact| search.learn(fact.group, fact.before));
                parents.into_iter().for_each(|parent| search.reach(parent));
            }
        }
        None
    }

    fn get(&self, id: NodeId) -> Option<Node> {
        self.nodes.get(id.0.checked_sub(1)? as usize).copied()
    }

    fn push(&mut self, node: Node) -> NodeId {
        if self.nodes.len() == MOST_NODES || self.nodes.try_reserve(1).is_err() {
            return NodeId::LOST;
        }
        self.nodes.push(node);
        NodeId(self.nodes.len() as u32)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn group(workgroup: u32) -> Group {
        Group {
            workgroup,
            members: Members::All,
        }
    }

    fn ask(graph: &mut Graph, root: NodeId, workgroup: u32) -> Option<Answer> {
        graph.search(
            root,
            Question {
                groups: [group(workgroup); 3],
                time: 0,
            },
            usize::MAX,
        )
    }

    #[test]
    fn a_chain_of_far_questions_takes_steps_in_proportion_to_its_length() {
        let mut graph = Graph::default();
        let mut last = NodeId::EMPTY;
        for workgroup in 0..10_000 {
            last = graph.add(
                Fact {
                    group: group(workgroup),
                    before: 1,
                },
                [last, NodeId::EMPTY],
            );
            assert_eq!(ask(&mut graph, last, workgroup / 2), Some(Answer::Yes));
            assert_eq!(ask(&mut graph, last, workgroup + 1), Some(Answer::No));
        }
        assert!(graph.kept_steps <= 20_000, "{} steps", graph.kept_steps);
    }

    #[test]
    fn a_full_graph_says_that_it_cannot_tell() {
        let mut graph = Graph::default();
        let mut nodes = vec![NodeId::EMPTY];
        for workgroup in 0..=MOST_NODES {
            nodes.push(graph.add(
                Fact {
                    group: group(workgroup as u32),
                    before: 1,
                },
                [nodes[workgroup], NodeId::EMPTY],
            ));
        }
        assert_eq!(ask(&mut graph, nodes[MOST_NODES], 0), Some(Answer::Yes));
        assert_eq!(
            ask(&mut graph, nodes[MOST_NODES + 1], 0),
            Some(Answer::Lost)
        );
    }
}
