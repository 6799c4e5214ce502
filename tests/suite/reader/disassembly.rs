use spirula::disassemble;

use super::{INSTRUCTIONS, MEMORY, PREAMBLE, assemble, bytes_of, words_of};

/// Checks that `spirv-as` gives the same instructions back, and returns their text.
#[track_caller]
fn round_trip(binary: &[u8]) -> String {
    let text = disassemble("input", binary).unwrap();
    assert_eq!(words_of(&assemble(&text))[5..], words_of(binary)[5..], "{text}");
    text
}

#[test]
fn modules_assemble_back_with_their_wide_literals() {
    let text = round_trip(&assemble(INSTRUCTIONS));
    assert!(text.contains(" !0x7 !0x3 !0x4 !0x5\n") && text.contains(" !0x0 !0x0 !0x9 !0x0 %"), "{text}");
    assert!(round_trip(&assemble(MEMORY)).contains(" Aligned 4\n"));
}

#[test]
fn the_style_is_that_of_spirv_dis() {
    let text = round_trip(&assemble("OpName %1 \"a\\\"\\\\\"\n%1 = OpTypeInt 8 1\n%20 = OpConstant %1 -3\n"));
    let lines: Vec<&str> = text.lines().skip(5).collect();
    let expected =
        [r#"               OpName %1 "a\"\\""#, "          %1 = OpTypeInt 8 1", "         %20 = OpConstant %1 -3"];
    assert_eq!(lines, expected);
}

#[test]
fn every_literal_keeps_its_bits() {
    let mut random = fastrand::Rng::with_seed(8);
    let mut text = String::new();
    let types =
        ["Float 16", "Float 32", "Float 64", "Int 8 1", "Int 24 0", "Int 24 1", "Int 48 1", "Int 64 0", "Int 65 1"];
    let edges = [0, 1, 0x3c00, 0x7c00, 0x7e01, 0x8000, 0x7f80_0000, 0x7f80_0001, 0x7ff0_0000, 0x8000_0000, u32::MAX];
    for (index, ty) in types.iter().enumerate() {
        text += &format!("%t{index} = OpType{ty}\n");
        let width: u32 = ty.split(' ').nth(1).unwrap().parse().unwrap();
        for case in 0..400 {
            let mut word =
                || [random.u32(..), random.u32(..0x1_0000), random.choice(edges).unwrap()][random.usize(..3)];
            let words: String = (0..width.div_ceil(32)).map(|_| format!(" !{}", word())).collect();
            text += &format!("%c{index}_{case} = OpConstant %t{index}{words}\n");
        }
    }
    round_trip(&assemble(&text));
}

#[test]
fn odd_strings_and_continuations_assemble_back() {
    let text = "OpName %1 \"two\nlines; é\"\nOpDecorate %1 LinkageAttributes !0xff1b !0\n%1 = OpTypeInt 32 0\n\
        %2 = OpTypeStruct %1\nOpTypeStructContinuedINTEL %1\n%3 = OpConstant %1 0\n%4 = OpConstantComposite %2 %3\n\
        OpConstantCompositeContinuedINTEL %3\n%5 = OpCompositeConstruct %2 %3\nOpUnknown(6096, 2) %3\n";
    assert!(!round_trip(&assemble(text)).contains('\x1b'));
}

#[test]
fn either_byte_order_is_read() {
    let binary = assemble(MEMORY);
    let swapped = bytes_of(&words_of(&binary).iter().map(|word| word.swap_bytes()).collect::<Vec<_>>());
    assert_eq!(disassemble("input", &swapped).unwrap(), disassemble("input", &binary).unwrap());
    assert_eq!(crate::support::compile(swapped).bytes(), crate::support::compile(binary).bytes());
}

#[test]
fn a_huge_bound_costs_nothing() {
    let mut words = words_of(&assemble(&format!("{PREAMBLE}%1 = OpTypeVoid\n")));
    (words[3], *words.last_mut().unwrap()) = (u32::MAX, u32::MAX - 1);
    assert!(disassemble("input", &bytes_of(&words)).unwrap().ends_with("%4294967294 = OpTypeVoid\n"));
    crate::support::compile(bytes_of(&words));
}
