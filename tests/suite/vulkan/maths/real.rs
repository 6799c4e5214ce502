//! The reference: floats of 128 bits and any exponent, with the elementary functions as their textbook series.

use std::ops;
use std::sync::LazyLock;

use num_bigint::BigInt;
use num_traits::{Float, Signed, ToPrimitive, Zero};

const PRECISION: i64 = 128;

/// The number `digits * 2^exponent`.
#[derive(Clone)]
pub struct Real {
    digits: BigInt,
    exponent: i64,
}

/// Machin's formula, to enough bits for the largest double.
static LONG_PI: LazyLock<Real> = LazyLock::new(|| {
    let arccotangent = |n: i32| {
        let powers = std::iter::successors(Some((BigInt::from(1) << 1400_u32) / n), |power| Some(power / (-n * n)));
        (0_i32..320).zip(powers).map(|(index, power)| power / (2 * index + 1)).sum::<BigInt>()
    };
    Real { digits: arccotangent(5) * 16 - arccotangent(239) * 4, exponent: -1400 }
});

static LN_2: LazyLock<Real> = LazyLock::new(|| series(real(2.0) / 3.0, |n| real(2.0 * n - 1.0) / (18.0 * n + 9.0)));

pub fn real(number: f64) -> Real {
    let (mantissa, exponent, sign) = number.integer_decode();
    Real { digits: BigInt::from(mantissa) * sign, exponent: exponent.into() }
}

pub fn pi() -> Real {
    LONG_PI.clone().cut()
}

/// The sum in which term `n` is `ratio(n)` times the one before.
fn series(first: Real, ratio: impl Fn(f64) -> Real) -> Real {
    let (mut sum, mut term, mut n) = (first.clone(), first, 0.0);
    while !term.digits.is_zero() && term.magnitude() > sum.magnitude() - PRECISION {
        n += 1.0;
        term = term * ratio(n);
        sum = sum + &term;
    }
    sum
}

impl Real {
    fn cut(self) -> Real {
        let excess = (self.digits.bits() as i64 - PRECISION).max(0);
        Real { digits: self.digits >> excess, exponent: self.exponent + excess }
    }

    /// The exponent of its highest bit.
    pub fn magnitude(&self) -> i64 {
        self.exponent + self.digits.bits() as i64 - 1
    }

    pub fn scaled(self, exponent: i64) -> Real {
        Real { exponent: self.exponent + exponent, ..self }
    }

    pub fn abs(&self) -> Real {
        Real { digits: self.digits.abs(), exponent: self.exponent }
    }

    pub fn approximate(&self) -> f64 {
        libm::scalbn(self.digits.to_f64().unwrap(), self.exponent as i32)
    }

    /// The nearest integer, and what is left, exactly.
    fn split(self) -> (BigInt, Real) {
        let places = (-self.exponent).max(1);
        let digits = self.digits << (self.exponent + places);
        let whole: BigInt = ((&digits >> (places - 1)) + 1) >> 1_u32;
        (whole.clone(), Real { digits: digits - (whole << places), exponent: -places }.cut())
    }

    pub fn sqrt(self) -> Real {
        let shift = 2 * PRECISION + (self.exponent & 1);
        Real { digits: (self.digits << shift).sqrt(), exponent: (self.exponent - shift) / 2 }.cut()
    }

    pub fn exp(self) -> Real {
        let (whole, rest) = (self / &*LN_2).split();
        let rest = rest * &*LN_2;
        series(real(1.0), |n| rest.clone() / n).scaled(whole.to_i64().unwrap())
    }

    pub fn expm1(self) -> Real {
        if self.magnitude() < -4 { series(self.clone(), |n| self.clone() / (n + 1.0)) } else { self.exp() - 1.0 }
    }

    /// A double's estimate, and the logarithm of what that leaves.
    pub fn ln(self) -> Real {
        let mantissa = self.clone().scaled(-self.magnitude());
        let estimate = real(mantissa.approximate().ln() + self.magnitude() as f64 * std::f64::consts::LN_2);
        (self / estimate.clone().exp() - 1.0).ln1p() + estimate
    }

    pub fn ln1p(self) -> Real {
        match self.digits.is_zero() || self.magnitude() < -20 {
            true => series(self.clone(), |n| self.clone() * -n / (n + 1.0)),
            false => (self + 1.0).ln(),
        }
    }

