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

/// The number that `bits` stand for. A double holds those of every format.
#[inline]
pub fn float_value(format: FloatKind, bits: u64) -> f64 {
    match format {
        FloatKind::Single => f32::from_bits(bits as u32).into(),
        FloatKind::Double => f64::from_bits(bits),
        _ => narrow_value(format, bits),
    }
}

fn narrow_value(format: FloatKind, bits: u64) -> f64 {
    let (magnitude, fraction_bits) = (bits & (sign_bit(format) - 1), format.precision() - 1);
    let size = if magnitude <= largest(format) {
        // A subnormal number has the least normal exponent, and no leading bit.
        let field = (magnitude >> fraction_bits).max(1);
        let significand = magnitude - ((field - 1) << fraction_bits);
        libm::scalbn(significand as f64, (field as i64 - bias(format) - i64::from(fraction_bits)) as i32)
    } else if magnitude == infinity(format) {
        f64::INFINITY
    } else {
        f64::NAN
    };
    if bits & sign_bit(format) == 0 { size } else { -size }
}

pub(super) fn sign_bit(format: FloatKind) -> u64 {
    1 << (format.width() - 1)
}

/// The exponent's field, all ones.
pub(super) fn infinity(format: FloatKind) -> u64 {
    sign_bit(format) - (1 << (format.precision() - 1))
}

/// The bit that makes a NaN quiet.
pub(super) fn quiet_bit(format: FloatKind) -> u64 {
    1 << (format.precision() - 2)
}

fn bias(format: FloatKind) -> i64 {
    (infinity(format) >> format.precision()) as i64
}

/// The largest finite number. What follows it is the infinity, or in E4M3, which has none, the only NaN.
pub(super) fn largest(format: FloatKind) -> u64 {
    if format == FloatKind::E4M3 { sign_bit(format) - 2 } else { infinity(format) - 1 }
}

pub(super) fn quiet_nan(format: FloatKind) -> u64 {
    (largest(format) + 1) | quiet_bit(format)
}

/// The bits of `number` in `format`. Every NaN gives the same quiet one, on any host.
#[inline]
pub fn round_float(format: FloatKind, number: f64, rounding: Rounding) -> u64 {
    match format {
        _ if number.is_nan() => quiet_nan(format),
        FloatKind::Double => number.to_bits(),
        FloatKind::Single if rounding == Rounding::NearestEven => (number as f32).to_bits().into(),
        _ if number.is_infinite() => (largest(format) + 1) | if number < 0.0 { sign_bit(format) } else { 0 },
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
    let (precision, bias) = (i64::from(format.precision()), bias(format));
    let Some(length) = magnitude.checked_ilog2() else { return sign };
    let highest = (i64::from(length) + exponent).max(1 - bias);
    let is_outward = rounding == if is_negative { Rounding::Downward } else { Rounding::Upward };
    let is_infinite = is_outward || matches!(rounding, Rounding::NearestEven | Rounding::NearestAway);
    let overflow = largest(format) + u64::from(is_infinite);
    if highest > bias + 1 {
        return sign | overflow;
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
    sign | overflow.min((((highest + bias - 1) as u64) << (precision - 1)) + kept + u64::from(rounds_up))
}
