//! Bad, damaged and oddly saved input: a message that names the cause and status 1, or the module of the clean file.

#![cfg(feature = "llvm")]

use std::ffi::OsStr;
use std::process::{Command, Output};

use spirula::{ErrorKind, Target};

use crate::importers::convert;
use crate::support::{Assembly, HEADER, compile, refusal};

const KERNEL: &str = include_str!("../inputs/importers/block_order.ll");
const FEATURES: &str = include_str!("../inputs/importers/features.ll");

fn spirula(arguments: &[&str], input: impl AsRef<OsStr>) -> Output {
    Command::new(env!("CARGO_BIN_EXE_spirula")).args(arguments).args(["-o", "-"]).arg(input).output().unwrap()
}

fn spirula_on(arguments: &[&str], content: &[u8]) -> Output {
    let file = tempfile::Builder::new().prefix("größe 核").tempfile().unwrap();
    std::fs::write(&file, content).unwrap();
    spirula(arguments, file.path())
}

#[track_caller]
fn assert_refused(done: &Output, cause: &str) {
    let message = String::from_utf8_lossy(&done.stderr);
    assert_eq!(done.status.code(), Some(1), "{cause}: {message}");
    assert!(message.contains(cause) && !message.contains("internal error"), "{cause}: {message}");
    assert!(done.stdout.is_empty(), "{cause}");
}

fn kernel(body: &str) -> String {
    format!("define spir_kernel void @k(ptr addrspace(1) %p) {{\n{body}\nret void }}")
}

#[test]
fn what_spirv_cannot_express_is_refused_by_name() {
    let with_debug_info = "\n!llvm.module.flags = !{!0}\n!0 = !{i32 2, !\"Debug Info Version\", i32 3}";
    let undominated = kernel("%a = add i32 %b, 1\n%b = add i32 1, 1");
    let invoke = "declare void @f()\ndefine void @g() personality ptr @f { invoke void @f() to label %a unwind label %b
        a: ret void\nb: %l = landingpad i32 cleanup\nresume i32 %l }";
    let cases = [
        (String::new(), "empty"),
        ("target triple = \"x86_64-pc-linux-gnu\"\ndefine i32 @main() { ret i32 0 }".into(), "x86_64-pc-linux-gnu"),
        ("target datalayout = \"E\"".into(), "big-endian"),
        (undominated.clone(), "does not dominate"),
        (undominated + with_debug_info, "does not dominate"),
        (kernel("call void @f()") + "define void @f() { call void @f()\nfence acquire\nret void }", "recursi"),
        (kernel("%f = load ptr, ptr addrspace(1) %p\ncall void %f()"), "indirect"),
        (kernel("call void asm \"nop\", \"\"()"), "inline assembly"),
        ("module asm \"nop\"".into(), "inline assembly"),
        (invoke.into(), "exceptions"),
        (kernel("indirectbr ptr blockaddress(@k, %a), [label %a]\na:"), "computed address"),
        (kernel("%v = va_arg ptr null, i32"), "variadic"),
        (kernel("call void @f() [ \"deopt\"() ]") + "declare void @f()", "`deopt`"),
        (kernel("%v = load x86_fp80, ptr addrspace(1) %p"), "`x86_fp80`"),
        (kernel("%v = load fp128, ptr addrspace(1) %p"), "`fp128`"),
        (kernel("%v = load <vscale x 4 x i32>, ptr addrspace(1) %p"), "vscale"),
        ("@t = thread_local global i32 0".into(), "thread-local"),
        ("@t = appending global [1 x i32] [i32 1]".into(), "appending"),
        ("@g = global i32 0\n@a = alias i32, ptr @g".into(), "alias"),
        ("@i = ifunc void (), ptr @r\ndefine ptr @r() { ret ptr null }".into(), "ifunc"),
        ("declare void @\"\\FF\"()".into(), "not UTF-8"),
    ];
    for (source, cause) in cases {
        assert_refused(&spirula_on(&["compile"], source.as_bytes()), cause);
        assert_ne!(refusal(&Target::default(), &source).kind(), ErrorKind::Internal, "{source}");
    }
}

#[test]
fn a_directory_or_a_missing_file_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    assert_refused(&spirula(&["compile"], folder.path()), "directory");
    assert_refused(&spirula(&["compile"], folder.path().join("absent.ll")), "absent.ll");
}

#[test]
fn what_passes_a_limit_is_refused() {
    let chain = |link: &dyn Fn(usize) -> String| (0..1000).map(link).collect::<String>();
    let nested = |open: &str, close: &str, depth| {
        format!("@g = external global {}i8{}", open.repeat(depth), close.repeat(depth))
    };
    // The global that holds each level comes first, so that the importer's own recursion stays shallow.
    let shared = chain(&|n| format!("%t{} = type {{ %t{n} }}\n@g{n} = external global %t{n}\n", n + 1));
    let casts = "inttoptr (i64 xor (i64 ptrtoint (ptr ".repeat(100) + "@a" + &" to i64), i64 1) to ptr)".repeat(100);
    for (source, cause) in [
        ("declare void @f(i8193)".into(), "8192 bits"),
        ("declare void @f(<4097 x i8>)".into(), "4097 lanes"),
        (nested("[1 x ", "]", 129), "types are nested"),
        (nested("{", "}", 200_000), "brackets are nested"),
        (format!("%t0 = type {{}}\n{shared}"), "types are nested"),
        (format!("@a = global i8 0\n@g = global ptr {casts}"), "constants are nested"),
        (
            format!("!n = !{{!0}}\n{}!1000 = !{{}}", chain(&|n| format!("!{n} = !{{!{}}}\n", n + 1))),
            "metadata nodes are nested",
        ),
    ] {
        let error = refusal(&Target::default(), &source);
        assert_eq!(error.kind(), ErrorKind::Limit, "{error}");
        assert!(error.message().contains(cause), "{error}");
    }
}

