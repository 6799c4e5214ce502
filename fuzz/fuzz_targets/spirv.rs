//! A binary is refused, or is disassembled, lifted and compiled again without a panic.

#![no_main]

use spirula::Compiler;
use spirula::passes::lift::Builtins;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if spirula::disassemble("fuzz.spv", bytes).is_ok() {
        let _ = spirula::lift("fuzz.spv", bytes, Builtins::default());
        let _ = Compiler::default().with_verification(false).compile("fuzz.spv", bytes);
    }
});
