use spirula::{Compiler, Output, Target};

use super::{INSTRUCTIONS, MEMORY, PREAMBLE, assemble};
use crate::support::{Assembly, Launch, allowing, compile, compile_for, run, run_all};

/// Runs what was made from `instructions.spvasm`.
pub(super) fn check_instructions(output: &Output) {
    let x = 1.0 + 1.0 / 4096.0_f32;
    let wide = [9_u128 << 64, 0x0123_4567_89ab_cdef_0f1e_2d3c_4b5a_6979];
    let integers = [[0xffff_ff9c_u32, 7, 11, 13], [100, 0xffff_fff9, 2, 3]];
    let mut launches = vec![Launch::new("fused").buffer(&[x]).buffer(&[0_f32])];
    launches.push(Launch::new("floats").buffer(&[-7.5, 2.0, 1e20, 0_f32]).buffer(&[0_f32; 4]));
    launches.extend(wide.map(|w| Launch::new("wide").buffer(&[w]).buffer(&[0_u128; 3])));
    launches.extend(integers.map(|v| Launch::new("integers").buffer(&v).buffer(&[0_u32; 8])));
    let results = run_all(&output.bytes(), &launches);

    assert_ne!(x.mul_add(x, -1.0), x * x - 1.0);
    assert_eq!(results[0].get::<f32>(1), [x.mul_add(x, -1.0)]);
    assert_eq!(results[1].get::<f32>(1), [0.5, (1 << 28) as f32, -15.0, 4.0]);
    let factor = 5 << 96 | 4 << 64 | 3 << 32 | 7;
    for (w, result) in wide.into_iter().zip(&results[2..]) {
        let chosen = if w == 9 << 64 { factor } else { w.wrapping_mul(factor) >> 3 };
        let modulus = -(-(w as i128)).rem_euclid(7);
        assert_eq!(result.get::<u128>(1), [chosen, modulus as u128, w.wrapping_neg()]);
    }
    for ([a, b, _, d], result) in integers.into_iter().zip(&results[4..]) {
        let high = if a < b { u64::from(a) + u64::from(b) } else { u64::from(a) * u64::from(b) } >> 32;
        let modulus = (a as i32 % b as i32 + b as i32) % b as i32;
        let (ones, field) = (a.count_ones(), a >> 2 & 7);
        let expected = [high as u32, modulus as u32, ones, field, d, ones, (b << 4).reverse_bits(), field];
        assert_eq!(result.get::<u32>(1), expected);
    }
}

/// Runs what was made from `memory.spvasm`.
pub(super) fn check_memory(output: &Output) {
    let launch = Launch::new("walk").global_size(&[4]).local_size(&[2]).buffer(&[0_u32; 4]);
    assert_eq!(run(output, launch).get::<u32>(0), [122, 123, 124, 125]);
}

#[test]
fn a_module_with_fma_and_wide_integers_runs_on_a_driver_with_neither() {
    let output = compile(assemble(INSTRUCTIONS));
    let assembly = Assembly::of(&output);
    for absent in ["OpExtension", "OpFmaKHR", "OpTypeInt 128", "OpIAddCarry", "OpUMulExtended"] {
        assert!(!assembly.has(absent), "{absent}");
    }
    check_instructions(&output);
}

#[test]
fn what_the_target_allows_stays() {
    let target = allowing("+SPV_KHR_fma,+SPV_ALTERA_arbitrary_precision_integers,+SPV_KHR_bit_instructions");
    let assembly = Assembly::of(&compile_for(&target, assemble(INSTRUCTIONS)));
    for present in ["OpFmaKHR", "OpTypeInt 128", "OpBitFieldUExtract", "OpSMod"] {
        assert!(assembly.has(present), "{present}");
    }
}

#[test]
fn an_older_version_is_reached() {
    let mut target = Target::default();
    target.max_version = "1.0".parse().unwrap();
    for text in [INSTRUCTIONS, MEMORY] {
        assert_eq!(compile_for(&target, assemble(text)).words()[1], 0x1_0000);
    }
}

