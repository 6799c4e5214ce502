//! Finds the nest of loops, and gives each loop one header.
//!
//! The strongly connected components of a set of blocks are its outermost loops. Without the edges to its header,
//! each is such a set again. A component that cannot be a loop as it is gets a *dispatcher* as its header: a switch
//! that some of the edges now pass through.

use rustc_hash::FxHashMap;
use spirula_core::{Block, Body, Builder, Context, Edge, Op, Region, Type};
use spirula_spv as spv;

use super::variables::Variables;

/// Loops that nest deeper than this become one loop, which bounds the time taken here and suits drivers.
const DEEPEST_LOOP: usize = 24;

/// Half of SPIR-V's limit on the cases of one switch.
const DISPATCHER_CASES: usize = 8192;

const NONE: u32 = u32::MAX;

pub(super) struct Loop {
    /// The positions of its blocks. The first is its header.
    pub(super) positions: std::ops::Range<usize>,
    pub(super) parent: Option<usize>,
}

/// An order of the blocks in which each loop is contiguous, and only edges to a loop's header lead backwards.
#[derive(Default)]
pub(super) struct LoopNest {
    pub(super) order: Vec<Block>,
    /// By position: the innermost loop.
    pub(super) innermost: Vec<Option<usize>>,
    pub(super) loops: Vec<Loop>,
    pub(super) has_dispatchers: bool,
}

impl LoopNest {
    pub(super) fn arrange(cx: &Context, body: &mut Body, variables: &mut Variables) -> LoopNest {
        let blocks = body.blocks(Region::ROOT).to_vec();
        let mut ranks = vec![0; body.block_count()];
        blocks.iter().enumerate().for_each(|(rank, block)| ranks[block.index()] = rank);
        let mut arranger = Arranger { cx, body, variables, ranks, indices: Vec::new(), nest: LoopNest::default() };
        arranger.arrange(&blocks, None, 0);
        arranger.nest
    }
}

/// An edge: its terminator, and which of that one's edges it is.
type EdgeId = (Op, usize);

struct Component {
    blocks: Vec<Block>,
    is_cyclic: bool,
    entering: Vec<EdgeId>,
}

struct Arranger<'a> {
    cx: &'a Context,
    body: &'a mut Body,
    variables: &'a mut Variables,
    /// By block index: where the input listed it.
    ranks: Vec<usize>,
    /// By block index: its index in the set being looked at, and `NONE` between looks.
    indices: Vec<u32>,
    nest: LoopNest,
}

