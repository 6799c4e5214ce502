//! Operations on floats whose results IEEE 754 fixes. A NaN's payload is not fixed, so a NaN result is not known.

use std::cmp::Ordering;

use num_bigint::{BigInt, BigUint};
use num_traits::{FromPrimitive, ToPrimitive, float::FloatCore};
use spirula_core::{Context, Evaluation, Flags, FloatKind, Outcome, Scalar};

use super::integer::{Integer, clamp_signed, clamp_unsigned, wrap};
use crate::{self as spv, glsl, ocl, pseudo};

/// The value of a float. Every format fits in a double.
fn read(cx: &Context, operand: &Scalar) -> Option<f64> {
    let bits = operand.bits.to_u64()?;
    match cx.float_kind(operand.ty)? {
        FloatKind::Half => Some(half::f16::from_bits(bits as u16).to_f64()),
        FloatKind::BFloat => Some(half::bf16::from_bits(bits as u16).to_f64()),
        FloatKind::Single => Some(f32::from_bits(bits as u32).into()),
        FloatKind::Double => Some(f64::from_bits(bits)),
        _ => None,
    }
}

/// The bits of the float nearest to `magnitude` × 2^`exponent`, ties to even.
fn round_exact(format: FloatKind, is_negative: bool, magnitude: &BigUint, exponent: i64) -> u64 {
    let (width, precision) = (format.width(), i64::from(format.precision()));
    let bias = (1_i64 << (i64::from(width) - precision - 1)) - 1;
    let (sign, infinity) = (u64::from(is_negative) << (width - 1), ((2 * bias + 1) as u64) << (precision - 1));
    let highest = (magnitude.bits() as i64 - 1 + exponent).max(1 - bias);
    if magnitude.bits() == 0 || highest > bias {
        return if magnitude.bits() == 0 { sign } else { sign | infinity };
    }
    let dropped = highest - (precision - 1) - exponent;
    let kept = if dropped <= 0 { magnitude << -dropped } else { magnitude >> dropped };
    let half = (dropped - 1) as u64;
    let rounds_up = dropped > 0 && magnitude.bit(half) && (kept.bit(0) || magnitude.trailing_zeros() < Some(half));
    // The leading bit adds one to the exponent's field, and a carry out of the significand another.
    sign | ((((highest + bias - 1) as u64) << (precision - 1)) + kept.to_u64().unwrap_or(0) + u64::from(rounds_up))
}

/// A finite `number` as an integer and the power of two that scales it.
fn decompose(number: f64) -> (BigInt, i64) {
    let (significand, exponent, sign) = FloatCore::integer_decode(number);
    (BigInt::from(significand) * sign, exponent.into())
}

/// The bits of the float nearest to `number`; `None` for a NaN.
fn round(format: FloatKind, number: f64) -> Option<u64> {
    let (significand, exponent) = decompose(number);
    (!number.is_nan()).then(|| round_exact(format, number.is_sign_negative(), significand.magnitude(), exponent))
}

/// `a * b + c`, rounded once. Going through a double would round a narrower format twice.
fn fused(format: FloatKind, a: f64, b: f64, c: f64) -> Option<u64> {
    let approximate = a.mul_add(b, c);
    if format == FloatKind::Double || !approximate.is_finite() || approximate == 0.0 {
        return round(format, approximate);
    }
    let [(a, a_exponent), (b, b_exponent), (c, c_exponent)] = [a, b, c].map(decompose);
    let exponent = (a_exponent + b_exponent).min(c_exponent);
    let sum = ((a * b) << (a_exponent + b_exponent - exponent)) + (c << (c_exponent - exponent));
    Some(round_exact(format, approximate < 0.0, sum.magnitude(), exponent))
}

pub(super) fn evaluate(evaluation: &Evaluation<'_>) -> Option<Outcome> {
    let Evaluation { cx, flags, result, operands, .. } = *evaluation;
    let is_poison =
        |x: f64| flags.contains(Flags::NNAN) && x.is_nan() || flags.contains(Flags::NINF) && x.is_infinite();
    let floats = operands.iter().filter(|operand| cx.float_kind(operand.ty).is_some());
    let values: Vec<f64> = floats.map(|operand| read(cx, operand)).collect::<Option<_>>()?;
    if values.iter().any(|&value| is_poison(value)) {
        return Some(Outcome::Undefined);
    }
    let Some(format) = cx.float_kind(result) else { return to_integer(evaluation, &values) };
    let bits = BigUint::from(to_float(evaluation, Some(format).filter(|format| format.width() >= 16)?, &values)?);
    let scalar = Scalar { ty: result, bits };
    Some(if is_poison(read(cx, &scalar)?) { Outcome::Undefined } else { Outcome::Bits(scalar.bits) })
}

