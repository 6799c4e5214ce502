//! Numbers as text, and as the bytes that a kernel takes.

use half::f16;
use num_bigint::{BigInt, BigUint, Sign};
use spirula_core::FloatKind;
use spirula_core::primitive::{self, Rounding, round_float};

use super::{Element, Number};

/// `size` bytes that hold `items` as the lanes of a vector of `number`s.
pub(super) fn encode(number: Number, items: &[&str], size: usize) -> Result<Vec<u8>, String> {
    let mut bits = BigUint::ZERO;
    for item in items.iter().rev() {
        bits = bits << number.width() | parse(number, item.trim())?;
    }
    let mut bytes = bits.to_bytes_le();
    bytes.resize(size, 0);
    Ok(bytes)
}

fn parse(number: Number, text: &str) -> Result<BigUint, String> {
    match number {
        Number::Int(width) => parse_integer(width, text),
        Number::Float(kind) => parse_float(kind, text).map(BigUint::from),
    }
}

/// An integer has no sign of its own, so it takes any number that fits either way.
fn parse_integer(width: u32, text: &str) -> Result<BigUint, String> {
    let (sign, digits) = text.strip_prefix('-').map_or((Sign::Plus, text), |digits| (Sign::Minus, digits));
    let magnitude = match (digits, digits.strip_prefix("0x").or(digits.strip_prefix("0X"))) {
        ("true" | "false", _) => Some(u8::from(digits == "true").into()),
        (_, Some(hexadecimal)) => BigUint::parse_bytes(hexadecimal.as_bytes(), 16),
        (_, None) => BigUint::parse_bytes(digits.as_bytes(), 10),
    };
    let value = BigInt::from_biguint(sign, magnitude.ok_or_else(|| format!("`{text}` is not an integer"))?);
    let modulus = BigInt::from(1) << width;
    if value >= modulus || value < -(&modulus >> 1_u8) {
        return Err(format!("{text} does not fit in {width} bits"));
    }
    Ok(((value + &modulus) % modulus).into_parts().1)
}

fn parse_float(kind: FloatKind, text: &str) -> Result<u64, String> {
    let not_a_number = |_| format!("`{text}` is not a number");
    let exact: f64 = text.parse().map_err(not_a_number)?;
    // Rounding through a double could miss the nearest float.
    let value = if kind == FloatKind::Single { text.parse::<f32>().map_err(not_a_number)?.into() } else { exact };
    let bits = round_float(kind, value, Rounding::NearestEven);
    if !primitive::float_value(kind, bits).is_finite() && text.contains(|c: char| c.is_ascii_digit()) {
        return Err(format!("{text} does not fit in an `{}`", kind.keyword()));
    }
    Ok(bits)
}

/// The value of a float of 2, 4 or 8 bytes.
pub(super) fn float_value(bytes: &[u8]) -> Option<f64> {
    match bytes.len() {
        2 => Some(f16::from_bits(bytemuck::pod_read_unaligned(bytes)).into()),
        4 => Some(bytemuck::pod_read_unaligned::<f32>(bytes).into()),
        8 => Some(bytemuck::pod_read_unaligned(bytes)),
        _ => None,
    }
}

/// One element as text. What is not a number is shown as its first bytes.
pub(super) fn display(element: Element, bytes: &[u8]) -> String {
    const SHOWN_BYTES: usize = 16;
    match (element, float_value(bytes)) {
        (Element::Bool, _) => (bytes != [0]).to_string(),
        (Element::Signed(_), _) => BigInt::from_signed_bytes_le(bytes).to_string(),
        (Element::Unsigned(_), _) => BigUint::from_bytes_le(bytes).to_string(),
        (Element::Float(8), Some(value)) => format!("{value:?}"),
        (Element::Float(_), Some(value)) => format!("{:?}", value as f32),
        (Element::Complex(size), _) => {
            let (real, imaginary) = bytes.split_at(size / 2);
            format!("({}, {})", display(Element::Float(size / 2), real), display(Element::Float(size / 2), imaginary))
        }
        _ => {
            let digits: String = bytes.iter().take(SHOWN_BYTES).map(|byte| format!("{byte:02x}")).collect();
            format!("{digits}{}", if bytes.len() > SHOWN_BYTES { "..." } else { "" })
        }
    }
}
