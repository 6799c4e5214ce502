//! What rules can see of a constant.

use spirula_core::{ConstantKind, Context, Type, Value, primitive};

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

/// The number that the `bits` of a float of `ty` stand for.
pub(crate) fn float_value(cx: &Context, ty: Type, bits: u64) -> Option<f64> {
    Some(primitive::float_value(cx.float_kind(ty)?, bits))
}
