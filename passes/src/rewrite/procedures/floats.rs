//! Conversions between floats and integers of more than one limb.

use spirula_core::{FloatKind, Type};
use spirula_spv::{self as spv, ocl};

use super::{Expansion, join, slice};
use crate::expression::Term;

/// The bits of the stored fraction, and the exponent's bias.
fn fraction_and_bias(format: FloatKind) -> (u64, u64) {
    ((format.precision() - 1).into(), (1 << (format.width() - format.precision() - 1)) - 1)
}

/// Whether every finite value of `format` is below 2^31 in magnitude.
fn is_small(format: FloatKind) -> bool {
    fraction_and_bias(format).1 < 30
}

pub(super) fn bitcast_through_vector<'c>(operation: &Expansion<'c>) -> Option<Term<'c>> {
    let (code, result, &[source]) = (operation.code(), operation.result(), operation.operands()) else { return None };
    let (cx, width) = (code.cx, source.width());
    let (float, integer) = if source.is_float() { (source.ty, result) } else { (result, source.ty) };
    if cx.float_kind(float).is_none()
        || cx.int_width(integer).is_none()
        || cx.lanes(source.ty).or(cx.lanes(result)).is_some()
    {
        return None;
    }
    match (width, source.is_float()) {
        (64, _) if operation.limb_width() == 64 => None,
        (64, false) => Some(code.vector([slice(source, 0, 32), slice(source, 32, 32)]).cast(float)),
        (64, true) => {
            let halves = source.cast(cx.vector_type(Type::I32, 2));
            Some(join(halves.member(0), halves.member(1)))
        }
        (..32, false) => Some(source.resize(32).cast(cx.vector_type(float, 32 / width)).member(0)),
        (..32, true) => Some(code.vector((0..32 / width).map(|_| source)).cast(Type::I32).resize(width)),
        _ => None,
    }
}

pub(super) fn from_integer<'c>(operation: &Expansion<'c>) -> Option<Term<'c>> {
    let (float, limb, &[integer]) = (operation.result(), operation.limb_width(), operation.operands()) else {
        return None;
    };
    if integer.width() <= limb {
        return None;
    }
    if operation.kind() == spv::ConvertUToF {
        return from_unsigned(integer, float, limb);
    }
    let is_negative = integer.lt(0);
    let magnitude = from_unsigned(integer.unless(is_negative, -integer), float, limb)?;
    Some(magnitude.unless(is_negative, -magnitude))
}

/// Keeps at least two bits more than the float has, and sets the last if any bit below it was set. A native
/// conversion then rounds as it would the whole integer, and the bits that were dropped are added to the exponent.
fn from_unsigned<'c>(integer: Term<'c>, float: Type, limb: u32) -> Option<Term<'c>> {
    let (format, width) = (integer.code.cx.float_kind(float)?, integer.width());
    let kept = format.width().max(32);
    if width <= kept {
        return from_words(integer.resize(kept), float, limb);
    }
    let [leading_zeros, trailing_zeros] = [ocl::clz, ocl::ctz].map(|kind| integer.apply(kind).resize(32));
    let dropped = (leading_zeros.like(u64::from(width - kept)) - leading_zeros).combine(ocl::s_max, 0);
    let leading = (integer >> dropped.resize(width)).resize(kept);
    let rounded = from_words(leading | trailing_zeros.below(dropped).resize(kept), float, limb)?;
    if is_small(format) {
        // Where bits were dropped, the leading ones have overflowed already.
        return Some(rounded);
    }
    let (fraction, bias) = fraction_and_bias(format);
    let scaled = |by: Term<'c>| rounded.bits() + (by.resize(format.width()) << fraction);
    if u64::from(width) <= bias {
        return Some(scaled(dropped).cast(float));
    }
    let infinity = (2 * bias + 1) << fraction;
    Some(scaled(dropped.combine(ocl::u_min, bias)).combine(ocl::u_min, infinity).cast(float))
}

/// Converts an integer of one limb, or one of two 32-bit limbs to a double.
fn from_words(integer: Term<'_>, float: Type, limb: u32) -> Option<Term<'_>> {
    match integer.width() {
        width if width <= limb => Some(integer.convert(spv::ConvertUToF, float)),
        // Only the addition rounds.
        64 => {
            let [low, high] = [0, 32].map(|offset| slice(integer, offset, 32).convert(spv::ConvertUToF, float));
            Some(high * 2f64.powi(32) + low)
        }
        _ => None,
    }
}

pub(super) fn to_integer<'c>(operation: &Expansion<'c>) -> Option<Term<'c>> {
    let (cx, &[float]) = (operation.code().cx, operation.operands()) else { return None };
    let (format, is_signed) = (cx.float_kind(float.ty)?, operation.kind() == spv::ConvertFToS);
    let width = cx.int_width(operation.result()).filter(|&width| width > operation.limb_width())?;
    if is_small(format) {
        let word = float.convert(operation.kind(), Type::I32);
        return Some(if is_signed { word.resize_signed(width) } else { word.resize(width) });
    }
    let ((fraction, bias), size) = (fraction_and_bias(format), format.width().max(32));
    let (bits, leading_one) = (float.bits().resize(size), 1u64 << fraction);
    let significand = bits & (leading_one - 1) | leading_one;
    let exponent = (bits >> fraction).resize(32) & (2 * bias + 1);
    // The value is the significand times 2^power. Zeros and subnormals have so low a power that every bit is lost.
    let power = exponent - (bias + fraction);
    let up = power.combine(ocl::s_max, 0);
    let down = (up - power).combine(ocl::u_min, u64::from(size - 1));
    let magnitude = (significand >> down.resize(size)).resize(width) << up.resize(width);
    Some(if is_signed { magnitude.unless(float.bits().lt(0), -magnitude) } else { magnitude })
}
