//! What SPIR-V leaves open and LLVM IR does not: frozen values, shared memory in address space 0, and layouts.

use spirula::{Compiler, Target};

use super::{LOAD_PAIR, compile, kernel, on_every_device, outputs, store_all};
use crate::support::{self, Assembly, HEADER, Launch};

/// Each gives a `%p` that a driver can see to be poison or undefined once it has inlined the calls.
const POISON: &[&str] = &[
    "%p = shl i32 %x, %forty",
    "%w = zext i32 %x to i128\n%n = zext i32 %forty to i128\n%m = mul i128 %n, 4\n%s = lshr i128 %w, %m\n%p = trunc i128 %s to i32",
    "%p = add nsw i32 %forty, 2147483647",
    "%f = uitofp i32 %forty to float\n%g = fmul float %f, 1.0e10\n%p = fptosi float %g to i32",
    "%v = insertelement <3 x i32> zeroinitializer, i32 %x, i32 1\n%p = extractelement <3 x i32> %v, i32 %forty",
    "%v = insertelement <2 x i32> zeroinitializer, i32 %x, i32 1\n%s = shufflevector <2 x i32> %v, <2 x i32> %v, <2 x i32> <i32 poison, i32 1>\n%i = sub i32 %forty, 40\n%p = extractelement <2 x i32> %s, i32 %i",
    "%a = insertvalue { i32, i32 } poison, i32 %x, 0\n%p = extractvalue { i32, i32 } %a, 1",
    "%a = alloca [64 x i32]\n%e = getelementptr i32, ptr %a, i32 %forty\n%p = load i32, ptr %e",
    "%a = alloca [64 x i32]\n%e = getelementptr i32, ptr %a, i32 %forty\n%s = shl i32 %x, %forty\nstore i32 %s, ptr %e\n%r = getelementptr i32, ptr %a, i32 40\n%p = load i32, ptr %r",
    "%s = shl i32 %x, %forty\n%e = getelementptr i32, ptr addrspace(1) %out, i32 2\nstore i32 %s, ptr addrspace(1) %e\n%p = load i32, ptr addrspace(1) %e",
    "%p = load i32, ptr addrspace(3) @tile",
    "%p = call i32 @shift(i32 %x, i32 %forty)",
    "%p = call i32 @same(i32 poison)",
    "%m = add i32 %forty, 2147483608\n%p = call i32 @llvm.abs.i32(i32 %m, i1 true)",
];

#[test]
fn a_frozen_value_is_one_value() {
    let mut text = "@tile = internal addrspace(3) global i32 undef
        define internal i32 @shift(i32 %x, i32 %n) {\n%s = shl i32 %x, %n\nret i32 %s\n}
        define internal i32 @same(i32 %x) {\nret i32 %x\n}\n"
        .to_owned();
    let mut calls = LOAD_PAIR.to_owned();
    for (index, source) in POISON.iter().enumerate() {
        let stores = store_all(["%first", "%second"]);
        text += &format!(
            "define internal void @case{index}(ptr addrspace(1) %out, i32 %x, i32 %forty) {{\n{source}
            %frozen = freeze i32 %p\n%low = icmp ult i32 %frozen, 5\n%high = icmp ugt i32 %frozen, 4
            %first = select i1 %low, i32 1, i32 2\n%second = select i1 %high, i32 2, i32 1\n{stores}ret void\n}}\n"
        );
        calls += &format!("%at{index} = getelementptr [3 x i32], ptr addrspace(1) %out, i32 {index}\n");
        calls += &format!("call void @case{index}(ptr addrspace(1) %at{index}, i32 %x, i32 40)\n");
    }
    let launch = Launch::new("k").buffer(&[5, 0]).buffer(&vec![0; 3 * POISON.len()]);
    for results in on_every_device(&format!("{HEADER}{text}{}", kernel(&calls)), &launch) {
        for (source, words) in POISON.iter().zip(results.get::<i32>(1).chunks(3)) {
            assert!(matches!(words, [1, 1, _] | [2, 2, _]), "{words:?} after {source}");
        }
    }
}

#[test]
fn freezing_keeps_what_was_defined() {
    let body = format!(
        "{LOAD_PAIR}%f = bitcast i32 %y to float
        %s = shl i32 3, %x\n%a = freeze i32 %s
        %i = fptosi float %f to i8\n%j = freeze i8 %i\n%b = sext i8 %j to i32
        %g = fmul float %f, -33423360.0\n%u = fptoui float %g to i32\n%c = freeze i32 %u\n{}",
        store_all(["%a", "%b", "%c"])
    );
    let results = outputs(&compile(&kernel(&body)), &[&[31, (-128.5_f32).to_bits() as i32]], 3);
    assert_eq!(results, [[i32::MIN, -128, 4_294_901_760_u32 as i32]]);
}

#[test]
fn a_remainder_by_zero_is_a_nan_and_the_least_integer_is_its_own_magnitude() {
    let body = format!(
        "{LOAD_PAIR}%f = bitcast i32 %x to float\n%r = frem float 3.0, %f\n%n = fcmp uno float %r, 0.0\n%a = zext i1 %n to i32
        %b = call i32 @llvm.abs.i32(i32 %y, i1 false)\n{}",
        store_all(["%a", "%b"])
    );
    let output = compile(&kernel(&body));
    assert!(!Assembly::of(&output).has("OpFRem") && !Assembly::of(&output).has("s_abs"));
    assert_eq!(outputs(&output, &[&[0, i32::MIN]], 2), [[1, i32::MIN]]);
}

