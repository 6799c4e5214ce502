//! The elementary and special functions that `GLSL.std.450` lacks, or leaves undefined for some operands.

use std::f64::consts::{FRAC_1_PI, FRAC_2_SQRT_PI, PI, TAU};

use spirula_core::{OpKind, Type};
use spirula_spv::{self as spv, ocl};

use super::formats::{copy_sign, has_sign_bit};
use crate::expression::Term;

/// A least-squares fit of `erfc(x) * exp(x^2) / t` in `t = 1 / (1 + x/2)`, for `x` from 0.5 to 11; lowest power first.
const SCALED_ERFC: [f64; 9] = [
    0.2820781118,
    0.2825415222,
    0.2417422979,
    0.2086398113,
    -0.0417985032,
    0.3010772041,
    -0.5073277197,
    0.2937066265,
    -0.0606488310,
];

type Formula = for<'c> fn(Term<'c>, Term<'c>) -> Term<'c>;

/// A function of one operand is given it twice.
const FORMULAS: &[(OpKind, Formula)] = &[
    (ocl::atan2, atan2),
    (ocl::atan2pi, |y, x| atan2(y, x) * FRAC_1_PI),
    (ocl::cbrt, |x, _| cbrt(x)),
    (ocl::cospi, |x, _| cospi(x)),
    (ocl::erf, |x, _| erf(x)),
    (ocl::erfc, |x, _| erfc(x)),
    (ocl::expm1, |x, _| expm1(x)),
    (ocl::hypot, hypot),
    (ocl::lgamma, |x, _| lgamma(x)),
    (ocl::log1p, |x, _| log1p(x)),
    (ocl::pow, pow),
    (ocl::pown, |x, n| signed_power(x, n.convert(spv::ConvertSToF, Type::F32), (n & 1).ne(0))),
    (ocl::rootn, rootn),
    (ocl::sinpi, |x, _| sinpi(x)),
    (ocl::tanpi, |x, _| sinpi(x) / cospi(x)),
    (ocl::tgamma, |x, _| tgamma(x)),
];

pub(super) fn expand<'c>(kind: OpKind, operands: &[Term<'c>]) -> Option<Term<'c>> {
    let (_, formula) = FORMULAS.iter().find(|row| row.0 == kind)?;
    let (&first, &last) = operands.first().filter(|first| first.is_float()).zip(operands.last())?;
    let wide = widened(first);
    let second = match last.lane_count() < first.lane_count() {
        _ if operands.len() == 1 => wide,
        true => widened(last).spread(first),
        false => widened(last),
    };
    Some(formula(wide, second).convert(spv::FConvert, first.code.cx.scalar_type(first.ty)))
}

