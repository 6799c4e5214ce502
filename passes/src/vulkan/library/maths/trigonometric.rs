//! The sine, the cosine and the tangent, of radians and of half turns.

use std::f64::consts::PI;

use super::constants::{COS, SIN};
use super::fields::*;
use super::pair::{Pair, multiply_add};
use super::reduction::Reduced;
use crate::expression::Term;

impl<'c> Reduced<'c> {
    /// Those of the rest.
    fn sine_and_cosine(self) -> (Pair<'c>, Pair<'c>) {
        let Pair { high: r, low } = self.rest;
        let square = r * r;
        let parabola = Pair::ordered_sum(r.like(1.0), square * -0.5);
        let sine_tail = multiply_add(r * square, SIN.at(square), low * parabola.high);
        let cosine_tail = multiply_add(square * square, COS.at(square), parabola.low - r * low);
        (Pair::ordered_sum(r, sine_tail), Pair::ordered_sum(parabola.high, cosine_tail))
    }

    /// Whether the angle is nearer to the vertical axis than to the horizontal one.
    fn is_upright(self) -> Term<'c> {
        (self.quadrant & 1).ne(0)
    }

    fn is_in_second_half(self) -> Term<'c> {
        (self.quadrant & 2).ne(0)
    }

    pub(super) fn sine(self) -> Pair<'c> {
        let (sine, cosine) = self.sine_and_cosine();
        let unsigned = sine.unless(self.is_upright(), cosine);
        unsigned.unless(self.is_in_second_half(), -unsigned)
    }

    fn cosine(self) -> Term<'c> {
        Reduced { quadrant: self.quadrant + 1, ..self }.sine().high
    }

    fn tangent(self) -> Term<'c> {
        let (sine, cosine) = self.sine_and_cosine();
        (sine.unless(self.is_upright(), -cosine) / cosine.unless(self.is_upright(), sine)).high
    }
}

/// The odd function that is `positive` at `|x|`, and `near_zero` for a tiny `x`.
fn odd<'c>(x: Term<'c>, positive: Term<'c>, near_zero: Term<'c>) -> Term<'c> {
    times_sign(positive, x).unless(is_tiny(x), near_zero).unless(!is_finite(x), f64::NAN)
}

pub(super) fn sin(x: Term<'_>) -> Term<'_> {
    odd(x, Reduced::of_radians(x).sine().high, x)
}

pub(super) fn cos(x: Term<'_>) -> Term<'_> {
    Reduced::of_radians(x).cosine().unless(!is_finite(x), f64::NAN)
}

pub(super) fn tan(x: Term<'_>) -> Term<'_> {
    odd(x, Reduced::of_radians(x).tangent(), x)
}

fn without_negative_zero(x: Term<'_>) -> Term<'_> {
    x.unless(is_zero(x), 0.0)
}

pub(super) fn sinpi(x: Term<'_>) -> Term<'_> {
    odd(x, without_negative_zero(Reduced::of_half_turns(x).sine().high), multiple(x, PI))
}

pub(super) fn cospi(x: Term<'_>) -> Term<'_> {
    without_negative_zero(Reduced::of_half_turns(x).cosine()).unless(!is_finite(x), f64::NAN)
}

pub(super) fn tanpi(x: Term<'_>) -> Term<'_> {
    let angle = Reduced::of_half_turns(x);
    let on_axis = negated_if(angle.is_upright().select(x.like(f64::INFINITY), 0.0), angle.is_in_second_half());
    odd(x, angle.tangent().unless(is_zero(angle.rest.high), on_axis), multiple(x, PI))
}
