//! Cuts each wide product down to the limbs that its users read, so that it is planned and priced at that size.
//!
//! ```text
//! %p = spv.IMul(%a, %b) : i4096          %q = spv.IMul(spv.UConvert(%a), spv.UConvert(%b)) : i128
//! %r = spv.UConvert(%p) : i100     =>    %r = spv.UConvert(spv.UConvert(%q) : i4096) : i100
//! ```
//!
//! Other operations need no such care: their unused limbs are dead code.

use spirula_core::{Attribute, Body, Context, Op, Region, Result, Value};
use spirula_spv::{self as spv, pseudo};

use super::signature::ignores_higher_bits;
use super::storage::Storage;
use crate::analysis::KnownBits;
use crate::manager::driver::{Rewrite, rewrite_ops};

const ALL: u32 = u32::MAX;

pub(super) fn narrow_products(cx: &Context, storage: Storage, body: &mut Body) -> Result<()> {
    if !body.may_contain(|kind| kind == spv::IMul) || body.all_regions().len() > 1 {
        return Ok(());
    }
    let used = used_bits(cx, storage, body);
    let needed_width = |body: &Body, op: Op| {
        let width = cx
            .int_width(body.result_type(op))
            .filter(|&width| body.kind(op) == spv::IMul && !storage.is_native(width))?;
        used[body.result(op)?.local_index()?]
            .max(1)
            .checked_next_multiple_of(storage.word)
            .filter(|&needed| needed < width)
    };
    if body.root_ops().all(|op| needed_width(body, op).is_none()) {
        return Ok(());
    }
    rewrite_ops(cx, body, |builder, op| {
        let Some(width) = needed_width(builder.body, op) else { return Ok(Rewrite::Keep) };
        let (ty, &[left, right]) = (builder.body.result_type(op), builder.body.operands(op)) else {
            return Ok(Rewrite::Keep);
        };
        let narrow = cx.shaped_like(ty, cx.int_type(width));
        let first = builder.op(spv::UConvert, narrow, &[left]);
        let second = if right == left { first } else { builder.op(spv::UConvert, narrow, &[right]) };
        let product = builder.op(spv::IMul, narrow, &[first, second]);
        Ok(Rewrite::Replace(builder.op(spv::UConvert, ty, &[product])))
    })
}

/// For each value, how many of its lowest bits can matter. Each block is listed after its dominators, so going
/// backwards meets a value's users before the value.
fn used_bits(cx: &Context, storage: Storage, body: &Body) -> Vec<u32> {
    let mut used = vec![0; body.value_count()];
    for &op in body.blocks(Region::ROOT).iter().rev().flat_map(|&block| body.ops(block).iter().rev()) {
        let of_result = body.result(op).and_then(Value::local_index).map_or(ALL, |index| used[index]);
        for (position, value) in body.uses(op).enumerate() {
            // Splitting drops the flags of the operations that it passes through, which would make their other bits matter.
            let is_split = storage.lacks(cx, body.type_of(cx, value)) && body.attributes(op) == Attribute::EMPTY;
            if let Some(index) = value.local_index() {
                used[index] =
                    used[index].max(if is_split { used_of_operand(cx, body, op, position, of_result) } else { ALL });
            }
        }
    }
    used
}

fn used_of_operand(cx: &Context, body: &Body, op: Op, position: usize, of_result: u32) -> u32 {
    let Some(width) = cx.int_width(body.result_type(op)) else { return ALL };
    let (used, operands) = (of_result.min(width), body.operands(op));
    let known = |position: usize| KnownBits::of_constant(cx, operands[position]);
    match (body.kind(op), position) {
        (spv::BitwiseAnd, _) => used.min(known(1 - position).significant_bits(width)),
        (spv::UConvert, _) | (spv::ShiftLeftLogical, 0) => used,
        (spv::ShiftRightLogical | pseudo::ExtractBits, 0) => {
            let amount = cx.splat_value(operands[1]).and_then(|amount| cx.big_bits(amount));
            amount.and_then(|amount| u32::try_from(amount).ok()).map_or(ALL, |amount| used.saturating_add(amount))
        }
        (kind, _) if ignores_higher_bits(kind) => used,
        _ => ALL,
    }
}
