//! The functions of the maths libraries, in double precision. `libm` gives the same bits on every host.

use std::f64::consts::PI;

use spirula_core::OpKind;
use spirula_core::primitive::Accuracy::{Approximate, Exact};
use spirula_core::primitive::FloatFunction::{self, Binary, Ternary, Unary};

use crate::{self as spv, glsl, ocl};

pub(super) fn function(kind: OpKind) -> Option<FloatFunction> {
    let unary = |function| Unary(function, Approximate);
    let binary = |function| Binary(function, Approximate);
    let ternary = |function| Ternary(function, Approximate);
    Some(match kind {
        ocl::sin | ocl::half_sin | ocl::native_sin | glsl::Sin => unary(libm::sin),
        ocl::cos | ocl::half_cos | ocl::native_cos | glsl::Cos => unary(libm::cos),
        ocl::tan | ocl::half_tan | ocl::native_tan | glsl::Tan => unary(libm::tan),
        ocl::asin | glsl::Asin => unary(libm::asin),
        ocl::acos | glsl::Acos => unary(libm::acos),
        ocl::atan | glsl::Atan => unary(libm::atan),
        ocl::atan2 | glsl::Atan2 => binary(libm::atan2),
        ocl::sinh | glsl::Sinh => unary(libm::sinh),
        ocl::cosh | glsl::Cosh => unary(libm::cosh),
        ocl::tanh | glsl::Tanh => unary(libm::tanh),
        ocl::asinh | glsl::Asinh => unary(libm::asinh),
        ocl::acosh | glsl::Acosh => unary(libm::acosh),
        ocl::atanh | glsl::Atanh => unary(libm::atanh),
        ocl::sinpi => unary(sinpi),
        ocl::cospi => unary(cospi),
        ocl::tanpi => unary(|x| sinpi(x) / cospi(x)),
        ocl::asinpi => unary(|x| libm::asin(x) / PI),
        ocl::acospi => unary(|x| libm::acos(x) / PI),
        ocl::atanpi => unary(|x| libm::atan(x) / PI),
        ocl::atan2pi => binary(|y, x| libm::atan2(y, x) / PI),
        ocl::degrees | glsl::Degrees => unary(f64::to_degrees),
        ocl::radians | glsl::Radians => unary(f64::to_radians),

        ocl::exp | ocl::half_exp | ocl::native_exp | glsl::Exp => unary(libm::exp),
        ocl::exp2 | ocl::half_exp2 | ocl::native_exp2 | glsl::Exp2 => unary(libm::exp2),
        ocl::exp10 | ocl::half_exp10 | ocl::native_exp10 => unary(libm::exp10),
        ocl::expm1 => unary(libm::expm1),
        ocl::log | ocl::half_log | ocl::native_log | glsl::Log => unary(libm::log),
        ocl::log2 | ocl::half_log2 | ocl::native_log2 | glsl::Log2 => unary(libm::log2),
        ocl::log10 | ocl::half_log10 | ocl::native_log10 => unary(libm::log10),
        ocl::log1p => unary(libm::log1p),
        ocl::logb => Unary(logb, Exact),
        ocl::ldexp => Binary(|x, exponent| libm::ldexp(x, exponent as i32), Exact),
        glsl::Ldexp => binary(|x, exponent| libm::ldexp(x, exponent as i32)),

        ocl::pow | ocl::pown => binary(libm::pow),
        ocl::powr | ocl::half_powr | ocl::native_powr | glsl::Pow => binary(powr),
        ocl::rootn => binary(rootn),
        ocl::half_sqrt | ocl::native_sqrt => unary(f64::sqrt),
        ocl::rsqrt | ocl::half_rsqrt | ocl::native_rsqrt | glsl::InverseSqrt => unary(|x| x.sqrt().recip()),
        ocl::half_recip | ocl::native_recip => unary(f64::recip),
        ocl::half_divide | ocl::native_divide => binary(|x, y| x / y),
        ocl::cbrt => unary(libm::cbrt),
        ocl::hypot => binary(libm::hypot),
        ocl::erf => unary(libm::erf),
        ocl::erfc => unary(libm::erfc),
        ocl::tgamma => unary(libm::tgamma),
        ocl::lgamma => unary(libm::lgamma),

        ocl::remainder => Binary(libm::remainder, Exact),
        spv::FMod => binary(modulo),
        glsl::Fract => unary(|x| x - x.floor()),
        glsl::Round => unary(f64::round_ties_even),
        ocl::fdim => Binary(libm::fdim, Exact),
        ocl::maxmag => binary(|x, y| by_magnitude(x, y).map_or(libm::fmaximum_num(x, y), |(_, larger)| larger)),
        ocl::minmag => binary(|x, y| by_magnitude(x, y).map_or(libm::fminimum_num(x, y), |(smaller, _)| smaller)),
        ocl::fmin_common | glsl::FMin => binary(|x, y| if y < x { y } else { x }),
        ocl::fmax_common | glsl::FMax => binary(|x, y| if x < y { y } else { x }),
        ocl::fclamp | glsl::FClamp | glsl::NClamp => ternary(clamp),
        ocl::sign => unary(|x| if x.is_nan() { 0.0 } else { sign(x) }),
        glsl::FSign => unary(sign),
        ocl::step | glsl::Step => binary(|edge, x| if x < edge { 0.0 } else { 1.0 }),
        ocl::mix => ternary(|x, y, share| x + (y - x) * share),
        glsl::FMix => ternary(|x, y, share| x * (1.0 - share) + y * share),
        ocl::smoothstep | glsl::SmoothStep => ternary(smoothstep),
        _ => return None,
    })
}

