//! The logarithms, the inverse hyperbolic functions and the powers.

use std::f64::consts::SQRT_2;

use super::constants::{LN_2_PARTS, LOG, LOG2_E, LOG10_E, PRECISE_LOG, TWO_THIRDS};
use super::exponential::Exponential;
use super::fields::*;
use super::pair::{Pair, clamp, multiply_add, plus_multiple, reciprocal};
use crate::expression::Term;

/// The number `(1 + excess) * 2^exponent`, where the first factor lies from `1 / √2` to `√2`.
#[derive(Clone, Copy)]
struct NearOne<'c> {
    excess: Pair<'c>,
    exponent: Term<'c>,
}

impl<'c> NearOne<'c> {
    /// The magnitude of a float.
    fn of(x: Term<'c>) -> NearOne<'c> {
        let (mantissa, exponent) = decompose(x);
        let is_large = mantissa.gt(SQRT_2);
        let excess = mantissa.unless(is_large, mantissa * 0.5) - 1.0;
        NearOne { excess: Pair::of(excess), exponent: exponent + is_large.resize(32) }
    }

    /// A positive pair.
    fn of_pair(x: Pair<'c>) -> NearOne<'c> {
        let NearOne { excess, exponent } = NearOne::of(x.high);
        // The scale may not be a normal number, but its two halves are.
        let half = exponent.shift_signed(1);
        let low = x.low * power_of_two(x.low, -half) * power_of_two(x.low, half - exponent);
        NearOne { excess: Pair::ordered_sum(excess.high, low), exponent }
    }

    /// `log(1 + f)` is `2 atanh s` for `s = f / (2 + f)`, and `2 s` is `f - (1 - s) f^2 / 2`. So the error of `s` gets
    /// only into the third term.
    fn log_of_mantissa(self) -> Pair<'c> {
        let Pair { high: f, low } = self.excess;
        let (s, half_square) = (f * reciprocal(f + 2.0), f * f * 0.5);
        let third = s * multiply_add(s * s, LOG.at(s * s), half_square);
        let slope = multiply_add(f, f - 1.0, 1.0);
        Pair::ordered_sum(f, plus_multiple(third, low, slope) - half_square)
    }

    /// The same with eleven more bits, which a power needs.
    fn precise_log_of_mantissa(self) -> Pair<'c> {
        let s = self.excess / (self.excess + 2.0);
        let square = s * s;
        let series = Pair::of(square.high * PRECISE_LOG.at(square.high)) + TWO_THIRDS;
        s * (square * series + 2.0)
    }

    /// The logarithm, given that of the mantissa.
    fn completed(self, of_mantissa: Pair<'c>) -> Pair<'c> {
        let (exponent, ln_2) = (to_float(self.exponent, of_mantissa.high), LN_2_PARTS.beside(of_mantissa.high));
        let sum = Pair::ordered_sum(exponent * ln_2[0], of_mantissa.high);
        Pair::ordered_sum(sum.high, multiply_add(exponent, ln_2[1], sum.low + of_mantissa.low))
    }

    fn log(self) -> Pair<'c> {
        self.completed(self.log_of_mantissa())
    }

    fn precise_log(self) -> Pair<'c> {
        self.completed(self.precise_log_of_mantissa())
    }
}

