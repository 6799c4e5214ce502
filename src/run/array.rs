//! Arrays with an element type and a shape, as NumPy has them.

use std::fmt;
use std::str::FromStr;

use npyz::{DType, TypeChar};
use spirula_core::FloatKind;

use spirula_core::primitive::{Rounding, round_float};

use super::{Number, numbers, usage};
use crate::{Error, Result};

/// A short view of an array shows this many elements from its start, and then so many from its end.
const SHOWN: (usize, usize) = (8, 2);

/// What an [`Array`] holds. Each number is a size in bytes. It is written as `bool`, `i32`, `u8`, `f16` or `c64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Element {
    /// A byte that is 0 or 1.
    Bool,
    /// A signed integer.
    Signed(usize),
    /// An unsigned integer.
    Unsigned(usize),
    /// An IEEE float.
    Float(usize),
    /// A pair of IEEE floats.
    Complex(usize),
    /// Anything else, such as a record.
    Other(usize),
}

impl Element {
    /// Its bytes.
    pub fn size(self) -> usize {
        match self {
            Element::Bool => 1,
            Element::Signed(size)
            | Element::Unsigned(size)
            | Element::Float(size)
            | Element::Complex(size)
            | Element::Other(size) => size,
        }
    }

    /// The type of the numbers that it is made of.
    pub fn number(self) -> Option<Number> {
        match self {
            Element::Bool => Some(Number::Int(8)),
            Element::Signed(size) | Element::Unsigned(size) => Some(Number::Int(8 * size as u32)),
            Element::Float(2) => Some(Number::Float(FloatKind::Half)),
            Element::Float(4) | Element::Complex(8) => Some(Number::Float(FloatKind::Single)),
            Element::Float(8) | Element::Complex(16) => Some(Number::Float(FloatKind::Double)),
            _ => None,
        }
    }

    /// Whether a kernel that takes these elements as `number`s reads what they mean. Records may hold anything, a
    /// kernel's bytes may be anything, and what NumPy has no type for is given as integers.
    pub fn reads_as(self, number: Number) -> bool {
        let has_own_type = match number {
            Number::Int(width) => [16, 32, 64].contains(&width),
            Number::Float(kind) => [FloatKind::Half, FloatKind::Single, FloatKind::Double].contains(&kind),
        };
        match self.number() {
            None => matches!(self, Element::Other(_)),
            Some(own) if has_own_type => own == number,
            Some(own) => number == Number::Int(8) || matches!(own, Number::Int(_)),
        }
    }

    fn data_type(self) -> Result<DType> {
        let letter = match self {
            Element::Bool => 'b',
            Element::Signed(_) => 'i',
            Element::Unsigned(_) => 'u',
            Element::Float(_) => 'f',
            Element::Complex(_) => 'c',
            Element::Other(_) => 'V',
        };
        let order = if self.size() == 1 || letter == 'V' { '|' } else { '<' };
        let parsed = format!("{order}{letter}{}", self.size()).parse();
        parsed.map(DType::Plain).map_err(|_| usage(format!("there is no element type `{self}`")))
    }
}

/// An array in row-major order, with little-endian elements.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Array {
    pub(super) data_type: DType,
    pub(super) shape: Vec<usize>,
    pub(super) bytes: Vec<u8>,
}

impl Array {
    /// An array of `shape` whose content is `bytes`.
    ///
    /// # Errors
    /// If that is not as many bytes as it needs.
    pub fn new(element: Element, shape: &[usize], bytes: Vec<u8>) -> Result<Array> {
        if byte_count(element.size(), shape) != Some(bytes.len()) {
            return Err(usage(format!("{} bytes are not an array of {element} and shape {shape:?}", bytes.len())));
        }
        Ok(Array { data_type: element.data_type()?, shape: shape.into(), bytes })
    }

    /// An array of `shape` that is all zeros.
    ///
    /// # Errors
    /// If there is no memory for it.
    pub fn zeros(element: Element, shape: &[usize]) -> Result<Array> {
        let too_large = || Error::limit(format!("there is no memory for an array of {element} and shape {shape:?}"));
        let count = byte_count(element.size(), shape).ok_or_else(too_large)?;
        Array::new(element, shape, bytemuck::try_zeroed_vec(count).map_err(|()| too_large())?)
    }

