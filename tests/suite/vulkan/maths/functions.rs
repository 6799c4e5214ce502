//! The maths functions, each with the accuracy that OpenCL's full profile asks of it and with its references.

use std::f64::consts::PI;

use super::real::{Real, pi, real};

/// The limit that stands for "correctly rounded".
pub const ROUNDED: f64 = 0.5;

pub struct Function {
    /// In OpenCL C, of `x` and of `y` or the integer `n`.
    pub call: &'static str,
    /// For halves, floats and doubles.
    pub ulps: [f64; 3],
    /// The reference for halves, for floats and for special values.
    pub double: fn(f64, f64) -> f64,
    /// The reference for doubles, where the operands and the result are finite and not zero.
    pub precise: fn(Real, Real) -> Real,
}

const fn row(
    call: &'static str,
    [half, other]: [f64; 2],
    double: fn(f64, f64) -> f64,
    precise: fn(Real, Real) -> Real,
) -> Function {
    Function { call, ulps: [half, other, other], double, precise }
}

#[rustfmt::skip]
pub const FUNCTIONS: &[Function] = &[
    Function { call: "x / y", ulps: [ROUNDED, 2.5, ROUNDED], double: |x, y| x / y, precise: |x, y| x / y },
    // OpenCL allows a float 3 ulp, but `llvm.sqrt` does not.
    row("sqrt(x)", [ROUNDED; 2], |x, _| x.sqrt(), |x, _| x.sqrt()),
    row("rsqrt(x)", [1.0, 2.0], |x, _| 1.0 / x.sqrt(), |x, _| real(1.0) / x.sqrt()),
    row("cbrt(x)", [2.0, 2.0], |x, _| x.cbrt(), |x, _| (x.abs().ln() / 3.0).exp()),
    row("hypot(x, y)", [2.0, 4.0], f64::hypot, hypot),
    Function { call: "length((T2)(x, y))", ulps: [1.25, 3.75, 7.5], double: f64::hypot, precise: hypot },
    // OpenCL allows a float 4 ulp, which presumes arithmetic that rounds to nearest.
    row("normalize((T2)(x, y)).x", [3.0, 6.0], |x, y| x.signum() / (y / x).hypot(1.0), |x, y| x.clone() / hypot(x, y)),
    row("degrees(x)", [2.0, 2.0], |x, _| x.to_degrees(), |x, _| x * 180.0 / pi()),
    row("radians(x)", [2.0, 2.0], |x, _| x.to_radians(), |x, _| x * pi() / 180.0),
    row("rint(x)", [ROUNDED; 2], |x, _| x.round_ties_even(), |x, _| real(x.approximate().round_ties_even())),
    row("trunc(x)", [ROUNDED; 2], |x, _| x.trunc(), |x, _| real(x.approximate().trunc())),
    row("floor(x)", [ROUNDED; 2], |x, _| x.floor(), |x, _| real(x.approximate().floor())),
    row("ceil(x)", [ROUNDED; 2], |x, _| x.ceil(), |x, _| real(x.approximate().ceil())),
    row("round(x)", [ROUNDED; 2], |x, _| x.round(), |x, _| real(x.approximate().round())),
    row("exp(x)", [2.0, 3.0], |x, _| x.exp(), |x, _| x.exp()),
    row("exp2(x)", [2.0, 3.0], |x, _| x.exp2(), |x, _| (x * real(2.0).ln()).exp()),
    row("exp10(x)", [2.0, 3.0], |x, _| 10_f64.powf(x), |x, _| (x * real(10.0).ln()).exp()),
    row("expm1(x)", [2.0, 3.0], |x, _| x.exp_m1(), |x, _| bounded(x).expm1()),
    row("sinh(x)", [2.0, 4.0], |x, _| x.sinh(), |x, _| (x.clone().expm1() - (-x).expm1()) / 2.0),
    row("cosh(x)", [2.0, 4.0], |x, _| x.cosh(), |x, _| (x.clone().exp() + (-x).exp()) / 2.0),
    row("tanh(x)", [2.0, 5.0], |x, _| x.tanh(), |x, _| real(1.0) / (real(2.0) / bounded(x * 2.0).expm1() + 1.0)),
    row("log(x)", [2.0, 3.0], |x, _| x.ln(), |x, _| x.ln()),
    row("log2(x)", [2.0, 3.0], |x, _| x.log2(), |x, _| x.ln() / real(2.0).ln()),
    row("log10(x)", [2.0, 3.0], |x, _| x.log10(), |x, _| x.ln() / real(10.0).ln()),
    row("log1p(x)", [2.0, 2.0], |x, _| x.ln_1p(), |x, _| x.ln1p()),
    row("asinh(x)", [2.0, 4.0], |x, _| libm::asinh(x), |x, _| asinh(x.abs())),
    row("acosh(x)", [2.0, 4.0], |x, _| if x < 1.0 { f64::NAN } else { libm::acosh(x) }, |x, _| asinh(leg(x))),
    row("atanh(x)", [2.0, 5.0], |x, _| libm::atanh(x), |x, _| (x.clone().ln1p() - (-x).ln1p()) / 2.0),
    row("pow(x, y)", [4.0, 16.0], f64::powf, power),
    row("powr(x, y)", [4.0, 16.0], powr, power),
    row("pown(x, n)", [4.0, 16.0], f64::powf, power),
    row("rootn(x, n)", [4.0, 16.0], rootn, |x, n| power(x, real(1.0) / n)),
    row("sin(x)", [2.0, 4.0], |x, _| x.sin(), |x, _| x.sincos().0),
    row("cos(x)", [2.0, 4.0], |x, _| x.cos(), |x, _| x.sincos().1),
    row("tan(x)", [2.0, 5.0], |x, _| x.tan(), |x, _| quotient(x.sincos())),
    row("sinpi(x)", [2.0, 4.0], |x, _| sinpi(x), |x, _| x.sincospi().0),
    row("cospi(x)", [2.0, 4.0], |x, _| cospi(x), |x, _| x.sincospi().1),
    row("tanpi(x)", [2.0, 6.0], |x, _| sinpi(x) / cospi(x), |x, _| quotient(x.sincospi())),
    row("asin(x)", [2.0, 4.0], |x, _| x.asin(), |x, _| x.clone().atan2(leg(x))),
    row("acos(x)", [2.0, 4.0], |x, _| x.acos(), |x, _| leg(x.clone()).atan2(x)),
    row("atan(x)", [2.0, 5.0], |x, _| x.atan(), |x, _| x.atan2(real(1.0))),
    row("atan2(x, y)", [2.0, 6.0], f64::atan2, Real::atan2),
    row("asinpi(x)", [2.0, 5.0], |x, _| x.asin() / PI, |x, _| x.clone().atan2(leg(x)) / pi()),
    row("acospi(x)", [2.0, 5.0], |x, _| x.acos() / PI, |x, _| leg(x.clone()).atan2(x) / pi()),
    row("atanpi(x)", [2.0, 5.0], |x, _| x.atan() / PI, |x, _| x.atan2(real(1.0)) / pi()),
    row("atan2pi(x, y)", [2.0, 6.0], |x, y| x.atan2(y) / PI, |x, y| x.atan2(y) / pi()),
    row("erf(x)", [4.0, 16.0], |x, _| libm::erf(x), |x, _| x.erf()),
    row("erfc(x)", [4.0, 16.0], |x, _| libm::erfc(x), |x, _| x.erfc()),
    // OpenCL sets no limit.
    row("lgamma(x)", [2.0, 4.0], |x, _| libm::lgamma(x), |x, _| x.lgamma()),
    row("tgamma(x)", [4.0, 16.0], |x, _| libm::tgamma(x), |x, _| x.lgamma().exp()),
];

