//! A region's control-flow graph: reverse post-order, predecessors and dominators.

use smallvec::SmallVec;

use crate::{Block, Body, Region};

const NONE: u32 = u32::MAX;

/// The blocks of a region that its entry reaches. It describes the body as it was when this was made.
pub struct Cfg {
    order: Vec<Block>,
    /// By block index: the position in `order`, or `NONE`.
    positions: Vec<u32>,
    /// The rest is by position in `order`.
    predecessors: Vec<SmallVec<[Block; 4]>>,
    parents: Vec<u32>,
    /// A block dominates those whose first number in the dominator tree lies in its range.
    subtrees: Vec<(u32, u32)>,
}

impl Cfg {
    /// The blocks that the entry of `region` reaches, each after its dominators. An earlier edge's target comes first.
    pub fn reverse_post_order(body: &Body, region: Region) -> Vec<Block> {
        let mut order = search(body, region).post_order;
        order.reverse();
        order
    }

    /// Analyses `region`, in near-linear time.
    pub fn new(body: &Body, region: Region) -> Cfg {
        let search = search(body, region);
        let order: Vec<Block> = search.post_order.iter().rev().copied().collect();
        let mut positions = vec![NONE; body.block_count()];
        for (position, block) in order.iter().enumerate() {
            positions[block.index()] = position as u32;
        }
        let mut predecessors = vec![SmallVec::new(); order.len()];
        for &block in &order {
            for edge in body.successors(block) {
                predecessors[positions[edge.target.index()] as usize].push(block);
            }
        }
        let mut cfg = Cfg { order, positions, predecessors, parents: Vec::new(), subtrees: Vec::new() };
        cfg.find_dominators(&search);
        cfg.number_subtrees();
        cfg
    }

    /// Lengauer and Tarjan's algorithm with path compression, on pre-order numbers.
    fn find_dominators(&mut self, search: &Search) {
        let count = self.order.len();
        let mut forest = Forest { ancestors: vec![NONE; count], labels: (0..count as u32).collect(), path: Vec::new() };
        let mut semi: Vec<u32> = (0..count as u32).collect();
        let mut dominators = vec![0; count];
        let mut buckets: Vec<SmallVec<[u32; 4]>> = vec![SmallVec::new(); count];
        for number in (1..count).rev() {
            let (block, parent) = search.pre_order[number];
            for predecessor in self.predecessors(block) {
                let least = forest.least(search.numbers[predecessor.index()], &semi);
                semi[number] = semi[number].min(semi[least]);
            }
            buckets[semi[number] as usize].push(number as u32);
            forest.ancestors[number] = parent;
            for waiting in std::mem::take(&mut buckets[parent as usize]) {
                let least = forest.least(waiting, &semi);
                dominators[waiting as usize] = if semi[least] < semi[waiting as usize] { least as u32 } else { parent };
            }
        }
        self.parents = vec![NONE; count];
        for number in 1..count {
            if dominators[number] != semi[number] {
                dominators[number] = dominators[dominators[number] as usize];
            }
            let position = |number: usize| self.positions[search.pre_order[number].0.index()];
            self.parents[position(number) as usize] = position(dominators[number] as usize);
        }
    }

    fn number_subtrees(&mut self) {
        let mut sizes = vec![1; self.order.len()];
        for position in (1..sizes.len()).rev() {
            sizes[self.parents[position] as usize] += sizes[position];
        }
        let mut next_free = vec![1; sizes.len()];
        self.subtrees = vec![(0, sizes.len() as u32); sizes.len()];
        for position in 1..sizes.len() {
            let parent = self.parents[position] as usize;
            let first = next_free[parent];
            next_free[parent] += sizes[position];
            next_free[position] = first + 1;
            self.subtrees[position] = (first, first + sizes[position]);
        }
    }

    /// The reachable blocks in reverse post-order.
    pub fn order(&self) -> &[Block] {
        &self.order
    }

    /// The reachable blocks in the order of a walk down the dominator tree: each directly before all that it dominates.
    pub fn dominator_order(&self) -> Vec<Block> {
        let mut blocks = self.order.clone();
        self.order.iter().zip(&self.subtrees).for_each(|(&block, subtree)| blocks[subtree.0 as usize] = block);
        blocks
    }

    /// The position of `block` in [`Cfg::order`]; `None` if it is unreachable.
    pub fn position(&self, block: Block) -> Option<usize> {
        self.positions.get(block.index()).filter(|&&position| position != NONE).map(|&position| position as usize)
    }

    /// The reachable blocks that branch to `block`, once for each edge.
    pub fn predecessors(&self, block: Block) -> &[Block] {
        self.position(block).map_or(&[], |position| &self.predecessors[position])
    }

    /// The closest other block on every path to `block`.
    pub fn immediate_dominator(&self, block: Block) -> Option<Block> {
        self.order.get(self.parents[self.position(block)?] as usize).copied()
    }

    /// Whether every path to `block` passes `dominator`. A block dominates itself, and every unreachable block.
    pub fn dominates(&self, dominator: Block, block: Block) -> bool {
        let Some(block) = self.position(block) else { return true };
        self.position(dominator).is_some_and(|dominator| {
            let (first, end) = self.subtrees[dominator];
            (first..end).contains(&self.subtrees[block].0)
        })
    }
}

struct Search {
    /// Each block with the pre-order number of its parent in the search.
    pre_order: Vec<(Block, u32)>,
    post_order: Vec<Block>,
    /// By block index: the pre-order number.
    numbers: Vec<u32>,
}

fn search(body: &Body, region: Region) -> Search {
    let mut search = Search { pre_order: Vec::new(), post_order: Vec::new(), numbers: vec![NONE; body.block_count()] };
    let Some(&entry) = body.blocks(region).first() else { return search };
    search.numbers[entry.index()] = 0;
    search.pre_order.push((entry, NONE));
    let mut stack = vec![(entry, body.successors(entry).iter())];
    while let Some((block, edges)) = stack.last_mut() {
        let block = *block;
        match edges.next_back() {
            Some(edge) if search.numbers[edge.target.index()] == NONE => {
                search.numbers[edge.target.index()] = search.pre_order.len() as u32;
                search.pre_order.push((edge.target, search.numbers[block.index()]));
                stack.push((edge.target, body.successors(edge.target).iter()));
            }
            Some(_) => {}
            None => {
                search.post_order.push(block);
                stack.pop();
            }
        }
    }
    search
}

struct Forest {
    ancestors: Vec<u32>,
    labels: Vec<u32>,
    path: Vec<usize>,
}

impl Forest {
    /// The node with the least semidominator on the path from `node` up to, but without, its root.
    fn least(&mut self, node: u32, semi: &[u32]) -> usize {
        let mut at = node as usize;
        while self.ancestors[at] != NONE && self.ancestors[self.ancestors[at] as usize] != NONE {
            self.path.push(at);
            at = self.ancestors[at] as usize;
        }
        while let Some(below) = self.path.pop() {
            let above = self.ancestors[below] as usize;
            if semi[self.labels[above] as usize] < semi[self.labels[below] as usize] {
                self.labels[below] = self.labels[above];
            }
            self.ancestors[below] = self.ancestors[above];
        }
        self.labels[node as usize] as usize
    }
}
