//! The error function and the gamma function.

use std::f64::consts::FRAC_2_SQRT_PI;

use spirula_spv::{glsl, ocl};

use super::constants::{ERF, ERFC, INVERSE_PI, LOG_ROOT_TAU, STIRLING};
use super::exponential::Exponential;
use super::fields::*;
use super::logarithmic::precise_log;
use super::pair::{Pair, reciprocal};
use super::reduction::Reduced;
use super::rounding::trunc;
use crate::expression::Term;

/// `erf x` for `|x|` up to a half.
fn central_erf(x: Term<'_>) -> Term<'_> {
    x * ERF.at(x * x)
}

/// `erfc |x|` for `|x|` from a half. It is zero from 28.
fn outer_erfc(x: Term<'_>) -> Term<'_> {
    let x = abs(x).combine(glsl::NMin, 28.0);
    let inverse = Pair::of(x.like(1.0)) / (Pair::of(x) + 2.0);
    let bell = Exponential::of(-Pair::product(x, x));
    scaled(bell.mantissa().rounded() * inverse.high * ERFC.at((inverse - 7.0 / 32.0).high), bell.exponent)
}

pub(super) fn erf(x: Term<'_>) -> Term<'_> {
    let ordinary = times_sign(x.like(1.0) - outer_erfc(x), x).unless(is_below_power(x, -1), central_erf(x));
    ordinary.unless(is_tiny(x), multiple(x, FRAC_2_SQRT_PI)).unless(is_nan(x), x)
}

pub(super) fn erfc(x: Term<'_>) -> Term<'_> {
    let outer = outer_erfc(x).unless(has_sign(x), x.like(2.0) - outer_erfc(x));
    outer.unless(is_below_power(x, -1), x.like(1.0) - central_erf(x)).unless(is_nan(x), x)
}

/// `log gamma z` from 8 up.
fn stirling(z: Pair<'_>) -> Pair<'_> {
    let inverse = reciprocal(z.high);
    (z - 0.5) * precise_log(z) - z + LOG_ROOT_TAU + inverse * STIRLING.at(inverse * inverse)
}

/// `x (x + 1) … (x + 7)`, with the factors paired from both ends.
fn rising_product(x: Term<'_>) -> Pair<'_> {
    let outer = (Pair::of(x) + 7.0) * x;
    outer * (outer + 6.0) * (outer + 10.0) * (outer + 12.0)
}

/// `log |gamma x|` for `|x|` below `2^64`. A small `x` is moved up by 8, and a negative one is reflected.
fn log_gamma(x: Term<'_>) -> Pair<'_> {
    let (size, is_small) = (Pair::of(abs(x)), is_below_power(x, 3));
    let main = stirling(size.unless(is_small, size + 8.0));
    let divisor = Pair::of(x.like(1.0)).unless(is_small, rising_product(abs(x)));
    let sine = Reduced::of_half_turns(x).sine();
    let reflected = sine.unless(has_sign(sine.high), -sine) * size * INVERSE_PI / divisor;
    // Beside zero, gamma is the reciprocal.
    let is_near_pole = is_below_power(x, -Layout::of(x).precision - 2);
    let divisor = divisor.unless(has_sign(x), reflected).unless(is_near_pole, size);
    main.unless(has_sign(x), -main).unless(is_near_pole, 0.0) - precise_log(divisor)
}

pub(super) fn lgamma(x: Term<'_>) -> Term<'_> {
    let huge = x * (x.apply(ocl::log) - 1.0);
    let logarithm = log_gamma(x).high.unless(!is_below_power(x, 64), huge).unless(x.eq(1.0) | x.eq(2.0), 0.0);
    logarithm.unless(is_zero(x) | is_infinite(x) | (has_sign(x) & is_whole(x)), f64::INFINITY).unless(is_nan(x), x)
}

pub(super) fn tgamma(x: Term<'_>) -> Term<'_> {
    let magnitude = Exponential::of(log_gamma(x)).rounded().unless(is_zero(x) | x.gt(256.0), f64::INFINITY);
    let gamma = negated_if(magnitude, has_sign(x) & !is_odd(trunc(x)));
    gamma.unless(is_nan(x) | (is_negative(x) & is_whole(x)), f64::NAN)
}
