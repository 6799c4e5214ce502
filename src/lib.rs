//! A compiler from LLVM IR and MLIR's LLVM dialect to SPIR-V.
//!
//! A [`Compiler`] takes a file's bytes, or a module that a front end has built with [`ir`], and gives an [`Output`] or
//! an [`Error`]. It never prints, exits or panics on its input.

pub mod cli;
mod compiler;
mod emit;
mod import;
mod input;
mod interface;
mod libraries;
mod llvm_text;
mod output;
mod read;
mod record;
pub mod reflection;
mod report;
pub mod run;

pub use compiler::{Compiler, Placement, disassemble, lift};
#[cfg(feature = "mlir")]
pub use melior;
pub use output::Output;
pub use spirula_core as ir;
pub use spirula_core::{Error, ErrorKind, Result};
pub use spirula_llvm as llvm;
pub use spirula_passes as passes;
pub use spirula_passes::{Note, NoteKind};
pub use spirula_spv as spv;
pub use spirula_spv::{Environment, Target};

fn usage(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Usage, message)
}

#[cfg(doctest)]
#[doc = include_str!("../docs/front-ends.md")]
struct FrontEndsPage;

#[cfg(doctest)]
#[doc = include_str!("../docs/tutorial.md")]
struct TutorialPage;
