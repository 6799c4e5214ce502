//! What `OpenCL.std`'s `printf` prints: C's conversions, and OpenCL's vectors, as in `%.2v4hlf`.
//!
//! ```
//! use spirula_spv::printf::{Argument, format};
//!
//! let mut text = Vec::new();
//! format(b"%#x %.1v2hlf", &[Argument::Integers(vec![255]), Argument::Floats(vec![1.0, 2.5])], &mut text);
//! assert_eq!(text, b"0xff 1.0,2.5");
//! ```

mod conversion;
mod numbers;

use self::conversion::{Conversion, Count, Piece, pieces};

/// An argument that follows the format. A scalar has one lane.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Argument {
    /// The bits of each lane, or an address. The conversion says how many of them count, and whether they are signed.
    Integers(Vec<u64>),
    /// The value of each lane.
    Floats(Vec<f64>),
    /// A string, without its final zero.
    Text(Vec<u8>),
}

/// For each argument that `format` takes, whether it is the string of a `%s`.
pub fn text_arguments(format: &[u8]) -> Vec<bool> {
    let mut is_text = Vec::new();
    for piece in pieces(format) {
        if let Piece::Conversion(conversion, _) = piece {
            let counts = [Some(conversion.width), conversion.precision];
            is_text.extend(counts.iter().filter(|&&count| count == Some(Count::NextArgument)).map(|_| false));
            is_text.push(conversion.letter == b's');
        }
    }
    is_text
}

/// Appends what `printf(format, arguments…)` prints to `out`.
///
/// C leaves a conversion undefined if it is malformed, or has no argument that fits. Such a one is copied as it is
/// written. A width or precision counts as at most 32,767.
pub fn format(format: &[u8], arguments: &[Argument], out: &mut Vec<u8>) {
    let mut arguments = arguments.iter();
    for piece in pieces(format) {
        match piece {
            Piece::Literal(text) => out.extend(text),
            Piece::Conversion(conversion, written) => match convert(conversion, &mut arguments) {
                Some(lanes) => out.extend(lanes.join(&b',')),
                None => out.extend(written),
            },
        }
    }
}

/// The text of each lane of the next argument.
fn convert<'a>(conversion: Conversion, arguments: &mut impl Iterator<Item = &'a Argument>) -> Option<Vec<Vec<u8>>> {
    let style = conversion.style(|| match arguments.next()? {
        Argument::Integers(lanes) => lanes.first().map(|&bits| bits as i32),
        _ => None,
    })?;
    Some(match (conversion.letter, arguments.next()?) {
        (b'd' | b'i' | b'o' | b'u' | b'x' | b'X' | b'p', Argument::Integers(lanes)) => {
            lanes.get(..conversion.lanes)?.iter().map(|&bits| numbers::integer(&style, bits)).collect()
        }
        (b'a' | b'A' | b'e' | b'E' | b'f' | b'F' | b'g' | b'G', Argument::Floats(lanes)) => {
            lanes.get(..conversion.lanes)?.iter().map(|&number| numbers::float(&style, number)).collect()
        }
        (b'c', Argument::Integers(lanes)) => vec![style.pad("", &[*lanes.first()? as u8], false)],
        (b's', Argument::Text(text)) => {
            vec![style.pad("", &text[..style.precision.unwrap_or(usize::MAX).min(text.len())], false)]
        }
        _ => return None,
    })
}
