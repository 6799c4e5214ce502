//! `simplify-branches` removes branches on constants, the blocks that only they reach, block arguments that have one
//! value, and jumps that need not be.
//!
//! ```text
//! cond_br true, ^a, ^b;  ^a: br ^c(1);  ^b: br ^c(2);  ^c(%x): use %x    =>    use 1
//! ```

use smallvec::SmallVec;
use spirula_core::{Attribute, Block, Body, Context, Edge, Effects, Interface, Op, Region, Value};

use super::folding::{Folding, taken_edge};
use super::{dead_code, for_each_optimizable_body};
use crate::manager::Pass;

/// A round learns from the one before only around a loop, so few are needed.
const ROUNDS: usize = 4;

/// The pass `simplify-branches`. With `all=false` it leaves the functions that have no branch on a constant.
pub fn simplify_branches() -> Pass {
    Pass::with_options("simplify-branches", &[("all", "true")], |module, session, options| {
        let (folding, takes_all) = (Folding::new(module, session), options.get("all")?);
        for_each_optimizable_body(module, session, |scope, body| {
            if takes_all || has_constant_branch(scope.cx, body) {
                simplify(scope.cx, folding, body);
            }
            Ok(())
        })
    })
}

fn has_constant_branch(cx: &Context, body: &Body) -> bool {
    let mut terminators = body.all_blocks().into_iter().filter_map(|block| body.terminator(block));
    terminators.any(|op| body.operands(op).first().is_some_and(|&first| taken_edge(cx, body, op, first).is_some()))
}

pub(super) fn simplify(cx: &Context, folding: Folding, body: &mut Body) {
    for _ in 0..ROUNDS {
        let mut is_replaced = vec![false; body.value_count()];
        let mut has_changed = false;
        for region in body.all_regions() {
            has_changed |= Propagation::new(cx, folding, body, region, &mut is_replaced).run(region);
        }
        body.retain_arguments(|argument| argument.local_index().is_some_and(|index| !is_replaced[index]));
        body.resolve_all();
        if !has_changed {
            break;
        }
    }
    dead_code::sweep(cx, body, Effects::is_repeatable);
    for region in body.all_regions() {
        bypass_empty_blocks(cx, body, region);
        merge_blocks(cx, body, region);
    }
    body.resolve_all();
}

/// One walk over a region, which carries constants forward along the edges that can be taken.
struct Propagation<'a> {
    cx: &'a Context,
    folding: Folding,
    body: &'a mut Body,
    /// By block: the edges to it that are not known to be dead, each as a terminator and a position.
    incoming: Vec<SmallVec<[(Op, usize); 2]>>,
    /// By operation: whether it is the terminator of a block that cannot be reached.
    is_dead: Vec<bool>,
    is_replaced: &'a mut [bool],
}

impl<'a> Propagation<'a> {
    fn new(cx: &'a Context, folding: Folding, body: &'a mut Body, region: Region, is_replaced: &'a mut [bool]) -> Self {
        let mut incoming = vec![SmallVec::new(); body.block_count()];
        for terminator in body.blocks(region).iter().filter_map(|&block| body.terminator(block)) {
            for (index, edge) in body.edges(terminator).iter().enumerate() {
                incoming[edge.target.index()].push((terminator, index));
            }
        }
        Propagation { cx, folding, is_dead: vec![false; body.op_count()], body, incoming, is_replaced }
    }

    /// Tells whether another walk may find more.
    fn run(mut self, region: Region) -> bool {
        let blocks = self.body.blocks(region).to_vec();
        let mut has_changed = false;
        for (position, &block) in blocks.iter().enumerate() {
            let Some(terminator) = self.body.terminator(block) else { continue };
            if position > 0 {
                let mut edges = std::mem::take(&mut self.incoming[block.index()]);
                edges.retain(|&mut (op, index)| self.leads_to(op, index, block));
                if edges.is_empty() {
                    self.is_dead[terminator.index()] = true;
                    continue;
                }
                has_changed |= self.replace_settled_arguments(block, &edges);
            }
            self.fold_ops(block);
            has_changed |= self.fold_terminator(terminator);
        }
        self.body.order_blocks(region);
        has_changed
    }

    fn leads_to(&self, terminator: Op, index: usize, block: Block) -> bool {
        !self.is_dead[terminator.index()] && self.body.edges(terminator).get(index).is_some_and(|e| e.target == block)
    }

