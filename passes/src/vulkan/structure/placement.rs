//! Decides what each block follows: the dominator tree of each loop's body, where an inner loop is one node.
//!
//! A node is named by its position in the nest's order, and a loop by that of its header.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirula_core::{Block, Body, Cfg, Edge, Region};

use super::loops::LoopNest;

pub(super) struct Placement {
    /// By block index.
    positions: Vec<usize>,
    /// By node: its children, in order.
    pub(super) followers: Vec<SmallVec<[usize; 2]>>,
    /// By loop: the children of its header.
    pub(super) bodies: Vec<SmallVec<[usize; 2]>>,
    /// By node: how many distinct edges reach it, not counting a loop's own back edges.
    pub(super) incoming: Vec<usize>,
    /// By node: how many nodes it dominates.
    pub(super) weights: Vec<usize>,
}

impl Placement {
    pub(super) fn new(body: &Body, nest: &LoopNest) -> Placement {
        let (cfg, count) = (Cfg::new(body, Region::ROOT), nest.order.len());
        let mut positions = vec![0; body.block_count()];
        nest.order.iter().enumerate().for_each(|(position, block)| positions[block.index()] = position);
        let (mut followers, mut bodies) = (vec![SmallVec::new(); count], vec![SmallVec::new(); nest.loops.len()]);
        let (mut incoming, mut weights) = (vec![0; count], vec![1; count]);
        for (position, &block) in nest.order.iter().enumerate() {
            let targets =
                distinct_edges(body.successors(block)).0.into_iter().map(|edge| positions[edge.target.index()]);
            targets.filter(|&target| target > position).for_each(|target| incoming[target] += 1);
            let Some(dominator) = cfg.immediate_dominator(block) else { continue };
            let level = nest.headed_by(position).map_or(nest.innermost[position], |index| nest.loops[index].parent);
            let mut parent = positions[dominator.index()];
            let mut around = nest.innermost[parent];
            while let Some(index) = around.filter(|_| around != level) {
                (parent, around) = (nest.loops[index].positions.start, nest.loops[index].parent);
            }
            match level.filter(|&index| nest.loops[index].positions.start == parent) {
                Some(index) => bodies[index].push(position),
                None => followers[parent].push(position),
            }
        }
        for position in (0..count).rev() {
            weights[position] += followers[position].iter().map(|&child: &usize| weights[child]).sum::<usize>();
        }
        Placement { positions, followers, bodies, incoming, weights }
    }

    pub(super) fn position(&self, block: Block) -> usize {
        self.positions[block.index()]
    }

    /// `roots` and all that they dominate, last first.
    pub(super) fn descendants(&self, roots: &[usize]) -> Vec<usize> {
        let mut nodes = roots.to_vec();
        let mut next = 0;
        while let Some(&node) = nodes.get(next) {
            nodes.extend(&self.followers[node]);
            next += 1;
        }
        nodes.sort_unstable_by(|left, right| right.cmp(left));
        nodes
    }
}

impl LoopNest {
    /// The loop whose header is at `position`.
    pub(super) fn headed_by(&self, position: usize) -> Option<usize> {
        self.innermost[position].filter(|&index| self.loops[index].positions.start == position)
    }
}

/// The different ones among `edges`, and for each of `edges` which of those it is.
pub(super) fn distinct_edges(edges: &[Edge]) -> (SmallVec<[Edge; 2]>, SmallVec<[usize; 2]>) {
    if matches!(edges, [] | [_]) || matches!(edges, [first, second] if first != second) {
        return (edges.into(), (0..edges.len()).collect());
    }
    let (mut distinct, mut known) = (SmallVec::new(), FxHashMap::default());
    let indices = edges.iter().map(|edge| {
        *known.entry((edge.target, &edge.arguments[..])).or_insert_with(|| {
            distinct.push(edge.clone());
            distinct.len() - 1
        })
    });
    let indices = indices.collect();
    (distinct, indices)
}
