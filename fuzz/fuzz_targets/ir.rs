//! Printed IR is refused, or prints back the same and compiles without a panic.

#![no_main]

use spirula::{Compiler, ir};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let compiler = Compiler::default().with_verification(false);
    let parse = |text: &str| ir::parse(&compiler.context()?, "fuzz.sir", text);
    if let Ok(module) = parse(text) {
        let printed = module.to_string();
        assert_eq!(parse(&printed).unwrap().to_string(), printed);
        let _ = compiler.compile_module(module);
    }
});
