//! Damaged printed IR and damaged binaries: whatever compiles must pass `spirv-val`.
//!
//! `SPIRULA_MUTATIONS=FIRST..END` tries other seeds.

use std::collections::HashSet;
use std::ops::Range;
use std::process::Command;
use std::sync::{Arc, LazyLock, Mutex};

use fastrand::Rng;
use regex::Regex;
use spirula::{Compiler, Target};

use super::targets;
use crate::support::{clang, tool};

const KERNELS: &str = include_str!("../../inputs/validation/kernels.cl");
const PARTS: usize = 5;
/// How many of the last passes' outputs are damaged.
const LATE_PASSES: usize = 5;

const NUMBERS: &[&str] = &["0", "1", "2", "3", "4", "5", "7", "8", "11", "16", "44", "64", "264", "5349", "4294967295"];
const TYPES: &[&str] =
    &["i1", "i8", "i16", "i32", "i64", "f16", "f32", "f64", "void", "vector<2, i32>", "vector<4, f32>"];

/// Each matches tokens of one kind, any of which may take another's place.
static TOKENS: LazyLock<[Regex; 8]> = LazyLock::new(|| {
    [
        r"\b\d+\b",
        r"\b([if]\d+|void)\b",
        r"%\d+",
        r"%\d+|\b[\d.]+:[if]\d+",
        r"\^\d+",
        r"\b(spv|ocl|glsl)\.\w+\(",
        r"@[\w.]+|\$\d+",
        r"\[\d+(, \d+)*\]",
    ]
    .map(|pattern| Regex::new(pattern).unwrap())
});

fn seeds() -> Range<u64> {
    let Ok(range) = std::env::var("SPIRULA_MUTATIONS") else { return 0..600 };
    let (first, end) = range.split_once("..").expect("FIRST..END");
    first.parse().unwrap()..end.parse().unwrap()
}

fn replace_token(text: &str, random: &mut Rng) -> String {
    let kind = random.usize(..TOKENS.len());
    // The module's own attributes and LLVM's metadata are long, and change no instruction.
    let is_inert = |at: usize| {
        let line = &text[text[..at].rfind('\n').map_or(0, |start| start + 1)..at];
        line.starts_with("module") || line.contains("llvm.") && !line.contains("parameters =") && !line.starts_with(' ')
    };
    let tokens: Vec<_> = TOKENS[kind].find_iter(text).filter(|token| !is_inert(token.start())).collect();
    let Some(old) = random.choice(&tokens) else { return text.into() };
    let new = match kind {
        0 => random.choice(NUMBERS).unwrap(),
        1 => random.choice(TYPES).unwrap(),
        _ => tokens[random.usize(..tokens.len())].as_str(),
    };
    [&text[..old.start()], new, &text[old.end()..]].concat()
}

/// Drops, repeats or moves one of the pieces between `separator`s.
fn rearrange(text: &str, separator: &str, random: &mut Rng) -> String {
    let mut pieces: Vec<&str> = text.split(separator).collect();
    let (from, to) = (random.usize(..pieces.len()), random.usize(..pieces.len()));
    match random.u8(..4) {
        0 => _ = pieces.remove(from),
        1 => pieces.insert(to, pieces[from]),
        2 => pieces.swap(from, from.saturating_sub(1)),
        _ => pieces.swap(from, to),
    }
    pieces.join(separator)
}

fn damage_text(text: &[u8], random: &mut Rng) -> Vec<u8> {
    let text = str::from_utf8(text).unwrap();
    match random.u8(..10) {
        0 => rearrange(text, "\n", random),
        1 => rearrange(text, "\n^", random),
        _ => replace_token(text, random),
    }
    .into_bytes()
}

