//! Constant folding: [`Context::fold`], and the operations that only move members.

use spirula_core::{Attribute, ConstantKind, Context, Flags, OpKind, Type, Value};
use spirula_spv as spv;

/// The result of `kind` if its operands are numbers that are known now, or vectors of them. An undefined result is left
/// for the device to make.
#[inline]
pub(crate) fn fold(cx: &Context, kind: OpKind, flags: Flags, ty: Type, operands: &[Value]) -> Option<Value> {
    if operands.iter().all(|operand| operand.is_constant()) {
        fold_constants(cx, kind, flags, ty, operands)
    } else {
        None
    }
}

fn fold_constants(cx: &Context, kind: OpKind, flags: Flags, ty: Type, operands: &[Value]) -> Option<Value> {
    match (kind, operands) {
        (spv::CompositeExtract, &[composite, index]) => {
            let count = cx.member_count(cx.constant(composite)?.ty)?;
            cx.member(composite, cx.bits(index).filter(|&index| index < count)?)
        }
        (spv::CompositeConstruct, members) => {
            let is_whole = cx.member_count(ty)? == members.len() as u64;
            (is_whole && members.iter().all(|&member| is_literal(cx, member))).then(|| cx.composite(ty, members))
        }
        // A bitcast that keeps the lanes works on each.
        (spv::Bitcast, &[vector]) if cx.lanes(ty).is_some() => {
            let count = cx.lanes(cx.constant(vector)?.ty).filter(|&count| Some(count) == cx.lanes(ty))?;
            let lane = |lane: u32| fold(cx, kind, flags, cx.scalar_type(ty), &[cx.member(vector, lane.into())?]);
            Some(cx.composite(ty, &(0..count).map(lane).collect::<Option<Vec<_>>>()?))
        }
        _ => cx.fold(kind, flags, Attribute::EMPTY, ty, operands).filter(|&result| {
            !cx.is_undefined(result) && !cx.constant_operands(result).iter().any(|&lane| cx.is_undefined(lane))
        }),
    }
}

/// Whether `value` is a number or is undefined, as addresses and specialisation constants are not.
fn is_literal(cx: &Context, value: Value) -> bool {
    matches!(
        cx.constant_kind(value),
        Some(ConstantKind::Bits(_) | ConstantKind::WideBits(_) | ConstantKind::Undef | ConstantKind::Poison)
    )
}
