//! Arithmetic at nearly twice a type's precision, on sums of two floats. It needs no fused multiply-add, and takes only
//! estimates from the device's division and square root.

use std::ops;

use spirula_core::Type;
use spirula_spv::{self as spv, glsl};

use super::fields::{Layout, is_double};
use crate::expression::{IntoTerm, Term};

/// Constants for floats, and for doubles.
#[derive(Clone, Copy)]
pub(super) struct Numbers {
    pub(super) single: &'static [f64],
    pub(super) double: &'static [f64],
}

impl Numbers {
    pub(super) fn beside(self, x: Term<'_>) -> &'static [f64] {
        if is_double(x) { self.double } else { self.single }
    }

    /// The polynomial with these coefficients, lowest power first.
    pub(super) fn at(self, x: Term<'_>) -> Term<'_> {
        let highest_first = self.beside(x).iter().rev().map(|&coefficient| x.like(coefficient));
        highest_first.reduce(|sum, coefficient| multiply_add(sum, x, coefficient)).unwrap_or(x)
    }
}

/// `a * b + c`, rounded once or twice.
pub(super) fn multiply_add<'c>(a: Term<'c>, b: impl IntoTerm, c: impl IntoTerm) -> Term<'c> {
    a.code.op(glsl::Fma, a.ty, &[a.value, a.like(b).value, a.like(c).value])
}

pub(super) fn clamp(x: Term<'_>, least: f64, most: f64) -> Term<'_> {
    x.code.op(glsl::NClamp, x.ty, &[x.value, x.like(least).value, x.like(most).value])
}

/// What the device makes of `x` as a float, which is all the precision that it promises, and then Newton's steps.
fn refined<'c>(x: Term<'c>, estimate: fn(Term<'c>) -> Term<'c>, step: impl Fn(Term<'c>) -> Term<'c>) -> Term<'c> {
    let rough = estimate(x.convert(spv::FConvert, Type::F32)).convert(spv::FConvert, x.ty);
    if is_double(x) { step(step(rough)) } else { rough }
}

/// `1 / x` to 2.5 ulp, for an `x` well inside the range of floats.
pub(super) fn reciprocal(x: Term<'_>) -> Term<'_> {
    refined(x, |x| x.like(1.0) / x, |y| multiply_add(y, multiply_add(-x, y, 1.0), y))
}

/// `1 / sqrt(x)` to 2.5 ulp, for an `x` well inside the range of floats.
pub(super) fn inverse_root(x: Term<'_>) -> Term<'_> {
    refined(x, |x| x.apply(glsl::InverseSqrt), |y| multiply_add(y * 0.5, multiply_add(-x * y, y, 1.0), y))
}

/// The number `high + low`, where `low` is within a few of the last places of `high`.
#[derive(Clone, Copy)]
pub(super) struct Pair<'c> {
    pub(super) high: Term<'c>,
    pub(super) low: Term<'c>,
}

/// No rule sees the library's code, so the low part of a plain float is left out here.
fn is_absent(low: Term<'_>) -> bool {
    low.known() == Some(0)
}

/// `sum + low`.
pub(super) fn plus_low<'c>(sum: Term<'c>, low: Term<'c>) -> Term<'c> {
    if is_absent(low) { sum } else { sum + low }
}

/// `sum + low * factor`.
pub(super) fn plus_multiple<'c>(sum: Term<'c>, low: Term<'c>, factor: Term<'c>) -> Term<'c> {
    if is_absent(low) { sum } else { multiply_add(low, factor, sum) }
}

/// Veltkamp's split into two floats of half the precision, whose products are exact.
fn halves(x: Term<'_>) -> (Term<'_>, Term<'_>) {
    let spread = x * (2_f64.powi((Layout::of(x).precision + 1) / 2) + 1.0);
    let upper = spread - (spread - x);
    (upper, x - upper)
}

impl<'c> Pair<'c> {
    pub(super) fn of(x: Term<'c>) -> Pair<'c> {
        Pair { high: x, low: x.like(0.0) }
    }

    /// `a + b` exactly, if `a` is a multiple of the last place of `b`, as it is if it is larger.
    pub(super) fn ordered_sum(a: Term<'c>, b: Term<'c>) -> Pair<'c> {
        let high = a + b;
        Pair { high, low: b - (high - a) }
    }

