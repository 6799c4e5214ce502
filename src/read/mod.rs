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

use spirula_core::{Context, Error, Module, Result, verify};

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
    let module = read_with(Locations::Lines)?;
    let Err(error) = verify(&module) else { return Ok(module) };
    // Operations do not keep their offsets, so the fault is found again in a copy whose lines are offsets.
    let place = verify(&read_with(Locations::Offsets)?).err().and_then(|error: Error| error.place().cloned());
    Err(binary.locate(error, place.map_or(binary.end(), |place| place.line as usize)))
}

/// The assembly text of a binary of either byte order.
pub(crate) fn disassemble(name: &str, bytes: &[u8]) -> Result<String> {
    assembly::disassemble(&Binary::new(name, bytes)?)
}
