//! Constant folding, with the dialects' evaluators.

use smallvec::SmallVec;
use spirula_core::{ConstantKind, Context, Flags, OpKind, Outcome, Scalar, Traits, Type, Value};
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
        _ => match cx.lanes(ty) {
            None => fold_lane(cx, kind, flags, ty, operands, 0),
            Some(count) if kind == spv::Bitcast || cx.has_traits(kind, Traits::ELEMENTWISE) => {
                let lanes = (0..count).map(|lane| fold_lane(cx, kind, flags, ty, operands, lane));
                Some(cx.composite(ty, &lanes.collect::<Option<Vec<_>>>()?))
            }
            Some(_) => None,
        },
    }
}

/// Whether `value` is a number or is undefined, as addresses and specialisation constants are not.
fn is_literal(cx: &Context, value: Value) -> bool {
    matches!(
        cx.constant_kind(value),
        Some(ConstantKind::Bits(_) | ConstantKind::WideBits(_) | ConstantKind::Undef | ConstantKind::Poison)
    )
}

fn fold_lane(cx: &Context, kind: OpKind, flags: Flags, ty: Type, operands: &[Value], lane: u32) -> Option<Value> {
    let scalar = |&operand: &Value| {
        let value = match cx.lanes(cx.constant(operand)?.ty) {
            // A scalar serves every lane, but a bitcast cuts it up.
            None if kind != spv::Bitcast || cx.lanes(ty).is_none() => operand,
            lanes if lanes == cx.lanes(ty) => cx.member(operand, lane.into())?,
            _ => return None,
        };
        Some(Scalar { ty: cx.constant(value)?.ty, bits: cx.big_bits(value)? })
    };
    let scalars: SmallVec<[Scalar; 3]> = operands.iter().map(scalar).collect::<Option<_>>()?;
    match cx.evaluate(kind, flags, cx.scalar_type(ty), &scalars)? {
        Outcome::Bits(bits) => Some(cx.big_int(cx.scalar_type(ty), &bits)),
        _ => None,
    }
}
