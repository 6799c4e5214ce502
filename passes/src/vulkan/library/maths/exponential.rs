//! The exponentials and the hyperbolic functions.

use std::f64::consts::{LN_2, LOG2_E};

use spirula_spv::glsl;

use super::constants::{EXP, LN_2_PARTS, LN_10};
use super::fields::*;
use super::pair::{Pair, clamp, multiply_add, plus_low};
use crate::expression::Term;

/// The number `(1 + excess) * 2^exponent`.
#[derive(Clone, Copy)]
pub(super) struct Exponential<'c> {
    excess: Pair<'c>,
    pub(super) exponent: Term<'c>,
}

/// Beyond this every exponential is zero or infinite.
fn reach(x: Term<'_>) -> f64 {
    f64::from(2 * Layout::of(x).bias)
}

impl<'c> Exponential<'c> {
    /// `e^x`, as `e^r * 2^k` for the `k` that makes `r` least.
    pub(super) fn of(x: Pair<'c>) -> Exponential<'c> {
        let (high, ln_2) = (clamp(x.high, -reach(x.high), reach(x.high)), LN_2_PARTS.beside(x.high));
        let low = x.unless(high.ne(x.high), 0.0).low;
        let k = (high * LOG2_E).apply(glsl::RoundEven);
        Exponential::near_zero(Pair::ordered_sum(multiply_add(k, -ln_2[0], high), plus_low(k * -ln_2[1], low)), k)
    }

    /// `e^r * 2^k`, for `|r|` up to half of `log 2`.
    fn near_zero(r: Pair<'c>, k: Term<'c>) -> Exponential<'c> {
        let tail = multiply_add(r.high * r.high, EXP.at(r.high), r.low);
        Exponential { excess: Pair::ordered_sum(r.high, tail), exponent: to_integer(k) }
    }

    pub(super) fn mantissa(self) -> Pair<'c> {
        let sum = Pair::ordered_sum(self.excess.high.like(1.0), self.excess.high);
        Pair { low: sum.low + self.excess.low, ..sum }
    }

    pub(super) fn rounded(self) -> Term<'c> {
        scaled(self.mantissa().rounded(), self.exponent)
    }

    /// 1 in the units of the mantissa.
    fn one(self) -> Term<'c> {
        fading_power_of_two(self.excess.high, -self.exponent)
    }
}

pub(super) fn exp(x: Term<'_>) -> Term<'_> {
    Exponential::of(Pair::of(x)).rounded().unless(is_nan(x), x)
}

pub(super) fn exp2(x: Term<'_>) -> Term<'_> {
    let bounded = clamp(x, -reach(x), reach(x));
    let k = bounded.apply(glsl::RoundEven);
    Exponential::near_zero(Pair::of((bounded - k) * LN_2), k).rounded().unless(is_nan(x), x)
}

pub(super) fn exp10(x: Term<'_>) -> Term<'_> {
    Exponential::of(Pair::of(clamp(x, -reach(x), reach(x))) * LN_10).rounded().unless(is_nan(x), x)
}

pub(super) fn expm1(x: Term<'_>) -> Term<'_> {
    let power = Exponential::of(Pair::of(x.combine(glsl::NMax, -40.0)));
    let difference = (Pair::of(x.like(1.0)) - power.one() + power.excess).high;
    let is_itself = is_below_power(x, -Layout::of(x).precision) | is_nan(x);
    times_sign(scaled(difference, power.exponent), x).unless(x.lt(-40.0), -1.0).unless(is_itself, x)
}

/// Half of what `join` makes of `e^|x|` and its inverse.
fn hyperbolic<'c>(x: Term<'c>, join: fn(Pair<'c>, Pair<'c>) -> Pair<'c>) -> Term<'c> {
    let power = Exponential::of(Pair::of(abs(x)));
    let inverse = Pair::of(fading_power_of_two(x, power.exponent * -2)) / power.mantissa();
    scaled(join(power.mantissa(), inverse).high, power.exponent - 1)
}

pub(super) fn sinh(x: Term<'_>) -> Term<'_> {
    times_sign(hyperbolic(x, |power, inverse| power - inverse), x).unless(is_tiny(x) | is_nan(x), x)
}

pub(super) fn cosh(x: Term<'_>) -> Term<'_> {
    hyperbolic(x, |power, inverse| power + inverse).unless(is_tiny(x), 1.0).unless(is_nan(x), x)
}

pub(super) fn tanh(x: Term<'_>) -> Term<'_> {
    let square = Exponential::of(Pair::of(abs(x) * 2.0));
    let ratio = ((square.mantissa() - square.one()) / (square.mantissa() + square.one())).high;
    times_sign(ratio.unless(!is_below_power(x, 5), 1.0), x).unless(is_tiny(x) | is_nan(x), x)
}
