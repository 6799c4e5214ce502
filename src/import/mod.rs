//! The importers, which bring LLVM's and MLIR's modules into the `llvm` dialect.

use spirula_core::{Context, Error, Module, Result};

/// Reads LLVM assembly or bitcode. `name` is the file's name in diagnostics.
pub(crate) fn import_llvm(_cx: &Context, _name: &str, _bytes: &[u8]) -> Result<Module> {
    Err(Error::unsupported("this build cannot read LLVM IR"))
}

/// Reads MLIR text or bytecode. `name` is the file's name in diagnostics.
pub(crate) fn import_mlir(_cx: &Context, _name: &str, _bytes: &[u8]) -> Result<Module> {
    Err(Error::unsupported("this build cannot read MLIR"))
}
