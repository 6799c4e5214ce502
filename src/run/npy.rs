//! Arrays as NumPy's `.npy` files.

use std::ops::Range;

use npyz::{DType, Endianness, Field, NpyHeader, Order, TypeChar, WriteOptions, WriterBuilder};

use super::Array;
use super::array::byte_count;
use crate::compiler::contain;
use crate::{Error, ErrorKind, Result};

const MAGIC: &[u8] = b"\x93NUMPY";

/// NumPy itself refuses a longer header.
const LONGEST_HEADER: usize = 10_000;

/// The header's parser takes time that doubles with each open bracket. NumPy's nest this deep for records of records
/// of records.
const DEEPEST_HEADER: usize = 8;

impl Array {
    /// Reads the content of a `.npy` file, in either order of axes and of bytes.
    ///
    /// # Errors
    /// If it is damaged, or holds Python objects.
    pub fn from_npy(file: &[u8]) -> Result<Array> {
        check_header(file)?;
        let mut data = file;
        // The reader multiplies the sizes unchecked.
        let header =
            contain(|| Ok(NpyHeader::from_reader(&mut data))).map_err(|_| damaged("its shape is too large"))?;
        let header = header.map_err(|error| {
            let cause = error.to_string().lines().next().unwrap_or_default().to_owned();
            Error::new(ErrorKind::Syntax, format!("the header of the .npy file cannot be read: {cause}"))
        })?;
        if header.uses_pickled_array() {
            return Err(Error::unsupported("the array holds Python objects").with_help("convert it with `astype`"));
        }
        let shape: Vec<usize> = header.shape().iter().map(|&size| size as usize).collect();
        let element_size =
            header.dtype().num_bytes().filter(|&size| size > 0).ok_or_else(|| damaged("its elements are empty"))?;
        let needed = byte_count(element_size, &shape).ok_or_else(|| damaged("its shape is too large"))?;
        if data.len() != needed {
            return Err(damaged(&format!("its shape needs {needed} bytes, and it has {}", data.len())));
        }
        let mut bytes =
            if header.order() == Order::Fortran { transpose(data, element_size, &shape) } else { data.into() };
        bytes.chunks_mut(element_size).for_each(swapper(&header.dtype(), needed > 0));
        Ok(Array { data_type: little_endian(&header.dtype()), shape, bytes })
    }

    /// The content of its `.npy` file.
    ///
    /// # Errors
    /// If its type cannot be written.
    pub fn to_npy(&self) -> Result<Vec<u8>> {
        let shape: Vec<u64> = self.shape.iter().map(|&size| size as u64).collect();
        let options = WriteOptions::new_header_only().dtype(self.data_type.clone()).shape(&shape).writer(Vec::new());
        let mut file = options.write_header_only().map_err(|error| Error::new(ErrorKind::Io, error.to_string()))?;
        file.extend(&self.bytes);
        Ok(file)
    }
}

fn damaged(reason: &str) -> Error {
    Error::new(ErrorKind::Syntax, format!("the .npy file is damaged: {reason}"))
}

/// Keeps from the header's reader what would make it fill the memory or the stack.
fn check_header(file: &[u8]) -> Result<()> {
    let (length, rest) = match file.strip_prefix(MAGIC) {
        Some([1, _, low, high, rest @ ..]) => (u16::from_le_bytes([*low, *high]).into(), rest),
        Some([_, _, a, b, c, d, rest @ ..]) => (u32::from_le_bytes([*a, *b, *c, *d]) as usize, rest),
        Some(_) => return Err(damaged("it ends in its header")),
        None => {
            return Err(
                Error::new(ErrorKind::Syntax, "this is not a .npy file").with_help("write one with `numpy.save`")
            );
        }
    };
    let header = rest.get(..length).ok_or_else(|| damaged("it ends in its header"))?;
    let step = |depth: &mut usize, byte: &u8| {
        *depth = (*depth + usize::from(b"([{".contains(byte))).saturating_sub(b")]}".contains(byte).into());
        Some(*depth)
    };
    if length > LONGEST_HEADER || header.iter().scan(0, step).any(|depth| depth > DEEPEST_HEADER) {
        return Err(Error::limit("the header of the .npy file is too long, or nests too deep"));
    }
    Ok(())
}

/// Puts elements whose first index runs fastest into row-major order.
fn transpose(data: &[u8], element_size: usize, shape: &[usize]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(data.len());
    for position in 0..data.len() / element_size {
        let (mut rest, mut source) = (position, 0);
        for &size in shape.iter().rev() {
            (rest, source) = (rest / size, source * size + rest % size);
        }
        bytes.extend(&data[source * element_size..][..element_size]);
    }
    bytes
}

/// What makes one element little-endian. The type of an array without elements may be of any size, and is not walked.
fn swapper(data_type: &DType, has_elements: bool) -> impl Fn(&mut [u8]) + use<> {
    let mut numbers = Vec::new();
    if has_elements {
        find_big_endian(data_type, 0, &mut numbers);
    }
    move |element| numbers.iter().for_each(|range| element[range.clone()].reverse())
}

/// Lists the bytes of each big-endian number in a value of `data_type` at `offset`.
fn find_big_endian(data_type: &DType, mut offset: usize, numbers: &mut Vec<Range<usize>>) {
    let size = data_type.num_bytes().unwrap_or(0);
    match data_type {
        _ if size == 0 => {}
        DType::Plain(plain) if plain.endianness() == Endianness::Big => {
            let unit = match plain.type_char() {
                TypeChar::Complex => size / 2,
                TypeChar::UnicodeStr => 4,
                TypeChar::ByteStr | TypeChar::RawData => 1,
                _ => size,
            };
            numbers.extend((offset..offset + size).step_by(unit).map(|start| start..start + unit));
        }
        DType::Plain(_) => {}
        DType::Array(length, element) => {
            let starts = (offset..offset + size).step_by(size / *length as usize);
            starts.for_each(|start| find_big_endian(element, start, numbers));
        }
        DType::Record(fields) => {
            for field in fields {
                find_big_endian(&field.dtype, offset, numbers);
                offset += field.dtype.num_bytes().unwrap_or(0);
            }
        }
    }
}

fn little_endian(data_type: &DType) -> DType {
    let field = |field: &Field| Field { name: field.name.clone(), dtype: little_endian(&field.dtype) };
    match data_type {
        DType::Plain(plain) => DType::Plain(plain.to_string().replacen('>', "<", 1).parse().unwrap_or(plain.clone())),
        DType::Array(length, element) => DType::Array(*length, Box::new(little_endian(element))),
        DType::Record(fields) => DType::Record(fields.iter().map(field).collect()),
    }
}