impl Arranger<'_> {
    /// Orders `blocks`, which the first of them reaches, and which are the loop `within` or the whole function.
    fn arrange(&mut self, blocks: &[Block], within: Option<usize>, depth: usize) {
        for Component { mut blocks, is_cyclic, entering } in self.components(blocks) {
            if !is_cyclic {
                self.place(blocks[0], within);
                continue;
            }
            if let Some(inner_edges) = self.edges_to_dispatch(&blocks, &entering, depth) {
                blocks = self.add_dispatcher(&blocks, &entering, &inner_edges, within);
            }
            let (index, start) = (self.nest.loops.len(), self.nest.order.len());
            self.nest.loops.push(Loop { positions: start..start, parent: within });
            self.arrange(&blocks, Some(index), depth + 1);
            // Inner dispatchers have added blocks.
            self.nest.loops[index].positions.end = self.nest.order.len();
        }
    }

    fn place(&mut self, block: Block, within: Option<usize>) {
        self.nest.order.push(block);
        self.nest.innermost.push(within);
    }

    fn target(&self, (terminator, index): EdgeId) -> Block {
        self.body.edges(terminator)[index].target
    }

    fn edges_of(&self, block: Block) -> impl Iterator<Item = EdgeId> + use<> {
        let count = self.body.successors(block).len();
        self.body.terminator(block).into_iter().flat_map(move |op| (0..count).map(move |index| (op, index)))
    }

    fn mark(&mut self, blocks: &[Block]) {
        self.indices.resize(self.body.block_count(), NONE);
        (0..).zip(blocks).for_each(|(index, block)| self.indices[block.index()] = index);
    }

    fn unmark(&mut self, blocks: &[Block]) {
        blocks.iter().for_each(|block| self.indices[block.index()] = NONE);
    }

    /// Tarjan's algorithm, without the edges to the first block. The components come in topological order, each with
    /// the block by which the search entered it first.
    fn components(&mut self, blocks: &[Block]) -> Vec<Component> {
        self.mark(blocks);
        let inner =
            |block: Block| Some(self.indices[block.index()]).filter(|&i| i != NONE && i != 0).map(|i| i as usize);
        let (mut numbers, mut lowest, mut owners) =
            (vec![NONE; blocks.len()], vec![0; blocks.len()], vec![NONE; blocks.len()]);
        let (mut open, mut components, mut count) = (vec![0], Vec::new(), 1);
        let mut path = vec![(0, 0, self.body.successors(blocks[0]).iter())];
        numbers[0] = 0;
        while let Some((node, first_open, edges)) = path.last_mut() {
            let (node, first_open) = (*node, *first_open);
            match edges.next_back().map(|edge| inner(edge.target)) {
                Some(Some(next)) if numbers[next] == NONE => {
                    (numbers[next], lowest[next]) = (count, count);
                    count += 1;
                    path.push((next, open.len(), self.body.successors(blocks[next]).iter()));
                    open.push(next);
                }
                Some(Some(next)) if owners[next] == NONE => lowest[node] = lowest[node].min(numbers[next]),
                Some(_) => {}
                None => {
                    path.pop();
                    if lowest[node] == numbers[node] {
                        open[first_open..].iter().for_each(|&member| owners[member] = components.len() as u32);
                        let blocks = open.drain(first_open..).map(|member| blocks[member]).collect();
                        components.push(Component { blocks, is_cyclic: false, entering: Vec::new() });
                    } else if let Some(&(parent, ..)) = path.last() {
                        lowest[parent] = lowest[parent].min(lowest[node]);
                    }
                }
            }
        }
        for (source, &block) in blocks.iter().enumerate().filter(|&(source, _)| owners[source] != NONE) {
            for edge in self.edges_of(block) {
                let Some(target) = inner(self.target(edge)) else { continue };
                let component = &mut components[owners[target] as usize];
                if owners[target] == owners[source] {
                    component.is_cyclic = true;
                } else {
                    component.entering.push(edge);
                }
            }
        }
        self.unmark(blocks);
        components.reverse();
        components
    }

    /// The edges within a cyclic component that must pass through a dispatcher; `None` if it needs none.
    fn edges_to_dispatch(&mut self, blocks: &[Block], entering: &[EdgeId], depth: usize) -> Option<Vec<EdgeId>> {
        self.mark(blocks);
        let index_of = |edge| self.indices[self.target(edge).index()];
        let all = blocks.iter().flat_map(|&block| self.edges_of(block).map(move |edge| (block, edge)));
        let inner: Vec<(Block, EdgeId)> = all.filter(|&(_, edge)| index_of(edge) != NONE).collect();
        let mut is_entry = vec![false; blocks.len()];
        entering.iter().for_each(|&edge| is_entry[index_of(edge) as usize] = true);
        let has_barrier =
            |&block: &Block| self.body.ops(block).iter().any(|&op| self.body.kind(op) == spv::ControlBarrier);
        let has_barrier: Vec<bool> = blocks.iter().map(has_barrier).collect();
        let mut latches: Vec<Block> =
            inner.iter().filter(|&&(_, edge)| index_of(edge) == 0).map(|&(block, _)| block).collect();
        latches.dedup();
        let chosen = |keep: &dyn Fn(Block, EdgeId) -> bool| {
            Some(inner.iter().filter(|&&(block, edge)| keep(block, edge)).map(|&(_, edge)| edge).collect())
        };
        let is_natural = depth < DEEPEST_LOOP && !is_entry[1..].contains(&true);
        let edges = if is_natural && (latches.len() == 1 || has_barrier[0] || !has_barrier.contains(&true)) {
            None
        } else if has_barrier.contains(&true) {
            // Invocations may take different numbers of turns between barriers, so only a barrier ends a turn.
            chosen(&|block, _| has_barrier[self.indices[block.index()] as usize])
        } else if depth < DEEPEST_LOOP {
            chosen(&|_, edge| is_entry[index_of(edge) as usize])
        } else {
            chosen(&|block, edge| self.ranks[self.target(edge).index()] <= self.ranks[block.index()])
        };
        self.unmark(blocks);
        edges
    }

    /// Leads the edges through a new header. Gives the blocks of the loop, that header first.
    fn add_dispatcher(
        &mut self,
        blocks: &[Block],
        entering: &[EdgeId],
        inner: &[EdgeId],
        within: Option<usize>,
    ) -> Vec<Block> {
        self.nest.has_dispatchers = true;
        let cx = self.cx;
        let header = self.body.create_block(&[Type::I32]);
        let mut members = [&[header], blocks].concat();
        let (mut numbers, mut cases) = (FxHashMap::default(), Vec::new());
        for (count, &(terminator, index)) in entering.iter().chain(inner).enumerate() {
            let sender = self.body.create_block(&[]);
            let edge = std::mem::replace(&mut self.body.edges_mut(terminator)[index], Edge::new(sender, &[]));
            let number = *numbers.entry(edge.target).or_insert_with(|| {
                let receiver = self.body.create_block(&[]);
                let mut builder = Builder::new(cx, self.body, Region::ROOT, receiver);
                let received = self.variables.receive(&mut builder, edge.target);
                builder.branch(spv::Branch, &[], [received]);
                cases.push((cx.literal(cases.len() as u32), receiver));
                cases.len() as u32 - 1
            });
            let mut builder = Builder::new(cx, self.body, Region::ROOT, sender);
            self.variables.send(&mut builder, &edge);
            builder.branch(spv::Branch, &[], [Edge::new(header, &[cx.literal(number)])]);
            if count < entering.len() {
                self.place(sender, within);
            } else {
                members.push(sender);
            }
        }
        members.extend(cases.iter().map(|&(_, receiver)| receiver));
        let (selector, mut block) = (self.body.arguments(header)[0], header);
        for chunk in cases.chunks(DISPATCHER_CASES) {
            // The default leads to the next switch, or to the last case.
            let (listed, default) = match chunk {
                [listed @ .., last] if Some(last) == cases.last() => (listed, last.1),
                _ => {
                    members.push(self.body.create_block(&[]));
                    (chunk, members[members.len() - 1])
                }
            };
            let operands: Vec<_> = [selector].into_iter().chain(listed.iter().map(|case| case.0)).collect();
            let targets = [default].into_iter().chain(listed.iter().map(|case| case.1));
            let mut builder = Builder::new(cx, self.body, Region::ROOT, block);
            builder.branch(spv::Switch, &operands, targets.map(|target| Edge::new(target, &[])));
            block = default;
        }
        members
    }
}
