//! Conversions between floats and integers of more than one limb.

use spirula_core::{FloatKind, Type, Value};
use spirula_spv::{self as spv, ocl};

use super::Operation;
use crate::lower::integers::emitter::Emitter;
use crate::lower::integers::storage::Number;

/// The bits of the stored fraction, and the exponent's bias.
fn fraction_and_bias(format: FloatKind) -> (u32, u32) {
    (format.precision() - 1, (1 << (format.width() - format.precision() - 1)) - 1)
}

/// Whether every finite value of `format` is below 2^31 in magnitude.
fn is_small(format: FloatKind) -> bool {
    fraction_and_bias(format).1 < 30
}

pub(super) fn bitcast_through_vector(out: &Emitter<'_, '_>, operation: &Operation<'_>) -> Option<Number> {
    let (cx, words, [source]) = (out.cx, &out.words, operation.operands) else { return None };
    let to_float = cx.float_kind(operation.result).is_some();
    let (float, integer) = if to_float { (operation.result, source.ty) } else { (source.ty, operation.result) };
    let width = cx.float_kind(float).filter(|_| out.storage.lacks(cx, integer))?.width();
    let parts = match (width, to_float) {
        (64, true) => {
            let halves = words.op(spv::CompositeConstruct, cx.vector_type(Type::I32, 2), &source.parts);
            vec![words.op(spv::Bitcast, float, &[halves])]
        }
        (64, false) => {
            let halves = words.op(spv::Bitcast, cx.vector_type(Type::I32, 2), &source.parts);
            vec![words.member(halves, 0), words.member(halves, 1)]
        }
        (_, true) => vec![words.member(words.op(spv::Bitcast, cx.vector_type(float, 32 / width), &source.parts), 0)],
        (_, false) => {
            let lanes = vec![source.parts[0]; 32 / width as usize];
            let lanes = words.op(spv::CompositeConstruct, cx.vector_type(float, 32 / width), &lanes);
            vec![words.op(spv::Bitcast, Type::I32, &[lanes])]
        }
    };
    Some(Number { ty: operation.result, parts: parts.into() })
}

pub(super) fn from_integer(out: &Emitter<'_, '_>, operation: &Operation<'_>) -> Option<Number> {
    let (float, [integer]) = (operation.result, operation.operands) else { return None };
    if out.width(integer) <= out.storage.word {
        return None;
    }
    if operation.kind == spv::ConvertUToF {
        return Some(out.native(from_unsigned(out, integer, float)?));
    }
    let is_negative = out.is_negative(integer);
    let magnitude = from_unsigned(out, &out.negate_if(is_negative, integer), float)?;
    Some(out.native(out.words.select(is_negative, out.words.unary(spv::FNegate, magnitude), magnitude)))
}

/// Keeps at least two bits more than the float has, and sets the last if any bit below it was set. A native
/// conversion then rounds as it would the whole integer, and the bits that were dropped are added to the exponent.
fn from_unsigned(out: &Emitter<'_, '_>, integer: &Number, float: Type) -> Option<Value> {
    let (format, width) = (out.cx.float_kind(float)?, out.width(integer));
    let kept = format.width().max(32);
    if width <= kept {
        return from_words(out, &out.resize(integer, kept), float);
    }
    let count = |kind| out.resize(&out.unary(kind, integer), 32);
    let dropped = out.by(ocl::s_max, &out.binary(spv::ISub, &out.constant(32, width - kept), &count(ocl::clz)), 0u8);
    let leading = out.resize(&out.shift(spv::ShiftRightLogical, integer, &dropped), kept);
    let sticky = out.resize(&out.native(out.compare(spv::ULessThan, &count(ocl::ctz), &dropped)), kept);
    let rounded = from_words(out, &out.binary(spv::BitwiseOr, &leading, &sticky), float)?;
    if is_small(format) {
        // Where bits were dropped, the leading ones have overflowed already.
        return Some(rounded);
    }
    let (fraction, bias) = fraction_and_bias(format);
    let can_overflow = width > bias;
    let bits = out.op(spv::Bitcast, out.cx.int_type(format.width()), &[&out.native(rounded)]);
    let scale = if can_overflow { out.by(ocl::u_min, &dropped, bias) } else { dropped };
    let scale = out.by(spv::ShiftLeftLogical, &out.resize(&scale, format.width()), fraction);
    let mut bits = out.binary(spv::IAdd, &bits, &scale);
    if can_overflow {
        let infinity = u64::from(2 * bias + 1) << fraction;
        bits = out.by(ocl::u_min, &bits, infinity);
    }
    Some(out.op(spv::Bitcast, float, &[&bits]).parts[0])
}

/// Converts an integer that is native, or 64 bits in two limbs to a double.
fn from_words(out: &Emitter<'_, '_>, integer: &Number, float: Type) -> Option<Value> {
    let words = &out.words;
    let convert = |word| words.op(spv::ConvertUToF, float, &[word]);
    match integer.parts[..] {
        [word] => Some(convert(word)),
        // Only the addition rounds.
        [low, high] => {
            let high = words.binary(spv::FMul, convert(high), out.cx.float(float, 2f64.powi(32)));
            Some(words.binary(spv::FAdd, high, convert(low)))
        }
        _ => None,
    }
}

pub(super) fn to_integer(out: &Emitter<'_, '_>, operation: &Operation<'_>) -> Option<Number> {
    let [float] = operation.operands else { return None };
    let (format, is_signed) = (out.cx.float_kind(float.ty)?, operation.kind == spv::ConvertFToS);
    let width = out.cx.int_width(operation.result).filter(|&width| width > out.storage.word)?;
    if is_small(format) {
        return Some(out.extend(&out.op(operation.kind, Type::I32, &[float]), width, is_signed));
    }
    let ((fraction, bias), size) = (fraction_and_bias(format), format.width().max(32));
    let bits = out.op(spv::Bitcast, out.cx.int_type(format.width()), &[float]);
    let unsigned = out.resize(&bits, size);
    let leading_one = 1u64 << fraction;
    let significand = out.by(spv::BitwiseOr, &out.by(spv::BitwiseAnd, &unsigned, leading_one - 1), leading_one);
    let exponent = out.by(spv::BitwiseAnd, &out.extract(&unsigned, fraction, 32), 2 * bias + 1);
    // The value is the significand times 2^power. Zeros and subnormals have so low a power that every bit is lost.
    let power = out.by(spv::ISub, &exponent, bias + fraction);
    let up = out.by(ocl::s_max, &power, 0u8);
    let down = out.by(ocl::u_min, &out.binary(spv::ISub, &up, &power), size - 1);
    let whole = out.resize(&out.shift(spv::ShiftRightLogical, &significand, &down), width);
    let magnitude = out.shift(spv::ShiftLeftLogical, &whole, &up);
    Some(if is_signed { out.negate_if(out.is_negative(&bits), &magnitude) } else { magnitude })
}
