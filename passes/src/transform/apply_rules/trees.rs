//! Divides a function's expressions into trees, each of which fits in one window.
//!
//! Rewriting in order commits to a form for the start of a chain before its end is seen: the first product and sum of a
//! polynomial fuse, and then no rule can regroup them. A shallower form has to be chosen for a whole tree at once.

use spirula_core::{Op, Region, Value};

use super::view::{Members, View};
use crate::rewrite::library::Purpose;

/// For each value, whether it is left to the window of its one user, a pure operation of the same block.
pub(super) fn inner_values(view: &View<'_, '_>) -> Vec<bool> {
    let (body, limit) = (view.body, view.engine.rewriting.limits.window);
    let mut is_inner = vec![false; body.value_count()];
    // For each value that may be inner, its block and the number of operations in its tree.
    let mut trees = vec![None; body.value_count()];
    for &block in body.blocks(Region::ROOT) {
        for &op in body.ops(block) {
            let Some(result) = body.results(op).next().filter(|&result| view.is_expression(result)) else { continue };
            let mut size: usize = 1;
            for index in body.operands(op).iter().copied().filter_map(Value::local_index) {
                if let Some((its_block, its_size)) = trees[index]
                    && its_block == block
                    && size + its_size <= limit
                {
                    is_inner[index] = true;
                    size += its_size;
                }
            }
            if let Some(index) = result.local_index().filter(|&index| view.states[index].uses == 1) {
                trees[index] = Some((block, size));
            }
        }
    }
    is_inner
}

/// The operations in the tree of `root`; `None` if no added rule starts from any of them.
pub(super) fn members(view: &View<'_, '_>, root: Op) -> Option<Members> {
    let mut members = Members::new();
    view.widen(root, &mut members);
    let has_added_rule = |op: Op| {
        let rules = &view.engine.kind(view.body.kind(op)).rules;
        rules.iter().any(|rule| rule.entry.purpose() == Purpose::Added)
    };
    let mut ops = members.iter().filter_map(|&member| view.body.defining_op(member)).chain([root]);
    let is_worth_a_window = !members.is_empty() && ops.any(has_added_rule);
    (is_worth_a_window && view.belongs_to_stage(view.body.first_result(root), &members)).then_some(members)
}