#[test]
fn atomics_stay_atomic_unless_the_memory_is_proved_private() {
    let text = kernel(
        "%own = alloca i32\nstore i32 0, ptr %own\n%zero = atomicrmw add ptr %own, i32 1 seq_cst
        %ticket = atomicrmw add ptr @counter, i32 1 seq_cst\n%sum = add i32 %ticket, %zero
        %generic = addrspacecast ptr addrspace(1) %out to ptr addrspace(4)\ncall void @raise(ptr addrspace(4) %generic, i32 %sum)",
    ) + "@counter = internal global i32 0
        define internal void @raise(ptr addrspace(4) %p, i32 %x) {\natomicrmw max ptr addrspace(4) %p, i32 %x monotonic\nret void\n}";
    let output = compile(&text);
    assert_eq!(Assembly::of(&output).count("OpAtomicIAdd"), 1);
    let launch = Launch::new("k").global_size(&[256]).buffer(&[0]).buffer(&[0]);
    assert_eq!(support::run(&output, launch).get::<i32>(1), [255]);
}

#[test]
fn a_function_with_a_generic_atomic_is_cloned_for_each_space() {
    let text = kernel(
        "store i32 5, ptr addrspace(3) @tile
        %old = call i32 @add(ptr addrspace(4) addrspacecast (ptr addrspace(3) @tile to ptr addrspace(4)), i32 1)
        %generic = addrspacecast ptr addrspace(1) %out to ptr addrspace(4)\ncall i32 @add(ptr addrspace(4) %generic, i32 %old)",
    ) + "@tile = internal addrspace(3) global i32 undef
        define internal i32 @add(ptr addrspace(4) %p, i32 %x) {\n%old = atomicrmw add ptr addrspace(4) %p, i32 %x monotonic\nret i32 %old\n}";
    assert_eq!(outputs(&compile(&text), &[&[0]], 1), [[5]]);
}

#[test]
fn the_layouts_of_pointers_and_structs_give_the_offsets() {
    let module = |body: &str| {
        format!(
            "target datalayout = \"e-p1:64:32-p3:32:32-i64:64-a:128\"\ntarget triple = \"spir64\"\n{}",
            kernel(body)
        )
    };
    let paths = ["<{ ptr addrspace(3), i32 }>", "{ i32, ptr addrspace(1) }", "{ i32, { i32 } }"];
    let load = |(index, ty)| {
        format!(
            "%p{index} = getelementptr {ty}, ptr addrspace(1) %in, i32 0, i32 1\n%v{index} = load i32, ptr addrspace(1) %p{index}\n"
        )
    };
    let body = paths.iter().enumerate().map(load).collect::<String>() + &store_all(["%v0", "%v1", "%v2"]);
    assert_eq!(outputs(&support::compile(module(&body)), &[&[0, 1, 2, 3, 4]], 3), [[1, 1, 4]]);
    let error = support::refusal(&Target::default(), module("store ptr addrspace(3) null, ptr addrspace(1) %out"));
    assert!(error.to_string().contains("32 bits, and the target's addresses have 64"), "{error}");
}

#[test]
fn a_drivers_profile_keeps_no_vector_of_wide_integers() {
    let body = "%a = load i128, ptr addrspace(1) %in\n%b = insertelement <2 x i128> zeroinitializer, i128 %a, i32 1
        %c = trunc <2 x i128> %b to <2 x i24>\n%d = bitcast <2 x i24> %c to i48\n%e = zext i48 %d to i64\nstore i64 %e, ptr addrspace(1) %out";
    let mut target = Target::profile("intel").unwrap();
    target.allow_extensions("+SPV_INTEL_arbitrary_precision_integers").unwrap();
    let intel = Compiler::new(target);
    let output = intel.compile("input", format!("{HEADER}{}", kernel(body)).as_bytes()).unwrap();
    assert!(!Assembly::of(&output).has("OpTypeVector"));
    assert_eq!(outputs(&output, &[&[0x1234_5678, 2, 3, 4]], 2), [[0x7800_0000, 0x3456]]);
}

#[test]
fn the_least_integer_times_minus_one_overflows_on_every_driver() {
    let body = "%x = load i32, ptr addrspace(1) %in
        %pair = call { i32, i1 } @llvm.smul.with.overflow.i32(i32 -1, i32 %x)
        %overflows = extractvalue { i32, i1 } %pair, 1\n%z = zext i1 %overflows to i32\n";
    let text = format!("{HEADER}{}", kernel(&(body.to_owned() + &store_all(["%z"]))));
    for (factor, overflows) in [(i32::MIN, 1), (i32::MIN + 1, 0), (0, 0)] {
        for results in on_every_device(&text, &Launch::new("k").buffer(&[factor]).buffer(&[0_i32])) {
            assert_eq!(results.get::<i32>(1), [overflows], "{factor}");
        }
    }
}