/// Halves have too little range for the steps of a formula.
pub(super) fn widened(x: Term<'_>) -> Term<'_> {
    if x.is_float() && x.width() < 32 { x.convert(spv::FConvert, Type::F32) } else { x }
}

/// A power of two that makes the square of `largest` an ordinary number, and its inverse.
pub(super) fn safe_scale(largest: Term<'_>) -> (Term<'_>, Term<'_>) {
    let power = |tens: i32| 2_f64.powi(tens * if largest.width() == 64 { 80 } else { 10 });
    let (is_large, is_small) = (largest.gt(power(6)), largest.lt(power(-6)));
    let scale = |sign: i32| largest.like(1.0).unless(is_large, power(-7 * sign)).unless(is_small, power(9 * sign));
    (scale(1), scale(-1))
}

fn polynomial(x: Term<'_>, coefficients: impl DoubleEndedIterator<Item = f64>) -> Term<'_> {
    coefficients.rev().map(|coefficient| x.like(coefficient)).reduce(|sum, next| sum * x + next).unwrap_or(x)
}

fn factorial(n: u32) -> f64 {
    (1..=n).map(f64::from).product()
}

fn hypot<'c>(x: Term<'c>, y: Term<'c>) -> Term<'c> {
    let largest = x.apply(ocl::fabs).combine(ocl::fmax, y.apply(ocl::fabs));
    let (scale, inverse) = safe_scale(largest);
    let (x, y) = (x * scale, y * scale);
    ((x * x + y * y).apply(ocl::native_sqrt) * inverse).unless(largest.test(spv::IsInf), largest)
}

fn atan2<'c>(y: Term<'c>, x: Term<'c>) -> Term<'c> {
    let are_infinite = x.test(spv::IsInf) & y.test(spv::IsInf);
    let [finite_y, finite_x] = [y, x].map(|each| each.unless(are_infinite, each.apply(spv::glsl::FSign)));
    let angle = finite_y.combine(spv::glsl::Atan2, finite_x);
    let on_axis = copy_sign(has_sign_bit(x).select(x.like(PI), 0.0), y);
    angle.unless(y.eq(0.0), on_axis).unless(x.test(spv::IsNan) | y.test(spv::IsNan), f64::NAN)
}

/// `|x|^y`, with the sign of `x` if `is_odd`.
fn signed_power<'c>(x: Term<'c>, y: Term<'c>, is_odd: Term<'c>) -> Term<'c> {
    let base = x.apply(ocl::fabs);
    let magnitude = (y * base.apply(ocl::log2)).apply(ocl::exp2).unless(y.eq(0.0) | base.eq(1.0), 1.0);
    magnitude.unless(is_odd & has_sign_bit(x), -magnitude)
}

fn pow<'c>(x: Term<'c>, y: Term<'c>) -> Term<'c> {
    let (is_whole, half) = (y.apply(ocl::trunc).eq(y), y * 0.5);
    let power = signed_power(x, y, is_whole & half.apply(ocl::trunc).ne(half));
    power.unless(x.lt(0.0) & x.gt(f64::NEG_INFINITY) & !is_whole, f64::NAN)
}

fn rootn<'c>(x: Term<'c>, n: Term<'c>) -> Term<'c> {
    let is_odd = (n & 1).ne(0);
    let root = signed_power(x, x.like(1.0) / n.convert(spv::ConvertSToF, Type::F32), is_odd);
    root.unless(n.eq(0) | (x.lt(0.0) & !is_odd), f64::NAN)
}

