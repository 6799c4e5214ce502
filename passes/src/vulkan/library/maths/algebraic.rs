//! Division and roots. Each works on mantissas, so that nothing overflows or is flushed on the way.

use spirula_core::Type;
use spirula_spv::{self as spv, glsl};

use super::fields::*;
use super::pair::{Pair, inverse_root, multiply_add, reciprocal};
use crate::expression::Term;

/// `x / y`, correctly rounded. The quotient is found as a whole number of its last places, which its residue corrects.
pub(super) fn divide<'c>(x: Term<'c>, y: Term<'c>) -> Term<'c> {
    let ((dividend, x_exponent), (divisor, y_exponent), layout) = (decompose(x), decompose(y), Layout::of(x));
    let difference = x_exponent - y_exponent;
    let exponent = difference - dividend.lt(divisor).resize(32);
    let last_place = (exponent - (layout.precision - 1)).combine(glsl::SMax, layout.least_exponent());
    let dividend = dividend * fading_power_of_two(x, difference - last_place);

    let (inverse, residue) = (reciprocal(divisor), |count| Pair::product(count, divisor).short_of(dividend));
    let rough = nearest_whole(dividend * inverse);
    let count = rough + (residue(rough) * inverse).apply(glsl::RoundEven);
    let excess = abs(residue(count)) * 2.0;
    let is_off = excess.gt(divisor) | (excess.eq(divisor) & is_odd(count));
    let count = count.unless(is_off, count + times_sign(x.like(1.0), residue(count)));

    let (is_huge, vanishes) = (is_infinite(x) | is_zero(y), is_zero(x) | is_infinite(y));
    let magnitude = scaled(count, last_place).unless(is_huge, f64::INFINITY).unless(vanishes, 0.0);
    negated_if(magnitude, has_sign(x) ^ has_sign(y)).unless(is_nan(x) | is_nan(y) | (is_huge & vanishes), f64::NAN)
}

/// The quotient of two halves that have been widened. It is a midpoint between halves, or two ulp of a float from any.
pub(super) fn divide_halves<'c>(x: Term<'c>, y: Term<'c>) -> Term<'c> {
    let rough = x / y;
    (Pair::of(x) / y).high.unless(is_zero(rough) | !is_finite(rough), rough)
}

/// A mantissa from 1 to 4, and half of the exponent that goes with it.
fn decompose_square(x: Term<'_>) -> (Term<'_>, Term<'_>) {
    let (mantissa, exponent) = decompose(x);
    (mantissa.unless((exponent & 1).ne(0), mantissa * 2.0), exponent.shift_signed(1))
}

/// The square root, correctly rounded by Tuckerman's test.
pub(super) fn sqrt(x: Term<'_>) -> Term<'_> {
    let ((mantissa, exponent), ulp) = (decompose_square(x), 2_f64.powi(1 - Layout::of(x).precision));
    let root = Pair::of(mantissa).sqrt().high.combine(glsl::NMax, 1.0);
    let residue = Pair::product(root, root).short_of(mantissa);
    let root = root.unless(residue.gt(root * ulp), root + ulp).unless(residue.le(root * -ulp), root - ulp);
    (root * power_of_two(x, exponent)).unless(is_zero(x) | !is_finite(x), x).unless(is_negative(x), f64::NAN)
}

pub(super) fn rsqrt(x: Term<'_>) -> Term<'_> {
    let (mantissa, exponent) = decompose_square(x);
    let rough = inverse_root(mantissa);
    let residue = (Pair::product(rough, rough) * mantissa).short_of(x.like(1.0));
    let root = multiply_add(rough * 0.5, residue, rough) * power_of_two(x, -exponent);
    let root = root.unless(is_infinite(x), 0.0).unless(is_zero(x), times_sign(x.like(f64::INFINITY), x));
    root.unless(is_negative(x) | is_nan(x), f64::NAN)
}

/// The device's estimate has 19 bits, and each of Newton's steps doubles them.
pub(super) fn cbrt(x: Term<'_>) -> Term<'_> {
    let (mantissa, exponent) = decompose(x);
    let third = (exponent + 3000) / 3 - 1000;
    let cube = mantissa * power_of_two(x, exponent - third * 3);
    let rough = (cube.convert(spv::FConvert, Type::F32).apply(glsl::Log2) * (1.0 / 3.0)).apply(glsl::Exp2);
    let rough = rough.convert(spv::FConvert, x.ty);
    let slope = reciprocal(rough * rough * 3.0);
    let near = if is_double(x) { multiply_add(cube - rough * rough * rough, slope, rough) } else { rough };
    let root = multiply_add((Pair::product(near, near) * near).short_of(cube), slope, near);
    times_sign(root * power_of_two(x, third), x).unless(is_zero(x) | !is_finite(x), x)
}

pub(super) fn hypot<'c>(x: Term<'c>, y: Term<'c>) -> Term<'c> {
    let sides = [x, y].map(decompose);
    let largest = sides[0].1.combine(glsl::SMax, sides[1].1);
    let [a, b] = sides.map(|(mantissa, exponent)| mantissa * fading_power_of_two(x, exponent - largest));
    let length = scaled((Pair::product(a, a) + Pair::product(b, b)).sqrt().high, largest);
    let length = length.unless(is_zero(x), abs(y)).unless(is_zero(y), abs(x));
    length.unless(is_nan(x) | is_nan(y), f64::NAN).unless(is_infinite(x) | is_infinite(y), f64::INFINITY)
}
