//! Writes a module of the `llvm` dialect as LLVM IR text.

use spirula_core::{Error, Module, Result};

/// The text of `module`, as LLVM 22 reads it.
pub(crate) fn write(_module: &Module) -> Result<String> {
    Err(Error::internal("no LLVM IR writer"))
}
