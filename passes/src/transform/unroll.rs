//! `unroll` replaces a small loop whose number of rounds is known by that many copies of its body.
//!
//! The count is found by running the operations that lead to the loop's test, with their own evaluators.
//!
//! ```text
//! br ^loop(0);  ^loop(%i): use %i; %n = add %i, 1; cond_br %n < 2, ^loop(%n), ^done    =>    use 0; use 1
//! ```

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirula_core::{
    Block, Body, Cfg, Cloner, Context, Effects, Inspection, Interface, Op, OpKind, Region, Value, Vocabulary,
};

use super::folding::{Folding, taken_edge};
use super::for_each_optimizable_body;
use super::simplify_branches::simplify;
use crate::analysis::{Loops, Uses};
use crate::manager::Pass;
use crate::manager::driver::{Rewrite, rewrite_ops};

/// How deep a nest of loops may be unrolled.
const LEVELS: usize = 3;

/// The pass `unroll`. The copies of one loop have `size` operations at most.
pub fn unroll() -> Pass {
    Pass::with_options("unroll", &[("size", "200")], |module, session, options| {
        let (vocabulary, folding) = (session.vocabulary(module)?, Folding::new(module, session));
        let size = options.get::<u16>("size")?.into();
        for_each_optimizable_body(module, session, |scope, body| {
            let unroller = Unroller { cx: scope.cx, vocabulary: &*vocabulary, folding, size };
            unroller.unroll_regions(body)?;
            for _ in 0..LEVELS {
                if !unroller.unroll_innermost_loops(body) {
                    break;
                }
                simplify(scope.cx, folding, body);
            }
            Ok(())
        })
    })
}

struct Unroller<'a> {
    cx: &'a Context,
    vocabulary: &'a dyn Vocabulary,
    folding: Folding,
    size: usize,
}

/// A loop that can be unrolled.
struct Counted {
    /// Its header first.
    blocks: Vec<Block>,
    latch: Block,
    /// The terminator that enters it.
    entry: Op,
    /// The block whose branch ends the loop, which every round passes.
    test: Block,
    /// Which edge of that branch stays in the loop.
    staying_edge: usize,
    /// How often that edge is taken.
    rounds: usize,
    jump: OpKind,
}

