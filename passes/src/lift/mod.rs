//! Raises the `spv` dialect to the `llvm` dialect.

use spirula_core::{Error, Module, Result};

/// How builtins are spelt in a lifted module.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Builtins {
    /// As mangled OpenCL C names, wherever that language has one.
    #[default]
    OpenCl,
    /// As mangled `__spirv_*` names.
    Spirv,
}

/// Raises an OpenCL module that was read from a binary to the `llvm` dialect.
///
/// # Errors
/// If it holds something that LLVM IR cannot express.
pub fn lift(_module: &mut Module, _builtins: Builtins) -> Result<()> {
    Err(Error::internal("no lifter"))
}
