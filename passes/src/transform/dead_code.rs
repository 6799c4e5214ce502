//! `remove-dead-code` removes the operations and block arguments that nothing with an effect needs, cycles of them too.
//!
//! ```text
//! ^loop(%unused): %next = add %unused, 1; br ^loop(%next)    =>    ^loop: br ^loop
//! ```

use smallvec::SmallVec;
use spirula_core::{Body, Context, Definition, Effects, Op, Traits, Value};

use super::for_each_optimizable_body;
use crate::manager::Pass;

/// The pass `remove-dead-code`.
pub fn remove_dead_code() -> Pass {
    Pass::new("remove-dead-code", |module, session| {
        for_each_optimizable_body(module, session, |scope, body| {
            sweep(scope.cx, body, Effects::is_removable);
            Ok(())
        })
    })
}

/// Removes what is unused from `body`, of the operations those whose effects `may_go`.
pub(crate) fn sweep(cx: &Context, body: &mut Body, may_go: impl Fn(Effects) -> bool) {
    let mut incoming = vec![SmallVec::<[Value; 2]>::new(); body.value_count()];
    let (mut is_live_op, mut is_live_value) = (vec![false; body.op_count()], vec![false; body.value_count()]);
    let mut pending: Vec<Value> = Vec::new();
    for op in body.all_ops() {
        for edge in body.edges(op) {
            for (argument, &value) in body.arguments(edge.target).iter().zip(&edge.arguments) {
                argument.local_index().inspect(|&index| incoming[index].push(value));
            }
        }
        if cx.has_traits(body.kind(op), Traits::TERMINATOR) || !may_go(cx.effects(body, op)) {
            is_live_op[op.index()] = true;
            pending.extend(body.operands(op));
        }
    }
    while let Some(value) = pending.pop() {
        let Some(index) = value.local_index().filter(|&index| !is_live_value[index]) else { continue };
        is_live_value[index] = true;
        match body.definition(value) {
            Some(Definition::Result(op)) => {
                is_live_op[op.index()] = true;
                pending.extend(body.operands(op));
            }
            _ => pending.extend(&incoming[index]),
        }
    }
    body.erase_ops(|op: Op| !is_live_op[op.index()]);
    body.retain_arguments(|argument| argument.local_index().is_some_and(|index| is_live_value[index]));
}
