//! `promote` turns the parts of allocations that are only loaded and stored, at fixed offsets, into values.
//!
//! A part stays in memory if its block arguments would outgrow the function, as those of `n` variables at a join of `n`
//! edges do. A dialect's own types, such as images, are promoted whatever that costs, because memory may not hold them.
//!
//! ```text
//! %p = alloca i32; store %p, %x; …; %y = load %p    =>    %y is %x, or a block argument
//! ```

mod joins;
mod slots;

use spirula_core::{Body, Builder, Cfg, Context, Effects, Interface, Region, Value, Vocabulary};

use self::joins::Arguments;
use self::slots::{Fate, Slots};
use super::{dead_code, for_each_optimizable_body};
use crate::manager::Pass;

/// Each round sees through one more level of pointers to pointers.
const ROUNDS: usize = 8;

/// The pass `promote`.
pub fn promote() -> Pass {
    Pass::new("promote", |module, session| {
        let vocabulary = session.vocabulary(module)?;
        for_each_optimizable_body(module, session, |scope, body| {
            promote_allocations(scope.cx, &*vocabulary, body);
            Ok(())
        })
    })
}

/// Does to `body` what the pass [`promote`] does. Its blocks must be listed after their dominators.
pub fn promote_allocations(cx: &Context, vocabulary: &dyn Vocabulary, body: &mut Body) {
    for _ in 0..ROUNDS {
        if !body.root_ops().any(|op| matches!(cx.interface(body, op), Some(Interface::Allocate(_)))) {
            break;
        }
        let mut slots = Slots::find(cx, vocabulary, body);
        if slots.is_empty() {
            break;
        }
        let cfg = Cfg::new(body, Region::ROOT);
        let arguments = joins::add_arguments(cx, body, &cfg, &mut slots);
        rename(cx, vocabulary, body, &cfg, &slots, &arguments);
        body.resolve_all();
        dead_code::sweep(cx, body, Effects::is_repeatable);
        if !slots.all.iter().any(|slot| slot.is_promoted && cx.is_pointer(slot.ty)) {
            break;
        }
    }
}

/// Walks the dominator tree with the current value of each slot.
fn rename(cx: &Context, vocabulary: &dyn Vocabulary, body: &mut Body, cfg: &Cfg, slots: &Slots, arguments: &Arguments) {
    let fates = slots.fates(body);
    let mut current: Vec<Value> = slots.all.iter().map(|slot| cx.undef(slot.ty)).collect();
    let mut overwritten: Vec<(usize, Value)> = Vec::new();
    // By block: how long `overwritten` was at its end.
    let mut marks = vec![0; body.block_count()];
    for block in cfg.dominator_order() {
        let inherited = cfg.immediate_dominator(block).map_or(0, |parent| marks[parent.index()]);
        overwritten.drain(inherited..).rev().for_each(|(slot, value)| current[slot] = value);
        for &(slot, value) in &arguments[block.index()] {
            overwritten.push((slot, std::mem::replace(&mut current[slot], value)));
        }
        let ops = std::mem::take(body.ops_mut(block));
        let mut builder = Builder::new(cx, body, Region::ROOT, block);
        for &op in &ops {
            builder.location = builder.body.location(op);
            match fates[op.index()] {
                Fate::Stays => builder.append(op),
                Fate::Goes => {}
                Fate::Stores(slot, offset) => {
                    let stored = builder.body.operands(op)[1];
                    let value = slots.all[slot].write(vocabulary, &mut builder, current[slot], offset, stored);
                    overwritten.push((slot, std::mem::replace(&mut current[slot], value)));
                }
                Fate::Loads(slot, offset) => {
                    let (result, ty) = (builder.body.first_result(op), builder.body.result_type(op));
                    let value = slots.all[slot].read(vocabulary, &mut builder, current[slot], offset, ty);
                    builder.body.replace(result, value);
                }
            }
        }
        for edge in ops.last().map_or(&mut [][..], |&terminator| body.edges_mut(terminator)) {
            edge.arguments.extend(arguments[edge.target.index()].iter().map(|&(slot, _)| current[slot]));
        }
        marks[block.index()] = overwritten.len();
    }
}
