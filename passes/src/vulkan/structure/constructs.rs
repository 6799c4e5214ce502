//! Rebuilds a body as nested selections and loops, node by node along the placement.

use smallvec::{SmallVec, smallvec};
use spirula_core::{Attribute, Block, Body, Builder, Context, Edge, Error, Location, Op, Region, Result, Type, Value};
use spirula_spv as spv;

use super::loops::LoopNest;
use super::placement::{Placement, distinct_edges};
use super::variables::Variables;

/// Below this many selections, blocks follow each other behind guards instead of nesting. SPIR-V allows 1,023 levels,
/// but Mesa's software drivers only 80.
const DEEPEST_SELECTION: usize = 48;

/// Where the invocations in a [`Flow`] are bound.
enum Goal {
    /// All for one block of the old graph.
    Edge(Edge),
    /// Each for the node whose position is this value. Its arguments wait in variables.
    Label(Value),
}

/// An open end of the new graph.
struct Flow {
    block: Block,
    /// The edge that is yet to get its target, if `block` already has its terminator.
    edge: Option<(Op, usize)>,
    goal: Goal,
    /// How many edges of the old graph it stands for.
    count: usize,
}

impl Flow {
    fn along(block: Block, edge: Edge) -> Flow {
        Flow { block, edge: None, goal: Goal::Edge(edge), count: 1 }
    }
}

/// A loop that is being built.
struct OpenLoop {
    positions: std::ops::Range<usize>,
    breaks: Vec<Flow>,
    /// The target of each old edge among the breaks.
    targets: Vec<usize>,
}

struct Constructs<'a> {
    cx: &'a Context,
    body: &'a mut Body,
    nest: &'a LoopNest,
    placement: &'a Placement,
    variables: &'a mut Variables,
    is_built: Vec<bool>,
    open_loops: Vec<OpenLoop>,
    depth: usize,
    last_merge: Option<Block>,
    has_labels: bool,
}

/// Rebuilds `body`, and tells whether any jump went by a label.
pub(super) fn build(cx: &Context, body: &mut Body, nest: &LoopNest, variables: &mut Variables) -> Result<bool> {
    let placement = &Placement::new(body, nest);
    let entry = nest.order[0];
    body.blocks_mut(Region::ROOT).truncate(1);
    let start = Flow { count: 0, ..Flow::along(entry, Edge::new(entry, body.arguments(entry))) };
    let (is_built, open_loops) = (vec![false; nest.order.len()], Vec::new());
    let mut constructs = Constructs {
        cx,
        body,
        nest,
        placement,
        variables,
        is_built,
        open_loops,
        depth: 0,
        last_merge: None,
        has_labels: false,
    };
    match constructs.sequence(Some(start), vec![0])? {
        None => Ok(constructs.has_labels),
        Some(_) => Err(lost_track()),
    }
}

fn lost_track() -> Error {
    Error::internal("a jump was lost while control flow was being structured")
}

