//! What the code looks like: its size, the forms that costs choose, and what is refused.

use spirula::passes::rewrite::Rewriting;
use spirula::{Compiler, ErrorKind, Target};

use super::{ANY_WIDTH, with_32_bit_limbs, without};
use crate::support::{Assembly, HEADER, Launch, allowing, clang, compile, compile_for, refusal, run};

/// A kernel that loads `%a` and `%b` of type `from`, runs `lines`, and stores `%r` of type `to`.
fn kernel(from: &str, lines: &str, to: &str) -> String {
    format!(
        "{HEADER}define spir_kernel void @k(ptr addrspace(1) %p, ptr addrspace(1) %q, ptr addrspace(1) %out) {{
          %a = load {from}, ptr addrspace(1) %p, align 8
          %b = load {from}, ptr addrspace(1) %q, align 8
          {}
          store {to} %r, ptr addrspace(1) %out, align 8
          ret void
        }}",
        lines.replace(';', "\n")
    )
}

/// The instructions other than loads, stores and their addresses.
fn arithmetic(target: &Target, from: &str, lines: &str, to: &str) -> Vec<String> {
    let assembly = Assembly::of(&compile_for(target, kernel(from, lines, to)));
    let is_memory =
        |name: &str| ["Load", "Store", "AccessChain", "Bitcast", "Return"].iter().any(|end| name.ends_with(end));
    assembly.body_opcodes().into_iter().filter(|name| !is_memory(name)).map(|name| name[2..].into()).collect()
}

fn portable(from: &str, lines: &str, to: &str) -> Vec<String> {
    arithmetic(&Target::default(), from, lines, to)
}

#[test]
fn an_i128_sum_is_five_instructions_and_a_product_six() {
    assert_eq!(portable("i128", "%r = add i128 %a, %b", "i128"), ["IAdd", "ULessThan", "Select", "IAdd", "IAdd"]);
    assert_eq!(portable("i128", "%r = mul i128 %a, %b", "i128").len(), 6);
}

#[test]
fn the_high_half_of_a_product_is_one_mul_hi() {
    for (extension, wanted) in [("zext", "OpExtInst u_mul_hi"), ("sext", "OpExtInst s_mul_hi")] {
        for wide in ["i128", "i1024"] {
            let lines = format!(
                "%x = {extension} i64 %a to {wide}; %y = {extension} i64 %b to {wide}; %m = mul {wide} %x, %y;
                 %h = lshr {wide} %m, 64; %r = trunc {wide} %h to i64"
            );
            assert_eq!(portable("i64", &lines, "i64"), ["ExtInst"]);
            assert!(Assembly::of(&compile(kernel("i64", &lines, "i64"))).has(wanted));
        }
    }
}

#[test]
fn zero_and_constant_limbs_fold_away() {
    assert_eq!(portable("i128", "%r = lshr i128 %a, 64", "i128"), [""; 0]);
    assert_eq!(portable("i256", "%r = and i256 %a, 18446744073709551615", "i256"), [""; 0]);
    assert_eq!(portable("i128", "%r = add i128 %a, 18446744073709551616", "i128"), ["IAdd"]);
    let sum = "%x = zext i32 %a to i256; %y = zext i32 %b to i256; %r = add i256 %x, %y";
    assert_eq!(portable("i32", sum, "i256"), ["UConvert", "UConvert", "IAdd"]);
    let quotient = "%x = zext i64 %a to i256; %y = zext i64 %b to i256; %r = udiv i256 %x, %y";
    assert_eq!(portable("i64", quotient, "i256"), ["UDiv"]);
    let sign = "%n = icmp slt i256 %a, 0; %r = select i1 %n, i32 3, i32 4";
    assert_eq!(portable("i256", sign, "i32"), ["SLessThan", "Select"]);
}

#[test]
fn a_promoted_integer_is_masked_only_where_it_must_be() {
    let chain = "%x = trunc i32 %a to i24; %y = trunc i32 %b to i24; %s = add i24 %x, %y; %m = mul i24 %s, %x;
                 %z = xor i24 %m, %y; %r = zext i24 %z to i32";
    assert_eq!(portable("i32", chain, "i32"), ["IAdd", "IMul", "BitwiseXor", "BitwiseAnd"]);
    let bytes = "%x = zext i8 %a to i24; %y = zext i8 %b to i24; %m = mul i24 %x, %y; %h = lshr i24 %m, 3;
                 %r = zext i24 %h to i32";
    assert_eq!(portable("i8", bytes, "i32"), ["UConvert", "UConvert", "IMul", "ShiftRightLogical"]);
}

#[test]
fn costs_choose_the_form_of_a_carry_and_a_product() {
    let has = |target: &Target, lines, wanted: &str| arithmetic(target, "i128", lines, "i128").contains(&wanted.into());
    let (sum, product) = ("%r = add i128 %a, %b", "%r = mul i128 %a, %b");
    let mut target = Target::default();
    target.avoid.clear();
    assert!(has(&target, sum, "IAddCarry") && has(&target, product, "UMulExtended"));
    target.costs.extend([("spv.IAddCarry".into(), 10), ("spv.UMulExtended".into(), 10)]);
    assert!(has(&target, sum, "ULessThan") && has(&target, product, "ExtInst"));
    target.costs.extend([("ocl.u_mul_hi".into(), 100), ("spv.UMulExtended".into(), 100)]);
    assert!(!has(&target, product, "ExtInst") && !has(&target, product, "UMulExtended"));
}

