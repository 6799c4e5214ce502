//! Reads SPIR-V binaries.

mod assembly;
mod decode;

use spirula_core::{Context, Error, Module, Result};

/// Reads a binary of either byte order into the `spv` dialect. `name` is the file's name in diagnostics.
pub(crate) fn read(_cx: &Context, _name: &str, _bytes: &[u8]) -> Result<Module> {
    Err(Error::internal("no reader"))
}

/// The assembly text of a binary of either byte order.
pub(crate) fn disassemble(name: &str, bytes: &[u8]) -> Result<String> {
    assembly::disassemble(&decode::Binary::new(name, bytes)?)
}
