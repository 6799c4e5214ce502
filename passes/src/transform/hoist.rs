//! `hoist` moves what a loop computes again in each round to before the loop.
//!
//! An operation without effects moves from anywhere in the loop. One that may trap, or a load, moves only if it was sure
//! to run first thing in the first round, and a load only if the loop writes nothing and holds no barrier.
//!
//! ```text
//! br ^loop;  ^loop: %k = mul %a, %b; …    =>    %k = mul %a, %b; br ^loop;  ^loop: …
//! ```

use spirula_core::{Block, Body, Cfg, Context, Edge, Effects, Inspection, Interface, Op, Region, Type, Value};

use super::for_each_optimizable_body;
use crate::analysis::{Loops, Uses};
use crate::manager::Pass;

/// The pass `hoist`.
pub fn hoist() -> Pass {
    Pass::new("hoist", |module, session| {
        for_each_optimizable_body(module, session, |scope, body| {
            let regions = body.all_regions();
            let mut homes = Homes::new(body);
            for &region in regions.iter().rev() {
                if regions.len() > 1 {
                    hoist_from_regions(scope.cx, body, region, &mut homes);
                }
                if body.blocks(region).len() > 1 {
                    hoist_from_loops(scope.cx, body, region, &mut homes);
                }
            }
            Ok(())
        })
    })
}

/// The block that defines each value, kept up to date as operations move.
struct Homes {
    before: Uses,
    moved: Vec<Option<Block>>,
}

impl Homes {
    fn new(body: &Body) -> Homes {
        Homes { before: Uses::new(body), moved: vec![None; body.op_count()] }
    }

    fn of(&self, body: &Body, value: Value) -> Option<Block> {
        let moved = body.defining_op(value).and_then(|op| self.moved[op.index()]);
        moved.or_else(|| self.before.defining_block(body, value))
    }
}

/// How far an operation may move.
#[derive(PartialEq)]
enum Freedom {
    None,
    /// Out of the loop whose round it starts.
    OneLoop,
    Any,
}

/// Follows the operations of a block, and knows whether those so far were sure to let the next one run.
struct Prefix {
    is_sure_to_run: bool,
    loop_effects: Effects,
}

impl Prefix {
    fn freedom(&mut self, cx: &Context, body: &Body, op: Op) -> Freedom {
        let (effects, is_plain) = (cx.effects(body, op), body.regions(op).is_empty() && body.result(op).is_some());
        let is_steady_load =
            matches!(cx.interface(body, op), Some(Interface::Load)) && self.loop_effects.is_removable();
        self.is_sure_to_run &= effects.is_removable() && body.regions(op).is_empty();
        if is_plain && effects.is_empty() {
            Freedom::Any
        } else if is_plain && self.is_sure_to_run && (effects.is_repeatable() || is_steady_load) {
            Freedom::OneLoop
        } else {
            Freedom::None
        }
    }
}

/// Hoists out of the operations of `region` that are an [`Interface::Loop`].
fn hoist_from_regions(cx: &Context, body: &mut Body, region: Region, homes: &mut Homes) {
    for block in body.blocks(region).to_vec() {
        for op in std::mem::take(body.ops_mut(block)) {
            if let (Some(Interface::Loop(rounds)), &[inner]) = (cx.interface(body, op), body.regions(op))
                && let &[round] = body.blocks(inner)
            {
                let is_sure_to_run = rounds(&Inspection::new(cx, body, op)).is_some_and(|rounds| rounds > 0);
                let mut prefix = Prefix { is_sure_to_run, loop_effects: cx.effects(body, op) };
                for inner in std::mem::take(body.ops_mut(round)) {
                    let moves = prefix.freedom(cx, body, inner) != Freedom::None
                        && body.uses(inner).all(|value| homes.of(body, value) != Some(round));
                    homes.moved[inner.index()] = Some(if moves { block } else { round });
                    body.ops_mut(if moves { block } else { round }).push(inner);
                }
            }
            body.ops_mut(block).push(op);
        }
    }
}

fn hoist_from_loops(cx: &Context, body: &mut Body, region: Region, homes: &mut Homes) {
    let cfg = Cfg::new(body, region);
    let loops = Loops::new(body, &cfg);
    let effects = loops.effects(cx, body);
    let mut hoisted: Vec<Vec<Op>> = vec![Vec::new(); loops.all().len()];
    for &block in cfg.order() {
        let Some(innermost) = loops.innermost(block) else { continue };
        let mut prefix =
            Prefix { is_sure_to_run: loops.all()[innermost].header == block, loop_effects: effects[innermost] };
        let mut ops = std::mem::take(body.ops_mut(block));
        ops.retain(|&op| {
            let most = match prefix.freedom(cx, body, op) {
                Freedom::None => 0,
                Freedom::OneLoop => 1,
                Freedom::Any => DEEPEST,
            };
            let around = std::iter::successors(Some(innermost), |&index| loops.all()[index].parent).take(most);
            let varies_in =
                |index| body.uses(op).filter_map(|value| homes.of(body, value)).any(|home| loops.contains(index, home));
            let Some(left) = around.take_while(|&index| !varies_in(index)).last() else { return true };
            hoisted[left].push(op);
            // Until it has its block, one that is in the same loops stands for it.
            let outer = loops.all()[left].parent.map(|parent| loops.all()[parent].header);
            homes.moved[op.index()] = outer.or(Some(cfg.order()[0]));
            false
        });
        *body.ops_mut(block) = ops;
    }
    for (index, ops) in hoisted.into_iter().enumerate().filter(|(_, ops)| !ops.is_empty()) {
        let preheader = preheader(cx, body, &cfg, &loops, index);
        let end = body.ops(preheader).len() - 1;
        body.ops_mut(preheader).splice(end..end, ops);
    }
    body.order_blocks(region);
}

/// The most loops that one operation leaves, which keeps the work linear.
const DEEPEST: usize = 16;

/// A block that runs just before the loop at `index` is entered, and at no other time.
fn preheader(cx: &Context, body: &mut Body, cfg: &Cfg, loops: &Loops, index: usize) -> Block {
    let header = loops.all()[index].header;
    let entries: Vec<Block> =
        cfg.predecessors(header).iter().copied().filter(|&from| !loops.contains(index, from)).collect();
    if let [only] = entries[..]
        && body.successors(only).len() == 1
    {
        return only;
    }
    let types: Vec<Type> = body.arguments(header).iter().map(|&argument| body.type_of(cx, argument)).collect();
    let block = body.create_block(&types);
    let terminators: Vec<Op> = entries.iter().filter_map(|&from| body.terminator(from)).collect();
    for &terminator in &terminators {
        body.edges_mut(terminator).iter_mut().filter(|edge| edge.target == header).for_each(|edge| edge.target = block);
    }
    let like = terminators[0];
    let jump = body.create_op(cx.jump_like(body.kind(like)).unwrap_or(body.kind(like)), &[], &[], body.location(like));
    body.set_edges(jump, [Edge::new(header, body.arguments(block))]);
    body.ops_mut(block).push(jump);
    block
}