#[test]
fn costs_and_the_target_choose_the_size_of_a_limb() {
    let function = "define spir_func i128 @f(i128 %a, i128 %b) {\n%r = xor i128 %a, %b\nret i128 %r\n}";
    let limbs = |target: &Target| Assembly::of(&compile_for(target, function)).count("OpBitwiseXor");
    assert_eq!([Target::default(), with_32_bit_limbs(), without(&["Int64"])].each_ref().map(limbs), [2, 4, 4]);
    assert_eq!(limbs(&allowing(&format!("+{ANY_WIDTH}"))), 1);
}

#[test]
fn rules_are_explained_and_can_be_disabled() {
    let source = kernel("i128", "%r = add i128 %a, %b", "i128");
    let explained = |rewriting| {
        let compiler = Compiler::new(Target::default()).with_rewriting(rewriting).with_explanations(true);
        compiler
            .compile("k.ll", source.as_bytes())
            .unwrap()
            .notes()
            .iter()
            .map(|note| note.to_string())
            .collect::<String>()
    };
    let mut rewriting = Rewriting::default();
    assert!(explained(rewriting.clone()).contains("by compute-in-64-bit-limbs, add.with-carry, add.halves, add.limb"));
    assert!(explained(rewriting.clone()).contains("limbs chosen by hold-in-64-bit-limbs"));
    rewriting.disable("compute-in-64-bit-limbs").unwrap();
    assert!(explained(rewriting).contains("by compute-in-32-bit-limbs"));
}

#[test]
fn a_quotient_and_a_remainder_share_one_call() {
    let lines = "%d = sdiv i128 %a, %b; %m = srem i128 %a, %b; %r = xor i128 %d, %m";
    let rival = "define spir_func void @spirula_divide_i128() {\nret void\n}";
    let output = compile(kernel("i128", lines, "i128") + rival);
    assert_eq!(Assembly::of(&output).count("OpFunctionCall"), 1);
    let (a, b) = (-(3_i128 << 100) - 12345, (5 << 64) + 77);
    let results = run(&output, Launch::new("k").buffer(&[a]).buffer(&[b]).buffer(&[0_i128]));
    assert_eq!(results.get::<i128>(2), [(a / b) ^ (a % b)]);
}

#[test]
fn the_widest_operations_grow_with_the_width_and_not_its_square() {
    for operation in ["mul", "udiv"] {
        let size = |ty| portable(ty, &format!("%r = {operation} {ty} %a, %b"), ty).len();
        let (long, short) = (size("i8192"), size("i1024"));
        assert!(long < 32 * short, "{operation}: {long} and {short} instructions");
    }
}

#[test]
fn a_specialisation_constant_must_fit_in_a_limb() {
    let source = |ty| {
        let call = format!("%r = call spir_func {ty} @_Z20__spirv_SpecConstantii(i32 7, {ty} 9)");
        kernel("i32", &call, ty) + &format!("declare spir_func {ty} @_Z20__spirv_SpecConstantii(i32, {ty})")
    };
    let narrow = compile(source("i24"));
    assert!(Assembly::of(&narrow).has("OpDecorate SpecId 7"));
    assert_eq!(run(&narrow, Launch::new("k").buffer(&[0]).buffer(&[0]).buffer(&[-1])).get::<u32>(2), [0xff00_0009]);
    let error = refusal(&Target::default(), source("i128"));
    assert!(error.kind() == ErrorKind::Unsupported && error.help().unwrap().contains(ANY_WIDTH), "{error}");
    assert!(
        Assembly::of(&compile_for(&allowing(&format!("+{ANY_WIDTH}")), source("i128")))
            .has("OpSpecConstant !0x9 !0x0 !0x0 !0x0")
    );
}

#[test]
fn indices_and_addresses_may_have_any_width() {
    let lines = "%i = trunc i32 %a to i2; %lane = extractelement <4 x i40> <i40 1, i40 2, i40 3, i40 -4>, i2 %i;
                 %address = ptrtoint ptr addrspace(1) %q to i100; %next = add i100 %address, 4;
                 %pointer = inttoptr i100 %next to ptr addrspace(1); %c = load i32, ptr addrspace(1) %pointer;
                 %x = sext i40 %lane to i64; %y = zext i32 %c to i64; %r = mul i64 %x, %y";
    let launch = Launch::new("k").buffer(&[0xff, 0]).buffer(&[5, 6]).buffer(&[0_i64]);
    assert_eq!(run(&compile(kernel("i32", lines, "i64")), launch).get::<i64>(2), [-24]);
}

#[test]
fn opencl_c_runs_without_narrow_or_64_bit_integers() {
    let source = "kernel void k(global long2* p, global int* q) {
        long2 a = p[0], b = p[1];
        p[2] = select(a, mul_hi(a, b) + rotate(a, b), b);
        p[3] = (long2)(select(a.x, clz(b.y), b.y), add_sat((short)q[0], (short)a.y) + (uchar)q[0] / (uchar)b.y);
    }";
    let output = compile_for(&without(&["Int8", "Int16", "Int64"]), clang(source, &["-O1"]));
    assert_eq!(Assembly::of(&output).count("OpTypeInt"), 1);
    let launch = Launch::new("k").buffer(&[5_i64 << 60, 30_000, -64, 3, 0, 0, 0, 0]).buffer(&[0x7f30]);
    assert_eq!(run(&output, launch).get::<i64>(0)[4..], [(5 << 60) - 20, 30_000, 62, 32_767 + 16]);
}

#[test]
fn vulkan_addresses_are_two_words_without_int64() {
    let mut target = Target::new(spirula::Environment::Vulkan);
    target.missing_capabilities.push("Int64".into());
    let lines = "%at = getelementptr i8, ptr addrspace(1) %q, i128 %a; %r = ptrtoint ptr addrspace(1) %at to i128";
    assert!(!Assembly::of(&compile_for(&target, kernel("i128", lines, "i128"))).has("OpCapability Int64"));
}
