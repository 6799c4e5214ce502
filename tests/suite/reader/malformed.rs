use spirula::passes::lift::Builtins;
use spirula::{Compiler, Error, ErrorKind, Target, disassemble, lift};

use super::{INSTRUCTIONS, MEMORY, PREAMBLE, assemble, bytes_of, words_of};
use crate::support::refusal;

fn refused(text: &str) -> Error {
    refusal(&Target::default(), assemble(&format!("{PREAMBLE}{text}")))
}

#[test]
fn a_broken_instruction_is_named_by_its_offset() {
    // The preamble ends at word 16.
    for (tail, expected) in [
        (&[0][..], "word 16: an instruction has a length of zero"),
        (&[0x9_0013, 1], "word 16: the file ends inside an instruction"),
        (&[0x1_fff0], "word 16: unknown opcode 65520"),
        (&[0x2_0013, 1, 0x2_0013, 9], "word 18: OpTypeVoid: the id 9 is not between 0 and the bound 4"),
        (&[0x3_0015, 1, 32], "word 16: OpTypeInt: the instruction ends before its operands do"),
        (&[0x3_0013, 1, 1], "word 16: OpTypeVoid: the instruction has words past its operands"),
        (&[0x3_0005, 1, 0x6161_6161], "word 16: OpName: a string has no terminator"),
        (&[0x2_0011, 9999], "word 16: OpCapability: 9999 is not a known Capability"),
    ] {
        let mut words = [&words_of(&assemble(PREAMBLE)), tail].concat();
        words[3] = 4;
        assert_eq!(disassemble("input", &bytes_of(&words)).unwrap_err().message(), expected);
        assert_eq!(refusal(&Target::default(), bytes_of(&words)).message(), expected);
    }
}

#[test]
fn a_broken_module_is_named_by_its_offset() {
    let start =
        "%1 = OpTypeVoid\n%2 = OpTypeFunction %1\n%3 = OpTypeInt 32 0\n%4 = OpFunction %1 None %2\n%5 = OpLabel\n";
    for (rest, expected) in [
        ("OpReturn", "word 33: the module ends inside a function"),
        ("%6 = OpNot %3 %9\nOpReturn\nOpFunctionEnd", "word 32: %9 is not a function, nor a value"),
        ("OpBranch %9\nOpFunctionEnd", "word 34: OpFunctionEnd: %9 is not a label"),
        ("%6 = OpUndef %1\nOpReturn\nOpFunctionEnd", "word 32: OpUndef: %1 is not a type of values"),
        ("%6 = OpUndef %3\n%7 = OpLoad %3 %6\nOpReturn\nOpFunctionEnd", "word 35: `llvm.load` needs a pointer"),
    ] {
        let error = refused(&format!("{start}{rest}"));
        assert!(error.message().starts_with(expected), "{error}");
    }
}

#[test]
fn an_operation_on_constants_is_checked_too() {
    let error = refused("%1 = OpTypeFloat 32\n%2 = OpConstant %1 1\n%3 = OpSpecConstantOp %1 IAdd %2 %2");
    assert!(error.message().starts_with("word 23: `spv.IAdd` needs integers"), "{error}");
}

#[test]
fn nesting_and_unfolding_are_limited() {
    let chain = |members: usize| -> String {
        let level = |depth: usize| format!("%t{} = OpTypeStruct{}\n", depth + 1, format!(" %t{depth}").repeat(members));
        ["%t0 = OpTypeBool\n".into()].into_iter().chain((0..200).map(level)).collect()
    };
    let replicated = "%i = OpTypeInt 32 0\n%n = OpConstant %i 4000000000\n%a = OpTypeArray %i %n
        %c = OpConstantCompositeReplicateEXT %a %n";
    for text in [&chain(1), &chain(2), replicated, "%i = OpTypeInt 4000000000 0"] {
        assert_eq!(refused(text).kind(), ErrorKind::Limit);
    }
}

#[test]
fn a_shader_is_only_disassembled() {
    let shader = assemble("OpCapability Shader\nOpMemoryModel Logical GLSL450\n");
    assert!(disassemble("input", &shader).unwrap().contains("OpMemoryModel Logical GLSL450"));
    for error in [lift("input", &shader, Builtins::OpenCl).unwrap_err(), refusal(&Target::default(), &shader)] {
        assert!(error.kind() == ErrorKind::Unsupported && error.message().contains("shader module"), "{error}");
    }
}

#[test]
fn mutated_instructions_are_no_internal_error() {
    mutate(&assemble(INSTRUCTIONS), 400);
    mutate(&assemble(MEMORY), 400);
}

#[cfg(feature = "llvm")]
#[test]
fn mutated_builtins_are_no_internal_error() {
    use crate::support::{clang, compile};
    mutate(&compile(clang(super::BUILTINS, &["-O2"])).bytes(), 100);
}

/// A panic comes back as an internal error. `SPIRULA_MUTATIONS` multiplies the rounds.
fn mutate(module: &[u8], rounds: u64) {
    let rounds = rounds * std::env::var("SPIRULA_MUTATIONS").map_or(1, |factor| factor.parse().unwrap());
    let (compiler, mut faults) = (Compiler::default(), Vec::new());
    for seed in 0..rounds {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut words = words_of(module);
        for _ in 0..random.usize(1..3) {
            let at = random.usize(3..words.len());
            words[at] = match random.u8(..8) {
                0 => random.u32(..),
                1 => words[at] ^ 1 << random.u32(..32),
                2 | 3 => words[at].wrapping_add_signed(random.i32(-3..=3)),
                _ if words[at] > 0xffff => words[at] & 0xffff_0000 | random.u32(..400),
                _ => random.u32(..=words[3].min(1000)),
            };
        }
        let bytes = bytes_of(&words);
        let builtins = [Builtins::OpenCl, Builtins::Spirv][random.usize(..2)];
        let outcomes =
            [disassemble("m", &bytes).err(), lift("m", &bytes, builtins).err(), compiler.compile("m", &bytes).err()];
        let internal = outcomes.into_iter().flatten().filter(|error| error.kind() == ErrorKind::Internal);
        faults.extend(internal.map(|error| format!("seed {seed}: {error}")));
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