#[test]
fn the_deepest_type_compiles_on_a_tests_small_stack() {
    let ty = "[1 x ".repeat(128) + "i8" + &"]".repeat(128);
    let output = compile(format!("{HEADER}@g = addrspace(1) global {ty} zeroinitializer"));
    assert_eq!(Assembly::of(&output).count("OpTypeArray"), 128);
}

#[test]
fn four_gigabytes_of_zeros_take_no_room() {
    let output = compile(format!("{HEADER}@g = addrspace(1) global [4000000000 x i8] zeroinitializer"));
    assert!(Assembly::of(&output).has("OpConstant 4000000000") && output.bytes().len() < 1000);
}

fn check_ways_of_saving(clean: &str, comment: &str) {
    let expected = compile(clean).bytes();
    let variants = [
        format!("\u{feff}{clean}"),
        clean.replace('\n', "\r\n"),
        format!("\u{feff}{}", clean.replace('\n', "\r\n").trim_end()),
        format!("\n\n{comment} größe \" {} 核\n{}", "(".repeat(2000), clean.replace("  ", "\t")),
    ];
    let latin1_comment = [comment.as_bytes(), b" gr\xf6\xdfe\n", clean.as_bytes()].concat();
    for variant in variants.map(String::into_bytes).into_iter().chain([latin1_comment]) {
        assert!(spirula_on(&["compile"], &variant).stdout == expected, "{}", String::from_utf8_lossy(&variant));
    }
}

#[test]
fn assembly_as_people_save_it_gives_the_same_module() {
    let named = KERNEL.replace("@k(", "@\"größe_核\"(");
    assert!(Assembly::of(&compile(&named)).has("OpEntryPoint \"größe_核\""));
    check_ways_of_saving(&named, ";");
}

#[cfg(feature = "mlir")]
#[test]
fn mlir_as_people_save_it_gives_the_same_module() {
    check_ways_of_saving(include_str!("../inputs/importers/workgroup_sum.mlir"), "//");
}

#[test]
fn truncated_bitcode_is_an_error_in_the_library() {
    let bitcode = convert("llvm-as-22", KERNEL);
    // Beyond the module there is a table of symbols, which nothing needs.
    for length in (4..bitcode.len() * 3 / 4).step_by(13) {
        let error = refusal(&Target::default(), &bitcode[..length]);
        assert_eq!(error.kind(), ErrorKind::Syntax, "{length}: {error}");
    }
}

fn check_damage(intact: &[u8], rounds: usize) {
    let (mut random, mut refusals) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..rounds {
        let mut damaged = intact.to_vec();
        damaged[random.usize(4..intact.len())] ^= 1 << random.u8(..8);
        let done = spirula_on(&["opt", "--passes="], &damaged);
        if !done.status.success() {
            assert_refused(&done, "error: ");
            refusals += 1;
        }
    }
    assert!(refusals > rounds / 4);
}

#[test]
fn damaged_bitcode_never_takes_the_command_down() {
    check_damage(&convert("llvm-as-22", FEATURES), 120);
}

#[cfg(feature = "mlir")]
#[test]
fn damaged_bytecode_never_takes_the_command_down() {
    let source = include_str!("../inputs/importers/workgroup_sum.mlir");
    check_damage(&convert("mlir-opt-22 --emit-bytecode --strip-debuginfo", source), 50);
}

/// MLIR prints a type as a tree, and this one has 2⁶⁰ leaves.
#[cfg(all(feature = "mlir", target_os = "linux"))]
#[test]
fn the_command_ends_a_reader_that_does_not_finish() {
    let levels: String = (0..60).map(|n| format!("!t{} = !llvm.struct<(!t{n}, !t{n})>\n", n + 1)).collect();
    let source = format!("!t0 = i8\n{levels}llvm.func @f(!llvm.array<2 x !t60>)");
    assert_refused(&spirula_on(&["compile"], source.as_bytes()), "does not come to an end");
}

/// LLVM's reader writes out every lane, before any limit of ours can see the type.
#[cfg(target_os = "linux")]
#[test]
fn the_command_ends_a_reader_that_fills_memory() {
    let source = "@g = global <400000000 x i64> splat (i64 1)";
    // Where fresh pages are slow, as in a virtual machine, its time runs out before its memory.
    assert_refused(&spirula_on(&["compile"], source.as_bytes()), "the reader of LLVM or MLIR");
}
