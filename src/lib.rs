//! A compiler from LLVM IR and MLIR's LLVM dialect to SPIR-V.

mod emit;
mod import;
mod read;

pub use spirula_core as ir;
pub use spirula_llvm as llvm;
pub use spirula_passes as passes;
pub use spirula_spv as spv;
