//! Passes for any dialect. They ask an operation for its [`Effects`](spirula_core::Effects) and its
//! [`Interface`](spirula_core::Interface), and compute with its evaluator.
//!
//! Each function here gives a [`Pass`](crate::Pass), to run or to place in a pipeline. None touches a function that has
//! the attribute `optnone`.

pub(crate) mod apply_rules;
pub(crate) mod dead_code;
mod folding;
mod hoist;
mod inline;
mod link;
mod number_values;
mod promote;
mod simplify_branches;
mod split_aggregates;
mod unroll;

pub use dead_code::remove_dead_code;
pub use hoist::hoist;
pub use inline::{INLINING_LIMIT, inline, inline_functions};
pub use link::link;
pub use number_values::number_values;
pub use promote::{promote, promote_allocations};
pub use simplify_branches::simplify_branches;
use spirula_core::{Body, Context, Function, Module, Result};
pub use split_aggregates::split_aggregates;
pub use unroll::unroll;

use crate::manager::Session;
use crate::manager::driver::{Scope, for_each_body};

/// Applies `transform` to each body that may be optimised, with its blocks listed after their dominators.
fn for_each_optimizable_body(
    module: &mut Module,
    session: &Session<'_>,
    transform: impl Fn(&mut Scope<'_>, &mut Body) -> Result<()> + Sync,
) -> Result<()> {
    for_each_body(module, session, |scope, body| {
        if !is_optimizable(scope.cx, scope.function, body) {
            return Ok(());
        }
        body.all_regions().into_iter().for_each(|region| body.order_blocks(region));
        transform(scope, body)
    })
}

fn is_optimizable(cx: &Context, function: &Function, body: &Body) -> bool {
    cx.get(function.attributes, "optnone").is_none() && !has_merge_ops(body)
}

/// Whether an operation before a terminator names blocks. Such a function's control flow is final.
fn has_merge_ops(body: &Body) -> bool {
    body.all_blocks().into_iter().any(|block| matches!(*body.ops(block), [.., op, _] if !body.edges(op).is_empty()))
}