/// The argument is reduced to a quarter turn before it is scaled, which is exact.
fn sinpi(x: f64) -> f64 {
    let turn = libm::remainder(x, 2.0);
    let quarter = if turn.abs() > 0.5 { turn.signum() - turn } else { turn };
    if quarter == 0.0 { 0.0_f64.copysign(x) } else { libm::sin(quarter * PI) }
}

fn cospi(x: f64) -> f64 {
    let turn = libm::remainder(x, 2.0).abs();
    if turn < 0.25 { libm::cos(turn * PI) } else { libm::sin((0.5 - turn) * PI) }
}

fn logb(x: f64) -> f64 {
    if x == 0.0 || !x.is_finite() { libm::log(x.abs()) } else { libm::ilogb(x).into() }
}

/// `exp(y * log(x))`, with the NaNs of that formula.
fn powr(x: f64, y: f64) -> f64 {
    if (y * libm::log(x)).is_nan() { f64::NAN } else { libm::pow(x.abs(), y) }
}

fn rootn(x: f64, n: f64) -> f64 {
    let is_odd = n % 2.0 != 0.0;
    if n == 0.0 || x < 0.0 && !is_odd {
        return f64::NAN;
    }
    // The power of two is taken out first, because it would magnify the error of `1 / n`.
    let whole = if x.is_finite() && x != 0.0 { (logb(x) / n).trunc() } else { 0.0 };
    let root = libm::ldexp(libm::pow(libm::ldexp(x.abs(), -(whole * n) as i32), n.recip()), whole as i32);
    if is_odd { root.copysign(x) } else { root }
}

/// The remainder with the sign of the divisor.
fn modulo(x: f64, y: f64) -> f64 {
    let rest = libm::fmod(x, y);
    if rest != 0.0 && (rest < 0.0) != (y < 0.0) { rest + y } else { rest.copysign(y) }
}

/// The smaller and the larger in magnitude, if they differ in it.
fn by_magnitude(x: f64, y: f64) -> Option<(f64, f64)> {
    let order = x.abs().partial_cmp(&y.abs()).filter(|order| order.is_ne())?;
    Some(if order.is_lt() { (x, y) } else { (y, x) })
}

fn clamp(x: f64, low: f64, high: f64) -> f64 {
    libm::fminimum_num(libm::fmaximum_num(x, low), high)
}

fn sign(x: f64) -> f64 {
    if x == 0.0 { x } else { x.signum() }
}

fn smoothstep(low: f64, high: f64, x: f64) -> f64 {
    let t = clamp((x - low) / (high - low), 0.0, 1.0);
    t * t * (3.0 - 2.0 * t)
}
