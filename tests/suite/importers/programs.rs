//! Programs for other targets, which run to the answers that their comments state.
//!
//! | Comment | Says |
//! |---|---|
//! | `build:` | the command that makes `$OUT` of `$SOURCE`, once with each `$LEVEL` of optimisation |
//! | `flags:` | the options of `spirula compile` |
//! | `on:` | the drivers, if not all |
//! | `in:`, `out:` | the words of the kernel's two buffers, before and afterwards; a number with a point is a float |

use std::path::Path;
use std::process::Command;

use spirula::run::Device;

use crate::support::{Launch, output_of, run_on, tool};

const WORDS: usize = 64;
const FILLER: u32 = 0xAAAA_AAAA;

fn stated<'t>(text: &'t str, key: &str) -> Option<&'t str> {
    text.lines().find_map(|line| line.trim_start_matches(['/', ';', ' ']).strip_prefix(key))
}

fn words(text: &str) -> Vec<u32> {
    let word = |word: &str| match word.strip_prefix("0x") {
        Some(digits) => u32::from_str_radix(digits, 16).unwrap(),
        None if word.contains('.') => word.parse::<f32>().unwrap().to_bits(),
        None => word.parse::<i64>().unwrap() as u32,
    };
    text.split_whitespace().map(word).collect()
}

/// Unoptimised input runs on one driver and optimised input on the other, which keeps the tests quick.
fn check(file: &str) {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/inputs/front_ends").join(file);
    let (text, folder) = (std::fs::read_to_string(&source).unwrap(), tempfile::tempdir().unwrap());
    let (module, reflection) = (folder.path().join("k.spv"), folder.path().join("k.json"));
    let has_vulkan = stated(&text, "on:").is_none_or(|drivers| drivers.contains("vulkan"));
    for (level, is_vulkan) in [("0", false), ("2", has_vulkan)] {
        let mut input = source.clone();
        if let Some(build) = stated(&text, "build:") {
            input = folder.path().join("built.ll");
            output_of(
                Command::new("bash").args(["-c", build]).env("SOURCE", &source).env("OUT", &input).env("LEVEL", level),
            );
        }
        let mut compile = Command::new(env!("CARGO_BIN_EXE_spirula"));
        compile.arg("compile").args(stated(&text, "flags:").unwrap_or_default().split_whitespace());
        let mut validate = Command::new(tool("validator/bin/spirv-val"));
        if is_vulkan {
            compile.args(["--target", "vulkan", "--reflect"]).arg(&reflection);
            validate.args(["--target-env", "vulkan1.3", "--scalar-block-layout", "--workgroup-scalar-block-layout"]);
        }
        output_of(compile.arg(&input).arg("-o").arg(&module));
        output_of(validate.arg(&module));

        let bytes = std::fs::read(&module).unwrap();
        let assembly = spirula::disassemble(file, &bytes).unwrap();
        let size =
            assembly.split_once(" LocalSize ").map_or(1, |(_, rest)| rest.split(' ').next().unwrap().parse().unwrap());
        let (mut given, expected) = (words(stated(&text, "in:").unwrap()), words(stated(&text, "out:").unwrap()));
        given.resize(WORDS, 0);
        let launch = Launch::new("k").global_size(&[size]).local_size(&[size]).buffer(&given).buffer(&[FILLER; WORDS]);
        let reflection = is_vulkan.then(|| std::fs::read_to_string(&reflection).unwrap());
        let device = if is_vulkan { Device::Vulkan(0) } else { Device::OpenCl(0) };
        let found = run_on(device, &bytes, reflection.as_deref(), &[launch])[0].get::<u32>(1);
        assert_eq!(found[..expected.len()], expected, "{file} at level {level} on {device:?}");
    }
}

macro_rules! programs {
    ($feature:literal: $($name:ident.$extension:ident)*) => {$(
        #[cfg(feature = $feature)]
        #[test]
        fn $name() {
            check(concat!(stringify!($name), ".", stringify!($extension)));
        }
    )*};
}

programs! {
    "llvm": c_library.c c_recursion.c c_tail_calls.c cpp_classes.cpp cuda_maths.cu cuda_methods.cu cuda_spaces.cu
    cuda_warps.cu hip_block.hip hip_wavefront.hip llvmlite.ll rust_traits.rs
}

programs! {
    "mlir": mlir_launch.mlir mlir_some_lanes.mlir mlir_sub_groups.mlir mlir_work_group.mlir
}