    /// An array of `shape` whose elements count up from 0. Integers wrap.
    ///
    /// # Errors
    /// If there is no memory for it, or its elements are not numbers.
    pub fn range(element: Element, shape: &[usize]) -> Result<Array> {
        let (mut array, number) = (Array::zeros(element, shape)?, plain_number(element)?);
        for (index, bytes) in (0_u64..).zip(array.bytes.chunks_mut(element.size())) {
            let bits = match number {
                Number::Float(kind) => round_float(kind, index as f64, Rounding::NearestEven),
                _ => index,
            };
            bytes.copy_from_slice(&bits.to_le_bytes()[..bytes.len()]);
        }
        Ok(array)
    }

    /// An array of one dimension, from numbers with commas between them.
    ///
    /// # Errors
    /// If one is not a number of this type.
    pub fn parse(element: Element, text: &str) -> Result<Array> {
        let (number, mut bytes) = (plain_number(element)?, Vec::new());
        for item in text.split(',') {
            bytes.extend(numbers::encode(number, &[item], element.size()).map_err(usage)?);
        }
        Array::new(element, &[bytes.len() / element.size()], bytes)
    }

    /// The type of its elements.
    pub fn element(&self) -> Element {
        let size = self.data_type.num_bytes().unwrap_or(0);
        let DType::Plain(plain) = &self.data_type else { return Element::Other(size) };
        match plain.type_char() {
            TypeChar::Bool => Element::Bool,
            TypeChar::Int => Element::Signed(size),
            TypeChar::Uint => Element::Unsigned(size),
            TypeChar::Float => Element::Float(size),
            TypeChar::Complex => Element::Complex(size),
            _ => Element::Other(size),
        }
    }

    /// Its size in each dimension, from the slowest.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// Its content.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// An array of the same type and shape that holds `bytes`, such as those that a run left behind.
    ///
    /// # Errors
    /// If they are not as many.
    pub fn with_bytes(&self, bytes: Vec<u8>) -> Result<Array> {
        if bytes.len() != self.bytes.len() {
            return Err(usage(format!("{} bytes cannot replace {}", bytes.len(), self.bytes.len())));
        }
        Ok(Array { data_type: self.data_type.clone(), shape: self.shape.clone(), bytes })
    }
}

pub(super) fn byte_count(element_size: usize, shape: &[usize]) -> Option<usize> {
    shape.iter().try_fold(element_size, |count, &size| count.checked_mul(size))
}

fn plain_number(element: Element) -> Result<Number> {
    let number = element.number().filter(|_| !matches!(element, Element::Complex(_)));
    number.ok_or_else(|| usage(format!("elements of `{element}` cannot be written as numbers")))
}

impl FromStr for Element {
    type Err = Error;

    fn from_str(text: &str) -> Result<Element> {
        let sized = text.split_at_checked(1).and_then(|(letter, bits)| Some((letter, bits.parse::<usize>().ok()?)));
        match sized {
            _ if text == "bool" => Ok(Element::Bool),
            Some(("i", bits @ (8 | 16 | 32 | 64))) => Ok(Element::Signed(bits / 8)),
            Some(("u", bits @ (8 | 16 | 32 | 64))) => Ok(Element::Unsigned(bits / 8)),
            Some(("f", bits @ (16 | 32 | 64))) => Ok(Element::Float(bits / 8)),
            Some(("c", bits @ (64 | 128))) => Ok(Element::Complex(bits / 8)),
            _ => Err(usage(format!("there is no element type `{text}`"))
                .with_help("the types are bool, i8 to i64, u8 to u64, f16, f32, f64, c64 and c128")),
        }
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Element::Bool => f.write_str("bool"),
            Element::Signed(size) => write!(f, "i{}", 8 * size),
            Element::Unsigned(size) => write!(f, "u{}", 8 * size),
            Element::Float(size) => write!(f, "f{}", 8 * size),
            Element::Complex(size) => write!(f, "c{}", 8 * size),
            Element::Other(size) => write!(f, "bytes{size}"),
        }
    }
}

/// A short view: `f32[1024] = [0, 1, 2, 3, 4, 5, 6, 7, ..., 1022, 1023]`.
impl fmt::Display for Array {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (element, (first, last)) = (self.element(), SHOWN);
        let elements = self.bytes.chunks(element.size().max(1));
        let show = |bytes| numbers::display(element, bytes);
        let shown: Vec<String> = match elements.len() {
            count if count <= first + last + 2 => elements.map(show).collect(),
            count => {
                let (start, end) = (elements.clone().take(first).map(show), elements.skip(count - last).map(show));
                start.chain(["...".into()]).chain(end).collect()
            }
        };
        write!(f, "{element}{:?} = [{}]", self.shape, shown.join(", "))
    }
}