fn bounded(x: Real) -> Real {
    real(x.approximate().clamp(-800.0, 800.0))
}

fn hypot(x: Real, y: Real) -> Real {
    (x.clone() * x + y.clone() * y).sqrt()
}

fn quotient((sine, cosine): (Real, Real)) -> Real {
    sine / cosine
}

/// `sqrt(|1 - x^2|)`.
fn leg(x: Real) -> Real {
    (x.clone() * x - 1.0).abs().sqrt()
}

fn asinh(x: Real) -> Real {
    let square = x.clone() * &x;
    (x + square.clone() / ((square + 1.0).sqrt() + 1.0)).ln1p()
}

fn power(x: Real, y: Real) -> Real {
    (x.abs().ln() * y).exp()
}

fn powr(x: f64, y: f64) -> f64 {
    if (y * x.ln()).is_nan() { f64::NAN } else { x.abs().powf(y) }
}

fn rootn(x: f64, n: f64) -> f64 {
    match n % 2.0 == 0.0 {
        true if n == 0.0 || x < 0.0 => f64::NAN,
        true => x.abs().powf(1.0 / n),
        false => x.abs().powf(1.0 / n).copysign(x),
    }
}

fn sinpi(x: f64) -> f64 {
    let near = libm::remainder(x, 2.0);
    let nearer = if near.abs() > 0.5 { near.signum() - near } else { near };
    if nearer == 0.0 { 0_f64.copysign(x) } else { (nearer * PI).sin() }
}

fn cospi(x: f64) -> f64 {
    sinpi(0.5 - libm::remainder(x, 2.0).abs())
}