fn damage_binary(bytes: &[u8], random: &mut Rng) -> Vec<u8> {
    let mut words: Vec<u32> = bytemuck::pod_collect_to_vec(bytes);
    let length = |start: usize| words[start] as usize >> 16;
    let next = |&start: &usize| Some(start + length(start)).filter(|&next| next < words.len());
    let starts: Vec<usize> = std::iter::successors(Some(5), next).collect();
    let start = starts[random.usize(..starts.len())];
    let offset = random.usize(..length(start));
    // The word at the same place in an instruction of the same length is the likeliest to get past the reader.
    let alike: Vec<usize> = starts.iter().copied().filter(|&other| length(other) == length(start)).collect();
    let old = words[start + offset];
    words[start + offset] = match random.u8(..6) {
        0 => old ^ 1 << random.u8(..10),
        1 => random.choice(NUMBERS).unwrap().parse().unwrap(),
        2 | 3 => old.wrapping_add_signed(random.i32(-4..=4)),
        _ => words[alike[random.usize(..alike.len())] + offset],
    };
    bytemuck::cast_slice(&words).to_vec()
}

/// What the validator says against a module.
fn complaint(target: &Target, module: &[u8]) -> Option<String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, module).unwrap();
    let vulkan = ["--target-env", "vulkan1.3", "--scalar-block-layout", "--workgroup-scalar-block-layout"];
    let rules = if target.is_vulkan() { &vulkan[..] } else { &[] };
    let done = Command::new(tool("validator/bin/spirv-val")).args(rules).arg(file.path()).output().unwrap();
    (!done.status.success()).then(|| String::from_utf8_lossy(&done.stderr).trim().to_owned())
}

/// Gives a line for each invalid module.
fn faults(target: &Target, intact: &[Vec<u8>], damage: fn(&[u8], &mut Rng) -> Vec<u8>) -> String {
    // Verifying after each pass would catch what a release build must catch without it.
    let compiler = Compiler::new(target.clone()).with_verification(false);
    let (mut modules, mut refusals, mut faults) = (HashSet::new(), 0, String::new());
    for seed in seeds() {
        let mut random = Rng::with_seed(seed);
        let damaged = damage(&intact[random.usize(..intact.len())], &mut random);
        match compiler.compile("damaged", &damaged).map(|output| output.bytes()) {
            Ok(module) if modules.insert(module.clone()) => {
                faults.extend(
                    complaint(target, &module)
                        .map(|complaint| format!("{:?}, seed {seed}: {complaint}\n", target.environment)),
                );
            }
            Ok(_) => {}
            Err(_) => refusals += 1,
        }
    }
    let rounds = seeds().count();
    assert!(refusals > rounds / 4 && modules.len() > 2 * PARTS, "{refusals} refusals, {} modules", modules.len());
    faults
}

static BITCODE: LazyLock<Vec<Vec<u8>>> =
    LazyLock::new(|| (0..PARTS).map(|part| clang(KERNELS, &["-O2", &format!("-DPART={part}")])).collect());

fn late_stages(target: &Target, input: &[u8]) -> Vec<Vec<u8>> {
    let stages = Arc::new(Mutex::new(Vec::new()));
    let printed = Arc::clone(&stages);
    let compiler = Compiler::new(target.clone())
        .with_observer(move |_, module| printed.lock().unwrap().push(module.to_string().into_bytes()));
    compiler.compile("intact", input).unwrap();
    let mut stages = stages.lock().unwrap();
    let first = stages.len() - LATE_PASSES;
    stages.split_off(first)
}

#[test]
fn damaged_printed_ir_never_gives_an_invalid_module() {
    let faults_for = |target| {
        let intact: Vec<Vec<u8>> = BITCODE.iter().flat_map(|input| late_stages(&target, input)).collect();
        faults(&target, &intact, damage_text)
    };
    let all = targets().map(faults_for).concat();
    assert!(all.is_empty(), "{all}");
}

#[test]
fn a_damaged_binary_never_gives_an_invalid_module() {
    let compile = |input: &Vec<u8>| Compiler::default().compile("intact", input).unwrap().bytes();
    let intact: Vec<Vec<u8>> = BITCODE.iter().map(compile).collect();
    let all = targets().map(|target| faults(&target, &intact, damage_binary)).concat();
    assert!(all.is_empty(), "{all}");
}