    /// `a + b` exactly.
    fn sum(a: Term<'c>, b: Term<'c>) -> Pair<'c> {
        let high = a + b;
        let share_of_b = high - a;
        Pair { high, low: (a - (high - share_of_b)) + (b - share_of_b) }
    }

    /// `a * b` exactly, by Dekker's method.
    pub(super) fn product(a: Term<'c>, b: Term<'c>) -> Pair<'c> {
        let (high, (a_upper, a_lower), (b_upper, b_lower)) = (a * b, halves(a), halves(b));
        let parts = [(a_upper, b_upper), (a_upper, b_lower), (a_lower, b_upper), (a_lower, b_lower)];
        Pair { high, low: parts.into_iter().fold(-high, |low, (a, b)| multiply_add(a, b, low)) }
    }

    pub(super) fn rounded(self) -> Term<'c> {
        plus_low(self.high, self.low)
    }

    /// `x` less this number, which is within a factor of two of it.
    pub(super) fn short_of(self, x: Term<'c>) -> Term<'c> {
        (x - self.high) - self.low
    }

    /// Times a factor that makes no rounding error, such as a power of two.
    pub(super) fn times_exactly(self, factor: impl IntoTerm) -> Pair<'c> {
        self.map(|part| part * factor)
    }

    fn map(self, change: impl Fn(Term<'c>) -> Term<'c>) -> Pair<'c> {
        Pair { high: change(self.high), low: if is_absent(self.low) { self.low } else { change(self.low) } }
    }

    /// This pair, but `instead` where `condition` holds.
    pub(super) fn unless(self, condition: Term<'c>, instead: impl IntoPair<'c>) -> Pair<'c> {
        let instead = instead.into_pair(self.high);
        let low = if self.low.value == instead.low.value { self.low } else { self.low.unless(condition, instead.low) };
        Pair { high: self.high.unless(condition, instead.high), low }
    }

    /// The square root of zero, or of a number well inside the range of floats.
    pub(super) fn sqrt(self) -> Pair<'c> {
        let inverse = inverse_root(self.high.combine(glsl::NMax, 1e-30));
        let root = self.high * inverse;
        let residue = plus_low(Pair::product(root, root).short_of(self.high), self.low);
        Pair::ordered_sum(root, residue * inverse * 0.5)
    }
}

/// What can stand on the right of a pair.
pub(super) trait IntoPair<'c> {
    fn into_pair(self, like: Term<'c>) -> Pair<'c>;
}

impl<'c> IntoPair<'c> for Pair<'c> {
    fn into_pair(self, _: Term<'c>) -> Pair<'c> {
        self
    }
}

impl<'c> IntoPair<'c> for Term<'c> {
    fn into_pair(self, _: Term<'c>) -> Pair<'c> {
        Pair::of(self)
    }
}

impl<'c> IntoPair<'c> for f64 {
    fn into_pair(self, like: Term<'c>) -> Pair<'c> {
        Pair::of(like.like(self))
    }
}

impl<'c> IntoPair<'c> for Numbers {
    fn into_pair(self, like: Term<'c>) -> Pair<'c> {
        let parts = self.beside(like);
        Pair { high: like.like(parts[0]), low: like.like(parts[1..].iter().sum::<f64>()) }
    }
}

impl<'c> ops::Neg for Pair<'c> {
    type Output = Pair<'c>;

    fn neg(self) -> Pair<'c> {
        self.map(|part| -part)
    }
}

impl<'c, Right: IntoPair<'c>> ops::Add<Right> for Pair<'c> {
    type Output = Pair<'c>;

    fn add(self, right: Right) -> Pair<'c> {
        let right = right.into_pair(self.high);
        let sum = Pair::sum(self.high, right.high);
        let low = plus_low(plus_low(sum.low, self.low), right.low);
        if low.value == sum.low.value { sum } else { Pair::ordered_sum(sum.high, low) }
    }
}

impl<'c, Right: IntoPair<'c>> ops::Sub<Right> for Pair<'c> {
    type Output = Pair<'c>;

    fn sub(self, right: Right) -> Pair<'c> {
        self + -right.into_pair(self.high)
    }
}

impl<'c, Right: IntoPair<'c>> ops::Mul<Right> for Pair<'c> {
    type Output = Pair<'c>;

    fn mul(self, right: Right) -> Pair<'c> {
        let right = right.into_pair(self.high);
        let Pair { high, low } = Pair::product(self.high, right.high);
        Pair { high, low: plus_multiple(plus_multiple(low, self.low, right.high), right.low, self.high) }
    }
}

/// The divisor must lie well inside the range of floats.
impl<'c, Right: IntoPair<'c>> ops::Div<Right> for Pair<'c> {
    type Output = Pair<'c>;

    fn div(self, right: Right) -> Pair<'c> {
        let divisor = right.into_pair(self.high);
        let inverse = reciprocal(divisor.high);
        let quotient = self.high * inverse;
        let residue = plus_low((divisor * quotient).short_of(self.high), self.low);
        Pair::ordered_sum(quotient, residue * inverse)
    }
}
