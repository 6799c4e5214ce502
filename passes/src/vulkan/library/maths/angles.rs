//! The inverse trigonometric functions. Each is the angle of a point, in radians or in half turns.

use std::f64::consts::{FRAC_1_PI, SQRT_2};

use spirula_spv::glsl;

use super::constants::{ATAN, HALF_PI_PARTS, INVERSE_PI};
use super::fields::*;
use super::pair::{IntoPair, Pair, multiply_add};
use crate::expression::Term;

#[derive(Clone, Copy)]
pub(super) enum Unit {
    Radians,
    HalfTurns,
}

/// The angle `quarters * π/2 + rest`, where `quarters` is a multiple of a half.
#[derive(Clone, Copy)]
struct Angle<'c> {
    quarters: Term<'c>,
    rest: Pair<'c>,
}

impl<'c> Angle<'c> {
    /// That of a point of the first quadrant. The point is turned to within `π/8` of the horizontal axis.
    fn of_point(y: Pair<'c>, x: Pair<'c>) -> Angle<'c> {
        let (is_flat, is_steep) = (y.high.lt(x.high * (SQRT_2 - 1.0)), x.high.lt(y.high * (SQRT_2 - 1.0)));
        let rise = y.unless(is_steep, 0.0) - x.unless(is_flat, 0.0);
        let run = x.unless(is_steep, 0.0) + y.unless(is_flat, 0.0);
        let Pair { high: slope, low } = rise / run;
        let square = slope * slope;
        let rest = Pair::ordered_sum(slope, multiply_add(slope * square, ATAN.at(square), low));
        Angle { quarters: slope.like(0.5).unless(is_flat, 0.0).unless(is_steep, 1.0), rest }
    }

    /// That of the point on the left of the vertical axis, where `condition` holds.
    fn mirrored_if(self, condition: Term<'c>) -> Angle<'c> {
        let quarters = self.quarters.unless(condition, self.quarters.like(2.0) - self.quarters);
        Angle { quarters, rest: self.rest.unless(condition, -self.rest) }
    }

    fn measured_in(self, unit: Unit) -> Term<'c> {
        match unit {
            Unit::Radians => (HALF_PI_PARTS.into_pair(self.quarters).times_exactly(self.quarters) + self.rest).high,
            Unit::HalfTurns => {
                // What stands in for a zero or an infinity leaves a rest, which must not move an exact result.
                let is_exact = self.quarters.gt(0.0) & is_below_power(self.rest.high, -60);
                (self.rest.unless(is_exact, 0.0) * INVERSE_PI + self.quarters * 0.5).high
            }
        }
    }

    /// The odd function of `x` that is this angle at `|x|`, and has the slope 1 at zero.
    fn odd(self, x: Term<'c>, unit: Unit) -> Term<'c> {
        let near_zero = match unit {
            Unit::Radians => x,
            Unit::HalfTurns => multiple(x, FRAC_1_PI),
        };
        times_sign(self.measured_in(unit), x).unless(is_tiny(x), near_zero)
    }
}

/// `sqrt(1 - x^2)`.
fn other_leg(x: Term<'_>) -> Pair<'_> {
    (-Pair::product(x, x) + 1.0).sqrt()
}

fn is_outside_unit_range(x: Term<'_>) -> Term<'_> {
    abs(x).gt(1.0) | is_nan(x)
}

pub(super) fn asin(x: Term<'_>, unit: Unit) -> Term<'_> {
    Angle::of_point(Pair::of(abs(x)), other_leg(x)).odd(x, unit).unless(is_outside_unit_range(x), f64::NAN)
}

pub(super) fn acos(x: Term<'_>, unit: Unit) -> Term<'_> {
    let angle = Angle::of_point(other_leg(x), Pair::of(abs(x))).mirrored_if(has_sign(x));
    angle.measured_in(unit).unless(is_outside_unit_range(x), f64::NAN)
}

pub(super) fn atan(x: Term<'_>, unit: Unit) -> Term<'_> {
    let height = abs(x).combine(glsl::NMin, 2_f64.powi(64));
    Angle::of_point(Pair::of(height), Pair::of(x.like(1.0))).odd(x, unit).unless(is_nan(x), x)
}

/// The angle of `y / x` is found with the quotient's exponent held within ±64. Below that the two are in proportion.
pub(super) fn atan2<'c>(y: Term<'c>, x: Term<'c>, unit: Unit) -> Term<'c> {
    // Zeros and infinities get exponents beyond all others, and a zero `y` outweighs a zero `x`.
    let [(y_mantissa, y_exponent), (x_mantissa, x_exponent)] = [(y, -20_000), (x, -10_000)].map(|(each, of_zero)| {
        let (mantissa, exponent) = decompose(each);
        (mantissa, exponent.unless(is_zero(each), of_zero).unless(is_infinite(each), 10_000))
    });
    let exponent = (y_exponent - x_exponent).combine(glsl::SMin, 64);
    let height = y_mantissa * fading_power_of_two(y, exponent);
    let angle = Angle::of_point(Pair::of(height), Pair::of(x_mantissa)).mirrored_if(has_sign(x));
    let withheld = (exponent + 64).combine(glsl::SMin, 0).unless(has_sign(x), 0);
    times_sign(scaled(angle.measured_in(unit), withheld), y).unless(is_nan(x) | is_nan(y), f64::NAN)
}