pub(super) fn precise_log(x: Pair<'_>) -> Pair<'_> {
    NearOne::of_pair(x).precise_log()
}

fn with_special_logarithms<'c>(logarithm: Term<'c>, x: Term<'c>) -> Term<'c> {
    logarithm.unless(!is_finite(x), x).unless(has_sign(x), f64::NAN).unless(is_zero(x), f64::NEG_INFINITY)
}

pub(super) fn log(x: Term<'_>) -> Term<'_> {
    with_special_logarithms(NearOne::of(x).log().high, x)
}

pub(super) fn log2(x: Term<'_>) -> Term<'_> {
    let near_one = NearOne::of(x);
    with_special_logarithms((near_one.log_of_mantissa() * LOG2_E + to_float(near_one.exponent, x)).high, x)
}

pub(super) fn log10(x: Term<'_>) -> Term<'_> {
    with_special_logarithms((NearOne::of(x).log() * LOG10_E).rounded(), x)
}

pub(super) fn log1p(x: Term<'_>) -> Term<'_> {
    let sum = (Pair::of(x) + 1.0).unless(!is_below_power(x, 64), x);
    let logarithm = with_special_logarithms(NearOne::of_pair(sum).log().high, sum.high);
    logarithm.unless(is_below_power(x, -Layout::of(x).precision), x)
}

/// `log(x + sqrt(x^2 + offset))`, which is `log 2x` once the offset is lost.
fn area(x: Term<'_>, offset: f64) -> Term<'_> {
    let is_large = !is_below_power(x, 30);
    let near_one = NearOne::of_pair(((Pair::product(x, x) + offset).sqrt() + x).unless(is_large, x));
    NearOne { exponent: near_one.exponent + is_large.resize(32), ..near_one }.log().high
}

pub(super) fn asinh(x: Term<'_>) -> Term<'_> {
    times_sign(area(abs(x), 1.0), x).unless(is_tiny(x) | !is_finite(x), x)
}

pub(super) fn acosh(x: Term<'_>) -> Term<'_> {
    area(x, -1.0).unless(!is_finite(x), x).unless(x.lt(1.0), f64::NAN)
}

pub(super) fn atanh(x: Term<'_>) -> Term<'_> {
    let one = Pair::of(x.like(1.0));
    let inside = NearOne::of_pair((one + abs(x)) / (one - abs(x))).log().high * 0.5;
    let magnitude = inside.unless(!is_below_power(x, 0), f64::NAN).unless(abs(x).eq(1.0), f64::INFINITY);
    times_sign(magnitude, x).unless(is_tiny(x), x)
}

/// `|x|` to a power that is not zero. `raise` multiplies a logarithm by it, and `inverts` tells if it is negative.
fn magnitude_of_power<'c>(x: Term<'c>, inverts: Term<'c>, raise: impl Fn(Pair<'c>) -> Pair<'c>) -> Term<'c> {
    let power = Exponential::of(raise(NearOne::of(x).precise_log())).rounded();
    let extreme = (is_zero(x) ^ inverts).select(x.like(0.0), f64::INFINITY);
    power.unless(is_zero(x) | is_infinite(x), extreme).unless(is_nan(x), x)
}

fn magnitude_of_real_power<'c>(x: Term<'c>, y: Term<'c>) -> Term<'c> {
    // This takes even the neighbours of 1 out of range.
    let bound = 2_f64.powi(Layout::of(x).precision + 12);
    magnitude_of_power(x, has_sign(y), |logarithm| logarithm * clamp(y, -bound, bound)).unless(is_nan(y), y)
}

pub(super) fn pow<'c>(x: Term<'c>, y: Term<'c>) -> Term<'c> {
    let power = negated_if(magnitude_of_real_power(x, y), has_sign(x) & is_whole(y) & is_odd(y));
    power.unless(is_negative(x) & is_finite(x) & !is_whole(y), f64::NAN).unless(is_zero(y) | x.eq(1.0), 1.0)
}

pub(super) fn powr<'c>(x: Term<'c>, y: Term<'c>) -> Term<'c> {
    let is_indeterminate = (is_zero(y) & (is_zero(x) | !is_finite(x))) | (x.eq(1.0) & is_infinite(y));
    magnitude_of_real_power(x, y).unless(is_negative(x) | is_indeterminate, f64::NAN)
}

/// An `i32`, which may have more bits than a float.
fn exactly<'c>(n: Term<'c>, like: Term<'c>) -> Pair<'c> {
    Pair::ordered_sum(to_float(n & !0xfff, like), to_float(n & 0xfff, like))
}

pub(super) fn pown<'c>(x: Term<'c>, n: Term<'c>) -> Term<'c> {
    let magnitude = magnitude_of_power(x, n.lt(0), |logarithm| logarithm * exactly(n, x));
    negated_if(magnitude, has_sign(x) & (n & 1).ne(0)).unless(n.eq(0), 1.0)
}

pub(super) fn rootn<'c>(x: Term<'c>, n: Term<'c>) -> Term<'c> {
    let (magnitude, is_even) = (magnitude_of_power(x, n.lt(0), |logarithm| logarithm / exactly(n, x)), (n & 1).eq(0));
    negated_if(magnitude, has_sign(x) & !is_even).unless(n.eq(0) | (is_negative(x) & is_even), f64::NAN)
}
