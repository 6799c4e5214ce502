//! What optimised IR holds and SPIR-V lacks: intrinsics, atomics, odd types in memory and odd vectors.

#![cfg(feature = "llvm")]

mod atomics;
mod cases;
mod intrinsics;
mod memory;
mod traps;
mod vectors;

use spirula::Target;

use crate::support::HEADER;

/// The portable target, without some capabilities.
fn lacking(capabilities: &[&str]) -> Target {
    let mut target = Target::default();
    target.missing_capabilities = capabilities.iter().map(|&name| name.into()).collect();
    target
}

/// A module of `outside` and a kernel `@k(%out)` with this body.
fn kernel(outside: &str, body: &str) -> String {
    format!("{HEADER}{outside}\ndefine spir_kernel void @k(ptr addrspace(1) %out) {{\nentry:\n{body}\nret void\n}}\n")
}