#[test]
fn pointers_variables_and_decorations_keep_their_meaning() {
    let output = compile(assemble(MEMORY));
    let assembly = Assembly::of(&output);
    for present in ["LocalSize 2 1 1", "SpecId 3", "OpLoopMerge DontUnroll", "OpLine 7 3", "OpSource OpenCL_C 200000"] {
        assert!(assembly.has(present), "{present}");
    }
    check_memory(&output);
}

/// A kernel that calls a function with `a * a + a`.
fn multiply_add(head: &str) -> Vec<u8> {
    assemble(&format!(
        "{PREAMBLE}OpEntryPoint Kernel %k \"k\"\n{head}
        %void = OpTypeVoid\n%f32 = OpTypeFloat 32\n%p = OpTypePointer CrossWorkgroup %f32\n%t = OpTypeFunction %void %p
        %k = OpFunction %void None %t\n%passed = OpFunctionParameter %p\n%k0 = OpLabel
        %call = OpFunctionCall %void %f %passed\nOpReturn\nOpFunctionEnd
        %f = OpFunction %void None %t\n%at = OpFunctionParameter %p\n%f0 = OpLabel\n%a = OpLoad %f32 %at
        %product = OpFMul %f32 %a %a\n%sum = OpFAdd %f32 %product %a\nOpStore %at %sum\nOpReturn\nOpFunctionEnd"
    ))
}

#[test]
fn only_what_no_caller_can_forbid_is_contracted() {
    for (head, is_fused) in [
        ("", true),
        ("OpExecutionMode %k ContractionOff", false),
        ("OpDecorate %f LinkageAttributes \"f\" Export", false),
        ("OpDecorate %product NoContraction", false),
    ] {
        let assembly = Assembly::of(&compile_for(&allowing("+SPV_KHR_fma"), multiply_add(head)));
        assert_eq!((assembly.has("OpFmaKHR"), assembly.has("ContractionOff")), (is_fused, !is_fused), "{head}");
    }
}

#[test]
fn decorations_become_flags_and_continuations_are_merged() {
    let text = format!(
        "{PREAMBLE}OpDecorate %f LinkageAttributes \"f\" Export\nOpDecorate %sum NoSignedWrap
        OpDecorate %half FPFastMathMode NotNaN|AllowRecip
        %i32 = OpTypeInt 32 0\n%f32 = OpTypeFloat 32\n%s = OpTypeStruct %i32\nOpTypeStructContinuedINTEL %f32
        %t = OpTypeFunction %s %i32 %f32\n%f = OpFunction %s None %t\n%n = OpFunctionParameter %i32
        %x = OpFunctionParameter %f32\n%entry = OpLabel\n%sum = OpIAdd %i32 %n %n\n%half = OpFDiv %f32 %x %x
        %both = OpCompositeConstruct %s %sum\nOpUnknown(6096, 2) %half\nOpReturnValue %both\nOpFunctionEnd"
    );
    let printed = Compiler::default().import("input", &assemble(&text)).unwrap().to_string();
    for expected in
        ["spv.IAdd nsw(%0, %0)", "spv.FDiv nnan arcp(%1, %1)", "spv.CompositeConstruct(%2, %3) : struct<i32, f32>"]
    {
        assert!(printed.contains(expected), "{expected} in {printed}");
    }
}

#[test]
fn an_imported_builtin_is_lowered() {
    let text = format!(
        "{PREAMBLE}OpDecorate %f LinkageAttributes \"f\" Export\nOpDecorate %sin LinkageAttributes \"_Z3sinf\" Import
        %f32 = OpTypeFloat 32\n%t = OpTypeFunction %f32 %f32
        %sin = OpFunction %f32 None %t\n%unused = OpFunctionParameter %f32\nOpFunctionEnd
        %f = OpFunction %f32 None %t\n%x = OpFunctionParameter %f32\n%entry = OpLabel
        %y = OpFunctionCall %f32 %sin %x\nOpReturnValue %y\nOpFunctionEnd"
    );
    assert!(Assembly::of(&compile(assemble(&text))).has("OpExtInst sin"));
}
