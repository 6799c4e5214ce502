//! Reading binaries: disassembling, recompiling and lifting them.

mod disassembly;
#[cfg(feature = "llvm")]
mod lifting;
mod malformed;
mod recompiling;

use std::process::Command;

use crate::support::{output_of, tool};

#[cfg(feature = "llvm")]
const BUILTINS: &str = include_str!("../../inputs/reader/builtins.cl");
const INSTRUCTIONS: &str = include_str!("../../inputs/reader/instructions.spvasm");
const MEMORY: &str = include_str!("../../inputs/reader/memory.spvasm");

/// The start of a 64-bit OpenCL module, up to its entry points.
const PREAMBLE: &str = "OpCapability Addresses\nOpCapability Kernel\nOpCapability Linkage\nOpCapability Int64\nOpMemoryModel Physical64 OpenCL\n";

/// What `spirv-as` makes of `text`.
#[track_caller]
fn assemble(text: &str) -> Vec<u8> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    let flags = ["--target-env", "spv1.4", "--preserve-numeric-ids", "-o", "-"];
    output_of(Command::new(tool("validator/bin/spirv-as")).args(flags).arg(file.path()))
}

fn words_of(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}

fn bytes_of(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}
