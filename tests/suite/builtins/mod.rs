//! The builtins of OpenCL C, and the `__spirv_*` builtins.

#![cfg(feature = "llvm")]

mod function_pointers;
mod handles;
mod names;
mod running;
mod spirv;

use crate::support::clang;

const INPUTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/inputs/builtins");

/// What clang makes of `inputs/builtins/NAME.cl`, as OpenCL C 3.0.
fn front_end(name: &str, flags: &[&str]) -> Vec<u8> {
    clang(&format!("#include \"{name}.cl\""), &[&["-cl-std=CL3.0", "-I", INPUTS], flags].concat())
}
