//! Between the bits of a float and the number that they stand for.

use crate::FloatKind;

/// Where a number that lies between two others goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Rounding {
    NearestEven,
    NearestAway,
    TowardZero,
    Upward,
    Downward,
}

impl Rounding {
    /// `number` rounded to an integer.
    pub fn to_integer(self, number: f64) -> f64 {
        match self {
            Rounding::NearestEven => number.round_ties_even(),
            Rounding::NearestAway => number.round(),
            Rounding::TowardZero => number.trunc(),
            Rounding::Upward => number.ceil(),
            Rounding::Downward => number.floor(),
        }
    }
}

/// The number that `bits` stand for, in a format of 16 bits or more. A double holds each of them.
#[inline]
pub fn float_value(format: FloatKind, bits: u64) -> Option<f64> {
    match format {
        FloatKind::Single => Some(f32::from_bits(bits as u32).into()),
        FloatKind::Double => Some(f64::from_bits(bits)),
        FloatKind::Half => Some(half::f16::from_bits(bits as u16).to_f64()),
        FloatKind::BFloat => Some(half::bf16::from_bits(bits as u16).to_f64()),
        FloatKind::E4M3 | FloatKind::E5M2 => None,
    }
}

pub(super) fn sign_bit(format: FloatKind) -> u64 {
    1 << (format.width() - 1)
}

pub(super) fn infinity(format: FloatKind) -> u64 {
    sign_bit(format) - (1 << (format.precision() - 1))
}

/// The bit that makes a NaN quiet.
pub(super) fn quiet_bit(format: FloatKind) -> u64 {
    1 << (format.precision() - 2)
}

/// The bits of `number` in a format of 16 bits or more. Every NaN gives the same quiet one, on any host.
#[inline]
pub fn round_float(format: FloatKind, number: f64, rounding: Rounding) -> u64 {
    match format {
        _ if number.is_nan() => infinity(format) | quiet_bit(format),
        FloatKind::Double => number.to_bits(),
        FloatKind::Single if rounding == Rounding::NearestEven => (number as f32).to_bits().into(),
        _ if number.is_infinite() => infinity(format) | if number < 0.0 { sign_bit(format) } else { 0 },
        _ => {
            let (significand, exponent, sign) = num_traits::float::FloatCore::integer_decode(number);
            round_scaled(format, sign < 0, significand, exponent.into(), rounding)
        }
    }
}

/// The bits of ±`magnitude` × 2^`exponent`.
pub(super) fn round_scaled(
    format: FloatKind,
    is_negative: bool,
    magnitude: u64,
    exponent: i64,
    rounding: Rounding,
) -> u64 {
    let sign = if is_negative { sign_bit(format) } else { 0 };
    let precision = i64::from(format.precision());
    let bias = (infinity(format) >> precision) as i64;
    let Some(length) = magnitude.checked_ilog2() else { return sign };
    let highest = (i64::from(length) + exponent).max(1 - bias);
    let is_outward = rounding == if is_negative { Rounding::Downward } else { Rounding::Upward };
    if highest > bias {
        let is_infinite = is_outward || matches!(rounding, Rounding::NearestEven | Rounding::NearestAway);
        return sign | (infinity(format) - u64::from(!is_infinite));
    }
    // The bits that are kept, and below them the 64 that are dropped.
    let dropped = highest - (precision - 1) - exponent;
    let scaled = if dropped > 64 { 1 } else { u128::from(magnitude) << (64 - dropped) };
    let (kept, rest, half) = ((scaled >> 64) as u64, scaled as u64, 1 << 63);
    let rounds_up = match rounding {
        Rounding::NearestEven => rest > half || rest == half && kept % 2 == 1,
        Rounding::NearestAway => rest >= half,
        _ => is_outward && rest != 0,
    };
    // The leading bit adds one to the exponent's field, and a carry out of the significand another.
    sign | ((((highest + bias - 1) as u64) << (precision - 1)) + kept + u64::from(rounds_up))
}
