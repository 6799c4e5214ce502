//! What the tests share: compiling and validating, reading assembly, and running kernels.
//!
//! A missing tool fails the test that needs it, with a message.

// Much of it serves only the tests that need an importer.
#![cfg_attr(not(feature = "llvm"), allow(dead_code, unused_imports))]

mod assembly;
mod drivers;

use std::path::PathBuf;
use std::process::Command;

pub use spirula::run::{Argument, Image, Launch, Results};
use spirula::{Compiler, Error, Output, Target};

pub use self::assembly::Assembly;
pub use self::drivers::{run, run_all, run_on, with_driver};

const HOW_TO_INSTALL: &str = "`scripts/test` installs the test tools";

/// The start of a 64-bit module, with the data layout of clang's SPIR targets.
pub const HEADER: &str = "target datalayout = \"e-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-G1\"\ntarget triple = \"spir64-unknown-unknown\"\n";

/// A file or folder of the installed test tools, such as `validator/bin/spirv-val`.
pub fn tool(path: &str) -> PathBuf {
    let home = || std::env::home_dir().expect("a home folder").join(".cache/spirula");
    let path = std::env::var_os("SPIRULA_TOOLS").map_or_else(home, PathBuf::from).join(path);
    assert!(path.exists(), "{} is missing: {HOW_TO_INSTALL}", path.display());
    path
}

/// What a program that must succeed writes to its standard output.
#[track_caller]
pub fn output_of(command: &mut Command) -> Vec<u8> {
    let program = command.get_program().to_owned();
    let done = command.output().unwrap_or_else(|error| panic!("{program:?}: {error}: {HOW_TO_INSTALL}"));
    let said = [done.stdout.as_slice(), &done.stderr].map(String::from_utf8_lossy);
    assert!(done.status.success(), "{program:?}: {}\n{}{}", done.status, said[0], said[1]);
    done.stdout
}

/// The portable OpenCL target, with a list such as `+SPV_KHR_fma`.
pub fn allowing(extensions: &str) -> Target {
    let mut target = Target::default();
    target.allow_extensions(extensions).unwrap();
    target
}

/// Compiles any kind of input for the portable target, and validates the module.
#[track_caller]
pub fn compile(input: impl AsRef<[u8]>) -> Output {
    compile_for(&Target::default(), input)
}

/// Compiles any kind of input, and validates the module.
#[track_caller]
pub fn compile_for(target: &Target, input: impl AsRef<[u8]>) -> Output {
    let output = Compiler::new(target.clone()).compile("input", input.as_ref()).unwrap();
    validate(target, &output);
    output
}

/// Why the input is refused.
#[track_caller]
pub fn refusal(target: &Target, input: impl AsRef<[u8]>) -> Error {
    match Compiler::new(target.clone()).compile("input", input.as_ref()) {
        Ok(output) => panic!("the input was not refused:\n{}", output.assembly().unwrap()),
        Err(error) => error,
    }
}

/// Checks the module with `spirv-val`.
#[track_caller]
pub fn validate(target: &Target, output: &Output) {
    let module = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&module, output.bytes()).unwrap();
    let vulkan = ["--target-env", "vulkan1.3", "--scalar-block-layout", "--workgroup-scalar-block-layout"];
    let rules = if target.is_vulkan() { &vulkan[..] } else { &[] };
    output_of(Command::new(tool("validator/bin/spirv-val")).args(rules).arg(module.path()));
}

/// The bitcode that clang makes of OpenCL C 2.0 for `spir64`. Later `flags`, such as `-O2`, win.
#[track_caller]
pub fn clang(source: &str, flags: &[&str]) -> Vec<u8> {
    let file = tempfile::Builder::new().suffix(".cl").tempfile().unwrap();
    std::fs::write(&file, source).unwrap();
    let fixed = ["--target=spir64", "-cl-std=CL2.0", "-O0", "-w", "-emit-llvm", "-c", "-o", "-"];
    output_of(Command::new("clang-22").args(fixed).args(flags).arg(file.path()))
}
