//! One integer or float, as C writes it.

use super::conversion::Style;

const DEFAULT_PRECISION: usize = 6;

/// The bits of a double's fraction.
const FRACTION_BITS: usize = 52;

pub(super) fn integer(style: &Style, bits: u64) -> Vec<u8> {
    let unused = 64 - style.bits;
    let (unsigned, signed) = (bits << unused >> unused, (bits << unused) as i64 >> unused);
    let is_alternative = style.options.is_alternative;
    let base_prefix = if is_alternative && unsigned != 0 { "0x" } else { "" };
    let (prefix, digits) = match style.letter {
        b'd' | b'i' => (style.sign(signed < 0), signed.unsigned_abs().to_string()),
        b'u' => ("", unsigned.to_string()),
        b'o' => ("", format!("{unsigned:o}")),
        b'p' => ("0x", format!("{bits:x}")),
        _ => (base_prefix, format!("{unsigned:x}")),
    };
    // Zero has no digits of its own, only those that the precision asks for.
    let mut digits = format!("{:0>1$}", digits.trim_start_matches('0'), style.precision.unwrap_or(1));
    if style.letter == b'o' && is_alternative && !digits.starts_with('0') {
        digits.insert(0, '0');
    }
    in_letter_case(style, style.pad(prefix, digits.as_bytes(), style.precision.is_none()))
}

pub(super) fn float(style: &Style, number: f64) -> Vec<u8> {
    let (sign, size) = (style.sign(number.is_sign_negative()), number.abs());
    if !size.is_finite() {
        return in_letter_case(style, style.pad(sign, if size.is_nan() { b"nan" } else { b"inf" }, false));
    }
    let precision = style.precision.unwrap_or(DEFAULT_PRECISION);
    let (base, (mut digits, exponent)) = match style.letter.to_ascii_lowercase() {
        b'f' => ("", fixed(size, precision)),
        b'e' => ("", scientific(size, precision)),
        b'g' => ("", general(size, precision.max(1), style.options.is_alternative)),
        _ => ("0x", hexadecimal(size, style.precision)),
    };
    if style.options.is_alternative && !digits.contains('.') {
        digits.push('.');
    }
    in_letter_case(style, style.pad(&[sign, base].concat(), (digits + &exponent).as_bytes(), true))
}

fn in_letter_case(style: &Style, text: Vec<u8>) -> Vec<u8> {
    if style.letter.is_ascii_uppercase() { text.to_ascii_uppercase() } else { text }
}

/// The digits with their point, and the exponent with its letter.
type Notation = (String, String);

fn fixed(size: f64, precision: usize) -> Notation {
    (format!("{size:.precision$}"), String::new())
}

/// The digits, with one before the point, and the power of ten.
fn rounded_decimal(size: f64, precision: usize) -> (String, i32) {
    let text = format!("{size:.precision$e}");
    let (digits, power) = text.split_once('e').unwrap_or((&text, "0"));
    (digits.into(), power.parse().unwrap_or(0))
}

fn scientific(size: f64, precision: usize) -> Notation {
    let (digits, power) = rounded_decimal(size, precision);
    (digits, format!("e{power:+03}"))
}

fn general(size: f64, significant: usize, keeps_zeros: bool) -> Notation {
    let power = rounded_decimal(size, significant - 1).1;
    let (digits, exponent) = match usize::try_from(significant as i32 - 1 - power) {
        Ok(precision) if power >= -4 => fixed(size, precision),
        _ => scientific(size, significant - 1),
    };
    (if keeps_zeros { digits } else { without_final_zeros(&digits) }, exponent)
}

fn without_final_zeros(digits: &str) -> String {
    if digits.contains('.') { digits.trim_end_matches('0').trim_end_matches('.') } else { digits }.into()
}

/// Without a precision, it has as many digits as make it exact.
fn hexadecimal(size: f64, precision: Option<usize>) -> Notation {
    let (biased, fraction) = (size.to_bits() >> FRACTION_BITS, size.to_bits() % (1 << FRACTION_BITS));
    let significand = u64::from(biased != 0) << FRACTION_BITS | fraction;
    let power = if size == 0.0 { 0 } else { biased.max(1) as i32 - 1023 };
    let kept = precision.unwrap_or(usize::MAX).min(FRACTION_BITS / 4);
    let dropped = FRACTION_BITS - 4 * kept;
    // A significand is exact as a double, and so is its quotient by a power of two.
    let rounded = (significand as f64 / (1_u64 << dropped) as f64).round_ties_even() as u64;
    let mut digits = format!("{rounded:00$x}", kept + 1);
    if kept > 0 {
        digits.insert(1, '.');
    }
    let digits = match precision {
        Some(precision) => digits + &"0".repeat(precision - kept),
        None => without_final_zeros(&digits),
    };
    (digits, format!("p{power:+}"))
}
