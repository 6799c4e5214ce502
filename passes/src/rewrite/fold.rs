//! Constant folding, with the dialects' evaluators.

use spirula_core::{ConstantKind, Context, Flags, FloatKind, OpKind, Outcome, Scalar, Traits, Type, Value};
use spirula_spv as spv;

/// Whether `value` is a number, or a vector of numbers, that is known now: no address, undefined value or
/// specialisation constant.
pub(crate) fn is_plain(cx: &Context, value: Value) -> bool {
    cx.constant(value).is_some_and(|constant| match constant.kind {
        ConstantKind::Bits(_) | ConstantKind::WideBits(_) => true,
        ConstantKind::Null => cx.scalar_width(constant.ty).is_some(),
        ConstantKind::Composite(lanes) => {
            cx.lanes(constant.ty).is_some() && lanes.iter().all(|&lane| is_plain(cx, lane))
        }
        _ => false,
    })
}

/// The number that `value` has in every lane.
#[inline]
pub(crate) fn uniform(cx: &Context, value: Value) -> Option<Value> {
    match cx.constant_kind(value)? {
        ConstantKind::Bits(_) | ConstantKind::WideBits(_) => Some(value),
        _ => cx.splat_value(value).filter(|_| is_plain(cx, value)),
    }
}

/// The number that the `bits` of a half, a float or a double stand for.
pub(crate) fn float_value(cx: &Context, ty: Type, bits: u64) -> Option<f64> {
    match cx.float_kind(ty)? {
        FloatKind::Half => Some(half::f16::from_bits(bits as u16).to_f64()),
        FloatKind::Single => Some(f32::from_bits(bits as u32).into()),
        FloatKind::Double => Some(f64::from_bits(bits)),
        _ => None,
    }
}

/// The result of `kind` on plain constants. An undefined result is left for the device to make.
pub(crate) fn fold(cx: &Context, kind: OpKind, flags: Flags, ty: Type, operands: &[Value]) -> Option<Value> {
    if let (spv::CompositeExtract, &[vector, index]) = (kind, operands) {
        let lanes = cx.lanes(cx.constant(vector)?.ty)?;
        return cx.member(vector, cx.bits(index).filter(|&index| index < lanes.into())?);
    }
    let lane = |index: u32| {
        let scalar = |&operand: &Value| {
            let value = match cx.lanes(cx.constant(operand)?.ty) {
                None if kind != spv::Bitcast || cx.lanes(ty).is_none() => operand,
                lanes if lanes == cx.lanes(ty) => cx.member(operand, index.into())?,
                _ => return None,
            };
            Some(Scalar { ty: cx.constant(value)?.ty, bits: cx.big_bits(value)? })
        };
        let scalars: Vec<Scalar> = operands.iter().map(scalar).collect::<Option<_>>()?;
        match cx.evaluate(kind, flags, cx.scalar_type(ty), &scalars)? {
            Outcome::Bits(bits) => Some(cx.big_int(cx.scalar_type(ty), &bits)),
            _ => None,
        }
    };
    match cx.lanes(ty) {
        None => lane(0),
        Some(lanes) if kind == spv::Bitcast || cx.has_traits(kind, Traits::ELEMENTWISE) => {
            Some(cx.composite(ty, &(0..lanes).map(lane).collect::<Option<Vec<_>>>()?))
        }
        Some(_) => None,
    }
}