impl Unroller<'_> {
    /// Unrolls the operations that are an [`Interface::Loop`] around one block.
    fn unroll_regions(&self, body: &mut Body) -> spirula_core::Result<()> {
        if body.all_regions().len() == 1 {
            return Ok(());
        }
        rewrite_ops(self.cx, body, |builder, op| {
            let (cx, body) = (self.cx, &*builder.body);
            let (Some(Interface::Loop(rounds)), &[region]) = (cx.interface(body, op), body.regions(op)) else {
                return Ok(Rewrite::Keep);
            };
            let (Some(rounds), &[round]) = (rounds(&Inspection::new(cx, body, op)), body.blocks(region)) else {
                return Ok(Rewrite::Keep);
            };
            let has_inner_regions = body.ops(round).iter().any(|&inner| !body.regions(inner).is_empty());
            if has_inner_regions || rounds.saturating_mul(body.ops(round).len() as u64) > self.size as u64 {
                return Ok(Rewrite::Keep);
            }
            let mut carried = body.operands(op).to_vec();
            for _ in 0..rounds {
                let mut cloner = Cloner::default();
                builder.body.arguments(round).iter().zip(&carried).for_each(|(&old, &new)| cloner.bind(old, new));
                let copy = cloner.clone_blocks(cx, None, &[round], builder.body)[0];
                let mut ops = std::mem::take(builder.body.ops_mut(copy));
                carried = ops.pop().map(|last| builder.body.operands(last).to_vec()).unwrap_or_default();
                ops.into_iter().for_each(|inner| builder.append(inner));
            }
            Ok(Rewrite::ReplaceAll(carried))
        })
    }

    /// Tells whether there were any.
    fn unroll_innermost_loops(&self, body: &mut Body) -> bool {
        let cfg = Cfg::new(body, Region::ROOT);
        let loops = Loops::new(body, &cfg);
        if loops.all().is_empty() {
            return false;
        }
        let uses = Uses::new(body);
        let innermost = (0..loops.all().len()).filter(|&index| loops.is_innermost(index));
        let counted: Vec<Counted> =
            innermost.filter_map(|index| self.count(body, &cfg, &loops, &uses, index)).collect();
        // A loop's entry may be the test of the loop before it, so later loops go first.
        let mut ordered: Vec<&Counted> = counted.iter().collect();
        ordered.sort_by_key(|each| std::cmp::Reverse(cfg.position(each.blocks[0])));
        ordered.into_iter().for_each(|each| each.peel_all_rounds(self.cx, body));
        body.order_blocks(Region::ROOT);
        !counted.is_empty()
    }

    fn count(&self, body: &Body, cfg: &Cfg, loops: &Loops, uses: &Uses, index: usize) -> Option<Counted> {
        let (cx, header, blocks) = (self.cx, loops.all()[index].header, loops.blocks(index).collect::<Vec<_>>());
        let (&[latch], &[first, second]) = (&loops.all()[index].latches[..], cfg.predecessors(header)) else {
            return None;
        };
        let entry = body.terminator(if first == latch { second } else { first })?;
        let ops: Vec<Op> = blocks.iter().flat_map(|&block| body.ops(block)).copied().collect();
        let is_forbidden = self.vocabulary.forbids_unrolling(cx, body.attributes(body.terminator(latch)?));
        // Copies of a barrier gain nothing, and PoCL merges loads across barriers that follow each other in one block.
        let stays_single = |op| {
            matches!(cx.interface(body, op), Some(Interface::Allocate(_)))
                || cx.effects(body, op).contains(Effects::CONVERGENT)
        };
        if is_forbidden
            || ops.len() > self.size
            || ops.iter().any(|&op| stays_single(op) || !body.regions(op).is_empty())
        {
            return None;
        }
        let leaves = |block: &Block| body.successors(*block).iter().any(|edge| !loops.contains(index, edge.target));
        let exits: SmallVec<[Block; 2]> = blocks.iter().copied().filter(leaves).collect();
        // Only the last round keeps the values that later code names, so no earlier round may lead there.
        let is_used_later = |value: Value| {
            uses.users(value).iter().any(|&user| uses.block_of(user).is_none_or(|block| !loops.contains(index, block)))
        };
        let arguments = blocks.iter().flat_map(|&block| body.arguments(block)).copied();
        if exits.len() > 1 && arguments.chain(ops.iter().flat_map(|&op| body.results(op))).any(is_used_later) {
            return None;
        }
        exits.iter().filter(|&&test| cfg.dominates(test, latch)).find_map(|&test| {
            let branch =
                body.terminator(test).filter(|&op| matches!(cx.interface(body, op), Some(Interface::Branch)))?;
            let staying_edge = body.edges(branch).iter().position(|edge| loops.contains(index, edge.target))?;
            let jump = cx.jump_like(body.kind(branch))?;
            let counted = Counted { blocks: blocks.clone(), latch, entry, test, staying_edge, rounds: 0, jump };
            Some(Counted { rounds: self.simulate(body, &counted, &ops)?, ..counted })
        })
    }

    /// How often the loop's test passes, if that is known and its copies are small enough.
    fn simulate(&self, body: &Body, counted: &Counted, ops: &[Op]) -> Option<usize> {
        let header = counted.blocks[0];
        let given_by = |op: Op| body.edges(op).iter().find(|edge| edge.target == header).map(|edge| &edge.arguments);
        let (branch, again) = (body.terminator(counted.test)?, given_by(body.terminator(counted.latch)?)?);
        let mut carried = given_by(counted.entry)?.clone();
        let mut copied = 0;
        for round in 0..=self.size {
            let pairs = body.arguments(header).iter().copied().zip(carried.iter().copied());
            let mut known: FxHashMap<Value, Value> = pairs.filter(|(_, value)| value.is_constant()).collect();
            let value_of = |known: &FxHashMap<Value, Value>, value: Value| known.get(&value).copied().unwrap_or(value);
            let mut unfolded = 0;
            for &op in ops.iter().filter(|&&op| body.edges(op).is_empty()) {
                let operands: SmallVec<[Value; 4]> = body.operands(op).iter().map(|&v| value_of(&known, v)).collect();
                match self.folding.result(self.cx, body, op, &operands).filter(|value| value.is_constant()) {
                    Some(value) => _ = known.insert(body.first_result(op), value),
                    None => unfolded += 1,
                }
            }
            if taken_edge(self.cx, body, branch, value_of(&known, body.operands(branch)[0]))? != counted.staying_edge {
                return Some(round);
            }
            copied += unfolded + counted.blocks.len();
            if copied > self.size {
                break;
            }
            carried = again.iter().map(|&value| value_of(&known, value)).collect();
        }
        None
    }
}

impl Counted {
    /// Puts a copy of each full round before the loop, which is left as the last round and so keeps its values.
    fn peel_all_rounds(&self, cx: &Context, body: &mut Body) {
        let header = self.blocks[0];
        let mut entry = self.entry;
        for _ in 0..self.rounds {
            let mut cloner = Cloner::default();
            let copy = cloner.clone_blocks(cx, None, &self.blocks, body)[0];
            retarget(body, entry, header, copy);
            self.decide(body, cloner.block(self.test), self.staying_edge);
            let Some(latch) = body.terminator(cloner.block(self.latch)) else { return };
            retarget(body, latch, copy, header);
            body.set_attributes(latch, spirula_core::Attribute::EMPTY);
            entry = latch;
        }
        self.decide(body, self.test, 1 - self.staying_edge);
    }

    fn decide(&self, body: &mut Body, test: Block, edge: usize) {
        if let Some(branch) = body.terminator(test) {
            body.make_jump(branch, self.jump, body.edges(branch)[edge].clone());
        }
    }
}

fn retarget(body: &mut Body, terminator: Op, old: Block, new: Block) {
    body.edges_mut(terminator).iter_mut().filter(|edge| edge.target == old).for_each(|edge| edge.target = new);
}