    /// The sine and the cosine of so many half turns.
    pub fn sincospi(self) -> (Real, Real) {
        let (quadrant, rest) = self.scaled(1).split();
        let angle = rest * pi().scaled(-1);
        let square = -angle.clone() * &angle;
        let sine = series(angle, |n| square.clone() / (2.0 * n * (2.0 * n + 1.0)));
        let cosine = series(real(1.0), |n| square.clone() / (2.0 * n * (2.0 * n - 1.0)));
        let (sine, cosine) = if quadrant.bit(0) { (cosine, -sine) } else { (sine, cosine) };
        if quadrant.bit(1) { (-sine, -cosine) } else { (sine, cosine) }
    }

    pub fn sincos(self) -> (Real, Real) {
        let shift = 1400 + 2 * PRECISION + self.exponent.max(0);
        Real { digits: (self.digits << shift) / &LONG_PI.digits, exponent: self.exponent - shift + 1400 }.sincospi()
    }

    /// A double's estimate, and the tangent of what that leaves.
    pub fn atan2(self, x: Real) -> Real {
        let estimate = real(self.approximate().atan2(x.approximate()));
        let (sine, cosine) = estimate.clone().sincos();
        (self.clone() * &cosine - x.clone() * &sine) / (x * cosine + self * sine) + estimate
    }

    pub fn erf(self) -> Real {
        if self.approximate().abs() > 3.0 {
            return (real(1.0) - self.abs().erfc()) * self.approximate().signum();
        }
        let square = self.clone() * &self;
        series(self * 2.0, |n| square.clone() / (n + 0.5)) / (square.exp() * pi().sqrt())
    }

    /// Laplace's continued fraction. Beyond 40 no double tells the result from zero.
    pub fn erfc(self) -> Real {
        match self.approximate() {
            ..=3.0 => real(1.0) - self.erf(),
            40.0.. => real(0.0),
            _ => {
                let fraction = (1..60).rev().fold(self.clone(), |tail, n| real(f64::from(n) / 2.0) / tail + &self);
                (-self.clone() * &self).exp() / (fraction * pi().sqrt())
            }
        }
    }

    /// Stirling's series from 40 up, the recurrence below that, and the reflection formula below zero.
    pub fn lgamma(self) -> Real {
        if self.digits.is_negative() {
            return (pi() / (self.clone().sincospi().0 * &self).abs()).ln() - self.abs().lgamma();
        }
        let (mut z, mut skipped) = (self, real(1.0));
        while z.approximate() < 40.0 {
            (skipped, z) = (skipped * &z, z + 1.0);
        }
        let terms = [(1.0, 12.0), (-1.0, 360.0), (1.0, 1260.0), (-1.0, 1680.0), (1.0, 1188.0), (-691.0, 360_360.0)];
        let tail = terms.iter().rev().fold(real(0.0), |tail, &(above, below)| tail / &z / &z + real(above) / below);
        (z.clone() - 0.5) * z.clone().ln() - &z + tail / z + ((pi() * 2.0).sqrt() / skipped).ln()
    }
}

impl From<f64> for Real {
    fn from(number: f64) -> Real {
        real(number)
    }
}

impl From<&Real> for Real {
    fn from(number: &Real) -> Real {
        number.clone()
    }
}

impl ops::Neg for Real {
    type Output = Real;

    fn neg(self) -> Real {
        Real { digits: -self.digits, ..self }
    }
}

impl<Right: Into<Real>> ops::Add<Right> for Real {
    type Output = Real;

    #[allow(clippy::suspicious_arithmetic_impl, reason = "the digits are aligned first")]
    fn add(self, right: Right) -> Real {
        let right = right.into();
        let exponent = self.exponent.min(right.exponent);
        let aligned = |each: Real| each.digits << (each.exponent - exponent);
        Real { digits: aligned(self) + aligned(right), exponent }.cut()
    }
}

impl<Right: Into<Real>> ops::Sub<Right> for Real {
    type Output = Real;

    fn sub(self, right: Right) -> Real {
        self + -right.into()
    }
}

impl<Right: Into<Real>> ops::Mul<Right> for Real {
    type Output = Real;

    fn mul(self, right: Right) -> Real {
        let right = right.into();
        Real { digits: self.digits * right.digits, exponent: self.exponent + right.exponent }.cut()
    }
}

impl<Right: Into<Real>> ops::Div<Right> for Real {
    type Output = Real;

    fn div(self, right: Right) -> Real {
        let right = right.into();
        let shift = PRECISION + right.digits.bits() as i64;
        Real { digits: (self.digits << shift) / right.digits, exponent: self.exponent - right.exponent - shift }.cut()
    }
}