    /// Replaces each argument to which all of `edges` give one value, or the argument itself.
    fn replace_settled_arguments(&mut self, block: Block, edges: &[(Op, usize)]) -> bool {
        let mut has_replaced = false;
        for position in 0..self.body.arguments(block).len() {
            let argument = self.body.arguments(block)[position];
            let mut given = edges.iter().filter_map(|&(op, index)| {
                let value = self.body.edges(op)[index].arguments[position];
                Some(self.body.resolve(value)).filter(|&value| value != argument)
            });
            if let Some(only) = given.next().filter(|&first| given.all(|value| value == first)) {
                self.body.replace(argument, only);
                argument.local_index().inspect(|&index| self.is_replaced[index] = true);
                has_replaced = true;
            }
        }
        has_replaced
    }

    fn fold_ops(&mut self, block: Block) {
        let mut ops = std::mem::take(self.body.ops_mut(block));
        ops.retain(|&op| {
            self.body.resolve_uses(op);
            let folded = self.folding.result(self.cx, self.body, op, self.body.operands(op));
            folded.inspect(|&value| self.body.replace(self.body.first_result(op), value)).is_none()
        });
        *self.body.ops_mut(block) = ops;
    }

    fn fold_terminator(&mut self, op: Op) -> bool {
        let (cx, body) = (self.cx, &mut *self.body);
        let (Some(&selector), Some(Interface::Branch | Interface::Switch)) =
            (body.operands(op).first(), cx.interface(body, op))
        else {
            return false;
        };
        let edges = body.edges(op);
        let taken = taken_edge(cx, body, op, selector).or(edges.iter().all(|edge| *edge == edges[0]).then_some(0));
        let Some((taken, jump)) = taken.and_then(|taken| Some((edges[taken].clone(), cx.jump_like(body.kind(op))?)))
        else {
            return false;
        };
        self.incoming[taken.target.index()].push((op, 0));
        body.make_jump(op, jump, taken);
        true
    }
}

/// The edge of `op`, if it is a jump that says nothing else.
fn plain_jump<'a>(cx: &Context, body: &'a Body, op: Op) -> Option<&'a Edge> {
    let is_plain = matches!(cx.interface(body, op), Some(Interface::Jump)) && body.attributes(op) == Attribute::EMPTY;
    body.edges(op).first().filter(|_| is_plain)
}

/// Leads edges past the blocks that only jump on, with no values.
fn bypass_empty_blocks(cx: &Context, body: &mut Body, region: Region) {
    let blocks = body.blocks(region).to_vec();
    let mut onward: Vec<Option<Block>> = vec![None; body.block_count()];
    let mut is_later = vec![false; body.block_count()];
    for &block in blocks.iter().rev() {
        if let ([], &[only]) = (body.arguments(block), body.ops(block))
            && let Some(edge) = plain_jump(cx, body, only)
            && edge.arguments.is_empty()
            && is_later[edge.target.index()]
        {
            onward[block.index()] = onward[edge.target.index()].or(Some(edge.target));
        }
        is_later[block.index()] = true;
    }
    for terminator in blocks.iter().filter_map(|&block| body.terminator(block)).collect::<Vec<_>>() {
        body.edges_mut(terminator)
            .iter_mut()
            .for_each(|edge| edge.target = onward[edge.target.index()].unwrap_or(edge.target));
    }
    body.order_blocks(region);
}

/// Appends each block that only a jump leads to, to the block that jumps.
fn merge_blocks(cx: &Context, body: &mut Body, region: Region) {
    let blocks = body.blocks(region).to_vec();
    let mut edge_counts = vec![0_u32; body.block_count()];
    blocks.iter().flat_map(|&block| body.successors(block)).for_each(|edge| edge_counts[edge.target.index()] += 1);
    for &block in &blocks {
        while let Some(edge) = body.terminator(block).and_then(|op| plain_jump(cx, body, op))
            && edge_counts[edge.target.index()] == 1
        {
            let Edge { target, arguments: values } = edge.clone();
            let arguments: SmallVec<[Value; 4]> = body.arguments(target).into();
            arguments.into_iter().zip(values).for_each(|(argument, value)| body.replace(argument, value));
            let rest = std::mem::take(body.ops_mut(target));
            body.ops_mut(block).pop();
            body.ops_mut(block).extend(rest);
        }
    }
    *body.blocks_mut(region) = blocks.into_iter().filter(|&block| !body.ops(block).is_empty()).collect();
}
