//! The importers, which bring LLVM's and MLIR's modules into the `llvm` dialect.

#[cfg(any(feature = "llvm", feature = "mlir"))]
mod budget;
#[cfg(any(feature = "llvm", feature = "mlir"))]
mod common;
#[cfg(any(feature = "llvm", feature = "mlir"))]
mod containment;
#[cfg(any(feature = "llvm", feature = "mlir"))]
mod guard;
#[cfg(feature = "llvm")]
mod llvm;
#[cfg(feature = "mlir")]
mod mlir;
#[cfg(any(feature = "llvm", feature = "mlir"))]
mod special;

#[cfg(not(all(feature = "llvm", feature = "mlir")))]
use spirula_core::{Context, Error, Module, Result};

#[cfg(any(feature = "llvm", feature = "mlir"))]
pub(crate) use guard::configure_process;
#[cfg(feature = "llvm")]
pub(crate) use llvm::import_llvm;
#[cfg(feature = "mlir")]
pub(crate) use mlir::{import_live_module, import_mlir};

/// Without a foreign reader there is no crash to guard against.
#[cfg(not(any(feature = "llvm", feature = "mlir")))]
pub(crate) fn configure_process() {}

#[cfg(not(feature = "llvm"))]
pub(crate) fn import_llvm(_cx: &Context, _name: &str, _bytes: Vec<u8>) -> Result<Module> {
    Err(Error::unsupported("this build cannot read LLVM IR").with_help("build spirula with the feature `llvm`"))
}

#[cfg(not(feature = "mlir"))]
pub(crate) fn import_mlir(_cx: &Context, _name: &str, _bytes: &[u8]) -> Result<Module> {
    Err(Error::unsupported("this build cannot read MLIR").with_help("build spirula with the feature `mlir`"))
}