impl Constructs<'_> {
    fn at(&mut self, block: Block) -> Builder<'_> {
        Builder::new(self.cx, self.body, Region::ROOT, block)
    }

    fn new_block(&mut self) -> Block {
        let block = self.body.create_block(&[]);
        self.body.blocks_mut(Region::ROOT).push(block);
        block
    }

    fn is_flat(&self) -> bool {
        self.depth >= DEEPEST_SELECTION
    }

    fn label(&self, block: Block) -> Value {
        self.cx.literal(self.placement.position(block) as u32)
    }

    fn leaves_loop(&self, target: usize) -> bool {
        self.open_loops.last().is_some_and(|open| !open.positions.contains(&target))
    }

    /// Builds the `pending` nodes, last first, and all that follow them.
    fn sequence(&mut self, mut flow: Option<Flow>, mut pending: Vec<usize>) -> Result<Option<Flow>> {
        while let Some(node) = pending.pop() {
            if self.is_built[node] {
                continue;
            }
            let arriving = flow.ok_or_else(lost_track)?;
            if arriving.count > self.placement.incoming[node] {
                flow = self.guard(arriving, node)?;
                continue;
            }
            self.is_built[node] = true;
            if !self.is_flat() {
                pending.extend(self.placement.followers[node].iter().rev());
            }
            let (block, edge) = self.arrive(arriving, node);
            flow = match self.nest.headed_by(node) {
                Some(index) => self.build_loop(block, &edge, index)?,
                None => self.build_block(block, &edge)?,
            };
        }
        Ok(flow)
    }

    /// Builds `node` and what follows it as an arm of a selection.
    fn arm(&mut self, flow: Flow, node: usize) -> Result<Option<Flow>> {
        self.depth += 1;
        let pending = if self.depth == DEEPEST_SELECTION { self.placement.descendants(&[node]) } else { vec![node] };
        let flow = self.sequence(Some(flow), pending);
        self.depth -= 1;
        flow
    }

    /// Ends a flow that is all bound for `node`.
    fn arrive(&mut self, flow: Flow, node: usize) -> (Block, Edge) {
        let mut builder = Builder::new(self.cx, self.body, Region::ROOT, flow.block);
        match flow.goal {
            Goal::Edge(edge) => (flow.block, edge),
            Goal::Label(_) => (flow.block, self.variables.receive(&mut builder, self.nest.order[node])),
        }
    }

    /// Builds `node` for those of `flow` whose label names it.
    fn guard(&mut self, flow: Flow, node: usize) -> Result<Option<Flow>> {
        let Goal::Label(label) = flow.goal else { return Err(lost_track()) };
        let (count, position) = (self.placement.incoming[node], self.cx.literal(node as u32));
        let is_wanted = self.at(flow.block).compare(spv::IEqual, label, position);
        let (branch, block) = (self.conditional(is_wanted), self.new_block());
        self.body.edges_mut(branch)[0].target = block;
        let taken = self.arm(Flow { block, edge: None, goal: Goal::Label(label), count }, node)?;
        let (header, skipped) = (flow.block, Flow { edge: Some((branch, 1)), count: flow.count - count, ..flow });
        Ok(self.close_selection(header, branch, taken.into_iter().chain([skipped]).collect()))
    }

    /// A conditional branch that no block lists, and whose edges are yet to be set.
    fn conditional(&mut self, condition: Value) -> Op {
        let branch = self.body.create_op(spv::BranchConditional, &[], &[condition], Location::UNKNOWN);
        self.body.set_edges(branch, [0; 2].map(|_| Edge::new(self.nest.order[0], &[])));
        branch
    }

    /// Moves the operations of the target of `edge` to the end of `block`.
    fn build_block(&mut self, block: Block, edge: &Edge) -> Result<Option<Flow>> {
        for (index, &value) in edge.arguments.iter().enumerate() {
            self.body.replace(self.body.arguments(edge.target)[index], value);
        }
        let mut ops = std::mem::take(self.body.ops_mut(edge.target));
        let terminator = ops.pop().ok_or_else(lost_track)?;
        ops.retain(|&op| !matches!(self.body.kind(op), spv::LoopMerge | spv::SelectionMerge));
        self.body.ops_mut(block).append(&mut ops);
        let (edges, indices) = distinct_edges(self.body.edges(terminator));
        match &edges[..] {
            [] => {
                self.body.ops_mut(block).push(terminator);
                Ok(None)
            }
            [only] => Ok(self.jump(Flow::along(block, only.clone()))),
            [if_true, if_false] if self.body.kind(terminator) == spv::BranchConditional => {
                self.build_conditional(block, terminator, [if_true, if_false])
            }
            _ => self.build_selection(block, terminator, &edges, &indices),
        }
    }

    /// Takes `flow` as a break if it leaves the loop.
    fn jump(&mut self, flow: Flow) -> Option<Flow> {
        if let Goal::Edge(edge) = &flow.goal
            && let target = self.placement.position(edge.target)
            && self.leaves_loop(target)
        {
            self.add_break(flow, &[target]);
            return None;
        }
        Some(flow)
    }

    fn add_break(&mut self, flow: Flow, targets: &[usize]) {
        if let Some(open) = self.open_loops.last_mut() {
            open.breaks.push(Flow { count: targets.len(), ..flow });
            open.targets.extend(targets);
        }
    }

    /// The node that `edge` leads to, if it can be built inside the selection that `edge` leaves from.
    fn nested_target(&self, edge: &Edge) -> Option<usize> {
        let target = self.placement.position(edge.target);
        let is_inside = !self.is_built[target] && !self.leaves_loop(target);
        (is_inside && !self.is_flat() && self.placement.incoming[target] == 1).then_some(target)
    }

    /// Ends `block` with `branch`, whose edge `side` breaks without a selection. Gives the block on the other side.
    fn break_on(&mut self, block: Block, branch: Op, side: usize, goal: Goal, targets: &[usize]) -> Block {
        self.body.ops_mut(block).push(branch);
        self.add_break(Flow { block, edge: Some((branch, side)), goal, count: 0 }, targets);
        let next = self.new_block();
        self.body.edges_mut(branch)[1 - side] = Edge::new(next, &[]);
        next
    }

    fn build_conditional(&mut self, block: Block, branch: Op, edges: [&Edge; 2]) -> Result<Option<Flow>> {
        let targets = edges.map(|edge| self.placement.position(edge.target));
        if let Some(side) = targets.iter().position(|&target| self.leaves_loop(target)) {
            let next = self.break_on(block, branch, side, Goal::Edge(edges[side].clone()), &[targets[side]]);
            return Ok(self.jump(Flow::along(next, edges[1 - side].clone())));
        }
        if targets[0] == targets[1] {
            return self.build_selection(block, branch, &edges.map(Edge::clone), &[0, 1]);
        }
        if edges.iter().all(|edge| self.nested_target(edge).is_none()) {
            let [if_true, if_false] = edges.map(|edge| self.label_of(&Flow::along(block, edge.clone())));
            let condition = self.body.operands(branch)[0];
            let label = self.at(block).op(spv::Select, Type::I32, &[condition, if_true, if_false]);
            return Ok(Some(Flow { block, edge: None, goal: Goal::Label(label), count: 2 }));
        }
        // If the smaller arm never comes back, the larger one follows the merge and nests no deeper.
        let weights = edges.map(|edge| self.nested_target(edge).map_or(0, |node| self.placement.weights[node]));
        let mut flows = Vec::new();
        for (turn, side) in if weights[1] < weights[0] { [1, 0] } else { [0, 1] }.into_iter().enumerate() {
            match self.nested_target(edges[side]).filter(|_| turn == 0 || !flows.is_empty()) {
                Some(node) => {
                    let first = self.new_block();
                    self.body.edges_mut(branch)[side] = Edge::new(first, &[]);
                    flows.extend(self.arm(Flow::along(first, edges[side].clone()), node)?);
                }
                None => flows.push(Flow { edge: Some((branch, side)), ..Flow::along(block, edges[side].clone()) }),
            }
        }
        Ok(self.close_selection(block, branch, flows))
    }

    /// Gives each of the distinct `edges` an arm of its own. `indices` tells which one each edge of `branch` is.
    fn build_selection(&mut self, block: Block, branch: Op, edges: &[Edge], indices: &[usize]) -> Result<Option<Flow>> {
        let (mut firsts, mut flows) = (Vec::new(), Vec::new());
        for edge in edges {
            let flow = Flow::along(self.new_block(), edge.clone());
            firsts.push(flow.block);
            flows.extend(match self.nested_target(edge) {
                Some(node) => self.arm(flow, node)?,
                None => self.jump(flow),
            });
        }
        self.body.set_edges(branch, indices.iter().map(|&index| Edge::new(firsts[index], &[])));
        Ok(self.close_selection(block, branch, flows))
    }

    fn close_selection(&mut self, header: Block, branch: Op, flows: Vec<Flow>) -> Option<Flow> {
        let (merge, flow) = self.merge(&flows);
        let mut builder = self.at(header);
        builder.branch(spv::SelectionMerge, &[Value::literal(0)], [Edge::new(merge, &[])]);
        builder.append(branch);
        flow
    }

    fn build_loop(&mut self, before: Block, entry: &Edge, index: usize) -> Result<Option<Flow>> {
        let positions = self.nest.loops[index].positions.clone();
        let control = self.loop_control(index);
        let types: Vec<Type> = entry.arguments.iter().map(|&value| self.body.type_of(self.cx, value)).collect();
        let header = self.body.create_block(&types);
        self.body.blocks_mut(Region::ROOT).push(header);
        self.at(before).branch(spv::Branch, &[], [Edge::new(header, &entry.arguments)]);

        self.open_loops.push(OpenLoop { positions: positions.clone(), breaks: Vec::new(), targets: Vec::new() });
        let (first, children) = (self.new_block(), &self.placement.bodies[index]);
        let pending = if self.is_flat() {
            self.placement.descendants(children)
        } else {
            children.iter().rev().copied().collect()
        };
        let flow = self.build_block(first, &Edge::new(entry.target, self.body.arguments(header)))?;
        let repeating = self.sequence(flow, pending)?.ok_or_else(lost_track)?;
        let (mut latch, back_edge) = self.arrive(repeating, positions.start);
        if Some(latch) == self.last_merge || !self.body.ops(latch).is_empty() {
            let last = std::mem::replace(&mut latch, self.new_block());
            self.at(last).branch(spv::Branch, &[], [Edge::new(latch, &[])]);
        }
        self.at(latch).branch(spv::Branch, &[], [Edge::new(header, &back_edge.arguments)]);

        let OpenLoop { breaks, targets, .. } = self.open_loops.pop().ok_or_else(lost_track)?;
        let (merge, flow) = self.merge(&breaks);
        let mut builder = self.at(header);
        builder.branch(spv::LoopMerge, &control, [Edge::new(merge, &[]), Edge::new(latch, &[])]);
        builder.branch(spv::Branch, &[], [Edge::new(first, &[])]);
        Ok(flow.and_then(|flow| self.break_further(flow, &targets)))
    }

    /// The operands of the loop's merge instruction, which keep the input's wish to unroll or not.
    fn loop_control(&self, index: usize) -> SmallVec<[Value; 2]> {
        let (cx, blocks) = (self.cx, &self.nest.order[self.nest.loops[index].positions.clone()]);
        let terminators = blocks.iter().filter_map(|&block| self.body.terminator(block));
        let mut latches = terminators.filter(|&op| self.body.edges(op).iter().any(|edge| edge.target == blocks[0]));
        let stated = latches.find_map(|op| cx.get(self.body.attributes(op), "spv.loop_control"));
        let word = |&number: &Attribute| cx.literal(cx.as_int(number).unwrap_or(0) as u32);
        stated.map_or(smallvec![Value::literal(0)], |words| cx.items(words).iter().map(word).collect())
    }

    /// After an inner loop, breaks again for those of its `targets` that are outside the enclosing one too.
    fn break_further(&mut self, flow: Flow, targets: &[usize]) -> Option<Flow> {
        let outside: Vec<usize> = targets.iter().copied().filter(|&target| self.leaves_loop(target)).collect();
        match (&flow.goal, self.open_loops.last()) {
            _ if outside.is_empty() => Some(flow),
            (&Goal::Label(label), Some(open)) if outside.len() < targets.len() => {
                let [start, length] = [open.positions.start, open.positions.len()].map(|n| self.cx.literal(n as u32));
                let mut builder = self.at(flow.block);
                let distance = builder.binary(spv::ISub, label, start);
                let is_outside = builder.compare(spv::UGreaterThanEqual, distance, length);
                let branch = self.conditional(is_outside);
                let block = self.break_on(flow.block, branch, 0, Goal::Label(label), &outside);
                Some(Flow { block, count: flow.count - outside.len(), ..flow })
            }
            _ => {
                self.add_break(flow, &outside);
                None
            }
        }
    }

    /// The label of `flow`. If it had none, its arguments are sent on their way.
    fn label_of(&mut self, flow: &Flow) -> Value {
        let edge = match &flow.goal {
            Goal::Label(label) => return *label,
            Goal::Edge(edge) => edge,
        };
        self.has_labels = true;
        let terminator =
            self.body.ops_mut(flow.block).pop_if(|last| flow.edge.is_some_and(|(branch, _)| branch == *last));
        self.variables.send(&mut Builder::new(self.cx, self.body, Region::ROOT, flow.block), edge);
        self.body.ops_mut(flow.block).extend(terminator);
        self.label(edge.target)
    }

    /// Leads `flows` to a new merge block, and gives that and the flow that goes on from it.
    fn merge(&mut self, flows: &[Flow]) -> (Block, Option<Flow>) {
        let merge = self.new_block();
        self.last_merge = Some(merge);
        let Some(first) = flows.first() else {
            self.at(merge).effect(spv::Unreachable, &[]);
            return (merge, None);
        };
        let target_of = |flow: &Flow| if let Goal::Edge(edge) = &flow.goal { Some(edge.target) } else { None };
        let common = target_of(first).filter(|&target| flows.iter().all(|flow| target_of(flow) == Some(target)));
        let carried = flows.iter().map(|flow| match &flow.goal {
            Goal::Edge(edge) if common.is_some() => edge.arguments.clone(),
            _ => smallvec![self.label_of(flow)],
        });
        let carried: Vec<SmallVec<[Value; 4]>> = carried.collect();
        let mut merged = carried[0].clone();
        let differs = |&index: &usize| carried.iter().any(|values| values[index] != merged[index]);
        let differing: SmallVec<[usize; 4]> = (0..merged.len()).filter(differs).collect();
        for &index in &differing {
            merged[index] = self.body.add_argument(merge, self.body.type_of(self.cx, merged[index]));
        }
        for (flow, values) in flows.iter().zip(&carried) {
            let edge = Edge { target: merge, arguments: differing.iter().map(|&index| values[index]).collect() };
            match flow.edge {
                Some((branch, side)) => self.body.edges_mut(branch)[side] = edge,
                None => _ = self.at(flow.block).branch(spv::Branch, &[], [edge]),
            }
        }
        let goal = common.map_or_else(|| Goal::Label(merged[0]), |target| Goal::Edge(Edge::new(target, &merged)));
        (merge, Some(Flow { block: merge, edge: None, goal, count: flows.iter().map(|flow| flow.count).sum() }))
    }
}
