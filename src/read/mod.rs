//! Reads SPIR-V binaries.
//!
//! An OpenCL module becomes the `spv` dialect in the form that the middle of the pipeline works on, so that it can be
//! compiled like any other input: pointers are opaque, and what touches memory or casts a pointer is `llvm`.
//!
//! ```text
//! %p = OpInBoundsPtrAccessChain %ptr %in %i     %p = llvm.getelementptr inbounds(%in, %i) {element = f32}
//! %x = OpLoad %float %p Aligned 4               %x = llvm.load(%p) {align = 4}
//! %y = OpFMul %float %x %x                      %y = spv.FMul contract(%x, %x)
//! ```

mod annotations;
mod assembly;
mod constants;
mod contraction;
mod control_flow;
mod decode;
mod memory;
mod operations;
mod reader;
mod symbols;
mod types;

use spirula_core::{Context, Module, Result};

use decode::{Binary, Continuations};
use reader::{Locations, Reader};

/// Reads a binary of either byte order into the `spv` dialect. `name` is the file's name in diagnostics.
pub(crate) fn read(cx: &Context, name: &str, bytes: &[u8]) -> Result<Module> {
    let binary = Binary::new(name, bytes)?;
    let read_with = |locations| {
        let mut reader = Reader::new(cx, binary.end(), locations);
        binary.for_each(Continuations::Merged, |instruction| reader.read(instruction))?;
        reader.finish().map_err(|(error, offset)| binary.locate(error, offset))
    };
    // Operations do not keep their offsets, so a fault is found again in a copy whose locations are offsets.
    read_with(Locations::Lines).or_else(|_| read_with(Locations::Offsets))
}

/// The assembly text of a binary of either byte order.
pub(crate) fn disassemble(name: &str, bytes: &[u8]) -> Result<String> {
    assembly::disassemble(&Binary::new(name, bytes)?)
}
