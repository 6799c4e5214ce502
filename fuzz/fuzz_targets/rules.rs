//! Rules are refused, or apply without a panic.

#![no_main]

use spirula::Compiler;
use spirula::passes::rewrite::Rewriting;

const KERNEL: &[u8] = include_bytes!("../seeds/arithmetic.sir");

libfuzzer_sys::fuzz_target!(|text: &str| {
    let mut rewriting = Rewriting::default();
    if rewriting.add_rules("fuzz.rules", text, &[]).is_ok() {
        let _ = Compiler::default().with_rewriting(rewriting).compile("arithmetic.sir", KERNEL);
    }
});
