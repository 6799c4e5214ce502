//! The functions of floats. A NaN's payload is not fixed, so a NaN result is approximate.
//!
//! They are computed in double precision. That is over twice the precision of the other formats, so rounding twice is
//! harmless for one operation.

use super::integer::{fits, saturate};
use super::number::Number;
use super::primitive::Computed::{Approximate, Exact, Poison, Unknown, Unspecified};
use super::primitive::{Accuracy, Computation, Computed, Extreme, FloatFunction as Function, Format, Relations, Sign};
use super::rounding::{
    Rounding, float_value, infinity, largest, quiet_bit, quiet_nan, round_float, round_scaled, sign_bit,
};
use crate::{Flags, FloatKind};

/// An operand as bits and as a number. An integer is read as signed.
#[derive(Clone, Copy, Default)]
struct Float {
    bits: u64,
    value: f64,
}

#[inline]
fn read<N: Number>(format: Format, bits: &N) -> Option<Float> {
    let word = bits.to_u64().unwrap_or(0);
    let value = match format.float {
        Some(kind) => float_value(kind, word),
        None => bits.clone().sign_extend(format.width).to_f64()?,
    };
    Some(Float { bits: word, value })
}

#[inline]
fn breaks_promise(flags: Flags, value: f64) -> bool {
    flags.contains(Flags::NNAN) && value.is_nan() || flags.contains(Flags::NINF) && value.is_infinite()
}

#[inline]
pub(super) fn apply<N: Number>(computation: &Computation, function: Function, operands: &[N]) -> Computed<N> {
    let (flags, formats) = (computation.flags, &computation.operands[..]);
    let mut floats = [Float::default(); 3];
    if operands.is_empty() || operands.len() > floats.len() {
        return Unknown;
    }
    for (index, operand) in operands.iter().enumerate() {
        let Some(float) = read(formats[index], operand) else { return Unknown };
        if formats[index].float.is_some() && breaks_promise(flags, float.value) {
            return Poison;
        }
        floats[index] = float;
    }
    let floats = &floats[..operands.len()];
    let integer = |sign| match sign {
        Sign::Signed => operands[0].clone().sign_extend(formats[0].width),
        Sign::Unsigned => operands[0].clone(),
    };
    let computed = match (computation.result.float, formats[0].float, function) {
        (Some(format), None, Function::FromInteger(sign, rounding)) => {
            Exact(from_integer(format, integer(sign), rounding))
        }
        (Some(format), None, Function::ConvertClamped(sign, rounding)) => {
            Exact(clamped(format, from_integer(format, integer(sign), rounding)))
        }
        (Some(format), None, Function::MakeNan) => Approximate(quiet_nan(format)),
        (Some(format), Some(_), _) => to_float(function, format, floats),
        (None, Some(format), _) => return to_integer(function, format, floats, computation.result.width),
        _ => return Unknown,
    };
    match (computed, computation.result.float) {
        (Exact(bits) | Approximate(bits), Some(format))
            if flags.intersects(Flags::NNAN | Flags::NINF) && breaks_promise(flags, float_value(format, bits)) =>
        {
            Poison
        }
        _ => computed.map(N::from),
    }
}

fn from_integer<N: Number>(format: FloatKind, number: N, rounding: Rounding) -> u64 {
    // The lowest of the 64 bits that are kept stands for all below it.
    let magnitude = number.abs();
    let excess = magnitude.length().saturating_sub(64);
    let is_inexact = !magnitude.clone().wrap(excess).is_zero();
    let leading = (magnitude >> excess).to_u64().unwrap_or(0) | u64::from(is_inexact);
    round_scaled(format, number.is_negative(), leading, excess.into(), rounding)
}

/// `bits`, or the largest number of their sign if they stand for an overflow.
fn clamped(format: FloatKind, bits: u64) -> u64 {
    bits & sign_bit(format) | largest(format).min(bits & !sign_bit(format))
}

/// `a * b + c` as a double that rounds to `format` as the exact result does.
#[inline]
fn fused(format: FloatKind, a: f64, b: f64, c: f64) -> f64 {
    if format == FloatKind::Double {
        return a.mul_add(b, c);
    }
    // The product is exact. An inexact sum goes to its odd neighbour, which is never a tie in a narrower format.
    let (product, sum) = (a * b, a * b + c);
    let from_addend = sum - product;
    let error = (product - (sum - from_addend)) + (c - from_addend);
    match sum.to_bits() % 2 {
        0 if error > 0.0 => sum.next_up(),
        0 if error < 0.0 => sum.next_down(),
        _ => sum,
    }
}

/// The least or greatest of two numbers, with -0 below +0. A NaN is ignored.
fn extreme_number(extreme: Extreme, a: f64, b: f64) -> f64 {
    let first_wins = b.is_nan() || !a.is_nan() && a.total_cmp(&b).is_lt() == (extreme == Extreme::Least);
    if first_wins { a } else { b }
}

fn next_after(format: FloatKind, from: Float, toward: Float) -> u64 {
    if from.value == toward.value {
        toward.bits
    } else if from.value == 0.0 {
        toward.bits & sign_bit(format) | 1
    } else if (from.value < toward.value) == (from.value > 0.0) {
        from.bits + 1
    } else {
        from.bits - 1
    }
}

