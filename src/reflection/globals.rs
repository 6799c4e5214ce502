//! The first content of the buffer that holds a module's variables in global memory.

use serde::Deserialize;

use crate::{Error, Result};

/// The buffer of a module's variables in global memory. All its kernels share one, which keeps its content between
/// dispatches.
#[derive(Clone, Debug, Deserialize)]
#[non_exhaustive]
pub struct Globals {
    /// Its bytes.
    pub size: u64,
    /// What its device address must be a multiple of.
    pub alignment: u64,
    /// What it holds.
    pub variables: Vec<GlobalVariable>,
}

/// One variable in the buffer.
#[derive(Clone, Debug, Deserialize)]
#[non_exhaustive]
pub struct GlobalVariable {
    /// Its name in the input.
    pub name: String,
    /// Where it starts in the buffer.
    pub offset: u64,
    /// Its bytes.
    pub size: u64,
    /// In hexadecimal, without the zeros at the end.
    initial_bytes: String,
    /// The offsets, in the variable, of the 64-bit words to which the buffer's address is added.
    pointers: Vec<usize>,
}

impl Globals {
    /// The buffer that the reflection data `json` describes; `None` if the module needs none.
    ///
    /// # Errors
    /// If `json` is not reflection data.
    pub fn from_reflection(json: &str) -> Result<Option<Globals>> {
        super::entry(json, "globals")
    }

    /// What the buffer must hold before the first dispatch, if it lies at `device_address`.
    ///
    /// # Errors
    /// If the address is not aligned, or the description contradicts itself.
    pub fn initial_bytes(&self, device_address: u64) -> Result<Vec<u8>> {
        if !device_address.is_multiple_of(self.alignment) {
            let alignment = self.alignment;
            return Err(Error::invalid(format!("the buffer of globals needs an address aligned to {alignment} bytes")));
        }
        if self.size > spirula_passes::vulkan::LARGEST_GLOBALS {
            return Err(Error::invalid("the reflection data's `globals` are larger than any module's"));
        }
        let mut bytes = vec![0; self.size as usize];
        for variable in &self.variables {
            variable.write(&mut bytes, device_address).ok_or_else(|| {
                Error::invalid(format!("the reflection data of the variable `{}` is malformed", variable.name))
            })?;
        }
        Ok(bytes)
    }
}

impl GlobalVariable {
    fn write(&self, buffer: &mut [u8], device_address: u64) -> Option<()> {
        let own = buffer.get_mut(self.offset as usize..)?.get_mut(..self.size as usize)?;
        for start in (0..self.initial_bytes.len()).step_by(2) {
            *own.get_mut(start / 2)? = u8::from_str_radix(self.initial_bytes.get(start..start + 2)?, 16).ok()?;
        }
        for &offset in &self.pointers {
            let word = own.get_mut(offset..)?.first_chunk_mut()?;
            *word = u64::from_le_bytes(*word).wrapping_add(device_address).to_le_bytes();
        }
        Some(())
    }
}
