//! Finds the wide divisions whose divisor a loop does not change, so that its reciprocal can be computed before the loop.

use rustc_hash::FxHashMap;
use spirula_core::{Block, Body, Cfg, Context, Effects, Op, Region, Traits, Value};

use super::signature::divisor_of;
use super::template::Hoisting;
use crate::analysis::Loops;

/// The most operations of a divisor that are moved out of a loop, and the most loops that they leave.
const OPERATIONS: usize = 32;
const LEVELS: usize = 4;

/// Moves what computes each such divisor before its loop, and gives for each division where that is.
pub(super) fn hoist_divisors(
    cx: &Context,
    body: &mut Body,
    is_split: impl Fn(Op, &Body) -> bool,
) -> FxHashMap<Op, Hoisting> {
    let divisor = |body: &Body, op: Op| {
        let position = divisor_of(body.kind(op))?;
        let is_scalar = cx.lanes(body.result_type(op)).is_none();
        (is_scalar && !body.operands(op)[position].is_constant() && is_split(op, body)).then_some(position)
    };
    let mut hoistings = FxHashMap::default();
    let may_divide = body.may_contain(|kind| divisor_of(kind).is_some()) && body.blocks(Region::ROOT).len() > 1;
    if !may_divide || body.root_ops().all(|op| divisor(body, op).is_none()) {
        return hoistings;
    }
    let mut motion = Motion::new(cx, body);
    for &block in body.blocks(Region::ROOT) {
        for &op in body.ops(block) {
            let Some(operand) = divisor(body, op) else { continue };
            hoistings
                .extend(motion.hoist(body.operands(op)[operand], block).map(|block| (op, Hoisting { operand, block })));
        }
    }
    let Motion { moves, homes, .. } = motion;
    apply(body, &moves, &homes);
    hoistings
}

struct Motion<'a> {
    cx: &'a Context,
    body: &'a Body,
    cfg: Cfg,
    loops: Loops,
    /// By value, the block that defines it once the moves are made.
    homes: Vec<Option<Block>>,
    /// Each operation comes after those that it uses. One may be moved again, further out.
    moves: Vec<(Op, Block)>,
}

impl<'a> Motion<'a> {
    fn new(cx: &'a Context, body: &'a Body) -> Motion<'a> {
        let mut homes = vec![None; body.value_count()];
        for &block in body.blocks(Region::ROOT) {
            let results = body.ops(block).iter().flat_map(|&op| body.results(op));
            let values = body.arguments(block).iter().copied().chain(results);
            values.filter_map(Value::local_index).for_each(|index| homes[index] = Some(block));
        }
        let cfg = Cfg::new(body, Region::ROOT);
        Motion { cx, body, loops: Loops::new(body, &cfg), cfg, homes, moves: Vec::new() }
    }

    /// Takes `divisor` out of as many loops around `block` as do not change it, and gives the block before the outermost.
    fn hoist(&mut self, divisor: Value, block: Block) -> Option<Block> {
        let (mut next, mut before) = (self.loops.innermost(block), None);
        for _ in 0..LEVELS {
            let Some(index) = next else { break };
            let mut ops = Vec::new();
            let Some(entry) = self.entry_of(index).filter(|_| self.gather(divisor, index, &mut ops, &mut 0)) else {
                break;
            };
            for op in ops {
                self.body.results(op).filter_map(Value::local_index).for_each(|index| self.homes[index] = Some(entry));
                self.moves.push((op, entry));
            }
            (next, before) = (self.loops.all()[index].parent, Some(entry));
        }
        before
    }

    /// The block that dominates the loop at `index`, unless that is in another loop, where it would run more often.
    fn entry_of(&self, index: usize) -> Option<Block> {
        let the_loop = &self.loops.all()[index];
        self.cfg.immediate_dominator(the_loop.header).filter(|&entry| self.loops.innermost(entry) == the_loop.parent)
    }

    /// Whether `value` can be had before the loop at `index`. Adds the operations that must move for it to `ops`.
    fn gather(&self, value: Value, index: usize, ops: &mut Vec<Op>, visited: &mut usize) -> bool {
        let (cx, body) = (self.cx, self.body);
        let home = value.local_index().and_then(|value| self.homes[value]);
        let op = body.defining_op(value);
        if home.is_none_or(|home| !self.loops.contains(index, home)) || op.is_some_and(|op| ops.contains(&op)) {
            return true;
        }
        *visited += 1;
        let can_move = |&op: &Op| {
            cx.has_traits(body.kind(op), Traits::PURE)
                && cx.effects(body, op) == Effects::NONE
                && body.regions(op).is_empty()
        };
        let Some(op) = op.filter(|op| *visited <= OPERATIONS && can_move(op)) else { return false };
        let has_operands = body.operands(op).iter().all(|&operand| self.gather(operand, index, ops, visited));
        ops.push(op);
        has_operands
    }
}

fn apply(body: &mut Body, moves: &[(Op, Block)], homes: &[Option<Block>]) {
    if moves.is_empty() {
        return;
    }
    let home =
        |body: &Body, op: Op| body.results(op).next().and_then(Value::local_index).and_then(|index| homes[index]);
    for block in body.blocks(Region::ROOT).to_vec() {
        let mut ops = std::mem::take(body.ops_mut(block));
        ops.retain(|&op| home(body, op).is_none_or(|home| home == block));
        *body.ops_mut(block) = ops;
    }
    for &(op, block) in moves {
        if home(body, op) == Some(block) {
            let ops = body.ops_mut(block);
            ops.insert(ops.len() - 1, op);
        }
    }
}