#[inline]
fn to_float(function: Function, format: FloatKind, operands: &[Float]) -> Computed<u64> {
    let nearest = |number: f64| round_float(format, number, Rounding::NearestEven);
    let exact_if = |is_exact: bool| if is_exact { Accuracy::Exact } else { Accuracy::Approximate };
    let sign = sign_bit(format);
    let (number, accuracy) = match (function, operands) {
        (Function::Add, [a, b]) => (a.value + b.value, Accuracy::Exact),
        (Function::Subtract, [a, b]) => (a.value - b.value, Accuracy::Exact),
        (Function::Multiply, [a, b]) => (a.value * b.value, Accuracy::Exact),
        (Function::Divide, [a, b]) => (a.value / b.value, Accuracy::Exact),
        (Function::Unary(function, accuracy), [a]) => (function(a.value), accuracy),
        (Function::Binary(function, accuracy), [a, b]) => (function(a.value, b.value), accuracy),
        (Function::Ternary(function, accuracy), [a, b, c]) => (function(a.value, b.value, c.value), accuracy),
        (Function::Negate, [a]) => return Exact(a.bits ^ sign),
        (Function::Absolute, [a]) => return Exact(a.bits & !sign),
        (Function::CopySign, [a, b]) => return Exact(a.bits & !sign | b.bits & sign),
        (Function::FusedMultiplyAdd, [a, b, c]) => (fused(format, a.value, b.value, c.value), Accuracy::Exact),
        (Function::MultiplyAdd, [a, b, c]) => {
            let once = fused(format, a.value, b.value, c.value);
            let twice = nearest(float_value(format, nearest(a.value * b.value)) + c.value);
            (once, exact_if(twice == nearest(once)))
        }
        (Function::Extreme(extreme), [a, b]) => {
            (extreme_number(extreme, a.value, b.value), exact_if(a.value != b.value || a.bits == b.bits))
        }
        (Function::ExtremeOrNan(_) | Function::NextAfter, [a, b]) if a.value.is_nan() || b.value.is_nan() => {
            (f64::NAN, Accuracy::Approximate)
        }
        (Function::ExtremeNumber(extreme) | Function::ExtremeOrNan(extreme), [a, b]) => {
            (extreme_number(extreme, a.value, b.value), Accuracy::Exact)
        }
        (Function::NextAfter, &[a, b]) => return Exact(next_after(format, a, b)),
        (Function::Convert(_) | Function::ConvertClamped(..), [a]) if a.value.is_nan() => {
            (f64::NAN, Accuracy::Approximate)
        }
        (Function::Convert(rounding), [a]) => return Exact(round_float(format, a.value, rounding)),
        (Function::ConvertClamped(_, rounding), [a]) => {
            return Exact(clamped(format, round_float(format, a.value, rounding)));
        }
        _ => return Unknown,
    };
    if accuracy == Accuracy::Exact && !number.is_nan() { Exact(nearest(number)) } else { Approximate(nearest(number)) }
}

/// The bit of `llvm.is.fpclass` for the class of `float`.
fn class_of(format: FloatKind, float: Float) -> u32 {
    let magnitude = float.bits & !sign_bit(format);
    let distance_from_zero = match magnitude {
        0 => 0,
        _ if magnitude < 2 * quiet_bit(format) => 1,
        _ if magnitude <= largest(format) => 2,
        _ if magnitude == infinity(format) => 3,
        _ => return 1 << u32::from(magnitude & quiet_bit(format) != 0),
    };
    1 << if magnitude == float.bits { 6 + distance_from_zero } else { 5 - distance_from_zero }
}

/// The integer `whole`, or if it is far outside `width` bits another that is outside on the same side.
fn as_number<N: Number>(whole: f64, width: u32) -> N {
    let (significand, exponent, _) = num_traits::float::FloatCore::integer_decode(whole);
    let magnitude = match u32::try_from(exponent) {
        Ok(exponent) if exponent > width || whole.is_infinite() => N::one() << (width + 1),
        Ok(exponent) => N::from(significand) << exponent,
        Err(_) => N::from(whole.abs() as u64),
    };
    if whole < 0.0 { -magnitude } else { magnitude }
}

#[inline]
fn to_integer<N: Number>(function: Function, format: FloatKind, operands: &[Float], width: u32) -> Computed<N> {
    let number = match (function, operands) {
        (Function::Compare(wanted), [a, b]) => N::truth(wanted.contains(Relations::of(a.value.partial_cmp(&b.value)))),
        (Function::ToInteger(sign, rounding), [a]) => {
            let number: N = as_number(rounding.to_integer(a.value), width);
            if a.value.is_nan() || !fits(number.clone(), sign, width) {
                return Unspecified;
            }
            number
        }
        (Function::ToIntegerSaturating(..), [a]) if a.value.is_nan() => N::zero(),
        (Function::ToIntegerSaturating(sign, rounding), [a]) => {
            saturate(as_number(rounding.to_integer(a.value), width), sign, width)
        }
        (Function::Exponent, [a]) if a.value.is_nan() => return Approximate(N::mask(width - 1)),
        (Function::Exponent, [a]) if a.value == 0.0 => return Approximate(N::one() << (width - 1)),
        (Function::Exponent, [a]) if a.value.is_infinite() => N::mask(width - 1),
        (Function::Exponent, [a]) => {
            let (significand, exponent, _) = num_traits::float::FloatCore::integer_decode(a.value);
            as_number(f64::from(significand.ilog2()) + f64::from(exponent), width)
        }
        (Function::IsInClass(classes), &[a]) => N::truth(class_of(format, a) & classes != 0),
        (Function::IsInClass(_), &[a, classes]) => N::truth(u64::from(class_of(format, a)) & classes.bits != 0),
        (Function::SignBit, [a]) => N::truth(a.bits & sign_bit(format) != 0),
        _ => return Unknown,
    };
    Exact(number.wrap(width))
}