/// A double has more than twice the precision of the other formats, so rounding twice is harmless for one operation.
fn to_float(evaluation: &Evaluation<'_>, format: FloatKind, values: &[f64]) -> Option<u64> {
    let Evaluation { cx, kind, result, operands, .. } = *evaluation;
    let sign = 1 << (format.width() - 1);
    let bits = |index: usize| operands.get(index)?.bits.to_u64();
    let number = match (kind, values) {
        (spv::FNegate, _) => return Some(bits(0)? ^ sign),
        (ocl::fabs | glsl::FAbs, _) => return Some(bits(0)? & !sign),
        (ocl::copysign, _) => return Some(bits(0)? & !sign | bits(1)? & sign),
        (spv::ConvertUToF | spv::ConvertSToF, []) => {
            let integer = Integer::new(operands.first()?, cx.int_width(operands.first()?.ty)?);
            let number = if kind == spv::ConvertSToF { integer.signed } else { integer.unsigned };
            return Some(round_exact(format, number < BigInt::ZERO, number.magnitude(), 0));
        }
        (pseudo::Fma | spv::FmaKHR | ocl::fma, &[a, b, c]) => return fused(format, a, b, c),
        (pseudo::MulAdd | ocl::mad | glsl::Fma, &[a, b, c]) => {
            let product = read(cx, &Scalar { ty: result, bits: round(format, a * b)?.into() })?;
            return fused(format, a, b, c).filter(|&fused| Some(fused) == round(format, product + c));
        }
        (spv::FConvert, &[a]) => a,
        (spv::FAdd, &[a, b]) => a + b,
        (spv::FSub, &[a, b]) => a - b,
        (spv::FMul, &[a, b]) => a * b,
        (spv::FDiv, &[a, b]) => a / b,
        (spv::FRem | ocl::fmod, &[a, b]) => a % b,
        (ocl::sqrt | glsl::Sqrt, &[a]) => a.sqrt(),
        (ocl::floor | glsl::Floor, &[a]) => a.floor(),
        (ocl::ceil | glsl::Ceil, &[a]) => a.ceil(),
        (ocl::trunc | glsl::Trunc, &[a]) => a.trunc(),
        (ocl::round, &[a]) => a.round(),
        (ocl::rint | glsl::RoundEven, &[a]) => a.round_ties_even(),
        // Either zero is the least, or the greatest, of two.
        (ocl::fmin | ocl::fmax | glsl::NMin | glsl::NMax, &[a, b]) if a == b && bits(0) != bits(1) => return None,
        (ocl::fmin | glsl::NMin, &[a, b]) => a.min(b),
        (ocl::fmax | glsl::NMax, &[a, b]) => a.max(b),
        _ => return None,
    };
    round(format, number)
}

fn to_integer(evaluation: &Evaluation<'_>, values: &[f64]) -> Option<Outcome> {
    use Ordering::{Equal, Greater, Less};
    let Evaluation { cx, kind, result, operands, .. } = *evaluation;
    let truth = match (kind, values) {
        (spv::ConvertFToU | spv::ConvertFToS, &[a]) => {
            let (width, clamp) =
                (cx.int_width(result)?, if kind == spv::ConvertFToS { clamp_signed } else { clamp_unsigned });
            let number = BigInt::from_f64(a.trunc()).filter(|number| clamp(number.clone(), width) == *number);
            return Some(
                number.map_or(Outcome::Undefined, |number| Outcome::Bits(wrap(&number, width).into_parts().1)),
            );
        }
        (spv::IsNan, &[a]) => a.is_nan(),
        (spv::IsInf, &[a]) => a.is_infinite(),
        (spv::IsFinite, &[a]) => a.is_finite(),
        (spv::IsNormal, &[a]) => {
            let format = cx.float_kind(operands[0].ty)?;
            a.is_finite()
                && operands[0].bits.to_u64()? << (65 - format.width()) >> (64 - format.width() + format.precision())
                    != 0
        }
        (spv::SignBitSet, _) => operands.first()?.bits.bit(u64::from(cx.scalar_width(operands[0].ty)?) - 1),
        (_, &[a, b]) => {
            let (if_unordered, orders): (bool, &[Ordering]) = match kind {
                spv::Ordered => (false, &[Less, Equal, Greater]),
                spv::Unordered => (true, &[]),
                spv::FOrdEqual | spv::FUnordEqual => (kind == spv::FUnordEqual, &[Equal]),
                spv::FOrdNotEqual | spv::LessOrGreater | spv::FUnordNotEqual => {
                    (kind == spv::FUnordNotEqual, &[Less, Greater])
                }
                spv::FOrdLessThan | spv::FUnordLessThan => (kind == spv::FUnordLessThan, &[Less]),
                spv::FOrdGreaterThan | spv::FUnordGreaterThan => (kind == spv::FUnordGreaterThan, &[Greater]),
                spv::FOrdLessThanEqual | spv::FUnordLessThanEqual => (kind == spv::FUnordLessThanEqual, &[Less, Equal]),
                spv::FOrdGreaterThanEqual | spv::FUnordGreaterThanEqual => {
                    (kind == spv::FUnordGreaterThanEqual, &[Greater, Equal])
                }
                _ => return None,
            };
            a.partial_cmp(&b).map_or(if_unordered, |order| orders.contains(&order))
        }
        _ => return None,
    };
    Some(Outcome::Bits(u8::from(truth).into()))
}
