//! The importers: what each keeps of its input, and that the two agree.

#![cfg(any(feature = "llvm", feature = "mlir"))]

#[cfg(feature = "llvm")]
mod llvm;
#[cfg(feature = "mlir")]
mod mlir;
mod programs;
#[cfg(feature = "llvm")]
mod recipes;

use std::process::Command;

use spirula::Compiler;

use crate::support::{Launch, compile, output_of, run};

const FEATURES: &str = include_str!("../../inputs/importers/features.ll");

/// What one of LLVM's or MLIR's tools makes of `input`.
#[track_caller]
pub fn convert(command: &str, input: impl AsRef<[u8]>) -> Vec<u8> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, input).unwrap();
    let words: Vec<&str> = command.split(' ').collect();
    output_of(Command::new(words[0]).args(&words[1..]).args(["-o", "-"]).arg(file.path()))
}

/// The printed IR of `input`, which must verify, without the numbers of values.
#[track_caller]
fn imported(compiler: &Compiler, input: impl AsRef<[u8]>) -> String {
    let module = compiler.import("input", input.as_ref()).unwrap();
    spirula::ir::verify(&module).unwrap();
    let text = module.to_string();
    text.split('%').map(|piece| piece.trim_start_matches(|c: char| c.is_ascii_digit())).collect::<Vec<_>>().join("%")
}

#[track_caller]
fn assert_in_order(text: &str, pieces: impl IntoIterator<Item = impl AsRef<str>>) {
    pieces.into_iter().fold(text, |rest, piece| match rest.split_once(piece.as_ref()) {
        Some((_, rest)) => rest,
        None => panic!("`{}` is missing or out of order in:\n{text}", piece.as_ref()),
    });
}

/// The pieces of [`FEATURES`] that follow one of `markers`.
fn expected_features(markers: &[&str]) -> Vec<&'static str> {
    let comments = FEATURES.lines().filter_map(|line| line.trim().strip_prefix("; ")?.split_once(' '));
    comments.filter(|(marker, _)| markers.contains(marker)).map(|(_, piece)| piece).collect()
}

/// Each library numbers its predicates, atomic operations and orderings in its own way.
fn check_keywords(prepare: impl Fn(String) -> Vec<u8>) {
    let rows = [
        ("icmp # i32 %i, 1", "eq ne ugt uge ult ule sgt sge slt sle"),
        ("fcmp # float %f, 1.0", "false oeq ogt oge olt ole one ord uno ueq ugt uge ult ule une true"),
        ("atomicrmw # ptr %p, i32 1 monotonic", "xchg add sub and nand or xor max min umax umin"),
        ("atomicrmw # ptr %p, i32 1 monotonic", "uinc_wrap udec_wrap usub_cond usub_sat"),
        ("atomicrmw # ptr %p, float 1.0 monotonic", "fadd fsub fmax fmin fmaximum fminimum"),
        ("atomicrmw add ptr %p, i32 1 #", "monotonic acquire release acq_rel seq_cst"),
        ("load atomic i32, ptr %p #, align 4", "unordered"),
    ];
    let cases = || rows.iter().flat_map(|(pattern, words)| words.split(' ').map(move |word| (pattern, word)));
    let body: String = cases().map(|(pattern, word)| pattern.replace('#', word) + "\n").collect();
    let text = imported(
        &Compiler::default(),
        prepare(format!("define void @f(i32 %i, float %f, ptr %p) {{\n{body}ret void }}")),
    );
    let lines: Vec<_> = text.lines().filter(|line| line.contains(" = llvm.")).collect();
    assert_eq!(lines.len(), cases().count());
    for (line, (_, word)) in lines.iter().zip(cases()) {
        assert!(line.contains(&format!("\"{word}\"")), "{word}: {line}");
    }
}

/// `prepare` takes bitcode.
#[cfg(feature = "llvm")]
fn check_lines(prepare: impl Fn(Vec<u8>) -> Vec<u8>) {
    use crate::support::{Assembly, clang};
    let assembly =
        |flags| Assembly::of(&compile(prepare(clang("kernel void k(global int *p) {\n\n  *p = 1;\n}", flags))));
    assert!(assembly(&["-g"]).has("OpLine 3 6"));
    assert!(!assembly(&[]).has("OpLine"));
}

fn check_block_order(prepare: impl Fn(&str) -> Vec<u8>) {
    let output = compile(prepare(include_str!("../../inputs/importers/block_order.ll")));
    assert!(output.assembly().unwrap().contains("LinkageAttributes \"exported\" Export"));
    assert_eq!(run(&output, Launch::new("k").buffer(&[10_u32])).get::<u32>(0), [165]);
}
