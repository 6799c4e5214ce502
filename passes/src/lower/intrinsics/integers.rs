//! The integer intrinsics that no one operation stands for, and hints about values.

use spirula_core::{BigUint, ConstantKind, Error, Result, Value, limits};
use spirula_spv::{self as spv, ocl};

use super::{Call, values};
use crate::expression::Term;

fn is_signed(call: &Call<'_>) -> bool {
    call.name.starts_with('s')
}

/// The least and the greatest integer of the result's type.
pub(super) fn range<'c>(call: &Call<'c>, is_signed: bool) -> [Term<'c>; 2] {
    let zero = call.number(0);
    let least = if is_signed { zero.like(&(BigUint::from(1u8) << (call.width() - 1))) } else { zero };
    [least, !least]
}

/// `abs`. PoCL takes `s_abs` of the least integer for poison, so that serves only where the call says that it is.
pub(super) fn magnitude<'c>(call: &Call<'c>) -> Result<Term<'c>> {
    let [x] = call.first();
    let is_least_poison = call.operands.len() > 1 && call.is_set(1);
    let is_driver_asked = !call.target.is_vulkan() && [8, 16, 32, 64].contains(&x.width());
    Ok(if is_least_poison || !is_driver_asked { x.apply(ocl::s_abs) } else { x.combine(ocl::s_max, -x) })
}

pub(super) fn three_way_compare<'c>(call: &Call<'c>) -> Result<Term<'c>> {
    let [left, right] = call.first();
    let less = if is_signed(call) { Term::lt } else { Term::below };
    Ok(less(right, left).resize(call.width()).unless(less(left, right), -1))
}

/// The shift overflows if shifting back does not give the operand.
pub(super) fn saturating_shift<'c>(call: &Call<'c>) -> Result<Term<'c>> {
    let ([x, amount], [least, greatest]) = (call.first(), range(call, is_signed(call)));
    let shifted = x << amount;
    let (restored, bound) = match is_signed(call) {
        true => (shifted.shift_signed(amount), x.lt(0).select(least, greatest)),
        false => (shifted >> amount, greatest),
    };
    Ok(restored.eq(x).select(shifted, bound))
}

/// Computes at twice the width, where nothing overflows, and rounds down as LLVM's own expansion does.
pub(super) fn fixed_point<'c>(call: &Call<'c>) -> Result<Term<'c>> {
    let (is_signed, width, scale) = (is_signed(call), call.width(), u64::from(call.immediate(2)?));
    call.require(scale <= width.into())?;
    if 2 * width > limits::INTEGER_WIDTH {
        return Err(Error::limit(format!("fixed-point numbers may have {} bits at most", limits::INTEGER_WIDTH / 2)));
    }
    let widen = |x: Term<'c>| x.resize_as(is_signed, 2 * width);
    let [left, right] = call.first().map(widen);
    let mut result = match (call.name.contains("mul"), is_signed) {
        (true, true) => (left * right).shift_signed(scale),
        (true, false) => (left * right) >> scale,
        (false, true) => divide_down(left << scale, right),
        (false, false) => (left << scale) / right,
    };
    if call.name.ends_with(".sat") {
        let [least, greatest] = range(call, is_signed).map(widen);
        result = match is_signed {
            true => result.combine(ocl::s_min, greatest).combine(ocl::s_max, least),
            false => result.combine(ocl::u_min, greatest),
        };
    }
    Ok(result.resize(width))
}

fn divide_down<'c>(dividend: Term<'c>, divisor: Term<'c>) -> Term<'c> {
    let quotient = dividend.combine(spv::SDiv, divisor);
    let is_too_high = (quotient * divisor).ne(dividend) & (dividend ^ divisor).lt(0);
    quotient + is_too_high.resize_signed(quotient.width())
}

pub(super) fn carryless_multiply<'c>(call: &Call<'c>) -> Result<Term<'c>> {
    let (code, [left, right]) = (call.code, call.first());
    let [product] = code.repeat(code.term(code.cx.literal(call.width())), [call.number(0)], |index, [product]| {
        let position = index.resize(call.width()).spread(left);
        [product ^ (right >> position).resize(1).select(left << position, 0)]
    });
    Ok(product)
}

pub(super) fn assume(call: &Call<'_>) -> Result<()> {
    let [condition] = call.first();
    if !condition.value.is_constant() && call.target.allows_op(spv::AssumeTrueKHR) {
        call.code.effect(spv::AssumeTrueKHR, &[condition.value]);
    }
    Ok(())
}

pub(super) fn expect<'c>(call: &Call<'c>) -> Result<Term<'c>> {
    if call.target.allows_op(spv::ExpectKHR) && call.target.has_type(call.code.cx, call.ty) {
        return Ok(call.code.op(spv::ExpectKHR, call.ty, &values(&call.operands[..2])));
    }
    Ok(call.operands[0])
}

pub(super) fn is_constant<'c>(call: &Call<'c>) -> Result<Term<'c>> {
    let (cx, operand) = (call.code.cx, call.operands[0].value);
    let is_manifest = |&value: &Value| {
        !matches!(cx.constant_kind(value), None | Some(ConstantKind::Address(_) | ConstantKind::Expression { .. }))
    };
    Ok(call.number((is_manifest(&operand) && cx.constant_operands(operand).iter().all(is_manifest)).into()))
}