/// An estimate, and one of Newton's steps.
fn cbrt(x: Term<'_>) -> Term<'_> {
    let magnitude = x.apply(ocl::fabs);
    let root = (magnitude.apply(ocl::native_log2) * (1.0 / 3.0)).apply(ocl::exp2);
    let root = root + (magnitude / (root * root) - root) * (1.0 / 3.0);
    (magnitude.gt(0.0) & magnitude.lt(f64::INFINITY)).select(copy_sign(root, x), x)
}

fn expm1(x: Term<'_>) -> Term<'_> {
    let series = x * polynomial(x, (1..=9).map(|n| 1.0 / factorial(n)));
    x.apply(ocl::fabs).lt(0.5).select(series, x.apply(ocl::exp) - 1.0)
}

/// Near zero, `log(1 + x)` is `2 atanh(x / (2 + x))`.
fn log1p(x: Term<'_>) -> Term<'_> {
    let ratio = x.like(2.0) / (x + 2.0);
    let half = x * ratio * 0.5;
    let series = x * ratio * polynomial(half * half, (0..8).map(|n| 1.0 / f64::from(2 * n + 1)));
    (x.gt(-0.5) & x.lt(1.0)).select(series, (x + 1.0).apply(ocl::log))
}

/// `x` less the nearest even number, exactly.
fn within_one(x: Term<'_>) -> Term<'_> {
    x - (x * 0.5).apply(ocl::rint) * 2.0
}

/// `sin(pi x)` for `|x|` up to a half. A device's sine need not be accurate near zero.
fn small_sinpi(x: Term<'_>) -> Term<'_> {
    x * polynomial(x * x, (0..7).map(|n| (-PI * PI).powi(n as i32) * PI / factorial(2 * n + 1)))
}

fn sinpi(x: Term<'_>) -> Term<'_> {
    let near = within_one(x);
    let near = near.unless(near.apply(ocl::fabs).gt(0.5), near.apply(spv::glsl::FSign) - near);
    small_sinpi(near.unless(near.eq(0.0), copy_sign(x.like(0.0), x)))
}

fn cospi(x: Term<'_>) -> Term<'_> {
    small_sinpi(x.like(0.5) - within_one(x).apply(ocl::fabs))
}

fn small_erf(x: Term<'_>) -> Term<'_> {
    let coefficient = |n: u32| FRAC_2_SQRT_PI * (-1_f64).powi(n as i32) / factorial(n) / f64::from(2 * n + 1);
    x * polynomial(x * x, (0..7).map(coefficient))
}

/// `erfc(|x|)` for `|x|` from a half.
fn large_erfc(x: Term<'_>) -> Term<'_> {
    let t = x.like(1.0) / (x.apply(ocl::fabs) * 0.5 + 1.0);
    (-(x * x)).apply(ocl::exp) * t * polynomial(t, SCALED_ERFC.into_iter())
}

fn erf(x: Term<'_>) -> Term<'_> {
    x.apply(ocl::fabs).lt(0.5).select(small_erf(x), copy_sign(x.like(1.0) - large_erfc(x), x))
}

fn erfc(x: Term<'_>) -> Term<'_> {
    let tail = large_erfc(x);
    x.apply(ocl::fabs).lt(0.5).select(x.like(1.0) - small_erf(x), tail.unless(x.lt(0.0), x.like(2.0) - tail))
}

/// Stirling's series from 4 up, the recurrence below that, and the reflection formula below zero.
fn lgamma(x: Term<'_>) -> Term<'_> {
    let magnitude = x.apply(ocl::fabs);
    let is_small = magnitude.lt(4.0);
    let z = magnitude.unless(is_small, magnitude + 4.0);
    let skipped = is_small.select(magnitude * (magnitude + 1.0) * (magnitude + 2.0) * (magnitude + 3.0), 1.0);
    let inverse = x.like(1.0) / z;
    let tail = inverse * polynomial(inverse * inverse, [1.0 / 12.0, -1.0 / 360.0, 1.0 / 1260.0].into_iter());
    let positive =
        (z - 0.5) * (z.apply(ocl::native_log) - 1.0) + (TAU.ln() - 1.0) / 2.0 + tail - skipped.apply(ocl::log);
    let reflected = x.like(PI.ln()) - (x * sinpi(x)).apply(ocl::fabs).apply(ocl::log) - positive;
    // Beside zero the two sides are alike, and the product above would underflow.
    let is_pole = x.test(spv::IsInf) | (x.lt(0.0) & x.apply(ocl::trunc).eq(x));
    positive.unless(x.lt(-1e-9), reflected).unless(x.eq(1.0) | x.eq(2.0), 0.0).unless(is_pole, f64::INFINITY)
}

fn has_negative_gamma(x: Term<'_>) -> Term<'_> {
    let half = x.apply(ocl::floor) * 0.5;
    has_sign_bit(x) & (half.apply(ocl::floor).ne(half) | x.eq(0.0))
}

pub(super) fn sign_of_gamma(x: Term<'_>) -> Term<'_> {
    has_negative_gamma(x).select(x.code.int(x.code.cx.shaped_like(x.ty, Type::I32), u64::MAX), 1)
}

fn tgamma(x: Term<'_>) -> Term<'_> {
    let magnitude = lgamma(x).apply(ocl::exp);
    magnitude.unless(has_negative_gamma(x), -magnitude).unless(x.lt(0.0) & x.apply(ocl::trunc).eq(x), f64::NAN)
}
